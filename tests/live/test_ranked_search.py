import json
import subprocess
import sys

import jsonschema
import pytest
from support import entity, line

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
        assert (len(found["observations"]), found["observationCount"]) == (1, 2)
        assert 200 < count_tokens(text_of(server, "service team sailing")) <= 300
        call = "open_nodes", {"names": [found["name"]]}
        assert server.call(*call) == tools.call(memkit.load(path), *call).reply

        server.call("create_entities", {"entities": [entity("Rex", "dog", "Chases squirrels")]})
        assert best(server, "Who is chasing a squirrel?")["name"] == "Rex"
        with path.open("a") as file:
            file.write(f"\n{line(entity('Tom', 'cat', 'Hunts voles'))}\n")
        assert best(server, "vole")["name"] == "Tom"
        server.call("delete_entities", {"entityNames": ["Rex"]})
        assert text_of(server, "squirrels").endswith('}\nNo stored text contains "squirrels".')


@pytest.mark.usefixtures("english_model")
def test_it_serves_search_by_meaning(path):
    with memkit.connect([*SERVE, "--search", "meaning"], path, timeout=120) as server:
        assert best(server, "How expensive is a text message?")["name"] == "notifier"


@pytest.mark.parametrize("version", tools.RELEASES)
def test_it_has_each_releases_tools_and_errors_and_fits_its_own_schema(version):
    ranked, memory = RankedSearch(tools.RELEASES[version], 1500, None), memkit.example()
    listed = {tool["name"]: tool for tool in ranked.list_tools()}
    assert list(listed) == [tool["name"] for tool in tools.schemas(version)]
    assert "question" in listed["search_nodes"]["description"]
    result = ranked.call(memory, {"query": "Who likes tea?"}).reply["result"]
    sent = json.loads(result["content"][0]["text"])
    assert sent["entities"][0]["name"] == "Inês Carvalho" and list(sent) == [
        "entities",
        "relations",
    ]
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
    "options", ["--search fuzzy", "--budget 900", "--search ranked --budget 1"]
)
def test_wrong_options_stop_it_at_the_start(path, options):
    done = subprocess.run(
        [*SERVE, "--file", path, *options.split()], input=b"", capture_output=True
    )
    assert done.returncode == 2 and options.split()[-2][2:] in done.stderr.decode()
