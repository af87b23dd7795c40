import asyncio
import copy
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import PLAIN, entity

import memkit
from memkit.testing import FakeServer, assert_graph_equal

ADD = "create_entities", {"entities": [entity("Rex", "dog", "Chases squirrels")]}


def test_the_fake_records_calls_and_answers_as_the_process_does(fake_memory, memory_server):
    calls = [("create_entities", {"entities": [entity("A")]}), ("search_nodes", {"query": 1})]
    assert [fake_memory.call(*c) for c in calls] == [memory_server.call(*c) for c in calls]
    assert fake_memory.calls == calls
    assert_graph_equal(memory_server.path, fake_memory.graph)


def test_the_assertion_ignores_order_and_prints_the_difference():
    assert_graph_equal({key: records[::-1] for key, records in PLAIN.items()}, PLAIN)
    smaller = memkit.tools.delete_entities(memkit.load(PLAIN), ["Oven"]).graph
    with pytest.raises(AssertionError, match=r"- relation +Bäckerei -\[uses\]-> Oven"):
        assert_graph_equal(smaller, PLAIN)


def test_the_plugin_imports_nothing_until_it_is_used():
    code = (
        "import sys, pytest; a = {*sys.modules}; import memkit.testing; print(*{*sys.modules} - a)"
    )
    added = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    others = [name for name in added if not name.startswith("memkit.testing")]
    assert sorted(others) == ["lazy_loader", "memkit", "memkit.defaults"]


def test_it_is_there_after_a_plain_import():
    code = "import memkit; print(memkit.testing.FakeServer.__name__)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "FakeServer\n"


@pytest.mark.parametrize(("search", "release"), [("ranked", "2.2.1"), ("meaning", "1.0.0")])
def test_a_ranked_fake_answers_as_the_process_does(search, release, tmp_path, request):
    if search == "meaning":
        request.getfixturevalue("english_model")
    path = memkit.save(memkit.example(), tmp_path / "memory.jsonl").path
    fake = FakeServer(memkit.example(), release, search=search)
    queries = ["Who likes tea?", "hot drinks", "zebra", "", 5, "Which dog chases squirrels?"]
    searches = [("search_nodes", {"query": query}) for query in queries]
    searches.append(("search_nodes", {"query": "refund", "entityTypes": ["service"], "limit": 2}))
    later = {"observations": [{"entityName": "Inês Carvalho", "contents": ["Now dislikes tea"]}]}
    writes = [ADD, ("add_observations", later), ("delete_entities", {"entityNames": ["ledger"]})]
    calls = [*searches, *writes, *searches, ("open_nodes", {"names": ["Rex"]})]

    command = [sys.executable, "-m", "memkit", "serve", "--search", search, "--server", release]
    with memkit.connect(command, path) as server:
        deadline = time.monotonic() + 60
        while "still loading" in str(server.call(*searches[0])) and time.monotonic() < deadline:
            time.sleep(0.05)
        assert [fake.call(*call) for call in calls] == [server.call(*call) for call in calls]
        listed = server.request("tools/list")["result"]["tools"]
    assert memkit.tools.schemas(release, search=search) == listed != memkit.tools.schemas(release)
    assert_graph_equal(fake.graph, path)
    assert memkit.replay(fake.log, memkit.example()).differences.empty


def test_a_replay_knows_that_an_empty_search_was_ranked():
    fake = FakeServer(memkit.example(), search="ranked")
    fake.call("search_nodes", {"query": "tea", "entityTypes": ["database"]})
    assert fake.log.calls.outcome.tolist() == ["empty"]
    assert memkit.replay(fake.log, memkit.example()).differences.empty


def test_search_by_meaning_waits_for_a_slow_start(english_model, monkeypatch):
    from memkit.live import ranked_search

    indexed = ranked_search._indexed
    monkeypatch.setattr(ranked_search, "_indexed", lambda *a: time.sleep(0.3) or indexed(*a))
    reply = FakeServer(search="meaning").call("search_nodes", {"query": "tea"})
    assert "note" not in reply["result"]["structuredContent"]


def test_search_by_meaning_does_not_fall_back_to_words(monkeypatch, tmp_path):
    monkeypatch.setattr("memkit.testing.fake.DEFAULT_MODEL", str(tmp_path))
    with pytest.raises(memkit.UsageError):
        FakeServer(search="meaning")


@pytest.mark.parametrize("release", ["0.6.2", "1.0.0"])
def test_a_failure_has_the_releases_shape_and_changes_nothing(release):
    fake = FakeServer(server=release)
    real = fake.call("add_observations", {"observations": [{"entityName": "X", "contents": []}]})
    fake.fail("create_entities", "Entity with name X not found", times=2)
    fake.call("read_graph")
    assert [fake.call(*ADD), fake.call(*ADD)] == [real, real]
    assert fake.graph == memkit.Graph() == memkit.replay(fake.log).graph
    fake.call(*ADD)
    assert fake.log.calls.outcome.tolist() == ["error", "empty", "error", "error", "ok"]
    assert fake.calls[2:] == [ADD] * 3


def test_failures_come_in_order_and_last_until_they_are_cleared(fake_memory):
    fake_memory.fail(message="first")
    fake_memory.fail("read_graph", "always", times=None)
    fake_memory.fail("open_nodes", "other", times=None)
    tools = {function.__name__: function for function in fake_memory.functions()}
    assert [tools["read_graph"]() for _ in range(3)] == ["Error: first", *["Error: always"] * 2]
    fake_memory.recover("read_graph")
    assert "entities" in tools["read_graph"]() and tools["open_nodes"]([]) == "Error: other"
    fake_memory.recover()
    assert "entities" in tools["open_nodes"]([])


def test_a_timeout_raises_without_waiting_and_is_recorded(fake_memory, monkeypatch):
    monkeypatch.setattr(time, "sleep", (waits := []).append)
    fake_memory.fail(timeout=True, times=2)
    with pytest.raises(memkit.ServerError, match="timed out"):
        fake_memory.call(*ADD)
    with pytest.raises(memkit.ServerError, match="timed out"):
        asyncio.run(fake_memory.acall(*ADD))
    assert not any(waits) and fake_memory.graph == memkit.Graph()
    assert fake_memory.calls == [ADD] * 2
    assert fake_memory.replies[0] == {"error": {"code": -32001, "message": "Request timed out"}}
    assert asyncio.run(fake_memory.acall(*ADD)) == FakeServer().call(*ADD)


def test_a_delay_sets_off_the_callers_own_deadline(fake_memory):
    fake_memory.fail(timeout=True, delay=20)
    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(fake_memory.acall(*ADD), 0.05))
    assert fake_memory.calls == [ADD]


@pytest.mark.parametrize(
    ("wrong", "says"),
    [
        ({"tool": "search"}, "search_nodes"),
        ({"message": 3}, "times="),
        ({"times": 0}, "1 or more"),
        ({"timeout": 5}, "delay="),
        ({"delay": -1}, "seconds"),
    ],
)
def test_a_wrong_failure_is_refused(fake_memory, wrong, says):
    with pytest.raises(memkit.UsageError, match=says):
        fake_memory.fail(**wrong)


def test_an_unknown_search_is_refused():
    with pytest.raises(memkit.UsageError, match='"ranked" or "meaning"'):
        FakeServer(search="fuzzy")


def test_calls_from_several_threads_lose_no_write(fake_memory, monkeypatch):
    call = memkit.tools.call
    monkeypatch.setattr(memkit.tools, "call", lambda *a: (call(*a), time.sleep(0.005))[0])
    create_entities = fake_memory.functions()[0]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(create_entities, [[entity(name)] for name in "ABCDEFGH"]))
    assert len(fake_memory.graph.entities) == 8


def test_a_fake_can_be_copied(fake_memory):
    twin = copy.deepcopy(fake_memory)
    twin.call(*ADD)
    assert (twin.calls, fake_memory.calls) == ([ADD], [])


def test_a_ranked_fake_can_be_copied():
    fake = copy.deepcopy(memkit.testing.FakeServer(memkit.example(), search="ranked"))
    assert fake.call("search_nodes", {"query": "Who likes tea?"})["result"]["structuredContent"][
        "entities"
    ]


def test_the_fake_starts_from_what_load_takes_and_writes_no_file(path):
    before = path.read_bytes()
    for source in (path, str(path), PLAIN):
        fake = FakeServer(source)
        assert fake.graph.to_dict() == PLAIN
        fake.call(*ADD)
        assert "Rex" in fake.graph
    assert path.read_bytes() == before
