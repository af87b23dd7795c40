"""`memkit review`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import memkit
from memkit.cli.output import AsJson, Encoding, File, print_json, records_of, say
from memkit.cli.writing import (
    DryRun,
    Force,
    Output,
    Write,
    destinations,
    options_to_write,
    write_and_report,
)
from memkit.errors import FormatError, UsageError
from memkit.text.masking import Masker
from memkit.text.wording import count, quoted, shorten

if TYPE_CHECKING:
    import pandas as pd


def review(
    file: File = None,
    root: Annotated[Path | None, typer.Option(help="The project, to find stale paths.")] = None,
    apply: Annotated[
        str | None,
        typer.Option(help="sure, for those that lose nothing; numbers; kinds; or all. Use commas."),
    ] = None,
    ask: Annotated[bool, typer.Option("--ask", help="Ask about each proposal in turn.")] = False,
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
    mask = graph.mask
    say(f"{count(len(offered), 'proposal')}.")
    chosen = [row for row in offered.index if _offer(proposals, row, ask, mask)]
    if not is_choosing:
        if chosen:
            sure = f"--apply sure takes those that lose nothing ({proposals['sure'].sum():,})."
            say("", f"{sure} Choose others with --ask, or with --apply sure,1,3.")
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
        needs=options_to_write(file),
    )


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

    kind, _, evidence, action, tokens, sure = proposals.iloc[row]
    say("", f"{row + 1:>3} {kind:<12}{shorten(mask(action), 300)}")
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
