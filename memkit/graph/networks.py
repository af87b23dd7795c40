"""A graph's records as a networkx graph."""

from __future__ import annotations

from copy import deepcopy
from typing import Any

import networkx as nx

from memkit.bulk import collector_paused
from memkit.graph.contents import Contents
from memkit.graph.extras import label_for
from memkit.graph.records import Json

NODE_ATTRIBUTES = ("entity_type", "observations", "missing", "role")
EDGE_ATTRIBUTES = ("relation_type", "row", "kind")


def to_network(contents: Contents) -> nx.MultiDiGraph[str]:
    network: nx.MultiDiGraph[str] = nx.MultiDiGraph()
    nodes: dict[str, Json] = {}
    with collector_paused():
        for entity in contents.entities:
            node = nodes.get(entity.name)
            if node is None:
                node = nodes[entity.name] = _node(entity.entity_type, missing=False)
            node["observations"] += entity.observations
            if entity.extra:
                _add_extra(node, entity.extra, NODE_ATTRIBUTES)
        network.add_nodes_from(nodes.items())

        seen = set()
        for row, relation in enumerate(contents.relations):
            source, target, kind = triple = relation.triple()
            if triple not in seen:
                seen.add(triple)
                # `row` lets from_networkx restore the file's order, which networkx forgets.
                network.add_edge(source, target, kind, relation_type=kind, row=row)
            if relation.extra:
                _add_extra(network.edges[triple], relation.extra, EDGE_ATTRIBUTES)

        if len(network) > len(nodes):
            absent = [name for name in network if name not in nodes]
            network.add_nodes_from((name, _node("", missing=True)) for name in absent)
    return network


def _node(entity_type: str, *, missing: bool) -> Json:
    return {"entity_type": entity_type, "observations": [], "missing": missing}


def _add_extra(attributes: dict[str, Any], extra: Json, taken: tuple[str, ...]) -> None:
    for key, value in extra.items():
        attributes.setdefault(label_for(key, taken), deepcopy(value))
