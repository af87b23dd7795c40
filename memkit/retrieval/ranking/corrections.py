"""Putting a line's likely corrections before it.

A question is usually asked in the words of the old fact, so the line that replaced it scores less,
or not at all. A later line counts as a likely correction if it is near the hit and fits the query
nearly as well. That is a guess, so it only adds and reorders: no line is dropped for being old.
"""

from itertools import pairwise

from memkit.changes.timeline.nearness import Nearness
from memkit.graph.contents import Contents
from memkit.graph.facts import ObservationFact
from memkit.retrieval.ranking.index import Index
from memkit.retrieval.ranking.word_index import Mask, Scores

# Only the first hits may bring in lines that were not retrieved, since each takes another's place.
_HITS_THAT_BRING, _BROUGHT_BY_EACH = 3, 2
_HITS_REORDERED, _CANDIDATES = 20, 30
# The least nearness, weighted by how well the later line fits the query. Passing the best hit costs
# most when the guess is wrong, so it takes more.
_LEAST, _LEAST_TO_PASS_THE_BEST = 0.03, 0.05
# A line that does not fit the query at all keeps the square of this as its weight.
_UNASKED = 0.35
_STEP = 2e-6


class Corrections:
    """The likely corrections of one query's hits. Lines go by their numbers in the index."""

    def __init__(
        self,
        nearness: Nearness,
        index: Index,
        contents: Contents,
        hits: list[int],
        fit: Scores,
        allowed: Mask,
    ) -> None:
        """`hits` come best first, and `fit` is each passage's score for the query."""

        def likely(hit: int, least: float) -> list[int]:
            entity, _, text, _ = index.passages[hit]
            later = (
                [] if text is None else nearness.later(ObservationFact(entity, text), _CANDIDATES)
            )
            weights = {}
            for near in (near for near in later if near.score >= least):
                number = index.number_of(contents, near.fact)
                share = min(1, fit[number] / fit[hit]) if fit[hit] > 0 else 0
                weights[number] = near.score * (_UNASKED + (1 - _UNASKED) * share) ** 2
            found = (number for number in weights if allowed[number] and weights[number] >= least)
            return sorted(found, key=lambda number: -weights[number])

        self._hits = hits
        self._of = {
            hit: likely(hit, _LEAST if place else _LEAST_TO_PASS_THE_BEST)
            for place, hit in enumerate(hits[:_HITS_REORDERED])
        }

    def with_brought(self) -> list[int]:
        """List the lines as they should get room: each of the first hits, then its corrections."""
        lines = []
        for hit in self._hits[:_HITS_THAT_BRING]:
            retrieved = [number for number in self._of[hit] if number in self._hits]
            others = [number for number in self._of[hit] if number not in retrieved]
            lines += [hit, *retrieved, *others[:_BROUGHT_BY_EACH]]
        return lines + self._hits[_HITS_THAT_BRING:]

    def lift(self, chosen: list[int], scores: Scores, tiers: Scores) -> set[int]:
        """Raise each chosen correction's score to just above its hit's, and return those raised.

        No line passes one of a higher tier, which is what the query names or contains as typed.
        """
        placed: dict[int, None] = {}
        lifted: set[int] = set()

        # A correction is always later than its hit, so this meets no cycle.
        def place(line: int) -> None:
            for number in self._of.get(line, ()):
                if number in chosen and number not in placed and tiers[number] >= tiers[line]:
                    lifted.add(number)
                    place(number)
            placed[line] = None

        for line in sorted(chosen, key=lambda number: -round(float(scores[number]), 6)):
            place(line)
        if lifted:
            for below, above in pairwise(reversed(placed)):
                scores[above] = max(scores[above], scores[below] + _STEP)
        scores[chosen] = scores[chosen].clip(_STEP)
        return lifted
