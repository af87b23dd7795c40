"""`memkit redact` and `memkit anonymise`."""

from pathlib import Path
from typing import Annotated

import typer

import memkit
from memkit.cli.output import Encoding, File
from memkit.cli.writing import (
    DryRun,
    Force,
    Output,
    Write,
    destinations,
    options_to_write,
    write_and_report,
)
from memkit.text.wording import listing


def redact(
    file: File = None,
    pattern: Annotated[
        list[str] | None, typer.Option(help="A regular expression for more text to replace.")
    ] = None,
    write: Write = False,
    output: Output = None,
    force: Force = False,
    dry_run: DryRun = False,
    encoding: Encoding = None,
) -> None:
    """Replace secrets, e-mail addresses and home paths by placeholders."""
    from memkit.editing.redact import ORIGINALS_REMAIN, redact_and_report
    from memkit.files.discovery import the_only_file
    from memkit.files.guard import copies_beside, withdraw_copies
    from memkit.paths import real_path

    file = file or the_only_file()
    targets, graph = destinations(file, write, output), memkit.load(file, encoding=encoding)
    redacted, found = redact_and_report(graph, pattern or ())
    if found:
        places = (f"line {note.line}: " * bool(note.line) + note.message for note in found)
        changes: list[str | memkit.Diff] = [*places, "", memkit.diff(graph, redacted), ""]
    else:
        changes = ["Nothing to redact was found. --pattern names more text to replace."]
    notes = [ORIGINALS_REMAIN] if found else []
    # They may have a secret that has left the file itself by now.
    if write and not dry_run and copies_beside(real_path(file)):
        notes.append(f"Earlier copies of the file are now in {withdraw_copies(real_path(file))}.")
    write_and_report(
        targets,
        lambda target: memkit.save(redacted, target, force=force),
        dry_run=dry_run,
        changes=changes,
        notes=notes,
        needs=options_to_write(file) if found else "",
    )


def anonymise(
    file: Annotated[Path, typer.Argument(help="The memory file, which is left as it is.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="Where the copy goes.")],
    dry_run: DryRun = False,
    encoding: Encoding = None,
) -> None:
    """Copy a file with every word replaced, for a public bug report."""
    from memkit.editing.anonymise import anonymised, differences
    from memkit.files.exports import write_export
    from memkit.files.guard import how_to_copy
    from memkit.files.signatures import is_database, refuse_binary
    from memkit.paths import DEFAULT_LIMITS, as_path, is_same_file, read_file

    if is_same_file(as_path(file), as_path(output)):
        raise memkit.UsageError("--output is the memory file itself. Name another file.")
    original = read_file(as_path(file), DEFAULT_LIMITS)
    if is_database(original):
        raise memkit.UsageError(
            f"anonymise takes text, not a database. {how_to_copy(as_path(file))}"
        )
    refuse_binary(original)
    copy = anonymised(original, encoding)
    notes = ["It still shows lengths of words, punctuation, emoji and structure."]
    if unlike := differences(original, copy, encoding):
        notes.append(f"It may not fail as the original does. These differ: {listing(unlike)}.")
    write_and_report(
        [output],
        lambda path: write_export(path, copy),
        dry_run=dry_run,
        changes=["A copy with every word replaced."],
        notes=notes,
    )
