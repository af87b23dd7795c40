"""`export`: a graph in other programs' formats. Stored text stays text in each."""

import warnings
from collections.abc import Callable
from pathlib import Path

from memkit.errors import MemkitWarning, UsageError
from memkit.files.export import markdown, mermaid, networks, tables
from memkit.files.export.escaping import Escaper
from memkit.files.paths import PathLike, as_path, real_path, shown
from memkit.files.writer.exports import write_export
from memkit.graph.graph import Graph, contents_of

# Each gives one file's bytes, or several files' by name.
_FORMATS: dict[str, Callable[[Graph, Escaper], bytes | dict[str, bytes]]] = {
    "graphml": networks.graphml,
    "gexf": networks.gexf,
    "csv": tables.csv,
    "parquet": tables.parquet,
    "mermaid": mermaid.flowchart,
    "markdown": markdown.notes,
}
_SUFFIXES = {".mmd": "mermaid", ".md": "markdown", "": "markdown"}


def export(graph: Graph, path: PathLike, format: str | None = None) -> list[Path]:
    """Write the graph as graphml, gexf, csv, parquet, mermaid or markdown. Returns the files.

    The format follows the suffix (.mmd for Mermaid, none for Markdown) unless it is given.
    `out.csv` gives `out.entities.csv` and two more; Markdown, or a path with no suffix, a folder.
    """
    target, contents = as_path(path), contents_of(graph)
    suffix = target.suffix.lower()
    format = format or _SUFFIXES.get(suffix, suffix[1:])
    if format not in _FORMATS:
        raise UsageError(
            f"Cannot export {shown(target)} as {format!r}. The formats are {', '.join(_FORMATS)}; "
            "for JSONL there is memkit.save."
        )
    escaper = Escaper()
    made = _FORMATS[format](graph, escaper)
    if isinstance(made, bytes):
        files = {real_path(target): made}
    elif format == "markdown" or not suffix:
        files = {target / name: data for name, data in made.items()}
    else:
        files = {target.with_name(f"{target.stem}.{name}"): data for name, data in made.items()}
    if format == "markdown":
        files = markdown.without_edited_notes(files)
    for file, data in files.items():
        write_export(file, data, contents, markdown.is_untouched)
    if escaper.changed:
        message = f"{format} cannot hold some characters of {escaper.changed:,} texts; "
        warnings.warn(message + "they are spelled as escapes.", MemkitWarning, stacklevel=2)
    return list(files)
