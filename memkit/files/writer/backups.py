"""Backups and the `.rejected` file, which keep what a write would otherwise lose."""

from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from memkit.files.writer.atomic import replace_file
from memkit.paths import read_if_present


def back_up(path: Path, data: bytes) -> Path:
    """Write `data` to a new file. Names sort by time, so the backups can serve as a history."""
    while True:
        backup = path.with_name(f"{path.name}.{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}.bak")
        if not backup.exists() and replace_file(backup, data, owner_of=path):
            return backup


def set_aside(path: Path, texts: Iterable[str]) -> Path | None:
    """Add each text to the `.rejected` file beside `path`, unless it is there already."""
    lines = dict.fromkeys(text.encode("utf-8", "surrogateescape") + b"\n" for text in texts)
    if not lines:
        return None
    rejected = path.with_name(path.name + ".rejected")
    while True:
        earlier = read_if_present(rejected) or b""
        if earlier and not earlier.endswith(b"\n"):
            earlier += b"\n"
        searchable = b"\n" + earlier
        new = [line for line in lines if b"\n" + line not in searchable]
        if not new or replace_file(rejected, earlier + b"".join(new), owner_of=path):
            return rejected
