"""What is wrong with Markdown notes. The subject of each finding is a file, with a line in it."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from msgspec.structs import replace

from memkit.checks.finding import Family, Finding
from memkit.graph.graph import Graph
from memkit.graph.lookalikes import intended_entities
from memkit.graph.records import Entity, EntityFact, ObservationFact
from memkit.graph.source import HEADING_MARK, INDEX, INDEX_BYTES, INDEX_LINES, Place, Places
from memkit.text.wording import count, quoted

_READING_NOTES = {
    "unread-note": ("warning", "Put a readable copy in its place, if it belongs to the memory."),
    "front-matter": ("warning", "Mend the YAML. A value with a colon in it needs quotes."),
    "encoding": ("warning", "Save the note as UTF-8."),
    "plain-markdown": ("info", "None needed, if these are the notes that you meant."),
    "other-files": ("info", "None needed, unless they belong to the memory."),
}
# The usual advice for these is to call a function that writes, and notes are never written.
_FIXES = {
    "likely-secret": "Revoke it, then delete it from the note, and from backups and git history.",
    "personal-data": "Delete it from the note before you share or commit the folder.",
    "garbled-text": "Correct the note, and the encoding of the program that wrote it.",
    "name-variants": "If they are about one thing, join the notes.",
    "similar-names": "If they are about one thing, join the notes.",
    "type-variants": "Settle on one spelling.",
    "relation-type-variants": "Settle on one spelling.",
}


def findings(
    graph: Graph, places: Places, about_entities: Sequence[Family], about_texts: Sequence[Family]
) -> Iterator[Finding]:
    """Yield the notes' own findings, then those of the families that suit any memory."""
    for found in (*_own(graph, places), *_general(graph, places, about_entities, about_texts)):
        yield found._replace(subject=graph.mask(found.subject))


def _own(graph: Graph, places: Places) -> Iterator[Finding]:
    for note in graph.masked.note_records:
        if note.code in _READING_NOTES:
            severity, fix = _READING_NOTES[note.code]
            subject = note.text or graph.source.name
            message = note.message.removeprefix(f"{note.text}: ")
            yield Finding(note.code, severity, note.line, subject, message, fix)
    if lines := places.unloaded:
        message = (
            f"Claude Code loads only the first {INDEX_LINES} lines or {INDEX_BYTES // 1000} KB, so "
            f"a conversation starts without the last {count(len(lines), 'line')}, from here on."
        )
        fix = "Keep one short line for each note, and move the details into the notes."
        yield Finding("index-too-long", "error", lines.start, INDEX, message, fix)
    if places.is_folder:
        yield from _dead_links(graph, places)
        yield from _unindexed(graph, places)
    for entity, place in zip(graph.entity_records, _of_entities(graph, places), strict=True):
        if place and not entity.observations and not graph.degree(entity.name):
            fix = "Write what is known, or delete the note."
            yield Finding("empty-entity", "info", None, place.file, "It has no text.", fix)


def _dead_links(graph: Graph, places: Places) -> Iterator[Finding]:
    intended = intended_entities(graph)
    for relation in graph.relation_records:
        if (name := relation.target) in graph.first_row:
            continue
        message = f"It links to {graph.quoted(name, 100)}, and the folder has no such note."
        if name in intended:
            message += f" It probably means {graph.quoted(intended[name], 100)}."
        fix = "Write that note, or correct or remove the link."
        for file, line in dict.fromkeys(places.by_fact.get(relation.triple(), ())):
            yield Finding("dead-link", "warning", line, file, message, fix)


def _unindexed(graph: Graph, places: Places) -> Iterator[Finding]:
    """A link counts as a mention, and so does the name of the note's file or folder in the text."""
    files = zip(graph.entity_records, _of_entities(graph, places), strict=True)
    file_of = {entity.name: place.file for entity, place in files if place}
    index = next((name for name, file in file_of.items() if file == INDEX), None)
    if not places.has_index or index is None:
        return
    text = unicodedata.normalize("NFC", "\n".join(graph.observations_of(index))).casefold()
    linked = {index, *(r.target for r in graph.relation_records if r.source == index)}
    linked_from = {r.target: r.source for r in graph.relation_records if r.source in linked}
    for name, file in file_of.items():
        if name in linked or _mentions(text, PurePosixPath(file.casefold())):
            continue
        fix = f"Give it a line in {INDEX}, or delete it if it is out of date."
        if name in linked_from:
            via = quoted(graph.mask(file_of.get(linked_from[name], linked_from[name])), 100)
            severity, outcome = "info", f"The agent can reach it through {via}."
        else:
            severity, outcome = "warning", "The agent may never open it."
        message = f"{INDEX} never mentions it. {outcome}"
        yield Finding("unindexed-note", severity, None, file, message, fix)


def _mentions(text: str, file: PurePosixPath) -> bool:
    # A stem such as "testing" may be just a word, and one such as "user_role" is not.
    names = [file.stem if re.search(r"[-_]", file.stem) else file.name, f"`{file.stem}`"]
    patterns = [rf"{re.escape(name)}(?![\w-])" for name in names if name in text]
    if (folder := f"{file.parent}/") in text and file.parent.name:
        patterns.append(rf"{re.escape(folder)}(?![\w.-])")
    return any(re.search(rf"(?<![\w-]){pattern}", text, re.ASCII) for pattern in patterns)


def _general(
    graph: Graph, places: Places, about_entities: Sequence[Family], about_texts: Sequence[Family]
) -> Iterator[Finding]:
    """Run the families on records whose `line` is a key to their place."""
    at: list[Place | None] = []

    def key(place: Place | None) -> int:
        at.append(place)
        return len(at) - 1

    located = zip(graph.entity_records, _of_entities(graph, places), strict=True)
    entities = [replace(entity, line=key(place)) for entity, place in located]
    of_relations = places.of(relation.triple() for relation in graph.relation_records)
    relations = tuple(
        replace(r, line=key(place))
        for r, place in zip(graph.relation_records, of_relations, strict=True)
    )
    # With a record for each observation, a finding gets that observation's line.
    facts = [ObservationFact(e.name, text) for e in entities for text in e.observations]
    apart = [replace(e, observations=(), extra=_fields_to_check(e)) for e in entities]
    apart += [
        Entity("", "", (fact.text,), key(place))
        for fact, place in zip(facts, places.of(facts), strict=True)
    ]
    by_line = Graph(tuple(apart), relations)
    # A heading such as "Status: open" starts many lines, and they are not values of one label.
    entities = [
        replace(e, observations=tuple(t for t in e.observations if HEADING_MARK not in t))
        for e in entities
    ]
    by_note = Graph(tuple(entities), relations).masked_by(graph.mask)
    for found in (
        *(each for family in about_entities for each in family(by_note)),
        *(each for family in about_texts for each in family(by_line)),
    ):
        place = None if found.line is None else at[found.line]
        yield found._replace(
            line=place.line if place else None,
            subject=place.file if place else found.subject or graph.source.name,
            fix=_FIXES.get(found.code, found.fix),
        )


def _fields_to_check(entity: Entity) -> dict[str, object] | None:
    """Skip the description, which is an observation too."""
    return {k: v for k, v in entity.own_extra().items() if v not in entity.observations} or None


def _of_entities(graph: Graph, places: Places) -> list[Place | None]:
    return places.of(EntityFact(entity.name) for entity in graph.entity_records)
