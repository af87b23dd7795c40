"""What the clients' configuration files say: their servers, and their folders of notes.

A client is a row of `CLIENTS`. Every system's places are tried on every system: those that do not
apply are simply not there.
"""

import json
import os
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from memkit.files.discovery.shell import PATH_VARIABLE, UNKNOWN, Command
from memkit.files.encodings import to_text
from memkit.files.formats.markdown_folder import agent_at, has_notes
from memkit.files.scan import to_strict_json
from memkit.graph.agents import AGENTS, INDEX
from memkit.graph.records import Json
from memkit.paths import as_path, real_path
from memkit.system import IS_WINDOWS

# Each client's syntax for variables; the group `name` is what is looked up.
_BRACES = r"\$\{(?P<name>\w+)(?::-(?P<default>[^}]*))?\}"
_EDITOR = r"\$\{(?P<name>env:\w+|userHome|workspaceFolder(?:Basename)?|pathSeparator|/)\}"
_ENV_ONLY = r"\$\{(?P<name>env:\w+)\}"
_ROO = r"\$\{(?P<name>env:\w+|workspaceFolder)\}"
_SHELL_LIKE = r"\$(\{)?(?P<name>\w+)(?(1)(?::-(?P<default>[^}]*))?\})"
_OPENCODE = r"\{(?P<name>env:\w+)\}"

_LISTS_OF_SERVERS = ("mcpServers", "servers", "mcp_servers", "context_servers", "mcp")
_URL_FIELDS = ("url", "httpUrl", "serverUrl")

_SETTING = re.compile(
    r"""^[ \t]*(?:export +)?(\w+) *= *(?:"([^"]*)"|'([^']*)'|(.*?)(?: +#.*)?$)""", re.MULTILINE
)


class Client(NamedTuple):
    name: str
    #: Patterns that start with a key of `base_folders`.
    for_the_user: tuple[str, ...] = ()
    in_a_project: tuple[str, ...] = ()
    variables: str | None = None
    #: Whether a server inherits the client's own variables. None where that is not known.
    passes_variables: bool | None = None
    #: Whether `command` is a list that includes the arguments.
    lists_the_command: bool = False


CLIENTS = (
    Client(
        "Claude Desktop",
        (
            "LOCAL/Packages/Claude_*/LocalCache/Roaming/Claude/claude_desktop_config.json",
            "SETTINGS/Claude/claude_desktop_config.json",
        ),
        passes_variables=False,
    ),
    Client("Claude Code", ("CLAUDE/.claude.json",), (".mcp.json",), _BRACES, passes_variables=True),
    Client("Cursor", ("~/.cursor/mcp.json",), (".cursor/mcp.json",), _EDITOR),
    Client(
        "VS Code",
        ("CODE/mcp.json", "CODE/settings.json", "CODE/profiles/*/mcp.json"),
        (".vscode/mcp.json",),
        _EDITOR,
        passes_variables=True,
    ),
    Client(
        "Windsurf",
        ("~/.codeium/windsurf/mcp_config.json", "~/.codeium/mcp_config.json"),
        (),
        _ENV_ONLY,
    ),
    Client("Devin Desktop", ("SETTINGS/devin/mcp_config.json",), (), _ENV_ONLY),
    Client(
        "Gemini CLI",
        ("GEMINI/.gemini/settings.json",),
        (".gemini/settings.json",),
        _SHELL_LIKE,
        passes_variables=True,
    ),
    Client("Codex", ("CODEX/config.toml",), (".codex/config.toml",), passes_variables=False),
    Client("Copilot", ("COPILOT/mcp-config.json",), (".github/mcp.json",), _BRACES),
    Client(
        "Cline",
        (
            "~/.cline/data/settings/cline_mcp_settings.json",
            "CODE/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json",
        ),
        variables=_ENV_ONLY,
    ),
    Client(
        "OpenCode",
        ("SETTINGS/opencode/opencode.json*",),
        ("opencode.json*", ".opencode/opencode.json*"),
        _OPENCODE,
        passes_variables=True,
        lists_the_command=True,
    ),
    Client("Zed", ("SETTINGS/[Zz]ed/settings.json",), (".zed/settings.json",)),
    Client(
        "Roo Code",
        ("CODE/globalStorage/rooveterinaryinc.roo-cline/settings/mcp_settings.json",),
        (".roo/mcp.json",),
        _ROO,
        passes_variables=False,
    ),
    # Kilo Code has two generations of files: the older like Roo Code's, the newer like OpenCode's.
    Client(
        "Kilo Code",
        (
            "CODE/globalStorage/kilocode.kilo-code/settings/mcp_settings.json",
            "~/.kilocode/cli/global/settings/mcp_settings.json",
        ),
        (".kilocode/mcp.json",),
        _ROO,
    ),
    Client(
        "Kilo Code",
        ("SETTINGS/kilo/kilo.json*",),
        ("kilo.json*", ".kilo/kilo.json*"),
        _OPENCODE,
        lists_the_command=True,
    ),
    Client("Kiro", ("~/.kiro/settings/mcp.json",), (".kiro/settings/mcp.json",), _BRACES),
    Client(
        "Amazon Q",
        ("~/.aws/amazonq/mcp.json", "~/.aws/amazonq/default.json", "~/.aws/amazonq/*agents/*.json"),
        (".amazonq/mcp.json", ".amazonq/default.json"),
    ),
    Client("Junie", ("~/.junie/mcp/mcp.json",), (".junie/mcp/mcp.json",)),
)


class Config(NamedTuple):
    client: Client
    path: Path
    workspace: Path
    #: It is a project's own, so the client starts its servers in the workspace.
    is_in_project: bool


class ServerEntry(NamedTuple):
    """A configured server. Never show its variables or URL: they may contain credentials."""

    name: str
    command: Command
    config: Config
    is_disabled: bool
    #: What a client needs in an entry besides the command, such as its `type`.
    kept_fields: Json
    #: The MEMORY_FILE_PATH that the client passes on, unless the entry has its own.
    inherited_path: str | None
    url: str | None


class NoteFolder(NamedTuple):
    client: str
    #: The file of settings that names the folder, if one does.
    config: Path | None
    path: Path


class BrokenConfig(Exception):
    """The message says where, and quotes nothing: the file may contain credentials."""


def config_files(project_folders: list[Path]) -> list[Config]:
    found, bases = [], base_folders()
    for client in CLIENTS:
        for base, _, rest in (pattern.partition("/") for pattern in client.for_the_user):
            files = (file for folder in bases[base] for file in _files(folder, rest))
            found += [Config(client, file, project_folders[-1], False) for file in files]
    for folder in project_folders:
        for client in CLIENTS:
            files = (file for pattern in client.in_a_project for file in _files(folder, pattern))
            found += [Config(client, file, folder, True) for file in files]
    return list({config.path: config for config in found}.values())


def servers_in(config: Config) -> Iterator[ServerEntry]:
    """Yield every server of a file, with the variables that its client gives it."""
    settings = _read_settings(config.path)
    scopes = [(settings, config), (_table(settings.get("mcp")), config)]
    for folder, scope in _table(settings.get("projects")).items():
        scopes.append((_table(scope), config._replace(workspace=Path(folder), is_in_project=True)))
    for scope, its_config in scopes:
        for key in _LISTS_OF_SERVERS:
            for name, server in _table(scope.get(key)).items():
                yield _entry(name, _table(server), its_config)


def note_folders(project_folders: list[Path]) -> list[NoteFolder]:
    """List the folders in which agents keep Markdown notes."""
    found: dict[Path, NoteFolder] = {}
    folders = [
        *_notes_of_claude_code(project_folders),
        *_notes_of_agents(project_folders),
        *_notes_of_openclaw(project_folders),
        *_notes_of_basic_memory(),
        *_notes_in_projects(project_folders),
    ]
    for folder in folders:
        # A path that the operating system rejects cannot be a memory.
        with suppress(OSError, ValueError):
            if has_notes(folder.path):
                found.setdefault(real_path(folder.path), folder)
    return list(found.values())


def base_folders() -> dict[str, list[Path]]:
    home = Path.home()

    def folder(variable: str, default: Path) -> list[Path]:
        return [Path(os.environ.get(variable) or default)]

    settings = [
        home / "Library" / "Application Support",
        *folder("APPDATA", home / "AppData" / "Roaming"),
        *folder("XDG_CONFIG_HOME", home / ".config"),
    ]
    return {
        "~": [home],
        "SETTINGS": settings,
        "LOCAL": folder("LOCALAPPDATA", home / "AppData" / "Local"),
        "CODE": [base / name / "User" for base in settings for name in ("Code", "Code - Insiders")],
        "CLAUDE": folder("CLAUDE_CONFIG_DIR", home),
        "GEMINI": folder("GEMINI_CLI_HOME", home),
        "CODEX": folder("CODEX_HOME", home / ".codex"),
        "COPILOT": folder("COPILOT_HOME", home / ".copilot"),
    }


def _files(folder: Path, pattern: str) -> list[Path]:
    try:
        files = sorted(folder.glob(pattern))
        return [f for f in files if f.suffix in (".json", ".jsonc", ".toml") and f.is_file()]
    except OSError:
        return []


def _entry(name: str, server: Json, config: Config) -> ServerEntry:
    if isinstance(nested := server.get("command"), dict):  # as older versions of Zed have it
        server = server | nested | {"command": nested.get("path")}
    environment = _environment_of(config)
    expand = partial(_expand, config=config, environment=environment)
    command = _command(server, config, expand)
    inherited = _inherited_path(server, config, environment)
    if isinstance(server.get("envFile"), str):
        try:
            in_file = _read_env_file(config.workspace / expand(server["envFile"]))
        except BrokenConfig:
            inherited = UNKNOWN
        else:
            if PATH_VARIABLE in in_file:
                path = {PATH_VARIABLE: in_file[PATH_VARIABLE]}
                command = command._replace(variables={**path, **command.variables})
    is_disabled = server.get("disabled") is True or server.get("enabled") is False
    kept: Json = {key: server[key] for key in ("type", "tools", "source") if key in server}
    url = next((server[key] for key in _URL_FIELDS if isinstance(server.get(key), str)), None)
    return ServerEntry(name, command, config, is_disabled, kept, inherited, url)


def _command(server: Json, config: Config, expand: Callable[[str], str]) -> Command:
    words = [*_listed(server.get("command")), *_listed(server.get("args"))]
    given = server.get("env") or server.get("environment")
    if not isinstance(given, dict):
        # What a client makes of a list or a string here is not known.
        given = {PATH_VARIABLE: UNKNOWN} if PATH_VARIABLE in str(given) else {}
    command = Command(
        [expand(word) for word in words if isinstance(word, str)],
        {key: expand(value) for key, value in given.items() if isinstance(value, str)},
        config.workspace if config.is_in_project else None,
    )
    if not isinstance(server.get("cwd"), str):
        return command
    folder = expand(server["cwd"])
    return command._replace(folder=None) if "$" in folder else command.in_folder(folder)


def _inherited_path(server: Json, config: Config, environment: Mapping[str, str]) -> str | None:
    path = environment.get(PATH_VARIABLE) or None
    asked_for = [_table(item).get("name", item) for item in _listed(server.get("env_vars"))]
    if PATH_VARIABLE in asked_for:
        # The entry counts on the variable, so the client's shell may have it where ours does not.
        return path or UNKNOWN
    if path and config.client.passes_variables is None:
        return UNKNOWN
    return path if config.client.passes_variables else None


def _expand(text: str, config: Config, environment: Mapping[str, str]) -> str:
    """What the client substitutes. A variable that has no value is left as written."""
    known = {
        "userHome": str(Path.home()),
        "workspaceFolder": str(config.workspace),
        "workspaceFolderBasename": config.workspace.name,
        "pathSeparator": os.sep,
        "/": os.sep,
    }

    pattern = config.client.variables
    is_editor = "workspaceFolder" in (pattern or "")

    def value(found: re.Match[str]) -> str:
        name, default = found["name"], found.groupdict().get("default")
        own = known.get(name) if is_editor else None
        variable = name.removeprefix("env:")
        # Windows ignores the case of a variable's name, and Python has them in capitals there.
        spellings = [variable, variable.upper()] if IS_WINDOWS else [variable]
        given = own or next(filter(None, map(environment.get, spellings)), None)
        return given or (found[0] if default is None else default)

    return re.sub(pattern, value, text) if pattern else text


def _environment_of(config: Config) -> dict[str, str]:
    """Return a client's variables, assuming that it starts from a shell like this process's."""
    shell = {**os.environ, "PWD": str(config.workspace)}
    if config.client.name == "Gemini CLI":
        return _from_gemini_env_file(config.workspace) | shell
    if config.client.name == "Claude Code":
        return shell | _from_claude_settings(config.workspace)
    return shell


def _from_gemini_env_file(workspace: Path) -> dict[str, str]:
    """Gemini CLI reads only the nearest file."""
    for folder in (workspace, *workspace.parents, *base_folders()["GEMINI"]):
        for file in (folder / ".gemini" / ".env", folder / ".env"):
            if os.access(file, os.F_OK):
                try:
                    return _read_env_file(file)
                except BrokenConfig:
                    return {PATH_VARIABLE: UNKNOWN}
    return {}


def _from_claude_settings(workspace: Path) -> dict[str, str]:
    """Each file's `env` overrides that of the one before."""
    users, own = _claude_folder(), workspace / ".claude"
    variables: dict[str, object] = {}
    for file in (users / "settings.json", own / "settings.json", own / "settings.local.json"):
        variables |= _table(_setting(file, "env"))
    return {name: value for name, value in variables.items() if isinstance(value, str)}


def _notes_of_claude_code(project_folders: list[Path]) -> Iterator[NoteFolder]:
    home = _claude_folder()
    for base in (home, *(folder / ".claude" for folder in project_folders)):
        for config in (base / "settings.json", base / "settings.local.json"):
            yield from _named("Claude Code", config, _setting(config, "autoMemoryDirectory"))


def _notes_of_agents(project_folders: list[Path]) -> Iterator[NoteFolder]:
    for agent in AGENTS:
        home = Path(os.environ.get(agent.variable) or Path.home() / agent.home)
        searches = [(home, pattern) for pattern in agent.at_home]
        searches += [(top, pattern) for top in project_folders for pattern in agent.in_a_project]
        for top, pattern in searches:
            yield from (NoteFolder(agent.name, None, path) for path in sorted(top.glob(pattern)))


def _notes_of_openclaw(project_folders: list[Path]) -> Iterator[NoteFolder]:
    """Its settings may move the workspace, and a project may be a copy of one."""
    config = Path.home() / ".openclaw" / "openclaw.json"
    defaults = _table(_table(_setting(config, "agents")).get("defaults"))
    yield from _named("OpenClaw", config, defaults.get("workspace"))
    for folder in project_folders:
        if agent_at(folder).key == "openclaw":
            yield NoteFolder("OpenClaw", None, folder)


def _notes_of_basic_memory() -> Iterator[NoteFolder]:
    shared = os.environ.get("XDG_CONFIG_HOME")
    default = Path(shared, "basic-memory") if shared else Path.home() / ".basic-memory"
    settings = os.environ.get("BASIC_MEMORY_CONFIG_DIR") or default
    config = Path(settings, "config.json")
    projects = _table(_setting(config, "projects"))
    for project in projects.values():
        # Older releases store the path alone.
        path = project.get("path") if isinstance(project, dict) else project
        yield from _named("basic-memory", config, path)
    if not projects:
        yield from _named("basic-memory", None, os.getenv("BASIC_MEMORY_HOME") or "~/basic-memory")


def _notes_in_projects(project_folders: list[Path]) -> Iterator[NoteFolder]:
    for folder in project_folders:
        for pattern in (f"memory/{INDEX}", f".*/memory/{INDEX}", f".memory/{INDEX}"):
            yield from (NoteFolder("project", None, i.parent) for i in sorted(folder.glob(pattern)))


def _named(client: str, config: Path | None, path: object) -> Iterator[NoteFolder]:
    if isinstance(path, str) and "\0" not in path and as_path(path).is_absolute():
        yield NoteFolder(client, config, as_path(path))


def _claude_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def _table(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _read_settings(path: Path) -> Json:
    text = _text_of(path)
    try:
        if path.suffix == ".toml":
            return tomllib.loads(text)
        return _table(json.loads(to_strict_json(text).rstrip() or "{}"))
    except (ValueError, RecursionError) as error:
        lines = re.findall(r"line (\d+)", str(error))
        raise BrokenConfig(
            f"It does not parse{f' at line {lines[-1]}' if lines else ''}."
        ) from None


def _read_env_file(path: Path) -> dict[str, str]:
    text = _text_of(path).replace("\r\n", "\n")
    return {name: "".join(value).strip() for name, *value in _SETTING.findall(text)}


def _text_of(path: Path) -> str:
    try:
        return to_text(path.read_bytes())[0]
    except OSError as error:
        raise BrokenConfig(f"It cannot be read: {error.strerror}.") from None
    except ValueError:
        raise BrokenConfig("It cannot be read as text.") from None


def _setting(file: Path, key: str) -> object:
    """Read one optional setting, from a file that may be absent or broken."""
    with suppress(BrokenConfig, OSError):
        return _read_settings(file).get(key) if file.is_file() else None
    return None
