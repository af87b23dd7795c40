import re

import networkx as nx
import pytest
from browsing import CHROMIUM, chromium, jupyterlab, node, open_notebook, run_cell
from playwright.sync_api import expect
from support import MARKUP, entity, graph, relation, unavailable

import memkit

expect.set_options(timeout=30_000)
ODD = MARKUP + "</script>"
G = memkit.combine(
    memkit.example(),
    graph(
        entity(ODD, MARKUP, f"A refund costs $5 to $10 {MARKUP}", "\ud83d", at=1.0),
        relation(ODD, MARKUP, "ledger"),
    ),
)


@pytest.fixture
def page():
    if CHROMIUM is None:
        unavailable("Chromium is not installed")
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1400, "height": 1100})
        yield page
        assert page.evaluate("window.ran") is None


def places(page):
    script = "ns => Object.fromEntries(ns.map(n => [n.dataset.index, n.getAttribute('transform')]))"
    return page.locator(".mk-node").evaluate_all(script)


def exported(page, explorer, tmp_path):
    explorer.to_html(tmp_path / "page.html")
    page.context.set_offline(True)
    page.goto((tmp_path / "page.html").as_uri())
    return page.locator(".mk-status")


def test_in_jupyterlab(page, tmp_path):
    memkit.save(G, tmp_path / "memory.jsonl")
    cells = [
        "import memkit\ng = memkit.load('memory.jsonl')\nw = memkit.explore(g)\nw",
        "print(w.selected, w.query, w.server, w.opened, sep='|')",
        "w.query, w.selected = 'kafka', 'notifier'",
        "memkit.search(g, 'costs $5')",
    ]
    with jupyterlab(tmp_path) as url_of:
        open_notebook(page, url_of, tmp_path / "test.ipynb", *cells)
        run_cell(page, 0)
        status, panel = page.locator(".mk-status"), page.locator(".mk-panel")
        expect(status).to_contain_text("68 entities")
        before = places(page)

        page.get_by_label("Search", exact=True).press_sequentially("refund", delay=60)
        expect(status).to_contain_text("7 returned, 7 outside")
        assert places(page) == before
        node(page, ODD).click()
        expect(panel.locator("h4")).to_have_text(ODD)
        expect(panel.locator("mark")).to_have_text("refund")
        assert page.locator(".mk-view img, .mk-view b").count() == 0

        page.keyboard.press("Escape")
        expect(panel).to_be_hidden()
        node(page, "payment-gateway").click()
        panel.get_by_text("Open it").click()
        expect(status).to_contain_text("in 2 calls")
        page.get_by_label("Release").select_option("2026.1.26")
        expect(status).to_contain_text("0 boundary")
        expect(page.locator(".mk-edges.mk-boundary")).to_have_count(0)
        expect(run_cell(page, 1)).to_contain_text(
            "payment-gateway|refund|2026.1.26|('payment-gateway',)"
        )

        run_cell(page, 2)
        expect(page.get_by_label("Search", exact=True)).to_have_value("kafka")
        expect(panel.locator("h4")).to_have_text("notifier")

        page.get_by_label("Search", exact=True).fill("likes tea")
        page.locator(".mk-advice button").first.click()
        expect(status).to_contain_text("1 returned")

        view = run_cell(page, 3)
        expect(view).to_contain_text(f"A refund costs $5 to $10 {MARKUP}")
        page.evaluate(
            "jupyterapp.commands.execute('apputils:change-theme', {theme: 'JupyterLab Dark'})"
        )
        expect(page.locator(".mk-view")).to_have_css("background-color", "rgb(17, 17, 17)")
        assert view.locator("img, mjx-container").count() == 0


def test_the_exported_page_answers_as_python_does(page, tmp_path):
    explorer = memkit.explore(G)
    status = exported(page, explorer, tmp_path)
    for server in ("1.0.0", "2025.8.4", "2026.1.26"):
        page.get_by_label("Release").select_option(server)
        for query in ("REFUND", "ß", "<img", "e", "zzz", ""):
            explorer.query, explorer.server = query, server
            page.get_by_label("Search").fill(query)
            expect(status).to_have_text(explorer._canvas.state["status"])
    explorer.query, explorer.server = "kafka", "1.0.0"
    exported(page, explorer, tmp_path)
    node(page, "booking-api").dblclick()
    explorer.open_node("booking-api")
    expect(status).to_have_text(explorer._canvas.state["status"])


def test_pan_zoom_drag_fit_filter_and_keyboard(page, tmp_path):
    exported(page, memkit.explore(G), tmp_path)
    world, start = page.locator(".mk-canvas > g"), places(page)
    fitted, corner = world.get_attribute("transform"), page.locator(".mk-canvas").bounding_box()

    def drag(x, y):
        page.mouse.move(x, y)
        page.mouse.down()
        page.mouse.move(x + 30, y + 20, steps=3)
        page.mouse.up()

    for move in (
        lambda: drag(corner["x"] + 5, corner["y"] + 5),
        lambda: page.mouse.wheel(0, -200),
        lambda: page.keyboard.press("+"),
        lambda: page.keyboard.press("Shift+ArrowLeft"),
    ):
        move()
        expect(world).not_to_have_attribute("transform", fitted)
        page.keyboard.press("f")
        expect(world).to_have_attribute("transform", fitted)

    box = node(page, "booking-api").bounding_box()
    drag(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    assert len(places(page).items() - start.items()) == 1

    title = page.locator(".mk-panel h4")
    page.keyboard.press("n")
    expect(title).to_have_text("booking-api")
    page.keyboard.press("ArrowLeft")
    expect(title).not_to_have_text("booking-api")
    page.keyboard.press("Enter")
    expect(page.locator(".mk-status")).to_contain_text("1 returned")

    page.get_by_label("Type").select_option(label="team")
    expect(page.locator(".mk-node:visible")).to_have_count(5)


def test_two_thousand_nodes(page, tmp_path):
    network = nx.barabasi_albert_graph(2000, 2, seed=1)
    big = graph(
        *(entity(f"n{n}.") for n in network),
        *(relation(f"n{a}.", "r", f"n{b}.") for a, b in network.edges),
    )
    exported(page, memkit.explore(big), tmp_path)
    expect(page.locator(".mk-node")).to_have_count(2000)
    page.get_by_label("Search").fill("n1999.")
    expect(node(page, "n1999.")).to_have_class(re.compile("mk-hit mk-named"))
    node(page, "n1999.").click()
    expect(page.locator(".mk-panel h4")).to_have_text("n1999.")
