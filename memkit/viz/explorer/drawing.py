"""What the explorer's canvas is told: plain data, with nodes and edges known by their index."""

from collections.abc import Iterator, Sequence
from itertools import islice

from memkit.analysis.search.subgraph import Subgraph
from memkit.graph.contents import Contents
from memkit.graph.matching import spans
from memkit.graph.records import Json, Triple
from memkit.text.words import shorten, visible
from memkit.viz import labels, layout, scene, styles
from memkit.viz.layout import routes
from memkit.viz.scene import Scene

MOST_NODES, _MOST_EDGES = 2000, 8000
_MOST_ADDED = 200
_MOST_OBSERVATIONS = 300


class CanvasData:
    """Nodes are only ever added, so each keeps its place for as long as the explorer lives."""

    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        self._whole = scene.of_graph(contents)
        self._colours = styles.type_colours(e.entity_type for e in contents.entities)
        self.types = [name for name, _ in contents.type_counts.most_common()]
        self._type_index = {name: index for index, name in enumerate(self.types)}
        self.nodes: dict[str, int] = {}
        self.edges: dict[Triple, int] = {}
        self._node_data: list[Json] = []
        self._edge_data: list[Json] = []
        self._right = 0.0
        self._place(self._whole.core(MOST_NODES, _MOST_EDGES))

    @property
    def is_partial(self) -> bool:
        return len(self.nodes) < len(self._whole.nodes) or len(self.edges) < len(self._whole.edges)

    def include(self, wanted: Scene) -> None:
        """In a graph too large to draw whole, find room for what a result needs."""
        new = [name for name in wanted.by_importance() if name not in self.nodes]
        if new:
            self._place(self._whole.only(new[:_MOST_ADDED]))
        self._link(list(islice((e for e in wanted.edges if e not in self.edges), _MOST_EDGES)))

    def drawing(self) -> Json:
        legend = [
            [shorten(name, 24) or "no type", colour] for name, colour in self._colours.items()
        ]
        if len(self.types) > len(legend):
            legend.append([f"{len(self.types) - len(legend):,} other types", styles.OTHER])
        return {
            "nodes": list(self._node_data),
            "edges": list(self._edge_data),
            "legend": legend,
            "nodeStyles": {role: style._asdict() for role, style in styles.NODES.items()},
            "edgeStyles": {role: style._asdict() for role, style in styles.EDGES.items()},
        }

    def roles(self, shown: Scene) -> Json:
        return {
            "nodes": {self.nodes[n]: v.role for n, v in shown.nodes.items() if n in self.nodes},
            "edges": {self.edges[e]: role for e, role in shown.edges.items() if e in self.edges},
        }

    def type_indices(self, types: Sequence[str]) -> list[int]:
        return [self._type_index[name] for name in types]

    def detail(self, name: str, query: str) -> Json:
        entity_type, texts = self._contents.type_of(name), self._contents.observations_of(name)
        if query and len(texts) > _MOST_OBSERVATIONS:
            texts.sort(key=lambda text: not any(spans(text, query)))
        return {
            "name": list(_pieces(name, query)),
            "type": None if entity_type is None else list(_pieces(entity_type, query)),
            "observations": [list(_pieces(text, query)) for text in texts[:_MOST_OBSERVATIONS]],
            "more": max(0, len(texts) - _MOST_OBSERVATIONS),
        }

    def _place(self, part: Scene) -> None:
        lines = {name: labels.wrap(name) for name in part.nodes}
        sizes = {
            name: (5.7 * max(map(labels.columns, rows)) + 14, 11.5 * len(rows) + 7)
            for name, rows in lines.items()
        }
        page = layout.arrange(part, sizes, {}, lambda _: 0, aspect=1.75)
        for name in part.by_importance():
            (x, y), node = page.centres[name], part.nodes[name]
            self.nodes[name] = len(self.nodes)
            self._node_data.append(
                {
                    "name": shorten(name, 300),
                    "lines": lines[name],
                    "x": round(self._right + x, 1),
                    "y": round(y, 1),
                    "type": None
                    if node.entity_type is None
                    else self._type_index[node.entity_type],
                    "colour": self._colours.get(node.entity_type or "", styles.OTHER),
                    "ink": styles.ink_on(self._colours.get(node.entity_type or "", styles.OTHER)),
                }
            )
        self._right += page.width + 60
        self._link(list(part.edges))

    def _link(self, edges: list[Triple]) -> None:
        drawable = [edge for edge in edges if edge[0] in self.nodes and edge[1] in self.nodes]
        for (source, target, kind), bend in routes.bends(drawable).items():
            self.edges[source, target, kind] = len(self.edges)
            ends = {"source": self.nodes[source], "target": self.nodes[target]}
            self._edge_data.append({**ends, "label": shorten(kind, 24), "bend": bend})


def seen_after(calls: Sequence[Subgraph]) -> Scene:
    """What an agent has after several calls: each node and edge in the best role that any gave."""
    parts = [scene.of_result(call, with_hidden=True) for call in calls]
    order = ["faded", "missing", "outside", "hit"]
    everything = (item for part in parts for item in part.nodes.items())
    nodes = dict(sorted(everything, key=lambda item: order.index(item[1].role)))
    edges = {edge: "hidden" for part in parts for edge in part.edges}
    for edge in (e for part in parts for e, role in part.edges.items() if role != "hidden"):
        edges[edge] = "inside" if nodes[edge[0]].role == nodes[edge[1]].role else "boundary"
    return Scene("", "", nodes, edges)


def _pieces(text: str, query: str) -> Iterator[str]:
    """The text cut so that every second piece is a match."""
    position = 0
    for start, end in spans(text, query):
        yield from (visible(text[position:start]), visible(text[max(start, position) : end]))
        position = end
    yield visible(text[position:])
