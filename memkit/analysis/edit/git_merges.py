"""Merging memory files for git: as its merge driver, or after it has left conflict markers."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from memkit.analysis.edit.joining import join_repeated_names
from memkit.analysis.edit.three_way import conflicts_in, merge_versions
from memkit.errors import FormatError
from memkit.files.git.repository import TrackedFile
from memkit.files.limits import DEFAULT_LIMITS
from memkit.files.paths import PathLike, as_path, read_file
from memkit.files.reader import read_bytes, salvage
from memkit.files.writer.guard import GuardedFile, Write, Written
from memkit.files.writer.jsonl import render
from memkit.graph.contents import Contents
from memkit.graph.records import Entity, Fact

_SIDES = ("The common ancestor", "Our side", "Their side")


class FileMerge(NamedTuple):
    """What merging the versions of a file came to."""

    ours: Contents
    merged: Contents
    conflicts: list[str]

    def unread_text(self) -> list[str]:
        """List the text that stays out of the merged file, because a server would fail on it."""
        return [note.text for note in self.merged.notes if note.unread or note.partly_read]

    def data(self) -> bytes:
        # A needless change to the last line would show in every diff.
        return render(self.merged, final_newline=(self.ours.raw or b"").endswith(b"\n"))


def drive(base: PathLike, ours: PathLike, theirs: PathLike) -> FileMerge:
    """Merge git's three temporary files into ours. git keeps both sides, so there is no backup."""
    versions = [read_file(as_path(path), DEFAULT_LIMITS) for path in (base, ours, theirs)]
    result = _merge_files(versions)
    GuardedFile(ours, shared=False).write(lambda present: Write(result.data()))
    return result


def resolve(path: PathLike, *, write: bool) -> tuple[FileMerge, Written | None]:
    """Merge a file again from git's stages, and keep the changes made to it since git stopped."""
    stages = TrackedFile(path).stages()
    result = from_stages = _merge_files(stages)

    def plan(present: bytes | None) -> Write:
        nonlocal result
        result = from_stages
        if present:
            versions = [salvage(stage or b"") for stage in stages]
            result = result._replace(merged=_catch_up(result.merged, salvage(present), versions))
        return Write(result.data(), back_up=True, rejected=result.unread_text())

    file, written = GuardedFile(path), None
    if write:
        written = file.write(plan)
    else:
        plan(file.read())
    return result, written


def _merge_files(versions: Sequence[bytes | None]) -> FileMerge:
    read: list[Contents] = []
    unreadable = []
    for side, data in zip(_SIDES, versions, strict=True):
        try:
            read.append(read_bytes(data or b""))
        except FormatError as error:
            # Taking it for an empty memory would delete everything.
            read.append(read[0] if read else Contents())
            unreadable.append(f"{side} cannot be read, and was left out of the merge: {error}")
    merged = merge_versions(*read)
    return FileMerge(read[1], merged, unreadable + conflicts_in(merged))


def _catch_up(merged: Contents, working: Contents, versions: Sequence[Contents]) -> Contents:
    """Add what only the working file has, and drop what somebody has taken out of it.

    Releases from 1.0.0 on skip the markers, so an agent can go on writing to such a file.
    """
    base, ours, theirs = (version.facts() for version in versions)
    present = working.facts()

    def stays(fact: Fact) -> bool:
        # git may have dropped a line that the merge keeps because of a conflict.
        return fact in present or (fact in base and not (fact in ours and fact in theirs))

    def is_new(fact: Fact) -> bool:
        return fact not in base and fact not in ours and fact not in theirs

    entities = [_only(e, stays) for e in merged.entities if stays((e.name,))]
    additions = [_only(entity, is_new) for entity in working.entities]
    if additions := [e for e in additions if e.observations or is_new((e.name,))]:
        entities = join_repeated_names(Contents((*entities, *additions)))
    relations = [r for r in merged.relations if stays(r.triple())]
    return merged.changed(
        entities, relations + [r for r in working.relations if is_new(r.triple())]
    )


def _only(entity: Entity, wanted: Callable[[Fact], bool]) -> Entity:
    pairs = entity.described_observations()
    return entity.with_observations(pair for pair in pairs if wanted((entity.name, pair[0])))
