"""The commands that look at and look after one file."""

from pathlib import Path
from typing import Annotated

import typer

import memkit
from memkit.cli.output import AsJson, File, Server, print_findings, print_json, print_table, say
from memkit.errors import UsageError
from memkit.text.words import count


def find(
    project: Annotated[Path | None, typer.Argument(help="The project's folder.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the memory files on this machine, and their traps."""
    from memkit.files.discovery import candidates

    found = candidates(project)
    if as_json:
        print_json([candidate._asdict() for candidate in found])
        return
    if not found:
        say("No memory file and no configured memory server was found.")
    for c in found:
        state = f"{c.size:,} bytes, changed {c.modified:%Y-%m-%d %H:%M}" if c.exists else "no file"
        source = ", ".join(filter(None, [c.client, c.config, c.release and f"release {c.release}"]))
        say(c.path or "(no known path)", f"  {state}", f"  from {source}")
        say(*([f"  {c.traps}: {c.advice}"] if c.traps else []), "")


def show(
    file: File = None,
    entity: Annotated[
        list[str] | None, typer.Option("--entity", "-e", help="Show this entity in full.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Sum up a memory, or show entities in full."""
    from memkit.graph import summary
    from memkit.graph.graph import contents_of

    graph = memkit.load(file)
    contents = contents_of(graph)
    if entity:
        result = memkit.lookup(graph, entity)
        if result.not_found:
            raise UsageError(f"No entity is named {result.not_found[0]!r}. Try `memkit search`.")
        _print_result(result, as_json)
    elif as_json:
        print_json(graph.to_dict() | {"notes": [note._asdict() for note in contents.notes]})
    else:
        say(summary.headline(contents) + ".", *summary.remarks(contents))
        names = sorted(contents.first_row, key=lambda name: -contents.degree(name))
        print_table(
            ["entity", "type", "observations", "relations"],
            (
                (
                    name,
                    contents.type_of(name),
                    len(contents.observations_of(name)),
                    contents.degree(name),
                )
                for name in names[:100]
            ),
        )
        say(*([f"… and {len(names) - 100:,} more; --json gives all."] if len(names) > 100 else []))
        print_table(["line", "note", "message", "text"], contents.notes[:100])


def search(
    words: Annotated[
        list[str],
        typer.Argument(metavar="[FILE] QUERY", help="Quote a query that has spaces."),
    ],
    server: Server = "1.0.0",
    as_json: AsJson = False,
) -> None:
    """Search as the server would, and say why a query misses."""
    if len(words) == 2 and not Path(words[0]).expanduser().exists() and Path(words[1]).is_file():
        words.reverse()
    if len(words) > 2:
        raise UsageError("Give a file and one query. Put quotes around a query that has spaces.")
    graph = memkit.load(words[0] if len(words) == 2 else None)
    result, why = memkit.search(graph, words[-1], server), memkit.explain(graph, words[-1], server)
    _print_result(result, as_json, reasons=why.reasons, suggestions=why.suggestions)
    if not as_json and "match" not in why.reasons:
        say("", *repr(why).split("\n"))


def check(
    files: Annotated[
        list[Path] | None, typer.Argument(help="Memory files; by default the one that is found.")
    ] = None,
    server: Annotated[
        str | None, typer.Option(help="The release to check for.  [default: 1.0.0 and the newest]")
    ] = None,
    token_budget: Annotated[int, typer.Option(help="What read_graph may cost.")] = 25_000,
    as_json: AsJson = False,
) -> None:
    """Say what is wrong with a memory. Exits with 1 on errors."""
    import warnings

    from memkit.analysis.check import findings
    from memkit.files.discovery import the_only_file

    warnings.simplefilter("ignore", memkit.MemkitWarning)  # the findings say it better
    rows = []
    for file in files or [the_only_file()]:
        found = findings(memkit.load(file), server, token_budget)
        rows += [{"file": str(file), **finding._asdict()} for finding in found]
        if not as_json:
            errors = sum(finding.severity == "error" for finding in found)
            say(f"{file}: {count(len(found), 'finding')}, {count(errors, 'error')}.")
            print_findings(found)
    if as_json:
        print_json(rows)
    raise typer.Exit(int(any(row["severity"] == "error" for row in rows)))


def repair(
    file: File = None,
    write: Annotated[bool, typer.Option("--write", help="Replace it, keeping a backup.")] = False,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write here.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show what a safe repair would change; --write makes it."""
    from memkit.analysis.diff import changes_of, lines_of
    from memkit.files.discovery import the_only_file
    from memkit.files.loading import sum_up
    from memkit.graph.graph import contents_of
    from memkit.text.secrets import masked

    if write and output:
        raise UsageError("--write and --output exclude each other. Pass one of them.")
    file = file or the_only_file()
    graph = memkit.load(file)
    repaired, contents = memkit.repair(graph), contents_of(graph)
    difference = memkit.diff(graph, repaired)
    destination = file if write else output
    saved = memkit.save(repaired, destination) if destination else None
    if as_json:
        changes = [
            {key: text and masked(text) for key, text in change._asdict().items()}
            for change in changes_of(difference)
        ]
        rewrites = not contents.is_in_reference_format
        print_json({"changes": changes, "reformats": rewrites, "saved": saved and vars(saved)})
        return
    if repaired is graph:
        say("Nothing needs repair.")
    elif difference:
        say(*map(masked, lines_of(difference)))
    if not contents.is_in_reference_format:
        say(f"Saving rewrites it in the reference format. {sum_up(contents)}")
    if saved or repaired is not graph:
        say(repr(saved) if saved else "Nothing was written. Add --write, or --output FILE.")


def export(
    file: Annotated[Path, typer.Argument(help="The memory file.")],
    output: Annotated[Path, typer.Argument(help="Its suffix picks the format; none, Markdown.")],
    format: Annotated[
        str | None, typer.Option(help="graphml, gexf, csv, parquet, mermaid, markdown or html.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write a memory in another format, or as an HTML explorer."""
    graph = memkit.load(file)
    if (format or output.suffix.lower()[1:]) == "html":
        memkit.explore(graph).to_html(output)
        written = [output]
    else:
        written = memkit.export(graph, output, format)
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
    server: Server = "1.0.0",
    as_json: AsJson = False,
) -> None:
    """Draw a memory, or a search result, to a picture file."""
    import matplotlib
    import matplotlib.pyplot as plt

    if output.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise UsageError(f"Cannot draw to {output.name!r}. Use a .png, .svg or .pdf file.")
    matplotlib.use("Agg")
    graph = memkit.load(file)
    memkit.plot(graph if query is None else memkit.search(graph, query, server))
    plt.savefig(output.expanduser(), dpi=150)
    if as_json:
        print_json([output])
    else:
        say(f"Wrote {output}")


def _print_result(result: "memkit.Subgraph", as_json: bool, **more: object) -> None:
    from memkit.analysis.subgraph import call_of, remarks, selection_of, tally
    from memkit.text.words import arrow

    entities, relations, hidden = selection_of(result)
    if as_json:
        print_json(
            {name: getattr(result, name) for name in ("hits", "outside", "missing", "tokens")}
            | {"entities": [entity.to_dict() for entity in entities]}
            | {"relations": [relation.to_dict() for relation in relations]}
            | {"hidden": [relation.to_dict() for relation in hidden]}
            | more
        )
        return
    say(f"{call_of(result)}, on memkit's model of {result.server}: {tally(result)}.")
    for entity in entities:
        say("", f"{entity.name} ({entity.entity_type})")
        wanted = (result.query or "").lower()
        say(*(f"  {text}" for text in entity.observations if wanted in text.lower()))
    say(*[""] * bool(relations), *(arrow(r.source, r.relation_type, r.target) for r in relations))
    if result.hits:
        say("", *remarks(result))


COMMANDS = (find, show, search, check, repair, export, plot)
