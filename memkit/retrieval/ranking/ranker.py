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
Within those bounds, `corrections.py` puts a hit's likely corrections before it.
"""

from collections import Counter
from collections.abc import Container, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memkit.changes.timeline.nearness import Nearness
from memkit.graph.contents import Contents
from memkit.graph.facts import RelationFact
from memkit.retrieval.ranking.corrections import Corrections
from memkit.retrieval.ranking.index import Index
from memkit.retrieval.ranking.literal import Literal, is_stored, literal_in, names_containing
from memkit.retrieval.ranking.meaning_index import sentence_of
from memkit.retrieval.ranking.passages import Passage, stored_entity
from memkit.retrieval.ranking.reranker import default_reranker
from memkit.retrieval.ranking.word_index import Mask, Scores
from memkit.text.terms import spans_of_terms

#: A `Literal` for each passage.
Levels = NDArray[np.int8]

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
    #: Whether it stands above its own score, as a likely correction of a line below it.
    is_lifted: bool = False


class Retrieved(NamedTuple):
    #: In the order in which they get room: `limit` observations, then the relations that answer.
    passages: list[Scored]
    #: The score by words of the other relations that share most with the query.
    relevance: dict[RelationFact, float]
    #: How many observations match in all.
    total: int
    unknown_words: list[str]


class Ranker(Index):
    """An index that answers queries."""

    def retrieve(
        self,
        contents: Contents,
        nearness: Nearness,
        query: str,
        limit: int,
        types: frozenset[str] | None = None,
        rerank: bool = False,
    ) -> Retrieved:
        self.follow(contents)
        return _Search(self, contents, query, limit, types).run(nearness, rerank)


class _Search:
    """The work on one query. Each array has an item for each passage of the index."""

    def __init__(
        self, index: Index, contents: Contents, query: str, limit: int, types: frozenset[str] | None
    ) -> None:
        self._index, self._contents, self._query, self._limit = index, contents, query, limit
        self._match = index.words.match(query)
        self._is_relation = np.array(index.is_relation, dtype=np.bool_)
        self._texts = np.array(index.texts)
        self._allowed = index.words.present() & self._of_types(types)
        self._candidates = self._allowed & (~self._is_relation | self._asked_relations())

    def run(self, nearness: Nearness, rerank: bool) -> Retrieved:
        is_relation, limit = self._is_relation, self._limit
        scores, strong = self._scores()
        scores[is_relation & (scores < _LEAST_FOR_A_RELATION * scores.max(initial=0))] = 0
        fit = scores.copy()
        if rerank:
            self._rerank(scores)
        unraised = scores.copy()
        as_typed = self._put_literal_first(scores) if self._query.strip() else []

        best = self._best(scores * ~is_relation, limit)
        corrections = Corrections(nearness, self._index, self._contents, best, fit, self._allowed)
        wanted = list(dict.fromkeys([*as_typed, *best[:1], *strong, *corrections.with_brought()]))
        chosen = wanted[: limit + int(is_relation[as_typed].sum())]
        tiers = (scores - unraised).round(2)
        # The lines of an entity that the query names keep their places.
        tiers[self._index.words.named(self._query)] = np.nan
        lifted = corrections.lift(chosen, scores, tiers)
        chosen += [n for n in self._best(scores * is_relation, limit) if n not in chosen]
        relevance = self._match.scores * self._allowed * is_relation
        relevant = self._scored(self._best(relevance, _MOST_RELEVANT), relevance)
        return Retrieved(
            self._scored(chosen, scores, lifted),
            {each.passage.relation: each.score for each in relevant if each.passage.relation},
            int(np.count_nonzero((scores > 0) & (self._texts >= 0))),
            [word for word in self._match.unknown_words if not is_stored(self._contents, word)],
        )

    def _of_types(self, types: frozenset[str] | None) -> Mask:
        """Select the entities of these types, and their relations. None selects everything."""
        if types is None:
            return np.ones_like(self._is_relation)
        names = {entity.name for entity in self._contents.entities if entity.entity_type in types}
        ends = (p.relation.names if p.relation else [p.entity] for p in self._index.passages)
        return np.array([not names.isdisjoint(each) for each in ends], dtype=np.bool_)

    def _asked_relations(self) -> Mask:
        """A relation is an answer only if the query has its type, or an end that no entity has."""
        asked = self._match.relations.copy()
        for name in self._contents.undefined:
            if any(spans_of_terms(name, self._query)):
                asked[self._relations_of(name)] = True
        return asked

    def _relations_of(self, name: str) -> list[int]:
        relations = self._contents.relations_touching([name])
        return [self._index.numbers[relation.triple()][0] for relation in relations]

    def _scores(self) -> tuple[Scores, list[int]]:
        """Score each candidate. By meaning, also list the strong matches by words."""
        match, meaning = self._match, self._index.meaning
        # If an entity's name is not all that was asked, its lines must not fill the reply.
        by_name = match.only_by_name & (match.coverage < 1)
        words = self._damped(match.scores * self._candidates, by_name, self._index.firsts)
        by_words = self._in_context(words)
        if not (meaning and self._query.strip()):
            return by_words, []
        cosines = meaning.cosines(self._query) * self._candidates
        scores = self._in_context(cosines + _SHARE_OF_WORDS * words)
        # The floor is for the model's guesses, and never removes a strong match by words.
        floor = _LEAST if scores.max(initial=0) >= _LEAST_BEST else np.inf
        is_strong = self._candidates & (match.coverage >= _STRONG)
        strong = [
            number
            for place, number in enumerate(self._best(by_words * ~self._is_relation, self._limit))
            if match.coverage[number] >= (_STRONG if place < self._limit // 3 else 1)
        ]
        return np.where(is_strong, scores.clip(_BARELY), scores * (scores >= floor)), strong

    def _in_context(self, scores: Scores) -> Scores:
        """Damp housekeeping, and blend each score with the best score of the same entity."""
        copies = np.bincount(self._texts + 1, weights=self._index.words.present())
        is_common = (self._texts >= 0) & (copies >= _MANY_COPIES)[self._texts + 1]
        scores = self._damped(scores, is_common, self._index.texts)
        numbers, best = np.flatnonzero(scores > 0), np.zeros_like(scores)
        entities, own = np.array(self._index.firsts)[numbers], scores[numbers]
        np.maximum.at(best, entities, own)
        blended = np.zeros_like(scores)
        blended[numbers] = own + _SHARE_OF_ENTITY * (best[entities] - own)
        return blended

    def _damped(self, scores: Scores, repeats: Mask, groups: Sequence[int]) -> Scores:
        """Among `repeats`, leave the best of each group as it is, and lower the others in turn."""
        damped = scores.copy()
        seen: Counter[int] = Counter()
        for number in self._best(scores * repeats, len(scores)):
            damped[number] *= max(_PER_REPEAT ** seen[groups[number]], _LEAST_FOR_A_REPEAT)
            seen[groups[number]] += 1
        return damped

    def _rerank(self, scores: Scores) -> None:
        """Put the best candidates in the cross-encoder's order. They stay above the others."""
        if best := self._best(scores, _RERANKED):
            sentences = [sentence_of(self._index.passages[number]) for number in best]
            # The logits lie between about -12 and 12, so a quarter of them does not saturate.
            logits = default_reranker().scores(self._query, sentences) / 4
            scores[best] = scores[best[-1]] + 1 / (1 + np.exp(-logits))

    def _put_literal_first(self, scores: Scores) -> list[int]:
        """Raise what contains the query as typed, and return the best of it, which must get room.

        The entity of that name comes first, then whole words in a text, then whole words in a name
        or type, and then, for want of those, one line with part of a word.
        """
        in_text, in_name, is_enough = self._literal_matches(scores)
        raised = np.maximum(in_text, in_name * is_enough)
        scores[(raised > 0) & (scores <= 0)] = _BARELY
        step = 1 + scores.max(initial=0)
        scores[raised == Literal.WHOLE] += step
        scores[in_text == Literal.WHOLE] += step
        if Literal.WHOLE not in raised:
            scores[self._best(scores * (raised > 0), 1)] += step
        self._put_named_first(scores)
        found_as = np.maximum(in_text, in_name)
        best = found_as == max(found_as.max(initial=0), Literal.IN_A_WORD)
        return self._best(scores * (best & ~self._is_relation), 1) or self._best(scores * best, 1)

    def _literal_matches(self, scores: Scores) -> tuple[Levels, Levels, Mask]:
        """Find how each text, and each name or type, contains the query.

        The mask has one line of each such entity, which is enough to return it for its name.
        """
        contents, query = self._contents, self._query
        in_text, in_name = np.zeros((2, len(scores)), dtype=np.int8)
        is_enough = self._is_relation.copy()
        for name in names_containing(contents, query):
            numbers = self._index.numbers[stored_entity(contents, name)]
            types = [contents.entities[row].entity_type for row in contents.rows_named(name)]
            in_name[numbers] = literal_in([name, *types], query)
            is_enough[max(numbers, key=scores.__getitem__)] = True
            for number in numbers:
                in_text[number] = literal_in([self._index.passages[number].text or ""], query)
        for name in contents.undefined:
            if found := literal_in([name], query):
                numbers_of_relations = self._relations_of(name)
                in_name[numbers_of_relations] = in_name[numbers_of_relations].clip(found)
        return in_text * self._allowed, in_name * self._allowed, is_enough

    def _put_named_first(self, scores: Scores) -> None:
        """Give half the reply to the entity that the query names, preferring the exact spelling."""

        def place(number: int) -> tuple[bool, int, float]:
            name = self._index.passages[number].entity
            row = self._contents.first_row[name]
            return name != self._query.strip(), row, -round(scores[number], 6)

        named = [number for number in self._index.words.named(self._query) if self._allowed[number]]
        first = sorted(named, key=place)[: (self._limit + 1) // 2]
        scores[named] = scores[named].clip(_BARELY)
        scores[first] = scores.max(initial=0) + 1 / np.arange(1, len(first) + 1)

    def _best(self, scores: Scores, most: int) -> list[int]:
        """List the best passages. Ties go by the file's order, not by the order of indexing."""
        numbers = np.flatnonzero(scores > 0)
        rounded = scores[numbers].round(6)
        if len(numbers) > most > 0:
            numbers = numbers[rounded >= np.partition(rounded, -most)[-most]]

        def place(number: int) -> tuple[float, int, tuple[str, ...]]:
            passage = self._index.passages[number]
            row = self._contents.first_row.get(passage.entity, len(self._contents.entities))
            return -round(float(scores[number]), 6), row, passage.relation or ()

        return sorted(numbers.tolist(), key=place)[:most]

    def _scored(
        self, numbers: list[int], scores: Scores, lifted: Container[int] = ()
    ) -> list[Scored]:
        passages = self._index.passages
        return [Scored(passages[n], round(float(scores[n]), 6), n in lifted) for n in numbers]
