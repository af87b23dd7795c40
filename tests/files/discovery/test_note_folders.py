import json

import pytest
from support import entity, jsonl, write_notes

import memkit


@pytest.fixture
def home(tmp_path, monkeypatch):
    for name in ("CLAUDE_CONFIG_DIR", "BASIC_MEMORY_HOME", "BASIC_MEMORY_CONFIG_DIR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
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
    found["path"] = found.path.str.removeprefix(f"{home}/")
    assert found[["client", "path", "size"]].values.tolist() == [
        ["Claude Code", "moved", 2],
        ["Claude Code", ".claude/projects/-work-shop/memory", 5],
        ["basic-memory", "old", 2],
        ["basic-memory", "new", 2],
        ["project", "shop/.claude/memory", 1],
    ]


def test_load_picks_no_folder_by_itself(home):
    with pytest.raises(memkit.FileError, match=r"(?s)folders of notes.*-work-shop"):
        memkit.load()
    (home / "shop" / "memory.jsonl").write_text(jsonl(entity("Ada")))
    assert memkit.load().entities.name.tolist() == ["Ada"]
