"""`connect`: a client for scripts, tests, async code and running notebooks.

The conversation runs on an event loop in a thread of its own, so the caller may have one or not.
"""

import atexit
import os
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future
from contextlib import ExitStack
from copy import deepcopy
from datetime import UTC, datetime
from pathlib import Path
from threading import RLock
from typing import Any, Self

from anyio import CancelScope, to_thread
from anyio.from_thread import start_blocking_portal

from memkit.changes.logs.call_log import CallLog, log_of_replies
from memkit.errors import FormatError, ServerError, UsageError
from memkit.graph.records import Json, json_value
from memkit.live.targets import Target, TargetLike, command_for, resolve
from memkit.paths import PathLike, as_path
from memkit.system import scratch_folder
from memkit.text.wording import last_lines, shorten
from memkit.view import Result, View

CLIENT_INFO = {"name": "memkit", "version": "1"}
# This is the protocol version that the published evaluation asked for.
HANDSHAKE = {"protocolVersion": "2025-03-26", "capabilities": {}, "clientInfo": CLIENT_INFO}
_WITH_HANDSHAKE = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
# In this version there is no handshake, and each request says who is asking.
STATELESS = "2026-07-28"
_PROTOCOLS = (*_WITH_HANDSHAKE, STATELESS)
_META = "io.modelcontextprotocol/"
_ENVELOPE = {
    f"{_META}protocolVersion": STATELESS,
    f"{_META}clientInfo": CLIENT_INFO,
    f"{_META}clientCapabilities": {},
}
_MOST_PAGES = 1000
DEFAULT_TIMEOUT = 30.0


def connect(
    target: TargetLike = "memkit",
    path: PathLike | None = None,
    *,
    timeout: float = DEFAULT_TIMEOUT,
    env: Mapping[str, str] | None = None,
    protocol: str | None = None,
) -> "Connection":
    """Start a real server process on a memory file. Use the result in a `with` block.

    It also works in `async with`, where `acall` awaits a reply. The start itself is not awaited.

    Parameters
    ----------
    target : str or list of str
        The process to run: "memkit", "memkit@RELEASE", "npm@RELEASE", or a command such as ["node",
        "server.js"]. (Elsewhere, `server` names a release that is only modelled.)
    path : path, optional
        The memory file, which the server may write to. By default, a temporary one.
    timeout : float
        Seconds to wait for each reply.
    env : mapping of str to str, optional
        More environment variables for the process.
    protocol : str, optional
        The version of MCP to ask for, such as "2026-07-28". By default it is 2025-03-26, or
        2026-07-28 for a server that refuses the handshake of that one.

    Returns
    -------
    Connection
        The running server.

    Raises
    ------
    ServerError
        If it cannot be installed or started.

    Examples
    --------
    >>> import memkit
    >>> with memkit.connect("memkit") as server:
    ...     server.info["serverInfo"]["name"]
    'memory-server'
    """
    return Connection(
        resolve(target), path, timeout, {**os.environ, **(env or {})}, protocol=protocol
    )


class Connection(Result):
    """A running server process, as `connect` gives it. It works in scripts and notebooks.

    Attributes
    ----------
    path : pathlib.Path
        The memory file.
    info : dict
        The server's answer to the handshake.

    Examples
    --------
    >>> import memkit
    >>> with memkit.connect("memkit") as server:
    ...     server.path.name
    'memory.jsonl'
    """

    def __init__(
        self,
        target: Target,
        path: PathLike | None,
        timeout: float,
        env: Mapping[str, str],
        cwd: Path | None = None,
        protocol: str | None = None,
    ) -> None:
        if protocol not in (None, *_PROTOCOLS):
            raise UsageError(
                f"Unknown protocol {protocol!r}. memkit speaks {', '.join(_PROTOCOLS)}."
            )
        self._stateless = False
        self._history: list[tuple[datetime, str, Any, Json]] = []
        self._target, self._timeout = target, timeout
        self._cleanup = ExitStack()
        # Calls that wait in several threads all close the connection when it fails.
        self._closing = RLock()
        atexit.register(self.close)
        try:
            scratch = self._cleanup.enter_context(scratch_folder())
            self.path = scratch / "memory.jsonl" if path is None else as_path(path).absolute()
            self._stderr_path = scratch / "stderr"
            self._start({**env, **target.environment(), "MEMORY_FILE_PATH": str(self.path)}, cwd)
            self.info = self._introduce(protocol)
        except BaseException:
            self.close()
            raise

    @property
    def pid(self) -> int:
        """The server's process id."""
        return self._session.process.pid

    @property
    def notifications(self) -> list[dict[str, Any]]:
        """What the server has sent unasked, each with `method` and `params`."""
        return list(self._session.notifications)

    @property
    def log(self) -> CallLog:
        """The calls so far, as `load_calls` would give them. `log.calls` is their frame."""
        target = self._target
        # For a command that does not name its release, the target's version is only a guess.
        is_named = target.package is not None or target.version in target.command
        return log_of_replies(self._history, target.version if is_named else None)

    def call(self, name: str, arguments: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """Call a tool, and wait for its reply.

        Parameters
        ----------
        name : str
            The tool.
        arguments : mapping, optional
            Its arguments.

        Returns
        -------
        dict
            The JSON-RPC reply: {"result": ...} or {"error": ...}.

        Examples
        --------
        >>> import memkit
        >>> with memkit.connect("memkit") as server:
        ...     server.call("read_graph")["result"]["structuredContent"]
        {'entities': [], 'relations': []}
        """
        return self.call_many([(name, arguments)])[0]

    async def acall(self, name: str, arguments: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """Call a tool, and await its reply while the event loop runs on.

        Calls are sent in the order in which they start. Cancelling one does not take it back.

        Parameters
        ----------
        name : str
            The tool.
        arguments : mapping, optional
            Its arguments.

        Returns
        -------
        dict
            The JSON-RPC reply: {"result": ...} or {"error": ...}.

        Examples
        --------
        >>> import asyncio, memkit
        >>> async def main():
        ...     async with memkit.connect("memkit") as server:
        ...         return await server.acall("read_graph")
        >>> asyncio.run(main())["result"]["structuredContent"]
        {'entities': [], 'relations': []}
        """
        wait = self._send_calls([(name, arguments)])
        return (await to_thread.run_sync(wait, abandon_on_cancel=True))[0]

    def call_many(
        self, calls: Iterable[tuple[str, Mapping[str, Any] | None]]
    ) -> list[dict[str, Any]]:
        """Send tool calls all at once, as an agent's parallel calls arrive.

        Parameters
        ----------
        calls : iterable of (str, mapping)
            Each call's tool and arguments.

        Returns
        -------
        list of dict
            The replies, in the order of the calls.

        Examples
        --------
        >>> import memkit
        >>> with memkit.connect("memkit") as server:
        ...     len(server.call_many([("read_graph", {})] * 3))
        3
        """
        return self._send_calls(calls)()

    def request(self, method: str, params: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """Send any other MCP request. The pages of a list are joined, unless you pass a cursor.

        Parameters
        ----------
        method : str
            Such as "tools/list".
        params : mapping, optional
            Its parameters.

        Returns
        -------
        dict
            The JSON-RPC reply: {"result": ...} or {"error": ...}.

        Examples
        --------
        >>> import memkit
        >>> with memkit.connect("memkit") as server:
        ...     len(server.request("tools/list")["result"]["tools"])
        9
        """
        reply = self._ask(method, params)
        if not method.endswith("/list") or "cursor" in (params or {}):
            return reply
        for _ in range(_MOST_PAGES):
            if (cursor := reply.get("result", {}).pop("nextCursor", None)) is None:
                return reply
            page = self._ask(method, {**(params or {}), "cursor": cursor})
            if "error" in page:
                return page
            for key, items in reply["result"].items():
                if isinstance(items, list):
                    page["result"][key] = [*items, *page["result"].get(key, [])]
            reply = page
        raise self._error(f"gave over {_MOST_PAGES:,} pages of {method}. Check its nextCursor")

    def kill(self) -> None:
        """End the process at once, as a crash would.

        Examples
        --------
        >>> import memkit
        >>> with memkit.connect("memkit") as server:
        ...     server.kill()
        ...     "closed" in repr(server)
        True
        """
        if not self._session.failure:
            self._portal.call(self._session.kill, "was killed. Connect again")

    def close(self) -> None:
        """Stop the server and anything that it started. Leaving a `with` block does this.

        Examples
        --------
        >>> import memkit
        >>> server = memkit.connect("memkit")
        >>> server.close()
        """
        atexit.unregister(self.close)
        with self._closing:
            self._cleanup.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        with CancelScope(shield=True):
            await to_thread.run_sync(self.close)

    def __repr__(self) -> str:
        kind = "memkit's model, " if self._target.is_model else ""
        state = "closed" if self._session.failure else f"process {self.pid}"
        return f"<Connection to {self._target.label} ({kind}{state})>"

    def _view(self) -> View:
        return View(repr(self).strip("<>"), [f"Memory file: {self.path}"])

    def _start(self, env: Mapping[str, str], cwd: Path | None) -> None:
        # The SDK takes a second to import.
        from memkit.live.session import open_session

        enter = self._cleanup.enter_context
        command = enter(command_for(self._target, self.path))
        stderr = enter(self._stderr_path.open("wb"))
        self._portal = enter(start_blocking_portal())
        try:
            opening = open_session(command, env, cwd, stderr)
            self._session = enter(self._portal.wrap_async_context_manager(opening))
        except OSError as error:
            raise ServerError(
                f"Cannot start {self._target.label}: {error}. Check that it runs from a shell."
            ) from None

    def _introduce(self, protocol: str | None) -> Json:
        """Agree on a protocol version, and return what the server says of itself."""
        if protocol == STATELESS:
            return self._discover(f"does not speak {STATELESS}")
        asked = protocol or HANDSHAKE["protocolVersion"]
        reply = self.request("initialize", HANDSHAKE | {"protocolVersion": asked})
        if "error" in reply:
            refusal = f"refused the handshake: {reply['error']['message']!r}"
            if protocol is None:
                return self._discover(refusal)
            raise self._error(refusal)
        if (offered := reply["result"].get("protocolVersion")) not in _WITH_HANDSHAKE:
            raise self._unknown_protocol(offered)
        self._portal.call(self._session.dispatcher.notify, "notifications/initialized", None)
        return dict(reply["result"])

    def _discover(self, failure: str) -> Json:
        self._stateless = True
        reply = self.request("server/discover")
        result, data = reply.get("result", {}), reply.get("error", {}).get("data")
        offered = (
            data.get("supported") if isinstance(data, dict) else result.get("supportedVersions")
        )
        if not isinstance(offered, list):
            raise self._error(failure)
        if STATELESS not in offered or "error" in reply:
            raise self._unknown_protocol(offered)
        who = (result.get("_meta") or {}).get(f"{_META}serverInfo", result.get("serverInfo"))
        return {**result, "protocolVersion": STATELESS, "serverInfo": who}

    def _unknown_protocol(self, offered: object) -> ServerError:
        return self._error(
            f"offers the protocol version {shorten(repr(offered))}, and memkit speaks only "
            f"{', '.join(_PROTOCOLS)}. Upgrade memkit, or try another protocol="
        )

    def _send_calls(self, calls: Iterable[tuple[str, Any]]) -> Callable[[], list[Json]]:
        """Send tool calls, and return a function that waits for their replies."""
        params = [{"name": name, "arguments": {} if a is None else a} for name, a in calls]
        time = datetime.now(UTC)
        pending = self._send([("tools/call", each) for each in params])
        # The log has the order of sending. A call's outcome is unknown until its reply is added.
        briefs: list[Json] = [{} for _ in params]
        if pending:
            for sent, brief in zip(json_value(params, "tools/call"), briefs, strict=True):
                self._history.append((time, sent["name"], sent["arguments"], brief))

        def wait() -> list[Json]:
            replies = self._receive(pending)
            for brief, reply in zip(briefs, replies, strict=True):
                brief.update(_for_the_log(reply))
            return list(map(_without_envelope, replies)) if self._stateless else replies

        return wait

    def _ask(self, method: str, params: Any) -> Json:
        return self._receive(self._send([(method, params)]))[0]

    def _send(self, requests: list[tuple[str, Any]]) -> Future[list[Json | None]] | None:
        """Return the replies to come, or None if the conversation is over and nothing was sent."""
        if self._stateless:
            requests = [(method, _with_envelope(params or {})) for method, params in requests]
        try:
            plain = [(method, json_value(params, method)) for method, params in requests]
        except FormatError as error:
            raise UsageError(str(error)) from None
        if self._session.failure:
            return None
        return self._portal.start_task_soon(self._session.request_all, plain, self._timeout)

    def _receive(self, pending: Future[list[Json | None]] | None) -> list[Json]:
        if pending and None not in (replies := pending.result()):
            return [reply for reply in replies if reply is not None]
        with self._closing:
            failure = self._error(self._session.failure or "stopped")
            self.close()
        raise failure

    def _error(self, what: str) -> ServerError:
        said = last_lines(self._stderr_path.read_bytes()) if self._stderr_path.exists() else ""
        tail = f" The end of its stderr:\n{said}" if said else ""
        return ServerError(f"The server {self._target.label} {what}.{tail}")


def _for_the_log(reply: Json) -> Json:
    """Copy the text, which is all that the log needs, so that the caller cannot change it."""
    kept = {k: v for k, v in reply.get("result", {}).items() if k in ("content", "isError")}
    return deepcopy(reply if "error" in reply else {"result": kept})


def _with_envelope(params: Mapping[str, Any]) -> Json:
    return {**params, "_meta": _ENVELOPE | params.get("_meta", {})}


def _without_envelope(reply: Json) -> Json:
    """Drop what the stateless protocol adds to every result, so that replies can be compared."""
    result = reply.get("result", {})
    if result.get("resultType") == "complete":
        del result["resultType"]
    if set(result.get("_meta") or ()) == {f"{_META}serverInfo"}:
        del result["_meta"]
    return reply
