"""`export`. It stands above viz/ because one format is the page; the others are in files/."""

from __future__ import annotations

import warnings
from pathlib import Path
from typing import TYPE_CHECKING

from memkit.errors import MemkitWarning, UsageError
from memkit.files.exports import Secrets, to_pass_on, write_exports
from memkit.files.formats import export_format
from memkit.files.formats.common import Export
from memkit.graph.graph import Graph, require_graph
from memkit.paths import PathLike, as_path, real_path

if TYPE_CHECKING:
    from memkit.evaluation.scorecard import Scorecard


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
    if not isinstance(graph, Graph):
        # It takes longer to import than a graph takes to export.
        from memkit.evaluation.scorecard import Scorecard, format_of

        if isinstance(graph, Scorecard):
            if format not in (None, format_of(path)):
                raise UsageError("A scorecard's format follows the suffix. Leave out format=.")
            return [graph.export(path)]
    made = prepare_export(require_graph(graph), as_path(path), format, secrets)
    write_exports(made.files, graph, made.is_disposable)
    return made.paths


def prepare_export(graph: Graph, target: Path, format: str | None, secrets: Secrets) -> Export:
    """Make the files in memory, and warn of what they mask, expose or cannot represent."""
    kind = export_format(target, format)
    if kind.name == "html":
        # The widget libraries are slow to import, and no other format needs them.
        from memkit.viz.explorer.page import is_page
        from memkit.viz.explorer.widget import explore

        page = explore(graph).to_html(secrets=secrets)
        return Export(kind.name, target, {real_path(target): page.encode()}, is_page)
    # The file that a note came from is no field, and its name may be what was masked or redacted.
    shared = to_pass_on(graph, secrets, stacklevel=3).with_source(places=None)
    made = kind.write(shared, target)
    if made.escaped:
        made.remarks.append(
            f"{kind.name} cannot hold some characters of {made.escaped:,} texts; "
            "they are written as escapes."
        )
    for remark in made.remarks:
        warnings.warn(remark, MemkitWarning, stacklevel=3)
    return made
