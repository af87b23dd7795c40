"""The commands that look at a memory: find, show, search, check, export and plot."""

import io
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

import memkit
from memkit.cli.options import (
    AsJson,
    DryRun,
    Encoding,
    File,
    Model,
    Server,
    print_findings,
    print_json,
    records_of,
    reject_model,
    say,
    write_and_report,
)
from memkit.cli.wildcards import one_path
from memkit.defaults import DEFAULT_MODEL, DEFAULT_RELEASE
from memkit.errors import UsageError
from memkit.text.wording import count, quoted
from memkit.view import Table, View


def find(
    project: Annotated[Path | None, typer.Argument(help="The project's folder.")] = None,
    as_json: AsJson = False,
    serve: Annotated[bool, typer.Option("--serve", help="Show entries for memkit serve.")] = False,
) -> None:
    """List the memory files on this machine, their traps, and how to mend those."""
    from memkit.files.discovery import candidates

    found = candidates(project)
    if as_json:
        print_json([candidate._asdict() for candidate in found])
        return
    if not found:
        say("No memory file and no configured memory server was found.")
    for c in found:
        state = "not measured" if c.exists else "no file"
        if c.modified:
            state = f"{c.size:,} bytes, changed {c.modified:%Y-%m-%d %H:%M}"
        source = ", ".join(filter(None, [c.client, c.config, c.release and f"release {c.release}"]))
        say(c.path or "(no known path)", f"  {state}", f"  from {source}")
        if c.traps:
            say(f"  {c.traps}: {c.advice}")
        if entry := c.serve if serve else c.fix:
            say("  Use this entry, and keep any other variables that yours has:")
            say(*(f"    {line}" for line in entry.split("\n")))
        if c.join:
            say("  With the client closed, run:", f"    {c.join}")
        say("")


_ALWAYS_LISTED = 30


def show(
    file: File = None,
    entity: Annotated[
        list[str] | None, typer.Option("--entity", "-e", help="Show this entity in full.")
    ] = None,
    list_all: Annotated[bool, typer.Option("--all", help="List every entity too.")] = False,
    as_json: AsJson = False,
    at: Annotated[
        str | None, typer.Option(help="As it was at this git revision or date, such as 2026-03-01.")
    ] = None,
    encoding: Encoding = None,
) -> None:
    """Sum up a memory, or show entities in full."""
    from memkit.files.discovery import the_only_file

    graph = (
        memkit.load(file, encoding=encoding)
        if at is None
        else memkit.history(file or the_only_file(), encoding=encoding).at(at)
    )
    if entity:
        result = memkit.lookup(graph, entity)
        if result.not_found:
            raise UsageError(f"No entity is named {result.not_found[0]!r}. Try `memkit search`.")
        _print_result(result, as_json)
    elif as_json:
        print_json(graph.to_dict() | {"notes": [note._asdict() for note in graph.note_records]})
    else:
        say(graph)
        if list_all or len(graph.first_row) <= _ALWAYS_LISTED:
            rows = (
                (name, graph.type_of(name), len(graph.observations_of(name)), graph.degree(name))
                for name in graph.first_row
            )
            table = Table(["entity", "type", "observations", "relations"], rows)
            say("", View("", [table], graph.mask))
        else:
            say("", "--all lists every entity, and --entity NAME shows one in full.")


def search(
    context: typer.Context,
    words: Annotated[
        list[str],
        typer.Argument(metavar="[FILE] QUERY", help="Quote a query that has spaces."),
    ],
    server: Server = DEFAULT_RELEASE,
    as_json: AsJson = False,
    ranked: Annotated[bool, typer.Option("--ranked", help="Rank by words instead.")] = False,
    meaning: Annotated[bool, typer.Option("--meaning", help="Rank by meaning instead.")] = False,
    limit: Annotated[
        int | None, typer.Option(help="How many observations: 10, or as many as --budget allows.")
    ] = None,
    budget: Annotated[int | None, typer.Option(help="The most tokens for a ranked reply.")] = None,
    model: Model = DEFAULT_MODEL,
    types: Annotated[
        list[str] | None, typer.Option("--type", help="Rank only this type of entity. Repeatable.")
    ] = None,
    rerank: Annotated[
        bool, typer.Option("--rerank", help="Reorder the best hits with a cross-encoder.")
    ] = False,
    encoding: Encoding = None,
) -> None:
    """Search as the server would and say why a query misses, or rank."""
    if len(words) > 2:
        raise UsageError("Give a file and one query. Put quotes around a query that has spaces.")
    if not meaning:
        reject_model(context, "--meaning")
    graph = memkit.load(one_path(Path(words[0])) if len(words) == 2 else None, encoding=encoding)
    if ranked or meaning:
        by: Literal["words", "meaning"] = "meaning" if meaning else "words"
        found = memkit.rank(
            graph, words[-1], limit, by, budget, model=model, types=types or None, rerank=rerank
        )
        scores = records_of(found.scores)
        _print_result(
            found, as_json, scores=scores, unknown_words=found.unknown_words, more=found.more
        )
        return
    if limit is not None or budget is not None or types or rerank:
        raise UsageError(
            "--limit, --budget, --type and --rerank are for ranking. Add --ranked or --meaning."
        )
    result, why = memkit.search(graph, words[-1], server), memkit.explain(graph, words[-1], server)
    _print_result(
        result, as_json, reasons=why.reasons, suggestions=why.suggestions, ranked=why.ranked
    )
    if not as_json and "match" not in why.reasons:
        say("", why)


_PLACE = ["entity", "text", "file", "line", "section"]


def _print_result(result: "memkit.Subgraph", as_json: bool, **fields: object) -> None:
    from memkit.text.wording import arrow

    selection = result.selection
    entities, relations, hidden = selection.entities, selection.relations, selection.hidden
    is_ranked, places = isinstance(result, memkit.Ranking), result.graph.source.places
    if as_json:
        print_json(
            {name: getattr(result, name) for name in ("hits", "outside", "missing", "tokens")}
            | {"entities": [entity.to_dict() for entity in entities]}
            | {"relations": [relation.to_dict() for relation in relations]}
            | {"hidden": [relation.to_dict() for relation in hidden]}
            | ({"places": records_of(result.observations[_PLACE])} if places else {})
            | fields
        )
        return
    say(f"{result.title}, {result.source}: {result.tally}.")
    for entity in entities:
        say("", f"{entity.name} ({entity.entity_type})")
        wanted = "" if is_ranked else (result.query or "").lower()
        for text in entity.observations:
            if wanted in text.lower():
                say(f"  {places.label(entity.name, text)}: {text}" if places else f"  {text}")
        others = len(result.graph.observations_of(entity.name)) - len(entity.observations)
        if is_ranked and others:
            say(f"  … and {others:,} more")
    if relations:
        say("", *(arrow(r.source, r.relation_type, r.target) for r in relations))
    if result.hits or is_ranked:
        say("", *result.remarks)


_MOST_OF_A_CODE = 5


def check(
    files: Annotated[
        list[Path] | None, typer.Argument(help="Memory files; by default the one that is found.")
    ] = None,
    server: Annotated[
        str | None,
        typer.Option(help=f"The release to check for.  [default: {DEFAULT_RELEASE} and 2026.8.31]"),
    ] = None,
    token_budget: Annotated[int, typer.Option(help="What read_graph may cost.")] = 25_000,
    show_all: Annotated[
        bool, typer.Option("--all", help=f"Print more than {_MOST_OF_A_CODE} findings of a code.")
    ] = False,
    as_json: AsJson = False,
    encoding: Encoding = None,
    root: Annotated[
        Path | None, typer.Option(help="The project, for stale paths; by default the memory's own.")
    ] = None,
    fail_on: Annotated[
        Literal["error", "warning", "info"], typer.Option(help="Exit with 1 on this or worse.")
    ] = "error",
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="CODE", help="Leave out this code. Repeatable.")
    ] = None,
) -> None:
    """Say what is wrong with a memory. Exits with 1 on errors, or as --fail-on says."""
    import warnings

    from memkit.checks.check import findings
    from memkit.checks.finding import CODES, SEVERITIES
    from memkit.files.discovery import the_only_file

    ignored = ignore or []
    if unknown := [code for code in ignored if code not in CODES]:
        raise UsageError(
            f"No check has the code {quoted(unknown[0])}. Give --ignore once for each, "
            f"out of: {', '.join(sorted(CODES))}."
        )
    warnings.simplefilter("ignore", memkit.MemkitWarning)  # the findings say it better
    rows = []
    for file in files or [the_only_file()]:
        graph = memkit.load(file, encoding=encoding)
        found = [f for f in findings(graph, server, token_budget, root) if f.code not in ignored]
        rows += [{"file": str(file), **finding._asdict()} for finding in found]
        if not as_json:
            errors = sum(finding.severity == "error" for finding in found)
            say(f"{file}: {count(len(found), 'finding')}, {count(errors, 'error')}.")
            print_findings(found, Path(file), None if show_all else _MOST_OF_A_CODE)
    if as_json:
        print_json(rows)
    failing = SEVERITIES[: SEVERITIES.index(fail_on) + 1]
    raise typer.Exit(int(any(row["severity"] in failing for row in rows)))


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
