"""A teacher's course, handed out and marked by the real nbgrader."""

import csv
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import nbformat
import pytest
from support import ROOT, unavailable
from typer.testing import CliRunner

import memkit
from memkit.cli import app
from memkit.course import add_exercise
from memkit.course.exercises import EXERCISES

OWN = {"solution": "answer = len(team.relations)", "tests": "assert answer == 69"}


@pytest.fixture
def tour(tmp_path):
    """The first notebook of a new course in `tmp_path`."""
    assert CliRunner().invoke(app, ["lab", "--nbgrader", str(tmp_path)]).exit_code == 0
    return tmp_path / "source/01-tour/01-tour.ipynb"


def hand_in(student, copy, folder, answers):
    book = nbformat.read(copy, 4)
    for cell in book.cells:
        if cell.id in answers:
            cell.source = answers[cell.id]
    (folder / "submitted" / student / "01-tour").mkdir(parents=True)
    nbformat.write(book, folder / "submitted" / student / "01-tour" / copy.name)


def test_students_get_no_solution_and_the_marks_that_they_earn(tour, tmp_path, monkeypatch):
    if find_spec("nbgrader") is None:
        unavailable("nbgrader is not installed")
    # nbgrader runs the program alembic by name.
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)

    def nbgrader(*arguments):
        command = [sys.executable, "-m", "nbgrader", *arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    # Each submission is run, so the lesson is cut to its imports and its exercises.
    book = nbformat.read(tour, 4)
    start = next(i for i, cell in enumerate(book.cells) if "## Exercises" in cell.source)
    book.cells = [book.cells[1], *book.cells[start:]]
    nbformat.write(book, tour)
    add_exercise(tour, "1.3", "How many relations are there?", **OWN, points=4)

    nbgrader("generate_assignment", "*")

    copies = sorted(tmp_path.glob("release/*/*"))
    assert [copy.suffix for copy in copies] == [".ipynb"] * 11
    cells = {cell.id: cell.source for copy in copies for cell in nbformat.read(copy, 4).cells}
    stub = "answer = None\n# YOUR CODE HERE\nraise NotImplementedError()"
    for number in EXERCISES:
        key = number.replace(".", "-")
        assert cells[f"answer-{key}"] == f'{stub}\n\ngrade("{number}", answer)'
    handed_out = "".join(copy.read_text(encoding="utf-8") for copy in copies)
    handed_out = handed_out.replace("answer = None", "")
    hidden = ["Show a solution", "answer = ", "def answer", "assert_correct", "== 69", ".ipynb)"]
    assert [text for text in hidden if text in handed_out] == []

    right = {cell.id: cell.source for cell in nbformat.read(tour, 4).cells if "answer-" in cell.id}
    hand_in("right", copies[0], tmp_path, right)
    # One answer is right, one is wrong and has its test emptied, and one is left blank.
    # The wrong answer would be right for the blank exercise, which must not be marked on it.
    mixed = {"answer-1-1": right["answer-1-1"], "answer-1-2": "answer = 69", "test-1-2": ""}
    hand_in("wrong", copies[0], tmp_path, mixed)
    nbgrader("autograde", "01-tour")
    nbgrader("export")

    with (tmp_path / "grades.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["assignment"] == "01-tour"]
    marks = {row["student_id"]: (row["score"], row["max_score"]) for row in rows}
    assert marks == {"right": ("6.0", "6.0"), "wrong": ("1.0", "6.0")}


def test_an_exercise_is_replaced_in_its_place_and_a_second_copy_keeps_it(tour, tmp_path):
    before = [cell.id for cell in nbformat.read(tour, 4).cells]
    add_exercise(tour, "1.1", "How many relations?", **OWN)
    CliRunner().invoke(app, ["lab", "--nbgrader", str(tmp_path)])
    book = nbformat.read(tour, 4)
    nbformat.validate(book)
    assert [cell.id for cell in book.cells] == before
    assert OWN["solution"] in book.cells[before.index("answer-1-1")].source


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"name": "my quiz"}, "cannot name an exercise"),
        ({"points": -1}, "0 or more"),
        ({"solution": "answer = ("}, "solution is not Python"),
        ({"tests": "# later"}, "tests is empty"),
        ({"tests": "answer == 69"}, "Put `assert` before it"),
        ({"notebook": ROOT / "README.md"}, "not a Jupyter notebook"),
        ({"notebook": "absent.ipynb"}, "There is no file"),
    ],
)
def test_an_exercise_that_could_not_be_marked_is_refused(change, message, tour):
    with pytest.raises(memkit.MemkitError, match=message):
        add_exercise(**{"notebook": tour, "name": "1.3", "question": "?", **OWN} | change)


def test_a_reader_s_copy_takes_no_exercise_since_its_solutions_would_show(tmp_path):
    CliRunner().invoke(app, ["lab", "--no-start", "--dir", str(tmp_path)])
    with pytest.raises(memkit.UsageError, match="a reader's copy"):
        add_exercise(tmp_path / "01-tour.ipynb", "1.3", "?", **OWN)


@pytest.mark.parametrize("line", ["--html a --nbgrader b", "--html a --dir b", "x --nbgrader b"])
def test_options_that_would_be_ignored_are_refused(line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert isinstance(CliRunner().invoke(app, f"lab {line}").exception, memkit.UsageError)
    assert list(tmp_path.iterdir()) == []
