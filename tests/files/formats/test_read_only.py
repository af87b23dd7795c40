"""Nothing writes over a memory that is not JSON, and the remedy that is offered works."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support import CLEAN, cli
from typer.testing import CliRunner

import memkit
from memkit.cli.commands import app
from memkit.live.store import Store
from memkit.system import words_of
from memkit.tools.releases import release_named


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def everything():
    return {file: file.read_bytes() for file in Path().rglob("*") if file.is_file()}


@pytest.fixture(autouse=True)
def database(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("other.jsonl").write_text(CLEAN, "utf-8")
    with closing(sqlite3.connect("it's mine.db")) as connection:
        connection.executescript(
            """PRAGMA synchronous = OFF; CREATE TABLE entities (name, entity_type, observations);
            INSERT INTO entities VALUES ('Mill', 'place', '["Mail mill@example.com"]')"""
        )
    return "it's mine.db"


@pytest.fixture(params=["database", "note", "folder", "graphml", "csv"])
def store(request, database):
    paths = {"note": "notes/Mill.md", "folder": "notes", "graphml": "a.graphml", "csv": "a.csv"}
    if request.param == "database":
        return database
    memkit.export(memkit.load(database), paths[request.param].removesuffix("/Mill.md"))
    return paths[request.param]


def test_save_refuses_and_both_of_its_remedies_work(store):
    graph, before = memkit.load(store), everything()
    for each in graph, memkit.example():
        with pytest.raises(memkit.FileError, match="reads and never writes") as refusal:
            memkit.save(each, store, force=True)
    assert everything() == before
    command, code = re.findall("`(.+?)`", str(refusal.value))
    program, *arguments = words_of(command)
    run(*arguments)
    assert (program, memkit.load(arguments[-1], strict=True)) == ("memkit", graph)
    Path(arguments[-1]).unlink()
    assert memkit.load(eval(code).path) == graph
    with pytest.raises(memkit.FileError, match=r"-2\.jsonl"):
        memkit.save(graph, store)


@pytest.mark.parametrize(
    "command",
    [
        "repair {} --write",
        "repair other.jsonl --output {} --dry-run",
        "redact {} --write",
        "review {} --apply sure --write",
        "review {} --ask",
        "combine other.jsonl --into {}",
        "merge-driver other.jsonl {} other.jsonl",
        "resolve {}",
    ],
)
def test_commands_refuse(store, command):
    before = everything()
    with pytest.raises(memkit.FileError, match="memkit export"):
        run(*(word.format(store) for word in command.split()))
    assert everything() == before


def test_serve_refuses_to_start(database):
    done = cli("serve", "--file", database, input="")
    assert (done.returncode, "memkit export" in done.stderr) == (2, True)


def test_a_server_refuses_a_file_that_has_become_a_note():
    server = Store(Path("late.md"), release_named("1.0.0"))
    Path("late.md").write_text("Likes tea\n")
    assert "never writes" in server.call("create_entities", {"entities": []}).error
    assert Path("late.md").read_text() == "Likes tea\n"


def test_a_log_of_calls_is_not_replaced(path):
    path.write_text('{"memkitLog": 2, "tool": "read_graph"}\n')
    with pytest.raises(memkit.FileError, match="is a log of calls"):
        memkit.save(memkit.example(), path, force=True)
    assert "memkitLog" in path.read_text()


def test_an_export_replaces_no_database_and_no_part_of_its_own_source(database):
    for target in "a.csv", "notes":
        memkit.export(memkit.load(database), target)
    before = everything()
    for source, target, format in [
        ("other.jsonl", database, "graphml"),
        ("other.jsonl", database, "jsonl"),
        ("a.relations.csv", "a.csv", "csv"),
        ("notes", "notes", "markdown"),
    ]:
        with pytest.raises(memkit.MemkitError, match=r"another path|a JSONL copy|another file"):
            run("export", source, target, "--format", format)
    assert everything() == before


@pytest.mark.parametrize("name", ["a.db-wal", "a.db-shm", "a.db-journal", "a.db.wal", "secret.db"])
def test_nothing_replaces_a_log_of_a_database_or_an_encrypted_one(database, name):
    Path(database).rename("a.db")
    Path(name).write_bytes(bytes(range(256)) * 2)
    before = everything()
    for write in memkit.save, lambda graph, path: memkit.export(graph, path, "mermaid"):
        with pytest.raises(memkit.FileError, match="database"):
            write(memkit.loads(CLEAN), name)
    assert everything() == before


def test_scorecard_refuses_before_it_runs(database):
    Path(database).rename("a.json")
    Path("other.jsonl").rename("b.json")
    for name in "a.json", "b.json":
        with pytest.raises(memkit.FileError, match="Export to another path"):
            run("scorecard", "memkit", "--file", "not-read.jsonl", "-o", name)


def test_commands_that_read_take_a_database(database):
    assert "Mill (place)" in run("facts", database)
    assert "Mill" in run("search", database, "mail")
    assert "personal-data" in run("check", database)
    assert "Add --output FILE, for a JSONL copy." in run("redact", database)
    run("redact", database, "--output", "clean.jsonl")
    assert "example.com" not in Path("clean.jsonl").read_text()
    assert run("diff", database, database) == "No changes.\n"
    with pytest.raises(memkit.UsageError, match="an SQLite database, and history takes"):
        memkit.history([database, database])
