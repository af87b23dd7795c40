"""`memkit redact` and `memkit anonymise`."""

from pathlib import Path
from typing import Annotated

import typer

import memkit
from memkit.cli.output import File, Output, Write, destination, say, say_changes
from memkit.text.wording import listing


def redact(
    file: File = None,
    pattern: Annotated[
        list[str] | None, typer.Option(help="A regular expression for more text to replace.")
    ] = None,
    write: Write = False,
    output: Output = None,
) -> None:
    """Replace secrets, e-mail addresses and home paths by placeholders."""
    from memkit.editing.redact import ORIGINALS_REMAIN, redact_and_report
    from memkit.files.discovery import the_only_file

    file = file or the_only_file()
    target, graph = destination(file, write, output), memkit.load(file)
    redacted, changes = redact_and_report(graph, pattern or ())
    if changes:
        say(*(f"line {note.line}: {note.message}" for note in changes), "")
        say_changes(memkit.diff(graph, redacted))
        say("", ORIGINALS_REMAIN)
    else:
        say("Nothing to redact was found. --pattern names more text to replace.")
    if target:
        say(repr(memkit.save(redacted, target)))
    elif changes:
        say("Nothing was written. Add --write, or --output FILE.")


def anonymise(
    file: Annotated[Path, typer.Argument(help="The memory file, which is left as it is.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="Where the copy goes.")],
) -> None:
    """Copy a file with every word replaced, for a public bug report."""
    from memkit.editing.anonymise import anonymised, differences
    from memkit.files.reader.other_files import refuse_binary
    from memkit.files.writer.exports import write_export
    from memkit.limits import DEFAULT_LIMITS
    from memkit.paths import as_path, is_same_file, read_file

    if is_same_file(as_path(file), as_path(output)):
        raise memkit.UsageError("--output is the memory file itself. Name another file.")
    original = read_file(as_path(file), DEFAULT_LIMITS)
    refuse_binary(original)
    copy = anonymised(original)
    write_export(output, copy)
    say(f"Wrote {output}. It still shows lengths of words, punctuation, emoji and structure.")
    if unlike := differences(original, copy):
        say(f"It may not fail as the original does. These differ: {listing(unlike)}.")
