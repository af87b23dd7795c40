"""The text that is not JSON: comments, damage and conflict markers.

Comments are found before any value is, so that a record that is commented out stays out.
"""

import json
import re
from collections.abc import Iterator

from memkit.files.reader.encodings import BAD_BYTES, UNDECODED, is_undecoded_record
from memkit.graph.records import Note

_COMMENT = "A comment, which is not JSON."
# The first pattern that matches a line names it.
_KINDS = [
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


def describe(text: str, first_line: int) -> Iterator[Note]:
    """Yield a note for each line, or for each comment or damaged record that takes several."""
    position, line = 0, first_line
    for start, end in find_comments(text):
        if text.startswith("/*", start):
            yield from _describe_lines(text[position:start], line)
            line += text.count("\n", position, start)
            yield Note(line, "comment", _COMMENT, text[start:end])
            position, line = end, line + text.count("\n", start, end)
    yield from _describe_lines(text[position:], line)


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
            kind = next((kind for pattern, *kind in _KINDS if pattern.match(line)), None)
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


# A comment starts a line or follows an object. Anywhere else it could be part of a cut string.
_START = re.compile(r"(?:^|(?<=\}))[ \t,]*(/\*|//|#)", re.MULTILINE)
# A glob such as "**/*.py" inside a later record must not pass for the end of a block comment.
_BLOCK_END = re.compile(r'\*/(?=[ \t\r]*(?:$|/[*/]|[\]}]\s*$|\{\s*"\w|"\w+"\s*:))', re.MULTILINE)


def find_comments(text: str) -> Iterator[tuple[int, int]]:
    r"""Yield the start and end of each comment. A `/*` that is never closed is not one.

    >>> list(find_comments('{"url": "a://b"} // one\n/* two\n*/'))
    [(17, 23), (24, 33)]
    """
    position, blocks_can_end = 0, True
    while opening := _START.search(text, position):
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


def blank_comments(text: str) -> str:
    """Replace each comment by as many spaces, so that every other position stays the same."""
    kept, position = [], 0
    for start, end in find_comments(text):
        kept += [text[position:start], " " * (end - start)]
        position = end
    return "".join(kept) + text[position:]


def may_open_block_comment(data: bytes) -> bool:
    """Tell whether lines after `data` could be inside a comment."""
    return b"/*" in data and any(
        opening[1] == "/*" for opening in _START.finditer(data.decode("latin-1"))
    )


# Strings are matched first, and kept, so that nothing inside one is taken for syntax.
_WHOLE_STRING = r'("(?:[^"\\]+|\\.)*"?)'
_INNER_COMMENT = re.compile(_WHOLE_STRING + r"|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_TRAILING_COMMA = re.compile(_WHOLE_STRING + r"|,(?=\s*[\]}])", re.DOTALL)


def to_strict_json(text: str) -> str:
    """Line breaks are kept, so errors still name the right line.

    >>> to_strict_json('["a//b", /* c */ 1,]')
    '["a//b",  1]'
    """
    text = _INNER_COMMENT.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)
    return _TRAILING_COMMA.sub(lambda found: found[1] or "", text)
