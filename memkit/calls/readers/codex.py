"""Codex's rollout files, and the output of `codex exec --json`. One call may be there twice."""

from memkit.calls.collector import Collector
from memkit.calls.readers.messages import read_response_item
from memkit.graph.records import Json

_CODEX_KINDS = ("session_meta", "turn_context", "response_item", "event_msg", "compacted")


def read_codex(record: Json, calls: Collector) -> bool:
    payload, time = record.get("payload"), record.get("timestamp")
    if isinstance(record.get("item"), dict) and str(record.get("type")).startswith("item"):
        _read_codex_item(record["item"], calls, time)
    elif not isinstance(payload, dict) or record.get("type") not in _CODEX_KINDS:
        return False
    elif record.get("type") == "session_meta":
        calls.conversation = str(payload.get("id") or calls.conversation)
    elif record.get("type") == "response_item":
        read_response_item(payload, calls, time)
    elif payload.get("type") == "item_completed":
        _read_codex_item(payload["item"], calls, time)
    elif payload.get("type") == "mcp_tool_call_end":
        call_id, call, result = payload["call_id"], payload["invocation"], payload["result"]
        calls.call(call_id, call["tool"], call.get("arguments"), time, call.get("server"))
        calls.sent(call_id, result.get("Ok", result.get("Err")), "Err" in result)
    return True


def _read_codex_item(item: Json, calls: Collector, time: object) -> None:
    if item.get("type") not in ("McpToolCall", "mcp_tool_call"):
        return
    calls.call(item["id"], item["tool"], item.get("arguments"), time, item.get("server"))
    if item.get("status") == "declined":
        calls.refused(item["id"])
    elif error := item.get("error"):
        calls.sent(item["id"], error.get("message"), True)
    elif item.get("result") is not None:
        calls.sent(item["id"], item["result"], item.get("status") == "failed")
