"""`memkit review`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import memkit
from memkit.cli.output import AsJson, File, print_json, records_of, say
from memkit.cli.writing import (
    WRITE_OR_OUTPUT,
    DryRun,
    Output,
    Write,
    destinations,
    write_and_report,
)
from memkit.errors import UsageError
from memkit.text.masking import Masker
from memkit.text.wording import count, quoted, shorten

if TYPE_CHECKING:
    import pandas as pd


def review(
    file: File = None,
    root: Annotated[Path | None, typer.Option(help="The project, to find stale paths.")] = None,
    apply: Annotated[
        str | None,
        typer.Option(help="sure, for those that lose nothing; numbers; kinds; or all. Use commas."),
    ] = None,
    ask: Annotated[bool, typer.Option("--ask", help="Ask about each proposal in turn.")] = False,
    write: Write = False,
    output: Output = None,
    as_json: AsJson = False,
    dry_run: DryRun = False,
) -> None:
    """Propose merges and other tidying, and carry out those that you choose."""
    from memkit.changes.diff import masked_lines_of
    from memkit.editing.review.review import savings
    from memkit.files.discovery import the_only_file
    from memkit.graph.graph import contents_of

    file = file or the_only_file()
    targets, is_choosing = destinations(file, write, output), apply is not None or ask
    if targets and not is_choosing:
        raise UsageError("Choose what to write: add --apply or --ask.")
    if as_json and is_choosing:
        raise UsageError("--json only lists the proposals. Leave out --apply and --ask.")
    graph = memkit.load(file)
    proposals = memkit.review(graph, root)
    if as_json:
        print_json(records_of(proposals))
        return
    offered = proposals if apply is None else _named(proposals, apply)
    mask = contents_of(graph).mask
    say(f"{count(len(offered), 'proposal')}.")
    chosen = [row for row in offered.index if _offer(proposals, row, ask, mask)]
    if not is_choosing:
        if chosen:
            sure = f"--apply sure takes those that lose nothing ({proposals['sure'].sum():,})."
            say("", f"{sure} Choose others with --ask, or with --apply sure,1,3.")
        return
    result = memkit.apply(graph, proposals.loc[chosen])
    changes = ["", savings(graph, result), *masked_lines_of(memkit.diff(graph, result))]
    if ask and chosen and not targets:
        say(*changes)
        changes = []
        if dry_run or typer.confirm("Write this, keeping a backup?"):
            targets = [file]
    write_and_report(
        targets,
        lambda target: memkit.save(result, target),
        dry_run=dry_run,
        changes=changes,
        needs=WRITE_OR_OUTPUT,
    )


def _offer(proposals: "pd.DataFrame", row: int, ask: bool, mask: Masker) -> bool:
    from memkit.editing.review.review import verdict

    kind, _, evidence, action, tokens, sure = proposals.iloc[row]
    say("", f"{row + 1:>3} {kind:<12}{shorten(mask(action), 300)}")
    say(f"{'':16}{verdict(sure)} {evidence} Tokens saved: {tokens:,}.")
    return not ask or typer.confirm(f"{'':16}Apply it?")


def _named(proposals: "pd.DataFrame", choice: str) -> "pd.DataFrame":
    from memkit.editing.review.review import KINDS

    numbers = (proposals.index + 1).astype(str)
    words = {word.strip() for word in choice.split(",")}
    if unknown := words - {"sure", "all", *KINDS, *numbers}:
        raise UsageError(
            f"--apply has {quoted(min(unknown))}. There are {count(len(proposals), 'proposal')}: "
            f"give their numbers, sure, all, or kinds from {', '.join(KINDS)}."
        )
    named = numbers.isin(words) | proposals["kind"].isin(words) | ("all" in words)
    return proposals[named | (proposals["sure"] & ("sure" in words))]
