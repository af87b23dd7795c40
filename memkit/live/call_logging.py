"""`memkit serve --log`: a line for each call."""

import json
import os
import sys
from datetime import UTC, datetime
from pathlib import Path

from memkit.calls.logged_call import LoggedCall
from memkit.calls.readers.served import is_start_of_log, record_of
from memkit.calls.results import Result, success
from memkit.errors import UsageError
from memkit.files.writer.atomic import append_line
from memkit.paths import real_path, shown
from memkit.tools.arguments import ABSENT
from memkit.tools.outcome import Outcome


class CallLogger:
    def __init__(self, path: Path, memory: Path, is_ranked: bool) -> None:
        if real_path(path) == real_path(memory) or _is_something_else(path):
            raise UsageError(f"{shown(path)} is not a log of memkit's. Give --log a new file.")
        self._path, self._is_ranked, self._has_failed = path, is_ranked, False
        # A client starts a process for each session, so this stands for the conversation.
        self._conversation = f"{datetime.now(UTC):%Y%m%dT%H%M%S}-{os.getpid()}"

    def record(self, started: datetime, arguments: object, outcome: Outcome) -> None:
        seconds = (datetime.now(UTC) - started).total_seconds()
        try:
            sent = None if arguments is ABSENT else arguments
            call = LoggedCall(
                outcome.tool, sent, started, self._conversation, sent=_result(outcome)
            )
            call.release = outcome.server
            call.was_ranked = self._is_ranked and outcome.tool == "search_nodes"
            append_line(self._path, json.dumps(record_of(call, seconds)).encode())
            self._has_failed = False
        except Exception as error:  # no failure to log may fail a call
            if not self._has_failed:
                print(f"memkit: Cannot log to {shown(self._path)}: {error}", file=sys.stderr)
            self._has_failed = True


def _result(outcome: Outcome) -> Result:
    if outcome.error is not None:
        return Result("error", outcome.text)
    return success(outcome.tool, outcome.text, outcome.value)


def _is_something_else(path: Path) -> bool:
    """Lines added to a memory or a configuration would damage it."""
    try:
        with path.open("rb") as file:
            return not is_start_of_log(file.read(64))
    except OSError:
        return False
