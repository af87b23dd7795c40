"""Three-way merges, of graphs and in real git repositories."""

import json
import shlex
import subprocess
import sys
import warnings

import pytest
from hypothesis import assume, given, strategies as st
from support import cli, entity, graph, graphs, jsonl, line, npm, quick_cli, relation

import memkit
from memkit.editing.git_merge import drive

DB = entity("db", "service", "Runs Postgres", "password=hunter22")
OLD, API = entity("old", "service", "Retired"), entity("api", "service", "In Go")
LINKS = [relation("api", "uses", "db"), relation("api", "replaces", "old")]
BASE = [DB, OLD, API, *LINKS]
CLEANED = [entity("db", "service", "Runs Postgres"), API, LINKS[0]]
LEARNED = [{**DB, "observations": [*DB["observations"], "Has a replica"]}, OLD, API, *LINKS]
MERGED = [entity("db", "service", "Runs Postgres", "Has a replica"), API, LINKS[0]]
REVIVED = [DB, entity("old", "service", "Retired", "Back in use"), API, *LINKS]


def merged(ours, theirs, base=BASE):
    """Merge both ways round, which must agree. Gives the result and its conflicts."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        one, other = (
            memkit.combine(graph(*a), graph(*b), base=graph(*base))
            for a, b in [(ours, theirs), (theirs, ours)]
        )
    conflicts = one.notes.message[one.notes.code == "merge-conflict"].tolist()
    assert not memkit.diff(one, other)
    assert sum("conflict" in str(warning.message) for warning in caught) == 2 * bool(conflicts)
    return one, conflicts


def test_deletions_stay_deleted_and_additions_stay():
    assert merged(CLEANED, LEARNED) == (graph(*MERGED), [])


@pytest.mark.parametrize(
    "theirs",
    [
        REVIVED,
        [*BASE, relation("db", "backs", "old")],
        [DB, {**OLD, "entityType": "archive"}, API, *LINKS],
        [DB, {**OLD, "owner": "Ada"}, API, *LINKS],
    ],
    ids=["observation", "relation", "type", "field"],
)
def test_an_entity_that_one_side_added_to_is_kept_with_its_relations(theirs):
    result, conflicts = merged(CLEANED, theirs)
    assert not memkit.diff(result, graph(CLEANED[0], *theirs[1:]))
    assert len(conflicts) == 1 and '"old"' in conflicts[0]
    assert "merge-conflict" in set(memkit.check(result).code)


def test_deleting_from_a_deleted_entity_is_no_conflict():
    assert merged(CLEANED, [DB, entity("old", "service"), API, *LINKS]) == (graph(*CLEANED), [])


def test_types_and_fields_merge_one_by_one():
    result, conflicts = merged(
        [entity("a", "new", x=1, y=5)],
        [entity("a", "old", x=2, y=1, z=1, w=1)],
        base=[entity("a", "old", x=1, y=1, z=1)],
    )
    assert (result, conflicts) == (graph(entity("a", "new", x=2, y=5, w=1)), [])


def test_two_new_types_are_both_kept():
    result, conflicts = merged([entity("a", "z")], [entity("a", "y")], base=[entity("a", "x")])
    assert result == graph(entity("a", "y", mergedFrom=[{"entityType": "z"}]))
    assert '"y"' in conflicts[0] and '"z"' in conflicts[0]


def test_the_fields_of_observations_and_relations_merge():
    def version(text_fields, **fields):
        return [entity("a", "t", {"text": "x", **text_fields}), relation("a", "r", "a", **fields)]

    result, _ = merged(version({"p": 1}, v=1), version({"q": 2}, w=2), base=version({}))
    assert result == graph(*version({"p": 1, "q": 2}, v=1, w=2))


def test_foreign_records_come_and_go(tmp_path):
    kept, gone, new = ({"type": "_" + name} for name in ("kept", "gone", "new"))
    result, _ = merged([kept, gone, *LEARNED], [kept, new, *CLEANED], base=[kept, gone, *BASE])
    saved = memkit.save(result, tmp_path / "m.jsonl").path
    assert saved.read_text() == jsonl(kept, new, *MERGED)


@pytest.mark.parametrize(
    "damaged",
    [jsonl(DB) + line(OLD)[:-9] + "\n" + jsonl(API, *LINKS), jsonl(DB) + line(OLD)[:25]],
    ids=["one line", "the end"],
)
def test_damage_is_not_taken_for_deletion(damaged):
    with pytest.warns(memkit.MemkitWarning, match="damaged on one side"):
        result = memkit.combine(graph(*LEARNED), memkit.loads(damaged), base=graph(*BASE))
    assert result == graph(*LEARNED)


def test_a_line_of_theirs_with_a_bad_byte_is_not_saved(tmp_path):
    bad = line(entity("new", "t", "每天浇水")).encode().replace("天".encode(), b"\xe5?\xa9")
    theirs = memkit.loads(jsonl(*BASE).encode() + bad)
    result = memkit.combine(graph(*LEARNED), theirs, base=graph(*BASE))
    with pytest.raises(memkit.FormatError, match="garbled"):
        memkit.save(result, tmp_path / "m.jsonl")


def test_it_takes_two_sides():
    with pytest.raises(memkit.UsageError, match="ours and theirs"):
        memkit.combine(graph(), base=graph())


@given(graphs, graphs)
def test_merging_with_the_base_changes_nothing(base, side):
    assume(side.records() and len(base.entities) < 3)  # no mass deletion
    assert memkit.combine(side, base, base=base) == side == memkit.combine(base, side, base=base)


few = st.sampled_from("abc")
versions = st.builds(
    lambda entities, relations: graph(*entities, *relations),
    st.lists(st.builds(lambda n, t, o, x: entity(n, t, *o, x=x), few, few, st.lists(few), few)),
    st.lists(st.builds(relation, few, st.just("r"), few), max_size=3),
)


@given(versions, versions, versions)
def test_properties_of_any_merge(base, ours, theirs):
    one, other = memkit.combine(ours, theirs, base=base), memkit.combine(theirs, ours, base=base)
    was, left, right, now = (set(g.facts()) for g in (base, ours, theirs, one))
    assert now == set(other.facts())
    assert set(memkit.diff(memkit.repair(one), memkit.repair(other)).changes.note) <= {"repeat"}
    left, right = left or was, right or was  # An empty side deletes nothing.
    sure = (left & right) | (left - was) | (right - was)
    assert sure <= now <= left | right
    assert now == sure or "merge-conflict" in set(one.notes.code)


def driven(folder, *texts):
    """Run the driver on base, ours and theirs. Gives the bytes that it wrote and its conflicts."""
    paths = [folder / name for name in ("base", "ours", "theirs")]
    for path, text in zip(paths, texts, strict=True):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
    conflicts = drive(*paths).conflicts
    return paths[1].read_bytes(), conflicts


def facts_in(text):
    return set(memkit.loads(text).facts())


def is_clean(data):
    """Tell whether every line is a whole record, without asking the reader."""
    keys = {"entity": set(DB), "relation": set(LINKS[0])}
    try:
        records = [json.loads(row) for row in data.decode().splitlines()]
    except ValueError:
        return False
    return bool(records) and all(keys.get(r.get("type"), {None}) <= set(r) for r in records)


@given(versions, versions, versions, st.booleans(), st.booleans(), st.data())
def test_no_cut_and_no_lost_character_deletes_a_fact(
    tmp_path_factory, base, whole, victim, is_cut, is_ours, data
):
    text = memkit.dumps(victim).replace('"a"', '"ä"').encode()
    place = data.draw(st.integers(0, len(text)))
    damaged = text[:place] + (b"" if is_cut else text[place + 1 :])
    assume(not is_clean(damaged.replace(b"}{", b"}\n{")))
    before, other = (
        jsonl(*g.to_dict()["entities"], *g.to_dict()["relations"]).replace('"a"', '"ä"')
        for g in (base, whole)
    )
    sides = (damaged, other) if is_ours else (other, damaged)
    try:
        result, _ = driven(tmp_path_factory.mktemp("merge"), before, *sides)
    except memkit.FormatError as error:
        assert "garbled" in str(error) and damaged.decode(errors="ignore").encode() != damaged
    else:
        assert facts_in(other) <= facts_in(result)


LAYOUTS = {
    "lines": jsonl,
    "untagged": lambda *records: "\n".join(map(json.dumps, records)),
    "document": lambda *records: json.dumps(graph(*records).to_dict()),
    "array": lambda *records: json.dumps([json.loads(line(r)) for r in records], indent=1),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_cut_inside_a_record_stops_the_merge(tmp_path, layout):
    base, other = (LAYOUTS[layout](*records) for records in (BASE, LEARNED))
    for end in range(0, len(base), 1 if layout == "lines" else 5):
        if layout in ("array", "document") or not base[:end].rstrip().endswith("}"):
            for sides in [(base[:end], other), (base, base[:end])]:
                result, conflicts = driven(tmp_path, base, *sides)
                assert conflicts and facts_in(base) <= facts_in(result), base[:end]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("key", [*DB, *LINKS[0]])
def test_a_misspelt_key_stops_the_merge(tmp_path, layout, key):
    base, other = (LAYOUTS[layout](*records) for records in (BASE, LEARNED))
    result, conflicts = driven(tmp_path, base, other, base.replace(f'"{key}"', f'"{key[1:]}"', 1))
    assert "damaged on one side, theirs" in conflicts[0]
    assert facts_in(other) <= facts_in(result)
    assert memkit.loads(result).entities.entity_type.tolist()[:3] == ["service"] * 3


@pytest.mark.parametrize(
    ("base", "key"),
    [
        (LAYOUTS["document"](*BASE), "entities"),
        ('{"type":"entity","name":"bare"}\n' + jsonl(*BASE), "type"),
    ],
)
def test_records_that_a_slip_made_foreign_are_not_deleted(tmp_path, base, key):
    result, conflicts = driven(tmp_path, base, base, base.replace(f'"{key}"', f'"{key[1:]}"', 1))
    assert conflicts and facts_in(base) <= facts_in(result)


def test_an_empty_side_deletes_no_record_of_any_kind(tmp_path):
    base = jsonl({"type": "_marker"}, *BASE)
    for sides in [("", base), (base, "\n"), ("", "")]:
        result, conflicts = driven(tmp_path, base, *sides)
        assert result.decode() == base and "it is empty" in conflicts[0]


def test_a_graph_that_was_emptied_by_edits_is_a_deletion():
    base = graph(*BASE)
    emptied = memkit.tools.delete_entities(base, ["db", "old", "api"]).graph
    assert memkit.combine(base, emptied, base=base) == graph()


def test_the_whole_side_may_still_delete_beside_a_damaged_one(tmp_path):
    result, conflicts = driven(tmp_path, jsonl(*BASE), jsonl(*CLEANED), jsonl(DB) + '{"ty')
    assert result.decode() == jsonl(*CLEANED) and len(conflicts) == 1


def test_damage_that_the_base_had_stays_and_stops_nothing(tmp_path):
    texts = [jsonl(*records) + '{"type":"entity","na\n' for records in (BASE, CLEANED, LEARNED)]
    assert driven(tmp_path, *texts) == (jsonl(*MERGED).encode() + b'{"type":"entity","na\n', [])


def test_a_merge_that_drops_part_of_a_record_stops(tmp_path):
    twice = '{"type":"entity","name":"x","entityType":"a","entityType":"b","observations":[]}\n'
    _, conflicts = driven(tmp_path, *(jsonl(*r) + twice for r in (BASE, CLEANED, LEARNED)))
    assert "lose it" in conflicts[0]


@pytest.mark.parametrize("ours", [CLEANED, []], ids=["whole", "empty"])
def test_crlf_stays(tmp_path, ours):
    texts = [jsonl(*records).replace("\n", "\r\n") for records in (BASE, ours, LEARNED)]
    expected = jsonl(*(MERGED if ours else LEARNED)).replace("\n", "\r\n")
    assert driven(tmp_path, *texts)[0].decode() == expected


@pytest.mark.parametrize(
    ("deleter", "says"),
    [
        ([entity("db", "service", "Runs Postgres", port=1), OLD, API, *LINKS], "The observation"),
        ([{**DB, "port": 1}, OLD, API, LINKS[1]], "The relation"),
        (BASE, 'lost its field "port"'),
        ([OLD, API, LINKS[1]], "The observation"),
    ],
    ids=["observation", "relation", "field", "entity"],
)
@pytest.mark.parametrize("edit", ["rename", "merge"])
def test_a_rename_does_not_revive_in_silence(deleter, says, edit):
    base = [{**DB, "port": 1}, OLD, API, *LINKS]
    if edit == "rename":
        renamer = memkit.rename(graph(*base), "db", "store")
    else:
        renamer = memkit.merge(graph(*base), ["old", "db"])
    result = memkit.combine(renamer, graph(*deleter), base=graph(*base))
    assert any(says in message for message in result.notes.message)
    assert not memkit.diff(result, renamer)


def test_a_rename_beside_other_changes_is_no_conflict():
    renamed = [DB, {**OLD, "name": "legacy"}, API, LINKS[0], relation("api", "replaces", "legacy")]
    assert merged(renamed, [CLEANED[0], *BASE[1:]]) == (graph(CLEANED[0], *renamed[1:]), [])


def branches(repo, ours, theirs, *, driver, base=None):
    if driver:
        (repo.folder / ".gitattributes").write_text("memory.jsonl merge=memkit\n")
        command = f"{shlex.quote(sys.executable)} -m memkit merge-driver %O %A %B"
        repo.git("config", "merge.memkit.driver", command)
    repo.commit("base", base or jsonl(*BASE))
    repo.git("switch", "-c", "other")
    repo.commit("theirs", theirs)
    repo.git("switch", "main")
    repo.commit("ours", ours)


def stops(repo, *command):
    with pytest.raises(subprocess.CalledProcessError):
        repo.git(*command)


@pytest.mark.parametrize("command", ["merge", "rebase"])
def test_git_merges_through_the_driver(repo, command):
    branches(repo, jsonl(*CLEANED), jsonl(*LEARNED), driver=True)
    repo.git(command, "other")
    assert repo.file.read_text() == jsonl(*MERGED)
    assert repo.git("status", "--porcelain", "--ignored") == ""


def test_a_true_conflict_stops_git_and_leaves_a_file_that_a_real_server_reads(repo, capfd):
    branches(repo, jsonl(*CLEANED), jsonl(*REVIVED) + '{"type":"entity","na', driver=True)
    stops(repo, "merge", "other")
    said = capfd.readouterr().err
    assert '"old" was deleted on one side' in said and "left out unread text" in said
    with memkit.connect(npm("2026.8.31"), repo.file) as server:
        reply = server.call("read_graph", {})["result"]["structuredContent"]
    assert sorted(e["name"] for e in reply["entities"]) == ["api", "db", "old"]


@pytest.mark.parametrize("broken", ["ours", "theirs"])
def test_a_side_that_is_no_memory_deletes_nothing(tmp_path, broken):
    texts = {"base": jsonl(*BASE), "ours": jsonl(*LEARNED), "theirs": jsonl(*LEARNED)}
    for name, text in (texts | {broken: "# Notes\nNot a memory\n"}).items():
        (tmp_path / name).write_text(text)
    done = cli("merge-driver", *texts, cwd=tmp_path)
    assert done.returncode == 1 and "cannot be read" in done.stderr
    assert (tmp_path / "ours").read_text() == jsonl(*LEARNED)


@pytest.mark.parametrize("command", ["merge", "rebase"])
def test_check_points_to_resolve_which_mends_the_markers(repo, command):
    branches(repo, jsonl(*CLEANED), jsonl(*LEARNED), driver=False)
    stops(repo, command, "other")
    marked = repo.file.read_text()
    fixes = " ".join(memkit.check(memkit.load(repo.file)).fix)
    assert "memkit resolve" in fixes and "memkit.repair" not in fixes
    preview = quick_cli("resolve", repo.file, "--dry-run")
    assert "observation db" in preview.stdout and "hunter22" not in preview.stdout
    assert repo.file.read_text() == marked
    assert quick_cli("resolve", repo.file).returncode == 0
    assert repo.file.read_text() == jsonl(*MERGED)
    assert [backup.read_text() for backup in repo.folder.glob("*.bak")] == [marked]


def test_resolve_keeps_what_was_done_after_git_stopped(repo):
    branches(repo, jsonl(*CLEANED), jsonl(*LEARNED), driver=False)
    stops(repo, "merge", "other")
    repo.file.write_text(repo.file.read_text().replace("In Go", "In Rust") + jsonl(entity("new")))
    quick_cli("resolve", repo.file)
    expected = graph(MERGED[0], entity("api", "service", "In Rust"), entity("new"), LINKS[0])
    assert memkit.load(repo.file, strict=True) == expected


def test_resolve_reports_a_true_conflict_and_needs_a_merge(repo):
    branches(repo, jsonl(*CLEANED), jsonl(*REVIVED), driver=False)
    assert "no merge of" in quick_cli("resolve", repo.file).stderr
    stops(repo, "merge", "other")
    done = quick_cli("resolve", repo.file)
    assert done.returncode == 1 and "Conflict: The entity" in done.stdout
    assert not memkit.diff(memkit.load(repo.file, strict=True), graph(CLEANED[0], *REVIVED[1:]))


FAR = [entity("p"), entity("q"), entity("far", "t", "y", owner="Ada"), entity("gone"), entity("z")]
MARKER = {"type": "_marker"}


def resolved(repo, edit, style="merge"):
    """Let git stop on db, edit the file and resolve it. Their side also deletes "gone" cleanly."""
    repo.git("config", "merge.conflictStyle", style)
    base, ours = jsonl(DB, *FAR, MARKER), jsonl(CLEANED[0], *FAR, MARKER)
    branches(repo, ours, jsonl(LEARNED[0], *FAR[:3], FAR[4], MARKER), driver=False, base=base)
    stops(repo, "merge", "other")
    repo.file.write_bytes(edit(repo.file.read_text()).encode())
    return quick_cli("resolve", repo.file), repo.file.read_bytes().decode()


RESOLVED = jsonl(MERGED[0], *FAR[:3], FAR[4], MARKER)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"far","entityType":"t"', '"far","entityType":"person"'),
        ('"db","entityType":"service"', '"db","entityType":"store"'),
        ('"owner":"Ada"', '"owner":"Bo","team":1'),
        (',"owner":"Ada"', ""),
        (jsonl(MARKER), jsonl({"type": "note", "k": 1})),
        ("\n", "\r\n"),
    ],
    ids=["type", "type in the conflict", "fields", "field removed", "foreign", "crlf"],
)
def test_resolve_keeps_any_later_edit(repo, old, new):
    done, text = resolved(repo, lambda text: text.replace(old, new), style="diff3")
    assert (done.returncode, text) == (0, RESOLVED.replace(old, new))


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.replace('["y"]', '["y]'),
        lambda text: text.replace('"observations":["y"]', '"observatons":["y"]'),
        lambda text: text[: text.index("Has a")],
        lambda text: text[: text.index("=======")],
        lambda text: "",
    ],
    ids=["quote", "key", "cut", "cut in the conflict", "empty"],
)
def test_resolve_does_not_take_damage_for_deletion(repo, edit):
    done, text = resolved(repo, edit)
    assert done.returncode == 1 and "The file is damaged" in done.stdout
    assert facts_in(text) == facts_in(RESOLVED) and line(MARKER) in text


def test_resolve_sets_damaged_text_aside(repo):
    resolved(repo, lambda text: text + '{"type":"entity","name":"new')
    assert repo.file.with_suffix(".jsonl.rejected").read_text() == '{"type":"entity","name":"new\n'


def test_resolve_keeps_and_reports_a_deleted_fact_that_was_put_back(repo):
    done, text = resolved(repo, lambda text: text + jsonl(entity("gone")))
    assert done.returncode == 1 and ("gone",) in facts_in(text)


def test_resolve_keeps_and_reports_what_was_merged_by_hand(repo):
    by_hand = jsonl(entity("db", "service", *LEARNED[0]["observations"], "New"), *FAR[:3], FAR[4])
    done, text = resolved(repo, lambda text: by_hand)
    assert done.returncode == 1 and facts_in(text) == facts_in(by_hand)


@pytest.mark.parametrize("markers", ["", "<<<<<<< HEAD\n=======\n>>>>>>> side\n"])
def test_resolve_after_a_server_dropped_or_moved_the_markers(repo, markers):
    def written(text):
        lines = [row for row in text.splitlines(keepends=True) if row.startswith("{")] + [markers]
        return "".join(lines).replace('"Has a replica"', '"Has a replica","New"')

    done, text = resolved(repo, written)
    assert (done.returncode, text) == (0, RESOLVED.replace('replica"', 'replica","New"'))


def test_resolve_merges_a_file_that_holds_only_our_side(repo):
    done, text = resolved(repo, lambda text: jsonl(CLEANED[0], *FAR, MARKER))
    assert (done.returncode, text) == (0, RESOLVED)


def test_a_kept_entity_does_not_bring_back_its_relation_to_a_deleted_one():
    result, conflicts = merged([DB], REVIVED)
    assert result == graph(*REVIVED[:2])
    assert len(conflicts) == 1


def test_a_side_that_was_cut_between_records_is_not_merged_as_deletions():
    base = [entity(name, "t", name.lower()) for name in "ABCDE"]
    result, conflicts = merged([entity("New"), *base], base[:1], base=base)
    assert result == graph(entity("New"), *base)
    assert "lacks 4 entities, 4 observations, a mass deletion" in conflicts[0]
    assert merged(base[:1], [*base[:1], entity("New")], base=base) == (
        graph(base[0], entity("New")),
        [],
    )


def test_many_renames_are_no_mass_deletion():
    base, renamed = (
        [entity(n, "t", f"Is number {n.lower()}") for n in ns] for ns in ("ABCDE", "abcde")
    )
    assert merged(renamed, base, base=base) == (graph(*renamed), [])
