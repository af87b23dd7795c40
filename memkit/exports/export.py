"""`export`: the formats of `files/export`, and the explorer's page, which is drawn here."""

from pathlib import Path

from memkit.exports.formats import format_of, write_as
from memkit.graph.graph import Graph
from memkit.paths import PathLike, as_path, real_path


def export(graph: Graph, path: PathLike, format: str | None = None) -> list[Path]:
    """Write a graph for another program. Only `save` keeps everything.

    An export refuses to replace a memory file, leaves edited Markdown notes alone, and backs up any
    other file that somebody may have edited.

    Parameters
    ----------
    graph : Graph
        The memory.
    path : path
        Where to write. `out.csv` gives `out.entities.csv` and two more. Markdown, or a path with no
        suffix, gives a folder.
    format : {"graphml", "gexf", "csv", "parquet", "mermaid", "markdown", "html"}, optional
        By default it follows the suffix: `.mmd` is Mermaid, and none is Markdown. An HTML page is
        the explorer, and holds the whole memory.

    Returns
    -------
    list of pathlib.Path
        The files that were written.

    Warns
    -----
    MemkitWarning
        If the export holds a likely secret or personal data. It has the true text, so `redact` a
        graph that is to be shared.

    Examples
    --------
    >>> import memkit
    >>> [file.name for file in memkit.export(memkit.example(), "out.csv")]
    ['out.entities.csv', 'out.observations.csv', 'out.relations.csv']
    """
    format = format_of(as_path(path), format, also=["html"])
    if format != "html":
        return write_as(format, graph, as_path(path))
    from memkit.viz.explorer.widget import explore

    explore(graph).to_html(path)
    return [real_path(path)]
