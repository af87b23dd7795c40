"""Search by words: BM25, with guesses for the words of a query that are not stored as typed."""

import math
import re
import sys
from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from memkit.progress import with_progress
from memkit.text.misspellings import correction
from memkit.text.words import (
    fold,
    languages_of,
    parts_of,
    stop_word_in,
    terms_of,
    whole_words,
    words_in,
)

Scores = NDArray[np.float64]

# BM25's constants: term frequency saturation, and the strength of length normalisation.
_K1, _B = 1.2, 0.75
# The weight of a guess: a longer word that contains the query's, or a corrected spelling.
_GUESSED = 0.6
_SHORTEST_PART, _MOST_GUESSES = 4, 20
# Splitting into words would lose these: C++, C# and emoji.
_SYMBOL = re.compile(r"\b[A-Za-z](?:\+\+|#)|[\u2600-\u27bf\U0001f300-\U0001faff]")


class WordScores(NamedTuple):
    """How each document answers one query."""

    #: A document of average length that contains each word of the query once scores 1.
    scores: Scores
    #: The share, by IDF, of the query's known words that the document has. Guesses do not count.
    coverage: Scores
    #: The words of the query that the index has in no form.
    unknown_words: list[str]


class WordIndex:
    """Each document is a few texts, such as a name, a type and an observation."""

    def __init__(self, fields: Sequence[Sequence[str]], progress: bool = False) -> None:
        self._texts = dict.fromkeys(chain.from_iterable(fields))
        indexed = with_progress(fields, "Indexing words", show=progress)
        documents = [sum(map(_terms, texts), ()) for texts in indexed]
        terms = list(chain.from_iterable(documents))
        self._columns = {term: column for column, term in enumerate(dict.fromkeys(terms))}
        lengths = np.fromiter(map(len, documents), dtype=np.int64)
        rows = np.repeat(np.arange(len(documents)), lengths)
        columns = np.fromiter(map(self._columns.__getitem__, terms), dtype=np.int64)
        shape = len(documents), len(self._columns)
        self._counts = csc_array((np.ones(len(terms)), (rows, columns)), shape=shape)
        self._damping = _K1 * (1 - _B + _B * lengths * len(documents) / max(len(terms), 1))

    def match(self, query: str) -> WordScores:
        total = len(self._damping)
        scores, coverage = np.zeros((2, total))
        ideal = known = 0.0
        is_known: dict[str, bool] = {}
        for term, word in self._asked(query).items():
            gains = np.zeros(total)
            for guess in self._guesses(word, term):
                rows, gain = self._gains(guess)
                gains[rows] = np.maximum(gains[rows], _GUESSED * gain)
            rows, gain = self._gains(term)
            gains[rows] = np.maximum(gains[rows], gain)
            # A word's variants share one IDF.
            frequency = int(np.count_nonzero(gains))
            idf = self._idf(frequency)
            scores += idf * gains
            coverage[rows] += idf
            ideal += idf
            known += idf * bool(len(rows))
            is_known[word] = is_known.get(word, False) or bool(frequency)
        unknown = [word for word in is_known if not is_known[word]]
        return WordScores(scores / (ideal or 1), (coverage / (known or 1)).round(6), unknown)

    def resemblance(self, text: str) -> Scores:
        """Score each document by the words that it shares with a text, with no guesses."""
        scores = np.zeros(len(self._damping))
        for rows, gain in map(self._gains, dict.fromkeys(_terms(text))):
            scores[rows] += self._idf(len(rows)) * gain
        return scores

    def _idf(self, frequency: int) -> float:
        return math.log(1 + (len(self._damping) - frequency + 0.5) / (frequency + 0.5))

    def _gains(self, term: str) -> tuple[NDArray[np.int32], Scores]:
        """List the documents that have a term, and its weight in each."""
        column = self._columns.get(term)
        span = slice(0) if column is None else slice(*self._counts.indptr[column : column + 2])
        rows, counts = self._counts.indices[span], self._counts.data[span]
        return rows, counts * (_K1 + 1) / (counts + self._damping[rows])

    def _asked(self, query: str) -> dict[str, str]:
        """Map each term of the query to the word that it comes from."""
        asked = {symbol.lower(): symbol for symbol in _SYMBOL.findall(query)}
        for whole in whole_words(_SYMBOL.sub(" ", query)):
            if (languages := stop_word_in(whole)) and self._languages.intersection(languages):
                continue
            # "PostgreSQL" is looked up by its parts, and also whole if it is stored whole.
            asked |= {term: whole for term in terms_of(whole) if term in self._columns}
            asked |= {term: word for word in words_in(whole) for term in terms_of(word)}
        return asked

    def _guesses(self, word: str, term: str) -> list[str]:
        """List the terms of longer words that start with this one, or contain it, or were meant."""
        folded, words = fold(word), self._sorted_words
        is_long = len(folded) >= _SHORTEST_PART and folded.isalpha()
        found = []
        if is_long:
            found = words[bisect_left(words, folded) : bisect_left(words, folded + "\U0010ffff")]
        if not found and term not in self._columns:
            # Compounds, and the particles of Arabic, Hebrew and Korean, put one word in another.
            if (is_long or not folded.isascii()) and folded in self._vocabulary:
                found = [each for each in words if folded in each]
            if not found and (meant := correction(folded, words)):
                found = [meant]
        return list(dict.fromkeys(self._words[each] for each in found))[:_MOST_GUESSES]

    @cached_property
    def _words(self) -> dict[str, str]:
        """Map each stored word, folded, to its term."""
        wholes = dict.fromkeys(chain.from_iterable(map(_whole_words, self._texts)))
        words = chain.from_iterable(map(_with_parts, wholes))
        return dict(chain.from_iterable(_spellings(word) for word in words if not word.isdigit()))

    @cached_property
    def _sorted_words(self) -> list[str]:
        return sorted(self._words)

    @cached_property
    def _vocabulary(self) -> str:
        return " ".join(self._words)

    @cached_property
    def _languages(self) -> set[str]:
        return set(chain.from_iterable(map(_languages, self._texts)))


# A server builds the index again after each write, and nearly all texts are as they were.
_remembered = lru_cache(maxsize=2**20)


@_remembered
def _whole_words(text: str) -> tuple[str, ...]:
    return tuple(map(sys.intern, whole_words(text)))


@_remembered
def _terms(text: str) -> tuple[str, ...]:
    symbols = map(str.lower, _SYMBOL.findall(text))
    return (*symbols, *chain.from_iterable(map(_terms_of_whole, _whole_words(text))))


@_remembered
def _languages(text: str) -> list[str]:
    return languages_of(_whole_words(text))


@_remembered
def _terms_of_whole(whole: str) -> tuple[str, ...]:
    return sum(map(terms_of, _with_parts(whole)), ())


@_remembered
def _spellings(word: str) -> list[tuple[str, str]]:
    """Pair each spelling with its term. In a script without spaces, a term is its own spelling."""
    terms = terms_of(word)
    return [(fold(word), terms[0])] if len(terms) == 1 else [(term, term) for term in terms]


@_remembered
def _with_parts(whole: str) -> tuple[str, ...]:
    """A word such as "PostgreSQL" is indexed whole and by its parts."""
    parts = parts_of(whole)
    return (whole, *dict.fromkeys(parts)) if len(parts) > 1 else (whole,)
