"""Finding every balanced pair of brackets in damaged JSON, in one pass.

A cut inside a string would turn all that follows inside out. Two things cannot be inside a valid
string, so each ends one and puts the scan back in step: a line break, and an object's start, `{"k`.
"""

import re
from typing import NamedTuple

_STRING = r'"(?:[^"\\\n{]+|\\["\\]?|\{(?!\s*"[^\s,:\]}]))*"?'
_COMMENT = r"^[ \t]*(?:#|//)[^\n]*"
# Every part is optional, so a match never fails and never backtracks. The bound on repeats
# keeps the engine's memory flat.
_TO_NEXT_BRACKET = re.compile(
    rf'(?:{_COMMENT}|{_STRING}|[^"{{}}\[\]\n]+|\n){{0,1000}}([{{}}\[\]])?', re.MULTILINE
)
_OPENER_OF = {"}": "{", "]": "["}


class Span(NamedTuple):
    start: int
    end: int
    #: The spans inside this one are those from this index up to its own.
    first_inner: int
    height: int
    #: It began while another bracket was open.
    enclosed: bool


def find_spans(text: str) -> list[Span]:
    """The spans in the order they close, which is the order a JSON parser completes them in."""
    spans: list[Span] = []
    starts: list[int] = []
    first_inners: list[int] = []
    heights: list[int] = []
    for found in _TO_NEXT_BRACKET.finditer(text):
        bracket = found[1]
        if bracket is None:
            continue
        if bracket not in _OPENER_OF:
            starts.append(found.end() - 1)
            first_inners.append(len(spans))
            heights.append(1)
        elif starts and text[starts[-1]] == _OPENER_OF[bracket]:
            start, height = starts.pop(), heights.pop()
            spans.append(Span(start, found.end(), first_inners.pop(), height, bool(starts)))
            if heights:
                heights[-1] = max(heights[-1], height + 1)
        else:
            starts, first_inners, heights = [], [], []
    return spans
