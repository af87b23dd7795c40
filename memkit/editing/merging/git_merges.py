"""Merging memory files for git: as its merge driver, or after it has left conflict markers."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from memkit.editing.merging.later_edits import with_later_edits
from memkit.editing.merging.three_way import conflicts_in, merge_versions
from memkit.errors import FormatError
from memkit.files.encodings import refuse_garbled
from memkit.files.git import TrackedFile
from memkit.files.guard import GuardedFile, Write, Written, refuse_read_only
from memkit.files.jsonl import read_back, read_bytes, render, salvage
from memkit.graph.graph import Graph
from memkit.paths import DEFAULT_LIMITS, PathLike, as_path, read_file
from memkit.text.masking import is_redaction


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
        merged = with_later_edits(merged, edited, markers, [base, ours, theirs])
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
