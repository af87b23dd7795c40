"""The units that are ranked."""

from collections.abc import Iterator
from typing import NamedTuple

from memkit.graph.contents import Contents
from memkit.graph.facts import RelationFact


class Passage(NamedTuple):
    """An observation, an entity that has none, or a relation."""

    entity: str
    entity_type: str = ""
    text: str | None = None
    relation: RelationFact | None = None


class StoredEntity(NamedTuple):
    name: str
    entity_type: str
    observations: tuple[str, ...]


#: What is added to an index, or removed from it, as one. Equal sources give equal passages.
Source = StoredEntity | RelationFact


def sources_in(contents: Contents) -> dict[Source, None]:
    entities = [stored_entity(contents, name) for name in contents.first_row]
    return dict.fromkeys([*entities, *(relation.triple() for relation in contents.relations)])


def stored_entity(contents: Contents, name: str) -> StoredEntity:
    """Records that share a name are one entity, as they are in a ranked reply."""
    return StoredEntity(name, contents.type_of(name) or "", tuple(contents.observations_of(name)))


def passages_of(source: Source) -> Iterator[Passage]:
    if isinstance(source, RelationFact):
        yield Passage(source.source, relation=source)
        return
    for text in dict.fromkeys(source.observations) or [None]:
        yield Passage(source.name, source.entity_type, text)
