"""The notebooks as JSON, and the course as nbgrader wants it. Nothing here imports nbgrader.

A reader's notebook has an empty cell and a folded solution for each exercise. A teacher's has the
solution in that cell, and a hidden test after it. nbgrader strips both for the students.
"""

import ast
import json
import re
from pathlib import Path
from textwrap import dedent

from memkit.errors import FormatError, UsageError
from memkit.files.exports import write_export
from memkit.graph.records import Json
from memkit.paths import Limits, PathLike, as_path, bundled, read_file, shown
from memkit.text.wording import quoted

_CONFIG = """\
c = get_config()
c.CourseDirectory.course_id = "memkit"
# Notebook 3 installs releases from npm in one cell, which takes longer than the usual 30 seconds.
c.ExecutePreprocessor.timeout = 600
"""

#: The cell in which a reader answers. The cell after it shows a solution.
EXERCISE = "exercise"
#: A cell that looks around the reader's machine, or may write to their memory file.
LOCAL = "local"


def add_exercise(
    notebook: PathLike, name: str, question: str, *, solution: str, tests: str, points: float = 1
) -> None:
    """Add an exercise of your own to the end of a notebook, for nbgrader to mark.

    An exercise of the same name is replaced where it stands.

    Parameters
    ----------
    notebook : path
        A notebook in the folder `source` that `memkit lab --nbgrader` wrote.
    name : str
        Its number or name, such as "1.3": letters, digits, dots, hyphens and underscores.
    question : str
        What to ask, in Markdown.
    solution : str
        Python code that answers it. Students get an empty cell in its place.
    tests : str
        Python code that raises if the answer is wrong. Students do not get it.
    points : float
        The marks for passing the tests.

    Examples
    --------
    >>> import pathlib, memkit
    >>> empty = '{"cells": [], "metadata": {}, "nbformat": 4, "nbformat_minor": 5}'
    >>> _ = pathlib.Path("quiz.ipynb").write_text(empty)
    >>> memkit.course.add_exercise(
    ...     "quiz.ipynb",
    ...     "tools",
    ...     "How many tools has the server? Set `answer`.",
    ...     solution="answer = 9",
    ...     tests="assert answer == 9",
    ... )
    """
    if not re.fullmatch(r"[A-Za-z0-9._-]{1,50}", name):
        raise UsageError(
            f"{quoted(name)} cannot name an exercise. Use up to 50 letters, digits, dots, hyphens "
            "and underscores."
        )
    if not points >= 0:
        raise UsageError(f"points must be 0 or more, not {points}.")
    solution, tests = _checked("solution", solution), _checked("tests", tests)
    path = as_path(notebook)
    book = _teacher_s_notebook(path)
    asking = f"**Exercise {name}.** {dedent(question).strip()}"
    added = [
        new_cell("markdown", _cell_id("question", name), asking),
        _answer_cell(name, solution),
        _test_cell(name, tests, points),
    ]
    ids, cells = {cell["id"] for cell in added}, book["cells"]
    place = next((i for i, cell in enumerate(cells) if cell.get("id") in ids), len(cells))
    others = [cell for cell in cells if cell.get("id") not in ids]
    book["cells"] = [*others[:place], *added, *others[place:]]
    # No backup: nbgrader hands out every other file in the folder as it is, solutions and all.
    write_export(path, _notebook_bytes(book), is_disposable=lambda old: True)


def course_files() -> dict[Path, bytes]:
    """Give the files of an nbgrader course, which has one assignment for each notebook."""
    sources = {
        Path("source", path.stem, path.name): _notebook_bytes(_for_teacher(read_notebook(path)))
        for path in course_notebooks()
    }
    return {Path("nbgrader_config.py"): _CONFIG.encode(), **sources}


def course_notebooks() -> list[Path]:
    return sorted(bundled("notebooks").glob("*.ipynb"))


def read_notebook(path: Path) -> Json:
    """Read a notebook, with each cell's source as one string, and without its last run."""
    book: Json = json.loads(path.read_bytes())
    book["metadata"].pop("widgets", None)
    for cell in book["cells"]:
        cell["source"] = "".join(cell["source"])
        if cell["cell_type"] == "code":
            cell |= {"outputs": [], "execution_count": None}
    return book


def has_tag(cell: Json, tag: str) -> bool:
    return tag in cell["metadata"].get("tags", [])


def name_and_solution(exercise: Json, folded: Json) -> tuple[str, str]:
    """Read an exercise's number from its cell, and its solution from the cell after it."""
    [name] = re.findall(r'^grade\("(.+?)"', exercise["source"], re.MULTILINE)
    [solution] = re.findall(r"```python\n(.*)\n```", folded["source"], re.DOTALL)
    return name, solution


def new_cell(kind: str, cell_id: str, source: str, **metadata: object) -> Json:
    cell: Json = {"cell_type": kind, "id": cell_id, "metadata": metadata, "source": source}
    return cell | {"outputs": [], "execution_count": None} if kind == "code" else cell


def _notebook_bytes(book: Json) -> bytes:
    return (json.dumps(book, indent=1, sort_keys=True, ensure_ascii=False) + "\n").encode()


def _checked(argument: str, code: str) -> str:
    code = dedent(code).strip()
    try:
        statements = ast.parse(code).body
    except SyntaxError as error:
        raise UsageError(f"{argument} is not Python: {error.msg}, line {error.lineno}.") from None
    if not statements:
        raise UsageError(f"{argument} is empty. Give Python code.")
    last = statements[-1]
    # nbgrader gives full marks for a cell that shows False.
    if argument == "tests" and isinstance(last, ast.Expr) and isinstance(last.value, ast.Compare):
        raise UsageError("tests ends in a comparison, which never raises. Put `assert` before it.")
    return code


def _teacher_s_notebook(path: Path) -> Json:
    read_file(path, Limits())  # for its messages about a wrong path
    try:
        book = read_notebook(path)
    except (ValueError, LookupError, TypeError):
        raise FormatError(
            f"{shown(path)} is not a Jupyter notebook. Name an .ipynb file."
        ) from None
    if any(has_tag(cell, EXERCISE) for cell in book["cells"]):
        raise UsageError(
            f"{shown(path)} is a reader's copy, whose solutions nbgrader would not hide. Name a "
            "notebook that `memkit lab --nbgrader DIR` wrote."
        )
    return book


def _for_teacher(book: Json) -> Json:
    cells: list[Json] = []
    remaining = iter(book["cells"])
    for cell in remaining:
        if has_tag(cell, EXERCISE):
            name, solution = name_and_solution(cell, next(remaining))
            answer = _answer_cell(name, solution)
            answer["source"] += f'\n\ngrade("{name}", answer)'
            test = f'from memkit.course import assert_correct\n\nassert_correct("{name}", answer)'
            cells[-1]["id"] = _cell_id("question", name)
            cells += [answer, _test_cell(name, test, points=1)]
        # Each notebook is handed out alone, so a link to the next would lead nowhere.
        elif not cell["source"].startswith("Next: ["):
            cells.append(cell)
    return book | {"cells": cells}


def _answer_cell(name: str, solution: str) -> Json:
    source = f"### BEGIN SOLUTION\n{solution}\n### END SOLUTION"
    # Otherwise a blank exercise would be marked on the answer to the one before it.
    if re.search(r"\banswer\b", solution):
        source = f"answer = None\n{source}"
    return _nbgrader_cell(_cell_id("answer", name), source, solution=True)


def _test_cell(name: str, tests: str, points: float) -> Json:
    heading = f"# Exercise {name} is marked here, after you hand it in."
    source = f"{heading}\n### BEGIN HIDDEN TESTS\n{tests}\n### END HIDDEN TESTS"
    return _nbgrader_cell(_cell_id("test", name), source, grade=True, locked=True, points=points)


def _nbgrader_cell(cell_id: str, source: str, **role: float) -> Json:
    plain = {"grade": False, "locked": False, "solution": False, "task": False}
    metadata = {"schema_version": 3, "grade_id": cell_id, **plain, **role}
    return new_cell("code", cell_id, source, nbgrader=metadata)


def _cell_id(part: str, name: str) -> str:
    return f"{part}-{name.replace('.', '-')}"
