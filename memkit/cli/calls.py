"""`memkit calls` and `memkit replay`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import memkit
from memkit.cli.output import AsJson, print_json, print_table, records_of, say
from memkit.errors import UsageError

if TYPE_CHECKING:
    from memkit.graph.summary import Table

Log = Annotated[Path, typer.Argument(help="A client's log, a folder of them, or serve's --log.")]
Name = Annotated[str | None, typer.Option(help="Only the server with this name in the client.")]
_MOST_ROWS = 20


def calls(log: Log, name: Name = None, as_json: AsJson = False) -> None:
    """Sum up what an agent did with its memory."""
    from memkit.calls.call_log import headline, tables

    found = memkit.load_calls(log, name=name)
    if as_json:
        print_json({"calls": records_of(found.calls), "notes": records_of(found.notes)})
        return
    say(headline(found) + ".")
    _print_tables(tables(found))


def replay(
    log: Log,
    start: Annotated[Path | None, typer.Option(help="The memory before the first call.")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Save it here.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace a file, with a backup.")] = False,
    name: Name = None,
    server: Annotated[
        str | None,
        typer.Option(help="The release to model. By default, the log's own, or the best fit."),
    ] = None,
    assume_success: Annotated[
        bool, typer.Option("--assume-success", help="Apply writes that have no known result.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Run logged calls again, to explain misses or to rebuild a lost memory."""
    from memkit.calls.replay import basis_of, remarks, tables, unconfirmed_writes, verdict

    if output and output.exists() and not force:
        raise UsageError(f"{output} exists. Name a new file, or add --force to replace it.")
    found = memkit.load_calls(log, name=name)
    if output and found.calls.empty:
        why = " ".join(found.notes["message"][:3])
        raise UsageError(f"{log} has no memory calls, so nothing was written. {why}")
    before = memkit.load(start) if start else None
    done = memkit.replay(found, before, server, assume_success=assume_success)
    is_empty = done.graph.entities.empty and done.graph.relations.empty
    if output and is_empty and unconfirmed_writes(found) and not assume_success:
        raise UsageError(
            f"The memory came out empty, so nothing was written. {log} has writes with no known "
            "result. Add --assume-success to apply them."
        )
    saved = memkit.save(done.graph, output, force=force) if output else None
    if as_json:
        frames = {
            key: records_of(getattr(done, key)) for key in ("misses", "unstored", "differences")
        }
        release = {"server": done.server, "server_basis": basis_of(done)}
        print_json(
            frames | release | {"is_partial": done.is_partial, "saved": saved and saved.path}
        )
        return
    say(f"On memkit's model of {done.server}: {verdict(done)}.", *remarks(done))
    _print_tables(tables(done))
    say("", repr(saved) if saved else "Nothing was written. Add --output FILE to save the memory.")


def _print_tables(tables: "list[Table]") -> None:
    for table in tables:
        print_table(table.headings, table.rows[:_MOST_ROWS])
        if table.total > _MOST_ROWS:
            say(f"… and {table.total - _MOST_ROWS:,} more. --json gives every row.")
