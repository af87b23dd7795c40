"""From a networkx graph back to a memory graph."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import Any

import networkx as nx

from memkit.errors import FormatError
from memkit.graph.contents import Contents
from memkit.graph.extras import fields_from
from memkit.graph.graph import Graph, graph_of
from memkit.graph.records import ENTITY_KEYS, RELATION_KEYS, Entity, Relation
from memkit.text.words import quoted

# The network of a search result gives its nodes these roles, which are no facts about them.
_ROLES = ("hit", "outside", "missing")


def from_networkx(network: nx.Graph[Any]) -> Graph:
    """Build a graph from a directed networkx graph. Other attributes become extra fields.

    Nodes give `entity_type` and `observations`; those with `missing=True` stay undefined.
    An edge's type is its `relation_type`, or else its key. What is not given is left empty.
    """
    if not isinstance(network, nx.DiGraph):
        raise FormatError(
            f"Relations have a direction, so a DiGraph or MultiDiGraph is needed, "
            f"not {type(network).__name__}. For an undirected graph, use .to_directed()."
        )
    for name, times in Counter(map(str, network)).items():
        if times > 1:
            raise FormatError(f"{times} nodes would be named {quoted(name)}. Relabel them.")
    roles = [
        attributes["role"] for _, attributes in network.nodes(data=True) if "role" in attributes
    ]
    is_result = "hit" in roles and all(role in _ROLES for role in roles)
    entities = [
        _entity(str(node), attributes, is_result)
        for node, attributes in network.nodes(data=True)
        if attributes.get("missing") is not True or attributes.get("observations")
    ]
    edges: list[tuple[Any, Any, Any, dict[str, Any]]]
    if isinstance(network, nx.MultiDiGraph):
        edges = list(network.edges(keys=True, data=True))
    else:
        edges = [(source, target, None, data) for source, target, data in network.edges(data=True)]
    edges.sort(key=lambda edge: row if isinstance(row := edge[3].get("row"), int) else 2**63)
    return graph_of(Contents(tuple(entities), tuple(_relation(*edge, is_result) for edge in edges)))


def _entity(name: str, attributes: Mapping[str, Any], is_result: bool) -> Entity:
    place = f"Node {quoted(name)}"
    entity_type = attributes.get("entity_type", "")
    observations = attributes.get("observations", [])
    if not isinstance(entity_type, str):
        raise FormatError(f"{place}: entity_type must be text, not {entity_type!r}.")
    if not isinstance(observations, list | tuple) or not all(
        isinstance(text, str) for text in observations
    ):
        raise FormatError(f"{place}: observations must be a list of strings.")
    ours = {"entity_type", "observations"}
    ours |= {"missing"} if isinstance(attributes.get("missing"), bool) else set()
    ours |= {"role"} if is_result else set()
    others = {key: value for key, value in attributes.items() if key not in ours}
    extra = fields_from(others, ENTITY_KEYS, place)
    return Entity(name, entity_type, tuple(observations), extra=extra or None)


def _relation(
    source: Any, target: Any, key: Any, attributes: Mapping[str, Any], is_result: bool
) -> Relation:
    place = f"Edge {quoted(str(source))} to {quoted(str(target))}"
    relation_type = attributes.get("relation_type", key if isinstance(key, str) else "")
    if not isinstance(relation_type, str):
        raise FormatError(f"{place}: relation_type must be text, not {relation_type!r}.")
    ours = {"relation_type"}
    ours |= {"row"} if isinstance(attributes.get("row"), int) else set()
    ours |= {"kind"} if is_result and attributes.get("kind") in ("inside", "boundary") else set()
    others = {key: value for key, value in attributes.items() if key not in ours}
    extra = fields_from(others, RELATION_KEYS, place)
    return Relation(str(source), str(target), relation_type, extra=extra or None)
