"""A note that `memkit.export` wrote, in any release, and whatever was added to it by hand."""

import re

from memkit.files.stores.markdown.blocks import Block, Link
from memkit.files.stores.markdown.front_matter import FrontMatter
from memkit.files.stores.markdown.notes import Observation, ParsedNote, add_body, extra_fields

UNDEFINED = "No entity has this name."
_RELATION = re.compile(r"(?:(.*) )?([→←]) \[\[([^\[\]]+)\]\]")
_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])|&#([0-9]{1,5});|&(amp|lt|gt);")
_NAMED = {"amp": "&", "lt": "<", "gt": ">"}


def is_exported(top: FrontMatter, body: list[Block]) -> bool:
    return top.fields.get("source") == "memkit" and bool(body) and body[0].level == 1


def exported_note(file: str, top: FrontMatter, body: list[Block]) -> ParsedNote:
    title, *rest = body
    fields = {key: value for key, value in top.fields.items() if key not in ("source", "checksum")}
    note = ParsedNote(file, _unescaped(title.text), "note", extra_fields(fields), is_exported=True)
    note.observations += [Observation(text, line, {}) for line, text in top.leftovers.items()]
    if rest and rest[0].text == UNDEFINED:
        note.entity_type, rest = None, rest[1:]
    elif rest and rest[0].text.startswith("Type:") and "\n" not in rest[0].text:
        note.entity_type, rest = _unescaped(rest[0].text.removeprefix("Type:").strip()), rest[1:]
    section, added = "", []
    for block in rest:
        section = block.text if block.kind == "heading" else section
        if block.kind == "item" and section == "Observations":
            note.observations.append(Observation(_unescaped(block.text), block.line, {}))
            note.links += block.links
        elif block.kind == "item" and (found := _RELATION.fullmatch(block.text)):
            label, arrow, stem = found.groups("")
            # As a path, the stem cannot be mistaken for another note's name.
            target = f"{stem}.md"
            note.links.append(Link(target, block.line, False, _unescaped(label), arrow == "←"))
        else:
            added.append(block)
    add_body(note, added)
    note.observations.sort(key=lambda observation: observation.line)
    if note.entity_type is None and (note.observations or note.fields):
        note.entity_type = "note"
    return note


def _unescaped(text: str) -> str:
    """Undo the export's escapes. A Markdown parser would also replace control characters."""
    return _ESCAPE.sub(lambda m: m[1] or (chr(int(m[2])) if m[2] else _NAMED[m[3]]), text)
