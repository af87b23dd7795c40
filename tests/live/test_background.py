"""A served search does not wait for its models."""

import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import entity, line, unavailable

import memkit
from memkit.live.client import HANDSHAKE

# The real server, whose background work waits for the file "go" once it has read the memory.
# So does a search for "hold me".
HELD_BACK = """
import pathlib, sys, threading, time
from memkit.cli import main
from memkit.live import ranked_search

folder = pathlib.Path(sys.argv.pop(1))

def wait():
    (folder / "waiting").touch()
    while not (folder / "go").exists():
        time.sleep(0.01)

def held(function):
    def wait_then_call(*arguments, **options):
        if threading.current_thread().name == "background" or "hold me" in arguments:
            # Like a download, this uses a thread that Python waits for at exit.
            waiter = threading.Thread(target=wait, daemon=False)
            waiter.start()
            waiter.join()
        return function(*arguments, **options)
    return wait_then_call

ranked_search.Ranker = held(ranked_search.Ranker)
ranked_search.default_reranker = held(ranked_search.default_reranker)
ranked_search.answer = held(ranked_search.answer)
main()
"""
SERVE = [sys.executable, "-m", "memkit", "serve"]


@pytest.fixture
def path(tmp_path):
    return memkit.save(memkit.example(), tmp_path / "memory.jsonl").path


def held_back(path, *options):
    return [sys.executable, "-c", HELD_BACK, str(path.parent), "serve", *options]


def search(server, query):
    return server.call("search_nodes", {"query": query})["result"]["structuredContent"]


def best(server, query):
    return search(server, query)["entities"][0]["name"]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def wait_for_models(server):
    wait_until(lambda: "still loading" not in search(server, "tea").get("note", ""))


@pytest.mark.usefixtures("english_model")
def test_it_answers_by_words_while_it_indexes_and_misses_no_write(path):
    with memkit.connect(held_back(path, "--search", "meaning"), path, timeout=120) as server:
        wait_until((path.parent / "waiting").exists)  # with no search to set it off
        early = search(server, "Who likes tea?")
        assert early["entities"][0]["name"] == "Inês Carvalho"
        assert early["note"] == "Matched by words only. Search by meaning is still loading."

        server.call("create_entities", {"entities": [entity("Rex", "dog", "Chases squirrels")]})
        server.call("delete_entities", {"entityNames": ["Inês Carvalho"]})
        with path.open("a") as file:
            file.write(f"\n{line(entity('Tom', 'musician', 'Plays the violin'))}\n")
        (path.parent / "go").touch()
        wait_for_models(server)

        assert "note" not in search(server, "tea")
        assert best(server, "How expensive is a text message?") == "notifier"
        assert best(server, "puppy running after rodents") == "Rex"
        assert best(server, "fiddle, cello, orchestra") == "Tom"
        assert "Inês Carvalho" not in str(search(server, "Who likes tea?"))


def test_it_answers_without_the_reranker_until_that_has_loaded(path):
    query = "Why were cards charged twice?"
    try:
        reranked = memkit.rank(memkit.example(), query, budget=1500, rerank=True)
    except memkit.UsageError as error:
        unavailable(str(error))
    command = held_back(path, "--search", "ranked", "--rerank")
    with memkit.connect(command, path, timeout=120) as server:
        early = search(server, query)
        assert early["note"] == "The reranker is still loading."
        (path.parent / "go").touch()
        wait_for_models(server)
        late = search(server, query)
    assert "note" not in late and late["entities"] != early["entities"]
    assert [found["name"] for found in late["entities"]] == reranked.hits


def test_a_slow_search_does_not_hold_up_a_ping(path):
    server = memkit.connect(held_back(path, "--search", "ranked"), path)
    with server, ThreadPoolExecutor() as pool:
        slow = pool.submit(search, server, "hold me")
        wait_until((path.parent / "waiting").exists)
        assert server.request("ping") == {"result": {}}
        (path.parent / "go").touch()
        assert "entities" in slow.result()


@pytest.mark.usefixtures("english_model")
def test_it_exits_without_waiting_for_its_models(path):
    hello = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": HANDSHAKE}
    command = held_back(path, "--file", path, "--search", "meaning", "--rerank")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            wait_until((path.parent / "waiting").exists)
            reply, _ = process.communicate(json.dumps(hello).encode() + b"\n", timeout=30)
        finally:
            process.kill()
    assert process.returncode == 0 and "serverInfo" in json.loads(reply)["result"]


@pytest.mark.usefixtures("english_model")
def test_a_model_that_cannot_be_had_is_reported_and_words_go_on(path, tmp_path):
    (tmp_path / "no-model").mkdir()
    command = [*SERVE, "--search", "meaning", "--model", tmp_path / "no-model"]
    with memkit.connect(command, path) as server:
        wait_for_models(server)
        found = search(server, "Who likes tea?")
        complaint = server._stderr_path.read_text(encoding="utf-8")
    assert found["entities"][0]["name"] == "Inês Carvalho"
    assert found["note"] == "Matched by words only. Search by meaning could not be loaded."
    assert "Search by meaning is off" in complaint and "no-model" in complaint


@pytest.mark.parametrize("options", ["--search meaning", "--search ranked --rerank"])
def test_a_missing_extra_stops_it_at_the_start(path, options):
    program = "import sys; sys.modules['onnxruntime'] = None; from memkit.cli import main; main()"
    command = [sys.executable, "-c", program, "serve", "--file", path, *options.split()]
    done = subprocess.run(command, input="", capture_output=True, text=True)
    assert done.returncode == 2 and "[meaning]" in done.stderr
