"""Boxes and segments, many at a time. A box is a centre and a half-size; units are points."""

from collections.abc import Iterator
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

Point = tuple[float, float]
Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Flags = NDArray[np.bool_]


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


class NoRoom(Exception):
    """The boxes do not fit in the space that was given."""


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
