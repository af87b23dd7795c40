"""The commands that change a memory: repair, review, redact, anonymise and the merges."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import memkit
from memkit.cli.options import (
    AsJson,
    DryRun,
    Encoding,
    File,
    Force,
    Output,
    Write,
    destinations,
    options_to_write,
    print_json,
    records_of,
    say,
    write_and_report,
)
from memkit.errors import FormatError, UsageError
from memkit.text.masking import Masker
from memkit.text.wording import count, listing, quoted, shorten, visible
from memkit.view import View, to_text, view_of

if TYPE_CHECKING:
    import pandas as pd

    from memkit.editing.git_merge import FileMerge


def repair(
    file: File = None,
    write: Write = False,
    output: Output = None,
    force: Force = False,
    placeholders: Annotated[
        bool,
        typer.Option(
            help="Add an entity for each undefined name. A server will then skip the agent's "
            "create_entities for that name."
        ),
    ] = False,
    as_json: AsJson = False,
    dry_run: DryRun = False,
    encoding: Encoding = None,
) -> None:
    """Show what a safe repair would change; --write makes it."""
    from memkit.editing.edit import repair_and_report
    from memkit.files.discovery import the_only_file
    from memkit.files.load import sum_up

    file = file or the_only_file()
    targets, graph = destinations(file, write, output), memkit.load(file, encoding=encoding)
    repaired, steps = repair_and_report(graph, placeholders)
    difference = memkit.diff(graph, repaired)
    notes = []
    whole = view_of(difference)
    preview = View("", [*steps, *whole.parts], whole.mask)
    if rewrites := not graph.is_in_reference_format:
        notes.append(f"Saving rewrites it in the reference format. {sum_up(graph)}")
    saved = write_and_report(
        targets,
        lambda target: memkit.save(repaired, target, force=force),
        dry_run=dry_run,
        changes=["Nothing needs repair." if repaired is graph else preview],
        notes=notes,
        needs="" if repaired is graph else options_to_write(file),
        quiet=as_json,
    )
    if as_json:
        changes = [change._asdict() for change in difference.masked_rows]
        files = None
        if saved:
            files = vars(saved[0]) | {"left_out": graph.mask.within(saved[0].left_out)}
        print_json({"steps": steps, "changes": changes, "reformats": rewrites, "saved": files})


def review(
    file: File = None,
    root: Annotated[
        Path | None,
        typer.Option(help="The project, to find stale paths; by default the memory's own."),
    ] = None,
    apply: Annotated[
        str | None,
        typer.Option(help="sure, for those that lose nothing; numbers; kinds; or all. Use commas."),
    ] = None,
    ask: Annotated[bool, typer.Option("--ask", help="Ask about each proposal in turn.")] = False,
    patch: Annotated[
        bool, typer.Option("--patch", help="For notes: print the chosen as a diff for git apply.")
    ] = False,
    write: Write = False,
    output: Output = None,
    force: Force = False,
    as_json: AsJson = False,
    dry_run: DryRun = False,
    prompt: Annotated[
        bool, typer.Option("--prompt", help="Print what to ask a chat model about outdated lines.")
    ] = False,
    part: Annotated[int | None, typer.Option(help="With --prompt, print only this part.")] = None,
    answers: Annotated[
        Path | None, typer.Option(help="A file with the model's answers to --prompt.")
    ] = None,
    encoding: Encoding = None,
) -> None:
    """Propose merges and other tidying, and carry out those that you choose."""
    from memkit.editing.review import review_with_answers, savings
    from memkit.files.discovery import the_only_file

    file = file or the_only_file()
    targets, is_choosing = destinations(file, write, output), apply is not None or ask
    if patch and (apply is None or ask or targets):
        raise UsageError(
            "--patch prints the rows that --apply names, as in --apply stale,repeat,index --patch. "
            "It takes no --ask, --write or --output."
        )
    if prompt and (targets or is_choosing or as_json or answers):
        raise UsageError("--prompt only prints. Run it alone, and then again with --answers FILE.")
    if part is not None and not prompt:
        raise UsageError("--part chooses a part of the prompt. Add --prompt.")
    if targets and not is_choosing:
        raise UsageError("Choose what to write: add --apply or --ask.")
    if as_json and is_choosing:
        raise UsageError("--json only lists the proposals. Leave out --apply and --ask.")
    if ask and not (targets or dry_run):
        # It would offer to write the file, and a refusal then would waste the answers.
        destinations(file, True, None)
    graph = memkit.load(file, encoding=encoding)
    if prompt:
        _print_prompts(graph, part)
        return
    if answers:
        proposals = review_with_answers(graph, root, _text_of(answers, encoding))
    else:
        proposals = memkit.review(graph, root)
    if as_json:
        print_json(records_of(proposals))
        return
    offered = proposals if apply is None else _named(proposals, apply)
    if patch:
        _print_patch(graph, offered)
        return
    mask, is_notes = graph.mask, graph.source.places is not None
    say(f"{count(len(offered), 'proposal')}.")
    chosen = [row for row in offered.index if _offer(proposals, row, ask, mask)]
    if not is_choosing:
        if chosen:
            sure = f"--apply sure takes those that lose nothing ({proposals['sure'].sum():,})."
            say("", f"{sure} Choose others with --ask, or with --apply sure,1,3.")
            if is_notes:
                say("To change the notes: --apply stale,repeat,index --patch | git apply")
        return
    result = memkit.apply(graph, proposals.loc[chosen])
    changes: list[str | memkit.Diff] = ["", savings(graph, result), memkit.diff(graph, result)]
    if ask and chosen and not targets:
        say(*changes)
        changes = []
        if dry_run or typer.confirm("Write this, keeping a backup?"):
            targets = [file]
    write_and_report(
        targets,
        lambda target: memkit.save(result, target, force=force),
        dry_run=dry_run,
        changes=changes,
        needs="--patch, for a diff that git applies, or " * is_notes + options_to_write(file),
    )


def _print_patch(graph: "memkit.Graph", chosen: "pd.DataFrame") -> None:
    """git needs the exact bytes. A terminal gets no secret and no control character."""
    patch = memkit.patch(graph, chosen)
    if not patch:
        print("The patch is empty: none of the chosen rows changes a line.", file=sys.stderr)
    elif sys.stdout.isatty():
        say(view_of(patch), "", "To apply it, add `| git apply`, at the repository's top.")
    else:
        sys.stdout.buffer.write(patch.encode("utf-8", "surrogateescape"))


def _print_prompts(graph: "memkit.Graph", part: int | None) -> None:
    from memkit.editing.ask import Prompts

    texts = Prompts(graph).texts()
    if not texts:
        print("There is nothing to ask: it takes two observations.", file=sys.stderr)
        return
    size = f"The prompt has {count(len(texts), 'part')}"
    if part is not None and not 1 <= part <= len(texts):
        raise UsageError(f"{size}, so there is no --part {part}.")
    print(*(texts if part is None else [texts[part - 1]]), sep="\n\n", end="", flush=True)
    each = "each into a chat of its own (--part N prints one)" if texts[1:] else "it into a chat"
    print(
        f"\n{size}. Paste {each}.",
        "It holds your memory's text, with likely secrets and personal data masked.",
        "Save all that the model answers in one file. Then, before the memory changes,",
        "run this command with --answers FILE in place of --prompt.",
        sep="\n",
        file=sys.stderr,
    )


def _text_of(answers: Path, encoding: str | None) -> str:
    from memkit.editing.ask import LONGEST_ANSWER
    from memkit.files.encodings import BAD_BYTES, to_text
    from memkit.paths import DEFAULT_LIMITS, as_path, read_file, shown

    # No character takes more than four bytes, so what is cut here is still refused as too long.
    data = read_file(as_path(answers), DEFAULT_LIMITS)[: 4 * LONGEST_ANSWER + 8]
    text, undecoded = to_text(data, encoding)
    if len(text) <= LONGEST_ANSWER and (undecoded or "\0" in text):
        line = undecoded[0].line if undecoded else text.count("\n", 0, text.index("\0")) + 1
        raise FormatError(f"{shown(answers)}, line {line}: {BAD_BYTES}", line)
    return text


def _offer(proposals: "pd.DataFrame", row: int, ask: bool, mask: Masker) -> bool:
    from memkit.editing.review import verdict

    kind, _, evidence, action, tokens, sure, place = proposals.iloc[row]
    lines = [mask(place)] if isinstance(place, str) else []
    first, *others = *lines, shorten(mask(action), 300)
    say("", f"{row + 1:>3} {kind:<12}{first}", *(f"{'':16}{line}" for line in others))
    say(f"{'':16}{verdict(sure)} {evidence} Tokens saved: {tokens:,}.")
    return not ask or typer.confirm(f"{'':16}Apply it?")


def _named(proposals: "pd.DataFrame", choice: str) -> "pd.DataFrame":
    from memkit.editing.review import KINDS

    numbers = (proposals.index + 1).astype(str)
    words = {word.strip() for word in choice.split(",")}
    if unknown := words - {"sure", "all", *KINDS, *numbers}:
        raise UsageError(
            f"--apply has {quoted(min(unknown))}. There are {count(len(proposals), 'proposal')}: "
            f"give their numbers, sure, all, or kinds from {', '.join(KINDS)}."
        )
    named = numbers.isin(words) | proposals["kind"].isin(words) | ("all" in words)
    return proposals[named | (proposals["sure"] & ("sure" in words))]


def redact(
    file: File = None,
    pattern: Annotated[
        list[str] | None, typer.Option(help="A regular expression for more text to replace.")
    ] = None,
    write: Write = False,
    output: Output = None,
    force: Force = False,
    dry_run: DryRun = False,
    encoding: Encoding = None,
) -> None:
    """Replace secrets, e-mail addresses and home paths by placeholders."""
    from memkit.editing.redact import ORIGINALS_REMAIN, redact_and_report
    from memkit.files.discovery import the_only_file
    from memkit.files.guard import copies_beside, withdraw_copies
    from memkit.paths import real_path

    file = file or the_only_file()
    targets, graph = destinations(file, write, output), memkit.load(file, encoding=encoding)
    redacted, found = redact_and_report(graph, pattern or ())
    if found:
        places = (f"line {note.line}: " * bool(note.line) + note.message for note in found)
        changes: list[str | memkit.Diff] = [*places, "", memkit.diff(graph, redacted), ""]
    else:
        changes = ["Nothing to redact was found. --pattern names more text to replace."]
    notes = [ORIGINALS_REMAIN] if found else []
    # They may have a secret that has left the file itself by now.
    if write and not dry_run and copies_beside(real_path(file)):
        notes.append(f"Earlier copies of the file are now in {withdraw_copies(real_path(file))}.")
    write_and_report(
        targets,
        lambda target: memkit.save(redacted, target, force=force),
        dry_run=dry_run,
        changes=changes,
        notes=notes,
        needs=options_to_write(file) if found else "",
    )


def anonymise(
    file: Annotated[Path, typer.Argument(help="The memory file, which is left as it is.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="Where the copy goes.")],
    dry_run: DryRun = False,
    encoding: Encoding = None,
) -> None:
    """Copy a file with every word replaced, for a public bug report."""
    from memkit.editing.anonymise import anonymised, differences
    from memkit.files.exports import write_export
    from memkit.files.guard import how_to_copy
    from memkit.files.signatures import is_database, refuse_binary
    from memkit.paths import DEFAULT_LIMITS, as_path, is_same_file, read_file

    if is_same_file(as_path(file), as_path(output)):
        raise memkit.UsageError("--output is the memory file itself. Name another file.")
    original = read_file(as_path(file), DEFAULT_LIMITS)
    if is_database(original):
        raise memkit.UsageError(
            f"anonymise takes text, not a database. {how_to_copy(as_path(file))}"
        )
    refuse_binary(original)
    copy = anonymised(original, encoding)
    notes = ["It still shows lengths of words, punctuation, emoji and structure."]
    if unlike := differences(original, copy, encoding):
        notes.append(f"It may not fail as the original does. These differ: {listing(unlike)}.")
    write_and_report(
        [output],
        lambda path: write_export(path, copy),
        dry_run=dry_run,
        changes=["A copy with every word replaced."],
        notes=notes,
    )


def combine(
    files: Annotated[list[Path], typer.Argument(help="The copies, which are left as they are.")],
    into: Annotated[Path, typer.Option(help="The memory that gets them. It need not exist.")],
    dry_run: DryRun = False,
    encoding: Encoding = None,
) -> None:
    """Add everything in some memory files to another, keeping a backup."""
    targets = destinations(into, True, None)
    before = memkit.load(into, encoding=encoding) if into.exists() else memkit.Graph()
    combined = memkit.combine(before, *(memkit.load(file, encoding=encoding) for file in files))

    def save(file: Path) -> memkit.Saved:
        file.parent.mkdir(parents=True, exist_ok=True)
        return memkit.save(combined, file)

    write_and_report(targets, save, dry_run=dry_run, changes=[memkit.diff(before, combined)])


def merge_driver(
    base: Annotated[Path, typer.Argument(help="The common ancestor: git's %O.")],
    ours: Annotated[Path, typer.Argument(help="Our side, which gets the result: git's %A.")],
    theirs: Annotated[Path, typer.Argument(help="Their side: git's %B.")],
    dry_run: DryRun = False,
    encoding: Encoding = None,
) -> None:
    """Merge two branches of a memory for git. Exits with 1 on a true conflict."""
    from memkit.editing.git_merge import drive

    result = drive(base, ours, theirs, write=not dry_run, encoding=encoding)
    notes = []
    if not all(note.harmless or note.unread for note in result.ours.note_records):
        notes.append("The merged file is converted to the reference format.")
    for text in result.merged.mask.within(result.left_out):
        notes.append(f"The merge left out unread text, which git keeps: {quoted(text)}")
    notes += [f"Conflict: {conflict}" for conflict in result.conflicts]
    if result.conflicts:
        notes.append("The merged file has no markers. Look it over, then `git add` it.")
    changes = _changes(result)
    write_and_report(
        [ours],
        lambda _: None,  # `drive` has written it
        dry_run=dry_run,
        # A line for each fact would bury git's own messages.
        changes=changes if dry_run else changes[:1],
        notes=notes,
        say=_say_beside_git,
    )
    raise typer.Exit(1 if result.conflicts else 0)


def resolve(
    file: File = None,
    dry_run: DryRun = False,
    encoding: Encoding = None,
) -> None:
    """Mend a memory that has conflict markers. Exits with 1 on a true conflict."""
    from memkit.editing import git_merge
    from memkit.files.discovery import the_only_file

    file = file or the_only_file()
    # The merge and its write are one step, under the file's lock.
    result, written = git_merge.resolve(file, write=not dry_run, encoding=encoding)
    notes = [f"Conflict: {conflict}" for conflict in result.conflicts]
    write_and_report(
        [file],
        lambda _: memkit.Saved(*written) if written else None,
        dry_run=dry_run,
        changes=_changes(result),
        notes=[*notes, "Look over the merged file, then `git add` it."],
    )
    raise typer.Exit(1 if result.conflicts else 0)


def _changes(result: "FileMerge") -> list[str]:
    difference = memkit.diff(result.ours, result.merged)
    headline, *lines = to_text(view_of(difference), every_row=True).split("\n")
    return [f"Compared with our side: {headline}", *lines]


def _say_beside_git(*lines: str) -> None:
    for line in lines:
        print(f"memkit: {visible(line)}", file=sys.stderr)
