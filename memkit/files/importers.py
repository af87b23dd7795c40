"""The JSON exports of Neo4j (`apoc.export.json`) and of mem0, as reference records.

Their parts depend on each other, so they cannot be read one object at a time. The `Importer` sees
each JSON value before the reader does and takes what is theirs. No other module knows their shapes.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from memkit.files import documents
from memkit.files.dialects import GraphBuilder, as_extra
from memkit.files.documents import Member, Unpacked
from memkit.files.field_names import FIELDS, has, kind_of, plain
from memkit.graph.records import (
    ENTITY_KEYS,
    RELATION_KEYS,
    Entity,
    Foreign,
    Json,
    Note,
    Relation,
    json_value,
)
from memkit.text.jsontext import to_json
from memkit.text.wording import quoted_listing

_NODE_KEYS = {"type", "id", "labels", "properties"}
_RELATIONSHIP_KEYS = {"type", "id", "label", "properties", "start", "end"}
_NAMES = ("name", "entityname", "entity", "title", "id")
_TYPES = tuple(name for tier in FIELDS["entityType"] for name in tier)
# Servers put one of these labels on every node.
_COMMON_LABELS = ("Memory", "Entity", "__Entity__")

# The first of these that a memory has names its entity.
_OWNERS = {"userid": "user", "agentid": "agent", "appid": "app", "runid": "run"}
_NO_OWNER = "Memories", ""
_UUID = re.compile(r"\w{8}(?:-\w{4}){3}-\w{12}")
_SIZE = re.compile(r"\d[\d.,]* ?(?:[KMGT]i?)?B?", re.IGNORECASE)

_ONE_PAGE = 'It is one page of several: "next" leads to more memories, which may not be here.'
_WITHDRAWN = "A deleted or archived memory; kept, but not as a fact."

# A part of an export, and the line that it starts on.
_Found = tuple[Json, int | None]


class Importer:
    """Takes the parts of exports out of a file's values, and leaves the rest to the reader.

    mem0's memories may stand one to a line. Among records, though, they stay foreign, so the
    importer is told all the `values` at the start, and whether the file `has_records` besides.
    """

    def __init__(self, into: GraphBuilder, values: list[Any], has_records: bool = False) -> None:
        self._into = into
        self._neo4j: list[_Found] = []
        self._mem0: list[_Found] = []
        self._has_loose_memories = (
            not has_records
            and _lists_memories(values)
            and not any(documents.is_recognised(v) for v in values if not _is_mem0_relation(v))
        )

    def take(self, value: Any, line: int | None) -> Unpacked | None:
        """Return what is left of the value, or None if it is no export and has no part of one."""
        if self._has_loose_memories and (_text_key(value) or _is_mem0_relation(value)):
            self._add_from_mem0([value], line)
            return Unpacked("", [])
        return self._take(value, line)

    def finish(self) -> str | None:
        """Add the records. Return what messages call the file, if it is an export.

        A memory file into which somebody pasted a part of an export is still a memory file.
        """
        is_memory_file = bool(self._into.entities or self._into.relations or self._into.rows)
        store = None
        if self._neo4j:
            _import_neo4j(self._neo4j, self._into)
            store = "a Neo4j export"
        if self._mem0:
            _import_mem0(self._mem0, self._into)
            store = "a mem0 export"
        return None if is_memory_file else store

    def _take(self, value: Any, line: int | None) -> Unpacked | None:
        if _is_element(value):
            self._neo4j.append(_found(value, line))
            return Unpacked("", [])
        if isinstance(value, list):
            return self._take_array(value, line)
        if not isinstance(value, dict) or kind_of(value):
            return None
        # With a `type` of its own it is another program's record, whatever is nested in it.
        if "type" in value and not documents.is_document(value):
            return None
        if page := _mem0_page(value):
            self._add_from_mem0(page.parts, line)
            if page.has_next:
                self._into.remark(line, "one-page", _ONE_PAGE)
            return Unpacked("a JSON document", page.others)
        return self._take_elements(value, line)

    def _take_array(self, array: list[Any], line: int | None) -> Unpacked | None:
        if _lists_memories(array) and not any(map(documents.record_kind, array)):
            self._add_from_mem0(array, line)
            return Unpacked("a JSON array", [])
        taken = [self._take(item, line) for item in array]
        if not any(taken):
            return None
        untouched = [item for item, left in zip(array, taken, strict=True) if left is None]
        leftovers = [member for left in taken if left for member in left.items]
        return Unpacked("a JSON array", [*documents.array_items(untouched), *leftovers])

    def _take_elements(self, value: Json, line: int | None) -> Unpacked | None:
        """APOC writes a document, or for a query an object for each row, keyed by column."""
        is_document = documents.is_document(value)
        if is_document and not any(map(_is_element, documents.listed_in(value))):
            return None
        elements: list[Json] = []
        rest = _without_elements(value, elements)
        if not elements or (not is_document and documents.wraps_document(rest)):
            return None
        self._neo4j += [_found(element, line) for element in elements]
        if is_document:
            return Unpacked("a JSON document", list(documents.sections_of(rest)))
        return Unpacked("the rows of a query", [documents.own_fields(rest)] if rest else [])

    def _add_from_mem0(self, parts: Sequence[Any], first_line: int | None) -> None:
        for part in parts:
            fields, line = _found(part, first_line)
            if not (_text_key(part) or _is_mem0_relation(part)):
                message = "Neither a memory with its text, nor a relation with its ends."
                self._into.notes.append(Note(line, "unusable-record", message, to_json(part)))
            elif part.get("state") in ("deleted", "archived") or part.get("event") == "DELETE":
                self._into.foreign.append(Foreign(line, fields))
                self._into.remark(line, "foreign-record", _WITHDRAWN)
            else:
                self._mem0.append((fields, line))


def _found(part: Any, line: int | None) -> _Found:
    return json_value(part, "In the data"), getattr(part, "line", line)


def _import_neo4j(elements: list[_Found], into: GraphBuilder) -> None:
    """Nodes have labels, and relationships name their nodes by id, before or after them."""
    # A query repeats an element in each row that matches it.
    nodes = _distinct([found for found in elements if found[0]["type"] == "node"])
    links = _distinct([found for found in elements if found[0]["type"] != "node"])
    listed = {str(node["id"]) for node, _ in nodes}
    # An export of relationships alone describes the nodes at their ends.
    for link, line in links:
        for end in map(_as_node, (link["start"], link["end"])):
            if str(end["id"]) not in listed and end.keys() & {"labels", "properties"}:
                listed.add(str(end["id"]))
                nodes.append((end, line))

    first_line = elements[0][1]
    into.notes.append(Note(first_line, "neo4j-export", "It is an export of Neo4j, by APOC."))
    names: dict[str, str] = {}
    for node, line in nodes:
        into.entities.append(entity := _neo4j_entity(node, line))
        if (first := names.setdefault(str(node["id"]), entity.name)) != entity.name:
            both = quoted_listing([first, entity.name])
            message = f"The nodes {both} have one id. Relationships go to the first."
            into.notes.append(Note(line, "ambiguous-id", message))
    if shared := [name for name, times in Counter(names.values()).items() if times > 1]:
        message = (
            f"Several nodes are named {quoted_listing(shared)}. "
            "Their relations keep the nodes' ids, as start and end."
        )
        into.notes.append(Note(first_line, "shared-name", message))
    namesakes = set(shared)
    into.named_relations += [_neo4j_relation(link, line, names, namesakes) for link, line in links]


def _is_element(value: Any) -> bool:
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


def _without_elements(value: Any, elements: list[Json]) -> Any:
    """Move the nodes and relationships, at any depth, to `elements`, and return the rest."""
    if _is_element(value):
        elements.append(value)
        return None
    if not isinstance(value, dict | list) or documents.record_kind(value):
        return value
    rest = {}
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        before = len(elements)
        left = _without_elements(item, elements)
        if len(elements) == before:
            rest[key] = item
        elif left:
            rest[key] = left
    return rest if isinstance(value, dict) else list(rest.values())


def _distinct(elements: list[_Found]) -> list[_Found]:
    first: dict[object, tuple[Json, int | None]] = {}
    for row, (element, line) in enumerate(elements):
        first.setdefault(repr(element) if "id" in element else row, (element, line))
    return list(first.values())


def _neo4j_entity(node: Json, line: int | None) -> Entity:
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
        own | as_extra(properties, {*own, *ENTITY_KEYS}) or None,
    )


def _neo4j_relation(
    link: Json, line: int | None, names: dict[str, str], shared: set[str]
) -> Relation:
    ids = {end: str(_as_node(link[end])["id"]) for end in ("start", "end")}
    source, target = (names.get(node, node) for node in ids.values())
    own = {"id": link["id"]} if "id" in link else {}
    if shared & {source, target}:
        own |= ids
    extra = own | as_extra(link.get("properties", {}), {*own, *RELATION_KEYS})
    return Relation(source, target, link["label"], line, extra or None)


def _take_text(properties: Json, names: tuple[str, ...]) -> str | None:
    keys = {plain(key): key for key, value in properties.items() if isinstance(value, str)}
    key = next((keys[name] for name in names if name in keys), None)
    return None if key is None else str(properties.pop(key))


def _import_mem0(parts: list[_Found], into: GraphBuilder) -> None:
    """Each memory is an observation of the user or agent that it belongs to."""
    entities: dict[str, Entity] = {}
    observations: dict[str, list[tuple[str, Json]]] = {}
    for part, line in parts:
        fields = dict(part)
        if key := _text_key(part):
            name, entity_type = _owner(part)
            entities.setdefault(name, Entity(name, entity_type, (), line))
            text = fields.pop(key)
            observations.setdefault(name, []).append((text, as_extra(fields, ["text"])))
            continue
        # mem0 lists no nodes, though it has one at each end of a relation.
        for end in ("source", _far_end(part)):
            entity_type = str(part.get(f"{end}_type") or "")
            entities.setdefault(part[end], Entity(part[end], entity_type, (), line))
        source, target, kind = map(fields.pop, ("source", _far_end(part), "relationship"))
        extra = as_extra(fields, RELATION_KEYS)
        into.named_relations.append(Relation(source, target, kind, line, extra or None))
    into.entities += [e.with_observations(observations.get(e.name, ())) for e in entities.values()]
    message = "It is an export of mem0. Memories are observations of their user or agent."
    into.notes.append(Note(parts[0][1], "mem0-export", message))


class _Page(NamedTuple):
    """One reply of mem0."""

    parts: list[Any]
    others: list[Member]
    has_next: bool


def _mem0_page(document: Json, depth: int = 0) -> _Page | None:
    """Find memories under any key, such as "results", and the relations beside them."""
    if kind_of(document) or has(document, "observations"):
        return None
    if has(document, "entities", "nodes") and documents.is_document(document):
        return None
    parts, others, rest, has_next = [], [], {}, bool(document.get("next"))
    for key, section in document.items():
        is_wrapper = isinstance(section, dict) and "type" not in section
        may_nest = is_wrapper and depth < documents.DEEPEST_WRAPPER
        if _lists_memories(section):
            parts += section
        elif may_nest and (inner := _mem0_page(section, depth + 1)):
            parts += inner.parts
            others += inner.others
            has_next |= inner.has_next
        else:
            rest[key] = section
    relations = rest.get("relations")
    if isinstance(relations, list) and (
        parts or (rest.get("results") == [] and any(map(_is_mem0_relation, relations)))
    ):
        parts += rest.pop("relations")
    if not parts or documents.wraps_document(rest):
        return None
    return _Page(parts, [*others, documents.own_fields(rest)] if rest else others, has_next)


def _text_key(value: Any) -> str | None:
    """Name the key with a memory's text. OpenMemory, mem0's MCP server, calls it "content"."""
    if not isinstance(value, dict):
        return None
    is_openmemory = "memory" not in value and {"user_id", "app_id", "state"} <= value.keys()
    key = "content" if is_openmemory else "memory"
    return key if isinstance(value.get(key), str) and not kind_of(value) else None


def _lists_memories(section: Any) -> bool:
    return isinstance(section, list) and any(map(_is_surely_a_memory, section))


def _is_surely_a_memory(item: Any) -> bool:
    """A machine has "memory" too, so it must be no size, and come with another of mem0's keys."""
    key = _text_key(item)
    if key is None or _SIZE.fullmatch(item[key]):
        return False
    has_id = _UUID.fullmatch(str(item.get("id"))) is not None
    return has_id or has(item, "hash", "categories", "score", "event", *_OWNERS)


def _is_mem0_relation(value: Any) -> bool:
    """`get_all` calls the far end "target", and `search` calls it "destination"."""
    return isinstance(value, dict) and all(
        isinstance(value.get(key), str) for key in ("source", "relationship", _far_end(value))
    )


def _far_end(relation: Json) -> str:
    return "target" if "target" in relation else "destination"


def _owner(memory: Json) -> tuple[str, str]:
    given = {plain(key): value for key, value in memory.items() if isinstance(value, str | int)}
    owners = ((str(given[key]), kind) for key, kind in _OWNERS.items() if given.get(key, "") != "")
    return next(owners, _NO_OWNER)
