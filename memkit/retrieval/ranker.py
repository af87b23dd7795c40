"""Which passages answer a query, best first.

Single observations are ranked, not entities, because one entity may have a hundred facts and a
question wants one. Each is read with its entity's name and type. A search has five steps:

1. Each passage gets its own score: BM25, plus by meaning its cosine with the query.
2. A line gains from the best of its entity and its section, and from a relation to a good entity.
3. If asked, a cross-encoder reorders the best passages.
4. What has the query as typed goes on top, since the server would find it.
5. The best lines bring their likely corrections along, and one of those may pass the very best.

`python -m benchmarks.search --rules` turns off each rule in turn, to show what it earns.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memkit.changes.chronology import Chronology
from memkit.changes.nearness import evidence
from memkit.graph.graph import Graph
from memkit.graph.matching import entities_matching, spans
from memkit.graph.records import ObservationFact, RelationFact
from memkit.graph.source import HEADING_MARK, INDEX_TYPE, UNTYPED, body_of
from memkit.retrieval.bm25 import Scores, WordIndex, WordScores
from memkit.retrieval.models import default_reranker, model_named
from memkit.text.jsontext import SURROGATE
from memkit.text.words import is_stop_word, spans_of_terms, whole_words, words_in

Mask = NDArray[np.bool_]

# Only the part of a cosine above the first figure counts, and none unless the best has the second.
_UNRELATED, _LEAST_BEST = 0.15, 0.3
# A line makes up these shares of what it lacks to the best line of its entity, and of its section.
_SHARE_OF_ENTITY, _SHARE_OF_SECTION = 0.15, 0.25
# A relation of one of the best entities gets a share of that entity's score, and passes a share of
# its own on to the lines at its other end. Both keep a share of what they had.
_ENTITIES_FOLLOWED, _TO_RELATION, _TO_OTHER_END, _KEPT = 3, 0.3, 0.5, 0.7
# A relation is an answer if the query has its type, and it has this share of the best score.
_LEAST_FOR_A_RELATION = 0.7
# Alone, the cross-encoder chooses no better than the scores do, so its logit is added to them.
_RERANKED, _PER_LOGIT = 25, 0.2
# So many lines of the entity that the query names go on top.
_LINES_OF_THE_NAMED = 5
# A strong match by words has at least this share of the query's known words.
_STRONG = 0.5
_HITS_THAT_BRING, _CANDIDATES = 3, 10
# The evidence that brings a line along, and that which lifts it once weighted by its own score.
_LEAST_TO_BRING, _LEAST_TO_LIFT = 0.3, 0.1
# Lifting takes so many times as much. "Does it work?" asks how things stand now,
# and the cross-encoder's choice is more often right.
_IF_ASKED_WHETHER, _IF_RERANKED = 0.5, 3
_ASKS_WHETHER = re.compile(r"(?i)^(?:is|are|do|does|did|has|have|can|was|were)\b|[吗嗎][?？]")
# A line with less than this share of the query's words that the hit has is about something else.
_SAME_SUBJECT = 0.45
_BARELY = 1e-5

# The signs of C++ and C# belong to the word, and so do the vowel marks of Indic scripts.
_INSIDE_A_WORD = re.compile(
    r"(?<=[\w+#\u0300-\u036f\u0900-\u0dff])[\w+#\u0300-\u036f\u0900-\u0dff]|(?<=\d)\.\d|(?<=\d\.)\d"
)
_ABSENT, _IN_A_WORD, _WHOLE = range(3)


class Passage(NamedTuple):
    """An observation, an entity by its name alone, or a relation from `entity`."""

    entity: str
    text: str | None = None
    relation: RelationFact | None = None

    @property
    def headings(self) -> str:
        return (self.text or "").rpartition(HEADING_MARK)[0]


class Scored(NamedTuple):
    passage: Passage
    score: float
    #: Whether it matches the query or corrects what does. The rest is only near a match.
    is_hit: bool = True
    #: Whether it stands above its own score, as a likely correction of the line below it.
    is_lifted: bool = False


class _Correction(NamedTuple):
    number: int
    evidence: float
    #: The evidence, lowered if the line fits the query less well than the one that it corrects.
    weight: float


class Retrieved(NamedTuple):
    #: In the order in which they get room.
    passages: list[Scored]
    #: So many of them are the best lines, which come before any relation.
    first: int
    #: How many observations are hits in all.
    total: int
    unknown_words: list[str]


class _Runs:
    """Groups of consecutive lines, such as those of one entity."""

    def __init__(self, keys: Iterable[object]) -> None:
        self.sizes = np.array([len(list(run)) for _, run in groupby(keys)], dtype=np.intp)
        self.starts = self.sizes.cumsum() - self.sizes

    def best(self, scores: Scores) -> Scores:
        return np.maximum.reduceat(scores, self.starts)


class Ranker:
    """The index of one version of a memory. Each array has an item for each passage."""

    def __init__(self, graph: Graph, model: str | None = None, progress: bool = False):
        self.graph, self.model_name = graph, model
        self._model = None if model is None else model_named(model)
        self._passages: list[Passage] = []
        self._lines_of: dict[str, range] = {}
        for name in graph.first_row:
            first, texts = len(self._passages), dict.fromkeys(graph.observations_of(name))
            self._passages += [Passage(name, text) for text in texts] or [Passage(name)]
            self._lines_of[name] = range(first, len(self._passages))
        self._line_count = len(self._passages)
        self._relations_of: defaultdict[str, list[int]] = defaultdict(list)
        for relation in dict.fromkeys(each.triple() for each in graph.relation_records):
            if not is_index_link(graph, relation):
                for name in dict.fromkeys(relation.names):
                    self._relations_of[name].append(len(self._passages))
                self._passages.append(Passage(relation.source, relation=relation))
        lines = self._passages[: self._line_count]
        self._entities = _Runs(each.entity for each in lines)
        self._sections = _Runs((each.entity, each.headings) for each in lines)
        self._is_line = np.arange(len(self._passages)) < self._line_count
        self._has_text = np.array([each.text is not None for each in self._passages], dtype=bool)
        self._words = WordIndex(list(map(self._fields, self._passages)), progress)
        if self._model:
            self._vectors = self._model.vectors(list(map(self._sentence, self._passages)), progress)

    def retrieve(
        self,
        query: str,
        chronology: Chronology,
        lines: int,
        further: int = 0,
        types: frozenset[str] | None = None,
        rerank: bool = False,
    ) -> Retrieved:
        """Find the best `lines` that match, then relations, and `further` passages of any kind."""
        allowed, match = self._of_types(types), self._words.match(query)
        own = self._own_scores(query, match) * allowed
        own /= own.max(initial=0) or 1
        scores = self._in_context(own) * allowed
        is_hit = (own > 0) & self._is_line
        is_hit[self._answering_relations(query, own)] = True
        if rerank:
            self._rerank(query, scores, is_hit)
        tiers, as_typed, is_literal = self._literal_matches(query, scores, allowed)
        is_hit |= is_literal
        scores = np.maximum(scores, _BARELY * is_literal)
        # A tier outweighs any score, but a correction is weighed by how well it fits.
        fit = scores
        scores = fit + (fit.max(initial=0) + 1) * tiers

        best = _best(scores * is_hit * self._is_line, lines)
        strong = self._strong_matches(match, allowed, lines) if self._model else []
        order, lifted = [*as_typed, *best[:1], *strong], None
        least = _LEAST_TO_LIFT * (_IF_RERANKED if rerank else 1)
        least *= _IF_ASKED_WHETHER if _ASKS_WHETHER.search(query) else 1
        for hit in best[:_HITS_THAT_BRING]:
            near = self._corrections(hit, fit, allowed, chronology)
            if hit == best[0] and (lifted := _passing(hit, near, least, match, tiers)) is not None:
                scores[lifted] = scores[hit] + _BARELY
                order.append(lifted)
            brought = [c.number for c in near if c.evidence >= _LEAST_TO_BRING]
            order += [hit, *brought[:1]]

        # A name that only a relation has takes no line's place.
        room = lines + sum(number >= self._line_count for number in as_typed)
        order = list(dict.fromkeys(order + best))[:room]
        is_hit[order] = True
        first, total = len(order), int((is_hit & self._has_text).sum())
        others = scores if further else scores * ~self._is_line
        order = list(dict.fromkeys(order + _best(others, further or len(scores))))
        rows = zip(order, scores[order].round(6).tolist(), is_hit[order].tolist(), strict=True)
        found = [Scored(self._passages[n], score, hit, n == lifted) for n, score, hit in rows]
        unknown = [word for word in match.unknown_words if not self._is_stored(word)]
        return Retrieved(found, first, total, unknown)

    def _fields(self, passage: Passage) -> tuple[str, str, str]:
        if passage.relation:
            return passage.relation
        return passage.entity, self.graph.type_of(passage.entity) or "", passage.text or ""

    def _sentence(self, passage: Passage) -> str:
        """Word a passage for a model. An observation often leaves out its subject."""
        name, other, text = self._fields(passage)
        if passage.relation:
            return _spaced(f"{name} {text} {other}")
        return f"{_spaced(name)}: {text or _spaced(other)}"

    def _of_types(self, types: frozenset[str] | None) -> Mask:
        """Select the entities of these types, and their relations. None selects everything."""
        allowed = np.full(len(self._passages), types is None)
        for name, lines in self._lines_of.items() if types else ():
            if self.graph.type_of(name) in (types or ()):
                allowed[[*lines, *self._relations_of[name]]] = True
        return allowed

    def _own_scores(self, query: str, match: WordScores) -> Scores:
        scores = match.scores.copy()
        # In "Who is Will?" the stop word is a name.
        for word in whole_words(query)[1:]:
            if word.istitle() and is_stop_word(word):
                scores[self._lines_of.get(word, [])] += 1
        if self._model and self._passages:
            cosines = self._model.cosines(query, self._vectors)
            if cosines.max() >= _LEAST_BEST:
                scores += (cosines - _UNRELATED).clip(0)
        return scores

    def _in_context(self, own: Scores) -> Scores:
        """Facts that belong together are stored in one entity, or one relation apart."""
        scores, lines = own.copy(), own[: self._line_count]
        for runs, share in (self._entities, _SHARE_OF_ENTITY), (self._sections, _SHARE_OF_SECTION):
            scores[: len(lines)] += share * (runs.best(lines).repeat(runs.sizes) - lines)
        best = self._entities.best(lines)
        kept, ceiling = _KEPT * scores, best.max(initial=0) * (1 - _BARELY)
        for entity in _best(best, _ENTITIES_FOLLOWED):
            name = self._passages[self._entities.starts[entity]].entity
            for number in self._relations_of[name]:
                link = _TO_RELATION * best[entity] + kept[number]
                scores[number] = max(scores[number], link)
                for end in set(self._fields(self._passages[number])[:2]) - {name}:
                    far = self._lines_of.get(end, range(0))
                    reached = (_TO_OTHER_END * link + kept[far]).clip(max=ceiling)
                    scores[far] = np.maximum(scores[far], reached)
        return scores

    def _answering_relations(self, query: str, own: Scores) -> list[int]:
        """List the good relations whose type the query has, or an end that no entity has."""
        found = []
        for number in np.flatnonzero(~self._is_line & (own >= _LEAST_FOR_A_RELATION)).tolist():
            *ends, kind = self._fields(self._passages[number])
            telling = " ".join([kind, *(end for end in ends if end not in self._lines_of)])
            if any(spans_of_terms(telling, query)):
                found.append(number)
        return found

    def _rerank(self, query: str, scores: Scores, is_hit: Mask) -> None:
        """Reorder the best hits with the cross-encoder's help, by handing out their scores anew."""
        best = np.array(_best(scores * is_hit, _RERANKED), dtype=np.intp)
        logits = default_reranker().scores(query, [self._sentence(self._passages[n]) for n in best])
        # Ties would go back to the file's order.
        falling = scores[best] + _BARELY * np.arange(len(best), 0, -1)
        scores[best[np.argsort(-scores[best] - _PER_LOGIT * logits, kind="stable")]] = falling

    def _literal_matches(
        self, query: str, scores: Scores, allowed: Mask
    ) -> tuple[Scores, list[int], Mask]:
        """Give tiers to what has the query as typed, and list the one passage that must get room.

        The entity of that name is highest. Then come whole words in a text, whole words in a name
        or type, and for want of those, one line with part of a word. The mask has all that match.
        """
        in_text, in_name, named = np.zeros((3, len(scores)))
        # Half an emoji is in a text only by JavaScript's rule, which `_literal` follows.
        wanted = "" if SURROGATE.search(query) else query.lower()
        for entity in entities_matching(self.graph, query):
            lines = self._lines_of[entity.name]
            for number in (number for number in lines if wanted in self._lowered[number]):
                in_text[number] = _literal(self._passages[number].text or "", query)
            best = lines.start + np.argsort(-scores[lines.start : lines.stop], kind="stable")
            texts = (text for text in (entity.name, entity.entity_type) if wanted in text.lower())
            for text in texts:
                in_name[best[0]] = max(in_name[best[0]], _literal(text, query))
            if entity.name.lower() == query.lower():
                named[best[:_LINES_OF_THE_NAMED]] = 4 if entity.name == query else 3
        for name in self.graph.undefined:
            numbers = self._relations_of[name]
            in_name[numbers] = in_name[numbers].clip(_literal(name, query))
        tiers = np.maximum.reduce([named, 2 * (in_text == _WHOLE), in_name == _WHOLE]) * allowed
        is_literal = (in_text + in_name + named > 0) & allowed
        if not tiers.any():
            tiers[_best((scores + _BARELY) * is_literal, 1)] = 1
        first = _best((tiers > 0) * (tiers + scores / (scores.max(initial=0) + 1)), 1)
        return tiers, first, is_literal

    def _strong_matches(self, match: WordScores, allowed: Mask, lines: int) -> list[int]:
        """List the lines that meaning must keep, of those that are best by words."""
        own = match.scores * allowed
        best = _best(self._in_context(own) * (own > 0) * self._is_line, lines)
        return [
            number
            for place, number in enumerate(best)
            if match.coverage[number] >= (_STRONG if place < lines // 3 else 1)
        ]

    def _corrections(
        self, hit: int, fit: Scores, allowed: Mask, chronology: Chronology
    ) -> list[_Correction]:
        """Weigh the lines that fit the query or resemble the hit, as corrections of the hit."""
        name, text, _ = self._passages[hit]
        if text is None:
            return []
        wanted = allowed & self._has_text
        alike = self._words.resemblance(body_of(text))
        old, found = ObservationFact(name, text), []
        for number in {*_best(fit * wanted, _CANDIDATES), *_best(alike * wanted, _CANDIDATES)}:
            new = self._passages[number]
            signs = evidence(old, ObservationFact(new.entity, new.text or ""), chronology)
            share = min(1, fit[number] / (fit[hit] or 1))
            found.append(_Correction(number, signs, signs * share**2))
        return sorted(found, key=lambda each: (-each.weight, -each.evidence, each.number))

    def _is_stored(self, word: str) -> bool:
        """Tell whether any stored text contains a word, even inside another."""
        in_relation = word.lower() in self._text_of_relations
        return in_relation or bool(entities_matching(self.graph, word))

    @cached_property
    def _lowered(self) -> list[str]:
        return [(each.text or "").lower() for each in self._passages]

    @cached_property
    def _text_of_relations(self) -> str:
        return " ".join(
            {text for each in self.graph.relation_records for text in each.triple()}
        ).lower()


def _passing(
    hit: int, near: list[_Correction], least: float, match: WordScores, tiers: Scores
) -> int | None:
    """Choose the correction, if any, that goes before the best match."""
    for number, _, weight in near:
        is_on_subject = match.coverage[number] >= _SAME_SUBJECT * match.coverage[hit]
        if weight >= least and is_on_subject and tiers[number] >= tiers[hit]:
            return number
    return None


def is_index_link(graph: Graph, relation: RelationFact) -> bool:
    """An index of notes links to each of them, which tells nothing about any."""
    is_plain = relation.relation_type == UNTYPED and relation.target in graph.first_row
    return is_plain and graph.type_of(relation.source) == INDEX_TYPE


def _best(scores: Scores, most: int) -> list[int]:
    """List the highest scores above 0. Ties go by the file's order."""
    numbers = np.flatnonzero(scores > 0)
    if 0 < most < len(numbers):
        found = scores[numbers]
        numbers = numbers[found >= np.partition(found, -most)[-most] - _BARELY]
    return list(numbers[np.argsort(-scores[numbers].round(6), kind="stable")[:most]].tolist())


def _literal(text: str, query: str) -> int:
    """Say how a text contains the query: "passed" has "SSE", but only in a word."""
    levels = (
        _IN_A_WORD if any(_INSIDE_A_WORD.match(text, end) for end in span) else _WHOLE
        for span in spans(text, query)
    )
    return max(levels, default=_ABSENT)


def _spaced(name: str) -> str:
    return " ".join(words_in(name))
