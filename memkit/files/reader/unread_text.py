"""Saying what the text between records is."""

import json
import re
from collections.abc import Iterator

from memkit.files.reader.comments import find_comments
from memkit.files.reader.encodings import UNDECODED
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
_NOT_UTF8 = "Not a whole record in UTF-8. If the file has another encoding, pass encoding=."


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
    if UNDECODED.search(text):
        yield Note(start, "damaged", _NOT_UTF8, text)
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
