"""A real Chromium, JupyterLab and marimo, for the browser tests and the README's screenshot."""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager

import nbformat
import psutil
from playwright.sync_api import sync_playwright

CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]
# The tests install nbgrader, and Notebook with it. A user's JupyterLab has neither.
_NBGRADER_IN_BROWSER = ["@jupyter/nbgrader", "@jupyter-notebook/lab-extension"]
_NBGRADER_IN_SERVER = ["notebook"] + [
    f"nbgrader.server_extensions.{name}"
    for name in ("formgrader", "validate_assignment", "assignment_list", "course_list")
]


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_QUIET)
        yield browser
        browser.close()


@contextmanager
def watched_page(browser):
    """A page that collects its errors in `complaints`, and in which no stored markup may run."""
    with browser.new_page(viewport={"width": 1400, "height": 1100}) as page:
        page.complaints = []
        page.on("pageerror", lambda error: page.complaints.append(str(error)))
        page.on("console", lambda m: m.type == "error" and page.complaints.append(m.text))
        yield page
        assert page.evaluate("window.ran") is None


@contextmanager
def jupyterlab(folder):
    """Started as a user would, with `memkit lab`. Gives the URL of a notebook in `folder`."""
    options = [
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--expose-app-in-browser"),
        f"--IdentityProvider.token={secrets.token_hex()}",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
        f"--ServerApp.jpserver_extensions={dict.fromkeys(_NBGRADER_IN_SERVER, False)}",
    ]
    home = folder / ".home"
    settings = home / ".jupyter/lab/user-settings/@jupyterlab/apputils-extension"
    settings.mkdir(parents=True)
    (settings / "notification.jupyterlab-settings").write_text('{"fetchNews": "false"}')
    (home / ".jupyter/labconfig").mkdir()
    disabled = {"disabledExtensions": dict.fromkeys(_NBGRADER_IN_BROWSER, True)}
    (home / ".jupyter/labconfig/page_config.json").write_text(json.dumps(disabled))
    env = {k: v for k, v in os.environ.items() if k != "MPLBACKEND" and not k.startswith("XDG_")}
    env |= {"HOME": str(home), "JUPYTER_RUNTIME_DIR": str(home / "run")}
    command = [sys.executable, "-m", "memkit", "lab", "--dir", folder]
    command += [f"--jupyter={option}" for option in options]
    log = home / "log"
    with (
        log.open("wb") as sink,
        subprocess.Popen(command, env=env, stdout=sink, stderr=sink) as lab,
    ):
        try:
            deadline = time.monotonic() + 90
            while b"is running at" not in log.read_bytes():
                assert lab.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.2)
            info = json.loads(next(home.glob("run/jpserver-*.json")).read_bytes())
            yield lambda name: f"{info['url']}lab/tree/{name}?token={info['token']}&reset"
        finally:
            lab.terminate()


@contextmanager
def marimo(folder, *sources, command="run"):
    """Serve a marimo notebook with these cells, each of which can use `memkit`. Gives its URL."""
    cells = [f"@app.cell\ndef _(memkit):\n    {source}\n" for source in sources]
    start = (
        "import marimo\napp = marimo.App(width='full')\n@app.cell\ndef _():\n    import memkit\n"
    )
    (folder / "app.py").write_text("\n".join([start, *cells]), encoding="utf-8")
    env = {k: v for k, v in os.environ.items() if not k.startswith("XDG_")}
    env |= {"HOME": str(folder), "MARIMO_SERVER_SKIP_UPDATE_CHECK": "1", "PYTHONUNBUFFERED": "1"}
    arguments = [sys.executable, "-m", "marimo", command, "app.py", "--headless", "--token"]
    log = folder / "marimo.log"
    with (
        log.open("wb") as sink,
        subprocess.Popen(arguments, cwd=folder, env=env, stdout=sink, stderr=sink) as server,
    ):
        try:
            deadline = time.monotonic() + 90
            while not (url := re.search(r"http://\S+access_token=[\w-]+", log.read_text("utf-8"))):
                assert server.poll() is None and time.monotonic() < deadline, log.read_text("utf-8")
                time.sleep(0.2)
            # It prints its address before it listens.
            while not _is_listening(server):
                assert time.monotonic() < deadline, log.read_text("utf-8")
                time.sleep(0.1)
            yield url[0]
        finally:
            server.terminate()


def _is_listening(server):
    return any(c.status == psutil.CONN_LISTEN for c in psutil.Process(server.pid).net_connections())


def open_notebook(page, url_of, path, *sources):
    if sources:
        book = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
        book.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
        nbformat.write(book, path)
    page.goto(url_of(path.name))
    page.wait_for_function(
        """() => {
            const kernel = window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel;
            return kernel?.status === "idle" && kernel.connectionStatus === "connected";
        }""",
        timeout=90_000,
    )


def run_cell(page, index):
    page.evaluate(
        """async (index) => {
            jupyterapp.shell.currentWidget.content.activeCellIndex = index;
            await jupyterapp.commands.execute("notebook:run-cell");
        }""",
        index,
    )
    return page.locator(".jp-Cell").nth(index).locator(".jp-OutputArea")


def node(page, name):
    return page.locator(".mk-node").filter(
        has=page.locator(f"title:text-is({json.dumps(name, ensure_ascii=False)})")
    )
