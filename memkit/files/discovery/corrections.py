"""Entries to paste into a client's configuration, and the command that gathers the old copies.

An entry is built anew and not copied, so that none of the user's other variables is ever shown.
Call these only if the memory's file is known: otherwise a new entry would strand that memory.
"""

import json
import os
import sys
from pathlib import Path, PureWindowsPath

from memkit.files.discovery.commands import PATH_VARIABLE
from memkit.files.discovery.entries import Entry
from memkit.files.discovery.places import Place, is_unfilled
from memkit.graph.records import Json
from memkit.paths import as_path, command_line
from memkit.tools.releases import PACKAGE


def lasting_place(entry: Entry, place: Place) -> Path:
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


def corrected_entry(entry: Entry, place: Place) -> str | None:
    path = lasting_place(entry, place)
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


def entry_for_serve(entry: Entry, place: Place) -> str:
    arguments = ["serve", "--file", str(lasting_place(entry, place)), "--search", "ranked"]
    return _written(entry, [sys.executable, "-m", "memkit", *arguments], {})


def join_command(copies: list[Path], target: Path) -> str | None:
    """Give the command that makes `target` ready: it joins the copies, or makes the folder."""
    if sources := [str(copy) for copy in dict.fromkeys(copies) if copy != target]:
        words = ["memkit", "combine", *sources, "--into", str(target)]
    elif target.is_absolute() and not target.parent.is_dir():
        mkdir = ["mkdir"] if os.name == "nt" else ["mkdir", "-p"]
        words = [*mkdir, str(target.parent)]
    else:
        return None
    return command_line(words)


def _written(entry: Entry, words: list[str], variables: dict[str, str]) -> str:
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
