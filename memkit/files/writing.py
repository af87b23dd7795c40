"""The writer that `save` and `memkit serve` share: reference JSONL that drops nothing."""

from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path

from memkit.errors import FileError
from memkit.files.atomic import read_if_present, replace_file
from memkit.files.paths import shown
from memkit.graph.contents import Contents
from memkit.graph.records import Note, as_stored
from memkit.text.jsontext import to_json


def render(contents: Contents, final_newline: bool = True, keep: Iterable[Note] = ()) -> bytes:
    """Entities, then relations. Other lines go above if they were above, and else below.

    The text of the notes in `keep` is written as it was found.
    """
    others = [(record.line or 0, to_json(record.fields)) for record in contents.foreign]
    others += [(note.line or 0, note.text) for note in keep]
    others.sort(key=lambda other: other[0])
    records = contents.records()
    first = min((record.line for record in records if record.line), default=float("inf"))
    lines = chain(
        (text for line, text in others if line <= first),
        (to_json(as_stored(record)) for record in records),
        (text for line, text in others if line > first),
    )
    return _bytes("\n".join(lines) + ("\n" if final_newline else ""))


def set_aside(path: Path, notes: Iterable[Note]) -> Path | None:
    """Add the notes' text to the `.rejected` file beside `path`, unless it is there already."""
    texts = dict.fromkeys(_bytes(note.text) + b"\n" for note in notes)
    if not texts:
        return None
    rejected = path.with_name(path.name + ".rejected")
    earlier = read_if_present(rejected) or b""
    if earlier and not earlier.endswith(b"\n"):
        earlier += b"\n"
    searchable = b"\n" + earlier
    if new := [text for text in texts if b"\n" + text not in searchable]:
        replace_file(rejected, earlier + b"".join(new))
    return rejected


def back_up(path: Path, data: bytes) -> Path:
    """Names sort by time, so the backups can serve as a history."""
    while True:
        backup = path.with_name(f"{path.name}.{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}.bak")
        if not backup.exists():
            replace_file(backup, data)
            return backup


def write_copy(path: Path, data: bytes, source: Contents) -> None:
    """Write an export. It can be made again, so it takes no lock and no backup."""
    if source.origin and source.origin.path == path:
        raise FileError(f"{shown(path)} is the memory file itself. Export to another path.")
    if path.exists() and not path.is_file():
        raise FileError(f"{shown(path)} is not a regular file. Export to another path.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, data)
    except OSError as error:
        raise FileError(f"Cannot write {shown(path)}: {error.strerror}. Check the path.") from None


def _bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")
