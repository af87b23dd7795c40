"""What the commands share: their options, printing, and writing with a preview.

Stored text never reaches a terminal raw.
"""

import json
import shutil
import sys
import textwrap
import warnings
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import memkit
from memkit.defaults import DEFAULT_MODEL
from memkit.errors import MemkitWarning, UsageError
from memkit.text.wording import shorten, visible
from memkit.view import Result, View, print_view, view_of

if TYPE_CHECKING:
    import pandas as pd

    from memkit.checks.finding import Finding

File = Annotated[
    Path | None, typer.Argument(help="The memory file; by default the one that is found.")
]
Encoding = Annotated[
    str | None, typer.Option(help="The encoding of a file that is not Unicode, such as cp1252.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]
Server = Annotated[str, typer.Option(help="The release to model, such as 2026.8.31.")]
Model = Annotated[
    str, typer.Option(help="For search by meaning: english, multilingual, a hub name or a folder.")
]

_STYLES = {"error": "red", "warning": "yellow"}


def say(*parts: "str | Result | View") -> None:
    """Print lines of text, and results with every row."""
    for part in parts:
        if isinstance(part, str):
            print(visible(part))
        else:
            print_view(part if isinstance(part, View) else view_of(part))


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, default=str).replace("\x7f", "\\u007f"))


def records_of(frame: "pd.DataFrame") -> list[dict[str, Any]]:
    import pandas as pd

    def plain(cell: Any) -> Any:
        if cell is pd.NA or cell is pd.NaT:
            return None
        if isinstance(cell, pd.Timestamp):
            return cell.isoformat()
        return cell.item() if hasattr(cell, "item") else cell

    rows = frame.itertuples(index=False, name=None)
    return [dict(zip(map(str, frame.columns), map(plain, row), strict=True)) for row in rows]


def print_findings(findings: Iterable["Finding"], memory: Path, most: int | None) -> None:
    """Print paragraphs, at most `most` for each code. A table would leave a few words a line."""
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 10_000
    by_code: dict[tuple[str, str], list[Finding]] = {}
    for finding in findings:
        by_code.setdefault((finding.severity, finding.code), []).append(finding)
    for (severity, code), group in by_code.items():
        label = typer.style(severity, fg=_STYLES.get(severity, "cyan"), bold=True)
        for f in group[:most]:
            typer.echo(f"\n{label}  {code}  {_place_of(f, memory)}")
            for text in map(visible, (f.message, f"Fix: {f.fix}")):
                # A line break inside suggested code would break it.
                wrapped = text if "(graph, " in text else textwrap.fill(text, width - 2)
                print(textwrap.indent(wrapped, "  "))
        if most is not None and len(group) > most:
            print(f"\n… and {len(group) - most:,} more of {code}. --all shows them.")


def _place_of(finding: "Finding", memory: Path) -> str:
    """Write `file:line`, which editors and terminals can open, then a subject that says more."""
    file, subject = memory, finding.subject
    if memory.is_dir() and subject.lower().endswith((".md", ".markdown")):
        file, subject = memory / subject, ""
    elif subject in (memory.name, f"line {finding.line}"):
        subject = ""
    line = f":{finding.line}" if finding.line else ""
    return f"{visible(str(file))}{line}  {shorten(subject)}".rstrip()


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


def reject_model(context: typer.Context, remedy: str) -> None:
    """Object to `--model` where nothing uses it. Naming the default one is only a warning."""
    message = f"--model is for search by meaning. Add {remedy}."
    if context.params["model"] != DEFAULT_MODEL:
        raise UsageError(message)
    source = context.get_parameter_source("model")
    if source and source.name == "COMMANDLINE":
        warnings.warn(message, MemkitWarning, stacklevel=1)
