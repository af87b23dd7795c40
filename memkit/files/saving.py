"""`save`."""

from dataclasses import dataclass
from pathlib import Path

from memkit.errors import ConflictError
from memkit.files.atomic import locked, read_if_present, replace_file
from memkit.files.paths import PathLike, real_path, shown
from memkit.files.writing import back_up, render, set_aside
from memkit.graph.contents import Origin
from memkit.graph.graph import Graph, contents_of, remember_origin
from memkit.text import html


@dataclass(frozen=True, repr=False)
class Saved:
    """The files that `save` wrote."""

    path: Path
    #: A copy of what was replaced, if anything was.
    backup: Path | None
    #: Where text that would break a server went, if there was any.
    rejected: Path | None

    def __repr__(self) -> str:
        sentences = [f"Saved {shown(self.path)}."]
        if self.backup:
            sentences.append(f"The old file is kept as {shown(self.backup.name)}.")
        if self.rejected:
            sentences.append(
                f"Text that a server could not read is in {shown(self.rejected.name)}."
            )
        return " ".join(sentences)

    def _repr_html_(self) -> str:
        return html.view("Saved", html.paragraph(repr(self)))


def save(graph: Graph, path: PathLike, *, force: bool = False) -> Saved:
    """Write JSONL that every release reads whole, atomically, backing up what it replaces.

    A clean file that was loaded and not changed is saved byte for byte. If the graph came from
    `path` and that file has changed since, this raises `ConflictError`, unless `force` is set.
    """
    contents, target = contents_of(graph), real_path(path)
    data = contents.raw if contents.is_in_reference_format else None
    if data is None:
        data = render(contents)
    origin = contents.origin
    came_from_here = origin is not None and origin.path == target
    with locked(target):
        present = read_if_present(target)
        if origin and came_from_here and present not in (None, origin.data, data) and not force:
            raise ConflictError(
                f"{shown(target)} changed after this graph was loaded, and saving would undo that. "
                "Load it again and redo the edit, or pass force=True."
            )
        rejected = set_aside(target, (n for n in contents.notes if n.unread or n.partly_read))
        backup = back_up(target, present) if present and present != data else None
        if present != data:
            replace_file(target, data)
    if origin is None or came_from_here:
        remember_origin(graph, Origin(target, data))
    return Saved(target, backup, rejected)
