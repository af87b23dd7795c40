"""Putting lost facts back into a graph."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from memkit.graph.contents import Contents
from memkit.graph.records import Entity, Fact, Json, Relation


def restored(
    contents: Contents, facts: Iterable[Fact], last_seen: Mapping[Fact, Entity | Relation]
) -> Contents:
    """An entity that a restored fact needs comes back too, with no other observations."""
    present = contents.facts()
    entities, relations = list(contents.entities), list(contents.relations)
    rows = dict(contents.first_row)
    additions: defaultdict[int, list[tuple[str, Json]]] = defaultdict(list)

    def bring_back(name: str, record: Entity | Relation | None) -> None:
        if name not in rows and isinstance(record, Entity):
            rows[name] = len(entities)
            entities.append(Entity(name, record.entity_type, (), extra=record.own_extra() or None))

    for fact in dict.fromkeys(facts):
        if fact in present:
            continue
        record = last_seen[fact]
        if isinstance(record, Relation):
            for name in record.source, record.target:
                bring_back(name, last_seen.get((name,)))
            relations.append(Relation(*record.triple(), extra=record.extra))
        else:
            bring_back(record.name, record)
            for text in fact[1:]:
                fields = record.details()[record.observations.index(text)] if record.extra else {}
                additions[rows[record.name]].append((text, fields))
    for row, added in additions.items():
        entities[row] = entities[row].with_observations(
            entities[row].described_observations() + added
        )
    return contents.changed(entities, relations)
