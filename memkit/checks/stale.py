"""Paths that a memory mentions, and that its repository had and no longer has.

Asking git makes guessing needless: "TCP/IP", a file that is only planned and one in a submodule
were never in the repository. Lines that tell of the past are skipped, since they are still true.
"""

import os
import re
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate
from posixpath import basename
from typing import NamedTuple

from memkit.errors import GitError, UsageError
from memkit.graph.graph import Graph
from memkit.paths import PathLike, real_path, shown
from memkit.text.dates import date_in_text
from memkit.text.wording import last_lines

# Brackets belong to a path only as in app/(shop)/[id].tsx.
_WORD = re.compile(r"(?:[\w./\\@+-]|\([\w-]+\)(?=/)|\[[\w.]+\](?=[/.]))+")
_DATED_NAME = re.compile(r"20\d\d[-_]?[01]\d[-_]?[0-3]\d")
_TELLS_OF_A_REMOVAL = re.compile(
    r"(?i)\b(?:deleted|removed|renamed|moved|migrated|replaced|formerly|previously|no longer)\b"
)
# Only exact renames are asked for. Finding others is slow, and fails in a partial clone.
_LOG = (
    *("log", "--diff-filter=ADR", "--find-renames=100%", "--name-status", "--relative", "-z"),
    *("--no-color", "--no-show-signature", "--format=%x00%h"),
)
_OF_A_HOOK = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"}
_COMMIT = re.compile(r"\0([0-9a-f]+)\0\n(.*?\0)(?=\0|\Z)", re.DOTALL)
_CHANGE = re.compile(r"A\0([^\0]+)\0|D\0([^\0]+)\0|R100\0([^\0]+)\0([^\0]+)\0")


class StalePath(NamedTuple):
    entity: str
    #: The observation that has the path, or None if the entity's name is the path.
    text: str | None
    #: The path, as it is written there.
    path: str
    #: The commit that removed it.
    commit: str
    #: Where it has moved, if that is one place and it is still there.
    new_place: str | None


def stale_paths(graph: Graph, root: PathLike) -> Iterator[StalePath]:
    """Find the paths with a slash that have left `root`, which is a folder in a git repository."""
    project = _Project(root)
    for name in graph.first_row:
        if _DATED_NAME.search(name):
            continue
        if fate := project.fate_of(name):
            yield StalePath(name, None, name, *fate)
        for text in dict.fromkeys(graph.observations_of(name)):
            words = dict.fromkeys(word.rstrip(".") for word in _WORD.findall(text))
            found = [StalePath(name, text, w, *fate) for w in words if (fate := project.fate_of(w))]
            if found and not date_in_text(text) and not _TELLS_OF_A_REMOVAL.search(text):
                yield from found


def with_new_places(text: str, moved: list[StalePath]) -> str:
    """Correct the paths in a text that have a new place."""
    places = {each.path: each.new_place for each in moved if each.new_place}

    def corrected(word: re.Match[str]) -> str:
        path = word[0].rstrip(".")
        return places.get(path, path) + word[0].removeprefix(path)

    return _WORD.sub(corrected, text)


class _Project:
    """The files and folders that a folder in git has, and those that it has lost."""

    def __init__(self, root: PathLike) -> None:
        self._root = real_path(root)
        if not self._root.is_dir():
            raise UsageError(f"{shown(root)} is not a folder. Give the project's folder as root.")
        self._prefix = f"{self._root.as_posix()}/"
        self._files = set(self._git("ls-files", "-z").split("\0"))
        self._folders = {path for file in self._files for path in _with_folders(file)[:-1]}
        self._ignored: dict[str, bool] = {}
        self._removed_by: dict[str, str] = {}
        self._moved_to: defaultdict[str, set[str]] = defaultdict(set)
        for commit, changes in _COMMIT.findall(self._git(*_LOG)):
            for old, new in _removals(changes).items():
                for path in _with_folders(old):
                    # The log starts with the latest commit, and only a path's last removal counts.
                    is_last = self._removed_by.setdefault(path, commit) == commit
                    if is_last and new and new.endswith(inside := old.removeprefix(path)):
                        self._moved_to[path].add(new.removesuffix(inside))

    def fate_of(self, written: str) -> tuple[str, str | None] | None:
        """Return the commit that removed a path, and its new place. None if it is not stale."""
        written = written.replace("\\", "/")
        path = re.sub(r"\A(?:\.\.?/)+", "", written.removeprefix(self._prefix)).rstrip("/")
        # A lone name such as "routes/" may be in any folder.
        if "/" not in path or path not in self._removed_by or self._has(path):
            return None
        before, _, after = written.rpartition(path)
        if self._is_ignored(path + after):
            return None
        place = self._new_place(path)
        return self._removed_by[path], place and before + place + after

    def _has(self, path: str) -> bool:
        """What is inside a link or a submodule cannot be known, so it counts as there."""
        is_inside = not self._files.isdisjoint(_with_folders(path))
        return is_inside or path in self._folders or os.path.lexists(self._root / path)

    def _is_ignored(self, path: str) -> bool:
        """A file that git now ignores may be in other clones. check-ignore exits with 1 for no."""
        if path not in self._ignored:
            self._ignored[path] = bool(self._git("check-ignore", "--no-index", f"./{path}"))
        return self._ignored[path]

    def _new_place(self, path: str) -> str | None:
        seen = set()
        while path not in seen and len(self._moved_to[path]) == 1:
            seen.add(path)
            (path,) = self._moved_to[path]
            if self._has(path):
                return path
        return None

    def _git(self, *arguments: str) -> str:
        git = shutil.which("git")
        if git is None:
            raise GitError("git is not on PATH. Install it, or leave out root.")
        # A hook sets variables for its own repository, and a partial clone must not fetch.
        env = {key: value for key, value in os.environ.items() if key not in _OF_A_HOOK}
        done = subprocess.run(
            # A repository's own configuration can name a program as its file monitor.
            [git, "-c", "core.fsmonitor=", *arguments],
            cwd=self._root,
            env=env | {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""},
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        if done.returncode > 1:
            raise GitError(
                f"git cannot give the history of {shown(self._root)}. As root, give the project's "
                f"folder in a git repository. git said:\n{last_lines(done.stderr)}"
            )
        return os.fsdecode(done.stdout)


def _removals(changes: str) -> dict[str, str | None]:
    """Map the files that one commit removed to their new places.

    A file that was edited as it moved is known by its name, if just one such went and one came.
    """
    removals: dict[str, str | None] = {}
    came, went = defaultdict(list), defaultdict(list)
    for added, deleted, old, new in _CHANGE.findall(changes):
        if added:
            came[basename(added)].append(added)
        elif deleted:
            went[basename(deleted)].append(deleted)
        else:
            removals[old] = new
    for name, files in went.items():
        is_a_move = len(files) == len(came[name]) == 1
        removals |= dict.fromkeys(files, came[name][0] if is_a_move else None)
    return removals


def _with_folders(file: str) -> list[str]:
    return list(accumulate(file.split("/"), lambda folder, name: f"{folder}/{name}"))
