"""Paths that a memory mentions, and that its repository had and no longer has.

Asking git makes guessing needless: "TCP/IP", a file that is only planned and one in a submodule
were never in the repository. Lines that tell of the past are skipped, since they are still true:
dated logs, reports of work done, and what was written once the path had gone.
"""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from posixpath import basename
from typing import NamedTuple

from memkit.checks.finding import Finding
from memkit.errors import GitError, UsageError
from memkit.files.encodings import to_text
from memkit.files.git import Repository
from memkit.graph.graph import Graph
from memkit.graph.records import EntityFact, ObservationFact
from memkit.graph.source import HEADING_MARK, Place, body_of
from memkit.paths import PathLike, read_if_present, real_path, shown
from memkit.text.dates import date_in_text

# Brackets belong to a path only as in app/(shop)/[id].tsx.
_WORD = re.compile(r"(?:[\w./\\@+-]|\([\w-]+\)(?=/)|\[[\w.]+\](?=[/.]))+")
# Chinese and Japanese put no space around a path, and Claude Code puts an @ before one.
_ASCII_WORD = re.compile(_WORD.pattern, re.ASCII)
_AT_A_REVISION = re.compile(r"\bgit show \S+:\S+")
_DATE = re.compile(r"20\d\d[-_]?[01]\d[-_]?[0-3]\d")
_DIARY = re.compile(
    r"(?i)(?<![a-z])(?:changelog|retrospective|archive[d/]|handoff|session[-_ ](?:\d|log|summ)"
    r"|fix(?:es)?(?![a-z])|(?:progress|decisions|decision[-_]?log)\.md)"
)
_REPORTS_WORK = re.compile(
    r"(?i)[\W\d]*(?:x\W+)?(?:(?:\w+ )?(?:files?|fix(?:es)?|tests?) )?"
    r"(?:added|analy[sz]ed|applied|changed|completed|created|deleted|edited|fixed|implemented"
    r"|modified|produced|removed|reviewed|updated|(?:key|latest|recent) (?:changes|work))\b(?!-)"
)
_TELLS_OF_A_REMOVAL = re.compile(
    r"(?i)\b(?:deleted|removed|renamed|moved|migrated|replaced|formerly|previously|no longer)\b"
)
# Only exact renames are asked for. Finding others is slow, and fails in a partial clone.
_LOG = (
    *("log", "--diff-filter=ADR", "--find-renames=100%", "--name-status", "-z"),
    *("--no-rename-empty", "--no-color", "--no-show-signature", "--format=%x00%h"),
)
_COMMIT = re.compile(r"\0([0-9a-f]+)\0\n(.*?\0)(?=\0|\Z)", re.DOTALL)
_CHANGE = re.compile(r"A\0([^\0]+)\0|D\0([^\0]+)\0|R100\0([^\0]+)\0([^\0]+)\0")
_MOST_IN_A_FINDING = 10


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


def stale_paths(graph: Graph, root: PathLike | None) -> list[StalePath]:
    """Find the paths with a slash that have left `root`, or by default the memory's own project."""
    project = _project(graph, root)
    return list(_stale_in(graph, project)) if project else []


def findings(graph: Graph, root: PathLike | None) -> Iterator[Finding]:
    """Yield one finding for each note or entity, since one refactoring makes many paths stale."""
    try:
        project = _project(graph, root)
        paths = list(_stale_in(graph, project)) if project else []
    except GitError as error:
        if root is not None:
            raise
        fix = "Check in a full clone of the repository."
        yield Finding("stale-path", "info", None, graph.source.name, f"Not checked: {error}", fix)
        return
    if project and project.is_shallow:
        message = "The repository is a shallow clone, so paths that went earlier are not found."
        fix = "Run `git fetch --unshallow`."
        yield Finding("stale-path", "info", None, graph.source.name, message, fix)
    by_subject: defaultdict[str, dict[tuple[int, str], StalePath]] = defaultdict(dict)
    for stale in paths:
        subject, line = _subject_and_line(graph, stale)
        by_subject[subject].setdefault((line, stale.path), stale)
    for subject, found in by_subject.items():
        in_order = sorted(found.items())
        said = [_sentence(graph, line, stale) for (line, _), stale in in_order[:_MOST_IN_A_FINDING]]
        if rest := len(in_order) - len(said):
            said.append(f"And {rest:,} more.")
        fix = "Correct or delete each. `memkit review` lists them, and can correct what has moved."
        first = min(found)[0] or None
        yield Finding("stale-path", "warning", first, graph.mask(subject), " ".join(said), fix)


def with_new_places(text: str, moved: list[StalePath]) -> str:
    """Correct the paths in a text that have a new place."""
    places = {each.path: each.new_place for each in moved if each.new_place}

    def corrected(word: re.Match[str]) -> str:
        if (place := places.get(word[0])) is None:
            return word[0]
        return place.replace(" ", "%20") if text.endswith("](", 0, word.start()) else place

    paths = "|".join(map(re.escape, sorted(places, key=len, reverse=True)))
    whole = rf"(?<![A-Za-z0-9./\\+-])(?<![A-Za-z0-9]_)(?:{paths})(?![/\\+-]|[._]?[A-Za-z0-9])"
    return re.sub(f"{_AT_A_REVISION.pattern}|{whole}", corrected, text)


def _stale_in(graph: Graph, project: "_Project") -> Iterator[StalePath]:
    for name in graph.first_row:
        for text in (None, *dict.fromkeys(graph.observations_of(name))):
            found: dict[str, StalePath] = {}
            for word, line in _mentions(text) if text is not None else [(name, name)]:
                fate = project.fate_of(word)
                if fate and not _is_of_the_past(graph, project, name, text, line, fate[0]):
                    found[word] = StalePath(name, text, word, *fate)
            yield from found.values()


def _mentions(text: str) -> Iterator[tuple[str, str]]:
    """Yield each word that may be a path, with the line or heading that it stands in."""
    for line in text.replace(HEADING_MARK, "\n").split("\n"):
        if "/" in line or "\\" in line:
            said = _AT_A_REVISION.sub("", line)
            words = _WORD.findall(said) + [
                word.lstrip("@_").rstrip("_.") for word in _ASCII_WORD.findall(said)
            ]
            paths = dict.fromkeys(word for word in words if "/" in word or "\\" in word)
            yield from ((path.rstrip("."), line.strip()) for path in paths)


def _is_of_the_past(
    graph: Graph, project: "_Project", name: str, text: str | None, line: str, removal: str
) -> bool:
    place = _place(graph, name, text)
    title, text = f"{name} {place.file if place else ''}", text or ""
    *headings, body = text.split(HEADING_MARK)
    if _DATE.search(" ".join([title, *headings])) or _DIARY.search(title) or date_in_text(text):
        return True
    if any(_REPORTS_WORK.match(each) for each in (*headings, body, line)):
        return True
    file = _file(graph, place)
    if file and project.text_at("HEAD", file, graph.source.encoding):
        before = project.text_at(f"{removal}^", file, graph.source.encoding)
        in_json = (json.dumps(line, ensure_ascii=each)[1:-1] for each in (False, True))
        return not any(spelling in before for spelling in (line, *in_json))
    # Where git cannot say when a line was written, its words have to.
    return bool(_TELLS_OF_A_REMOVAL.search(text))


def _place(graph: Graph, name: str, text: str | None) -> Place | None:
    fact = EntityFact(name) if text is None else ObservationFact(name, text)
    return graph.source.places.of([fact])[0] if graph.source.places else None


def _file(graph: Graph, place: Place | None) -> Path | None:
    """Return the file that has a line, if it is one of text."""
    origin, places = graph.source.origin, graph.source.places
    if origin is None or (graph.source.store and not places):
        return None
    return origin.path / place.file if place and places and places.is_folder else origin.path


def _subject_and_line(graph: Graph, stale: StalePath) -> tuple[str, int]:
    """Return the note or the entity that has a path, and its line, which is 0 if unknown."""
    place = _place(graph, stale.entity, stale.text)
    if place is None:
        entity = graph.entity_records[graph.first_row[stale.entity]]
        return stale.entity, 0 if graph.source.places else entity.line or 0
    # A place is where a block starts. The path is further down in it, or in a heading above it.
    file = _file(graph, place)
    lines = ((file and read_if_present(file)) or b"").splitlines()
    numbers = [n for n, line in enumerate(lines, 1) if stale.path.encode() in line]
    if stale.path in body_of(stale.text or ""):
        return place.file, min((n for n in numbers if n >= place.line), default=place.line)
    return place.file, max((n for n in numbers if n <= place.line), default=place.line)


def _sentence(graph: Graph, line: int, stale: StalePath) -> str:
    where = f"Line {line}: commit" if line and graph.source.places else "Commit"
    old = graph.quoted(stale.path, 120)
    if stale.new_place:
        return f"{where} {stale.commit} moved {old}, now {graph.quoted(stale.new_place, 120)}."
    return f"{where} {stale.commit} removed {old}."


def _project(graph: Graph, root: PathLike | None) -> "_Project | None":
    return _own_project(graph) if root is None else _Project(root)


def _own_project(graph: Graph) -> "_Project | None":
    """Return the project that a Claude Code folder is named for, or the memory's repository."""
    if graph.source.origin is None:
        return None
    path = real_path(graph.source.origin.path)
    for folder in (path, *path.parents):
        if folder.match("projects/*/memory"):
            # On Windows the name starts with the project's drive, as in D--work-shop.
            drive = re.match(r"[A-Za-z](?=--)", folder.parent.name)
            start = Path(f"{drive[0]}:/" if drive else path.anchor)
            named = list(_folders_named(folder.parent.name, start))
            path = named[0] if len(named) == 1 else path
    try:
        top = Repository(path).top
    except GitError:
        return None
    return _Project(top)


def _folders_named(name: str, folder: Path) -> Iterator[Path]:
    """Claude Code names a project by its path, with a dash for all but letters and digits."""
    own = re.sub(r"[^A-Za-z0-9]", "-", str(folder))
    if own == name:
        yield folder
    elif name.startswith(own):
        with suppress(OSError):
            for child in folder.iterdir():
                yield from _folders_named(name, child)


class _Project:
    """The files and folders that a folder in git has, and those that it has lost."""

    def __init__(self, root: PathLike) -> None:
        self._root = real_path(root)
        if not self._root.is_dir():
            raise UsageError(f"{shown(root)} is not a folder. Give the project's folder as root.")
        self._git = git = Repository(root, offline=True)
        self.is_shallow = git.is_shallow
        # A word that is taken for a path starts after the colon of its drive.
        self._prefix = f"{self._root.as_posix()}/".removeprefix(self._root.drive)
        self._from_top = "" if self._root == git.top else f"{git.name}/"
        listed = os.fsdecode(git.output("ls-files", "-z", "--", git.name)).split("\0")
        self._files = {file.removeprefix(self._from_top) for file in listed}
        self._present = {path for file in self._files for path in _with_folders(file)}
        self._ignored: dict[str, bool] = {}
        self._texts: dict[str, str] = {}
        self._removed_by: dict[str, str] = {}
        self._moved_to: defaultdict[str, set[str]] = defaultdict(set)
        log = git.output(*_LOG, f"--relative={self._from_top}") if git.resolve("HEAD") else b""
        for commit, changes in _COMMIT.findall(os.fsdecode(log)):
            for old, new in _removals(changes).items():
                for path in _with_folders(old):
                    # The log starts with the latest commit, and only a path's last removal counts.
                    is_last = self._removed_by.setdefault(path, commit) == commit
                    if is_last and new and new.endswith(inside := old.removeprefix(path)):
                        self._moved_to[path].add(new.removesuffix(inside))
        self._by_name: defaultdict[str, list[str]] = defaultdict(list)
        for path in self._present | self._removed_by.keys():
            self._by_name[basename(path)].append(path)

    def fate_of(self, written: str) -> tuple[str, str | None] | None:
        """Return the commit that removed a path, and its new place. None if it is not stale."""
        written = written.replace("\\", "/")
        path = re.sub(r"\A(?:\.\.?/)+", "", written.removeprefix(self._prefix)).rstrip("/")
        # A lone name such as "routes/" may be in any folder.
        if "/" not in path:
            return None
        before, _, after = written.rpartition(path)
        whole = path
        # Notes often give only a path's end. Without a dot or a last slash, it may be two words.
        if path not in self._removed_by and not before and (after or "." in basename(path)):
            fits = [p for p in self._by_name[basename(path)] if f"/{p}".endswith(f"/{path}")]
            whole = fits[0] if len(fits) == 1 else path
        if whole not in self._removed_by or self._has(whole) or self._is_ignored(whole + after):
            return None
        place = self._new_place(whole)
        if place and whole != path and "/" in (end := place.removeprefix(whole.removesuffix(path))):
            place = end
        return self._removed_by[whole], place and before + place + after

    def text_at(self, revision: str, file: Path, encoding: str | None) -> str:
        """Return what a file said at a commit, or nothing if the repository did not have it."""
        if not file.is_relative_to(self._git.top):
            return ""
        name = f"{revision}:{file.relative_to(self._git.top).as_posix()}"
        if name not in self._texts:
            data = self._git.run("cat-file", "blob", name).stdout
            self._texts[name] = to_text(data, encoding)[0]
        return self._texts[name]

    def _has(self, path: str) -> bool:
        """What is inside a link or a submodule cannot be known, so it counts as there."""
        is_inside = not self._files.isdisjoint(_with_folders(path))
        return is_inside or path in self._present or os.path.lexists(self._root / path)

    def _is_ignored(self, path: str) -> bool:
        """A file that git now ignores may be in other clones."""
        if path not in self._ignored:
            self._ignored[path] = self._git.ignores(self._from_top + path)
        return self._ignored[path]

    def _new_place(self, path: str) -> str | None:
        seen = set()
        while path not in seen and len(self._moved_to[path]) == 1:
            seen.add(path)
            (path,) = self._moved_to[path]
            if self._has(path):
                return path
        return None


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
