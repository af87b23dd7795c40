"""Which passages answer a query, best first.

Single observations are ranked, not entities, because one entity may have a hundred facts and a
question wants one. Each is read with its entity's name and type.

By words, the score is BM25, divided by what a passage with every word of the query would get. It is
not scaled to the best passage, because that would turn one stray shared word into a top score. By
meaning, it is the cosine between the model's vectors, plus a share of the score by words.

Related facts tend to be stored together, so a fifth of each score comes from the best passage of
the same entity. A score by meaning is comparable between queries, so a floor can tell that nothing
fits. The entity whose name is the query comes first, whatever the scores.
"""

import weakref
from array import array
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from memkit.graph.contents import Contents
from memkit.large_inputs import collector_paused, with_progress
from memkit.retrieval.ranking.meaning_index import MeaningIndex
from memkit.retrieval.ranking.passages import Passage, Source, passages_of, sources_in
from memkit.retrieval.ranking.word_index import Scores, WordIndex

_SHARE_OF_WORDS, _SHARE_OF_ENTITY = 0.4, 0.2
# By meaning, nothing is returned unless the best passage reaches the first score, and then no
# passage under the second is.
_LEAST_BEST, _LEAST = 0.33, 0.2
# A type such as "uses" is on many relations, so one counts only with this share of the best score.
_LEAST_FOR_A_RELATION = 0.7


class Scored(NamedTuple):
    passage: Passage
    score: float


class Retrieved(NamedTuple):
    #: At most `limit` observations, and the entities and relations that rank among them.
    best: list[Scored]
    unknown_words: list[str]


class Ranker:
    """The indexes of one memory. Given a later version of it, they index only what changed."""

    def __init__(self, model: str | None = None) -> None:
        self._model = model
        self._followed: weakref.ref[Contents] | None = None
        self._clear()

    def retrieve(self, contents: Contents, query: str, limit: int) -> Retrieved:
        self.follow(contents)
        match = self._words.match(query)
        scores = match.scores
        if self._meaning and query.strip():
            scores = self._meaning.cosines(query) + _SHARE_OF_WORDS * scores
        # A relation is an answer only if the query mentions its type.
        is_observation = ~np.array(self._is_relation, dtype=np.bool_)
        scores = scores * (self._words.present() & (is_observation | match.relations))
        scores = self._with_entities(scores)
        if self._meaning:
            scores *= (scores >= _LEAST) & (scores.max(initial=0) >= _LEAST_BEST)
        first = self._of_named_entity(contents, query, scores)[: (limit + 1) // 2]
        scores[first] = scores.max(initial=0) + 1 / np.arange(1, len(first) + 1)
        best = _limited(self._in_order(contents, scores, limit), limit)
        return Retrieved(best, match.unknown_words)

    def follow(self, contents: Contents, progress: bool = False) -> None:
        if self._followed and self._followed() is contents:
            return
        with collector_paused():
            wanted = sources_in(contents)
            # Removed passages stay in the arrays, so rebuild once they outnumber the others.
            if len(self._passages) > 2 * sum(map(len, self._numbers.values())) + 1000:
                self._clear()
            new = {s: list(passages_of(s)) for s in wanted if s not in self._numbers}
            # This may fail or be interrupted, so it comes before anything is changed.
            if self._meaning:
                self._meaning.add(list(chain.from_iterable(new.values())), progress)
            try:
                self._update(wanted, new, progress)
            except BaseException:
                self._clear()
                raise
        self._followed = weakref.ref(contents)

    def _clear(self) -> None:
        self._words = WordIndex()
        self._meaning = None if self._model is None else MeaningIndex(self._model)
        self._passages: list[Passage] = []
        self._is_relation = bytearray()
        # For each passage, the number of the first passage of its entity.
        self._firsts = array("i")
        self._numbers: dict[Source, range] = {}
        self._followed = None

    def _update(
        self, wanted: dict[Source, None], new: dict[Source, list[Passage]], progress: bool
    ) -> None:
        for source in [source for source in self._numbers if source not in wanted]:
            for number in self._numbers.pop(source):
                self._words.remove(number)
        for source, passages in with_progress(new.items(), "Indexing", show=progress):
            first = len(self._passages)
            self._numbers[source] = range(first, first + len(passages))
            for passage in passages:
                self._passages.append(passage)
                self._is_relation.append(passage.relation is not None)
                self._firsts.append(first)
                self._words.add(passage)

    def _with_entities(self, scores: Scores) -> Scores:
        """Blend each score with the best score of the same entity."""
        numbers, best = np.flatnonzero(scores > 0), np.zeros_like(scores)
        entities, own = np.array(self._firsts)[numbers], scores[numbers]
        np.maximum.at(best, entities, own)
        blended = np.zeros_like(scores)
        blended[numbers] = own + _SHARE_OF_ENTITY * (best[entities] - own)
        return blended

    def _of_named_entity(self, contents: Contents, query: str, scores: Scores) -> list[int]:
        """The passages of the entity that the query names. One spelt exactly so is preferred."""

        def place(number: int) -> tuple[bool, int, float]:
            name = self._passages[number].entity
            return name != query.strip(), contents.first_row[name], -round(scores[number], 6)

        return sorted(self._words.named(query), key=place)

    def _in_order(self, contents: Contents, scores: Scores, limit: int) -> list[Scored]:
        """Sort the top candidates. Ties go by the file's order, not by the order of indexing."""
        numbers = np.flatnonzero(scores > 0)
        rounded = scores[numbers].round(6)
        if len(numbers) > (most := 4 * limit):
            likely = rounded >= np.partition(rounded, -most)[-most]
            numbers, rounded = numbers[likely], rounded[likely]
        found = map(Scored, (self._passages[n] for n in numbers), rounded.tolist())

        def place(each: Scored) -> tuple[float, int, tuple[str, ...]]:
            row = contents.first_row.get(each.passage.entity, len(contents.entities))
            return -each.score, row, each.passage.relation or ()

        return sorted(found, key=place)


def _limited(ordered: list[Scored], limit: int) -> list[Scored]:
    """Relations among the best come in addition, so that they crowd out no observation."""
    least = _LEAST_FOR_A_RELATION * ordered[0].score if ordered else 0
    relations = [each for each in ordered[:limit] if each.passage.relation and each.score >= least]
    others = islice(_distinct(each for each in ordered if not each.passage.relation), limit)
    return sorted([*others, *relations], key=lambda each: -each.score)


def _distinct(ordered: Iterator[Scored]) -> Iterator[Scored]:
    """A name that is stored twice may have the same observation twice."""
    seen = set()
    for each in ordered:
        if (fact := (each.passage.entity, each.passage.text)) not in seen:
            seen.add(fact)
            yield each
