from hypothesis import given
from support import MARKUP, entity, graph, graphs, relation, releases, texts

import memkit
from memkit import tools

G = graph(
    entity("Ada", "person", "İzmir: likes green tea"),
    entity("Tea Room", "place"),
    entity("build_server", "machine", "All checks passed", "Serves the café"),
    entity("Feed", "service", "Uses SSE"),
    relation("Ada", "visits", "Tea Room"),
    relation("Ada", "maintains", "build_server"),
    relation("Ghost", "haunts", "Tea Room"),
    relation("build_server", "builds", "Feed"),
)


def test_a_result_says_what_it_lacks():
    r = memkit.search(G, "TEA")
    assert (r.hits, r.outside, r.missing) == (["Ada", "Tea Room"], ["build_server"], ["Ghost"])
    assert r.relations.kind.tolist() == ["inside", "boundary", "boundary"]
    assert not r.is_closed
    assert r.hidden.empty
    assert [m.text[m.start : m.end] for m in r.matches.itertuples()] == ["tea", "Tea"]
    network = r.to_networkx()
    assert [role for _, role in network.nodes(data="role")] == ["hit", "hit", "outside", "missing"]
    assert [name for name, missing in network.nodes(data="missing") if missing] == ["Ghost"]


def test_older_releases_look_closed_because_they_hide_relations():
    r = memkit.search(G, "tea", server="2026.1.26")
    assert r.is_closed
    assert r.hidden.relation_type.tolist() == ["maintains", "haunts"]


def test_lookup_and_expand():
    r = memkit.lookup(G, ["Tea Room", "tea room"])
    assert (r.hits, r.not_found) == (["Tea Room"], ["tea room"])
    assert r.expand().hits == ["Ada", "Tea Room"]
    assert r.expand(hops=9).hits == G.entities.name.tolist()


def test_tokens_are_called_an_estimate_unless_counted():
    assert "estimated" in repr(memkit.search(G, "tea"))
    counted = memkit.search(G, "tea", tokenizer=str.split)
    assert counted.tokens == len(counted.text.split())
    assert "estimated" not in repr(counted)


@given(graphs, texts, releases)
def test_a_subgraph_is_what_the_tool_returns(g, query, server):
    r, out = memkit.search(g, query, server), tools.search_nodes(g, query, server)
    assert r.text == out.text
    ends = {end for each in out.value["relations"] for end in (each["from"], each["to"])}
    assert sorted(r.outside + r.missing) == sorted(ends - set(r.hits))
    assert not query or set(r.matches.entity.tolist()) == set(r.hits)


def test_views_keep_text_as_text():
    g = graph(entity(MARKUP, MARKUP, MARKUP), relation(MARKUP, "r", MARKUP + "\x1b"))
    for shown in (memkit.search(g, "<img"), memkit.explain(g, "<img x"), tools.read_graph(g)):
        assert "<img" not in shown._repr_html_()
        assert "&lt;img" in shown._repr_html_()
        assert "\x1b" not in repr(shown)


def test_a_query_does_not_match_across_two_observations():
    lines = {"Apart": ["green", "tea"], "Whole": ["green\ntea"]}
    g = memkit.load([{"name": n, "entityType": "t", "observations": o} for n, o in lines.items()])
    assert memkit.search(g, "green\ntea").hits == ["Whole"]
