"""Placing one connected component so that distance on the page follows distance in the graph.

This is stress majorisation, as in Gansner, Koren and North. The room that a hub's neighbours need
sets the length of its edges.
"""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import shortest_path

from memkit.viz.layout.geometry import Floats, Ints

# Labels are wide, so the work is done in a space that is squeezed sideways by this much.
STRETCH = np.array([1.7, 1.0])
# The first guess measures from this many nodes. More do not improve it visibly.
_PIVOTS = 30
# The budget, in pairs of nodes times rounds: about a fifth of a second for a component of any size.
_WORK = 6e7


def ideal_distances(halves: Floats, links: Ints, gap: float) -> Floats:
    """`gap` is the length of edge that should show between two neighbours."""
    radius = (halves / STRETCH).mean(axis=1)
    a, b = links.T
    degree = np.bincount(links.ravel())
    # Well-connected neighbours get pulled away; the others have to fit around the hub.
    crowd = np.bincount(links.ravel(), (radius / np.sqrt(degree))[links[:, ::-1].ravel()])
    # A few neighbours sit on a circle around the hub, and many fill a disc.
    ring = np.minimum(crowd * 0.4, np.sqrt(crowd * radius.mean()) * 1.5)
    lengths = np.maximum(radius[a] + radius[b] + gap, ring[a] + ring[b])
    adjacency = coo_array((lengths, (a.astype(np.int32), b.astype(np.int32))), (len(halves),) * 2)
    return np.asarray(shortest_path(adjacency.tocsr(), directed=False), dtype=np.float64)


def relax(distances: Floats, rng: np.random.Generator) -> Floats:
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
    return np.asarray(centred @ lengthwise.T * STRETCH, dtype=np.float64)


def fold(points: Floats, distances: Floats, longest_row: float) -> tuple[Floats, Floats]:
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
    return folded, present_distances(folded)


def present_distances(points: Floats) -> Floats:
    """Return the distances as they stand, so that untangling does not undo a fold or a squeeze."""
    return np.asarray(np.linalg.norm((points[:, None] - points) / STRETCH, axis=2) + 1)


def narrowed(points: Floats, halves: Floats, width: float) -> Floats:
    """Turn a wide layout upright if that helps, then squeeze it and let it grow downwards."""
    room = max(width - 2 * halves[:, 0].mean(), 1)
    upright = (points / STRETCH)[:, ::-1] * STRETCH
    if np.ptp(points[:, 0]) > 1.3 * room and np.ptp(upright[:, 0]) < np.ptp(points[:, 0]):
        points = upright
    squeeze = min(1, room / (np.ptp(points[:, 0]) + 1))
    points = (points - points.min(axis=0)) * (squeeze, squeeze**-0.7)
    return np.asarray(points + np.array([(width - points[:, 0].max()) / 2, 0]))


def spread_needed(points: Floats, halves: Floats) -> float:
    """By how much to enlarge a layout so that most labels have room where they are."""
    needed = ((halves[:, None] + halves) / (np.abs(points[:, None] - points) + 1e-6)).min(axis=2)
    np.fill_diagonal(needed, 0)
    return float(np.clip(np.quantile(needed.max(axis=1), 0.6), 1, 1.5))


def _first_guess(distances: Floats, rng: np.random.Generator) -> Floats:
    """Classical scaling against a few pivot nodes."""
    pivots = rng.permutation(len(distances))[:_PIVOTS]
    squared = distances[:, pivots] ** 2
    centred = squared - squared.mean(axis=0) - squared.mean(axis=1, keepdims=True) + squared.mean()
    vectors, values, _ = np.linalg.svd(centred, full_matrices=False)
    guess = vectors[:, :2] * np.sqrt(values[:2])
    return np.asarray(guess * distances.max() / np.ptp(guess, axis=0).max(), dtype=np.float64)
