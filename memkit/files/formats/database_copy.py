"""The script that copies a database and its logs, as a crash at one instant would have left them.

It runs in a process of its own, so that the caller keeps its locks on the database. It imports only
the standard library, and its exit status is an errno.
"""

import errno
import shutil
import sys
import time
from collections.abc import Sequence
from pathlib import Path

_PAUSE_SECONDS = 0.01
_BLOCK_BYTES = 2**20


def copy_whole(database: Path, copy: Path, log_suffixes: Sequence[str], seconds: float) -> None:
    """Copy the files until they fit together, or raise TimeoutError."""
    logs = {Path(f"{database}{end}"): Path(f"{copy}{end}") for end in log_suffixes}
    deadline = time.monotonic() + seconds
    while not _copied(database, copy, logs):
        if time.monotonic() > deadline:
            raise TimeoutError(errno.ETIMEDOUT, "The database kept changing")
        time.sleep(_PAUSE_SECONDS)


def _copied(database: Path, copy: Path, logs: dict[Path, Path]) -> bool:
    """Copy the files, and tell whether they fit together.

    They do if the database stayed as it was, and each log at most grew: a transaction that the
    copy has only a part of is ignored.
    """
    shutil.copyfile(database, copy)
    try:
        for log, its_copy in logs.items():
            its_copy.unlink(missing_ok=True)
            if log.is_file():
                shutil.copyfile(log, its_copy)
        return (
            all(_starts_with(log, its_copy) for log, its_copy in logs.items() if its_copy.exists())
            and _starts_with(database, copy)
            and database.stat().st_size == copy.stat().st_size
        )
    except FileNotFoundError:
        return False  # The server has just removed a log.


def _starts_with(file: Path, start: Path) -> bool:
    with file.open("rb") as whole, start.open("rb") as part:
        while block := part.read(_BLOCK_BYTES):
            if whole.read(len(block)) != block:
                return False
    return True


if __name__ == "__main__":
    source, target, patience, *suffixes = sys.argv[1:]
    try:
        copy_whole(Path(source), Path(target), suffixes, float(patience))
    except OSError as error:
        sys.exit(error.errno)
