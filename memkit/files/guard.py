"""The one guarded way to write a user's file.

A memory file has other writers: more memkit processes, releases of the reference server that take
a lock, and older releases and editors that take none and may save in place. So a write is not
"put these bytes there". It is a plan, a function from the file's present bytes to its next ones,
and the guard runs the plan under these rules:

1. Hold the lock that releases from 1.0.0 on take, from before the read until after the rename.
2. Do not trust a file that looks half written: one that has emptied, shrunk sharply or ends in
   mid-record. Wait, and read it again. If it stays so, back up the bytes last seen.
3. Copy what the plan would lose to a backup or the `.rejected` file before touching the file.
4. Write a temporary file, sync it and rename it, so that a crash leaves the old file or the new.
5. Look at the file again just before the rename. If it changed, run the plan on the new bytes.

Two gaps remain, both with a writer that takes no lock. What it writes in the instant between the
last look and the rename is lost. And if it read the file before our rename and writes after it, it
undoes our write. `memkit.probe` measures both.
"""

import glob
import json
import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from datetime import UTC, datetime
from functools import partial
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_data_path
from xxhash import xxh32_hexdigest

from memkit.errors import ConflictError, FileError
from memkit.files import atomic, lock
from memkit.files.formats import database_of, has_export_suffix, read_only_kind
from memkit.files.signatures import is_call_log, is_sqlite_log
from memkit.paths import (
    PathLike,
    as_path,
    first_bytes,
    read_if_present,
    real_path,
    shown,
)
from memkit.system import command_line, patiently, remove
from memkit.text.wording import visible

# How long a file that looks half written is watched. With nothing seen before to compare it with,
# it is more likely to be a new file that somebody left empty.
_WATCH_SECONDS, _WATCH_SECONDS_AT_FIRST_SIGHT = 2.0, 0.5
_POLL_SECONDS = 0.02
# How long to keep redoing a plan beside a writer that never pauses.
_REDO_SECONDS = 10.0


class Write(NamedTuple):
    """What a plan wants done."""

    data: bytes
    #: Whether to keep a copy of the bytes that are replaced.
    back_up: bool = False
    #: Text to add to the `.rejected` file.
    rejected: Sequence[str] = ()
    #: The old bytes have private text that the new ones lack, so no copy may stay beside the file.
    redacts: bool = False


class Written(NamedTuple):
    """The files that a write made or changed."""

    path: Path
    backup: Path | None = None
    rejected: Path | None = None


class _Status(NamedTuple):
    """What the file system says about a file. It misses only writes within one clock tick."""

    inode: int
    size: int
    modified_ns: int
    changed_ns: int


class _Look(NamedTuple):
    """One look at the file. Both are None if there is no file."""

    stamp: _Status | None
    data: bytes | None


class GuardedFile:
    """A file that others may be writing too.

    `on_rescue` is told of each backup made under rule 2. An export has `shared=False`: no server
    writes it and it contains no records, so rules 1 and 2 do not apply. Any other file is
    refused if it is a database, say, or a log.
    """

    def __init__(
        self,
        path: PathLike,
        on_rescue: Callable[[Path], None] = lambda backup: None,
        *,
        shared: bool = True,
    ) -> None:
        self._path, self._on_rescue, self._shared = as_path(path).absolute(), on_rescue, shared
        self._last = _Look(None, None)
        self._unrescued: list[bytes] = []

    def read(self) -> bytes | None:
        """Return the file's bytes, or None if there is no file."""
        self._look_until_settled()
        # A read must work in a folder that cannot be written. The next write tries again.
        with suppress(OSError):
            self._rescue()
        return self._last.data

    def write(self, plan: Callable[[bytes | None], Write | None]) -> Written:
        """Run `plan` on the present bytes, more than once if need be. None writes nothing."""
        target = real_path(self._path)
        if self._shared:
            refuse_read_only(self._path)
        _require_writable(target)
        with _errors_naming(target), lock.held(self._path) if self._shared else nullcontext():
            deadline = time.monotonic() + _REDO_SECONDS
            while time.monotonic() < deadline:
                self._look_until_settled()
                self._rescue()
                if written := self._carry_out(plan(self._last.data), target):
                    return written
        raise ConflictError(
            f"Another program kept changing {shown(target)} for {_REDO_SECONDS:g} s, so nothing "
            "was written. Stop that program, or try again."
        )

    def _carry_out(self, write: Write | None, target: Path) -> Written | None:
        """Return None if the file changed in the meantime."""
        if write is None:
            return Written(target)
        old = self._last.data
        folder = withdraw_copies(target) if write.redacts else None
        rejected = _set_aside(target, write.rejected, folder)
        if write.data == old:
            return Written(target, None, rejected)
        backup = _back_up(target, old, folder) if write.back_up and old else None
        if not atomic.replace_file(target, write.data, only_if=partial(self._is_unchanged, target)):
            return None
        self._last = _Look(_stamp(target), write.data)
        return Written(target, backup, rejected)

    def _is_unchanged(self, target: Path) -> bool:
        # The stamp comes second because it is quick, which keeps the gap before the rename short.
        return read_if_present(target) == self._last.data and _stamp(target) == self._last.stamp

    def _look_until_settled(self) -> None:
        before, look = self._last, self._look()
        if self._shared and _looks_half_written(look, before):
            seconds = _WATCH_SECONDS if before.data else _WATCH_SECONDS_AT_FIRST_SIGHT
            deadline = time.monotonic() + seconds
            while time.monotonic() < deadline:
                time.sleep(_POLL_SECONDS)
                previous, look = look, self._look()
                if look == previous and not _looks_half_written(look, before):
                    break
            if before.data and _looks_half_written(look, before):
                self._unrescued.append(before.data)
        self._last = look

    def _look(self) -> _Look:
        # Stat before reading: a write in between then forces another read, and is never missed.
        return _Look(_stamp(self._path), read_if_present(self._path))

    def _rescue(self) -> None:
        while self._unrescued:
            self._on_rescue(_back_up(real_path(self._path), self._unrescued[0]))
            del self._unrescued[0]


def refuse_read_only(path: PathLike) -> None:
    """Raise FileError if JSONL written at `path` would destroy something of another kind."""
    file = as_path(path)
    if kind := read_only_kind(file):
        raise FileError(
            f"{shown(file)} is {kind}, which memkit reads and never writes. {how_to_copy(file)}"
        )
    if not file.exists() and has_export_suffix(file):
        raise FileError(f"{shown(file)} would hold JSONL. Name a .jsonl file, or use export.")
    head = first_bytes(file, 64) or b""
    if is_call_log(head):
        raise FileError(f"{shown(file)} is a log of calls. Keep the memory in another file.")
    if is_sqlite_log(head) or database_of(real_path(file)):
        raise FileError(f"{shown(file)} is a part of a database. Name another file.")


def how_to_copy(store: Path) -> str:
    """Give the commands that copy a store to a JSONL file that does not exist yet."""
    source = str(store.absolute())
    stem = real_path(store).stem.lstrip("-~") or "memory"
    names = chain([f"{stem}.jsonl"], (f"{stem}-{number}.jsonl" for number in count(2)))
    copy = next(name for name in names if not os.path.lexists(name))
    command = command_line(["memkit", "export", source, copy])
    return (
        f"Work on a JSONL copy, from `{visible(command)}` or, in Python, from "
        f"`memkit.save(memkit.load({source!r}), {copy!r})`."
    )


def back_up_privately(path: Path, data: bytes) -> Path:
    """Back up where the copy is not shared or committed along with the file's folder."""
    return _back_up(path, data, _private_folder(path))


def copies_beside(path: Path) -> list[Path]:
    """List a file's backups and its `.rejected` file."""
    name = glob.escape(path.name)
    return [*path.parent.glob(f"{name}.*Z.bak"), *path.parent.glob(f"{name}.rejected")]


def withdraw_copies(path: Path) -> Path:
    """Move the copies beside a file to the private folder, and return that."""
    folder = _private_folder(path)
    for copy in copies_beside(path):
        try:
            if copy.suffix == ".bak":
                patiently(partial(shutil.move, copy, folder / copy.name))
            else:
                _back_up(copy, copy.read_bytes(), folder)
                remove(copy)
        except OSError as error:
            raise FileError(
                f"Cannot move {shown(copy)} to a private folder: {error.strerror or error}. So "
                f"{shown(path.name)} is as it was. Close or delete that copy, and try again."
            ) from error
    return folder


def _back_up(path: Path, data: bytes, folder: Path | None = None) -> Path:
    """Write `data` to a new file. Names sort by time, so the backups can serve as a history."""
    while True:
        name = f"{path.name}.{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}.bak"
        backup = (folder or path.parent) / name
        if not backup.exists() and atomic.replace_file(backup, data, owner_of=path):
            return backup


def _private_folder(path: Path) -> Path:
    """Create and return the user's own folder for copies of the files beside `path`."""
    backups = user_data_path("memkit") / "backups"
    backups.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder = backups / f"{path.parent.name[:40]}-{xxh32_hexdigest(bytes(path.parent))}"
    folder.mkdir(exist_ok=True)
    return folder


def _set_aside(path: Path, texts: Iterable[str], folder: Path | None = None) -> Path | None:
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
        if not new or atomic.replace_file(rejected, earlier + b"".join(new), owner_of=path):
            return rejected


def _looks_half_written(now: _Look, before: _Look) -> bool:
    if now == before or (now.data and now.data == before.data):
        return False
    new, old = (now.data or b"").rstrip(), (before.data or b"").rstrip()
    if 2 * len(new) < len(old) or (len(new) < len(old) and old.startswith(new)):
        return True
    return now.data is not None and (now.data == b"" or _ends_in_mid_record(now.data))


def _ends_in_mid_record(data: bytes) -> bool:
    last_line = data[data.rfind(b"\n") + 1 :].strip()
    if last_line in (b"", b"}", b"]"):
        return False
    try:
        json.loads(last_line)
    except (ValueError, RecursionError):
        return True
    return False


def _stamp(path: Path) -> _Status | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return _Status(status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def _require_writable(path: Path) -> None:
    if not path.parent.is_dir():
        raise FileError(f"Cannot write {shown(path)}: its folder does not exist. Create it first.")
    if path.exists() and not path.is_file():
        raise FileError(f"Cannot write {shown(path)}: it is not a regular file. Name a file.")
    if path.exists() and not os.access(path, os.W_OK):
        raise FileError(f"Cannot write {shown(path)}: it is read-only. Change its permissions.")


@contextmanager
def _errors_naming(path: Path) -> Iterator[None]:
    try:
        yield
    except FileError:
        raise
    except OSError as error:
        raise FileError(
            f"Cannot write {shown(path)}: {error.strerror or error}. The file is as it was. Check "
            "the free space, the folder's permissions, and that no program holds the file open."
        ) from error
