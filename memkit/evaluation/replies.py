"""Reading the replies of a server that may be faulty in any way."""

import json
from typing import Any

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
