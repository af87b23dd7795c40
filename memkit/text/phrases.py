"""Finding the phrases of a text, and telling a whole phrase from a piece of a word.

A phrase is a few neighbouring words of one clause. Where nothing marks the end of a word, as in
camelCase or Chinese, every split is tried. Such a piece counts as whole only if the texts have it
once after a real boundary and once before one. So "Propagator" is found in "FresnelPropagator", but
"Qube" is not found in "SonarQube". Nor is a phrase whole if the same word always goes before it, or
always after it.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import NamedTuple

from memkit.text.words import (
    CHINESE,
    MARKS,
    fold,
    is_stop_word,
    parts_of,
    singular,
    stop_word_in,
)

#: The words of a phrase, without case, accents or plural endings.
Phrase = tuple[str, ...]

_SYLLABLES, _KATAKANA = CHINESE + "\u3005\uac00-\ud7af", "\u30a1-\u30fa\u30fc"
_THAI = "\u0e00-\u0e7f"
# Japanese writes its particles and endings in hiragana. The others are Chinese particles.
_PARTICLES = "\u3040-\u309f的了是与與或及"
_LETTER = f"(?:[^\\W_{_SYLLABLES}{_KATAKANA}{_THAI}{_PARTICLES}]|[{MARKS}])"
_WORD = re.compile(
    f"(?P<syllables>(?:(?![{_PARTICLES}])[{_SYLLABLES}])+)|[{_KATAKANA}]+|[{_THAI}]+"
    f"|{_LETTER}+(?:['’]{_LETTER}+)?"
)
_JOINERS = {"", " ", "_", "-"}
# Two Chinese characters or Korean syllables count as one word, and a stop word as none.
_MOST_WORDS, _SYLLABLE = 4, 0.5
_LONGEST_WORD = 30


class _WordPart(NamedTuple):
    """A word, a hump of camelCase or a syllable."""

    start: int
    end: int
    key: str
    words: float
    starts_a_word: bool
    ends_a_word: bool
    #: A stop word or a number can only be in the middle of a phrase.
    is_telling: bool


# A phrase as it is written, with whether it starts a word and ends one, and then what stands before
# and after it. None is anything at which a phrase may end.
_Use = tuple[tuple[str, bool, bool], str | None, str | None]


class Phrases:
    """Collects the phrases of many texts, and the ways in which each is written."""

    def __init__(self, languages: Collection[str] = ()) -> None:
        self._languages = frozenset(languages)
        self._uses: defaultdict[Phrase, list[_Use]] = defaultdict(list)
        #: How many words each phrase has.
        self.words: dict[Phrase, float] = {}

    def read(self, text: str) -> set[Phrase]:
        """Return the phrases of one more text."""
        found = set()
        for clause in self._clauses(text):
            keys = tuple(piece.key for piece in clause)
            outer = [None, *(piece.key if piece.is_telling else None for piece in clause), None]
            for start, first in enumerate(clause):
                if not first.is_telling:
                    continue
                words = 0.0
                for end, last in enumerate(clause[start : start + 2 * _MOST_WORDS], start + 1):
                    words += last.words
                    if words > _MOST_WORDS:
                        break
                    if last.is_telling and words >= 1:
                        found.add(phrase := keys[start:end])
                        form = text[first.start : last.end], first.starts_a_word, last.ends_a_word
                        self._uses[phrase].append((form, outer[start], outer[end + 1]))
                        self.words[phrase] = words
        return found

    def written(self, phrase: Phrase) -> str | None:
        """Return the phrase as the texts write it, or None if it is a piece of something longer.

        >>> phrases = Phrases()
        >>> _ = phrases.read("SonarQube has a TokenValidator. Token validators are slow.")
        >>> [phrases.written(p) for p in [("token", "validator"), ("token",), ("qube",)]]
        ['Token validators', None, None]
        """
        uses = self._uses[phrase]
        forms = Counter(form for form, _, _ in uses)
        if not (any(starts for _, starts, _ in forms) and any(ends for _, _, ends in forms)):
            return None
        sides = {before for _, before, _ in uses}, {after for _, _, after in uses}
        if any(len(side) == 1 and None not in side for side in sides):
            return None
        return max(forms, key=lambda f: (f[1] and f[2], forms[f], " " in f[0]))[0]

    def _clauses(self, text: str) -> Iterator[list[_WordPart]]:
        clause: list[_WordPart] = []
        for word in _WORD.finditer(text):
            is_syllabic = bool(word["syllables"])
            if not is_syllabic and len(word[0]) > 2 * _LONGEST_WORD:
                continue
            if clause and text[clause[-1].end : word.start()] not in _JOINERS:
                yield clause
                clause = []
            start = word.start()
            for part in word[0] if is_syllabic else parts_of(word[0]):
                end, key = start + len(part), _key(part)
                edges = start == word.start(), end == word.end()
                is_telling = is_syllabic or _is_telling(part, self._languages)
                words = _SYLLABLE if is_syllabic else float(is_telling)
                clause.append(_WordPart(start, end, key, words, *edges, is_telling))
                start = end
        yield clause


@lru_cache(maxsize=2**15)
def _is_telling(word: str, languages: frozenset[str]) -> bool:
    if is_stop_word(re.split("['’]", word)[0]) or languages.intersection(stop_word_in(word)):
        return False
    # Most words that start with a digit are amounts, and most with many digits are identifiers.
    digits = sum(map(str.isdigit, word))
    return not word[0].isdigit() and 1 < len(word) - digits <= _LONGEST_WORD and digits < 3


@lru_cache(maxsize=2**15)
def _key(word: str) -> str:
    return singular(fold(word))
