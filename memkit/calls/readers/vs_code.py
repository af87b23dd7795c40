"""VS Code's chat sessions: one JSON document, or lines of edits that add up to one."""

from typing import Any

from memkit.calls.collector import Collector
from memkit.graph.records import Json

_WHOLE, _SET, _PUSH, _DELETE = range(4)
# These are values of VS Code's ToolConfirmKind.
_DENIED, _SKIPPED = 0, 5


class VsCode:
    """Calls are reported when the file ends, since a later edit may bring a call's result."""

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
