import json
from pathlib import Path

import pytest
from support import entity, jsonl, write_notes

import memkit


@pytest.fixture
def home(tmp_path, monkeypatch):
    homes = ("CODEX_HOME", "HERMES_HOME", "SERENA_HOME", "XDG_CONFIG_HOME")
    for name in ("CLAUDE_CONFIG_DIR", "BASIC_MEMORY_HOME", "BASIC_MEMORY_CONFIG_DIR", *homes):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    projects = {"old": str(tmp_path / "old"), "new": {"path": "~/new"}, "gone": "/no/such", "x": 1}
    files = {
        ".claude/projects/-work-shop/memory/MEMORY.md": "12345",
        ".claude/projects/-work-empty/memory/.keep": "",
        ".claude/settings.json": json.dumps({"autoMemoryDirectory": "~/moved"}),
        ".claude/settings.local.json": "{broken",
        ".basic-memory/config.json": json.dumps({"projects": projects}),
        "shop/.claude/memory/MEMORY.md": "1",
    }
    write_notes(tmp_path, files | {f"{name}/a.md": "12" for name in ("moved", "old", "new")})
    monkeypatch.chdir(tmp_path / "shop")
    return tmp_path


def test_find_lists_folders_of_notes(home):
    found = memkit.find()
    found["path"] = [Path(path).relative_to(home).as_posix() for path in found.path]
    assert found[["client", "path", "size"]].values.tolist() == [
        ["Claude Code", "moved", 2],
        ["Claude Code", ".claude/projects/-work-shop/memory", 5],
        ["Claude Code", "shop/.claude/memory", 1],
        ["basic-memory", "old", 2],
        ["basic-memory", "new", 2],
    ]


def test_load_picks_no_folder_by_itself(home):
    with pytest.raises(memkit.FileError, match=r"(?s)folders of notes.*-work-shop"):
        memkit.load()
    (home / "shop" / "memory.jsonl").write_text(jsonl(entity("Ada")))
    assert memkit.load().entities.name.tolist() == ["Ada"]


@pytest.mark.parametrize(
    ("client", "folder"),
    [
        ("Serena", "shop/.serena/memories"),
        ("Cline or Roo Code", "shop/memory-bank"),
        ("Claude Code", "shop/.claude/agent-memory/tester"),
        ("Codex", ".codex/memories"),
        ("OpenClaw", ".openclaw/workspace"),
        ("OpenClaw", "claw"),
        ("Hermes", "elsewhere/memories"),
        ("basic-memory", "vault"),
    ],
)
def test_find_lists_the_folders_of_each_agent(home, monkeypatch, client, folder):
    monkeypatch.setenv("HERMES_HOME", str(home / "elsewhere"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "settings"))
    settings = {
        ".openclaw/openclaw.json": '{"agents": {"defaults": {"workspace": "~/claw"}}}',
        "settings/basic-memory/config.json": '{"projects": {"main": "~/vault"}}',
    }
    write_notes(home, settings | {f"{folder}/ovens.md": "Hot"})
    assert [client, str(home / folder)] in memkit.find()[["client", "path"]].values.tolist()
