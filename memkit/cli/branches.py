"""`memkit combine`, `memkit merge-driver` and `memkit resolve`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import memkit
from memkit.cli.output import Encoding, File
from memkit.cli.writing import DryRun, destinations, write_and_report
from memkit.text.wording import quoted, visible
from memkit.view import to_text, view_of

if TYPE_CHECKING:
    from memkit.editing.git_merge import FileMerge


def combine(
    files: Annotated[list[Path], typer.Argument(help="The copies, which are left as they are.")],
    into: Annotated[Path, typer.Option(help="The memory that gets them. It need not exist.")],
    dry_run: DryRun = False,
    encoding: Encoding = None,
) -> None:
    """Add everything in some memory files to another, keeping a backup."""
    targets = destinations(into, True, None)
    before = memkit.load(into, encoding=encoding) if into.exists() else memkit.Graph()
    combined = memkit.combine(before, *(memkit.load(file, encoding=encoding) for file in files))

    def save(file: Path) -> memkit.Saved:
        file.parent.mkdir(parents=True, exist_ok=True)
        return memkit.save(combined, file)

    write_and_report(targets, save, dry_run=dry_run, changes=[memkit.diff(before, combined)])


def merge_driver(
    base: Annotated[Path, typer.Argument(help="The common ancestor: git's %O.")],
    ours: Annotated[Path, typer.Argument(help="Our side, which gets the result: git's %A.")],
    theirs: Annotated[Path, typer.Argument(help="Their side: git's %B.")],
    dry_run: DryRun = False,
    encoding: Encoding = None,
) -> None:
    """Merge two branches of a memory for git. Exits with 1 on a true conflict."""
    from memkit.editing.git_merge import drive

    result = drive(base, ours, theirs, write=not dry_run, encoding=encoding)
    notes = []
    if not all(note.harmless or note.unread for note in result.ours.note_records):
        notes.append("The merged file is converted to the reference format.")
    for text in result.merged.mask.within(result.left_out):
        notes.append(f"The merge left out unread text, which git keeps: {quoted(text)}")
    notes += [f"Conflict: {conflict}" for conflict in result.conflicts]
    if result.conflicts:
        notes.append("The merged file has no markers. Look it over, then `git add` it.")
    changes = _changes(result)
    write_and_report(
        [ours],
        lambda _: None,  # `drive` has written it
        dry_run=dry_run,
        # A line for each fact would bury git's own messages.
        changes=changes if dry_run else changes[:1],
        notes=notes,
        say=_say_beside_git,
    )
    raise typer.Exit(1 if result.conflicts else 0)


def resolve(
    file: File = None,
    dry_run: DryRun = False,
    encoding: Encoding = None,
) -> None:
    """Mend a memory that has conflict markers. Exits with 1 on a true conflict."""
    from memkit.editing import git_merge
    from memkit.files.discovery import the_only_file

    file = file or the_only_file()
    # The merge and its write are one step, under the file's lock.
    result, written = git_merge.resolve(file, write=not dry_run, encoding=encoding)
    notes = [f"Conflict: {conflict}" for conflict in result.conflicts]
    write_and_report(
        [file],
        lambda _: memkit.Saved(*written) if written else None,
        dry_run=dry_run,
        changes=_changes(result),
        notes=[*notes, "Look over the merged file, then `git add` it."],
    )
    raise typer.Exit(1 if result.conflicts else 0)


def _changes(result: "FileMerge") -> list[str]:
    difference = memkit.diff(result.ours, result.merged)
    headline, *lines = to_text(view_of(difference), every_row=True).split("\n")
    return [f"Compared with our side: {headline}", *lines]


def _say_beside_git(*lines: str) -> None:
    for line in lines:
        print(f"memkit: {visible(line)}", file=sys.stderr)
