"""Backups and the `.rejected` file, which keep what a write would otherwise lose."""

import glob
import shutil
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from platformdirs import user_data_path
from xxhash import xxh32_hexdigest

from memkit.files.writer.atomic import replace_file
from memkit.paths import read_if_present


def back_up(path: Path, data: bytes, folder: Path | None = None) -> Path:
    """Write `data` to a new file. Names sort by time, so the backups can serve as a history."""
    while True:
        name = f"{path.name}.{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}.bak"
        backup = (folder or path.parent) / name
        if not backup.exists() and replace_file(backup, data, owner_of=path):
            return backup


def back_up_privately(path: Path, data: bytes) -> Path:
    """Back up where the copy is not shared or committed along with the file's folder."""
    return back_up(path, data, private_folder(path))


def private_folder(path: Path) -> Path:
    """Create and return the user's own folder for copies of the files beside `path`."""
    backups = user_data_path("memkit") / "backups"
    backups.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder = backups / f"{path.parent.name[:40]}-{xxh32_hexdigest(bytes(path.parent))}"
    folder.mkdir(exist_ok=True)
    return folder


def copies_beside(path: Path) -> list[Path]:
    """List a file's backups and its `.rejected` file."""
    name = glob.escape(path.name)
    return [*path.parent.glob(f"{name}.*Z.bak"), *path.parent.glob(f"{name}.rejected")]


def withdraw_copies(path: Path) -> Path:
    """Move the copies beside a file to the private folder, and return that."""
    folder = private_folder(path)
    for copy in copies_beside(path):
        if copy.suffix == ".bak":
            shutil.move(copy, folder / copy.name)
        else:
            back_up(copy, copy.read_bytes(), folder)
            copy.unlink()
    return folder


def set_aside(path: Path, texts: Iterable[str], folder: Path | None = None) -> Path | None:
    """Add each text to the `.rejected` file of `path`, unless it is there already."""
    lines = dict.fromkeys(text.encode("utf-8", "surrogateescape") + b"\n" for text in texts)
    if not lines:
        return None
    rejected = (folder or path.parent) / f"{path.name}.rejected"
    while True:
        earlier = read_if_present(rejected) or b""
        if earlier and not earlier.endswith(b"\n"):
            earlier += b"\n"
        searchable = b"\n" + earlier
        new = [line for line in lines if b"\n" + line not in searchable]
        if not new or replace_file(rejected, earlier + b"".join(new), owner_of=path):
            return rejected
