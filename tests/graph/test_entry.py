"""`graph["name"]` and `"name" in graph`."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pytest
from IPython.core.formatters import DisplayFormatter
from support import entity, graph, relation

import memkit

G = graph(
    entity("Mill", "place", "Grinds <b>rye</b>"),
    entity("Oven", "tool", "Hot"),
    entity("Mill", "firm", "Founded 1820"),
    relation("Oven", "heats", "Bakery"),
    relation("Mill", "supplies", "Oven"),
)


def test_an_entry_has_its_rows_of_each_frame():
    mill = G["Mill"]
    assert (mill.name, mill.entity_type) == ("Mill", "place")
    assert mill.entities.equals(G.entities.loc[[0, 2]])
    assert mill.observations.equals(G.observations.loc[[0, 2]])
    assert mill.relations.equals(G.relations.loc[[1]])
    assert len(G["Oven"].relations) == 2
    assert repr(mill).startswith("Mill (place, firm): 2 observations, 1 relation\n2 entities share")
    assert "Grinds &lt;b&gt;rye" in mill._repr_html_()


def test_a_name_that_no_entity_has_is_refused_with_the_nearest():
    assert [name in G for name in ("Mill", "mill", "Bakery", 0, [])] == [True, *[False] * 4]
    with pytest.raises(KeyError, match=r'^No entity is named "mil"\. Nearest: "Mill"\.$'):
        G["mil"]
    with pytest.raises(memkit.UsageError, match="an end of 1 relation"):
        G["Bakery"]
    with pytest.raises(memkit.UsageError, match="subgraph"):
        G[["Mill", "Oven"]]


def test_a_graph_is_still_one_value_to_other_libraries():
    assert not isinstance(G, Iterable) and not pd.api.types.is_list_like(G) and memkit.Graph()
    with pytest.raises(TypeError, match="not iterable"):
        list(G)
    assert np.array([G, G]).shape == (2,)
    frame = pd.DataFrame({"a": [G, G], "b": G}).assign(c=G)
    assert frame.c[1] is G and repr(G)[:20] in repr(frame) and pd.Series(G)[0] is G
    assert "Memory graph" in DisplayFormatter().format(G)[0]["text/html"]


def test_the_view_says_why_there_are_fewer_nodes_than_entities():
    assert "The 3 entities have 2 names" in G._repr_html_()
    assert "one node for each name" not in memkit.example()._repr_html_()


def test_other_first_guesses_are_told_what_to_write():
    with pytest.raises(KeyError, match=r"write \.entities"):
        G["entities"]
    with pytest.raises(memkit.UsageError, match='Nearest: "Oven"'):
        G.subgraph("oven")
    with pytest.raises(memkit.UsageError, match="Pass a column"):
        G.subgraph(G.entities)
