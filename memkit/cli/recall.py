"""`memkit recall`."""

from pathlib import Path
from typing import Annotated

import typer

import memkit
from memkit.cli.output import AsJson, Model, Server, print_json, print_table, records_of, say
from memkit.defaults import DEFAULT_MODEL, DEFAULT_RELEASE
from memkit.errors import UsageError
from memkit.text.wording import count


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
    from memkit.evaluation.recall import DEFAULT_METHODS, MEANINGS, averages
    from memkit.graph.graph import contents_of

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
