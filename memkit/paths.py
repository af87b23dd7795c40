"""Paths and the bytes at them, with errors that a user can act on.

`Limits` says how much input memkit takes on, and every read here keeps to it. memkit's own folders
are here too.
"""

import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from platformdirs import user_cache_path

from memkit.errors import FileError, FormatError, MissingFileError, UsageError
from memkit.system import patiently
from memkit.text.wording import shorten, visible

# Python's own recursion limit is not far beyond this.
_DEEPEST_POSSIBLE = 300

PathLike = str | os.PathLike[str]

# Every file that SQLite or DuckDB locks has a whole number of these.
_SMALLEST_PAGE_BYTES = 512
# How long a read waits for a file that is being replaced. An unreadable one costs as much.
_REPLACING_SECONDS = 0.5
_COPY_TO_STDOUT = """
import sys
try:
    sys.stdout.buffer.write(open(sys.argv[1], "rb").read(int(sys.argv[2])))
except OSError as error:
    sys.exit(error.errno)
"""


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Bounds on what `load` reads, far above real use.

    Parameters
    ----------
    file_bytes : int
        The largest file.
    record_bytes : int
        The longest line.
    depth : int
        How deeply lists and objects may nest; at most 300.
    folder_files : int
        The most files in a folder of Markdown notes, with its subfolders.
    markdown_bytes : int
        The most Markdown, in one note or in all those of a folder.

    Examples
    --------
    >>> import memkit
    >>> memkit.load(memkit.example_path(), limits=memkit.Limits(file_bytes=2**32))
    <Graph: 67 entities, 128 observations, 69 relations>
    """

    file_bytes: int = 2**30
    record_bytes: int = 2**26
    depth: int = 100
    folder_files: int = field(default=20_000, repr=False)
    markdown_bytes: int = field(default=2**25, repr=False)

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not isinstance(value, int) or value < 2:
                raise UsageError(f"Limits: {name} must be a whole number above 1, not {value!r}.")
        if self.depth > _DEEPEST_POSSIBLE:
            raise UsageError(f"Limits: depth can be at most {_DEEPEST_POSSIBLE}.")


DEFAULT_LIMITS = Limits()


def exceeded(what: str, limits: Limits, field: str, line: int | None = None) -> FormatError:
    return FormatError(
        f"{what} is past the limit of {getattr(limits, field):,}. If it really is a memory file, "
        f"raise the limit: load(..., limits=memkit.Limits({field}=...)).",
        line,
    )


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


def read_file(path: Path, limits: Limits) -> bytes:
    try:
        if path.is_dir():
            raise FileError(f"{shown(path)} is a folder. Name the file.{_neighbours(path)}")
        if (size := path.stat().st_size) > limits.file_bytes:
            raise exceeded(f"Its size, {size:,} bytes,", limits, "file_bytes")
        if path.is_file():
            return _read_keeping_locks(path)
        with path.open("rb") as file:
            return read_stream(file.read, limits)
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


def read_if_present(path: Path) -> bytes | None:
    try:
        return _read_keeping_locks(path) if path.is_file() else path.read_bytes()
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


def first_bytes(path: Path, size: int) -> bytes | None:
    """Peek at a file. A folder gives no bytes; a pipe, or what cannot be read, gives None."""
    try:
        if not path.is_file():
            return b"" if path.is_dir() else None
        return _read_keeping_locks(path, size)
    except OSError:
        return None


def as_bytes(text: str | bytes) -> bytes:
    # A lone surrogate becomes the JSON escape that stands for it.
    return text.encode("utf-8", "backslashreplace") if isinstance(text, str) else bytes(text)


def run_python(*arguments: PathLike) -> bytes:
    """Return the output of a script that needs only the standard library and exits with errno."""
    done = subprocess.run(
        [sys.executable, "-I", "-S", *arguments], stdin=subprocess.DEVNULL, capture_output=True
    )
    if done.returncode:
        raise OSError(done.returncode, os.strerror(done.returncode))
    return done.stdout


def cache_folder() -> Path:
    """Return the folder for what memkit can download or compute again."""
    return Path(os.environ.get("MEMKIT_CACHE_DIR") or user_cache_path("memkit")).absolute()


def bundled(folder: Literal["data", "notebooks"]) -> Path:
    package = Path(__file__).parent
    installed = package / "_bundled" / folder
    return installed if installed.is_dir() else package.parent / folder


def _read_keeping_locks(path: Path, most: int = -1) -> bytes:
    """Read a file, in a child process if its size is that of a database.

    Closing any descriptor of a file drops all the POSIX locks that the process has on it. If the
    caller has the database open, another program could then delete the log that it commits to.
    """

    def read() -> bytes:
        size = path.stat().st_size
        if size % _SMALLEST_PAGE_BYTES:
            with path.open("rb") as file:
                return file.read(most)
        return run_python("-c", _COPY_TO_STDOUT, real_path(path), str(most)) if size else b""

    return patiently(read, _REPLACING_SECONDS)


def _neighbours(folder: Path) -> str:
    names = sorted(path.name for path in folder.glob("*.json*"))[:5]
    return f" The folder has {', '.join(map(visible, names))}." if names else ""
