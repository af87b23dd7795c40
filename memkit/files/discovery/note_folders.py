"""Where Claude Code and basic-memory keep their folders of Markdown notes."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from memkit.files.stores.markdown.folder import has_notes
from memkit.graph.source import INDEX
from memkit.paths import as_path, real_path


class NoteFolder(NamedTuple):
    client: str
    #: The file of settings that names the folder, if one does.
    config: Path | None
    path: Path


def note_folders(project_folders: list[Path]) -> list[NoteFolder]:
    found: dict[Path, NoteFolder] = {}
    for folder in (*_claude_code(project_folders), *_basic_memory(), *_in(project_folders)):
        # A path that the operating system rejects cannot be a memory.
        with suppress(OSError, ValueError):
            if has_notes(folder.path):
                found.setdefault(real_path(folder.path), folder)
    return list(found.values())


def _claude_code(project_folders: list[Path]) -> Iterator[NoteFolder]:
    home = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    for base in (home, *(folder / ".claude" for folder in project_folders)):
        for config in (base / "settings.json", base / "settings.local.json"):
            yield from _named("Claude Code", config, _setting(config, "autoMemoryDirectory"))
        for path in sorted(base.glob("agent-memory*/*")):
            yield NoteFolder("Claude Code", None, path)
    for path in sorted(home.glob("projects/*/memory")):
        yield NoteFolder("Claude Code", None, path)


def _basic_memory() -> Iterator[NoteFolder]:
    settings = os.environ.get("BASIC_MEMORY_CONFIG_DIR") or Path.home() / ".basic-memory"
    projects = _setting(config := Path(settings, "config.json"), "projects")
    for project in projects.values() if isinstance(projects, dict) else ():
        # Older releases store the path alone.
        path = project.get("path") if isinstance(project, dict) else project
        yield from _named("basic-memory", config, path)
    if not projects:
        yield from _named("basic-memory", None, os.getenv("BASIC_MEMORY_HOME") or "~/basic-memory")


def _in(project_folders: list[Path]) -> Iterator[NoteFolder]:
    for folder in project_folders:
        for pattern in (f"memory/{INDEX}", f".*/memory/{INDEX}", f".memory/{INDEX}"):
            yield from (NoteFolder("project", None, i.parent) for i in sorted(folder.glob(pattern)))


def _named(client: str, config: Path | None, path: object) -> Iterator[NoteFolder]:
    if isinstance(path, str) and "\0" not in path and as_path(path).is_absolute():
        yield NoteFolder(client, config, as_path(path))


def _setting(config: Path, key: str) -> Any:
    with suppress(OSError, ValueError, RecursionError, AttributeError):
        return json.loads(config.read_bytes()).get(key) if config.is_file() else None
    return None
