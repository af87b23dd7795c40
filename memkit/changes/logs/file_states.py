"""A file's bytes, written as ranges of its earlier bytes and the text that is new."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memkit.graph.source import digest_of
from memkit.paths import DEFAULT_LIMITS

#: Each part is new text, or the start and end of a range of the old bytes.
Delta = list[str | tuple[int, int]]

# One line may be a whole memory, so the unit is a JSON string and not a line.
_END_OF_STRING = b'",'
# A shorter piece costs less as text than as a range of its own.
_SHORTEST_RANGE = 16


def delta_between(old: bytes, new: bytes) -> Delta:
    """Take linear time, even if the records were reordered.

    >>> delta_between(b'["tea","rye"]', b'["tea","jam","rye"]')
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


def applied(old: bytes, delta: Delta) -> bytes:
    """Raise ValueError if the delta gives no file that memkit would read."""
    view = memoryview(old)
    parts = [
        part.encode("utf-8", "surrogateescape") if isinstance(part, str) else view[slice(*part)]
        for part in delta
    ]
    if sum(map(len, parts)) > DEFAULT_LIMITS.file_bytes:
        raise ValueError("The file would be too large.")
    return b"".join(parts)


def _pieces(data: bytes) -> Iterator[bytes]:
    *pieces, rest = data.split(_END_OF_STRING)
    for piece in pieces:
        yield piece + _END_OF_STRING
    if rest:
        yield rest


# The memory file's bytes before and after each call, as the log of `memkit serve` records them.
#
# A line has the digests of both, and a delta for each that the log does not already end with. The
# writer and the reader follow the log with the same `FileStates`. So the reader trusts only bytes
# that match their digest, and the writer stores the whole file again whenever a reader would be lost.


class FileChange(NamedTuple):
    file: str
    #: Digests. None means that there was no file.
    before: str | None
    after: str | None
    #: From the log's last state of the file to what the call found, and from that to what it left.
    found: Delta | None = None
    wrote: Delta | None = None

    def texts(self) -> list[str]:
        return [part for part in (self.found or []) + (self.wrote or []) if isinstance(part, str)]


class Known(NamedTuple):
    """A state of the file that the log gives exactly. None means that there was no file."""

    data: bytes | None


class FileStates:
    """The last bytes of each memory file that a log records."""

    def __init__(self) -> None:
        self._last: dict[str, bytes] = {}

    def take(self, change: FileChange) -> tuple[Known | None, Known | None]:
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


def _needed(old: bytes, new: bytes | None) -> Delta | None:
    return None if new is None or new == old else delta_between(old, new)


def _reached(old: bytes, delta: Delta | None, digest: str | None) -> Known | None:
    if digest is None:
        return Known(None)
    try:
        data = old if delta is None else applied(old, delta)
    except ValueError:
        return None
    return Known(data) if digest_of(data) == digest else None


def separate_memories(changes: Sequence[FileChange]) -> list[str]:
    """List the files that are different memories. One that was moved counts once."""
    last = {change.file: change for change in changes}
    seen: set[str] = set()
    # The files that are never used again, by their last digests.
    left: dict[str | None, str] = {}
    moved = set()
    for change in changes:
        if change.file not in seen and change.before and change.before in left:
            moved.add(left.pop(change.before))
        seen.add(change.file)
        if change is last[change.file]:
            left[change.after] = change.file
    return [file for file in last if file not in moved]
