"""Writes that survive a crash: a file is replaced whole, and a cut line spoils no other."""

import os
import stat
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from memkit.system import patiently, remove

if sys.platform != "win32":
    import fcntl

_PRIVATE = 0o600


def replace_file(
    path: Path,
    data: bytes,
    *,
    only_if: Callable[[], bool] = lambda: True,
    owner_of: Path | None = None,
) -> bool:
    """Write `data` to `path`, which is no symlink, and return whether it was done.

    `only_if` is asked at the last moment before the rename. The file keeps its mode and owner. A
    new one is private, and belongs to the owner of `owner_of` where that can be arranged.
    """
    # The name is fixed, so that the next write clears away what a killed one left.
    temporary = path.with_name(f".{path.name}.partial")
    remove(temporary)
    created = None

    def rename() -> bool:
        # A writer that outlived its lock could have put its own temporary file in place of ours.
        if may_rename := bool(created and _is_still(temporary, created) and only_if()):
            temporary.replace(path)
        return may_rename

    try:
        with open(temporary, "xb", opener=_open_privately) as file:
            created = os.fstat(file.fileno())
            file.write(data)
            file.flush()
            _inherit_access(file.fileno(), path, owner_of or path)
            _sync(file.fileno())
        renamed = patiently(rename)
    finally:
        if created and _is_still(temporary, created):
            remove(temporary)
    if renamed:
        _sync_folder(path.parent)
    return renamed


def append_line(path: Path, line: bytes) -> None:
    """Append with one write, so that lines never mix. A new file is private to its owner."""
    descriptor = os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, _PRIVATE)
    with os.fdopen(descriptor, "r+b", buffering=0) as file:
        # End a partial line that a killed process left, or it would corrupt this one.
        if file.seek(0, os.SEEK_END):
            file.seek(-1, os.SEEK_END)
            line = line if file.read(1) == b"\n" else b"\n" + line
        if file.write(line + b"\n") <= len(line):
            raise OSError("only a part of the line was written")


def _open_privately(name: str, flags: int) -> int:
    return os.open(name, flags, _PRIVATE)


def _is_still(path: Path, status: os.stat_result) -> bool:
    try:
        return os.path.samestat(path.stat(), status)
    except FileNotFoundError:
        return False


def _inherit_access(descriptor: int, old: Path, owner_of: Path) -> None:
    """Copy owner and mode. Using the descriptor avoids a race with a swap of the file."""
    if sys.platform == "win32":
        return
    with suppress(FileNotFoundError, PermissionError):
        status = owner_of.stat()
        os.fchown(descriptor, status.st_uid, status.st_gid)
    with suppress(FileNotFoundError):
        os.fchmod(descriptor, stat.S_IMODE(old.stat().st_mode))


def _sync(descriptor: int) -> None:
    # On macOS, fsync leaves the data in the drive's cache. Not every volume has the stronger call.
    if sys.platform != "win32" and hasattr(fcntl, "F_FULLFSYNC"):
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def _sync_folder(folder: Path) -> None:
    """Make the rename itself durable. Windows cannot open a folder."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            _sync(descriptor)
        finally:
            os.close(descriptor)
