import json
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from client_logs import facts_of
from support import CLEAN, ROOT, entity, graph, needs_modes

import memkit
from memkit.testing import FakeServer

CALLS = [
    ("create_entities", {"entities": [entity("Ann", "person", "Likes tea \ud83d")]}),
    ("search_nodes", {"query": "ann"}),
    ("search_nodes", {"query": "Who likes tea?"}),
    ("open_nodes", {"names": 5}),
]


def serve(log):
    return [sys.executable, "-m", "memkit", "serve", "--log", str(log)]


def test_the_log_a_connection_and_a_fake_give_the_same_frame(tmp_path):
    fake = FakeServer()
    with memkit.connect(serve(tmp_path / "log"), tmp_path / "memory.jsonl") as server:
        for call in CALLS:
            server.call(*call), fake.call(*call)
    log = memkit.load_calls(tmp_path / "log")
    frames = [
        each.calls.drop(columns=["time", "conversation"]) for each in (log, server.log, fake.log)
    ]
    assert frames[0].outcome.tolist() == ["ok", "ok", "empty", "error"]
    assert frames[0].equals(frames[1]) and frames[0].equals(frames[2])
    assert sys.platform == "win32" or stat.S_IMODE((tmp_path / "log").stat().st_mode) == 0o600
    assert memkit.replay(log).graph == memkit.load(tmp_path / "memory.jsonl")


def test_several_processes_share_a_log_that_was_cut_short(tmp_path):
    (log := tmp_path / "log").write_text('{"memkitLog": 1, "time": "2026-')

    def work(number):
        with memkit.connect(serve(log)) as server:
            server.call_many([("open_nodes", {"names": [f"{number} " * 20_000]})] * 40)

    with ThreadPoolExecutor() as pool:
        list(pool.map(work, range(3)))
    found = memkit.load_calls(log)
    assert found.calls.groupby("conversation").size().tolist() == [40] * 3
    assert found.notes.code.tolist() == ["unreadable", "several-files"]
    assert found.notes.line[0] == 1


@needs_modes
def test_a_log_that_others_could_read_is_made_private(tmp_path):
    (log := tmp_path / "log").touch()
    log.chmod(0o644)
    with memkit.connect(serve(log)) as server:
        assert stat.S_IMODE(log.stat().st_mode) == 0o600
        log.chmod(0o664)  # as when a rotation creates the next file
        server.call(*CALLS[0])
    assert "Likes tea" in log.read_text() and stat.S_IMODE(log.stat().st_mode) == 0o600


def test_a_failure_to_log_fails_no_call(tmp_path):
    with memkit.connect(serve(tmp_path / "no folder" / "log")) as server:
        assert server.call(*CALLS[0]) == FakeServer().call(*CALLS[0])


@pytest.mark.parametrize("name", ["memory.jsonl", "another.jsonl"])
def test_it_never_logs_into_a_memory(tmp_path, name):
    (tmp_path / "another.jsonl").write_text(CLEAN)
    command = [*serve(tmp_path / name), "--file", tmp_path / "memory.jsonl"]
    assert (
        b"Give --log a new file" in subprocess.run(command, input=b"", capture_output=True).stderr
    )


START = graph(entity("Ann", "person", "Likes tea"))
WRITES = [
    ("create_entities", {"entities": [entity("Ann", "person", "Has a cat"), entity("Bo", "dog")]}),
    ("add_observations", {"observations": [{"entityName": "Ann", "contents": ["Likes tea"]}]}),
    ("create_relations", {"relations": [{"from": "Bo", "to": "Cy", "relationType": "knows"}]}),
]


@pytest.mark.parametrize("release", ["2025.4.25", "2026.8.31", "1.0.0"])
def test_the_log_names_its_release_and_what_was_skipped(release, tmp_path):
    memory = memkit.save(START, tmp_path / "memory.jsonl").path
    with memkit.connect([*serve(tmp_path / "log"), "--server", release], memory) as server:
        for call in WRITES:
            server.call(*call)
    records = list(map(json.loads, (tmp_path / "log").read_text().splitlines()))
    assert [r["skipped"] for r in records[:2]] == [[["Ann"]], [["Ann", "Likes tea"]]]
    for log in (memkit.load_calls(tmp_path / "log"), server.log):
        done = memkit.replay(log)
        assert f"{release} (logged)" in repr(done) and done.differences.empty
        assert facts_of(done.graph) == facts_of(memkit.load(memory))


def test_a_write_that_waited_is_replayed_when_it_took_effect():
    line = {"memkitLog": 1, "conversation": "c", "outcome": "ok", "hits": None, "tokens": 1}
    waited = {"time": "2026-01-01T00:00:00Z", "seconds": 5, "tool": "delete_entities"}
    quick = {"time": "2026-01-01T00:00:01Z", "seconds": 0, "tool": "create_entities"}
    waited["arguments"], quick["arguments"] = {"entityNames": ["A"]}, {"entities": [entity("A")]}
    assert memkit.replay(memkit.load_calls([line | quick, line | waited])).graph.entities.empty


def test_a_stored_log_with_its_release_opens_whole():
    log = memkit.load_calls(ROOT / "tests" / "stored" / "calls-1-release.jsonl")
    done = memkit.replay(log)
    assert log.calls.arguments.tolist() == [arguments for _, arguments in WRITES]
    assert done.server == "2026.8.31" and log.notes.empty
    assert done.graph.observations.text.tolist() == ["Likes tea"]
    assert done.graph.entities.name.tolist() == ["Ann", "Bo"]


def test_a_stored_log_opens_whole():
    log = memkit.load_calls(ROOT / "tests" / "stored" / "calls-1.jsonl")
    assert log.calls.arguments.tolist() == [arguments for _, arguments in CALLS]
    assert log.calls.hits.tolist() == [None, ["Ann"], [], None] and log.notes.empty
