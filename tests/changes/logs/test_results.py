import json

import pytest

from memkit.changes.logs.results import result_of
from memkit.testing import FakeServer

ADDED = json.dumps([{"entityName": "Bo", "addedObservations": ["Rows"]}], indent=2)


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        ('{"type":"error","message":"Entity with name Bo not f', "error"),
        ('{"name":"McpError","message":"Entity with name Bo not f', "error"),
        ('[{"type":"text","text":"Error: Entity with name Bo not f', "error"),
        ("Error: request exceeds maximum allowed tokens", "error"),
        ('{"status":"error","message":"No"}', "error"),
        ('{"isError":true,"message":"No"}', "error"),
        ('{"code":-32603,"message":"No"}', "error"),
        ("Tool call was skipped by the user", "refused"),
        ("User skipped this tool call", "refused"),
        ("[Operation Cancelled] Reason: User did not allow tool call", "refused"),
        (ADDED[:40], "cut"),
        (json.dumps({"type": "text", "text": ADDED})[:70], "cut"),
        ("Error: result (90,000 characters) exceeds maximum allowed tokens.", "cut"),
    ],
)
def test_a_failure_is_told_from_a_success_that_was_cut(text, outcome):
    assert result_of("add_observations", text).outcome == outcome


@pytest.mark.parametrize("envelope", [{}, {"jsonrpc": "2.0", "id": 1}])
def test_a_whole_reply_may_stand_for_its_result(envelope):
    fake = FakeServer()
    missing = {"observations": [{"entityName": "Bo", "contents": ["Rows"]}]}
    for tool, arguments, outcome in [
        ("read_graph", {}, "empty"),
        ("add_observations", missing, "error"),
    ]:
        assert result_of(tool, json.dumps(envelope | fake.call(tool, arguments))).outcome == outcome
