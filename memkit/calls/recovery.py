"""Learning what a memory held before a call, from what the call's result shows."""

from collections.abc import Sequence

from msgspec.structs import replace

from memkit.calls.logged_call import LoggedCall, Summary
from memkit.calls.results import is_graph
from memkit.calls.working_memory import WorkingMemory
from memkit.calls.writes import facts_asked, items_in
from memkit.graph.contents import Contents
from memkit.graph.records import Entity, Relation
from memkit.tools.releases import Release

#: The type of an entity that must have been there, but that no result has shown.
UNKNOWN_TYPE = "unknown"


def records_shown(call: LoggedCall, summary: Summary, release: Release) -> list[Entity | Relation]:
    """List what must have been stored before this call, for it to succeed as it did."""
    records: list[Entity | Relation] = [
        Entity(name, UNKNOWN_TYPE, ()) for name in _implied_names(call, summary, release)
    ]
    for fact in summary.skipped or ():
        is_relation = len(fact) == 3
        records.append(
            Relation(fact[0], fact[1], fact[2])
            if is_relation
            else Entity(fact[0], UNKNOWN_TYPE, fact[1:])
        )
    if summary.hits is not None and is_graph(call.value):
        for item in items_in(call.value, "entities"):
            name, kind, texts = (item.get(key) for key in ("name", "entityType", "observations"))
            if isinstance(name, str) and isinstance(kind, str) and isinstance(texts, list):
                records.append(Entity(name, kind, tuple(t for t in texts if isinstance(t, str))))
        records += [Relation(a, b, c) for a, b, c in facts_asked("create_relations", call.value)]
    return records


def take_in(memory: WorkingMemory, records: Sequence[Entity | Relation]) -> None:
    """Add what the memory lacks of these records. Remove nothing."""
    for shown in records:
        if isinstance(shown, Relation):
            if not memory.holds(shown.triple()):
                memory.replace(Contents(), Contents(relations=(shown,)))
        elif (old := memory.part([shown.name])).entities:
            first, *repeats = old.entities
            memory.replace(old, Contents((_joined(first, shown, old), *repeats)))
        else:
            memory.replace(old, Contents((shown,)))


def _implied_names(call: LoggedCall, summary: Summary, release: Release) -> list[str]:
    facts = facts_asked(call.tool, call.arguments)
    if call.tool == "add_observations":
        names = (item.get("entityName") for item in items_in(call.arguments, "observations"))
        return [name for name in names if isinstance(name, str)]
    if call.tool == "create_relations" and release.checks_endpoints:
        return [name for fact in facts for name in fact[:2]]
    return summary.hits or []


def _joined(known: Entity, shown: Entity, namesakes: Contents) -> Entity:
    kind = shown.entity_type if known.entity_type == UNKNOWN_TYPE else known.entity_type
    if set(shown.observations).issubset(namesakes.observations_of(known.name)):
        return replace(known, entity_type=kind)
    # A result has the stored order, with the older observations first.
    texts = tuple(dict.fromkeys(shown.observations + known.observations))
    return replace(known, entity_type=kind, observations=texts)
