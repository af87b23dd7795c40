"""`memkit export` and `memkit plot`."""

import io
from pathlib import Path
from typing import Annotated

import typer

import memkit
from memkit.cli.output import AsJson, File, Server, print_json, say
from memkit.defaults import DEFAULT_RELEASE
from memkit.errors import UsageError


def export(
    file: Annotated[Path, typer.Argument(help="The memory file.")],
    output: Annotated[Path, typer.Argument(help="Its suffix picks the format; none, Markdown.")],
    format: Annotated[
        str | None, typer.Option(help="graphml, gexf, csv, parquet, mermaid, markdown or html.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write a memory in another format, or as an HTML explorer."""
    written = memkit.export(memkit.load(file), output, format)
    if as_json:
        print_json(written)
    else:
        say(*(f"Wrote {path}" for path in written[:3]))
        say(*([f"… and {len(written) - 3:,} more"] if len(written) > 3 else []))


def plot(
    file: File = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="PNG, SVG or PDF.")] = Path(
        "memory.png"
    ),
    query: Annotated[str | None, typer.Option(help="Draw this search's result.")] = None,
    server: Server = DEFAULT_RELEASE,
    as_json: AsJson = False,
) -> None:
    """Draw a memory, or a search result, to a picture file."""
    import matplotlib
    import matplotlib.pyplot as plt

    from memkit.files.writer.exports import write_export
    from memkit.graph.graph import contents_of

    if output.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise UsageError(f"Cannot draw to {output.name!r}. Use a .png, .svg or .pdf file.")
    matplotlib.use("Agg")
    graph = memkit.load(file)
    memkit.plot(graph if query is None else memkit.search(graph, query, server))
    plt.savefig(picture := io.BytesIO(), format=output.suffix.lower()[1:], dpi=150)
    write_export(output, picture.getvalue(), contents_of(graph), _is_our_picture)
    if as_json:
        print_json([output])
    else:
        say(f"Wrote {output}")


def _is_our_picture(data: bytes) -> bool:
    """An SVG is not counted: a drawing program keeps matplotlib's name in it after an edit."""
    return data.startswith((b"\x89PNG", b"%PDF")) and b"Matplotlib" in data
