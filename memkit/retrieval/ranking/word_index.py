"""BM25 over passages, in an index that passages can be added to and removed from."""

import math
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memkit.retrieval.ranking.passages import Passage
from memkit.text.misspellings import correction
from memkit.text.terms import fold, name_key, terms_of, whole_words, words_in

Scores = NDArray[np.float64]

# BM25's constants: term frequency saturation, and the strength of length normalisation.
_K1, _B = 1.2, 0.75
# The weight of a word in an entity's name and in its type. A word in the text has weight 1.
_IN_NAME, _IN_TYPE = 1.0, 0.5
# The weight of a guess: a completion of the query's word, or a corrected spelling.
_GUESSED = 0.6
_SHORTEST_PREFIX, _MOST_COMPLETIONS = 4, 20
# No word starts with these, so names and relation types can share the index with words.
_NAME, _RELATION_TYPE = "=", ">"


class Match(NamedTuple):
    """How each passage answers one query."""

    #: A passage of average length that contains each word of the query once scores 1.
    scores: Scores
    #: The words of the query that no stored text contains.
    unknown_words: list[str]
    #: The relations whose type has a word of the query.
    relations: NDArray[np.bool_]


class WordIndex:
    """Passages are numbered as they are added. A removed one keeps its number, and scores 0."""

    def __init__(self) -> None:
        # For each term, the passages that contain it, and its weighted count in each.
        self._postings: dict[str, array[int]] = defaultdict(lambda: array("i"))
        self._counts: dict[str, array[float]] = defaultdict(lambda: array("f"))
        self._lengths = array("f")
        self._is_present = bytearray()
        # Each word as it is written, folded, with its term. Misspellings are looked up here.
        self._words: dict[str, str] = {}
        self._sorted_words: list[str] = []
        self._terms_by_word: dict[str, list[str]] = {}

    def add(self, passage: Passage) -> None:
        counts: dict[str, float] = {}
        if passage.relation:
            source, target, kind = passage.relation
            fields = [(kind, 1.0), (source, _IN_NAME), (target, _IN_NAME)]
            counts |= {_RELATION_TYPE + term: 0 for term in self._terms(kind)}
        else:
            fields = [(passage.text or "", 1.0), (passage.entity, _IN_NAME)]
            fields.append((passage.entity_type, _IN_TYPE))
            counts[_NAME + name_key(fold(passage.entity))] = 0
        for text, weight in fields:
            for term in self._terms(text):
                counts[term] = counts.get(term, 0) + weight
        number = len(self._lengths)
        for term, count in counts.items():
            self._postings[term].append(number)
            self._counts[term].append(count)
        self._lengths.append(sum(counts.values()))
        self._is_present.append(True)

    def remove(self, number: int) -> None:
        self._is_present[number] = False

    def present(self) -> NDArray[np.bool_]:
        return np.array(self._is_present, dtype=np.bool_)

    def named(self, query: str) -> list[int]:
        """List the passages of the entities so named, apart from case, accents and separators."""
        key = name_key(fold(query.strip()))
        numbers = self._postings.get(_NAME + key, ()) if key else ()
        return [number for number in numbers if self._is_present[number]]

    def match(self, query: str) -> Match:
        present, lengths = self.present(), np.array(self._lengths)
        total, mean_length = int(present.sum()), lengths[present].mean() if present.any() else 0
        scores, relations = np.zeros(len(present)), np.zeros(len(present), dtype=np.bool_)
        ideal, unknown_words = 0.0, []
        for word, choices in self._choices(query):
            best = np.zeros(len(present))
            for term, weight in choices.items():
                numbers = np.array(self._postings[term])
                counts = np.array(self._counts[term])
                damping = _K1 * (1 - _B + _B * lengths[numbers] / mean_length)
                gain = weight * counts * (_K1 + 1) / (counts + damping)
                best[numbers] = np.maximum(best[numbers], gain)
                relations[self._postings.get(_RELATION_TYPE + term, [])] = True
            # A word's variants share one IDF.
            frequency = int(np.count_nonzero(best[present]))
            idf = math.log(1 + (total - frequency + 0.5) / (frequency + 0.5))
            scores += idf * best
            ideal += idf
            if not choices:
                unknown_words.append(word)
        return Match(scores * present / (ideal or 1), list(dict.fromkeys(unknown_words)), relations)

    def _choices(self, query: str) -> list[tuple[str, dict[str, float]]]:
        """Give each term of the query its word, and the stored terms that may stand for it."""
        found: dict[str, tuple[str, dict[str, float]]] = {}
        for whole in whole_words(query):
            parts = words_in(whole)
            # "PostgreSQL" is looked up by its parts, and also whole if it is stored whole.
            for word in dict.fromkeys([whole, *parts]):
                for term in terms_of(word):
                    choices = self._stored_forms(word, term)
                    if choices or word in parts:
                        found.setdefault(term, (word, choices))
        known = {word for word, choices in found.values() if choices}
        return [(word, choices) for word, choices in found.values() if choices or word not in known]

    def _stored_forms(self, word: str, term: str) -> dict[str, float]:
        if len(self._sorted_words) != len(self._words):
            self._sorted_words = sorted(self._words)
        folded, words = fold(word), self._sorted_words
        guesses: list[str] = []
        if len(folded) >= _SHORTEST_PREFIX and folded.isalpha():
            guesses = words[bisect_left(words, folded) : bisect_left(words, folded + "\U0010ffff")]
        forms = self._in_use(self._words[guess] for guess in guesses)[:_MOST_COMPLETIONS]
        if self._in_use([term]):
            return dict.fromkeys(forms, _GUESSED) | {term: 1.0}
        if not forms and (meant := correction(folded, words)):
            forms = self._in_use([self._words[meant]])
        return dict.fromkeys(forms, _GUESSED)

    def _in_use(self, terms: Iterable[str]) -> list[str]:
        """Keep the terms that some present passage contains."""
        is_present = self._is_present.__getitem__
        return [t for t in dict.fromkeys(terms) if any(map(is_present, self._postings.get(t, ())))]

    def _terms(self, text: str) -> list[str]:
        terms: list[str] = []
        for whole in whole_words(text):
            if whole not in self._terms_by_word:
                self._learn(whole)
            terms += self._terms_by_word[whole]
        return terms

    def _learn(self, whole: str) -> None:
        """A word such as "PostgreSQL" is indexed whole and by its parts."""
        by_word = {word: terms_of(word) for word in (whole, *words_in(whole))}
        self._terms_by_word[whole] = [term for terms in by_word.values() for term in terms]
        for word, terms in by_word.items():
            if len(terms) == 1 and word.isalpha():
                self._words[fold(word)] = terms[0]
