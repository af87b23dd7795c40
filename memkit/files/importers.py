"""Neo4j's `apoc.export.json`, in which nodes have labels and relationships name nodes by id."""

import re
from collections import Counter
from typing import Any

from memkit.files.field_names import FIELDS, has, kind_of, plain
from memkit.graph.records import (
    ENTITY_KEYS,
    RELATION_KEYS,
    Entity,
    Json,
    Note,
    Relation,
    json_value,
)
from memkit.text.wording import quoted_listing

_NODE_KEYS = {"type", "id", "labels", "properties"}
_RELATIONSHIP_KEYS = {"type", "id", "label", "properties", "start", "end"}
_NAMES = ("name", "entityname", "entity", "title", "id")
_TYPES = tuple(name for tier in FIELDS["entityType"] for name in tier)
# Servers put one of these labels on every node.
_COMMON_LABELS = ("Memory", "Entity", "__Entity__")


def is_element(value: Any) -> bool:
    """Whether this is a node or a relationship as APOC writes it."""
    if not isinstance(value, dict) or value.get("type") not in ("node", "relationship"):
        return False
    if value["type"] == "node":
        # APOC leaves out empty labels, but its ids are always digits.
        return _is_node(value) and ("labels" in value or str(value["id"]).isdecimal())
    return (
        value.keys() <= _RELATIONSHIP_KEYS
        and isinstance(value.get("label"), str)
        and isinstance(value.get("properties", {}), dict)
        and all(_is_node(_as_node(value.get(end))) for end in ("start", "end"))
    )


def _is_node(value: Json) -> bool:
    labels = value.get("labels", [])
    return (
        value.keys() <= _NODE_KEYS
        and isinstance(value.get("id"), str | int)
        and isinstance(value.get("properties", {}), dict)
        and isinstance(labels, list)
        and all(isinstance(label, str) for label in labels)
    )


def _as_node(end: Any) -> Json:
    """Programs that imitate APOC give a bare id for an end."""
    return end if isinstance(end, dict) else {"id": end}


def split_row(value: Any, elements: list[Json]) -> Any:
    """Move the elements in a query's row, at any depth, to `elements`, and return the rest."""
    if is_element(value):
        elements.append(value)
        return None
    if not isinstance(value, dict | list) or (isinstance(value, dict) and kind_of(value)):
        return value
    rest = {}
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        before = len(elements)
        left = split_row(item, elements)
        if left or len(elements) == before:
            rest[key] = left
    return rest if isinstance(value, dict) else list(rest.values())


class Neo4jExport:
    """Gathers elements, since a relationship may come before its nodes."""

    def __init__(self) -> None:
        self._elements: list[tuple[Json, int | None]] = []

    def add(self, element: Json, line: int | None) -> None:
        self._elements.append((json_value(element, "In the data"), line))

    def records(self) -> tuple[list[Entity], list[Relation], list[Note]]:
        if not self._elements:
            return [], [], []
        # A query repeats an element in each row that matches it.
        nodes = _distinct([pair for pair in self._elements if pair[0]["type"] == "node"])
        links = _distinct([pair for pair in self._elements if pair[0]["type"] != "node"])
        listed = {str(node["id"]) for node, _ in nodes}
        # An export of relationships alone describes the nodes at their ends.
        for link, line in links:
            for end in map(_as_node, (link["start"], link["end"])):
                if str(end["id"]) not in listed and end.keys() & {"labels", "properties"}:
                    listed.add(str(end["id"]))
                    nodes.append((end, line))

        entities = [_entity(node, line) for node, line in nodes]
        names: dict[str, str] = {}
        notes = [Note(self._elements[0][1], "neo4j-export", "It is an export of Neo4j, by APOC.")]
        for (node, line), entity in zip(nodes, entities, strict=True):
            if names.setdefault(str(node["id"]), entity.name) != entity.name:
                both = quoted_listing([names[str(node["id"])], entity.name])
                message = f"The nodes {both} have one id. Relationships go to the first."
                notes.append(Note(line, "ambiguous-id", message))
        shared = [name for name, times in Counter(names.values()).items() if times > 1]
        if shared:
            message = (
                f"Several nodes are named {quoted_listing(shared)}. "
                "Their relations keep the nodes' ids, as start and end."
            )
            notes.append(Note(notes[0].line, "shared-name", message))
        namesakes = set(shared)
        return entities, [_relation(link, line, names, namesakes) for link, line in links], notes


def _distinct(elements: list[tuple[Json, int | None]]) -> list[tuple[Json, int | None]]:
    first: dict[object, tuple[Json, int | None]] = {}
    for row, (element, line) in enumerate(elements):
        first.setdefault(repr(element) if "id" in element else row, (element, line))
    return list(first.values())


def _entity(node: Json, line: int | None) -> Entity:
    properties = dict(node.get("properties", {}))
    labels = node.get("labels", [])
    own_labels = [label for label in labels if label not in _COMMON_LABELS] or labels
    label = ":".join(own_labels)
    name = _take_text(properties, _NAMES)
    entity_type = _take_text(properties, _TYPES)
    observations = properties.get("observations", [])
    observations = [observations] if isinstance(observations, str) else observations
    if isinstance(observations, list) and all(isinstance(text, str) for text in observations):
        properties.pop("observations", None)
    else:
        observations = []
    own: Json = {key: node[key] for key in ("id", "labels") if key in node}
    return Entity(
        f"{label} {node['id']}".lstrip() if name is None else name,
        label if entity_type is None else entity_type,
        tuple(observations),
        line,
        _with_properties(own, properties, ENTITY_KEYS),
    )


def _relation(link: Json, line: int | None, names: dict[str, str], shared: set[str]) -> Relation:
    ids = {end: str(_as_node(link[end])["id"]) for end in ("start", "end")}
    source, target = (names.get(node, node) for node in ids.values())
    own = {"id": link["id"]} if "id" in link else {}
    if shared & {source, target}:
        own |= ids
    extra = _with_properties(own, link.get("properties", {}), RELATION_KEYS)
    return Relation(source, target, link["label"], line, extra)


def _take_text(properties: Json, names: tuple[str, ...]) -> str | None:
    keys = {plain(key): key for key, value in properties.items() if isinstance(value, str)}
    key = next((keys[name] for name in names if name in keys), None)
    return None if key is None else str(properties.pop(key))


def _with_properties(own: Json, properties: Json, reserved: tuple[str, ...]) -> Json | None:
    taken = {*own, *reserved}
    return own | {f"extra.{k}" if k in taken else k: v for k, v in properties.items()} or None


# mem0's lists of memories. Each is an observation of the user or agent that it belongs to.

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
