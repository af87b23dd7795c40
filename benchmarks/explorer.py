"""The time from a keystroke to a redrawn explorer, in real JupyterLab and in an exported page."""

import statistics
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import memkit
from benchmarks.measuring import Row

# It waits for the status line to be written, and then for the frame after the one that shows it.
_KEYSTROKE = """query => new Promise(done => {
    const [box, status] = [".mk-controls input", ".mk-status"].map(s => document.querySelector(s));
    const start = performance.now();
    const watcher = new MutationObserver(() => {
        watcher.disconnect();
        requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));
    });
    watcher.observe(status, { childList: true });
    box.value = query;
    box.dispatchEvent(new Event("input"));
})"""
_TYPED = ("invoice", "search ranking", "lgoin")


def rows(folder: Path) -> Iterator[Row]:
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    from browsing import CHROMIUM, chromium, jupyterlab, open_notebook, run_cell
    from shapes import code_map

    if CHROMIUM is None:
        return
    (folder := folder / "explorer").mkdir()
    memkit.save(graph := code_map(), folder / "memory.jsonl")
    memkit.export(graph, folder / "page.html")
    with chromium() as browser, jupyterlab(folder) as url_of:
        page = browser.new_page(viewport={"width": 1400, "height": 1100})
        source = "import memkit\nmemkit.explore(memkit.load('memory.jsonl'))"
        open_notebook(page, url_of, folder / "explore.ipynb", source)
        run_cell(page, 0)
        yield _typing(page, "JupyterLab")
        page.goto((folder / "page.html").as_uri())
        yield _typing(page, "a page")


def _typing(page: Any, where: str) -> Row:
    page.locator(".mk-status").wait_for()
    prefixes = [text[:end] for text in _TYPED for end in range(1, len(text) + 1)]
    times = [page.evaluate(_KEYSTROKE, prefix) / 1000 for prefix in prefixes]
    work = f"A keystroke in the explorer, 153 entities, in {where}, 90th percentile"
    return Row(work, statistics.quantiles(times, n=10)[-1], "its budget", 0.1, 1)
