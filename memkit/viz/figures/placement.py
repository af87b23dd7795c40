"""A scene made ready to draw: labels measured, nodes placed, edges routed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from memkit.graph.records import Triple
from memkit.text.words import count, shorten
from memkit.viz import labels, layout
from memkit.viz.figures.fonts import width_of
from memkit.viz.layout import routes
from memkit.viz.layout.geometry import Floats
from memkit.viz.layout.packing import Layout, Point
from memkit.viz.scene import Scene

NAME_SIZE, SMALL_SIZE = 9.0, 7.5
LINE_HEIGHT = 11.5
DOT = (9.0, 9.0)

MOST_NODES, MOST_EDGES = 300, 900
ALL_NAMED_UP_TO, NAMED_BEYOND_THAT = 100, 70
RELATIONS_LABELLED_UP_TO = 60


@dataclass(frozen=True)
class Placement:
    scene: Scene
    layout: Layout
    names: dict[str, str]
    sizes: dict[str, Point]
    routes: dict[Triple, Floats]
    relation_labels: dict[Triple, tuple[str, Point]]
    #: The left, top, right and bottom of everything drawn.
    bounds: tuple[float, float, float, float]
    #: What was left out, in words.
    omissions: list[str]


def prepare(
    whole: Scene,
    pos: Mapping[str, Sequence[float]] | None,
    label_relations: bool | None,
    aspect: float,
    seed: int,
) -> Placement:
    scene = whole.core(MOST_NODES, MOST_EDGES)
    names = _names(scene)
    sizes = {name: _size(names[name]) if name in names else DOT for name in scene.nodes}
    texts = _relation_texts(scene, label_relations)
    widths = {text: width_of(text, SMALL_SIZE) + 3 for text in set(texts.values())}
    label_sizes = {edge: (widths[text], SMALL_SIZE + 3) for edge, text in texts.items()}

    bends = routes.bends(scene.edges)
    claims = _with_room_for_loops(sizes, bends, label_sizes)
    if pos is None:
        page = layout.arrange(scene, claims, label_sizes, _heading_width, aspect, seed)
    else:
        page = layout.from_positions(pos, claims)
    paths = routes.route_all(bends, page.centres, sizes)
    places = routes.place_labels(paths, label_sizes, page.centres, sizes)

    extremes = [np.array([(0, 0), (page.width, page.height)]), *paths.values()]
    extremes += [places[e] + np.outer((-0.5, 0.5), label_sizes[e]) for e in places]
    points = np.vstack(extremes)
    (left, top), (right, bottom) = points.min(axis=0), points.max(axis=0)
    return Placement(
        scene,
        page,
        names,
        sizes,
        paths,
        {edge: (texts[edge], place) for edge, place in places.items()},
        (left, top, right, bottom),
        _omissions(whole, scene, len(names), len(texts) - len(places)),
    )


def _names(scene: Scene) -> dict[str, str]:
    named = scene.by_importance()
    if len(named) > ALL_NAMED_UP_TO:
        named = named[:NAMED_BEYOND_THAT]
    most_lines = 3 if len(named) <= 30 else 2
    return {name: "\n".join(labels.wrap(name, most_lines=most_lines)) for name in named}


def _size(label: str) -> Point:
    lines = label.split("\n")
    return max(width_of(line, NAME_SIZE) for line in lines) + 14, len(lines) * LINE_HEIGHT + 7


def _heading_width(heading: str) -> float:
    return width_of(heading, SMALL_SIZE) + layout.MARGIN


def _relation_texts(scene: Scene, wanted: bool | None) -> dict[Triple, str]:
    edges = [edge for edge, role in scene.edges.items() if role != "faded" and edge[2]]
    if wanted is None:
        wanted = len(edges) <= RELATIONS_LABELLED_UP_TO
    return {edge: shorten(edge[2], 24) for edge in edges} if wanted else {}


def _with_room_for_loops(
    sizes: Mapping[str, Point], bends: Mapping[Triple, float], label_sizes: Mapping[Triple, Point]
) -> dict[str, Point]:
    claims = dict(sizes)
    for edge, rise in bends.items():
        if (name := edge[0]) == edge[1]:
            width, height = label_sizes.get(edge, (0, 0))
            tall = sizes[name][1] + 2 * (rise + height)
            claims[name] = max(claims[name][0], width, rise + 8), max(claims[name][1], tall)
    return claims


def _omissions(whole: Scene, drawn: Scene, named: int, unplaced: int) -> list[str]:
    remarks = []
    if drawn is not whole:
        remarks.append(
            f"Showing the most connected part: {len(drawn.nodes):,} of "
            f"{count(len(whole.nodes), 'node')} and {len(drawn.edges):,} of "
            f"{count(len(whole.edges), 'relation')}."
        )
    if named < len(drawn.nodes):
        remarks.append(f"{named} nodes are named.")
    if unplaced:
        remarks.append(f"No room for {count(unplaced, 'relation label')}.")
    return remarks
