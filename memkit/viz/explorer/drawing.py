"""The JSON that the explorer's scripts are sent: one picture, and then the answer to each action.

Stored text is masked before it is cut into the pieces that the browser marks. A day is an ISO date
in UTC, so that Python and the browser can both compare days as text.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import TypeVar

from matplotlib import colormaps
from matplotlib.colors import to_hex

from memkit.changes.chronology import Stamp, chronology
from memkit.changes.nearness import nearness
from memkit.graph.graph import Graph
from memkit.graph.records import Entity, Json, ObservationFact, RelationFact
from memkit.retrieval.rank import Ranking, unknown_words_remark, words_to_show
from memkit.retrieval.subgraph import Subgraph
from memkit.text.wording import count, shorten, visible
from memkit.tools.releases import RELEASES
from memkit.viz import geometry, labels, layout, scene, styles
from memkit.viz.layout import Components, Layout
from memkit.viz.scene import Scene
from memkit.viz.styles import COLOUR_MAP, Appearance

T = TypeVar("T")

# At most this many are laid out. The browser adds any other node when a result needs it.
_MOST_NODES = 2000
_MOST_EDGES = 8000
_BY_TOPIC_ABOVE = 80
_ASPECT = 1.2
# The width of a letter and the height of a line, at the size at which the canvas draws names.
_LETTER, _LINE = 5.7, 11.5

# The server's search returns whole entities, so the list has only this many matching lines of each.
_MOST_MATCHING = 3


class Drawing:
    """A memory as the browser knows it: nodes, most important first, edges and types, by index.

    Names and types are looked up as they are stored, and sent as they are masked.
    """

    def __init__(self, graph: Graph, appearance: Appearance) -> None:
        self.graph, self.dates = graph, Dates(graph)
        whole = scene.of_graph(graph)
        self.names = whole.by_importance()
        self.nodes = _numbered(self.names)
        self.edges = _numbered(whole.edges)
        self.type_names = [name for name, _ in graph.type_counts.most_common()]
        self.types = _numbered(self.type_names)
        types = list(map(graph.mask, self.type_names))
        self.picture = _picture(whole.styled(appearance), types) | self.dates.to_json()

    def seen_after(self, calls: list[Subgraph], result: Subgraph) -> Json:
        """Give the status, roles and hits. `result` is all the calls in one."""
        seen = scene.of_result(result, with_hidden=True)
        nodes = Counter(node.role for node in seen.nodes.values())
        # A relation that is stored twice is one line, but the reply has it twice.
        relations = [*result.selection.relations, *result.selection.hidden]
        edges = Counter(seen.edges[relation.triple()] for relation in relations)
        heading = scene.heading_of(calls[0])
        status = (
            f"{heading}: {nodes['hit']:,} returned, {nodes['outside']:,} outside, "
            f"{nodes['missing']:,} missing. Relations: {edges['inside']:,} inside, "
            f"{edges['boundary']:,} boundary, {edges['hidden']:,} hidden. "
            f"An estimated {result.tokens:,} tokens in {count(len(calls), 'call')}."
        )
        roles = {
            "nodes": {self.nodes[name]: node.role for name, node in seen.nodes.items()},
            "edges": {self.edges[edge]: role for edge, role in seen.edges.items()},
            "fans": {
                self.nodes[hit]: sorted(self.nodes[name] for name in fan)
                for hit, fan in seen.fans().items()
            },
        }
        listed = dict(self._listed(calls[0]))
        hits: list[Json] = [
            {"node": self.nodes[name], "type": None, "lines": [], "more": 0} | listed.get(name, {})
            for name in dict.fromkeys(name for call in calls for name in call.hits)
        ]
        return {"status": status, "roles": roles, "hits": hits}

    def detail(self, name: str, search: Subgraph | None, day: str | None) -> Json:
        """Give all that the panel shows of the selected entity, as it stood on a day."""
        graph, dates = self.graph, self.dates
        mask, entity_type = graph.mask, graph.type_of(name)
        chosen = returned_lines(search).get(name, []) if isinstance(search, Ranking) else []

        def line(text: str, stamp: Stamp) -> Json:
            later = [
                {"node": self.nodes[fact.entity], "text": _shown(mask(fact.text)), "day": learned}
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

    def _listed(self, search: Subgraph) -> Iterator[tuple[str, Json]]:
        """Give each hit its lines: all that a ranking returned, or the first that match."""
        mask = self.graph.mask
        for name, texts in returned_lines(search).items():
            kind = _pieces(mask(self.graph.type_of(name) or ""), search)
            if isinstance(search, Ranking):
                days = [self.dates.learned(ObservationFact(name, text)) for text in texts]
                pieces, more = [_pieces(mask(text), search) for text in texts], 0
                lines = [{"text": text, "day": day} for text, day in zip(pieces, days, strict=True)]
            else:
                matching = [
                    text
                    for text in map(mask, texts)
                    if any(search.find_spans(text, search.query or ""))
                ]
                lines = [{"text": _pieces(text, search)} for text in matching[:_MOST_MATCHING]]
                more = len(matching) - len(lines)
            yield name, {"type": kind if len(kind) > 1 else None, "lines": lines, "more": more}


def greeting(graph: Graph) -> str:
    return f"{scene.caption_of(graph)}. Type a query, or choose a node."


def about_ranking(result: Ranking) -> list[str]:
    words = words_to_show(result.unknown_words, result.query)
    remarks = [unknown_words_remark(words)] if words else []
    if result.more:
        remarks.append(f"The reply leaves out {count(result.more, 'matching observation')}.")
    return remarks if remarks or result.hits else ["Nothing fits."]


def returned_lines(search: Subgraph) -> dict[str, list[str]]:
    texts: dict[str, list[str]] = defaultdict(list)
    for entity in search.selection.entities:
        texts[entity.name] += entity.observations
    return texts


def _numbered(items: Iterable[T]) -> dict[T, int]:
    return {item: index for index, item in enumerate(items)}


def _picture(whole: Scene, type_names: list[str]) -> Json:
    names, topics, appearance = whole.by_importance(), whole.by_topic(), whole.appearance
    nodes, types = _numbered(names), _numbered(type_names)
    topic_of = {name: index for index, members in enumerate(topics.values()) for name in members}
    lines = labels.told_apart({name: labels.wrap(name) for name in names})
    briefs = labels.briefs_of(names)
    uses = Counter(briefs.values())
    page = _arrange(whole.core(_MOST_NODES, _MOST_EDGES), lines)
    bends = geometry.bends(whole.edges)

    def node_json(name: str) -> Json:
        node, colour = whole.nodes[name], appearance.colour_of(name)
        centre = page.centres.get(name)
        place = {"x": round(centre[0], 1), "y": round(centre[1], 1)} if centre else {}
        return {
            **place,
            "name": shorten(name, 300),
            "type": None if node.entity_type is None else types[node.entity_type],
            "hub": node.role == "hub",
            "colour": colour,
            "ink": styles.ink_on(colour),
            "size": appearance.sizes.get(name, 1),
            "lines": lines[name],
            "brief": [briefs[name]] if uses[briefs[name]] == 1 else lines[name],
            "topic": topic_of[name],
        }

    def edge_json(edge: RelationFact) -> Json:
        return {
            "source": nodes[edge.source],
            "target": nodes[edge.target],
            "bend": bends[edge],
            "kind": shorten(edge.relation_type, 120),
            "label": shorten(edge.relation_type, 24),
        }

    return {
        "nodes": list(map(node_json, names)),
        "edges": list(map(edge_json, whole.edges)),
        "panels": [
            {"title": shorten(title), "x": left, "y": top, "width": width, "height": height}
            for title, left, top, width, height in page.panels
        ],
        "width": page.width,
        "topics": list(map(shorten, topics)),
        "types": [shorten(name, 40) or "no type" for name in types],
        "leastFan": scene.LEAST_FAN,
        "usual": {"share": scene.USUAL_SHARE, "least": scene.LEAST_USUAL},
        "releases": list(RELEASES),
        "legend": appearance.legend(whole.graph.first_row),
        "colourBar": appearance.colour_scale and _colour_bar(appearance.colour_scale),
        "sizeCaption": appearance.size_caption(),
        "nodeStyles": {role: style._asdict() for role, style in styles.NODES.items()},
        "edgeStyles": {role: style._asdict() for role, style in styles.EDGES.items()},
    }


def _colour_bar(scale: styles.Scale) -> Json:
    shades = [to_hex(colormaps[COLOUR_MAP](step / 8)) for step in range(9)]
    low, high = f"{scale.low:,.6g}", f"{scale.high:,.6g}"
    return {"title": scale.title, "low": low, "high": high, "shades": shades}


def _arrange(part: Scene, lines: dict[str, list[str]]) -> Layout:
    def size(name: str) -> geometry.Point:
        scale, columns = part.appearance.sizes.get(name, 1), max(map(labels.columns, lines[name]))
        return (_LETTER * columns + 14) * scale, (_LINE * len(lines[name]) + 7) * scale

    components = Components({name: size(name) for name in part.nodes}, part.edges, {}, seed=0)
    # Boxes fill about a fifth of a page; the rest is for edges and gaps.
    area = 5 * sum(width * height for width, height in components.sizes.values())
    width = max((area * _ASPECT) ** 0.5, 900)
    if len(part.nodes) <= _BY_TOPIC_ABOVE:
        return layout.arrange(part, components, lambda _: 0, width, _ASPECT)
    topics = part.by_topic()
    columns = min(len(topics), 3 if len(topics) < 10 else 4)
    return layout.arrange_by_topic(topics, components, width, columns)


def _pieces(text: str, search: Subgraph | None) -> list[str]:
    """Cut the text so that every second piece is a match."""
    pieces: list[str] = []
    position = 0
    for start, end in search.find_spans(text, search.query or "") if search else ():
        pieces += text[position:start], text[max(start, position) : end]
        position = end
    return [*map(_shown, pieces), _shown(text[position:])]


def _shown(text: str) -> str:
    """Escape what could mislead, but keep line breaks and tabs."""
    return "\n".join("\t".join(map(visible, line.split("\t"))) for line in text.split("\n"))


# The first of the later lines that `related` gives.
_MOST_LATER, _LEAST_SIMILARITY = 3, 0.12
# An exported page compares every line with every other, which takes seconds at this many.
_MOST_COMPARED = 5000


def day_of(stamp: Stamp) -> str | None:
    return stamp.day or None


def is_known_by(learned: str | None, day: str | None) -> bool:
    """Tell whether a line is shown on a day. One with no date may be of any age, so it stays."""
    return learned is None or day is None or learned <= day


class Dates:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._chronology = chronology(graph)
        stamps = iter(self._chronology.stamps)
        #: For each row of the entities, the stamp of each observation.
        self.stamps = [list(islice(stamps, len(e.observations))) for e in graph.entity_records]
        self._finds_later = graph.observation_count <= _MOST_COMPARED

    def to_json(self) -> Json:
        """Give the slider its days, each with the number of lines learned on it."""
        lines = Counter(map(day_of, self._chronology.stamps))
        undated = lines.pop(None, 0)
        return {"days": sorted(lines.items()), "undated": undated, "findsLater": self._finds_later}

    def learned(self, fact: ObservationFact) -> str | None:
        return day_of(self._chronology.stamp_of[fact])

    def later(self, fact: ObservationFact) -> list[ObservationFact]:
        if not self._finds_later:
            return []
        found = nearness(self._graph).later(fact, _MOST_LATER, _LEAST_SIMILARITY)
        return [neighbour.fact for neighbour in found if neighbour.when == "later"]

    def entity_on(self, row: int, day: str) -> Entity | None:
        """Return an entity without its later lines, or None if it has only such lines."""
        entity, stamps = self._graph.entity_records[row], self.stamps[row]
        lines = zip(entity.described_observations(), stamps, strict=True)
        kept = [line for line, stamp in lines if is_known_by(day_of(stamp), day)]
        if len(kept) == len(stamps):
            return entity
        return entity.with_observations(kept) if kept else None

    def memory_on(self, day: str) -> Graph:
        """Leave out what was learned later. A relation has no date, and goes only with an end."""
        whole = self._graph
        entities = [e for row in range(len(self.stamps)) if (e := self.entity_on(row, day))]
        absent = whole.first_row.keys() - {entity.name for entity in entities}
        relations = [r for r in whole.relation_records if absent.isdisjoint((r.source, r.target))]
        return replace(whole.changed(entities, relations), note_records=())
