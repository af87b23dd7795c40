"""Paths and the bytes at them, with errors that a user can act on; and memkit's own folders."""

import os
import shlex
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from platformdirs import user_cache_path

from memkit.errors import FileError, MissingFileError, UsageError
from memkit.limits import Limits, exceeded
from memkit.text.wording import shorten, visible

PathLike = str | os.PathLike[str]


def as_path(path: PathLike) -> Path:
    if not isinstance(path, str | os.PathLike) or "\0" in os.fsdecode(path):
        raise UsageError(f"Expected a path, not {shorten(repr(path))}.")
    # Path.expanduser raises on a name such as "~draft.jsonl".
    return Path(os.path.expanduser(os.fsdecode(path)))  # noqa: PTH111


def real_path(path: PathLike) -> Path:
    return Path(os.path.realpath(as_path(path)))


def is_same_file(one: Path, other: Path) -> bool:
    """Ask the file system, which may ignore case or accents, or give one file several names."""
    try:
        return one == other or one.samefile(other)
    except OSError:
        return False


def shown(path: PathLike) -> str:
    return visible(os.fspath(path))


def command_line(words: list[str]) -> str:
    """Quote a command, with the paths in it, for this system's shell."""
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def read_file(path: Path, limits: Limits) -> bytes:
    try:
        if path.is_dir():
            raise FileError(f"{shown(path)} is a folder. Name the file.{_neighbours(path)}")
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            if size > limits.file_bytes:
                raise exceeded(f"Its size, {size:,} bytes,", limits, "file_bytes")
            return file.read() if size else read_stream(file.read, limits)
    except FileError:
        raise
    except (FileNotFoundError, NotADirectoryError):
        hint = _neighbours(path.parent) or " memkit.find() lists memory files."
        raise MissingFileError(f"There is no file at {shown(path.absolute())}.{hint}") from None
    except OSError as error:
        raise FileError(
            f"Cannot read {shorten(str(path), 200)}: {error.strerror}. "
            "Check the path and its permissions."
        ) from None


def first_bytes(path: Path, size: int) -> bytes | None:
    """Peek at a file. A folder gives no bytes; a pipe, or what cannot be read, gives None."""
    try:
        if not path.is_file():
            return b"" if path.is_dir() else None
        with path.open("rb") as file:
            return file.read(size)
    except OSError:
        return None


def _neighbours(folder: Path) -> str:
    names = sorted(path.name for path in folder.glob("*.json*"))[:5]
    return f" The folder has {', '.join(map(visible, names))}." if names else ""


def read_if_present(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def read_stream(read: Callable[[int], bytes | str], limits: Limits) -> bytes:
    """Read a pipe or an open file, but not far past the limit: it may have no end."""
    chunks, size = [], 0
    while size <= limits.file_bytes and (chunk := read(2**24)):
        chunks.append(as_bytes(chunk))
        size += len(chunks[-1])
    if size > limits.file_bytes:
        raise exceeded("Its size in bytes", limits, "file_bytes")
    return b"".join(chunks)


def as_bytes(text: str | bytes) -> bytes:
    # A lone surrogate becomes the JSON escape that stands for it.
    return text.encode("utf-8", "backslashreplace") if isinstance(text, str) else bytes(text)


def cache_folder() -> Path:
    """Return the folder for what memkit can download or compute again."""
    return Path(os.environ.get("MEMKIT_CACHE_DIR") or user_cache_path("memkit")).absolute()


def bundled(folder: Literal["data", "notebooks"]) -> Path:
    package = Path(__file__).parent
    installed = package / "_bundled" / folder
    return installed if installed.is_dir() else package.parent / folder
