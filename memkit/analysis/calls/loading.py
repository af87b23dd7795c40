"""`load_calls`: from a log, in any client's format, to its memory calls.

A file is read a line at a time. Each line is offered to the readers in turn, and the one that knows
its shape reports calls and results to a `Collector`, which keeps only those of memory tools. Only a
file that is one JSON document is held whole.
"""

import gzip
import io
import json
import os
import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, cast

import msgspec
import zstandard

from memkit.analysis.calls.call_log import CallLog
from memkit.analysis.calls.collector import Collector
from memkit.analysis.calls.readers import claude_desktop, codex, gemini, messages, served, vs_code
from memkit.errors import FileError, MissingFileError, UsageError
from memkit.files.paths import PathLike, as_path, shown
from memkit.graph.records import Json
from memkit.large_inputs import with_progress

_SUFFIXES = {".json", ".jsonl", ".log", ".ndjson"}
_NOT_JSON = object()
# What a record of a known kind raises when a part of it has another shape than expected.
_ODD_SHAPE = (AttributeError, IndexError, KeyError, TypeError, ValueError, RecursionError)
_ODD_RECORD = "odd-record", "A record has an unexpected shape, and may hide a call."


def load_calls(
    source: PathLike | Iterable[Any], *, name: str | None = None, progress: bool = True
) -> CallLog:
    """Read an agent's calls to its memory from a log. The conversation itself is not kept.

    It reads the log of `memkit serve --log`, lists of OpenAI or Anthropic messages, and the logs of
    Claude Code, Codex, Gemini CLI, VS Code and older Claude Desktop. The content tells which.

    Parameters
    ----------
    source : path, or list of dict
        A file, a folder of logs, or a parsed list of messages. Nothing else is read.
    name : str, optional
        Keep only the calls to the server that has this name in the client, such as "memory".
    progress : bool
        Whether to show a progress bar while many files are read.

    Returns
    -------
    CallLog
        The calls, and notes on what could not be read.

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
        for file in with_progress(_files_in(path), "Reading logs", show=progress and path.is_dir()):
            _read_file(file, calls, is_alone=file == path)
    elif isinstance(source, Iterable) and not isinstance(source, bytes):
        reading = _Reading(calls)
        reading.take(source if isinstance(source, dict) else list(map(_plain, source)))
        reading.finish()
    else:
        raise UsageError(
            f"Give a file, a folder or a list of messages, not {type(source).__name__}."
        )
    return CallLog(calls.memory_calls(name), calls.notes)


class _Reading:
    """The reading of one file, or of one list of messages."""

    def __init__(self, calls: Collector) -> None:
        self._calls, self._is_known = calls, False
        self._vs_code, self._desktop = vs_code.Reader(), claude_desktop.Reader()
        self._first_note = len(calls.notes)
        self._readers: list[Callable[[Json, Collector], bool]] = [
            *(messages.read_claude_code, codex.read, messages.read_message, served.read),
            *(gemini.read, self._vs_code.read, messages.read_response_item),
        ]

    def take_line(self, line: bytes) -> None:
        if (record := _parsed(line)) is not _NOT_JSON:
            self.take(record)
        elif line.strip() and not self._guarded(self._desktop.read, line.decode(errors="replace")):
            self._calls.note("unreadable", "This line is not JSON. It may have been cut short.")

    def take(self, record: Any) -> None:
        if isinstance(record, list):
            for item in record:
                self.take(item)
        elif isinstance(record, dict):
            for read in self._readers:
                if self._guarded(read, record):
                    return
            self.take(record.get("messages") or record.get("output"))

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
            calls.note("unknown-format", "This is no log that memkit knows. See docs/calls.md.")

    def _guarded(self, read: Callable[[Any, Collector], bool], record: object) -> bool:
        try:
            is_taken = read(record, self._calls)
        except _ODD_SHAPE:
            self._calls.note(*_ODD_RECORD)
            is_taken = True
        self._is_known |= is_taken
        return is_taken


def _files_in(path: Path) -> list[Path]:
    if not path.exists():
        raise MissingFileError(f"There is no log at {shown(path)}. Give a file or a folder.")
    if not path.is_dir():
        return [path]
    # A link could lead out of the folder that was given.
    files = (file for file in path.rglob("*") if file.is_file() and not file.is_symlink())
    if logs := sorted(file for file in files if _SUFFIXES.intersection(file.suffixes)):
        return logs
    raise UsageError(f"{shown(path)} holds no .jsonl, .json or .log file. Give the log itself.")


def _read_file(path: Path, calls: Collector, is_alone: bool) -> None:
    calls.start(str(path), path.name.partition(".")[0])
    reading = _Reading(calls)
    try:
        with path.open("rb") as file:
            _read_lines(_lines_of(file), reading, calls)
    except (OSError, EOFError, zlib.error, zstandard.ZstdError) as error:
        if is_alone and isinstance(error, PermissionError):
            raise FileError(
                f"Cannot read {shown(path)}: {error.strerror}. Check its mode."
            ) from None
        calls.note("cut-file", f"Reading stopped here: {error}.")
    reading.finish()


def _read_lines(lines: Iterator[bytes], reading: _Reading, calls: Collector) -> None:
    start = list(islice(lines, 3))
    if _starts_a_document([line for line in start if line.strip()]):
        start += lines
        if (document := _parsed(b"".join(start))) is not _NOT_JSON:
            reading.take(document)
            return
    for calls.line, line in enumerate(chain(start, lines), 1):
        reading.take_line(line)


def _starts_a_document(start: list[bytes]) -> bool:
    """Tell JSON that spans lines from JSON lines whose first is damaged."""
    if len(start) < 2 or _parsed(start[0]) is not _NOT_JSON:
        return False
    first = start[0].lstrip()
    return first.startswith(b"[") or (first.startswith(b"{") and not start[1].startswith(b"{"))


def _lines_of(file: io.BufferedReader) -> Iterator[bytes]:
    mark, stream = file.peek(4)[:4], cast(IO[bytes], file)
    if mark.startswith(b"\x1f\x8b"):
        stream = cast(IO[bytes], gzip.GzipFile(fileobj=file))
    elif mark == b"\x28\xb5\x2f\xfd":
        unpacked = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
        stream = io.BufferedReader(cast(io.RawIOBase, unpacked))
    elif mark.startswith((b"\xff\xfe", b"\xfe\xff")):  # as Windows PowerShell redirects output
        return (line.encode() for line in io.TextIOWrapper(file, "utf-16", "replace"))
    return (line.removeprefix(b"\xef\xbb\xbf") for line in stream)


def _parsed(data: bytes) -> Any:
    try:
        return msgspec.json.decode(data)
    except (ValueError, RecursionError):
        pass
    try:
        return json.loads(data)  # which also takes half an emoji
    except (ValueError, RecursionError):
        return _NOT_JSON


def _plain(value: Any) -> Any:
    """The SDKs' messages and blocks are pydantic models, also inside a dict."""
    if hasattr(value, "model_dump"):
        return value.model_dump()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return list(map(_plain, value)) if isinstance(value, list | tuple) else value
