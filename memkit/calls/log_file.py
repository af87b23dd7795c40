"""A log file as lines or as one JSON document: decompressed, and read within a size limit."""

import gzip
import io
import json
import zlib
from collections.abc import Callable, Iterator
from itertools import count
from typing import IO, Any, cast

import msgspec
import zstandard

from memkit.errors import FormatError
from memkit.files.encodings import MARK_BAD_BYTES, codec_of

#: The limit on one line, or on one JSON document, after decompression.
MOST_BYTES = 100_000_000
NOT_JSON = object()
UNPACKING_ERRORS = (OSError, EOFError, zlib.error, zstandard.ZstdError)


def pieces_of(file: io.BufferedReader) -> Iterator[tuple[int | None, Any]]:
    """Yield each line with its number, or one parsed document with None."""
    stream = _unpacked(file)
    start = b""
    for number in range(1, 4):
        start += _within_limit(stream.readline, f"Line {number}")
    if _starts_a_document([line for line in start.split(b"\n", 2) if line.strip()]):
        start += _within_limit(stream.read, "Its JSON document", len(start))
        if (document := parsed(start)) is not NOT_JSON:
            yield None, document
            return
    buffered = io.BytesIO(start)
    for number in count(1):
        if not (line := buffered.readline() or _within_limit(stream.readline, f"Line {number:,}")):
            return
        yield number, line


def parsed(data: bytes) -> Any:
    try:
        return msgspec.json.decode(data)
    except (ValueError, RecursionError):
        pass
    try:
        return json.loads(data)  # Unlike msgspec, this accepts a lone surrogate.
    except (ValueError, RecursionError):
        return NOT_JSON


def _within_limit(read: Callable[[int], bytes | str], what: str, used: int = 0) -> bytes:
    piece = read(max(MOST_BYTES - used, 0) + 1)
    data = piece.encode("utf-8", "surrogateescape") if isinstance(piece, str) else piece
    if used + len(data) > MOST_BYTES:
        raise FormatError(f"{what} is over the limit of {MOST_BYTES // 10**6} MB")
    return data.removeprefix(b"\xef\xbb\xbf")


def _starts_a_document(start: list[bytes]) -> bool:
    """Tell JSON that spans lines from JSON lines whose first is damaged."""
    if len(start) < 2 or parsed(start[0]) is not NOT_JSON:
        return False
    first = start[0].lstrip()
    return first.startswith(b"[") or (first.startswith(b"{") and not start[1].startswith(b"{"))


def _unpacked(file: io.BufferedReader) -> IO[Any]:
    mark = file.peek(4)[:4]
    if mark.startswith(b"\x1f\x8b"):
        return cast(IO[bytes], gzip.GzipFile(fileobj=file))
    if mark == b"\x28\xb5\x2f\xfd":
        reader = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
        return io.BufferedReader(cast(io.RawIOBase, reader))
    if (codec := codec_of(file.peek())) != "utf-8":
        return io.TextIOWrapper(file, codec, MARK_BAD_BYTES)
    return file
