"""Finding the JSON values in a text, whatever the layout, and describing what lies between them.

The widest bracketed span that parses is taken. Where one does not, those inside it are tried.
Comments are found before any value is, so that a record that is commented out stays out.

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

from memkit.files.encodings import BAD_BYTES, UNDECODED, is_undecoded_record, with_replacements
from memkit.graph.records import DETAILS, MERGED_FROM, Note
from memkit.paths import Limits, exceeded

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

_COMMENT = "A comment, which is not JSON."
# The first pattern that matches a line names it.
_LEFTOVERS = [
    (
        re.compile(r"(?:<{7}|={7}|>{7}|\|{7})(?: |$)"),
        "conflict-marker",
        "A marker of an unresolved merge; the records on every side were read.",
    ),
    (re.compile(r"[\s,]*(?:#|//|```)"), "comment", _COMMENT),
    (re.compile(r"\s*\ufeff[\s\ufeff]*$"), "byte-order-mark", "A byte-order mark inside the file."),
    (re.compile(r"[\s,\[\]]*$"), "framing", "Commas, brackets or odd spaces between the records."),
]
_NOT_A_RECORD = "Not a whole JSON record."

# A comment starts a line or follows an object. Anywhere else it could be part of a cut string.
_COMMENT_START = re.compile(r"(?:^|(?<=\}))[ \t,]*(/\*|//|#)", re.MULTILINE)
# A glob such as "**/*.py" inside a later record must not pass for the end of a block comment.
_BLOCK_END = re.compile(r'\*/(?=[ \t\r]*(?:$|/[*/]|[\]}]\s*$|\{\s*"\w|"\w+"\s*:))', re.MULTILINE)

# Strings are matched first, and kept, so that nothing inside one is taken for syntax.
_WHOLE_STRING = r'("(?:[^"\\]+|\\.)*"?)'
_INNER_COMMENT = re.compile(_WHOLE_STRING + r"|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_TRAILING_COMMA = re.compile(_WHOLE_STRING + r"|,(?=\s*[\]}])", re.DOTALL)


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
    scanner = _Scanner(text, first_line, limits)
    position = 0
    for span, piece in reversed(list(scanner.values_backwards(is_recognised))):
        yield Piece(scanner.line_at(position), text[position : span.start])
        yield piece
        position = span.end
    yield Piece(scanner.line_at(position), text[position:])


def describe_leftover(text: str, first_line: int) -> Iterator[Note]:
    """Yield a note for each line, or for each comment or damaged record that takes several."""
    position, line = 0, first_line
    for start, end in _find_comments(text):
        if text.startswith("/*", start):
            yield from _describe_lines(text[position:start], line)
            line += text.count("\n", position, start)
            yield Note(line, "comment", _COMMENT, text[start:end])
            position, line = end, line + text.count("\n", start, end)
    yield from _describe_lines(text[position:], line)


def may_open_block_comment(data: bytes) -> bool:
    """Tell whether lines after `data` could be inside a comment."""
    return b"/*" in data and any(
        opening[1] == "/*" for opening in _COMMENT_START.finditer(data.decode("latin-1"))
    )


def to_strict_json(text: str) -> str:
    """Line breaks are kept, so errors still name the right line.

    >>> to_strict_json('["a//b", /* c */ 1,]')
    '["a//b",  1]'
    """
    text = _INNER_COMMENT.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)
    return _TRAILING_COMMA.sub(lambda found: found[1] or "", text)


class _Located(dict[str, Any]):
    """A JSON object that knows the line it starts on."""

    __slots__ = ("line",)
    line: int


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


class _Scanner:
    """Finds the bracketed spans of a text, and tells which of them are values."""

    def __init__(self, text: str, first_line: int, limits: Limits) -> None:
        self._text = text
        self._first_line = first_line
        self._limits = limits
        self._line_starts = [found.end() for found in re.finditer("\n", text)]
        self._spans: list[_Span] = []
        self._uncommented = _blank_comments(text)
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

    def _object(self, pairs: list[tuple[str, Any]]) -> _Located:
        fields = _Located(pairs)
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


def _describe_lines(text: str, first_line: int) -> Iterator[Note]:
    damaged: list[str] = []
    start = first_line
    for number, line in enumerate(text.split("\n"), first_line):
        line = line.removesuffix("\r")
        if damaged and line.startswith((" ", "\t", "}", "]")):
            damaged.append(line)
            continue
        yield from _damage(damaged, start)
        damaged, start = [], number
        if line.strip(" \t\r"):
            kind = next((kind for pattern, *kind in _LEFTOVERS if pattern.match(line)), None)
            if kind:
                yield Note(number, kind[0], kind[1], line)
            else:
                damaged.append(line)
    yield from _damage(damaged, start)


def _damage(lines: list[str], start: int) -> Iterator[Note]:
    if not lines:
        return
    text = "\n".join(lines).rstrip(" \t\n")
    if UNDECODED.search(text) or is_undecoded_record(text):
        yield Note(start, "damaged", BAD_BYTES, text)
    elif _is_json(text):
        yield Note(start, "unusable-record", "Not an entity or a relation.", text)
    else:
        yield Note(start, "damaged", _NOT_A_RECORD, text)


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _find_comments(text: str) -> Iterator[tuple[int, int]]:
    r"""Yield the start and end of each comment. A `/*` that is never closed is not one.

    >>> list(_find_comments('{"url": "a://b"} // one\n/* two\n*/'))
    [(17, 23), (24, 33)]
    """
    position, blocks_can_end = 0, True
    while opening := _COMMENT_START.search(text, position):
        position = opening.end()
        if opening[1] != "/*":
            line_end = text.find("\n", position)
            position = len(text) if line_end < 0 else line_end
        elif blocks_can_end and (closing := _BLOCK_END.search(text, position)):
            position = closing.end()
        else:
            blocks_can_end = False
            continue
        yield opening.start(1), position


def _blank_comments(text: str) -> str:
    """Replace each comment by as many spaces, so that every other position stays the same."""
    kept, position = [], 0
    for start, end in _find_comments(text):
        kept += [text[position:start], " " * (end - start)]
        position = end
    return "".join(kept) + text[position:]
