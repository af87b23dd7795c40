"""Whatever users stored with a release still opens."""

import pickle

import pandas as pd
import pytest
from support import ROOT

import memkit

STORED = ROOT / "tests" / "stored"


def test_stored_files_open_whole():
    saved = memkit.load(STORED / "saved.jsonl", strict=True)
    assert saved.observations.values.tolist() == [["Ada", 0, "Likes tea", "2026-03-01", "person"]]
    assert saved.entities.mergedFrom[0] == [{"name": "ada"}]
    assert pickle.loads((STORED / "graph.pickle").read_bytes()) == saved
    assert pickle.loads((STORED / "graph-2.pickle").read_bytes()) == saved
    assert memkit.Report.from_json(STORED / "report.json").checks.matches_record.sum() == 11


def test_an_old_pickle_still_knows_its_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    g = pickle.loads((STORED / "graph-edited.pickle").read_bytes())
    assert g.notes.code.tolist() == ["foreign-record", "damaged"]
    original = (
        STORED / "saved.jsonl"
    ).read_bytes() + b'{"type":"_aim"}\n{"type":"entity","name":"cut'
    (tmp_path / "memory.jsonl").write_bytes(original + b"\n")
    with pytest.raises(memkit.ConflictError):
        memkit.save(g, "memory.jsonl")
    (tmp_path / "memory.jsonl").write_bytes(original)
    assert memkit.load(memkit.save(g, "memory.jsonl").path) == g


@pytest.mark.skipif(int(pd.__version__.split(".")[0]) < 3, reason="pandas 3 wrote the pickle")
def test_a_pickled_frame_of_findings_opens():
    findings = pickle.loads((STORED / "findings.pickle").read_bytes())
    assert findings.code[0] == "server-fails" and "server-fails" in findings._repr_html_()
