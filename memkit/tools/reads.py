"""The three tools that read."""

from typing import NamedTuple

from msgspec.structs import replace

from memkit.graph.graph import Graph
from memkit.graph.matching import text_index
from memkit.graph.records import Entity, Relation
from memkit.tools.releases import Release


class Selection(NamedTuple):
    """What a reading tool returns."""

    entities: list[Entity]
    relations: list[Relation]
    #: Relations that touch a returned entity, but that the release leaves out.
    hidden: list[Relation]
    #: Where observations were cut short, how many each entity has in all.
    observation_counts: list[int] | None = None


def read_graph(
    graph: Graph,
    release: Release,
    entity_types: list[str] | None = None,
    observation_limit: int | None = None,
) -> Selection:
    if entity_types is None:
        selection = Selection(list(graph.entity_records), list(graph.relation_records), [])
    else:
        entities = [entity for entity in graph.entity_records if entity.entity_type in entity_types]
        selection = with_relations(graph, release, entities)
    return _first_observations(selection, observation_limit)


def search_nodes(
    graph: Graph,
    release: Release,
    query: str,
    limit: int | None = None,
    observation_limit: int | None = None,
) -> Selection:
    entities = [graph.entity_records[row] for row in text_index(graph).rows_matching(query)[:limit]]
    return _first_observations(with_relations(graph, release, entities), observation_limit)


def open_nodes(
    graph: Graph, release: Release, names: list[str], observation_limit: int | None = None
) -> Selection:
    rows = sorted({row for name in names for row in graph.rows_named(name)})
    entities = [graph.entity_records[row] for row in rows]
    return _first_observations(with_relations(graph, release, entities), observation_limit)


def with_relations(graph: Graph, release: Release, entities: list[Entity]) -> Selection:
    """Add the relations that the release returns with these entities."""
    hits = {entity.name for entity in entities}
    selection = Selection(entities, [], [])
    for relation in graph.relations_touching(hits):
        inside = relation.source in hits and relation.target in hits
        returned = inside or release.boundary_relations
        (selection.relations if returned else selection.hidden).append(relation)
    return selection


def _first_observations(selection: Selection, limit: int | None) -> Selection:
    if limit is None:
        return selection
    return selection._replace(
        entities=[replace(e, observations=e.observations[:limit]) for e in selection.entities],
        observation_counts=[len(entity.observations) for entity in selection.entities],
    )
