"""`export`: choosing a format, making its files and writing them."""

import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from memkit.errors import MemkitWarning, UsageError
from memkit.evaluation.scorecard import Scorecard, format_of
from memkit.files.exports import IsDisposable, Secrets, to_pass_on, write_exports
from memkit.files.formats import graphml as networks, markdown, mermaid, tabular as tables
from memkit.files.formats.common import Escaper, warn_of_losses
from memkit.graph.graph import Graph, require_graph
from memkit.paths import PathLike, as_path, real_path, shown

# Each gives one file's bytes, or several files' by name.
_RENDERERS: dict[str, Callable[[Graph, Escaper], bytes | dict[str, bytes]]] = {
    "graphml": networks.write_graphml,
    "gexf": networks.write_gexf,
    "csv": tables.write_csv,
    "parquet": tables.write_parquet,
    "mermaid": mermaid.write_flowchart,
    "markdown": markdown.write_notes,
}
_FORMATS = [*_RENDERERS, "html"]
_SUFFIXES = {".mmd": "mermaid", ".md": "markdown", ".htm": "html", "": "markdown"}


class Rendered(NamedTuple):
    """An export that has not been written yet."""

    format: str
    #: None is for a file of an earlier export that has to go.
    files: Mapping[Path, bytes | None]
    is_disposable: IsDisposable

    @property
    def paths(self) -> list[Path]:
        return [path for path, data in self.files.items() if data is not None]


def export(
    graph: Graph | Scorecard,
    path: PathLike,
    format: str | None = None,
    *,
    secrets: Secrets = "mask",
) -> list[Path]:
    """Write a graph for another program or another person. Only `save` keeps everything.

    An export refuses to replace a memory file. Whatever it replaces that somebody may have edited
    is backed up in a private folder, as are an earlier export's notes of names that are gone.

    Parameters
    ----------
    graph : Graph or Scorecard
        The memory, or a card, which is written as by `Scorecard.export`.
    path : path
        Where to write. `out.csv` gives `out.entities.csv` and two more. Markdown, or a path with no
        suffix, gives a folder.
    format : {"graphml", "gexf", "csv", "parquet", "mermaid", "markdown", "html"}
        By default it follows the suffix: `.mmd` is Mermaid, and none is Markdown. An HTML page is
        the explorer, and contains the whole memory.
    secrets : {"mask", "keep"}
        Whether a graph's likely secrets are masked, or written as they are.

    Returns
    -------
    list of pathlib.Path
        The files that were written.

    Warns
    -----
    MemkitWarning
        To say how many secrets were masked, that personal data was not, and where backups are.

    Examples
    --------
    >>> import memkit
    >>> [file.name for file in memkit.export(memkit.example(), "out.csv")]
    ['out.entities.csv', 'out.observations.csv', 'out.relations.csv']
    """
    if isinstance(graph, Scorecard):
        if format not in (None, format_of(path)):
            raise UsageError("A scorecard's format follows the suffix. Leave out format=.")
        return [graph.export(path)]
    rendered = render(graph, as_path(path), format, secrets)
    write_exports(rendered.files, require_graph(graph), rendered.is_disposable)
    return rendered.paths


def render(graph: Graph, target: Path, format: str | None, secrets: Secrets) -> Rendered:
    """Make the files in memory, and warn of what they mask, expose or cannot represent."""
    format = _format_of(target, format)
    if format == "html":
        # The widget libraries are slow to import, and no other format needs them.
        from memkit.viz.explorer.page import is_page
        from memkit.viz.explorer.widget import explore

        page = explore(graph).to_html(secrets=secrets)
        return Rendered(format, {real_path(target): page.encode()}, is_page)
    # The file that a note came from is no field, and its name may be what was masked or redacted.
    shared = to_pass_on(require_graph(graph), secrets, stacklevel=3).with_source(places=None)
    escaper = Escaper()
    made = _RENDERERS[format](shared, escaper)
    files: Mapping[Path, bytes | None]
    if isinstance(made, bytes):
        files = {real_path(target): made}
    elif format == "markdown":
        files = markdown.changes_to(target, made)
    elif target.suffix:
        files = {target.with_name(f"{target.stem}.{name}"): data for name, data in made.items()}
    else:
        files = {target / name: data for name, data in made.items()}
    if format != "mermaid":
        warn_of_losses(shared, format, stacklevel=3)
    if escaper.changed:
        message = f"{format} cannot hold some characters of {escaper.changed:,} texts; "
        warnings.warn(message + "they are written as escapes.", MemkitWarning, stacklevel=3)
    return Rendered(format, files, markdown.is_untouched)


def _format_of(path: Path, given: str | None) -> str:
    suffix = path.suffix.lower()
    format = given or _SUFFIXES.get(suffix, suffix[1:])
    if format not in _FORMATS:
        raise UsageError(
            f"Cannot export {shown(path)} as {format!r}. The formats are {', '.join(_FORMATS)}; "
            "for JSONL there is memkit.save."
        )
    return format
