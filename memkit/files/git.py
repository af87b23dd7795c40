"""The past of a file or a folder, from git. Nothing here writes, and no input can become an option.

The commits that matter to one file form a directed acyclic graph, in which each is known by its
index. It follows the file across merges and renames.
"""

import os
import re
import subprocess
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from memkit.errors import GitError
from memkit.paths import PathLike, real_path, shown
from memkit.system import find_program
from memkit.text.wording import last_lines, quoted, quoted_listing

#: The index that stands for the time before the file existed.
NO_VERSION = -1

# Spelled out in full, so that a user's configuration cannot change what is parsed.
_LOG = (
    *("log", "--full-history", "--sparse", "--author-date-order", "--reverse", "--root", "--raw"),
    *("--diff-merges=first-parent", "-z", "--no-abbrev", "--no-renames", "--no-follow"),
    *("--no-color", "--no-show-signature", "--no-notes", "--encoding=UTF-8"),
    "--format=%H%x00%P%x00%at%x00%aN%x00%s",
)
_LOG_ENTRY = re.compile(
    rb"([0-9a-f]{40,64})\0([0-9a-f ]*)\0(-?\d*)\0([^\0]*)\0([^\0]*)\0((?:\n?:[^\0]*\0[^\0]*\0)*)"
)
_CHANGE = re.compile(r":\d+ (\d+) \w+ (\w+) (\w)\0([^\0]*)\0")
_DIFF_ENTRY = re.compile(rb"R\d+\0([^\0]*)\0([^\0]*)\0|([A-Z])\0([^\0]*)\0")
_TREE_ENTRY = re.compile(r"(?:^|\0)100\d+ blob (\w+) +(\d+)\t([^\0]*)")
_STAGE_ENTRY = re.compile(rb"(?:^|\0)\d+ (\w+) ([123])\t")
# A hook sets these for its own repository, which need not be the file's.
_FOREIGN_SETTINGS = {
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"),
    *("GIT_GLOB_PATHSPECS", "GIT_LITERAL_PATHSPECS"),
}
# A repository's own configuration can name programs. These commands would run the file monitor and
# the signature checker. They show no patch and read no working file, so they run no filter.
_OPTIONS = ("--no-pager", "-c", "core.fsmonitor=")
# A partial clone fetches what it lacks. Older git ignores the first, and then finds no transport.
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}


class Commit(NamedTuple):
    hash: str
    parents: list[str]
    date: datetime
    author: str
    subject: str
    #: The blob of each file that differs from the first parent's. None if it is no longer a file.
    changes: Mapping[str, str | None]
    #: The files among those that the first parent does not have.
    created: list[str]


class FileCommit(NamedTuple):
    commit: Commit
    #: The file's name at the time, from the top of the repository.
    name: str
    #: The blob of each file, by its path below `name`. That is "" for `name` itself.
    files: Mapping[str, str]
    #: The version that each of the commit's parents has.
    parents: tuple[int, ...]
    #: It is on the last commit's chain of first parents, and not on a branch that was merged.
    mainline: bool

    @property
    def blob(self) -> str | None:
        """None where the commit deleted the file."""
        return self.files.get("")


class Repository:
    """The repository that a file or a folder is in. Every call of git goes through it.

    git runs in `top`, the top of the work tree. With `offline`, a partial clone fetches nothing.
    """

    def __init__(self, path: PathLike, *, offline: bool = False) -> None:
        self.path = real_path(path)
        git = find_program("git")
        if git is None:
            raise GitError("git is not on PATH. Install it.")
        self._git = (git, *_OPTIONS)
        self._env = {k: v for k, v in os.environ.items() if k not in _FOREIGN_SETTINGS}
        self._env |= {"GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"} | (_OFFLINE if offline else {})
        self.top = next(folder for folder in (self.path, *self.path.parents) if folder.is_dir())
        found = self.run("rev-parse", "--show-toplevel")
        if found.returncode:
            said = "" if b"not a git" in found.stderr else f" git said:\n{last_lines(found.stderr)}"
            raise GitError(
                f"{shown(self.path)} is not in a git repository. Commit it to one.{said}"
            )
        self.top = real_path(os.fsdecode(found.stdout.removesuffix(b"\n")))
        if not self.path.is_relative_to(self.top):
            raise GitError(f"{shown(self.path)} is outside git's work tree. Check core.worktree.")
        #: The path from the top.
        self.name = self.path.relative_to(self.top).as_posix()

    def run(self, *arguments: str) -> subprocess.CompletedProcess[bytes]:
        """Run a command, whatever its exit status. Paths are taken literally, not as patterns."""
        # This one command refuses the option, and takes no patterns anyway.
        literal = [] if arguments[0] == "check-ignore" else ["--literal-pathspecs"]
        return subprocess.run(
            [*self._git, *literal, *arguments],
            cwd=self.top,
            env=self._env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )

    def output(self, *arguments: str) -> bytes:
        """Return what a command prints, or raise GitError if it fails."""
        done = self.run(*arguments)
        if done.returncode:
            raise GitError(
                f"git {arguments[0]} failed in {shown(self.top)}; memkit needs git 2.31 or later. "
                f"It said:\n{last_lines(done.stderr)}"
            )
        return done.stdout

    def ignores(self, name: str) -> bool:
        """Tell whether git would ignore this path from the top, be it there or not."""
        return self.run("check-ignore", "--quiet", "--no-index", f"./{name}").returncode == 0

    def resolve(self, revision: str) -> str | None:
        if not isinstance(revision, str) or revision.startswith("-") or "\0" in revision:
            return None
        found = self.run(
            "rev-parse", "--verify", "--quiet", "--end-of-options", revision + "^{commit}"
        )
        return found.stdout.decode().strip() if found.returncode == 0 else None

    def hides_parents(self, commit: Commit) -> bool:
        """Tell whether a shallow clone may have cut off what came before this commit."""
        return not commit.parents and self.is_shallow

    @cached_property
    def is_shallow(self) -> bool:
        return self.output("rev-parse", "--is-shallow-repository").strip() == b"true"

    def commit_of(self, revision: str) -> str:
        """Return the hash that a revision stands for, or raise GitError."""
        commit = self.resolve(revision)
        if commit is None:
            raise GitError(
                f"Unknown revision {quoted(str(revision))} in {shown(self.top)}. "
                "Use a hash, a branch, a tag or the like of HEAD~3; `memkit log` lists the commits."
            )
        return commit

    def reachable_from(self, revision: str) -> set[str]:
        return set(self.output("rev-list", self.commit_of(revision)).decode().split())

    def blobs(self, ids: Iterable[str]) -> Generator[bytes, None, None]:
        """Yield the contents of each blob, from one git process."""
        with subprocess.Popen(
            [*self._git, "cat-file", "--batch"],
            cwd=self.top,
            env=self._env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        ) as git:
            assert git.stdin and git.stdout
            for blob in ids:
                git.stdin.write(blob.encode() + b"\n")
                git.stdin.flush()
                header = git.stdout.readline().split()
                if len(header) != 3:
                    raise GitError(f"{shown(self.top)} lacks the object {blob}. Run `git fetch`.")
                yield git.stdout.read(int(header[2]) + 1)[:-1]


class TrackedFile(Repository):
    """A file in a git repository, or a folder, of which only the files that `follows` count."""

    def __init__(
        self,
        path: PathLike,
        *,
        offline: bool = False,
        follows: Callable[[str], bool] = lambda _: False,
    ) -> None:
        super().__init__(path, offline=offline)
        self._follows = follows

    @cached_property
    def is_folder(self) -> bool:
        """Of a path that is gone, git is asked."""
        if self.path.exists():
            return self.path.is_dir()
        return bool(self.run("rev-list", "-1", "HEAD", "--", f"{self.name}/").stdout)

    def commits(self, revision: str | None = None) -> list[FileCommit]:
        """Return the commits that changed the file, parents first, across merges and renames."""
        tip = self.commit_of(revision) if revision else self.resolve("HEAD")
        for name in self._names():
            if commits := self._lineage(tip, name):
                return commits
        raise self._not_tracked(revision)

    def commits_on_head(self) -> list[FileCommit]:
        """Return the commits as `commits` does, or none if the file is not tracked."""
        return self._lineage(self.resolve("HEAD"), self.name)

    def at(self, revision: str) -> bytes:
        commit = self.commit_of(revision)
        for name in self._names():
            found = self.run("cat-file", "blob", f"{commit}:{name}")
            if found.returncode == 0:
                return found.stdout
        raise self._not_tracked(revision)

    def files_at(self, revision: str) -> dict[str, tuple[str, int]]:
        """Return the blob and the size of each file in the folder. Symbolic links are left out."""
        commit = self.commit_of(revision)
        for name in self._names():
            found = self.run("ls-tree", "-r", "-l", "-z", f"{commit}:{_as_prefix(name)}")
            if entries := _TREE_ENTRY.findall(os.fsdecode(found.stdout)):
                return {file: (blob, int(size)) for blob, size, file in entries}
        raise self._not_tracked(revision)

    def stages(self) -> list[bytes | None]:
        """Return the base, our side and their side of a merge in progress. None is no file."""
        entries = self.output("ls-files", "--unmerged", "-z", "--", self.name)
        blob_of = {stage: blob for blob, stage in _STAGE_ENTRY.findall(entries)}
        if not blob_of:
            raise GitError(
                f"git has no merge of {shown(self.path)} in progress. If you have run `git add`, "
                "`git checkout --merge FILE` brings it back. If the markers were committed, "
                "`memkit repair` keeps both sides, and so brings back what either side deleted."
            )
        return [
            self.output("cat-file", "blob", blob_of[stage].decode()) if stage in blob_of else None
            for stage in (b"1", b"2", b"3")
        ]

    def _names(self) -> Iterator[str]:
        """Yield the file's name, then its former names, latest first."""
        yield self.name
        commits = self.commits_on_head()
        yield from dict.fromkeys(c.name for c in reversed(commits) if c.name != self.name)

    def _lineage(self, tip: str | None, name: str) -> list[FileCommit]:
        if not tip:
            return []
        names = [name]
        log = self._log(tip, names)
        while former := next(self._former_names(log, names), None):
            names.append(former)
            log = self._log(tip, names)
        return _file_commits(log, names, self._below)

    def _below(self, name: str, file: str) -> str | None:
        """Return a file's path below a name, or None if it is no part of what is followed."""
        if not self.is_folder:
            return "" if file == name else None
        inside = file.removeprefix(prefix := _as_prefix(name))
        return inside if file.startswith(prefix) and self._follows(inside) else None

    def _log(self, tip: str, names: list[str]) -> list[Commit]:
        """Return every commit up to the tip, with its changes to these names."""
        entries = _LOG_ENTRY.findall(self.output(*_LOG, tip, "--", *names))
        return [_commit(*entry) for entry in entries]

    def _former_names(self, log: list[Commit], names: list[str]) -> Iterator[str]:
        """Yield the names, other than these, from which a commit moved the file or the folder."""
        for name in names:
            created = [(c, f) for c in log for f in c.created if self._below(name, f) is not None]
            # A folder can only have been moved here with its first file.
            for commit, file in created[:1] if self.is_folder else created:
                former = self._former_name(commit.hash, file) if commit.parents else None
                if former and self.is_folder:
                    former = former.removesuffix(f"/{self._below(name, file)}")
                    has_stayed = self.run("cat-file", "-e", f"{commit.hash}:{former}")
                    former = former if has_stayed.returncode else None
                if former and former not in names:
                    yield former

    def _not_tracked(self, revision: str | None) -> GitError:
        if revision and self.commits_on_head():
            return GitError(
                f"{shown(self.name)} does not exist at {quoted(revision)}. "
                "`memkit log` lists the commits that have it."
            )
        here = quoted(revision) if revision else "this branch"
        branches = self._branches()
        if not branches:
            return GitError(
                f"{shown(self.path)} is not tracked: no commit on {here} has it. "
                "Check the path, or `git add` and commit it."
            )
        return GitError(
            f"No commit on {here} has {shown(self.path)}, but it is in the history of "
            f"{quoted_listing(branches, 3)}. Pass that branch as `rev` (--rev), or switch to it."
        )

    def _branches(self) -> list[str]:
        """Return the branches on which a commit created the file, local ones first."""
        log = self.output(*_LOG, "--branches", "--remotes", "--", self.name)
        commits = (_commit(*entry) for entry in _LOG_ENTRY.findall(log))
        filters = [f"--contains={commit.hash}" for commit in commits if commit.created]
        if not filters:
            return []
        refs = ("--format=%(refname:lstrip=2)", "refs/heads", "refs/remotes")
        names = os.fsdecode(self.output("for-each-ref", *filters, *refs)).split()
        return [name for name in names if not name.endswith("/HEAD")]

    def _former_name(self, commit: str, name: str) -> str | None:
        """Return the source of git's rename, or else a deleted file with another extension."""
        changes = self.run("diff-tree", "-r", "-M", "-z", "--name-status", commit + "^", commit)
        stem = PurePosixPath(name).with_suffix("")
        sibling = None
        for entry in _DIFF_ENTRY.findall(changes.stdout):
            source, target, status, other = map(os.fsdecode, entry)
            if target == name:
                return source
            if status == "D" and PurePosixPath(other).with_suffix("") == stem:
                sibling = other
        return sibling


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


def _commit(
    hash_: bytes, parents: bytes, seconds: bytes, author: bytes, subject: bytes, raw: bytes
) -> Commit:
    changes = _CHANGE.findall(os.fsdecode(raw))
    return Commit(
        hash_.decode(),
        parents.decode().split(),
        datetime.fromtimestamp(int(seconds or 0), UTC),
        author.decode("utf-8", "replace"),
        subject.decode("utf-8", "replace"),
        changes={name: blob if mode.startswith("100") else None for mode, blob, _, name in changes},
        created=[name for _, _, status, name in changes if status == "A"],
    )


def _as_prefix(folder: str) -> str:
    return "" if folder == "." else f"{folder}/"


def _file_commits(
    log: Sequence[Commit], names: list[str], below: Callable[[str, str], str | None]
) -> list[FileCommit]:
    """Keep the commits that changed a file or a folder, or that joined separate changes to it.

    The log has every commit, parents first, with its changes to the name and to the former names.
    """
    versions: list[FileCommit] = []
    ancestry, mainline = Ancestry(), _first_parents(log)
    version_at: dict[str, int] = {}
    # For each commit, the files below each name. Commits share what they leave alone.
    files_at: dict[str, dict[str, dict[str, str]]] = {}

    def file_in(index: int) -> tuple[str, Mapping[str, str]] | None:
        if index != NO_VERSION and versions[index].files:
            return versions[index].name, versions[index].files
        return None

    for commit in log:
        files = files_at[commit.hash] = dict(files_at[commit.parents[0]]) if commit.parents else {}
        created = []
        for name in names if commit.changes else ():
            own = {p: b for f, b in commit.changes.items() if (p := below(name, f)) is not None}
            created += [name] if own and not files.get(name) else []
            files[name] = {p: blob for p, blob in (files.get(name, {}) | own).items() if blob}
        parents = tuple(version_at[parent] for parent in commit.parents) or (NO_VERSION,)
        # A former name counts only while the file has it, since another file may take it later.
        former = [versions[parent].name for parent in parents if parent != NO_VERSION]
        file = next(((n, files[n]) for n in (names[0], *former, *created) if files.get(n)), None)

        # A commit is left out if one parent has the same file and all the other parents' changes.
        # On the mainline that must be the first parent: a merge says when the mainline got a file.
        for parent in parents[:1] if commit.hash in mainline else parents:
            if file_in(parent) == file and all(ancestry.includes(parent, p) for p in parents):
                version_at[commit.hash] = parent
                break
        else:
            version_at[commit.hash] = len(versions)
            ancestry.add(len(versions), parents)
            path, blobs = file or (former[0], {})
            versions.append(FileCommit(commit, path, blobs, parents, commit.hash in mainline))
    return versions


def _first_parents(log: Sequence[Commit]) -> set[str]:
    chain = {commit.hash for commit in log[-1:]}
    for commit in reversed(log):
        if commit.hash in chain:
            chain.update(commit.parents[:1])
    return chain
