"""Details whose observation is gone, as a server that keeps extra fields leaves them."""

import json

import pytest
from support import entity, graph

import memkit

TEA, GONE = {"text": "Tea", "at": 1}, {"text": "Gone", "at": 2}


def saved(g, tmp_path):
    return json.loads(memkit.save(g, tmp_path / "saved.jsonl").path.read_text())


def ada(*details):
    return entity("Ada", "person", "Tea", "Rows", observationDetails=list(details))


def test_deleting_an_observation_takes_only_its_own_details(tmp_path):
    deletions = [{"entityName": "Ada", "observations": ["Tea"]}]
    after = memkit.tools.delete_observations(graph(ada(TEA, GONE)), deletions).graph
    assert saved(after, tmp_path)["observationDetails"] == [GONE]


def test_joining_records_keeps_each_orphan_once(tmp_path):
    surplus = {"text": "Tea", "at": 3}
    g = graph(ada(TEA, GONE), ada(TEA, surplus, GONE), ada(TEA, TEA))
    assert saved(memkit.repair(g), tmp_path)["observationDetails"] == [TEA, GONE, surplus]


@pytest.mark.parametrize(
    "orphan", [{"text": "password: hunter22"}, {"text": "Gone", "password": "hunter22"}]
)
def test_a_secret_in_an_orphan_is_found_masked_and_redacted(orphan, tmp_path):
    g = graph(ada(TEA, orphan, GONE), entity("Try hunter22"))
    assert "hunter22" not in g._repr_html_()
    with pytest.warns(memkit.MemkitWarning, match="replacement"):
        redacted = saved(memkit.redact(g).subgraph("Ada"), tmp_path)
    assert "hunter22" not in str(redacted)
    assert redacted["observationDetails"][::2] == [TEA, GONE]
    assert "secret" in " ".join(memkit.check(graph(ada(orphan))).code)
