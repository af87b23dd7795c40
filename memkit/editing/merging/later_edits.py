"""Finding what was done to a conflicted file after git stopped, and doing it to the merge too.

People edit such a file by hand, and releases from 1.0.0 on skip the markers, so an agent can go on
writing to it. The file contains both sides of each conflict, so it is compared with git's three
versions claim by claim. A claim that none of them makes was added since. One that git must have
written, and that the file lacks, was removed since.
"""

from typing import TypeVar

from memkit.editing.merging.three_way import (
    Facts,
    conflicts_in,
    damage_in,
    described,
    facts_of,
    identity_of,
    mass_deletion_in,
    with_conflicts,
    with_facts,
    with_other_text,
    with_records,
)
from memkit.graph.graph import Graph
from memkit.graph.records import Claim, Entity, Note, Relation
from memkit.text.jsontext import to_json

T = TypeVar("T")


def with_later_edits(
    merged: Graph, working: Graph, markers: list[Note], versions: list[Graph]
) -> Graph:
    """Carry the working file's edits over to the merge of `versions`: base, ours and theirs."""
    conflicts = conflicts_in(merged)
    present = _claims(working.records())
    was, left, right = (set(_claims(version.records())) for version in versions)
    removed = _written_by_git(was, left, right, set(present), bool(markers)) - present.keys()
    texts = [set(version.other_text()) for version in (*versions, working)]
    removed_text = _written_by_git(texts[0], texts[1], texts[2], texts[3], bool(markers)) - texts[3]
    damage = _unclosed_conflict(markers) or damage_in(working, versions)
    if damage := damage or mass_deletion_in(working, *versions[1:]):
        conflicts.append(f"The file is damaged: {damage}. Nothing it lacks counts as deleted.")
        removed, removed_text = set(), set()

    facts, known = facts_of(merged), was | left | right
    added = [claim for claim in present if claim not in known]
    for claim in _claims(_settled_records(working, markers, versions)):
        if claim.key is None and claim in known and claim.fact not in facts:
            added.append(claim)
            conflicts.append(
                f"{described(claim.fact)} was deleted on one side, and is back. It was kept."
            )
    _edit(facts, removed, added, present, facts_of(working))

    merged = with_facts(merged, facts, merged, merged)
    stale_text = (texts[0] | texts[1] | texts[2]) - set(merged.other_text())
    return with_conflicts(with_other_text(merged, working, removed_text | stale_text), conflicts)


def _written_by_git(
    base: set[T], ours: set[T], theirs: set[T], present: set[T], has_markers: bool
) -> set[T]:
    """Return what any merge of lines contains: what both sides kept, and what either added."""
    written = ours & theirs
    for additions in (ours - base - theirs, theirs - base - ours):
        # A failed merge driver or `git checkout --ours` leaves a file that never had the other's.
        if has_markers or additions & present:
            written |= additions
    return written


def _edit(
    facts: Facts,
    removed: set[Claim],
    added: list[Claim],
    present: dict[Claim, object],
    working: Facts,
) -> None:
    for fact, key, value in removed:
        if key is None:
            facts.pop(fact, None)
            if identity_of(fact) not in working:
                facts.pop(identity_of(fact), None)
        elif key in facts.get(fact, {}) and to_json(facts[fact][key]) == value:
            facts[fact] = {name: field for name, field in facts[fact].items() if name != key}
            if key in working.get(fact, {}):
                facts[fact][key] = working[fact][key]
    for claim in added:
        facts.setdefault(identity_of(claim.fact), working[identity_of(claim.fact)])
        fields = facts.setdefault(claim.fact, working[claim.fact])
        if claim.key is not None:
            facts[claim.fact] = fields | {claim.key: present[claim]}


def _claims(records: list[Entity | Relation]) -> dict[Claim, object]:
    """Leave out the details of observations that are gone."""
    claims = with_records(Graph(), records).claims()
    return {claim: value for claim, value in claims.items() if Claim(claim.fact) in claims}


def _unclosed_conflict(markers: list[Note]) -> str | None:
    if markers and not markers[-1].text.startswith(">"):
        return f"the conflict at line {markers[-1].line} has no end"
    return None


def _settled_records(
    working: Graph, markers: list[Note], versions: list[Graph]
) -> list[Entity | Relation]:
    """List the records outside any conflict. A deleted fact in one of them was put back."""

    def is_outside(record: Entity | Relation) -> bool:
        above = [marker.text for marker in markers if (marker.line or 0) < (record.line or 0)]
        return not above or above[-1].startswith(">")

    if not all(map(is_outside, working.records())):
        return list(filter(is_outside, working.records()))
    # Somebody merged by hand, or a server dropped or moved the markers and left each name twice.
    old = [entity.content() for version in versions for entity in version.entity_records]
    single = (e for e in working.entity_records if e.name not in working.repeated_rows)
    return [entity for entity in single if entity.content() not in old]
