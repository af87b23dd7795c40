"""Claude Desktop's MCP logs. Until about June 2026 they held each JSON-RPC message."""

import json
import re

from memkit.calls.collector import Collector
from memkit.calls.results import LoggedResult, result_of_reply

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


class ClaudeDesktop:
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
