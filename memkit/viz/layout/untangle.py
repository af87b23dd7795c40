"""Nudging nodes one at a time until edges stop running through labels and across each other."""

import numpy as np

from memkit.viz.layout.geometry import Floats, Ints, crossing, cuts_box, overlapping, within
from memkit.viz.layout.stress import STRETCH

# How many places are tried for a node in each move.
_TRIALS = 28
# This bounds the work on a dense component to about half a second.
_MOST_COMPARISONS = 2e7
# The cost of each flaw, where a node at twice its ideal distance from another costs 1. An edge
# through a label misleads the reader, a cramped one hides its arrow, and a crossing is only untidy.
_THROUGH_LABEL, _CROSSING, _CRAMPED = 4.0, 0.7, 5.0


class Untangler:
    """`room` is, for each link, the width and height that its arrow and its label need."""

    def __init__(self, halves: Floats, links: Ints, room: Floats, distances: Floats) -> None:
        self._halves, self._links, self._room, self._distances = halves, links, room, distances

    def untangle(
        self, points: Floats, rng: np.random.Generator, passes: int, limit: Floats
    ) -> Floats:
        """Move each node at most `passes` times, and keep it within `limit`."""
        size, links = len(points), len(self._links)
        per_pass = _TRIALS * 2 * links * (links + size)
        passes = int(min(2 * size, passes, _MOST_COMPARISONS / per_pass))
        points = points.copy()
        # Early passes try far moves, and late ones only small corrections.
        for reach in np.geomspace(70, 16, passes):
            for node in rng.permutation(size):
                trials = points[node] + rng.normal(0, reach, (_TRIALS, 2)) * STRETCH
                trials = within(trials, self._halves[node], limit)
                trials[0] = points[node]
                others = np.arange(size) != node
                blocked = overlapping(
                    trials, self._halves[node], points[others], self._halves[others]
                )
                free = ~blocked.any(axis=1) | (np.arange(_TRIALS) == 0)
                points[node] = trials[free][self._cost(node, trials[free], points).argmin()]
        return points

    def _cost(self, node: int, trials: Floats, points: Floats) -> Floats:
        halves, others = self._halves, np.arange(len(points)) != node
        own = (self._links == node).any(axis=1)
        neighbours = self._links[own].sum(axis=1) - node
        starts, ends = points[self._links[~own, 0]], points[self._links[~own, 1]]
        here, there = trials[:, None, None], points[neighbours][None, :, None]

        apart = np.linalg.norm((trials[:, None] - points[others]) / STRETCH, axis=2)
        stress = ((apart / self._distances[node, others] - 1) ** 2).sum(axis=1)

        through = cuts_box(here, there, points, halves * 0.9) & others
        through[:, np.arange(len(neighbours)), neighbours] = False
        covered = cuts_box(starts, ends, trials[:, None], halves[node] * 0.9)

        gaps = np.abs(trials[:, None] - points[neighbours]) - halves[neighbours] - halves[node]
        cramped = np.clip(1 - (gaps / self._room[own]).max(axis=2), 0, 1)

        return np.asarray(
            stress
            + _THROUGH_LABEL * (through.sum(axis=(1, 2)) + covered.sum(axis=1))
            + _CROSSING * crossing(here, there, starts, ends).sum(axis=(1, 2))
            + _CRAMPED * cramped.sum(axis=1)
        )
