"""The versions of one file as a directed acyclic graph, in which each is known by its index."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

#: The index that stands for the time before the file existed.
NO_VERSION = -1


class Commit(NamedTuple):
    hash: str
    parents: list[str]
    date: datetime
    author: str
    subject: str
    #: The blob of each file that differs from the first parent's. None is a deletion.
    changes: Mapping[str, str | None]
    #: The files among those that the first parent does not have.
    created: list[str]


class FileCommit(NamedTuple):
    commit: Commit
    #: The file's name at the time, from the top of the repository.
    name: str
    #: None where the commit deleted the file.
    blob: str | None
    #: The version that each of the commit's parents has.
    parents: tuple[int, ...]
    #: It is on the last commit's chain of first parents, and not on a branch that was merged.
    mainline: bool


class Ancestry:
    """Says which version descends from which."""

    def __init__(self) -> None:
        # Bit i of a version's mask is set if it is version i or descends from it.
        self._masks = {NO_VERSION: 0}

    def add(self, index: int, parents: Iterable[int]) -> None:
        self._masks[index] = 1 << index
        for parent in parents:
            self._masks[index] |= self._masks[parent]

    def includes(self, later: int, earlier: int) -> bool:
        """Return whether `later` is `earlier` or descends from it."""
        return earlier == NO_VERSION or bool(self._masks[later] >> earlier & 1)

    def latest(self, versions: Iterable[int]) -> list[int]:
        """Return the versions that none of the others descends from, oldest first."""
        ordered = sorted(versions)
        return [v for v in ordered if not any(self.includes(w, v) for w in ordered if w > v)]


def lineage(log: Sequence[Commit], name: str) -> list[FileCommit]:
    """Keep the commits that changed a file, or that joined separate changes to it.

    The log has every commit, parents first, with its changes to `name` and to its former names.
    """
    versions: list[FileCommit] = []
    ancestry, mainline = Ancestry(), _first_parents(log)
    version_at: dict[str, int] = {}
    files_at: dict[str, dict[str, str | None]] = {}

    def file_in(index: int) -> tuple[str, str] | None:
        if index != NO_VERSION and (blob := versions[index].blob):
            return versions[index].name, blob
        return None

    for commit in log:
        inherited = files_at[commit.parents[0]] if commit.parents else {}
        files = files_at[commit.hash] = {**inherited, **commit.changes}
        parents = tuple(version_at[parent] for parent in commit.parents) or (NO_VERSION,)
        # A former name counts only while the file has it, since another file may take it later.
        former = [versions[parent].name for parent in parents if parent != NO_VERSION]
        file = next(((n, b) for n in (name, *former, *commit.created) if (b := files.get(n))), None)

        # A commit is left out if one parent has the same file and all the other parents' changes.
        # On the mainline that must be the first parent: a merge says when the mainline got a file.
        for parent in parents[:1] if commit.hash in mainline else parents:
            if file_in(parent) == file and all(ancestry.includes(parent, p) for p in parents):
                version_at[commit.hash] = parent
                break
        else:
            version_at[commit.hash] = len(versions)
            ancestry.add(len(versions), parents)
            path, blob = file or (former[0], None)
            versions.append(FileCommit(commit, path, blob, parents, commit.hash in mainline))
    return versions


def _first_parents(log: Sequence[Commit]) -> set[str]:
    chain = {commit.hash for commit in log[-1:]}
    for commit in reversed(log):
        if commit.hash in chain:
            chain.update(commit.parents[:1])
    return chain
