"""The JSON sent to the browser once: every node and edge, identified by index, and the layout."""

import re
from collections import Counter

from matplotlib import colormaps
from matplotlib.colors import to_hex

from memkit.graph.graph import Graph
from memkit.graph.records import Json
from memkit.text.wording import shorten
from memkit.tools.releases import RELEASES
from memkit.viz import labels, layout, scene, styles
from memkit.viz.appearance import COLOUR_MAP, Appearance
from memkit.viz.explorer.dates import Dates
from memkit.viz.layout import routes
from memkit.viz.layout.arranging import Layout
from memkit.viz.layout.components import Components
from memkit.viz.scene import Scene

# At most this many are laid out. The browser adds any other node when a result needs it.
_MOST_NODES = 2000
_MOST_EDGES = 8000
_BY_TOPIC_ABOVE = 80
_ASPECT = 1.2
# In a crowded result, a name is cut to one line of about this many letters.
_BRIEF_WIDTH = 14
# A prefix, such as "src/app/", tells little once this many names have it.
_COMMON_PREFIX = 4
_END_OF_PREFIX = re.compile(r"[._:/\\ -]+(?=\w{3})")
# The width of a letter and the height of a line, at the size at which the canvas draws names.
_LETTER, _LINE = 5.7, 11.5


class Drawing:
    """Numbers the nodes, most important first, and the edges and types."""

    def __init__(self, graph: Graph, appearance: Appearance) -> None:
        self.graph, self.dates = graph, Dates(graph)
        stored = scene.of_graph(graph)
        # Names and types are looked up as they are stored, and drawn as they are masked.
        self._mask = graph.mask
        self._whole = stored.masked_by(self._mask)
        self._appearance = appearance.masked_by(self._mask)
        self.names = stored.by_importance()
        self.nodes = {name: index for index, name in enumerate(self.names)}
        self.edges = {edge: index for index, edge in enumerate(stored.edges)}
        self.type_names = [name for name, _ in graph.type_counts.most_common()]
        self.types = {name: index for index, name in enumerate(self.type_names)}

    def to_json(self) -> Json:
        topics = self._whole.by_topic()
        topic_of = {name: index for index, names in enumerate(topics.values()) for name in names}
        names, edges = self._whole.by_importance(), self._whole.edges
        nodes = {name: index for index, name in enumerate(names)}
        types = {name: index for index, name in enumerate(map(self._mask, self.type_names))}
        lines = {name: labels.wrap(name) for name in names}
        page = self._arrange(self._whole.core(_MOST_NODES, _MOST_EDGES), lines)
        briefs = _briefs(names)
        bends = routes.bends(edges)
        return {
            "nodes": [
                self._node(name, page, types)
                | {"lines": lines[name], "brief": briefs[name], "topic": topic_of[name]}
                for name in names
            ],
            "edges": [
                {"source": nodes[e.source], "target": nodes[e.target], "bend": bends[e]}
                | {"kind": shorten(e.relation_type, 120), "label": shorten(e.relation_type, 24)}
                for e in edges
            ],
            "panels": [
                {"title": shorten(p.title), "x": p.left, "y": p.top}
                | {"width": p.width, "height": p.height}
                for p in page.panels
            ],
            "width": page.width,
            "topics": list(map(shorten, topics)),
            "types": [shorten(name, 40) or "no type" for name in types],
            "releases": list(RELEASES),
            **self.dates.to_json(),
            **self._legend(),
        }

    def _node(self, name: str, page: Layout, types: dict[str, int]) -> Json:
        node, colour = self._whole.nodes[name], self._appearance.colour_of(name)
        place = dict(zip("xy", (round(at, 1) for at in page.centres.get(name, ())), strict=False))
        return place | {
            "name": shorten(name, 300),
            "type": None if node.entity_type is None else types[node.entity_type],
            "hub": node.role == "hub",
            "colour": colour,
            "ink": styles.ink_on(colour),
            "size": self._appearance.sizes.get(name, 1),
        }

    def _legend(self) -> Json:
        scale, bar = self._appearance.colour_scale, None
        if scale:
            shades = [to_hex(colormaps[COLOUR_MAP](step / 8)) for step in range(9)]
            low, high = f"{scale.low:,.6g}", f"{scale.high:,.6g}"
            bar = {"title": scale.title, "low": low, "high": high, "shades": shades}
        return {
            "legend": self._appearance.legend(self._whole.graph.first_row),
            "colourBar": bar,
            "sizeCaption": self._appearance.size_caption(),
            "nodeStyles": {role: style._asdict() for role, style in styles.NODES.items()},
            "edgeStyles": {role: style._asdict() for role, style in styles.EDGES.items()},
        }

    def _arrange(self, part: Scene, lines: dict[str, list[str]]) -> Layout:
        sizes = {}
        for name in part.nodes:
            scale, columns = self._appearance.sizes.get(name, 1), map(labels.columns, lines[name])
            sizes[name] = (
                (_LETTER * max(columns) + 14) * scale,
                (_LINE * len(lines[name]) + 7) * scale,
            )
        components = Components(sizes, part.edges, {}, seed=0)
        # Boxes fill about a fifth of a page; the rest is for edges and gaps.
        area = 5 * sum(width * height for width, height in components.sizes.values())
        width = max((area * _ASPECT) ** 0.5, 900)
        if len(part.nodes) <= _BY_TOPIC_ABOVE:
            return layout.arrange(part, components, lambda _: 0, width, _ASPECT)
        topics = part.by_topic()
        columns_of_topics = min(len(topics), 3 if len(topics) < 10 else 4)
        return layout.arrange_by_topic(topics, components, width, columns_of_topics)


def _briefs(names: list[str]) -> dict[str, list[str]]:
    """Cut each name to one line. A long one first loses its folder, or a prefix that many have.

    >>> names = [f"shop.payments.methods.card_{n}" for n in range(4)]
    >>> _briefs(names)[names[0]]
    ['…card_0']

    Names that would then read alike keep other words, if those tell them apart.

    >>> names = [f"{who}, session 1{n}" for who in ("Caroline", "Melanie") for n in range(4)]
    >>> _briefs(names)[names[0]]
    ['Caroline, …10']
    """
    prefixes = {n: [n[: end.end()] for end in _END_OF_PREFIX.finditer(n[:200])] for n in names}
    uses = Counter(prefix for of_name in prefixes.values() for prefix in of_name)

    def telling_part(name: str) -> str:
        common = [p for p in prefixes[name] if uses[p] >= _COMMON_PREFIX or p.endswith("/")]
        is_long = labels.columns(name) > _BRIEF_WIDTH + 4
        return "…" + name.removeprefix(common[-1]) if common and is_long else name

    def ending(name: str) -> str:
        return "…" + name.removeprefix(prefixes[name][-2]) if len(prefixes[name]) > 1 else name

    def line(text: str) -> str:
        return labels.wrap(text, _BRIEF_WIDTH, most_lines=1)[0]

    briefs = {name: line(telling_part(name)) for name in names}
    for part in (ending, str):
        taken = Counter(briefs.values())
        others = {name: line(part(name)) for name in names if taken[briefs[name]] > 1}
        taken.update(others.values())
        briefs |= {name: other for name, other in others.items() if taken[other] == 1}
    return {name: [brief] for name, brief in briefs.items()}
