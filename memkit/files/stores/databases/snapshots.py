"""A private copy of a database, as a crash at one instant would have left it.

Even a read-only connection to SQLite creates a -wal and a -shm file, or writes to the latter. One
to DuckDB fails while a server has the file open, and locks the server out otherwise. A copy has
none of these troubles, and the engine recovers just the committed transactions from it.
"""

import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from memkit.errors import FileError
from memkit.limits import Limits, exceeded
from memkit.paths import real_path, shown

_PATIENCE_SECONDS = 10.0
_PAUSE_SECONDS = 0.01
_BLOCK_BYTES = 2**20


@contextmanager
def snapshot(path: Path, log_suffixes: Sequence[str], limits: Limits) -> Iterator[Path]:
    """`log_suffixes` name the files beside the database in which the engine logs its writes."""
    database = real_path(path)
    with TemporaryDirectory(prefix="memkit-") as folder:
        copy = Path(folder, "snapshot")
        logs = {Path(f"{database}{end}"): Path(f"{copy}{end}") for end in log_suffixes}
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not _copied(database, copy, logs, limits):
            if time.monotonic() > deadline:
                raise FileError(
                    f"Another program kept changing {shown(path)} for {_PATIENCE_SECONDS:g} s, so "
                    "no whole state of it could be read. Try again, or stop that program."
                )
            time.sleep(_PAUSE_SECONDS)
        yield copy


def _copied(database: Path, copy: Path, logs: dict[Path, Path], limits: Limits) -> bool:
    """Copy the files, and tell whether they fit together.

    They do if the database stayed as it was, and each log at most grew: a transaction that the
    copy has only a part of is ignored.
    """
    try:
        size = sum(file.stat().st_size for file in (database, *logs) if file.is_file())
        if size > limits.file_bytes:
            raise exceeded(f"Its size, {size:,} bytes,", limits, "file_bytes")
        shutil.copyfile(database, copy)
        for log, its_copy in logs.items():
            its_copy.unlink(missing_ok=True)
            if log.is_file():
                shutil.copyfile(log, its_copy)
        return (
            all(_starts_with(log, its_copy) for log, its_copy in logs.items() if its_copy.exists())
            and _starts_with(database, copy)
            and database.stat().st_size == copy.stat().st_size
        )
    except OSError as error:
        if isinstance(error, FileNotFoundError) and database.exists():
            return False  # the server has just removed a log
        raise FileError(
            f"Cannot copy {shown(error.filename or database)} to read it: {error.strerror}. Check "
            "its permissions and the temporary folder's free space, or stop the server."
        ) from None


def _starts_with(file: Path, start: Path) -> bool:
    with file.open("rb") as whole, start.open("rb") as part:
        while block := part.read(_BLOCK_BYTES):
            if whole.read(len(block)) != block:
                return False
    return True
