"""`memkit diff`, `memkit log` and `memkit facts`."""

import sys
import warnings
from pathlib import Path
from typing import Annotated

import typer

import memkit
from memkit.cli.calls import Name
from memkit.cli.output import AsJson, Encoding, print_json, records_of, say
from memkit.errors import FormatError, MemkitWarning, UsageError
from memkit.text.wording import visible
from memkit.view import Table, View


def diff(
    old: Annotated[Path, typer.Argument(metavar="FILE", help="A memory, the older one, or a log.")],
    new: Annotated[Path | None, typer.Argument(help="A newer file to compare with.")] = None,
    rev: Annotated[
        list[str] | None,
        typer.Option(
            "--rev", "-r", help="Compare with this revision; twice, or as A..B, with each other."
        ),
    ] = None,
    exit_code: Annotated[bool, typer.Option("--exit-code", help="Exit with 1 on changes.")] = False,
    as_json: AsJson = False,
    encoding: Encoding = None,
) -> None:
    """Show what changed between two files, or since a revision (HEAD)."""
    from memkit.changes.logs.log_files import log_at

    revisions: list[str | None] = [end or "HEAD" for each in rev or [] for end in each.split("..")]
    if len(revisions) > (0 if new else 2):
        raise UsageError("Compare two files, or one file at up to two revisions.")
    if new:
        difference = memkit.diff(
            memkit.load(old, encoding=encoding), memkit.load(new, encoding=encoding)
        )
    elif calls := log_at(old, progress=False):
        difference = _diff_in_log(memkit.history(calls), revisions)
    else:
        first, second, *_ = (*(revisions or ["HEAD"]), None)
        difference = memkit.diff(
            memkit.load(old, rev=first, encoding=encoding),
            memkit.load(old, rev=second, encoding=encoding),
        )
    if as_json:
        print_json([change._asdict() for change in difference.rows])
    else:
        say(*str(difference).split("\n"))
    raise typer.Exit(int(exit_code and bool(difference)))


def _diff_in_log(past: "memkit.History", revisions: list[str | None]) -> "memkit.Diff":
    """A log has no working file, so with no revision this is its last change."""
    if not revisions and past.entries:
        return past.diff(past.entries[-1].commit)
    first, second, *_ = (
        past.at(each) if each and each != "HEAD" else past.graph
        for each in (*revisions, None, None)
    )
    return memkit.diff(first, second)


def log(
    files: Annotated[
        list[Path] | None,
        typer.Argument(help="A file in git, a log of calls, or backups, oldest first."),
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
        columns = ["commit", "date", "author", "kind", "entity", "text"]
        columns += [c for c in ("renamed_to", "warning") if any(fact.get(c) for fact in facts)]
        table = Table(columns, [[fact[column] for column in columns] for fact in facts])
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
