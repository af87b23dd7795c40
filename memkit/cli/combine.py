"""`memkit combine`."""

from pathlib import Path
from typing import Annotated

import typer

import memkit
from memkit.cli.writing import DryRun, write_and_report


def combine(
    files: Annotated[list[Path], typer.Argument(help="The copies, which are left as they are.")],
    into: Annotated[Path, typer.Option(help="The memory that gets them. It need not exist.")],
    dry_run: DryRun = False,
) -> None:
    """Add everything in some memory files to another, keeping a backup."""
    from memkit.changes.diff import masked_lines_of

    before = memkit.load(into) if into.exists() else memkit.Graph()
    combined = memkit.combine(before, *map(memkit.load, files))

    def save(file: Path) -> memkit.Saved:
        file.parent.mkdir(parents=True, exist_ok=True)
        return memkit.save(combined, file)

    changes = masked_lines_of(memkit.diff(before, combined))
    write_and_report([into], save, dry_run=dry_run, changes=changes)
