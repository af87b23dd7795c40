"""The file paths in a memory, and proposals about those that are gone from the project.

Only a name or a whole labelled value counts as a path. One inside a sentence may be true history.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from memkit.checks.drift import is_replaced
from memkit.editing.review import actions
from memkit.editing.review.actions import Action, Proposal, records_of
from memkit.errors import UsageError
from memkit.graph.graph import Graph
from memkit.paths import PathLike, real_path, shown
from memkit.text.wording import count
from memkit.text.words import labelled_value

_NOT_THE_PROJECT = {".git", ".venv", "venv", "node_modules", "__pycache__"}
_PATH = re.compile(r"(?:[A-Za-z]:)?[\w./()\[\]+-]+")
_FILE_NAME = re.compile(r".*\w\.[a-z][a-z0-9]{0,5}")
# Such a path is a web address or a module's name, or it leads out of the project.
_ELSEWHERE = re.compile(r"[\w-]+(?:\.[\w-]+)+/|\.\./|.*\.\.\.")
_FILE_TYPE = re.compile(r"(?i)(?:.*[ _-])?(?:file|script|directory|folder)")
# Many folders have a file of such a name, so finding one elsewhere does not show a move.
_COMMON_STEMS = {"index", "main", "__init__", "mod", "utils", "types", "config", "readme", "page"}
_OWN_PLACE = re.compile(
    r"(?i)(?:(?:file ?path|file|path|location|source)\s*:|(?:located|defined|lives) (?:at|in):?)"
    r"\s*`?(\S+?)`?\.?"
)
_ONE_WORD = re.compile(r"`?(\S+?)`?\.?")
# After such a label, a path is expected to be absent.
_ABOUT_ABSENCE = re.compile(r"\b(?:deleted|removed|old|former|previous|from|planned|output)")


def own_paths(observations: list[str]) -> set[str]:
    """Return the paths of the entity itself, as in "Located at: src/a.py"."""
    places = filter(None, map(_OWN_PLACE.fullmatch, observations))
    return {found[1] for found in places if re.search(r"[./\\]", found[1])}


def _place_in(text: str) -> str | None:
    """Return what may be a path after any label, as in "Tests: tests/a.py"."""
    label, value = labelled_value(text) or ("", "")
    found = _ONE_WORD.fullmatch(value)
    if not found or is_replaced(label) or _ABOUT_ABSENCE.search(label):
        found = _OWN_PLACE.fullmatch(text)
    return found[1] if found else None


class Project:
    """The files and folders under a root."""

    def __init__(self, root: PathLike) -> None:
        self.root = real_path(root)
        if not self.root.is_dir():
            raise UsageError(f"{shown(root)} is not a folder. Give the project's folder as root.")
        self.paths_named: defaultdict[str, list[str]] = defaultdict(list)
        for folder, folders, files in os.walk(self.root):
            folders[:] = [name for name in folders if name not in _NOT_THE_PROJECT]
            inside = Path(folder).relative_to(self.root)
            for name in folders + files:
                self.paths_named[name.lower()].append((inside / name).as_posix())
        self._empty_submodules = [p for p in _submodules(self.root) if not any(p.glob("*"))]

    def path_in(self, text: str, is_a_file: bool) -> str | None:
        """Return the text as a path from the root, or None if it is not plainly one."""
        text = text.replace("\\", "/").removeprefix(self.root.as_posix() + "/").removeprefix("./")
        if not _PATH.fullmatch(text) or _ELSEWHERE.match(text) or re.match("/|.:", text):
            return None
        first, slash, _ = text.partition("/")
        if first in _NOT_THE_PROJECT:
            return None
        # One sign of a path is not enough: TCP/IP has a slash, and Node.js an extension.
        signs = [slash, _FILE_NAME.fullmatch(text), is_a_file or text.endswith("/")]
        signs.append(slash and os.path.isdir(self.root / first))  # noqa: PTH112
        return text.rstrip("/") if sum(map(bool, signs)) > 1 else None

    def has(self, path: str) -> bool:
        """A memory may give a path from a subfolder, or a module's path with no ending."""
        wanted = PurePosixPath(path.lower())
        if any(
            f"/{p.lower()}".endswith(f"/{wanted}") for p in self.paths_named.get(wanted.name, ())
        ):
            return True
        full = self.root / path
        siblings = full.parent.iterdir() if not wanted.suffix and full.parent.is_dir() else ()
        return os.path.lexists(full) or any(sibling.stem == full.name for sibling in siblings)

    def may_hide(self, path: str) -> bool:
        """Whether the path may be in a submodule that is not checked out."""
        if any((self.root / path).is_relative_to(folder) for folder in self._empty_submodules):
            return True
        # A path that does not start at the root may start inside any of them.
        return bool(self._empty_submodules) and not (self.root / path.partition("/")[0]).exists()

    def new_place_of(self, path: str) -> str | None:
        file = PurePosixPath(path.lower())
        places = self.paths_named.get(file.name, [])
        is_distinctive = len(places) == 1 and file.suffix and file.stem not in _COMMON_STEMS
        return places[0] if is_distinctive else None


def _submodules(root: Path) -> list[Path]:
    file = root / ".gitmodules"
    text = file.read_text(encoding="utf-8", errors="replace") if file.is_file() else ""
    return [root / path for path in re.findall(r"(?m)^\s*path\s*=\s*(.*\S)", text)]


def proposals(graph: Graph, root: PathLike) -> list[Proposal]:
    project = Project(root)
    mentions = [m for m in _mentions(graph, project) if not project.may_hide(m[2])]
    gone = [mention for mention in mentions if not project.has(mention[2])]
    tops = {path.partition("/")[0].lower() for _, _, path in mentions}
    if len(gone) == len(mentions) >= 5 and tops.isdisjoint(project.paths_named):
        raise UsageError(
            f"None of the memory's {len(gone):,} paths, such as {graph.quoted(gone[0][2])}, "
            f"is under {shown(root)}. "
            "Give the folder of the project that the memory is about as root."
        )
    stale_names = {name for name, text, _ in gone if text is None}
    return [
        _proposal(graph, project, name, text, path)
        for name, text, path in gone
        if text is None or name not in stale_names
    ]


def _mentions(graph: Graph, project: Project) -> Iterator[tuple[str, str | None, str]]:
    """Yield an entity, its observation or None for its name, and the path that this gives."""
    for name in graph.first_row:
        if path := project.path_in(name, bool(_FILE_TYPE.fullmatch(graph.type_of(name) or ""))):
            yield name, None, path
        for text in dict.fromkeys(graph.observations_of(name)):
            found = _place_in(text)
            if found and (path := project.path_in(found, text.lower().startswith("file"))):
                yield name, text, path


def _proposal(graph: Graph, project: Project, name: str, text: str | None, path: str) -> Proposal:
    evidence = f"The project has no {graph.quoted(path, 120)}."
    if moved_to := project.new_place_of(path):
        evidence += f" It has {graph.quoted(moved_to, 120)}."
    if text is not None:
        action, loss = Action(actions.DROP_IN, (text,), (name,)), "the record of where it was"
    elif moved_to:
        action = Action(actions.MERGE, (name,), (moved_to,))
        loss = "the old path as a name, though its facts move to the new one"
    else:
        facts = count(len(graph.observations_of(name)), "observation")
        action = Action(actions.DELETE, (name,))
        loss = f"the entity, with {facts} and {count(graph.degree(name), 'relation')}"
    records = records_of(graph, list(dict.fromkeys([name, *action.others])))
    return Proposal("stale", name, evidence, action, records, loss)
