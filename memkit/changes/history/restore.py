"""Putting lost facts back into a graph."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from memkit.changes.history.fact_tracker import Loss
from memkit.graph.contents import Contents
from memkit.graph.records import Entity, Fact, Json, Relation, names_in, renamed


def restored(contents: Contents, facts: Sequence[Fact], lost: Mapping[Fact, Loss]) -> Contents:
    """Put each fact back, under the name that its entity has now.

    An entity that a fact needs comes back too, with no other observations.
    """
    present = contents.facts()
    entities, relations = list(contents.entities), list(contents.relations)
    rows = dict(contents.first_row)
    additions: defaultdict[int, list[tuple[str, Json]]] = defaultdict(list)
    details: dict[int, dict[str, Json]] = {}
    # To ask for an entity that was only guessed to be renamed is to say that the guess was wrong.
    revived = {fact[0] for fact in facts if len(fact) == 1 and lost[fact].renamed_to is not None}

    def bring_back(name: str, record: Entity | Relation | None) -> None:
        if name not in rows and isinstance(record, Entity):
            rows[name] = len(entities)
            entities.append(Entity(name, record.entity_type, (), extra=record.own_extra() or None))

    for original in facts:
        loss = lost[original]
        pairs = zip(names_in(original), names_in(loss.today), strict=True)
        # A graph from before the rename, passed as `into`, still has only the old name.
        new_names = {
            old: new
            for old, new in pairs
            if old not in revived and (new in contents.first_row or old not in contents.first_row)
        }
        fact, record = renamed(original, new_names), loss.record
        if fact in present:
            continue
        present[fact] = None
        if isinstance(record, Relation):
            for name in names_in(fact):
                bring_back(name, lost[(name,)].record if (name,) in lost else None)
            relations.append(Relation(fact[0], fact[1], fact[2], extra=record.extra))
            continue
        bring_back(fact[0], lost[fact[:1]].record if fact[:1] in lost else record)
        if len(fact) == 2:
            if id(record) not in details:
                details[id(record)] = dict(reversed(record.described_observations()))
            additions[rows[fact[0]]].append((fact[1], details[id(record)][fact[1]]))
    for row, added in additions.items():
        entity = entities[row]
        entities[row] = entity.with_observations(entity.described_observations() + added)
    return contents.changed(entities, relations)
