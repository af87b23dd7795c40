"""The servers in a client's configuration file, with the variables that the client gives them."""

import json
import os
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from memkit.files.discovery.clients import Config, base_folders
from memkit.files.discovery.commands import PATH_VARIABLE, UNKNOWN, Command
from memkit.files.reader.encodings import to_text
from memkit.files.reader.unread_text import to_strict_json
from memkit.graph.records import Json

_LISTS_OF_SERVERS = ("mcpServers", "servers", "mcp_servers", "context_servers", "mcp")
_URL_FIELDS = ("url", "httpUrl", "serverUrl")

_SETTING = re.compile(
    r"""^[ \t]*(?:export +)?(\w+) *= *(?:"([^"]*)"|'([^']*)'|(.*?)(?: +#.*)?$)""", re.MULTILINE
)


class Entry(NamedTuple):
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


class BrokenConfig(Exception):
    """The message says where, and quotes nothing: the file may contain credentials."""


def entries(config: Config) -> Iterator[Entry]:
    settings = _read_settings(config.path)
    scopes = [(settings, config), (table(settings.get("mcp")), config)]
    for folder, scope in table(settings.get("projects")).items():
        scopes.append((table(scope), config._replace(workspace=Path(folder), is_in_project=True)))
    for scope, its_config in scopes:
        for key in _LISTS_OF_SERVERS:
            for name, server in table(scope.get(key)).items():
                yield _entry(name, table(server), its_config)


def table(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def _entry(name: str, server: Json, config: Config) -> Entry:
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
    return Entry(name, command, config, is_disabled, kept, inherited, url)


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
    asked_for = [table(item).get("name", item) for item in _listed(server.get("env_vars"))]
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
        given = own or environment.get(name.removeprefix("env:"))
        return given or (found[0] if default is None else default)

    return re.sub(pattern, value, text) if pattern else text


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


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
    users = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    own = workspace / ".claude"
    variables: dict[str, object] = {}
    for file in (users / "settings.json", own / "settings.json", own / "settings.local.json"):
        with suppress(BrokenConfig):
            variables |= table(_read_settings(file).get("env"))
    return {name: value for name, value in variables.items() if isinstance(value, str)}


def _read_settings(path: Path) -> Json:
    text = _text_of(path)
    try:
        if path.suffix == ".toml":
            return tomllib.loads(text)
        return table(json.loads(to_strict_json(text).rstrip() or "{}"))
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
