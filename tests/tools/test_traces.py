"""The models of 1.0.0 and 2.2.1 against calls recorded on builds of upstream's source."""

import gzip
import json

import jsonschema
import pytest
from support import SAMPLES

import memkit
from memkit import tools

TRACED = ["1.0.0", "2.2.1"]


def runs(version):
    with gzip.open(SAMPLES / "traces" / f"{version}.jsonl.gz") as lines:
        return list(map(json.loads, lines))


@pytest.mark.parametrize("version", TRACED)
def test_every_reply_and_file_matches(version):
    compared = 0
    for run in runs(version):
        g = memkit.loads(run["file"])
        for step in run["steps"]:
            outcome = tools.call(g, step["name"], step["arguments"], version)
            g, compared = outcome.graph, compared + 1
            assert outcome.reply == step["reply"]
            assert "file" not in step or memkit.dumps(g, version) == step["file"]
    assert compared == 1920


@pytest.mark.parametrize("version", TRACED)
def test_recorded_results_fit_our_schemas(version):
    validators = {
        tool["name"]: jsonschema.Draft7Validator(tool["outputSchema"])
        for tool in tools.schemas(version)
    }
    for step in (step for run in runs(version) for step in run["steps"]):
        if "structuredContent" in (result := step["reply"].get("result", {})):
            validators[step["name"]].validate(result["structuredContent"])


@pytest.mark.parametrize("version", TRACED)
def test_check_predicts_what_the_first_write_erased(version):
    verdicts = set()
    for run in runs(version):
        before = memkit.loads(run["file"])
        after = next(step["file"] for step in run["steps"] if "file" in step)
        kept_lines = all(line in after for line in before.other_lines())
        lost_extras = "createdAt" in run["file"] and "createdAt" not in after
        codes = set(memkit.check(before, version).code)
        assert (kept_lines, codes & {"server-fails", "server-ignores"}) == (True, set())
        if '"name":"B"' in after:
            assert ("server-erases" in codes) == lost_extras
            verdicts.add(lost_extras)
    assert verdicts == {False, version == "1.0.0"}
