"""The column `observations.entity_type` is derived, and is never stored."""

import pandas as pd
import pytest
from support import entity, graph

import memkit

ENTITIES = pd.DataFrame({"name": ["A", "B", "A"], "entity_type": ["person", "tool", "city"]})
LINES = pd.DataFrame({"entity": ["A", "B", "A"], "position": 0, "text": ["x", "y", "z"]})
PLAIN = memkit.from_frames(ENTITIES, observations=LINES)
OWN = memkit.from_frames(
    ENTITIES, observations=LINES.assign(**{"extra.entity_type": ["mine", pd.NA, "city"]})
)


def test_namesakes_keep_their_own_types():
    assert PLAIN.observations.entity_type.tolist() == ["person", "tool", "city"]
    assert list(OWN.observations)[-2:] == ["extra.entity_type", "entity_type"]
    assert OWN.observations["extra.entity_type"][0] == "mine"
    assert PLAIN.observations.dtypes.equals(memkit.Graph().observations.dtypes)


@pytest.mark.parametrize("g", [PLAIN, OWN])
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_every_way_back_gives_the_same_graph(g, suffix, tmp_path):
    assert g.replace(observations=g.observations) == g
    assert memkit.from_frames(g.entities, g.relations, g.observations) == g
    memkit.export(g, tmp_path / f"out.{suffix}")
    assert memkit.load(tmp_path / f"out.entities.{suffix}") == g


def test_a_changed_type_leaves_no_field_behind():
    retyped = PLAIN.entities.assign(entity_type="thing")
    both = PLAIN.replace(entities=retyped, observations=PLAIN.observations)
    assert both == PLAIN.replace(entities=retyped)


def test_an_edit_of_the_column_is_not_ignored_silently():
    with pytest.warns(memkit.MemkitWarning, match="edit the entities"):
        assert PLAIN.replace(observations=PLAIN.observations.assign(entity_type="new")) == PLAIN


@pytest.mark.parametrize(
    ("cells", "expected"), [(["mine", "", "city"], OWN), (["person", "tool", "city"], PLAIN)]
)
def test_a_table_with_the_column_keeps_only_a_field_of_its_own(cells, expected, tmp_path):
    memkit.export(PLAIN, tmp_path / "out.csv")
    table = tmp_path / "out.observations.csv"
    pd.read_csv(table).assign(entity_type=cells).to_csv(table, index=False)
    assert memkit.load(table) == expected


def test_an_edit_to_another_entity_s_type_is_not_ignored_silently():
    g = graph(entity("Ada", "person", "Rows"), entity("Mill", "place", "Grinds"))
    with pytest.warns(memkit.MemkitWarning, match="1 row, which is not its entity's"):
        g.replace(observations=g.observations.assign(entity_type="place"))


def test_the_type_tells_namesakes_apart():
    g = graph(entity("a", "person", "x"), entity("a", "project", "y"))
    lines = g.observations[["entity", "text", "entity_type"]]
    assert memkit.from_frames(g.entities[["name", "entity_type"]], observations=lines) == g
    lines.loc[2] = ["a", "new", "project"]
    assert g.replace(observations=lines).to_dict()["entities"][1]["observations"] == ["y", "new"]
