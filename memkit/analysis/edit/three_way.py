"""Merging two versions of a memory that have a common ancestor.

git merges lines, but one line holds all the observations of an entity. Here the unit is the fact:
an entity, an observation or a relation, each with its fields. An entity's type is one of its
fields. The rule for a fact, and for each field of a fact, is that a side which changed it wins over
a side which did not.

Both sides may change one thing in different ways. That is a conflict, and no data is given up:

- What one side deleted and the other added to stays as the second side has it, with its relations.
- Of two new values, the one that sorts first wins, and the other goes into `mergedFrom`. So the
  result does not depend on which side is called ours, which a rebase turns round.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from msgspec import structs

from memkit.analysis.edit.joining import join_fields, join_repeated_names, join_repeated_relations
from memkit.graph.contents import Contents
from memkit.graph.records import (
    MERGED_FROM,
    Entity,
    Fact,
    Json,
    Note,
    Relation,
    as_stored,
    names_in,
)
from memkit.text.jsontext import comparable, to_json
from memkit.text.words import arrow, quoted

CONFLICT = "merge-conflict"

Facts = dict[Fact, Json]
_ABSENT: Any = object()


def merge_versions(base: Contents, ours: Contents, theirs: Contents) -> Contents:
    """Merge the two sides. Each conflict becomes a note, and the result keeps our file."""
    conflicts: list[str] = []
    if theirs.content() == base.content():
        records = ours.records()
    elif ours.content() == base.content():
        records = [structs.replace(record, line=None) for record in theirs.records()]
    else:
        sides = [
            _facts_of(side) | _lost_to_damage(side, base, conflicts) for side in (ours, theirs)
        ]
        records = list(
            _records(_merge_facts(_facts_of(base), sides, conflicts), base, ours, theirs)
        )
    merged = ours.changed(
        (record for record in records if isinstance(record, Entity)),
        (record for record in records if isinstance(record, Relation)),
    )
    return _with_other_text(merged, base, theirs, conflicts)


def conflicts_in(contents: Contents) -> list[str]:
    return [note.message for note in contents.notes if note.code == CONFLICT]


def _facts_of(contents: Contents) -> Facts:
    facts: Facts = {}
    for entity in join_repeated_names(contents):
        entity_type = {"entityType": entity.entity_type} if entity.entity_type else {}
        facts[entity.name,] = entity_type | entity.own_extra()
        facts |= {(entity.name, text): fields for text, fields in entity.described_observations()}
    return facts | {r.triple(): r.extra or {} for r in join_repeated_relations(contents.relations)}


def _lost_to_damage(side: Contents, base: Contents, conflicts: list[str]) -> Facts:
    """Find what a side lacks because its file is damaged. Nobody meant to delete that."""
    known = set(base.other_text())
    damage = [note for note in side.notes if note.code == "damaged" and note.text not in known]
    if not damage:
        return {}
    present, last_line = side.facts(), max((r.line or 0 for r in side.records()), default=0)
    lost: list[Entity | Relation] = []
    file_was_cut = False
    for record in base.records():
        line, identity = to_json(as_stored(record)), _identity(record)
        if identity in present:
            file_was_cut = False
            continue
        remains = [
            note
            for note in damage
            if line.startswith(note.text) or all(to_json(part) in note.text for part in identity)
        ]
        file_was_cut |= any((note.line or 0) >= last_line for note in remains)
        if remains or file_was_cut:
            lost.append(record)
            conflicts.append(f"{_described(identity)} is damaged on one side. It was kept.")
    entities = tuple(record for record in lost if isinstance(record, Entity))
    return _facts_of(Contents(entities, tuple(r for r in lost if isinstance(r, Relation))))


def _merge_facts(base: Facts, sides: list[Facts], conflicts: list[str]) -> Facts:
    ours, theirs = sides
    contested = _contested(base, ours, theirs) | _contested(base, theirs, ours)
    conflicts += [
        f"{_described((name,))} was deleted on one side and added to on the other. It was kept."
        for name in sorted(contested)
    ]
    merged: Facts = {}
    for fact in ours | theirs:
        fields = ours[fact] if fact in ours else theirs[fact]
        if fact in ours and fact in theirs:
            merged[fact] = _merge_fields(fact, base.get(fact, {}), fields, theirs[fact], conflicts)
        elif fact not in base or _goes_with(contested, fact, base, sides):
            merged[fact] = fields
        elif _has_gained(base[fact], fields):
            conflicts.append(
                f"{_described(fact)} was deleted on one side and changed on the other. It was kept."
            )
            merged[fact] = fields
    return merged


def _contested(base: Facts, deleter: Facts, other: Facts) -> set[str]:
    """Name the entities that one side deleted and the other side added to."""
    return {
        name
        for fact, fields in other.items()
        if fact not in base or _has_gained(base[fact], fields)
        for name in names_in(fact)
        if (name,) in base and (name,) in other and (name,) not in deleter
    }


def _goes_with(contested: set[str], fact: Fact, base: Facts, sides: list[Facts]) -> bool:
    """Tell whether a fact was only deleted along with entities that are kept after all."""
    deleter = next(side for side in sides if fact not in side)
    deleted = {name for name in names_in(fact) if (name,) in base and (name,) not in deleter}
    return bool(deleted) and deleted <= contested


def _has_gained(before: Json, after: Json) -> bool:
    return any(_differ(before.get(key, _ABSENT), value) for key, value in after.items())


def _differ(one: object, other: object) -> bool:
    return bool(comparable(one) != comparable(other))


def _merge_fields(fact: Fact, base: Json, ours: Json, theirs: Json, conflicts: list[str]) -> Json:
    merged: Json = {}
    overruled: list[Json] = []
    for key in ours | theirs:
        was = base.get(key, _ABSENT)
        changes = [v for side in (ours, theirs) if _differ(v := side.get(key, _ABSENT), was)]
        winner, *losers = sorted(changes, key=_sorting_key) or [was]
        if winner is not _ABSENT:
            merged[key] = winner
        for loser in (loser for loser in losers if _differ(loser, winner)):
            if loser is not _ABSENT:
                overruled.append({key: loser})
            if key != MERGED_FROM:
                conflicts.append(_two_values(fact, key, winner, loser))
    return join_fields([merged, *overruled]) if overruled else merged


def _sorting_key(value: object) -> tuple[bool, str]:
    return (True, "") if value is _ABSENT else (False, to_json(value))


def _two_values(fact: Fact, key: str, winner: object, loser: object) -> str:
    field = "type" if key == "entityType" else f"field {quoted(key)}"
    if loser is _ABSENT:
        return f"{_described(fact)} lost its {field} on one side, and the other changed it."
    first, second = (quoted(v if isinstance(v, str) else to_json(v)) for v in (winner, loser))
    return (
        f"{_described(fact)} has two new values for its {field}. "
        f"It got {first}, and {second} is in its {MERGED_FROM}."
    )


def _records(
    facts: Facts, base: Contents, ours: Contents, theirs: Contents
) -> Iterator[Entity | Relation]:
    """Make records of the facts. Ours keep their lines, and their repeats if nothing changed."""
    texts = defaultdict(list)
    for fact, fields in facts.items():
        if len(fact) == 2:
            texts[fact[0]].append((fact[1], fields))
    base_groups, our_groups, their_groups = map(_by_identity, (base, ours, theirs))
    for fact, fields in facts.items():
        if len(fact) == 2:
            continue
        own = our_groups.get(fact, [])
        if own and _content(their_groups.get(fact, [])) == _content(base_groups.get(fact, [])):
            yield from own
            continue
        line, extra = own[0].line if own else None, dict(fields)
        if len(fact) == 3:
            yield Relation(fact[0], fact[1], fact[2], line, extra or None)
        else:
            entity = Entity(fact[0], extra.pop("entityType", ""), (), line, extra or None)
            yield entity.with_observations(texts[fact[0]])


def _with_other_text(
    merged: Contents, base: Contents, theirs: Contents, conflicts: list[str]
) -> Contents:
    """Foreign records and unread text come and go whole."""
    before, our_texts = set(base.other_text()), set(merged.other_text())
    deleted, known = before - set(theirs.other_text()), before | our_texts
    foreign = [record for record in merged.foreign if to_json(record.fields) not in deleted]
    foreign += [record for record in theirs.foreign if to_json(record.fields) not in known]
    notes = [note for note in merged.notes if note.text not in deleted and note.code != CONFLICT]
    notes += [note for note in theirs.notes if note.unread and note.text not in known]
    notes += [Note(None, CONFLICT, message) for message in dict.fromkeys(conflicts)]
    return replace(merged, foreign=tuple(foreign), notes=tuple(notes))


def _by_identity(contents: Contents) -> dict[Fact, list[Entity | Relation]]:
    groups = defaultdict(list)
    for record in contents.records():
        groups[_identity(record)].append(record)
    return groups


def _identity(record: Entity | Relation) -> Fact:
    return (record.name,) if isinstance(record, Entity) else record.triple()


def _content(records: Iterable[Entity | Relation]) -> list[object]:
    return [record.content() for record in records]


def _described(fact: Fact) -> str:
    if len(fact) == 3:
        return f"The relation {quoted(arrow(fact[0], fact[2], fact[1]), 120)}"
    owner = f"entity {quoted(fact[0])}"
    return f"The {owner}" if len(fact) == 1 else f"The observation {quoted(fact[1])} of the {owner}"
