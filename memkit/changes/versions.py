"""The versions of a memory, from git or from a list of backups.

A source of versions is a `Past`. It lists them, parents first, and reads each as a graph. That is
all that `blame` and `history` need, so a new source is a subclass with a list and a `read`. The one
for a log of calls is in `logs/rerun.py`.
"""

import os
import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from datetime import UTC, date, datetime, time
from pathlib import Path
from typing import NamedTuple

from memkit.errors import FormatError, UsageError
from memkit.files.encodings import to_text
from memkit.files.formats.markdown_folder import list_folder
from memkit.files.git import NO_VERSION, FileCommit, TrackedFile
from memkit.files.jsonl import read_bytes
from memkit.files.load import is_one_note, read_revision, read_source
from memkit.graph.graph import Graph
from memkit.graph.source import Origin, digest_of
from memkit.paths import DEFAULT_LIMITS, PathLike, as_path, first_bytes, read_file, real_path, shown
from memkit.text.masking import Masker
from memkit.text.wording import count, quoted

Moment = str | date
UNCOMMITTED = "uncommitted"

_USUAL_SIZE = 4000
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ].+)?")


class Version(NamedTuple):
    """What is known of one version without reading it."""

    #: A full hash, "uncommitted", a backup's path, or a place in a log such as "call-3".
    commit: str
    #: None for a call that was logged with no time.
    date: datetime | None
    subject: str
    path: str
    #: The indexes of the versions that it was made from. The first is that of its own branch.
    parents: tuple[int, ...]
    author: str | None = None
    #: False on a branch that was merged.
    mainline: bool = True
    #: False if what it added may have been learned long before its date.
    dates_its_facts: bool = True


class Snapshot(NamedTuple):
    """The contents of one version."""

    #: None if it is unreadable.
    graph: Graph | None
    #: ok, interpreted, damaged, unreadable or absent.
    state: str


class Past(ABC):
    """A source of versions. Each is known by its index in `versions`."""

    def __init__(
        self, name: PathLike, versions: list[Version], caveats: Sequence[str] = ()
    ) -> None:
        self.name = shown(os.path.basename(name))  # noqa: PTH119
        self.versions = versions
        #: What the source cannot say.
        self.caveats = caveats

    @abstractmethod
    def read(self, index: int) -> Snapshot:
        """Read a version anew, so that no history need be held in memory."""

    def read_all(self) -> Iterator[Snapshot]:
        return map(self.read, range(len(self.versions)))

    def tied_to_file(self, graph: Graph) -> Graph:
        """Tie the last version to its file, so that `save` notices a change made after this."""
        return graph

    def mask(self) -> Masker:
        """Return a masker for the secrets that the source has outside its versions."""
        return Masker()

    def graph_of(self, index: int) -> Graph:
        """Read a version. One that cannot be read counts as its first parent."""
        while index != NO_VERSION:
            if (graph := self.read(index).graph) is not None:
                return graph
            index = self.versions[index].parents[0]
        return Graph()

    def graph_at(self, moment: Moment) -> Graph:
        """Read the version that has this name, or that the mainline had on this date."""
        if (when := _as_time(moment, end_of_day=True)) is None:
            return self._graph_named(str(moment))
        dates = {index: v.date for index, v in enumerate(self.versions) if v.mainline and v.date}
        if not dates:
            raise UsageError("No version in this history has a date. Name one of .commits instead.")
        if when < (first := min(dates.values())):
            is_linear = all(version.mainline for version in self.versions)
            hint = "" if is_linear else ", or name a commit of a branch that was merged since"
            raise UsageError(f"The history starts at {first:%Y-%m-%d %H:%M} UTC. Go later{hint}.")
        return self.graph_of(max(index for index in dates if dates[index] <= when))

    def graph_before(self, moment: Moment) -> Graph:
        """Read what the mainline had as a date began, which may be nothing."""
        later = self.since(moment)
        earlier = (i for i, v in enumerate(self.versions) if v.mainline and i not in later)
        return self.graph_of(max(earlier, default=NO_VERSION))

    def index_of(self, commit: str) -> int:
        if len(found := self._named(commit)) != 1:
            raise UsageError(
                f"{quoted(str(commit))} names {count(len(found), 'row')} of .commits. Use a "
                "commit that changed the file; `at` also takes a date such as 2026-03-01."
            )
        return found[0]

    def since(self, moment: Moment | None) -> set[int]:
        """Return the versions from a date on with their descendants, or those after a name."""
        if moment is None:
            return set(range(len(self.versions)))
        if when := _as_time(moment, end_of_day=False):
            return self._from_time(when)
        if (later := self._after(str(moment))) is None:
            raise UsageError(
                f"since is {quoted(str(moment))}. Use a date such as 2026-03-01, or a git revision."
            )
        return later

    def _from_time(self, when: datetime) -> set[int]:
        if self.versions and not any(version.date for version in self.versions):
            raise UsageError("No version in this history has a date. Give `since` one of .commits.")
        later: set[int] = set()
        for index, version in enumerate(self.versions):
            if (version.date and version.date >= when) or later.intersection(version.parents):
                later.add(index)
        return later

    def _after(self, commit: str) -> set[int] | None:
        names = [version.commit for version in self.versions]
        return set(range(names.index(commit) + 1, len(names))) if commit in names else None

    def _graph_named(self, commit: str) -> Graph:
        return self.graph_of(self.index_of(commit))

    def _named(self, commit: str) -> list[int]:
        """Find the versions that have this name, or else those whose names start with it."""
        names = list(enumerate(version.commit for version in self.versions))
        exact = [index for index, name in names if name == commit]
        return exact or [index for index, name in names if name.startswith(str(commit))]


class _InGit(Past):
    """Versions that are commits, so that any revision can name one."""

    def __init__(self, file: TrackedFile, commits: list[FileCommit], encoding: str | None) -> None:
        self._file, self._encoding = file, encoding
        versions = [
            Version(
                c.hash,
                c.date,
                c.subject,
                name,
                parents,
                c.author,
                mainline,
                dates_its_facts=not file.hides_parents(c),
            )
            for c, name, _, parents, mainline in commits
        ]
        super().__init__(file.path, versions)

    def _after(self, commit: str) -> set[int] | None:
        if not self._file.resolve(commit):
            return None
        earlier = self._file.reachable_from(commit)
        return {i for i, version in enumerate(self.versions) if version.commit not in earlier}

    def _graph_named(self, commit: str) -> Graph:
        hash_ = self._file.resolve(commit)
        if hash_ and all(version.commit != hash_ for version in self.versions):
            # The commit left the file alone, or it is outside this history.
            other = type(self)(self._file, self._file.commits(commit), self._encoding)
            return other.graph_of(len(other.versions) - 1)
        return super()._graph_named(commit)

    def _named(self, commit: str) -> list[int]:
        hash_ = self._file.resolve(commit)
        return (super()._named(hash_) if hash_ else []) or super()._named(commit)


class GitPast(_InGit):
    """The commits of a file and, if asked, its changes that are not yet committed."""

    def __init__(
        self,
        file: TrackedFile,
        commits: list[FileCommit],
        encoding: str | None = None,
        *,
        with_working_file: bool = False,
    ) -> None:
        super().__init__(file, commits, encoding)
        self._blobs = [commit.blob for commit in commits]
        self._working: bytes | None = None
        if with_working_file:
            self._working = read_file(file.path, DEFAULT_LIMITS) if file.path.exists() else None
            if _unix_lines(self._working) != _unix_lines(self._committed(len(commits) - 1)):
                self.versions.append(_uncommitted([file.path], self.versions))

    def read(self, index: int) -> Snapshot:
        data = self._committed(index) if index < len(self._blobs) else self._working
        return read_version(data, self._encoding)

    def read_all(self) -> Iterator[Snapshot]:
        # One git process gives every blob.
        with closing(self._file.blobs(filter(None, self._blobs))) as found:
            for blob in self._blobs:
                yield read_version(next(found) if blob else None, self._encoding)
        if len(self.versions) > len(self._blobs):
            yield self.read(len(self._blobs))

    def tied_to_file(self, graph: Graph) -> Graph:
        return _tied(graph, self._file.path)

    def _committed(self, index: int) -> bytes | None:
        blob = self._blobs[index]
        return b"".join(self._file.blobs([blob])) if blob else None


class NotesPast(_InGit):
    """The commits of a folder of notes, or of one note, and its changes since if asked."""

    def __init__(
        self,
        file: TrackedFile,
        commits: list[FileCommit],
        encoding: str | None = None,
        *,
        with_working_file: bool = False,
    ) -> None:
        super().__init__(file, commits, encoding)
        self._trees = [commit.files for commit in commits]
        #: Each note that differs from the last commit's, or None for one that is gone.
        self._edits = self._read_edits() if with_working_file else {}
        if self._edits:
            self.versions.append(_uncommitted([file.path / f for f in self._edits], self.versions))

    def read(self, index: int) -> Snapshot:
        is_committed = index < len(self._trees)
        notes = {**self._trees[index]} if is_committed else {**self._trees[-1], **self._edits}
        if all(note is None for note in notes.values()):
            return Snapshot(Graph(), "absent")
        try:
            if is_committed:
                graph = read_revision(self._file, self.versions[index].commit, self._encoding)
            else:
                graph = read_source(self._file.path, self._encoding)
        except FormatError:
            return Snapshot(None, "unreadable")
        return Snapshot(graph, "ok")

    def changes(self, start: int = 0) -> Iterator[dict[str, str | None]]:
        """Yield the text of each version's notes that differ from a parent's. None is no note."""
        changed = []
        for tree, version in zip(self._trees[start:], self.versions[start:], strict=False):
            parents = (self._trees[p] if p >= start else {} for p in version.parents)
            files = {file for parent in parents for file, _ in parent.items() ^ tree.items()}
            changed.append({file: tree.get(file) for file in sorted(files)})
        blobs = (blob for each in changed for blob in each.values() if blob)
        with closing(self._file.blobs(blobs)) as found:
            for each in changed:
                yield self._texts({f: next(found) if blob else None for f, blob in each.items()})
        if self._edits:
            yield self._texts(self._edits)

    def start_within(self, budget: int) -> int:
        """Return the oldest version since which about this many bytes of notes were written."""
        for index in range(len(self._trees) - 1, 0, -1):
            parent = self.versions[index].parents[0]
            before = self._trees[parent] if parent != NO_VERSION else {}
            # Today's sizes are near enough, and cost no call of git.
            paths = (self._file.path / f for f, _ in self._trees[index].items() - before.items())
            budget -= sum(path.stat().st_size if path.is_file() else _USUAL_SIZE for path in paths)
            if budget < 0:
                return index
        return 0

    def _texts(self, notes: Mapping[str, bytes | None]) -> dict[str, str | None]:
        return {
            unicodedata.normalize("NFC", file or self._file.path.name): (
                None if data is None else to_text(data, self._encoding)[0]
            )
            for file, data in notes.items()
        }

    def _read_edits(self) -> dict[str, bytes | None]:
        path, tree = self._file.path, self._trees[-1]
        files = list_folder(path, DEFAULT_LIMITS).notes if path.is_dir() else [""]
        now = {f: read_file(path / f, DEFAULT_LIMITS) for f in files if path.exists()}
        then = dict(zip(tree, self._file.blobs(tree.values()), strict=True))
        return {
            file: now.get(file)
            for file in sorted({*now, *then})
            if _unix_lines(now.get(file)) != _unix_lines(then.get(file))
        }


class Backups(Past):
    """Copies of one file, oldest first."""

    def __init__(self, paths: Iterable[PathLike], encoding: str | None = None) -> None:
        self._files, self._encoding = [as_path(path) for path in paths], encoding
        if not self._files:
            raise UsageError("The list of files is empty. Pass a memory's backups, oldest first.")
        versions = [
            Version(str(file), _modified(file), file.name, str(file), parents=(index - 1,))
            for index, file in enumerate(self._files)
        ]
        super().__init__(self._files[-1], versions)

    def read(self, index: int) -> Snapshot:
        return read_version(read_file(self._files[index], DEFAULT_LIMITS), self._encoding)

    def tied_to_file(self, graph: Graph) -> Graph:
        return _tied(graph, real_path(self._files[-1]))


def past_in_git(
    file: TrackedFile,
    commits: list[FileCommit],
    encoding: str | None = None,
    *,
    with_working_file: bool = False,
) -> GitPast | NotesPast:
    head = first_bytes(file.path, 2**16) or b""
    kind = NotesPast if file.is_folder or is_one_note(file.path, head) else GitPast
    return kind(file, commits, encoding, with_working_file=with_working_file)


def is_date(moment: str) -> bool:
    return _as_time(moment, end_of_day=False) is not None


def read_version(data: bytes | None, encoding: str | None = None) -> Snapshot:
    """Read a memory file's bytes. None means that there was no file."""
    if data is None:
        return Snapshot(Graph(), "absent")
    try:
        graph = read_bytes(data, encoding)
    except FormatError:
        return Snapshot(None, "unreadable")
    if any(note.unread and note.code != "comment" for note in graph.note_records):
        return Snapshot(graph, "damaged")
    return Snapshot(graph, "ok" if graph.is_in_reference_format else "interpreted")


def _uncommitted(paths: list[Path], committed: list[Version]) -> Version:
    return Version(
        UNCOMMITTED,
        max(_modified(path) if path.exists() else datetime.now(UTC) for path in paths),
        "Changes not yet committed",
        committed[-1].path,
        parents=(len(committed) - 1,),
        dates_its_facts=False,
    )


def _tied(graph: Graph, file: Path) -> Graph:
    if not file.exists():
        return graph.with_source(origin=Origin(file, None))
    data = read_file(file, DEFAULT_LIMITS)
    if graph.source.raw is not None and _unix_lines(data) != _unix_lines(graph.source.raw):
        # The file is newer than this state, or unreadable. Either way, `save` must see a conflict.
        data = graph.source.raw
    return graph.with_source(origin=Origin(file, digest_of(data)))


def _modified(path: Path) -> datetime:
    if not path.exists():
        # The reader's error says what is wrong with the path.
        read_file(path, DEFAULT_LIMITS)
    return datetime.fromtimestamp(path.stat().st_mtime, UTC)


def _unix_lines(data: bytes | None) -> bytes | None:
    """git may check a file out with other line ends than it stores."""
    return data and data.replace(b"\r\n", b"\n")


def _as_time(moment: Moment, *, end_of_day: bool) -> datetime | None:
    """Return the time that a date stands for, or None if it is no date. With no zone, it is UTC.

    >>> _as_time("2026-03-01", end_of_day=True).isoformat(timespec="minutes")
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
