"""`memkit evaluate` and `memkit probe`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import memkit
from memkit.cli.output import AsJson, print_json, say

Target = Annotated[
    list[str] | None,
    typer.Argument(
        help="memkit (the default), memkit@VERSION, npm@VERSION, or a command after --.",
        show_default=False,
    ),
]
Timeout = Annotated[float, typer.Option(help="Seconds to wait for each reply.")]


def evaluate(
    target: Target = None,
    timeout: Timeout = 30,
    protocol: Annotated[
        str | None, typer.Option(help="The version of MCP to ask for, such as 2026-07-28.")
    ] = None,
    checks: Annotated[
        Path | None, typer.Option(help="A JSON file of your own checks, or a record to rerun.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Run the 11 published checks, or your own, against a server."""
    report = memkit.evaluate(target_in(target), timeout=timeout, protocol=protocol, checks=checks)
    _finish(report, as_json)


def probe(
    target: Target = None,
    only: Annotated[list[str] | None, typer.Option(help="Run this probe; can be repeated.")] = None,
    beside: Annotated[
        str | None, typer.Option(help="The second writer of unlocked-writer, as npm@VERSION.")
    ] = None,
    timeout: Timeout = 30,
    as_json: AsJson = False,
) -> None:
    """Try parallel writes, kills and damage on a server."""
    report = memkit.probe(
        target_in(target),
        only=only or None,
        beside=beside,
        timeout=timeout,
        progress=sys.stderr.isatty(),
    )
    _finish(report, as_json)


def target_in(words: list[str] | None) -> str | list[str]:
    """Read a target from the words of a command line."""
    if not words:
        return "memkit"
    return words[0] if len(words) == 1 and words[0].split("@")[0] in ("memkit", "npm") else words


def _finish(report: "memkit.Report | memkit.ProbeReport", as_json: bool) -> None:
    if as_json:
        print_json(report.to_dict())
    else:
        say(report)
    raise typer.Exit(0 if report.passed else 1)
