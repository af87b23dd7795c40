"""Step 2: text to JSON values, whatever the layout, and the leftover text between them.

The widest bracketed span that parses is taken. Where one does not, those inside it are tried.

A truncated string would make the scanner take all later syntax for text, and text for syntax. So
two things that no valid string contains also end one: a line break, and an object's start, `{"k`.
"""

import json
import math
import re
from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from memkit.files.reader.encodings import with_replacements
from memkit.files.reader.unread_text import blank_comments, to_strict_json
from memkit.graph.records import DETAILS, MERGED_FROM, Note
from memkit.limits import Limits, exceeded

_STRING = r'"(?:[^"\\\n{]+|\\["\\]?|\{(?!\s*"[^\s,:\]}]))*"?'
# A long run of opening brackets is skipped in one step. They are too deep to be read anyway.
_FLOOD = r"[{\[]{1000}(?=[{\[]{500})"
# Every part is optional, so a match never fails and never backtracks. The limit on repeats
# bounds the regex engine's memory.
_TO_NEXT_BRACKET = re.compile(rf'(?:{_STRING}|{_FLOOD}|[^"{{}}\[\]\n]+|\n){{0,1000}}([{{}}\[\]])?')
_OPENER_OF = {"}": "{", "]": "["}
_MOST_AROUND = 6

# Removing comments and trailing commas is slow, and nothing typed by hand nests deeper.
_DEEPEST_LENIENT = 8
_ENDS_A_VALUE = re.compile(r"[ \t\r]*(?:\Z|[\n{\ufeff])")
# An object's first fields, up to one that shows it to be an entity or a relation.
_RECORD_START = re.compile(
    r'\{\s*(?:"[^"\n]*"\s*:\s*(?:"(?:[^"\\\n]|\\.)*+"|[\w.+-]+)\s*,\s*){0,20}'
    r'"(?:_?type"\s*:\s*"(?:entity|relation|node|edge)"|(?:entity|relation|node)_?type"'
    r'|(?:name|from)"\s*:[^{]{0,2000}?"(?:observations|to)")',
    re.IGNORECASE,
)
_TAGGED_LINE = re.compile(r'\{ ?"type": ?"(?:entity|relation)"[^\n]*')
_PRECEDING_KEY = re.compile(r'"(\w+)"\s*:\s*\[?\s*\Z')
# How far back to look for the key or the punctuation before a value.
_LOOK_BACK = 80


class Located(dict[str, Any]):
    """A JSON object that knows the line it starts on."""

    __slots__ = ("line",)
    line: int


class Piece(NamedTuple):
    """A JSON value, or with `value` None, text that is not one."""

    line: int
    text: str
    value: Any = None
    notes: tuple[Note, ...] = ()


def pieces(
    text: str,
    first_line: int,
    limits: Limits,
    is_recognised: Callable[[Any], bool],
) -> Iterator[Piece]:
    """All of `text`, in order. Amid damage, only values that `is_recognised` accepts count."""
    framer = _Framer(text, first_line, limits)
    position = 0
    for span, piece in reversed(list(framer.values_backwards(is_recognised))):
        yield Piece(framer.line_at(position), text[position : span.start])
        yield piece
        position = span.end
    yield Piece(framer.line_at(position), text[position:])


class _Span(NamedTuple):
    start: int
    end: int
    #: The spans inside this one are those from this index up to its own.
    first_inner: int
    height: int
    #: The positions of the nearest enclosing opening brackets, the innermost first.
    around: tuple[int, ...]


def _find_spans(text: str, tallest: int) -> Iterator[_Span]:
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
            yield _Span(start, found.end(), first_inner, height, around)
            closed += 1
            if stack:
                stack[-1][2] = max(stack[-1][2], height + 1)
        else:
            stack.clear()


class _Framer:
    def __init__(self, text: str, first_line: int, limits: Limits) -> None:
        self._text = text
        self._first_line = first_line
        self._limits = limits
        self._line_starts = [found.end() for found in re.finditer("\n", text)]
        self._spans: list[_Span] = []
        self._uncommented = blank_comments(text)
        for span in _find_spans(self._uncommented, tallest=limits.depth + 1):
            if span.height > limits.depth:
                self._refuse_if_json(span)
            self._spans.append(span)
        self._decoder = json.JSONDecoder(
            object_pairs_hook=self._object,
            parse_constant=self._number,
            parse_float=self._number,
        )
        # The state of the parse under way, which the decoder's hooks use.
        self._starts: Iterator[int] = iter(())
        self._oddities: dict[str, str] = {}

    def line_at(self, position: int) -> int:
        return self._first_line + bisect_right(self._line_starts, position)

    def values_backwards(
        self, is_recognised: Callable[[Any], bool]
    ) -> Iterator[tuple[_Span, Piece]]:
        index = len(self._spans) - 1
        while index >= 0:
            span = self._spans[index]
            if span.height <= self._limits.depth:
                piece = self._parse(index)
                if piece and (
                    self._stands_alone(span)
                    or (is_recognised(piece.value) and not self._is_field_of_a_record(span))
                ):
                    yield span, piece
                    index = span.first_inner
            index -= 1

    def _parse(self, index: int) -> Piece | None:
        span = self._spans[index]
        line = self.line_at(span.start)
        original = self._text[span.start : span.end]
        # Only values are decoded, so that text which cannot be read keeps its bytes.
        source, notes = with_replacements(original, line)
        value = self._decode(source, index)
        if value is None and span.height <= _DEEPEST_LENIENT:
            value = self._decode(to_strict_json(source), index, source)
        if value is None:
            return None
        notes += [Note(line, code, message, original) for code, message in self._oddities.items()]
        return Piece(line, source, value, tuple(notes))

    def _decode(self, source: str, index: int, loose_original: str | None = None) -> Any:
        if source == loose_original:
            return None
        inner = self._spans[self._spans[index].first_inner : index + 1]
        self._starts = (span.start for span in inner if self._text[span.start] == "{")
        self._oddities = {}
        if loose_original:
            self._oddities["loose-syntax"] = "Read despite a comment or a trailing comma."
        try:
            return self._decoder.decode(source)
        except ValueError:
            return None

    def _object(self, pairs: list[tuple[str, Any]]) -> Located:
        fields = Located(pairs)
        fields.line = self.line_at(next(self._starts, 0))
        if len(fields) < len(pairs):
            self._oddities["repeated-key"] = "A key occurs twice in one object; the last was read."
        return fields

    def _number(self, literal: str) -> float | None:
        if math.isfinite(number := float(literal)):
            return number
        self._oddities["dropped-value"] = f"{literal[:20]} is no finite number; read as null."
        return None

    def _stands_alone(self, span: _Span) -> bool:
        """Tell whether a value has its lines to itself, as no fragment of a record would."""
        before = self._text_before(span.start)
        if span.around and not before.endswith(("\n", "}")):
            return False
        begins = before.rstrip(" \t\r")[-1:] in ("", "\n", "}", "\ufeff")
        return begins and bool(_ENDS_A_VALUE.match(self._uncommented, span.end))

    def _is_field_of_a_record(self, span: _Span) -> bool:
        """Tell whether a value belongs to a damaged record, rather than being written over it."""
        if self._key_before(span.start) in (MERGED_FROM, DETAILS):
            return True
        # A server that appends to a cut file writes a tagged record and then ends the line.
        appended = _TAGGED_LINE.fullmatch(self._text, span.start, span.end)
        if appended and _ENDS_A_VALUE.match(self._text, span.end):
            return False
        inner = span.start
        for outer in span.around:
            before = self._text_before(inner)
            follows = ("[", ",") if self._text[outer] == "[" else (":",)
            if before.endswith("\n") or not before.rstrip().endswith(follows):
                return False
            if self._key_before(outer) == "observations" and inner == span.start:
                return False  # a record among observations was appended after a truncation
            if _RECORD_START.match(self._text, outer):
                return True
            inner = outer
        return False

    def _key_before(self, position: int) -> str | None:
        found = _PRECEDING_KEY.search(self._text_before(position))
        return found[1] if found and not found[0].endswith("\n") else None

    def _text_before(self, position: int) -> str:
        return self._uncommented[max(0, position - _LOOK_BACK) : position]

    def _refuse_if_json(self, span: _Span) -> None:
        try:
            json.loads(self._text[span.start : span.end])
        except ValueError:
            return
        line = self.line_at(span.start)
        raise exceeded(f"The depth of nesting on line {line}", self._limits, "depth", line)
