"""`load_calls`: from a log, in any client's format, to its memory calls.

A file is read a line at a time. Each line is offered to the readers in turn, and the one that knows
its shape reports calls and results to a `Collector`, which keeps only those of memory tools. Only a
file that is one JSON document is read whole. A call in an unknown format gets a note.
"""

import gzip
import io
import json
import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import fields, is_dataclass
from itertools import count
from pathlib import Path
from typing import IO, Any, cast

import msgspec
import zstandard

from memkit.changes.logs.call_log import CallLog
from memkit.changes.logs.clients import ClaudeDesktop, VsCode, readers
from memkit.changes.logs.collector import KNOWN_FORMATS, Collector, Sightings
from memkit.changes.logs.own_log import is_start_of_log
from memkit.errors import (
    FileError,
    FormatError,
    MemkitError,
    MissingFileError,
    UsageError,
)
from memkit.files.encodings import MARK_BAD_BYTES, UNDECODED, codec_of, decode
from memkit.files.formats import database_of
from memkit.files.jsonl import salvage
from memkit.paths import PathLike, as_path, first_bytes, shown
from memkit.progress import with_progress

#: The limit on one line, or on one JSON document, after decompression.
MOST_BYTES = 100_000_000
_SUFFIXES = {".json", ".jsonl", ".log", ".ndjson"}
# Most lines name no tool, and finding that out is much faster than walking their records.
_END_OF_A_TOOL = re.compile(rb"_(?:entities|relations|observations|graph|nodes)")
_MOST_UNKNOWN_LINES = 100_000
_START_LINES = 20
# The keys under which a request, a response or a saved run has its messages.
_LISTS = ("messages", "output", "contents")
# What a record of a known kind raises when a part of it has another shape than expected.
_ODD_SHAPE = (
    AttributeError,
    IndexError,
    KeyError,
    TypeError,
    ValueError,
    RecursionError,
    OverflowError,
)
_ODD_RECORD = "odd-record", "A record has an unexpected shape, and may hide a call."
_NOT_JSON = object()
_UNPACKING_ERRORS = (OSError, EOFError, zlib.error, zstandard.ZstdError)


def load_calls(
    source: PathLike | Iterable[Any], *, name: str | None = None, progress: bool = True
) -> CallLog:
    """Read an agent's calls to its memory from a log. The conversation itself is not kept.

    It reads the log of `memkit serve --log`, lists of OpenAI, Anthropic, Gemini, LangChain or
    pydantic-ai messages, and the logs of Claude Code, Codex, Cursor, Gemini CLI, VS Code and older
    Claude Desktop. The content tells which.

    Parameters
    ----------
    source : path, or list
        A file, a folder of logs, or messages as dicts or objects. Nothing else is read.
    name : str, optional
        Keep only the calls to the server that has this name in the client, such as "memory".
        In memkit's own log, the name is the memory file's full path.
    progress : bool
        Whether to show a progress bar while many files are read.

    Returns
    -------
    CallLog
        The calls, and notes on what could not be read.

    Raises
    ------
    FormatError
        If the file has a line, or is one JSON document, of over 100 MB unpacked, or has 100,000
        lines in a row in no known format. In a folder, such a file gets a note.

    See Also
    --------
    replay : Explain the misses, or rebuild the memory.

    Examples
    --------
    >>> import memkit
    >>> use = {"type": "tool_use", "id": "1", "name": "search_nodes", "input": {"query": "tea"}}
    >>> empty = '{"entities": [], "relations": []}'
    >>> result = {"type": "tool_result", "tool_use_id": "1", "content": empty}
    >>> chat = [{"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}]
    >>> memkit.load_calls(chat).calls.outcome.tolist()
    ['empty']
    """
    calls = Collector()
    if isinstance(source, str | os.PathLike):
        path = as_path(source)
        if database_of(path):
            raise FormatError(f"{shown(path)} is a database, not a log. Read it with memkit.load.")
        for file in with_progress(_files_in(path), "Reading logs", show=progress and path.is_dir()):
            _read_file(file, calls, is_alone=file == path)
    elif isinstance(source, Iterable) and not isinstance(source, bytes):
        reading = _LogReader(calls)
        reading.take_record(_plain(source if isinstance(source, dict) else list(source)))
        reading.finish()
    else:
        raise UsageError(
            f"Give a file, a folder or a list of messages, not {type(source).__name__}."
        )
    return CallLog(calls.memory_calls(name), calls.notes)


def log_at(path: PathLike, progress: bool) -> CallLog | None:
    """Read a file or a folder if its contents are a log of calls, and not a memory."""
    file = as_path(path)
    if database_of(file):
        return None
    if is_own_log(file):
        return load_calls(file)
    if (file.is_file() and not _starts_as_a_memory(file)) or file.is_dir():
        # What is no log gets its error from the reader of memories.
        with suppress(MemkitError):
            if (log := load_calls(file, progress=progress)).call_records:
                return log
    return None


def is_own_log(path: Path) -> bool:
    """Tell whether a file starts as the log of `memkit serve` does."""
    start = first_bytes(path, 64) or b""
    return bool(start.strip(b"{ \r\n")) and is_start_of_log(start)


def parsed(data: bytes) -> Any:
    """Return a line's JSON, or a mark that is neither a list nor a dict if it has none."""
    try:
        return msgspec.json.decode(data)
    except (ValueError, RecursionError):
        pass
    try:
        return json.loads(data)  # Unlike msgspec, this accepts a lone surrogate.
    except (ValueError, RecursionError):
        return _NOT_JSON


def _starts_as_a_memory(path: Path) -> bool:
    with suppress(MemkitError, OSError), path.open("rb") as file:
        start = salvage(b"".join(file.readline(MOST_BYTES) for _ in range(_START_LINES)))
        return bool(start.records()) and not start.foreign and start.is_in_reference_format
    return False


def _files_in(path: Path) -> list[Path]:
    if not path.exists():
        raise MissingFileError(f"There is no log at {shown(path)}. Give a file or a folder.")
    if not path.is_dir():
        return [path]
    # A link could lead out of the folder that was given.
    files = (file for file in path.rglob("*") if file.is_file() and not file.is_symlink())
    if logs := sorted(file for file in files if _SUFFIXES.intersection(file.suffixes)):
        return logs
    raise UsageError(f"{shown(path)} contains no .jsonl, .json or .log file. Give the log itself.")


def _read_file(path: Path, calls: Collector, is_alone: bool) -> None:
    calls.start(str(path), path.name.partition(".")[0])
    reading = _LogReader(calls)
    try:
        with path.open("rb") as file:
            for calls.line, piece in _pieces_of(file):
                if calls.line is None:
                    reading.take_record(piece)
                else:
                    reading.take_line(piece)
    except FormatError as error:
        advice = "Check that it is a log, and split it or remove that part."
        if is_alone:
            raise FormatError(f"Cannot read {shown(path)}. {error}. {advice}") from None
        calls.note("too-large", f"Reading stopped here. {error}. {advice}")
    except _UNPACKING_ERRORS as error:
        if is_alone and isinstance(error, PermissionError):
            raise FileError(
                f"Cannot read {shown(path)}: {error.strerror}. Check its mode."
            ) from None
        calls.note("cut-file", f"Reading stopped here: {error}.")
    reading.finish()


class _LogReader:
    """The state kept while one file, or one list of messages, is read."""

    def __init__(self, calls: Collector) -> None:
        self._calls, self._is_known = calls, False
        self._vs_code, self._desktop = VsCode(), ClaudeDesktop()
        self._first_note, self._unknown_lines = len(calls.notes), 0
        self._sightings = Sightings(calls)
        self._readers = readers(self._vs_code)

    def take_line(self, line: bytes) -> None:
        self._unknown_lines += 1
        if self._unknown_lines > _MOST_UNKNOWN_LINES:
            raise FormatError(f"It has {_MOST_UNKNOWN_LINES:,} lines in a row in no known format")
        if (record := parsed(line)) is not _NOT_JSON:
            self.take_record(record, names_a_tool=bool(_END_OF_A_TOOL.search(line)))
        elif UNDECODED.search(text := decode(line, "utf-8")):
            self._calls.note("bad-bytes", "This line is not Unicode. Save the log as UTF-8.")
        elif text.strip() and not self._guarded(self._desktop.read, text):
            self._calls.note("unreadable", "This line is not JSON. It may have been cut short.")

    def take_record(self, record: Any, names_a_tool: bool = True) -> None:
        if names_a_tool:
            self._sightings.look_in(record)
        waiting = [record]
        while waiting:
            item = waiting.pop()
            if isinstance(item, list):
                waiting += reversed(item)
            elif isinstance(item, dict) and not any(self._guarded(r, item) for r in self._readers):
                waiting.append(next((item[key] for key in _LISTS if item.get(key)), None))

    def finish(self) -> None:
        calls = self._calls
        calls.line = None
        try:
            self._vs_code.finish(calls)
        except _ODD_SHAPE:
            calls.note(*_ODD_RECORD)
        own = calls.notes[self._first_note :]
        if self._desktop.is_its_log or not self._is_known:
            calls.notes[self._first_note :] = [note for note in own if note.code != "unreadable"]
        if not self._is_known:
            calls.note("unknown-format", f"memkit does not know this format. {KNOWN_FORMATS}")
        else:
            self._sightings.note_unread()

    def _guarded(self, read: Callable[[Any, Collector], bool], record: object) -> bool:
        try:
            is_taken = read(record, self._calls)
        except _ODD_SHAPE:
            self._calls.note(*_ODD_RECORD)
            is_taken = True
        if is_taken:
            self._is_known, self._unknown_lines = True, 0
        return is_taken


def _plain(value: Any) -> Any:
    """The SDKs' messages and blocks are pydantic models or dataclasses, also inside a dict."""
    if hasattr(value, "model_dump"):
        return value.model_dump()
    if is_dataclass(value) and not isinstance(value, type):
        return {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return list(map(_plain, value)) if isinstance(value, list | tuple) else value


def _pieces_of(file: io.BufferedReader) -> Iterator[tuple[int | None, Any]]:
    """Yield each line with its number, or one parsed document with None."""
    stream = _unpacked(file)
    start = b""
    for number in range(1, 4):
        start += _within_limit(stream.readline, f"Line {number}")
    if _starts_a_document([line for line in start.split(b"\n", 2) if line.strip()]):
        start += _within_limit(stream.read, "Its JSON document", len(start))
        if (document := parsed(start)) is not _NOT_JSON:
            yield None, document
            return
    buffered = io.BytesIO(start)
    for number in count(1):
        if not (line := buffered.readline() or _within_limit(stream.readline, f"Line {number:,}")):
            return
        yield number, line


def _within_limit(read: Callable[[int], bytes | str], what: str, used: int = 0) -> bytes:
    piece = read(max(MOST_BYTES - used, 0) + 1)
    data = piece.encode("utf-8", "surrogateescape") if isinstance(piece, str) else piece
    if used + len(data) > MOST_BYTES:
        raise FormatError(f"{what} is over the limit of {MOST_BYTES // 10**6} MB")
    return data.removeprefix(b"\xef\xbb\xbf")


def _starts_a_document(start: list[bytes]) -> bool:
    """Tell JSON that spans lines from JSON lines whose first is damaged."""
    if len(start) < 2 or parsed(start[0]) is not _NOT_JSON:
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
