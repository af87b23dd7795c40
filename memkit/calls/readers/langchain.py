"""LangChain's messages, as `model_dump`, `messages_to_dict` or `dumpd` writes them."""

from memkit.calls.collector import Collector
from memkit.graph.records import Json


def read_langchain(record: Json, calls: Collector) -> bool:
    message = record.get("kwargs" if "lc" in record else "data", record)
    if not isinstance(message, dict) or "content" not in message:
        return False
    kind = message.get("type")
    if kind in ("ai", "AIMessageChunk"):
        # A call is invalid if its arguments are not JSON.
        for key in ("tool_calls", "invalid_tool_calls"):
            for call in message.get(key) or ():
                calls.call(call.get("id"), call["name"], call.get("args"))
    elif kind in ("tool", "ToolMessageChunk") and "tool_call_id" in message:
        failed = message.get("status") == "error"
        calls.shown(message["tool_call_id"], message["content"], failed, message.get("name"))
    elif kind == "human":
        calls.end_turn()
    else:
        return False
    return True
