import json
import os
import signal
import subprocess
import sys
import threading
import time

import anyio
import mcp
import pytest
from support import CLEAN, FORMS, PLAIN, cli, entity, fault, jsonl, npm, relation

import memkit
from memkit.files import lock as locks
from memkit.live.client import HANDSHAKE
from memkit.live.store import Store
from memkit.live.targets import installed, resolve
from memkit.tools import RELEASES

URI = "memory://knowledge-graph"
NEW = {"entities": [entity("New")]}
SERVE = ["-m", "memkit", "serve", "--file"]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_python_sdk_client(path, mode):
    path.write_bytes((CLEAN + jsonl(entity("cut \ud83d"))).encode())

    async def use():
        command = mcp.StdioServerParameters(command=sys.executable, args=[*SERVE, str(path)])
        async with mcp.Client(
            command, mode=mode, client_info=mcp.types.Implementation(name="my-agent", version="1")
        ) as client:
            listed = (await client.list_tools()).tools
            created = await client.call_tool("create_entities", NEW)
            return (
                listed,
                created,
                await client.call_tool("read_graph", {}),
                await client.read_resource(URI),
            )

    listed, created, read, resource = anyio.run(use)
    assert [tool.annotations.read_only_hint for tool in listed] == [False] * 6 + [True] * 3
    assert created.structured_content == NEW
    assert json.loads(read.content[0].text)["entities"][3]["name"] == "cut \ud83d"
    assert resource.contents[0].text == read.content[0].text


TYPESCRIPT_CLIENT = """
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ResourceUpdatedNotificationSchema } from "@modelcontextprotocol/sdk/types.js";
const [command, ...args] = JSON.parse(process.env.SERVER);
const client = new Client({ name: "test", version: "0" });
const updated = new Promise((done) =>
  client.setNotificationHandler(ResourceUpdatedNotificationSchema, done));
await client.connect(new StdioClientTransport({ command, args }));
const { tools } = await client.listTools();
await client.subscribeResource({ uri: "memory://knowledge-graph" });
const entities = [{ name: "\\ud83d", entityType: "t", observations: [] }];
await client.callTool({ name: "create_entities", arguments: { entities } });
const read = await client.callTool({ name: "read_graph", arguments: {} });
console.log(JSON.stringify([tools.length, (await updated).params.uri, read.structuredContent]));
await client.close();
"""


def test_the_typescript_client(path):
    npm("2026.8.31")
    output = subprocess.check_output(
        ["node", "--input-type=module", "-e", TYPESCRIPT_CLIENT],
        cwd=installed("2026.8.31"),
        env={**os.environ, "SERVER": json.dumps([sys.executable, *SERVE, str(path)])},
        timeout=60,
    )
    after = {**PLAIN, "entities": [*PLAIN["entities"], entity("\ud83d", "t")]}
    assert json.loads(output) == [9, URI, after]


def test_subscriptions_only_where_the_release_has_them(path):
    with memkit.connect("memkit", path) as server:
        for method in ("resources/subscribe", "resources/unsubscribe"):
            server.request(method, {"uri": URI})
            server.call("create_entities", NEW)
            server.call("read_graph")
        assert [note["params"]["uri"] for note in server.notifications] == [URI]
    with memkit.connect("memkit@2025.4.25", path) as server:
        assert server.info["protocolVersion"] == "2024-11-05"
        assert server.request("resources/list")["error"]["code"] == -32601
        assert server.call("nope") == {"error": {"code": -32603, "message": "Unknown tool: nope"}}


def test_requests_from_a_shell_pipe_are_all_answered(path):
    requests = [
        {"id": 1, "method": "initialize", "params": HANDSHAKE},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "create_entities", "arguments": NEW}},
    ]
    text = "noise\n" + "".join(json.dumps({"jsonrpc": "2.0", **r}) + "\n" for r in requests)
    done = cli("serve", input=text, env={**os.environ, "MEMORY_FILE_PATH": str(path)})
    assert [json.loads(reply)["id"] for reply in done.stdout.splitlines()] == [1, 2]


class Pipe:
    """A real `serve`, to which requests are sent without waiting for their answers."""

    def __init__(self, process):
        self.process = process
        self.send(id=0, method="initialize", params=HANDSHAKE)
        self.send(method="notifications/initialized")
        assert self.answer()["id"] == 0

    def send(self, **message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.process.stdin, flush=True)

    def call(self, number, tool, **arguments):
        self.send(id=number, method="tools/call", params={"name": tool, "arguments": arguments})

    def create(self, number, name):
        self.call(number, "create_entities", entities=[entity(name)])

    def cancel(self, number):
        self.send(method="notifications/cancelled", params={"requestId": number})

    def answer(self):
        return json.loads(self.process.stdout.readline())

    def answers_at_once(self, method):
        self.send(id=method, method=method)
        return self.answer()["id"] == method

    def last_answers(self):
        self.process.stdin.close()
        answers = [json.loads(line) for line in self.process.stdout]
        assert self.process.wait() == 0
        return answers


@pytest.fixture
def pipe(path):
    command = [sys.executable, *SERVE, path, "--log", path.with_name("log")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command, **pipes) as process:
        watchdog = threading.Timer(45, process.kill)
        watchdog.start()
        yield Pipe(process)
        watchdog.cancel()
        process.kill()


def test_a_write_that_waits_for_the_lock_can_be_cancelled(path, pipe):
    with locks.held(path):
        pipe.create(1, "Waiting")
        pipe.create(2, "Queued")
        pipe.call(3, "read_graph")
        assert pipe.answers_at_once("ping") and pipe.answers_at_once("tools/list")
        pipe.cancel(2)
        pipe.cancel(1)
        read = pipe.answer()
        assert (read["id"], read["result"]["structuredContent"]) == (3, PLAIN)
    pipe.create(4, "Kept")
    assert [answer["id"] for answer in pipe.last_answers()] == [4]
    for text in (path.read_text("utf-8"), path.with_name("log").read_text("utf-8")):
        assert "Kept" in text and "Waiting" not in text and "Queued" not in text
    assert not path.with_name(path.name + ".lock").exists()


def test_calls_behind_a_waiting_write_keep_their_order_and_outlast_the_input(path, pipe):
    with locks.held(path):
        for number in range(1, 31, 3):
            pipe.create(number, f"New {number}")
            pipe.call(number + 1, "open_nodes", names=[f"New {number}", f"New {number + 3}"])
            pipe.send(id=number + 2, method="resources/read", params={"uri": URI})
        assert pipe.answers_at_once("ping")
        pipe.process.stdin.close()
        time.sleep(1.2)
    results = {answer["id"]: answer["result"] for answer in pipe.last_answers()}
    for number in range(1, 31, 3):
        new = entity(f"New {number}")
        assert results[number + 1]["structuredContent"]["entities"] == [new]
        assert json.loads(results[number + 2]["contents"][0]["text"])["entities"][-1] == new


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_it_at_once_and_drops_a_waiting_write(path, pipe, number):
    with locks.held(path):
        pipe.create(1, "Waiting")
        assert pipe.answers_at_once("ping")
        pipe.process.send_signal(number)
        assert pipe.process.wait(5) == -number
    assert path.read_text("utf-8") == CLEAN


def test_a_write_can_be_cancelled_after_it_has_the_lock(path):
    def cancel():
        assert path.with_name(path.name + ".lock").exists()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        store(path).call("create_entities", NEW, cancel)
    assert path.read_text("utf-8") == CLEAN
    assert not path.with_name(path.name + ".lock").exists()


def store(path):
    return Store(path, RELEASES["1.0.0"])


def test_a_write_keeps_everything_else(path):
    head, tail = b'{"type":"_aim"}\n', b'{"type":"entity","name":"cut \xe2\x82\n'
    extra = jsonl(entity("Old", createdAt=2**70)).encode()
    path.write_bytes(head + extra + tail)
    assert store(path).call("create_entities", NEW).error is None
    assert path.read_bytes() == head + extra + jsonl(entity("New")).encode() + tail
    store(path).call("delete_entities", {"entityNames": ["Old", "New"]})
    assert store(path).call("read_graph", {}).value == {"entities": [], "relations": []}
    assert path.read_bytes() == head + tail


@pytest.mark.parametrize("form", FORMS)
def test_no_form_loses_a_fact_or_an_unread_line(form, path, impatient):
    path.write_bytes(form.read_bytes())
    outcome = store(path).call("create_entities", NEW)
    if form.name == "client-config.json":
        assert "configuration" in outcome.error
        assert path.read_bytes() == form.read_bytes()
    elif form.name == "conflict-markers.jsonl":
        assert "Finish the merge first" in outcome.error
        assert path.read_bytes() == form.read_bytes()
        assert store(path).call("read_graph", {}).value["entities"]
    elif form.name == "cp1252.jsonl":
        assert "--encoding" in outcome.error
        assert path.read_bytes() == form.read_bytes()
    elif form.name == "chat-log.jsonl":
        assert path.read_bytes().startswith(form.read_bytes())
    else:
        before = memkit.load(form)
        assert memkit.diff(before, memkit.load(path)).changes.subject.tolist() == ["New"]
        unread = [note.text for note in before.note_records if note.unread]
        assert all(text.encode() in path.read_bytes() for text in unread)


def test_another_process_s_change_is_seen_even_at_the_same_size(path):
    running = store(path)
    for word in ("rye", "oat", "pea"):
        path.write_bytes(CLEAN.replace("rye", word).encode())
        assert f"Grinds {word}" in running.call("read_graph", {}).text


def test_a_conversion_is_backed_up_and_a_partly_read_record_set_aside(path, capsys):
    twice = '{"type":"entity","name":"Lost","name":"A","entityType":"t","observations":[]}'
    path.write_bytes(old := (CLEAN + twice + "\n").encode())
    running = store(path)
    for name in ("One", "Two"):
        running.call("create_entities", {"entities": [entity(name)]})
    (backup,) = path.parent.glob("*.bak")
    assert backup.read_bytes() == old
    assert path.with_name("memory.jsonl.rejected").read_text() == twice + "\n"
    said = capsys.readouterr().err
    assert backup.name in said
    assert "memory.jsonl.rejected" in said


def test_comments_stay_comments_after_any_write(path):
    path.write_bytes(fault("commented-out.jsonl").read_bytes())
    comments = memkit.load(path).notes.text.tolist()
    for name in ("One", "Two"):
        assert store(path).call("create_entities", {"entities": [entity(name)]}).error is None
    g = memkit.load(path)
    assert g.entities.name.tolist() == ["Kiln", "Shed", "One", "Two"]
    assert [text.strip() for text in g.notes.text] == [text.strip() for text in comments]
    assert memkit.load(memkit.save(g, path).path) == g


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("create_relations", {"relations": [relation("A", "r", "7")]}),
        ("create_entities", {"entities": [entity("Big", "t", "x" * 2**26)]}),
        ("create_entities", {"entities": [entity("B", relations=[{"to": "A"}])]}),
        ("create_entities", {"entities": [entity("B", deep=json.loads("[" * 150 + "]" * 150))]}),
    ],
    ids=["id", "long", "nested", "deep"],
)
def test_a_write_that_would_not_read_back_is_refused(path, name, arguments):
    path.write_bytes(old := jsonl(entity("A", id="7")).encode())
    running = Store(path, RELEASES["2025.8.4"])
    assert "would not read back" in running.call(name, arguments).error
    assert path.read_bytes() == old
    assert running.call("create_entities", NEW).error is None


def test_write_limits(path):
    limits = {"MEMORY_MAX_ENTITIES": " 2 ", "MEMORY_MAX_FILE_BYTES": str(len(CLEAN.encode()) + 10)}

    def add(server, text):
        item = {"entityName": "Oven", "contents": [text]}
        return server.call("add_observations", {"observations": [item]})["result"]

    with memkit.connect("memkit@2.2.1", path, env=limits) as server:
        refusal = server.call("create_entities", NEW)["result"]
        assert refusal["isError"]
        assert refusal["content"][0]["text"].startswith(
            "Refused: this change would bring the knowledge graph to 4 entities, over the limit of "
            "2 set by MEMORY_MAX_ENTITIES. Nothing was saved."
        )
        assert "bytes in the memory file" in add(server, "x" * 9)["content"][0]["text"]
        assert path.read_bytes() == CLEAN.encode()
        assert "isError" not in add(server, "x" * 8)
        assert "isError" not in server.call("delete_entities", {"entityNames": ["Mill"]})["result"]
    with memkit.connect("memkit@1.0.0", path, env=limits) as server:
        assert "isError" not in server.call("create_entities", NEW)["result"]


@pytest.mark.parametrize("value", ["", "0", "1.5", "ten"])
def test_a_bad_write_limit_stops_the_start(path, value):
    env = {**os.environ, "MEMORY_MAX_RELATIONS": value}
    done = cli("serve", "--file", path, "--server", "2.2.1", env=env, input="")
    assert (done.returncode, "MEMORY_MAX_RELATIONS must be" in done.stderr) == (1, True)


@pytest.mark.parametrize("target", ["npm@2025.11.25", "memkit@2025.11.25"])
def test_a_validating_client_fails_on_2025_11_25_as_check_says(path, target):
    npm("2025.11.25")
    program, *arguments = resolve(target).command
    command = mcp.StdioServerParameters(
        command=program, args=arguments, env={"MEMORY_FILE_PATH": str(path)}
    )

    async def read():
        async with mcp.Client(command, mode="legacy") as client:
            with pytest.raises(Exception, match="'type' was unexpected"):
                await client.call_tool("read_graph", {})

    anyio.run(read)
    g = memkit.load(path)
    assert [v for v in RELEASES if "client-rejects" in set(memkit.check(g, v).code)] == [
        "2025.11.25"
    ]
