import json
import sys

import matplotlib.pyplot as plt
import pytest
from support import faulty, quick_cli, shared

import memkit

ADA = {"name": "Ada", "entityType": "person", "observations": ['Says "olá"', "Likes tea"]}
OPEN = {"tool": "open_nodes", "arguments": {"names": ["Ada"]}}
STRAY = {"observations": [{"entityName": "Nobody", "contents": ["x"]}]}
CASES = {
    "create": ({"tool": "create_entities", "arguments": {"entities": [ADA]}}, "pass"),
    "text": (OPEN | {"expect": '"olá"', "restart": True}, "pass"),
    "other text": (OPEN | {"expect": "coffee"}, "fail"),
    "data": (OPEN | {"expect": {"entities": [{"observations": ["Likes tea"]}]}}, "pass"),
    "empty": (OPEN | {"expect": {"entities": []}}, "fail"),
    "forbid": (OPEN | {"forbid": "tea"}, "fail"),
    "function": (OPEN | {"expect": lambda reply: "result" in reply}, "pass"),
    "false": (OPEN | {"expect": lambda reply: "error" in reply}, "fail"),
    "raises": (OPEN | {"expect": lambda reply: reply["nothing"]}, "error"),
    "no answer": (OPEN | {"expect": lambda reply: None}, "error"),
    "refused": ({"tool": "add_observations", "arguments": STRAY, "error": True}, "pass"),
    "echo": ({"tool": "add_observations", "arguments": STRAY, "expect": "Nobody"}, "fail"),
    "initialize": ({"tool": "forget"}, "skipped"),
    "twice": (OPEN | {"expect": {"entities": [{"name": "Ada"}] * 2}}, "fail"),
}

# Its memory is empty, and it answers any other call with the text in SAID.
SAYS = """
import json, os, sys
for line in sys.stdin:
    if "id" in (request := json.loads(line)):
        is_listing = request.get("params", {}).get("name") == "read_graph"
        text = '{"entities": [], "relations": []}' if is_listing else os.environ["SAID"]
        result = {
            "protocolVersion": "2025-03-26",
            "tools": [{"name": "read_graph"}, {"name": "open_nodes"}],
            "content": [{"type": "text", "text": text}],
        }
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""


def outcomes(report):
    return dict(zip(report.checks.id, report.checks.outcome, strict=True))


@pytest.fixture(scope="module")
def report():
    return memkit.evaluate(checks=[check | {"name": name} for name, (check, _) in CASES.items()])


def test_own_checks(report):
    assert outcomes(report) == {name: outcome for name, (_, outcome) in CASES.items()}
    assert "KeyError" in report._repr_html_() and "identical" not in repr(report)
    assert memkit.Report.from_json(report.to_json()).checks.equals(report.checks)
    assert memkit.compare(report, "memkit").calls == len(CASES)


def test_a_record_with_other_calls_is_judged_by_what_it_observed(report, tmp_path):
    record = report.to_dict()
    checks = record["evaluation"]["checks"]
    checks[3]["observed"] = checks[3]["observed"].replace("tea", "coffee")
    checks[5]["method"] = "Pull the plug"
    checks[6]["observed"] = "It looked fine."
    (tmp_path / "record.json").write_text(json.dumps(record), "utf-16")
    again = memkit.evaluate(checks=tmp_path / "record.json")
    changed = {"data": "fail", "forbid": "skipped", "function": "skipped"}
    assert outcomes(again) == outcomes(report) | changed | {
        "raises": "skipped",
        "no answer": "skipped",
    }
    assert again.checks.matches_record.tolist()[:4] == [True, True, True, False]


@pytest.mark.parametrize("path", shared("evaluation-record.json"))
def test_the_published_record_keeps_its_schema_and_can_fail(report, path):
    record = json.loads(path.read_text())
    ours, theirs = report.to_dict()["evaluation"], record["evaluation"]
    assert list(ours) == list(theirs) and list(ours["checks"][0]) == list(theirs["checks"][0])
    theirs["checks"][6]["observed"] = "JSON-RPC/tool result: []"
    again = outcomes(memkit.evaluate(checks=record))
    assert [id_ for id_ in again if again[id_] != "pass"] == ["search-observation"]


def test_checks_after_a_write_that_was_not_made_are_skipped():
    checks = [CASES["create"][0], OPEN | {"forbid": "tea"}]
    report = memkit.evaluate(
        faulty("none"), checks=checks, env={"MISSING_TOOLS": "create_entities"}
    )
    assert report.checks.outcome.tolist() == ["skipped", "skipped"]


@pytest.mark.parametrize(
    ("old", "new", "outcome"),
    [
        ([ADA | {"createdAt": 1}], [ADA | {"createdAt": 2}], "pass"),
        ([ADA], [ADA | {"entityType": "place"}], "fail"),
        (["a", "a"], ["a", "b"], "fail"),
        (True, 1, "fail"),
    ],
)
def test_a_record_is_held_to_its_data_and_not_to_its_times(old, new, outcome, tmp_path):
    (script := tmp_path / "server.py").write_text(SAYS)
    said = {x: {"SAID": json.dumps({"x": data})} for x, data in (("old", old), ("new", new))}
    record = memkit.evaluate([sys.executable, script], checks=OPEN, env=said["old"])
    again = memkit.evaluate([sys.executable, script], checks=record, env=said["new"])
    assert again.checks.outcome.tolist() == [outcome]


def test_nothing_is_written_to_a_server_that_shows_another_memory():
    assert outcomes(memkit.evaluate(faulty("other-memory"), checks=OPEN)) == {
        "1-open_nodes": "skipped"
    }


@pytest.mark.parametrize(
    ("checks", "said"),
    [
        ([], "no checks"),
        ([OPEN, OPEN | {"expected": "x"}], "Check 2.*expected"),
        ([OPEN | {"expect": ""}], "Give some text"),
        ([OPEN | {"name": "a"}] * 2, "Two checks"),
    ],
)
def test_bad_checks_are_refused(checks, said):
    with pytest.raises(memkit.UsageError, match=said):
        memkit.evaluate(checks=checks)


def test_the_command_and_the_labels(report, tmp_path):
    (tmp_path / "checks.json").write_text(json.dumps([OPEN | {"expect": "Ada"}]))
    ranked = ["memkit", "serve", "--search", "ranked"]
    done = quick_cli(
        "evaluate",
        "--checks",
        tmp_path / "checks.json",
        "--json",
        "--",
        sys.executable,
        "-m",
        *ranked,
    )
    assert done.returncode == 1
    ax = memkit.plot([report, report, memkit.Report.from_json(done.stdout)])
    labels = [" ".join(label.get_text().split()) for label in ax.get_xticklabels()]
    assert labels == [f"model of 1.0.0 {end}" for end in ("#1", "#2", "--search ranked")]
    plt.close("all")
