import json
import os
import pickle
import stat
import subprocess
import sys

import pytest
from support import CLEAN, GRAPH_FORMS, PLAIN, WILD, entity, graph, jsonl, npm, relation

import memkit
from memkit import tools
from memkit.tools.releases import MEASURED

posix = pytest.mark.skipif(os.name != "posix", reason="needs file modes, links and signals")


def grown(g, name="New"):
    return tools.create_entities(g, [entity(name)]).graph


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("source", GRAPH_FORMS + WILD)
def test_any_form_is_saved_whole_in_the_reference_format(source, tmp_path):
    g = memkit.load(source)
    saved = memkit.save(g, tmp_path / "out.jsonl")
    back = memkit.load(saved.path)
    assert back == g
    assert back.observations.equals(g.observations)
    assert set(back.notes.code) == set(g.notes.code) & {"foreign-record"}
    if set(g.notes.code) <= {"foreign-record"}:
        assert saved.path.read_bytes() == source.read_bytes()
    for note in g.note_records:
        assert not note.unread or note.text.encode() in saved.rejected.read_bytes()


@pytest.mark.parametrize("version", MEASURED)
def test_every_real_release_reads_a_saved_file_whole(version, tmp_path):
    odd = jsonl({"type": "_aim"}, entity("\ud83d", "t", {"text": "x\u2028", "at": 1}))
    g = memkit.combine(memkit.loads(odd), memkit.example("damaged"))
    with memkit.connect(npm(version), memkit.save(g, tmp_path / "out.jsonl").path) as server:
        assert memkit.load(server.call("read_graph")).to_dict() == g.to_dict()


def test_a_clean_file_keeps_its_bytes_whatever_its_spacing(path):
    records = [json.dumps(json.loads(row)) for row in reversed(CLEAN.splitlines())]
    path.write_bytes("\r\n\r\n".join(records).encode())
    copy = memkit.save(memkit.repair(memkit.load(path)), path.with_name("copy")).path
    assert copy.read_bytes() == path.read_bytes()


def test_extra_fields_and_markers_outlive_a_tool_that_would_erase_them(path):
    text = jsonl({"type": "_aim"}, entity("A", createdAt=1.5))
    memkit.save(grown(memkit.loads(text)), path, force=True)
    assert path.read_bytes() == (text + jsonl(entity("New"))).encode()


def test_backups_and_rejected_text_accumulate(path, impatient):
    for junk in ("first", "second", "second"):
        path.write_bytes(old := (CLEAN + junk).encode())
        saved = memkit.save(memkit.load(path), path)
        assert saved.backup.read_bytes() == old
    assert saved.rejected.read_bytes() == b"first\nsecond\n"
    assert len(list(path.parent.glob("*.bak"))) == 3


def test_a_change_since_loading_is_not_overwritten(path):
    mine, theirs = memkit.load(path), grown(memkit.load(path), "Theirs")
    memkit.save(theirs, path)
    with pytest.raises(memkit.ConflictError, match="force=True"):
        memkit.save(grown(mine), path)
    memkit.save(grown(theirs), path)
    assert memkit.load(path).entities.name.tolist()[-2:] == ["Theirs", "New"]
    memkit.save(mine, path, force=True)
    assert memkit.load(path).to_dict() == PLAIN


@posix
def test_modes_and_links(path):
    path.chmod(0o640)
    link = path.with_name("link")
    link.symlink_to(path)
    saved = memkit.save(memkit.loads(CLEAN + jsonl(entity("New")) + "junk"), link)
    assert link.is_symlink()
    assert b"New" in path.read_bytes()
    new = memkit.save(graph(), path.with_name("new")).path
    assert list(map(mode, [path, new, saved.backup, saved.rejected])) == [0o640, *[0o600] * 3]


def test_places_that_cannot_be_written(tmp_path):
    with pytest.raises(memkit.FileError, match="folder does not exist"):
        memkit.save(graph(), tmp_path / "no" / "memory.jsonl")
    with pytest.raises(memkit.FileError, match="not a regular file"):
        memkit.save(graph(), tmp_path)


# The system stops the write part-way, as a full disk would: by an error, or by killing the process.
OUT_OF_ROOM = """
import resource, signal, sys, memkit
g = memkit.example()
save = memkit.save
signal.signal(signal.SIGXFSZ, getattr(signal, sys.argv[2]))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
save(g, sys.argv[1], force=True)
"""


@posix
@pytest.mark.parametrize("handling", ["SIG_IGN", "SIG_DFL"], ids=["no-room", "killed"])
def test_a_write_that_is_cut_short_leaves_the_old_file_whole(path, handling):
    done = subprocess.run([sys.executable, "-c", OUT_OF_ROOM, path, handling], capture_output=True)
    partial = path.with_name(".memory.jsonl.partial")
    if handling == "SIG_IGN":
        assert b"FileError" in done.stderr
        assert not partial.exists()
    else:
        assert (done.returncode < 0, partial.stat().st_size) == (True, 4096)
    assert path.read_bytes() == CLEAN.encode()
    memkit.save(memkit.example(), path, force=True)
    assert not partial.exists()


def append(path, *records):
    with path.open("ab") as file:
        file.write(jsonl(*records).encode())


ROUTES = {
    "frames": lambda g: memkit.from_frames(g.entities, g.relations, g.observations),
    "networkx": lambda g: memkit.from_networkx(g.to_networkx()),
    "combine": lambda g: memkit.combine(graph(entity("Other")), g),
    "dict": lambda g: memkit.load(g.to_dict()),
    "text": lambda g: memkit.loads(memkit.dumps(g)),
    "subgraph": lambda g: g.subgraph(g.entities.name),
    "pickle": lambda g: pickle.loads(pickle.dumps(grown(g))),
}


@pytest.mark.parametrize("route", ROUTES)
def test_no_route_undoes_the_agent_s_write(path, route):
    edited = ROUTES[route](memkit.load(path))
    append(path, entity("Agent"))
    with pytest.raises(memkit.ConflictError):
        memkit.save(edited, path)
    memkit.save(ROUTES[route](memkit.load(path)), path)
    assert "Agent" in memkit.load(path).entities.name.tolist()


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(
    "look_again",
    [
        memkit.load,
        lambda path: memkit.load_many([path], progress=False),
        lambda path: memkit.save(grown(memkit.load(path), "Other edit"), path),
    ],
    ids=["load", "load_many", "save"],
)
def test_a_later_look_at_the_file_does_not_hide_the_agent_s_write(path, route, look_again):
    old = ROUTES[route](memkit.load(path))
    append(path, entity("Agent"))
    look_again(path)
    for stale in (old, grown(old), ROUTES["pickle"](old), ROUTES["subgraph"](old)):
        with pytest.raises(memkit.ConflictError):
            memkit.save(stale, path)


def test_an_old_graph_combined_with_a_fresh_load_may_be_saved(path):
    old = graph(entity("Other"))
    append(path, entity("Agent"))
    memkit.save(memkit.combine(old, memkit.load(path)), path)
    assert {"Other", "Agent"} <= set(memkit.load(path).entities.name)


def test_one_rebuilt_graph_does_not_undo_another(path):
    g = memkit.load(path)
    first, second = (ROUTES["frames"](grown(g, name)) for name in "AB")
    memkit.save(first, path)
    memkit.save(grown(first), path)
    with pytest.raises(memkit.ConflictError):
        memkit.save(second, path)


def without(g, name):
    return tools.delete_entities(g, [name]).graph


def test_edit_save_edit_save(path):
    g = memkit.load(path)
    for name in ("Mill", "Oven"):
        memkit.save(g := without(g, name), path)
    assert memkit.load(path).entities.name.tolist() == ["Bäckerei"]


def test_a_script_may_run_twice(path):
    for _ in range(2):
        saved = memkit.save(without(memkit.load(path), "Mill"), path.with_name("out.jsonl"))
    assert saved.backup is None


def test_a_graph_replaces_the_bytes_that_it_came_from_by_any_route(path):
    memkit.save(without(memkit.loads(path.read_bytes()), "Mill"), path)
    assert "Mill" not in memkit.load(path).entities.name.tolist()


def test_old_frames_do_not_undo_a_later_write(path):
    g = memkit.load(path)
    frames = g.entities, g.relations, g.observations
    append(path, entity("Agent"))
    memkit.load(path)
    with pytest.raises(memkit.ConflictError, match='what it says of "Agent"'):
        memkit.save(memkit.from_frames(*frames), path)


@pytest.mark.parametrize(
    "stored",
    [
        entity("Job", "task", "Open", "Done", "Late"),
        entity("Job", "chore", "Open", "Done"),
        entity("Job", "task", "Open", "Done", owner="Ada"),
        entity("Job", "task", "Open", {"text": "Done", "by": "Ada"}),
        entity("Job", "task", "Done", "Open"),
        entity("Job", "task", "Open", "Done", "Open"),
        relation("Job", "blocks", "Job"),
        {"mcpServers": {}},
    ],
)
def test_a_graph_from_elsewhere_replaces_no_file_that_says_more(path, stored):
    path.write_text(text := json.dumps(stored), "utf-8")
    with pytest.raises(memkit.ConflictError, match="force=True"):
        memkit.save(graph(entity("Job", "task", "Open", "Done")), path)
    assert path.read_text("utf-8") == text


def test_an_excerpt_does_not_replace_the_whole(path):
    with pytest.raises(memkit.ConflictError):
        memkit.save(memkit.load(path).subgraph("Mill"), path)


def test_both_sides_of_a_git_conflict_are_not_saved_as_the_memory(path):
    path.write_text(f"<<<<<<< HEAD\n{CLEAN}=======\n{jsonl(entity('Old'))}>>>>>>> side\n", "utf-8")
    with pytest.raises(memkit.ConflictError, match="memkit resolve"):
        memkit.save(grown(memkit.load(path)), path)


def test_a_second_save_under_a_new_name_notices_a_change(path):
    g, copy = memkit.load(path), path.with_name("copy.jsonl")
    memkit.save(g, copy)
    memkit.save(grown(g), copy)
    append(copy, entity("Agent"))
    with pytest.raises(memkit.ConflictError):
        memkit.save(g, copy)


def test_a_file_that_appeared_after_load_missed_it(tmp_path):
    with pytest.raises(FileNotFoundError):
        memkit.load(tmp_path / "new.jsonl")
    append(tmp_path / "new.jsonl", entity("Agent"))
    with pytest.raises(memkit.ConflictError):
        memkit.save(graph(entity("Mine")), tmp_path / "new.jsonl")


@pytest.mark.parametrize("route", [grown, ROUTES["frames"]])
def test_paths_are_compared_as_the_file_system_does(path, route):
    # A hard link stands in for a volume that ignores case: two names, one file.
    other_name = path.with_name("MEMORY.jsonl")
    if not other_name.exists():
        other_name.hardlink_to(path)
    g = memkit.load(path)
    append(path, entity("Agent"))
    with pytest.raises(memkit.ConflictError):
        memkit.save(route(g), other_name)
    with pytest.raises(memkit.FileError, match="memory file itself"):
        memkit.export(g, other_name, "gexf")


def test_save_says_what_foreign_and_unread_text_it_leaves_out(path):
    odd = ['{"type":"_aim"}', '{"type":"entity","name":"password=hunter22']
    path.write_bytes((CLEAN + "\n".join(odd) + "\n").encode())
    with pytest.warns(memkit.MemkitWarning, match="Left out 2 lines .*_aim") as caught:
        saved = memkit.save(ROUTES["frames"](memkit.load(path)), path)
    assert "hunter22" not in str(caught[-1].message)
    assert list(saved.left_out) == saved.rejected.read_text().splitlines() == odd


def test_a_record_that_was_read_in_part_goes_to_rejected(path):
    partly = '{"type":"entity","name":"A","entityType":"t","observations":["x"],"observations":[]}'
    saved = memkit.save(memkit.loads(partly), path.with_name("new"))
    assert (saved.rejected.read_text(), saved.left_out) == (partly + "\n", ())


def test_save_warns_when_load_would_give_another_graph(path):
    g = memkit.combine(graph(entity("A", id="7")), graph(relation("A", "r", "7")))
    with pytest.warns(memkit.MemkitWarning, match="will not give this graph"):
        memkit.save(g, path.with_name("new"))


@pytest.mark.parametrize("form", ["reference", "untagged", "partly read"])
def test_a_pickle_does_not_hold_a_deleted_secret(path, form):
    text = jsonl(entity("A", "t", "hunter22"))
    text = {
        "reference": text,
        "untagged": text.replace('"type":"entity",', ""),
        "partly read": text.replace("]", ",null]"),
    }[form]
    path.write_bytes(text.encode())
    deletion = [{"entityName": "A", "observations": ["hunter22"]}]
    cleaned = tools.delete_observations(memkit.load(path), deletion).graph
    assert b"hunter22" not in pickle.dumps(cleaned)
    memkit.save(pickle.loads(pickle.dumps(cleaned)), path)
    assert b"hunter22" not in path.read_bytes()


def test_a_pickle_knows_what_its_graph_was_saved_as(path):
    g = memkit.rename(memkit.load(path), "Mill", "Old Mill")
    memkit.save(g, path)
    copy = pickle.loads(pickle.dumps(g))
    memkit.save(memkit.rename(copy, "Oven", "Kiln"), path)
    assert memkit.load(path).entities.name.tolist() == ["Old Mill", "Bäckerei", "Kiln"]


@pytest.mark.parametrize("route", ROUTES)
def test_no_route_writes_garbled_text_over_its_original(path, route):
    path.write_bytes(original := jsonl(entity("Café")).encode("cp1252"))
    with pytest.raises(memkit.FormatError, match="encoding="):
        memkit.save(ROUTES[route](memkit.load(path)), path)
    assert path.read_bytes() == original


@pytest.mark.parametrize("name", ["Zoë", "Zoë Brontë-Nuñez"])
def test_a_named_encoding_leaves_the_lines_that_are_utf_8(name):
    data = jsonl(entity(name)).encode() + jsonl(entity("Crème brûlée")).encode("cp1252")
    assert memkit.loads(data, encoding="cp1252").entities.name.tolist() == [name, "Crème brûlée"]


def test_jsonl_is_not_saved_under_an_export_s_name(tmp_path):
    with pytest.raises(memkit.FileError, match="would hold JSONL"):
        memkit.save(graph(), tmp_path / "out.csv")
