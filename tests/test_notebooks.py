"""The course, run in a real kernel from another folder, with every solution filled in."""

import os
import re
import subprocess

import nbformat
import pytest
from nbclient import NotebookClient
from support import ROOT, WILD, unavailable

from memkit import course

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))


def run(book, folder, **env):
    client = NotebookClient(book, timeout=600, resources={"metadata": {"path": str(folder)}})
    client.execute(env={k: v for k, v in os.environ.items() if k != "MPLBACKEND"} | env)
    return [output for cell in book.cells for output in cell.get("outputs", [])]


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_it_runs_and_its_solutions_are_right(path, tmp_path):
    book = nbformat.read(path, 4)
    assert "You will learn" in book.cells[0].source
    exercises = [
        i for i, cell in enumerate(book.cells) if "exercise" in cell.metadata.get("tags", [])
    ]
    for index in exercises:
        # The reader may have saved an answer of their own in the cell.
        grading = re.search(r"^grade\(.*", book.cells[index].source, re.MULTILINE)[0]
        solution = re.search(r"```python\n(.*)```", book.cells[index + 1].source, re.DOTALL)[1]
        book.cells[index].source = "\n".join(["answer = None", grading, solution, grading])

    run(book, tmp_path)

    marks = ["".join(o.text for o in book.cells[i].outputs).splitlines() for i in exercises]
    assert [(blank[:12], solved) for blank, solved in marks] == [("Not answered", "Correct.")] * 2
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("file", WILD)
def test_the_reader_s_own_file_can_be_used(file, tmp_path):
    cells = [cell for index in (0, 3, 5) for cell in nbformat.read(NOTEBOOKS[index], 4).cells]
    for number, cell in enumerate(cells):
        cell.id = f"cell{number}"
    outputs = run(nbformat.v4.new_notebook(cells=cells), tmp_path, MEMKIT_FILE=str(file))
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 6


@pytest.mark.parametrize("exercise", course._EXERCISES)
def test_a_wrong_answer_gets_a_hint(exercise, capsys):
    for wrong in ("wrong", [], course.memkit.example(), lambda *_: None):
        course.grade(exercise, wrong)
        assert capsys.readouterr().out.startswith("Not yet")


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_no_output_is_committed(path):
    stored = subprocess.run(
        ["git", "show", f":./{path.name}"], cwd=path.parent, capture_output=True
    )
    if stored.returncode:
        unavailable("this is not a git checkout")
    cells = nbformat.reads(stored.stdout.decode(), 4).cells
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in cells)
