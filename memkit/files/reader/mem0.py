"""mem0's lists of memories. Each is an observation of the user or agent that it belongs to."""

import re
from typing import Any

from memkit.files.reader.field_names import has, kind_of, plain
from memkit.graph.records import RELATION_KEYS, Entity, Json, Note, Relation, json_value

# The first of these that a memory has names its entity.
_OWNERS = {"userid": "user", "agentid": "agent", "appid": "app", "runid": "run"}
_NO_OWNER = "Memories", ""
_UUID = re.compile(r"\w{8}(?:-\w{4}){3}-\w{12}")
_SIZE = re.compile(r"\d[\d.,]* ?(?:[KMGT]i?)?B?", re.IGNORECASE)


def text_key(value: Any) -> str | None:
    """Name the key with a memory's text. OpenMemory, mem0's MCP server, calls it "content"."""
    if not isinstance(value, dict):
        return None
    is_openmemory = "memory" not in value and {"user_id", "app_id", "state"} <= value.keys()
    key = "content" if is_openmemory else "memory"
    return key if isinstance(value.get(key), str) and not kind_of(value) else None


def lists_memories(section: Any) -> bool:
    return isinstance(section, list) and any(map(_is_surely_a_memory, section))


def _is_surely_a_memory(item: Any) -> bool:
    """A machine has "memory" too, so it must be no size, and come with another of mem0's keys."""
    key = text_key(item)
    if key is None or _SIZE.fullmatch(item[key]):
        return False
    has_id = _UUID.fullmatch(str(item.get("id"))) is not None
    return has_id or has(item, "hash", "categories", "score", "event", *_OWNERS)


def is_relation(value: Any) -> bool:
    """`get_all` calls the far end "target", and `search` calls it "destination"."""
    return isinstance(value, dict) and all(
        isinstance(value.get(key), str) for key in ("source", "relationship", _far_end(value))
    )


def is_withdrawn(memory: Json) -> bool:
    return memory.get("state") in ("deleted", "archived") or memory.get("event") == "DELETE"


def _far_end(relation: Json) -> str:
    return "target" if "target" in relation else "destination"


class Mem0Export:
    """Gathers memories by their owner, and relations with the nodes at their ends."""

    def __init__(self) -> None:
        self._items: list[tuple[Json, int | None]] = []

    def add(self, item: Json, line: int | None) -> None:
        self._items.append((json_value(item, "In the data"), line))

    def records(self) -> tuple[list[Entity], list[Relation], list[Note]]:
        if not self._items:
            return [], [], []
        entities: dict[str, Entity] = {}
        observations: dict[str, list[tuple[str, Json]]] = {}
        relations = []
        for item, line in self._items:
            if key := text_key(item):
                name, entity_type = _owner(item)
                entities.setdefault(name, Entity(name, entity_type, (), line))
                fields = _other_fields(item, (key,), reserved=("text",))
                observations.setdefault(name, []).append((item[key], fields))
                continue
            # mem0 lists no nodes, though it has one at each end of a relation.
            for end in ("source", _far_end(item)):
                entity_type = str(item.get(f"{end}_type") or "")
                entities.setdefault(item[end], Entity(item[end], entity_type, (), line))
            keys = "source", _far_end(item), "relationship"
            source, target, relation_type = (item[key] for key in keys)
            fields = _other_fields(item, keys, reserved=RELATION_KEYS)
            relations.append(Relation(source, target, relation_type, line, fields or None))
        message = "It is an export of mem0. Memories are observations of their user or agent."
        return (
            [e.with_observations(observations.get(name, ())) for name, e in entities.items()],
            relations,
            [Note(self._items[0][1], "mem0-export", message)],
        )


def _owner(memory: Json) -> tuple[str, str]:
    given = {plain(key): value for key, value in memory.items() if isinstance(value, str | int)}
    owners = ((str(given[key]), kind) for key, kind in _OWNERS.items() if given.get(key, "") != "")
    return next(owners, _NO_OWNER)


def _other_fields(item: Json, taken: tuple[str, ...], reserved: tuple[str, ...]) -> Json:
    return {f"extra.{k}" if k in reserved else k: v for k, v in item.items() if k not in taken}
