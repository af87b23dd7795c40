"""Working out the changes between two graphs, whatever their order or dialect."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import NamedTuple, TypeVar

from memkit.graph.graph import Graph
from memkit.graph.records import Fact, Json, ObservationFact, Relation, RelationFact
from memkit.text.jsontext import comparable, to_json
from memkit.text.wording import arrow, count, quoted_listing
from memkit.text.words import labelled_value

T = TypeVar("T", bound=Hashable)


class Change(NamedTuple):
    change: str
    kind: str
    subject: str
    old: str | None
    new: str | None
    note: str = ""


def entity_changes(old: Graph, new: Graph, renames: dict[str, str]) -> Iterator[Change]:
    """Yield each entity's own changes, followed by those of its observations."""
    former = {target: source for source, target in renames.items()}
    gone = [name for name in old.first_row if name not in new.first_row and name not in renames]
    for name in [*gone, *new.first_row]:
        was = former.get(name, name)
        before = [old.entity_records[row] for row in old.rows_named(was)]
        after = [new.entity_records[row] for row in new.rows_named(name)]
        if [e.content() for e in before] == [e.content() for e in after]:
            continue
        if was != name:
            yield Change("changed", "entity", name, was, name, "likely renamed")
        had, has = (Counter(e.entity_type for e in side) for side in (before, after))
        for lost, gained, _ in _differences(had, has, same_thing=lambda _: "type"):
            paired = lost is not None and gained is not None
            note = "type" if paired else "repeat" if before and after else ""
            yield Change(_verb(lost, gained), "entity", name, lost, gained, note)
        if len(before) == len(after) == 1:
            yield from _field_changes("entity", name, before[0].own_extra(), after[0].own_extra())
        had, has = Counter(old.observations_of(was)), Counter(new.observations_of(name))
        for lost, gained, note in _differences(had, has, same_thing=_label_or_wording):
            yield Change(_verb(lost, gained), "observation", name, lost, gained, note)


def relation_changes(
    old: Graph, new: Graph, renames: dict[str, str]
) -> Iterator[tuple[Change, RelationFact | None, RelationFact | None]]:
    """Yield each change with the relation before and after, unless it only follows a rename."""
    had, has = (Counter(map(Relation.triple, side.relation_records)) for side in (old, new))
    for triple in {r.triple(): None for r in old.relations_touching(renames)}:
        moved = triple.renamed(renames)
        if triple not in has and moved in has:
            had[moved] += had.pop(triple)
    for lost, gained, note in _differences(had, has, same_thing=lambda triple: triple.names):
        source, target, kind = gained or lost or ("", "", "")
        before, after = (side.relation_type if side else None for side in (lost, gained))
        subject, note = arrow(source, kind, target), "type" if lost and gained else note
        yield Change(_verb(lost, gained), "relation", subject, before, after, note), lost, gained
    extras = {r.triple(): r.extra for r in new.relation_records if r.extra}
    for r in old.relation_records:
        if r.extra and r.triple() in extras and had[r.triple()] == has[r.triple()] == 1:
            subject = arrow(r.source, r.relation_type, r.target)
            for change in _field_changes("relation", subject, r.extra, extras[r.triple()]):
                yield change, None, None


def beside_the_facts(old: Graph, new: Graph, renames: dict[str, str]) -> Iterator[str]:
    """Say what differs although no fact came or went with it: order, fields and other lines."""
    if names := old.reordered_in(new):
        yield f"Reordered the observations of {quoted_listing(names, 3)}."
    had, has = _extra_fields(old, renames), _extra_fields(new, {})
    if had != has:
        stayed = {fact.renamed(renames) for fact in old.facts()} & new.facts().keys()
        # A changed field of an entity or a relation has a row of its own.
        of_lines = (field for field in had if isinstance(field[0], ObservationFact))
        for verb, fields in {
            "Added": (field for field in has if field not in had),
            "Dropped": (field for field in had if field not in has),
            "Changed": (field for field in of_lines if has.get(field, had[field]) != had[field]),
        }.items():
            if keys := [key for fact, key in fields if fact in stayed]:
                named = quoted_listing(list(dict.fromkeys(keys)), 3)
                yield f"{verb} {count(len(keys), 'extra field')} ({named})."
    gone = set(old.other_text_missing_from(new))
    if foreign := sum(to_json(record.fields) in gone for record in old.foreign):
        yield f"Dropped {count(foreign, 'foreign record')}."
    if (foreign := len(new.foreign) - len(old.foreign) + foreign) > 0:
        yield f"Added {count(foreign, 'foreign record')}."
    if rewritten := sum(map(new.source.has_rewritten, old.other_text())):
        yield f"Redacted {count(rewritten, 'other line')} of the file."
    if unread := sum(note.unread and note.text in gone for note in old.note_records):
        yield f"Dropped {count(unread, 'piece')} of unread text."


def consequences(old: Graph, new: Graph) -> Iterator[str]:
    """Say what follows from the changes, and from saving them to the file."""
    were_undefined = set(old.undefined)
    if names := [name for name in new.undefined if name not in were_undefined]:
        yield f"Leaves {count(len(names), 'name')} undefined: {quoted_listing(names, 3)}."
    is_one_file = old.source.origin and old.source.origin == new.source.origin
    if is_one_file and not (old.source.store or old.is_in_reference_format):
        codes = dict.fromkeys(note.code for note in old.note_records if not note.harmless)
        yield f"Saving rewrites the file as plain JSONL (its notes: {', '.join(codes)})."
    elif is_one_file and new.source.is_edited and b"\r\n" in (old.source.raw or b""):
        yield "Saving changes the line ends from CRLF to LF."


def _extra_fields(graph: Graph, renames: dict[str, str]) -> dict[tuple[Fact, str], str]:
    """The value of each extra field, by the fact that it describes and its key."""
    if not any(record.extra for record in graph.records()):
        return {}
    return {
        (fact.renamed(renames), key): value
        for fact, key, value in graph.claims()
        if key is not None and key != "entityType"
    }


def _differences(
    had: Counter[T], has: Counter[T], same_thing: Callable[[T], Hashable]
) -> Iterator[tuple[T | None, T | None, str]]:
    """Yield removals and additions, paired where exactly one of each is about the same thing."""
    lost, gained = list((had - has).elements()), list((has - had).elements())
    before = _unique_by(same_thing, {item for item in lost if item not in has})
    after = _unique_by(same_thing, {item for item in gained if item not in had})
    replacements = {item: after[key] for key, item in before.items() if key in after}
    paired = Counter(replacements.values())
    for item in lost:
        yield item, replacements.pop(item, None), "repeat" if item in has else ""
    unpaired = (Counter(gained) - paired).elements()
    yield from ((None, item, "repeat" if item in had else "") for item in unpaired)


def _unique_by(key: Callable[[T], Hashable], items: Iterable[T]) -> dict[Hashable, T]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return {name: group[0] for name, group in groups.items() if len(group) == 1}


def _label_or_wording(text: str) -> Hashable:
    """Return a key that an edit keeps: the label, or else the words without punctuation."""
    labelled = labelled_value(text)
    return labelled[0] if labelled else tuple(re.findall(r"\w+", text.casefold()) or [text])


def _field_changes(kind: str, subject: str, before: Json, after: Json) -> Iterator[Change]:
    """A field that only one side has is a matter of dialect, not a change."""
    for key, value in before.items():
        if comparable(after.get(key, value)) != comparable(value):
            yield Change(
                "changed", kind, subject, to_json(value), to_json(after[key]), f"field {key}"
            )


def _verb(lost: object, gained: object) -> str:
    return "added" if lost is None else "removed" if gained is None else "changed"


def with_moves(
    changes: list[Change], old: Graph, new: Graph, new_names: Mapping[str, str]
) -> Iterator[Change]:
    """Replace the removal and the addition of each fact of a merged entity by one move."""
    moves, arrivals = {}, set()
    for name, target in new_names.items():
        for row in old.rows_named(name):
            key = "entity", name, old.entity_records[row].entity_type
            moves[key] = Change("merged", "entity", name, None, None, f"into {target}")
        for text in set(old.observations_of(name)) & set(new.observations_of(target)):
            move = Change("moved", "observation", name, text, text, f"to {target}")
            moves["observation", name, text] = move
            arrivals.add(("observation", target, text))
    triples = {r.triple() for r in new.relations_touching(set(new_names.values()))}
    for r in old.relations_touching(new_names):
        source, target, kind = moved = r.triple().renamed(new_names)
        if moved in triples:
            before, after = arrow(r.source, kind, r.target), arrow(source, kind, target)
            move = Change("moved", "relation", before, kind, kind, f"to {after}")
            moves["relation", before, kind] = move
            arrivals.add(("relation", after, kind))
    for c in changes:
        if c.change == "removed":
            yield moves.get((c.kind, c.subject, c.old or ""), c)
        elif c.change != "added" or (c.kind, c.subject, c.new) not in arrivals:
            yield c
