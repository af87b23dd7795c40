"""The commands about the past: calls, replay, diff, log and facts."""

import sys
import warnings
from pathlib import Path
from typing import Annotated

import typer

import memkit
from memkit.cli.options import (
    AsJson,
    DryRun,
    Encoding,
    print_json,
    records_of,
    say,
    write_and_report,
)
from memkit.errors import FormatError, MemkitWarning, UsageError
from memkit.paths import is_same_file
from memkit.text.wording import visible
from memkit.view import Table, View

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


def diff(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE [NEW]", help="A memory or a log, or two files, older first."),
    ],
    rev: Annotated[
        list[str] | None,
        typer.Option(
            "--rev",
            "-r",
            help="Compare with this revision or date; twice, or as A..B, with each other.",
        ),
    ] = None,
    exit_code: Annotated[bool, typer.Option("--exit-code", help="Exit with 1 on changes.")] = False,
    as_json: AsJson = False,
    encoding: Encoding = None,
) -> None:
    """Show what changed between two memories, or since a revision (HEAD) or a date."""
    from memkit.changes.history import log_of

    revisions: list[str | None] = [end or "HEAD" for each in rev or [] for end in each.split("..")]
    old, *new = files
    if len(new) > 1 or len(revisions) > (0 if new else 2):
        raise UsageError("Compare two files, or one file at up to two revisions.")
    if new:
        difference = memkit.diff(
            memkit.load(old, encoding=encoding), memkit.load(new[0], encoding=encoding)
        )
    elif calls := log_of(old, progress=False):
        difference = _diff_in_log(calls, revisions)
    else:
        first, second, *_ = (*(revisions or ["HEAD"]), None)
        difference = memkit.diff(
            _version(old, first, encoding, is_start=True),
            _version(old, second, encoding, is_start=False),
        )
    if as_json:
        print_json([change._asdict() for change in difference.rows])
    else:
        say(*str(difference).split("\n"))
    raise typer.Exit(int(exit_code and bool(difference)))


def _version(
    path: Path, moment: str | None, encoding: str | None, is_start: bool
) -> "memkit.Graph":
    """A span of dates includes its first day, as in `log --since`, and its last, as in `--at`."""
    from memkit.changes.history import source_of_versions
    from memkit.changes.versions import is_date

    if moment is None or not is_date(moment):
        return memkit.load(path, rev=moment, encoding=encoding)
    past = source_of_versions(path, encoding=encoding)
    return past.graph_before(moment) if is_start else past.graph_at(moment)


def _diff_in_log(calls: "memkit.CallLog", revisions: list[str | None]) -> "memkit.Diff":
    """A log has no working file, so with no revision this is its last change."""
    from memkit.changes.history import source_of_versions
    from memkit.changes.versions import is_date

    past = memkit.history(calls)
    if not revisions and past.entries:
        return past.diff(past.entries[-1].commit)

    def at(moment: str | None) -> "memkit.Graph":
        return past.at(moment) if moment and moment != "HEAD" else past.graph

    first, second, *_ = (*revisions, None, None)
    start = source_of_versions(calls).graph_before(first) if first and is_date(first) else at(first)
    return memkit.diff(start, at(second))


def log(
    files: Annotated[
        list[Path] | None,
        typer.Argument(help="A file or notes in git, a log of calls, or backups, oldest first."),
    ] = None,
    blame: Annotated[bool, typer.Option("--blame", help="List when each fact came.")] = False,
    lost: Annotated[bool, typer.Option("--lost", help="List the facts that went.")] = False,
    as_json: AsJson = False,
    since: Annotated[
        str | None, typer.Option(help="From this date on, such as 2026-03-01, or after a revision.")
    ] = None,
    rev: Annotated[str | None, typer.Option("--rev", "-r", help="Up to here, or A..B.")] = None,
    name: Name = None,
    encoding: Encoding = None,
) -> None:
    """List the commits that changed a memory, and flag mass deletions."""
    from memkit.files.discovery import the_only_file

    if blame and lost:
        raise UsageError("--blame and --lost exclude each other. Pass one of them.")
    files = files or [the_only_file()]
    if name is not None and len(files) > 1:
        raise UsageError("--name is for one log of calls, not a list of backups.")
    source = files[0] if len(files) == 1 else files
    with warnings.catch_warnings():
        # The caveats below say the same.
        warnings.filterwarnings("ignore", "The (end of the )?log ", MemkitWarning)
        past = memkit.history(
            source if name is None else memkit.load_calls(files[0], name=name),
            since=since,
            rev=rev,
            encoding=encoding,
        )
    if as_json:
        for caveat in past.caveats:
            print(f"memkit: {visible(caveat)}", file=sys.stderr)
        print_json(records_of(past.blame() if blame else past.lost() if lost else past.commits))
    elif blame or lost:
        headings = {entry.commit: entry.heading() for entry in past.entries}
        facts = records_of(past.blame() if blame else past.lost())
        for fact in facts:
            commit, date, author = headings[fact["commit"]]
            fact.update(commit=commit, date=date, author=author)
            fact["warning"] = "damaged version" if fact.get("damaged") else ""
            fact["place"] = f"{fact['file']}:{fact['line']}" if "file" in fact else ""
        where = ["place"] if any(fact["place"] for fact in facts) else ["kind", "entity"]
        columns = ["commit", "date", "author", *where, "text"]
        columns += [c for c in ("renamed_to", "became", "warning") if any(f.get(c) for f in facts)]
        table = Table(columns, [[fact[column] or "" for column in columns] for fact in facts])
        say(View(f"{past.headline}.", [*past.caveats, table], past.mask))
    else:
        say(past)


def facts(
    file: Annotated[Path, typer.Argument(help="The memory file.")],
    encoding: Encoding = None,
) -> None:
    """Print one fact a line, by name: a textconv filter for git diff."""
    from memkit.files.encodings import to_text
    from memkit.files.load import read_source
    from memkit.paths import DEFAULT_LIMITS, as_path, read_file
    from memkit.text.jsontext import to_json
    from memkit.text.wording import arrow

    try:
        graph = read_source(file, encoding)
    except FormatError:
        # git gives up on the whole diff if its filter fails.
        data = read_file(as_path(file), DEFAULT_LIMITS)
        say(*to_text(data, encoding)[0].splitlines())
        return
    lines = [(e.name, f"{e.name} ({e.entity_type})", "") for e in graph.entity_records]
    lines += [(e.name, f"{e.name}:", text) for e in graph.entity_records for text in e.observations]
    lines += [
        (r.source, arrow(r.source, r.relation_type, r.target), "") for r in graph.relation_records
    ]
    say(*(" ".join(filter(None, line[1:])) for line in sorted(lines, key=_place)))
    say(*(f"(foreign) {to_json(record.fields)}" for record in graph.foreign))
    say(*(f"(unreadable) {note.text}" for note in graph.note_records if note.unread))


def _place(line: tuple[str, str, str]) -> tuple[str, str]:
    """An entity's observations keep their order, since the last word stands."""
    return line[:2]
