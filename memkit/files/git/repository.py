"""A file's past, read from git. Nothing here writes, and no input can become an option."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import PurePosixPath
from typing import NamedTuple

from memkit.errors import GitError
from memkit.files.paths import PathLike, real_path, shown
from memkit.text.words import last_lines, quoted

# Spelled out in full, so that a user's configuration cannot change what is parsed.
_LOG = (
    *("log", "--first-parent", "--diff-merges=first-parent", "--root", "--raw", "-z"),
    *("--no-abbrev", "--no-renames", "--no-follow", "--no-color", "--no-show-signature"),
    *("--no-notes", "--encoding=UTF-8", "--format=%H%x00%at%x00%aN%x00%s"),
)
_LOG_ENTRY = re.compile(
    rb"([0-9a-f]{40,64})\0(-?\d*)\0([^\0]*)\0([^\0]*)\0\n:\d+ \d+ \w+ (\w+) (\w)\0"
)
_DIFF_ENTRY = re.compile(rb"R\d+\0([^\0]*)\0([^\0]*)\0|([A-Z])\0([^\0]*)\0")
_STAGE_ENTRY = re.compile(rb"(?:^|\0)\d+ (\w+) ([123])\t")
# A hook sets these for its own repository, which need not be the file's.
_FOREIGN_SETTINGS = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_GLOB_PATHSPECS"}


class Commit(NamedTuple):
    hash: str
    date: datetime
    author: str
    subject: str
    #: The file's name at the time, from the top of the repository.
    name: str
    #: None where the commit deleted the file.
    blob: str | None


class TrackedFile:
    def __init__(self, path: PathLike) -> None:
        self.path = real_path(path)
        if self.path.is_dir():
            raise GitError(f"{shown(path)} is a folder. Name the memory file.")
        git = shutil.which("git")
        if git is None:
            raise GitError("git is not on PATH. Install it, or pass a list of backups to history.")
        self._git = git
        self._env = {k: v for k, v in os.environ.items() if k not in _FOREIGN_SETTINGS}
        self._env |= {"GIT_LITERAL_PATHSPECS": "1", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}
        self._top = next(folder for folder in self.path.parents if folder.is_dir())
        found = self._run("rev-parse", "--show-toplevel")
        if found.returncode:
            said = "" if b"not a git" in found.stderr else f" git said:\n{last_lines(found.stderr)}"
            raise GitError(
                f"{shown(self.path)} is not in a git repository. Commit it to one, or pass a list "
                f"of backups to history.{said}"
            )
        self._top = real_path(os.fsdecode(found.stdout.removesuffix(b"\n")))
        self._name = self.path.relative_to(self._top).as_posix()

    def commits(self, revision: str | None = None) -> list[Commit]:
        """Those that touched the file, oldest first, along first parents and across renames."""
        commits: list[Commit] = []
        start, name = self.commit_of(revision) if revision else self.resolve("HEAD"), self._name
        while start:
            log, start = self._output(*_LOG, start, "--", name), None
            for hash_, seconds, author, subject, blob, status in _LOG_ENTRY.findall(log):
                date = datetime.fromtimestamp(int(seconds or 0), UTC)
                kept = None if status == b"D" else blob.decode()
                who, what = (text.decode("utf-8", "replace") for text in (author, subject))
                commits.append(Commit(hash_.decode(), date, who, what, name, kept))
                if status == b"A" and (former := self._former_name(hash_.decode(), name)):
                    start, name = hash_.decode() + "^", former
                    break
        if not commits:
            branch = quoted(revision) if revision else "this branch"
            raise GitError(
                f"{shown(self.path)} is not tracked: no commit on {branch} has it. "
                "Check the path, or `git add` and commit it."
            )
        return commits[::-1]

    def commit_of(self, revision: str) -> str:
        """Return the hash that a revision stands for, or raise GitError."""
        commit = self.resolve(revision)
        if commit is None:
            raise GitError(
                f"Unknown revision {quoted(str(revision))} in {shown(self._top)}. "
                "Use a hash, a branch, a tag or the like of HEAD~3; `memkit log` lists the commits."
            )
        return commit

    def reachable_from(self, revision: str) -> set[str]:
        return set(self._output("rev-list", self.commit_of(revision)).decode().split())

    def at(self, revision: str) -> bytes:
        commit = self.commit_of(revision)
        for name in self._names():
            found = self._run("cat-file", "blob", f"{commit}:{name}")
            if found.returncode == 0:
                return found.stdout
        raise GitError(
            f"{shown(self._name)} does not exist at {quoted(revision)}. "
            "`memkit log` lists the commits that have it."
        )

    def stages(self) -> list[bytes | None]:
        """Return the base, our side and their side of a merge in progress. None is no file."""
        entries = self._output("ls-files", "--unmerged", "-z", "--", self._name)
        blob_of = {stage: blob for blob, stage in _STAGE_ENTRY.findall(entries)}
        if not blob_of:
            raise GitError(
                f"git has no merge of {shown(self.path)} in progress. If you have run `git add`, "
                "`git checkout --merge FILE` brings it back. If the markers were committed, "
                "`memkit repair` keeps both sides, and so brings back what either side deleted."
            )
        return [
            self._output("cat-file", "blob", blob_of[stage].decode()) if stage in blob_of else None
            for stage in (b"1", b"2", b"3")
        ]

    def blobs(self, ids: Iterable[str]) -> Iterator[bytes]:
        """Yield the contents of each blob, from one git process."""
        with subprocess.Popen(
            [self._git, "cat-file", "--batch"],
            cwd=self._top,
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
                    raise GitError(f"{shown(self._top)} lacks the object {blob}. Run `git fetch`.")
                yield git.stdout.read(int(header[2]) + 1)[:-1]

    def _names(self) -> Iterator[str]:
        yield self._name
        yield from dict.fromkeys(c.name for c in reversed(self.commits()) if c.name != self._name)

    def resolve(self, revision: str) -> str | None:
        if not isinstance(revision, str) or revision.startswith("-") or "\0" in revision:
            return None
        found = self._run(
            "rev-parse", "--verify", "--quiet", "--end-of-options", revision + "^{commit}"
        )
        return found.stdout.decode().strip() if found.returncode == 0 else None

    def _former_name(self, commit: str, name: str) -> str | None:
        """What git takes for a rename, or else a deleted file that differs only in its ending."""
        changes = self._run("diff-tree", "-r", "-M", "-z", "--name-status", commit + "^", commit)
        stem = PurePosixPath(name).with_suffix("")
        sibling = None
        for entry in _DIFF_ENTRY.findall(changes.stdout):
            source, target, status, other = map(os.fsdecode, entry)
            if target == name:
                return source
            if status == "D" and PurePosixPath(other).with_suffix("") == stem:
                sibling = other
        return sibling

    def _run(self, *arguments: str) -> subprocess.CompletedProcess[bytes]:
        return subprocess.run(
            [self._git, *arguments],
            cwd=self._top,
            env=self._env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )

    def _output(self, *arguments: str) -> bytes:
        done = self._run(*arguments)
        if done.returncode:
            raise GitError(
                f"git {arguments[0]} failed in {shown(self._top)}; memkit needs git 2.31 or later. "
                f"It said:\n{last_lines(done.stderr)}"
            )
        return done.stdout
