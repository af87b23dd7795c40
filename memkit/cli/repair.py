"""`memkit repair`."""

from typing import Annotated

import typer

import memkit
from memkit.cli.output import AsJson, Encoding, File, print_json
from memkit.cli.writing import (
    DryRun,
    Force,
    Output,
    Write,
    destinations,
    options_to_write,
    write_and_report,
)
from memkit.view import View, view_of


def repair(
    file: File = None,
    write: Write = False,
    output: Output = None,
    force: Force = False,
    placeholders: Annotated[
        bool,
        typer.Option(
            help="Add an entity for each undefined name. A server will then skip the agent's "
            "create_entities for that name."
        ),
    ] = False,
    as_json: AsJson = False,
    dry_run: DryRun = False,
    encoding: Encoding = None,
) -> None:
    """Show what a safe repair would change; --write makes it."""
    from memkit.editing.edit import repair_and_report
    from memkit.files.discovery import the_only_file
    from memkit.files.load import sum_up

    file = file or the_only_file()
    targets, graph = destinations(file, write, output), memkit.load(file, encoding=encoding)
    repaired, steps = repair_and_report(graph, placeholders)
    difference = memkit.diff(graph, repaired)
    notes = []
    whole = view_of(difference)
    preview = View("", [*steps, *whole.parts], whole.mask)
    if rewrites := not graph.is_in_reference_format:
        notes.append(f"Saving rewrites it in the reference format. {sum_up(graph)}")
    saved = write_and_report(
        targets,
        lambda target: memkit.save(repaired, target, force=force),
        dry_run=dry_run,
        changes=["Nothing needs repair." if repaired is graph else preview],
        notes=notes,
        needs="" if repaired is graph else options_to_write(file),
        quiet=as_json,
    )
    if as_json:
        changes = [change._asdict() for change in difference.masked_rows]
        files = None
        if saved:
            files = vars(saved[0]) | {"left_out": graph.mask.within(saved[0].left_out)}
        print_json({"steps": steps, "changes": changes, "reformats": rewrites, "saved": files})
