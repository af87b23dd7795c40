"""Learning what a memory held before a log began, from what the log's results show."""

from msgspec.structs import replace

from memkit.analysis.calls.logged_call import LoggedCall, Summary
from memkit.analysis.calls.results import is_graph
from memkit.analysis.calls.writes import facts_asked, items_in
from memkit.graph.contents import Contents
from memkit.graph.records import Entity, Relation
from memkit.tools.releases import Release

#: The type of an entity that must have been there, but that no result has shown.
UNKNOWN_TYPE = "unknown"


def with_what_it_shows(
    contents: Contents, call: LoggedCall, summary: Summary, release: Release
) -> Contents:
    """Add what must have been stored before this call, for it to end as it did. Remove nothing."""
    entities = [Entity(name, UNKNOWN_TYPE, ()) for name in _implied_names(call, summary, release)]
    relations = []
    if summary.hits is not None and is_graph(call.value):
        for item in items_in(call.value, "entities"):
            name, kind, texts = (item.get(key) for key in ("name", "entityType", "observations"))
            if isinstance(name, str) and isinstance(kind, str) and isinstance(texts, list):
                entities.append(Entity(name, kind, tuple(t for t in texts if isinstance(t, str))))
        for item in items_in(call.value, "relations"):
            source, target, kind = (item.get(key) for key in ("from", "to", "relationType"))
            if isinstance(source, str) and isinstance(target, str) and isinstance(kind, str):
                relations.append(Relation(source, target, kind))
    return _joined(contents, entities, relations) if entities or relations else contents


def _implied_names(call: LoggedCall, summary: Summary, release: Release) -> list[str]:
    facts = facts_asked(call)
    if call.tool == "create_entities" and call.value is not None:
        created = [item.get("name") for item in items_in(call.value, "entities")]
        return [fact[0] for fact in facts if fact[0] not in created]
    if call.tool == "add_observations":
        return [fact[0] for fact in facts]
    if call.tool == "create_relations" and release.checks_endpoints:
        return [name for fact in facts for name in fact[:2]]
    return summary.hits or []


def _joined(contents: Contents, entities: list[Entity], relations: list[Relation]) -> Contents:
    by_name = {entity.name: entity for entity in contents.entities}
    for shown in entities:
        known = by_name.setdefault(shown.name, shown)
        kind = shown.entity_type if known.entity_type == UNKNOWN_TYPE else known.entity_type
        # A result has the stored order, with the older observations first.
        texts = tuple(dict.fromkeys(shown.observations + known.observations))
        if set(texts) != set(known.observations) or kind != known.entity_type:
            by_name[shown.name] = replace(known, entity_type=kind, observations=texts)
    by_triple = {relation.triple(): relation for relation in (*contents.relations, *relations)}
    return contents.changed(by_name.values(), by_triple.values())
