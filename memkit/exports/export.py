"""`export`: choosing a format, making its files and writing them."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from memkit.errors import MemkitWarning, UsageError
from memkit.evaluation.card import Scorecard, format_of
from memkit.exports import markdown, mermaid, networks, tables
from memkit.exports.escaping import Escaper, warn_of_losses
from memkit.files.writer.exports import warn_of_private_text, write_export
from memkit.graph.graph import Graph, contents_of
from memkit.paths import PathLike, as_path, real_path, shown

# Each gives one file's bytes, or several files' by name.
_RENDERERS: dict[str, Callable[[Graph, Escaper], bytes | dict[str, bytes]]] = {
    "graphml": networks.graphml,
    "gexf": networks.gexf,
    "csv": tables.csv,
    "parquet": tables.parquet,
    "mermaid": mermaid.flowchart,
    "markdown": markdown.notes,
    "strict-graphml": networks.strict_graphml,
}
_FORMATS = [*_RENDERERS, "html"]
_SUFFIXES = {".mmd": "mermaid", ".md": "markdown", ".htm": "html", "": "markdown"}


class Rendered(NamedTuple):
    """An export that has not been written yet."""

    format: str
    files: dict[Path, bytes]
    #: Recognises an earlier export, which is replaced without a backup.
    is_disposable: Callable[[bytes], bool]


def export(graph: Graph | Scorecard, path: PathLike, format: str | None = None) -> list[Path]:
    """Write a graph for another program. Only `save` keeps everything.

    An export refuses to replace a memory file, leaves edited Markdown notes alone, and backs up any
    other file that somebody may have edited.

    Parameters
    ----------
    graph : Graph or Scorecard
        The memory, or a card, which is written as by `Scorecard.export`.
    path : path
        Where to write. `out.csv` gives `out.entities.csv` and two more. Markdown, or a path with no
        suffix, gives a folder.
    format : {"graphml", "gexf", "csv", "parquet", "mermaid", "markdown", "html", "strict-graphml"}
        By default it follows the suffix: `.mmd` is Mermaid, and none is Markdown. An HTML page is
        the explorer, and contains the whole memory. In GraphML a node's id is its name, which the
        schema does not allow if it has a space; "strict-graphml" numbers the nodes instead.

    Returns
    -------
    list of pathlib.Path
        The files that were written.

    Warns
    -----
    MemkitWarning
        If the export contains a likely secret or personal data. It has the true text, so `redact` a
        graph that is to be shared.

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
    rendered = render(graph, as_path(path), format)
    for file, data in rendered.files.items():
        write_export(file, data, contents_of(graph), rendered.is_disposable)
    return list(rendered.files)


def render(graph: Graph, target: Path, format: str | None) -> Rendered:
    """Make the files in memory, and warn of what they expose or cannot represent."""
    format = _format_of(target, format)
    if format == "html":
        # The widget libraries are slow to import, and no other format needs them.
        from memkit.viz.explorer.page import is_page
        from memkit.viz.explorer.widget import explore

        return Rendered(format, {real_path(target): explore(graph).to_html().encode()}, is_page)
    escaper = Escaper()
    made = _RENDERERS[format](graph, escaper)
    if isinstance(made, bytes):
        files = {real_path(target): made}
    elif format == "markdown" or not target.suffix:
        files = {target / name: data for name, data in made.items()}
    else:
        files = {target.with_name(f"{target.stem}.{name}"): data for name, data in made.items()}
    if format == "markdown":
        files = markdown.without_edited_notes(files)
    has_extras = format not in ("mermaid", "markdown")
    warn_of_private_text(contents_of(graph), 3, observations=format != "mermaid", extras=has_extras)
    if has_extras:
        is_network = format not in ("csv", "parquet")
        warn_of_losses(contents_of(graph), joins_repeats=is_network, stacklevel=3)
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
