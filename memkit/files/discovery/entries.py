"""Where MCP clients keep their configuration, and the server entries in it.

Every system's places are tried on every system: those that do not apply are simply not there.
"""

import json
import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from memkit.files.reader.comments import to_strict_json
from memkit.files.reader.encodings import to_utf8

PATH_VARIABLE = "MEMORY_FILE_PATH"

# Each client's syntax for variables; the group `name` is what is looked up.
_BRACES = r"\$\{(?P<name>\w+)(?::-(?P<default>[^}]*))?\}"
_EDITOR = r"\$\{(?P<name>env:\w+|userHome|workspaceFolder(?:Basename)?|pathSeparator|/)\}"
_VARIABLES = {
    "Claude Code": _BRACES,
    "Cursor": _EDITOR,
    "VS Code": _EDITOR,
    "Windsurf": r"\$\{(?P<name>env:\w+)\}",
    "Gemini CLI": r"\$(\{)?(?P<name>\w+)(?(1)(?::-(?P<default>[^}]*))?\})",
}
_IN_A_PROJECT = {
    ".mcp.json": "Claude Code",
    ".cursor/mcp.json": "Cursor",
    ".vscode/mcp.json": "VS Code",
    ".gemini/settings.json": "Gemini CLI",
    ".codex/config.toml": "Codex",
}


class Config(NamedTuple):
    client: str
    path: Path
    workspace: Path


class Entry(NamedTuple):
    """A configured server. Of its environment, only the memory's path is ever kept."""

    name: str
    words: list[str]
    memory_path: str | None
    workspace: Path


class BrokenConfig(Exception):
    """The message says where, and quotes nothing: the file may hold keys."""


def configs(project_folders: list[Path]) -> Iterator[Config]:
    home = Path.home()
    places = [
        ("Claude Code", _folder("CLAUDE_CONFIG_DIR", home) / ".claude.json"),
        ("Cursor", home / ".cursor" / "mcp.json"),
        ("Windsurf", home / ".codeium" / "windsurf" / "mcp_config.json"),
        ("Windsurf", home / ".codeium" / "mcp_config.json"),
        ("Gemini CLI", home / ".gemini" / "settings.json"),
        ("Codex", _folder("CODEX_HOME", home / ".codex") / "config.toml"),
    ]
    for base in (
        home / "Library" / "Application Support",
        _folder("APPDATA", home / "AppData" / "Roaming"),
        _folder("XDG_CONFIG_HOME", home / ".config"),
    ):
        places.append(("Claude Desktop", base / "Claude" / "claude_desktop_config.json"))
        for user in (base / edition / "User" for edition in ("Code", "Code - Insiders")):
            files = [user / "mcp.json", user / "settings.json", *user.glob("profiles/*/mcp.json")]
            places += [("VS Code", file) for file in files]
    found = [Config(client, path, project_folders[-1]) for client, path in places]
    for folder in project_folders:
        found += [Config(client, folder / name, folder) for name, client in _IN_A_PROJECT.items()]
    yield from {c.path: c for c in found if os.path.isfile(c.path)}.values()  # noqa: PTH113


def entries(config: Config) -> Iterator[Entry]:
    settings = _table(_parse(config.path))
    scopes = [(settings, config.workspace), (_table(settings.get("mcp")), config.workspace)]
    scopes += [(_table(s), Path(folder)) for folder, s in _table(settings.get("projects")).items()]
    for scope, workspace in scopes:
        for key in ("mcpServers", "servers", "mcp_servers"):
            for name, server in _table(scope.get(key)).items():
                yield _entry(name, _table(server), config._replace(workspace=workspace))


def _entry(name: str, server: dict[str, Any], config: Config) -> Entry:
    arguments = server["args"] if isinstance(server.get("args"), list) else []
    words = [_expand(w, config) for w in (server.get("command"), *arguments) if isinstance(w, str)]
    path = _table(server.get("env")).get(PATH_VARIABLE)
    if path is None and isinstance(server.get("envFile"), str):
        path = _from_env_file(config.workspace / _expand(server["envFile"], config))
    memory_path = _expand(path, config) if isinstance(path, str) and path else None
    return Entry(name, words, memory_path, config.workspace)


def _expand(text: str, config: Config) -> str:
    """What the client substitutes. A variable that has no value is left standing."""
    known = {
        "userHome": str(Path.home()),
        "workspaceFolder": str(config.workspace),
        "workspaceFolderBasename": config.workspace.name,
        "pathSeparator": os.sep,
        "/": os.sep,
    }

    def value(found: re.Match[str]) -> str:
        name, default = found["name"], found.groupdict().get("default")
        given = known.get(name) or os.environ.get(name.removeprefix("env:"))
        return given or (found[0] if default is None else default)

    pattern = _VARIABLES.get(config.client)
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


def _folder(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default)


def _table(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
