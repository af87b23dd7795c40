"""A log of calls as the versions of a memory: one for each change that it records or implies."""

import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

from memkit.calls.call_log import CallLog, calls_of
from memkit.calls.caveats import faults, memories_in, unknowns
from memkit.calls.loading import is_own_log, load_calls
from memkit.calls.log_file import MOST_BYTES
from memkit.calls.logged_call import LoggedCall, facts_asked
from memkit.calls.rerun import Cause, Rerun, release_for
from memkit.changes.history import FromLog, History
from memkit.errors import MemkitError, MemkitWarning, UsageError
from memkit.files.formats import database_of
from memkit.files.git.versions import Moment, Version
from memkit.files.jsonl import render, salvage
from memkit.graph.source import Origin
from memkit.paths import PathLike, as_path
from memkit.text.wording import quoted
from memkit.tools.releases import Release

_SUBJECTS: dict[Cause, str] = {
    "start": "Graph when the log first recorded the file",
    "outside": "Changed outside the log, and noticed now",
    "shown": "Stored earlier, as a reply shows",
}
_MOST_NAMES = 3
_START_LINES = 20


def log_at(path: PathLike, progress: bool) -> CallLog | None:
    """Read a file or a folder if its contents are a log of calls, and not a memory."""
    file = as_path(path)
    if database_of(file):
        return None
    if is_own_log(file):
        return load_calls(file)
    if (file.is_file() and not _starts_as_a_memory(file)) or file.is_dir():
        # What is no log gets its error from the reader of memories.
        with suppress(MemkitError):
            if calls_of(log := load_calls(file, progress=progress)):
                return log
    return None


def _starts_as_a_memory(path: Path) -> bool:
    with suppress(MemkitError, OSError), path.open("rb") as file:
        start = salvage(b"".join(file.readline(MOST_BYTES) for _ in range(_START_LINES)))
        return bool(start.records()) and not start.foreign and start.is_in_reference_format
    return False


def history_of_log(
    log: CallLog, name: PathLike, since: Moment | None, rev: str | None, progress: bool
) -> History:
    versions = _LogVersions(log, os.fspath(name))
    lineage, done = versions.lineage, versions.rerun
    wrong = list(faults(log, done))
    if len(memories_in(log)) > 1:
        raise UsageError(wrong[-1])
    for sentence in wrong:
        warnings.warn(sentence, MemkitWarning, stacklevel=3)
    if rev not in (None, "HEAD"):
        if rev not in (names := [version.commit for version in lineage]):
            raise UsageError(f"rev is {quoted(str(rev))}. Name a row of .commits, such as call-3.")
        lineage = lineage[: names.index(rev) + 1]
    changes = [call.change for call, _ in calls_of(log) if call.change]
    origin = None
    if changes:
        is_last = len(lineage) == len(versions.lineage)
        origin = Origin(Path(changes[-1].file), changes[-1].after if is_last else None)
    source = FromLog(origin, [*wrong, *unknowns(log, done)], lambda: log._mask)
    data = islice(versions.data(), len(lineage))
    return History(name, lineage, data, None, since, progress, _log=source)


class _LogVersions:
    """Runs the log again for each reading, so that no history need be held in memory."""

    def __init__(self, log: CallLog, name: str) -> None:
        self._log, self._guess = log, release_for(log, None, assume_success=False)
        self.rerun = Rerun(None, writes_only=True)
        self.lineage = [
            _version(index, *step, name, partial(self._fetch, index))
            for index, step in enumerate(_steps(self.rerun, log, self._guess))
        ]

    def data(self, first: int = 0) -> Iterator[bytes | None]:
        rerun = Rerun(None, writes_only=True)
        for _ in islice(_steps(rerun, self._log, self._guess), first, None):
            yield rerun.exact.data if rerun.exact else render(rerun.memory.whole())

    def _fetch(self, index: int) -> bytes | None:
        return next(self.data(index))


def _steps(rerun: Rerun, log: CallLog, guess: Release) -> Iterator[tuple[int, LoggedCall, Cause]]:
    for number, (call, logged) in enumerate(calls_of(log), 1):
        for cause in rerun.steps(call, logged, guess):
            yield number, call, cause


def _version(
    index: int,
    number: int,
    call: LoggedCall,
    cause: Cause,
    name: str,
    fetch: Callable[[], bytes | None],
) -> Version:
    is_call = cause == "call"
    return Version(
        f"call-{number}" if is_call else f"before-{number}",
        call.time,
        _subject(call) if is_call else _SUBJECTS[cause],
        call.change.file if call.change else name,
        fetch,
        parents=(index - 1,),
        author=(call.conversation or None) if is_call else None,
        dates_its_facts=is_call,
    )


def _subject(call: LoggedCall) -> str:
    names = list(dict.fromkeys(fact.names[0] for fact in facts_asked(call.tool, call.arguments)))
    if len(names) > _MOST_NAMES:
        names[_MOST_NAMES:] = ["…"]
    return f"{call.tool}: {', '.join(names)}" if names else call.tool
