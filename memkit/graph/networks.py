"""A graph's records as a networkx graph."""

from __future__ import annotations

from copy import deepcopy
from typing import Any, cast

import networkx as nx

from memkit.bulk import collector_paused
from memkit.graph.contents import Contents
from memkit.graph.extras import label_for
from memkit.graph.records import Json

_Adjacency = dict[str, dict[str, dict[str, Json]]]

NODE_ATTRIBUTES = ("entity_type", "observations", "missing", "role")
EDGE_ATTRIBUTES = ("relation_type", "row", "kind")


def to_network(contents: Contents) -> nx.MultiDiGraph[str]:
    nodes: dict[str, Json] = {}
    with collector_paused():
        for entity in contents.entities:
            node = nodes.get(entity.name)
            if node is None:
                node = nodes[entity.name] = _node(entity.entity_type, missing=False)
            node["observations"] += entity.observations
            if entity.extra:
                _add_extra(node, entity.extra, NODE_ATTRIBUTES)
        nodes |= {name: _node("", missing=True) for name in contents.undefined}

        successors: _Adjacency = {name: {} for name in nodes}
        predecessors: _Adjacency = {name: {} for name in nodes}
        for row, r in enumerate(contents.relations):
            bundle = predecessors[r.target][r.source] = successors[r.source].setdefault(
                r.target, {}
            )
            # `row` lets from_networkx restore the file's order, which networkx forgets.
            edge = bundle.setdefault(
                r.relation_type, {"relation_type": r.relation_type, "row": row}
            )
            if r.extra:
                _add_extra(edge, r.extra, EDGE_ATTRIBUTES)

    # These are networkx's own three dictionaries. Filling them by add_edge takes twice as long.
    network: Any = nx.MultiDiGraph()
    network._node.update(nodes)
    network._succ.update(successors)
    network._pred.update(predecessors)
    return cast("nx.MultiDiGraph[str]", network)


def _node(entity_type: str, *, missing: bool) -> Json:
    return {"entity_type": entity_type, "observations": [], "missing": missing}


def _add_extra(attributes: dict[str, Any], extra: Json, taken: tuple[str, ...]) -> None:
    for key, value in extra.items():
        attributes.setdefault(label_for(key, taken), deepcopy(value))
