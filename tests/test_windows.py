"""What only Windows does. conftest.py leaves this file out on other systems."""

import json
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from support import PLAIN, cli, entity, graph

import memkit
from memkit.cli.servers import named_targets
from memkit.files import lock as locks
from memkit.live.targets import installed
from memkit.paths import read_if_present
from memkit.system import find_program, scratch_folder

NEW = graph(entity("New"))


def soon(action):
    threading.Timer(0.1, action).start()


def test_a_write_waits_for_a_reader(path):
    soon(path.open("rb").close)
    memkit.save(NEW, path, force=True)
    assert memkit.load(path) == NEW


def test_a_read_waits_for_a_file_that_is_being_replaced(path, monkeypatch):
    refusals, opening = [PermissionError(13, "Access is denied")], Path.open

    def refuse_once(*arguments, **options):
        if refusals:
            raise refusals.pop()
        return opening(*arguments, **options)

    monkeypatch.setattr(Path, "open", refuse_once)
    assert read_if_present(path) == path.read_bytes()


def test_a_lock_that_somebody_has_open_is_removed_all_the_same(path):
    with locks.held(path):
        soon(path.with_name("memory.jsonl.lock").open("rb").close)
    assert list(path.parent.iterdir()) == [path]


def test_a_scratch_folder_goes_although_its_process_is_slow_to_die():
    with scratch_folder() as folder:
        soon((folder / "stderr").open("wb").close)
    assert not folder.exists()


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (r"node C:\Users\me\server\index.js", ["node", r"C:\Users\me\server\index.js"]),
        (r'"C:\Program Files\x.exe" --in="D:\a b"', [r"C:\Program Files\x.exe", r"--in=D:\a b"]),
        (
            r"node 'C:\a b\x.js' \\host\share\ #1",
            ["node", r"C:\a b\x.js", "\\\\host\\share\\", "#1"],
        ),
        (r"C:\O'Brien\x.exe C:\D'Arcy", [r"C:\O'Brien\x.exe", r"C:\D'Arcy"]),
    ],
)
def test_a_server_s_command_keeps_its_backslashes(command, words):
    assert named_targets([f"mine={command}"]) == {"mine": words}


# Search by meaning loads its libraries once the server runs. This needs no model to do the same.
SERVE_WITH_A_LATE_IMPORT = """
import sys, time
from memkit.cli import main
from memkit.live.store import Store

def call(*arguments, original=Store.call):
    assert "numpy" not in sys.modules
    time.sleep(0.2)
    import numpy
    return original(*arguments)

Store.call = call
main()
"""


def test_a_server_can_import_numpy_while_it_waits_for_input(path):
    command = [sys.executable, "-c", SERVE_WITH_A_LATE_IMPORT, "serve"]
    with memkit.connect(command, path, timeout=120) as server:
        assert server.call("read_graph")["result"]["structuredContent"] == PLAIN


def test_a_program_is_found_without_its_suffix():
    assert find_program(sys.executable.removesuffix(".exe")) == sys.executable


def test_a_program_in_the_current_folder_is_not_taken_for_git(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    Path("git.bat").write_bytes(b"@echo > ran\r\n")
    memkit.check(memkit.load(path))
    assert not Path("ran").exists()


def test_npm_is_started_although_it_is_a_batch_file(tmp_path, monkeypatch):
    package = r"node_modules\tiny"
    (tmp_path / "npm.cmd").write_bytes(rf"@mkdir %3\{package}".encode())
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("MEMKIT_CACHE_DIR", str(tmp_path / "R&D"))
    assert installed("1.0.0", "tiny").is_dir()


def test_a_path_may_have_a_tilde_a_variable_or_a_bracket(path):
    folder = path.with_name("copies [1]")
    folder.mkdir()
    shutil.copy(path, folder)
    env = os.environ | {"USERPROFILE": str(path.parent)}
    for _ in range(2):
        done = cli("combine", r"%USERPROFILE%\copies [1]\*.jsonl", "--into", r"~\a.jsonl", env=env)
        assert done.returncode == 0, done.stderr
    assert memkit.load(path.with_name("a.jsonl")).to_dict() == PLAIN


def test_a_wildcard_for_one_file_must_not_match_two(path):
    shutil.copy(path, path.with_name("other.jsonl"))
    assert "matches 2 files" in cli("show", path.with_name("*.jsonl")).stderr


def test_private_backups_are_in_the_user_s_own_folder(path):
    path.write_bytes(memkit.dumps(graph(entity("Ada", "person", "ada@corp-x.org"))).encode())
    saved = memkit.save(memkit.redact(memkit.load(path)), path)
    assert saved.backup.is_relative_to(Path.home() / "AppData" / "Local")


def test_a_path_with_no_drive_is_not_inside_the_package(tmp_path):
    entry = {"command": "npx", "args": ["@modelcontextprotocol/server-memory"]}
    entry["env"] = {"MEMORY_FILE_PATH": r"\m.jsonl"}
    (tmp_path / ".mcp.json").write_bytes(json.dumps({"mcpServers": {"m": entry}}).encode())
    assert memkit.find(tmp_path).path.tolist() == [r"\m.jsonl"]


# Ctrl-C reaches every process of a console. This one sends it to itself once its child runs.
LAB_WITH_CTRL_C = """
import os, signal, threading, time
from memkit.cli import main

def press():
    while not os.path.exists("started"):
        time.sleep(0.01)
    signal.raise_signal(signal.SIGINT)
    open("pressed", "w").close()

threading.Thread(target=press, daemon=True).start()
main()
"""
JUPYTERLAB = """
import os, time
open("started", "w").close()
while not os.path.exists("pressed"):
    time.sleep(0.01)
"""


def test_ctrl_c_is_left_to_jupyterlab(tmp_path):
    (tmp_path / "jupyterlab.py").write_bytes(JUPYTERLAB.encode())
    command = [sys.executable, "-c", LAB_WITH_CTRL_C, "lab", "--dir", "."]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=120).returncode == 0


def test_a_quoted_folder_may_end_in_a_backslash(tmp_path):
    (tmp_path / "tea.md").write_bytes(b"- Green\n")
    assert cli("show", f'{tmp_path}"').returncode == 0
    assert "Leave out the backslash" in cli("show", f'{tmp_path}" --json').stderr


def test_a_wildcard_that_matches_nothing_says_so(tmp_path):
    assert "No file matches" in cli("check", tmp_path / "*.nope").stderr


def test_a_variable_in_a_configuration_may_have_any_case(tmp_path):
    entry = {"command": "npx", "args": ["@modelcontextprotocol/server-memory"]}
    entry["env"] = {"MEMORY_FILE_PATH": r"${UserProfile}\m.jsonl"}
    (tmp_path / ".mcp.json").write_bytes(json.dumps({"mcpServers": {"m": entry}}).encode())
    assert memkit.find(tmp_path).path.tolist() == [str(Path.home() / "m.jsonl")]


def test_a_redaction_says_that_it_failed_if_a_backup_is_open(path):
    path.write_bytes(memkit.dumps(graph(entity("Ada", "person", "ada@corp-x.org"))).encode())
    with path.with_name("memory.jsonl.20260101T000000.000000Z.bak").open("wb"):
        assert "memory.jsonl is as it was" in cli("redact", path, "--write").stderr
