"""pydantic-ai's requests and responses, as objects' fields or as `all_messages_json` has them."""

from memkit.calls.collector import Collector
from memkit.graph.records import Json


class PydanticAi:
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
