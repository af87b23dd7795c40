"""Which passages answer a query, best first.

Single observations are ranked, not entities, because one entity may have a hundred facts and a
question wants one. Each is read with its entity's name and type.

By words, the score is BM25, divided by what a passage with every word of the query would get. It is
not scaled to the best passage, because that would turn one stray shared word into a top score. By
meaning, it is the cosine between the model's vectors, plus a share of the score by words.

Related facts tend to be stored together, so a fifth of each score comes from the best passage of
the same entity. Lines that match only through a name, and copies of a line that many entities have,
count less with each repeat. By meaning, a floor removes what is far from the query.

Two things hold whatever the scores. What the server would find comes first: the entity of that
name, then the lines that contain the query as whole words. And a strong match by words is kept.
"""

import weakref
from array import array
from collections import Counter
from collections.abc import Callable, Hashable
from itertools import chain
from typing import NamedTuple

import numpy as np

from memkit.graph.contents import Contents
from memkit.graph.facts import RelationFact
from memkit.large_inputs import collector_paused, with_progress
from memkit.retrieval.ranking.literal import Literal, is_stored, literal_in, names_containing
from memkit.retrieval.ranking.meaning_index import MeaningIndex, sentence_of
from memkit.retrieval.ranking.passages import (
    Passage,
    Source,
    passages_of,
    sources_in,
    stored_entity,
)
from memkit.retrieval.ranking.reranker import default_reranker
from memkit.retrieval.ranking.word_index import Mask, Match, Scores, WordIndex
from memkit.text.terms import spans_of_terms

_SHARE_OF_WORDS, _SHARE_OF_ENTITY = 0.4, 0.2
# By meaning, nothing is returned unless the best passage reaches the first score, and then no
# passage under the second is.
_LEAST_BEST, _LEAST = 0.33, 0.2
# A strong match by words has at least this share of the query's known words.
_STRONG = 0.5
# Each repeat multiplies the score by the first figure, down to the second.
_PER_REPEAT, _LEAST_FOR_A_REPEAT = 0.75, 0.3
# A line that this many entities have is housekeeping, such as "Author: Sam".
_MANY_COPIES = 5
# A type such as "uses" is on many relations, so one counts only with this share of the best score.
_LEAST_FOR_A_RELATION = 0.7
_RERANKED, _MOST_RELEVANT = 25, 25
# The score of a line that only has the query inside a longer word, as "passed" has "SSE".
_BARELY = 1e-3


class Scored(NamedTuple):
    passage: Passage
    score: float


class Retrieved(NamedTuple):
    #: In the order in which they get room: `limit` observations, then the relations that answer.
    passages: list[Scored]
    #: The score by words of the other relations that share most with the query.
    relevance: dict[RelationFact, float]
    #: How many observations match in all.
    total: int
    unknown_words: list[str]


class Ranker:
    """The indexes of one memory. Given a later version of it, they index only what changed."""

    def __init__(self, model: str | None = None) -> None:
        self._model = model
        self._followed: weakref.ref[Contents] | None = None
        self._clear()

    def retrieve(
        self,
        contents: Contents,
        query: str,
        limit: int,
        types: frozenset[str] | None = None,
        rerank: bool = False,
    ) -> Retrieved:
        self.follow(contents)
        match, is_relation = self._words.match(query), np.array(self._is_relation, dtype=np.bool_)
        allowed = self._words.present() & self._of_types(contents, types)
        candidates = allowed & (~is_relation | self._asked_relations(contents, query, match))
        scores = by_words = self._by_words(contents, match, candidates)
        strong = []
        if self._meaning and query.strip():
            strong = self._strong(contents, by_words * ~is_relation, match.coverage, limit)
            scores = self._by_meaning(contents, self._meaning.cosines(query), match, candidates)
            # The floor is for the model's guesses, and never removes a strong match by words.
            floor = _LEAST if scores.max(initial=0) >= _LEAST_BEST else np.inf
            is_strong = candidates & (match.coverage >= _STRONG)
            scores = np.where(is_strong, scores.clip(_BARELY), scores * (scores >= floor))
        scores[is_relation & (scores < _LEAST_FOR_A_RELATION * scores.max(initial=0))] = 0
        if rerank:
            self._rerank(contents, query, scores)
        pinned = []
        if query.strip():
            pinned = self._put_literal_first(contents, query, scores, allowed, limit)

        best = self._best(contents, scores * ~is_relation, limit)
        chosen = list(dict.fromkeys([*best[:1], *strong, *best]))[:limit]
        relations = self._best(contents, scores * is_relation, limit)
        relevance = match.scores * allowed * is_relation
        others = self._scored(self._best(contents, relevance, _MOST_RELEVANT), relevance)
        return Retrieved(
            self._scored(list(dict.fromkeys([*pinned, *chosen, *relations])), scores),
            {passage.relation: score for passage, score in others if passage.relation},
            int(np.count_nonzero(scores[np.array(self._texts) >= 0] > 0)),
            [word for word in match.unknown_words if not is_stored(contents, word)],
        )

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
        # For each passage, a number that equal texts share, or -1 if it has no text.
        self._texts = array("i")
        self._text_numbers: dict[str, int] = {}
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
                known, text = self._text_numbers, passage.text
                self._texts.append(-1 if text is None else known.setdefault(text, len(known)))
                self._words.add(passage)

    def _of_types(self, contents: Contents, types: frozenset[str] | None) -> Mask:
        """Select the entities of these types, and their relations. None selects everything."""
        if types is None:
            return np.ones(len(self._passages), dtype=np.bool_)
        names = {entity.name for entity in contents.entities if entity.entity_type in types}
        ends = (p.relation.names if p.relation else [p.entity] for p in self._passages)
        return np.array([not names.isdisjoint(each) for each in ends], dtype=np.bool_)

    def _asked_relations(self, contents: Contents, query: str, match: Match) -> Mask:
        """A relation is an answer only if the query has its type, or an end that no entity has."""
        asked = match.relations.copy()
        undefined = [name for name in contents.undefined if any(spans_of_terms(name, query))]
        asked[self._of_relations(contents, undefined)] = True
        return asked

    def _of_relations(self, contents: Contents, names: list[str]) -> list[int]:
        return [self._numbers[r.triple()][0] for r in contents.relations_touching(names)]

    def _by_words(self, contents: Contents, match: Match, candidates: Mask) -> Scores:
        scores = self._word_scores(contents, match, candidates)
        return self._with_entities(self._without_housekeeping(contents, scores))

    def _by_meaning(
        self, contents: Contents, cosines: Scores, match: Match, candidates: Mask
    ) -> Scores:
        by_words = self._word_scores(contents, match, candidates)
        scores = cosines * candidates + _SHARE_OF_WORDS * by_words
        return self._with_entities(self._without_housekeeping(contents, scores))

    def _word_scores(self, contents: Contents, match: Match, candidates: Mask) -> Scores:
        """If an entity's name is not all that was asked, its lines must not fill the reply."""
        repeats = match.only_by_name & (match.coverage < 1)
        return self._damped(contents, match.scores * candidates, repeats, self._firsts.__getitem__)

    def _without_housekeeping(self, contents: Contents, scores: Scores) -> Scores:
        texts = np.array(self._texts, dtype=np.int64) + 1
        copies = np.bincount(texts, weights=self._words.present())[texts]
        repeats = (texts > 0) & (copies >= _MANY_COPIES)
        return self._damped(contents, scores, repeats, self._texts.__getitem__)

    def _damped(
        self, contents: Contents, scores: Scores, repeats: Mask, group: Callable[[int], Hashable]
    ) -> Scores:
        """Among `repeats`, leave the best of each group as it is, and lower the others in turn."""
        damped = scores.copy()
        seen: Counter[Hashable] = Counter()
        for number in self._best(contents, scores * repeats, len(scores)):
            damped[number] *= max(_PER_REPEAT ** seen[group(number)], _LEAST_FOR_A_REPEAT)
            seen[group(number)] += 1
        return damped

    def _with_entities(self, scores: Scores) -> Scores:
        """Blend each score with the best score of the same entity."""
        numbers, best = np.flatnonzero(scores > 0), np.zeros_like(scores)
        entities, own = np.array(self._firsts)[numbers], scores[numbers]
        np.maximum.at(best, entities, own)
        blended = np.zeros_like(scores)
        blended[numbers] = own + _SHARE_OF_ENTITY * (best[entities] - own)
        return blended

    def _strong(
        self, contents: Contents, by_words: Scores, coverage: Scores, limit: int
    ) -> list[int]:
        """List the best third by words if they are strong, and any with every known word."""
        best = enumerate(self._best(contents, by_words, limit))
        return [n for place, n in best if coverage[n] >= (_STRONG if place < limit // 3 else 1)]

    def _rerank(self, contents: Contents, query: str, scores: Scores) -> None:
        """Put the best candidates in the cross-encoder's order. They stay above the others."""
        if best := self._best(contents, scores, _RERANKED):
            sentences = [sentence_of(self._passages[number]) for number in best]
            # The logits lie between about -12 and 12, so a quarter of them does not saturate.
            logits = default_reranker().scores(query, sentences) / 4
            scores[best] = scores[best[-1]] + 1 / (1 + np.exp(-logits))

    def _put_literal_first(
        self, contents: Contents, query: str, scores: Scores, allowed: Mask, limit: int
    ) -> list[int]:
        """Raise what contains the query as typed: whole in a text, then in a name, then in part.

        If a relation has it better than any entity, return that relation, which must get room.
        """
        in_text, in_name = np.zeros((2, len(scores)), dtype=np.int8)
        for name in names_containing(contents, query):
            numbers = self._numbers[stored_entity(contents, name)]
            for number in numbers:
                in_text[number] = literal_in([self._passages[number].text or ""], query)
            types = [contents.entities[row].entity_type for row in contents.rows_named(name)]
            # One line is enough to return an entity for its name or type.
            in_name[max(numbers, key=scores.__getitem__)] = literal_in([name, *types], query)
        for name in contents.undefined:
            if found := literal_in([name], query):
                in_name[self._of_relations(contents, [name])] = found
        found_as = np.maximum(in_text, in_name) * allowed
        scores[(found_as > 0) & (scores <= 0)] = _BARELY
        step = 1 + scores.max(initial=0)
        scores[found_as == Literal.WHOLE] += step
        scores[(in_text == Literal.WHOLE) & allowed] += step
        of_entities = found_as * ~np.array(self._is_relation, dtype=np.bool_)
        if Literal.WHOLE not in of_entities:
            scores[self._best(contents, scores * (of_entities > 0), 1)] += step

        def place(number: int) -> tuple[bool, int, float]:
            name = self._passages[number].entity
            return name != query.strip(), contents.first_row[name], -round(scores[number], 6)

        named = sorted((n for n in self._words.named(query) if allowed[n]), key=place)
        scores[named] = scores[named].clip(_BARELY)
        named = named[: (limit + 1) // 2]
        scores[named] = scores.max(initial=0) + 1 / np.arange(1, len(named) + 1)
        return self._best(contents, scores * (found_as > of_entities.max(initial=0)), 1)

    def _best(self, contents: Contents, scores: Scores, most: int) -> list[int]:
        """List the best passages. Ties go by the file's order, not by the order of indexing."""
        numbers = np.flatnonzero(scores > 0)
        rounded = scores[numbers].round(6)
        if len(numbers) > most > 0:
            numbers = numbers[rounded >= np.partition(rounded, -most)[-most]]

        def place(number: int) -> tuple[float, int, tuple[str, ...]]:
            passage = self._passages[number]
            row = contents.first_row.get(passage.entity, len(contents.entities))
            return -round(float(scores[number]), 6), row, passage.relation or ()

        return sorted(numbers.tolist(), key=place)[:most]

    def _scored(self, numbers: list[int], scores: Scores) -> list[Scored]:
        return [Scored(self._passages[n], round(float(scores[n]), 6)) for n in numbers]
