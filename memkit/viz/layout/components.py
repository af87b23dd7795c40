"""Laying out each connected part of a scene as a block."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import networkx as nx
import numpy as np

from memkit.graph.records import RelationFact
from memkit.viz.layout import stress
from memkit.viz.layout.geometry import Floats, Ints, Point, without_overlaps
from memkit.viz.layout.untangle import Untangler

#: Clear space around each node.
MARGIN = 5.0
# The width and height that an edge needs between two nodes for its arrowhead to show.
_ARROW_ROOM = (14.0, 14.0)
# Removing overlaps compares every pair of nodes, which is too slow in a larger component.
_LARGEST_SEPARATED = 400
# Untangling makes this many moves in a whole picture, which takes about a fifth of a second.
_MOVES, _MOST_PASSES = 400, 14
# A chain is folded into rows no longer than this, even on a wider page.
_LONGEST_ROW = 900.0


class Block(NamedTuple):
    """Nodes that move as one. Centres are measured from its top left corner, y downwards."""

    centres: dict[str, Point]
    width: float
    height: float


class Components:
    """The nodes of one picture, with their sizes and the room that each edge needs."""

    def __init__(
        self,
        sizes: Mapping[str, Point],
        edges: Iterable[RelationFact],
        label_sizes: Mapping[RelationFact, Point],
        seed: int,
    ) -> None:
        self.sizes = {name: (w + 2 * MARGIN, h + 2 * MARGIN) for name, (w, h) in sizes.items()}
        self._seed = seed
        self._network: nx.Graph[str] = nx.Graph()
        for edge in edges:
            source, target = edge.source, edge.target
            width, height = label_sizes.get(edge, (0, 0))
            earlier = self._network.get_edge_data(source, target, {"room": (0, 0)})["room"]
            # A label needs a little more than its own size, most of all above and below.
            room = np.maximum(earlier, np.add(_ARROW_ROOM, (width * 1.1, height * 1.8)))
            self._network.add_edge(source, target, room=room)
        self._passes = min(_MOST_PASSES, _MOVES // max(1, len(self._network)))

    def is_linked(self, name: str) -> bool:
        return name in self._network

    def parts(self, names: Sequence[str]) -> list[list[str]]:
        """Split names into connected components, keeping their order."""
        order = {name: index for index, name in enumerate(names)}
        found = nx.connected_components(self._network.subgraph(names))
        parts = [sorted(part, key=order.__getitem__) for part in found]
        parts += [[name] for name in names if name not in self._network]
        return sorted(parts, key=lambda part: order[part[0]])

    def block(self, names: list[str], widest: float) -> Block:
        """Lay out one connected part, no wider than `widest`."""
        halves = self.halves(names)
        links, room = self._links(names)
        if len(names) == 1:
            return block_of(names, np.zeros((1, 2)), halves)
        if len(names) == 2:
            rise = halves[:, 1].sum() + room[0, 1] + 4
            return block_of(names, np.array([[0, 0], [0, rise]]), halves)
        rng = np.random.default_rng(self._seed)
        distances = stress.ideal_distances(halves, links, gap=float(room[:, 1].mean()) + 4)
        longest_row = max(min(_LONGEST_ROW, widest - 2 * halves[:, 0].max()), 100)
        points, distances = stress.fold(stress.relax(distances, rng), distances, longest_row)
        if len(names) > _LARGEST_SEPARATED:
            # Too many to separate one by one, so only give them room on average.
            crowding = 8 * halves.prod(axis=1).sum() / (np.ptp(points, axis=0) + 1).prod()
            return block_of(names, points * max(1, crowding**0.5), halves)
        spread = stress.spread_needed(points, halves)
        points, distances = points * spread, distances * spread
        too_wide = block_of(names, points, halves).width > widest
        points = stress.narrowed(points, halves, widest)
        distances = stress.present_distances(points) if too_wide else distances
        points = self._settle(names, points, distances, np.array([widest, np.inf]), rng)
        return block_of(names, points, halves)

    def squeezed(self, centres: Mapping[str, Point], limit: Point) -> Block:
        """Fit a whole layout into a space. Raise NoRoom if its boxes cannot all be put there."""
        names = list(centres)
        halves, points = self.halves(names), np.array(list(centres.values()))
        inset = halves.mean(axis=0)
        points = (points - points.min(axis=0)) / (np.ptp(points, axis=0) + 1)
        points = inset + points * (np.array(limit) - 2 * inset)
        rng = np.random.default_rng(self._seed)
        points = self._settle(names, points, stress.present_distances(points), np.array(limit), rng)
        return block_of(names, points, halves)

    def halves(self, names: Iterable[str]) -> Floats:
        return np.divide([self.sizes[name] for name in names], 2.0)

    def _settle(
        self,
        names: list[str],
        points: Floats,
        distances: Floats,
        limit: Floats,
        rng: np.random.Generator,
    ) -> Floats:
        halves, (links, room) = self.halves(names), self._links(names)
        # Large boxes are placed first, since small ones find room between them.
        degrees = np.bincount(links.ravel(), minlength=len(names))
        order = np.lexsort((-degrees, halves.prod(axis=1) < halves.prod(axis=1).max() / 4))
        points = without_overlaps(points, halves, order, limit)
        if not len(links):
            return points
        return Untangler(halves, links, room, distances).untangle(points, rng, self._passes, limit)

    def _links(self, names: list[str]) -> tuple[Ints, Floats]:
        index = {name: position for position, name in enumerate(names)}
        edges = [
            (index[a], index[b], data["room"])
            for a, b, data in self._network.edges(names, data=True)
            if a != b and b in index
        ]
        links = np.array([(a, b) for a, b, _ in edges], dtype=np.intp).reshape(-1, 2)
        return links, np.array([room for _, _, room in edges]).reshape(-1, 2)


def block_of(names: list[str], points: Floats, halves: Floats) -> Block:
    points = points - (points - halves).min(axis=0)
    width, height = (points + halves).max(axis=0)
    centres = {name: (float(x), float(y)) for name, (x, y) in zip(names, points, strict=True)}
    return Block(centres, float(width), float(height))
