"""The facts that a call asks to store, and those that its result lists."""

from collections.abc import Iterator
from typing import Any

from memkit.calls.results import ADDED, is_graph
from memkit.graph.records import Fact
from memkit.text.wording import arrow


def facts_asked(tool: str, arguments: Any) -> list[Fact]:
    """List them even if the arguments are malformed, which is a common reason for a failure."""
    facts = _facts(tool, arguments)
    return list(dict.fromkeys(f for f in facts if all(isinstance(part, str) for part in f)))


def facts_in_result(tool: str, value: Any) -> list[Fact]:
    """List what a result says was returned or stored, whichever of its two bodies was logged."""
    if is_graph(value):
        return facts_asked("create_entities", value) + facts_asked("create_relations", value)
    if tool == "add_observations":
        items = items_in(value, "results")
        value = [item | {"contents": item.get("addedObservations")} for item in items]
    return facts_asked(tool, value)


def facts_skipped(tool: str, arguments: Any, value: Any) -> list[Fact] | None:
    """List what a write asked for and its result lacks. For an entity, that is its name alone."""
    if tool not in ADDED or value is None:
        return None
    stored = set(facts_in_result(tool, value))
    skipped = [fact for fact in facts_asked(tool, arguments) if fact not in stored]
    return [fact for fact in skipped if len(fact) == 1] if tool == "create_entities" else skipped


def text_of(fact: Fact) -> str | None:
    """Return an observation's text or a relation's arrow. An entity has only its name."""
    if len(fact) == 3:
        return arrow(fact[0], fact[2], fact[1])
    return fact[1] if len(fact) == 2 else None


def items_in(value: Any, key: str) -> list[dict[str, Any]]:
    """List the objects under a key. A result may also be that list alone."""
    items = value.get(key) if isinstance(value, dict) else value
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _facts(tool: str, arguments: Any) -> Iterator[Any]:
    def texts(given: object) -> list[object]:
        return given if isinstance(given, list) else [given]

    if tool == "create_entities":
        for entity in items_in(arguments, "entities"):
            yield (entity.get("name"),)
            yield from ((entity.get("name"), text) for text in texts(entity.get("observations")))
    elif tool == "add_observations":
        for item in items_in(arguments, "observations"):
            given = item.get("contents", item.get("observations"))
            yield from ((item.get("entityName"), text) for text in texts(given))
    elif tool == "create_relations":
        for relation in items_in(arguments, "relations"):
            yield relation.get("from"), relation.get("to"), relation.get("relationType")
