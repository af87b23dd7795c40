"""`memkit combine`."""

from pathlib import Path
from typing import Annotated

import typer

import memkit
from memkit.cli.output import say


def combine(
    files: Annotated[list[Path], typer.Argument(help="The copies, which are left as they are.")],
    into: Annotated[Path, typer.Option(help="The memory that gets them. It need not exist.")],
) -> None:
    """Add everything in some memory files to another, keeping a backup."""
    from memkit.changes.diff import headline

    before = memkit.load(into) if into.exists() else memkit.Graph()
    combined = memkit.combine(before, *map(memkit.load, files))
    into.parent.mkdir(parents=True, exist_ok=True)
    say(f"{headline(memkit.diff(before, combined))}.", repr(memkit.save(combined, into)))
