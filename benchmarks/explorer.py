"""The time from a keystroke to a redrawn explorer, in real JupyterLab and in an exported page."""

import statistics
import sys
from pathlib import Path
from typing import Any

import memkit
from benchmarks.measuring import milliseconds, print_table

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
# A word that hits, a phrase that stops hitting, and a misspelling.
_TYPED = ("agent", "testing strategy", "sevrer")


def print_keystrokes(memory: Path) -> None:
    """It needs Chromium. JupyterLab gets the memory's folder."""
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    from browsing import CHROMIUM, chromium, jupyterlab, open_notebook, run_cell

    if CHROMIUM is None:
        print("\nThe explorer was not timed, since Chromium is not installed.")
        return
    folder = memory.parent
    memkit.export(memkit.load(memory), folder / "page.html")
    with chromium() as browser, jupyterlab(folder) as url_of:
        page = browser.new_page(viewport={"width": 1400, "height": 1100})
        source = f"import memkit\nmemkit.explore(memkit.load({memory.name!r}))"
        open_notebook(page, url_of, folder / "explore.ipynb", source)
        run_cell(page, 0)
        rows = [["In JupyterLab", *_typing(page)]]
        page.goto((folder / "page.html").as_uri())
        rows.append(["In an exported page", *_typing(page)])
    print_table(
        ["A keystroke in the explorer, in ms", "Median", "90th percentile", "Slowest"], rows
    )


def _typing(page: Any) -> list[str]:
    page.locator(".mk-status").wait_for()
    prefixes = [text[:end] for text in _TYPED for end in range(1, len(text) + 1)]
    times = [page.evaluate(_KEYSTROKE, prefix) / 1000 for prefix in prefixes]
    deciles = statistics.quantiles(times, n=10)
    return [milliseconds(each) for each in (deciles[4], deciles[8], max(times))]
