"""A graph in other programs' formats. Stored text stays text in each."""

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

from memkit.errors import MemkitWarning, UsageError
from memkit.exports import markdown, mermaid, networks, tables
from memkit.exports.escaping import Escaper
from memkit.files.writer.exports import write_export
from memkit.files.writer.private_text import warn_of_private_text
from memkit.graph.graph import Graph, contents_of
from memkit.paths import real_path, shown

# Each gives one file's bytes, or several files' by name.
_FORMATS: dict[str, Callable[[Graph, Escaper], bytes | dict[str, bytes]]] = {
    "graphml": networks.graphml,
    "gexf": networks.gexf,
    "csv": tables.csv,
    "parquet": tables.parquet,
    "mermaid": mermaid.flowchart,
    "markdown": markdown.notes,
}
_SUFFIXES = {".mmd": "mermaid", ".md": "markdown", ".htm": "html", "": "markdown"}


def format_of(path: Path, given: str | None, also: Sequence[str] = ()) -> str:
    """Return the format that was given, or else the one that the path's suffix stands for."""
    suffix, known = path.suffix.lower(), [*_FORMATS, *also]
    format = given or _SUFFIXES.get(suffix, suffix[1:])
    if format not in known:
        raise UsageError(
            f"Cannot export {shown(path)} as {format!r}. The formats are {', '.join(known)}; "
            "for JSONL there is memkit.save."
        )
    return format


def write_as(format: str, graph: Graph, target: Path) -> list[Path]:
    """Write the graph's one or more files, and return their paths."""
    contents = contents_of(graph)
    escaper = Escaper()
    made = _FORMATS[format](graph, escaper)
    if isinstance(made, bytes):
        files = {real_path(target): made}
    elif format == "markdown" or not target.suffix:
        files = {target / name: data for name, data in made.items()}
    else:
        files = {target.with_name(f"{target.stem}.{name}"): data for name, data in made.items()}
    if format == "markdown":
        files = markdown.without_edited_notes(files)
    for file, data in files.items():
        write_export(file, data, contents, markdown.is_untouched)
    has_extras = format not in ("mermaid", "markdown")
    warn_of_private_text(contents, 3, observations=format != "mermaid", extras=has_extras)
    if escaper.changed:
        message = f"{format} cannot hold some characters of {escaper.changed:,} texts; "
        warnings.warn(message + "they are written as escapes.", MemkitWarning, stacklevel=3)
    return list(files)
