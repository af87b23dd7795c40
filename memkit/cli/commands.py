"""The list of commands, and the entry point."""

import atexit
import gc
import io
import sys
import warnings
from itertools import chain
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

import memkit
from memkit.cli import lab, look, past, servers, tend
from memkit.cli.wildcards import expanding_paths
from memkit.errors import MemkitError

_JOBS: dict[str, list[Any]] = {
    "Look": [look.find, look.show, look.search, look.check, look.plot],
    "Edit and merge": [tend.repair, tend.review, tend.combine, tend.merge_driver, tend.resolve],
    "Share": [look.export, tend.redact, tend.anonymise],
    "See the past": [past.diff, past.log, past.facts, past.calls, past.replay],
    "Run and test servers": [
        servers.serve,
        servers.evaluate,
        servers.probe,
        servers.scorecard,
        servers.recall,
    ],
    "Learn": [lab.lab],
}


class _ByJob(TyperGroup):
    """Typer has groups of commands only through rich, which is slow to import."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for job, functions in _JOBS.items():
            names = [function.__name__.replace("_", "-") for function in functions]
            rows = [(n.ljust(width), self.commands[n].get_short_help_str(1000)) for n in names]
            with formatter.section(job):
                formatter.write_dl(rows)


app = typer.Typer(
    cls=_ByJob,
    help="See, test and look after the memory file of the MCP reference server.",
    epilog="Exit status: 0 for success, 1 for a failed check or a conflict, 2 for an error.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in chain.from_iterable(_JOBS.values()):
    app.command()(expanding_paths(command))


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
        # On Windows, Typer would expand %OS% and * in every argument, even in a query.
        app(prog_name="memkit", windows_expand_args=False)
    except (MemkitError, OSError) as error:
        lines = (line.strip() for line in str(error).split("\n"))
        print("memkit: error:", *lines, file=sys.stderr)
        sys.exit(2)
