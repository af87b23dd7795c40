"""Making the pages: one for each notebook, one for each explorer in it, and an index."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from markupsafe import Markup

from memkit.course.notebooks import new_cell
from memkit.course.pages.in_kernel import EXPLORER_PAGE
from memkit.errors import FileError
from memkit.files.writer.exports import write_export
from memkit.paths import shown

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


def page_name(notebook: Path) -> str:
    return f"{notebook.stem}.html"


def make_pages(books: dict[Path, Any], file: Path | None) -> dict[str, str]:
    """Turn notebooks that have been run into pages, by file name."""
    import nbformat
    from nbconvert import HTMLExporter

    exporter = HTMLExporter(
        template_file="page.html.j2",
        extra_template_paths=[str(Path(__file__).parent.parent)],
        exclude_input_prompt=True,
        exclude_output_prompt=True,
    )

    def render(book: Any, **links: str | None) -> str:
        book.metadata.title = _title(book)
        page: str = exporter.from_notebook_node(book, {"links": links})[0]
        return page

    source = "one memory file and on invented examples" if file else "invented examples"
    graph = "\n\n".join([_WELCOME.format(source), *map(_entry, books, books.values())])
    index = nbformat.v4.new_notebook(cells=[new_cell("markdown", "contents", graph)])
    pages = {INDEX: render(nbformat.from_dict(index))}
    names = [None, *map(page_name, books), None]
    for (path, book), before, after in zip(books.items(), names, names[2:], strict=False):
        pages |= _take_explorers(book, path)
        _link_and_describe(book)
        pages[page_name(path)] = render(book, Graph=INDEX, Previous=before, Next=after)
    return pages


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
    for number, output in enumerate(_outputs_with(EXPLORER_PAGE, book), start=1):
        name = f"{path.stem}-explorer-{number}.html"
        pages[name] = output.data[EXPLORER_PAGE]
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
