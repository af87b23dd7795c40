"""Saying what the text between records is."""

import re
from collections.abc import Iterator

from memkit.files.decoding import UNDECODED
from memkit.graph.records import Note

# The first pattern that matches a line names it.
_KINDS = [
    (
        re.compile(r"(?:<{7}|={7}|>{7}|\|{7})(?: |$)"),
        "conflict-marker",
        "A marker of an unresolved merge; the records on every side were read.",
    ),
    (re.compile(r"\s*(?:#|//|```)"), "comment", "A comment, which is not JSON."),
    (re.compile(r"\s*\ufeff[\s\ufeff]*$"), "byte-order-mark", "A byte-order mark inside the file."),
    (re.compile(r"[\s,\[\]]*$"), "framing", "Commas, brackets or odd spaces between the records."),
]
_NOT_A_RECORD = "Not a whole JSON record."
_NOT_UTF8 = "Not a whole record in UTF-8. If the file has another encoding, pass encoding=."


def describe(text: str, first_line: int) -> Iterator[Note]:
    """One note for each line, or for each damaged record that is spread over several."""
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
    if lines:
        text = "\n".join(lines).rstrip(" \t\n")
        yield Note(start, "damaged", _NOT_UTF8 if UNDECODED.search(text) else _NOT_A_RECORD, text)
