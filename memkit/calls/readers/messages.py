"""Messages in OpenAI's, Anthropic's and Gemini's shapes, bare or in Claude Code's envelope."""

from memkit.calls.collector import Collector
from memkit.graph.records import Json

_BODIES = {"content", "parts", "tool_calls", "function_call"}


def read_claude_code(record: Json, calls: Collector) -> bool:
    if record.get("type") == "progress" and isinstance(data := record.get("data"), dict):
        # A sub-agent's record comes inside one of its parent's.
        inner = data.get("message")
        return isinstance(inner, dict) and read_claude_code(record | inner | {"data": None}, calls)
    if not isinstance(message := record.get("message"), dict) or not (
        "role" in message or "role" in record
    ):
        return False
    calls.conversation = str(record.get("sessionId") or calls.conversation)
    return read_message({"role": record.get("role")} | message, calls, record.get("timestamp"))


def read_message(message: Json, calls: Collector, time: object = None) -> bool:
    if "role" not in message or not message.keys() & _BODIES:
        return False
    content = message.get("content")
    for call in message.get("tool_calls") or ():
        function = call.get("function", {})
        calls.call(call.get("id"), function.get("name"), function.get("arguments"), time)
    if function := message.get("function_call"):
        calls.call(None, function.get("name"), function.get("arguments"), time)
    if message["role"] in ("tool", "function") and "parts" not in message:
        name = message.get("tool_name") or message.get("name")
        calls.shown(message.get("tool_call_id"), content, message.get("status") == "error", name)
    for block in content if isinstance(content, list) else message.get("parts") or ():
        if isinstance(block, dict):
            _read_block(block, calls, time)
    if message["role"] == "user":
        calls.end_turn()
    return True


def _read_block(block: Json, calls: Collector, time: object) -> None:
    kind, name, given = block.get("type"), block.get("name"), block.get("input")
    if kind == "tool_use" and name == "CallMcpTool":  # Cursor's one tool for every server
        inner = block["input"]
        calls.call(
            block.get("id"), inner["toolName"], inner.get("arguments"), time, inner.get("server")
        )
    elif kind in ("tool_use", "mcp_tool_use"):
        calls.call(block.get("id"), name, given, time, block.get("server_name"))
    elif kind in ("tool_result", "mcp_tool_result"):
        calls.shown(block.get("tool_use_id"), block.get("content"), block.get("is_error"))
    elif call := block.get("functionCall") or block.get("function_call"):
        calls.call(call.get("id"), call["name"], call.get("args"), time)
    elif answer := block.get("functionResponse") or block.get("function_response"):
        body = answer["response"]
        content = body.get("error") or body.get("output", body.get("result", body))
        calls.shown(answer.get("id"), content, body.get("error"), answer.get("name"))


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
