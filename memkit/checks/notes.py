"""What is wrong with Markdown notes. The subject of each finding is a file, with a line in it."""

import posixpath
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from memkit.checks.finding import Family, Finding
from memkit.graph.graph import Graph
from memkit.graph.loading import files_by_name, reached_from
from memkit.graph.lookalikes import intended_entities
from memkit.graph.records import Entity, EntityFact, ObservationFact
from memkit.graph.source import HEADING_MARK, Place, Places
from memkit.text.wording import count, quoted

# A few more lines then pass the limit.
_NEARLY_FULL = 0.9
_READING_NOTES = {
    "conflict-marker": ("error", "Keep the side that is right, and delete the markers."),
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
    yield from _limits(graph, places)
    if places.is_folder:
        yield from _dead_links(graph, places)
        yield from _unindexed(graph, places)
    for entity, place in zip(graph.entity_records, _of_entities(graph, places), strict=True):
        if place and not entity.observations and not graph.degree(entity.name):
            fix = "Write what is known, or delete the note."
            yield Finding("empty-entity", "info", None, place.file, "It has no text.", fix)


def _limits(graph: Graph, places: Places) -> Iterator[Finding]:
    agent = places.agent
    for file in files_by_name(graph).values():
        if not (limit := agent.limit_of(file)) or not (size := places.sizes.get(file)):
            continue
        is_index = agent.is_index(file)
        fix = "Shorten it, or move what is seldom needed to another note."
        if is_index:
            fix = "Keep one short line for each note, and move the details into the notes."
        elif not limit.cuts:
            fix = "Join or remove entries, or raise the limit in the agent's settings."
        if cut := size.cut:
            message = (
                f"Only {limit} of it are loaded, so a conversation starts without "
                f"{count(len(cut), 'line')}, from here to line {cut[-1]}."
            )
            # The other agents' limits are defaults, which the owner may have raised.
            code, level = ("index-too-long", "error") if is_index else ("note-too-long", "warning")
            yield Finding(code, level, cut.start, file, message, fix)
        elif size.fullness and size.fullness >= _NEARLY_FULL:
            then = "some of it is not loaded" if limit.cuts else "new entries are refused"
            message = f"It is at {size.fullness:.0%} of its limit of {limit}. Past that, {then}."
            code = "note-too-long" if size.fullness > 1 else "near-limit"
            yield Finding(code, "warning", None, file, message, fix)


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
            agent = places.agent
            if agent.links_ahead and not agent.is_index(file) and name not in intended:
                ahead = f"{message} The agent may link to a note that it has yet to write."
                yield Finding("dead-link", "info", line, file, ahead, fix)
            else:
                yield Finding("dead-link", "warning", line, file, message, fix)


def _unindexed(graph: Graph, places: Places) -> Iterator[Finding]:
    """Hold each index to the notes beside it and below it."""
    files = files_by_name(graph)
    indexes = [name for name, file in files.items() if places.agent.is_index(file)]
    for index in indexes if places.has_index else ():
        before = reached_from(graph, places, [index], whole=True)
        folder = files[index].removesuffix(posixpath.basename(files[index]))
        for name, file in files.items():
            if name == index or before.get(name) == index or not file.startswith(folder):
                continue
            fix = (
                f"Give it a line in {graph.mask(files[index])}, or delete it if it is out of date."
            )
            if name in before:
                via = quoted(graph.mask(files[before[name]]), 100)
                severity, outcome = "info", f"The agent can reach it through {via}."
            else:
                severity, outcome = "warning", "The agent may never open it."
            message = f"{graph.mask(files[index])} never mentions it. {outcome}"
            yield Finding("unindexed-note", severity, None, file, message, fix)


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
