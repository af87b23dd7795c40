"""memkit's GraphML and GEXF exports, also after another program has saved them again."""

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
from memkit.files.stores import json_cells
from memkit.graph.graph import Graph
from memkit.graph.networks import from_network
from memkit.graph.records import Json
from memkit.limits import Limits, exceeded
from memkit.paths import read_file
from memkit.text.originals import unescaped
from memkit.text.wording import quoted, quoted_listing

# An edge that another program added has no row.
_LAST = 2**62


def read_graphml(path: Path, encoding: str | None, limits: Limits) -> Graph:
    return _read(path, partial(nx.read_graphml, force_multigraph=True), limits)


def read_gexf(path: Path, encoding: str | None, limits: Limits) -> Graph:
    return _read(path, nx.read_gexf, limits)


def _read(path: Path, parse: Callable[[io.BytesIO], Any], limits: Limits) -> Graph:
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
        value = json_cells.parsed(str(text), limits) if text else kind()
    except json.JSONDecodeError:
        value = None
    if not isinstance(value, kind):
        example = '["Likes tea"]' if kind is list else '{"since": 2020}'
        raise FormatError(
            f"{place}: {key} must be JSON such as {example}, not {quoted(str(text))}."
        )
    return value
