"""Risks of a plain-text file that is fed to a model."""

import os
import re
import stat
import unicodedata
from collections.abc import Iterator

import ftfy

from memkit.checks.finding import Finding
from memkit.graph.costs import total_tokens
from memkit.graph.graph import Graph
from memkit.graph.records import Note, Part, named_values, texts_in
from memkit.progress import with_progress
from memkit.text.jsontext import SURROGATE, to_json
from memkit.text.masking import RECURRENCE, Masker
from memkit.text.personal_data import personal_data_in
from memkit.text.secrets import KNOWN_FORMATS
from memkit.text.wording import arrow, count, listing, quoted

_HIDDEN = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\xad\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069"
    "\u3164\ufeff\U000e0000-\U000e007f]"
)
# The same characters where they belong: in flags, and joining emoji or letters of other scripts.
_PROPER_USE = re.compile(
    "\U0001f3f4[\U000e0061-\U000e007a]{4,6}\U000e007f|(?<=[^\x00-\u02ff\u200b-\u200d])[\u200c\u200d]"
)
_RIGHT_TO_LEFT = re.compile("[\u05d0-\u05ea\u0620-\u06ff]")
_DIRECTION_MARKS = set("\u061c\u200e\u200f")
# The first two bytes of a UTF-8 character, decoded as Windows-1252. Only such text goes to ftfy.
_STARTS_OF_UTF8 = re.compile("[\xc2-\xf4][\x80-\xbf\u0152-\u02dc\u2013-\u2122]")
_CONTEXT_CHARACTERS = 20


def findings(graph: Graph) -> Iterator[Finding]:
    """Yield the findings about the stored text."""
    stored = [part for part in graph.parts() if not isinstance(part, Note) or part.unread]
    shown = list(_texts(graph.masked))
    parts = with_progress(stored, "Checking text")
    for part, (line, subject, text) in zip(parts, shown, strict=True):
        if graph.mask.has_seen_any and (found := _secret_kinds(part, graph.mask)):
            message = f"It seems to contain {listing(found)}, which every read hands to the model."
            fix = "Revoke it, then remove it with memkit.redact, and from backups and git history."
            severity = "error" if KNOWN_FORMATS.intersection(found) else "warning"
            yield Finding("likely-secret", severity, line, subject, message, fix)
        yield from _odd_characters(line, subject, text)
    yield from _personal_data(shown)


def of_the_file(graph: Graph, token_budget: int, has_secrets: bool) -> Iterator[Finding]:
    """Yield the findings about who can read the file, and what reading all of it costs."""
    if has_secrets:
        yield from _permissions(graph)
    if total_tokens(graph) > token_budget:
        message = f"read_graph costs an estimated {total_tokens(graph):,} tokens; "
        message += f"the budget is {token_budget:,}."
        fix = "Have the agent search instead, or prune: memkit.plot_tokens shows where they go."
        yield Finding("token-budget", "warning", None, "read_graph", message, fix)


def _texts(graph: Graph) -> Iterator[tuple[int | None, str, str]]:
    """Yield the line, subject and text of each record, and of each piece of unread text."""
    for e in graph.entity_records:
        extra = [to_json(e.extra)] if e.extra else []
        yield e.line, e.name, "\n".join((e.name, e.entity_type, *e.observations, *extra))
    for r in graph.relation_records:
        subject = arrow(r.source, r.relation_type, r.target)
        yield r.line, subject, f"{subject}\n{to_json(r.extra)}" if r.extra else subject
    yield from ((r.line, "a foreign record", to_json(r.fields)) for r in graph.foreign)
    for note in graph.note_records:
        if note.unread:
            printable = _HIDDEN.sub("", SURROGATE.sub("", note.text))
            yield note.line, f"line {note.line}", printable


def _secret_kinds(part: Part, mask: Masker) -> list[str]:
    """One name for each secret: the most specific kind comes first."""
    kinds: dict[tuple[str, int], str] = {}
    for text, key in texts_in(part) + [(text, "") for text in named_values(part)]:
        for kind, start, _ in mask.spans(text, key):
            kinds.setdefault((text, start), kind)
    return [kind for kind in dict.fromkeys(kinds.values()) if kind != RECURRENCE]


def _personal_data(places: list[tuple[int | None, str, str]]) -> Iterator[Finding]:
    for line, subject, text in places:
        if kinds := list(dict.fromkeys(kind for kind, _, _ in personal_data_in(text))):
            message = f"It contains {' and '.join(kinds)}."
            fix = "Before you share or commit the file, replace it with memkit.redact."
            yield Finding("personal-data", "info", line, subject, message, fix)


def _odd_characters(line: int | None, subject: str, text: str) -> Iterator[Finding]:
    if not text.isascii() and (garbled := _garbled(text)):
        stored, likely = _from_first_difference(*next(iter(garbled.items())))
        message = (
            f"UTF-8 was read as Windows-1252 and stored so, in {count(len(garbled), 'text')}. "
            f"{quoted(stored)} is likely to be {quoted(likely)}."
        )
        fix = "Correct it with memkit.reword, and the encoding of the program that wrote it."
        yield Finding("garbled-text", "warning", line, subject, message, fix)
        # Do not report the control characters of garbled text a second time.
        text = "\n".join(garbled.get(part, part) for part in text.split("\n"))
    if _HIDDEN.search(text):
        hidden = dict.fromkeys(_HIDDEN.findall(_PROPER_USE.sub("", text)))
        harmless = _DIRECTION_MARKS if _RIGHT_TO_LEFT.search(text) else set()
        if names := [_named(character) for character in hidden if character not in harmless]:
            message = f"A model reads characters here that you cannot see: {listing(names, 3)}."
            fix = "Find out who wrote it, and store it again without them."
            yield Finding("hidden-characters", "warning", line, subject, message, fix)
    if not text.isascii() and SURROGATE.search(text):
        message = (
            f"{quoted(subject)} contains half an emoji, which makes some clients reject a reply."
        )
        fix = "Store the text again, whole or without it."
        yield Finding("broken-character", "warning", line, subject, message, fix)


def _garbled(text: str) -> dict[str, str]:
    """Map each line that was decoded wrongly to what it was before."""
    if not _STARTS_OF_UTF8.search(text):
        return {}
    lines = {line: ftfy.fix_encoding(line, fix_c1_controls=False) for line in text.split("\n")}
    return {line: fixed for line, fixed in lines.items() if fixed != line}


def _from_first_difference(stored: str, likely: str) -> tuple[str, str]:
    """Drop most of what two texts start with, so that short quotations show where they differ."""
    pairs = enumerate(zip(stored, likely, strict=False))
    start = next((index for index, (a, b) in pairs if a != b), 0) - _CONTEXT_CHARACTERS
    return (f"…{stored[start:]}", f"…{likely[start:]}") if start > 0 else (stored, likely)


def _named(character: str) -> str:
    return f"U+{ord(character):04X} {unicodedata.name(character, 'control').lower()}"


def _permissions(graph: Graph) -> Iterator[Finding]:
    origin = graph.source.origin
    if os.name != "posix" or origin is None or not origin.path.is_file():
        return
    mode = stat.S_IMODE(origin.path.stat().st_mode)
    if mode & (stat.S_IRGRP | stat.S_IROTH):
        message = f"It seems to hold a secret, and its mode, {mode:04o}, lets other users read it."
        why = "" if graph.source.store else ": some releases reset the file's mode"
        fix = f"chmod 600 the file, and 700 its folder{why}."
        yield Finding("readable-by-others", "warning", None, origin.path.name, message, fix)
