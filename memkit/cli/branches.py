"""`memkit merge-driver` and `memkit resolve`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from memkit.cli.output import File, say, say_changes
from memkit.text.wording import quoted


def merge_driver(
    base: Annotated[Path, typer.Argument(help="The common ancestor: git's %O.")],
    ours: Annotated[Path, typer.Argument(help="Our side, which gets the result: git's %A.")],
    theirs: Annotated[Path, typer.Argument(help="Their side: git's %B.")],
) -> None:
    """Merge two branches of a memory for git. Exits with 1 on a true conflict."""
    from memkit.editing.merging.git_merges import drive

    result = drive(base, ours, theirs)
    if not all(note.harmless or note.unread for note in result.ours.notes):
        print("memkit: The file was converted to the reference format.", file=sys.stderr)
    for text in result.merged.mask.within(result.left_out):
        print(f"memkit: left out unread text, which git keeps: {quoted(text)}", file=sys.stderr)
    for conflict in result.conflicts:
        print(f"memkit: conflict: {conflict}", file=sys.stderr)
    if result.conflicts:
        print("memkit: The file has no markers. Look it over, then `git add` it.", file=sys.stderr)
        raise typer.Exit(1)


def resolve(
    file: File = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the changes.")] = False,
) -> None:
    """Mend a memory that has conflict markers. Exits with 1 on a true conflict."""
    import memkit
    from memkit.editing.merging import git_merges
    from memkit.files.discovery import the_only_file
    from memkit.graph.graph import graph_of

    result, written = git_merges.resolve(file or the_only_file(), write=not dry_run)
    say("Compared with our side:")
    say_changes(memkit.diff(graph_of(result.ours), graph_of(result.merged)))
    say(*(f"Conflict: {conflict}" for conflict in result.conflicts))
    if written:
        say(repr(memkit.Saved(*written)), "Look it over, then `git add` it.")
    else:
        say("Nothing was written.")
    raise typer.Exit(int(bool(result.conflicts)))
