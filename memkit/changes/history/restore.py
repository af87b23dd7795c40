"""Putting lost facts back into a graph."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from memkit.changes.history.fact_tracker import Loss
from memkit.graph.contents import Contents
from memkit.graph.facts import EntityFact, Fact, ObservationFact, RelationFact
from memkit.graph.records import Entity, Json, Relation


def restored(contents: Contents, facts: Sequence[Fact], lost: Mapping[Fact, Loss]) -> Contents:
    """Put each fact back, under the name that its entity has now.

    An entity that a fact needs comes back too, with no other observations.
    """
    present = contents.facts()
    entities, relations = list(contents.entities), list(contents.relations)
    rows = dict(contents.first_row)
    additions: defaultdict[int, list[tuple[str, Json]]] = defaultdict(list)
    details: dict[int, dict[str, Json]] = {}
    # Restoring an entity whose rename was only a guess overrides that guess.
    revived = {
        f.name for f in facts if isinstance(f, EntityFact) and lost[f].renamed_to is not None
    }

    def bring_back(name: str, fallback: Entity | Relation) -> None:
        record = lost[EntityFact(name)].record if EntityFact(name) in lost else fallback
        if name not in rows and isinstance(record, Entity):
            rows[name] = len(entities)
            entities.append(Entity(name, record.entity_type, (), extra=record.own_extra() or None))

    for original in facts:
        loss = lost[original]
        pairs = zip(original.names, loss.today.names, strict=True)
        # A graph from before the rename, passed as `into`, still has only the old name.
        new_names = {
            old: new
            for old, new in pairs
            if old not in revived and (new in contents.first_row or old not in contents.first_row)
        }
        fact, record = original.renamed(new_names), loss.record
        if fact in present:
            continue
        present[fact] = None
        for name in fact.names:
            bring_back(name, record)
        if isinstance(fact, RelationFact):
            relations.append(Relation(*fact, extra=record.extra))
        elif isinstance(fact, ObservationFact) and isinstance(record, Entity):
            if id(record) not in details:
                details[id(record)] = dict(reversed(record.described_observations()))
            additions[rows[fact.entity]].append((fact.text, details[id(record)][fact.text]))
    for row, added in additions.items():
        entity = entities[row]
        entities[row] = entity.with_observations(entity.described_observations() + added)
    return contents.changed(entities, relations)
