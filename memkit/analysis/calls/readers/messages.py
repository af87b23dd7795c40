"""Messages in OpenAI's and Anthropic's shapes, bare or in Claude Code's envelope."""

from memkit.analysis.calls.collector import Collector
from memkit.graph.records import Json


def read_claude_code(record: Json, calls: Collector) -> bool:
    if not isinstance(message := record.get("message"), dict) or "role" not in message:
        return False
    calls.conversation = str(record.get("sessionId") or calls.conversation)
    return read_message(message, calls, record.get("timestamp"))


def read_message(message: Json, calls: Collector, time: object = None) -> bool:
    if "role" not in message:
        return False
    content = message.get("content")
    for call in message.get("tool_calls") or ():
        function = call.get("function", {})
        calls.call(call.get("id"), function.get("name"), function.get("arguments"), time)
    if message["role"] == "tool":
        calls.shown(message.get("tool_call_id"), content)
    for block in content if isinstance(content, list) else ():
        kind = block.get("type") if isinstance(block, dict) else None
        if kind in ("tool_use", "mcp_tool_use"):
            server = block.get("server_name")
            calls.call(block.get("id"), block.get("name"), block.get("input"), time, server)
        elif kind in ("tool_result", "mcp_tool_result"):
            calls.shown(block.get("tool_use_id"), block.get("content"), block.get("is_error"))
    return True


def read_response_item(item: Json, calls: Collector, time: object = None) -> bool:
    """Read an item of OpenAI's Responses API."""
    kind, name, arguments = item.get("type"), item.get("name"), item.get("arguments")
    if kind == "function_call":
        calls.call(item.get("call_id"), name, arguments, time, item.get("namespace"))
    elif kind == "function_call_output":
        calls.shown(item.get("call_id"), item.get("output"))
    elif kind == "mcp_call":
        calls.call(item.get("id"), name, arguments, time, item.get("server_label"))
        calls.shown(item.get("id"), item.get("error") or item.get("output"), item.get("error"))
    else:
        return False
    return True
