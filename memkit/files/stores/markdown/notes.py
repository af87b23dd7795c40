"""One note as a name, a type, fields, observations and links."""

import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import NamedTuple

from memkit.files.stores.markdown.blocks import WIKI_LINK, Block, Link
from memkit.files.stores.markdown.front_matter import FrontMatter
from memkit.graph.places import INDEX
from memkit.graph.records import DETAILS, ENTITY_KEYS, Json
from memkit.text.dates import date_in_text
from memkit.text.terms import name_key

# basic-memory's `works_at [[Mill]] (since May)` and `"based on" [[Interview]]`.
_TYPED_LINK = re.compile(
    r"""(?:(?P<word>\w[\w-]*)|(?P<quote>["'])(?P<words>[^"'\n]+)(?P=quote)) +"""
    r"\[\[(?P<target>[^\[\]\n]+)\]\](?P<context> +\(.*\))?"
)
# These headings say only what kind of line follows.
_STRUCTURAL = {"Observations", "Relations"}
_RESERVED = {*ENTITY_KEYS, DETAILS}


class Observation(NamedTuple):
    text: str
    line: int
    details: Json


@dataclass
class ParsedNote:
    file: str
    name: str
    #: None for a note that an export wrote for a name that no entity has.
    entity_type: str | None
    fields: Json
    observations: list[Observation] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    #: Whether its front matter or its name shows that it belongs to a memory.
    is_marked: bool = True
    is_exported: bool = False


def parsed_note(file: str, lines: list[str], top: FrontMatter, body: list[Block]) -> ParsedNote:
    fields = _with_metadata_lifted(top.fields)
    name = _take(fields, "name") or _take(fields, "title")
    entity_type = _take(fields, "type")
    # In a note, `date` is when it was written. `timeline` cannot assume that of any record.
    if "date" in fields:
        fields.setdefault("created", fields["date"])
    note = ParsedNote(
        file,
        name or PurePosixPath(file).stem,
        entity_type or ("index" if file == INDEX else "note"),
        extra_fields(fields),
        is_marked=file == INDEX or bool(entity_type or {"name", "permalink"} & set(top.fields)),
    )
    texts = dict(top.leftovers)
    # The description is a note's summary, and no search looks into extra fields.
    if isinstance(description := top.fields.get("description"), str) and description.strip():
        texts.setdefault(top.key_lines["description"], description.strip())
    note.observations += [Observation(text, line, {}) for line, text in sorted(texts.items())]
    for number, line in enumerate(lines[: top.length], 1):
        note.links += [Link(target, number) for target in WIKI_LINK.findall(line)]
    add_body(note, _with_title_as_text(body, note.name))
    return note


def extra_fields(fields: Json) -> Json:
    return {f"extra.{key}" if key in _RESERVED else key: value for key, value in fields.items()}


def add_body(note: ParsedNote, body: list[Block]) -> None:
    """Open each observation with the headings above it, so that it can be understood alone."""
    above: list[Block] = []
    unused: list[Block] = []
    for block in body:
        typed = _TYPED_LINK.fullmatch(block.text) if block.kind == "item" else None
        if typed and block.links:
            relation_type = typed["word"] or typed["words"]
            note.links += [block.links[0]._replace(relation_type=relation_type), *block.links[1:]]
            if not typed["context"] and not {"|", "#"} & set(typed["target"]):
                continue
        else:
            note.links += block.links
        if block.kind == "heading":
            if unused and unused[-1].level >= block.level:
                note.observations.append(_observation(above[:-1], above[-1]))
                unused = []
            above = [heading for heading in above if heading.level < block.level]
            if block.text and block.text not in _STRUCTURAL:
                above.append(block)
                unused.append(block)
        elif block.kind != "rule" and block.text:
            note.observations.append(_observation(above, block))
            unused = []
    if unused:
        note.observations.append(_observation(above[:-1], above[-1]))


def _observation(headings: list[Block], block: Block) -> Observation:
    if not headings:
        return Observation(block.text, block.line, {})
    path = " › ".join(heading.text for heading in headings)
    # Code and tables are only valid at the start of a line.
    text = path + (" ›\n" if block.kind == "other" else " › ") + block.text
    # A date counts where it opens a text, which it no longer does behind a heading.
    date = next(filter(None, (date_in_text(b.text) for b in [block, *reversed(headings)])), None)
    is_hidden = date and date != date_in_text(text)
    return Observation(
        text, block.line, {"created": date.isoformat()} if date and is_hidden else {}
    )


def _with_title_as_text(body: list[Block], name: str) -> list[Block]:
    """A title is above everything, so it is said once, or not at all if the name says it."""
    headings = [block for block in body if block.kind == "heading"]
    if not headings or any(other.level <= headings[0].level for other in headings[1:]):
        return body
    title = headings[0]
    if title.level > 1:
        return body
    text = "" if name_key(title.text) == name_key(name) else title.text
    return [b._replace(kind="paragraph", text=text) if b is title else b for b in body]


def _with_metadata_lifted(fields: Json) -> Json:
    """Claude Code writes the type and the dates either at the top or under `metadata`."""
    nested = fields.get("metadata")
    if not isinstance(nested, dict):
        return dict(fields)
    lifted = {key: value for key, value in fields.items() if key != "metadata"}
    return lifted | {f"metadata.{k}" if k in lifted else k: value for k, value in nested.items()}


def _take(fields: Json, key: str) -> str:
    """Remove and return a field that is one piece of text, or a number."""
    return str(fields.pop(key)).strip() if type(fields.get(key)) in (str, int) else ""
