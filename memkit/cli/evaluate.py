"""`memkit evaluate`, `memkit probe` and `memkit recall`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import memkit
from memkit.cli.output import AsJson, Model, Server, print_json, print_table, records_of, say
from memkit.defaults import DEFAULT_MODEL, DEFAULT_RELEASE
from memkit.errors import UsageError
from memkit.text.wording import count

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
    as_json: AsJson = False,
) -> None:
    """Rerun the 11 published checks against a server."""
    from memkit.evaluation.report import rows_of, score

    report = memkit.evaluate(_target(target), timeout=timeout, protocol=protocol)
    if as_json:
        print_json(report.to_dict())
    else:
        say(f"{report.target}: {score(report)}.")
        print_table(
            ["check", "outcome", "record", "observed, unless it passed"],
            (
                (id_, outcome, "identical" if same else "differs", _gist(outcome, observed))
                for id_, outcome, same, _, observed in rows_of(report)
            ),
        )
        say("", *report.caveats)
    raise typer.Exit(0 if report.passed else 1)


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
        _target(target),
        only=only or None,
        beside=beside,
        timeout=timeout,
        progress=sys.stderr.isatty(),
    )
    if as_json:
        print_json(report.to_dict())
    else:
        say(f"Probes of {report.target}.", *report.caveats)
        rows = ((c["id"], c["outcome"], c["summary"]) for c in report.to_dict()["checks"])
        print_table(["probe", "outcome", "what happened"], rows)
    raise typer.Exit(0 if report.passed else 1)


def _target(words: list[str] | None) -> str | list[str]:
    if not words:
        return "memkit"
    return words[0] if len(words) == 1 and words[0].split("@")[0] in ("memkit", "npm") else words


def _gist(outcome: str, observed: str) -> str:
    return "" if outcome == "pass" else " ".join(observed.split())


def recall(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="[FILE] QUESTIONS",
            help="QUESTIONS is CSV or JSONL, with the fields question and expected.",
        ),
    ],
    by: Annotated[
        list[str] | None,
        typer.Option(help="exact, 'best word', words or meaning. By default the first three."),
    ] = None,
    limit: Annotated[int, typer.Option(help="How many observations ranking may return.")] = 10,
    budget: Annotated[int | None, typer.Option(help="The most tokens for a ranked reply.")] = None,
    server: Server = DEFAULT_RELEASE,
    model: Model = DEFAULT_MODEL,
    as_json: AsJson = False,
) -> None:
    """Score the server's search and ranked search on your own questions."""
    from memkit.graph.graph import contents_of
    from memkit.retrieval.ranking.recall import DEFAULT_METHODS, MEANINGS, averages

    if len(files) > 2:
        raise UsageError("Give a memory file and one file of questions.")
    graph = memkit.load(files[0] if len(files) == 2 else None)
    methods = by or DEFAULT_METHODS
    scores = memkit.recall(
        graph, files[-1], methods, limit=limit, budget=budget, server=server, model=model
    )
    if as_json:
        print_json(records_of(scores))
        return
    questions = count(scores["question"].nunique(), "question")
    say(f"{questions}, on memkit's model of {server}. read_graph costs {graph.tokens:,} tokens.")
    unanswerable = scores[scores["recall"].isna()]
    rows = []
    for method, share, cost in averages(scores):
        hits = unanswerable[unanswerable["by"] == method]["hits"]
        silent = (
            f"{(hits == 0).sum()} of {len(hits)}" if len(hits) and method != "best word" else ""
        )
        rows.append((MEANINGS[method], f"{share:.2f}", f"{cost:,.0f}", silent))
    print_table(["search", "recall", "estimated tokens a question", "rightly silent"], rows)
    missed = scores[(scores["by"] == methods[-1]) & (scores["recall"] == 0)]["question"]
    print_table(
        [f"missed by {methods[-1]}"],
        ([question] for question in missed[:20].map(contents_of(graph).mask)),
    )
    if len(missed) > 20:
        say(f"… and {len(missed) - 20:,} more. --json gives every row.")
