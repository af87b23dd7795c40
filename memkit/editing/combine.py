"""`combine`: one graph from several, or from two versions that have a common ancestor.

git merges lines, but one line holds all the observations of an entity. Here the unit is the fact:
an entity, an observation or a relation, each with its fields. An entity's type is one of its
fields. The rule for a fact, and for each field of a fact, is that a side which changed it wins over
a side which did not.

Both sides may change one thing in different ways. That is a conflict, and no data is lost:

- What one side deleted and the other added to stays as the second side has it, with its relations.
- Of two new values, the one that sorts first wins, and the other goes into `mergedFrom`. So the
  result does not depend on which side is called ours, which a rebase swaps.
- What one side deleted and the other has under a new name stays, since a rename is only inferred.

A file does not record deletions: a fact is just absent. That is evidence only if the whole file
could be read, so nothing that a damaged side lacks counts as deleted. A file that was cut between
two records shows no damage, so a mass deletion is taken for it.
"""

import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from typing import Any

from msgspec import structs

from memkit.changes.blame import is_mass_deletion
from memkit.changes.renames import likely_renames, redacted_among
from memkit.errors import MemkitWarning, UsageError
from memkit.graph.graph import Graph, require_graph
from memkit.graph.joining import (
    join_fields,
    join_repeated_names,
    join_repeated_relations,
)
from memkit.graph.records import (
    MERGED_FROM,
    Entity,
    EntityFact,
    Fact,
    Json,
    Note,
    ObservationFact,
    Relation,
    RelationFact,
    tally_by_kind,
)
from memkit.text.jsontext import comparable, to_json
from memkit.text.masking import Masker, rewritten_data
from memkit.text.wording import arrow, count, quoted, quoted_listing
from memkit.text.words import name_key

_CONFLICT = "merge-conflict"

Facts = dict[Fact, Json]
_Lines = list[tuple[str, Json]]
# The fact that stands for a whole record.
_Identity = EntityFact | RelationFact
_ABSENT: Any = object()
_ANY_NAME = "\0"
# A misspelt key leaves valid JSON. It shows as one of these notes, or as a foreign record.
_MISREAD = {"missing-field", "wrong-type", "untagged", "renamed-key", "framing"}


def combine(*graphs: Graph, base: Graph | None = None) -> Graph:
    """Make one graph of several: stranded copies of a memory, or two branches of it.

    Without `base`, the result has everything that any of them contains. With it, the two graphs are
    merged fact by fact: what either side added stays, and what either side deleted stays deleted.

    Parameters
    ----------
    *graphs : Graph
        Without `base`, entities of one name are joined as `merge` joins them, so the first wins a
        conflict. With `base` there must be two, ours and theirs.
    base : Graph, optional
        The version that both sides started from.

    Returns
    -------
    Graph
        The result, with foreign records and unread text. It remembers the first graph's file.

    Warns
    -----
    MemkitWarning
        If one side deleted what the other added to, or each gave a type or a field a new value. The
        data is kept, and `.notes` has a row with the code "merge-conflict" for each such case.

    Examples
    --------
    >>> import memkit
    >>> memkit.combine(memkit.example(), memkit.example("fixture")).entities.name.size
    69
    >>> base = memkit.example()
    >>> ours = memkit.tools.delete_entities(base, ["Tidepool"]).graph
    >>> theirs = memkit.reword(base, "Partial refunds", "Status: Open", "Status: Done")
    >>> print(memkit.diff(ours, memkit.combine(ours, theirs, base=base)))
    Changed 1 observation.
    ~ observation Partial refunds: Status: Open => Status: Done
    """
    for graph in graphs:
        require_graph(graph)
    if base is None:
        combined = _union(*graphs) if graphs else Graph()
    elif len(graphs) != 2:
        raise UsageError(f"With base=, pass two graphs, ours and theirs, not {len(graphs)}.")
    else:
        combined = merge_versions(require_graph(base), *graphs)
        if conflicts := conflicts_in(combined):
            message = f"The merge has {count(len(conflicts), 'conflict')}; see .notes."
            warnings.warn(f"{message} {conflicts[0]}", MemkitWarning, stacklevel=2)
    # `save` may replace any version of a file that went into the result.
    digests = {digest for graph in graphs for digest in graph.source.came_from()}
    return combined.with_source(digests=digests)


def merge_versions(base: Graph, ours: Graph, theirs: Graph) -> Graph:
    """Merge the two sides. Each conflict becomes a note, and the result keeps our file."""
    our_damage = damage_in(ours, [base]) or mass_deletion_in(ours, base, theirs)
    their_damage = damage_in(theirs, [base]) or mass_deletion_in(theirs, base, ours)
    conflicts = [
        f"The file is damaged on one side, {whose}: {damage}. Nothing it lacks counts as deleted."
        for whose, damage in (("ours", our_damage), ("theirs", their_damage))
        if damage
    ]
    if not conflicts and theirs.content() == base.content():
        merged = ours.changed()
    elif not conflicts and ours.content() == base.content():
        merged = with_records(ours, (structs.replace(r, line=None) for r in theirs.records()))
    else:
        was = facts_of(base)
        sides = [
            _without_deletions(facts_of(side), was) if damage else facts_of(side)
            for side, damage in ((ours, our_damage), (theirs, their_damage))
        ]
        merged = with_facts(ours, _merge_facts(was, sides, conflicts), theirs, base)

    whole = [side for side, damage in ((ours, our_damage), (theirs, their_damage)) if not damage]
    deleted = {text for side in whole for text in set(base.other_text()) - set(side.other_text())}
    merged = with_other_text(merged, theirs, deleted)
    if not whole:
        merged = with_other_text(merged, base, deleted)
    if conflicts:
        conflicts = (base.mask | ours.mask | theirs.mask).within(conflicts)
    return with_conflicts(merged, conflicts)


def damage_in(version: Graph, earlier: Sequence[Graph]) -> str | None:
    """Describe new damage in this version, if any: facts that it lacks may not be deletions."""
    known = Counter(sign for each in earlier for sign, _ in _signs_of_damage(each))
    for sign, description in _signs_of_damage(version):
        known[sign] -= 1
        if known[sign] < 0:
            return description
    missing = {fact for each in earlier for fact in each.facts()} - version.facts().keys()
    old_texts = {text for each in earlier for text in each.other_text()}
    for line, text in version.numbered_other_text():
        mentions = (all(to_json(name) in text for name in fact.names) for fact in missing)
        if text not in old_texts and any(mentions):
            return f"line {line} is no entity or relation, but seems to contain one that is missing"
    return None


def mass_deletion_in(version: Graph, base: Graph, other: Graph) -> str | None:
    """Describe a loss of many facts that `other` still has: a cut between records looks so."""
    if version.source.is_edited and version.source.came_from() & base.source.came_from() - {None}:
        return None  # it was made from the base in this program, so nothing was cut
    had, has = base.facts(), version.facts()
    if had and not has:
        return "it is empty"
    new_names = {old: rename.name for old, rename in likely_renames(base, version).items()}
    lost = (had.keys() & other.facts().keys()) - has.keys()
    lost -= redacted_among(lost, has.keys() - had.keys())
    went = tally_by_kind(fact for fact in lost if fact.renamed(new_names) not in has)
    if not is_mass_deletion(went, tally_by_kind(had)):
        return None
    amounts = ", ".join(count(number, kind) for kind, number in went.items())
    return f"it lacks {amounts}, a mass deletion (if that was meant, repeat it after the merge)"


def facts_of(graph: Graph) -> Facts:
    """Map each fact to its fields. Repeated records are joined first."""
    facts: Facts = {}
    for entity in join_repeated_names(graph):
        facts[EntityFact(entity.name)] = entity.fields()
        for text, fields in entity.described_observations():
            facts[ObservationFact(entity.name, text)] = fields
    return facts | {
        r.triple(): r.extra or {} for r in join_repeated_relations(graph.relation_records)
    }


def with_facts(ours: Graph, facts: Facts, theirs: Graph, base: Graph) -> Graph:
    """Give our version these facts.

    Records that already state them are reused, which keeps repeats and the order of keys.
    """
    by_record: dict[_Identity, Facts] = defaultdict(dict)
    for fact, fields in facts.items():
        by_record[identity_of(fact)][fact] = fields
    our_groups, their_groups, base_groups = map(_by_identity, (ours, theirs, base))
    records: list[Entity | Relation] = []
    for identity in (fact for fact in facts if not isinstance(fact, ObservationFact)):
        own, wanted = our_groups[identity], by_record[identity]
        groups = [own, [structs.replace(r, line=None) for r in their_groups[identity]]]
        versions, sides = (base_groups[identity], *groups), groups[0] + groups[1]
        texts = {fact.text for fact in wanted if isinstance(fact, ObservationFact)}
        lines = _merged_lines(*map(_lines, versions), texts=texts)
        if _content(own) == _content(base_groups[identity]) != _content(groups[1]):
            groups.reverse()
        ordered = (g for g in groups if [t for t, _ in _lines(g)] == [t for t, _ in lines])
        same = (g for g in ordered if not _differ(facts_of(with_records(Graph(), g)), wanted))
        records += next(same, []) or [_record(identity, wanted, lines, sides)]
    return with_records(ours, records)


def with_records(graph: Graph, records: Iterable[Entity | Relation]) -> Graph:
    records = list(records)
    return graph.changed(
        (record for record in records if isinstance(record, Entity)),
        (record for record in records if isinstance(record, Relation)),
    )


def with_other_text(merged: Graph, other: Graph, deleted: set[str]) -> Graph:
    """Add another version's foreign records and unread text, each as an indivisible unit."""
    skipped = deleted | set(merged.other_text())
    foreign = [record for record in merged.foreign if to_json(record.fields) not in deleted]
    foreign += [record for record in other.foreign if to_json(record.fields) not in skipped]
    notes = [note for note in merged.note_records if note.text not in deleted]
    skipped |= {note.text for note in notes if note.partly_read}
    notes += [
        n for n in other.note_records if (n.unread or n.partly_read) and n.text not in skipped
    ]
    return replace(merged, foreign=tuple(foreign), note_records=tuple(notes))


def conflicts_in(graph: Graph) -> list[str]:
    return [note.message for note in graph.note_records if note.code == _CONFLICT]


def with_conflicts(graph: Graph, conflicts: Iterable[str]) -> Graph:
    notes = [note for note in graph.note_records if note.code != _CONFLICT]
    notes += [Note(None, _CONFLICT, message) for message in dict.fromkeys(conflicts)]
    return replace(graph, note_records=tuple(notes))


def identity_of(fact: Fact) -> _Identity:
    return EntityFact(fact.entity) if isinstance(fact, ObservationFact) else fact


def described(fact: Fact) -> str:
    match fact:
        case EntityFact(name):
            return f"The entity {quoted(name)}"
        case ObservationFact(entity, text):
            return f"The observation {quoted(text)} of the entity {quoted(entity)}"
        case RelationFact(source, target, relation_type):
            return f"The relation {quoted(arrow(source, relation_type, target), 120)}"


def _union(first: Graph, *others: Graph) -> Graph:
    copies = [
        Graph(tuple(structs.replace(e, line=None) for e in other.entity_records))
        for other in others
    ]
    relations = [structs.replace(r, line=None) for other in others for r in other.relation_records]
    foreign = {to_json(r.fields): r for part in (first, *others) for r in part.foreign}
    combined = first.changed(
        join_repeated_names(first, *copies),
        join_repeated_relations([*first.relation_records, *relations]),
    )
    notes = first.note_records + tuple(
        n._replace(line=None) for other in others for n in other.note_records
    )
    return replace(combined, foreign=tuple(foreign.values()), note_records=notes)


def _signs_of_damage(graph: Graph) -> Iterator[tuple[str, str]]:
    """Yield each sign as a key that is stable across versions, and a description."""
    for note in graph.note_records:
        place = f"line {note.line}" if note.line else "a record"
        if (note.unread or note.partly_read) and note.code != "left-out":
            yield note.text, f"{place} cannot be read whole"
        elif note.code in _MISREAD:
            message = note.message.rpartition(".")[0]  # A count may follow the sentence.
            yield message, f"{place} may be misread ({message})"


def _without_deletions(side: Facts, base: Facts) -> Facts:
    return {fact: base.get(fact, {}) | side.get(fact, {}) for fact in base | side}


def _merge_facts(base: Facts, sides: list[Facts], conflicts: list[str]) -> Facts:
    ours, theirs = sides
    contested = _contested(base, ours, theirs) | _contested(base, theirs, ours)
    conflicts += [
        f"The entity {quoted(name)} was deleted on one side and added to on the other. It was kept."
        for name in sorted(contested)
    ]
    conflicts += sorted({*_revived(base, ours, theirs), *_revived(base, theirs, ours)})
    merged: Facts = {}
    for fact in ours | theirs:
        fields = ours[fact] if fact in ours else theirs[fact]
        if fact in ours and fact in theirs:
            merged[fact] = _merge_fields(fact, base.get(fact, {}), fields, theirs[fact], conflicts)
        elif fact not in base or _is_restored_with(contested, fact, base, sides):
            merged[fact] = fields
        elif _has_gained(base[fact], fields):
            conflicts.append(
                f"{described(fact)} was deleted on one side and changed on the other. It was kept."
            )
            merged[fact] = fields
    return merged


def _contested(base: Facts, deleter: Facts, other: Facts) -> set[str]:
    """Name the entities that one side deleted and the other side added to."""
    return {
        name
        for fact in _additions(base, other)
        for name in fact.names
        if EntityFact(name) in other and _is_deleted(name, base, deleter)
    }


def _additions(base: Facts, side: Facts) -> list[Fact]:
    """List the facts that a side added, or gave a new field or value."""
    return [f for f, fields in side.items() if f not in base or _has_gained(base[f], fields)]


def _is_deleted(name: str, base: Facts, side: Facts) -> bool:
    return EntityFact(name) in base and EntityFact(name) not in side


def _revived(base: Facts, deleter: Facts, renamer: Facts) -> Iterator[str]:
    """Describe what one side deleted and the other seems to have kept under another name."""

    def described_loss(fact: Fact, twin: Fact) -> str | None:
        # Every new entity is a candidate for a renamed one, so the names must look alike.
        is_same = not isinstance(fact, EntityFact) or name_key(fact.name) == name_key(twin.names[0])
        if is_same and fact not in deleter and twin not in deleter:
            return "is gone"
        dropped = base[fact].keys() - deleter.get(fact, deleter.get(twin, {})).keys()
        back = [k for k in dropped - {"entityType"} if renamer[twin].get(k) == base[fact][k]]
        return f"lost its field {quoted(min(back))}" if back else None

    for fact, twins in _possible_renames(base, renamer):
        if fact in deleter and base[fact].keys() <= deleter[fact].keys():
            continue
        if losses := {twin: loss for twin in twins if (loss := described_loss(fact, twin))}:
            names = dict.fromkeys(n for twin in losses for n in twin.names if n not in fact.names)
            yield (
                f"{described(fact)} {min(losses.values())} on one side, and the other seems to "
                f"have it under a new name: {quoted_listing(list(names), 3)}. It was kept."
            )


def _possible_renames(base: Facts, side: Facts) -> Iterator[tuple[Fact, list[Fact]]]:
    """Pair each fact that the side lacks with its additions that differ only by a vanished name.

    `diff` pairs renamed entities only on good evidence. Here a missed pair is the worse mistake.
    """
    gone = _names(base) - _names(side)
    gone |= {name for name in _names(base) if _is_deleted(name, base, side)}
    changes = defaultdict(list)
    for fact in _additions(base, side):
        for new_names in {fact.names[:1], fact.names[1:], fact.names} - {()}:
            changes[fact.renamed(dict.fromkeys(new_names, _ANY_NAME))].append(fact)
    wildcards = dict.fromkeys(gone, _ANY_NAME)
    return ((f, changes.get(f.renamed(wildcards), [])) for f in base if f not in side)


def _names(facts: Facts) -> set[str]:
    return {name for fact in facts for name in fact.names}


def _is_restored_with(contested: set[str], fact: Fact, base: Facts, sides: list[Facts]) -> bool:
    """Tell whether a fact was only deleted along with entities that are kept after all."""
    deleter = next(side for side in sides if fact not in side)
    deleted = {name for name in fact.names if _is_deleted(name, base, deleter)}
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
        return f"{described(fact)} lost its {field} on one side, and the other changed it."
    values = rewritten_data([winner, loser], Masker(), key)
    first, second = (quoted(v if isinstance(v, str) else to_json(v)) for v in values)
    return (
        f"{described(fact)} has two new values for its {field}. "
        f"It got {first}, and {second} is in its {MERGED_FROM}."
    )


def _merged_lines(base: _Lines, ours: _Lines, theirs: _Lines, *, texts: set[str]) -> _Lines:
    """Order the lines that have these texts. What a side wrote goes where that side put it.

    So a rewording keeps its place, and a return to an earlier line is not taken for a repeat.
    """
    was = [text for text, _ in base]
    written: defaultdict[int, _Lines] = defaultdict(list)
    dropped: set[int] = set()
    for side in (ours, theirs):
        by_ours = {text for lines in written.values() for text, _ in lines}
        now = [text for text, _ in side]
        edits = [] if now == was else SequenceMatcher(None, was, now, autojunk=False).get_opcodes()
        for tag, start, end, first, last in edits:
            if tag != "equal":
                dropped.update(range(start, end))
                written[start] += [line for line in side[first:last] if line[0] not in by_ours]
    # A conflict may keep a line that one side dropped.
    missing = texts - {text for lines in written.values() for text, _ in lines}
    missing -= {text for row, text in enumerate(was) if row not in dropped}
    merged: _Lines = []
    for row, line in enumerate(base):
        merged += written[row] + [line] * (row not in dropped or line[0] in missing)
    return [line for line in merged + written[len(base)] if line[0] in texts]


def _record(
    identity: _Identity, facts: Facts, lines: _Lines, sides: list[Entity | Relation]
) -> Entity | Relation:
    extra, place = dict(facts[identity]), sides[0].line if sides else None
    if isinstance(identity, RelationFact):
        return Relation(*identity, place, extra or None)
    entity = Entity(identity.name, extra.pop("entityType", ""), (), place, extra or None)
    wanted = {f.text: fields for f, fields in facts.items() if isinstance(f, ObservationFact)}
    # The merged fields of a line belong to its last copy.
    for text, row in {text: row for row, (text, _) in enumerate(lines)}.items():
        lines[row] = text, wanted.pop(text)
    orphans = [each for r in sides if isinstance(r, Entity) for each in r.orphan_details()]
    return entity.with_observations([*lines, *wanted.items()], orphans)


def _lines(records: Iterable[Entity | Relation]) -> _Lines:
    return [line for r in records if isinstance(r, Entity) for line in r.described_observations()]


def _by_identity(graph: Graph) -> dict[_Identity, list[Entity | Relation]]:
    groups: dict[_Identity, list[Entity | Relation]] = defaultdict(list)
    for record in graph.records():
        identity = EntityFact(record.name) if isinstance(record, Entity) else record.triple()
        groups[identity].append(record)
    return groups


def _content(records: Iterable[Entity | Relation]) -> list[object]:
    return [record.content() for record in records]
