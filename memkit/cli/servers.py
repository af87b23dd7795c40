"""The commands that run servers: serve, evaluate, probe, scorecard and recall."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

import memkit
from memkit.cli.options import (
    AsJson,
    Encoding,
    Model,
    Server,
    print_json,
    records_of,
    reject_model,
    say,
)
from memkit.defaults import DEFAULT_BUDGET, DEFAULT_MODEL, DEFAULT_RELEASE
from memkit.errors import UsageError
from memkit.paths import shown
from memkit.system import words_of
from memkit.text.wording import count, quoted
from memkit.view import Part, Table, View


def serve(
    context: typer.Context,
    file: Annotated[
        Path | None, typer.Option(envvar="MEMORY_FILE_PATH", help="The memory file.")
    ] = None,
    server: Server = DEFAULT_RELEASE,
    search: Annotated[
        str, typer.Option(help="exact, as the release searches; ranked, by words; or meaning.")
    ] = "exact",
    budget: Annotated[
        int | None,
        typer.Option(help=f"The most tokens for a ranked reply. [default: {DEFAULT_BUDGET}]"),
    ] = None,
    model: Model = DEFAULT_MODEL,
    log: Annotated[Path | None, typer.Option(help="Append a line for each call here.")] = None,
    rerank: Annotated[
        bool, typer.Option("--rerank", help="Reorder the best hits with a cross-encoder.")
    ] = False,
    advise: Annotated[
        bool,
        typer.Option("--advise", help="Point out likely slips in the reply to a write."),
    ] = False,
    encoding: Encoding = None,
) -> None:
    """Run a memory server on stdio whose writes are locked, atomic and guarded."""
    from memkit.files.encodings import require_codec
    from memkit.files.guard import refuse_read_only
    from memkit.live.call_logging import CallLogger
    from memkit.live.server import serve as run
    from memkit.live.store import Store, limits_in
    from memkit.paths import as_path, shown
    from memkit.tools.releases import release_named

    release = release_named(server)
    require_codec(encoding)
    if file is None:
        raise UsageError("No memory file is named. Pass --file or set MEMORY_FILE_PATH.")
    try:
        limits = limits_in(os.environ) if release.write_limits else {}
    except UsageError as error:
        print(f"memkit: error: {error}", file=sys.stderr)
        raise typer.Exit(1) from None  # the release's own exit status
    path = as_path(file).absolute()
    refuse_read_only(path)
    ranked, how = None, ""
    if search not in ("exact", "ranked", "meaning"):
        raise UsageError(f"--search is exact, ranked or meaning, not {search!r}.")
    if search != "meaning":
        reject_model(context, "--search meaning")
    if search == "exact" and budget is not None:
        raise UsageError("--budget is for ranked search. Add --search ranked.")
    if search == "exact" and rerank:
        raise UsageError("--rerank is for ranked search. Add --search ranked or --search meaning.")
    log_path = as_path(log).absolute() if log else None
    logger = CallLogger(log_path, path, search != "exact") if log_path else None
    if search != "exact":
        from memkit.live.ranked_search import RankedSearch

        budget = DEFAULT_BUDGET if budget is None else budget
        embedder = model if search == "meaning" else None
        ranked = RankedSearch(release, budget, embedder, rerank, path, log=log_path)
        how = f", with memkit's {search} search"
    adviser = None
    if advise:
        from memkit.live.advice import Adviser

        adviser = Adviser(release)
    print(f"memkit serves {shown(path)}, as a model of release {server}{how}", file=sys.stderr)
    run(Store(path, release, limits, ranked, adviser, encoding), release, logger)
    if ranked and ranked.is_loading:
        # A normal exit may wait for a download, or crash a thread that is inside the model. Every
        # reply and write is complete by now.
        os._exit(0)


Target = Annotated[
    list[str] | None,
    typer.Argument(
        help="memkit (the default), memkit@VERSION, npm@VERSION, or a command after --.",
        show_default=False,
    ),
]
Timeout = Annotated[float, typer.Option(help="Seconds to wait for each reply.")]


def evaluate(
    target: Target = None,
    timeout: Timeout = 30,
    protocol: Annotated[
        str | None, typer.Option(help="The version of MCP to ask for, such as 2026-07-28.")
    ] = None,
    checks: Annotated[
        Path | None, typer.Option(help="A JSON file of your own checks, or a record to rerun.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Run the 11 published checks, or your own, against a server."""
    report = memkit.evaluate(target_in(target), timeout=timeout, protocol=protocol, checks=checks)
    _finish(report, as_json)


def probe(
    target: Target = None,
    only: Annotated[list[str] | None, typer.Option(help="Run this probe; can be repeated.")] = None,
    beside: Annotated[
        str | None, typer.Option(help="The second writer of unlocked-writer, as npm@VERSION.")
    ] = None,
    timeout: Timeout = 30,
    as_json: AsJson = False,
) -> None:
    """Try parallel writes, kills and damage on a server."""
    report = memkit.probe(
        target_in(target),
        only=only or None,
        beside=beside,
        timeout=timeout,
        progress=sys.stderr.isatty(),
    )
    _finish(report, as_json)


def target_in(words: list[str] | None) -> str | list[str]:
    """Read a target from the words of a command line."""
    if not words:
        return "memkit"
    return words[0] if len(words) == 1 and words[0].split("@")[0] in ("memkit", "npm") else words


def _finish(report: "memkit.Report | memkit.ProbeReport", as_json: bool) -> None:
    if as_json:
        print_json(report.to_dict())
    else:
        say(report)
    raise typer.Exit(0 if report.passed else 1)


def scorecard(
    targets: Annotated[
        list[str],
        typer.Argument(
            metavar="TARGET...",
            help="memkit, npm@VERSION, or a name and a command as 'mine=node server.js'.",
        ),
    ],
    file: Annotated[
        Path | None, typer.Option(help="The memory to search. By default, the example's.")
    ] = None,
    questions: Annotated[
        Path | None, typer.Option(help="Questions about that memory, as for recall.")
    ] = None,
    only: Annotated[
        list[str] | None, typer.Option(help="checks, durability or search; can be repeated.")
    ] = None,
    output: Annotated[
        list[Path] | None,
        typer.Option("--output", "-o", help="An .html or .json file to write; can be repeated."),
    ] = None,
    timeout: Timeout = 30,
    as_json: AsJson = False,
    encoding: Encoding = None,
) -> None:
    """Put servers side by side: checks, durability, recall, tokens and latency."""
    from memkit.evaluation.scorecard import PARTS, format_of
    from memkit.files.exports import refuse_early
    from memkit.view import view_of

    for path in output or []:
        format_of(path)
        refuse_early(path)
    card = memkit.scorecard(
        named_targets(targets),
        memkit.load(file, encoding=encoding) if file else None,
        questions,
        only=only or PARTS,
        progress=sys.stderr.isatty(),
        timeout=timeout,
    )
    if as_json:
        print_json(card.to_dict())
    else:
        say(view_of(card).unfolded())
    for written in map(card.export, output or []):
        print(f"Wrote {shown(written)}.", file=sys.stderr)
    raise typer.Exit(1 if (card.table.outcome == "error").any() else 0)


def recall(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="[FILE] QUESTIONS",
            help="QUESTIONS is CSV or JSONL, with the fields question, expected and forbidden.",
        ),
    ],
    by: Annotated[
        list[str] | None,
        typer.Option(help="exact, 'best word', words or meaning. By default the first three."),
    ] = None,
    limit: Annotated[
        int | None, typer.Option(help="How many observations: 10, or as many as --budget allows.")
    ] = None,
    budget: Annotated[int | None, typer.Option(help="The most tokens for a ranked reply.")] = None,
    server: Server = DEFAULT_RELEASE,
    model: Model = DEFAULT_MODEL,
    target: Annotated[
        list[str] | None,
        typer.Option(help="A real server, as NAME=npm@VERSION or 'NAME=COMMAND'; can be repeated."),
    ] = None,
    cut: Annotated[
        bool, typer.Option("--cut", help="Hold every reply to the limit and budget.")
    ] = False,
    before: Annotated[
        Path | None, typer.Option(help="The memory before a clean-up, to follow renames.")
    ] = None,
    as_json: AsJson = False,
    encoding: Encoding = None,
) -> None:
    """Score the server's search, ranked search and real servers on your own questions."""
    from memkit.evaluation.recall import DEFAULT_METHODS
    from memkit.evaluation.recall_table import INTERVALS, table_of_means

    if len(files) > 2:
        raise UsageError("Give a memory file and one file of questions.")
    graph = memkit.load(files[0] if len(files) == 2 else None, encoding=encoding)
    scores = memkit.recall(
        graph,
        files[-1],
        by or DEFAULT_METHODS,
        limit=limit,
        budget=budget,
        server=server,
        model=model,
        targets=named_targets(target or []),
        cut=cut,
        before=memkit.load(before, encoding=encoding) if before else None,
    )
    if as_json:
        print_json(records_of(scores))
    else:
        questions = count(scores["question"].nunique(), "question")
        last = scores["by"].iloc[-1]
        missed = scores[(scores["by"] == last) & (scores["recall"] == 0)]["question"]
        title = (
            f"{questions}. The server's rule is memkit's model of {server}. "
            f"read_graph costs {graph.tokens:,} tokens."
        )
        parts: list[Part] = [
            table_of_means(scores),
            f"{INTERVALS} Tokens are estimated from each reply's text.",
            Table([f"missed by {last}"], [[question] for question in missed[:20]], len(missed)),
        ]
        say(View(title, parts, graph.mask))
    raise typer.Exit(1 if scores["note"].notna().any() else 0)


def named_targets(options: list[str]) -> dict[str, str | list[str]]:
    """Read servers given as NAME=COMMAND. A command without a name is named after itself."""
    from memkit.evaluation.sandbox import Discretion

    targets = {}
    for option in options:
        name, equals, command = option.partition("=")
        is_named = equals and " -" not in name  # the sign may belong to an option, as in --port=1
        try:
            words = words_of(command if is_named else option)
        except ValueError as error:
            raise UsageError(f"Cannot read the target {quoted(option)}: {error}.") from None
        name = name if is_named else " ".join(Discretion(words).within(words))
        if not (name and words) or name in targets:
            raise UsageError(
                f"A target is NAME=COMMAND, each with its own name, not {quoted(option)}."
            )
        targets[name] = target_in(words)
    return targets
