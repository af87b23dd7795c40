"""Whole agent loops in the real frameworks, driven by their own test models.

The frameworks are imported inside the tests, so that collecting them stays quick.
"""

import asyncio
import json
import subprocess
import sys

import pytest
from support import entity

import memkit
from memkit.testing import FakeServer

LINK = {"from": "Rex", "to": "Ada", "relationType": "follows"}
FACT = {"observations": [{"entityName": "Ada", "contents": ["Likes tea"]}]}
PEOPLE = [entity("Ada", "person", "Lives in Porto"), entity("Rex", "dog"), entity("Bo", "cat")]
# Each step is a tool, its arguments, and how the call ends.
SCRIPT = [
    ("create_entities", {"entities": PEOPLE}, "ok"),
    ("create_relations", {"relations": [LINK, LINK | {"to": "Bo"}]}, "ok"),
    ("add_observations", FACT, "error"),  # times out
    ("add_observations", FACT, "ok"),
    ("add_observations", {"observations": [{"entityName": "Eve", "contents": ["x"]}]}, "error"),
    ("delete_entities", {"entityNames": ["Ada"]}, "error"),  # is made to fail
    ("create_relations", {"relations": [{"from_": "Ada"}]}, "error"),  # the framework refuses it
    ("delete_relations", {"relations": [LINK | {"to": "Bo"}]}, "ok"),
    ("delete_observations", {"deletions": [{"entityName": "Ada", "observations": ["x"]}]}, "ok"),
    ("delete_entities", {"entityNames": ["Bo"]}, "ok"),
    ("search_nodes", {"query": "Who likes tea?"}, "ok"),
    ("search_nodes", {"query": "zebra"}, "empty"),
    ("open_nodes", {"names": ["Rex"]}, "ok"),
    ("read_graph", {}, "ok"),
    ("delete_entities", {"entityNames": ["Rex"]}, "ok"),
]


@pytest.fixture(autouse=True)
def no_tracing(monkeypatch):
    for prefix in ("LANGSMITH", "LANGCHAIN"):
        monkeypatch.setenv(f"{prefix}_TRACING", "false")
        monkeypatch.setenv(f"{prefix}_TRACING_V2", "false")


@pytest.fixture
def fake():
    fake = FakeServer(search="ranked")
    fake.fail("add_observations", timeout=True)
    fake.fail("delete_entities", "The disk is full")
    return fake


def run_langchain(fake, turns):
    from langchain.agents import create_agent
    from langchain_core.language_models import GenericFakeChatModel
    from langchain_core.messages import AIMessage

    class Model(GenericFakeChatModel):
        def bind_tools(self, tools, **options):
            return self

    answers = [
        AIMessage(
            "",
            tool_calls=[{"name": c[0], "args": c[1], "id": f"{t}.{i}"} for i, c in enumerate(cs)],
        )
        for t, cs in enumerate(turns)
    ]
    agent = create_agent(Model(messages=iter([*answers, "Done"])), fake.functions())
    return agent.invoke({"messages": [("user", "Remember this")]})


def run_pydantic_ai(fake, turns):
    from pydantic_ai import Agent, ModelResponse, TextPart, ToolCallPart
    from pydantic_ai.models.function import FunctionModel

    # The ids repeat from turn to turn, as those of its TestModel do.
    answers = [
        [ToolCallPart(c[0], json.dumps(c[1]), str(i)) for i, c in enumerate(cs)] for cs in turns
    ]
    parts = iter([*answers, [TextPart("Done")]])
    agent = Agent(FunctionModel(lambda *_: ModelResponse(next(parts))), tools=fake.functions())
    return asyncio.run(agent.run("Remember this"))


def assert_tells_the_story(source, fake):
    log = memkit.load_calls(source)
    assert log.notes.empty
    assert list(log.calls[["tool", "arguments", "outcome"]].itertuples(index=False)) == SCRIPT
    assert memkit.replay(log).graph == fake.graph
    assert fake.graph.observations.text.tolist() == ["Lives in Porto", "Likes tea"]


def assert_a_call_without_a_result_is_unknown(messages):
    log = memkit.load_calls(messages[:-2])
    assert log.calls.outcome.tolist()[-2:] == ["ok", "unknown"]
    assert memkit.replay(log).graph.entities.name.tolist() == ["Ada", "Rex"]


def test_a_langchain_agent(fake, tmp_path):
    from langchain_core.load import dumps
    from langchain_core.messages import convert_to_openai_messages, messages_to_dict

    state = run_langchain(fake, [[step] for step in SCRIPT])
    messages = state["messages"]
    errors = {"Error: Request timed out", "Error: The disk is full"}
    assert errors < {message.content for message in messages}
    assert_tells_the_story(messages, fake)
    assert_tells_the_story(state, fake)
    assert_a_call_without_a_result_is_unknown(messages)
    for text in (
        dumps(messages),
        dumps(state, pretty=True),
        json.dumps(messages_to_dict(messages)),
        json.dumps(convert_to_openai_messages(messages)),
        "\n".join(message.model_dump_json() for message in messages),
    ):
        (tmp_path / "run.json").write_text(text, encoding="utf-8")
        assert_tells_the_story(tmp_path / "run.json", fake)


def test_langchains_flags_are_believed():
    from langchain_core.messages import AIMessage, ToolMessage

    good = {"name": "create_entities", "args": {"entities": PEOPLE}, "id": "1"}
    broken = {"name": "read_graph", "args": "{", "id": "2", "error": None}
    asked = AIMessage("", tool_calls=[good], invalid_tool_calls=[broken])
    log = memkit.load_calls([asked, ToolMessage("[]", tool_call_id="1", status="error")])
    assert log.calls.outcome.tolist() == ["error", "unknown"]


def test_a_pydantic_ai_agent(fake, tmp_path):
    result = run_pydantic_ai(fake, [[step] for step in SCRIPT])
    messages, dump = result.all_messages(), result.all_messages_json()
    assert b"Error: Request timed out" in dump and b"Error: The disk is full" in dump
    assert_tells_the_story(messages, fake)
    assert_tells_the_story(json.loads(dump), fake)
    assert_a_call_without_a_result_is_unknown(messages)
    # A later save of a conversation repeats the earlier one.
    (tmp_path / "1.json").write_text(json.dumps(json.loads(dump)[:5]), encoding="utf-8")
    (tmp_path / "2.json").write_bytes(dump)
    assert_tells_the_story(tmp_path, fake)


@pytest.mark.parametrize(
    ("result", "outcome"),
    [
        ({"outcome": "failed"}, "error"),
        ({"outcome": "retried"}, "error"),
        ({"outcome": "denied"}, "refused"),
        ({"outcome": "interrupted"}, "unknown"),
        ({"outcome": "skipped"}, "unknown"),
        ({"part_kind": "retry-prompt"}, "error"),
        ({}, "ok"),
    ],
)
def test_pydantic_ais_flags_are_believed(result, outcome):
    named = {"tool_name": "create_entities", "tool_call_id": "1"}
    call = named | {"part_kind": "tool-call", "args": {"entities": PEOPLE}}
    answer = named | {"part_kind": "tool-return", "content": PEOPLE} | result
    messages = [{"kind": "response", "parts": [call]}, {"kind": "request", "parts": [answer]}]
    assert memkit.load_calls(messages).calls.outcome.tolist() == [outcome]


@pytest.mark.parametrize("release", ["0.6.2", "2.2.1"])
def test_pydantic_ais_test_model_calls_all_nine(release):
    from pydantic_ai import Agent
    from pydantic_ai.models.test import TestModel

    fake = FakeServer(server=release)
    result = asyncio.run(Agent(TestModel(), tools=fake.functions()).run("Go"))
    outcomes = memkit.load_calls(result.all_messages()).calls.set_index("tool").outcome
    assert len(outcomes) == 9
    assert outcomes.to_dict() == fake.log.calls.set_index("tool").outcome.to_dict()


@pytest.mark.parametrize("run", [run_langchain, run_pydantic_ai])
def test_parallel_calls_are_all_kept(run, fake):
    done = run(fake, [[("create_entities", {"entities": [entity(name)]}) for name in "ABCDEF"]])
    log = memkit.load_calls(done if run is run_langchain else done.all_messages())
    assert len(fake.graph.entities) == 6
    memkit.testing.assert_graph_equal(memkit.replay(log).graph, fake.graph)


def essence(schema, definitions):
    """Follow references, and drop what a framework adds: titles, nulls and closed objects."""
    if "$ref" in schema:
        return essence(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    schema = schema | schema.get("anyOf", [{}])[0]
    added = ("title", "anyOf", "default", "additionalProperties", "$defs")
    kept = {key: value for key, value in schema.items() if key not in added}
    if "items" in kept:
        kept["items"] = essence(kept["items"], definitions)
    if "properties" in kept:
        kept["properties"] = {k: essence(v, definitions) for k, v in kept["properties"].items()}
    return kept


@pytest.mark.parametrize(("release", "search"), [("1.0.0", "exact"), ("2.2.1", "ranked")])
def test_the_frameworks_show_a_model_the_servers_schemas(release, search):
    from langchain_core.tools import tool
    from langchain_core.utils.function_calling import convert_to_openai_tool
    from pydantic_ai import Tool

    functions = FakeServer(server=release, search=search).functions()
    listed = memkit.tools.schemas(release, "anthropic", search=search)
    for function, own in zip(functions, listed, strict=True):
        first, second = convert_to_openai_tool(tool(function))["function"], Tool(function).tool_def
        for name, description, schema in [
            (first["name"], first["description"], first["parameters"]),
            (second.name, second.description, second.parameters_json_schema),
        ]:
            assert (name, description) == (own["name"], own["description"])
            assert essence(schema, schema.get("$defs")) == own["input_schema"]


def test_the_responses_style_fits_openais_own_type():
    from openai.types.responses import FunctionTool

    listed = memkit.tools.schemas(style="openai-responses")
    for tool, chat in zip(listed, memkit.tools.schemas(style="openai"), strict=True):
        assert FunctionTool.model_validate(tool, strict=True).model_extra == {}
        assert tool == chat["function"] | {"type": "function", "strict": False}


def test_memkit_imports_no_framework():
    code = (
        "import sys, memkit; memkit.testing.FakeServer().functions(); memkit.load_calls([]);"
        "print(*{name.partition('.')[0] for name in sys.modules})"
    )
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not [name for name in imported if name.startswith(("lang", "pydantic_ai", "openai"))]
