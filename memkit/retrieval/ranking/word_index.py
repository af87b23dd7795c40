"""BM25 over passages, in an index that passages can be added to and removed from."""

import math
import re
from array import array
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memkit.retrieval.ranking.passages import Passage
from memkit.text.languages import languages_of, stop_word_in
from memkit.text.misspellings import correction
from memkit.text.terms import fold, is_stop_word, name_key, terms_of, whole_words, words_in

Scores = NDArray[np.float64]
Mask = NDArray[np.bool_]

# BM25's constants: term frequency saturation, and the strength of length normalisation.
_K1, _B = 1.2, 0.75
# The weight of a word in an entity's name and in its type. A word in the text has weight 1.
_IN_NAME, _IN_TYPE = 1.0, 0.5
# The weight of a guess: a longer word that contains the query's, or a corrected spelling.
_GUESSED = 0.6
_SHORTEST_PREFIX, _MOST_COMPLETIONS = 4, 20
# No word starts with these, so names, relation types and languages can share the index with words.
_NAME, _RELATION_TYPE, _LANGUAGE = "=", ">", "@"
# Splitting into words would lose these: C++, C# and emoji.
_SYMBOL = re.compile(r"\b[A-Za-z](?:\+\+|#)|[\u2600-\u27bf\U0001f300-\U0001faff]")


class Match(NamedTuple):
    """How each passage answers one query."""

    #: A passage of average length that contains each word of the query once scores 1.
    scores: Scores
    #: The share, by IDF, of the query's known words that the passage has. Guesses do not count.
    coverage: Scores
    #: The passages that match only through their entity's name or type.
    only_by_name: Mask
    #: The relations whose type has a word of the query.
    relations: Mask
    #: The words of the query that the index has in no form.
    unknown_words: list[str]


class WordIndex:
    """Passages are numbered as they are added. A removed one keeps its number, and scores 0."""

    def __init__(self) -> None:
        # For each term, the passages that contain it, and its weighted count in each.
        self._postings: dict[str, array[int]] = defaultdict(lambda: array("i"))
        self._counts: dict[str, array[float]] = defaultdict(lambda: array("f"))
        self._is_in_text: dict[str, bytearray] = defaultdict(bytearray)
        self._lengths = array("f")
        self._is_present = bytearray()
        # Each word as it is written, folded, with its term. Misspellings are looked up here.
        self._words: dict[str, str] = {}
        self._sorted_words: list[str] = []
        self._terms_by_word: dict[str, list[str]] = {}

    def add(self, passage: Passage) -> None:
        if passage.relation:
            source, target, text = passage.relation
            others = [(source, _IN_NAME), (target, _IN_NAME)]
            marks = [_RELATION_TYPE + term for term in self._terms(text)]
        else:
            text = passage.text or ""
            others = [(passage.entity, _IN_NAME), (passage.entity_type, _IN_TYPE)]
            marks = [_LANGUAGE + language for language in languages_of(whole_words(text))]
            marks.append(_NAME + name_key(fold(passage.entity)))
        in_text = Counter(self._terms(text))
        counts: dict[str, float] = {**dict.fromkeys(marks, 0), **in_text}
        if not passage.relation and is_stop_word(passage.entity):
            counts[marks[-1]] = _IN_NAME
        for field, weight in others:
            for term in self._terms(field):
                counts[term] = counts.get(term, 0) + weight
        number = len(self._lengths)
        for term, count in counts.items():
            self._postings[term].append(number)
            self._counts[term].append(count)
            self._is_in_text[term].append(term in in_text)
        self._lengths.append(sum(counts.values()))
        self._is_present.append(True)

    def remove(self, number: int) -> None:
        self._is_present[number] = False

    def present(self) -> Mask:
        return np.array(self._is_present, dtype=np.bool_)

    def named(self, query: str) -> list[int]:
        """List the passages of the entities so named, apart from case, accents and separators."""
        key = name_key(fold(query.strip()))
        numbers = self._postings.get(_NAME + key, ()) if key else ()
        return [number for number in numbers if self._is_present[number]]

    def match(self, query: str) -> Match:
        present, lengths = self.present(), np.array(self._lengths)
        total, mean_length = int(present.sum()), lengths[present].mean() if present.any() else 0
        scores, coverage = np.zeros((2, len(present)))
        in_text, relations = np.zeros((2, len(present)), dtype=np.bool_)
        ideal, known, unknown_words = 0.0, 0.0, []
        for word, choices in self._choices(query):
            best = np.zeros(len(present))
            for term, weight in choices.items():
                numbers = np.array(self._postings[term])
                counts = np.array(self._counts[term])
                damping = _K1 * (1 - _B + _B * lengths[numbers] / mean_length)
                gain = weight * counts * (_K1 + 1) / (counts + damping)
                best[numbers] = np.maximum(best[numbers], gain)
                in_text[numbers] |= np.array(self._is_in_text[term], dtype=np.bool_)
                relations[self._postings.get(_RELATION_TYPE + term, [])] = True
            # A word's variants share one IDF.
            frequency = int(np.count_nonzero(best[present]))
            idf = math.log(1 + (total - frequency + 0.5) / (frequency + 0.5))
            scores += idf * best
            ideal += idf
            for term in (term for term, weight in choices.items() if weight == 1):
                coverage[self._postings[term]] += idf
                known += idf
            if not choices:
                unknown_words.append(word)
        return Match(
            scores * present / (ideal or 1),
            (coverage * present / (known or 1)).round(6),
            (scores > 0) & ~in_text,
            relations,
            list(dict.fromkeys(unknown_words)),
        )

    def _choices(self, query: str) -> list[tuple[str, dict[str, float]]]:
        """Give each term of the query its word, and the stored terms that may stand for it."""
        found = {
            symbol.lower(): (symbol, dict.fromkeys(self._in_use([symbol.lower()]), 1.0))
            for symbol in _SYMBOL.findall(query)
        }
        for place, whole in enumerate(whole_words(_SYMBOL.sub(" ", query))):
            # In "Who is Will?" the stop word is a name.
            if place and whole.istitle() and is_stop_word(whole) and self.named(whole):
                found[_NAME + whole] = whole, {_NAME + name_key(fold(whole)): 1.0}
            if self._in_use(_LANGUAGE + language for language in stop_word_in(whole)):
                continue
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
        is_long = len(folded) >= _SHORTEST_PREFIX and folded.isalpha()
        longer: list[str] = []
        if is_long:
            longer = words[bisect_left(words, folded) : bisect_left(words, folded + "\U0010ffff")]
        forms = self._in_use(self._words[each] for each in longer)
        if self._in_use([term]):
            return dict.fromkeys(forms[:_MOST_COMPLETIONS], _GUESSED) | {term: 1.0}
        # Compounds, and the particles of Arabic, Hebrew and Korean, put one word inside another.
        if not forms and (is_long or not folded.isascii()):
            forms = self._in_use(self._words[each] for each in words if folded in each)
        if not forms and (meant := correction(folded, words)):
            forms = self._in_use([self._words[meant]])
        return dict.fromkeys(forms[:_MOST_COMPLETIONS], _GUESSED)

    def _in_use(self, terms: Iterable[str]) -> list[str]:
        """Keep the terms that some present passage contains."""
        is_present = self._is_present.__getitem__
        return [t for t in dict.fromkeys(terms) if any(map(is_present, self._postings.get(t, ())))]

    def _terms(self, text: str) -> list[str]:
        terms = [symbol.lower() for symbol in _SYMBOL.findall(text)]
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
            if len(terms) > 1:
                self._words |= {term: term for term in terms}
            elif terms and not word.isdigit():
                self._words[fold(word)] = terms[0]
