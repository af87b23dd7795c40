"""Running one notebook for its page, and keeping this machine's paths out of the outputs."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import memkit
from memkit.course.notebooks import EXERCISE, LOCAL, has_tag, read_notebook
from memkit.course.pages import in_kernel
from memkit.errors import MemkitError
from memkit.files.writer import jsonl
from memkit.files.writer.atomic import replace_file
from memkit.files.writer.exports import Secrets, to_pass_on
from memkit.graph.graph import Graph, require_graph
from memkit.paths import cache_folder
from memkit.text.wording import shorten

_WIDGET = "application/vnd.jupyter.widget-view+json"
_NOT_RUN = "*This cell is about your own machine, so it was not run for this page.*"
_INSTALLING = re.compile(r"(?:memkit: installing .*\n)+")
_CELL_SECONDS = 900


def file_to_show(file: Path, graph: Graph, secrets: Secrets, scratch: Path) -> Path:
    """Return the file, or a masked copy in `scratch`. An output may be cut too short to mask."""
    shared = to_pass_on(require_graph(graph), secrets, stacklevel=1)
    if shared is require_graph(graph):
        return file
    copy = scratch / "masked.jsonl"
    replace_file(
        copy, jsonl.render(shared, keep=[note for note in shared.note_records if note.unread])
    )
    return copy


def run_notebook(path: Path, file: Path | None) -> Any:
    """Run a notebook on a memory file or on its example, and return it with its outputs."""
    import nbformat

    book = nbformat.from_dict(read_notebook(path))
    book.cells = [cell for cell in book.cells if not has_tag(cell, EXERCISE)]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        _execute(book, path.name, Path(scratch), file)
        without_paths = _path_remover(Path(scratch), file)

    for cell in book.cells:
        if has_tag(cell, LOCAL):
            cell.outputs = [nbformat.v4.new_output("display_data", {"text/markdown": _NOT_RUN})]
        elif cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if not _is_progress(output)]
            for output in cell.outputs:
                texts = output.get("data", output)
                for key in texts.keys() & {"text", "text/plain", "text/html"}:
                    texts[key] = without_paths(texts[key])
    return book


def _execute(book: Any, name: str, scratch: Path, file: Path | None) -> None:
    from jupyter_client.kernelspec import KernelSpecManager
    from nbclient import NotebookClient
    from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError

    env = {key: value for key, value in os.environ.items() if key != "MPLBACKEND"}
    env |= {"MEMKIT_FILE": str(file or ""), "TMPDIR": str(scratch), "IPYTHONDIR": str(scratch)}
    client = NotebookClient(
        book,
        timeout=_CELL_SECONDS,
        skip_cells_with_tag=LOCAL,
        coalesce_streams=True,
        store_widget_state=False,
        shutdown_kernel="immediate",
        extra_arguments=[
            f"--ext={in_kernel.__name__}",
            "--IPKernelApp.reraise_ipython_extension_failures=True",
        ],
    )
    # With no installed kernels to choose from, "python3" is this Python, which has memkit.
    client.km = client.create_kernel_manager()
    client.km.kernel_spec_manager = KernelSpecManager(kernel_dirs=[])
    folder = scratch / "notebook"
    folder.mkdir()
    try:
        client.execute(cwd=str(folder), env=env, stderr=subprocess.DEVNULL)
    except (CellExecutionError, CellTimeoutError, DeadKernelError) as error:
        reason = error.evalue if isinstance(error, CellExecutionError) else str(error)
        raise MemkitError(
            f"{name} stopped: {shorten(reason, 400)}\n"
            "No page was written. Run that notebook in `memkit lab` to see more."
        ) from error


def _is_progress(output: Any) -> bool:
    # The course's own widgets have been replaced in the kernel, so any that is left is a bar.
    return _WIDGET in output.get("data", {}) or bool(_INSTALLING.fullmatch(output.get("text", "")))


def _path_remover(scratch: Path, file: Path | None) -> Callable[[str], str]:
    """Give a function that shortens the paths that messages may name."""
    places = {
        Path.home(): "~",
        Path(sys.prefix): "…",
        Path(memkit.__file__).parent.parent: "…",
        cache_folder(): "…",
        scratch: "…",
    }
    if file:
        places |= {file.parent: "…", file.resolve().parent: "…"}
    short = {
        str(form): name
        for place, name in places.items()
        for form in (place, place.resolve())
        if form != form.parent
    }
    longest_first = "|".join(map(re.escape, sorted(short, key=len, reverse=True)))
    # The last group takes in the random name of a folder from `tempfile`.
    pattern = re.compile(rf"(?<![\w<.-])({longest_first})(?![\w-])(/tmp\w{{8}}(?=/))?")
    return lambda text: pattern.sub(lambda found: short[found[1]], text)
