import re

import networkx as nx
import pytest
from browsing import node
from exploring import (
    G,
    assert_legible,
    common_words,
    hard_queries,
    legibility,
    statuses_after_typing,
    tangle,
)
from playwright.sync_api import expect
from shapes import SHAPES
from support import WILD, entity, graph, relation, shared

import memkit
from memkit.text.misspellings import is_misspelling
from memkit.viz.explorer.page import script


def places(page):
    script = "ns => Object.fromEntries(ns.map(n => [n.dataset.index, n.getAttribute('transform')]))"
    return page.locator(".mk-node").evaluate_all(script)


def relations_drawn(page):
    """Count the curves in the result's paths, up to the first thing that is not a number."""
    paths = page.locator(".mk-edges:not(.mk-faded) .mk-lines")
    drawn = paths.evaluate_all("paths => paths.map(path => path.getAttribute('d'))")
    return sum(re.split("NaN|Infinity", path)[0].count("M") for path in drawn)


def relations_said(status):
    return sum(map(int, re.findall(r"(\d+) (?:inside|boundary|hidden)", status.inner_text())))


def type_query(page, query):
    """The page draws its answer as soon as no more keystrokes wait."""
    page.get_by_label("Search").fill(query)
    page.evaluate("new Promise(done => setTimeout(done))")


def exported(page, explorer, tmp_path):
    explorer.to_html(tmp_path / "page.html")
    page.goto("about:blank")
    page.context.set_offline(True)
    page.goto((tmp_path / "page.html").as_uri())
    return page.locator(".mk-status")


def test_the_exported_page_answers_as_python_does(page, tmp_path):
    explorer = memkit.explore(G)
    status = exported(page, explorer, tmp_path)
    for server in ("1.0.0", "2025.8.4", "2026.1.26"):
        page.get_by_label("Release").select_option(server)
        for query in ("REFUND", "ß", "<img", "e", "zzz", ""):
            explorer.query, explorer.server = query, server
            type_query(page, query)
            expect(status).to_have_text(explorer._view.answer["status"])
    explorer.query = "refund"
    assert statuses_after_typing(page, "refund") == [explorer._view.answer["status"]]
    explorer.query, explorer.server = "kafka", "1.0.0"
    exported(page, explorer, tmp_path)
    node(page, "booking-api").dblclick()
    explorer.open_node("booking-api")
    expect(status).to_have_text(explorer._view.answer["status"])


def test_the_page_keeps_a_ranked_result_and_says_that_it_cannot_rank(page, tmp_path):
    explorer = memkit.explore(G)
    explorer.result = ranking = memkit.rank(G, "Why were cards charged twice?", limit=2)
    status, panel = exported(page, explorer, tmp_path), page.locator(".mk-panel")
    expect(status).to_have_text(explorer._view.answer["status"])
    expect(panel.locator(".mk-line")).to_contain_text(ranking.scores.text.tolist())
    assert explorer.result is ranking

    type_query(page, "Who likes tea?")
    expect(panel).to_contain_text("This page cannot rank")
    expect(page.get_by_label("Method")).to_have_value("exact")
    page.get_by_label("Method").select_option(label="ranked, as saved")
    panel.locator(".mk-link").first.click()
    expect(panel.locator(".mk-returned").first).to_contain_text("212 cards")
    panel.get_by_text("Open it").click()
    page.reload()
    explorer.open_node(ranking.hits[0])
    expect(status).to_have_text(explorer._view.answer["status"])


def test_the_page_goes_back_in_time_as_python_does(page, tmp_path):
    explorer = memkit.explore(memkit.example("changing"))
    status, slider = exported(page, explorer, tmp_path), page.get_by_label("As of")
    days = [day for day, _ in explorer._view.drawing["days"]]
    for at in (0, len(days) // 2):
        slider.fill(str(at))
        for explorer.as_of, explorer.query in ((days[at], ""), (days[at], "api")):
            type_query(page, explorer.query)
            expect(status).to_have_text(explorer._view.answer["status"])
    dates = memkit.timeline(explorer.graph).learned
    later = (dates.dt.date[dates.notna()] > explorer.as_of).sum()
    caveat = f"Hides {later} later lines. Keeps {dates.isna().sum()} undated lines"
    expect(page.locator(".mk-time")).to_contain_text(caveat)

    page.locator(".mk-panel").get_by_role("button", name="orders-api").click()
    old = page.locator(".mk-observations li").filter(has_text="runs on Python 3.10").first
    expect(old.locator("time").first).to_have_text("2025-02-04")
    slider.fill("0")
    expect(page.locator(".mk-panel")).not_to_contain_text("Upgraded to Python 3.12")
    slider.press("End")
    expect(old.locator(".mk-later")).to_contain_text("Upgraded to Python 3.12")
    assert page.complaints == []


@pytest.mark.parametrize("file", [*WILD, *shared("changed/*-*.jsonl")])
def test_a_result_of_up_to_sixty_nodes_is_legible(page, tmp_path, file):
    memory = memkit.load(file)
    page.set_viewport_size({"width": 1050, "height": 720})
    exported(page, memkit.explore(memory), tmp_path)
    for query in hard_queries(memory):
        type_query(page, query)
        assert_legible(page.locator(".mk-view"), memkit.search(memory, query))


def notes_with_an_index(folder):
    """An index of 70 notes, each of which links to two others."""
    names = [f"feedback_on_the_{n}_review_of_the_billing_service_and_its_tests" for n in range(70)]
    folder.mkdir()
    (folder / "MEMORY.md").write_text("".join(f"- [[{name}]] deploy\n" for name in names))
    for n, name in enumerate(names):
        links = f"[[{names[n * 7 % 70]}]] [[{names[n // 3]}]]"
        (folder / f"{name}.md").write_text(f"{'deploy' if n % 2 else 'rollback'} {links}\n")
    return folder


@pytest.mark.parametrize("file", [*WILD, *shared("changed/*-*.jsonl"), "notes"])
def test_common_words_give_a_picture_that_can_be_followed(page, tmp_path, file):
    memory = memkit.load(notes_with_an_index(tmp_path / file) if file == "notes" else file)
    page.set_viewport_size({"width": 850, "height": 750})
    exported(page, memkit.explore(memory), tmp_path)
    drawn = 0
    for query in common_words(memory):
        type_query(page, query)
        seen = tangle(page.locator(".mk-view"))
        assert seen["behind"] <= 0.05 * seen["lines"], (query, seen)
        assert (seen["alike"], seen["unnamed"]) == ([], 0), query
        drawn += seen["lines"]
    assert drawn and page.complaints == []


FAN = graph(
    entity("index", "t", "tea"),
    entity("other", "t", "tea"),
    *(entity(f"note {n}") for n in range(9)),
    *(relation("index", "lists", f"note {n}") for n in range(9)),
    relation("other", "cites", "note 0"),
)


def test_a_fan_folds_as_in_the_figure_and_opens_on_a_click(page, tmp_path):
    explorer = memkit.explore(FAN, "tea")
    status, names = exported(page, explorer, tmp_path), page.locator(".mk-node:visible text")
    ax = memkit.plot(explorer.result)
    written = [text.get_text() for text in ax.texts]
    assert sorted(names.all_text_contents()) == ["8 outside", "index", "note 0", "other"]
    assert {*names.all_text_contents(), "8 relations", "cites"} <= set(written)
    assert not {"note 1", "lists"} & set(written)
    assert list(map(len, explorer._view.answer["roles"]["fans"].values())) == [8]
    remark = '9 of 10 relations are "lists"'
    assert remark in [text.get_text() for text in ax.get_legend().get_texts()]
    expect(page.locator(".mk-legend")).to_contain_text(remark)
    assert "lists" not in page.locator(".mk-labels text").all_text_contents()
    expect(status).to_contain_text("9 outside")

    page.locator(".mk-node.mk-folded").click()
    expect(names).to_have_count(11)
    assert relations_drawn(page) == relations_said(status) == 10
    type_query(page, "TEA")
    expect(names).to_have_count(4)
    page.locator(".mk-panel").get_by_role("button", name="note 5").click()
    expect(node(page, "note 5")).to_be_visible()
    assert page.complaints == []


def test_a_relation_that_is_stored_twice_counts_as_in_the_result(page, tmp_path):
    twice = [relation("tea", "in", "teapot"), relation("tea", "in", "cup")] * 2
    explorer = memkit.explore(graph(*map(entity, ["tea", "teapot", "cup"]), *twice), "tea")
    for explorer.server, rest in (("2025.8.4", "0 boundary, 2"), ("1.0.0", "2 boundary, 0")):
        status = exported(page, explorer, tmp_path)
        expect(status).to_contain_text(f"2 inside, {rest} hidden")
        expect(status).to_have_text(explorer._view.answer["status"])
    node(page, "cup").dblclick()
    explorer.open_node("cup")
    expect(status).to_have_text(explorer._view.answer["status"])
    assert relations_said(status) == len(explorer.result.relations)
    explorer.result = memkit.rank(explorer.graph, "tea")
    expect(exported(page, explorer, tmp_path)).to_have_text(explorer._view.answer["status"])


def test_in_a_crowded_result_the_hits_keep_their_names(page, tmp_path):
    hits = [f"billing_service_component_{n}" for n in range(30)]
    links = [relation(hits[n // 2], "uses", f"shipping_service_library_{n}") for n in range(60)]
    memory = graph(*map(entity, hits), *links)
    page.set_viewport_size({"width": 850, "height": 750})
    exported(page, memkit.explore(memory, "component"), tmp_path)
    names = page.locator(".mk-node.mk-hit text")
    expect(names).to_have_count(30)
    assert set(names.all_text_contents()) == set(hits)


def test_pointing_or_selecting_brings_out_a_nodes_relations(page, tmp_path):
    exported(page, memkit.explore(FAN, "tea"), tmp_path)
    node(page, "other").hover()
    expect(node(page, "index")).to_have_css("opacity", "0.3")
    expect(node(page, "note 0")).to_have_css("opacity", "1")
    assert page.locator(".mk-lit .mk-lines").get_attribute("d").count("M") == 1
    page.mouse.move(0, 0)
    expect(node(page, "index")).to_have_css("opacity", "1")
    page.locator(".mk-canvas").press("n")
    expect(node(page, "other")).to_have_css("opacity", "0.3")


def test_every_hit_of_a_large_result_is_named_and_shows_its_relations_when_asked(page, tmp_path):
    names = [f"task {n}" for n in range(200)]
    memory = graph(*map(entity, names), *(relation(names[0], "has", name) for name in names[1:]))
    explorer = memkit.explore(memory, "task")
    expect(exported(page, explorer, tmp_path)).to_contain_text("point at a node")
    assert legibility(page.locator(".mk-view"))["named"] == 200
    node(page, "task 0").hover()
    assert page.locator(".mk-lit .mk-lines").get_attribute("d").count("M") == 199
    assert set(names) <= {text.get_text() for text in memkit.plot(explorer.result).texts}


def test_the_slider_keeps_the_ranking_and_the_open_related_lines(page, tmp_path):
    explorer = memkit.explore(memkit.example("changing"), "Python version of the API", by="words")
    status, slider = exported(page, explorer, tmp_path), page.get_by_label("As of")
    page.locator(".mk-panel").get_by_role("button", name="orders-api").click()
    page.locator(".mk-later summary").first.click()
    slider.fill("0")
    expect(status).not_to_contain_text("Ranked")
    slider.press("End")
    expect(status).to_have_text(explorer._view.answer["status"])
    expect(page.locator(".mk-later[open]")).to_have_count(1)


def test_repeated_names_are_given_as_the_reason_for_fewer_nodes(page, tmp_path):
    memory = graph(entity("ann", "t", "one"), entity("ann", "t", "two"), entity("bob"))
    reason = "Names repeat, so the entities make 2 nodes"
    expect(exported(page, memkit.explore(memory), tmp_path)).to_contain_text(reason)
    assert reason in " ".join(text.get_text() for text in memkit.plot(memory).texts)


def test_the_picture_is_refitted_on_resize_and_cuts_no_name(page, tmp_path):
    exported(page, memkit.explore(SHAPES["work_diary"](), "invoice"), tmp_path)
    view = page.locator(".mk-view")
    for query, width in (("invoice", 1000), ("", 800)):
        type_query(page, query)
        count = legibility(view)["nodes"]
        page.set_viewport_size({"width": width, "height": 720})
        page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        seen = legibility(view)
        assert (seen["nodes"], seen["cut"]) == (count, 0)
    page.locator(".mk-canvas").press("+")
    page.locator(".mk-canvas").press("+")
    page.wait_for_timeout(200)
    seen = legibility(view)
    assert seen["nodes"] < count and seen["named"] and not seen["cut"]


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

    page.keyboard.press("Escape")
    page.keyboard.press("Escape")
    page.get_by_label("Type").select_option(label="team")
    expect(page.locator(".mk-node:visible")).to_have_count(5)


def test_past_two_thousand_nodes(page, tmp_path):
    network = nx.barabasi_albert_graph(2300, 2, seed=1)
    big = graph(
        *(entity(f"n{n}.") for n in network),
        *(relation(f"n{a}.", "r", f"n{b}.") for a, b in network.edges),
    )
    exported(page, memkit.explore(big), tmp_path)
    expect(page.locator(".mk-node")).to_have_count(2000)
    before = places(page)
    drawn = set(page.locator(".mk-node title").all_text_contents())
    last = next(f"n{n}." for n in reversed(list(network)) if f"n{n}." not in drawn)
    type_query(page, last)
    expect(node(page, last)).to_have_class(re.compile("mk-hit mk-named"))
    assert relations_drawn(page) == relations_said(page.locator(".mk-status")) > 0
    type_query(page, "")
    assert before.items() < places(page).items()

    type_query(page, "n")
    while (more := page.get_by_text("Show more of 2,300")).count():
        more.click()
    assert page.locator(".mk-panel .mk-link").count() == 2300


def test_everything_can_be_reached_by_keyboard_and_esc_undoes_it(page, tmp_path):
    memory = graph(
        entity("ann", "person", "first line\nsecond line"),
        entity("bob", "robot"),
        relation("ann", "built", "bob"),
    )
    status = exported(page, memkit.explore(memory, server="2026.1.26"), tmp_path)
    panel, press = page.locator(".mk-panel"), page.keyboard.press
    panel.locator("summary").first.focus()
    for key in ("Enter", "ArrowDown", "Enter"):
        press(key)
    expect(panel.locator("h4")).to_have_text("ann")
    expect(page.get_by_label("As of")).to_be_hidden()
    assert panel.locator(".mk-observations").inner_text() == "first line\nsecond line"
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        press(key)
    expect(status).to_contain_text("1 returned")
    expect(panel).to_contain_text("built → bobhidden")
    press("Escape")
    expect(panel.get_by_role("button", name="ann")).to_be_focused()

    page.get_by_label("Type").select_option(label="robot")
    expect(panel).to_contain_text("The type filter hides 1 of 1 returned.")
    panel.get_by_text("Show all types").click()
    press("Escape")
    expect(status).to_contain_text("Type a query")
    assert page.complaints == []


def test_tab_passes_a_result_quickly_and_back_keeps_the_place(page, tmp_path):
    exported(page, memkit.explore(G, "e"), tmp_path)
    panel = page.locator(".mk-panel")
    page.get_by_label("Search").focus()
    for _ in range(4):
        page.keyboard.press("Tab")
    expect(panel).to_be_focused()
    page.keyboard.press("Tab")
    assert page.locator(".mk-view :focus").count() == 0

    panel.get_by_text("Show more").click()
    link = panel.locator(".mk-link").nth(40)
    link.scroll_into_view_if_needed()
    top = panel.evaluate("panel => panel.scrollTop")
    link.click()
    panel.locator(".mk-link").last.click()
    panel.get_by_text("Back").click()
    expect(link).to_be_focused()
    assert panel.evaluate("panel => panel.scrollTop") == top > 0


@pytest.mark.parametrize("shape", SHAPES)
def test_the_overview_has_the_topics_and_hubs_and_the_panel_covers_nothing(page, tmp_path, shape):
    page.set_viewport_size({"width": 900, "height": 720})
    explorer = memkit.explore(SHAPES[shape]())
    exported(page, explorer, tmp_path)
    sizes = memkit.topics(explorer.graph).topic.value_counts()
    listed = page.locator(".mk-panel summary").filter(has_not_text="Defined nowhere")
    assert sorted(listed.all_text_contents()) == sorted(f"{t}{n}" for t, n in sizes.items())
    for name in explorer._drawing.names[:3]:
        expect(node(page, name)).to_have_class(re.compile("mk-named"))
    assert bool(page.locator(".mk-titles text").count()) == bool(explorer._view.drawing["panels"])
    assert legibility(page.locator(".mk-view"))["underTitles"] == 0
    canvas, panel = page.locator(".mk-canvas"), page.locator(".mk-panel")
    assert panel.bounding_box()["x"] >= canvas.bounding_box()["width"]
    page.set_viewport_size({"width": 480, "height": 720})
    assert panel.bounding_box()["y"] >= canvas.bounding_box()["height"]


def test_an_excerpt_ends_between_words(page, tmp_path):
    line = f"{'considerable ' * 9}needle {'afterwards ' * 20}"
    exported(page, memkit.explore(graph(entity("hay", "needles", line)), "needle"), tmp_path)
    row = page.locator(".mk-panel li")
    expect(row).to_have_text(re.compile("^hay…(considerable )+needle( afterwards)+…$"))


def test_a_reload_shows_the_same_view(page, tmp_path):
    status = exported(page, memkit.explore(G), tmp_path)
    type_query(page, "kafka")
    page.get_by_label("Release").select_option("2026.8.31")
    page.locator(".mk-panel").get_by_role("button", name="booking-api").click()
    page.get_by_text("Open it").click()
    before = status.inner_text()
    page.reload()
    expect(status).to_have_text(before)
    expect(page.locator(".mk-panel h4")).to_have_text("booking-api")
    assert "2 calls" in before


def test_the_page_helps_after_a_miss_as_python_does(page, tmp_path):
    exported(page, memkit.explore(G), tmp_path)
    for query in ("Kafak", "booking_api", "refundWorker", "who owns the kafka", "a the zzz"):
        type_query(page, query)
        offered = page.locator(".mk-tries button").all_inner_texts()
        wanted = [f"{q.lower()} ({n})" for q, n in memkit.explain(G, query).suggestions.items()]
        assert offered[:1] == wanted[:1]
        assert not {"the", "a", "who"} & {text.split()[0] for text in offered}
    for query in ("kafka?", '"green tea"', "kafka sourdough", "sourdough"):
        type_query(page, query)
        expect(page.locator(".mk-panel p")).to_have_text(
            [*memkit.explain(G, query).reasons.values()]
        )


def test_the_page_has_pythons_rule_for_misspellings(page):
    words = ["what", "chat", "pool", "poll", "pools", "pol", "ledger", "ledgor", "ledgre", "edger"]
    words += ["machines", "machnies", "nachines", "mashinez", "viii", "vii", "ab12", "ab13"]
    pairs = [(one, other) for one in words for other in words]
    source = script("offline").replace("export ", "")
    compare = f"pairs => {{ {source}; return pairs.map(pair => isMisspelling(...pair)) }}"
    assert page.evaluate(compare, pairs) == [is_misspelling(*pair) for pair in pairs]
