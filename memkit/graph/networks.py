"""A graph's records to a networkx graph, and back."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import networkx as nx

from memkit.errors import FormatError
from memkit.graph.graph import Graph
from memkit.graph.records import (
    ENTITY_KEYS,
    RELATION_KEYS,
    Entity,
    Json,
    Relation,
    fields_from,
    label_for,
)
from memkit.text.wording import quoted

NODE_ATTRIBUTES = ("entity_type", "observations", "missing", "role")
EDGE_ATTRIBUTES = ("relation_type", "row", "kind")


def to_network(graph: Graph) -> nx.MultiDiGraph[str]:
    network: nx.MultiDiGraph[str] = nx.MultiDiGraph()
    nodes: dict[str, Json] = {}
    for entity in graph.entity_records:
        if entity.name not in nodes:
            nodes[entity.name] = _node(entity.entity_type, missing=False)
        nodes[entity.name]["observations"] += entity.observations
        _add_extra(nodes[entity.name], entity.extra, NODE_ATTRIBUTES)
    network.add_nodes_from(nodes.items())
    network.add_nodes_from((name, _node("", missing=True)) for name in graph.undefined)

    for row, relation in enumerate(graph.relation_records):
        source, target, kind = relation.triple()
        if not network.has_edge(source, target, kind):
            # `row` lets from_networkx restore the file's order, which networkx forgets.
            network.add_edge(source, target, kind, relation_type=kind, row=row)
        if relation.extra:
            _add_extra(network.edges[source, target, kind], relation.extra, EDGE_ATTRIBUTES)
    return network


def _node(entity_type: str, *, missing: bool) -> Json:
    return {"entity_type": entity_type, "observations": [], "missing": missing}


def _add_extra(attributes: dict[str, Any], extra: Json | None, taken: tuple[str, ...]) -> None:
    for key, value in (extra or {}).items():
        attributes.setdefault(label_for(key, taken), deepcopy(value))


# The network of a search result gives its nodes these roles, which are not stored as fields.
_ROLES = ("hit", "outside", "missing")


def from_network(network: nx.Graph[Any]) -> Graph:
    if not isinstance(network, nx.DiGraph):
        raise FormatError(
            f"Relations have a direction, so a DiGraph or MultiDiGraph is needed, "
            f"not {type(network).__name__}. For an undirected graph, use .to_directed()."
        )
    for name, times in Counter(map(str, network)).items():
        if times > 1:
            raise FormatError(f"{times} nodes would be named {quoted(name)}. Relabel them.")
    roles = list(nx.get_node_attributes(network, "role").values())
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
    return Graph(tuple(entities), tuple(_relation(*edge, is_result) for edge in edges))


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
    if isinstance(attributes.get("missing"), bool):
        ours.add("missing")
    if is_result:
        ours.add("role")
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
    if isinstance(attributes.get("row"), int):
        ours.add("row")
    if is_result and attributes.get("kind") in ("inside", "boundary"):
        ours.add("kind")
    others = {key: value for key, value in attributes.items() if key not in ours}
    extra = fields_from(others, RELATION_KEYS, place)
    return Relation(str(source), str(target), relation_type, extra=extra or None)
