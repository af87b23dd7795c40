"""Reports are passed on, so they hold no home path and no secret of a server's."""

import re
import shlex
import sys
from pathlib import Path

import pytest
from support import entity
from typer.testing import CliRunner

import memkit
from memkit.cli import app

# It says all that it was given, on stderr or in each reply.
SERVER = """
import json, os, sys
said = " ".join([*sys.argv[2:], os.environ.get("MILL_TOKEN", "")][::-1])
if sys.argv[1] == "stops":
    sys.exit(said)
for line in sys.stdin:
    if "id" in (request := json.loads(line)):
        empty = request.get("params", {}).get("name") == "read_graph"
        text = '{"entities": [], "relations": []}' if empty else said
        tools = ["read_graph", "create_entities", "search_nodes"]
        result = {
            "protocolVersion": "2025-03-26",
            "capabilities": {},
            "serverInfo": {"name": said, "version": "1"},
            "tools": [{"name": name, "inputSchema": {}} for name in tools],
            "content": [{"type": "text", "text": text}],
            "isError": not empty,
        }
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""
ENV = {"MILL_TOKEN": "barleycorn"}


@pytest.fixture(params=["stops", "refuses"])
def command(request, tmp_path):
    (script := tmp_path / "s.py").write_text(SERVER)
    secrets = ["--api-key", "sesame", "--password=millrace", "-H", "Authorization: Bearer oatcake"]
    homes = ["/home/adalane", r"C:\Users\adalane\mill", str(Path.home() / "mill")]
    return [sys.executable, str(script), request.param, *secrets, *homes]


def leaks_in(*texts):
    private = f"sesame|millrace|oatcake|barleycorn|adalane|{re.escape(str(Path.home()))}"
    return re.findall(private, " ".join(texts))


def test_a_scorecard(command, tmp_path):
    card = memkit.scorecard({"mine": command}, progress=False, env=ENV)
    files = [card.export(tmp_path / name).read_text() for name in ("card.html", "card.json")]
    assert "--api-key" in files[0]
    assert not leaks_in(*files, repr(card), card._repr_html_(), card.table.to_csv())


def test_a_target_that_is_named_after_its_command(command):
    done = CliRunner().invoke(app, ["scorecard", shlex.join(command), "--only", "search"])
    assert "--api-key" in done.output and not leaks_in(done.output)


def test_the_other_reports(command):
    own = [{"tool": "search_nodes", "arguments": {"query": "tea"}}]
    reports = [memkit.evaluate(command, env=ENV, checks=checks) for checks in (None, own)]
    scores = memkit.recall(
        memkit.example("fixture"), {"Guide?": "FixtureGuide"}, [], targets={"a": command}, env=ENV
    )
    texts = [*(report.to_json() for report in reports), scores.to_csv(), repr(scores)]
    if "refuses" in command:
        texts.append(str(memkit.probe(command, progress=False, env=ENV).to_dict()))
        texts.append(repr(memkit.compare(own, command, env=ENV)))
    assert "[masked]" in reports[0].to_json() and "[masked]" in repr(scores)
    assert not leaks_in(*texts)


def test_a_report_whose_replies_were_masked_can_be_rerun():
    ada = entity("Ada", "person", "Works in /home/adalane/mill", "Mail ada@corp-x.org")
    checks = [{"tool": "create_entities", "arguments": {"entities": [ada]}}, {"tool": "read_graph"}]
    report = memkit.evaluate("memkit", checks=checks)
    assert not leaks_in(*report.checks.observed)
    assert memkit.evaluate("memkit", checks=report).passed
