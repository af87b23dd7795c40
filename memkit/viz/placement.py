"""A scene made ready to draw: labels measured, nodes placed, edges routed.

Everything is measured as if names were 9 points high. The figure scales it to the font size.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from memkit.graph.records import RelationFact
from memkit.text.wording import count, shorten
from memkit.viz import geometry, labels, layout
from memkit.viz.fonts import missing_glyph_note, width_of
from memkit.viz.geometry import Floats, NoRoom, Point
from memkit.viz.layout import MARGIN, Components, Layout
from memkit.viz.scene import Scene

NAME_SIZE, SMALL_SIZE = 9.0, 8.0
_LINE_HEIGHT = 11.5
_DOT = 9.0

_MOST_NODES, _MOST_EDGES = 300, 900
_BY_TOPIC_ABOVE = 50
_ALL_NAMED_UP_TO, _NAMED_BEYOND_THAT = 80, 48
_RELATIONS_LABELLED_UP_TO = 60
_HIGHLIGHTED_UP_TO = 30
# Two columns of topics need a page at least this wide.
_TWO_COLUMNS = 560
# The largest share of the space that nodes may cover. Edges and their labels need the rest.
_FULLEST, _FULLEST_WITH_RELATION_LABELS = 0.55, 0.2


class Options(NamedTuple):
    """What the caller of `plot` asked for."""

    pos: Mapping[str, Sequence[float]] | None
    relation_labels: bool | None
    seed: int


class Detail(NamedTuple):
    """How much is shown."""

    nodes: int = _MOST_NODES
    #: How many nodes are named, if not the usual number.
    named: int | None = None
    label_width: int = 22
    relation_labels: bool = True


class NodeLabel(NamedTuple):
    text: str
    size: float
    bold: bool


@dataclass(frozen=True)
class Placement:
    scene: Scene
    layout: Layout
    names: dict[str, NodeLabel]
    sizes: dict[str, Point]
    routes: dict[RelationFact, Floats]
    #: Edges between topics that are drawn pale, since the long lines would drown the short ones.
    pale: set[RelationFact]
    relation_labels: dict[RelationFact, tuple[str, Point]]
    unplaced_labels: int
    #: The left, top, right and bottom of everything drawn.
    bounds: tuple[float, float, float, float]
    #: What was left out, in words.
    omissions: str


def ever_less_detail(scene: Scene) -> Iterator[Detail]:
    """Yield ways to show a scene in a space too small for all of it, the fullest first."""
    named = nodes = min(len(scene.nodes), _MOST_NODES)
    while nodes:
        yield Detail(nodes, min(named, _NAMED_BEYOND_THAT), label_width=13, relation_labels=False)
        named = named * 3 // 4
        nodes = min(nodes, 10 * named) if named else nodes // 2


def place(whole: Scene, options: Options, room: Point, detail: Detail) -> Placement:
    """Lay a scene out in `room`, whose height may be infinite. Raise NoRoom if it does not fit."""
    width, height = room
    scene = whole.core(detail.nodes, min(_MOST_EDGES, 3 * detail.nodes + 20))
    by_topic = len(scene.nodes) > _BY_TOPIC_ABOVE and options.pos is None
    topics = scene.by_topic() if by_topic else {}
    names = _labels(scene, topics, detail)
    sizes = {
        name: _size(names.get(name), scene.appearance.sizes.get(name, 1)) for name in scene.nodes
    }
    topic_of = {name: title for title, members in topics.items() for name in members}
    crossings = {
        edge for edge in scene.edges if topic_of.get(edge.source) != topic_of.get(edge.target)
    }
    texts = _relation_texts(scene, options.relation_labels, detail, names, crossings)
    label_sizes = {
        edge: (width_of(text, SMALL_SIZE) + 3, SMALL_SIZE + 3) for edge, text in texts.items()
    }

    bends = geometry.bends(scene.edges)
    padded = _with_room_for_loops(sizes, bends, label_sizes)
    components = Components(padded, scene.edges, label_sizes, options.seed)
    fullest = _FULLEST_WITH_RELATION_LABELS if texts and not options.relation_labels else _FULLEST
    if sum(w * h for w, h in components.sizes.values()) > fullest * width * height:
        raise NoRoom
    page = _arrange(scene, topics, components, options, room)
    crossings = crossings if page.panels else set()
    paths = geometry.route_all(bends, page.centres, sizes, straight=crossings)
    places = geometry.place_labels(paths, label_sizes, page.centres, sizes)

    named = len(scene.nodes) if scene.appearance.labels_are_chosen else len(names)
    types = (node.entity_type or "" for node in scene.nodes.values())
    written = [*(label.text for label in names.values()), *texts.values(), *topics, *types]
    return Placement(
        scene=scene,
        layout=page,
        names=names,
        sizes=sizes,
        routes=paths,
        pale=crossings - _highlighted(scene),
        relation_labels={edge: (texts[edge], at) for edge, at in places.items()},
        unplaced_labels=len(texts) - len(places),
        bounds=_bounds(page, paths, places, label_sizes),
        omissions=f"{_omissions(whole, scene, named)} {missing_glyph_note(written)}".strip(),
    )


def _arrange(
    scene: Scene,
    topics: dict[str, list[str]],
    components: Components,
    options: Options,
    room: Point,
) -> Layout:
    width, height = room
    if options.pos is not None:
        page = layout.from_positions(options.pos, components, width)
        while page.height > height and width > room[0] / 4:
            width *= 0.85  # a smaller scale keeps the caller's proportions, as squeezing would not
            page = layout.from_positions(options.pos, components, width)
    else:
        if topics:
            columns = 2 if width > _TWO_COLUMNS else 1
            page = layout.arrange_by_topic(topics, components, width, columns)
            if page.height <= height:
                return page
        aspect = 1.7 if math.isinf(height) else width / height
        page = layout.arrange(scene, components, _heading_width, width, aspect)
    return page if page.height <= height else components.squeezed(page.centres, room)


def _labels(scene: Scene, topics: dict[str, list[str]], detail: Detail) -> dict[str, NodeLabel]:
    appearance = scene.appearance
    texts = {name: name for name in scene.nodes} if appearance.labels is None else appearance.labels
    folds = {name: f"{n.fan_size:,} outside" for name, n in scene.nodes.items() if n.fan_size}
    ranked = [name for name in scene.by_importance() if name in texts]
    names_all = appearance.labels_are_chosen or len(ranked) <= _ALL_NAMED_UP_TO
    focus = [name for name in ranked if scene.is_focus(name) or name in folds]
    most = len(ranked) if names_all else len(focus) + _NAMED_BEYOND_THAT
    if detail.named is not None:
        most = min(most, detail.named)
    # Half of the labels go to the most important nodes, and half round-robin to the topics.
    in_turn = (name for row in zip_longest(*topics.values()) for name in row if name in texts)
    named = list(dict.fromkeys([*focus, *ranked[: most // 2], *in_turn, *ranked]))[:most]
    most_lines = 3 if len(named) <= 30 else 2

    def lines(name: str) -> list[str]:
        former = scene.nodes[name].former_name
        if former is None or texts[name] != name:
            return labels.wrap(texts[name], detail.label_width, most_lines)
        return labels.wrap_renamed(name, former, detail.label_width, most_lines)

    wrapped = {name: lines(name) for name in named if name not in folds}
    if appearance.labels is None:
        wrapped = labels.told_apart(wrapped, detail.label_width)
    return {
        name: NodeLabel(
            folds.get(name) or "\n".join(wrapped[name]),
            NAME_SIZE * appearance.sizes.get(name, 1),
            bold=scene.nodes[name].role == "hub",
        )
        for name in named
    }


def _size(label: NodeLabel | None, factor: float) -> Point:
    if label is None:
        return (_DOT * factor**2,) * 2
    lines = label.text.split("\n")
    width = max(width_of(line, label.size, label.bold) for line in lines)
    return width + 12, len(lines) * _LINE_HEIGHT * factor + 6


def _heading_width(heading: str) -> float:
    return width_of(heading, SMALL_SIZE) + MARGIN


def _highlighted(scene: Scene) -> set[RelationFact]:
    """The edges of a result or a change, if they are few enough to stand out from the rest."""
    edges = {edge for edge, role in scene.edges.items() if role not in ("relation", "faded")}
    return edges if len(edges) <= _HIGHLIGHTED_UP_TO else set()


def _relation_texts(
    scene: Scene,
    wanted: bool | None,
    detail: Detail,
    names: Mapping[str, NodeLabel],
    crossings: set[RelationFact],
) -> dict[RelationFact, str]:
    edges = [edge for edge, role in scene.edges.items() if role != "faded" and edge.relation_type]
    if wanted is None:
        edges = [edge for edge in edges if edge.relation_type != scene.usual_type]
        wanted = detail.relation_labels and len(edges) <= _RELATIONS_LABELLED_UP_TO
        edges = [e for e in edges if e.source in names and e.target in names and e not in crossings]
    return {edge: shorten(edge.relation_type, 24) for edge in edges} if wanted else {}


def _with_room_for_loops(
    sizes: Mapping[str, Point],
    bends: Mapping[RelationFact, float],
    label_sizes: Mapping[RelationFact, Point],
) -> dict[str, Point]:
    padded = dict(sizes)
    for edge, rise in bends.items():
        if (name := edge.source) == edge.target:
            width, height = label_sizes.get(edge, (0, 0))
            tall = sizes[name][1] + 2 * (rise + height)
            padded[name] = max(padded[name][0], width, rise + 8), max(padded[name][1], tall)
    return padded


def _bounds(
    page: Layout,
    paths: Mapping[RelationFact, Floats],
    label_places: Mapping[RelationFact, Point],
    label_sizes: Mapping[RelationFact, Point],
) -> tuple[float, float, float, float]:
    """A bent edge or a label may reach beyond the nodes."""
    corners = [at + np.outer((-0.5, 0.5), label_sizes[edge]) for edge, at in label_places.items()]
    points = np.vstack([np.array([(0, 0), (page.width, page.height)]), *paths.values(), *corners])
    (left, top), (right, bottom) = points.min(axis=0), points.max(axis=0)
    return left, top, right, bottom


def _omissions(whole: Scene, drawn: Scene, named: int) -> str:
    remarks = []
    if drawn is not whole:
        remarks.append(
            f"Showing the most connected part: {len(drawn.nodes):,} of "
            f"{count(len(whole.nodes), 'node')} and {len(drawn.edges):,} of "
            f"{count(len(whole.edges), 'relation')}."
        )
    if named < len(drawn.nodes):
        remarks.append(f"{named} of {len(drawn.nodes)} nodes are named.")
    return " ".join(remarks)
