"""`memkit show` and `memkit search`."""

from typing import Annotated, Literal

import typer

import memkit
from memkit.cli.model_option import reject_model
from memkit.cli.printing import AsJson, Encoding, File, Model, Server, print_json, records_of, say
from memkit.defaults import DEFAULT_MODEL, DEFAULT_RELEASE
from memkit.errors import UsageError
from memkit.view import Table, View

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
    graph = memkit.load(words[0] if len(words) == 2 else None, encoding=encoding)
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


def _print_result(result: "memkit.Subgraph", as_json: bool, **fields: object) -> None:
    from memkit.text.wording import arrow

    selection = result.selection
    entities, relations, hidden = selection.entities, selection.relations, selection.hidden
    is_ranked = isinstance(result, memkit.Ranking)
    if as_json:
        print_json(
            {name: getattr(result, name) for name in ("hits", "outside", "missing", "tokens")}
            | {"entities": [entity.to_dict() for entity in entities]}
            | {"relations": [relation.to_dict() for relation in relations]}
            | {"hidden": [relation.to_dict() for relation in hidden]}
            | fields
        )
        return
    say(f"{result.title}, {result.source}: {result.tally}.")
    for entity in entities:
        say("", f"{entity.name} ({entity.entity_type})")
        wanted = "" if is_ranked else (result.query or "").lower()
        say(*(f"  {text}" for text in entity.observations if wanted in text.lower()))
        others = len(result.graph.observations_of(entity.name)) - len(entity.observations)
        if is_ranked and others:
            say(f"  … and {others:,} more")
    if relations:
        say("", *(arrow(r.source, r.relation_type, r.target) for r in relations))
    if result.hits or is_ranked:
        say("", *result.remarks)
