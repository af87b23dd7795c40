"""Bytes to text, for every reader. No legacy encoding is ever guessed.

Bytes that cannot be decoded are read as U+FFFD, with a note. memkit cannot tell a damaged character
from text in another encoding, so `refuse_garbled` keeps such a reading out of every file.
"""

import codecs
import json
import re
from typing import cast

from memkit.errors import FormatError, UsageError
from memkit.graph.graph import Graph
from memkit.graph.records import Note, texts_in

UNDECODED = re.compile("[\udc80-\udcff]+")
REMEDY = (
    "If the file is not Unicode, name its encoding with encoding= or --encoding, such as cp1252. "
    "Otherwise correct that line in an editor."
)
BAD_BYTES = f"It has bytes that cannot be decoded. {REMEDY}"

# Among UTF-8, the ASCII characters of UTF-16 show as single zero bytes.
_NOT_UTF8 = re.compile("[\udc80-\udcff]|[^\0]\0[^\0]")
_UTF8_RECORD = re.compile(rb'\{ ?"[A-Za-z_]{3,}" ?:')

# "surrogateescape" fails on a byte below 128, such as the first half of a cut UTF-16 character.
MARK_BAD_BYTES = "memkit.mark"
codecs.register_error(MARK_BAD_BYTES, lambda error: ("\udcff", cast(UnicodeDecodeError, error).end))


def to_text(data: bytes, encoding: str | None = None) -> tuple[str, list[Note]]:
    r"""Return the text, and a note for each line that has bytes which cannot be decoded.

    >>> to_text("café".encode("utf-16"))
    ('café', [])
    >>> text, notes = to_text(b"tea\ncaf\xe9")
    >>> text, notes[0].line
    ('tea\ncaf�', 2)
    """
    return with_replacements(decode(data, codec_of(data, encoding)).removeprefix("\ufeff"))


def codec_of(data: bytes, encoding: str | None = None) -> str:
    """Name the codec to read with. `encoding` applies only to bytes that are not Unicode.

    One `encoding` must serve several files, and a file before and after a write made it UTF-8.
    """
    require_codec(encoding)
    # A crash may leave zeros at the start of a file, which must not hide the records after them.
    codec: str = "utf-8" if _UTF8_RECORD.search(data) else json.detect_encoding(data)
    codec = codec.removesuffix("-sig")
    if not encoding or codec != "utf-8":
        return codec
    is_unicode = _is_utf8(data) if _is_single_byte(encoding) else _is_mostly_utf8(data)
    return codec if is_unicode else encoding


def require_codec(encoding: str | None) -> None:
    try:
        b"a".decode("utf-8" if encoding is None else encoding, MARK_BAD_BYTES)
    except (LookupError, ValueError, TypeError):
        raise UsageError(
            f"Unknown encoding {encoding!r}. Use a Python codec name, such as cp1252."
        ) from None


def decode(data: bytes, codec: str) -> str:
    """Leave bad bytes as `UNDECODED` matches them. Those among UTF-8 can be encoded again."""
    if codec == "utf-8":
        return data.decode(codec, "surrogateescape")
    if not _is_single_byte(codec):
        return data.decode(codec, MARK_BAD_BYTES)
    # Programs on Windows append such lines to UTF-8, which they resemble only by rare accident.
    lines = data.splitlines(keepends=True)
    return "".join(x.decode("utf-8" if _is_utf8(x) else codec, MARK_BAD_BYTES) for x in lines)


def with_replacements(text: str, first_line: int = 1) -> tuple[str, list[Note]]:
    """Put U+FFFD for each run of undecoded bytes, with a note for each line that has any."""
    if text.isascii() or not UNDECODED.search(text):
        return text, []
    lines = enumerate(text.split("\n"), first_line)
    notes = [Note(n, "bad-bytes", BAD_BYTES, line) for n, line in lines if UNDECODED.search(line)]
    return UNDECODED.sub("\ufffd", text), notes


def is_undecoded_record(text: str) -> bool:
    """Tell whether unread text may be a whole record in another encoding, and not a cut one."""
    return bool(_NOT_UTF8.search(text.partition("{")[2].rpartition("}")[0]))


def refuse_garbled(graph: Graph) -> None:
    """Raise FormatError if a write would store U+FFFD for real text, or drop a whole record."""
    notes = [n for n in graph.note_records if n.code == "bad-bytes" or BAD_BYTES in n.message]
    parts = (*graph.records(), *graph.foreign) if notes else ()
    is_corrected = not any("\ufffd" in text for part in parts for text, _ in texts_in(part))
    for note in notes:
        if is_undecoded_record(note.text) if note.unread else not is_corrected:
            place = f"line {note.line}" if note.line else "a record"
            message = f"Nothing was written, since {place} would be garbled. {note.message}"
            raise FormatError(message, note.line)


def _is_single_byte(codec: str) -> bool:
    sample = "é語".encode()
    return len(sample.decode(codec, "replace")) == len(sample) and "2022" not in codec


def _is_utf8(data: bytes) -> bool:
    return len(data.decode("utf-8", "ignore").encode()) == len(data)


def _is_mostly_utf8(data: bytes) -> bool:
    text = data.decode("utf-8", "ignore")
    # ISO 2022 has only ASCII bytes, and shows by its escapes.
    stray = len(data) - len(text.encode()) + text.count("\x1b")
    return stray <= len(text) - len(text.encode("ascii", "ignore"))
