"""`memkit show` and `memkit search`."""

from typing import Annotated

import typer

import memkit
from memkit.cli.output import AsJson, File, Server, print_json, print_table, say
from memkit.defaults import DEFAULT_RELEASE
from memkit.errors import UsageError

_ALWAYS_LISTED = 30


def show(
    file: File = None,
    entity: Annotated[
        list[str] | None, typer.Option("--entity", "-e", help="Show this entity in full.")
    ] = None,
    list_all: Annotated[bool, typer.Option("--all", help="List every entity too.")] = False,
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
        for table in summary.tables(contents):
            print_table(table.headings, table.rows)
        if list_all or len(contents.first_row) <= _ALWAYS_LISTED:
            rows = (
                (
                    name,
                    contents.type_of(name),
                    len(contents.observations_of(name)),
                    contents.degree(name),
                )
                for name in contents.first_row
            )
            print_table(["entity", "type", "observations", "relations"], rows)
        else:
            say("", "--all lists every entity, and --entity NAME shows one in full.")
        print_table(["line", "note", "message", "text"], contents.notes[:100])


def search(
    words: Annotated[
        list[str],
        typer.Argument(metavar="[FILE] QUERY", help="Quote a query that has spaces."),
    ],
    server: Server = DEFAULT_RELEASE,
    as_json: AsJson = False,
) -> None:
    """Search as the server would, and say why a query misses."""
    if len(words) > 2:
        raise UsageError("Give a file and one query. Put quotes around a query that has spaces.")
    graph = memkit.load(words[0] if len(words) == 2 else None)
    result, why = memkit.search(graph, words[-1], server), memkit.explain(graph, words[-1], server)
    _print_result(result, as_json, reasons=why.reasons, suggestions=why.suggestions)
    if not as_json and "match" not in why.reasons:
        say("", *repr(why).split("\n"))


def _print_result(result: "memkit.Subgraph", as_json: bool, **more: object) -> None:
    from memkit.analysis.search.subgraph import call_of, remarks, selection_of, tally
    from memkit.text.words import arrow

    selection = selection_of(result)
    entities, relations, hidden = selection.entities, selection.relations, selection.hidden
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
