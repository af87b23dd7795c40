"""Putting lost facts back into a graph."""

import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence

from memkit.changes.history.fact_tracker import Loss
from memkit.changes.redactions import redacted_among
from memkit.errors import MemkitWarning
from memkit.graph.graph import Graph
from memkit.graph.records import Entity, EntityFact, Fact, ObservationFact, Relation, RelationFact
from memkit.text.wording import count


def restored(graph: Graph, facts: Sequence[Fact], lost: Mapping[Fact, Loss]) -> Graph:
    """Put each fact back, under the name that its entity has now.

    An entity that a fact needs comes back too, with no other observations.
    """
    facts = _fit_to_restore(facts, graph, lost)
    present = graph.facts()
    entities, relations = list(graph.entity_records), list(graph.relation_records)
    rows = dict(graph.first_row)
    returning: defaultdict[tuple[int, int, int], list[tuple[Entity, str]]] = defaultdict(list)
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
            if old not in revived and (new in graph.first_row or old not in graph.first_row)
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
            returning[loss.version, rows[fact.entity], id(record)].append((record, fact.text))
    # The latest loss goes back first, so that older lines come to stand before it.
    for (_, row, _), lines in sorted(returning.items(), key=lambda item: -item[0][0]):
        entities[row] = _with_lines_back(entities[row], lines[0][0], {text for _, text in lines})
    return graph.changed(entities, relations)


def _fit_to_restore(facts: Sequence[Fact], graph: Graph, lost: Mapping[Fact, Loss]) -> list[Fact]:
    """Leave out each fact that has a text which `redact` replaced, or that was not decoded."""
    redacted = redacted_among(lost.keys(), graph.facts())
    kept = [fact for fact in facts if fact not in redacted]
    if left_out := len(facts) - len(kept):
        message = f"Left out {count(left_out, 'fact')} with text that has been redacted since."
        warnings.warn(message, MemkitWarning, stacklevel=4)
    legible = [fact for fact in kept if "\ufffd" not in "".join(fact)]
    if garbled := len(kept) - len(legible):
        message = f"Left out {count(garbled, 'garbled fact')}. Pass encoding= to memkit.history."
        warnings.warn(message, MemkitWarning, stacklevel=4)
    return legible


def _with_lines_back(entity: Entity, old: Entity, texts: set[str]) -> Entity:
    """Put each line where it stood, so that it does not pass for the last word."""
    present = entity.described_observations()
    place_after = {text: place for place, (text, _) in enumerate(present, 1)}
    at_place, place = defaultdict(list), 0
    for line in old.described_observations():
        if line[0] in texts:
            at_place[place].append(line)
        else:
            place = max(place, place_after.get(line[0], 0))
    lines = at_place[0]
    for place, line in enumerate(present, 1):
        lines += [line, *at_place[place]]
    return entity.with_observations(lines)
