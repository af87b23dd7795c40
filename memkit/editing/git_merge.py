"""Merging memory files for git: as its merge driver, or after it has left conflict markers.

People edit a conflicted file by hand, and releases from 1.0.0 on skip the markers, so an agent can
go on writing to it. The file contains both sides of each conflict, so it is compared with git's
three versions claim by claim. A claim that none of them makes was added since. One that git must
have written, and that the file lacks, was removed since.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

from memkit.editing.combine import (
    Facts,
    conflicts_in,
    damage_in,
    described,
    facts_of,
    identity_of,
    mass_deletion_in,
    merge_versions,
    with_conflicts,
    with_facts,
    with_other_text,
    with_records,
)
from memkit.errors import FormatError
from memkit.files.encodings import refuse_garbled
from memkit.files.git import TrackedFile
from memkit.files.guard import GuardedFile, Write, Written, refuse_read_only
from memkit.files.jsonl import read_back, read_bytes, render, salvage
from memkit.graph.graph import Graph
from memkit.graph.records import Claim, Entity, Note, Relation
from memkit.paths import DEFAULT_LIMITS, PathLike, as_path, read_file
from memkit.text.jsontext import to_json
from memkit.text.masking import is_redaction

T = TypeVar("T")


class FileMerge(NamedTuple):
    """The result of merging the versions of a file."""

    ours: Graph
    merged: Graph
    data: bytes
    #: Text that a side has and the merged file has not, because it cannot be read.
    left_out: list[str]
    conflicts: list[str]


def drive(
    base: PathLike,
    ours: PathLike,
    theirs: PathLike,
    *,
    write: bool = True,
    encoding: str | None = None,
) -> FileMerge:
    """Merge git's three temporary files into ours. git keeps both sides, so there is no backup."""
    refuse_read_only(ours)
    files = [read_file(as_path(path), DEFAULT_LIMITS) for path in (base, ours, theirs)]
    result = _merge(files, encoding)
    if write:
        GuardedFile(ours, shared=False).write(lambda present: Write(result.data))
    return result


def resolve(
    path: PathLike, *, write: bool, encoding: str | None = None
) -> tuple[FileMerge, Written | None]:
    """Merge a file again from git's stages, and keep the changes made to it since git stopped."""
    refuse_read_only(path)
    stages = [stage or b"" for stage in TrackedFile(path).stages()]
    results = []

    def plan(present: bytes | None) -> Write:
        results.append(_merge(stages, encoding, working=present or b""))
        data, left_out = results[-1].data, results[-1].left_out
        return Write(data, back_up=True, rejected=left_out, redacts=is_redaction(stages[0], [data]))

    file, written = GuardedFile(path), None
    if write:
        written = file.write(plan)
    else:
        plan(file.read())
    return results[-1], written


def _merge(files: Sequence[bytes], encoding: str | None, working: bytes | None = None) -> FileMerge:
    unreadable: list[str] = []

    def read(name: str, data: bytes, fallback: Graph) -> Graph:
        try:
            return read_bytes(data, encoding)
        except FormatError as error:
            unreadable.append(f"{name} cannot be read, and was left out of the merge: {error}")
            return fallback

    base = read("The common ancestor", files[0], Graph())
    ours, theirs = read("Our side", files[1], base), read("Their side", files[2], base)
    merged, sides = merge_versions(base, ours, theirs), [ours, theirs]
    if working is not None:
        edited = salvage(working, encoding)
        markers = [note for note in edited.note_records if note.code == "conflict-marker"]
        edited = replace(
            edited, note_records=tuple(n for n in edited.note_records if n not in markers)
        )
        merged = _with_later_edits(merged, edited, markers, [base, ours, theirs])
        sides.append(edited)

    # Keep the damage that the base already had. Leave out new damage, which would break a server.
    old_text = set(base.other_text())
    kept = [note for note in merged.note_records if note.unread and note.text in old_text]
    left_out = dict.fromkeys(
        note.text
        for side in sides
        for note in side.note_records
        if note.partly_read or (note.unread and note.text not in old_text)
    )
    conflicts = unreadable + conflicts_in(merged)
    for name, side in zip(("Our side", "Their side", "The working file"), sides, strict=False):
        try:
            refuse_garbled(side)
        except FormatError as error:
            raise FormatError(f"{name} is not merged. {error}", error.line) from None
    if left_out and not conflicts:
        conflicts = [
            "Some records contain text that cannot be read, and lose it when written again."
        ]
    data = _with_line_ends_of([working or b"", *files[1:], files[0]], render(merged, False, kept))
    read_back(data, merged)
    return FileMerge(ours, merged, data, list(left_out), conflicts)


def _with_line_ends_of(files: Iterable[bytes], data: bytes) -> bytes:
    """End lines as the first of these files does, or every line would show in the next diff."""
    files = [file for file in files if file]
    if files and files[0].endswith(b"\n"):
        data += b"\n"
    first_line = next((file.partition(b"\n")[0] for file in files if b"\n" in file), b"")
    return data.replace(b"\n", b"\r\n") if first_line.endswith(b"\r") else data


def _with_later_edits(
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
