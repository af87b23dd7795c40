"""Finding names that are probably one name, without comparing every pair."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import combinations

from rapidfuzz import process
from rapidfuzz.distance import OSA

from memkit.graph.contents import Contents
from memkit.text.words import name_key, word_parts

# More words than this sharing a near spelling are a series, not a slip.
_MOST_ALIKE = 3
# Each costs a pass over all names.
_MOST_FUZZY_GUESSES = 50
_ROMAN = re.compile("[ivxl]+")


def groups(names: Iterable[str], key: Callable[[str], Hashable]) -> list[list[str]]:
    """The names that share their key with another."""
    by_key = defaultdict(list)
    for name in names:
        by_key[key(name)].append(name)
    return [group for shared, group in by_key.items() if shared and len(group) > 1]


def intended_entities(contents: Contents) -> dict[str, str]:
    """Map each undefined name that plainly means an entity to that entity's name."""
    by_key = {name_key(n): n for n in contents.first_row} if contents.undefined else {}
    intended = {}
    for index, name in enumerate(contents.undefined):
        meant = by_key.get(name_key(name))
        if meant is None and index < _MOST_FUZZY_GUESSES:
            meant = _closest(name_key(name), by_key)
        if meant is not None:
            intended[name] = meant
    return intended


def _closest(key: str, by_key: dict[str, str]) -> str | None:
    edits = 0 if len(key) < 4 else 1 if len(key) < 9 else 2
    for other, _, _ in process.extract(key, list(by_key), scorer=OSA.distance, score_cutoff=edits):
        # A different number or last letter makes a sibling, not a slip.
        sibling = re.findall(r"\d+", other) != re.findall(r"\d+", key) or other[:-1] == key[:-1]
        if not sibling and other[0] == key[0]:
            return by_key[other]
    return None


def near_pairs(names: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Names that differ by a slip in one word. Numbers must agree: siblings are never alike."""
    frames: defaultdict[tuple[str, ...], dict[str, str]] = defaultdict(dict)
    for name in names:
        words = [word.lower() for word in word_parts(name[:200])]
        for index, word in enumerate(words):
            if word.isalpha() and 3 <= len(word) <= 30 and not _ROMAN.fullmatch(word):
                frames[*words[:index], "", *words[index + 1 :]].setdefault(word, name)
    for frame, owners in frames.items():
        if len(owners) > 1:
            for a, b in _one_edit_apart(owners):
                if _is_slip(*sorted((a, b), key=len), alone=len(frame) == 1):
                    yield owners[a], owners[b]


def _one_edit_apart(words: Iterable[str]) -> Iterable[tuple[str, str]]:
    """Two such words become equal when at most one letter is dropped from each."""
    by_remainder = defaultdict(list)
    for word in words:
        for remainder in dict.fromkeys(word[:i] + word[i + 1 :] for i in range(len(word) + 1)):
            by_remainder[remainder].append(word)
    alike = (group for group in by_remainder.values() if 1 < len(group) <= _MOST_ALIKE)
    return dict.fromkeys(p for g in alike for p in combinations(g, 2) if OSA.distance(*p) == 1)


def _is_slip(short: str, long: str, *, alone: bool) -> bool:
    if long in (short + "s", short + short[-1]):
        return True
    # A difference at either end mostly makes another word: reader and header, Mario and Maria.
    swapped = sorted(short) == sorted(long)
    if short[0] != long[0] or (short[-1] != long[-1] and not swapped):
        return False
    if len(short) == len(long) and not swapped:
        return len(short) >= 8
    return len(long) >= (5 if alone else 4)
