"""`save`: write a graph to a memory file without undoing anyone else's work."""

import warnings
from dataclasses import dataclass, replace
from pathlib import Path

from memkit.errors import ConflictError, FormatError, MemkitWarning
from memkit.files.encodings import refuse_garbled
from memkit.files.guard import GuardedFile, Write
from memkit.files.jsonl import read_back, read_bytes, render
from memkit.graph.graph import RESOLVE, Graph, require_graph
from memkit.graph.source import digest_of
from memkit.paths import PathLike, as_bytes, real_path, shown
from memkit.text.masking import is_redaction
from memkit.text.wording import count, quoted_listing
from memkit.view import Result, View


@dataclass(frozen=True, repr=False)
class Saved(Result):
    """What `save` did.

    Attributes
    ----------
    path : pathlib.Path
        The memory file, with symlinks resolved.
    backup : pathlib.Path or None
        A copy of what was replaced, if anything was.
    rejected : pathlib.Path or None
        Where text that is no part of the graph went, if there was any.
    left_out : tuple of str
        The old file's foreign records and unread text that the saved graph did not carry.

    Examples
    --------
    >>> import memkit
    >>> saved = memkit.save(memkit.example(), "memory.jsonl")
    >>> saved.path.name, saved.backup
    ('memory.jsonl', None)
    """

    path: Path
    backup: Path | None
    rejected: Path | None
    left_out: tuple[str, ...] = ()

    def _view(self) -> View:
        sentences = [f"Saved {shown(self.path)}."]
        if self.backup:
            sentences.append(f"The old file is kept as {self._place_of(self.backup)}.")
        if self.rejected:
            sentences.append(
                f"Text that is no part of the graph is in {self._place_of(self.rejected)}."
            )
        if self.left_out:
            lines = count(len(self.left_out), "line")
            sentences.append(f"Left out {lines} of foreign or unread text that the old file had.")
        return View("", [" ".join(sentences)])

    def _place_of(self, copy: Path) -> str:
        return shown(copy.name if copy.parent == self.path.parent else copy)


def save(graph: Graph, path: PathLike, *, force: bool = False) -> Saved:
    """Write a graph as a memory file that every release reads whole.

    The write is atomic, and the old file is kept as a backup. Text that is no record goes to a
    `.rejected` file. A clean file that was loaded and not changed is saved byte for byte. After
    `redact`, those files and the earlier ones go to a private folder of yours instead.

    Parameters
    ----------
    graph : Graph
        The memory.
    path : path
        The file to write. Its folder must exist.
    force : bool
        Write despite a conflict. The backup still has what is lost.

    Returns
    -------
    Saved
        The files that were written, and any text of the old file that was left out.

    Raises
    ------
    ConflictError
        Unless the file has the bytes that the graph came from, or the graph has all of the file's
        facts. An edit comes from whatever its graph was loaded from or had been saved as. Also if
        the file has git's conflict markers.
    FileError
        If the path is a memory that is not JSON, such as a database, or the log of `memkit serve`.
        `force` does not change that. To migrate such a memory, save it to a new file.

    See Also
    --------
    diff : Preview what a save would change.
    dumps : Get the file that a release would write.

    Examples
    --------
    >>> import memkit
    >>> _ = memkit.save(memkit.example(), "memory.jsonl")
    >>> g = memkit.rename(memkit.load("memory.jsonl"), "ledger", "Ledger")
    >>> memkit.save(g, "memory.jsonl").backup.suffix
    '.bak'
    """
    require_graph(graph)
    target = real_path(path)
    data = graph.source.raw if graph.is_in_reference_format else None
    if data is None:
        refuse_garbled(graph)
        data = render(graph)
    carried = [
        note.text for note in graph.note_records if note.text and (note.unread or note.partly_read)
    ]
    old = Graph()

    def plan(present: bytes | None) -> Write:
        nonlocal old
        old = Graph()
        if present and present != data:
            memory = _memory_in(present, graph.source.encoding)
            if not force and (conflict := _conflict(present, memory, graph)):
                raise ConflictError(
                    f"{shown(target)} {conflict} To replace it all the same, pass force=True "
                    "(in a command, --force)."
                )
            old = memory or old
            # A graph that was rebuilt from frames no longer knows that its text was not decoded.
            refuse_garbled(
                replace(graph, note_records=tuple(n for n in old.note_records if not n.unread))
            )
        rejected = carried + old.other_text_missing_from(graph)
        redacts = present is not None and is_redaction(present, [data, *map(as_bytes, carried)])
        return Write(data, back_up=True, rejected=rejected, redacts=redacts)

    files = GuardedFile(path).write(plan)
    left_out = old.other_text_missing_from(graph)
    saved = Saved(*files, tuple(left_out))
    graph.source.digests.add(digest_of(data))
    if left_out:
        examples = quoted_listing(old.mask.within(left_out), 2)
        message = f"{saved!r} To keep {examples}, edit with .replace."
        warnings.warn(message, MemkitWarning, stacklevel=2)
    if data is not graph.source.raw:
        _warn_if_misread(data, graph, target)
    return saved


def _memory_in(data: bytes, encoding: str | None) -> Graph | None:
    try:
        return read_bytes(data, encoding)
    except FormatError:
        return None


def _conflict(present: bytes, old: Graph | None, new: Graph) -> str | None:
    """A graph replaces the bytes that it came from, or a file all of whose facts it has."""
    if old and old.has_conflict_markers:
        return f"has git's conflict markers. {RESOLVE}"
    if digest_of(present) in new.source.came_from():
        return None
    if old is None:
        return "is no memory file. Save to another path."
    claims = new.claims()
    lacking = [claim.fact.names[0] for claim in old.claims() if claim not in claims]
    if names := list(dict.fromkeys(lacking + old.reordered_in(new))):
        return (
            "is not what this graph came from, and saving would undo what it says of "
            f"{old.quoted_listing(names, 3)}. Load it again and redo the edit, or save elsewhere."
        )
    return None


def _warn_if_misread(data: bytes, graph: Graph, target: Path) -> None:
    try:
        read_back(data, graph)
    except FormatError as error:
        message = f"{shown(target)} is saved, but memkit.load will not give this graph: {error}"
        warnings.warn(message, MemkitWarning, stacklevel=3)
