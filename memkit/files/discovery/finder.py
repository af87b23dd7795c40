"""`find`: the memories on this machine, and the entries that would mend their traps."""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, NamedTuple

from memkit.errors import FormatError, MissingFileError, UsageError
from memkit.files.discovery.configs import (
    BrokenConfig,
    NoteFolder,
    ServerEntry,
    config_files,
    note_folders,
    servers_in,
)
from memkit.files.discovery.launch import (
    Location,
    Package,
    in_npx_caches,
    is_unfilled,
    locate,
    reference,
)
from memkit.files.discovery.shell import PATH_VARIABLE
from memkit.files.formats.markdown_folder import list_folder
from memkit.graph.records import Json
from memkit.paths import (
    DEFAULT_LIMITS,
    PathLike,
    as_path,
    first_bytes,
    is_same_file,
    real_path,
    shown,
)
from memkit.system import command_line
from memkit.text.wording import count
from memkit.tools.releases import PACKAGE

if TYPE_CHECKING:
    import pandas as pd

_IN_A_FOLDER = ("memory*", "*[-_.]memory.json*", "*/memory*", ".memory/*", ".*/memory/memory*")
_UNFOLLOWED = ("unresolved", "broken-config")
_LOOKS_LIKE_ONE = re.compile(rb'"(?:entityType|entity_type|entities|observations|_aim)"|\A\s*\Z')


class Candidate(NamedTuple):
    client: str
    config: str | None
    path: str | None
    exists: bool
    release: str | None
    size: int | None
    modified: datetime | None
    traps: str
    advice: str
    fix: str | None = None
    join: str | None = None
    serve: str | None = None


def find(project: PathLike | None = None) -> pd.DataFrame:
    """List the memory files on this machine, and the traps in how each is configured.

    It reads MEMORY_FILE_PATH, MCP clients' configurations, the project's folder and npx's cache.
    Last come the folders of Markdown notes that agents such as Claude Code and Serena keep, which
    `load` reads only if you name them. It writes nothing and runs nothing.

    Parameters
    ----------
    project : path, optional
        The project's folder; by default the current one.

    Returns
    -------
    pandas.DataFrame
        Columns: client, config, path, exists, release, size, modified, traps, advice, fix, join,
        serve. `path` is the one that the server really uses. `fix` is the corrected entry, in the
        client's own syntax, and `join` the command that gathers the old copies into its place.
        `serve` is the entry for `memkit serve`. All three are missing where it is not known which
        file holds the memory.

    Examples
    --------
    >>> import memkit
    >>> _ = memkit.save(memkit.example(), "memory.jsonl")
    >>> memkit.find()[["client", "exists"]].values.tolist()
    [['project', True]]
    """
    from memkit.graph.tables import DATE, INTEGER, TEXT, from_rows, prose

    dtypes = {"exists": bool, "size": INTEGER, "modified": DATE}
    columns = {name: dtypes.get(name, TEXT) for name in Candidate._fields}
    return prose(from_rows(candidates(project), **columns), "memory location")


def candidates(project: PathLike | None) -> list[Candidate]:
    """Give the rows of `find`, without importing pandas."""
    folders = _project_folders(project)
    return [*_files(folders), *map(_folder_candidate, note_folders(folders))]


def the_only_file() -> Path:
    """Return the memory that a user who names none must mean, or say what there is."""
    found = _files(_project_folders(None))
    files = {real_path(c.path): c for c in reversed(found) if c.path and c.exists}
    doubts = [c for c in found if _may_be_elsewhere(c, [*files.values()])]
    is_named = any(c.client == PATH_VARIABLE for c in files.values())
    if len(files) == 1 and (is_named or not doubts):
        return next(iter(files))
    if len(files) == 1:
        raise UsageError(
            f"Found {shown(next(iter(files)))}, but {doubts[0].client} may keep its memory "
            f"elsewhere: {doubts[0].advice or 'its file does not exist yet.'} "
            "Name the file you mean; `memkit find` lists what was found."
        )
    if files:
        lines = [f"  {shown(path)} ({c.client}, {c.size:,} bytes)" for path, c in files.items()]
        header = f"Found {count(len(files), 'memory file')}. Name the one you mean:"
        raise UsageError("\n".join([header, *reversed(lines)]))
    lines = [f"  {c.client}: {shown(c.path or c.config or '')} {c.advice}".rstrip() for c in found]
    header = "No memory file was found. Name one, or set MEMORY_FILE_PATH."
    if lines:
        header += " These were looked at:"
    if folders := note_folders(_project_folders(None)):
        lines.append("These folders of notes can be named:")
        lines += [f"  {shown(folder.path)} ({folder.client})" for folder in folders]
    raise MissingFileError("\n".join([header, *lines]))


def _may_be_elsewhere(row: Candidate, files: list[Candidate]) -> bool:
    traps = row.traps.split(", ")
    if not row.config or {"disabled", "broken-config"}.intersection(traps):
        return False
    only_strays = all(file.client == "npx cache" for file in files)
    if "remote" in traps:
        return only_strays
    return row.path is None or "unresolved" in traps or only_strays


class _Found(NamedTuple):
    row: Candidate
    place: Location
    entry: ServerEntry | None = None


def _files(folders: list[Path]) -> list[Candidate]:
    cached = in_npx_caches()
    configured = list(_configured(folders, cached))
    claimed = {real_path(f.row.path) for f in configured if f.row.path and f.row.exists}
    is_unsure = any(trap in _UNFOLLOWED for found in configured for trap in found.place.traps)
    strays = [
        ("project", Location(file)) for folder in folders for file in _memory_files_in(folder)
    ]
    strays += [("mcp-knowledge-graph", Location(f)) for f in Path.home().glob(".aim/memory*.jsonl")]
    traps = "unclaimed" if is_unsure else "stranded", "in-package"
    strays += [
        ("npx cache", Location(file, package.version, traps))
        for package in cached
        for file in sorted(package.dist.rglob("*.json*"))
    ]
    others = []
    for client, place in strays:
        if place.path and (path := real_path(place.path)) not in claimed:
            claimed.add(path)
            others.append(_candidate(client, None, place))
    stranded = [Path(row.path) for row in others if row.path and "stranded" in row.traps]
    return [_with_corrections(found, stranded) for found in configured] + others


def _configured(folders: list[Path], cached: list[Package]) -> Iterator[_Found]:
    if value := os.environ.get(PATH_VARIABLE):
        trap = "tilde" if value[0] == "~" else None if Path(value).is_absolute() else "relative"
        place = Location(as_path(value).absolute(), traps=(trap,) if trap else ())
        # The reference server reads such a value differently, and may have written there.
        inside = [p for p in reference(value, cached) if trap and p.path and p.path.is_file()]
        places = inside if inside and not as_path(value).is_file() else [place, *inside]
        for each in places:
            yield _Found(_candidate(PATH_VARIABLE, None, each), each)
    for config in config_files(folders):
        try:
            listed = list(servers_in(config))
        except BrokenConfig as reason:
            place = Location(None, traps=("broken-config",))
            row = _candidate(config.client.name, config.path, place)
            yield _Found(row._replace(advice=f"{reason} {row.advice}"), place)
            continue
        for entry in listed:
            # A path that the operating system rejects cannot be a memory file.
            with suppress(OSError, ValueError):
                for place in locate(entry, cached):
                    yield _Found(_candidate(config.client.name, config.path, place), place, entry)


def _candidate(client: str, config: Path | None, place: Location) -> Candidate:
    size = modified = None
    with suppress(OSError, ValueError):
        if place.path and place.path.is_file():
            status = place.path.stat()
            size, modified = status.st_size, datetime.fromtimestamp(status.st_mtime, UTC)
    return Candidate(
        client,
        str(config) if config else None,
        os.path.normpath(place.path) if place.path else None,
        size is not None,
        place.release,
        size,
        modified,
        ", ".join(place.traps),
        place.advice(),
    )


def _folder_candidate(folder: NoteFolder) -> Candidate:
    """A folder's size is that of its notes, and its time that of the newest."""
    row = _candidate(folder.client, folder.config, Location(folder.path))
    try:
        notes = [(folder.path / f).stat() for f in list_folder(folder.path, DEFAULT_LIMITS).notes]
        newest = datetime.fromtimestamp(max(note.st_mtime for note in notes), UTC)
    except (FormatError, OSError, ValueError) as error:
        return row._replace(exists=True, traps="unreadable-folder", advice=str(error))
    return row._replace(exists=True, size=sum(note.st_size for note in notes), modified=newest)


def _project_folders(project: PathLike | None) -> list[Path]:
    """The folder and, inside a git repository, those above it up to the top."""
    start = as_path(project or ".").absolute()
    if not start.is_dir():
        raise UsageError(f"{shown(start)} is not a folder. Name the project's folder.")
    chain = [start, *start.parents]
    top = next((i for i, folder in enumerate(chain) if os.access(folder / ".git", os.F_OK)), 0)
    return chain[: top + 1]


def _memory_files_in(folder: Path) -> Iterator[Path]:
    for pattern in _IN_A_FOLDER:
        for file in sorted(folder.glob(pattern)):
            head = first_bytes(file, 2**16) if file.suffix in (".json", ".jsonl") else None
            if head and _LOOKS_LIKE_ONE.search(head.replace(b"\0", b"")):
                yield file


def _with_corrections(found: _Found, stranded: list[Path]) -> Candidate:
    """Add entries to paste into the configuration, and the command that gathers the old copies.

    That is done only if the memory's file is known: otherwise a new entry would strand it. An entry
    is built anew and not copied, so that none of the user's other variables is ever shown.
    """
    row, place, entry = found
    if entry is None or not (place.package or place.image) or not place.is_accounted_for:
        return row
    copies = [Path(row.path)] if row.path and row.exists else []
    return row._replace(
        fix=_corrected_entry(entry, place),
        join=_join_command(copies + stranded, _lasting_place(entry, place)),
        serve=_entry_for_serve(entry, place),
    )


def _lasting_place(entry: ServerEntry, place: Location) -> Path:
    """Choose where the memory should be: where it safely is, where it was meant, or a default."""
    if place.path and "in-package" not in place.traps:
        return place.path
    start = entry.config.workspace if entry.config.is_in_project else Path.home()
    # Quotes and spaces around a path come along when it is pasted.
    meant = (place.meant or "").strip(" \"'")
    meant = meant.replace("${workspaceFolder}", str(entry.config.workspace))
    for spelling in ("${HOME}", "$HOME", "${userHome}", "%USERPROFILE%"):
        meant = meant.replace(spelling, str(Path.home()))
    is_for_another_system = bool(PureWindowsPath(meant).drive) and os.name != "nt"
    is_usable = meant and not is_unfilled(meant) and not is_for_another_system
    chosen = as_path(meant) if is_usable else "memory.jsonl"
    return Path(os.path.normpath(start / chosen))


def _corrected_entry(entry: ServerEntry, place: Location) -> str | None:
    path = _lasting_place(entry, place)
    if not set(place.traps) - {"disabled"}:
        return None
    if place.image:
        mount = ["-v", f"{path.parent}:/data", "-e", f"{PATH_VARIABLE}=/data/{path.name}"]
        return _written(entry, ["docker", "run", "-i", "--rm", *mount, place.image], {})
    if not place.package:
        return None
    package = f"{PACKAGE}@latest" if "path-ignored" in place.traps else place.package
    shell = ["cmd", "/c"] if entry.command.program == "cmd" else []
    return _written(entry, [*shell, "npx", "-y", package], {PATH_VARIABLE: str(path)})


def _entry_for_serve(entry: ServerEntry, place: Location) -> str:
    arguments = ["serve", "--file", str(_lasting_place(entry, place)), "--search", "ranked"]
    return _written(entry, [sys.executable, "-m", "memkit", *arguments], {})


def _join_command(copies: list[Path], target: Path) -> str | None:
    """Give the command that makes `target` ready: it joins the copies, or makes the folder."""
    if sources := [str(copy) for copy in dict.fromkeys(copies) if not is_same_file(copy, target)]:
        words = ["memkit", "combine", *sources, "--into", str(target)]
    elif target.is_absolute() and not target.parent.is_dir():
        mkdir = ["mkdir"] if os.name == "nt" else ["mkdir", "-p"]
        words = [*mkdir, str(target.parent)]
    else:
        return None
    return command_line(words)


def _written(entry: ServerEntry, words: list[str], variables: dict[str, str]) -> str:
    """Write an entry as its client spells one. A JSON string is a TOML string too."""
    fields: Json = {"command": words[0], "args": words[1:], "env": variables}
    if entry.config.client.lists_the_command:
        fields = {"command": words, "environment": variables}
    fields = {key: value for key, value in (entry.kept_fields | fields).items() if value}
    name = json.dumps(entry.name, ensure_ascii=False)
    if entry.config.path.suffix != ".toml":
        return f"{name}: {json.dumps(fields, indent=2, ensure_ascii=False)}"
    lines = [
        f"{key} = {json.dumps(fields[key], ensure_ascii=False)}" for key in ("command", "args")
    ]
    lines += [
        f"env = {{ {key} = {json.dumps(v, ensure_ascii=False)} }}" for key, v in variables.items()
    ]
    return "\n".join([f"[mcp_servers.{name}]", *lines])
