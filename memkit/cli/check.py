"""`memkit check`."""

from pathlib import Path
from typing import Annotated

import typer

import memkit
from memkit.cli.printing import AsJson, Encoding, print_findings, print_json, say
from memkit.defaults import DEFAULT_RELEASE
from memkit.text.wording import count

_MOST_OF_A_CODE = 5


def check(
    files: Annotated[
        list[Path] | None, typer.Argument(help="Memory files; by default the one that is found.")
    ] = None,
    server: Annotated[
        str | None,
        typer.Option(help=f"The release to check for.  [default: {DEFAULT_RELEASE} and 2026.8.31]"),
    ] = None,
    token_budget: Annotated[int, typer.Option(help="What read_graph may cost.")] = 25_000,
    show_all: Annotated[
        bool, typer.Option("--all", help=f"Print more than {_MOST_OF_A_CODE} findings of a code.")
    ] = False,
    as_json: AsJson = False,
    encoding: Encoding = None,
) -> None:
    """Say what is wrong with a memory. Exits with 1 on errors."""
    import warnings

    from memkit.checks.check import findings
    from memkit.files.discovery import the_only_file

    warnings.simplefilter("ignore", memkit.MemkitWarning)  # the findings say it better
    rows = []
    for file in files or [the_only_file()]:
        found = findings(memkit.load(file, encoding=encoding), server, token_budget)
        rows += [{"file": str(file), **finding._asdict()} for finding in found]
        if not as_json:
            errors = sum(finding.severity == "error" for finding in found)
            say(f"{file}: {count(len(found), 'finding')}, {count(errors, 'error')}.")
            print_findings(found, None if show_all else _MOST_OF_A_CODE)
    if as_json:
        print_json(rows)
    raise typer.Exit(int(any(row["severity"] == "error" for row in rows)))
