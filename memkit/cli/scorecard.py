"""`memkit scorecard`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import memkit
from memkit.cli.evaluate import Timeout
from memkit.cli.output import AsJson, Encoding, print_json, say
from memkit.cli.recall import named_targets
from memkit.paths import shown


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
