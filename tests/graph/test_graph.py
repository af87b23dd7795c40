import pickle

import networkx as nx
import pandas as pd
import pytest
from hypothesis import given
from support import CLEAN, MARKUP, WILD, entity, graph, graphs, relation

import memkit

FRAMES = ["entities", "observations", "relations", "notes"]
RICH = graph(
    {
        "name": "A",
        "entityType": "t",
        "observations": [{"text": "x", "at": 3}, "y"],
        "line": "mine",
        "tags": ["a"],
        "none": None,
        "big": 2**70,
    },
    entity("B", version=1),
    relation("A", "r", "A", weight=0.5, kind="k") | {"source": "chat"},
    relation("A", "r", "Gone"),
    relation("A", "s", "Gone"),
)


def rebuilt(g):
    return memkit.from_frames(g.entities, g.relations, g.observations)


@pytest.mark.parametrize("name", FRAMES)
def test_an_empty_graph_has_the_same_columns_and_dtypes(name):
    full, empty = getattr(memkit.loads(CLEAN + "x"), name), getattr(memkit.Graph(), name)
    assert len(full) > len(empty) == 0
    assert list(full.dtypes.items()) == list(empty.dtypes.items())


def test_names_stay_strings_and_rows_stay_in_order():
    names = ["007", "NA", "null", "2026-01-01", "", "007", "\ud83d"]
    g = graph(*(entity(name, name, name) for name in names))
    assert g.entities.name.tolist() == g.observations.text.tolist() == names
    assert not g.entities.name.isna().any()


def test_extra_fields_follow_the_fixed_columns():
    assert list(RICH.entities)[3:] == ["extra.line", "tags", "none", "big", "version"]
    assert RICH.observations.values.tolist() == [["A", 0, "x", 3], ["A", 1, "y", pd.NA]]
    assert list(RICH.relations)[4:] == ["weight", "kind", "extra.source"]


def test_changing_what_was_handed_out_changes_nothing_else():
    g = pickle.loads(pickle.dumps(RICH))
    for _ in range(3):
        frame = g.entities
        frame["name"].array[0] = "changed"
        frame.tags[0].append("b")
    g.to_dict()["entities"][0]["observations"].clear()
    g.to_networkx().nodes["A"]["tags"].clear()
    assert g == RICH
    assert g.entities.loc[0, ["name", "tags"]].tolist() == ["A", ["a"]]


def test_equality_is_by_content():
    plain, noted = memkit.loads(CLEAN), memkit.loads("# title\n\n" + CLEAN)
    assert plain == noted
    assert hash(plain) == hash(noted)
    assert plain != memkit.loads(CLEAN.replace("rye", "oats"))
    assert graph(entity("A", version=1)) != graph(entity("A"))


def test_pickling_keeps_lines_and_notes():
    g = memkit.loads("# title\n" + CLEAN)
    copy = pickle.loads(pickle.dumps(g))
    assert all(getattr(copy, name).equals(getattr(g, name)) for name in FRAMES)


def test_extra_fields_survive_both_round_trips():
    assert rebuilt(RICH) == RICH
    assert memkit.from_networkx(RICH.to_networkx()) == RICH


@pytest.mark.parametrize("path", WILD)
def test_wild_files_survive_frames(path):
    g = memkit.load(path)
    assert rebuilt(g) == g


@given(graphs)
def test_frames_round_trip(g):
    back = rebuilt(g)
    assert back.relations.drop(columns="line").equals(g.relations.drop(columns="line"))
    assert nx.utils.graphs_equal(back.to_networkx(), g.to_networkx())
    if all(e["observations"] for e in g.to_dict()["entities"]):
        assert back == g


@given(graphs)
def test_networkx_round_trip_keeps_all_but_repeats(g):
    plain, back = g.to_dict(), memkit.from_networkx(g.to_networkx()).to_dict()
    facts = {}
    for e in plain["entities"]:
        facts.setdefault(e["name"], []).extend(e["observations"])
    assert {e["name"]: e["observations"] for e in back["entities"]} == facts
    assert back["relations"] == list({tuple(r.values()): r for r in plain["relations"]}.values())


@given(graphs)
def test_the_network_is_what_networkx_would_build_itself(g):
    network = g.to_networkx()
    built = nx.MultiDiGraph()
    built.add_nodes_from(network.nodes(data=True))
    built.add_edges_from(network.edges(keys=True, data=True))
    assert (network.nodes, network.succ, network.pred) == (built.nodes, built.succ, built.pred)
    network.remove_nodes_from(list(network))
    assert network.number_of_edges() == 0


def test_networkx_shape():
    network = RICH.to_networkx()
    assert dict(network.nodes(data="missing")) == {"A": False, "B": False, "Gone": True}
    assert list(network.edges) == [("A", "A", "r"), ("A", "Gone", "r"), ("A", "Gone", "s")]


@pytest.mark.parametrize(
    ("entities", "observations", "message"),
    [
        ({"name": ["A"]}, None, "lacks the column entity_type"),
        ({"name": [7], "entity_type": ["t"]}, None, "row 0, name: expected text"),
        ({"name": ["A"], "entity_type": ["t"], "type": ["x"]}, None, "uses the field 'type'"),
        ({"name": ["A"], "entity_type": ["t"]}, {"entity": ["B"], "text": ["x"]}, 'named "B"'),
    ],
)
def test_bad_frames_are_refused(entities, observations, message):
    with pytest.raises(memkit.FormatError, match=message):
        memkit.from_frames(
            pd.DataFrame(entities), None, observations and pd.DataFrame(observations)
        )


def test_other_networkx_graphs():
    assert memkit.from_networkx(nx.DiGraph([(1, 2)])).to_dict()["relations"] == [
        relation("1", "", "2")
    ]
    with pytest.raises(memkit.FormatError, match="to_directed"):
        memkit.from_networkx(nx.Graph())


def test_the_html_view_sums_up_and_keeps_text_as_text():
    page = graph(entity(MARKUP, MARKUP), relation(MARKUP, MARKUP, "\ud83d"), {"type": MARKUP})
    page = page._repr_html_()
    for expected in ("1 entity", "hub", "tokens (an estimate)", "foreign-record", "&lt;img"):
        assert expected in page
    assert b"<img" not in page.encode()
