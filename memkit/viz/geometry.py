"""Boxes and the lines between them, many at a time. A box is a centre and a half-size, in points.

The first half says which boxes and segments meet, and moves boxes apart. The second finds the path
that each relation takes between its nodes, and where its label fits.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from memkit.graph.records import RelationFact

Point = tuple[float, float]
Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Flags = NDArray[np.bool_]

# How far a relation from a node to itself rises above the node.
_LOOP_HEIGHT = 15.0
_ARROW_LENGTH = 6.5
# Relations between the same two nodes leave room for a label each, until there are too many.
_BETWEEN_PARALLELS = 24.0
_WIDEST_BUNDLE = 120.0
# How far an edge may bow to either side to get around a node, smallest first.
_DETOURS = (10, -10, 18, -18, 28, -28, 40, -40)
# With more edges than this, no single one can be followed anyway, so none is bent.
_MOST_DETOURED = 300
# A path is a list of points, dense enough to cut it cleanly at a node's border.
_STEPS = np.linspace(0, 1, 161)[:, None]
# Where along its edge a label may sit, best first.
_LABEL_STOPS = (0.5, 0.42, 0.58, 0.34, 0.66, 0.26, 0.74, 0.18)


class NoRoom(Exception):
    """The boxes do not fit in the space that was given."""


def overlapping(centres: Floats, half: Floats, others: Floats, other_halves: Floats) -> Flags:
    """For a box at each of `centres`, which of the other boxes it overlaps."""
    across = np.abs(centres[:, None, 0] - others[:, 0]) < half[0] + other_halves[:, 0]
    down = np.abs(centres[:, None, 1] - others[:, 1]) < half[1] + other_halves[:, 1]
    return np.asarray(across & down)


def cuts_box(start: Floats, end: Floats, centre: Floats, half: Floats) -> Flags:
    """Whether segments pass through boxes. The arguments broadcast."""
    reach, offset = (end - start) / 2, (start + end) / 2 - centre
    rx, ry, ox, oy = reach[..., 0], reach[..., 1], offset[..., 0], offset[..., 1]
    hx, hy = half[..., 0], half[..., 1]
    near = (np.abs(ox) < hx + np.abs(rx)) & (np.abs(oy) < hy + np.abs(ry))
    return near & (np.abs(rx * oy - ry * ox) < hx * np.abs(ry) + hy * np.abs(rx))


def crossing(a: Floats, b: Floats, c: Floats, d: Floats) -> Flags:
    """Whether segments ab cross segments cd; a shared end is no crossing."""

    def side(p: Floats, q: Floats, r: Floats) -> Floats:
        along, to = q - p, r - p
        return along[..., 0] * to[..., 1] - along[..., 1] * to[..., 0]

    return (side(a, b, c) * side(a, b, d) < 0) & (side(c, d, a) * side(c, d, b) < 0)


def within(centres: Floats, halves: Floats, limit: Floats) -> Floats:
    """Move boxes inside the space from the origin to `limit`. An infinite side has no bounds."""
    lowest = np.where(np.isfinite(limit), halves, -np.inf)
    return np.asarray(np.maximum(np.minimum(centres, limit - halves), lowest))


def without_overlaps(centres: Floats, halves: Floats, order: Ints, limit: Floats) -> Floats:
    """Take the boxes in `order`, and move each to the nearest place that is still free."""
    placed = centres.copy()
    for done, index in enumerate(order):
        earlier = order[:done]
        for offsets in _widening_rings(limit):
            trials = within(centres[index] + offsets, halves[index], limit)
            free = ~overlapping(trials, halves[index], placed[earlier], halves[earlier]).any(axis=1)
            if free.any():
                placed[index] = trials[free.argmax()]
                break
        else:
            raise NoRoom
    return placed


def bends(edges: Iterable[RelationFact]) -> dict[RelationFact, float]:
    """How far each edge bows sideways to clear its parallels; for a loop, how high it rises."""
    bundles = defaultdict(list)
    for edge in edges:
        bundles[frozenset(edge.names)].append(edge)
    result = {}
    for ends, bundle in bundles.items():
        step = min(_BETWEEN_PARALLELS, _WIDEST_BUNDLE / len(bundle))
        for index, edge in enumerate(bundle):
            if len(ends) == 1:
                result[edge] = _LOOP_HEIGHT + index * min(step, _LOOP_HEIGHT)
            else:
                direction = 1 if edge.source == bundle[0].source else -1
                result[edge] = (index - (len(bundle) - 1) / 2) * step * direction
    return result


def route_all(
    bows: Mapping[RelationFact, float],
    centres: Mapping[str, Point],
    sizes: Mapping[str, Point],
    straight: Container[RelationFact],
) -> dict[RelationFact, Floats]:
    """An edge that ran behind a third node would seem to end there, so it bows around.

    Edges in `straight` are too long for that to help.
    """
    index = {name: position for position, name in enumerate(sizes)}
    places = np.array([centres[name] for name in sizes])
    halves = np.array(list(sizes.values())) / 2 + 2

    def obstacles(edge: RelationFact, path: Floats) -> int:
        touched = overlapping(path[::5], np.zeros(2), places, halves).any(axis=0)
        return len(set(np.flatnonzero(touched)) - {index[edge.source], index[edge.target]})

    paths = {}
    for edge, bow in bows.items():
        path = _route(edge, bow, centres, sizes)
        may_bend = bow == 0 and len(bows) <= _MOST_DETOURED and edge not in straight
        fewest = obstacles(edge, path) if may_bend else 0
        for detour in _DETOURS:
            if not fewest:
                break
            other = _route(edge, detour, centres, sizes)
            if (number := obstacles(edge, other)) < fewest:
                path, fewest = other, number
        paths[edge] = path
    return paths


def arrowhead(points: Floats) -> Floats:
    tip = points[-1]
    back = points[max(0, len(points) - 5)] - tip
    back *= _ARROW_LENGTH / np.hypot(*back)
    side = np.array([-back[1], back[0]]) * 0.4
    return np.array([tip, tip + back + side, tip + back - side])


def place_labels(
    routes: Mapping[RelationFact, Floats],
    label_sizes: Mapping[RelationFact, Point],
    centres: Mapping[str, Point],
    sizes: Mapping[str, Point],
) -> dict[RelationFact, Point]:
    """A place on its edge for each label that can have one clear of nodes and other labels."""
    if not label_sizes:
        return {}
    taken = np.array([centres[name] for name in sizes] + [p[-2] for p in routes.values()])
    halves = np.array([*sizes.values()] + [(3, 3)] * len(routes)) / 2 + 1
    starts, ends = (np.array([points[i] for points in routes.values()]) for i in (0, -1))
    places = {}
    for edge in sorted(label_sizes, key=lambda edge: float(np.ptp(routes[edge], axis=0).sum())):
        points, half = routes[edge], np.array(label_sizes[edge]) / 2 + 1
        on_line = points[[int(stop * len(points)) for stop in _LABEL_STOPS]]
        shifts = np.array([(0, 0), (0, -0.9), (0, 0.9), (-0.9, 0), (0.9, 0)]) * half
        trials = (shifts[1 if edge.source == edge.target else 0 :, None] + on_line).reshape(-1, 2)
        free = ~overlapping(trials, half, taken, halves).any(axis=1)
        if free.any():
            others = np.array([other != edge for other in routes])
            covered = cuts_box(starts[others], ends[others], trials[:, None], half)
            cost = covered.sum(axis=1) + np.arange(len(trials)) / 12
            best = trials[np.where(free, cost, np.inf).argmin()]
            places[edge] = float(best[0]), float(best[1])
            taken, halves = np.vstack([taken, best]), np.vstack([halves, half])
    return places


def _widening_rings(limit: Floats) -> Iterator[Floats]:
    """Yield offsets to try, nearest first. Most boxes need only the first few."""
    step, starts = 8.0, [0, 1, 5, 21, 85, 341, 1365, 5461]
    while True:
        for start, end in pairwise(starts):
            yield _spiral()[start:end] * step
        if 40 * step > limit.max():
            return
        step, starts = 2 * step, starts[-2:]


@cache
def _spiral() -> Floats:
    """Points of a grid, nearest to the origin first."""
    grid = np.mgrid[-42:43, -42:43].reshape(2, -1).T.astype(np.float64)
    return grid[np.argsort(np.hypot(*grid.T), kind="stable")]


def _route(
    edge: RelationFact, bend: float, centres: Mapping[str, Point], sizes: Mapping[str, Point]
) -> Floats:
    """Points along the edge, from the border of one node to the border of the other."""
    start, end = np.array(centres[edge.source]), np.array(centres[edge.target])
    start_half, end_half = np.array(sizes[edge.source]) / 2, np.array(sizes[edge.target]) / 2
    t = _STEPS
    if edge.source == edge.target:
        angle, radius = np.pi * t, np.array([4 + bend * 0.4, bend + start_half[1]])
        points = start - np.hstack([np.cos(angle), np.sin(angle)]) * radius
        return np.asarray(points[points[:, 1] < start[1] - start_half[1] - 0.5])
    along = end - start
    sideways = np.array([-along[1], along[0]]) / np.hypot(*along)
    points = start + t * along + 4 * t * (1 - t) * bend * sideways
    clear = (np.abs(points - start) > start_half + 0.5).any(axis=1)
    clear &= (np.abs(points - end) > end_half + 1.5).any(axis=1)
    return np.asarray(points[clear] if clear.sum() > 1 else points[79:82])
