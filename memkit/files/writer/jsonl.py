"""A graph as the bytes of a memory file, with everything that it carries."""

from collections.abc import Iterable
from itertools import chain

from memkit.errors import FormatError
from memkit.files.reader.reading import salvage
from memkit.graph.graph import Graph
from memkit.graph.records import Note, as_stored
from memkit.text.jsontext import to_json


def render(graph: Graph, final_newline: bool = True, keep: Iterable[Note] = ()) -> bytes:
    """Entities, then relations. Other lines go above if they were above, and else below.

    The text of the notes in `keep` is written as it was found.
    """
    others = [(record.line or 0, to_json(record.fields)) for record in graph.foreign]
    others += [(note.line or 0, note.text) for note in keep]
    others.sort(key=lambda other: other[0])
    records = graph.records()
    first = min((record.line for record in records if record.line), default=float("inf"))
    lines = chain(
        (text for line, text in others if line <= first),
        (to_json(as_stored(record)) for record in records),
        (text for line, text in others if line > first),
    )
    text = "\n".join(lines) + ("\n" if final_newline else "")
    return text.encode("utf-8", "surrogateescape")


def read_back(data: bytes, meant: Graph) -> Graph:
    """Read what is about to be written. Raise FormatError unless it gives the same records."""
    read = salvage(data)
    if read.content() != meant.content():
        causes = (note.message for note in read.note_records if not (note.unread or note.harmless))
        raise FormatError(next(causes, "Damaged text in the file would run into a record."))
    return read
