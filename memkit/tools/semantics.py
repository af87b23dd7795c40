"""What the nine tools do to a graph, given arguments that have been checked.

A tool that reads gives a `Selection`, and one that writes gives an `Effect`.
"""

from collections.abc import Callable, Container, Hashable
from typing import Any, NamedTuple, TypeVar

from msgspec.structs import replace

from memkit.errors import ToolError
from memkit.graph.graph import Graph
from memkit.graph.matching import entities_matching
from memkit.graph.records import ENTITY_KEYS, RELATION_KEYS, Entity, Json, Relation, RelationFact
from memkit.text.jsontext import as_javascript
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
    entities = entities_matching(graph, query)[:limit]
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


Key = TypeVar("Key", bound=Hashable)


class Effect(NamedTuple):
    graph: Graph
    #: Plain data, or a sentence.
    value: Any
    structured: Json
    #: A second block of text.
    remark: str | None = None


def create_entities(graph: Graph, release: Release, items: list[Json]) -> Effect:
    new, skipped = _sift(items, lambda item: item["name"], graph.first_row, release)
    created = tuple(
        Entity(
            item["name"],
            item["entityType"],
            tuple(item["observations"]),
            **_unchecked_fields(item, ENTITY_KEYS, "entity", release),
        )
        for item in new
    )
    value = as_javascript(new)
    after = graph.changed(entities=graph.entity_records + created)
    if not (release.reports_skips and skipped):
        return Effect(after, value, {"entities": value})
    return Effect(after, value, {"entities": value, "skipped": skipped}, _skip_remark(skipped))


def create_relations(graph: Graph, release: Release, items: list[Json]) -> Effect:
    if release.checks_endpoints:
        for item in items:
            _row_of(graph, item["from"])
            _row_of(graph, item["to"])
    sources = {item["from"] for item in items}
    stored = {r.triple() for r in graph.relation_records if r.source in sources}
    new, _ = _sift(items, _triple, stored, release)
    created = tuple(
        Relation(*_triple(item), **_unchecked_fields(item, RELATION_KEYS, "relation", release))
        for item in new
    )
    value = as_javascript(new)
    after = graph.changed(relations=graph.relation_records + created)
    return Effect(after, value, {"relations": value})


def add_observations(graph: Graph, release: Release, items: list[Json]) -> Effect:
    additions: dict[int, list[str]] = {}
    known: dict[int, set[str]] = {}
    results = []
    for item in items:
        row = _row_of(graph, item["entityName"])
        if row not in known:
            known[row] = set(graph.entity_records[row].observations)
        # Most releases filter before they add, so a repeat inside one item is stored twice.
        texts = dict.fromkeys(item["contents"]) if release.idempotent_adds else item["contents"]
        added = [text for text in texts if text not in known[row]]
        known[row].update(added)
        additions.setdefault(row, []).extend(added)
        results.append({"entityName": item["entityName"], "addedObservations": added})
    entities = list(graph.entity_records)
    for row, added in additions.items():
        entities[row] = replace(entities[row], observations=(*entities[row].observations, *added))
    return Effect(graph.changed(entities=entities), results, {"results": results})


def delete_entities(graph: Graph, release: Release, names: list[str]) -> Effect:
    doomed = set(names)
    after = graph.changed(
        [e for e in graph.entity_records if e.name not in doomed],
        [r for r in graph.relation_records if r.source not in doomed and r.target not in doomed],
    )
    unknown = [name for name in names if name not in graph.first_row]
    if release.reports_skips and unknown:
        tally = f"Deleted {len(names) - len(unknown)} of {len(names)} entities."
        return _said(after, f"{tally} Not found: {', '.join(unknown)}")
    return _said(after, "Entities deleted successfully")


def delete_observations(graph: Graph, release: Release, items: list[Json]) -> Effect:
    doomed: dict[int, set[str]] = {}
    unknown = []
    for item in items:
        if (row := graph.first_row.get(item["entityName"])) is None:
            unknown.append(item["entityName"])
        else:
            doomed.setdefault(row, set()).update(item["observations"])
    entities = list(graph.entity_records)
    removed = 0
    for row, texts in doomed.items():
        before = entities[row].described_observations()
        kept = [pair for pair in before if pair[0] not in texts]
        if len(kept) < len(before):
            removed += len(before) - len(kept)
            entities[row] = entities[row].with_observations(kept)
    after = graph.changed(entities=entities)
    asked = sum(len(item["observations"]) for item in items)
    if release.reports_skips and removed != asked:
        absent = f" Entities not found: {', '.join(unknown)}" if unknown else ""
        return _said(after, f"Deleted {removed} of {asked} observations.{absent}")
    return _said(after, "Observations deleted successfully")


def delete_relations(graph: Graph, release: Release, items: list[Json]) -> Effect:
    doomed = set(map(_triple, items))
    after = graph.changed(relations=[r for r in graph.relation_records if r.triple() not in doomed])
    removed = len(graph.relation_records) - len(after.relation_records)
    if release.reports_skips and removed != len(items):
        tally = f"Deleted {removed} of {len(items)} relations."
        return _said(after, f"{tally} The rest matched nothing.")
    return _said(after, "Relations deleted successfully")


def _sift(
    items: list[Json], key_of: Callable[[Json], Key], stored: Container[Key], release: Release
) -> tuple[list[Json], list[Key]]:
    """The items that are new, and the keys of the others."""
    new, skipped, earlier = [], [], set()
    for item in items:
        key = key_of(item)
        if key in stored or (release.drops_repeats and key in earlier):
            skipped.append(key)
        else:
            new.append(item)
        earlier.add(key)
    return new, skipped


def _unchecked_fields(item: Json, usual: tuple[str, ...], kind: str, release: Release) -> Json:
    """The unknown keys and the key order, which the first releases store as they were sent."""
    if not release.keeps_extra_fields:
        return {}
    if item.get("type", kind) != kind:
        raise ToolError(
            f"A `type` of {item['type']!r} would make this release lose the {kind}. Leave it out."
        )
    extra = {key: value for key, value in item.items() if key not in usual}
    keys = tuple(dict.fromkeys(["type", *item]))
    return {"extra": extra or None, "keys": None if keys == usual else keys}


def _row_of(graph: Graph, name: str) -> int:
    if name not in graph.first_row:
        raise ToolError(f"Entity with name {name} not found")
    return graph.first_row[name]


def _triple(item: Json) -> RelationFact:
    return RelationFact(item["from"], item["to"], item["relationType"])


def _said(graph: Graph, message: str) -> Effect:
    return Effect(graph, message, {"success": True, "message": message})


def _skip_remark(names: list[str]) -> str:
    subject, whose = ("entity that already exists", "Its")
    if len(names) > 1:
        subject, whose = ("entities that already exist", "Their")
    return (
        f"Skipped {len(names)} {subject}: {', '.join(names)}. "
        f"{whose} observations were not added; use add_observations for existing entities."
    )
