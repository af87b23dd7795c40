import gzip
import json
import pickle

import client_logs
import pytest
import zstandard
from client_logs import CHAT, CLIENTS, Step, claude_code, text_of
from support import MARKUP, SAMPLES, entity

import memkit
from memkit import tools
from memkit.changes.logs import log_files

ANN = {"name": "Ann", "entityType": "person", "observations": ["Error: 5 tokens truncated"]}
EMPTY = json.dumps({"entities": [], "relations": []})
STEPS = [
    Step("create_entities", {"entities": [ANN]}, json.dumps([ANN])),
    Step("search_nodes", {"query": "Who is Ann?"}, EMPTY),
    Step("search_nodes", {"query": "slack"}, '{"results": []}', server="n8n"),
    Step("read_graph", {}, json.dumps({"entities": [ANN], "relations": []})),
    Step("add_observations", {"observations": []}, "Entity with name Bo not found", True),
    Step("open_nodes", {"names": ["Ann"]}, '{"entities": [{"na …9 tokens truncated… []}'),
    Step("delete_entities", {"entityNames": ["Bo"]}, "Entities deleted successfully"),
]
OUTCOMES = ["ok", "empty", "ok", "error", "cut", "ok"]


def load(tmp_path, data, name="log.jsonl"):
    (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return memkit.load_calls(tmp_path / name)


@pytest.mark.parametrize("client", CLIENTS)
def test_every_client_gives_the_same_calls_and_none_of_the_conversation(client, tmp_path):
    log = load(tmp_path, text_of(client(STEPS)))
    assert log.calls.arguments.tolist() == [s.arguments for s in STEPS if s.server == "memory"]
    assert log.calls.outcome.tolist() == OUTCOMES
    assert log.calls.hits.tolist() == [None, [], ["Ann"], None, None, None]
    assert log.notes.code.tolist() == ["other-server"]
    assert CHAT.encode() not in pickle.dumps(log)


@pytest.mark.parametrize(
    "stored",
    [
        lambda text: gzip.compress(text.encode()),
        lambda text: zstandard.compress(text.encode()),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.encode("utf-8-sig"),
        lambda text: json.dumps({"messages": list(map(json.loads, text.splitlines()))}, indent=1),
    ],
)
def test_the_content_decides_how_it_is_read(stored, tmp_path):
    log = load(tmp_path, stored(text_of(claude_code(STEPS))), "no-suffix")
    assert log.calls.outcome.tolist() == OUTCOMES


def test_a_parsed_list_is_read():
    assert memkit.load_calls(list(client_logs.openai(STEPS))).calls.outcome.tolist() == OUTCOMES


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        ("Error: result (99,000 characters) exceeds maximum allowed tokens. Output has", "cut"),
        ("Output too large. Showing first 8 and last 9 characters.", "cut"),
        ('{"entities": [], "relat', "cut"),
        ("The user doesn't want to proceed with this tool use.", "refused"),
        ("MCP error -32602: Input validation error", "error"),
    ],
)
def test_what_a_client_puts_in_place_of_a_result(text, outcome):
    steps = [Step("read_graph", {}, text, is_error=not text.startswith("{"))]
    assert memkit.load_calls(list(claude_code(steps))).calls.outcome.tolist() == [outcome]


@pytest.mark.parametrize("tool", ["create_entities", "add_observations", "delete_entities"])
@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        ("ENOSPC: no space left on device, write", "error"),
        ("Unexpected token } in JSON at position 4", "error"),
        ("[Tool result missing due to internal error]", "error"),
        ("Error: bad input …90 tokens truncated… at entities", "error"),
        ('{"error": "Disk full"}', "error"),
        ('{"success": false, "message": "Entities deleted successfully"}', "error"),
        ("Relations deleted successfully", "unknown"),
        ("Der Datenträger ist voll", "unknown"),
        ('[{"status": "queued"}]', "unknown"),
        ("{}", "unknown"),
        ("", "unknown"),
    ],
)
def test_a_write_is_ok_only_in_the_shape_of_its_success(tool, text, outcome):
    log = memkit.load_calls(list(client_logs.openai([Step(tool, {}, text)])))
    assert log.calls.outcome.tolist() == [outcome]


@pytest.mark.parametrize("release", ["1.0.0", "2.2.1"])
def test_both_bodies_of_every_recorded_success_are_understood(release):
    with gzip.open(SAMPLES / "traces" / f"{release}.jsonl.gz") as file:
        replies = [(s["name"], s["reply"]) for line in file for s in json.loads(line)["steps"]]
    steps = [
        Step(name, {}, text)
        for name, reply in replies
        if "structuredContent" in (result := reply.get("result", {}))
        for text in (result["content"][0]["text"], json.dumps(result["structuredContent"]))
    ]
    outcomes = memkit.load_calls(list(client_logs.openai(steps))).calls.outcome
    assert len(outcomes) == len(steps) > 1000 and set(outcomes) == {"ok", "empty"}


def test_results_without_ids_go_to_the_calls_of_their_turn_in_order():
    def asks(*names):
        return {"role": "assistant", "tool_calls": [{"function": {"name": n}} for n in names]}

    chat = [asks("open_nodes"), {"role": "user", "content": "Stop"}, asks("ls", "read_graph")]
    chat += [{"role": "tool", "content": text} for text in ("No such file", EMPTY)]
    assert memkit.load_calls(chat).calls.outcome.tolist() == ["unknown", "empty"]


def test_a_call_in_an_unknown_shape_gets_a_note_and_a_definition_none():
    cline = memkit.load_calls(SAMPLES / "faults" / "logs" / "cline.json")
    assert cline.notes.code.tolist() == ["unknown-format"]
    block = {"type": "tool-call", "toolName": "memory_read_graph", "args": {}}
    log = memkit.load_calls([*claude_code(STEPS[:1]), {"role": "assistant", "content": [block]}])
    assert len(log.calls) == 1 and "read_graph" in log.notes.message.item()
    defined = {"name": "read_graph", "description": "Read", "parameters": {}}
    request = {"tools": [defined], "messages": [{"role": "user", "content": "Use read_graph"}]}
    assert memkit.load_calls(request).notes.empty


@pytest.mark.parametrize(
    "text",
    [
        'Thought: I should look.\nAction: open_nodes\nAction Input: {"names": ["Ann"]}',
        "**Tool:** `memory.open_nodes`",
        'print(memory.open_nodes(names=["Ann"]))',
        "<open_nodes><names>Ann</names></open_nodes>",
        '[TOOL_CALLS]open_nodes{"names": ["Ann"]}',
    ],
)
def test_a_call_written_as_text_gets_a_note_even_beside_calls_that_were_read(text):
    for others in ([], claude_code(STEPS[:1])):
        log = memkit.load_calls([*others, {"role": "assistant", "content": text}])
        assert "seems to call open_nodes" in log.notes.message.item()


def test_a_tool_that_the_model_only_names_gets_a_note_if_no_call_was_read():
    said = {"role": "assistant", "content": "Ich rufe jetzt open_nodes mit Ann auf."}
    assert "names open_nodes" in memkit.load_calls([said]).notes.message.item()
    assert memkit.load_calls([said, *claude_code(STEPS[:1])]).notes.empty


@pytest.mark.parametrize("text", ["", "[]", '{"role": "admin"}', '{"payload": {}}', "a,b\n1,2\n"])
def test_a_file_in_which_nothing_is_understood_gets_a_note(text, tmp_path):
    assert load(tmp_path, text).notes.code.tolist() == ["unknown-format"]


@pytest.mark.parametrize(
    "stored",
    [
        str.encode,
        lambda text: gzip.compress(text.encode()),
        lambda text: zstandard.compress(text.encode()),
        lambda text: text.encode("utf-16"),
    ],
)
@pytest.mark.parametrize(
    "text",
    ["x" * 2001, "{}\n" * 5 + "x" * 2001, "[\n" + f' "{"x" * 100}",\n' * 20 + "1]", "\n" * 101],
    ids=["first line", "later line", "document", "lines of nothing"],
)
def test_every_way_of_reading_has_the_limits(stored, text, tmp_path, monkeypatch):
    monkeypatch.setattr(log_files, "MOST_BYTES", 2000)
    monkeypatch.setattr(log_files, "_MOST_UNKNOWN_LINES", 100)
    with pytest.raises(memkit.FormatError, match=r"over the limit|lines in a row"):
        load(tmp_path, stored(text))
    (tmp_path / "other.jsonl").write_text(text_of(claude_code(STEPS)))
    folder = memkit.load_calls(tmp_path)
    assert folder.calls.outcome.tolist() == OUTCOMES and "too-large" in set(folder.notes.code)


def test_a_folder_has_each_call_once_and_no_link_is_followed(tmp_path):
    (folder := tmp_path / "logs" / "project").mkdir(parents=True)
    (folder / "first.jsonl").write_text(text_of(claude_code(STEPS[:2])))
    (folder / "resumed.jsonl").write_text(text_of(claude_code(STEPS)))
    (tmp_path / "outside.jsonl").write_text(text_of(client_logs.codex(STEPS)))
    (folder / "link.jsonl").symlink_to(tmp_path / "outside.jsonl")
    assert memkit.load_calls(tmp_path / "logs").calls.outcome.tolist() == OUTCOMES


def test_damage_is_noted_by_line_without_quoting_it(tmp_path):
    odd = json.dumps({"role": "assistant", "tool_calls": [5]})
    text = f'{{"cut": "{CHAT}\n{text_of(claude_code(STEPS[:2]))}'[:-40] + f"\n{odd}"
    log = load(tmp_path, text)
    assert log.calls.outcome.tolist() == ["ok", "unknown"]
    assert log.notes[["line", "code"]].values.tolist() == [
        [1, "unreadable"],
        [7, "unreadable"],
        [8, "odd-record"],
    ]
    assert CHAT not in log._repr_html_()
    assert "cut-file" in set(load(tmp_path, gzip.compress(text.encode())[:-20]).notes.code)


def test_a_log_that_holds_no_calls_says_why(tmp_path):
    line = (
        '2026-10-01T10:00:00.000Z [memory] [info] Message from client: method="tools/call" id=7\n'
    )
    assert "serve --log" in load(tmp_path, line * 3).notes.message.item()
    assert load(tmp_path, memkit.dumps(memkit.example())).notes.code.item() == "unknown-format"
    with pytest.raises(FileNotFoundError):
        memkit.load_calls(tmp_path / "absent")


def test_two_memory_servers_are_told_apart():
    records = list(claude_code([STEPS[0], STEPS[1]._replace(server="work")]))
    assert memkit.load_calls(records).notes.code.item() == "several-servers"
    assert memkit.load_calls(records, name="work").calls.tool.tolist() == ["search_nodes"]


def test_the_view_and_the_chart_answer_at_once():
    fake = memkit.testing.FakeServer()
    fake.call("create_entities", {"entities": [entity("Ann"), entity(MARKUP)]})
    for query in ("ann", "who is ann"):
        fake.call("search_nodes", {"query": query})
    view = fake.log._repr_html_()
    assert fake.log.never_read == [MARKUP]
    assert "1 of 2 searches came back empty" in view and MARKUP not in view
    assert fake.log.calls.tokens[1] == tools.search_nodes(fake.graph, "ann").tokens
    marks = {c.get_label(): len(c.get_offsets()) for c in memkit.plot(fake.log).collections}
    assert marks == {"ok": 2, "empty": 1}
