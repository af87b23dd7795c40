"""From frames back to a graph."""

from collections.abc import Sequence

import pandas as pd
from msgspec.structs import replace

from memkit.errors import FormatError
from memkit.graph.contents import Contents
from memkit.graph.frame_rows import Row, read_rows
from memkit.graph.frames import entity_frame
from memkit.graph.graph import Graph, graph_of
from memkit.graph.owners import owners_by_order, owners_by_source, source_rows
from memkit.graph.records import Entity, Json, Relation
from memkit.text.words import quoted

Observations = list[tuple[str, Json]]


def from_frames(
    entities: pd.DataFrame,
    relations: pd.DataFrame | None = None,
    observations: pd.DataFrame | None = None,
) -> Graph:
    """Build a graph from frames shaped like a graph's own. Other columns become extra fields."""
    entity_rows = read_rows(entities, "entities")
    observation_rows = read_rows(observations, "observations")
    owners = owners_by_order(entity_rows, observation_rows)
    lists = _observation_lists(observation_rows, owners, len(entity_rows))
    return graph_of(
        Contents(
            tuple(map(_entity, entity_rows, lists)),
            tuple(map(_relation, read_rows(relations, "relations"))),
        )
    )


def with_frames(
    contents: Contents,
    entities: pd.DataFrame | None,
    observations: pd.DataFrame | None,
    relations: pd.DataFrame | None,
) -> Contents:
    """Do the work of `Graph.replace`."""
    new_entities = new_relations = None
    if entities is not None or observations is not None:
        rows = read_rows(
            entity_frame(contents.entities) if entities is None else entities, "entities"
        )
        if observations is None:
            lists = _kept_observations(rows, contents)
        else:
            observation_rows = read_rows(observations, "observations")
            owners = owners_by_source(rows, observation_rows, contents)
            lists = _observation_lists(observation_rows, owners, len(rows))
        new_entities = [
            replace(_entity(row, texts), line=row.number)
            for row, texts in zip(rows, lists, strict=True)
        ]
    if relations is not None:
        rows = read_rows(relations, "relations")
        new_relations = [replace(_relation(row), line=row.number) for row in rows]
    return contents.changed(new_entities, new_relations)


def _kept_observations(entities: Sequence[Row], source: Contents) -> list[Observations]:
    """A dropped entity takes its observations with it. One with a new name must not lose them."""
    sources = source_rows(entities, source)
    kept = set(sources)
    dropped = {
        e.line: e for row, e in enumerate(source.entities) if row not in kept and e.observations
    }
    # Without a line number, there is no telling a new row from a renamed one.
    any_dropped = next(iter(dropped.values()), None)
    has_lines = any(row.number for row in entities)
    for row, source_row in zip(entities, sources, strict=True):
        former = dropped.get(row.number) if has_lines else any_dropped
        if source_row is None and former:
            raise FormatError(
                f"{row.place}: {quoted(former.name)} seems to be renamed {quoted(row.name)}, which "
                "would drop its observations. Use memkit.rename, or pass observations= as well."
            )
    return [[] if row is None else source.entities[row].described_observations() for row in sources]


def _observation_lists(rows: Sequence[Row], owners: list[int], size: int) -> list[Observations]:
    lists: list[Observations] = [[] for _ in range(size)]
    for row, owner in zip(rows, owners, strict=True):
        lists[owner].append((row.texts[1], row.extra))
    return lists


def _entity(row: Row, observations: Observations) -> Entity:
    name, entity_type = row.texts
    return Entity(name, entity_type, (), extra=row.extra or None).with_observations(observations)


def _relation(row: Row) -> Relation:
    source, target, relation_type = row.texts
    return Relation(source, target, relation_type, extra=row.extra or None)
