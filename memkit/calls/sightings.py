"""Noticing calls in shapes that no reader knows, so that they are not left out in silence."""

import re
from typing import Any

from memkit.calls.collector import TOOLS, Collector, tool_in

_ARGUMENTS = {"args", "arguments", "input", "params", "parameters", "tool_input", "toolInput"}
# Some clients have the model write its calls as text, in XML or JSON.
_CALL_IN_TEXT = re.compile(
    rf"""(?:name>|name=["']|<function=|"(?:name|tool|toolName)": ?")\s*[\w.:-]{{0,80}}?"""
    rf"({'|'.join(TOOLS)})\b"
)


class Sightings:
    """The tools that one file seems to call, each with the line where it first does."""

    def __init__(self) -> None:
        self._lines: dict[str, int | None] = {}

    def look_in(self, record: Any, line: int | None) -> None:
        waiting = [record]
        while waiting:
            item = waiting.pop()
            if isinstance(item, list):
                waiting += item
            elif isinstance(item, dict):
                for tool in _tools_called(item):
                    self._lines.setdefault(tool, line)
                waiting += item.values()
            elif isinstance(item, str) and any(tool in item for tool in TOOLS):
                for tool in _CALL_IN_TEXT.findall(item):
                    self._lines.setdefault(tool, line)

    def note_unread(self, calls: Collector) -> None:
        if unread := [tool for tool in self._lines if tool not in calls.tools]:
            calls.line = self._lines[unread[0]]
            message = f"It seems to call {', '.join(unread)} in a format that memkit does not know."
            calls.note("unknown-format", f"{message} See docs/calls.md.")


def _tools_called(item: dict[str, Any]) -> list[str]:
    """A call names its tool beside its arguments. A tool's definition also has a description."""
    if _ARGUMENTS.isdisjoint(item) or ("description" in item and "parameters" in item):
        return []
    return [found[2] for value in item.values() if (found := tool_in(value))]
