"""The server's search rule: one lower-cased substring of a name, a type or an observation."""

from collections.abc import Iterator, Sequence

from memkit.graph.graph import Graph, per_graph
from memkit.graph.records import Entity
from memkit.text.jsontext import SURROGATE

_SEPARATOR = "\n"


def entities_matching(graph: Graph, query: str) -> list[Entity]:
    # JavaScript compares UTF-16 units, so half an emoji in a query finds the whole one.
    if SURROGATE.search(query):
        return [entity for entity in graph.entity_records if any(matches(entity, query))]
    wanted = query.lower()
    searched = zip(graph.entity_records, _lowered_texts(graph), strict=True)
    found = [entity for entity, texts in searched if wanted in texts]
    # Only a query with the separator can match across two texts.
    return [e for e in found if any(matches(e, query))] if _SEPARATOR in query else found


@per_graph
def _lowered_texts(graph: Graph) -> list[str]:
    fields = map(fields_of, graph.entity_records)
    return [_SEPARATOR.join(text.lower() for _, text in each) for each in fields]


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
