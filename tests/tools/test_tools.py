import json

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


def test_1_0_0_limits_a_query_in_utf16_units():
    assert tools.search_nodes(G, "😀" * 1024).value["entities"] == []
    with pytest.raises(memkit.ToolError, match="2048 characters at query"):
        tools.search_nodes(G, "😀" * 1024 + "x")
    assert memkit.dumps(memkit.Graph()) == "\n"


@pytest.mark.parametrize("server", tools.RELEASES)
def test_failures_name_the_field_and_change_nothing(server):
    with pytest.raises(memkit.ToolError, match=r"number at entities\[1\]\.observations\[0\]"):
        tools.create_entities(G, [entity("C"), entity("D", "t", 5)], server)
    with pytest.raises(memkit.ToolError, match="received string at entityNames"):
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
