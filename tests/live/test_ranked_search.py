import json
import subprocess
import sys

import jsonschema
import pytest
from support import entity, line, quick_cli

import memkit
from memkit import tools
from memkit.live.ranked_search import RankedSearch
from memkit.text.tokens import count_tokens

SERVE = [sys.executable, "-m", "memkit", "serve"]


@pytest.fixture
def path(tmp_path):
    memkit.save(memkit.example(), tmp_path / "memory.jsonl")
    return tmp_path / "memory.jsonl"


def text_of(server, query):
    blocks = server.call("search_nodes", {"query": query})["result"]["content"]
    return "\n".join(block["text"] for block in blocks)


def best(server, query):
    return json.loads(text_of(server, query))["entities"][0]


def test_it_answers_questions_within_the_budget_and_follows_every_write(path):
    with memkit.connect([*SERVE, "--search", "ranked", "--budget", "300"], path) as server:
        found = best(server, "What happened to 212 cards?")
        assert "212 cards" in " ".join(found["observations"]) and found["observationCount"] == 2
        assert 200 < count_tokens(text_of(server, "service team sailing")) <= 300
        call = "open_nodes", {"names": [found["name"]]}
        assert server.call(*call) == tools.call(memkit.load(path), *call).reply

        server.call("create_entities", {"entities": [entity("Rex", "dog", "Chases squirrels")]})
        assert best(server, "Who is chasing a squirrel?")["name"] == "Rex"
        with path.open("a") as file:
            file.write(f"\n{line(entity('Tom', 'cat', 'Hunts voles'))}\n")
        assert best(server, "vole")["name"] == "Tom"
        server.call("delete_entities", {"entityNames": ["Rex"]})
        assert json.loads(text_of(server, "squirrels"))["unknownWords"] == ["squirrels"]


@pytest.mark.parametrize(
    ("version", "protocol"), [("0.6.2", None), ("2025.11.25", None), ("2.2.1", "2026-07-28")]
)
def test_a_reply_says_what_it_left_out_and_the_logs_understand_it(path, version, protocol):
    log = path.with_name("calls.jsonl")
    command = [*SERVE, "--search", "ranked", "--budget", "200", "--server", version, "--log", log]
    with memkit.connect(command, path, protocol=protocol) as server:
        assert server.info["instructions"] == RankedSearch.instructions
        replies = [server.call("search_nodes", {"query": q}) for q in ("refund zebra", "zebra")]
        logs = [server.log, memkit.load_calls(log)]
    partial, empty = (json.loads(reply["result"]["content"][0]["text"]) for reply in replies)
    assert partial["more"] > 0 and partial["unknownWords"] == ["zebra"]
    assert empty == {"entities": [], "relations": [], "unknownWords": ["zebra"]}
    if tools.RELEASES[version].structured:
        assert [reply["result"]["structuredContent"] for reply in replies] == [partial, empty]
    assert all(memkit.load(reply).notes.empty for reply in replies)
    for each in logs:
        assert each.calls.outcome.tolist() == ["ok", "empty"] and each.notes.empty


def test_the_plain_server_sends_no_instructions(path):
    with memkit.connect(SERVE, path) as server:
        assert "instructions" not in server.info


@pytest.mark.parametrize("version", tools.RELEASES)
def test_entity_types_narrow_a_search(version):
    ranked = RankedSearch(tools.RELEASES[version], 1500, None)
    listed = ranked.list_tools()[7]

    def search(types):
        arguments = {"query": "refund zebra", "entityTypes": types}
        jsonschema.validate(arguments, listed["inputSchema"])
        found = ranked.call(memkit.example(), arguments).value
        jsonschema.validate(found, listed.get("outputSchema", {}))
        return {each["entityType"] for each in found["entities"]}, found.get("note", "")

    assert "entityTypes" in listed["inputSchema"]["properties"]
    assert search(["service"])[0] == {"service"} < search([])[0]
    types, note = search(["starship"])
    assert not types and "starship" in note
    wrong = ranked.call(memkit.example(), {"query": "refund", "entityTypes": "service"})
    assert "entityTypes" in wrong.error and "expected array" in wrong.error


def test_options_that_a_release_lacks_are_ignored():
    ranked, query = RankedSearch(tools.RELEASES["0.6.2"], 1500, None), {"query": "refund"}
    plain = ranked.call(memkit.example(), query)
    assert ranked.call(memkit.example(), query | {"limit": "two"}).text == plain.text


def test_the_command_line_narrows_by_type_and_says_what_it_left_out(path):
    command = ["search", path, "refund", "--ranked", "--limit", 1, "--type", "service"]
    found = json.loads(quick_cli(*command, "--json").stdout)
    assert [each["entityType"] for each in found["entities"]] == ["service"]
    assert found["more"] > 0 and f"{found['more']} " in quick_cli(*command).stdout.splitlines()[-1]


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ("--type person", 2),
        ("--rerank", 2),
        ("--ranked --model multilingual", 2),
        ("--ranked --model english", 0),
    ],
)
def test_the_command_line_ignores_no_option_in_silence(path, options, status):
    done = quick_cli("search", path, "tea", *options.split())
    assert done.returncode == status and options.removeprefix("--ranked").split()[0] in done.stderr


@pytest.mark.parametrize("version", tools.RELEASES)
def test_it_has_each_releases_tools_and_errors_and_fits_its_own_schema(version):
    ranked, memory = RankedSearch(tools.RELEASES[version], 1500, None), memkit.example()
    listed = {tool["name"]: tool for tool in ranked.list_tools()}
    assert list(listed) == [tool["name"] for tool in tools.schemas(version)]
    assert "question" in listed["search_nodes"]["description"]
    result = ranked.call(memory, {"query": "Who likes tea?"}).reply["result"]
    sent = json.loads(result["content"][0]["text"])
    assert sent["entities"][0]["name"] == "Inês Carvalho"
    jsonschema.validate(sent, listed["search_nodes"].get("outputSchema", {}))
    wrong = {"query": 5}
    assert (
        ranked.call(memory, wrong).reply == tools.call(memory, "search_nodes", wrong, version).reply
    )


def test_the_read_options_of_2x_apply():
    ranked = RankedSearch(tools.RELEASES["2.2.1"], 1500, None)
    arguments = {"query": "refund-worker", "limit": 2, "observationLimit": 1}
    entities = ranked.call(memkit.example(), arguments).value["entities"]
    assert [len(found["observations"]) for found in entities] == [1, 1]


@pytest.mark.parametrize(
    "options",
    [
        "--search fuzzy",
        "--budget 900",
        "--search meaning --budget 1",
        "--rerank --search exact",
        "--search ranked --model multilingual",
    ],
)
def test_wrong_options_stop_it_at_the_start(path, options):
    done = subprocess.run(
        [*SERVE, "--file", path, *options.split()], input=b"", capture_output=True
    )
    assert done.returncode == 2 and options.split()[-2][2:] in done.stderr.decode()
