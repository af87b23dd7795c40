"""Names cut to the size of a label."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from itertools import combinations, pairwise, takewhile
from os.path import commonprefix

from memkit.text.wording import visible

# A line may end after a run of separators, or between the humps of camelCase. It may not end inside
# "::", or inside a number such as 1.3.
_BREAK = re.compile(r"(?<=[_\-./:])(?![ \d_\-./:])|(?<= )(?! )|(?<=[a-z])(?=[A-Z][a-z]{2})")
# How far a line may exceed the target width, so that a word need not be cut.
_SLACK = 4
# In a crowded result, a name is cut to one line of about this many letters.
_BRIEF_WIDTH = 14
# A prefix, such as "src/app/", tells little once this many names have it.
_COMMON_PREFIX = 4
_END_OF_PREFIX = re.compile(r"[._:/\\ -]+(?=\w{3})")


def columns(text: str) -> int:
    """Return the width in Latin letters. East Asian characters take two."""
    return sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in text)


def wrap(name: str, width: int = 22, most_lines: int = 2) -> list[str]:
    """Break a name between words into even lines of about `width`.

    A name that is too long loses words from its middle, because its ends identify it best.

    >>> wrap("Task-1.3-TicketService-Implementation")
    ['Task-1.3-TicketService-', 'Implementation']
    >>> wrap("shop::Payments::RefundPolicy::Exceptions", 14)
    ['shop::Payments::', '…Policy::Exceptions']
    """
    text = visible(name if len(name) < 400 else name[:200] + name[-200:]).strip() or f'"{name}"'
    longest = width + _SLACK
    words = [part for word in _BREAK.split(text) for part in _cut_up(word, longest)]
    head, tail = words[: (len(words) + 1) // 2], words[(len(words) + 1) // 2 :]
    shown = words
    while (lines := _even_lines(shown, width, most_lines)) is None:
        if len(head) > 1 and (len(tail) < 2 or len("".join(head)) >= len("".join(tail))):
            head = head[:-1]
        elif tail:
            tail = tail[1:]
        shown = [*head, "…" + tail[0], *tail[1:]] if tail else [*head[:-1], head[-1] + "…"]
    return lines


def wrap_renamed(name: str, former: str, width: int = 22, most_lines: int = 2) -> list[str]:
    """Give a name and its former name lines of their own, so that no line has parts of both.

    If the former name is too long, only what differs is kept, with a word on each side.

    >>> wrap_renamed("src/shop/billing/v2/tax/rates.py", "src/shop/legacy/v2/tax/rates.py", 14)
    ['src/shop/billing/', 'v2/tax/rates.py', '(was …shop/', 'legacy/v2/…)']
    """
    old, new = _BREAK.split(former), _BREAK.split(name)
    if columns(f"(was {former})") > width * most_lines:
        alike = _in_common(old, new)
        start = max(alike - 1, 0)
        end = len(old) + 1 - _in_common(old[alike:][::-1], new[::-1])
        former = f"{'…' if start else ''}{''.join(old[start:end])}{'…' if end < len(old) else ''}"
    return [*wrap(name, width, most_lines), *wrap(f"(was {former})", width, most_lines)]


def told_apart(labels: dict[str, list[str]], width: int = 22) -> dict[str, list[str]]:
    """Give names whose labels read alike a last line that starts where they differ.

    >>> told_apart({"a long way home": ["a …home"], "a long walk home": ["a …home"]})
    {'a long way home': ['a …home', '…way home'], 'a long walk home': ['a …home', '…walk home']}
    """
    apart = dict(labels)
    for names in _alike(apart):
        shared = commonprefix(names)  # noqa: RUF071 (names, not paths)
        start = len(shared) - min(len(_BREAK.split(shared + "x")[-1]) - 1, width // 2)
        for name in names:
            rest = visible(name[start : start + width]) + "…" * (len(name) > start + width)
            apart[name] = [*labels[name], f"…{rest}"]
    for names in _alike(apart):
        apart |= {name: [*labels[name], f"({n})"] for n, name in enumerate(names, 1)}
    return apart


def _alike(labels: dict[str, list[str]]) -> list[list[str]]:
    groups = defaultdict(list)
    for name, lines in labels.items():
        groups[" ".join(lines).strip()].append(name)
    return [names for names in groups.values() if len(names) > 1]


def briefs_of(names: list[str]) -> dict[str, str]:
    """Cut each name to one line. A long one first loses its folder, or a prefix that many have.

    >>> names = [f"shop.payments.methods.card_{n}" for n in range(4)]
    >>> briefs_of(names)[names[0]]
    '…card_0'

    Names that would then read alike keep other words, if those tell them apart.

    >>> names = [f"{who}, session 1{n}" for who in ("Caroline", "Melanie") for n in range(4)]
    >>> briefs_of(names)[names[0]]
    'Caroline, …10'
    """
    prefixes = {n: [n[: end.end()] for end in _END_OF_PREFIX.finditer(n[:200])] for n in names}
    uses = Counter(prefix for of_name in prefixes.values() for prefix in of_name)

    def telling_part(name: str) -> str:
        common = [p for p in prefixes[name] if uses[p] >= _COMMON_PREFIX or p.endswith("/")]
        is_long = columns(name) > _BRIEF_WIDTH + 4
        return "…" + name.removeprefix(common[-1]) if common and is_long else name

    def ending(name: str) -> str:
        return "…" + name.removeprefix(prefixes[name][-2]) if len(prefixes[name]) > 1 else name

    def line(text: str) -> str:
        return wrap(text, _BRIEF_WIDTH, most_lines=1)[0]

    briefs = {name: line(telling_part(name)) for name in names}
    for part in (ending, str):
        taken = Counter(briefs.values())
        others = {name: line(part(name)) for name in names if taken[briefs[name]] > 1}
        taken.update(others.values())
        briefs |= {name: other for name, other in others.items() if taken[other] == 1}
    return briefs


def _in_common(one: list[str], other: list[str]) -> int:
    """Count the words that both start with."""
    return sum(1 for _ in takewhile(bool, map(str.__eq__, one, other)))


def _cut_up(word: str, longest: int) -> list[str]:
    """Only a word that is longer than a line is cut."""
    parts = [""]
    for character in word:
        if columns(parts[-1] + character.strip()) > longest:
            parts.append("")
        parts[-1] += character
    return parts


def _even_lines(words: list[str], width: int, most_lines: int) -> list[str] | None:
    """Return the best way to put these words on few lines, or None if they do not fit."""
    total, longest = columns("".join(words)), width + _SLACK + 1
    if total > (longest + 1) * most_lines:
        return None
    for number in range(min(most_lines, math.ceil(total / width), len(words)) or 1, most_lines + 1):
        ways = [
            ["".join(words[start:end]) for start, end in pairwise((0, *cuts, len(words)))]
            for cuts in combinations(range(1, len(words)), number - 1)
        ]
        fitting = [way for way in ways if all(columns(line.rstrip()) <= longest for line in way)]
        if fitting:
            return [line.rstrip() for line in min(fitting, key=_unevenness)]
    return None


def _unevenness(lines: list[str]) -> int:
    """A break at a space is best, and one between the humps of camelCase is worst."""
    penalties = (0 if line[-1] == " " else 5 if line[-1].isalpha() else 2 for line in lines[:-1])
    return max(map(columns, lines)) + sum(penalties)
