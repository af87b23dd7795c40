"""`load`, `loads` and the examples: from a path, a file, text or parsed data to a `Graph`."""

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import IO, Any

from memkit.errors import FileError, FormatError, MemkitWarning, UsageError
from memkit.files.encodings import BAD_BYTES, REMEDY
from memkit.files.formats import store_at
from memkit.files.formats.markdown_folder import (
    SUFFIXES,
    agent_at,
    is_hidden,
    is_note,
    require_within,
)
from memkit.files.git import TrackedFile
from memkit.files.jsonl import read_bytes, read_parsed
from memkit.graph.agents import Agent
from memkit.graph.graph import Graph
from memkit.graph.records import Note
from memkit.graph.source import INDEX, Origin, digest_of
from memkit.paths import (
    DEFAULT_LIMITS,
    Limits,
    PathLike,
    as_bytes,
    as_path,
    bundled,
    read_file,
    read_stream,
    real_path,
    shown,
)
from memkit.text.wording import count, listing, visible

Source = PathLike | IO[str] | IO[bytes] | Mapping[str, Any] | Sequence[Any]

EXAMPLES = ("team", "fixture", "damaged", "changing")


def load(
    source: Source | None = None,
    strict: bool = False,
    *,
    rev: str | None = None,
    encoding: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Graph:
    """Read a memory graph from a path, an open file, or parsed data such as a tool's reply.

    A path may also be an SQLite or DuckDB database, Markdown notes, or one of `export`'s files.
    Those are only read: `save` the graph to a new file to migrate it.

    Every whole record is recovered, whatever the file's layout or dialect. What had to be
    interpreted or could not be read is listed in `.notes`, under one `MemkitWarning`.

    Parameters
    ----------
    source : path, open file, dict or list, optional
        Without it, the one file that `memkit.find` finds is read.
    strict : bool
        Raise `FormatError` at the first departure from the reference format.
    rev : str, optional
        Read the file or the folder of notes as it was at this git revision, such as "HEAD~3".
    encoding : str, optional
        The Python codec, such as "cp1252", for text that is not Unicode. Without it, such bytes are
        read as U+FFFD, with a warning, and the graph cannot be saved or exported.
    limits : Limits
        How large and deep an input to accept.

    Returns
    -------
    Graph
        The memory.

    Raises
    ------
    FormatError
        If the input is no memory graph. The message says what it looks like.
    FileError
        If the file is missing or cannot be read.

    See Also
    --------
    loads : Read text instead of a file.
    save : Write a graph.

    Examples
    --------
    >>> import memkit
    >>> memkit.load(memkit.example_path())
    <Graph: 67 entities, 128 observations, 69 relations>
    """
    if source is None:
        from memkit.files.discovery import the_only_file

        source = the_only_file()
    label = _label(source) if rev is None else f"{_label(source)} at {visible(str(rev))}"
    with _errors_naming(label):
        if rev is None:
            graph = read_source(source, encoding, limits)
        elif isinstance(source, str | os.PathLike):
            graph = read_revision(tracked(source), rev, encoding, limits)
        else:
            raise UsageError("rev needs a path: git knows nothing of an open file or parsed data.")
        if graph.source.places and rev is None and isinstance(source, str | os.PathLike):
            _warn_of_several(as_path(source), graph.source.places.agent, label)
        return _accepted(graph, label, strict)


def loads(
    text: str | bytes,
    strict: bool = False,
    *,
    encoding: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Graph:
    """Read a memory graph from a file's text or bytes, as `load` reads a file.

    Parameters
    ----------
    text : str or bytes
        The contents of a memory file.
    strict : bool
        Raise `FormatError` at the first departure from the reference format.
    encoding : str, optional
        The Python codec, such as "cp1252", for text that is not Unicode. Without it, such bytes are
        read as U+FFFD, with a warning, and the graph cannot be saved or exported.
    limits : Limits
        How large and deep an input to accept.

    Returns
    -------
    Graph
        The memory. It has no file.

    Examples
    --------
    >>> import memkit
    >>> memkit.loads('{"type":"entity","name":"Ada","entityType":"person","observations":["Hi"]}')
    <Graph: 1 entity, 1 observation, 0 relations>
    """
    if not isinstance(text, str | bytes | bytearray):
        raise UsageError(f"loads takes text or bytes, not {type(text).__name__}. Use memkit.load.")
    with _errors_naming("The text"):
        graph = read_bytes(as_bytes(text), None if isinstance(text, str) else encoding, limits)
        return _accepted(graph, "The text", strict)


def example(name: str = "team") -> Graph:
    """Return a made-up memory to try things on.

    Parameters
    ----------
    name : {"team", "fixture", "damaged", "changing"}
        A software team's memory, the two entities of the published evaluation, a small file with
        many faults, or months of notes in which later lines outdate earlier ones.

    Returns
    -------
    Graph
        The memory. It has no file, so nothing can overwrite the example by accident.

    Examples
    --------
    >>> import memkit
    >>> memkit.example("fixture").entities.name.tolist()
    ['FixtureProject', 'FixtureGuide']
    """
    return read_bytes(example_path(name).read_bytes())


def example_path(name: str = "team") -> Path:
    """Return the file behind `example`. Copy it before a server or `save` writes to it.

    Parameters
    ----------
    name : {"team", "fixture", "damaged", "changing"}
        A software team's memory, the two entities of the published evaluation, a small file with
        many faults, or months of notes in which later lines outdate earlier ones.

    Returns
    -------
    pathlib.Path
        A file inside memkit's installation.

    Examples
    --------
    >>> import memkit
    >>> memkit.example_path().name
    'team.jsonl'
    """
    if name not in EXAMPLES:
        raise UsageError(f"There is no example {name!r}. Choose from {', '.join(EXAMPLES)}.")
    return bundled("data") / f"{name}.jsonl"


def read_source(
    source: Source, encoding: str | None = None, limits: Limits = DEFAULT_LIMITS
) -> Graph:
    if isinstance(source, str) and source.lstrip().startswith(('{"', "{\n", "[{", "[\n")):
        raise UsageError("That looks like a file's text, not its path. Use memkit.loads(text).")
    if isinstance(source, str | os.PathLike):
        return _read_path(source, encoding, limits)
    if isinstance(source, bytes | bytearray):
        return read_bytes(bytes(source), encoding, limits)
    if isinstance(source, Mapping | list | tuple):
        return read_parsed(source)
    if hasattr(source, "read"):
        return _read_open_file(source, encoding, limits)
    raise UsageError(
        f"Cannot load a {type(source).__name__}. Pass a path, an open file, or a dict or list; "
        "for frames and networkx graphs there are memkit.from_frames and memkit.from_networkx."
    )


def tracked(path: PathLike, *, offline: bool = False) -> TrackedFile:
    """Find a memory in git. Of a folder, only the notes are followed."""
    follows = cache(partial(_is_a_note, agent_at(real_path(path))))
    return TrackedFile(path, offline=offline, follows=follows)


def read_revision(
    file: TrackedFile, rev: str, encoding: str | None = None, limits: Limits = DEFAULT_LIMITS
) -> Graph:
    if not file.is_folder:
        data = file.at(rev)
        if not is_one_note(file.path, data):
            return read_bytes(data, encoding, limits)
    # The parsers are slow to import.
    from memkit.files.formats.markdown import read_notes

    if not file.is_folder:
        graph = read_notes({file.path.name: data}, file.path.parent, encoding, limits)
        # Alone, a note cannot show that it belongs to a memory, or that a link is dead.
        reports = tuple(note for note in graph.note_records if note.code != "plain-markdown")
        places = graph.source.places and graph.source.places._replace(is_folder=False)
        return replace(graph, note_records=reports).with_source(places=places)
    files = file.files_at(rev)
    agent = agent_at(file.path, files)
    notes = [name for name in files if _is_a_note(agent, name)]
    if not notes:
        raise FormatError("It is a folder with no Markdown notes. Name the memory file.")
    require_within(sum(files[name][1] for name in notes), limits)
    texts = dict(zip(notes, file.blobs(files[name][0] for name in notes), strict=True))
    return read_notes(dict.fromkeys(files, b"") | texts, file.path, encoding, limits)


def is_one_note(path: Path, data: bytes) -> bool:
    """Tell whether a path that held these bytes is a note. Of one that is gone, its name tells."""
    return is_note(path, data[: 2**16]) if path.exists() else path.suffix.lower() in SUFFIXES


def _is_a_note(agent: Agent, file: str) -> bool:
    return file.lower().endswith(SUFFIXES) and not is_hidden(file) and agent.is_note(file)


def sum_up(graph: Graph) -> str:
    """The reading notes in a sentence or two."""
    unread = [note for note in graph.note_records if note.unread]
    codes = list(dict.fromkeys(note.code for note in graph.note_records if not note.unread))
    sentences = []
    if unread:
        sentences.append(f"{count(len(unread), 'piece')} of text could not be read{_at(unread)}.")
    if "left-out" in codes:
        codes.remove("left-out")
        sentences.append("Some of its data is no part of the graph, and was left out.")
    if codes:
        sentences.append(f"Read by interpreting: {', '.join(codes)}.")
    if undecoded := [note for note in graph.note_records if BAD_BYTES in note.message]:
        sentences.append(f"Some bytes cannot be decoded{_at(undecoded)}. {REMEDY}")
    return " ".join(sentences)


def _read_path(path: PathLike, encoding: str | None, limits: Limits) -> Graph:
    if store := store_at(as_path(path)):
        return store.read(as_path(path), encoding, limits).with_source(encoding=encoding)
    try:
        data = read_file(as_path(path), limits)
    except FileError as error:
        if as_path(path).is_dir():
            raise FileError(f"{error} To read every memory in it, use memkit.load_many.") from None
        raise
    origin = Origin(real_path(path), digest_of(data))
    return read_bytes(data, encoding, limits).with_source(origin=origin)


def _read_open_file(file: Any, encoding: str | None, limits: Limits) -> Graph:
    try:
        # The bytes beneath a text file avoid the locale's guess at the encoding.
        if hasattr(file, "buffer") and (not file.seekable() or file.tell() == 0):
            data = read_stream(file.buffer.read, limits)
        else:
            data = read_stream(file.read, limits)
    except FormatError:
        raise
    except (ValueError, OSError) as error:
        raise UsageError(f"Cannot read the open file: {error}. Pass its path instead.") from None
    graph = read_bytes(data, encoding, limits)
    if hasattr(file, "raw") or hasattr(file, "buffer"):
        name = getattr(file, "name", None)
        if isinstance(name, str) and as_path(name).is_file():
            return graph.with_source(origin=Origin(real_path(name), digest_of(data)))
    return graph


def _label(source: Source) -> str:
    name = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    return shown(name) if isinstance(name, str | os.PathLike) else "The input"


@contextmanager
def _errors_naming(label: str) -> Iterator[None]:
    try:
        yield
    except FormatError as error:
        raise FormatError(f"{label}: {error}", error.line) from None


def _warn_of_several(folder: Path, agent: Agent, label: str) -> None:
    """Folders that each have an index are separate memories, unless an agent keeps them so."""
    several = len(list(folder.glob(f"*/{INDEX}")))
    if several > 1 and not (folder / INDEX).is_file() and not any(map(folder.match, agent.also_at)):
        warnings.warn(
            f"{label}: {several:,} folders in it each have a {INDEX}, and were read as one memory. "
            "To keep them apart, use memkit.load_many.",
            MemkitWarning,
            stacklevel=3,
        )


def _accepted(graph: Graph, label: str, strict: bool) -> Graph:
    if graph.note_records and strict:
        first = graph.note_records[0]
        place = f"On line {first.line}" if first.line else "In a record"
        raise FormatError(
            f"{place}, it departs from the reference format ({first.code}): {first.message} "
            "Load it without strict=True to recover what can be read.",
            first.line,
        )
    if graph.note_records:
        warnings.warn(f"{label}: {sum_up(graph)} See .notes.", MemkitWarning, stacklevel=3)
    return graph


def _at(notes: list[Note]) -> str:
    lines = list(dict.fromkeys(str(note.line) for note in notes if note.line))
    return f" ({'line' if len(lines) == 1 else 'lines'} {listing(lines)})" if lines else ""
