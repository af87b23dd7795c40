"""The log of `memkit serve --log`: a JSON line for each call, which also records the memory file.

A line has the digests of the file before and after the call, and a delta for each state that the
log does not already end with. The writer and the reader follow the log with the same `FileStates`.
So the reader trusts only bytes that match their digest, and the writer stores the whole file again
whenever a reader would be lost. Lines of version 1 have only the call.
"""

import json
from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple

import msgspec

from memkit.changes.logs.call_log import CallSummary, Delta, FileChange, LoggedCall, time_in
from memkit.changes.logs.collector import Collector
from memkit.files.signatures import LOG_MARK
from memkit.graph.records import EntityFact, Json, ObservationFact, RelationFact
from memkit.graph.source import digest_of
from memkit.paths import DEFAULT_LIMITS
from memkit.text.wording import count

_VERSION = 2
# The log stores a fact as a list of its fields, so the list's length gives its kind.
_FACT_OF_LENGTH = {1: EntityFact, 2: ObservationFact, 3: RelationFact}
# One line may be a whole memory, so the unit is a JSON string and not a line.
_END_OF_STRING = b'",'
# A shorter piece costs less as text than as a range of its own.
_SHORTEST_RANGE = 16


def record_of(call: LoggedCall, seconds: float, unlogged: int) -> Json:
    """Return the line to write for a call."""
    summary = call.summary
    record = {
        LOG_MARK: _VERSION,
        "time": call.time and call.time.isoformat(timespec="microseconds"),
        "conversation": call.conversation,
        "tool": call.tool,
        "arguments": call.arguments,
        "outcome": summary.outcome,
        "hits": summary.hits,
        "tokens": summary.tokens,
        "seconds": round(seconds, 6),
        "release": call.release,
    }
    if summary.skipped is not None:
        record["skipped"] = summary.skipped
    optional = {"error": summary.error, "ranked": call.was_ranked, "unlogged": unlogged}
    record |= {key: value for key, value in optional.items() if value}
    if change := call.change:
        record |= {"file": change.file, "before": change.before, "after": change.after}
        deltas = {"found": change.found, "wrote": change.wrote}
        record |= {key: delta for key, delta in deltas.items() if delta is not None}
    return record


def read_own_log(record: Json, calls: Collector) -> bool:
    if LOG_MARK not in record:
        return False
    if record[LOG_MARK] not in (1, _VERSION):
        calls.note("newer-log", "A later memkit wrote this line. Upgrade to read it.")
        return True
    hits, tokens = record["hits"], int(record["tokens"])
    names = None if hits is None else list(map(str, hits))
    skipped = record.get("skipped")
    facts = None if skipped is None else [_FACT_OF_LENGTH[len(f)](*map(str, f)) for f in skipped]
    summary = CallSummary(
        str(record["outcome"]), names, tokens, str(record.get("error", "")), facts
    )
    call = LoggedCall(str(record["tool"]), record["arguments"], time_in(record["time"]))
    call.conversation, call.recorded = str(record["conversation"]), summary
    call.was_ranked = bool(record.get("ranked"))
    call.release = str(record["release"]) if record.get("release") else None
    call.ended = call.time and call.time + timedelta(seconds=record.get("seconds", 0))
    call.change, call.place = change_in(record), (calls.file, calls.line or 0)
    if call.change and call.ended:
        # These lines were written in turn, so their order holds even if the clock was set back.
        call.ended = calls.last_end = max(call.ended, calls.last_end or call.ended)
    if unlogged := int(record.get("unlogged", 0)):
        calls.note("unlogged", f"The server could not log {count(unlogged, 'call')} before this.")
    calls.add_once(json.dumps(record), call)
    return True


def change_in(record: Json) -> FileChange | None:
    """Return what a line says of the memory file. Raise ValueError if it is malformed."""
    if record.get(LOG_MARK) != _VERSION or "file" not in record:
        return None
    file = record["file"]
    digests = record.get("before", 0), record.get("after", 0)
    if not isinstance(file, str) or not all(isinstance(each, str | None) for each in digests):
        raise ValueError("The file or a digest is no text.")
    return FileChange(file, *digests, _delta(record.get("found")), _delta(record.get("wrote")))


def is_start_of_log(data: bytes) -> bool:
    """Tell whether a file starts like this log. It may be empty, or its first line cut short."""
    mark, first = f'{{"{LOG_MARK}"'.encode(), data.lstrip().partition(b"\n")[0]
    return first.startswith(mark) or (mark.startswith(first) and first == data.strip())


class FileState(NamedTuple):
    """A state of the file that the log gives exactly. None means that there was no file."""

    data: bytes | None


class FileStates:
    """The last bytes of each memory file that a log records."""

    def __init__(self) -> None:
        self._last: dict[str, bytes] = {}

    def take(self, change: FileChange) -> tuple[FileState | None, FileState | None]:
        """Return the file before and after a call, or None where a missing line hides it."""
        before = _reached(self._last.pop(change.file, b""), change.found, change.before)
        after = before and _reached(before.data or b"", change.wrote, change.after)
        if after and after.data:
            self._last[change.file] = after.data
        return before, after

    def change_for(self, file: str, before: bytes | None, after: bytes | None) -> FileChange:
        """Return what the next line must say of a call."""
        found, wrote = _needed(self._last.get(file, b""), before), _needed(before or b"", after)
        return FileChange(file, digest_of(before), digest_of(after), found, wrote)


def _delta(parts: object) -> Delta | None:
    if parts is None:
        return None
    if not isinstance(parts, list):
        raise ValueError("A delta is no list.")
    return [p if isinstance(p, str) else msgspec.convert(p, tuple[int, int]) for p in parts]


def _needed(old: bytes, new: bytes | None) -> Delta | None:
    return None if new is None or new == old else _delta_between(old, new)


def _reached(old: bytes, delta: Delta | None, digest: str | None) -> FileState | None:
    if digest is None:
        return FileState(None)
    try:
        data = old if delta is None else _applied(old, delta)
    except ValueError:
        return None
    return FileState(data) if digest_of(data) == digest else None


def _delta_between(old: bytes, new: bytes) -> Delta:
    """Take linear time, even if the records were reordered.

    >>> _delta_between(b'["tea","rye"]', b'["tea","jam","rye"]')
    [(0, 7), '"jam",', (7, 13)]
    """
    offsets, position = {}, 0
    for piece in _pieces(old):
        offsets[piece] = position
        position += len(piece)

    parts: list[bytearray | range] = []
    end = 0
    for piece in _pieces(new):
        last = parts[-1] if parts else None
        if old.startswith(piece, end):
            start = end
        elif len(piece) >= _SHORTEST_RANGE and piece in offsets:
            start = offsets[piece]
        else:
            if isinstance(last, bytearray):
                last += piece
            else:
                parts.append(bytearray(piece))
            continue
        end = start + len(piece)
        if isinstance(last, range) and last.stop == start:
            parts[-1] = range(last.start, end)
        else:
            parts.append(range(start, end))
    return [
        (p.start, p.stop) if isinstance(p, range) else p.decode("utf-8", "surrogateescape")
        for p in parts
    ]


def _pieces(data: bytes) -> Iterator[bytes]:
    *pieces, rest = data.split(_END_OF_STRING)
    for piece in pieces:
        yield piece + _END_OF_STRING
    if rest:
        yield rest


def _applied(old: bytes, delta: Delta) -> bytes:
    """Raise ValueError if the delta gives no file that memkit would read."""
    view = memoryview(old)
    parts = [
        part.encode("utf-8", "surrogateescape") if isinstance(part, str) else view[slice(*part)]
        for part in delta
    ]
    if sum(map(len, parts)) > DEFAULT_LIMITS.file_bytes:
        raise ValueError("The file would be too large.")
    return b"".join(parts)
