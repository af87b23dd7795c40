"""The one rule for whether a word is a misspelling of another, and two ways to search by it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations

from rapidfuzz import process
from rapidfuzz.distance import OSA

from memkit.text.words import singular

# In a word this long, a small difference is a mistake. In a shorter one it often makes a new word.
_LONG_WORD = 8
# More words than this that are nearly alike are a series, such as cat, cot and cut.
_MOST_ALIKE = 3
_ROMAN_NUMERAL = re.compile("[ivxl]+")


def is_misspelling(one: str, other: str, *, both_are_used: bool = False) -> bool:
    """Tell whether two lower-case words differ only by a typing mistake or a plural.

    The rule is stricter if both words are in use, since then neither is known to be wrong.

    >>> is_misspelling("machnie", "machine"), is_misspelling("what", "chat")
    (True, False)
    >>> is_misspelling("ledgor", "ledger"), is_misspelling("poll", "pool", both_are_used=True)
    (True, False)
    """
    short, long = sorted((one, other), key=len)
    if len(long) < 4 or not (short + long).isalpha() or _ROMAN_NUMERAL.fullmatch(short + long):
        return False
    edits, is_long = OSA.distance(short, long), len(short) >= _LONG_WORD
    if edits != 1:
        return edits == 2 and is_long and short[0] == long[0] and not both_are_used
    is_swap = len(long) > 4 and sorted(short) == sorted(long)
    if is_swap or singular(long) == short or long == short + short[-1]:
        return True
    # A difference at either end mostly makes another word: reader and header, Mario and Maria.
    if short[0] != long[0] or short[-1] != long[-1]:
        return is_long and not both_are_used
    if len(short) == len(long):
        return is_long or (len(short) > 4 and not both_are_used)
    return True


def correction(word: str, vocabulary: Sequence[str]) -> str | None:
    """Find the word that `word` is a misspelling of. Of equally near ones, the first wins."""
    near = process.extract(word, vocabulary, scorer=OSA.distance, score_cutoff=2, limit=None)
    return next((known for known, _, _ in near if is_misspelling(word, known)), None)


def pairs_one_edit_apart(words: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Find candidates among many words without comparing every pair.

    Two words that are one edit apart become equal when at most one letter is dropped from each.
    """
    by_remainder = defaultdict(list)
    for word in words:
        for remainder in dict.fromkeys(word[:i] + word[i + 1 :] for i in range(len(word) + 1)):
            by_remainder[remainder].append(word)
    groups = (group for group in by_remainder.values() if 1 < len(group) <= _MOST_ALIKE)
    pairs = dict.fromkeys(pair for group in groups for pair in combinations(group, 2))
    return (pair for pair in pairs if OSA.distance(*pair) == 1)
