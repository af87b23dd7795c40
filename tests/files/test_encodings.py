"""No encoding is guessed, and what could not be decoded is never written."""

import json

import pytest
from support import CLEAN, PLAIN, Repository, entity, fault, graph, jsonl, quick_cli

import memkit
from memkit import tools
from memkit.live.store import Store

pytestmark = pytest.mark.filterwarnings("ignore::memkit.MemkitWarning")

LEGACY = [
    *(("café", "cp1252"), ("„Fuß“ und Größe", "cp1252"), ("Мельница", "cp1251")),
    *(("Ayşe", "cp1254"), ("水车小屋", "gbk"), ("水車小屋", "shift_jis")),
    # Its second byte is a backslash, so as UTF-8 its line is not even JSON.
    ("表", "shift_jis"),
]
WIDE = ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"]
NEW = {"entities": [entity("Żółć")]}


def names(g):
    return g.entities.name.tolist()


def files_in(folder):
    return {file: file.read_bytes() for file in folder.iterdir()}


def store(path, encoding=None):
    return Store(path, tools.RELEASES["1.0.0"], encoding=encoding)


@pytest.fixture(params=LEGACY, ids=lambda case: case[1])
def legacy(request, path):
    name, encoding = request.param
    path.write_bytes(jsonl(entity("Plain"), entity(name)).encode(encoding))
    return request.param


def test_the_warning_names_the_line_and_the_remedy_and_the_rest_loads(legacy, path):
    with pytest.warns(memkit.MemkitWarning, match=r"decoded \(line 2\).*encoding="):
        assert names(memkit.load(path))[0] == "Plain"
    assert names(memkit.load(path, encoding=legacy[1])) == ["Plain", legacy[0]]


def test_save_refuses_until_the_encoding_is_named(legacy, path):
    before = files_in(path.parent)
    for g in (memkit.load(path), memkit.load(path, encoding="utf-8")):
        for edited in (g, memkit.redact(g, "Plain"), memkit.combine(graph(entity("A")), g)):
            with pytest.raises(memkit.FormatError, match=r"garbled.*encoding="):
                memkit.save(edited, path, force=True)
    assert files_in(path.parent) == before
    saved = memkit.save(memkit.load(path, encoding=legacy[1]), path)
    assert names(memkit.load(path, strict=True)) == ["Plain", legacy[0]]
    assert saved.backup.read_bytes() == before[path]


def test_serve_reads_but_does_not_write_until_the_encoding_is_named(legacy, path):
    before = files_in(path.parent)
    assert store(path).call("read_graph", {}).value["entities"][0]["name"] == "Plain"
    assert "--encoding" in store(path).call("create_entities", NEW).error
    assert files_in(path.parent) == before
    # The second server finds UTF-8, with the same option.
    for arguments in (NEW, {"entities": [entity("Last")]}):
        assert store(path, legacy[1]).call("create_entities", arguments).error is None
    assert names(memkit.load(path, strict=True)) == ["Plain", legacy[0], "Żółć", "Last"]


def test_the_merge_driver_leaves_our_side_until_the_encoding_is_named(legacy, path):
    base, ours = path.with_name("base"), path.with_name("ours")
    base.write_text(jsonl(entity("Plain")))
    ours.write_bytes(before := jsonl(entity("Plain"), entity("Zoë")).encode())
    assert quick_cli("merge-driver", base, ours, path).returncode == 2
    assert ours.read_bytes() == before
    assert quick_cli("merge-driver", base, ours, path, "--encoding", legacy[1]).returncode == 0
    assert set(names(memkit.load(ours))) == {"Plain", "Zoë", legacy[0]}


def test_a_foreign_record_is_converted_and_not_left_out(path):
    text = jsonl(entity("Чай")) + '{"type":"meta","title":"Заметки"}\n'
    path.write_bytes(text.encode("cp1251"))
    saved = memkit.save(memkit.load(path, encoding="cp1251"), path)
    assert (path.read_bytes(), saved.rejected) == (text.encode(), None)


def test_check_fails_and_names_the_remedy(legacy, path):
    found = memkit.check(memkit.load(path)).query("code == 'damaged-line'")
    assert found[["severity", "line"]].values.tolist() == [["error", 2]]
    assert "encoding=" in found.fix.iloc[0]


@pytest.mark.parametrize(
    "command",
    [
        *("show FILE", "show FILE --at HEAD", "search FILE чай", "facts FILE", "log FILE --blame"),
        *("diff OTHER FILE", "diff FILE --rev HEAD~1", "combine FILE --into OTHER", "check FILE"),
    ],
)
def test_commands_read_with_the_named_encoding(command, tmp_path):
    repo = Repository(tmp_path)
    for records in ([entity("Plain")], [entity("Plain"), entity("Чай", "t", "x"), entity("Чай")]):
        repo.file.write_bytes(jsonl(*records).encode("cp1251"))
        repo.git("add", ".")
        repo.git("commit", "-m", "Learn")
    (other := tmp_path / "other.jsonl").write_text(jsonl(entity("Plain")))
    words = [{"FILE": repo.file, "OTHER": other}.get(word, word) for word in command.split()]
    assert "Чай" in quick_cli(*words, "--encoding", "cp1251").stdout


@pytest.mark.parametrize("command", ["repair", "redact --pattern Plain", "review --apply all"])
def test_commands_write_only_with_the_named_encoding(command, path):
    path.write_bytes(before := jsonl(entity("Plain"), entity("Чай", "t", "x")).encode("cp1251"))
    done = quick_cli(*command.split(), path, "--write")
    assert (done.returncode, path.read_bytes()) == (2, before) and "--encoding" in done.stderr
    assert quick_cli(*command.split(), path, "--write", "--encoding", "cp1251").returncode == 0
    assert "Чай" in names(memkit.load(path, strict=True))


def test_answers_that_cannot_be_decoded_are_refused(path):
    (answers := path.with_name("answers.txt")).write_bytes("Here:\n[“x”]".encode("cp1252"))
    assert "line 2" in quick_cli("review", path, "--answers", answers).stderr


def test_a_log_s_line_that_cannot_be_decoded_is_noted_and_not_replayed(path):
    use = {"type": "tool_use", "id": "1", "name": "search_nodes", "input": {"query": "thé"}}
    text = json.dumps({"role": "assistant", "content": [use]}, ensure_ascii=False) + "\n"
    path.write_bytes(text.encode() + text.replace('"1"', '"2"').encode("cp1252"))
    log = memkit.load_calls(path)
    assert len(log.calls) == 1
    assert log.notes.query("code == 'bad-bytes'").line.tolist() == [2]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", *WIDE])
def test_a_named_encoding_does_not_garble_unicode(encoding):
    assert memkit.loads(CLEAN.encode(encoding), encoding="cp1251").to_dict() == PLAIN


def test_a_named_encoding_may_have_only_ascii_bytes():
    data = jsonl(entity("水車")).encode("iso2022_jp")
    assert names(memkit.loads(data, encoding="iso2022_jp")) == ["水車"]


@pytest.mark.parametrize("name", ["klingon", "hex", ""])
def test_an_unknown_encoding_is_refused_even_if_it_is_not_needed(name):
    with pytest.raises(memkit.UsageError, match="Unknown encoding"):
        memkit.loads(CLEAN.encode(), encoding=name)


@pytest.mark.parametrize("encoding", ["utf-8", "shift_jis", *WIDE])
def test_a_file_that_is_cut_anywhere_keeps_its_whole_records_and_can_be_saved(encoding, path):
    first = jsonl(entity("水車小屋"))
    data = (first + jsonl(entity("厨房"))).encode(encoding)
    for cut in range(len(first.encode(encoding)), len(data) - 8):
        g = memkit.loads(data[:cut], encoding="shift_jis")
        assert names(g) == ["水車小屋"]
        memkit.save(g, path, force=True)
        assert path.read_bytes() == first.encode()


@pytest.mark.parametrize("indent", [None, 2])
def test_a_bad_byte_anywhere_in_a_document_s_text_costs_one_character(indent):
    text = "Zoë 每天 🍕 tea"
    document = {"entities": [entity("A", "t", text), entity("厨房")], "relations": []}
    data = json.dumps(document, ensure_ascii=False, indent=indent).encode()
    start = data.index(text.encode())
    read = {
        memkit.loads(data[:at] + b"\xff" + data[at + 1 :]).observations.text[0]
        for at in range(start, start + len(text.encode()))
    }
    assert read == {f"{text[:at]}\ufffd{text[at + 1 :]}" for at in range(len(text))}


def test_a_graph_can_be_saved_once_its_bad_character_is_corrected(path):
    path.write_bytes(data := fault("one-bad-byte.jsonl").read_bytes())
    g = memkit.load(path)
    with pytest.raises(memkit.FormatError, match="line 1"):
        memkit.save(g, path)
    g = memkit.reword(g, names(g)[0], "每?\ufffd浇水", "每天浇水")
    assert memkit.save(g, path).rejected.read_bytes() == data.splitlines(keepends=True)[0]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-16"])
@pytest.mark.parametrize("position", [0, 1, 5])
def test_a_wide_line_among_utf8_costs_nothing_around_it_and_stops_a_write(encoding, position, path):
    lines = [row.encode() for row in CLEAN.splitlines(keepends=True)]
    lines.insert(position, jsonl(entity("Wide")).encode(encoding))
    g = memkit.loads(b"".join(lines))
    assert g.to_dict() == PLAIN
    with pytest.raises(memkit.FormatError, match=f"line {position + 1} "):
        memkit.save(g, path)


def test_a_stored_replacement_character_does_not_stop_the_save_of_a_cut_file(path):
    first = jsonl(entity("caf\ufffd")).encode()
    path.write_bytes(first + b'{"type":"entity","name":"\xe2\x86')
    memkit.save(memkit.load(path), path)
    assert path.read_bytes() == first


def test_zeros_at_the_start_do_not_hide_the_records():
    assert memkit.loads(bytes(4096) + CLEAN.encode()).to_dict() == PLAIN


def test_notes_in_a_legacy_encoding_are_not_migrated_garbled(tmp_path):
    (notes := tmp_path / "notes").mkdir()
    (notes / "MEMORY.md").write_bytes("Zoë\n".encode())
    (notes / "tea.md").write_bytes("Tea\n\nЗелёный чай\n".encode("cp1251"))
    with pytest.raises(memkit.FormatError, match=r"line 3 .*tea\.md.*encoding="):
        memkit.save(memkit.load(notes), tmp_path / "copy.jsonl")
    texts = memkit.load(notes, encoding="cp1251").observations.text.tolist()
    assert texts == ["Zoë", "Tea", "Зелёный чай"]
