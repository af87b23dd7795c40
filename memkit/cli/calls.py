"""`memkit calls` and `memkit replay`."""

from pathlib import Path
from typing import Annotated

import typer

import memkit
from memkit.cli.output import AsJson, Encoding, print_json, records_of, say
from memkit.cli.writing import DryRun, write_and_report
from memkit.errors import UsageError
from memkit.paths import is_same_file

Log = Annotated[Path, typer.Argument(help="A client's log, a folder of them, or serve's --log.")]
Name = Annotated[
    str | None, typer.Option(help="Only this server of the client, or this file of --log.")
]


def calls(log: Log, name: Name = None, as_json: AsJson = False) -> None:
    """Sum up what an agent did with its memory."""
    found = memkit.load_calls(log, name=name)
    if as_json:
        print_json({"calls": records_of(found.calls), "notes": records_of(found.notes)})
        return
    say(found)


def replay(
    log: Log,
    start: Annotated[Path | None, typer.Option(help="The memory before the first call.")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Save it here.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace a file, with a backup.")] = False,
    name: Name = None,
    server: Annotated[
        str | None,
        typer.Option(help="The release to model. By default, the log's own, or any that fits."),
    ] = None,
    assume_success: Annotated[
        bool, typer.Option("--assume-success", help="Apply writes that have no known result.")
    ] = False,
    as_json: AsJson = False,
    dry_run: DryRun = False,
    encoding: Encoding = None,
) -> None:
    """Run logged calls again, to explain misses or to rebuild a lost memory."""
    from memkit.changes.logs.log_files import is_own_log

    if output and (is_same_file(output, log) or is_own_log(output)):
        raise UsageError(f"{output} is a log. Save the memory to another file.")
    if output and output.exists() and not force:
        raise UsageError(f"{output} exists. Name a new file, or add --force to replace it.")
    found = memkit.load_calls(log, name=name)
    if output and found.calls.empty:
        why = " ".join(found.notes["message"][:3])
        raise UsageError(f"{log} has no memory calls, so nothing was written. {why}")
    if output and len(files := found.memories) > 1:
        raise UsageError(
            f"{log} records different memory files, so nothing was written. "
            f"Choose one with --name: {', '.join(files)}."
        )
    before = memkit.load(start, encoding=encoding) if start else None
    done = memkit.replay(found, before, server, assume_success=assume_success)
    is_empty = done.graph.entities.empty and done.graph.relations.empty
    if output and is_empty and found.unconfirmed_writes and not assume_success:
        raise UsageError(
            f"The memory came out empty, so nothing was written. {log} has writes with no known "
            "result. Add --assume-success to apply them."
        )
    saved = write_and_report(
        [output] if output else [],
        lambda file: memkit.save(done.graph, file, force=force),
        dry_run=dry_run,
        changes=[done],
        needs="--output FILE to save the memory",
        quiet=as_json,
    )
    if as_json:
        frames = {
            key: records_of(getattr(done, key)) for key in ("misses", "unstored", "differences")
        }
        release = {"server": done.server, "server_basis": done.server_basis}
        path = saved[0].path if saved else None
        print_json(frames | release | {"is_partial": done.is_partial, "saved": path})
