"""The lock that the reference server takes from release 1.0.0 on, taken the way it does.

The lock is a file, `<memory>.lock`, which is created exclusively and says who holds it. It is stale
once its process is gone or it has not been touched for 30 seconds. Judging a lock and removing it
are two steps, so whoever removes one first creates a second file, `<memory>.lock.break`.
"""

import json
import os
import random
import secrets
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from memkit.errors import FileError
from memkit.paths import read_if_present, real_path, shown
from memkit.system import patiently, remove

# The reference server uses the same three values.
STALE_SECONDS, TOUCH_SECONDS, WAIT_SECONDS = 30.0, 15.0, 60.0
# A lock this new is not read, since on Windows its holder cannot remove it while it is open.
_YOUNG_SECONDS = 1.0

_checkpoint: ContextVar[Callable[[], None]] = ContextVar("checkpoint", default=lambda: None)


@contextmanager
def cancellable(checkpoint: Callable[[], None]) -> Iterator[None]:
    """Call `checkpoint` while this block waits for a lock. It raises to give up the wait."""
    token = _checkpoint.set(checkpoint)
    try:
        yield
    finally:
        _checkpoint.reset(token)


@contextmanager
def held(path: Path) -> Iterator[None]:
    """Keep every writer that takes a lock away from `path`, and leave no lock file behind."""
    target = real_path(path)
    # The server does not resolve a symlink, so it may lock either name. Sorting prevents deadlock.
    as_named = real_path(path.parent) / path.name
    names = {target, as_named} if os.access(as_named.parent, os.W_OK) else {target}
    with ExitStack() as stack:
        for name in sorted(names):
            stack.enter_context(_ServerLock(name))
        yield


class _ServerLock:
    def __init__(self, path: Path) -> None:
        self._file = path.with_name(path.name + ".lock")
        self._break_file = path.with_name(path.name + ".lock.break")
        holder = {"pid": os.getpid(), "hostname": socket.gethostname()}
        holder["token"] = secrets.token_hex(16)
        self._text = json.dumps(holder, separators=(",", ":")).encode()
        self._released = threading.Event()

    def __enter__(self) -> None:
        if self._file.is_dir():
            raise FileError(f"The lock {shown(self._file)} is a folder. Remove or rename it.")
        deadline = time.monotonic() + WAIT_SECONDS
        while not self._try_to_take():
            if time.monotonic() > deadline:
                raise _timed_out(self._file)
            _pause()
            _checkpoint.get()()
        threading.Thread(target=self._keep_fresh, daemon=True).start()

    def __exit__(self, *exception: object) -> None:
        self._released.set()
        # The write is done, and must not be reported as failed. A lock that stays goes stale.
        with suppress(OSError), ExitStack() as stack:
            # On a full disk the second file cannot be made, and the lock must go all the same.
            with suppress(OSError):
                stack.enter_context(self._right_to_remove())
            if self._is_ours():
                remove(self._file)

    def _try_to_take(self) -> bool:
        if not _create(self._file, self._text):
            if self._is_stale():
                self._remove_stale()
            return False
        # Somebody who judged the previous lock stale may be about to remove ours instead.
        while self._break_file.exists():
            self._wait_for_break_file()
        return self._is_ours()

    def _is_ours(self) -> bool:
        return read_if_present(self._file) == self._text

    def _is_stale(self) -> bool:
        if _age(self._file) < _YOUNG_SECONDS:
            return False
        with suppress(OSError, ValueError, LookupError, TypeError):
            holder = json.loads(self._file.read_bytes())
            if holder["hostname"] == socket.gethostname() and _is_gone(holder["pid"]):
                return True
        return _age(self._file) > STALE_SECONDS

    def _remove_stale(self) -> None:
        with self._right_to_remove(), suppress(FileNotFoundError):
            judged = self._file.stat()
            if self._is_stale():
                aside = self._file.with_name(f"{self._file.name}.{secrets.token_hex(8)}.stale")
                patiently(lambda: self._file.rename(aside))
                if os.path.samestat(aside.stat(), judged):
                    remove(aside)
                else:
                    aside.replace(self._file)

    @contextmanager
    def _right_to_remove(self) -> Iterator[None]:
        while not _create(self._break_file, b""):
            self._wait_for_break_file()
        try:
            yield
        finally:
            remove(self._break_file)

    def _wait_for_break_file(self) -> None:
        if _age(self._break_file) > STALE_SECONDS:
            remove(self._break_file)
        _pause()

    def _keep_fresh(self) -> None:
        while not self._released.wait(TOUCH_SECONDS):
            with suppress(OSError):
                if self._is_ours():
                    os.utime(self._file)


def _create(path: Path, text: bytes) -> bool:
    """Create the file unless it exists, and return whether this call did."""
    try:
        descriptor = patiently(lambda: os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644))
    except FileExistsError:
        return False
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(text)
    except OSError:
        remove(path)
        raise
    return True


def _is_gone(pid: object) -> bool:
    import psutil  # only needed when the lock is taken, which is rare

    return type(pid) is int and 0 < pid < 2**31 and not psutil.pid_exists(pid)


def _age(path: Path) -> float:
    """Seconds since it was touched. A date in the future counts too, or it would never expire."""
    try:
        return abs(time.time() - path.lstat().st_mtime)
    except FileNotFoundError:
        return 0


def _pause() -> None:
    # Jitter stops waiters from colliding again. The global generator may be seeded by a user.
    time.sleep(random.SystemRandom().uniform(0.005, 0.015))


def _timed_out(lock: Path) -> FileError:
    return FileError(
        f"Another process has held the lock {shown(lock)} for {WAIT_SECONDS:g} s, so nothing was "
        "written. Try again, or stop that process."
    )
