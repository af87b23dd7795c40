import json
import os
import shlex
import subprocess
import sys

import matplotlib.pyplot as plt
import pytest
from support import CLEAN, MARKUP, PLAIN, RECORDS, entity, graph, jsonl, quick_cli, relation

import memkit
from memkit.testing import assert_graph_equal

MORE = CLEAN + jsonl(entity("Well", "place", "Deep", dug=1790), relation("Well", "feeds", "Mill"))


def blamed(past, text):
    rows = past.blame()
    return rows[rows.text == text].commit.item()


def test_commits_blame_loss_and_restoring(repo):
    first, second = repo.commit("start", CLEAN), repo.commit(MARKUP, MORE)
    (repo.folder / "other").write_text("x")
    repo.commit("unrelated")
    repo.file.write_bytes(CLEAN.replace("rye", "oats").encode())

    past = memkit.history(repo.file)

    columns = ["commit", "entities", "observations_added", "relations_removed"]
    expected = [[first, 3, 3, 0], [second, 4, 1, 0], ["uncommitted", 3, 1, 1]]
    assert past.commits[columns].values.tolist() == expected
    assert str(past.commits.date[1]) == "2026-03-02 12:00:00+00:00"
    assert (blamed(past, "Opens at 5"), blamed(past, "Grinds oats")) == (first, "uncommitted")
    lost = past.lost()
    assert lost.text.tolist() == ["Well", "Grinds rye", "Deep", "Well -[feeds]-> Mill"]
    link_only = past.restore(lost[lost.kind == "relation"])
    assert link_only.entities.iloc[-1][["name", "entity_type", "dug"]].tolist() == [
        "Well",
        "place",
        1790,
    ]
    assert memkit.diff(memkit.loads(MORE), past.restore()).changes.new.tolist() == ["Grinds oats"]
    assert past.at(second[:7]) == memkit.load(repo.file, rev="HEAD") == memkit.loads(MORE)
    assert len(past.diff(second)) == 3
    assert "<img" not in past._repr_html_()

    repo.file.write_text(jsonl(entity("Agent")), "utf-8")
    with pytest.raises(memkit.ConflictError):
        memkit.save(past.restore(), repo.file)


def test_it_survives_damage_dialects_and_absence(repo):
    first = repo.commit("start", CLEAN)
    repo.commit("cut", CLEAN[:150])
    repo.commit("garbage", "Dear diary")
    repo.commit("document", json.dumps(PLAIN))
    assert blamed(memkit.history(repo.file), "Opens at 5") == first
    repo.file.unlink()
    repo.commit("gone")
    past = memkit.history(repo.file)
    assert past.commits.state.tolist() == ["ok", "damaged", "unreadable", "interpreted", "absent"]
    assert past.commits.mass_deletion.tolist() == [False] * 4 + [True]
    assert_graph_equal(past.restore(), PLAIN)
    growth, churn, _ = memkit.plot(past).child_axes
    assert growth.lines[2].get_ydata()[[0, 1, 3, 4]].tolist() == [3, 1, 3, 0]
    assert "mass deletion" in [text.get_text() for text in churn.get_legend().get_texts()]
    plt.close("all")


def test_replacing_every_entity_is_flagged(repo):
    for prefix in "ab":
        repo.commit("tidy", jsonl(*(entity(f"{prefix}{n}", "t", "x") for n in range(92))))
    assert memkit.history(repo.file).commits.mass_deletion.tolist() == [False, True]


def test_renames_of_the_file_and_of_an_entity_are_followed(repo):
    repo.file = repo.folder / "notes"
    first = repo.commit("start", CLEAN)
    repo.file = repo.file.rename(repo.folder / "memory.json")
    repo.commit("git sees this rename")
    repo.file.unlink()
    repo.file = repo.folder / "memory.jsonl"
    repo.commit("but not this one", json.dumps(PLAIN, indent=8).replace("Mill", "Old Mill"))
    past = memkit.history(repo.file)
    assert past.commits.path.tolist() == ["notes", "memory.json", "memory.jsonl"]
    assert (set(past.blame().commit), past.lost().empty) == ({first}, True)
    assert memkit.load(repo.file, rev=first).to_dict() == PLAIN


# Windows forbids the others in a file's name.
ODD_NAMES = ["--all", "sp ace/[é].jsonl", *[":(glob)*", "sp ace/é\n.jsonl"] * (os.name == "posix")]


@pytest.mark.parametrize("name", ODD_NAMES)
def test_a_path_is_only_a_path_and_nothing_is_written(repo, name, monkeypatch):
    repo.commit("another file", MORE)
    repo.file = repo.folder / name
    repo.file.parent.mkdir(exist_ok=True)
    repo.commit("start", CLEAN)
    for setting in ("log.showSignature", "log.follow", "diff.relative", "color.ui"):
        repo.git("config", setting, "always" if "color" in setting else "true")
    monkeypatch.chdir(repo.folder)
    before = {file: file.stat().st_mtime_ns for file in repo.folder.rglob("*")}
    assert memkit.history(name).commits.subject.tolist() == ["start"]
    assert memkit.load(name, rev="main").to_dict() == PLAIN
    with pytest.raises(memkit.GitError, match="Unknown revision"):
        memkit.load(name, rev="--output=written")
    assert {file: file.stat().st_mtime_ns for file in repo.folder.rglob("*")} == before


def test_errors(repo, tmp_path_factory, monkeypatch):
    with pytest.raises(memkit.GitError, match="not in a git repository"):
        memkit.history(tmp_path_factory.mktemp("plain") / "memory.jsonl")
    with pytest.raises(memkit.GitError, match="not tracked"):
        memkit.history(repo.file)
    (repo.folder / "other").write_text("x")
    repo.commit("before")
    repo.commit("start", CLEAN)
    with pytest.raises(memkit.GitError, match='does not exist at "HEAD~1"'):
        memkit.load(repo.file, rev="HEAD~1")
    with pytest.raises(memkit.GitError, match='Unknown revision "HEAD~9"'):
        memkit.load(repo.file, rev="HEAD~9")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(memkit.GitError, match="git is not on PATH"):
        memkit.history(repo.file)


def test_processes_do_not_grow_with_commits(repo, monkeypatch):
    started, start, counts = [], subprocess.Popen, set()
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: started.append(a) or start(*a, **k))
    for size in range(1, 6):
        repo.commit("grow", jsonl(*RECORDS[:size]))
        started.clear()
        assert len(memkit.history(repo.file).commits) == size
        counts.add(len(started))
    assert len(counts) == 1


def test_backups_are_a_history(path):
    backup = memkit.save(memkit.loads(MORE), path).backup
    past = memkit.history([backup, path])
    assert past.commits.entities.tolist() == [3, 4]
    assert blamed(past, "Deep") == str(path)


def test_the_shell_and_plain_git_diff(repo):
    repo.commit("start", CLEAN)
    repo.commit("\x1b[2Jwell", MORE)
    assert (
        "+ observation Well: Deep" in quick_cli("diff", repo.file, "--rev", "HEAD~1..HEAD").stdout
    )
    assert quick_cli("diff", repo.file, "--exit-code").returncode == 0
    assert r"\x1b[2Jwell" in quick_cli("log", repo.file).stdout
    assert [c["entities"] for c in json.loads(quick_cli("log", repo.file, "--json").stdout)] == [
        3,
        4,
    ]

    (repo.folder / ".gitattributes").write_text("memory.jsonl diff=memkit\n")
    repo.git("config", "diff.memkit.textconv", f"{shlex.quote(sys.executable)} -m memkit facts")
    repo.file.write_bytes(MORE.replace("rye", "oats").encode())
    assert repo.git("diff", "-U0").splitlines()[-2:] == ["-Mill: Grinds rye", "+Mill: Grinds oats"]


def test_load_many_reports_a_bad_file_and_goes_on(tmp_path):
    texts = {"a": CLEAN, "b": "Dear diary", "c": jsonl(entity("X", file="x.py")) + "{"}
    for name, text in texts.items():
        (tmp_path / f"{name}.jsonl").write_bytes(text.encode())
    a, _, c = (str(tmp_path / f"{name}.jsonl") for name in texts)
    with pytest.warns(memkit.MemkitWarning, match=r"b\.jsonl"):
        stack = memkit.load_many(tmp_path / "*.jsonl")
    assert stack.entities.file.tolist() == [a, a, a, c]
    assert stack.entities["extra.file"].tolist()[-1] == "x.py"
    assert (stack.relations.file.tolist(), stack.notes.file.tolist()) == ([a, a], [c])
    assert stack.files.error.notna().tolist() == [False, True, False]
    assert list(memkit.load_many([]).observations) == ["file", *memkit.Graph().observations]


def test_load_many_takes_half_an_emoji_in_a_key(path):
    path.write_bytes(jsonl(entity("A", **{"\ud83d": 1, "file": 2})).encode())
    assert list(memkit.load_many([path]).entities)[-2:] == ["\ud83d", "extra.file"]


@pytest.fixture
def history_of(tmp_path):
    def history(*versions):
        files = [tmp_path / f"{number}.jsonl" for number in range(len(versions))]
        for file, records in zip(files, versions, strict=True):
            file.write_bytes(jsonl(*records).encode())
        return memkit.history(files)

    return history


def test_a_deletion_is_not_taken_for_a_rename(history_of):
    alice, invoice = (
        entity("Alice", "person", "Status: Open"),
        entity("Invoice 7", "invoice", "Status: Open"),
    )
    past = history_of([alice], [invoice])
    assert past.lost().text.tolist() == ["Alice", "Status: Open"]
    assert past.restore() == graph(invoice, alice)


def test_a_guessed_rename_hides_nothing_and_can_be_overruled(history_of):
    alice, bob = (entity(name, "person", "Status: Open", "Likes tea") for name in ("Alice", "Bob"))
    past = history_of([alice], [bob])
    assert past.lost()[["text", "renamed_to"]].values.tolist() == [
        [text, "Bob"] for text in ("Alice", "Status: Open", "Likes tea")
    ]
    assert past.renames()[["old", "new", "evident"]].values.tolist() == [["Alice", "Bob", False]]
    assert "3 lost facts (3 may have moved), 1 likely rename" in repr(past)
    assert past.restore() == graph(bob)
    assert past.restore(past.lost()) == graph(bob, alice)


@pytest.mark.parametrize("names", [("New A", "New B", "New C"), ("Alpha", "Beta", "Gamma")])
def test_entities_that_are_renamed_together(history_of, names):
    def chain(a, b, c):
        facts = [entity(name, "t", f"Fact {n}") for n, name in enumerate((a, b, c))]
        return [*facts, relation(a, "uses", b), relation(b, "uses", c)]

    past = history_of(chain("Old A", "Old B", "Old C"), chain(*names))
    assert past.commits.mass_deletion.tolist() == [False, False]
    assert past.restore() == graph(*chain(*names))
    assert past.lost().renamed_to.notna().all()


@pytest.mark.parametrize("new_name", ["Old Mill", "Bakehouse"])
def test_a_fact_is_restored_under_the_name_that_its_entity_has_now(history_of, new_name):
    def mill(name, *more):
        return entity(name, "place", "Grinds", "Stone", "Tall", *more)

    well = entity("Well")
    first = [mill("Mill", "Leaks"), well, relation("Well", "feeds", "Mill")]
    past = history_of(first, [mill("Mill"), well], [mill(new_name), well])
    assert past.restore() == graph(
        mill(new_name, "Leaks"), well, relation("Well", "feeds", new_name)
    )
    assert past.restore(into=graph(mill("Mill"), well)) == graph(*first)
    again = history_of(first, [mill("Mill")], [mill(new_name)], [mill(new_name, "Leaks")])
    assert "Leaks" not in again.lost().text.tolist()


def test_a_fact_that_is_added_again_is_not_lost(history_of):
    assert history_of(RECORDS, RECORDS[1:3], RECORDS).lost().empty


@pytest.mark.parametrize(
    ("kind", "had", "least"),
    [
        *(("entity", 5, 3), ("entity", 20, 6), ("entity", 50, 10), ("entity", 200, 20)),
        *(("observation", 20, 10), ("observation", 100, 30)),
        *(("relation", 12, 10), ("relation", 100, 50)),
    ],
)
def test_where_a_mass_deletion_begins(history_of, kind, had, least):
    def memory(size):
        numbers = list(map(str, range(size)))
        return {
            "entity": list(map(entity, numbers)),
            "observation": [entity("A", "t", *numbers)],
            "relation": [entity("A"), *(relation("A", n, "A") for n in numbers)],
        }[kind]

    past = history_of(*map(memory, (had, had - least + 1, had, had - least)))
    assert past.commits.mass_deletion.tolist() == [False, False, False, True]


@pytest.mark.parametrize("name", ["team", "fixture", "damaged"])
def test_a_versions_tokens_are_those_of_its_graph(name):
    past = memkit.history([memkit.example_path(name)] * 2)
    assert past.commits.tokens.tolist() == [memkit.example(name).tokens] * 2


@pytest.mark.parametrize(("text", "why"), [("", "is empty"), ('{"a": 1}', "load_calls")])
def test_a_file_that_is_no_log_and_not_in_git_is_told_what_history_takes(tmp_path, text, why):
    (path := tmp_path / "unknown.jsonl").write_text(text)
    with pytest.raises(memkit.GitError, match=f"a log of calls, or a list of backups.*{why}"):
        memkit.history(path)


def test_text_that_was_not_decoded_is_not_restored(repo):
    repo.file.write_bytes(jsonl(entity("Ada", "person", "Любит чай")).encode("cp1251"))
    repo.commit("Start")
    repo.commit("Forget", jsonl(entity("Ada", "person")))
    with pytest.warns(memkit.MemkitWarning, match="Left out 1 garbled fact"):
        assert memkit.history(repo.file).restore().observations.empty
    restored = memkit.history(repo.file, encoding="cp1251").restore()
    assert restored.observations.text.tolist() == ["Любит чай"]
