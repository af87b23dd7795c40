"""Reading the files in which clients keep settings and variables."""

import json
import os
import re
import tomllib
from contextlib import suppress
from pathlib import Path

from memkit.files.discovery.clients import Config, base_folders
from memkit.files.discovery.commands import PATH_VARIABLE, UNKNOWN
from memkit.files.reader.encodings import to_utf8
from memkit.files.reader.unread_text import to_strict_json
from memkit.graph.records import Json

_SETTING = re.compile(
    r"""^[ \t]*(?:export +)?(\w+) *= *(?:"([^"]*)"|'([^']*)'|(.*?)(?: +#.*)?$)""", re.MULTILINE
)


class BrokenConfig(Exception):
    """The message says where, and quotes nothing: the file may contain credentials."""


def read_settings(path: Path) -> Json:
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


def read_env_file(path: Path) -> dict[str, str]:
    text = _text_of(path).replace("\r\n", "\n")
    return {name: "".join(value).strip() for name, *value in _SETTING.findall(text)}


def table(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def _text_of(path: Path) -> str:
    try:
        return to_utf8(path.read_bytes(), None, []).decode("utf-8", "replace")
    except OSError as error:
        raise BrokenConfig(f"It cannot be read: {error.strerror}.") from None
    except ValueError:
        raise BrokenConfig("It cannot be read as text.") from None


def environment_of(config: Config) -> dict[str, str]:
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
                    return read_env_file(file)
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
            variables |= table(read_settings(file).get("env"))
    return {name: value for name, value in variables.items() if isinstance(value, str)}
