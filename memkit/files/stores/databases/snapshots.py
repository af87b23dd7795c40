"""A private copy of a database, as a crash at one instant would have left it.

Even a read-only connection to SQLite creates a -wal and a -shm file, or writes to the latter. One
to DuckDB fails while a server has the file open, and locks the server out otherwise. A copy has
none of these troubles, and the engine recovers just the committed transactions from it.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from memkit.errors import FileError
from memkit.files.stores.databases import copying
from memkit.limits import Limits, exceeded
from memkit.paths import real_path, run_python, shown

_PATIENCE_SECONDS = 10


@contextmanager
def snapshot(path: Path, log_suffixes: Sequence[str], limits: Limits) -> Iterator[Path]:
    """`log_suffixes` name the files beside the database in which the engine logs its writes."""
    database, size = real_path(path), 0
    for suffix in "", *log_suffixes:
        with suppress(OSError):
            size += Path(f"{database}{suffix}").stat().st_size
    if size > limits.file_bytes:
        raise exceeded(f"Its size, {size:,} bytes,", limits, "file_bytes")
    with TemporaryDirectory(prefix="memkit-") as folder:
        copy = Path(folder, "snapshot")
        try:
            run_python(copying.__file__, database, copy, str(_PATIENCE_SECONDS), *log_suffixes)
        except TimeoutError:
            raise FileError(
                f"Another program kept changing {shown(path)} for {_PATIENCE_SECONDS} s, so no "
                "whole state of it could be read. Try again, or stop that program."
            ) from None
        except OSError as error:
            raise FileError(
                f"Cannot copy {shown(path)} and its log to read them: {error.strerror}. Check "
                "their permissions and the temporary folder's free space, or stop the server."
            ) from None
        yield copy
