"""What the course says, checked in a real kernel, and its pages, checked in a real browser."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import nbformat
import pytest
from browsing import CHROMIUM, chromium, watched_page
from nbclient import NotebookClient
from playwright.sync_api import expect
from support import (
    CLEAN,
    MARKUP,
    ROOT,
    entity,
    jsonl,
    npm,
    relation,
    require_git,
    shared,
    unavailable,
)
from typer.testing import CliRunner

import memkit
from memkit.cli import app
from memkit.course.pages import run_notebook
from memkit.course.teaching import EXERCISE, has_tag

NOTEBOOKS = {int(path.name[:2]): path for path in sorted((ROOT / "notebooks").glob("*.ipynb"))}
TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3

# What each notebook's prose claims about its own results. It runs after the last cell.
CLAIMS = {
    1: "assert result.outside and 'model of 1.0.0' in result._repr_html_()",
    2: """
assert g.entities.name.tolist() == ["Ada", "Bakery"] and g.relations.empty
releases = list(tools.RELEASES)
results = {v: tools.call(g, "create_entities", {"entities": [ada]}, v).reply for v in releases}
structured = [v for v in releases if "structuredContent" in results[v]["result"]]
assert structured == releases[releases.index("2025.11.25") :]
assert next(v for v in releases if "skipped" in str(results[v])) == "1.0.0"
""",
    3: """
assert list(reports) == [v for v in memkit.tools.RELEASES if v in VERSIONS] and len(reports) == 4
assert report.is_model and not any(each.is_model for each in reports.values())
assert probed == "npm@2026.8.31"
""",
    4: "assert not memkit.search(g, query, server='2026.1.26').outside and result.outside",
    5: "assert memkit.compare(server.calls, 'memkit').same",
    6: """
assert proposals.kind[proposals.sure].tolist() == ["retype"] and len(proposals) == 4
assert {"likely-secret", "server-fails"} & set(memkit.check(final).code) == {"likely-secret"}
assert "likely-secret" not in set(memkit.check(memkit.redact(final)).code)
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
assert "Bakery" in set(rebuilt.entities.name) and "Bakery" not in str([conversation, replies])
assert partial.is_partial and partial.graph.entities.name.tolist() == ["Ada", "Mill"]
""",
    10: """
assert "only once" in retried.text[0] and retried.lifted[0]
assert "3 times" in retried.text[1] and not retried.lifted[1]
assert "with a password" in sign_in.text[0] and "are gone" in sign_in.text[1]
assert not sign_in.lifted.any()
assert "Monthly" in kept.text[0] and kept.lifted[0] and kept.text.str.contains("14 days").any()
assert old in reply["result"]["content"][-1]["text"] and past.lost().text.tolist() == [old]
assert logged.text[logged.basis == "log"].tolist() == [new]
assert len(outdated) == 2 and not outdated.sure.any()
assert len(memkit.apply(farm, outdated).observations) == len(farm.observations) - 2
""",
    11: """
assert costs.entity[costs.loaded == "never"].tolist() == ["allergies"]
assert rows.kind.tolist() == ["repeat", "stale", "stale", "index"] and len(chosen) == 3
assert past.lost().subject.tolist() == ["Tidy the notes"]
assert "`till/prices.py` first" in (folder / "orders.md").read_text()
[left] = memkit.check(mended).message
assert "src/fax.py" in left and "prices" not in left
""",
}


def cells_of(number):
    return nbformat.read(NOTEBOOKS[number], 4).cells


def code(source):
    return nbformat.v4.new_code_cell(source)


@pytest.fixture(scope="module")
def kernel():
    """One kernel serves these tests, because its start costs more than most notebooks do."""
    client = NotebookClient(nbformat.v4.new_notebook(), timeout=600, shutdown_kernel="immediate")
    with client.setup_kernel(env={k: v for k, v in os.environ.items() if k != "MPLBACKEND"}):
        yield client


@pytest.fixture
def run(kernel, tmp_path):
    """Give a function that runs cells afresh, and gives all that Jupyter would save of them."""

    def run(cells, **env):
        # The kernel sets this for itself when it starts, and shows no figure without it.
        env = os.environ | {"MPLBACKEND": "module://matplotlib_inline.backend_inline"} | env
        afresh = code(
            f"import os\nos.chdir({str(tmp_path)!r})\n"
            f"os.environ.clear()\nos.environ.update({env!r})\n%reset -f"
        )
        kernel.nb.cells = [afresh, *cells]
        kernel.reset_execution_trackers()
        for index, cell in enumerate(kernel.nb.cells):
            kernel.execute_cell(cell, index)
        outputs = [cell.get("outputs", []) for cell in cells]
        return json.dumps([outputs, kernel.widget_state], ensure_ascii=False), cells

    return run


def without_figures(cells):
    for cell in cells:
        cell.source = re.sub(r"(?m)^memkit\.plot.*", "", cell.source)
    return cells


def solved(cells):
    """Follow each exercise's solution with a cell that grades a blank answer, and then that one."""
    for before, cell in zip([cells[0], *cells], cells, strict=False):
        yield cell
        if has_tag(before, EXERCISE):
            # The reader may have saved an answer of their own in the cell.
            grading = re.search(r"^grade\(.*", before.source, re.MULTILINE)[0]
            solution = re.search(r"```python\n(.*)```", cell.source, re.DOTALL)[1]
            yield code("\n".join(["answer = None", grading, solution, grading]))


def twice(cells):
    return [code(cell.source) for cell in cells if cell.cell_type == "code" for _ in range(2)]


@pytest.fixture
def course(tmp_path_factory, monkeypatch):
    """Give a function that puts the cells in place of a notebook for `memkit lab`."""
    folder = tmp_path_factory.mktemp("course")
    monkeypatch.setattr("memkit.course.teaching.bundled", lambda name: folder)

    def put(number, cells):
        for index, cell in enumerate(cells):
            cell.id = f"cell{index}"
        book = nbformat.read(NOTEBOOKS[number], 4)
        book.cells = cells
        nbformat.write(book, folder / NOTEBOOKS[number].name)

    return put


def lab(*arguments):
    return CliRunner().invoke(app, ["lab", *map(str, arguments)], catch_exceptions=False).output


def pages_in(folder):
    """Read the pages, which must name no folder of this machine."""
    pages = {path.name: path.read_text(encoding="utf-8") for path in folder.glob("*.html")}
    places = [ROOT, Path.home(), sys.prefix, tempfile.gettempdir(), os.environ["MEMKIT_CACHE_DIR"]]
    for name, page in pages.items():
        text = re.sub(r"\\+", "/", re.sub(r"base64,[^\"]+", "", page))
        assert [place for place in places if f"{Path(place).as_posix()}/" in text] == [], name
    return pages


def test_the_course_runs_as_it_claims_and_its_pages_work_offline(course, path, monkeypatch):
    require_git()
    """One test does all this, because a second run of the whole course would be slow."""
    npm("2026.8.31")
    for number in NOTEBOOKS:
        tidy = code("import os\nassert not os.listdir()")
        course(number, [*solved(cells_of(number)), code(CLAIMS[number]), tidy])
    site = path.with_name("site")
    # Only a file that the command names may get into the pages.
    monkeypatch.setenv("MEMKIT_FILE", str(path))

    lab("--html", site)

    pages = pages_in(site)
    for notebook in NOTEBOOKS.values():
        page = pages[f"{notebook.stem}.html"]
        assert len(re.findall(r"Not answered yet.*\nCorrect\.", page)) == 2, notebook.name
    assert not any("n0t-a-real-one" in page for page in pages.values())
    assert "67 entities" in pages["01-tour.html"]
    assert pages["06-look-after.html"].count("it was not run for this page") == 2
    assert "with boxes to tick" in pages["06-look-after.html"]
    if CHROMIUM is None:
        unavailable("Chromium is not installed")
    with chromium() as browser, watched_page(browser) as page:
        read_offline(page, site)


def read_offline(page, site):
    """Follow the links from the index to the last page, as a reader would."""
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.context.set_offline(True)
    page.set_viewport_size({"width": 850, "height": 900})
    page.goto((site / "index.html").as_uri())
    page.get_by_role("link", name="1. A tour").click()
    for number, notebook in NOTEBOOKS.items():
        page.wait_for_url(f"**/{notebook.stem}.html")
        links = page.eval_on_selector_all("a", "all => all.map(a => a.getAttribute('href'))")
        contents = page.get_by_role("link", name="Contents", exact=True).first
        assert contents.get_attribute("href") == "index.html"
        assert all(link.startswith("#") or (site / link).is_file() for link in links)
        figures = page.eval_on_selector_all("img", "all => all.map(i => [i.naturalWidth, i.alt])")
        assert all(width and alt.startswith("Figure") for width, alt in figures)
        assert len(figures) >= sum(cell.source.count("memkit.plot") for cell in cells_of(number))
        outputs = "".join(page.locator(".jp-OutputArea-output").all_inner_texts())
        assert not re.search(r'\\["n]', outputs), f"{notebook.name} shows escaped JSON"
        edges = "all => all.map(table => table.getBoundingClientRect().right)"
        assert max(page.eval_on_selector_all("table", edges), default=0) <= 850, notebook.name
        results = page.locator("details.solution .jp-OutputArea")
        assert results.count() == 2
        for fold, result in zip(
            page.get_by_text("Show a solution").all(), results.all(), strict=True
        ):
            expect(result).to_be_hidden()
            fold.click()
            assert result.inner_text().strip().endswith("Correct.")
        if number == 1:
            assert results.last.inner_text().split() == ["booking-api", "Correct."]
        if number == 4:
            page.locator("iframe").scroll_into_view_if_needed()
            explorer = page.frame_locator("iframe")
            explorer.get_by_label("Search", exact=True).fill("kafka")
            tokens = memkit.search(memkit.example(), "kafka").tokens
            expect(explorer.locator(".mk-status")).to_contain_text(f"estimated {tokens} tokens")
        if number + 1 in NOTEBOOKS:
            page.get_by_role("link", name="Next", exact=True).first.click()
    assert [url for url in requests if not url.startswith((site.as_uri(), "data:"))] == []
    assert page.complaints == []


def test_pages_of_a_private_file_leave_it_alone_and_never_show_its_cut_token(course, path):
    marked = entity("Sign", "place", f"Says {MARKUP}")
    path.write_text(
        CLEAN + jsonl(marked) + f'{{"type":"entity","observations":["Token {TOKEN}', "utf-8"
    )
    path.chmod(0o600)
    before, site = path.read_bytes(), path.with_name("site")
    cells = without_figures([cell for number in (1, 4, 6, 8) for cell in cells_of(number)])
    for cell in cells:
        cell.source = cell.source.replace("SAVE = False", "SAVE = True")
    # The last notebook's exercises are about the example, and say so.
    end = max(i for i, cell in enumerate(cells) if "## Exercises" in cell.source)
    course(1, cells[:end])
    site.mkdir()
    (site / "notes.txt").write_text("mine")
    (site / "index.html").write_text(
        "<!-- Written by `memkit lab --html`, which will replace it. -->"
    )

    assert "hold your whole memory" in lab(path, "--html", site)

    pages = pages_in(site)
    page = pages["01-tour.html"]
    assert path.read_bytes() == before and (site / "notes.txt").read_text() == "mine"
    assert "01-tour.html" in pages["index.html"] and "Grinds" in pages["01-tour-explorer-1.html"]
    assert "damaged-line" in page and "readable-by-others" not in page
    assert "What about" in page and not re.search("charged twice|hot drinks|green tea.*Inês", page)
    assert not any(TOKEN[4:16] in each or "<img src=x" in each for each in pages.values())
    assert os.name == "nt" or {(site / name).stat().st_mode & 0o777 for name in pages} == {0o600}


def test_pages_name_the_home_folder_in_no_spelling(course, tmp_path):
    shown = code("import pathlib\nx = pathlib.Path.home() / 'x'\nprint(x, repr(x), [str(x)])")
    course(1, [cells_of(1)[0], shown])
    lab("--html", tmp_path / "site")
    assert "~/x" in pages_in(tmp_path / "site")["01-tour.html"]


@pytest.mark.parametrize("options", [[], ["--keep-secrets"]])
def test_pages_mask_a_secret_unless_they_are_asked_not_to(course, path, options):
    path.write_text(jsonl(entity("CI", "job", f"The key is {TOKEN}")))
    shown = code("display(g.observations)\nmemkit.explore(g)")
    course(1, [*cells_of(1)[:2], shown])
    lab(path, "--html", site := path.with_name("site"), *options)
    leaking = {name for name, page in pages_in(site).items() if TOKEN[4:16] in page}
    assert leaking == ({"01-tour.html", "01-tour-explorer-1.html"} if options else set())


def test_pages_are_refused_before_the_run_if_they_would_replace_another_file(course, tmp_path):
    course(1, [cells_of(1)[0], code("raise SystemError('It ran')")])
    (tmp_path / "index.html").write_text("My home page")
    with pytest.raises(memkit.FileError, match=r"index\.html is not a page of the course"):
        lab("--html", tmp_path)
    with pytest.raises(memkit.FileError, match="is a file"):
        lab("--html", tmp_path / "index.html")
    assert "Nothing was written" in lab("--html", tmp_path / "site", "--dry-run")
    with pytest.raises(memkit.MemkitError, match=r"01-tour\.ipynb stopped: It ran"):
        lab("--html", tmp_path / "site")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [
        ("index.html", "My home page")
    ]


@pytest.mark.parametrize("number", [7, 9, 11])
def test_a_cell_that_writes_can_be_run_twice(number, run):
    require_git()
    saved, _ = run([*twice(solved(without_figures(cells_of(number)))), code(CLAIMS[number])])
    assert saved.count("Correct.") == 4


def lesson(number, until="## Exercises"):
    cells = cells_of(number)
    return cells[: next(i for i, cell in enumerate(cells) if until in cell.source)]


def on_own_file(run, file, cells):
    before = file.read_bytes(), sorted(file.parent.iterdir())
    saved, _ = run(cells, MEMKIT_FILE=str(file))
    assert (file.read_bytes(), sorted(file.parent.iterdir())) == before
    return saved


@pytest.mark.parametrize("file", shared("wild/optics-library.jsonl"))
def test_a_real_memory_shows_an_open_result(file, run):
    is_open = "assert result.outside or result.missing"
    cells = [*lesson(1), code(is_open), *lesson(4), code(is_open), *lesson(6, "## Would a server")]
    saved = on_own_file(run, file, cells)
    assert saved.count('"image/png"') == 7 and "The example stands in" not in saved


@pytest.mark.parametrize("text", ["", jsonl(entity("Mill"), entity("Oven"))], ids=["empty", "bare"])
def test_a_memory_with_no_relations_or_observations_says_so(text, path, run):
    """The cells that are left out would only run on the example once more."""
    path.write_text(text)
    cells = [*lesson(1, "memkit.plot(result)"), *lesson(4, "## A result is not"), *lesson(6)]
    saved = on_own_file(run, path, cells)
    assert saved.count("no entity has a relation. The example stands in") == 2


def test_the_notebook_on_time_reads_the_reader_s_file_and_shows_no_secret(path, run):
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

    saved, _ = run([*cells[:end], switch, *cells_of(10)[:end]], MEMKIT_FILE=str(path))

    assert "Key is now not" in saved and TOKEN[4:16] not in saved
    assert saved.count('"image/png"') == 2 and saved.count("The example stands in") == 1
    assert path.read_bytes() == before


def saving(path):
    """Write a memory with something of each kind to mend, and give notebook 6 with SAVE on."""
    records = [entity("Mill", "place", "Grinds rye", "Grinds rye", f"Key {TOKEN}"), entity("Oven")]
    path.write_text(jsonl(*records, relation("Oven", "heats", "mill")) + f'{{"cut":"{TOKEN}')
    cells = [cell for cell in lesson(6) if not re.search(r"memkit\.(connect|find)", cell.source)]
    cells[-1].source = cells[-1].source.replace("SAVE = False", "SAVE = True")
    assert "SAVE = True" in cells[-1].source and "force" not in cells[-1].source
    return cells


TICK = "chooser._boxes[0].value = {}".format


def test_run_all_writes_nothing_though_save_is_on(path, run):
    cells = saving(path)
    saved = on_own_file(run, path, [*cells, code(TICK(True)), *saving(path), *saving(path)])
    assert saved.count("Nothing was saved yet") == 3 and TOKEN[4:16] not in saved


@pytest.mark.parametrize(
    ("choice", "key"), [("pass", TOKEN), ("REDACT = True", "[secret-1]")], ids=["kept", "redacted"]
)
def test_the_last_step_saves_only_what_was_chosen_and_then_shown(choice, key, path, run):
    cells = saving(path)
    save, look = cells[-1].source, "memkit.load(path).relations.target[0]"
    refused = f"try:\n    exec({save!r})\nexcept memkit.ConflictError:\n    print('refused')"
    steps = [choice, TICK(True), save, look, save, look, save, TICK(False), save, refused]

    saved, cells = run([*cells, *map(code, steps)], MEMKIT_FILE=str(path))

    outputs = [cell.outputs for cell in cells[-len(steps) :]]
    assert [outputs[i][-1].data["text/plain"] for i in (3, 5)] == ["'mill'", "'Mill'"]
    assert "Oven -[heats]-> Mill" in outputs[2][-1].data["text/plain"]
    assert "refused" in str(outputs[-1]) and TOKEN[4:16] not in saved
    mill = entity("Mill", "place", "Grinds rye", f"Key {key}")
    assert path.read_text() == jsonl(mill, entity("Oven"), relation("Oven", "heats", "Mill"))


# Words that state something of the reader's memory, each with the code that bears them out.
STATEMENTS = {
    1: {"Hollow ones are": "result.outside", "opens such a file": "os.path.isfile(FILE)"},
    4: {"a hollow one": "result.outside", "the outside entities": "result.outside"},
    6: {"is damaged": "len(g.notes)", 'tick "all sure"': "proposals.sure.any()"},
    8: {'"Rightly silent" counts': "None in questions.values()"},
    10: {"the newest lines": "rows.learned.notna().any()"},
}


@pytest.mark.parametrize("is_notes", [False, True], ids=["jsonl", "notes"])
def test_the_prose_is_true_of_a_healthy_memory_with_nothing_outside(is_notes, path, run):
    """Its one relation leads to a missing name, and no line has a date."""
    lines = {"Mill": ["Built of stone", "Grinds rye flour"], "Oven": ["Bakes with rye flour"]}
    if is_notes:
        path = path.with_name("notes")
        path.mkdir()
        for name, texts in (lines | {"Mill": [*lines["Mill"], "See [[Barn]]"]}).items():
            (path / f"{name}.md").write_text("".join(f"- {text}\n" for text in texts))
    else:
        places = [entity(name, "place", *texts) for name, texts in lines.items()]
        path.write_text(jsonl(*places, relation("Mill", "fills", "Barn")))
    ends = {6: "## Would a server", 8: "## Serve it", 10: "## Bring the correction"}
    cells = []
    for number, statements in STATEMENTS.items():
        part = without_figures(lesson(number, ends.get(number, "## Exercises")))
        prose = " ".join(" ".join(cell.source for cell in part).split())
        checks = [f"assert {fact}, {said!r}" for said, fact in statements.items() if said in prose]
        cells += [*(c for c in part if "memkit.find" not in c.source), *map(code, checks)]

    saved, _ = run([*cells, code("assert 'rye' in line.text")], MEMKIT_FILE=str(path))

    assert "The example stands in" not in saved


def test_no_table_on_recall_has_an_empty_column(run):
    _, cells = run(without_figures(lesson(8, "## Weigh the tokens")))
    shown = [out.get("data", {}) for cell in cells for out in cell.get("outputs", [])]
    tables = re.findall(r"(?s)<table.*?</table>", "".join(d.get("text/html", "") for d in shown))
    assert len(tables) == 3
    for table in tables:
        rows = [re.findall(r"(?s)<td.*?>(.*?)</td>", row) for row in table.split("<tr")]
        columns = list(zip(*filter(None, rows), strict=True))
        assert columns and all(set(each) - {"", "&lt;NA&gt;", "NaT", "NaN"} for each in columns)


@pytest.mark.skipif(sys.platform == "win32", reason="the failing npm is a shell script")
def test_when_npm_fails_it_is_tried_once_and_no_probe_is_put_down_to_a_release(tmp_path, run):
    if not shutil.which("node"):
        unavailable("Node.js is not installed")
    failing = tmp_path / "npm"
    failing.write_text(f"#!/bin/sh\necho x >>{tmp_path}/tries\necho no route out >&2\nexit 1\n")
    failing.chmod(0o755)
    env = {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    env["MEMKIT_CACHE_DIR"] = str(tmp_path / "cache")
    # Each process is slow to start, so there are fewer releases and probes than in the lesson.
    cells = without_figures([c for c in cells_of(3) if re.search("^import|npm_works", c.source)])
    for cell in cells:
        cell.source = re.sub(
            r"(?m)^VERSIONS = .*", 'VERSIONS = ["0.6.2", "2026.1.26"]', cell.source
        )
        cell.source = re.sub(r"only=\[.*\]", 'only=["file-mode"]', cell.source)
    models = code("assert [each.is_model for each in reports.values()] == [True, True]")

    saved, cells = run([*cells, models], **env)

    assert (tmp_path / "tries").read_text() == "x\n" and "no route out" in saved
    probes = cells[-2].outputs[-1].data["text/html"]
    assert "memkit serve" in probes and "model of" not in probes


def test_a_page_leaves_out_the_first_install_of_a_release_and_keeps_warnings(tmp_path, monkeypatch):
    start = f"import memkit, sys\nmemkit.connect({npm('0.6.2')!r}).close()"
    book = nbformat.v4.new_notebook(cells=[code(start), code("print('mind', file=sys.stderr)")])
    nbformat.write(book, tmp_path / "lesson.ipynb")
    monkeypatch.setenv("MEMKIT_CACHE_DIR", str(tmp_path / "cache"))

    installs, warns = run_notebook(tmp_path / "lesson.ipynb", None).cells

    assert any((tmp_path / "cache").iterdir()) and installs.outputs == []
    assert [output.text for output in warns.outputs] == ["mind\n"]


@pytest.mark.parametrize("path", NOTEBOOKS.values(), ids=lambda path: path.stem)
def test_no_output_is_committed(path):
    require_git()
    stored = subprocess.run(
        ["git", "show", f":./{path.name}"], cwd=path.parent, capture_output=True
    )
    if stored.returncode:
        unavailable("this is not a git checkout")
    cells = nbformat.reads(stored.stdout.decode(), 4).cells
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in cells)
