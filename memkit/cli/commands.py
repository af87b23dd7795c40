"""The list of commands, and the entry point."""

import atexit
import gc
import io
import sys
import warnings
from collections.abc import Callable
from typing import Annotated

import typer

import memkit
from memkit.cli import lab, look, past, servers, tend
from memkit.errors import MemkitError

app = typer.Typer(
    help="See, test and look after the memory file of the MCP reference server.",
    epilog="Exit status: 0 for success, 1 for a failed check or a conflict, 2 for an error.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
_COMMANDS: list[Callable[..., None]] = [
    *(look.find, look.show, look.search, look.check, look.export, look.plot),
    *(tend.repair, tend.review, tend.redact, tend.anonymise),
    *(tend.combine, tend.merge_driver, tend.resolve),
    *(past.diff, past.log, past.facts, past.calls, past.replay),
    *(servers.serve, servers.evaluate, servers.probe, servers.scorecard, servers.recall),
    lab.lab,
]
for command in _COMMANDS:
    app.command()(command)


@app.callback(invoke_without_command=True)
def _options(version: Annotated[bool, typer.Option("--version", help="Print it.")] = False) -> None:
    if version:
        print(f"memkit {memkit.__version__}")
        raise typer.Exit


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A pipe on Windows would otherwise get a legacy encoding, and `git diff` garbled text.
            encoding = None if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    warnings.formatwarning = lambda message, *_, **__: f"memkit: warning: {message}\n"
    # Python would otherwise spend a third of a second at exit on collecting the imported modules.
    atexit.register(gc.freeze)
    try:
        app(prog_name="memkit")
    except (MemkitError, OSError) as error:
        lines = (line.strip() for line in str(error).split("\n"))
        print("memkit: error:", *lines, file=sys.stderr)
        sys.exit(2)
