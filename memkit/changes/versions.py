"""The successive states of a memory: commits and the working file, or a list of backups."""

import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, date, datetime, time
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from memkit.errors import FormatError, MemkitWarning, UsageError
from memkit.files.git import FileCommit, TrackedFile
from memkit.files.jsonl import read_bytes
from memkit.graph.graph import Graph
from memkit.graph.source import Origin, digest_of
from memkit.paths import DEFAULT_LIMITS, PathLike, as_path, read_file, real_path, shown
from memkit.text.wording import quoted

UNCOMMITTED = "uncommitted"


Moment = str | date

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ].+)?")


class Version(NamedTuple):
    #: A full hash, "uncommitted", a backup's path, or a place in a log such as "call-3".
    commit: str
    #: None for a call that was logged with no time.
    date: datetime | None
    subject: str
    path: str
    #: Reads it again, so that no history need be held in memory. None means it is absent.
    fetch: Callable[[], bytes | None]
    #: The indexes of the versions that it was made from. The first is that of its own branch.
    parents: tuple[int, ...]
    author: str | None = None
    #: False on a branch that was merged.
    mainline: bool = True
    #: False if what it added may have been learned long before its date.
    dates_its_facts: bool = True
    #: The codec to read it with, if it is not Unicode.
    encoding: str | None = None


def from_git(
    file: TrackedFile, revision: str | None
) -> tuple[list[Version], Iterator[bytes | None]]:
    """Return the commits up to a revision, and their bytes. Without one, the working file too."""
    commits = file.commits(revision)
    if any(file.hides_parents(c.commit) for c in commits):
        warnings.warn(
            f"{shown(file.path)} is in a shallow clone. Its oldest commits are credited with all "
            "that came before them, and earlier losses are missing. Run `git fetch --unshallow`.",
            MemkitWarning,
            stacklevel=3,
        )
    return from_commits(file, commits, with_working_file=not revision)


def from_commits(
    file: TrackedFile, commits: list[FileCommit], *, with_working_file: bool
) -> tuple[list[Version], Iterator[bytes | None]]:
    versions = [
        Version(
            c.hash, c.date, c.subject, name, partial(_blob, file, blob), parents, c.author, main
        )._replace(dates_its_facts=not file.hides_parents(c))
        for c, name, blob, parents, main in commits
    ]
    data = _blobs(file, [commit.blob for commit in commits])
    if not with_working_file:
        return versions, data
    working = read_file(file.path, DEFAULT_LIMITS) if file.path.exists() else None
    if _unix_lines(working) == _unix_lines(versions[-1].fetch()):
        return versions, data
    date = datetime.now(UTC) if working is None else _modified(file.path)
    subject, name, parents = "Changes not yet committed", commits[-1].name, (len(commits) - 1,)
    versions.append(
        Version(UNCOMMITTED, date, subject, name, lambda: working, parents, dates_its_facts=False)
    )
    return versions, chain(data, [working])


def from_files(paths: Iterable[PathLike]) -> tuple[list[Version], Iterator[bytes | None]]:
    """Return backups as versions, and their bytes."""
    files = [as_path(path) for path in paths]
    if not files:
        raise UsageError("The list of files is empty. Pass a memory's backups, oldest first.")
    versions = []
    for index, file in enumerate(files):
        fetch = partial(read_file, file, DEFAULT_LIMITS)
        versions.append(
            Version(str(file), _modified(file), file.name, str(file), fetch, (index - 1,))
        )
    return versions, (version.fetch() for version in versions)


def contents_and_state(data: bytes | None, encoding: str | None = None) -> tuple[Graph | None, str]:
    """The state is ok, interpreted, damaged, unreadable (with no contents) or absent."""
    if data is None:
        return Graph(), "absent"
    try:
        graph = read_bytes(data, encoding)
    except FormatError:
        return None, "unreadable"
    if any(note.unread and note.code != "comment" for note in graph.note_records):
        return graph, "damaged"
    return graph, "ok" if graph.is_in_reference_format else "interpreted"


def as_present(graph: Graph, path: PathLike) -> Graph:
    """Tie the last state to its file, so that `save` notices a change made after this."""
    file = real_path(path)
    if not file.exists():
        return graph.with_source(origin=Origin(file, None))
    data = read_file(file, DEFAULT_LIMITS)
    if graph.source.raw is not None and _unix_lines(data) != _unix_lines(graph.source.raw):
        # The file is newer than this state, or unreadable. Either way, `save` must see a conflict.
        data = graph.source.raw
    return graph.with_source(origin=Origin(file, digest_of(data)))


def _blobs(file: TrackedFile, ids: list[str | None]) -> Iterator[bytes | None]:
    found = file.blobs(filter(None, ids))
    for blob in ids:
        yield next(found) if blob else None
    # Exhausting the generator closes the git process.
    next(found, None)


def _blob(file: TrackedFile, blob: str | None) -> bytes | None:
    return b"".join(file.blobs([blob])) if blob else None


def _modified(path: Path) -> datetime:
    if not path.exists():
        # The reader's error says what is wrong with the path.
        read_file(path, DEFAULT_LIMITS)
    return datetime.fromtimestamp(path.stat().st_mtime, UTC)


def _unix_lines(data: bytes | None) -> bytes | None:
    """git may check a file out with other line ends than it stores."""
    return data and data.replace(b"\r\n", b"\n")


def as_time(moment: Moment, *, end_of_day: bool) -> datetime | None:
    """Return the time that a date stands for, or None if it is no date. With no zone, it is UTC.

    >>> as_time("2026-03-01", end_of_day=True).isoformat(timespec="minutes")
    '2026-03-01T23:59+00:00'
    """
    if isinstance(moment, str) and _ISO_DATE.fullmatch(moment):
        try:
            moment = (date if len(moment) == 10 else datetime).fromisoformat(moment)
        except ValueError:
            return None
    if isinstance(moment, datetime):
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    if isinstance(moment, date):
        return datetime.combine(moment, time.max if end_of_day else time.min, UTC)
    return None


def version_at(when: datetime, versions: Sequence[Version]) -> int:
    """Return the mainline's version at a time. A branch counts from when it was merged."""
    dates = {index: v.date for index, v in enumerate(versions) if v.mainline and v.date}
    if not dates:
        raise UsageError("No version in this history has a date. Name one of .commits instead.")
    if when < (first := min(dates.values())):
        raise UsageError(f"The history starts at {first:%Y-%m-%d %H:%M} UTC. Go later.")
    return max(index for index in dates if dates[index] <= when)


def versions_since(
    since: Moment | None, versions: Sequence[Version], file: TrackedFile | None
) -> set[int]:
    """Return the versions from a date on with their descendants, or those that a revision lacks."""
    if since is None:
        return set(range(len(versions)))
    if when := as_time(since, end_of_day=False):
        if versions and not any(version.date for version in versions):
            raise UsageError("No version in this history has a date. Give `since` one of .commits.")
        later: set[int] = set()
        for index, version in enumerate(versions):
            if (version.date and version.date >= when) or later.intersection(version.parents):
                later.add(index)
        return later
    if file and file.resolve(str(since)):
        earlier = file.reachable_from(str(since))
        return {index for index, version in enumerate(versions) if version.commit not in earlier}
    if not file and since in (names := [version.commit for version in versions]):
        return set(range(names.index(str(since)) + 1, len(versions)))
    raise UsageError(
        f"since is {quoted(str(since))}. Use a date such as 2026-03-01, or a git revision."
    )
