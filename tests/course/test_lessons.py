"""What a newcomer needs of the notebooks' text: terms that are defined, and fair exercises."""

import ast
import builtins
import csv
import re

import pytest
from support import ROOT

import memkit
from memkit.course.exercises import EXERCISES
from memkit.course.teaching import EXERCISE, course_notebooks, has_tag, read_notebook

BOOKS = {path.name: read_notebook(path)["cells"] for path in course_notebooks()}
PROSE = "\n\n".join(
    " ".join(cell["source"].split())
    for cells in BOOKS.values()
    for cell in cells
    if cell["cell_type"] == "markdown" and not cell["source"].startswith(("<details>", "Next:"))
)
PYTHON = {name for known in (builtins, str, list, dict) for name in dir(known)}
TERMS = "agent LLM entity observation token query hit release MCP client npm hop boundary recall"


def names_used(source):
    """The attributes, keyword arguments and variables that the code does not make itself."""
    nodes = list(ast.walk(ast.parse(source)))
    names = [node for node in nodes if isinstance(node, ast.Name)]
    used = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    used |= {node.arg for node in nodes if isinstance(node, ast.keyword)}
    own = {node.id for node in names if isinstance(node.ctx, ast.Store)}
    own |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    return (used | {node.id for node in names} - own) - PYTHON


def names_in(cell):
    """The words of a cell's code, or of the code in its prose."""
    is_code = cell["cell_type"] == "code"
    code = cell["source"] if is_code else " ".join(re.findall("`(.+?)`", cell["source"]))
    return set(re.findall(r"\w+", re.sub("#.*", "", code)))


@pytest.mark.parametrize("name", BOOKS)
def test_solutions_and_hints_use_only_what_their_own_notebook_has_shown(name):
    shown, cells, unshown = set(), iter(BOOKS[name]), {}
    for cell in cells:
        if has_tag(cell, EXERCISE):
            [number] = re.findall(r'^grade\("(.+?)"', cell["source"], re.MULTILINE)
            [solution] = re.findall(r"```python\n(.*)```", next(cells)["source"], re.DOTALL)
            hinted = [code.lstrip(".") for code in re.findall("`(.+?)`", EXERCISES[number].hint)]
            unshown[number] = set().union(*map(names_used, [solution, *hinted])) - shown
        else:
            shown |= names_in(cell)
    assert list(unshown.values()) == [set(), set()], unshown


@pytest.mark.parametrize("term", TERMS.split())
def test_a_term_is_defined_in_the_paragraph_that_first_uses_it(term):
    paragraphs = [re.sub("`.+?`", "", paragraph) for paragraph in PROSE.split("\n\n")]
    first = next(each for each in paragraphs if re.search(rf"(?i)\b{term}s?\b", each))
    assert re.search(rf"(?i)\*\*{term}s?\*\*", first), first


def test_model_on_its_own_has_one_sense():
    sentences = re.split(r"(?<=\.) |\n", re.sub("language model|Model Context", "", PROSE))
    using = [sentence for sentence in sentences if re.search(r"\bmodels?\b", sentence)]
    # Each use says whose model it is or of what, unless it is about the word itself.
    imitation = r"memkit's models?|model (is )?of|memkit (has|does|works)|\"model\""
    assert len(using) > 10 and [each for each in using if not re.search(imitation, each)] == []


def test_the_order_of_releases_is_as_the_lessons_say():
    releases = list(memkit.tools.RELEASES)
    assert "**1.0.0 is newer than 2026.1.26**" in PROSE and len(releases) == 10
    assert not any(version.startswith("20") for version in releases[releases.index("1.0.0") :])


def test_each_notebook_says_what_it_teaches_and_leads_to_the_next():
    assert all("You will learn" in cells[0]["source"] for cells in BOOKS.values())
    for cells, following in zip(BOOKS.values(), list(BOOKS)[1:], strict=False):
        assert following in cells[-1]["source"]


def test_each_question_names_a_current_line_and_an_earlier_one():
    rows = memkit.timeline(memkit.example("changing"))
    order = dict(zip(rows.text, rows.order, strict=True))
    with (ROOT / "data" / "changing-questions.csv").open(encoding="utf-8") as file:
        questions = list(csv.DictReader(file))
    assert len(questions) == 12
    assert all(order[each["expected"]] > order[each["forbidden"]] for each in questions)
    assert set(rows.basis) == {"field", "text", "none"}
    assert rows.basis[rows.text.str.contains("VAT report by 2025")].tolist() == ["none"]
