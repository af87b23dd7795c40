import json

import pytest
from support import CLEAN, MARKUP, faulty, npm, quick_cli, shared

import memkit
from memkit.evaluation import published
from memkit.tools.releases import MEASURED

IDENTICAL = dict(zip(MEASURED, [4, 4, 4, 4, 4, 6, 7, 7], strict=True))


def not_passed(report):
    checks = report.checks
    return dict(checks[checks.outcome != "pass"][["id", "outcome"]].values.tolist())


@pytest.fixture(scope="module")
def report():
    return memkit.evaluate()


def test_the_model_matches_the_record_and_says_that_it_is_a_model(report):
    assert (report.passed, report.checks.matches_record.sum()) == (True, 11)
    for shown in (repr(report), report._repr_html_(), report.to_json()):
        assert "s model of" in shown


@pytest.mark.parametrize("version", MEASURED)
def test_real_releases(version):
    report = memkit.evaluate(npm(version))
    assert not_passed(report) == {"missing-relation-target": "fail"}
    assert report.checks.matches_record.sum() == IDENTICAL[version]
    assert not report.is_model
    assert "was removed" in report.caveats[0]
    open_result = any("did not return" in caveat for caveat in report.caveats)
    assert open_result == memkit.tools.RELEASES[version].boundary_relations
    assert report._repr_html_().count("+++ observed") == 11 - IDENTICAL[version]


FAULTS = {
    "nameless": {"initialize": "fail"},
    "eight-tools": {"tools-list": "fail"},
    "refuses-create_entities": {"create-entities": "fail"},
    "refuses-create_relations": {"create-relation": "fail", "missing-relation-target": "skipped"},
    "merges": {"duplicate-entity": "fail"},
    "stores-strays": {"missing-relation-target": "fail"},
    "finds-all": {"search-observation": "fail"},
    "scrambles": {"plaintext-storage": "fail"},
    "forgets": {"restart-persistence": "fail"},
    "refuses-delete_entities": {"delete-entity": "fail", "deletion-cascade": "skipped"},
    "no-cascade": {"deletion-cascade": "fail"},
    "dies-on-search_nodes": {"search-observation": "error"},
}


@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_fails_its_own_check_only(fault):
    assert not_passed(memkit.evaluate(faulty(fault))) == FAULTS[fault]


def test_every_check_has_a_fault_that_fails_it():
    failing = {id_ for outcomes in FAULTS.values() for id_ in outcomes if outcomes[id_] == "fail"}
    assert failing == set(published.checks())


def test_a_server_that_does_not_start_is_an_error_and_not_ten_failures():
    assert memkit.evaluate(faulty("noisy")).checks.outcome.tolist() == ["error"] + ["skipped"] * 10


def test_a_user_s_memory_is_never_touched(path, monkeypatch):
    monkeypatch.setenv("MEMORY_FILE_PATH", str(path))
    assert memkit.evaluate(faulty("none")).passed
    assert path.read_bytes() == CLEAN.encode()
    skipped = memkit.evaluate(faulty("other-memory")).checks[2:]
    assert skipped.observed.str.contains("ignores MEMORY_FILE_PATH").all()
    with pytest.raises(memkit.ServerError, match="Nothing was written"):
        memkit.probe(faulty("other-memory"))


def test_json_round_trip(report, tmp_path):
    report.to_json(tmp_path / "report.json")
    back = memkit.Report.from_json(tmp_path / "report.json")
    assert (back.to_dict(), back.is_model) == (report.to_dict(), True)
    assert memkit.Report.from_json(report.to_json().replace("Synthetic", "<img>")).passed
    with pytest.raises(memkit.FormatError, match="schemaVersion is 2"):
        memkit.Report({"schemaVersion": 2})
    with pytest.raises(memkit.FormatError, match="identity"):
        memkit.Report({"schemaVersion": 1, "evaluation": {}})


def test_a_server_s_words_stay_text(report):
    record = report.to_dict()
    record["evaluation"]["checks"][0]["observed"] = record["evaluation"]["caveats"][0] = MARKUP
    assert "<img" not in memkit.Report(record)._repr_html_()


@pytest.mark.parametrize("path", shared("evaluation-record.json"))
def test_the_published_record_has_our_schema_and_our_fixture(path, report):
    def shape(value):
        if isinstance(value, dict):
            return {key: shape(item) for key, item in value.items()}
        return [shape(value[0])] if isinstance(value, list) else type(value)

    published = memkit.Report.from_json(path)
    assert published.checks.matches_record.all()
    assert shape(report.to_dict()) == shape(published.to_dict())


def test_the_shell_gives_json_and_an_exit_status():
    done = quick_cli("evaluate", "--json", "--", *faulty("merges"))
    assert done.returncode == 1
    assert not_passed(memkit.Report(json.loads(done.stdout))) == FAULTS["merges"]
    assert quick_cli("evaluate", "--", *faulty("none")).returncode == 0
