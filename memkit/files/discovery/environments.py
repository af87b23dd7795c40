"""The variables that a client has, taking it to be started from a shell like this process's."""

import os
from contextlib import suppress
from pathlib import Path

from memkit.files.discovery.clients import Config, base_folders
from memkit.files.discovery.commands import PATH_VARIABLE, UNKNOWN
from memkit.files.discovery.config_files import BrokenConfig, read_env_file, read_settings, table


def environment_of(config: Config) -> dict[str, str]:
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
