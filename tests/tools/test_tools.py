import json
import re

import pytest
from hypothesis import given, strategies as st
from support import entities, entity, graph, graphs, names, relation, releases, shared, texts

import memkit
from memkit import tools

G = graph(entity("A", "t", "x", "x", "y"), entity("B"), relation("A", "r", "B"))


@pytest.mark.parametrize("path", shared("evaluation-record.json"))
def test_the_published_calls_give_the_published_outputs(path):
    g, compared = memkit.Graph(), 0
    for check in json.loads(path.read_bytes())["evaluation"]["checks"]:
        request = json.loads(check["method"])
        if request.get("method") == "tools/call":
            out = tools.call(g, request["params"]["name"], request["params"]["arguments"])
            prefix = "Tool result isError=true" if out.error else "JSON-RPC/tool result"
            assert f"{prefix}: {out.text}" == check["observed"]
            g, compared = out.graph, compared + 1
        elif "operation" in request:
            assert json.loads(check["observed"].split(": ", 1)[1])["body"] == memkit.dumps(g)
    assert compared == 8


@pytest.mark.parametrize(
    ("tool", "argument", "text"),
    [
        ("delete_entities", ["X", "A", "Y"], "Deleted 1 of 3 entities. Not found: X, Y"),
        (
            "delete_observations",
            [{"entityName": "A", "observations": ["x"]}],
            "Deleted 2 of 1 observations.",
        ),
        (
            "delete_observations",
            [{"entityName": "X", "observations": ["x"]}],
            "Deleted 0 of 1 observations. Entities not found: X",
        ),
        (
            "delete_relations",
            [relation("B", "r", "A")],
            "Deleted 0 of 1 relations. The rest matched nothing.",
        ),
        (
            "create_entities",
            [entity("A"), entity("B")],
            "[]\nSkipped 2 entities that already exist: A, B. Their observations were not added; "
            "use add_observations for existing entities.",
        ),
    ],
)
def test_what_1_0_0_says_about_skips(tool, argument, text):
    assert getattr(tools, tool)(G, argument).text == text


def test_1_0_0_stores_a_repeat_once_and_earlier_releases_twice():
    twice = [entity("C"), entity("C")]
    assert tools.create_entities(G, twice).reply["result"]["structuredContent"]["skipped"] == ["C"]
    assert tools.create_entities(G, twice, "2026.8.31").value == twice


def test_1_0_0_limits_a_query_in_code_points():
    assert tools.search_nodes(G, "\ud83d\ude00" * 2048).value["entities"] == []
    for query, problem in [
        ("😀" * 2049, "string to have <=2048 characters"),
        ([0] * 2049, "received array at query\nToo big: expected array to have <=2048 items"),
        ({"length": 2049}, "unknown to be <=2048"),
    ]:
        with pytest.raises(memkit.ToolError, match=f"{problem} at query"):
            tools.search_nodes(G, query)
    assert memkit.dumps(memkit.Graph()) == "\n"


@pytest.mark.parametrize("server", tools.RELEASES)
def test_failures_name_the_field_and_change_nothing(server):
    with pytest.raises(memkit.ToolError, match=r"entities(\[1\]|\.1)\.observations(\[0\]|\.0)"):
        tools.create_entities(G, [entity("C"), entity("D", "t", 5)], server)
    with pytest.raises(
        memkit.ToolError, match=r"received string at entityNames|entityNames: .*string"
    ):
        tools.delete_entities(G, "A", server)
    items = [{"entityName": "A", "contents": ["z"]}, {"entityName": "X", "contents": []}]
    out = tools.call(G, "add_observations", {"observations": items}, server)
    assert (out.graph, out.value, out.text) == (G, None, "Entity with name X not found")
    assert "error" in out.reply or out.reply["result"]["isError"]


def test_an_unknown_release_lists_the_known_ones():
    with pytest.raises(memkit.MemkitError, match=r"0\.6\.2, .*2026\.8\.31, 1\.0\.0"):
        tools.read_graph(G, server="latest")


def test_deleting_an_observation_deletes_what_it_carried():
    g = graph(entity("A", "t", {"text": "secret", "at": 1}, {"text": "kept", "at": 2}))
    after = tools.delete_observations(g, [{"entityName": "A", "observations": ["secret"]}]).graph
    assert after == graph(entity("A", "t", {"text": "kept", "at": 2}))


@given(graphs, st.lists(names), releases)
def test_deletion_cascades_and_takes_nothing_else(g, doomed, server):
    before, after = g.to_dict(), tools.delete_entities(g, doomed, server).graph.to_dict()
    assert after["entities"] == [e for e in before["entities"] if e["name"] not in doomed]
    assert after["relations"] == [
        r for r in before["relations"] if not {r["from"], r["to"]} & set(doomed)
    ]


@given(graphs, st.lists(entities, max_size=3), releases)
def test_creation_is_idempotent_reversible_and_leaves_its_inputs_alone(g, new, server):
    snapshot = json.dumps([g.to_dict(), new])
    out = tools.create_entities(g, new, server)
    assert tools.create_entities(out.graph, new, server).graph == out.graph
    undone = tools.delete_entities(out.graph, [e["name"] for e in out.value], server).graph
    assert undone.to_dict()["entities"] == g.to_dict()["entities"]
    for created in out.value:
        created["observations"].append("tampered")
    assert json.dumps([g.to_dict(), new]) == snapshot
    assert "tampered" not in memkit.dumps(out.graph)


@given(graphs, releases)
def test_the_file_reads_back(g, server):
    assert memkit.loads(memkit.dumps(g, server), strict=True) == g


@given(graphs, texts)
def test_search_is_a_substring_of_one_field(g, query):
    def units(text):
        raw = text.lower().encode("utf-16-be", "surrogatepass")
        return raw.hex(" ", 2)

    expected = [
        e
        for e in g.to_dict()["entities"]
        if any(units(query) in units(t) for t in (e["name"], e["entityType"], *e["observations"]))
    ]
    assert tools.search_nodes(g, query).value["entities"] == expected


@pytest.mark.parametrize(
    ("version", "nearest"),
    [
        ("2.0.0", "2.2.1"),
        ("2.2.2", "2.2.1"),
        ("3.0.0", "2.2.1"),
        ("1.0.1", "1.0.0"),
        ("2026.2.1", "2026.1.26"),
        ("0.5.0", "0.6.2"),
    ],
)
def test_an_unknown_release_names_the_nearest_model(version, nearest):
    with pytest.raises(memkit.UsageError, match=f"The nearest model is {nearest}"):
        tools.read_graph(G, version)


def test_read_options():
    result = memkit.search(G, "", "2.2.1", limit=1, observationLimit=2)
    assert (result.hits, result.outside, result.observations.text.tolist()) == (
        ["A"],
        ["B"],
        ["x", "x"],
    )
    assert result.text == tools.search_nodes(G, "", "2.2.1", limit=1, observationLimit=2.0).text
    assert '"observationCount": 3' in memkit.lookup(G, "A", "2.2.1", observationLimit=0).text
    assert (
        tools.open_nodes(G, ["A"], "2.2.1", observationLimit=0).value["entities"][0]["observations"]
        == []
    )
    assert tools.read_graph(G, "2.2.1", entityTypes=["thing"]).value["entities"] == [entity("B")]
    with pytest.warns(memkit.MemkitWarning, match=r"1\.0\.0 ignores limit. Pass server='2\.2\.1'"):
        assert memkit.search(G, "", limit=1).hits == ["A", "B"]
    with pytest.raises(
        memkit.ToolError, match="limit: Too big: expected int to be <=9007199254740991"
    ):
        tools.search_nodes(G, "", "2.2.1", limit=2**53)


def test_other_lines_survive_1_0_0_as_they_were():
    odd = [b' {"type": "meta", "v": 1.0} \r', b'{"type":"entity","name":"Z\xff\r', b"/*", b" x */"]
    g = memkit.loads(b"\n\n".join([*odd, memkit.dumps(G).encode()]))
    expected = memkit.dumps(G) + b"\n".join(odd).decode("utf-8", "replace") + "\n"
    assert memkit.dumps(tools.delete_entities(g, []).graph) == expected
    assert memkit.dumps(g, "2026.8.31") == memkit.dumps(G, "2026.8.31")


def test_arguments_as_model_sdks_pass_them(fake_memory):
    text = json.dumps({"entities": [entity("C")]})
    assert tools.call(G, "create_entities", text).value == [entity("C")]
    assert tools.call(G, "read_graph", "", "0.6.2").error is None
    assert "received string" in tools.call(G, "create_entities", text[:-1]).error
    fake_memory.call("create_entities", text)
    assert fake_memory.calls == [("create_entities", json.loads(text))]


def test_schemas_for_model_sdks():
    mcp, openai, anthropic = (tools.schemas("2.2.1", s) for s in ("mcp", "openai", "anthropic"))
    assert [tool["name"] for tool in mcp] == [tool["name"] for tool in anthropic]
    assert [tool["function"]["parameters"] for tool in openai] == [
        t["input_schema"] for t in anthropic
    ]
    assert list(anthropic[7]["input_schema"]["properties"]) == [
        "query",
        "limit",
        "observationLimit",
    ]
    assert {tool["type"] for tool in openai} == {"function"}
    with pytest.raises(memkit.UsageError, match="anthropic"):
        tools.schemas(style="gemini")


def test_the_search_is_described_without_advice():
    assert not re.search("word|phrase|exact|substring|best", json.dumps(tools.schemas()[7]))
