"""A file's bytes, written as ranges of its earlier bytes and the text that is new."""

from collections.abc import Iterator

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
