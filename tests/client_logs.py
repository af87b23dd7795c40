"""The same calls, written as each client would log them. These follow the formats' descriptions."""

import json
from typing import NamedTuple

CHAT = "My private conversation"


class Step(NamedTuple):
    tool: str
    arguments: dict
    text: str
    is_error: bool = False
    server: str = "memory"


def stamp(number):
    return f"2026-01-02T03:04:{number:02}.000Z"


def blocks(text):
    return [{"type": "text", "text": text}]


def anthropic(steps):
    yield {"role": "user", "content": CHAT}
    for n, s in enumerate(steps):
        name = f"mcp__{s.server}__{s.tool}"
        use = {"type": "tool_use", "id": f"t{n}", "name": name, "input": s.arguments}
        result = {"type": "tool_result", "tool_use_id": f"t{n}", "content": blocks(s.text)}
        yield {"role": "assistant", "content": [*blocks(CHAT), use]}
        yield {"role": "user", "content": [result | {"is_error": s.is_error}]}


def claude_code(steps):
    yield {"type": "summary", "summary": CHAT}
    for n, message in enumerate(anthropic(steps)):
        yield {"type": message["role"], "sessionId": "s", "timestamp": stamp(n), "message": message}


def openai(steps):
    for s in steps:
        arguments = json.dumps(s.arguments) if s.arguments else ""
        function = {"name": f"{s.server}-{s.tool}", "arguments": arguments}
        text = f"Error running tool: {s.text}" if s.is_error else json.dumps(blocks(s.text)[0])
        yield {"role": "assistant", "tool_calls": [{"id": "call_0", "function": function}]}
        yield {"role": "tool", "tool_call_id": "call_0", "content": text}


def hosted_openai(steps):
    for n, s in enumerate(steps):
        call = {"type": "mcp_call", "id": f"m{n}", "server_label": s.server, "name": s.tool}
        yield call | {
            "arguments": json.dumps(s.arguments),
            "error" if s.is_error else "output": s.text,
        }


def codex(steps):
    for n, s in enumerate(steps):
        result = {"content": blocks(s.text), "isError": s.is_error}
        call = {"server": s.server, "tool": s.tool, "arguments": s.arguments}
        asked = {"type": "function_call", "namespace": f"mcp__{s.server}", "name": s.tool}
        ended = {"type": "mcp_tool_call_end", "call_id": f"c{n}", "invocation": call}
        item = {"type": "McpToolCall", "id": f"c{n}", **call, "result": result}
        output = f"Wall time: 0.0040 seconds\nOutput:\n{s.text}"
        for kind, payload in [
            ("response_item", asked | {"arguments": json.dumps(s.arguments), "call_id": f"c{n}"}),
            (
                "event_msg",
                ended | {"result": {"Ok": result}}
                if n % 2
                else {"type": "item_completed", "item": item},
            ),
            (
                "response_item",
                {"type": "function_call_output", "call_id": f"c{n}", "output": output},
            ),
        ]:
            yield {"timestamp": stamp(n), "type": kind, "payload": payload}


def gemini(steps):
    yield {"sessionId": "s", "projectHash": "h"}
    for n, s in enumerate(steps):
        call = {"id": f"t{n}", "name": f"mcp_{s.server}_{s.tool}", "args": s.arguments}
        message = {"id": f"m{n}", "type": "gemini", "content": CHAT, "timestamp": stamp(n)}
        yield message | {"toolCalls": [call]}
        for text in (
            f"<untrusted_context>\n{s.text}\n</untrusted_context>",
            "<tool_output_masked>",
        ):
            response = {
                "functionResponse": {"response": {"error" if s.is_error else "output": text}}
            }
            yield {"$set": {"messages": [message | {"toolCalls": [call | {"result": [response]}]}]}}


def vs_code(steps):
    yield {"kind": 0, "v": {"sessionId": "s", "requests": []}}
    for n, s in enumerate(steps):
        item = {"kind": "toolInvocationSerialized", "toolCallId": f"t{n}"}
        item |= {
            "toolId": f"mcp_{s.server}_{s.tool}",
            "toolSpecificData": {"rawInput": s.arguments},
        }
        details = {"output": [{"value": s.text}] * 2, "isError": s.is_error}
        # Each request replaces the one before, as when a user edits a message.
        yield {"kind": 2, "k": ["requests"], "i": 0, "v": [{"timestamp": 1767323045000 + n}]}
        yield {"kind": 2, "k": ["requests", 0, "response"], "v": [item]}
        yield {"kind": 1, "k": ["requests", 0, "response", 0, "resultDetails"], "v": details}


def claude_desktop(steps):
    for n, s in enumerate(steps):
        asked = {
            "method": "tools/call",
            "params": {"name": s.tool, "arguments": s.arguments},
            "id": 7,
        }
        answer = {"id": 7, "result": {"content": blocks(s.text), "isError": s.is_error}}
        for sender, message in (
            ("client", {"method": "initialize"}),
            ("client", asked),
            ("server", answer),
        ):
            start = f"{stamp(n)} [{s.server}] [info] Message from {sender}:"
            yield f"{start} {json.dumps(message, separators=(',', ':'))} {{ metadata: undefined }}"
        yield "Knowledge Graph MCP Server running on stdio"


CLIENTS = [anthropic, claude_code, openai, hosted_openai, codex, gemini, vs_code, claude_desktop]


def facts_of(graph):
    """Each name, observation and relation. A replay may not know an entity's type."""
    data = graph.to_dict()
    facts = {(e["name"], text) for e in data["entities"] for text in (None, *e["observations"])}
    return facts | {(r["from"], r["to"], r["relationType"]) for r in data["relations"]}


def text_of(records):
    return "".join((r if isinstance(r, str) else json.dumps(r)) + "\n" for r in records)
