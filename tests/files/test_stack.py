"""Many memories of any kind: which are found, and a stack's graphs, findings and figure."""

import pickle
import sqlite3
import warnings
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from support import CLEAN

import memkit


@pytest.fixture
def runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {
        "a.jsonl": CLEAN + "{damaged\n",
        "bad.json": '{"port": 80}',
        "README.md": "# Runs",
        "docs/guide.md": "# Guide",
        "claude/MEMORY.md": "- [Tea](tea.md)",
        "claude/tea.md": "Likes tea",
    }.items():
        Path("runs", name).parent.mkdir(exist_ok=True)
        Path("runs", name).write_text(text)
    memkit.export(memkit.loads(CLEAN), "runs/c.csv")
    with closing(sqlite3.connect("runs/b.db")) as server:
        server.executescript(
            """PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;
            CREATE TABLE entities AS SELECT 'Mill' AS name, 'place' AS entity_type"""
        )
        yield memkit.load_many("runs", progress=False)
    plt.close("all")


def found(paths):
    return [Path(file).name for file in memkit.load_many(paths, progress=False).files.file]


def test_each_memory_is_found_once(runs):
    assert found("runs") == ["a.jsonl", "b.db", "bad.json", "c.entities.csv", "claude"]
    assert found("runs/b.db*") == ["b.db"]
    assert (found("runs/claude"), found("runs/docs")) == (["claude"], ["docs"])
    assert found("runs/[cd][lo]*") == ["claude", "docs"]


def test_no_paths_show_no_progress(capsys):
    assert (list(memkit.load_many([])), capsys.readouterr().err) == ([], "")


def test_a_stack_gives_the_graph_that_load_gives(runs):
    stored = pickle.loads(pickle.dumps(runs))
    assert len(list(runs)) == 4
    for file in runs:
        assert runs[file] == stored[Path(file).absolute()] == memkit.load(file)
    with pytest.raises(memkit.UsageError, match=r"bad\.json could not be read: No entity"):
        runs["runs/bad.json"]
    with pytest.raises(memkit.UsageError, match=r"has no z\.jsonl\. It has runs.a\.jsonl"):
        runs["z.jsonl"]


def test_check_gives_each_files_own_findings(runs):
    findings = memkit.check(runs)
    assert findings.loc[0, ["file", "code"]].tolist() == [
        str(Path("runs/bad.json")),
        "unreadable-file",
    ]
    assert "damaged-line" in findings.code.tolist()
    for file in runs:
        own = findings[findings.file == file].iloc[:, 1:]
        assert own.values.tolist() == memkit.check(memkit.load(file)).values.tolist()


def test_the_figure_has_a_row_for_each_memory(runs):
    ax = memkit.plot(runs)
    assert [label.get_text() for label in ax.get_yticklabels()] == found("runs")
    texts = [text.get_text() for text in ax.texts]
    assert (texts[:4], texts[-1]) == (["3", "1", "3", "2"], "could not be read")
    for paths in [], ["runs/bad.json"]:
        assert memkit.plot(memkit.load_many(paths, progress=False)).texts


def test_of_very_many_memories_the_largest_are_drawn(tmp_path):
    for number in range(51):
        (tmp_path / f"run{number}").mkdir()
        (tmp_path / f"run{number}" / "memory.jsonl").write_text(CLEAN if number else "")
    ax = memkit.plot(memkit.load_many(tmp_path / "*" / "*.jsonl", progress=False))
    plt.close(ax.figure)
    assert {label.get_text() for label in ax.get_yticklabels()} == {f"run{n}" for n in range(1, 51)}
    assert ax.get_title().endswith("The 50 largest")


def test_a_stack_is_a_mapping_of_the_files_that_could_be_read(runs):
    assert isinstance(runs, Mapping) and len(runs) == 4
    assert dict(runs.items()) == {file: memkit.load(file) for file in runs}
    assert Path("runs/a.jsonl").absolute() in runs
    assert [runs.get(key) for key in ("runs/bad.json", "z.jsonl", 0)] == [None] * 3


def test_a_name_without_its_folder_is_enough_if_only_one_file_has_it(runs):
    assert runs["a.jsonl"] is runs["runs/a.jsonl"]
    Path("runs/docs/a.jsonl").write_text(CLEAN)
    assert "a.jsonl" not in memkit.load_many("runs/**/a.jsonl", progress=False)


def test_load_points_to_load_many_for_folders_that_each_have_an_index(tmp_path):
    for project in ("a", "b"):
        (tmp_path / project).mkdir()
        (tmp_path / project / "MEMORY.md").write_text("- Likes tea")
    with pytest.warns(memkit.MemkitWarning, match=r"2 folders.*load_many"):
        memkit.load(tmp_path)
    assert len(memkit.load_many(tmp_path, progress=False)) == 2
    (tmp_path / "MEMORY.md").write_text("- [A](a/MEMORY.md)")
    with warnings.catch_warnings(action="error"):
        memkit.load(tmp_path)
