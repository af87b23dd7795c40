"""Printing, and the options that commands share. Stored text never reaches a terminal raw."""

import json
import shutil
import sys
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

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


def print_findings(findings: Iterable["Finding"], most: int | None) -> None:
    """Print paragraphs, at most `most` for each code. A table would leave a few words a line."""
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 10_000
    by_code: dict[tuple[str, str], list[Finding]] = {}
    for finding in findings:
        by_code.setdefault((finding.severity, finding.code), []).append(finding)
    for (severity, code), group in by_code.items():
        label = typer.style(severity, fg=_STYLES.get(severity, "cyan"), bold=True)
        for f in group[:most]:
            place = f"line {f.line}: " if f.line and f.subject != f"line {f.line}" else ""
            typer.echo(f"\n{label}  {code}  {place}{shorten(f.subject)}")
            for text in map(visible, (f.message, f"Fix: {f.fix}")):
                # A line break inside suggested code would break it.
                wrapped = text if "(graph, " in text else textwrap.fill(text, width - 2)
                print(textwrap.indent(wrapped, "  "))
        if most is not None and len(group) > most:
            print(f"\n… and {len(group) - most:,} more of {code}. --all shows them.")
