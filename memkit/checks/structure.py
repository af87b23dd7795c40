"""Damaged lines, undefined names, repeats, and empty or isolated entities."""

from collections import Counter
from collections.abc import Iterator

from memkit.checks.finding import REPAIR, Finding
from memkit.files.encodings import BAD_BYTES, REMEDY
from memkit.graph.graph import RESOLVE, Graph
from memkit.graph.joining import has_idle_repeats
from memkit.graph.lookalikes import intended_entities
from memkit.graph.records import Note
from memkit.text.wording import arrow, count, listing, quoted, quoted_listing

_RETURN = "It may be a return to an earlier fact. If not, memkit.review proposes to drop it."
_FLAWS = {"missing-field", "wrong-type", "repeated-key", "dropped-value", "loose-syntax"}


def findings(graph: Graph) -> Iterator[Finding]:
    graph = graph.masked
    yield from filter(None, (_from_note(note, graph) for note in graph.note_records))
    yield from _undefined_endpoints(graph)
    yield from _repeats(graph)
    yield from _bare_entities(graph)


def _from_note(note: Note, graph: Graph) -> Finding | None:
    place = f"line {note.line}" if note.line else "a record"
    quotation = f"{note.message} It reads {quoted(note.text, 100)}."
    set_aside = "memkit.save keeps it in a .rejected file; mend it by hand if it matters."
    if note.code == "conflict-marker":
        set_aside = RESOLVE
    if note.code == "merge-conflict":
        fix = "Decide which side is right, and edit the graph if need be."
        return Finding("merge-conflict", "warning", None, "the merge", note.message, fix)
    if note.message == BAD_BYTES and graph.source.raw is not None:
        message = f"It has bytes that cannot be decoded. It reads {quoted(note.text, 100)}."
        return Finding("damaged-line", "error", note.line, place, message, REMEDY)
    if graph.source.raw is None:
        # The graph differs from its file, and the file that `save` writes will be clean.
        unread = Finding("set-aside", "info", note.line, place, quotation, set_aside)
        return unread if note.unread else None
    if note.unread:
        severity = "warning" if note.code == "comment" else "error"
        return Finding("damaged-line", severity, note.line, place, quotation, set_aside)
    if note.code in _FLAWS:
        return Finding("flawed-record", "warning", note.line, place, quotation, REPAIR)
    if note.code == "foreign-record":
        return None
    if note.harmless:
        fix = "Put the entity's name in the relation."
        return Finding("flawed-record", "warning", note.line, place, note.message, fix)
    fix = "memkit.save writes the reference format."
    return Finding("other-format", "info", note.line, place, note.message, fix)


def _undefined_endpoints(graph: Graph) -> Iterator[Finding]:
    intended = intended_entities(graph)
    for name in graph.undefined:
        rows = graph.relation_rows[name]
        message = f"No entity is named {quoted(name)}, which is in {count(len(rows), 'relation')}."
        fix = "Create the entity, or delete its relations."
        if name in intended:
            message += f" It probably means {quoted(intended[name])}."
            fix = f"memkit.rename(graph, {name!r}, {intended[name]!r})"
        line = graph.relation_records[rows[0]].line
        yield Finding("undefined-endpoint", "warning", line, name, message, fix)


def _repeats(graph: Graph) -> Iterator[Finding]:
    for name, rows in graph.repeated_rows.items():
        lines = [graph.entity_records[row].line for row in graph.rows_named(name)]
        where = f" (lines {listing(list(map(str, lines)))})" if all(lines) else ""
        message = (
            f"{len(rows) + 1} entities are named {quoted(name)}{where}. "
            "Observations are only ever added to, or deleted from, the first."
        )
        yield Finding("repeated-name", "warning", lines[1], name, message, REPAIR)
    copies = Counter(relation.triple() for relation in graph.relation_records)
    last_lines = {r.triple(): r.line for r in graph.relation_records if copies[r.triple()] > 1}
    for fact, line in last_lines.items():
        subject = arrow(fact.source, fact.relation_type, fact.target)
        message = f"This relation is stored {copies[fact]} times."
        yield Finding("repeated-relation", "warning", line, subject, message, REPAIR)
    for entity in graph.entity_records:
        if len(set(entity.observations)) < len(entity.observations):
            texts = [text for text, times in Counter(entity.observations).items() if times > 1]
            message = f"Stored more than once: {quoted_listing(texts, 2)}."
            fix = REPAIR if has_idle_repeats(entity.observations) else _RETURN
            yield Finding("repeated-observation", "warning", entity.line, entity.name, message, fix)


def _bare_entities(graph: Graph) -> Iterator[Finding]:
    for entity in graph.entity_records:
        if not graph.observations_of(entity.name):
            message = f"{quoted(entity.name)} has no observations."
            fix = "Add what is known about it, or delete it."
            yield Finding("empty-entity", "info", entity.line, entity.name, message, fix)
    if names := graph.isolated:
        yield Finding(
            "isolated-entities",
            "info",
            None,
            count(len(names), "entity"),
            f"Without any relation: {len(names):,} of {count(len(graph.first_row), 'entity')}, "
            f"namely {quoted_listing(names, 3)}.",
            "None needed, if searching is enough to find them.",
        )
