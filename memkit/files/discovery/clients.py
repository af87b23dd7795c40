"""Where MCP clients keep their configuration. A client is a row of data.

Every system's places are tried on every system: those that do not apply are simply not there.
"""

import os
from pathlib import Path
from typing import NamedTuple

# Each client's syntax for variables; the group `name` is what is looked up.
_BRACES = r"\$\{(?P<name>\w+)(?::-(?P<default>[^}]*))?\}"
_EDITOR = r"\$\{(?P<name>env:\w+|userHome|workspaceFolder(?:Basename)?|pathSeparator|/)\}"
_ENV_ONLY = r"\$\{(?P<name>env:\w+)\}"
_ROO = r"\$\{(?P<name>env:\w+|workspaceFolder)\}"
_SHELL_LIKE = r"\$(\{)?(?P<name>\w+)(?(1)(?::-(?P<default>[^}]*))?\})"
_OPENCODE = r"\{(?P<name>env:\w+)\}"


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


def configs(project_folders: list[Path]) -> list[Config]:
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
