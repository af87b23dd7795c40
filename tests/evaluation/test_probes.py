import json
import sys

import matplotlib.pyplot as plt
import pytest
from support import faulty, needs_symlinks, npm, quick_cli

import memkit
from memkit.evaluation.probes import PROBES, Trial
from memkit.live.targets import resolve

# Windows has no file modes, and makes symbolic links only in Developer Mode.
NOT_HERE = {"file-mode", "symlink"} if sys.platform == "win32" else set()


def test_memkit_serve_loses_nothing():
    checks = memkit.probe("memkit", progress=False).checks.set_index("id")
    assert set(checks.outcome[list(PROBES.keys() - NOT_HERE)]) == {"pass"}, checks.summary.tolist()
    assert checks.figures["two-processes"] == {"acknowledged": 100, "kept": 100, "damaged_lines": 0}
    assert checks.summary[["network-file-system", "encryption"]].str.startswith("Not tested").all()


@needs_symlinks
def test_the_known_losses_of_a_real_release_are_found():
    failing = ["concurrent-calls", "symlink", "damaged-line"]
    checks = memkit.probe(npm("2026.8.31"), only=[*failing, "odd-text"]).checks
    assert checks.outcome.tolist() == ["fail", "fail", "fail", "pass"]
    assert checks.figures[0]["kept"] < checks.figures[0]["acknowledged"] == 50


def test_the_other_probes_can_fail():
    names = ["two-processes", "kill-during-write", "backup-restore", "odd-text"]
    assert set(memkit.probe(faulty("forgets"), only=names).checks.outcome) == {"fail"}
    assert memkit.probe(faulty("finds-none"), only="latency").checks.outcome.tolist() == ["fail"]
    with pytest.raises(memkit.UsageError, match="Choose from"):
        memkit.probe(only=["speed"])


def test_the_shell_gives_json_and_an_exit_status():
    done = quick_cli("probe", "--json", "--only", "odd-text", "--", *faulty("forgets"))
    assert (done.returncode, json.loads(done.stdout)["checks"][0]["figures"]["kept"]) == (1, 0)


@pytest.mark.parametrize("version", ["2026.1.26", "2026.8.31"])
def test_the_memory_survives_beside_a_real_release_that_takes_no_lock(version):
    (row,) = memkit.probe(only="unlocked-writer", beside=npm(version)).checks.itertuples()
    assert (row.outcome, row.figures["earlier_kept"]) == ("pass", 2000), row.summary
    assert f"Beside npm@{version}" in row.summary


def test_probes_of_memkit_never_name_a_release():
    report = memkit.ProbeReport(resolve("memkit@2026.1.26"), {"a": Trial("pass", "", {})})
    said = repr(report) + report._repr_html_() + str(report.to_dict())
    assert report.target == "memkit serve" and "2026.1.26" not in said and "model" not in said


def test_probes_of_the_plain_and_the_ranked_server_are_named_apart():
    ranked = [sys.executable, "-m", "memkit", "serve", "--server", "2.2.1", "--search", "ranked"]
    names = [memkit.ProbeReport(resolve(target), {}).target for target in ("memkit", ranked)]
    assert names == ["memkit serve", "memkit serve --search ranked"]


def test_probes_are_drawn_with_skipped_apart():
    results = {name: Trial(name, "", {}) for name in ("pass", "fail", "skipped")}
    ax = memkit.plot([memkit.ProbeReport(resolve("memkit"), results)] * 2)
    assert len({label.get_text() for label in ax.get_xticklabels()}) == 2
    assert len({cell.get_facecolor() for cell in ax.patches}) == 3
    assert [text.get_text() for text in ax.texts[:3]] == ["pass", "FAIL", "skipped"]
    plt.close("all")
