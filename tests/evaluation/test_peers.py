"""Verdicts on real servers that are not the reference, held against their own stores."""

import json
import sqlite3
from contextlib import closing

import pytest
from peers import peer
from support import needs_modes

import memkit
from memkit.evaluation.bench import Bench
from memkit.evaluation.driver import Driver
from memkit.evaluation.sandbox import sandbox
from memkit.live.targets import resolve


def not_passed(report):
    return {c.id: c.outcome for c in report.checks.itertuples() if c.outcome != "pass"}


def query(root, sql):
    with closing(sqlite3.connect(root / "memory-tool.db")) as database:
        return database.execute(sql).fetchall()


def probe_and_look(monkeypatch, target, name, look):
    """Run a probe, and look into its scratch folder before that is removed."""
    seen = []
    monkeypatch.setattr(Bench, "tidy_up", lambda bench: seen.append(look(bench.box)))
    (row,) = memkit.probe(target, only=name, progress=False).checks.itertuples()
    return row, seen[0]


def test_a_database_server_fails_only_for_what_it_does():
    report = memkit.evaluate(peer("libsql"))
    assert not_passed(report) == {
        "tools-list": "fail",
        "duplicate-entity": "fail",
        "plaintext-storage": "skipped",
    }
    assert report.target == "node mcp-memory-libsql"
    observed = report.checks.set_index("id").observed
    assert "./memory-tool.db, as an SQLite database" in observed["plaintext-storage"]
    assert "SHOULD_NOT_MERGE" in observed["duplicate-entity"]
    assert '"source":"FixtureProject"' in observed["create-relation"]
    assert not_passed(memkit.Report.from_json(report.to_json())) == not_passed(report)


def test_writes_are_counted_as_the_database_has_them(monkeypatch):
    row, names = probe_and_look(
        monkeypatch,
        peer("libsql"),
        "concurrent-calls",
        lambda box: query(box.root, "select name from entities"),
    )
    assert (row.outcome, row.figures["kept"], len(names)) == ("pass", 50, 50)


@needs_modes
def test_probes_of_a_file_that_the_server_ignores_are_skipped():
    names = ["unlocked-writer", "backup-restore", "file-mode", "symlink", "damaged-line"]
    report = memkit.probe(peer("libsql"), only=names, progress=False)
    assert set(report.checks.outcome) == {"skipped"} and not report.passed
    assert report.checks.summary.str.contains("ignores MEMORY_FILE_PATH").all()


def test_a_graph_is_stored_past_a_server_s_caps_and_rules():
    entities = [
        {"name": f"n{n}.", "entityType": "t", "observations": [f"fact {n}"] if n else []}
        for n in range(120)
    ]
    relations = [{"from": "n0.", "to": to, "relationType": "r"} for to in ("n1.", "absent", "n2.")]
    with sandbox(resolve(peer("libsql")), 30, None) as box:
        driver = Driver(box.start())
        assert driver.create("entities", entities) == []
        assert [each.record for each in driver.create("relations", relations)] == [relations[1]]
        assert query(box.root, "select count(*) from entities") == [(120,)]
        assert query(box.root, "select target from relations order by 1") == [("n1.",), ("n2.",)]
        fetched = driver.fetch(["n0.", "n119.", "absent"])
        assert (list(fetched.entities.values()), fetched.unsure) == (entities[::119], [])


def test_a_fork_fails_only_for_what_it_does():
    assert not_passed(memkit.evaluate(peer("fork"))) == {"missing-relation-target": "fail"}


def test_a_fork_s_lost_writes_are_missing_from_its_file(monkeypatch):
    row, text = probe_and_look(
        monkeypatch, peer("fork"), "concurrent-calls", lambda box: box.path.read_text()
    )
    begun = sum(json.dumps(f"call{n}z") in text for n in range(50))
    # It refuses the calls that happen to read its file half written.
    assert row.outcome == "fail" and row.figures["kept"] < row.figures["acknowledged"]
    assert row.figures["kept"] <= begun < 50


@pytest.mark.parametrize("name", ["libsql", "fork"])
def test_a_peer_serves_as_the_other_writer_only_if_it_shares_the_file(name):
    with sandbox(resolve(peer(name)), 30, None) as box:
        assert box.reads_jsonl() == (name == "fork")
