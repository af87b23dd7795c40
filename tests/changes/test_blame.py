"""Histories with merges, in real repositories."""

import random
import subprocess
from collections import Counter

import matplotlib.pyplot as plt
import pytest
from support import entity, graph, jsonl, quick_cli

import memkit

GARBAGE = {"memory.jsonl": "Dear diary"}


def notes(facts, name="Mill", file="memory.jsonl"):
    return {file: jsonl(entity(name, "place", *facts.split()))}


def build(repo, *commits):
    """Commit (subject, parents' subjects, files), a day apart from 1 March. The last is main."""
    marks, stream = {}, []
    for day, (subject, parents, files) in enumerate(commits):
        marks[subject] = f":{day + 1}"
        stream += [f"reset refs/heads/main\ncommit refs/heads/main\nmark {marks[subject]}"]
        stream += [f"committer Test <test@example.com> {1772366400 + day * 86400} +0000"]
        stream += [f"data {len(subject)}\n{subject}"]
        stream += [f"{'merge' if n else 'from'} {marks[p]}" for n, p in enumerate(parents.split())]
        stream += ["deleteall"]
        stream += [f"M 100644 inline {n}\ndata {len(text)}\n{text}" for n, text in files.items()]
    data = ("\n".join(stream) + "\n").encode()
    subprocess.run(["git", "fast-import", "--quiet"], input=data, cwd=repo.folder, check=True)
    repo.git("reset", "--hard")
    return memkit.history(repo.file)


def credit(frame):
    return dict(zip(frame.text, frame.subject, strict=True))


@pytest.fixture
def merged(repo):
    """A merge that git itself makes. The commits are on 1 to 4 March, and the merge is today."""

    def memory(first, last):
        return jsonl(entity("A", "t", *first), entity("B"), entity("C", "t", *last))

    repo.commit("start", memory("a", "z"))
    repo.git("switch", "-c", "side")
    repo.commit("try", memory("abc", "z"))
    repo.git("switch", "main")
    repo.commit("meanwhile", memory("a", "y"))
    repo.git("switch", "side")
    repo.commit("undo", memory("ab", "z"))
    repo.git("switch", "main")
    repo.git("merge", "side", "-m", "merge")
    return repo


def test_the_commit_that_made_a_change_is_credited(merged):
    past = memkit.history(merged.file)
    assert credit(past.blame()) == {"a": "start", "b": "try", "y": "meanwhile"}
    assert credit(past.lost()) == {"z": "meanwhile", "c": "undo"}
    columns = ["subject", "mainline", "observations_added", "observations_removed"]
    assert past.commits[columns].values.tolist() == [
        ["start", True, 2, 0],
        ["try", False, 2, 0],
        ["meanwhile", True, 1, 1],
        ["undo", False, 0, 1],
        ["merge", True, 0, 0],
    ]
    assert set(past.restore().observations.text) == set("abcyz")
    printed = quick_cli("log", merged.file).stdout
    assert "2 lost facts" in printed and "(branch) undo" in printed


def test_at_diff_and_ranges_follow_the_branches(merged):
    past = memkit.history(merged.file)
    assert past.at("2026-03-04") == memkit.load(merged.file, rev="HEAD^")
    assert past.at("side") == memkit.load(merged.file, rev="side")
    assert past.diff("side").changes.old.tolist() == ["c"]
    assert past.diff("HEAD").changes.new.tolist() == ["b"]
    for options, subjects, lost in [
        ({"since": "HEAD^"}, ["try", "undo", "merge"], ["c"]),
        ({"rev": "side..main"}, ["meanwhile", "merge"], ["z"]),
        ({"since": "2026-03-04"}, ["undo", "merge"], ["c"]),
    ]:
        part = memkit.history(merged.file, **options)
        assert (part.commits.subject.tolist(), part.lost().text.tolist()) == (subjects, lost)


def test_the_plots_line_is_the_mainline(merged):
    growth, _, _ = memkit.plot(memkit.history(merged.file)).child_axes
    assert growth.lines[0].get_xydata().tolist() == [[0, 2], [2, 2], [4, 3]]
    assert growth.collections[0].get_offsets().tolist() == [[1, 4], [3, 3]]
    plt.close("all")


def test_a_long_title_fits_the_figure(repo):
    repo.file = repo.folder / "the-memory-of-a-project-that-has-a-rather-long-and-wordy-name.jsonl"
    repo.commit("start", jsonl(entity("A")))
    ax = memkit.plot(memkit.history(repo.file))
    ax.figure.canvas.draw()
    title = ax.title.get_window_extent()
    assert 0 <= title.x0 < title.x1 <= ax.figure.bbox.x1
    plt.close("all")


def test_a_merge_is_credited_with_what_it_did_itself(repo):
    past = build(
        repo,
        ("start", "", notes("kept revived dropped")),
        ("one", "start", notes("kept dropped twice ignored")),
        ("two", "start", notes("kept revived dropped twice")),
        ("three", "start", notes("kept revived dropped third")),
        ("octopus", "two three one", notes("kept revived twice third new")),
    )
    assert credit(past.lost()) == {"dropped": "octopus", "ignored": "octopus"}
    by_merge = {"revived": "octopus", "new": "octopus"}
    assert credit(past.blame()) == {"kept": "start", "twice": "one", "third": "three", **by_merge}


def test_where_the_sides_disagree_the_side_that_the_merge_took_is_credited(repo):
    past = build(
        repo,
        ("start", "", notes("")),
        ("try", "start", notes("kept dropped")),
        ("undo", "try", notes("dropped")),
        ("learn", "start", notes("kept dropped")),
        ("forget", "undo", notes("")),
        ("merge", "forget learn", notes("kept")),
    )
    assert (credit(past.blame()), credit(past.lost())) == ({"kept": "learn"}, {"dropped": "forget"})


def test_a_merge_that_discards_a_branch_is_a_mass_deletion(repo):
    past = build(
        repo,
        ("start", "", notes("a")),
        ("work", "start", notes("a b c d e f g h i j k")),
        ("ours", "start work", notes("a")),
    )
    assert past.commits.mass_deletion.tolist() == [False, False, True]
    assert past.lost().subject.tolist() == ["ours"] * 10


def test_merges_of_branches_that_left_the_file_alone_are_not_listed(repo):
    past = build(
        repo,
        ("start", "", notes("a")),
        ("feature", "start", notes("a") | {"code": "x"}),
        ("learn", "start", notes("a b")),
        ("catch-up", "feature learn", notes("a b") | {"code": "x"}),
        ("merge", "learn catch-up", notes("a b") | {"code": "x"}),
    )
    assert past.commits.subject.tolist() == ["start", "learn"]


@pytest.mark.parametrize("sides", ["move edit", "edit move"])
def test_one_side_renames_the_file_and_another_file_takes_its_name(repo, sides):
    other = notes("unrelated", file="old")
    past = build(
        repo,
        ("start", "", notes("a b", file="old")),
        ("move", "start", notes("a b")),
        ("edit", "start", notes("a c", file="old")),
        ("merge", sides, notes("a c")),
        ("reuse", "merge", notes("a c") | other),
        ("delete", "reuse", other),
    )
    assert credit(past.lost()) == {"b": "edit", "Mill": "delete", "a": "delete", "c": "delete"}
    assert past.commits.observations_added.tolist() == [2, 0, 1, 0, 0]


@pytest.mark.parametrize("sides", ["rename edit", "edit rename"])
def test_one_side_renames_an_entity(repo, sides):
    past = build(
        repo,
        ("start", "", notes("a b c")),
        ("rename", "start", notes("a b c", "Old Mill")),
        ("edit", "start", notes("a b d")),
        ("merge", sides, notes("a b d", "Old Mill")),
    )
    assert credit(past.blame()) == {"a": "start", "b": "start", "d": "edit"}
    assert past.renames().subject.tolist() == ["rename"]
    assert past.lost()[["text", "subject"]].values.tolist() == [["c", "edit"]]
    assert past.restore() == graph(entity("Old Mill", "place", *"abcd"))


@pytest.mark.parametrize("mended", [[], [("mend", "merge", notes("a b c"))]])
def test_a_merge_that_cannot_be_read_deletes_nothing(repo, mended):
    past = build(
        repo,
        ("start", "", notes("a")),
        ("ours", "start", notes("a b")),
        ("try", "start", notes("a c d")),
        ("undo", "try", notes("a c")),
        ("merge", "ours undo", GARBAGE),
        *mended,
    )
    assert credit(past.lost()) == {"d": "undo"}
    assert credit(past.blame()) == {"a": "start", "b": "ours"} | ({"c": "try"} if mended else {})


def test_damage_on_a_branch_does_not_change_blame(repo):
    whole = jsonl(entity("A", "t", "a"), entity("B", "t", "b"))
    past = build(
        repo,
        ("start", "", {"memory.jsonl": whole}),
        ("cut", "start", {"memory.jsonl": whole[:-50]}),
        ("merge", "start cut", {"memory.jsonl": whole}),
    )
    assert past.commits.state.tolist() == ["ok", "damaged", "ok"]
    assert past.lost().empty and set(past.blame().subject) == {"start"}


def test_a_shallow_clone_says_what_it_cannot_know(merged, tmp_path_factory):
    clone = tmp_path_factory.mktemp("clone")
    merged.git("clone", "--depth=2", merged.folder.as_uri(), str(clone))
    with pytest.warns(memkit.MemkitWarning, match="git fetch --unshallow"):
        past = memkit.history(clone / "memory.jsonl")
    assert past.commits.subject.tolist() == ["meanwhile", "undo", "merge"]


def test_the_branch_that_has_the_file_is_named(repo):
    (repo.folder / "other").write_text("x")
    repo.commit("start")
    repo.git("branch", "without")
    repo.git("switch", "-c", "agent/notes")
    repo.commit("learn", jsonl(entity("A")))
    repo.git("switch", "main")
    with pytest.raises(memkit.GitError, match=r'in the history of "agent/notes"\. Pass'):
        memkit.history(repo.file)
    assert memkit.history(repo.file, rev="agent/notes").commits.subject.tolist() == ["learn"]
    repo.git("switch", "agent/notes")
    with pytest.raises(memkit.GitError, match='does not exist at "without"'):
        memkit.history(repo.file).at("without")


def present(log):
    """A fact is added once, so it is present if no edit has removed it."""
    edits = Counter(text for _, text, _ in log)
    return sorted(text for text in edits if edits[text] == 1)


@pytest.mark.parametrize("seed", range(40))
def test_random_histories_credit_the_commits_that_were_told_to_make_each_change(repo, seed):
    """The oracle is a log of edits, which each commit inherits whole. It compares no files."""
    rng, commits, heads = random.Random(seed), [], set()
    logs = []
    for n in range(25):
        parents = rng.sample(range(max(0, n - 6), n), min(n, rng.choice([1, 1, 1, 2, 2, 3])))
        if n == 24:
            parents = rng.sample(sorted(heads), len(heads))
        heads = heads - set(parents) | {n}
        log = set().union(*(logs[parent] for parent in parents))
        is_readable = n in (0, 24) or rng.random() > 0.1
        if is_readable:
            log |= {("remove", text, n) for text in present(log) if rng.random() < 0.1}
            log |= {("add", f"f{n}-{k}", n) for k in range(rng.choice([0, 0, 1, 2]))}
        logs.append(log)
        files = notes(" ".join(present(log))) if is_readable else GARBAGE
        commits.append((str(n), " ".join(map(str, parents)), files))

    past = build(repo, *commits)

    # Where several branches removed a fact, the earliest commit comes last and wins.
    edits = sorted(log, reverse=True)
    added = {text: str(n) for verb, text, n in edits if verb == "add"}
    removed = {text: str(n) for verb, text, n in edits if verb == "remove"}
    assert credit(past.blame()) == {text: added[text] for text in present(log)}
    assert credit(past.lost()) == removed
    assert f" {len(removed)} lost fact" in repr(past)
    assert set(past.restore().observations.text) == set(added)
    rows = past.commits.dropna(subset="observations_removed")
    removals = Counter(dict(zip(rows.subject, rows.observations_removed, strict=True)))
    assert +removals == Counter(str(n) for verb, _, n in log if verb == "remove")


def test_what_went_in_a_damaged_version_is_not_called_deleted(repo):
    whole = jsonl(entity("A", "t", "a"), entity("B", "t", "b"))
    past = build(
        repo,
        ("start", "", {"memory.jsonl": whole.replace('"a"', '"a","old"')}),
        ("forget", "start", {"memory.jsonl": whole}),
        ("cut", "forget", {"memory.jsonl": whole[:-50]}),
        ("overwrite", "cut", GARBAGE),
    )
    rows = past.lost()[["text", "damaged"]].values.tolist()
    assert rows == [["old", False], ["B", True], ["b", True]]
    printed = quick_cli("log", repo.file, "--lost").stdout
    assert printed.count("damaged version") == 2
    for view in repr(past), past._repr_html_(), printed:
        assert "4 versions (1 unreadable), 3 lost facts (2 may only be unreadable)" in view
    assert set(past.restore().observations.text) == {"a", "b", "old"}
