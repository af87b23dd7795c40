"""`memkit serve --log`: a line for each call, with what the call found in the file and left there.

Servers that share a log hold its lock from the start of a call until its line is written. So the
lines are in the order of the file's states, and each server knows which state the log ends with.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from pathlib import Path

from memkit.changes.logs.call_log import LoggedCall
from memkit.changes.logs.log_files import MOST_BYTES, parsed
from memkit.changes.logs.own_log import FileStates, change_in, is_start_of_log, record_of
from memkit.changes.logs.results import LoggedResult, success
from memkit.errors import UsageError
from memkit.files import lock
from memkit.files.atomic import append_line
from memkit.live.store import Store, Transition
from memkit.paths import first_bytes, real_path, shown
from memkit.tools.arguments import ABSENT
from memkit.tools.replies import Outcome

# After this wait for the log's lock a call goes ahead, and its line says nothing of the file.
_PATIENCE_SECONDS = 10.0


class _LogIsBusy(Exception):
    pass


class CallLogger:
    def __init__(self, path: Path, memory: Path, is_ranked: bool) -> None:
        if real_path(path) == real_path(memory) or _is_something_else(path):
            raise UsageError(f"{shown(path)} is not a log of memkit's. Give --log a new file.")
        self._path, self._memory, self._is_ranked = path, memory, is_ranked
        self._follower = _Follower(path)
        self._unlogged, self._was_too_large = 0, False
        # A client starts a process for each session, so this stands for the conversation.
        self._conversation = f"{datetime.now(UTC):%Y%m%dT%H%M%S}-{os.getpid()}"
        with suppress(OSError):
            _make_private(path)

    def call(
        self,
        store: Store,
        name: str,
        arguments: object,
        checkpoint: Callable[[], None] = lambda: None,
    ) -> Outcome:
        """Run a tool on the store, and log it."""
        started = datetime.now(UTC)
        with ExitStack() as stack:
            is_in_turn = self._wait_for_turn(stack, checkpoint)
            outcome = store.call(name, arguments, checkpoint)
            try:
                self._append(started, arguments, outcome, store.transition if is_in_turn else None)
                self._unlogged = 0
            except Exception as error:  # no failure to log may fail a call
                if not self._unlogged:
                    _say(f"Cannot log to {shown(self._path)}: {error}")
                self._unlogged += 1
        return outcome

    def _wait_for_turn(self, stack: ExitStack, checkpoint: Callable[[], None]) -> bool:
        deadline = time.monotonic() + _PATIENCE_SECONDS

        def check() -> None:
            checkpoint()
            if time.monotonic() > deadline:
                raise _LogIsBusy

        try:
            # A log is still kept where no lock can be made, as beside /dev/null.
            with suppress(OSError), lock.cancellable(check):
                if self._path.is_file() or not self._path.exists():
                    stack.enter_context(lock.held(self._path))
        except _LogIsBusy:
            return False
        return True

    def _append(
        self, started: datetime, arguments: object, outcome: Outcome, transition: Transition | None
    ) -> None:
        seconds = (datetime.now(UTC) - started).total_seconds()
        sent = None if arguments is ABSENT else arguments
        call = LoggedCall(outcome.tool, sent, started, self._conversation, release=outcome.server)
        call.was_ranked = self._is_ranked and outcome.tool == "search_nodes"
        if outcome.error is None:
            call.sent = success(outcome.tool, outcome.text, outcome.value)
        else:
            # The model also reads any advice, which is no part of the error.
            call.sent, call.shown = (
                LoggedResult("error", outcome.error),
                LoggedResult("error", outcome.text),
            )
        if transition:
            states = self._follower.catch_up()
            call.change = states.change_for(str(real_path(self._memory)), *transition)
        line = json.dumps(record_of(call, seconds, self._unlogged))
        if call.change and len(line) >= MOST_BYTES:
            # Such a line would make the whole log unreadable.
            if not self._was_too_large:
                _say(f"The memory is too large for {shown(self._path)}, which gets only the calls.")
            self._was_too_large = True
            call.change = call.change._replace(found=None, wrote=None)
            line = json.dumps(record_of(call, seconds, self._unlogged))
        # The log may have been rotated since the last call.
        _make_private(self._path)
        append_line(self._path, line.encode())


class _Follower:
    """Reads what was added to the log since the last call, whichever server added it."""

    def __init__(self, path: Path) -> None:
        self._path, self._states = path, FileStates()
        # How far it has read, and the line that ends there.
        self._end, self._tail = 0, b""

    def catch_up(self) -> FileStates:
        if not self._path.is_file():
            self._start_again()
            return self._states
        with self._path.open("rb") as file:
            file.seek(self._end - len(self._tail))
            if file.read(len(self._tail)) != self._tail:
                # The log was rotated or emptied, or it has lost a line.
                self._start_again()
                file.seek(0)
            for line in file:
                self._end, self._tail = self._end + len(line), line
                record = parsed(line)
                with suppress(ValueError):
                    if isinstance(record, dict) and (change := change_in(record)):
                        self._states.take(change)
        return self._states

    def _start_again(self) -> None:
        self._states, self._end, self._tail = FileStates(), 0, b""


def _make_private(log: Path) -> None:
    """A log holds the whole memory. If it cannot be kept from others, nothing is logged."""
    if log.is_file() and log.stat().st_mode & 0o077:
        log.chmod(0o600)


def _say(message: str) -> None:
    print(f"memkit: {message}", file=sys.stderr)


def _is_something_else(path: Path) -> bool:
    """Lines added to a memory or a configuration would damage it."""
    head = first_bytes(path, 64)
    return head is not None and not is_start_of_log(head)
