"""Step 1: any encoding to UTF-8."""

import codecs
import re
from collections.abc import Iterator
from functools import cached_property

from memkit.errors import FormatError, UsageError
from memkit.graph.records import Note

# UTF-32 first: its little-endian mark begins with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
# Without a mark, the zero bytes around the first ASCII characters show the encoding.
_UNMARKED = {
    re.compile(rb"(?:[\t-~]\0\0\0){2}"): "utf-32-le",
    re.compile(rb"(?:\0\0\0[\t-~]){2}"): "utf-32-be",
    re.compile(rb"(?:[\t-~]\0){2}"): "utf-16-le",
    re.compile(rb"(?:\0[\t-~]){2}"): "utf-16-be",
}


def _wide_json(before: str, after: str) -> str:
    """Make a pattern for UTF-16 JSON, whose ASCII has a zero byte `before` or `after` it.

    Outside strings JSON is ASCII, so the match ends where the zero bytes do.
    """
    signs = (r"\{", r"\s", '"', r"\\", r"\n", r"[\t-~]")
    brace, space, quote, backslash, newline, other = (f"(?:{before}{s}{after})" for s in signs)
    next_utf8_line = r'.?\n\{"'
    string = f"{quote}(?:{backslash}..|(?!{quote}|{newline}|{next_utf8_line})..)*+{quote}"
    return f"{brace}{space}*(?={quote})(?:{string}|{other})++"


# Such lines are what PowerShell's >> appends to a UTF-8 file.
_WIDE_LINES = re.compile(
    r"(?:\xfe\xff)?(?P<be>{})|(?:\xff\xfe)?(?P<le>{})".format(
        _wide_json(r"\x00", ""), _wide_json("", r"\x00")
    ).encode(),
    re.DOTALL,
)
_UTF8_RECORD = re.compile(rb'\{ ?"[A-Za-z_]{3,}" ?:')

UNDECODED = re.compile("[\udc80-\udcff]+")
GUESSED = (
    "Bytes that are not UTF-8 were read as Windows-1252. That is a guess: if the text looks wrong, "
    "pass encoding=."
)
_REPLACED = "Bytes that are not UTF-8 were read as the replacement character, U+FFFD."


def to_utf8(data: bytes, encoding: str | None, notes: list[Note]) -> bytes:
    """Handle what applies to the file as a whole. Stray bytes are left for `StrayBytes`."""
    if encoding is not None:
        data = _from_named_encoding(data, encoding, notes)
    elif wide := _wide_encoding(data):
        notes.append(Note(1, "encoding", f"The file is {wide.upper()}; servers read only UTF-8."))
        data = _from_wide(data, wide).removeprefix(codecs.BOM_UTF8)
    elif b"\0" in data and (appended := _WIDE_LINES.search(data)):
        line = data.count(b"\n", 0, appended.start()) + 1
        notes.append(Note(line, "encoding", "Some lines are UTF-16; servers read only UTF-8."))
        data = _WIDE_LINES.sub(_from_wide_lines, data)
    if data.startswith(codecs.BOM_UTF8):
        notes.append(Note(1, "byte-order-mark", "The file starts with a byte-order mark."))
        data = data.removeprefix(codecs.BOM_UTF8)
    if b"\n" not in data and b"}\r{" in data:
        notes.append(Note(1, "framing", "Lines end in a carriage return alone."))
        data = data.replace(b"\r", b"\n")
    return data


class StrayBytes:
    """Reads the bytes of one file that are not UTF-8.

    If there is only one, or they are at most half of its non-ASCII bytes, the file is UTF-8 with
    bad bytes. Otherwise it is taken for Windows-1252, which forms UTF-8 only by rare accident.
    """

    def __init__(self, file: bytes) -> None:
        self._file = file

    @cached_property
    def _is_utf8(self) -> bool:
        stray = len(self._file) - len(self._file.decode("utf-8", "ignore").encode())
        non_ascii = len(self._file) - len(self._file.decode("ascii", "ignore"))
        return stray == 1 or 2 * stray <= non_ascii

    def decode(self, text: str, first_line: int) -> tuple[str, list[Note]]:
        """Decode the surrogate escapes in `text`, with a note for each line that has any."""
        lines, notes = text.split("\n"), []
        for index, line in enumerate(lines):
            if UNDECODED.search(line):
                lines[index], note = self._decode_line(line, first_line + index)
                notes.append(note)
        return "\n".join(lines), notes

    def _decode_line(self, line: str, number: int) -> tuple[str, Note]:
        # A line without any UTF-8 character may have been appended by a Windows program.
        if self._is_utf8 and not UNDECODED.sub("", line).isascii():
            return UNDECODED.sub("\ufffd", line), Note(number, "bad-bytes", _REPLACED, line)
        guess = as_windows_1252(line)
        if self._is_utf8 or "\ufffd" in guess:
            return guess, Note(number, "bad-bytes", GUESSED, line)
        return guess, Note(number, "encoding", GUESSED, guess.strip())


def as_windows_1252(text: str) -> str:
    """Decode again the bytes that gave `text`, whose stray bytes are surrogate escapes."""
    return text.encode("utf-8", "surrogateescape").decode("cp1252", "replace")


def stretches(data: bytes) -> Iterator[tuple[bytes, str]]:
    """Cut a file into parts of one encoding each, for a caller that has to write them back."""
    if wide := _wide_encoding(data):
        whole = len(data) - len(data) % (2 if "16" in wide else 4)
        yield from ((data[:whole], wide), (data[whole:], "utf-8"))
        return
    position = 0
    for found in _WIDE_LINES.finditer(data) if b"\0" in data else ():
        yield data[position : found.start()], "utf-8"
        yield found[0], "utf-16-be" if found["be"] else "utf-16-le"
        position = found.end()
    yield data[position:], "utf-8"


def _wide_encoding(data: bytes) -> str | None:
    """Name the whole file's UTF-16 or UTF-32 codec. A file with UTF-8 records too has none."""
    marked = (name for mark, name in _MARKS.items() if data.startswith(mark))
    unmarked = (name for pattern, name in _UNMARKED.items() if pattern.match(data))
    wide = next(marked, None) or next(unmarked, None)
    return wide if wide and not _UTF8_RECORD.search(data) else None


def _from_wide(data: bytes, encoding: str) -> bytes:
    try:
        return data.decode(encoding, "surrogatepass").encode("utf-8", "backslashreplace")
    except UnicodeDecodeError:
        # A backslash and an x are not JSON, so the record with the bad bytes gets reported.
        return data.decode(encoding, "backslashreplace").encode("utf-8")


def _from_wide_lines(found: re.Match[bytes]) -> bytes:
    order = "be" if found["be"] else "le"
    return _from_wide(found[order], f"utf-16-{order}")


def _from_named_encoding(data: bytes, encoding: str, notes: list[Note]) -> bytes:
    try:
        converted = data.decode(encoding).encode("utf-8", "backslashreplace")
    except LookupError:
        raise UsageError(f"Unknown encoding {encoding!r}. Use a Python codec name.") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise FormatError(f"Line {line} is not {encoding}. Try another encoding.", line) from None
    if converted != data:
        notes.append(Note(1, "encoding", f"The file is {encoding}; servers read only UTF-8."))
    return converted
