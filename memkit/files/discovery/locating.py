"""From a configured server to the file it really uses."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import NamedTuple

from memkit.defaults import DEFAULT_RELEASE
from memkit.files.discovery import packages
from memkit.files.discovery.clients import PATH_VARIABLE, Entry
from memkit.files.discovery.packages import Package
from memkit.files.paths import as_path
from memkit.tools.releases import PACKAGE

TRAPS = {
    "tilde": "The server does not expand ~; it looks inside its own package. Use a full path.",
    "relative": "A relative path is resolved inside the server's package. Use a full path.",
    "in-package": "An upgrade or a cache clean loses it. Move it, and set MEMORY_FILE_PATH.",
    "stranded": "No configuration that was found uses it. memkit.combine joins it to another.",
    "path-ignored": "This release ignores MEMORY_FILE_PATH. Upgrade it.",
    "container": "It is inside a container or a volume. Copy it out with `docker cp`.",
    "unresolved": "The path has a variable that this client does not fill in, or that is not set.",
    "not-installed": "The server's package was not found, so the place cannot be told.",
    "broken-config": "The client cannot read it either.",
}
_SCRIPT = re.compile(r"mcp-server-memory(\.cmd)?$|memory[/\\]dist[/\\]index\.js$")
_IMAGE = re.compile(r"(^|/)mcp/memory([:@]|$)")
_UNFILLED = re.compile(r"\$[{A-Za-z_]|%\w+%")


class Place(NamedTuple):
    path: Path | None
    release: str | None = None
    traps: tuple[str, ...] = ()


def locate(entry: Entry, cached: list[Package]) -> Iterator[Place]:
    """Nothing, for a server that is not a memory server."""
    words = _unwrapped(entry.words)
    programs = {PureWindowsPath(word).stem for word in words}
    spec = next((w for w in words if re.fullmatch(rf"{PACKAGE}(@.*)?", w)), None)
    script = next((word for word in words if _SCRIPT.search(word)), None)
    if programs & {"docker", "podman"}:
        yield from _in_container(words, entry.memory_path)
    elif spec:
        found = packages.installed_as(spec, cached)
        yield from reference(entry.memory_path, found, packages.pinned_version(spec))
    elif script:
        located = str(entry.workspace / script) if "dist" in script else script
        yield from reference(entry.memory_path, packages.behind_program(located))
    elif "memkit" in programs and "serve" in words:
        release = f"memkit@{_option(words, '--server') or DEFAULT_RELEASE}"
        yield _as_given(_option(words, "--file") or entry.memory_path, entry)._replace(
            release=release
        )
    elif any("mcp-knowledge-graph" in word for word in words):
        place = _as_given(_option(words, "--memory-path") or "~/.aim", entry)
        is_folder = place.path is not None and place.path.suffix not in (".json", ".jsonl")
        inside = sorted(place.path.glob("memory*.jsonl")) if place.path and is_folder else []
        yield from map(Place, inside) if is_folder else [place]
    elif entry.memory_path:
        yield _as_given(entry.memory_path, entry)


def reference(
    path: str | None, found: list[Package], version: str | None = None
) -> Iterator[Place]:
    """Where the reference server, run from each of these packages, keeps its memory."""
    copies: list[Package | None] = [*found] or [None]
    for package in copies:
        version = package.version if package and package.version else version
        release = packages.release_like(version)
        traps: tuple[str, ...] = ("unresolved",) if path and _UNFILLED.search(path) else ()
        used = path if release.reads_path_variable else None
        if used and used.startswith("~") and release.expands_home:
            used = str(as_path(used))
        if used and (Path(used).is_absolute() or PureWindowsPath(used).is_absolute()):
            yield Place(Path(used), version, traps)
            continue
        if path:
            traps += ("path-ignored" if not used else "tilde" if used[0] == "~" else "relative",)
        if package is None:
            yield Place(None, version, (*traps, "in-package", "not-installed"))
        else:
            inside = package.dist / used if used else package.default_file()
            yield Place(inside, version, (*traps, "in-package"))


def _as_given(path: str | None, entry: Entry) -> Place:
    if path is None or _UNFILLED.search(path):
        return Place(None, traps=("unresolved",))
    return Place(entry.workspace / as_path(path))


def _in_container(words: list[str], forwarded: str | None) -> Iterator[Place]:
    settings = [word.partition("=")[2] for word in words if word.startswith(PATH_VARIABLE + "=")]
    inner = next(iter(settings), forwarded if PATH_VARIABLE in words else None)
    if not (inner or forwarded or any(_IMAGE.search(w) or PACKAGE in w for w in words)):
        return
    files = [inner] if inner else ["memory.jsonl", "memory.json"]
    on_host = [
        source / file.relative_to(target)
        for file in (PurePosixPath("/app/dist", name) for name in files)
        for source, target in _bind_mounts(words)
        if file.is_relative_to(target)
    ]
    on_host.sort(key=lambda path: not path.exists())
    yield Place(on_host[0]) if on_host else Place(None, traps=("container",))


def _bind_mounts(words: list[str]) -> Iterator[tuple[Path, str]]:
    for flag, value in pairwise(words):
        if flag in ("-v", "--volume") and (found := re.fullmatch(r"(.+):(/[^:]*)(:\w+)?", value)):
            source, target = found[1], found[2]
        elif flag == "--mount":
            parts = dict(part.partition("=")[::2] for part in value.split(","))
            source = parts.get("source") or parts.get("src", "")
            target = parts.get("target") or parts.get("dst") or parts.get("destination", "")
        else:
            continue
        if Path(source).is_absolute():
            yield Path(source), target


def _unwrapped(words: list[str]) -> list[str]:
    """With a command line that is passed as one word, as to `sh -c`, taken apart."""
    whole_lines = (word for word in words if re.search(r"\b(npx|docker) ", word))
    return [*words, *(part.strip("\"'") for line in whole_lines for part in line.split())]


def _option(words: list[str], flag: str) -> str | None:
    spaced = (value for name, value in pairwise(words) if name == flag)
    joined = (word.partition("=")[2] for word in words if word.startswith(flag + "="))
    return next(spaced, None) or next(joined, None)
