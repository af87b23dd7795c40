"""From a configured server to the file that it really uses, and the traps on the way.

`locate` works out what an entry launches. For the reference server, the file depends on the release
and on which copy of the package npx or its like would run. For a container it depends on the
mounts. Whatever cannot be followed is "unresolved", and never guessed.
"""

import hashlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import NamedTuple

from memkit.defaults import DEFAULT_RELEASE
from memkit.files.discovery.configs import ServerEntry, base_folders
from memkit.files.discovery.shell import PATH_VARIABLE, UNKNOWN, Command, unwrap
from memkit.paths import as_path
from memkit.tools.releases import MEASURED, PACKAGE, RELEASES, Release, nearest_release

TRAPS = {
    "tilde": "The server does not expand ~; it looks inside its own package. Use a full path.",
    "relative": "A relative path is resolved inside the server's package. Use a full path.",
    "in-package": "An upgrade or a cache clean loses it. Move it, and set MEMORY_FILE_PATH.",
    "stranded": "No configuration that was found uses it. `memkit combine` joins it to another.",
    "unclaimed": "An entry that could not be followed may use it, or nothing does.",
    "path-ignored": "This release ignores MEMORY_FILE_PATH. Upgrade it.",
    "wrong-variable": "The server ignores {}. It reads only MEMORY_FILE_PATH.",
    "path-as-argument": "The server ignores its arguments. It reads only MEMORY_FILE_PATH.",
    "missing-folder": "Its folder does not exist, so every write will fail. Create the folder.",
    "container": "It is inside a container or a volume. Copy it out with `docker cp`.",
    "no-volume": "No volume holds it, so the memory is lost when the container stops.",
    "not-forwarded": "MEMORY_FILE_PATH does not reach the container without -e.",
    "unresolved": "The place depends on a script, or on a variable whose value is not known here.",
    "remote": "The server is reached by a URL, so its file cannot be told from the entry.",
    "not-installed": "The server's package was not found, so the place cannot be told.",
    "disabled": "This entry is switched off.",
    "broken-config": "The client cannot read it either.",
}
_UNFILLED = re.compile(rf"\$[{{A-Za-z_]|%\w+%|\{{(?:env|file):|{UNKNOWN}")

# The programs that fetch a package and run it, each with the tool whose cache it uses.
_RUNNERS = {
    **dict.fromkeys(("npx", "npm exec", "npm x"), "npm"),
    **dict.fromkeys(("bunx", "bun x"), "bun"),
    **dict.fromkeys(("pnpx", "pnpm dlx"), "pnpm"),
    "yarn dlx": "yarn",
}
_SPEC = re.compile(rf"{PACKAGE}(@.*)?")
_SCRIPT = re.compile(r"mcp-server-memory(\.cmd)?$|memory[/\\]dist[/\\]index\.js$")
_WRAPPER = re.compile(r"\.(sh|bash|zsh|bat|cmd|ps1)$")
_MEANT_AS_THE_PATH = re.compile(r"(?i)memory.*(file|path|dir)|(file|db|storage|data)_path")
_NAMED_AS_A_MEMORY = re.compile(r"(?i)memor(y|ies)|knowledge.?graph")
_LOADS_BEFORE_THE_SERVER = re.compile(r"(^|[\s=])(-r|--(env-file|require|import|preload))\b")
_MEMORY_SUFFIXES = (".json", ".jsonl")

# These are for `docker run` and `podman run`.
_IMAGE = re.compile(r"(^|/)mcp/memory([:@]|$)")
# Every other option of `run` takes a value.
_FLAG = re.compile(r"-[itdqP]+|--(rm|init|interactive|tty|detach|privileged|read-only|quiet)")
_VOLUME = re.compile(r"(?:(.+):)?(/[^:]*)(?::[\w,]+)?")
_PACKAGE_FOLDER = "/app/dist"


class Location(NamedTuple):
    """Where a memory is, and the keys of `TRAPS` for how that came about."""

    path: Path | None
    release: str | None = None
    traps: tuple[str, ...] = ()
    #: The path that the user seems to have meant, as they wrote it.
    meant: str | None = None
    #: The variable that was meant to set the path, and that the server ignores.
    wrong_variable: str = ""
    #: The package or image that the entry runs, if that is the reference server.
    package: str | None = None
    image: str | None = None

    @property
    def is_accounted_for(self) -> bool:
        """Tell whether we know which file is the memory, or that no file outlasts the server."""
        # A path for another system, such as C:\m.jsonl on Linux, is not absolute here.
        is_known = self.path.is_absolute() if self.path else "no-volume" in self.traps
        return is_known and "unresolved" not in self.traps

    def advice(self) -> str:
        return " ".join(TRAPS[trap].format(self.wrong_variable) for trap in self.traps)


_UNRESOLVED = Location(None, traps=("unresolved",))


class Package(NamedTuple):
    """A copy of the server on this machine. With no path set, the memory is inside one."""

    dist: Path
    version: str | None

    @property
    def release(self) -> Release:
        return _release_like(self.version)

    def default_file(self) -> Path:
        """Newer releases rename memory.json when they next start; until then it is the memory."""
        usual, legacy = self.dist / self.release.default_file, self.dist / "memory.json"
        return legacy if legacy.exists() and not usual.exists() else usual


def locate(entry: ServerEntry, cached: list[Package]) -> Iterator[Location]:
    """Yield nothing for a server that is not a memory server."""
    command = unwrap(entry.command)
    places = list(_places(command, entry, cached))
    inherited = entry.inherited_path or (UNKNOWN if command.reads_profile else None)
    # Every server inherits the variable, so it must not make one look like a memory server.
    if places and inherited and PATH_VARIABLE not in entry.command.variables:
        command = unwrap(entry.command.setting(PATH_VARIABLE, inherited))
        places = list(_places(command, entry, cached))
    for place in dict.fromkeys(map(_unless_guessed, places)):
        traps = place.traps
        if _lacks_its_folder(place):
            traps += ("missing-folder",)
        if entry.is_disabled:
            traps += ("disabled",)
        yield place._replace(traps=traps)


def reference(
    path: str | None, found: list[Package], version: str | None = None
) -> Iterator[Location]:
    """Where the reference server, run from each of these packages, keeps its memory."""
    copies: list[Package | None] = [*found] or [None]
    for package in copies:
        version = package.version if package and package.version else version
        release = _release_like(version)
        traps: tuple[str, ...] = ("unresolved",) if path and is_unfilled(path) else ()
        used = path if release.reads_path_variable else None
        if used and used.startswith("~") and release.expands_home:
            used = str(as_path(used))
        # For Node.js on Windows, a path that lacks only its drive is absolute too.
        if used and (Path(used).root or PureWindowsPath(used).is_absolute()):
            yield Location(Path(used), version, traps)
            continue
        if path:
            traps += ("path-ignored" if not used else "tilde" if used[0] == "~" else "relative",)
        if package is None:
            yield Location(None, version, (*traps, "in-package", "not-installed"))
        else:
            inside = package.dist / used if used else package.default_file()
            yield Location(inside, version, (*traps, "in-package"))


def in_npx_caches() -> list[Package]:
    chosen = [os.environ.get(name) for name in ("npm_config_cache", "NPM_CONFIG_CACHE")]
    caches = [
        Path.home() / ".npm",
        *(local / "npm-cache" for local in base_folders()["LOCAL"]),
        *map(Path, filter(None, [*chosen, _from_npmrc()])),
    ]
    pattern = f"_npx/*/node_modules/{PACKAGE}"
    return [_package_at(f) for cache in dict.fromkeys(caches) for f in sorted(cache.glob(pattern))]


def is_unfilled(text: str) -> bool:
    """Tell whether the text contains an unexpanded variable."""
    return bool(_UNFILLED.search(text))


def _unless_guessed(place: Location) -> Location:
    """A path in which a variable still stands is believed only if the server has written there."""
    if "unresolved" in place.traps and not (place.path and place.path.is_file()):
        return _UNRESOLVED._replace(release=place.release)
    return place


def _lacks_its_folder(place: Location) -> bool:
    """Other servers may create the folder. The reference server does not."""
    if place.path is None or not place.path.is_absolute() or not place.package:
        return False
    return not place.path.parent.is_dir()


def _places(command: Command, entry: ServerEntry, cached: list[Package]) -> Iterator[Location]:
    path, words = command.variables.get(PATH_VARIABLE) or None, command.words
    seems_a_memory = "memory" in " ".join([entry.name, *words[:2]]).lower()
    tool, spec, arguments = _package_run_by(command)
    if entry.url or spec.partition("@")[0] == "mcp-remote":
        if _NAMED_AS_A_MEMORY.search(f"{entry.name} {entry.url or arguments[:1]}"):
            yield Location(None, traps=("remote",))
    elif command.program in ("docker", "podman"):
        yield from _in_container(command, seems_a_memory)
    elif spec == "cross-env":
        yield from _places(unwrap(command._replace(words=[spec, *arguments])), entry, cached)
    elif _SPEC.fullmatch(spec):
        found = _run_by(tool, spec, command.folder, [] if _moves_cache(command) else cached)
        yield from _of_reference(command, arguments, found, spec)
    elif script := _reference_script(command):
        found = _behind_program(script, command.folder or entry.config.workspace)
        yield from _of_reference(command, words[words.index(script) + 1 :], found, PACKAGE)
    elif "serve" in words and "memkit" in (
        PureWindowsPath(w).stem for w in words[: words.index("serve")]
    ):
        release = f"memkit@{_option(words, '--server') or DEFAULT_RELEASE}"
        yield _as_given(_option(words, "--file") or path, command)._replace(release=release)
    elif "mcp-knowledge-graph" in spec + " ".join(words[:2]):
        yield from _of_knowledge_graph(command, is_a_fork=spec.startswith("@"))
    elif command.program in ("wsl", "ssh"):
        if path or any(PACKAGE in word for word in words):
            yield _UNRESOLVED
    elif path:
        yield _as_given(path, command)
    elif any(PACKAGE in word for word in entry.command.words) or (
        seems_a_memory and any(map(_WRAPPER.search, words[:2])) and not tool
    ):
        yield _UNRESOLVED


def _of_reference(
    command: Command, arguments: list[str], found: list[Package], spec: str
) -> Iterator[Location]:
    path = command.variables.get(PATH_VARIABLE) or None
    if command.is_doubtful or UNKNOWN in (path or "") or (not path and _loads_variables(command)):
        yield _UNRESOLVED
        return
    for place in reference(path, found, _pinned_version(spec)):
        place = place._replace(meant=path, package=spec)
        yield place if path else _with_misplaced_path(place, command, arguments)


def _with_misplaced_path(place: Location, command: Command, arguments: list[str]) -> Location:
    """Add the traps for a path that is given where the server does not look for one."""
    ignored = {n: v for n, v in command.variables.items() if v and _MEANT_AS_THE_PATH.search(n)}
    given = [w.rpartition("=")[2] for w in arguments if "/" in w or w.endswith(_MEMORY_SUFFIXES)]
    traps = place.traps
    if given:
        traps = ("path-as-argument", *traps)
    if ignored:
        traps = ("wrong-variable", *traps)
    meant = next((v for v in (*ignored.values(), *given) if v.endswith(_MEMORY_SUFFIXES)), None)
    return place._replace(traps=traps, meant=meant, wrong_variable=", ".join(ignored))


def _loads_variables(command: Command) -> bool:
    """Tell whether the runtime may add variables, as `--env-file` and `-r dotenv/config` do."""
    options = " ".join([*command.words[1:], command.variables.get("NODE_OPTIONS", "")])
    # Bun reads `.env` without being asked, but `bun x` leaves the server to node.
    runs_in_bun = "--bun" in command.words or (
        command.program == "bun" and "x" not in command.words
    )
    return runs_in_bun or bool(_LOADS_BEFORE_THE_SERVER.search(options))


def _moves_cache(command: Command) -> bool:
    """Tell whether npx is given a cache of its own, so that it runs none of the known copies."""
    return (
        _option(command.words, "--cache") is not None
        or "npm_config_cache" in map(str.lower, command.variables)
        or Path(command.variables.get("HOME") or Path.home()) != Path.home()
    )


def _of_knowledge_graph(command: Command, is_a_fork: bool) -> list[Location]:
    """mcp-knowledge-graph prefers the project's .aim folder. Its forks take one file."""
    given = _option(command.words, "--memory-path")
    if is_a_fork:
        return [_as_given(given or command.variables.get(PATH_VARIABLE), command)]
    in_project = command.folder is not None and (command.folder / ".aim").is_dir()
    place = _as_given(".aim" if in_project else given or "~/.aim", command)
    if place.path is None or (place.path.suffix in _MEMORY_SUFFIXES and not place.path.is_dir()):
        return [place]
    return list(
        map(Location, sorted(place.path.glob("memory*.jsonl")) or [place.path / "memory.jsonl"])
    )


def _package_run_by(command: Command) -> tuple[str, str, list[str]]:
    """Return the tool that fetches a package, the package, and the arguments that it gets."""
    words = [command.program, *command.words[1:]]
    runner = next((name for name in _RUNNERS if words[: len(name.split())] == name.split()), None)
    if runner is None:
        return "", "", []
    words, named = words[len(runner.split()) :], None
    while words and words[0].startswith("-"):
        word, *words = words
        if word in ("-p", "--package", "--registry", "--cache") and words:
            word = f"{word}={words.pop(0)}"
        if word.startswith(("-p=", "--package=")) and not _SPEC.fullmatch(named or ""):
            named = word.partition("=")[2]
    return _RUNNERS[runner], named or "".join(words[:1]), words[1:]


def _reference_script(command: Command) -> str | None:
    """Only the program itself, or what node is told to run, counts. An argument does not."""
    words = command.words[1:] if command.program in ("node", "bun") else command.words
    script = next((w for w in words if not w.startswith("-")), "")
    return script if _SCRIPT.search(script) else None


def _as_given(path: str | None, command: Command) -> Location:
    if not path or is_unfilled(path) or command.is_doubtful:
        return _UNRESOLVED
    if as_path(path).is_absolute() or PureWindowsPath(path).is_absolute():
        return Location(as_path(path))
    return Location(command.folder / path) if command.folder else _UNRESOLVED


def _option(words: list[str], flag: str) -> str | None:
    spaced = (value for name, value in pairwise(words) if name == flag)
    joined = (word.partition("=")[2] for word in words if word.startswith(flag + "="))
    return next(spaced, None) or next(joined, None)


def _in_container(command: Command, seems_a_memory: bool) -> Iterator[Location]:
    if "run" not in command.words[1:3] or "compose" in command.words[1:2]:
        if seems_a_memory and "gateway" not in command.words:
            yield _UNRESOLVED
        return
    options, (image, *inside) = _container_options(command.words[command.words.index("run") + 1 :])
    outside, path = command.variables.get(PATH_VARIABLE), None
    for flag, value in options:
        if flag in ("-e", "--env") and value.partition("=")[0] == PATH_VARIABLE:
            path = value.partition("=")[2] if "=" in value else outside or UNKNOWN
    is_the_image = bool(_IMAGE.search(image))
    if not (path or outside or is_the_image or any(PACKAGE in word for word in inside)):
        return
    hidden = not path and any(flag == "--env-file" for flag, _ in options)
    has_unseen_mounts = any(
        flag == "--volumes-from" or (flag in ("-v", "--volume") and not _VOLUME.fullmatch(value))
        for flag, value in options
    )
    if command.is_doubtful or hidden or has_unseen_mounts or is_unfilled(path or ""):
        yield _UNRESOLVED
        return
    place = _on_host(path, dict(_mounts(options)), command.folder)
    traps = ("not-forwarded",) if outside and outside != UNKNOWN and not path else ()
    yield place._replace(traps=place.traps + traps, image=image if is_the_image else None)


def _container_options(words: list[str]) -> tuple[list[tuple[str, str]], list[str]]:
    """Split the options, each with its value, from the image and what follows it."""
    options = []
    while words and words[0].startswith("-"):
        word, *words = words
        if word.startswith("--") and "=" in word:
            options.append(word.partition("=")[::2])
        elif not word.startswith("--") and word[2:] and not _FLAG.fullmatch(word):
            options.append((word[:2], word[2:].removeprefix("=")))
        elif words and not _FLAG.fullmatch(word):
            options.append((word, words.pop(0)))
    return options, words or [""]


def _mounts(options: list[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """Yield each target with its source, which is empty for a volume that has no name."""
    for flag, value in options:
        if flag in ("-v", "--volume") and (found := _VOLUME.fullmatch(value)):
            yield found[2], found[1] or ""
        elif flag == "--mount":
            parts = dict(part.partition("=")[::2] for part in value.split(","))
            if target := parts.get("target") or parts.get("dst") or parts.get("destination"):
                yield target, parts.get("source") or parts.get("src", "")


def _on_host(path: str | None, mounts: dict[str, str], folder: Path | None) -> Location:
    names = [path] if path else ["memory.jsonl", "memory.json"]
    files = [PurePosixPath(_PACKAGE_FOLDER, name) for name in names]
    covering = [
        (file, target) for file in files for target in mounts if file.is_relative_to(target)
    ]
    if not covering:
        return Location(None, traps=("container", "no-volume"))
    # The innermost mount hides the others.
    deepest = max(len(target) for _, target in covering)
    on_host = []
    for file, target in (pair for pair in covering if len(pair[1]) == deepest):
        source = mounts[target]
        if is_unfilled(source) or source.startswith("~") or (source.startswith(".") and not folder):
            return _UNRESOLVED
        if not source.startswith((".", "/")) and not PureWindowsPath(source).is_absolute():
            return Location(None, traps=("container",) if source else ("container", "no-volume"))
        start = folder / source if folder and source.startswith(".") else Path(source)
        on_host.append(start / file.relative_to(target))
    return Location(min(on_host, key=lambda file: not file.exists()))


def _release_like(version: str | None) -> Release:
    """For an unknown version, assume the last release with the traps, so they are reported."""
    return nearest_release(version or "") or RELEASES[MEASURED[-1]]


def _package_at(folder: Path) -> Package:
    try:
        version = str(json.loads((folder / "package.json").read_bytes())["version"])
    except (OSError, ValueError, LookupError, TypeError):
        version = None
    return Package(folder / "dist", version)


def _run_by(tool: str, spec: str, folder: Path | None, cached: list[Package]) -> list[Package]:
    """Find the copies of the package that npx, bunx or pnpm dlx would run for a spec."""
    own = folder and folder / "node_modules" / PACKAGE
    if own and spec == PACKAGE and tool in ("npm", "bun") and own.is_dir():
        return [_package_at(own)]
    if tool == "npm":
        return _installed_as(spec, cached)
    home, inside = Path.home(), f"node_modules/{PACKAGE}"
    if tool == "bun":
        found = list(Path(tempfile.gettempdir()).glob(f"bunx-*-{PACKAGE}*/{inside}"))
    else:
        caches = (".cache/pnpm", "Library/Caches/pnpm", "AppData/Local/pnpm-cache")
        found = [f for cache in caches for f in home.glob(f"{cache}/dlx/*/*/{inside}")]
    copies = map(_package_at, sorted({f.resolve() for f in found if tool != "yarn"}))
    return [copy for copy in copies if _pinned_version(spec) in (None, copy.version)]


def _installed_as(spec: str, cached: list[Package]) -> list[Package]:
    """Find the copies that npx runs for a spec such as "name@latest". Its hash names the folder."""
    folder = hashlib.sha512(spec.encode("utf-8", "replace")).hexdigest()[:16]
    if exact := [package for package in cached if folder in package.dist.parts]:
        return exact
    version = _pinned_version(spec)
    return [p for p in cached if version in (None, p.version) and not _records_its_spec(p)]


def _pinned_version(spec: str) -> str | None:
    found = re.search(r"@(\d+\.\d+\.\d+)$", spec)
    return found[1] if found else None


def _behind_program(program: str, folder: Path) -> list[Package]:
    """The package of a script, or of a command that npm installed."""
    is_bare = not re.search(r"[/\\]", program)
    if is_bare and not shutil.which(program):
        # A client may have nvm's folder on its PATH where this process does not.
        pattern = f".nvm/versions/node/*/lib/node_modules/{PACKAGE}"
        return list(map(_package_at, sorted(Path.home().glob(pattern))))
    path = Path(os.path.realpath((is_bare and shutil.which(program)) or folder / program))
    if path.parent.name == "dist":
        return [_package_at(path.parent.parent)]
    beside = path.parent / "node_modules" / PACKAGE
    return [_package_at(beside)] if beside.is_dir() else []


def _records_its_spec(package: Package) -> bool:
    """Newer npm records the spec, and then the folder is surely another entry's."""
    try:
        return b'"_npx"' in (package.dist.parents[3] / "package.json").read_bytes()
    except OSError:
        return False


def _from_npmrc() -> str | None:
    try:
        text = (Path.home() / ".npmrc").read_text(encoding="utf-8", errors="replace")
    except OSError:
        return None
    found = re.search(r"^cache *= *(.+?)\s*$", text, re.MULTILINE)
    return os.path.expanduser(found[1]) if found else None  # noqa: PTH111
