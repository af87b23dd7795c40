"""Boxes and segments, many at a time. A box is a centre and a half-size; units are points."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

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


def without_overlaps(centres: Floats, halves: Floats, order: Ints) -> Floats:
    """Take the boxes in `order`, and move each to the nearest place that is still free."""
    placed = centres.copy()
    for done, index in enumerate(order):
        earlier, start, step = order[:done], 0, 8.0
        while True:
            trials = centres[index] + _spiral()[start : 4 * start + 1] * step
            free = ~overlapping(trials, halves[index], placed[earlier], halves[earlier]).any(axis=1)
            if free.any():
                placed[index] = trials[free.argmax()]
                break
            start = 4 * start + 1
            if start > 1400:  # the spiral is used up, so go over its outer part in longer steps
                start, step = 85, step * 2
    return placed


@cache
def _spiral() -> Floats:
    """Points of a grid, nearest to the origin first."""
    grid = np.mgrid[-42:43, -42:43].reshape(2, -1).T.astype(np.float64)
    return grid[np.argsort(np.hypot(*grid.T), kind="stable")]
