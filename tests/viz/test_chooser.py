from browsing import jupyterlab, open_notebook, run_cell
from playwright.sync_api import expect
from support import MARKUP, entity, graph

import memkit

CLUTTER = graph(
    *(entity(f"{MARKUP} {n}", "t", "Likes tea", "Likes tea.") for n in range(11)),
    entity("Task List", "t", "Sorted", "Shared"),
    entity("task_list", "t", "Paged"),
)


def test_ticking_proposals_in_jupyterlab(page, tmp_path):
    memkit.save(CLUTTER, tmp_path / "memory.jsonl")
    cells = [
        "import memkit\nw = memkit.choose(memkit.load('memory.jsonl'))\nw",
        "print(w, w.graph)",
    ]
    with jupyterlab(tmp_path) as url_of:
        open_notebook(page, url_of, tmp_path / "test.ipynb", *cells)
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


def test_all_sure_goes_by_the_actions_and_not_by_the_frames_column():
    rows = memkit.review(CLUTTER)
    for frame in (rows[::-1], rows.drop(columns="sure"), rows.assign(sure=True)):
        chooser = memkit.choose(CLUTTER, frame)
        chooser.children[1].value = True
        assert sorted(chooser.chosen.action) == sorted(rows.action[rows.kind == "repeat"])
