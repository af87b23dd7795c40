"""Gemini CLI's chat recordings. A message that changes is written again under the same id."""

from memkit.calls.collector import Collector
from memkit.graph.records import Json


def read_gemini_cli(record: Json, calls: Collector) -> bool:
    if "projectHash" in record or "$set" in record:
        fields = record.get("$set", record)
        calls.conversation = str(fields.get("sessionId") or calls.conversation)
        for message in fields.get("messages", ()):
            read_gemini_cli(message, calls)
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
