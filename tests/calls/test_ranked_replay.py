"""Replaying what `memkit serve --search ranked` answered."""

import json
import sys
from pathlib import Path

import pytest
from client_logs import Step, claude_code
from support import entity, graph

import memkit

START = graph(entity("Ann", "person", "Likes green tea", "Rows"), entity("Bo", "dog", "Barks"))
SEARCHES = [
    {"query": "green tea Ann"},
    {"query": "Who likes tea or coffee?"},
    {"query": "tea", "entityTypes": ["cat"]},
    {"query": "zzqx"},
]


def client_log(steps):
    return memkit.load_calls(list(claude_code(steps)))


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranked")
    memkit.save(START, folder / "memory.jsonl")
    command = [sys.executable, "-m", "memkit", "serve", "--search", "ranked"]
    with memkit.connect([*command, "--log", folder / "log"], folder / "memory.jsonl") as server:
        replies = [server.call("search_nodes", each)["result"] for each in SEARCHES]
    steps = [
        Step("search_nodes", arguments, reply["content"][0]["text"])
        for arguments, reply in zip(SEARCHES, replies, strict=True)
    ]
    return {"client": client_log(steps), "served": memkit.load_calls(folder / "log")}


@pytest.mark.parametrize("kind", ["client", "served"])
def test_a_ranked_reply_is_no_difference_and_no_sign_of_a_release(logs, kind):
    done = memkit.replay(logs[kind], START)
    assert done.differences.empty
    assert done.server == "1.0.0"


@pytest.mark.parametrize("kind", ["client", "served"])
def test_a_ranked_miss_is_not_explained_by_exact_search(logs, kind):
    misses = memkit.replay(logs[kind], START).misses
    assert misses[["reason", "found"]].values.tolist() == [["ranked", ["Ann"]], ["ranked", []]]
    assert misses.explanation.str.contains("entityTypes").tolist() == [True, False]


def test_ranked_replies_in_their_earlier_form_still_replay():
    served = memkit.load_calls(Path(__file__).parents[1] / "stored" / "calls-2-ranked.jsonl")
    assert served.calls.outcome.tolist() == ["ok", "empty", "empty"]
    assert memkit.replay(served).differences.empty
    hit = entity("Ann", "person", "Likes green tea", observationCount=2, learned=["#1 2025-03-01"])
    text = json.dumps({"entities": [hit], "relations": []}, indent=2)
    log = client_log([Step("search_nodes", {"query": "Who likes tea?"}, text)])
    assert memkit.replay(log, START).differences.empty and log.calls.hits[0] == ["Ann"]


def test_a_count_that_was_asked_for_still_shows_the_release():
    arguments = {"query": "tea", "observationLimit": 1}
    text = memkit.tools.call(START, "search_nodes", arguments, "2.2.1").text
    log = client_log([Step("search_nodes", arguments, text)])
    assert memkit.replay(log, START).server == "2.2.1"
    assert len(memkit.replay(log, graph(entity("Bo"))).differences) == 1
