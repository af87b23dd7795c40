"""Respelling a call to the reference server so that it fits another server's input schema."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from memkit.files.reader.field_names import FIELDS, plain
from memkit.graph.records import Json

_SINGULARS = {"entities": "entity", "relations": "relation", "observations": "observation"}


class MisfitError(Exception):
    """The schema requires something that the reference's call does not have."""


def tool_named(tool: str, tools: Iterable[str]) -> str | None:
    """Find a tool in any case, behind a prefix as in `memory_read_graph`, or as `add_entities`."""
    listed = list(tools)
    same = [name for name in listed if plain(name) == plain(tool)]
    found = same or [name for name in listed if re.search(rf"[_.-]{tool}$", name)]
    if not found and tool.startswith("create_"):
        return tool_named(tool.replace("create_", "add_"), listed)
    return found[0] if len(found) == 1 else None


def singular(tool: str) -> str:
    """The tool that does the same to one record, such as `delete_entity`."""
    verb, _, noun = tool.partition("_")
    return f"{verb}_{_SINGULARS.get(noun, noun)}"


def fit(value: Any, schema: Json, root: Json | None = None) -> Any:
    """Respell the keys of `value` as `schema` has them. What it does not mention is left alone."""
    root = root or schema
    schema = _resolved(schema, root)
    properties, required = schema.get("properties"), schema.get("required", [])
    if isinstance(value, list):
        return [fit(item, schema.get("items", {}), root) for item in value]
    if not (isinstance(properties, dict) and properties):
        return value
    if isinstance(value, str):
        value = {"text": value}
    if not isinstance(value, Mapping):
        return value
    keys = {key: _spelling(key, properties, value) for key in value}
    unplaced = [key for key in value if keys[key] not in properties]
    missing = [key for key in required if key not in keys.values()]
    if len(unplaced) == len(missing) == 1:
        keys[unplaced[0]] = missing.pop()
    if missing:
        raise MisfitError(f"requires {missing[0]!r}, which the reference's tool does not have")
    return {new: fit(value[old], properties.get(new, {}), root) for old, new in keys.items()}


def most_items(schema: Json) -> int | None:
    """The cap that a tool puts on its list of records."""
    lists = [_resolved(each, schema) for each in schema.get("properties", {}).values()]
    return min((each["maxItems"] for each in lists if each.get("maxItems")), default=None)


def _spelling(key: str, properties: Json, given: Mapping[str, Any]) -> str:
    if key in properties:
        return key
    free = {plain(name): name for name in properties if name not in given}
    synonyms = [plain(key), *(word for tier in FIELDS.get(key, ()) for word in tier)]
    longer = [name for name in free.values() if name.lower().endswith(f"_{key.lower()}")]
    return next((free[word] for word in synonyms if word in free), longer[0] if longer else key)


def _resolved(schema: Any, root: Json) -> Json:
    """Follow a local `$ref`, and take the plainest of several alternatives."""
    if not isinstance(schema, dict):
        return {}
    if isinstance(reference := schema.get("$ref"), str):
        schema = root
        for step in reference.split("/")[1:]:
            schema = schema.get(step, {}) if isinstance(schema, dict) else {}
    choices = schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf") or []
    choices = [each for each in choices if isinstance(each, dict) and each.get("type") != "null"]
    if choices:
        return _resolved(min(choices, key=lambda each: each.get("type") != "string"), root)
    return dict(schema)
