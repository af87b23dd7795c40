"""GraphML and GEXF. Neither has lists, so observations and extra fields are JSON text."""

from __future__ import annotations

import io
import re
from typing import Any

import networkx as nx

from memkit.exports.escaping import NOT_PLAIN_TEXT, Escaper
from memkit.graph.graph import Graph
from memkit.graph.networks import EDGE_ATTRIBUTES, NODE_ATTRIBUTES
from memkit.text.jsontext import to_json
from memkit.text.originals import ORIGINALS, originals_cell


def write_graphml(graph: Graph, escape: Escaper) -> bytes:
    """The schema allows no space in an id, so nodes are numbered and `label` has the name."""
    flat = _flattened(graph, escape)
    numbered = nx.relabel_nodes(flat, {node: f"n{n}" for n, node in enumerate(flat)})
    nx.write_graphml_xml(numbered, buffer := io.BytesIO(), named_key_ids=False)
    return buffer.getvalue()


def write_gexf(graph: Graph, escape: Escaper) -> bytes:
    nx.write_gexf(_flattened(graph, escape), buffer := io.BytesIO())
    # networkx gives the graph a name, which GEXF's schema does not allow.
    return re.sub(rb'(<graph [^>]*?) name=""', rb"\1", buffer.getvalue(), count=1)


def _flattened(graph: Graph, escape: Escaper) -> nx.MultiDiGraph[str]:
    network = graph.to_networkx()
    flat: nx.MultiDiGraph[str] = nx.MultiDiGraph()
    ids = {}
    for name, node in network.nodes(data=True):
        # An id must not be empty. The label keeps the name.
        label = escape(name)
        ids[name] = label or "(empty)"
        while ids[name] != name and (ids[name] in network or ids[name] in flat):
            ids[name] += "'"
        flat.add_node(
            ids[name],
            label=label,
            entity_type=escape(node["entity_type"]),
            observations=_json(node["observations"]),
            missing=node["missing"],
            **_extra(node, NODE_ATTRIBUTES),
            **_originals(label=name, entity_type=node["entity_type"]),
        )
    for source, target, edge in network.edges(data=True):
        kind = escape(edge["relation_type"])
        # The key becomes the edge's id, which must be unique in the file.
        attributes = {"label": kind, "relation_type": kind, **_extra(edge, EDGE_ATTRIBUTES)}
        attributes |= _originals(relation_type=edge["relation_type"])
        # Programs renumber ids, so the relation's row in the memory is an attribute too.
        flat.add_edge(ids[source], ids[target], edge["row"], row=edge["row"], **attributes)
    return flat


def _extra(attributes: dict[str, Any], usual: tuple[str, ...]) -> dict[str, Any]:
    extra = {key: value for key, value in attributes.items() if key not in usual}
    return {"extra": _json(extra)} if extra else {}


def _originals(**texts: str) -> dict[str, Any]:
    originals = {key: text for key, text in texts.items() if NOT_PLAIN_TEXT.search(text)}
    return {ORIGINALS: originals_cell(originals)} if originals else {}


def _json(value: object) -> str:
    return to_json(value).replace("\ufffe", "\\ufffe").replace("\uffff", "\\uffff")
