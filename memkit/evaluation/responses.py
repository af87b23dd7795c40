"""Reading the responses of a server that may be faulty in any way.

They are judged, searched for records in whatever shape, and written down as the published record
writes them.
"""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from memkit.errors import FormatError
from memkit.files.field_names import FIELDS, plain
from memkit.files.jsonl import read_parsed
from memkit.graph.records import Json
from memkit.text.jsontext import to_json

CORE_FIELDS = ("name", "entityType", "observations", "from", "to", "relationType")
_TURNED_DOWN = ("errors", "failed", "rejected", "refused", "blocked", "skipped")
_ERROR_IN_WORDS = re.compile(r"\W*(error|failed)\b", re.IGNORECASE)
_NOTHING_IN_WORDS = re.compile(r"\W*no (\w+ ){0,3}(found|match\w*|results)\b.*", re.IGNORECASE)


def is_flagged(reply: Json) -> bool:
    """Whether the reply is an error as the protocol marks one."""
    return "error" in reply or bool(reply["result"].get("isError"))


def failed(reply: Json) -> bool:
    """Whether the reply is an error, even one that only its text declares."""
    if is_flagged(reply):
        return True
    text = next(iter(text_blocks(reply)), "")
    if isinstance(value := _parsed(text), dict):
        return bool(value.get("error")) or value.get("success") is False
    return value is None and bool(_ERROR_IN_WORDS.match(text))


def declined(reply: Json) -> bool:
    """Whether the call failed, or its reply lists records that were turned down."""
    values = [value for value in map(_parsed, text_blocks(reply)) if isinstance(value, dict)]
    return failed(reply) or any(value.get(key) for value in values for key in _TURNED_DOWN)


def text_blocks(reply: Json) -> list[str]:
    """The texts of a reply. If it has only structured content, that stands in as JSON."""
    result = reply.get("result", {})
    texts = [str(block.get("text", "")) for block in objects(result.get("content"))]
    structured = result.get("structuredContent")
    return texts if any(texts) or structured is None else [to_json(structured)]


def transcript(reply: Json) -> str:
    """A tool's reply, written down as the published record does it."""
    if "error" in reply:
        return f"JSON-RPC error {reply['error']['code']}: {reply['error']['message']}"
    prefix = "Tool result isError=true" if is_flagged(reply) else "JSON-RPC/tool result"
    return f"{prefix}: " + "\n".join(text_blocks(reply))


def handshake_transcript(info: Json) -> str:
    protocol, who = info.get("protocolVersion"), to_json(info.get("serverInfo"))
    return f"JSON-RPC result: protocolVersion={protocol}; serverInfo={who}."


def tools_transcript(names: list[str]) -> str:
    return f"JSON-RPC result: {len(names)} tools; names={', '.join(names)}."


def file_transcript(body: str) -> str:
    return f"Observed: {to_json({'body': body})}"


def tool_schemas(reply: Json) -> dict[str, Json]:
    """The input schema of each tool that a reply to tools/list names."""
    tools = objects(reply.get("result", {}).get("tools"))
    return {str(tool.get("name")): tool.get("inputSchema") or {} for tool in tools}


def leading_json(text: str) -> Any:
    """The JSON object or array that a text starts with, if any."""
    with suppress(ValueError):
        if isinstance(value := json.JSONDecoder().raw_decode(text.lstrip())[0], dict | list):
            return value
    return None


def records(reply: Json, key: str) -> list[Json] | None:
    """The entities or relations in a reply, less extra fields. None if it has no such list."""
    if failed(reply):
        return None
    for value in (*map(_parsed, text_blocks(reply)), reply["result"].get("structuredContent")):
        listed = value.get(key) if isinstance(value, dict) else value
        if isinstance(listed, list):
            return [{k: item[k] for k in CORE_FIELDS if k in item} for item in objects(listed)]
    return None


def graph_in(
    reply: Json, spellings: Sequence[Mapping[str, str]] = ()
) -> tuple[list[Json], list[Json] | None] | None:
    """The entities and relations of a reply in any shape that the file reader knows.

    It is None if the shape is unknown. The relations are None if they are absent or unreadable.
    `spellings` turn the keys of the server's records into the reference's.
    """
    blocks = [value for value in map(_parsed, text_blocks(reply)) if isinstance(value, dict | list)]
    structured = reply.get("result", {}).get("structuredContent")
    # Some SDKs send each item of a list as a block of its own.
    for value in [blocks, *blocks, structured] if len(blocks) > 1 else [*blocks, structured]:
        if not isinstance(value, dict | list):
            continue
        try:
            graph = read_parsed(_respelled(value, spellings))
        except FormatError:
            continue
        entities = _read([e.to_dict() for e in graph.entity_records], _section(value, "entities"))
        relations = _read(
            [r.to_dict() for r in graph.relation_records], _section(value, "relations")
        )
        if entities is not None or value == []:
            return entities or [], relations
    return ([], None) if _NOTHING_IN_WORDS.fullmatch("\n".join(text_blocks(reply))) else None


def has_place_for_observations(reply: Json) -> bool:
    """Whether the reply has such a key at all. A listing or a search may give only names."""

    def has(value: Any) -> bool:
        if isinstance(value, dict):
            keys = [plain(key) for key in value]
            return any(k in tier for k in keys for tier in FIELDS["observations"]) or has(
                list(value.values())
            )
        return isinstance(value, list) and any(map(has, value))

    return has([*map(_parsed, text_blocks(reply)), reply["result"].get("structuredContent")])


def has_exactly(reply: Json, **expected: list[Json]) -> bool:
    """Whether the reply has exactly these records, in any order."""

    def canonical(items: list[Json] | None) -> list[str] | None:
        return None if items is None else sorted(json.dumps(i, sort_keys=True) for i in items)

    return all(
        canonical(records(reply, key)) == canonical(items) for key, items in expected.items()
    )


def objects(value: Any) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _respelled(value: Any, spellings: Sequence[Mapping[str, str]]) -> Any:
    if isinstance(value, list):
        return [_respelled(item, spellings) for item in value]
    if not isinstance(value, dict):
        return value
    if keys := next((each for each in spellings if each.keys() <= value.keys()), None):
        return {keys.get(key, key): inner for key, inner in value.items()}
    return {key: _respelled(inner, spellings) for key, inner in value.items()}


def _read(records: list[Json], section: Any) -> list[Json] | None:
    """No records means none only if their section is there and empty, and not if it is unread."""
    return records if records or section in ([], {}) else None


def _section(value: Any, name: str) -> Any:
    for key, inner in value.items() if isinstance(value, dict) else ():
        if any(plain(key) in tier for tier in FIELDS[name]) and isinstance(inner, list | dict):
            return inner
        if (nested := _section(inner, name)) is not None:
            return nested
    return None


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return None
