"""The three tools that read."""

from collections.abc import Iterable
from typing import NamedTuple

from memkit.graph.contents import Contents
from memkit.graph.records import Entity, Relation
from memkit.tools.releases import Release


class Selection(NamedTuple):
    entities: list[Entity]
    relations: list[Relation]
    #: Relations that touch a returned entity, but that the release leaves out.
    hidden: list[Relation]


def read_graph(contents: Contents, release: Release) -> Selection:
    return Selection(list(contents.entities), list(contents.relations), [])


def search_nodes(contents: Contents, release: Release, query: str) -> Selection:
    return select(contents, release, contents.text_index.rows_matching(query))


def open_nodes(contents: Contents, release: Release, names: list[str]) -> Selection:
    return select(contents, release, {row for name in names for row in contents.rows_named(name)})


def select(contents: Contents, release: Release, rows: Iterable[int]) -> Selection:
    entities = [contents.entities[row] for row in sorted(rows)]
    hits = {entity.name for entity in entities}
    selection = Selection(entities, [], [])
    for relation in contents.relations_touching(hits):
        inside = relation.source in hits and relation.target in hits
        returned = inside or release.boundary_relations
        (selection.relations if returned else selection.hidden).append(relation)
    return selection
