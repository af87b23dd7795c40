"""Finding every balanced pair of brackets in damaged JSON, in one pass.

A truncated string would make the scanner take all later syntax for text, and text for syntax. So
two things that no valid string contains also end one: a line break, and an object's start, `{"k`.
"""

import re
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

_STRING = r'"(?:[^"\\\n{]+|\\["\\]?|\{(?!\s*"[^\s,:\]}]))*"?'
# A long run of opening brackets is skipped in one step. They are too deep to be read anyway.
_FLOOD = r"[{\[]{1000}(?=[{\[]{500})"
# Every part is optional, so a match never fails and never backtracks. The limit on repeats
# bounds the regex engine's memory.
_TO_NEXT_BRACKET = re.compile(rf'(?:{_STRING}|{_FLOOD}|[^"{{}}\[\]\n]+|\n){{0,1000}}([{{}}\[\]])?')
_OPENER_OF = {"}": "{", "]": "["}
_MOST_AROUND = 6


class Span(NamedTuple):
    start: int
    end: int
    #: The spans inside this one are those from this index up to its own.
    first_inner: int
    height: int
    #: The positions of the nearest enclosing opening brackets, the innermost first.
    around: tuple[int, ...]


def find_spans(text: str, tallest: int) -> Iterator[Span]:
    """The spans in the order they close, which is the order a JSON parser completes them in.

    Brackets that would enclose more than `tallest` levels are forgotten, which bounds memory.
    """
    # For each open bracket: its position, its first inner span, and its height so far.
    stack: deque[list[int]] = deque(maxlen=tallest)
    closed = 0
    for found in _TO_NEXT_BRACKET.finditer(text):
        bracket = found[1]
        if bracket is None:
            continue
        if bracket not in _OPENER_OF:
            stack.append([found.end() - 1, closed, 1])
        elif stack and text[stack[-1][0]] == _OPENER_OF[bracket]:
            start, first_inner, height = stack.pop()
            around = tuple(outer[0] for outer in islice(reversed(stack), _MOST_AROUND))
            yield Span(start, found.end(), first_inner, height, around)
            closed += 1
            if stack:
                stack[-1][2] = max(stack[-1][2], height + 1)
        else:
            stack.clear()
