"""Replacing words by random ones of the same length, case and script."""

import re
import secrets
import sys
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import count

# Over a text's shape, which has U for a capital, d for a digit and l for any other letter.
_WORD = re.compile(r"U+(?!l)|U?l+|d+")
# After this many tries, a replacement may be another original word. After ten times as many, it
# grows by a character.
_TRIES = 40


class Scrambler:
    """Gives each word its own replacement, whatever its case.

    A replacement is random and depends only on the word's shape, so there is no key to crack.
    """

    def __init__(self, texts: Iterable[str]) -> None:
        self._originals = {_lower(text[a:b]) for text in texts for a, b in _word_spans(text)}
        self._replacements: dict[str, str] = {}
        self._used: set[str] = set()

    def scramble(self, text: str) -> str:
        pieces, position = [], 0
        for start, end in _word_spans(text):
            word = text[start:end]
            lower = _lower(word)
            if lower not in self._replacements:
                self._replacements[lower] = self._draw(lower)
            new = self._replacements[lower]
            cased = zip(new, word.ljust(len(new), word[-1]), strict=True)
            pieces += [
                text[position:start],
                *(n.upper() if o != _lower(o) else n for n, o in cased),
            ]
            position = end
        return "".join(pieces) + text[position:]

    def _draw(self, word: str) -> str:
        # A number must not gain a leading zero, which JSON forbids, nor lose one.
        zero = word.startswith("0")
        for attempt in count():
            shape = word + word[-1] * (attempt // (10 * _TRIES))
            new = "".join(secrets.choice(_alphabet_of(character)) for character in shape)
            new = "0" + new[1:] if zero else new
            is_new = new not in self._originals or (attempt > _TRIES and new != word) or word == "0"
            if is_new and new not in self._used and new.startswith("0") == zero:
                break
        self._used.add(new)
        return new


def _word_spans(text: str) -> Iterator[tuple[int, int]]:
    """Split at changes of case too, so that TaskList and task_list still look alike afterwards."""
    return (found.span() for found in _WORD.finditer("".join(map(_shape_of, text))))


@cache
def _shape_of(character: str) -> str:
    if _kind_of(character) is None:
        return " "
    return "d" if character.isdigit() else "U" if character != _lower(character) else "l"


def _lower(text: str) -> str:
    """Lower-case only the letters for which that is reversible, so that no two words collide."""
    return "".join(c.lower() if c.lower().upper() == c else c for c in text)


def _kind_of(character: str) -> tuple[object, ...] | None:
    """Characters of one kind may replace each other. Punctuation and emoji have none."""
    code, category = ord(character), unicodedata.category(character)
    if 0xDC80 <= code <= 0xDCFF:
        return ("a byte that is not UTF-8",)
    script = unicodedata.name(character, "").partition(" ")[0]
    # Tag characters are invisible, and can spell out hidden words.
    is_letter = category[0] in "LMN" or script in ("TAG", "BRAILLE", "CIRCLED", "REGIONAL")
    if not is_letter or script == "VARIATION":
        return None
    has_capital = character.upper() != character and character.upper().lower() == character
    return script, category, has_capital, len(character.encode()), code < 0x100


def _alphabet_of(character: str) -> str:
    if 0xDC80 <= ord(character) <= 0xDCFF:
        return "".join(map(chr, range(0xDCE0, 0xDCF5)))
    return _alphabets()[_kind_of(character)]


@cache
def _alphabets() -> dict[tuple[object, ...] | None, str]:
    by_kind = defaultdict(list)
    for character in map(chr, range(sys.maxunicode + 1)):
        if unicodedata.category(character) not in ("Cn", "Co"):
            by_kind[_kind_of(character)].append(character)
    return {kind: "".join(characters) for kind, characters in by_kind.items()}
