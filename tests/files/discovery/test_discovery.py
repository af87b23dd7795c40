import hashlib
import json
import os
from pathlib import Path

import pytest
from support import CLEAN, PLAIN

import memkit
from memkit.tools.releases import PACKAGE


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.upper().startswith(
            ("XDG_", "NPM_", "CODEX_", "CLAUDE_", "MEMORY_", "APPD", "LOCALA")
        ):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    return tmp_path


def put(path, text=CLEAN):
    path = Path(path).absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def config(path=None, args=("-y", PACKAGE), command="npx", key="mcpServers"):
    env = {"API_KEY": "s3cret"} | ({"MEMORY_FILE_PATH": str(path)} if path else {})
    servers = {"memory": {"command": command, "args": args, "env": env}, "other": {"command": "x"}}
    return json.dumps({key: servers}, indent=1)


def cached(home, spelling, version, cache=".npm"):
    folder = home / cache / "_npx" / hashlib.sha512(spelling.encode()).hexdigest()[:16]
    put(folder / "package.json", json.dumps({"_npx": {"packages": [spelling]}}))
    package = put(
        folder / "node_modules" / PACKAGE / "package.json", json.dumps({"version": version})
    )
    return package.parent / "dist"


def rows(*columns):
    found = memkit.find()
    assert "s3cret" not in found.to_csv()
    return found[list(columns)].fillna("").values.tolist()


@pytest.mark.parametrize(
    ("client", "file", "spelling"),
    [
        ("Claude Desktop", "Library/Application Support/Claude/claude_desktop_config.json", "{}"),
        ("Claude Desktop", "AppData/Roaming/Claude/claude_desktop_config.json", "{}"),
        ("Claude Code", ".claude.json", "${{UNSET:-{}}}"),
        ("Claude Code", "project/.mcp.json", "${{HOME}}"),
        ("Cursor", ".cursor/mcp.json", "${{userHome}}"),
        ("VS Code", "project/.vscode/mcp.json", "${{workspaceFolder}}/.."),
        ("VS Code", ".config/Code/User/mcp.json", "${{env:HOME}}"),
        ("Windsurf", ".codeium/windsurf/mcp_config.json", "${{env:HOME}}"),
        ("Gemini CLI", ".gemini/settings.json", "$HOME"),
    ],
)
def test_each_client(home, client, file, spelling):
    memory = put(home / "m.jsonl")
    text = config(
        spelling.format(home) + "/m.jsonl", key="servers" if "VS" in client else "mcpServers"
    )
    put(home / file, "\ufeff// mine\n" + text.replace('"x"', '"x", /* last */'))
    assert rows("client", "path", "size", "traps") == [
        [client, str(memory), memory.stat().st_size, ""]
    ]
    assert memkit.load().to_dict() == PLAIN


def test_codex_env_files_and_projects(home):
    toml = f"[mcp_servers.m]\ncommand='npx'\nargs=['{PACKAGE}@2026.1.26']\n"
    put(home / ".codex/config.toml", toml + f"env={{MEMORY_FILE_PATH='{home / 'a'}'}}")
    put(home / ".claude.json", json.dumps({"projects": {"/p": json.loads(config(home / "b"))}}))
    put(".env", f"KEY=s3cret\nMEMORY_FILE_PATH='{home / 'c'}'")
    put(".vscode/mcp.json", json.dumps({"servers": {"m": {"envFile": "${workspaceFolder}/.env"}}}))
    expected = [[str(home / "a"), "2026.1.26"], [str(home / "b"), ""], [str(home / "c"), ""]]
    assert sorted(rows("path", "release")) == expected


@pytest.mark.parametrize(
    ("setting", "version", "really", "trap"),
    [
        (None, "2026.8.31", "memory.jsonl", "in-package"),
        (None, "2025.4.25", "memory.json", "in-package"),
        ("~/m.jsonl", "2026.8.31", "~/m.jsonl", "tilde, in-package"),
        ("m.jsonl", "2026.8.31", "m.jsonl", "relative, in-package"),
        ("${HOME}/m", "2026.8.31", "${HOME}/m", "unresolved, relative, in-package"),
        ("/m.jsonl", "0.6.2", "memory.json", "path-ignored, in-package"),
    ],
)
def test_the_path_that_the_server_really_uses(home, setting, version, really, trap):
    used = put(cached(home, PACKAGE, version) / really)
    stranded = put(
        cached(home, PACKAGE + "@latest", "2026.7.4", "AppData/Local/npm-cache") / "memory.jsonl"
    )
    put(home / ".cursor/mcp.json", config(setting))
    assert rows("path", "release", "traps") == [
        [str(used), version, trap],
        [str(stranded), "2026.7.4", "stranded, in-package"],
    ]


def test_a_tilde_in_the_variable(home, monkeypatch):
    monkeypatch.setenv("MEMORY_FILE_PATH", "~/m.jsonl")
    assert rows("path", "traps") == [[str(home / "m.jsonl"), "tilde"]]
    used = put(cached(home, PACKAGE, "2026.8.31") / "~/m.jsonl")
    assert rows("client", "path") == [["MEMORY_FILE_PATH", str(used)]]


def test_containers(home):
    put(
        home / ".cursor/mcp.json",
        config(None, ["run", "-v", "vol:/app/dist", "mcp/memory"], "docker"),
    )
    bound = ["run", "-e", "K=s3cret", "-e", "MEMORY_FILE_PATH", "-v", f"{home}:/data", "mcp/memory"]
    put(".mcp.json", config("/data/m.jsonl", bound, "docker"))
    assert rows("path", "traps") == [["", "container"], [str(home / "m.jsonl"), ""]]


@pytest.mark.parametrize(
    "text", ['{\n"key": "s3cret" oops', "[" * 9999, '{"mcpServers": {"m": 3}}']
)
def test_a_broken_configuration_does_not_hide_the_rest(home, text):
    put(home / ".claude.json", text)
    put(".aim/memory.jsonl")
    put("logs/memory.jsonl", '{"role": "user"}')
    broken = [] if "mcpServers" in text else [["Claude Code", "broken-config"]]
    assert rows("client", "traps") == [*broken, ["project", ""]]


def test_load_wants_exactly_one(home, monkeypatch):
    assert memkit.find().empty
    with pytest.raises(FileNotFoundError, match="No memory file"):
        memkit.load()
    monkeypatch.setenv("MEMORY_FILE_PATH", str(put("memory.json")))
    put(".mcp.json", config(Path("memory.json").absolute()))
    assert memkit.load().to_dict() == PLAIN
    put(".memory/memory.jsonl")
    with pytest.raises(
        memkit.UsageError, match=r"(?s)2 memory files.*memory\.json .*memory\.jsonl"
    ):
        memkit.load()


def test_a_release_without_a_model_is_taken_for_the_nearest(home):
    cached(home, PACKAGE, "2.2.2")
    put(home / ".cursor/mcp.json", config("~/m.jsonl"))
    assert rows("path", "release", "traps") == [[str(home / "m.jsonl"), "2.2.2", ""]]
