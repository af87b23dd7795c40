"""Replacing a file so that a crash, a full disk or another writer cannot leave half of it."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from memkit.errors import FileError
from memkit.files.paths import shown

_PRIVATE = 0o600
_LOCK_SECONDS = 60


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other memkit processes from writing. The reference server takes no lock."""
    if not path.parent.is_dir():
        raise FileError(f"Cannot write {shown(path)}: its folder does not exist. Create it first.")
    if path.exists() and not path.is_file():
        raise FileError(f"Cannot write {shown(path)}: it is not a regular file. Name a file.")
    if path.exists() and not os.access(path, os.W_OK):
        raise FileError(f"Cannot write {shown(path)}: it is read-only. Change its permissions.")
    lock = FileLock(path.with_name(f".{path.name}.lock"), timeout=_LOCK_SECONDS)
    try:
        with lock.acquire(poll_interval=0.005):
            yield
    except Timeout:
        raise FileError(
            f"Another process has been writing {shown(path)} for {_LOCK_SECONDS} s. Try again."
        ) from None
    except FileError:
        raise
    except OSError as error:
        raise FileError(
            f"Cannot write {shown(path)}: {error.strerror or error}. The file is as it was. "
            "Check the free space and the folder's permissions."
        ) from error


def read_if_present(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def replace_file(path: Path, data: bytes) -> None:
    """Call this under `locked`, with symlinks resolved. A new file is private to its owner."""
    # The name is fixed, so that the next write clears away what a killed one left.
    temporary = path.with_name(f".{path.name}.partial")
    temporary.unlink(missing_ok=True)
    try:
        with open(
            temporary, "xb", opener=lambda name, flags: os.open(name, flags, _PRIVATE)
        ) as file:
            file.write(data)
            file.flush()
            _inherit_access(temporary, path)
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
    # Makes the rename itself durable. Windows cannot open a folder.
    with suppress(OSError):
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _inherit_access(new: Path, old: Path) -> None:
    if old.exists():
        status = old.stat()
        if hasattr(os, "chown"):
            with suppress(PermissionError):
                os.chown(new, status.st_uid, status.st_gid)
        new.chmod(stat.S_IMODE(status.st_mode))
