"""Servers that differ from the reference in one way each, which may or may not be a fault."""

import json

import pytest
from support import CLEAN, entity, faulty, quick_cli

import memkit
from memkit.evaluation import probes, responses
from memkit.evaluation.driver import Driver, MisfitError, fit, tool_named
from memkit.evaluation.sandbox import sandbox
from memkit.live.targets import resolve


def not_passed(report):
    return {c.id: c.outcome for c in report.checks.itertuples() if c.outcome != "pass"}


def test_another_shape_is_no_fault():
    report = memkit.evaluate(faulty("other-shape"))
    assert not_passed(report) == {}
    assert "another shape" in report.checks.observed[2]


def test_replies_are_read_with_the_keys_that_the_server_takes():
    assert not_passed(memkit.evaluate(faulty("own-keys"))) == {}


def test_a_look_up_that_shows_no_relation_does_not_prove_that_there_is_none():
    report = memkit.evaluate(faulty("shows-no-relations"), env={"MISSING_TOOLS": "read_graph"})
    unseen = ["missing-relation-target", "restart-persistence", "deletion-cascade"]
    assert not_passed(report) == {"tools-list": "fail"} | dict.fromkeys(unseen, "skipped")


@pytest.mark.parametrize("difference", ["only-names", "writes-at-exit"])
def test_what_is_shown_or_written_later_is_not_missing(difference):
    assert not_passed(memkit.evaluate(faulty(difference))) == {}


def test_a_capped_listing_does_not_prove_that_there_is_no_relation():
    report = memkit.evaluate(faulty("first-only"), env={"MISSING_TOOLS": "open_nodes"})
    assert [id_ for id_, outcome in not_passed(report).items() if outcome == "fail"] == [
        "tools-list"
    ]


def test_a_deletion_that_is_only_acknowledged_is_no_pass():
    assert not_passed(memkit.evaluate(faulty("keeps-all")))["delete-entity"] == "fail"


def test_a_few_writes_among_many_refusals_are_no_pass():
    (row,) = memkit.probe(faulty("mostly-busy"), only="concurrent-calls").checks.itertuples()
    assert (row.outcome, row.figures["kept"]) == ("skipped", 3)
    assert "the database is locked" in row.summary


def test_a_kill_that_comes_after_the_write_is_no_pass(monkeypatch):
    monkeypatch.setattr(probes, "_KILLED_FILE", (10, 10))
    monkeypatch.setattr(probes, "_MOST_KILLS", 1)
    (row,) = memkit.probe(faulty("answers-late"), only="kill-during-write").checks.itertuples()
    assert (row.outcome, row.figures["intact"], row.figures["mid_write"]) == ("skipped", 1, 0)


def test_replies_that_are_not_understood_are_neither_passed_nor_failed():
    report = memkit.evaluate(faulty("prose"))
    assert set(not_passed(report).values()) == {"skipped"}
    assert "not understood" in report.checks.set_index("id").observed["search-observation"]
    assert "skipped" in repr(report) and not report.passed


def test_a_relation_that_is_only_hidden_was_not_deleted():
    assert not_passed(memkit.evaluate(faulty("hides-strays"))) == {"deletion-cascade": "fail"}


def test_absence_from_a_capped_reply_is_no_loss():
    env = {"MISSING_TOOLS": "open_nodes search_nodes"}
    (row,) = memkit.probe(faulty("caps"), only="concurrent-calls", env=env).checks.itertuples()
    assert row.outcome == "skipped" and "may be capped" in row.summary


def test_a_batch_that_is_cut_in_silence_is_sent_again():
    with sandbox(resolve(faulty("cuts-batches")), 30, None) as box:
        assert Driver(box.start()).create("entities", [entity(f"e{n}") for n in range(30)]) == []
        assert len(memkit.load(box.path).entities) == 30


def test_a_probe_in_which_nothing_was_written_does_not_pass():
    names = ["concurrent-calls", "file-mode", "symlink"]
    dropping = memkit.probe(faulty("drops-writes"), only=names)
    assert dropping.checks.outcome.tolist() == ["fail", "skipped", "skipped"]
    done = quick_cli("probe", "--only", "file-mode", "--", *faulty("refuses-create_entities"))
    assert done.returncode == 1 and "skipped" in done.stdout


@pytest.mark.parametrize("missing", ["read_graph", "read_graph search_nodes"])
def test_a_real_memory_is_safe_from_a_server_with_no_read_graph(path, missing):
    env = {"OWN_FILE": str(path), "MISSING_TOOLS": missing}
    checks = memkit.evaluate(faulty("none"), env=env).checks[2:]
    assert set(checks.outcome) == {"skipped"}
    assert checks.observed.str.contains("Nothing was written").all()
    with pytest.raises(memkit.ServerError, match="Nothing was written"):
        memkit.probe(faulty("none"), env=env)
    assert path.read_bytes() == CLEAN.encode()


def test_a_server_with_no_read_graph_is_judged_by_its_other_tools():
    report = memkit.evaluate(faulty("none"), env={"MISSING_TOOLS": "read_graph"})
    assert not_passed(report) == {"tools-list": "fail"}


def test_an_empty_memory_elsewhere_is_left_empty(tmp_path):
    env = {"OWN_FILE": str(own := tmp_path / "own.jsonl")}
    assert not_passed(memkit.evaluate(faulty("none"), env=env)) == {"plaintext-storage": "skipped"}
    assert memkit.probe(faulty("none"), only="concurrent-calls", env=env).passed
    assert own.read_bytes().strip() == b""


@pytest.mark.parametrize(
    ("data", "form"),
    [
        (CLEAN.encode(), "JSONL"),
        (b'{"entities": {"A": {"observations": []}}, "relations": []}', "one JSON document"),
        (b"SQLite format 3\0...", "an SQLite database"),
        (b"checksumDUCK...", "a DuckDB database"),
        (bytes(range(256)), "a form that memkit does not know"),
    ],
)
def test_the_form_of_a_store(data, form):
    with sandbox(resolve("memkit"), 30, None) as box:
        box.path.write_bytes(data)
        assert str(box.storage("A")).endswith(f"at MEMORY_FILE_PATH, as {form}.")


def test_a_call_is_fitted_to_a_schema():
    relation = {"properties": {"from_": {}, "to": {}, "relation_type": {}}}
    schema = {"properties": {"edges": {"items": {"$ref": "#/$defs/R"}}}, "$defs": {"R": relation}}
    given = {"relations": [{"from": "a", "to": "b", "relationType": "r"}]}
    assert fit(given, schema) == {"edges": [{"from_": "a", "to": "b", "relation_type": "r"}]}
    with pytest.raises(MisfitError, match="'project'"):
        fit(given, schema | {"required": ["edges", "project"]})
    assert tool_named("read_graph", ["memory_read_graph", "reread_graph"]) == "memory_read_graph"


def test_records_that_cannot_be_read_are_not_taken_for_none():
    def read(**value):
        return responses.graph_in({"result": {"content": [{"text": json.dumps(value)}]}})

    assert read(entities=[], relations=[]) == ([], [])
    assert read(entities=[entity("a")], relations=[{"tail": "a", "head": "b"}])[1] is None
    assert read(entities=[{"label": 7}], relations=[]) is None
