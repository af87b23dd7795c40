import pickle
import warnings

import networkx as nx
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from support import CLEAN, MARKUP, WILD, entity, graph, graphs, jsonl, relation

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
    assert RICH.observations.values.tolist() == [["A", 0, "x", 3, "t"], ["A", 1, "y", pd.NA, "t"]]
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
    for expected in ("1 entity", "hub", "(estimates)", "foreign-record", "&lt;img"):
        assert expected in page
    assert b"<img" not in page.encode()


TWINS = graph(
    entity("Mercury", "planet", "x Closest to the sun", "y Small"),
    entity("Venus", "planet", "Hot"),
    entity("Mercury", "metal", "a Liquid", "b Toxic"),
)


def by_type(g):
    return sorted(
        (e["name"], e["entityType"], sorted(e["observations"])) for e in g.to_dict()["entities"]
    )


@pytest.mark.parametrize(
    "edit",
    [
        lambda frame: frame.astype(str),
        lambda frame: frame.sort_values(list(frame)[1]),
        lambda frame: frame.sort_values(list(frame)[-1]),
        lambda frame: frame[::-1],
    ],
)
def test_like_named_entities_keep_their_own_observations(edit):
    for entities in (TWINS.entities, edit(TWINS.entities)):
        assert by_type(memkit.from_frames(entities, None, edit(TWINS.observations))) == by_type(
            TWINS
        )


def test_like_named_entities_without_a_first_or_any_observation():
    fewer = memkit.from_frames(TWINS.entities, None, TWINS.observations.drop(index=3))
    assert fewer.to_dict()["entities"][2] == entity("Mercury", "metal", "b Toxic")
    g = graph(entity("A", "bare"), entity("B", "t", "x"), entity("A", "t", "y"))
    assert rebuilt(g) == g


def test_rows_that_lost_their_order_are_refused_or_traced_to_the_graph():
    shuffled = TWINS.observations.sort_values("text", ignore_index=True)
    with pytest.raises(memkit.FormatError, match=r'named "Mercury".*graph\.replace'):
        memkit.from_frames(TWINS.entities, None, shuffled)
    assert TWINS.replace(observations=shuffled) == TWINS


@pytest.mark.parametrize(
    "options", [{"dtype": str, "keep_default_na": False}, {"dtype": "string"}, {}]
)
def test_a_csv_export_comes_back_without_its_guards_or_blank_rows(options, tmp_path):
    g = graph(
        entity("=A", "@t", "- item", "'--force' is unsafe", "'tis", "+1", **{"=key": "-x"}),
        entity("B", "t", "plain"),
        relation("=A", "-r", "B"),
    )
    files = memkit.export(g, tmp_path / "out.csv")
    for file in files:
        with file.open("a") as table:
            table.write(",,\n")
    entities, observations, relations = (pd.read_csv(file, **options) for file in files)
    with pytest.warns(memkit.MemkitWarning, match="removed the apostrophe"):
        assert memkit.from_frames(entities, relations, observations) == g
    assert rebuilt(g) == g


def test_an_apostrophe_in_an_edited_frame_is_text():
    g = graph(entity("A", "t", "'--force' is unsafe"))
    added = pd.DataFrame({"entity": ["A"], "position": [1], "text": ["'=' assigns"]})
    for more in (added, added.drop(columns="position")):
        edited = g.replace(observations=pd.concat([g.observations, more]))
        assert edited.observations.text.tolist() == ["'--force' is unsafe", "'=' assigns"]


def test_networkx_keeps_a_user_s_attributes_and_drops_only_its_own():
    network = graph(entity("A", role="old"), entity("B"), relation("A", "r", "B")).to_networkx()
    network.nodes["A"]["role"] = "admin"
    network.nodes["B"]["missing"] = "since May"
    network.edges["A", "B", "r"]["kind"] = "inside"
    assert memkit.from_networkx(network) == graph(
        entity("A", role="admin", **{"extra.role": "old"}),
        entity("B", missing="since May"),
        relation("A", "r", "B", kind="inside"),
    )
    g = graph(entity("A"), entity("B"), relation("A", "r", "B"))
    assert memkit.from_networkx(memkit.search(g, "A").to_networkx()) == g


@given(graphs, st.randoms())
def test_replace_gives_each_entity_its_own_observations_in_any_order(g, random):
    assert g.replace(entities=g.entities, observations=g.observations, relations=g.relations) == g
    entities, observations = (
        frame.iloc[random.sample(range(len(frame)), len(frame))]
        for frame in (g.entities, g.observations)
    )
    assert by_type(g.replace(entities=entities.reset_index(drop=True))) == by_type(g)
    assert by_type(g.replace(entities=entities, observations=observations)) == by_type(g)


def test_replace_remembers_the_file_and_what_else_it_holds(path):
    path.write_bytes((jsonl({"type": "_aim"}) + CLEAN + "junk\n").encode())
    g = memkit.load(path)
    edited = g.replace(entities=g.entities.assign(entity_type="site"))
    assert edited.observations.text.equals(g.observations.text)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        saved = memkit.save(edited, path)
    assert path.read_text("utf-8").startswith('{"type":"_aim"}\n')
    assert (saved.rejected.read_text(), saved.left_out) == ("junk\n", ())
    with pytest.raises(memkit.ConflictError):
        memkit.save(g.replace(relations=g.relations[:0]), path)


def test_replace_drops_an_entity_whole_but_refuses_a_rename_that_would_lose_observations():
    planets = TWINS.entities[TWINS.entities.entity_type == "planet"]
    assert by_type(TWINS.replace(entities=planets)) == by_type(TWINS)[1:]
    for g in (TWINS, rebuilt(TWINS)):
        with pytest.raises(memkit.FormatError, match=r'"Venus" seems to be renamed "Eve".*rename'):
            g.replace(entities=g.entities.replace("Venus", "Eve"))
    assert rebuilt(RICH).replace(observations=RICH.observations) == RICH


def test_a_subgraph_holds_nothing_of_the_rest(path):
    path.write_bytes((jsonl({"type": "_aim"}) + CLEAN + "junk\n").encode())
    g = memkit.load(path)
    with pytest.raises(memkit.UsageError, match=r"subgraph\(result\.hits\)"):
        memkit.save(memkit.search(g, "rye"), path.with_name("part.jsonl"))
    saved = memkit.save(g.subgraph("Mill"), path.with_name("part.jsonl"))
    assert (saved.path.read_text("utf-8"), saved.rejected) == (CLEAN.splitlines(True)[0], None)
    assert g.subgraph(["Mill"], hops=1).relations.relation_type.tolist() == ["supplies"]
    assert g.subgraph(["Mill"], hops=10**9) == g
    with pytest.raises(memkit.UsageError, match='Nothing is named "mill"'):
        g.subgraph(["mill"])


def test_the_line_tells_like_named_entities_apart_once_the_index_is_reset():
    g = graph(entity("A", "t", "first"), entity("A", "t", "second"))
    edited = g.replace(entities=g.entities.tail(1).reset_index(drop=True))
    assert edited.observations.text.tolist() == ["second"]


def test_a_role_is_kept_unless_the_network_is_a_search_result():
    network = nx.DiGraph()
    network.add_node("Ada", role="outside")
    assert memkit.from_networkx(network).entities.role.tolist() == ["outside"]
