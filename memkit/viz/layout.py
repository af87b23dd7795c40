"""Where each node of a scene goes. Units are points, and y grows downwards.

networkx's layouts treat nodes as points, which piles the labels of a real memory on top of each
other. Here a node is a box the size of its label, and no two boxes overlap. There are four steps:

1. Each connected component is placed alone, so that distance on the page follows distance in the
   graph.
2. Boxes that still collide move to the nearest free place, hubs first.
3. Nodes are nudged until few edges cross or run through a label.
4. The components are packed on the page, with the unconnected entities on a shelf below.

`Components.block` runs the first three, and `arrange` the last. The page has a fixed width, so that
text stays readable, and a component that is too wide is squeezed and grows downwards. A large scene
is first split by topic, and each topic gets a panel of its own. Random choices are seeded, and work
is bounded by count and not by time, so a graph always gets the same picture.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import networkx as nx
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import shortest_path

from memkit.errors import UsageError
from memkit.graph.records import RelationFact
from memkit.text.wording import quoted_listing, shorten
from memkit.viz.geometry import (
    Floats,
    Ints,
    Point,
    crossing,
    cuts_box,
    overlapping,
    within,
    without_overlaps,
)
from memkit.viz.scene import Scene

_PANEL_GAP, _PANEL_PADDING, _PANEL_HEADING = 10.0, 5.0, 22.0
# Within a panel, parts need less space between them, because the frame already groups them.
_BETWEEN_PARTS = 4.0
# Wider than the gap between neighbours, so that components read as separate.
_BETWEEN_COMPONENTS = 26
# A narrower page would stack a few small components into a column.
_NARROWEST_PAGE = 260
_HEADING_HEIGHT = 15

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

# Labels are wide, so the work is done in a space that is squeezed sideways by this much.
_STRETCH = np.array([1.7, 1.0])
# The first guess measures from this many nodes. More do not improve it visibly.
_PIVOTS = 30
# The budget, in pairs of nodes times rounds: about a fifth of a second for a component of any size.
_WORK = 6e7

# How many places are tried for a node in each move.
_TRIALS = 28
# This bounds the work on a dense component to about half a second.
_MOST_COMPARISONS = 2e7
# The cost of each flaw, where a node at twice its ideal distance from another costs 1. An edge
# through a label misleads the reader, a cramped one hides its arrow, and a crossing is only untidy.
_THROUGH_LABEL, _CROSSING, _CRAMPED = 4.0, 0.7, 5.0


class Panel(NamedTuple):
    """The frame around one topic."""

    title: str
    left: float
    top: float
    width: float
    height: float


class Layout(NamedTuple):
    """A page, or a block of nodes that moves as one. Centres are from its top left corner."""

    centres: dict[str, Point]
    width: float
    height: float
    #: Each heading on the shelf, with its top left corner.
    headings: Sequence[tuple[str, Point]] = ()
    shelf_top: float | None = None
    panels: Sequence[Panel] = ()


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

    def block(self, names: list[str], widest: float) -> Layout:
        """Lay out one connected part, no wider than `widest`."""
        halves = self.halves(names)
        links, room = self._links(names)
        if len(names) == 1:
            return _block_of(names, np.zeros((1, 2)), halves)
        if len(names) == 2:
            rise = halves[:, 1].sum() + room[0, 1] + 4
            return _block_of(names, np.array([[0, 0], [0, rise]]), halves)
        rng = np.random.default_rng(self._seed)
        distances = _ideal_distances(halves, links, gap=float(room[:, 1].mean()) + 4)
        longest_row = max(min(_LONGEST_ROW, widest - 2 * halves[:, 0].max()), 100)
        points, distances = _fold(_relax(distances, rng), distances, longest_row)
        if len(names) > _LARGEST_SEPARATED:
            # Too many to separate one by one, so only give them room on average.
            crowding = 8 * halves.prod(axis=1).sum() / (np.ptp(points, axis=0) + 1).prod()
            return _block_of(names, points * max(1, crowding**0.5), halves)
        spread = _spread_needed(points, halves)
        points, distances = points * spread, distances * spread
        too_wide = _block_of(names, points, halves).width > widest
        points = _narrowed(points, halves, widest)
        distances = _present_distances(points) if too_wide else distances
        points = self._settle(names, points, distances, np.array([widest, np.inf]), rng)
        return _block_of(names, points, halves)

    def squeezed(self, centres: Mapping[str, Point], limit: Point) -> Layout:
        """Fit a whole layout into a space. Raise NoRoom if its boxes cannot all be put there."""
        names = list(centres)
        halves, points = self.halves(names), np.array(list(centres.values()))
        inset = halves.mean(axis=0)
        points = (points - points.min(axis=0)) / (np.ptp(points, axis=0) + 1)
        points = inset + points * (np.array(limit) - 2 * inset)
        rng = np.random.default_rng(self._seed)
        points = self._settle(names, points, _present_distances(points), np.array(limit), rng)
        return _block_of(names, points, halves)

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
        untangler = _Untangler(halves, links, room, distances)
        return untangler.untangle(points, rng, self._passes, limit)

    def _links(self, names: list[str]) -> tuple[Ints, Floats]:
        index = {name: position for position, name in enumerate(names)}
        edges = [
            (index[a], index[b], data["room"])
            for a, b, data in self._network.edges(names, data=True)
            if a != b and b in index
        ]
        links = np.array([(a, b) for a, b, _ in edges], dtype=np.intp).reshape(-1, 2)
        return links, np.array([room for _, _, room in edges]).reshape(-1, 2)


def arrange(
    scene: Scene,
    components: Components,
    heading_width: Callable[[str], float],
    widest: float,
    aspect: float,
) -> Layout:
    """Lay out each component alone, pack them, and list the isolated entities by type below."""
    linked = [name for name in scene.nodes if components.is_linked(name)]
    blocks = [components.block(part, widest) for part in components.parts(linked)]
    by_type = defaultdict(list)
    for name, node in scene.nodes.items():
        if not components.is_linked(name):
            by_type[shorten(node.entity_type or "no type", 28)].append(name)
    groups = sorted(by_type.items(), key=lambda group: -len(group[1]))
    shelf = [_ShelfGroup(heading, heading_width(heading), names) for heading, names in groups]
    return _pack(blocks, shelf, components.sizes, aspect, widest)


def arrange_by_topic(
    topics: Mapping[str, list[str]], components: Components, width: float, columns: int
) -> Layout:
    """Give each topic a panel one column wide, or two if it has much more to show than most."""
    pitch = (width + _PANEL_GAP) / columns
    areas = {title: components.halves(names).prod(axis=1).sum() for title, names in topics.items()}
    # Wide panels go first, so that the narrow ones can even out the columns below them.
    wide = [t for t in topics if columns > 1 and areas[t] > sum(areas.values()) / (columns + 1)]
    floor = np.zeros(columns)
    centres: dict[str, Point] = {}
    panels = []
    for title in sorted(topics, key=lambda title: title not in wide):
        span = 2 if title in wide else 1
        column, top = _highest_gap(floor, span)
        left, panel_width = column * pitch, span * pitch - _PANEL_GAP
        inner = panel_width - 2 * _PANEL_PADDING
        blocks = [components.block(part, inner) for part in components.parts(topics[title])]
        blocks.sort(key=lambda block: (len(block.centres) == 1, -block.height))
        inside = _skyline(blocks, inner, _BETWEEN_PARTS)
        height = _PANEL_HEADING + inside.height + _PANEL_PADDING
        panels.append(Panel(title, left, top, panel_width, height))
        inset = (panel_width - inside.width) / 2
        centres |= _moved(inside.centres, left + inset, top + _PANEL_HEADING)
        floor[column : column + span] = top + height + _PANEL_GAP
    return Layout(centres, width, float(floor.max()) - _PANEL_GAP, panels=panels)


def from_positions(
    pos: Mapping[str, Sequence[float]], components: Components, widest: float
) -> Layout:
    """Scale a caller's positions until the labels fit. Any that still collide move aside."""
    names = list(components.sizes)
    if absent := [name for name in names if name not in pos]:
        raise UsageError(f"pos has no place for {quoted_listing(absent)}. Give one for each node.")
    try:
        points = np.array([pos[name] for name in names], dtype=float).reshape(len(names), 2)
    except (TypeError, ValueError):
        points = np.array([np.nan])
    if not np.isfinite(points).all():
        raise UsageError("Each value of pos must be two finite numbers, x and y.")
    points = points * (1, -1) / (np.ptp(points, axis=0).max() or 1)
    halves = components.halves(names)
    apart = np.abs(points[:, None] - points) + 1e-9
    needed = ((halves[:, None] + halves + 16) / apart).min(axis=2)
    np.fill_diagonal(needed, 0)
    # About 110 points a node, on a square grid, leaves room for a label and an edge.
    natural = 110 * len(names) ** 0.5
    fitting = (widest - 2 * halves[:, 0].max()) / (np.ptp(points[:, 0]) + 1e-9)
    points *= min(float(np.clip(needed.max(), natural, 1.8 * natural)), max(fitting, 1))
    points -= points.min(axis=0) - halves.max(axis=0)
    points = without_overlaps(points, halves, np.arange(len(names)), np.array([widest, np.inf]))
    return _block_of(names, points, halves)


def _block_of(names: list[str], points: Floats, halves: Floats) -> Layout:
    points = points - (points - halves).min(axis=0)
    width, height = (points + halves).max(axis=0)
    centres = {name: (float(x), float(y)) for name, (x, y) in zip(names, points, strict=True)}
    return Layout(centres, float(width), float(height))


def _ideal_distances(halves: Floats, links: Ints, gap: float) -> Floats:
    """Say how far apart each pair should be. A hub's edges are as long as its neighbours need.

    `gap` is the length of edge that should show between two neighbours.
    """
    radius = (halves / _STRETCH).mean(axis=1)
    a, b = links.T
    degree = np.bincount(links.ravel())
    # Well-connected neighbours get pulled away; the others have to fit around the hub.
    crowd = np.bincount(links.ravel(), (radius / np.sqrt(degree))[links[:, ::-1].ravel()])
    # A few neighbours sit on a circle around the hub, and many fill a disc.
    ring = np.minimum(crowd * 0.4, np.sqrt(crowd * radius.mean()) * 1.5)
    lengths = np.maximum(radius[a] + radius[b] + gap, ring[a] + ring[b])
    adjacency = coo_array((lengths, (a.astype(np.int32), b.astype(np.int32))), (len(halves),) * 2)
    return np.asarray(shortest_path(adjacency.tocsr(), directed=False), dtype=np.float64)


def _relax(distances: Floats, rng: np.random.Generator) -> Floats:
    """Find points at about these distances: stress majorisation, as in Gansner, Koren and North."""
    size = len(distances)
    ideal = distances.astype(np.float32)
    np.fill_diagonal(ideal, np.inf)
    weights, pull = ideal**-2, 1 / ideal
    total = weights.sum(axis=1, keepdims=True)
    points = (_first_guess(distances, rng) + rng.normal(0, 8, (size, 2))).astype(np.float32)
    for _ in range(int(np.clip(_WORK / size**2, 25, min(200, 8 * size)))):
        dx, dy = (axis[:, None] - axis for axis in points.T)
        push = pull / np.sqrt(dx * dx + dy * dy + np.float32(1e-3))
        moved = weights @ points + push.sum(axis=1, keepdims=True) * points - push @ points
        # A step a little short of the full one keeps nodes from swinging back and forth.
        points += np.float32(0.9) * (moved / total - points)
    centred = points.astype(np.float64) - points.mean(axis=0)
    lengthwise = np.linalg.svd(centred, full_matrices=False)[2]
    return np.asarray(centred @ lengthwise.T * _STRETCH, dtype=np.float64)


def _first_guess(distances: Floats, rng: np.random.Generator) -> Floats:
    """Classical scaling against a few pivot nodes."""
    pivots = rng.permutation(len(distances))[:_PIVOTS]
    squared = distances[:, pivots] ** 2
    centred = squared - squared.mean(axis=0) - squared.mean(axis=1, keepdims=True) + squared.mean()
    vectors, values, _ = np.linalg.svd(centred, full_matrices=False)
    guess = vectors[:, :2] * np.sqrt(values[:2])
    return np.asarray(guess * distances.max() / np.ptp(guess, axis=0).max(), dtype=np.float64)


def _fold(points: Floats, distances: Floats, longest_row: float) -> tuple[Floats, Floats]:
    """Wind a long thin component, such as a chain of tasks, into rows that turn back and forth."""
    along, across = points[:, 0] - points[:, 0].min(), points[:, 1]
    length = along.max()
    if len(points) < 6 or length < max(1.3 * longest_row, 6 * np.ptp(across)):
        return points, distances
    across = across - np.polynomial.Polynomial.fit(along, across, 3)(along)
    pitch = np.ptp(across) + 70
    row, position = np.divmod(along, longest_row + pitch)
    forwards = np.minimum(position, longest_row)
    x = np.where(row % 2 == 0, forwards, longest_row - forwards)
    y = row * pitch + position - forwards + np.where(row % 2 == 0, across, -across)
    folded = np.column_stack([x, y])
    return folded, _present_distances(folded)


def _present_distances(points: Floats) -> Floats:
    """Return the distances as they stand, so that untangling does not undo a fold or a squeeze."""
    return np.asarray(np.linalg.norm((points[:, None] - points) / _STRETCH, axis=2) + 1)


def _narrowed(points: Floats, halves: Floats, width: float) -> Floats:
    """Turn a wide layout upright if that helps, then squeeze it and let it grow downwards."""
    room = max(width - 2 * halves[:, 0].mean(), 1)
    upright = (points / _STRETCH)[:, ::-1] * _STRETCH
    if np.ptp(points[:, 0]) > 1.3 * room and np.ptp(upright[:, 0]) < np.ptp(points[:, 0]):
        points = upright
    squeeze = min(1, room / (np.ptp(points[:, 0]) + 1))
    points = (points - points.min(axis=0)) * (squeeze, squeeze**-0.7)
    return np.asarray(points + np.array([(width - points[:, 0].max()) / 2, 0]))


def _spread_needed(points: Floats, halves: Floats) -> float:
    """By how much to enlarge a layout so that most labels have room where they are."""
    needed = ((halves[:, None] + halves) / (np.abs(points[:, None] - points) + 1e-6)).min(axis=2)
    np.fill_diagonal(needed, 0)
    return float(np.clip(np.quantile(needed.max(axis=1), 0.6), 1, 1.5))


@dataclass(frozen=True)
class _Untangler:
    """Nudges nodes one at a time until edges stop running through labels and across each other."""

    halves: Floats
    links: Ints
    #: For each link, the width and height that its arrow and its label need.
    room: Floats
    distances: Floats

    def untangle(
        self, points: Floats, rng: np.random.Generator, passes: int, limit: Floats
    ) -> Floats:
        """Move each node at most `passes` times, and keep it within `limit`."""
        size, links = len(points), len(self.links)
        per_pass = _TRIALS * 2 * links * (links + size)
        passes = int(min(2 * size, passes, _MOST_COMPARISONS / per_pass))
        points = points.copy()
        # Early passes try far moves, and late ones only small corrections.
        for reach in np.geomspace(70, 16, passes):
            for node in rng.permutation(size):
                trials = points[node] + rng.normal(0, reach, (_TRIALS, 2)) * _STRETCH
                trials = within(trials, self.halves[node], limit)
                trials[0] = points[node]
                others = np.arange(size) != node
                blocked = overlapping(
                    trials, self.halves[node], points[others], self.halves[others]
                )
                free = ~blocked.any(axis=1) | (np.arange(_TRIALS) == 0)
                points[node] = trials[free][self._cost(node, trials[free], points).argmin()]
        return points

    def _cost(self, node: int, trials: Floats, points: Floats) -> Floats:
        halves, others = self.halves, np.arange(len(points)) != node
        own = (self.links == node).any(axis=1)
        neighbours = self.links[own].sum(axis=1) - node
        starts, ends = points[self.links[~own, 0]], points[self.links[~own, 1]]
        here, there = trials[:, None, None], points[neighbours][None, :, None]

        apart = np.linalg.norm((trials[:, None] - points[others]) / _STRETCH, axis=2)
        stress = ((apart / self.distances[node, others] - 1) ** 2).sum(axis=1)

        through = cuts_box(here, there, points, halves * 0.9) & others
        through[:, np.arange(len(neighbours)), neighbours] = False
        covered = cuts_box(starts, ends, trials[:, None], halves[node] * 0.9)

        gaps = np.abs(trials[:, None] - points[neighbours]) - halves[neighbours] - halves[node]
        cramped = np.clip(1 - (gaps / self.room[own]).max(axis=2), 0, 1)

        return np.asarray(
            stress
            + _THROUGH_LABEL * (through.sum(axis=(1, 2)) + covered.sum(axis=1))
            + _CROSSING * crossing(here, there, starts, ends).sum(axis=(1, 2))
            + _CRAMPED * cramped.sum(axis=1)
        )


class _ShelfGroup(NamedTuple):
    heading: str
    heading_width: float
    names: list[str]


def _pack(
    blocks: list[Layout],
    shelf: list[_ShelfGroup],
    sizes: Mapping[str, Point],
    aspect: float,
    widest: float,
) -> Layout:
    """Try several page widths, and keep the page that best fills a frame of this aspect ratio."""
    if not blocks and not shelf:
        return Layout({}, 0, 0)
    blocks = sorted(blocks, key=lambda block: -block.height)
    shelved = [sizes[name] for group in shelf for name in group.names]
    area = sum((b.width + _BETWEEN_COMPONENTS) * (b.height + _BETWEEN_COMPONENTS) for b in blocks)
    area += sum(w * h for w, h in shelved)
    narrowest = max([block.width for block in blocks] + [width for width, _ in shelved])
    narrowest = max(narrowest, min(_NARROWEST_PAGE, widest))
    wanted = ((area * aspect) ** 0.5 * share for share in np.arange(0.9, 1.8, 0.1))
    widths = {max(narrowest, min(width, widest)) for width in wanted}
    pages = [_with_shelf(_skyline(blocks, width), shelf, sizes, width) for width in sorted(widths)]
    return min(pages, key=lambda page: max(page.width / aspect, page.height))


def _skyline(blocks: list[Layout], page_width: float, gap: float = _BETWEEN_COMPONENTS) -> Layout:
    """Skyline packing: put each block in the highest gap that is wide enough."""
    cell = max(2.0, page_width / 300)
    floor = np.zeros(int((page_width + gap) / cell) + 1)
    centres: dict[str, Point] = {}
    width = height = 0.0
    for block in blocks:
        span = min(int((block.width + gap) / cell) + 1, len(floor))
        column, top = _highest_gap(floor, span)
        left = column * cell
        floor[column : column + span] = top + block.height + gap
        centres |= _moved(block.centres, left, top)
        width, height = max(width, left + block.width), max(height, top + block.height)
    return Layout(centres, width, height)


def _highest_gap(floor: Floats, span: int) -> tuple[int, float]:
    """Return the first column and the top of the highest free place that is `span` columns wide."""
    tops = np.lib.stride_tricks.sliding_window_view(floor, span).max(axis=1)
    return int(tops.argmin()), float(tops.min())


def _moved(centres: Mapping[str, Point], right: float, down: float) -> dict[str, Point]:
    return {name: (right + x, down + y) for name, (x, y) in centres.items()}


def _with_shelf(
    page: Layout, shelf: list[_ShelfGroup], sizes: Mapping[str, Point], page_width: float
) -> Layout:
    """Add the shelf of unconnected nodes below. Its groups wrap like words, under headings."""
    if not shelf:
        return page
    shelf_top = page.height + 16 if page.centres else -18.0
    centres, headings = dict(page.centres), []
    x, row_top, bottom, width = 0.0, shelf_top + 18, shelf_top + 18, page.width
    for group in shelf:
        needed = max(group.heading_width, sum(sizes[name][0] for name in group.names))
        if x and x + needed > page_width:
            x, row_top = 0.0, bottom + 2
        headings.append((group.heading, (x, row_top)))
        left, top = x, row_top + _HEADING_HEIGHT
        tallest = max(sizes[name][1] for name in group.names)
        for name in group.names:
            if x > left and x + sizes[name][0] > page_width:
                x, top = left, top + tallest
            centres[name] = x + sizes[name][0] / 2, top + tallest / 2
            x += sizes[name][0]
            width = max(width, x, left + group.heading_width)
        bottom = max(bottom, top + tallest)
        wrapped = top > row_top + _HEADING_HEIGHT
        x = page_width if wrapped else max(x, left + group.heading_width) + 14
    centres |= _moved(page.centres, (width - page.width) / 2, 0)
    return Layout(centres, width, bottom, headings, shelf_top if page.centres else None)
