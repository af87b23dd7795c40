"""Where each node of a scene goes. Units are points, and y grows downwards.

networkx's layouts treat nodes as points, which piles the labels of a real memory on top of each
other. Here a node is a box the size of its label, and no two boxes overlap. There are four steps:

1. `stress.py` places each connected component alone, so that distance on the page follows distance
   in the graph.
2. `geometry.without_overlaps` moves boxes that still collide to the nearest free place, hubs first.
3. `untangle.py` nudges nodes until few edges cross or run through a label.
4. `packing.py` arranges the components on the page, with the entities that have no relation below.

`routes.py` then finds each edge's path between the boxes. Random choices are seeded, and work is
bounded by count and not by time, so a graph always gets the same picture.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

import networkx as nx
import numpy as np

from memkit.errors import UsageError
from memkit.graph.records import Triple
from memkit.text.words import quoted_listing, shorten
from memkit.viz.layout import stress
from memkit.viz.layout.geometry import Floats, without_overlaps
from memkit.viz.layout.packing import Block, Layout, Point, ShelfGroup, pack
from memkit.viz.layout.untangle import Untangler
from memkit.viz.scene import Scene

# Clear space around each node.
MARGIN = 5.0
# The width and height that an edge needs between two nodes for its arrowhead to show.
_ARROW_ROOM = (14.0, 14.0)
# Removing overlaps compares every pair of nodes, which is too slow in a larger component.
_LARGEST_SEPARATED = 400


def arrange(
    scene: Scene,
    sizes: Mapping[str, Point],
    label_sizes: Mapping[Triple, Point],
    heading_width: Callable[[str], float],
    aspect: float = 1.6,
    seed: int = 0,
) -> Layout:
    """Lay out each component alone, pack them, and shelve the isolated entities by type."""
    padded = {name: (w + 2 * MARGIN, h + 2 * MARGIN) for name, (w, h) in sizes.items()}
    network: nx.Graph[str] = nx.Graph()
    for edge in scene.edges:
        width, height = label_sizes.get(edge, (0, 0))
        earlier = network.get_edge_data(*edge[:2], default={"room": (0, 0)})["room"]
        # A label needs a little more than its own size, most of all above and below.
        room = np.maximum(earlier, np.add(_ARROW_ROOM, (width * 1.1, height * 1.8)))
        network.add_edge(*edge[:2], room=room)
    order = {name: index for index, name in enumerate(scene.nodes)}
    blocks = [
        _component(network, sorted(part, key=order.__getitem__), padded, seed)
        for part in nx.connected_components(network)
    ]
    by_type = defaultdict(list)
    for name, node in scene.nodes.items():
        if name not in network:
            by_type[shorten(node.entity_type or "no type", 28)].append(name)
    groups = sorted(by_type.items(), key=lambda group: -len(group[1]))
    shelf = [ShelfGroup(heading, heading_width(heading), names) for heading, names in groups]
    return pack(blocks, shelf, padded, aspect)


def from_positions(pos: Mapping[str, Sequence[float]], sizes: Mapping[str, Point]) -> Layout:
    """Scale a caller's positions until the labels fit. Any that still collide move aside."""
    names = list(sizes)
    if absent := [name for name in names if name not in pos]:
        raise UsageError(f"pos has no place for {quoted_listing(absent)}. Give one for each node.")
    try:
        points = np.array([pos[name] for name in names], dtype=float).reshape(len(names), 2)
    except (TypeError, ValueError):
        points = np.array([np.nan])
    if not np.isfinite(points).all():
        raise UsageError("Each value of pos must be two finite numbers, x and y.")
    points = points * (1, -1) / (np.ptp(points, axis=0).max() or 1)
    halves = np.array([sizes[name] for name in names]) / 2 + MARGIN
    apart = np.abs(points[:, None] - points) + 1e-9
    needed = ((halves[:, None] + halves + 16) / apart).min(axis=2)
    np.fill_diagonal(needed, 0)
    # About 110 points a node, on a square grid, leaves room for a label and an edge.
    natural = 110 * len(names) ** 0.5
    points *= np.clip(needed.max(), natural, 1.8 * natural)
    return Layout(*_block(names, without_overlaps(points, halves, np.arange(len(names))), halves))


def _component(
    network: nx.Graph[str], names: list[str], sizes: Mapping[str, Point], seed: int
) -> Block:
    halves = np.array([sizes[name] for name in names]) / 2
    index = {name: position for position, name in enumerate(names)}
    edges = [
        (index[a], index[b], data["room"])
        for a, b, data in network.edges(names, data=True)
        if a != b
    ]
    if not edges:
        return _block(names, np.zeros((1, 2)), halves)
    links, room = np.array([edge[:2] for edge in edges]), np.array([edge[2] for edge in edges])
    if len(names) == 2:
        rise = halves[:, 1].sum() + room[0, 1] + 4
        return _block(names, np.array([[0, 0], [0, rise]]), halves)
    rng = np.random.default_rng(seed)
    distances = stress.ideal_distances(halves, links, gap=float(room[:, 1].mean()) + 4)
    points = stress.relax(distances, rng)
    points, distances = stress.fold(points, distances)
    if len(names) <= _LARGEST_SEPARATED:
        spread = stress.spread_needed(points, halves)
        points, distances = points * spread, distances * spread
        hubs_first = np.argsort(-np.bincount(links.ravel()), kind="stable")
        points = without_overlaps(points, halves, hubs_first)
        points = Untangler(halves, links, room, distances).untangle(points, rng)
    else:
        # Too many to separate one by one, so only give them room on average.
        points *= max(
            1, (8 * halves.prod(axis=1).sum() / (np.ptp(points, axis=0) + 1).prod()) ** 0.5
        )
    return _block(names, points, halves)


def _block(names: list[str], points: Floats, halves: Floats) -> Block:
    points = points - (points - halves).min(axis=0)
    width, height = (points + halves).max(axis=0)
    centres = {name: (float(x), float(y)) for name, (x, y) in zip(names, points, strict=True)}
    return Block(centres, float(width), float(height))
