"""Taking records out of their containers: arrays, documents and tools' replies."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from memkit.errors import AmbiguityError
from memkit.files.field_names import has, key_for, kind_of, tag_of
from memkit.graph.records import Json

DEEPEST_WRAPPER = 4
# What a ranked reply says about the search. None of it is stored in the memory.
_SEARCH_REMARKS = {"more": int, "unknownWords": list, "note": str}


class Member(NamedTuple):
    """Something that should be one record."""

    value: Any
    #: What the section that listed it says it is, or "foreign" for a document's own fields.
    kind: str | None = None


class Unpacked(NamedTuple):
    #: What a note calls the container, such as "a JSON array". Empty if there was none.
    shape: str
    items: list[Member]
    is_reply: bool = False


def unpack(value: Any) -> Unpacked | None:
    """Return the records inside `value`, or None if it is one record or contains none."""
    if not value:
        return Unpacked("an empty JSON value", [])
    if isinstance(value, dict) and kind_of(value):
        is_named_document = not tag_of(value) and has(value, "entities") and is_document(value)
        if not is_named_document or has(value, "entitytype"):
            return None
    if graphs := list(_graphs_in_reply(value)):
        if len(graphs) > 1:
            raise AmbiguityError(f"The reply contains {len(graphs)} graphs. Keep only one of them.")
        graph = _without_remarks(graphs[0])
        return Unpacked("a tool's reply", list(sections_of(graph)), is_reply=True)
    if isinstance(value, list):
        items = list(array_items(value))
        has_records = any(item.kind or record_kind(item.value) for item in items)
        return Unpacked("a JSON array", items) if has_records else None
    # With a `type` of its own it is another program's record, whatever is nested in it.
    if "type" in value and not is_document(value):
        return None
    if is_document(value):
        document = _without_remarks(value) if _is_ranked_reply(value) else value
        return Unpacked("a JSON document", list(sections_of(document)))
    if all(isinstance(item, dict) and has(item, "observations") for item in value.values()):
        return Unpacked("a JSON document", list(_keyed(value, "entity")))
    return _unwrap(value)


def is_recognised(value: Any) -> bool:
    """Whether a value found amid damage is surely made of records."""
    if isinstance(value, list):
        return any(map(record_kind, value))
    try:
        return record_kind(value) is not None or is_document(value)
    except AmbiguityError:
        return False


def is_document(value: Any) -> bool:
    """Tell an object that lists entities, relations or both."""
    if not isinstance(value, dict):
        return False
    entities, relations = (value.get(_section_key(n, value)) for n in ("entities", "relations"))
    if not any(isinstance(section, list | dict) for section in (entities, relations)):
        return False
    if len(value) == 1 and has(value, "entities") and not entities:
        return True
    both = isinstance(entities, list | dict) and isinstance(relations, list | dict)
    members = [*_members(entities), *_members(relations)]
    # Workflows and diagrams have "nodes" too, so one section alone must contain a real record.
    return both or any(isinstance(m, dict) and _is_member(m, value) for m in members)


def wraps_document(value: Json) -> bool:
    return any(_paths_to_documents(value, ()))


def listed_in(document: Json) -> list[Any]:
    """List what stands in the sections for entities and relations."""
    sections = (
        document.get(_section_key(name, document) or "") for name in ("entities", "relations")
    )
    return [member for section in sections for member in _members(section)]


def sections_of(document: Json) -> Iterator[Member]:
    """Yield the members of each section, and last whatever other fields the document has."""
    rest = dict(document)
    for kind, key in [
        ("entity", _section_key("entities", document)),
        ("relation", _section_key("relations", document)),
        *(("relation", key) for key, value in document.items() if _lists_relations(value)),
        ("observation", "observations"),
    ]:
        section = rest.get(key or "")
        if key and isinstance(section, list):
            yield from (Member(member, kind) for member in rest.pop(key))
        elif key and isinstance(section, dict):
            yield from _keyed(rest.pop(key), kind)
    if rest:
        yield own_fields(rest)


def array_items(array: list[Any]) -> Iterator[Member]:
    """An object with a name and a summary is an entity, and so are its named siblings."""
    named = [item for item in array if isinstance(item, dict) and has(item, "name")]
    lists_entities = any(has(item, "summary") and "type" not in item for item in named)
    for item in array:
        if lists_entities and isinstance(item, dict) and has(item, "name") and not kind_of(item):
            yield Member(item, "entity")
        elif isinstance(item, dict | list) and (held := unpack(item)):
            yield from held.items
        else:
            yield Member(item)


def own_fields(fields: Json) -> Member:
    """Keep a document's other fields, wrapped so that they are not read as records once saved."""
    if kind_of(fields) or any(isinstance(value, dict | list) for value in fields.values()):
        fields = {"type": "document", "fields": fields}
    return Member(fields, "foreign")


def record_kind(value: Any) -> str | None:
    return kind_of(value) if isinstance(value, dict) else None


def _is_ranked_reply(document: Json) -> bool:
    """A person's document may have a "note" too, so its records must look like a reply's."""
    if document.keys() - _SEARCH_REMARKS.keys() != {"entities", "relations"}:
        return False
    entities = _members(document["entities"])
    if not entities:
        return not document["relations"] or "more" in document or "unknownWords" in document
    return all(isinstance(entity, dict) and "observationCount" in entity for entity in entities)


def _without_remarks(reply: Json) -> Json:
    remarks = {key for key, kind in _SEARCH_REMARKS.items() if isinstance(reply.get(key), kind)}
    return {key: reply[key] for key in reply if key not in remarks} if remarks else reply


def _section_key(name: str, document: Json) -> str | None:
    """Only a list or an object can be a section: `"edges": 3` is a count."""
    sections = {key: value for key, value in document.items() if isinstance(value, list | dict)}
    return key_for(name, sections, getattr(document, "line", None))


def _is_member(member: Json, document: Json) -> bool:
    named = has(document, "entities") and has(member, "name", "observations")
    return named or kind_of(member) is not None


def _members(section: Any) -> list[Any]:
    if isinstance(section, dict):
        return list(section.values())
    return section if isinstance(section, list) else []


def _lists_relations(section: Any) -> bool:
    """A list of nothing but relations is a section whatever its key, such as "facts"."""
    return isinstance(section, list) and set(map(record_kind, section)) == {"relation"}


def _keyed(section: Json, kind: str) -> Iterator[Member]:
    """Members keyed by name or id. The key is added to any member that does not repeat it."""
    for key, member in section.items():
        if isinstance(member, list) and kind != "relation":
            if "entity" in map(record_kind, member):
                yield from (Member(item, kind) for item in member)
            else:
                yield Member({"name": key, "observations": member}, kind)
        elif isinstance(member, dict):
            added = None
            if kind != "relation" and not has(member, "name", "entityname"):
                added = "name"
            elif "id" not in member and not _repeats(key, member, kind):
                added = "id"
            if added:
                member[added] = key
            yield Member(member, kind)
        else:
            yield Member({key: member}, "unusable")


def _repeats(key: str, member: Json, kind: str) -> bool:
    if kind != "relation":
        return key in member.values()
    return all(str(member.get(key_for(end, member) or "")) in key for end in ("from", "to"))


def _unwrap(value: Json) -> Unpacked | None:
    """A document under a key such as "graph" or "data"."""
    paths = list(_paths_to_documents(value, ()))
    if len(paths) > 1:
        names = " and ".join(".".join(path) for path in paths[:3])
        raise AmbiguityError(
            f"It is ambiguous: there are {len(paths)} graphs in it, under {names}. "
            "Parse the JSON and pass the one you mean to memkit.load."
        )
    if not paths:
        return None
    items = []
    for key in paths[0]:
        if rest := {other: item for other, item in value.items() if other != key}:
            items.append(own_fields(rest))
        value = value[key]
    return Unpacked("a JSON document", [*sections_of(value), *items])


def _paths_to_documents(value: Json, path: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    for key, item in value.items():
        if is_document(item):
            yield (*path, key)
        elif isinstance(item, dict) and len(path) < DEEPEST_WRAPPER and not tag_of(item):
            yield from _paths_to_documents(item, (*path, key))


def _graphs_in_reply(value: Any) -> Iterator[Json]:
    """A whole JSON-RPC reply, its result, its content, or one block of that."""
    if isinstance(value, dict) and isinstance(value.get("result"), dict):
        value = value["result"]
    if isinstance(value, dict):
        if is_document(value.get("structuredContent")):
            yield value["structuredContent"]
            return
        if "role" in value:
            return
        value = value.get("content") or value.get("contents") or [value]
    for block in value if isinstance(value, list) else []:
        is_block = isinstance(block, dict) and (block.get("type") == "text" or "uri" in block)
        if is_block and isinstance(block.get("text"), str):
            try:
                document = json.loads(block["text"], parse_constant=lambda _: None)
            except (ValueError, RecursionError):
                continue
            if is_document(document):
                yield document
