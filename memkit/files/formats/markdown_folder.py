"""Which paths are Markdown memories, and which files of a folder are its notes.

Every `load` asks this module, so it stands apart from the parsers, which are slow to import.
"""

import os
import re
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from memkit.errors import FormatError
from memkit.graph.agents import INDEX, UNKNOWN, Agent, agent_of
from memkit.paths import Limits, exceeded, first_bytes, is_same_file, real_path, shown

SUFFIXES = (".md", ".markdown")
_INSTALLED_PACKAGES = {"node_modules", "site-packages"}
_NOTES_TO_RECOGNISE = 20
_OPENS_AS_JSON = re.compile(rb'[\x80-\xff]{0,3}\s*(?:```\w*\s*)?(?:\[\s*)?\{\s*(?:"|\Z)')
_NAMED_IN_FRONT_MATTER = re.compile(
    rb"[\x80-\xff]{0,3}---\s*\n(?:.*\n){0,50}?(?:(?:name|permalink|type): |source: memkit)"
)


class Listing(NamedTuple):
    """A folder's contents, as paths from its top."""

    notes: list[str]
    other_files: list[str]
    #: Symbolic links, pipes, and folders that could not be opened, each with the reason.
    unopened: dict[str, str]


def is_note(path: Path, head: bytes) -> bool:
    """Any text is valid Markdown, so the suffix has to say so. JSON stays JSON under any name."""
    if path.suffix.lower() not in SUFFIXES or not path.is_file():
        return False
    text = head.replace(b"\0", b"")
    lines = [line for line in text.splitlines() if line.strip()]
    records = sum(line.startswith(b'{"') for line in lines)
    is_json = _OPENS_AS_JSON.match(text) or (records and 2 * records >= len(lines))
    return not is_json or bool(_NAMED_IN_FRONT_MATTER.match(text))


def has_notes(path: Path, head: bytes = b"") -> bool:
    """Beside JSON files, which may be the memory, a README is not enough."""
    if not path.is_dir():
        return False
    entries = islice(_walk(path, {}), Limits().folder_files)
    notes = (file for file, entry in entries if _is_a_notes_entry(entry))
    is_an_agents = not any(path.glob("*memory*.json*")) and agent_at(path) is not UNKNOWN
    if is_an_agents or (path / INDEX).is_file() or not any(path.glob("*.json*")):
        return any(notes)
    heads = (first_bytes(path / file, 2**12) or b"" for file in islice(notes, _NOTES_TO_RECOGNISE))
    return any(_NAMED_IN_FRONT_MATTER.match(head.replace(b"\0", b"")) for head in heads)


def agent_at(folder: Path, files: Collection[str] | None = None) -> Agent:
    """Tell whose a folder is. Without `files`, it looks at those near the top."""
    if files is None:
        near = (file for pattern in ("*.md", "memory/*.md") for file in folder.glob(pattern))
        files = [file.relative_to(folder).as_posix() for file in near]
    return agent_of(real_path(folder), files)


def list_folder(folder: Path, limits: Limits) -> Listing:
    """List a folder without opening a file, or raise FormatError if it cannot be a memory."""
    if is_same_file(folder, Path.home()):
        raise not_a_memory("It is your home folder", folder)
    listing = Listing([], [], {})
    size, agent = 0, agent_at(folder)
    for number, (file, entry) in enumerate(_walk(folder, listing.unopened), 1):
        if number > limits.folder_files:
            raise exceeded("The number of files in the folder", limits, "folder_files")
        if entry.name in _INSTALLED_PACKAGES and agent.only is None:
            raise not_a_memory(f"It has installed packages in {shown(file)}", folder)
        if entry.is_symlink() and agent.is_note(file):
            listing.unopened[file] = "It is a symbolic link, which memkit does not follow."
        elif _is_a_notes_entry(entry) and agent.is_note(file):
            listing.notes.append(file)
            with suppress(OSError):
                size += entry.stat().st_size
        elif entry.is_dir():
            continue
        elif entry.name.lower().endswith(SUFFIXES) and agent.is_note(file):
            listing.unopened[file] = "It is not an ordinary file."
        else:
            listing.other_files.append(file)
    require_within(size, limits)
    listing.notes.sort(key=lambda file: (file != INDEX, file))
    listing.other_files.sort()
    return listing


def is_hidden(file: str) -> bool:
    return "/." in f"/{file}"


def require_within(size: int, limits: Limits) -> None:
    for field in ("markdown_bytes", "file_bytes"):
        if size > getattr(limits, field):
            raise exceeded(f"The size of the Markdown, {size:,} bytes,", limits, field)


def not_a_memory(reason: str, folder: Path) -> FormatError:
    inside = (index.parent for top in ("", ".claude/") for index in folder.glob(f"{top}*/{INDEX}"))
    likely = next(inside, None)
    hint = f"such as {shown(likely)}" if likely else "which memkit.find() may list"
    return FormatError(
        f"{reason}, so it is not taken for a memory. Name the notes' folder, {hint}."
    )


def _is_a_notes_entry(entry: os.DirEntry[str]) -> bool:
    return entry.name.lower().endswith(SUFFIXES) and entry.is_file(follow_symlinks=False)


def _walk(top: Path, unopened: dict[str, str]) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Go breadth first, past hidden names such as .git, and into no link or installed package."""
    waiting = deque([""])
    while waiting:
        prefix = waiting.popleft()
        try:
            with os.scandir(top / prefix) as entries:
                for entry in entries:
                    if entry.name.startswith("."):
                        continue
                    yield prefix + entry.name, entry
                    is_folder = entry.is_dir(follow_symlinks=False)
                    if is_folder and entry.name not in _INSTALLED_PACKAGES:
                        waiting.append(f"{prefix}{entry.name}/")
        except OSError as error:
            unopened[prefix] = f"It cannot be opened: {error.strerror}."
