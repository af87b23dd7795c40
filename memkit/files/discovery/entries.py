"""The server entries in a client's configuration."""

import json
import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from memkit.files.discovery.clients import Config
from memkit.files.discovery.commands import PATH_VARIABLE, Command
from memkit.files.reader.comments import to_strict_json
from memkit.files.reader.encodings import to_utf8
from memkit.graph.records import Json

_LISTS_OF_SERVERS = ("mcpServers", "servers", "mcp_servers", "context_servers", "mcp")


class Entry(NamedTuple):
    """A configured server. Its variables may be keys, so they are never shown."""

    name: str
    command: Command
    config: Config
    is_disabled: bool
    #: What a client needs in an entry besides the command, such as its `type`.
    kept_fields: Json


class BrokenConfig(Exception):
    """The message says where, and quotes nothing: the file may hold keys."""


def entries(config: Config) -> Iterator[Entry]:
    settings = _table(_parse(config.path))
    scopes = [(settings, config), (_table(settings.get("mcp")), config)]
    for folder, scope in _table(settings.get("projects")).items():
        scopes.append((_table(scope), config._replace(workspace=Path(folder), is_in_project=True)))
    for scope, its_config in scopes:
        for key in _LISTS_OF_SERVERS:
            for name, server in _table(scope.get(key)).items():
                yield _entry(name, _table(server), its_config)


def _entry(name: str, server: Json, config: Config) -> Entry:
    if isinstance(nested := server.get("command"), dict):  # as older versions of Zed have it
        server = server | nested | {"command": nested.get("path")}
    parts = (server.get("command"), server.get("args"))
    words = [word for part in parts for word in (part if isinstance(part, list) else [part])]
    given = _table(server.get("env") or server.get("environment"))
    if PATH_VARIABLE not in given and isinstance(server.get("envFile"), str):
        given |= {
            PATH_VARIABLE: _from_env_file(config.workspace / _expand(server["envFile"], config))
        }
    command = Command(
        [_expand(word, config) for word in words if isinstance(word, str)],
        {key: _expand(value, config) for key, value in given.items() if isinstance(value, str)},
        config.workspace if config.is_in_project else None,
    )
    if isinstance(server.get("cwd"), str):
        folder = _expand(server["cwd"], config)
        command = command._replace(folder=None) if "$" in folder else command.in_folder(folder)
    is_disabled = server.get("disabled") is True or server.get("enabled") is False
    kept: Json = {key: server[key] for key in ("type", "tools", "source") if key in server}
    return Entry(name, command, config, is_disabled, kept)


def _expand(text: str, config: Config) -> str:
    """What the client substitutes. A variable that has no value is left standing."""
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
        given = (known.get(name) if is_editor else None) or os.environ.get(
            name.removeprefix("env:")
        )
        return given or (found[0] if default is None else default)

    return re.sub(pattern, value, text) if pattern else text


def _parse(path: Path) -> Any:
    try:
        text = to_utf8(path.read_bytes(), None, []).decode("utf-8", "replace")
        if path.suffix == ".toml":
            return tomllib.loads(text)
        return json.loads(to_strict_json(text).rstrip() or "{}")
    except OSError as error:
        raise BrokenConfig(f"It cannot be read: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        lines = re.findall(r"line (\d+)", str(error))
        raise BrokenConfig(
            f"It does not parse{f' at line {lines[-1]}' if lines else ''}."
        ) from None


def _from_env_file(path: Path) -> str | None:
    try:
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except (OSError, ValueError):
        return None
    setting = rf"""^\s*(?:export +)?{PATH_VARIABLE} *= *(?:"(.*?)"|'(.*?)'|(.*?)(?: +#.*)?$)"""
    found = re.findall(setting, text, re.MULTILINE)
    return "".join(found[-1]).strip() if found else None


def _table(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
