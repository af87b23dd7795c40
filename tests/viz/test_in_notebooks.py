"""The widgets in a real JupyterLab, which all these tests share, and in a real marimo."""

import pytest
from browsing import jupyterlab, marimo, node, open_notebook, run_cell, watched_page
from exploring import CLUTTER, ODD, G, assert_legible, hard_queries, statuses_after_typing
from playwright.sync_api import expect
from support import MARKUP, shared

import memkit

NOTEBOOK = "jupyterapp.shell.currentWidget"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("notebooks")
    memkit.save(G, folder / "memory.jsonl")
    memkit.save(CLUTTER, folder / "clutter.jsonl")
    return folder


@pytest.fixture(scope="module")
def lab(browser, folder):
    """Gives a function that puts new cells in the open notebook, and returns its page."""

    def with_cells(*sources):
        page.evaluate(
            f"""sources => {{
                const book = {NOTEBOOK}.model.sharedModel;
                const old = book.cells.length;
                book.insertCells(old, sources.map(source => ({{cell_type: "code", source}})));
                book.deleteCellRange(0, old);
            }}""",
            sources,
        )
        page.complaints.clear()
        return page

    with jupyterlab(folder) as url_of, watched_page(browser) as page:
        open_notebook(page, url_of, folder / "test.ipynb", "")
        yield with_cells


def test_exploring_in_jupyterlab(lab):
    page = lab(
        "import memkit\ng = memkit.load('memory.jsonl')\nw = memkit.explore(g)\n"
        "asked = []\nw.observe(lambda change: asked.append(change.new), 'query')\nw",
        "print(asked, w.selected, w.query, w.server, w.opened, sep='|')",
        "w.query, w.selected = 'kafka', 'notifier'",
        "memkit.search(g, 'costs $5')",
    )
    run_cell(page, 0)
    status, panel = page.locator(".mk-status"), page.locator(".mk-panel")
    expect(status).to_contain_text("68 entities")

    (drawn,) = statuses_after_typing(page, "refund")
    assert "7 returned, 7 outside" in drawn
    node(page, ODD).click()
    expect(panel.locator("h4")).to_have_text(ODD)
    expect(panel.locator("mark")).to_have_text("refund")
    assert page.locator(".mk-view img, .mk-view b").count() == 0

    page.keyboard.press("Escape")
    expect(panel).to_contain_text("Named, not returned")
    node(page, "payment-gateway").click()
    panel.get_by_text("Open it").click()
    expect(status).to_contain_text("in 2 calls")
    page.get_by_label("Release").select_option("2026.1.26")
    expect(status).to_contain_text("0 boundary")
    expect(page.locator(".mk-edges.mk-boundary")).to_have_count(0)
    expect(run_cell(page, 1)).to_contain_text(
        "['r', 'refund']|payment-gateway|refund|2026.1.26|('payment-gateway',)"
    )

    run_cell(page, 2)
    expect(page.get_by_label("Search", exact=True)).to_have_value("kafka")
    expect(panel.locator("h4")).to_have_text("notifier")

    page.get_by_label("Search", exact=True).fill("likes tea")
    page.locator(".mk-tries button").first.click()
    expect(status).to_contain_text("1 returned")

    page.get_by_label("Search", exact=True).fill("Why were cards charged twice?")
    panel.get_by_text("Rank instead").click()
    expect(status).to_contain_text("Ranked by words")
    expect(panel.locator(".mk-link").first).to_have_text("INC-31 Double charges")
    expect(page.get_by_label("Release")).to_be_disabled()
    page.get_by_label("Method").select_option("exact")
    expect(page.get_by_label("Release")).to_be_enabled()
    expect(status).to_contain_text("0 returned")

    view = run_cell(page, 3)
    expect(view).to_contain_text(f"A refund costs $5 to $10 {MARKUP}")
    page.evaluate(
        "jupyterapp.commands.execute('apputils:change-theme', {theme: 'JupyterLab Dark'})"
    )
    expect(page.locator(".mk-view")).to_have_css("background-color", "rgb(17, 17, 17)")
    assert view.locator("img, mjx-container").count() == 0


@pytest.mark.parametrize("file", shared("wild/[mo][ep]t*.jsonl"))
def test_a_result_is_legible_in_jupyterlab(lab, file):
    memory = memkit.load(file)
    page = lab(f"import memkit\nmemkit.explore(memkit.load({str(file)!r}))")
    view = run_cell(page, 0).locator(".mk-view")
    for query in hard_queries(memory):
        view.get_by_label("Search", exact=True).fill(query)
        result = memkit.search(memory, query)
        expect(view.locator(".mk-status")).to_contain_text(f"estimated {result.tokens:,} tokens")
        assert_legible(view, result)


def test_choosing_in_jupyterlab(lab):
    page = lab(
        "import memkit\nw = memkit.choose(memkit.load('clutter.jsonl'))\nw", "print(w, w.graph)"
    )
    view = run_cell(page, 0)
    view.get_by_label("merge", exact=True).check()
    saved = CLUTTER.tokens - memkit.merge(CLUTTER, ["Task List", "task_list"]).tokens
    expect(view).to_contain_text(f"1 ticked. Tokens saved: {saved} of")
    expect(view).to_contain_text("Merged 1 entity. Moved 1 observation.")

    view.get_by_label("all sure (11)").check()
    view.get_by_text("Show more").click()
    boxes = view.get_by_label("repeat", exact=True)
    expect(boxes).to_have_count(11)
    boxes.last.uncheck()
    expect(view).to_contain_text("Removed 10 observations.")
    expect(view).to_contain_text(f"{MARKUP} 0")
    assert view.locator("img, mjx-container").count() == 0
    expect(run_cell(page, 1)).to_contain_text(
        "<Chooser: 11 of 12 proposals> <Graph: 12 entities, 15 observations"
    )


def test_both_widgets_in_marimo(page, folder):
    cells = [
        "memkit.explore(memkit.load('memory.jsonl'))",
        "memkit.choose(memkit.load('clutter.jsonl'))",
    ]
    with marimo(folder, *cells) as url:
        page.goto(url)
        page.get_by_label("Search", exact=True).fill("refund", timeout=90_000)
        expect(page.locator(".mk-status")).to_contain_text("7 returned, 7 outside")
        assert_legible(page.locator(".mk-view"))
        node(page, ODD).click()
        expect(page.locator(".mk-panel h4")).to_have_text(ODD)

        chooser = page.locator("marimo-anywidget").last
        chooser.get_by_label("all sure (11)").check()
        chooser.get_by_text("Show more").click()
        expect(chooser.get_by_label("repeat", exact=True)).to_have_count(11)
        chooser.get_by_label("repeat", exact=True).last.uncheck()
        expect(chooser.get_by_text("Removed 10 observations.")).to_be_visible()
        expect(chooser.get_by_text(f"{MARKUP} 0").first).to_be_visible()
        assert chooser.locator("img").count() == 0


def test_keys_in_jupyterlab(lab, folder):
    cells = ["1", "import memkit\nmemkit.explore(memkit.load('memory.jsonl'), 'refund')", "2"]
    page = lab(*cells)
    view = run_cell(page, 1).locator(".mk-view")
    sources = f"{NOTEBOOK}.content.widgets.map(cell => cell.model.sharedModel.getSource())"
    # The focus starts in another cell each time, as it does after running one.
    for target in (".mk-canvas", ".mk-status", ".mk-link", "button:text('Back')", "h5"):
        page.evaluate(f"{NOTEBOOK}.content.activeCellIndex = 0")
        view.locator(target).first.click(position={"x": 3, "y": 3})
        page.wait_for_timeout(300)
        page.keyboard.type("xmddab1y", delay=20)
        assert page.evaluate(sources) == cells, target

    search, active = view.get_by_label("Search", exact=True), f"{NOTEBOOK}.content.activeCellIndex"
    assert page.evaluate(f"{NOTEBOOK}.model.dirty")
    search.press("Control+s")
    page.wait_for_function(f"!{NOTEBOOK}.model.dirty")
    assert "'refund')" in (folder / "test.ipynb").read_text(encoding="utf-8")

    search.press("Escape")
    expect(search).to_have_value("")
    search.press("Escape")
    expect(page.locator(".jp-Cell").nth(1)).to_be_focused()
    page.keyboard.press("ArrowUp")
    page.wait_for_function(f"{active} === 0")

    # It runs the widget's own cell, which starts with its query again.
    view.locator(".mk-canvas").press("Shift+Enter")
    expect(search).to_have_value("refund")
    assert page.evaluate(active) == 2
    assert page.complaints == []

    # This comes last, since it costs the kernel.
    page.evaluate(f"{NOTEBOOK}.sessionContext.restartKernel()")
    expect(view.get_by_role("alert")).to_contain_text("Disconnected")
