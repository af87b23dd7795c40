"""The JSON sent to the browser once: every node and edge, identified by index, and the layout."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from matplotlib import colormaps
from matplotlib.colors import to_hex

from memkit.changes.chronology import Stamp
from memkit.graph.graph import Graph
from memkit.graph.records import Json, ObservationFact
from memkit.graph.summary import headline
from memkit.retrieval.rank import Ranking, unknown_words_remark, words_to_show
from memkit.retrieval.subgraph import Subgraph, selection_of, spans_in
from memkit.text.wording import count, shorten, visible
from memkit.tools.releases import RELEASES
from memkit.viz import geometry as routes, labels, layout, scene, styles
from memkit.viz.explorer.dates import Dates, day_of, is_known_by
from memkit.viz.layout import Components, Layout
from memkit.viz.scene import Scene
from memkit.viz.styles import COLOUR_MAP, Appearance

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


# The JSON sent to the browser after each action: roles, status, hits and selection.

# The server's search returns whole entities, so the list has only this many matching lines of each.
_MOST_MATCHING = 3


def greeting(graph: Graph) -> str:
    return f"{headline(graph)}. Type a query, or choose a node."


def answer_for(result: Subgraph, calls: list[Subgraph], drawing: Drawing) -> Json:
    """`result` is all that the calls have returned."""
    seen = scene.of_result(result, with_hidden=True)
    nodes, edges = Counter(n.role for n in seen.nodes.values()), Counter(seen.edges.values())
    status = (
        f"{scene.heading_of(calls[0])}: {nodes['hit']:,} returned, {nodes['outside']:,} outside, "
        f"{nodes['missing']:,} missing. Relations: {edges['inside']:,} inside, "
        f"{edges['boundary']:,} boundary, {edges['hidden']:,} hidden. "
        f"An estimated {result.tokens:,} tokens in {count(len(calls), 'call')}."
    )
    roles = {
        "nodes": {drawing.nodes[name]: node.role for name, node in seen.nodes.items()},
        "edges": {drawing.edges[edge]: role for edge, role in seen.edges.items()},
    }
    listed = dict(_listed(calls[0], drawing))
    hits: list[Json] = [
        {"node": drawing.nodes[name], "type": None, "lines": [], "more": 0} | listed.get(name, {})
        for name in dict.fromkeys(name for call in calls for name in call.hits)
    ]
    return {"status": status, "roles": roles, "hits": hits}


def about_ranking(result: Ranking) -> list[str]:
    words = words_to_show(result.unknown_words, result.query)
    remarks = [unknown_words_remark(words)] if words else []
    if result.more:
        remarks.append(f"The reply leaves out {count(result.more, 'matching observation')}.")
    return remarks if remarks or result.hits else ["Nothing fits."]


def detail(drawing: Drawing, name: str, search: Subgraph | None, day: str | None) -> Json:
    graph, dates = drawing.graph, drawing.dates
    mask, entity_type = graph.mask, graph.type_of(name)
    chosen = returned_lines(search).get(name, []) if isinstance(search, Ranking) else []

    def line(text: str, stamp: Stamp) -> Json:
        later = [
            {"node": drawing.nodes[fact.entity], "text": _shown(mask(fact.text)), "day": learned}
            for fact in dates.later(ObservationFact(name, text))
            if is_known_by(learned := dates.learned(fact), day)
        ]
        shown = {"text": _pieces(mask(text), search), "isReturned": text in chosen}
        return shown | {"day": day_of(stamp), "basis": stamp.basis, "later": later}

    return {
        "name": _pieces(mask(name), search),
        "type": None if entity_type is None else _pieces(mask(entity_type), search),
        "lines": [
            line(text, stamp)
            for row in graph.rows_named(name)
            for text, stamp in zip(
                graph.entity_records[row].observations, dates.stamps[row], strict=True
            )
            if is_known_by(day_of(stamp), day)
        ],
    }


def returned_lines(search: Subgraph) -> dict[str, list[str]]:
    texts: dict[str, list[str]] = defaultdict(list)
    for entity in selection_of(search).entities:
        texts[entity.name] += entity.observations
    return texts


def _listed(search: Subgraph, drawing: Drawing) -> Iterator[tuple[str, Json]]:
    """Give each hit its lines in the list: all that a ranking returned, or the first that match."""
    mask = drawing.graph.mask
    for name, texts in returned_lines(search).items():
        kind = _pieces(mask(drawing.graph.type_of(name) or ""), search)
        if isinstance(search, Ranking):
            days = [drawing.dates.learned(ObservationFact(name, text)) for text in texts]
            pieces, more = [_pieces(mask(text), search) for text in texts], 0
            lines = [{"text": text, "day": day} for text, day in zip(pieces, days, strict=True)]
        else:
            matching = [text for text in map(mask, texts) if any(spans_in(search, text))]
            lines = [{"text": _pieces(text, search)} for text in matching[:_MOST_MATCHING]]
            more = len(matching) - len(lines)
        yield name, {"type": kind if len(kind) > 1 else None, "lines": lines, "more": more}


def _pieces(text: str, search: Subgraph | None) -> list[str]:
    """Cut the text so that every second piece is a match."""
    pieces: list[str] = []
    position = 0
    for start, end in spans_in(search, text) if search else ():
        pieces += text[position:start], text[max(start, position) : end]
        position = end
    return [*map(_shown, pieces), _shown(text[position:])]


def _shown(text: str) -> str:
    """Escape what could mislead, but keep line breaks and tabs."""
    return "\n".join("\t".join(map(visible, line.split("\t"))) for line in text.split("\n"))
