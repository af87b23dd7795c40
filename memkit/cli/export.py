"""`memkit export` and `memkit plot`."""

import io
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import memkit
from memkit.cli.printing import AsJson, DryRun, Encoding, File, Server, print_json, write_and_report
from memkit.defaults import DEFAULT_RELEASE
from memkit.errors import UsageError
from memkit.text.wording import count

KeepSecrets = Annotated[
    bool, typer.Option("--keep-secrets", help="Write likely secrets as they are, and not masked.")
]


def export(
    file: Annotated[Path, typer.Argument(help="The memory file.")],
    output: Annotated[Path, typer.Argument(help="Its suffix picks the format; none, Markdown.")],
    format: Annotated[
        str | None,
        typer.Option(help="jsonl, graphml, gexf, csv, parquet, mermaid, markdown or html."),
    ] = None,
    keep_secrets: KeepSecrets = False,
    as_json: AsJson = False,
    encoding: Encoding = None,
    dry_run: DryRun = False,
) -> None:
    """Write a memory in another format, or as an HTML explorer.

    Likely secrets are masked, except in JSONL, which is a copy of the memory to go on using.
    """
    from memkit.exporting import prepare_export
    from memkit.files.exports import write_exports
    from memkit.paths import as_path, real_path

    graph = memkit.load(file, encoding=encoding)
    if (format or output.suffix.lower()[1:]) == "jsonl":
        paths, changes = [real_path(output)], ["The memory as jsonl, in 1 file."]
        save = partial(memkit.save, graph)
        write_and_report(paths, save, dry_run=dry_run, changes=changes, quiet=as_json)
    else:
        made = prepare_export(graph, as_path(output), format, "keep" if keep_secrets else "mask")
        paths = made.paths
        changes = [f"The memory as {made.format}, in {count(len(paths), 'file')}."]
        if stale := len(made.files) - len(paths):
            changes.append(f"Without {count(stale, 'note')} of an earlier export.")
        if not dry_run:
            write_exports(made.files, graph, made.is_disposable)
        write_and_report(paths, lambda _: None, dry_run=dry_run, changes=changes, quiet=as_json)
    if as_json:
        print_json(paths)


def plot(
    file: File = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="PNG, SVG or PDF.")] = Path(
        "memory.png"
    ),
    query: Annotated[str | None, typer.Option(help="Draw this search's result.")] = None,
    server: Server = DEFAULT_RELEASE,
    as_json: AsJson = False,
    encoding: Encoding = None,
    dry_run: DryRun = False,
) -> None:
    """Draw a memory, or a search result, to a picture file."""
    import matplotlib
    import matplotlib.pyplot as plt

    from memkit.files.exports import write_export

    if output.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise UsageError(f"Cannot draw to {output.name!r}. Use a .png, .svg or .pdf file.")
    matplotlib.use("Agg")
    graph = memkit.load(file, encoding=encoding)
    memkit.plot(graph if query is None else memkit.search(graph, query, server))
    plt.savefig(picture := io.BytesIO(), format=output.suffix.lower()[1:], dpi=150)
    write_and_report(
        [output],
        lambda path: write_export(path, picture.getvalue(), graph, _is_our_picture),
        dry_run=dry_run,
        changes=["A picture of the memory." if query is None else "A picture of the result."],
        quiet=as_json,
    )
    if as_json:
        print_json([output])


def _is_our_picture(data: bytes) -> bool:
    """An SVG is not counted: a drawing program keeps matplotlib's name in it after an edit."""
    return data.startswith((b"\x89PNG", b"%PDF")) and b"Matplotlib" in data
