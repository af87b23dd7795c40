"""What the course says, checked in a real kernel that runs in another folder."""

import json
import os
import re
import subprocess
import sys

import nbformat
import pytest
from nbclient import NotebookClient
from support import CLEAN, ROOT, WILD, entity, jsonl, npm, relation, unavailable

import memkit

NOTEBOOKS = {int(path.name[:2]): path for path in sorted((ROOT / "notebooks").glob("*.ipynb"))}
TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3

# What each notebook's prose claims about its own results. It runs after the last cell.
CLAIMS = {
    1: "assert result.outside and 'model of 1.0.0' in result._repr_html_()",
    2: "assert g.entities.name.tolist() == ['Ada', 'Bakery'] and g.relations.empty",
    3: """
assert [v for v, each in reports.items() if each.is_model] == ["1.0.0", "2.2.1"]
assert probed == "npm@2026.8.31"
""",
    4: "assert not memkit.search(g, query, server='2026.1.26').outside and result.outside",
    5: "assert memkit.compare(server.calls, 'memkit').same",
    6: """
assert rows.kind.tolist() == ["retype"] and len(proposals) == 4
assert not {"likely-secret", "type-variants", "server-fails"} & set(memkit.check(final).code)
""",
    7: """
assert len(memkit.history(path).commits) == 6
assert sorted(memkit.diff(base, memkit.load(shared)).changes.change) == ["added", "removed"]
memkit.save(answer, path)
""",
    8: """
missed = scores[scores.recall == 0].groupby("by").question.agg(list)
assert len(missed["exact"]) == 5 and missed["words"] == ["Who enjoys hot drinks?"]
assert table.recall.iloc[0] < table.recall.iloc[2] and table.tokens.is_monotonic_increasing
assert found.entities.name[0] == "INC-31 Double charges"
""",
    9: """
assert set(log.calls.outcome) == {"ok", "empty"} and len(log.calls) == 6
assert replay.unstored.text.tolist() == ["Lives in Porto"]
assert not path.exists() and not memkit.diff(stored, memkit.load(folder / "rebuilt.jsonl"))
""",
    10: """
assert stored.entity[:2].tolist() == ["Postgres move", "orders-api"] and stored.lifted[0]
assert "SQLite file" in stored.text[1] and not stored.lifted[1]
assert "Monthly" in kept.text[0] and kept.lifted[0] and kept.text.str.contains("14 days").any()
assert old in reply["result"]["content"][-1]["text"] and past.lost().text.tolist() == [old]
assert logged.text[logged.basis == "log"].tolist() == [new]
assert len(outdated) == 2 and not outdated.sure.any()
assert len(memkit.apply(farm, outdated).observations) == len(farm.observations) - 2
""",
}


def cells_of(number):
    return nbformat.read(NOTEBOOKS[number], 4).cells


def code(source):
    return nbformat.v4.new_code_cell(source)


def run(cells, folder, **env):
    """Run the cells in a new kernel, and give all that Jupyter would save of their outputs."""
    for number, cell in enumerate(cells):
        cell.id = f"cell{number}"
    book = nbformat.v4.new_notebook(cells=cells)
    resources = {"metadata": {"path": str(folder)}}
    client = NotebookClient(book, timeout=600, resources=resources, shutdown_kernel="immediate")
    client.execute(env={k: v for k, v in os.environ.items() if k != "MPLBACKEND"} | env)
    outputs = [cell.get("outputs", []) for cell in book.cells]
    return json.dumps([outputs, book.metadata.get("widgets")], ensure_ascii=False), book.cells


def solve(cells):
    """Grade a blank answer and then the solution in each exercise's cell, and give their places."""
    places = [i for i, cell in enumerate(cells) if "exercise" in cell.metadata.get("tags", [])]
    for index in places:
        # The reader may have saved an answer of their own in the cell.
        grading = re.search(r"^grade\(.*", cells[index].source, re.MULTILINE)[0]
        solution = re.search(r"```python\n(.*)```", cells[index + 1].source, re.DOTALL)[1]
        cells[index].source = "\n".join(["answer = None", grading, solution, grading])
    return places


def twice(cells):
    return [code(cell.source) for cell in cells if cell.cell_type == "code" for _ in range(2)]


@pytest.mark.parametrize("number", NOTEBOOKS)
def test_it_runs_and_its_claims_and_solutions_are_right(number, tmp_path):
    if number == 3:
        npm("2026.8.31")
    cells = cells_of(number)
    assert "You will learn" in cells[0].source
    if number + 1 in NOTEBOOKS:
        assert NOTEBOOKS[number + 1].name in cells[-1].source
    exercises = solve(cells)

    saved, cells = run([*cells, code(CLAIMS[number])], tmp_path)

    marks = ["".join(o.text for o in cells[i].outputs).splitlines() for i in exercises]
    assert [(blank[:12], solved) for blank, solved in marks] == [("Not answered", "Correct.")] * 2
    assert list(tmp_path.iterdir()) == []
    assert "n0t-a-real-one" not in saved


@pytest.mark.parametrize("number", [7, 9])
def test_a_cell_that_writes_can_be_run_twice(number, tmp_path):
    cells = [cell for cell in cells_of(number) if "memkit.plot" not in cell.source]
    solve(cells)
    saved, _ = run([*twice(cells), code(CLAIMS[number])], tmp_path)
    assert saved.count("Correct.") == 4


def on_own_file(file, folder):
    """Run notebooks 1, 4 and 6 on the reader's file. Their results must really be open."""
    is_open = code("assert result.outside or result.missing")
    cells = [*cells_of(1), is_open, *cells_of(4), code(is_open.source), *cells_of(6)]
    before = file.read_bytes(), sorted(file.parent.iterdir())
    saved, _ = run(cells, folder, MEMKIT_FILE=str(file))
    assert (file.read_bytes(), sorted(file.parent.iterdir())) == before
    assert saved.count('"image/png"') == 7
    return saved


@pytest.mark.parametrize("file", WILD)
def test_a_real_memory_shows_an_open_result_or_says_that_it_has_none(file, tmp_path):
    saved = on_own_file(file, tmp_path)
    assert ("The example stands in" in saved) == memkit.load(file).relations.empty


@pytest.mark.parametrize("text", ["", jsonl(entity("Mill"), entity("Oven"))], ids=["empty", "bare"])
def test_a_memory_with_no_relations_or_observations_says_so(text, path):
    path.write_text(text)
    saved = on_own_file(path, path.parent)
    assert saved.count("no entity has a relation. The example stands in") == 2


def test_the_notebook_on_time_reads_the_reader_s_file_and_shows_no_secret(path):
    """Only its first sections use that file. They run again on a memory with no observations."""
    path.write_text(jsonl(entity("CI", "job", f"Key is {TOKEN}", f"Key is now not {TOKEN}")))
    before = path.read_bytes()
    cells = cells_of(10)
    end = next(i for i, cell in enumerate(cells) if "From here on we use `farm`" in cell.source)
    assert not any(re.search(r"\bg\b", c.source) for c in cells[end:] if c.cell_type == "code")
    switch = code(
        "assert len(rows) == 2\n"
        "os.environ['MEMKIT_FILE'] = str(memkit.save(memkit.Graph(), 'empty.jsonl').path)"
    )

    saved, _ = run([*cells[:end], switch, *cells_of(10)[:end]], path.parent, MEMKIT_FILE=str(path))

    assert "Key is now not" in saved and TOKEN[4:16] not in saved
    assert saved.count('"image/png"') == 2 and saved.count("The example stands in") == 1
    assert path.read_bytes() == before


def test_a_private_file_is_not_called_readable_and_its_cut_token_is_never_shown(path):
    path.write_text(CLEAN + f'{{"type":"entity","name":"CI","observations":["Token {TOKEN}')
    path.chmod(0o600)
    saved = on_own_file(path, path.parent)
    assert "damaged-line" in saved
    assert "readable-by-others" not in saved
    assert TOKEN[4:16] not in saved


def test_the_last_step_saves_every_edit_once_it_is_turned_on(path):
    records = [entity("Mill", "place", "Grinds rye", "Grinds rye", f"Key {TOKEN}"), entity("Oven")]
    path.write_text(jsonl(*records, relation("Oven", "heats", "mill")) + f'{{"cut":"{TOKEN}')
    path.chmod(0o644)
    cells = cells_of(6)
    for cell in cells:
        cell.source = cell.source.replace("SAVE = False", "SAVE = True")
        cell.source = cell.source.replace("chooser.chosen", "memkit.review(repaired)")
    switch = next(cell for cell in cells if cell.source.startswith("SAVE = True"))

    saved, _ = run([*cells, code(switch.source)], path.parent, MEMKIT_FILE=str(path))

    assert "readable-by-others" in saved and TOKEN[4:16] not in saved
    mill = entity("Mill", "place", "Grinds rye", "Key [secret-1]")
    assert path.read_text() == jsonl(mill, entity("Oven"), relation("Oven", "heats", "Mill"))


@pytest.mark.skipif(sys.platform == "win32", reason="the failing npm is a shell script")
def test_when_npm_fails_it_is_tried_once_and_no_probe_is_put_down_to_a_release(tmp_path):
    npm("2026.8.31")
    failing = tmp_path / "npm"
    failing.write_text(f"#!/bin/sh\necho x >>{tmp_path}/tries\necho no route out >&2\nexit 1\n")
    failing.chmod(0o755)
    env = {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    env["MEMKIT_CACHE_DIR"] = str(tmp_path / "cache")
    two_releases = "[*memkit.tools.RELEASES.items()][:2]"
    wanted = [
        code(cell.source.replace("memkit.tools.RELEASES.items()", two_releases))
        for cell in cells_of(3)
        if re.search("^import|npm_works", cell.source)
    ]

    saved, cells = run(
        [*wanted, code("assert all(r.is_model for r in reports.values())")], tmp_path, **env
    )

    assert (tmp_path / "tries").read_text() == "x\n" and "no route out" in saved
    probes = cells[-2].outputs[-1].data["text/html"]
    assert "memkit serve" in probes and "model of" not in probes


@pytest.mark.parametrize("path", NOTEBOOKS.values(), ids=lambda path: path.stem)
def test_no_output_is_committed(path):
    stored = subprocess.run(
        ["git", "show", f":./{path.name}"], cwd=path.parent, capture_output=True
    )
    if stored.returncode:
        unavailable("this is not a git checkout")
    cells = nbformat.reads(stored.stdout.decode(), 4).cells
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in cells)
