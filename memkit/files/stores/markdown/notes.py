"""One note as a name, a type, fields, observations and links."""

import re
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import PurePosixPath
from typing import NamedTuple

from memkit.files.stores.markdown.blocks import WIKI_LINK, Block, Link
from memkit.files.stores.markdown.front_matter import FrontMatter
from memkit.graph.records import DETAILS, ENTITY_KEYS, Json
from memkit.graph.source import HEADING_MARK, INDEX, INDEX_TYPE
from memkit.text.dates import date_in_fields, date_in_text

# basic-memory's `works_at [[Mill]] (since May)` and `"based on" [[Interview]]`.
_TYPED_LINK = re.compile(
    r"""(?:(?P<word>[^\W\d][\w-]*)|(?P<quote>["'])(?P<words>[^"'\n]+)(?P=quote)) +"""
    r"\[\[(?P<target>[^\[\]\n]+)\]\](?P<context> +\(.*\))?"
)
# These headings say only what kind of line follows.
_STRUCTURAL = {"Observations", "Relations"}
# A longer heading is said once, and not in front of every line.
_LONGEST_HEADING = 200
_LEAD_IN_LEVEL = 7
# Claude Code's index, and the files of a Cline memory bank.
_KNOWN_FILES = {
    *(INDEX, "projectbrief.md", "productContext.md", "activeContext.md"),
    *("systemPatterns.md", "techContext.md"),
}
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
        entity_type or (INDEX_TYPE if file == INDEX else "note"),
        extra_fields(fields),
        is_marked=file in _KNOWN_FILES
        or bool(entity_type or {"name", "permalink"} & set(top.fields)),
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
    is_used = True

    def close(level: int) -> None:
        nonlocal is_used
        if above and above[-1].level >= level and not is_used:
            # Nothing stands under this heading, so it is said by itself.
            _add_observation(note, above[:-1], above[-1])
            is_used = True
        above[:] = [heading for heading in above if heading.level < level]

    for block, following in zip_longest(body, body[1:]):
        if _add_links(note, block):
            continue
        level = block.level or (_LEAD_IN_LEVEL if _is_lead_in(block, following) else 0)
        if level or block.kind in ("paragraph", "rule"):
            close(level or _LEAD_IN_LEVEL)
        if block.kind == "rule" or not block.text or (level and block.text in _STRUCTURAL):
            continue
        is_used = not level or len(block.text) > _LONGEST_HEADING
        if is_used:
            _add_observation(note, above, block)
        else:
            above.append(block._replace(level=level))
        if block.kind == "other":
            close(_LEAD_IN_LEVEL)
    close(0)


def _add_links(note: ParsedNote, block: Block) -> bool:
    """Tell whether the block is a typed link and no more, so that a relation says all of it."""
    typed = _TYPED_LINK.fullmatch(block.text) if block.kind == "item" and block.links else None
    if not typed:
        note.links += block.links
        return False
    first, *others = block.links
    note.links += [first._replace(relation_type=typed["word"] or typed["words"]), *others]
    # An alias or an anchor is in no relation, and neither is a path that leads to no note.
    return not typed["context"] and not re.search(r"[|#/]|\.\w+\Z", typed["target"])


def _is_lead_in(block: Block, following: Block | None) -> bool:
    """A line such as "Never commit:" heads the list, code or table that follows it."""
    if block.kind != "paragraph" or following is None or following.kind not in ("item", "other"):
        return False
    return "\n" not in block.text and block.text.rstrip("*_").endswith((":", "："))


def _add_observation(note: ParsedNote, headings: list[Block], block: Block) -> None:
    text = " ".join(heading.text + HEADING_MARK for heading in headings)
    if headings:
        # Code and tables are only valid at the start of a line.
        text += "\n" if block.kind == "other" else " "
    text += block.text
    details = {}
    # `timeline` would miss a date behind a heading, and put the note's date before the line's.
    date = next(filter(None, (date_in_text(b.text) for b in [block, *reversed(headings)])), None)
    if date and date != (date_in_fields(note.fields, or_updated=False) or date_in_text(text)):
        details["created"] = date.isoformat()
    note.observations.append(Observation(text, block.line, details))


def _with_title_as_text(body: list[Block], name: str) -> list[Block]:
    """A title is above everything, so it is said once, or not at all if the name says it."""
    headings = [block for block in body if block.kind == "heading"]
    if not headings or any(other.level <= headings[0].level for other in headings[1:]):
        return body
    title = headings[0]
    if title.level > 1:
        return body
    text = "" if _words(title.text) == _words(name) else title.text
    return [b._replace(kind="paragraph", text=text, level=0) if b is title else b for b in body]


def _words(text: str) -> list[str]:
    return re.split(r"[\s_-]+", text.casefold())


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
