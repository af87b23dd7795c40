"""The server's search rule: one lower-cased substring of a name, a type or an observation."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate

from memkit.graph.graph import Graph, per_graph
from memkit.graph.records import Entity
from memkit.text.jsontext import SURROGATE

_BETWEEN_FIELDS = "\0"


class TextIndex:
    """All searchable text, lower-cased once into one buffer, so that a search is one scan."""

    def __init__(self, entities: Sequence[Entity]) -> None:
        self._entities = entities
        texts = [
            _utf8(_BETWEEN_FIELDS.join((e.name, e.entity_type, *e.observations, "")).lower())
            for e in entities
        ]
        self._ends = list(accumulate(map(len, texts)))
        self._buffer = b"".join(texts)

    def rows_matching(self, query: str) -> list[int]:
        if not query:
            return list(range(len(self._entities)))
        if _BETWEEN_FIELDS in query or SURROGATE.search(query):
            return [row for row, e in enumerate(self._entities) if any(matches(e, query))]
        needle = _utf8(query.lower())
        rows: list[int] = []
        position = self._buffer.find(needle)
        while position >= 0:
            rows.append(bisect_right(self._ends, position))
            position = self._buffer.find(needle, self._ends[rows[-1]])
        return rows


def fields_of(entity: Entity) -> list[tuple[str, str]]:
    """List the texts that a search looks at, each with the name of its field."""
    observations = (("observation", text) for text in entity.observations)
    return [("name", entity.name), ("entity_type", entity.entity_type), *observations]


def matches(entity: Entity, query: str) -> Iterator[tuple[str, str, int, int]]:
    """Each occurrence of the query in an entity, as field, text, start and end."""
    for field, text in fields_of(entity):
        for start, end in spans(text, query):
            yield field, text, start, end


def spans(text: str, query: str) -> Iterator[tuple[int, int]]:
    """Where the query occurs, as offsets into `text` itself.

    >>> list(spans("İzmir mirror", "MIR"))
    [(2, 5), (6, 9)]
    """
    # JavaScript compares UTF-16 units, so half an emoji in a query finds the whole one.
    fold = _lowered_units if SURROGATE.search(query) else str.lower
    haystack, needle = fold(text), fold(query)
    position = haystack.find(needle) if needle else -1
    if position < 0:
        return
    # Folding can lengthen a character: İ becomes two.
    origin: Sequence[int] = range(len(text))
    if len(haystack) != len(text):
        origin = [index for index, character in enumerate(text) for _ in fold(character)]
    while position >= 0:
        yield origin[position], origin[position + len(needle) - 1] + 1
        position = haystack.find(needle, position + len(needle))


def _lowered_units(text: str) -> str:
    units = memoryview(text.lower().encode("utf-16", "surrogatepass")).cast("H")
    return "".join(map(chr, units[1:]))


def _utf8(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


@per_graph
def text_index(graph: Graph) -> TextIndex:
    return TextIndex(graph.entity_records)
