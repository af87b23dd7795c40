"""Reading the replies of a server that may be faulty in any way."""

import json
from typing import Any

from memkit.errors import FormatError
from memkit.files.reader.field_names import FIELDS, has
from memkit.files.reader.reading import read_parsed
from memkit.graph.records import Json

_CORE_FIELDS = ("name", "entityType", "observations", "from", "to", "relationType")


def failed(reply: Json) -> bool:
    return "error" in reply or bool(reply["result"].get("isError"))


def text_blocks(reply: Json) -> list[str]:
    return [str(block.get("text", "")) for block in objects(reply.get("result", {}).get("content"))]


def transcript(reply: Json) -> str:
    """A tool's reply, written down as the published record does it."""
    if "error" in reply:
        return f"JSON-RPC error {reply['error']['code']}: {reply['error']['message']}"
    prefix = "Tool result isError=true" if failed(reply) else "JSON-RPC/tool result"
    return f"{prefix}: " + "\n".join(text_blocks(reply))


def records(reply: Json, key: str) -> list[Json] | None:
    """The entities or relations in a reply, less extra fields. None if it has no such list."""
    if failed(reply):
        return None
    for value in (*map(_parsed, text_blocks(reply)), reply["result"].get("structuredContent")):
        listed = value.get(key) if isinstance(value, dict) else value
        if isinstance(listed, list):
            return [{k: item[k] for k in _CORE_FIELDS if k in item} for item in objects(listed)]
    return None


def graph_in(reply: Json) -> tuple[list[Json], list[Json] | None] | None:
    """The entities and relations of a reply in any shape that the file reader knows.

    It is None if the shape is unknown. The relations are None if the reply has no place for them.
    """
    blocks = [value for value in map(_parsed, text_blocks(reply)) if isinstance(value, dict | list)]
    structured = reply.get("result", {}).get("structuredContent")
    # Some SDKs send each item of a list as a block of its own.
    for value in [blocks, *blocks, structured] if len(blocks) > 1 else [*blocks, structured]:
        if not isinstance(value, dict | list):
            continue
        try:
            contents = read_parsed(value)
        except FormatError:
            continue
        listed = contents.relations or _has_section(value, "relations")
        if contents.entities or listed or value == [] or _has_section(value, "entities"):
            relations = [relation.to_dict() for relation in contents.relations]
            return [e.to_dict() for e in contents.entities], relations if listed else None
    return None


def _has_section(value: Any, section: str) -> bool:
    return isinstance(value, dict) and (
        has(value, *(word for tier in FIELDS[section] for word in tier))
        or any(_has_section(inner, section) for inner in value.values())
    )


def has_exactly(reply: Json, **expected: list[Json]) -> bool:
    """Whether the reply has exactly these records, in any order."""

    def canonical(items: list[Json] | None) -> list[str] | None:
        return None if items is None else sorted(json.dumps(i, sort_keys=True) for i in items)

    return all(
        canonical(records(reply, key)) == canonical(items) for key, items in expected.items()
    )


def objects(value: Any) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return None
