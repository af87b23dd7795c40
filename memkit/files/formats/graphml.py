"""GraphML and GEXF. An export is read back, also after another program has saved it again.

Neither format has lists, so observations and extra fields are JSON text.
"""

from __future__ import annotations

import io
import json
import re
import warnings
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from xml.parsers import expat

import networkx as nx

from memkit.errors import FormatError
from memkit.files.formats.common import NOT_PLAIN_TEXT, Export, joined_repeats, parse_json
from memkit.graph.graph import Graph
from memkit.graph.networks import EDGE_ATTRIBUTES, NODE_ATTRIBUTES, from_network
from memkit.graph.records import Json
from memkit.paths import Limits, exceeded, read_file
from memkit.text.cells import ORIGINALS, originals_cell, unescaped
from memkit.text.jsontext import to_json
from memkit.text.wording import quoted, quoted_listing

# An edge that another program added has no row.
_LAST = 2**62


def read_graphml(path: Path, encoding: str | None, limits: Limits) -> Graph:
    return _read_network(path, partial(nx.read_graphml, force_multigraph=True), limits)


def read_gexf(path: Path, encoding: str | None, limits: Limits) -> Graph:
    return _read_network(path, nx.read_gexf, limits)


def write_graphml(graph: Graph, export: Export) -> None:
    """The schema allows no space in an id, so nodes are numbered and `label` has the name."""
    flat = _flattened(graph, export)
    numbered = nx.relabel_nodes(flat, {node: f"n{n}" for n, node in enumerate(flat)})
    nx.write_graphml_xml(numbered, buffer := io.BytesIO(), named_key_ids=False)
    export.add(buffer.getvalue())


def write_gexf(graph: Graph, export: Export) -> None:
    nx.write_gexf(_flattened(graph, export), buffer := io.BytesIO())
    # networkx gives the graph a name, which GEXF's schema does not allow.
    export.add(re.sub(rb'(<graph [^>]*?) name=""', rb"\1", buffer.getvalue(), count=1))


def _read_network(path: Path, parse: Callable[[io.BytesIO], Any], limits: Limits) -> Graph:
    data = read_file(path, limits)
    elements = _count_elements(data, limits)
    try:
        with warnings.catch_warnings(action="ignore"):
            flat = parse(io.BytesIO(data))
    except (
        nx.NetworkXError,
        LookupError,
        ValueError,
        TypeError,
        AttributeError,
        RuntimeError,
    ) as error:
        raise FormatError(f"networkx cannot read it: {quoted(str(error), 200)}.") from None
    _refuse_other_graphs(flat)
    if len(flat) < elements["node"] or flat.number_of_edges() < elements["edge"]:
        raise FormatError(
            "Some of its nodes or edges would be lost: they share an id, or are in a second or "
            "nested graph. Save it as one flat graph, with an id for each."
        )
    return from_network(_unflattened(flat, limits))


def _count_elements(data: bytes, limits: Limits) -> Counter[str]:
    """Also refuse what is unsafe to hand to networkx, which expands entities without a bound."""
    parser = expat.ParserCreate(namespace_separator=" ")
    elements: Counter[str] = Counter()
    open_tags: list[str] = []

    def doctype(name: str, system: str | None, public: str | None, has_declarations: int) -> None:
        if has_declarations:
            raise FormatError(
                "Its DOCTYPE declares XML entities or defaults, which can expand to any size or "
                "read other files. No export has them. Remove the DOCTYPE.",
                parser.CurrentLineNumber,
            )

    def start(tag: str, attributes: dict[str, str]) -> None:
        open_tags.append(tag)
        elements[tag.rpartition(" ")[2]] += 1
        if len(open_tags) > limits.depth:
            raise exceeded("The nesting of its elements", limits, "depth")

    parser.StartDoctypeDeclHandler = doctype
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda tag: open_tags.pop()
    try:
        parser.Parse(data, True)
    except FormatError:
        raise
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise FormatError(
            f"It is damaged XML, or not in its declared encoding: {error}. Export it again.",
            parser.CurrentLineNumber,
        ) from None
    return elements


def _refuse_other_graphs(flat: nx.Graph[str]) -> None:
    keys = list(dict.fromkeys(key for _, node in flat.nodes(data=True) for key in node))
    if len(flat) and "observations" not in keys:
        found = f", only {quoted_listing(keys)}" if keys else ""
        raise FormatError(
            f'It is a graph, but of no memory: its nodes have no "observations"{found}. '
            "Read it with networkx and use memkit.from_networkx."
        )
    if flat.number_of_edges() and not flat.is_directed():
        raise FormatError("Its edges have lost their direction. Save it as a directed graph.")


def _unflattened(flat: nx.Graph[str], limits: Limits) -> nx.MultiDiGraph[str]:
    """Undo what the export did to `Graph.to_networkx`. Programs change ids, but keep labels."""
    network: nx.MultiDiGraph[str] = nx.MultiDiGraph()
    names = {}
    for key, attributes in flat.nodes(data=True):
        node = _present(attributes)
        node.pop("id", None)
        names[key] = name = str(node.pop("label", key))
        if name in network:
            raise FormatError(f"Two nodes have the label {quoted(name)}. Rename or join them.")
        place = f"Node {quoted(name)}"
        node["observations"] = _take_json(node, "observations", list, place, limits)
        extra = _take_json(node, "extra", dict, place, limits)
        network.add_nodes_from([(name, extra | node)])
    edges: nx.MultiDiGraph[str] = nx.MultiDiGraph(flat)
    for source, target, key, attributes in edges.edges(keys=True, data=True):
        edge = _present(attributes)
        edge.setdefault("relation_type", edge.pop("label", ""))
        # Earlier exports have the relation's row only as its id. igraph makes it a float.
        row = str(edge.pop("row", edge.pop("id", key))).removesuffix(".0")
        edge["row"] = int(row) if re.fullmatch("[0-9]{1,15}", row) else _LAST
        place = f"Edge {quoted(names[source])} to {quoted(names[target])}"
        extra = _take_json(edge, "extra", dict, place, limits)
        network.add_edges_from([(names[source], names[target], extra | edge)])
    return network


def _present(attributes: Json) -> Json:
    """networkx writes None, and igraph NaN, for an attribute that a node or an edge lacks."""
    return {k: v for k, v in unescaped(attributes).items() if v is not None and v == v}


def _take_json(attributes: Json, key: str, kind: type, place: str, limits: Limits) -> Any:
    text = attributes.pop(key, "")
    try:
        value = parse_json(str(text), limits) if text else kind()
    except json.JSONDecodeError:
        value = None
    if not isinstance(value, kind):
        example = '["Likes tea"]' if kind is list else '{"since": 2020}'
        raise FormatError(
            f"{place}: {key} must be JSON such as {example}, not {quoted(str(text))}."
        )
    return value


def _flattened(graph: Graph, export: Export) -> nx.MultiDiGraph[str]:
    export.tell_of_losses(graph, joined_repeats(graph))
    network = graph.to_networkx()
    flat: nx.MultiDiGraph[str] = nx.MultiDiGraph()
    ids = {}
    for name, node in network.nodes(data=True):
        # An id must not be empty. The label keeps the name.
        label = export.escape(name)
        ids[name] = label or "(empty)"
        while ids[name] != name and (ids[name] in network or ids[name] in flat):
            ids[name] += "'"
        flat.add_node(
            ids[name],
            label=label,
            entity_type=export.escape(node["entity_type"]),
            observations=_json_for_xml(node["observations"]),
            missing=node["missing"],
            **_extra_attribute(node, NODE_ATTRIBUTES),
            **_originals_attribute(label=name, entity_type=node["entity_type"]),
        )
    for source, target, edge in network.edges(data=True):
        kind = export.escape(edge["relation_type"])
        # The key becomes the edge's id, which must be unique in the file.
        attributes = {
            "label": kind,
            "relation_type": kind,
            **_extra_attribute(edge, EDGE_ATTRIBUTES),
        }
        attributes |= _originals_attribute(relation_type=edge["relation_type"])
        # Programs renumber ids, so the relation's row in the memory is an attribute too.
        flat.add_edge(ids[source], ids[target], edge["row"], row=edge["row"], **attributes)
    return flat


def _extra_attribute(attributes: dict[str, Any], usual: tuple[str, ...]) -> dict[str, Any]:
    extra = {key: value for key, value in attributes.items() if key not in usual}
    return {"extra": _json_for_xml(extra)} if extra else {}


def _originals_attribute(**texts: str) -> dict[str, Any]:
    originals = {key: text for key, text in texts.items() if NOT_PLAIN_TEXT.search(text)}
    return {ORIGINALS: originals_cell(originals)} if originals else {}


def _json_for_xml(value: object) -> str:
    return to_json(value).replace("\ufffe", "\\ufffe").replace("\uffff", "\\uffff")
