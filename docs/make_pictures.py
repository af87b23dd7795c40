"""Make the docs' figure and screenshot. Run it with `make pictures`; it needs Chromium."""

import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
from browsing import chromium, jupyterlab, open_notebook, run_cell

import memkit

HERE = Path(__file__).parent


def figure() -> None:
    memkit.plot(memkit.search(memkit.example(), "refund"))
    plt.savefig(HERE / "search.png", dpi=130)


def screenshot() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        jupyterlab(Path(folder)) as url_of,
        chromium() as browser,
    ):
        page = browser.new_page(viewport={"width": 1440, "height": 1000}, device_scale_factor=1.5)
        source = "import memkit\nmemkit.explore(memkit.example('changing'), by='words')"
        open_notebook(page, url_of, Path(folder, "explore.ipynb"), source)
        output = run_cell(page, 0)
        page.get_by_label("Search", exact=True).fill("Which Python version does the API run on?")
        page.locator(".mk-panel mark").first.wait_for()
        output.locator(".jp-OutputArea-output").screenshot(path=HERE / "explorer.png")


if __name__ == "__main__":
    figure()
    screenshot()
