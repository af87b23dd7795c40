"""What the commands that write have in common: their options, and what they say."""

import sys
import warnings
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Annotated

import typer

import memkit
from memkit.cli.output import say
from memkit.errors import UsageError
from memkit.view import Result, View

DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would change; write nothing.")]
Write = Annotated[bool, typer.Option("--write", help="Replace the file, keeping a backup.")]
Output = Annotated[Path | None, typer.Option("--output", "-o", help="Write here instead.")]
Force = Annotated[bool, typer.Option("--force", help="Replace a file even if it loses facts.")]

_MOST_FILES = 3


def destinations(file: Path, write: bool, output: Path | None) -> list[Path]:
    """Return where an edit is to be saved: one file, or none if it is only shown."""
    from memkit.files.guard import refuse_read_only

    if write and output:
        raise UsageError("--write and --output exclude each other. Pass one of them.")
    targets = [file] if write else [output] if output else []
    for target in targets:
        refuse_read_only(target)
    return targets


def options_to_write(file: Path) -> str:
    """Name the options that would save an edit of this memory."""
    from memkit.files.formats import read_only_kind
    from memkit.paths import as_path

    return (
        "--output FILE, for a JSONL copy"
        if read_only_kind(as_path(file))
        else "--write, or --output FILE"
    )


def write_and_report(
    files: Sequence[Path],
    write: Callable[[Path], "memkit.Saved | None"],
    *,
    dry_run: bool,
    changes: Iterable[str | Result | View],
    notes: Iterable[str] = (),
    needs: str = "",
    quiet: bool = False,
    say: Callable[..., None] = say,
) -> list["memkit.Saved"]:
    """Call `write` on each file, unless this is a dry run, and return what was saved.

    Then say what changes, what to know, and what was written or how to write it. `needs` names the
    options that would give the command a file to write. `quiet` leaves stdout to --json.
    """
    try:
        # An export names its backup in a warning, which belongs after the line for its file.
        with warnings.catch_warnings(record=True) as deferred:
            # Writing comes first, so that a closed pipe, as in `| head`, cannot prevent it.
            saved = [] if dry_run else [write(f) or memkit.Saved(f, None, None) for f in files]
        if not quiet:
            say(*changes, *notes, *_outcome(files, saved, dry_run, needs))
            sys.stdout.flush()
    finally:
        for warning in deferred:
            warnings.showwarning(
                warning.message, warning.category, warning.filename, warning.lineno
            )
    return saved


def _outcome(
    files: Sequence[Path], saved: Sequence["memkit.Saved"], dry_run: bool, needs: str
) -> list[str]:
    more = [f"… and {len(files) - _MOST_FILES:,} more."] if len(files) > _MOST_FILES else []
    if saved:
        return [*map(repr, saved[:_MOST_FILES]), *more]
    if files:
        planned = (f"Would save {file}." for file in files[:_MOST_FILES])
        return [*planned, *more, "Nothing was written. Leave out --dry-run."]
    if needs:
        remedy = f"Leave out --dry-run, and add {needs}." if dry_run else f"Add {needs}."
        return [f"Nothing was written. {remedy}"]
    return ["Nothing was written."] if dry_run else []
