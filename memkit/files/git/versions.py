"""The successive states of a memory: commits and the working file, or a list of backups."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

from memkit.errors import FormatError, UsageError
from memkit.files import last_seen
from memkit.files.git.repository import TrackedFile
from memkit.files.limits import DEFAULT_LIMITS
from memkit.files.paths import PathLike, as_path, read_file, real_path
from memkit.files.reader import read_bytes
from memkit.graph.contents import Contents
from memkit.large_inputs import with_progress

UNCOMMITTED = "uncommitted"


class Version(NamedTuple):
    #: A full hash, "uncommitted", or a backup's path.
    commit: str
    date: datetime
    subject: str
    path: str
    #: Reads it again, so that no history need be held in memory. None means it is absent.
    fetch: Callable[[], bytes | None]
    author: str | None = None


def from_git(
    file: TrackedFile, revision: str | None, progress: bool
) -> Iterator[tuple[Version, bytes | None]]:
    """Yield the commits up to a revision. Without one, the working file comes last."""
    commits = file.commits(revision)
    blobs = file.blobs(commit.blob for commit in commits if commit.blob)
    data = None
    for c in with_progress(commits, "Reading commits", show=progress):
        data = next(blobs) if c.blob else None
        fetch = partial(_blob, file, c.blob)
        yield Version(c.hash, c.date, c.subject, c.name, fetch, c.author), data
    next(blobs, None)
    if revision:
        return
    working = read_file(file.path, DEFAULT_LIMITS) if file.path.exists() else None
    if _unix_lines(working) != _unix_lines(data):
        date = datetime.now(UTC) if working is None else _modified(file.path)
        name = commits[-1].name
        yield (
            Version(UNCOMMITTED, date, "Changes not yet committed", name, lambda: working),
            working,
        )


def from_files(paths: Iterable[PathLike], progress: bool) -> Iterator[tuple[Version, bytes | None]]:
    files = [as_path(path) for path in paths]
    if not files:
        raise UsageError("The list of files is empty. Pass a memory's backups, oldest first.")
    for file in with_progress(files, "Reading files", show=progress):
        fetch = partial(read_file, file, DEFAULT_LIMITS)
        data = fetch()
        yield Version(str(file), _modified(file), file.name, str(file), fetch), data


def contents_and_state(data: bytes | None) -> tuple[Contents | None, str]:
    """The state is ok, interpreted, damaged, unreadable (with no contents) or absent."""
    if data is None:
        return Contents(), "absent"
    try:
        contents = read_bytes(data)
    except FormatError:
        return None, "unreadable"
    if any(note.unread and note.code != "comment" for note in contents.notes):
        return contents, "damaged"
    return contents, "ok" if contents.is_in_reference_format else "interpreted"


def as_present(contents: Contents, path: PathLike) -> Contents:
    """Tie the last state to its file, so that `save` notices a change made after this."""
    file = real_path(path)
    if not file.exists():
        return replace(contents, origin=last_seen.record(file, None))
    data = read_file(file, DEFAULT_LIMITS)
    if contents.raw is not None and _unix_lines(data) != _unix_lines(contents.raw):
        # Either it has changed already, or it is unreadable; saving should ask in both cases.
        data = contents.raw
    return replace(contents, origin=last_seen.record(file, data))


def _blob(file: TrackedFile, blob: str | None) -> bytes | None:
    return b"".join(file.blobs([blob])) if blob else None


def _modified(path: Path) -> datetime:
    return datetime.fromtimestamp(path.stat().st_mtime, UTC)


def _unix_lines(data: bytes | None) -> bytes | None:
    """git may check a file out with other line ends than it stores."""
    return data and data.replace(b"\r\n", b"\n")
