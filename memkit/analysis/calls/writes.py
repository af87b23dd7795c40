"""The facts that a call asks to store."""

from collections.abc import Iterator
from typing import Any

from memkit.analysis.calls.logged_call import LoggedCall
from memkit.graph.records import Fact


def facts_asked(call: LoggedCall) -> list[Fact]:
    """List them even if the arguments are malformed, which is a common reason for a failure."""
    return list(dict.fromkeys(f for f in _facts(call) if all(isinstance(p, str) for p in f)))


def items_in(value: Any, key: str) -> list[dict[str, Any]]:
    """List the objects under a key. A result may also be that list alone."""
    items = value.get(key) if isinstance(value, dict) else value
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _facts(call: LoggedCall) -> Iterator[Any]:
    def texts(given: object) -> list[object]:
        return given if isinstance(given, list) else [given]

    if call.tool == "create_entities":
        for entity in items_in(call.arguments, "entities"):
            yield (entity.get("name"),)
            yield from ((entity.get("name"), text) for text in texts(entity.get("observations")))
    elif call.tool == "add_observations":
        for item in items_in(call.arguments, "observations"):
            given = item.get("contents", item.get("observations"))
            yield from ((item.get("entityName"), text) for text in texts(given))
    elif call.tool == "create_relations":
        for relation in items_in(call.arguments, "relations"):
            yield relation.get("from"), relation.get("to"), relation.get("relationType")
