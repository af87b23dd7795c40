"""Searching text that may contain JSON, also with the escapes in its strings decoded."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache

#: The kind, start and end of something that was found.
Span = tuple[str, int, int]

# In a damaged line any quote may be the one that opens a string, so every stretch is tried.
_BETWEEN_QUOTES = re.compile(r'(?:[^"\\]+|\\.?)+', re.DOTALL)
_ESCAPE = re.compile(
    r'\\(?:u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|["\\/bfnrt])'
)
_CHARACTER = re.compile(f"{_ESCAPE.pattern}|.", re.DOTALL)
_DEEPEST = 3


def readings(text: str, depth: int = _DEEPEST) -> Iterator[tuple[str, Callable[[int], int]]]:
    r"""Yield the text, then each JSON string in it decoded, each with a map back to positions.

    >>> [(reading, place(2)) for reading, place in readings(r'"a\"b"')]
    [('"a\\"b"', 2), ('a"b', 4)]
    """
    yield text, lambda position: position
    if depth and ("\\" in text or '":' in text):
        for stretch in _BETWEEN_QUOTES.finditer(text):
            yield from _decoded(stretch, depth)


def found_in_readings(find: Callable[[str], Iterable[Span]], text: str) -> Iterator[Span]:
    """Search every reading, and give positions in the text as it is written."""
    for reading, place in readings(text):
        yield from ((kind, place(start), place(end)) for kind, start, end in find(reading))


def _decoded(stretch: re.Match[str], depth: int) -> Iterator[tuple[str, Callable[[int], int]]]:
    if "\\" not in stretch[0]:
        yield stretch[0], lambda position: stretch.start() + position
        return

    # Positions are needed only where something is found.
    @cache
    def starts() -> list[int]:
        written = _CHARACTER.finditer(stretch.string, *stretch.span())
        return [*(character.start() for character in written), stretch.end()]

    plain = _ESCAPE.sub(lambda escape: json.loads(f'"{escape[0]}"'), stretch[0])
    if plain != stretch.string:
        for reading, place in readings(plain, depth - 1):
            yield reading, _composed(starts, place)


def _composed(starts: Callable[[], list[int]], place: Callable[[int], int]) -> Callable[[int], int]:
    return lambda position: starts()[place(position)]
