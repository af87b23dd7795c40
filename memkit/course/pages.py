"""`memkit lab --html`: the course, run once, as pages that need no Python and no network.

Each notebook runs in a kernel that loads this module as an extension, and this machine's paths are
taken out of its outputs. nbconvert then makes a page for each notebook with `page.html.j2`. Each
explorer gets a page of its own. Jupyter's packages are optional, so they are imported late.
"""

import os
import re
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from markupsafe import Markup

import memkit
from memkit.course.teaching import (
    EXERCISE,
    LOCAL,
    has_tag,
    name_and_solution,
    new_cell,
    read_notebook,
)
from memkit.errors import FileError, MemkitError, MemkitWarning
from memkit.files import jsonl
from memkit.files.atomic import replace_file
from memkit.files.exports import Secrets, to_pass_on, write_export
from memkit.graph.graph import Graph
from memkit.paths import cache_folder, shown
from memkit.text.wording import shorten

_WIDGET = "application/vnd.jupyter.widget-view+json"
_NOT_RUN = "*This cell is about your own machine, so it was not run for this page.*"
_INSTALLING = re.compile(r"(?:memkit: installing .*\n)+")
_CELL_SECONDS = 900

INDEX = "index.html"
_SIGNATURE = b"\n<!-- Written by `memkit lab --html`, which will replace it. -->\n"
_FRAME = Markup(
    '<iframe class="explorer" src="{0}" title="The explorer"></iframe>'
    '<p><a href="{0}">Open the explorer on a page of its own.</a></p>'
)
_WELCOME = """\
# The memkit course

How an AI agent's memory works, and how to look after it, for someone who knows Python and has never
heard of MCP. These pages show the notebooks as they ran on {}. To change the code, or to have
your answers to the exercises marked, open the notebooks themselves with `memkit lab`.
"""

#: The type of an output that is a whole exported explorer.
_EXPLORER_PAGE = "text/x-memkit-explorer"


def file_to_show(file: Path, graph: Graph, secrets: Secrets, scratch: Path) -> Path:
    """Return the file, or a masked copy in `scratch`. An output may be cut too short to mask."""
    shared = to_pass_on(graph, secrets, stacklevel=1)
    if shared is graph:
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
    book.cells = list(_solved(book.cells))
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


def make_pages(books: dict[Path, Any], file: Path | None) -> dict[str, str]:
    """Turn notebooks that have been run into pages, by file name."""
    import nbformat
    from nbconvert import HTMLExporter

    exporter = HTMLExporter(
        template_file="page.html.j2",
        extra_template_paths=[str(Path(__file__).parent)],
        exclude_input_prompt=True,
        exclude_output_prompt=True,
    )

    def render(book: Any, **links: str | None) -> str:
        book.metadata.title = _title(book)
        page: str = exporter.from_notebook_node(book, {"links": links})[0]
        return page

    source = "one memory and on invented examples" if file else "invented examples"
    contents = "\n\n".join([_WELCOME.format(source), *map(_entry, books, books.values())])
    index = nbformat.v4.new_notebook(cells=[new_cell("markdown", "contents", contents)])
    pages = {INDEX: render(nbformat.from_dict(index))}
    names = [None, *map(page_name, books), None]
    for (path, book), before, after in zip(books.items(), names, names[2:], strict=False):
        pages |= _take_explorers(book, path)
        _link_and_describe(book)
        pages[page_name(path)] = render(book, Contents=INDEX, Previous=before, Next=after)
    return pages


def page_name(notebook: Path) -> str:
    return f"{notebook.stem}.html"


def refuse_to_replace(paths: Iterable[Path]) -> None:
    """Raise if any of these files exists and is not a page of an earlier run."""
    for path in paths:
        if path.parent.exists() and not path.parent.is_dir():
            raise FileError(f"{shown(path.parent)} is a file. Name a folder for the pages.")
        if os.path.lexists(path) and not (path.is_file() and _is_ours(path.read_bytes())):
            raise FileError(
                f"{shown(path)} is not a page of the course, so it is left as it is. "
                "Move it, or name another folder."
            )


def write_page(path: Path, page: str, *, is_private: bool) -> None:
    write_export(path, page.encode("utf-8", "replace") + _SIGNATURE, is_disposable=_is_ours)
    # A web server must be able to read the pages of the examples.
    path.chmod(0o600 if is_private else 0o644)


def load_ipython_extension(shell: Any) -> None:
    """Make a kernel's outputs fit for a page, which has no kernel behind it."""
    bundles = shell.display_formatter.mimebundle_formatter
    # By name, since most notebooks need not import the widgets.
    bundles.for_type_by_name("memkit.viz.explorer.widget", "Explorer", _exported)
    bundles.for_type_by_name("memkit.viz.chooser", "Chooser", _needs_python)
    # The usual form starts with the path of the code that warned.
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"


def _exported(explorer: "memkit.Explorer") -> dict[str, str]:
    # The command has masked the memory already, and has warned the person who runs it.
    with warnings.catch_warnings(action="ignore", category=MemkitWarning):
        return {_EXPLORER_PAGE: explorer.to_html(secrets="keep")}


def _needs_python(_: "memkit.Chooser") -> dict[str, str]:
    return {"text/markdown": "*In a running notebook, any proposals are here, with boxes to tick.*"}


def _solved(cells: list[Any]) -> Iterator[Any]:
    """Put each solution in its exercise's cell, which the page folds together with its result."""
    remaining = iter(cells)
    for cell in remaining:
        if has_tag(cell, EXERCISE):
            name, solution = name_and_solution(cell, next(remaining))
            # A function has nothing to show but its mark.
            show = "" if solution.startswith("def ") else "print(answer)\n"
            cell.source = f'{solution}\n\n{show}grade("{name}", answer)'
        yield cell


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
            f"--ext={__name__}",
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
    is_bar = output.get("data") == {"text/plain": ""} or _WIDGET in output.get("data", {})
    return is_bar or bool(_INSTALLING.fullmatch(output.get("text", "")))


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
        spelling: name
        for place, name in places.items()
        for form in (place, place.resolve())
        if form != form.parent
        # The repr of a Windows path has forward slashes, and that of a string doubled backslashes.
        for spelling in (str(form), form.as_posix(), repr(str(form))[1:-1])
    }
    longest_first = "|".join(map(re.escape, sorted(short, key=len, reverse=True)))
    # The last group takes in the random name of a folder from `tempfile`.
    pattern = re.compile(rf"(?<![\w<.-])({longest_first})(?![\w-])([/\\]+tmp\w{{8}}(?=[/\\]))?")
    return lambda text: pattern.sub(lambda found: short[found[1]], text)


def _is_ours(data: bytes) -> bool:
    return _SIGNATURE.strip() in data


def _title(book: Any) -> str:
    first_line: str = book.cells[0].source.partition("\n")[0]
    return first_line.removeprefix("# ")


def _entry(path: Path, book: Any) -> str:
    [(time, aim)] = re.findall(
        r"(?s)will learn\*\* \((.+?)\) (.+?)(?:\n\n|$)", book.cells[0].source
    )
    return f"**[{_title(book)}]({page_name(path)})** ({time})<br>You will learn {aim}"


def _outputs_with(kind: str, book: Any) -> list[Any]:
    outputs = (output for cell in book.cells for output in cell.get("outputs", []))
    return [output for output in outputs if kind in output.get("data", {})]


def _take_explorers(book: Any, path: Path) -> dict[str, str]:
    """Move each exported explorer to a file of its own, and leave a frame that shows it."""
    pages = {}
    for number, output in enumerate(_outputs_with(_EXPLORER_PAGE, book), start=1):
        name = f"{path.stem}-explorer-{number}.html"
        pages[name] = output.data[_EXPLORER_PAGE]
        output.data = {"text/html": str(_FRAME.format(name))}
    return pages


def _link_and_describe(book: Any) -> None:
    """Point links at the pages, and give each figure a text for those who cannot see it."""
    heading = ""
    for cell in book.cells:
        if cell.cell_type == "markdown":
            cell.source = cell.source.replace(".ipynb)", ".html)")
            heading = [heading, *re.findall(r"^#+ (.+)", cell.source, re.MULTILINE)][-1]
        for output in cell.get("outputs", []):
            if "image/png" in output.get("data", {}):
                output.metadata.alt = f"Figure: {heading}"
