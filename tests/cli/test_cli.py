import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from support import ROOT, cli, entity, jsonl, relation

import memkit
from memkit.system import command_line

HOSTILE = "\x1b]0;title\x07[bold red]x[/] \x9b2J \u202e \ud83d :smile:"


@pytest.fixture
def damaged(tmp_path):
    return shutil.copy(ROOT / "data" / "damaged.jsonl", tmp_path)


@pytest.mark.parametrize("command", [["show"], ["search", "x"], ["check"], ["repair"], ["facts"]])
def test_stored_text_cannot_act_on_a_terminal(command, path):
    twice = [entity(HOSTILE, HOSTILE, HOSTILE)] * 2
    path.write_bytes((jsonl(*twice, relation(HOSTILE, HOSTILE, "y")) + "\x1b[2J").encode())
    ascii_only = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = cli(command[0], path, *command[1:], env=ascii_only)
    assert "[bold red]x[/]" in done.stdout
    assert ":smile:" in done.stdout
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]|Traceback", done.stdout + done.stderr)


@pytest.mark.parametrize(
    "arguments",
    [
        ["show", "absent.jsonl"],
        ["check", ROOT / "pyproject.toml"],
        ["search", ROOT / "data" / "team.jsonl", "x", "--server", "9"],
        ["export", ROOT / "data" / "team.jsonl", "out.xyz"],
        ["evaluate", "no-such-program"],
        ["serve"],
    ],
)
def test_an_error_is_one_line(arguments):
    done = cli(*arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert done.stderr.startswith("memkit: error: ")


def test_check_and_repair(damaged, path):
    original = memkit.load(damaged)
    failing = cli("check", path, damaged, "--json")
    assert failing.returncode == 1
    assert {row["file"] for row in json.loads(failing.stdout) if row["severity"] == "error"} == {
        damaged
    }

    assert "+ entity      notifier (placeholder)" in cli("repair", damaged, "--placeholders").stdout
    assert memkit.load(damaged).notes.equals(original.notes)

    saved = json.loads(cli("repair", damaged, "--write", "--json").stdout)["saved"]
    assert memkit.load(saved["backup"]) == original
    passing = cli("check", damaged)
    assert passing.returncode == 0
    assert "likely-secret" in passing.stdout
    assert "n0t-a-real-one" not in passing.stdout


def test_json_for_scripts(path):
    assert json.loads(cli("show", path, "--json").stdout)["entities"][0]["name"] == "Mill"
    assert json.loads(cli("search", path, "rye", "--json").stdout)["outside"] == ["Bäckerei"]
    assert "rye" in json.loads(cli("search", path, "rye flour", "--json").stdout)["suggestions"]
    found = json.loads(cli("find", path.parent, "--json").stdout)
    assert str(path) in [row["path"] for row in found]


def in_a_shell(line, folder):
    command = f"{command_line([sys.executable])} -m memkit {line}"
    return subprocess.run(command, shell=True, cwd=folder, capture_output=True, encoding="utf-8")


@pytest.mark.parametrize("query", ["%OS%", "*", "~"])
def test_a_query_is_never_expanded(path, query):
    path.write_bytes(jsonl(entity("Found", "thing", f"Has {query} in it")).encode())
    done = cli("search", path, query, "--json", cwd=path.parent, env=os.environ | {"OS": "Other"})
    assert json.loads(done.stdout)["hits"] == ["Found"]


def test_wildcards_name_files(path):
    path.with_name("new.jsonl").write_bytes(path.read_bytes() + jsonl(entity("New")).encode())
    checked = json.loads(in_a_shell("check *.jsonl --json", path.parent).stdout)
    assert {row["file"] for row in checked} == {"memory.jsonl", "new.jsonl"}
    assert "+ entity" in in_a_shell("diff *.jsonl", path.parent).stdout
    assert "Mill" in in_a_shell("search mem*.json? rye", path.parent).stdout
    assert "New" in in_a_shell("show n*", path.parent).stdout


@pytest.mark.parametrize("name", ["R&D", "a b", "O'Brien;(1),^"])
def test_a_suggested_command_can_be_pasted(tmp_path, name):
    (tmp_path / name).mkdir()
    (tmp_path / name / "mill.md").write_bytes(b"- Grinds rye")
    suggested = cli("repair", tmp_path / name / "mill.md", "--write").stderr.split("`")[1]
    in_a_shell(suggested.removeprefix("memkit "), tmp_path)
    assert "Grinds rye" in (tmp_path / "mill.jsonl").read_text("utf-8")


def test_export_and_plot(path):
    for command, name, start in [
        (["export", path], "out.graphml", b"<?xml"),
        (["export", path], "out.html", b"<!doctype"),
        (["plot", path, "--query", "rye", "-o"], "out.png", b"\x89PNG"),
    ]:
        assert cli(*command, path.with_name(name)).returncode == 0
        assert path.with_name(name).read_bytes().startswith(start)


def test_lab_never_overwrites_edits(tmp_path):
    cli("lab", "--no-start", "--dir", tmp_path)
    first, *others = sorted(tmp_path.iterdir())
    first.write_text("my edits")
    others[0].unlink()
    cli("lab", "--no-start", "--dir", tmp_path)
    assert (first.read_text(), others[0].exists()) == ("my edits", True)


def test_check_groups_and_caps_its_findings(path):
    path.write_bytes(jsonl(*(entity(f"e{n}") for n in range(300))).encode())
    capped = cli("check", path).stdout
    assert capped.count("has no observations") == 5
    assert "and 295 more of empty-entity" in capped
    assert cli("check", path, "--all").stdout.count("has no observations") == 300


def test_piped_output_is_utf8_whatever_the_system_s_encoding(path):
    path.write_bytes(jsonl(entity("田中 café")).encode())
    assert (
        "田中 café" in cli("facts", path, env={**os.environ, "PYTHONIOENCODING": "cp1252"}).stdout
    )
