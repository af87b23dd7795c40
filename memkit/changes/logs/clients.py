"""The readers of clients' logs, one for each format.

A reader takes one parsed record and a `Collector`, to which it reports calls and results. It
returns False at once if the record is not of its kind, so the content alone decides the format. One
that must remember something between records is a class. `readers` lists them.
"""

import json
import re
from collections.abc import Callable
from typing import Any

from memkit.changes.logs.collector import Collector
from memkit.changes.logs.own_log import read_own_log
from memkit.changes.logs.results import LoggedResult, result_of_reply
from memkit.graph.records import Json

_BODIES = {"content", "parts", "tool_calls", "function_call"}
_CODEX_KINDS = ("session_meta", "turn_context", "response_item", "event_msg", "compacted")
# These are the kinds of edit in VS Code's log.
_WHOLE, _SET, _PUSH, _DELETE = range(4)
# These are values of VS Code's ToolConfirmKind.
_DENIED, _SKIPPED = 0, 5
_DESKTOP_LINE = re.compile(
    r"(\d{4}-\S+) \[(.*?)\] \[(.*?)\] (?:Message from (client|server): (.*))?"
)
_LEVELS = ("info", "debug", "warn", "error")
_ID = re.compile(r'"id":(\d+)')
# Only a success has JSON for its text. The error flag comes last, and so is lost in a cut.
_START_OF_JSON = re.compile(r'"text":"[\[{]')
_NO_CALLS = (
    "This log is from a Claude Desktop that does not record which tool was called, or with what. "
    "To record calls from now on, run the server as `memkit serve --log FILE`."
)


def readers(vs_code: "VsCode") -> list[Callable[[Json, Collector], bool]]:
    """List the readers of JSON records for one file, in the order in which they are tried."""
    return [
        _read_claude_code,
        _read_codex,
        _read_message,
        read_own_log,
        _read_gemini_cli,
        vs_code.read,
        _read_response_item,
        _read_langchain,
        _PydanticAi().read,
    ]


def _read_claude_code(record: Json, calls: Collector) -> bool:
    """Read a message in Claude Code's envelope."""
    if record.get("type") == "progress" and isinstance(data := record.get("data"), dict):
        # A sub-agent's record comes inside one of its parent's.
        inner = data.get("message")
        return isinstance(inner, dict) and _read_claude_code(record | inner | {"data": None}, calls)
    if not isinstance(message := record.get("message"), dict) or not (
        "role" in message or "role" in record
    ):
        return False
    calls.conversation = str(record.get("sessionId") or calls.conversation)
    return _read_message({"role": record.get("role")} | message, calls, record.get("timestamp"))


def _read_message(message: Json, calls: Collector, time: object = None) -> bool:
    """Read a message in OpenAI's, Anthropic's or Gemini's shape."""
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


def _read_response_item(item: Json, calls: Collector, time: object = None) -> bool:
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


def _read_codex(record: Json, calls: Collector) -> bool:
    """Read Codex's rollouts and `codex exec --json`. One call may be there twice."""
    payload, time = record.get("payload"), record.get("timestamp")
    if isinstance(record.get("item"), dict) and str(record.get("type")).startswith("item"):
        _read_codex_item(record["item"], calls, time)
    elif not isinstance(payload, dict) or record.get("type") not in _CODEX_KINDS:
        return False
    elif record.get("type") == "session_meta":
        calls.conversation = str(payload.get("id") or calls.conversation)
    elif record.get("type") == "response_item":
        _read_response_item(payload, calls, time)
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


def _read_gemini_cli(record: Json, calls: Collector) -> bool:
    """Read Gemini CLI's chats. A message that changes is written again under the same id."""
    if "projectHash" in record or "$set" in record:
        fields = record.get("$set", record)
        calls.conversation = str(fields.get("sessionId") or calls.conversation)
        for message in fields.get("messages", ()):
            _read_gemini_cli(message, calls)
        return True
    if record.get("type") != "gemini":
        return False
    for call in record.get("toolCalls") or ():
        time = call.get("timestamp") or record.get("timestamp")
        if not calls.call(call["id"], call["name"], call.get("args"), time):
            continue
        if call.get("status") == "cancelled":
            calls.refused(call["id"])
        for part in call.get("result") or ():
            if response := part.get("functionResponse", {}).get("response"):
                failed = "error" in response or call.get("status") == "error"
                calls.shown(call["id"], response.get("error", response.get("output")), failed)
    return True


def _read_langchain(record: Json, calls: Collector) -> bool:
    """Read a LangChain message, as `model_dump`, `messages_to_dict` or `dumpd` writes it."""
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


class _PydanticAi:
    """Reads requests and responses, as objects' fields or as `all_messages_json` has them."""

    def __init__(self) -> None:
        # A test model uses an id again, so a call is known by its id and its time together.
        self._latest: dict[object, str] = {}

    def read(self, message: Json, calls: Collector) -> bool:
        if message.get("kind") not in ("request", "response") or "parts" not in message:
            return False
        calls.conversation = str(message.get("conversation_id") or calls.conversation)
        time = str(message.get("timestamp"))
        for part in message["parts"]:
            kind, given_id = part.get("part_kind"), part.get("tool_call_id")
            if kind == "tool-call":
                self._latest[given_id] = f"{given_id} {time}"
                calls.call(self._latest[given_id], part["tool_name"], part.get("args"), time)
            elif kind in ("tool-return", "retry-prompt") and given_id in self._latest:
                _read_pydantic_result(part, self._latest[given_id], calls)
        return True


def _read_pydantic_result(part: Json, call_id: str, calls: Collector) -> None:
    """Any other outcome, such as "interrupted", does not say whether the tool ran."""
    outcome = "retried" if part["part_kind"] == "retry-prompt" else part.get("outcome", "success")
    if outcome == "denied":
        calls.refused(call_id)
    elif outcome == "success":
        calls.shown(call_id, part["content"])
    elif outcome in ("failed", "retried"):
        # A live validation error may hold objects that JSON cannot.
        calls.shown(call_id, str(part["content"]), is_error=True)


class VsCode:
    """Reads a chat session: one JSON document, or lines of edits that add up to one.

    Calls are reported when the file ends, since a later edit may bring a call's result.
    """

    def __init__(self) -> None:
        self._session: Json = {}
        # Every call ever seen, by id. One that an edit removes was still run by the server.
        self._calls: dict[str, tuple[Json, object]] = {}

    def read(self, record: Json, calls: Collector) -> bool:
        kind = record.get("kind")
        if isinstance(record.get("requests"), list):
            self._session = record
        elif kind == _WHOLE and isinstance(record.get("v"), dict):
            self._remember(self._session.get("requests"))
            self._session = record["v"]
        elif kind in (_SET, _PUSH, _DELETE) and isinstance(record.get("k"), list):
            self._edit(kind, record)
        else:
            return False
        return True

    def finish(self, calls: Collector) -> None:
        self._remember(self._session.get("requests"))
        calls.conversation = str(self._session.get("sessionId") or calls.conversation)
        for call_id, (item, time) in self._calls.items():
            details = item.get("resultDetails")
            details = details if isinstance(details, dict) else {}
            arguments = details.get("input") or (item.get("toolSpecificData") or {}).get("rawInput")
            if not calls.call(call_id, item.get("toolId"), arguments, time):
                continue
            confirmed, output = item.get("isConfirmed"), details.get("output")
            reason = confirmed.get("type") if isinstance(confirmed, dict) else None
            if confirmed is False or reason in (_DENIED, _SKIPPED):
                calls.refused(call_id)
            elif output:
                # Of two outputs, the model gets only the second, which is the structured one.
                text = output if isinstance(output, str) else output[-1].get("value")
                calls.shown(call_id, text, details.get("isError"))

    def _edit(self, kind: int, edit: Json) -> None:
        *path, last = edit["k"]
        if path[:1] != ["requests"] and last != "requests":
            return
        # The edit may remove calls, from one request or from all.
        requests = self._session.get("requests") or []
        self._remember(requests[edit["k"][1] :][:1] if path else requests)
        parent: Any = self._session
        for key in path:
            parent = parent[key]
        if kind == _SET:
            parent[last] = edit.get("v")
        elif kind == _DELETE:
            parent[last] = None
        else:
            items = (parent.get(last) if isinstance(parent, dict) else parent[last]) or []
            parent[last] = items[: edit.get("i")] + (edit.get("v") or [])

    def _remember(self, requests: list[Json] | None) -> None:
        for request in filter(None, requests or ()):
            for item in filter(None, request.get("response") or ()):
                if item.get("kind") == "toolInvocationSerialized":
                    self._calls[str(item.get("toolCallId"))] = item, request.get("timestamp")


class ClaudeDesktop:
    """Reads its MCP logs, as text. Until about June 2026 they held each JSON-RPC message."""

    def __init__(self) -> None:
        #: Once true, other lines are the server's own output, and no sign of damage.
        self.is_its_log = False
        # Ids start again with each connection, so a call is known by its time too.
        self._waiting: dict[tuple[str, str], str] = {}
        self._has_said_why = False

    def read(self, line: str, calls: Collector) -> bool:
        if not (found := _DESKTOP_LINE.match(line)):
            return self.is_its_log
        self.is_its_log = True
        time, first, second, sender, text = found.groups()
        server = second if first in _LEVELS else first
        if text is None:
            return True
        if text.startswith('method="tools/call"') and not self._has_said_why:
            self._has_said_why = True
            calls.note("no-calls-in-log", _NO_CALLS)
        elif text.startswith("{") and sender == "client":
            self._request(server, time, text, calls)
        elif text.startswith("{"):
            self._reply(server, text, calls)
        return True

    def _request(self, server: str, time: str, text: str, calls: Collector) -> None:
        try:
            message = json.JSONDecoder().raw_decode(text)[0]
        except ValueError:
            if '"tools/call"' in text:
                calls.note("cut-call", "The log cut a call short, so it is left out.")
            return
        if message.get("method") == "initialize":
            self._waiting = {key: v for key, v in self._waiting.items() if key[0] != server}
        elif message.get("method") == "tools/call":
            params, call_id = message["params"], f"{time} {server} {message['id']}"
            if calls.call(call_id, params["name"], params.get("arguments"), time, server):
                self._waiting[server, str(message["id"])] = call_id

    def _reply(self, server: str, text: str, calls: Collector) -> None:
        try:
            message = json.JSONDecoder().raw_decode(text)[0]
        except ValueError:
            message = None
        if message is not None and "method" in message:
            return  # the server's own request, whose ids are not the client's
        number = str(message.get("id")) if message is not None else "".join(_ID.findall(text)[:1])
        if call := calls.awaited(self._waiting.pop((server, number), "")):
            if message is not None:
                call.sent = result_of_reply(call.tool, message)
            else:
                call.sent = LoggedResult("cut" if _START_OF_JSON.search(text) else "unknown", text)
