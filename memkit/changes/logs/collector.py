"""What the readers report to. It keeps calls to memory tools, and joins each with its result.

`Sightings` notices calls in shapes that no reader knows, so that they are not left out in silence.
"""

import json
import re
from collections import defaultdict
from datetime import datetime
from typing import Any

from memkit.changes.logs.call_log import (
    LoggedCall,
    LogNote,
    arguments_in,
    separate_memories,
    time_in,
)
from memkit.changes.logs.results import LoggedResult, is_graph, result_of
from memkit.defaults import DEFAULT_RELEASE
from memkit.text.wording import count, quoted, quoted_listing
from memkit.tools.dispatch import tools_of
from memkit.tools.releases import release_named

_TOOLS = tuple(tools_of(release_named(DEFAULT_RELEASE)))
# Clients put the server's name before the tool's, each in its own way.
_NAME = re.compile(rf"(?:mcp__?)?(?:(.*?)[_\-.:/]+)?({'|'.join(_TOOLS)})")
KNOWN_FORMATS = "help(memkit.load_calls) lists the formats."
_ARGUMENTS = {"args", "arguments", "input", "params", "parameters", "tool_input", "toolInput"}
_TOOL_IN_TEXT = re.compile("|".join(_TOOLS))
# Some agents have the model write its calls as text. The tool then follows a label, as in
# "Action: read_graph" or "<name>read_graph", or it is followed by its arguments.
_CALL_IN_TEXT = re.compile(
    rf"""(?:action|tool|function|name|call)["'*]{{0,2}} ?[:=>][\s"'`*]{{0,20}}[\w.:/-]{{0,80}}?"""
    rf"({_TOOL_IN_TEXT.pattern})\b"
    rf"""|({_TOOL_IN_TEXT.pattern})(?:\(|[\s"'`:>]{{0,20}}[{{<]["\w\s}}])""",
    re.IGNORECASE,
)
_PROMPT_ROLES = ("system", "developer", "user")


class Collector:
    def __init__(self) -> None:
        self.calls: list[LoggedCall] = []
        self.notes: list[LogNote] = []
        #: The note to give if no call is read at all, although some text names a memory tool.
        self.mention: LogNote | None = None
        self._seen: dict[object, LoggedCall] = {}
        self.start("", "")

    def start(self, file: str, conversation: str) -> None:
        """Begin another file, or another list of messages."""
        self.file, self.conversation = file, conversation
        self.line: int | None = None
        self.last_end: datetime | None = None
        #: The memory tools that this file has a call to.
        self.tools: set[str] = set()
        # A call to any other tool is None here, so that its result goes to no memory call.
        self._by_id: dict[str, LoggedCall | None] = {}
        self._without_id: list[LoggedCall | None] = []
        self._is_turn_over = False

    def end_turn(self) -> None:
        """End a turn. When the next call comes, unanswered calls without ids are given up."""
        self._is_turn_over = True

    def note(self, code: str, message: str) -> None:
        self.notes.append(LogNote(self.file, self.line, code, message))

    def call(
        self,
        call_id: object,
        name: object,
        arguments: object,
        time: object = None,
        server_name: object = None,
    ) -> LoggedCall | None:
        """Report a call to any tool. A resumed session repeats calls, which are kept once."""
        if not (found := _tool_in(name)):
            self._await(call_id, None)
            return None
        server = re.sub(r"\Amcp__|__\Z", "", str(server_name or found[1] or ""))
        call = LoggedCall(
            found[2], arguments_in(arguments), time_in(time), self.conversation, server
        )
        # In a plain list of messages, which has no times, an id such as "call_0" may be used again.
        if call.time and _is_id(call_id):
            identity = (
                str(call_id),
                call.tool,
                json.dumps(call.arguments, sort_keys=True, default=str),
            )
            call = self.add_once(identity, call)
        elif earlier := self._unanswered(call_id, call):
            call = earlier
        else:
            self.calls.append(call)
        self.tools.add(call.tool)
        self._await(call_id, call)
        return call

    def add_once(self, identity: object, call: LoggedCall) -> LoggedCall:
        """Keep the call, unless it was reported before. Return the one that is kept."""
        self.tools.add(call.tool)
        if identity not in self._seen:
            self._seen[identity] = call
            self.calls.append(call)
        return self._seen[identity]

    def awaited(self, call_id: object) -> LoggedCall | None:
        return self._by_id.get(str(call_id))

    def shown(
        self, call_id: object, content: object, is_error: object = False, name: object = None
    ) -> None:
        """Report a result as the model got it. The first counts, as a client may mask it later."""
        has_call = _is_id(call_id) and str(call_id) in self._by_id
        call = self.awaited(call_id) if has_call else self._next_without_id(name)
        if call and call.shown is None:
            call.shown = result_of(call.tool, content, is_error=bool(is_error))

    def sent(self, call_id: object, content: object, is_error: object = False) -> None:
        """Report a result as the server sent it."""
        if (call := self.awaited(call_id)) and call.sent is None:
            call.sent = result_of(call.tool, content, is_error=bool(is_error))

    def refused(self, call_id: object) -> None:
        if (call := self.awaited(call_id)) and call.shown is None:
            call.shown = LoggedResult("refused")

    def memory_calls(self, name: str | None) -> list[LoggedCall]:
        """List the calls by time, without those to other servers that have a search_nodes."""
        self.start("", "")
        if self.mention and not self.calls and not self.notes:
            self.notes.append(self.mention)
        # A write that waited for the lock took effect when it ended.
        ordered = sorted(self.calls, key=lambda c: t.timestamp() if (t := c.ended or c.time) else 0)
        if of_file := [c for c in ordered if c.change and c.change.file == name]:
            return of_file
        files = separate_memories([c.change for c in ordered if c.change])
        if name is None and len(files) > 1:
            self.note(
                "several-files", f"The memory files differ: {', '.join(files)}. Pass one as name."
            )
        by_server = defaultdict(list)
        for call in self.calls:
            by_server[call.server_name].append(call)
        kept = [server for server, calls in by_server.items() if _is_a_memory(server, calls)]
        if name is None:
            for server in (server for server in by_server if server not in kept):
                left_out = f"Left out {count(len(by_server[server]), 'call')} to {quoted(server)}."
                self.note("other-server", f"{left_out} If that is a memory, pass it as name.")
            if len(kept) > 1:
                message = f"{quoted_listing(kept)} may be different memories. Pass one as name."
                self.note("several-servers", message)
        elif name not in by_server:
            known = ", ".join(files) or quoted_listing(list(by_server)) or "none"
            self.note("no-such-server", f"No call went to {quoted(name)}. The names are: {known}.")
        return [c for c in ordered if c.server_name in (kept if name is None else [name])]

    def _await(self, call_id: object, call: LoggedCall | None) -> None:
        if self._is_turn_over:
            self._without_id, self._is_turn_over = [], False
        if _is_id(call_id):
            self._by_id[str(call_id)] = call
        else:
            self._without_id.append(call)

    def _next_without_id(self, name: object) -> LoggedCall | None:
        """Take the oldest unanswered call. If the result names a tool, it must be that tool's."""
        self.end_turn()
        tool = found[2] if (found := _tool_in(name)) else None
        for position, call in enumerate(self._without_id):
            if not name or tool == (call.tool if call else None):
                return self._without_id.pop(position)
        return None

    def _unanswered(self, call_id: object, call: LoggedCall) -> LoggedCall | None:
        """A call may be logged once when it starts and again when it ends."""
        earlier = self.awaited(call_id)
        is_same = earlier and (earlier.tool, earlier.arguments) == (call.tool, call.arguments)
        return earlier if is_same and earlier and not (earlier.sent or earlier.shown) else None


def _is_id(given: object) -> bool:
    return given not in (None, "")


def _is_a_memory(server_name: str, calls: list[LoggedCall]) -> bool:
    """Other servers have a search_nodes too, but not its siblings or the shape of its result."""
    if any(c.recorded or c.tool != "search_nodes" or is_graph(c.value) for c in calls):
        return True
    answered = any(r and r.outcome == "unknown" for c in calls for r in (c.sent, c.shown))
    return not answered and (not server_name or "memory" in server_name.lower())


class Sightings:
    """The tools that one file seems to call, each with the line where it first does."""

    def __init__(self, calls: Collector) -> None:
        self._calls = calls
        self._lines: dict[str, int | None] = {}

    def look_in(self, record: Any) -> None:
        # A prompt or a tool's definition may name a tool that is never called.
        waiting = [(record, False)]
        while waiting:
            item, is_prompt = waiting.pop()
            if isinstance(item, list):
                waiting += ((each, is_prompt) for each in item)
            elif isinstance(item, dict):
                for tool in _tools_called(item):
                    self._lines.setdefault(tool, self._calls.line)
                is_prompt |= item.get("role") in _PROMPT_ROLES or "description" in item
                waiting += ((value, is_prompt) for value in item.values())
            elif isinstance(item, str) and (named := _TOOL_IN_TEXT.search(item)):
                for after_label, before_arguments in _CALL_IN_TEXT.findall(item):
                    self._lines.setdefault(
                        (after_label or before_arguments).lower(), self._calls.line
                    )
                if not is_prompt:
                    self._remember_mention(named[0])

    def note_unread(self) -> None:
        calls = self._calls
        if unread := [tool for tool in self._lines if tool not in calls.tools]:
            calls.line = self._lines[unread[0]]
            message = f"It seems to call {', '.join(unread)} in a format that memkit does not know."
            calls.note("unknown-format", f"{message} {KNOWN_FORMATS}")

    def _remember_mention(self, tool: str) -> None:
        calls = self._calls
        message = f"It names {tool}, but has no call that memkit can read. {KNOWN_FORMATS}"
        calls.mention = calls.mention or LogNote(calls.file, calls.line, "unknown-format", message)


def _tools_called(item: dict[str, Any]) -> list[str]:
    """A call names its tool beside its arguments. A tool's definition also has a description."""
    if _ARGUMENTS.isdisjoint(item) or ("description" in item and "parameters" in item):
        return []
    return [found[2] for value in item.values() if (found := _tool_in(value))]


def _tool_in(name: object) -> re.Match[str] | None:
    """Split a client's name for a memory tool into the server's name and the tool's."""
    return _NAME.fullmatch(name) if isinstance(name, str) and name.endswith(_TOOLS) else None
