"""`memkit repair`."""

from typing import Annotated

import typer

import memkit
from memkit.cli.output import AsJson, File, Output, Write, destination, print_json, say


def repair(
    file: File = None,
    write: Write = False,
    output: Output = None,
    placeholders: Annotated[
        bool,
        typer.Option(
            help="Add an entity for each undefined name. A server will then skip the agent's "
            "create_entities for that name."
        ),
    ] = True,
    as_json: AsJson = False,
) -> None:
    """Show what a safe repair would change; --write makes it."""
    from memkit.changes.diff import changes_of, masked_change, masked_lines_of
    from memkit.editing.repair import repair_and_report
    from memkit.files.discovery import the_only_file
    from memkit.files.loading import sum_up
    from memkit.graph.graph import contents_of

    file = file or the_only_file()
    target, graph = destination(file, write, output), memkit.load(file)
    (repaired, steps), contents = repair_and_report(graph, placeholders), contents_of(graph)
    difference = memkit.diff(graph, repaired)
    saved = memkit.save(repaired, target) if target else None
    if as_json:
        changes = [masked_change(difference, c)._asdict() for c in changes_of(difference)]
        rewrites = not contents.is_in_reference_format
        files = saved and vars(saved) | {"left_out": contents.mask.within(saved.left_out)}
        print_json({"steps": steps, "changes": changes, "reformats": rewrites, "saved": files})
        return
    if repaired is graph:
        say("Nothing needs repair.")
    elif difference:
        _headline, *change_lines = masked_lines_of(difference)
        say(*steps, *change_lines)
    if any(note.code == "conflict-marker" for note in contents.notes):
        say("This keeps both sides of a git conflict. `memkit resolve` keeps deletions deleted.")
    if not contents.is_in_reference_format:
        say(f"Saving rewrites it in the reference format. {sum_up(contents)}")
    if saved or repaired is not graph:
        say(repr(saved) if saved else "Nothing was written. Add --write, or --output FILE.")
