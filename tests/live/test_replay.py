import json
import random
import subprocess
import sys

import pytest
from client_logs import CLIENTS, Step, anthropic, claude_code, facts_of, text_of
from support import ROOT, SAMPLES, entity, graph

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
    given = memkit.replay(log, START, "1.0.0")
    ((tool, model),) = given.differences[["tool", "model"]].values
    assert given.server == "1.0.0" and "(given)" in repr(given)
    assert tool == "open_nodes" and "Ann -[knows]-> Bo" in model


@pytest.mark.parametrize("server", tools.RELEASES)
def test_a_release_never_differs_from_itself(server):
    fake = FakeServer(START, server)
    for call in CALLS:
        fake.call(*call)
    done = memkit.replay(fake.log, START, server)
    assert done.graph == fake.graph and done.differences.empty


def logged(*steps):
    return memkit.load_calls(list(claude_code(steps)))


def without_release(fake):
    """The calls of a fake, as a client would log them."""
    memory, steps = START, []
    for call in fake.calls:
        outcome = tools.call(memory, *call, fake.server)
        memory = outcome.graph
        steps.append(Step(*call, outcome.text, outcome.error is not None))
    return logged(*steps)


def random_call(rng):
    name, other = rng.choices(["Ann", "Bo", "Cy", "Unseen"], k=2)
    texts = rng.sample(["Likes green tea", "Rows", "Never read"], 2)
    links = {"relations": [{"from": name, "to": other, "relationType": "knows"}]}
    return rng.choice(
        [
            ("create_entities", {"entities": [entity(name, "t", texts[0]), entity(other, "u")]}),
            ("create_relations", links),
            ("add_observations", {"observations": [{"entityName": name, "contents": texts}]}),
            ("delete_entities", {"entityNames": [name]}),
            ("delete_observations", {"deletions": [{"entityName": name, "observations": texts}]}),
            ("delete_relations", links),
            ("open_nodes", {"names": [name]}),
        ]
    )


@pytest.mark.parametrize("server", tools.RELEASES)
def test_random_calls_are_rebuilt_exactly_from_their_start_and_nothing_is_invented_without(server):
    for seed in range(10):
        rng, fake = random.Random(seed), FakeServer(START, server)
        for _ in range(25):
            fake.call(*random_call(rng))
        for log in (fake.log, without_release(fake)):
            whole = memkit.replay(log, START)
            assert whole.graph == fake.graph and whole.differences.empty
            assert facts_of(memkit.replay(log).graph) <= facts_of(fake.graph)
        assert memkit.replay(fake.log).server == server


@pytest.mark.parametrize(
    ("name", "outcomes", "names", "unstored"),
    [
        ("vs-code-skipped.json", ["ok", "refused"], ["Ada"], []),
        ("openai-error.json", ["error"], [], ["Owns a kiln"]),
        ("codex-error.jsonl", ["error"], [], ["Owns a kiln"]),
        ("openai-failed-delete.json", ["ok", "error"], ["Ada"], []),
        ("no-call-ids.json", ["ok", "empty"], ["Ada"], []),
        ("claude-code-progress.jsonl", ["unknown"], [], ["Drinks tea"]),
        ("cursor.jsonl", ["unknown"], [], ["Drinks tea"]),
        ("gemini-api.json", ["empty"], [], []),
    ],
)
def test_sample_logs(name, outcomes, names, unstored):
    log = memkit.load_calls(SAMPLES / "faults" / "logs" / name)
    done = memkit.replay(log)
    assert log.calls.outcome.tolist() == outcomes and log.notes.empty
    assert done.graph.entities.name.tolist() == names
    assert done.unstored.text.dropna().tolist() == unstored


def test_a_relation_implies_its_ends_only_for_a_release_known_to_check_them():
    step = Step("create_relations", {"relations": [LINK]}, json.dumps([LINK]))
    checked = memkit.replay(logged(step), server="1.0.0")
    ends = checked.graph.entities[["name", "entity_type"]].values.tolist()
    assert ends == [["Ann", "unknown"], ["Bo", "unknown"]] and len(checked.graph.relations) == 1
    for done in (memkit.replay(logged(step)), memkit.replay(logged(step), server="2026.8.31")):
        assert done.differences.empty
        assert done.graph.entities.empty and len(done.graph.relations) == 1


@pytest.mark.parametrize("server", tools.RELEASES)
def test_a_log_that_names_no_release_differs_only_where_none_gives_its_reply(server):
    log = logged(*steps_and_end(server)[0])
    for done in (memkit.replay(log), memkit.replay(log, START)):
        assert done.differences.empty and "The log names no release" in done._repr_html_()
    assert "open_nodes" in set(memkit.replay(log, graph(entity("Ann", "person"))).differences.tool)


@pytest.mark.parametrize("server", ["2025.4.25", "2026.8.31", "1.0.0", "2.2.1"])
def test_nothing_is_invented_from_the_replies_of_a_real_server(server, tmp_path):
    rng, memory = random.Random(server), memkit.save(START, tmp_path / "memory.jsonl").path
    command = [sys.executable, "-m", "memkit", "serve", "--server", server]
    steps = []
    with memkit.connect(command, memory) as process:
        for _ in range(60):
            call = random_call(rng)
            reply = process.call(*call)
            if "error" in reply:
                steps.append(Step(*call, reply["error"]["message"], True))
            else:
                text = "\n".join(block["text"] for block in reply["result"]["content"])
                steps.append(Step(*call, text, reply["result"].get("isError", False)))
            # This client logs no times, and each of its endings is a log too.
            for first in range(0, len(steps), 15):
                rebuilt = memkit.replay(memkit.load_calls(list(anthropic(steps[first:])))).graph
                assert facts_of(rebuilt) <= facts_of(memkit.load(memory))
    whole = memkit.replay(memkit.load_calls(list(anthropic(steps))), START)
    assert whole.graph == memkit.load(memory) and whole.differences.empty


def test_a_write_with_an_unknown_result_counts_only_once_a_reply_bears_it_out():
    new = entity("New", "t", "Sails")
    steps = [
        Step("create_entities", {"entities": [new]}, "Queued"),
        Step("delete_entities", {"entityNames": ["Ann"]}, "Queued"),
    ]
    done = memkit.replay(logged(*steps), START)
    assert done.graph == START and set(done.unstored.cause) == {"unknown"}
    assert "0 facts never stored, 2 unconfirmed" in repr(done)
    shown = json.dumps({"entities": [new], "relations": []})
    done = memkit.replay(logged(*steps, Step("open_nodes", {"names": ["New"]}, shown)), START)
    assert done.unstored.stored_later.all() and done.differences.empty


def test_what_the_server_skipped_is_not_created_from_a_start_that_lacks_it():
    step = Step("create_entities", {"entities": [entity("Bo", "dog", "Barks")]}, "[]")
    done = memkit.replay(logged(step), START)
    assert done.graph == START and len(done.differences) == 1


def test_the_command_saves_and_replaces_a_file_only_by_force(tmp_path):
    (tmp_path / "log").write_text(text_of(claude_code(steps_and_end()[0])))

    def run(*arguments):
        command = [sys.executable, "-m", "memkit", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert "1 of 1 searches came back empty" in run("calls", "log").stdout
    assert "Has a cat" in run("replay", "log", "--output", "out.jsonl").stdout
    assert memkit.load(tmp_path / "out.jsonl").entities.name.tolist() == ["Ann", "Bo"]
    for flags, chosen in [((), "1.0.0 default"), (("--server", "1.0.0"), "1.0.0 given")]:
        result = json.loads(run("replay", "log", "--json", *flags).stdout)
        assert f"{result['server']} {result['server_basis']}" == chosen
    assert "--force" in run("replay", "log", "--output", "out.jsonl").stderr


def test_assuming_success_runs_unknown_writes_but_not_failed_ones():
    log = logged(
        Step("create_entities", {"entities": [entity("New", "t", "Sails")]}, "Queued"),
        Step("delete_entities", {"entityNames": ["Unseen"]}, "Queued"),
        Step("delete_entities", {"entityNames": ["Ann"]}, "Not connected"),
    )
    assert "add --assume-success" in memkit.replay(log, START)._repr_html_()
    done = memkit.replay(log, START, assume_success=True)
    assert done.graph.entities.name.tolist() == ["Ann", "New"] and done.unstored.empty
    assert "may differ from what the server stored" in done._repr_html_()


def test_a_log_without_results_never_empties_a_file_and_can_rebuild_it(tmp_path):
    path, log = tmp_path / "memory.jsonl", SAMPLES / "faults" / "logs" / "cursor.jsonl"
    memkit.save(START, path)
    command = [sys.executable, "-m", "memkit", "replay", log, "--output", path, "--force"]
    refused = subprocess.run(command, capture_output=True, text=True, check=False)
    assert refused.returncode and "--assume-success" in refused.stderr
    assert memkit.load(path) == START
    subprocess.run([*command, "--assume-success"], capture_output=True, check=True)
    assert memkit.load(path).entities.name.tolist() == ["Ada"]


RANKED = graph(entity("Ann", "person", "Likes green tea", "Rows"), entity("Bo", "dog", "Barks"))
SEARCHES = [
    {"query": "green tea Ann"},
    {"query": "Who likes tea or coffee?"},
    {"query": "tea", "entityTypes": ["cat"]},
    {"query": "zzqx"},
]


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranked")
    memkit.save(RANKED, folder / "memory.jsonl")
    command = [sys.executable, "-m", "memkit", "serve", "--search", "ranked"]
    with memkit.connect([*command, "--log", folder / "log"], folder / "memory.jsonl") as server:
        replies = [server.call("search_nodes", each)["result"] for each in SEARCHES]
    steps = [
        Step("search_nodes", arguments, reply["content"][0]["text"])
        for arguments, reply in zip(SEARCHES, replies, strict=True)
    ]
    return {"client": logged(*steps), "served": memkit.load_calls(folder / "log")}


@pytest.mark.parametrize("kind", ["client", "served"])
def test_a_ranked_reply_is_no_difference(logs, kind):
    done = memkit.replay(logs[kind], RANKED)
    assert done.differences.empty


@pytest.mark.parametrize("kind", ["client", "served"])
def test_a_ranked_miss_is_not_explained_by_exact_search(logs, kind):
    misses = memkit.replay(logs[kind], RANKED).misses
    assert misses[["reason", "found"]].values.tolist() == [["ranked", ["Ann"]], ["ranked", []]]
    assert misses.explanation.str.contains("entityTypes").tolist() == [True, False]


def test_ranked_replies_in_their_earlier_form_still_replay():
    served = memkit.load_calls(ROOT / "tests" / "stored" / "calls-2-ranked.jsonl")
    assert served.calls.outcome.tolist() == ["ok", "empty", "empty"]
    assert memkit.replay(served).differences.empty
    hit = entity("Ann", "person", "Likes green tea", observationCount=2, learned=["#1 2025-03-01"])
    text = json.dumps({"entities": [hit], "relations": []}, indent=2)
    log = logged(*[Step("search_nodes", {"query": "Who likes tea?"}, text)])
    assert memkit.replay(log, RANKED).differences.empty and log.calls.hits[0] == ["Ann"]


def test_a_count_that_was_asked_for_is_no_sign_of_a_ranked_search():
    arguments = {"query": "tea", "observationLimit": 1}
    text = memkit.tools.call(RANKED, "search_nodes", arguments, "2.2.1").text
    log = logged(*[Step("search_nodes", arguments, text)])
    assert memkit.replay(log, RANKED).differences.empty
    assert len(memkit.replay(log, graph(entity("Bo"))).differences) == 1
