"""`history`: from git, backups or a log of calls to a `History`."""

import os
from collections.abc import Iterable
from pathlib import Path

from memkit.calls.call_log import CallLog
from memkit.changes.history import History
from memkit.errors import GitError, UsageError
from memkit.files.formats import store_at
from memkit.files.git.repository import TrackedFile
from memkit.files.git.versions import (
    Moment,
    Version,
    from_files,
    from_git,
)
from memkit.past.from_log import history_of_log, log_at
from memkit.paths import PathLike, as_path, shown
from memkit.text.wording import quoted


def history(
    path: PathLike | Iterable[PathLike] | CallLog,
    *,
    progress: bool = True,
    since: Moment | None = None,
    rev: str | None = None,
    encoding: str | None = None,
) -> History:
    """Trace what a memory learned and lost, through git, a log of calls or its backups.

    Merged branches are read too. Each change is credited to the commit that made it, and a merge
    only with what it added or dropped itself.

    In a log, "call-3" is what the third call wrote, and "before-3" is a change that it found. The
    log of `memkit serve --log` gives every version exactly. From any other, they are worked out
    from the calls, and the result says what may be missing.

    Parameters
    ----------
    path : path, CallLog or iterable of paths
        A file that git tracks, a log of calls, or a list of versions of one file, oldest first.
        A log is known by its contents, even if git tracks it.
    progress : bool
        Whether to show a progress bar.
    since : str, date or datetime, optional
        List only what happened from this date on, such as "2026-03-01", or after this revision.
        Earlier versions are still read, so the first one listed has its true changes.
    rev : str, optional
        End at this revision, and not at the working file. "A..B" also sets `since` to A.
    encoding : str, optional
        The Python codec, such as "cp1252", for the versions of a file that are not Unicode.

    Returns
    -------
    History
        The versions, and when each fact came and went.

    Raises
    ------
    GitError
        If git is missing, or does not track the file.
    UsageError
        If a log records several memory files. `load_calls(log, name=file)` chooses one.

    Examples
    --------
    >>> import memkit
    >>> g = memkit.example()
    >>> _ = memkit.save(memkit.tools.delete_entities(g, ["Tidepool"]).graph, "new.jsonl")
    >>> past = memkit.history([memkit.example_path(), "new.jsonl"])
    >>> past.commits.entities.tolist()
    [67, 66]
    """
    if isinstance(rev, str) and ".." in rev:
        if since is not None or "..." in rev:
            raise UsageError(f"rev is {quoted(rev)}. Write a range as A..B, with no `since`.")
        since, rev = (end or "HEAD" for end in rev.split("..", 1))
    if isinstance(path, CallLog):
        return history_of_log(path, "a call log", since, rev, progress)
    if isinstance(path, str | os.PathLike):
        if log := log_at(path, progress):
            return history_of_log(log, path, since, rev, progress)
        if rev is None:
            _require_json(path)
        try:
            file = TrackedFile(path)
        except GitError as error:
            # Git may know a file that is gone or empty, so it is asked first.
            raise GitError(f"{_why_no_log(as_path(path))} {error}") from None
        lineage, data = from_git(file, rev)
        return History(path, _in(encoding, lineage), data, file, since, progress)
    if rev is not None:
        raise UsageError("rev needs one file that git tracks, not a list of backups.")
    paths = list(path)
    for each in paths:
        _require_json(each)
    lineage, data = from_files(paths)
    return History(paths[-1], _in(encoding, lineage), data, None, since, progress)


def _in(encoding: str | None, lineage: list[Version]) -> list[Version]:
    return [version._replace(encoding=encoding) for version in lineage]


def _why_no_log(path: Path) -> str:
    if not path.exists():
        return "There is no such file or log."
    takes = "history takes a file that git tracks, a log of calls, or a list of backups."
    if path.is_file() and not path.stat().st_size:
        return f"{takes} This file is empty, so as a log it has no calls."
    return f"{takes} No calls were found here: if it is a log, load_calls(path).notes says why."


def _require_json(path: PathLike) -> None:
    if store := store_at(as_path(path)):
        raise UsageError(
            f"{shown(path)} is {store.phrase}, and history reads only JSON files and logs. "
            "Compare two copies of it with memkit.diff, or date its lines with memkit.timeline."
        )
