import subprocess
import sys

import pytest
from client_logs import CLIENTS, Step, claude_code, text_of
from support import entity, graph

import memkit
from memkit import tools
from memkit.testing import FakeServer, assert_graph_equal

START = graph(entity("Ann", "person", "Likes green tea"), entity("Unseen", "t", "Never read"))
LINK = {"from": "Ann", "to": "Bo", "relationType": "knows"}
CALLS = [
    ("create_entities", {"entities": [entity("Ann", "person", "Has a cat"), entity("Bo", "dog")]}),
    ("create_relations", {"relations": [LINK]}),
    ("add_observations", {"observations": [{"entityName": "Cy", "contents": ["Is lost"]}]}),
    ("open_nodes", {"names": ["Ann"]}),
    ("search_nodes", {"query": "Who likes tea?"}),
    ("add_observations", {"observations": [{"entityName": "Ann", "contents": ["Rows"]}]}),
    (
        "delete_observations",
        {"deletions": [{"entityName": "Ann", "observations": ["Likes green tea"]}]},
    ),
]


def steps_and_end(server="1.0.0"):
    memory, steps = START, []
    for call in CALLS:
        outcome = tools.call(memory, *call, server)
        memory = outcome.graph
        steps.append(Step(*call, outcome.text, outcome.error is not None))
    return steps, memory


@pytest.mark.parametrize("client", CLIENTS)
def test_a_memory_is_rebuilt_from_any_log_with_or_without_its_start(client, tmp_path):
    steps, end = steps_and_end()
    (tmp_path / "log").write_text(text_of(client(steps)))
    log = memkit.load_calls(tmp_path / "log")
    whole, partial = memkit.replay(log, START), memkit.replay(log)
    assert whole.graph == end and not whole.is_partial
    assert_graph_equal(partial.graph, end.subgraph(["Ann", "Bo"]))
    assert "may be partial" in repr(partial)
    for done in (whole, partial):
        assert done.differences.empty
        assert done.misses[["reason", "found"]].values.tolist() == [["phrase", ["Ann"]]]
        lost = done.unstored[["cause", "text", "stored_later"]].values.tolist()
        assert lost == [["skipped", "Has a cat", False], ["error", "Is lost", False]]


@pytest.mark.parametrize("text", ["The user doesn't want to proceed.", "Disk full"])
def test_refused_and_failed_calls_change_nothing(text):
    steps = [Step("delete_entities", {"entityNames": ["Ann"]}, text, True)]
    steps.append(Step("create_entities", {"entities": [entity("New")]}, text, True))
    done = memkit.replay(memkit.load_calls(list(claude_code(steps))), START)
    assert done.graph == START and done.unstored.entity.tolist() == ["New"]


def test_a_reply_of_another_release_is_a_difference():
    log = memkit.load_calls(list(claude_code(steps_and_end("2026.1.26")[0])))
    assert memkit.replay(log, START, "2026.1.26").differences.empty
    ((tool, model),) = memkit.replay(log, START).differences[["tool", "model"]].values
    assert tool == "open_nodes" and "Ann -[knows]-> Bo" in model


@pytest.mark.parametrize("server", tools.RELEASES)
def test_a_release_never_differs_from_itself(server):
    fake = FakeServer(START, server)
    for call in CALLS:
        fake.call(*call)
    done = memkit.replay(fake.log, START, server)
    assert done.graph == fake.graph and done.differences.empty


def test_the_command_saves_and_replaces_a_file_only_by_force(tmp_path):
    (tmp_path / "log").write_text(text_of(claude_code(steps_and_end()[0])))

    def run(*arguments):
        command = [sys.executable, "-m", "memkit", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert "1 of 1 searches came back empty" in run("calls", "log").stdout
    assert "Has a cat" in run("replay", "log", "--output", "out.jsonl").stdout
    assert memkit.load(tmp_path / "out.jsonl").entities.name.tolist() == ["Ann", "Bo"]
    assert "--force" in run("replay", "log", "--output", "out.jsonl").stderr
