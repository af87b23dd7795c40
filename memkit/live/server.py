"""`memkit serve`: the pure functions as an MCP server on standard input and output.

Calls take turns in the order of their arrival, so a read sees every write that was sent before it.
A write, a ranked search or a logged call may be slow, so it runs in a thread. Meanwhile the event
loop answers what does not need the file, and the SDK stops a request that the client has cancelled.
"""

import signal
from typing import Any

import anyio
import msgspec
from mcp import MCPError, types
from mcp.server.context import CallNext, ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ResourceUpdated

from memkit.graph.records import Json
from memkit.live.call_logging import CallLogger
from memkit.live.client import CLIENT_INFO
from memkit.live.session import serve_on_stdio
from memkit.live.store import Store
from memkit.text.jsontext import SURROGATE
from memkit.tools.arguments import ABSENT
from memkit.tools.dispatch import READERS
from memkit.tools.releases import Release
from memkit.tools.replies import Outcome
from memkit.tools.tool_list import GRAPH_RESOURCE, GRAPH_URI

Context = ServerRequestContext[Any, Any]

_OLDEST_PROTOCOL = "2024-11-05"


def serve(store: Store, release: Release, log: CallLogger | None = None) -> None:
    """Answer requests until standard input closes, or a signal ends the process."""
    # KeyboardInterrupt would wait for the thread that reads standard input. Writes are atomic, so
    # it is safe to stop at once.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    anyio.run(serve_on_stdio, _MemoryServer(store, release, log).build())


class _MemoryServer:
    def __init__(self, store: Store, release: Release, log: CallLogger | None) -> None:
        self._store, self._release, self._log = store, release, log
        self._turn = anyio.Lock(fast_acquire=True)
        self._takes_surrogates = False
        self._listeners = InMemorySubscriptionBus()
        self._subscribed: set[str] = set()

    def build(self) -> Server[Any]:
        handlers: Json = {"on_list_tools": self._list_tools, "on_call_tool": _empty_result}
        if self._release.graph_resource:
            handlers |= {
                "on_list_resources": _list_resources,
                "on_list_resource_templates": _list_templates,
                "on_read_resource": self._read_resource,
                "on_subscribe_resource": self._subscribe,
                "on_unsubscribe_resource": self._unsubscribe,
                "on_subscriptions_listen": ListenHandler(self._listeners),
            }
        server: Server[Any] = Server(
            "memory-server",
            version=self._release.reported_version,
            instructions=self._store.instructions,
            **handlers,
        )
        server.middleware.append(self._as_the_release)
        return server

    async def _as_the_release(self, ctx: Context, call_next: CallNext) -> Any:
        """The SDK checks each request and frames the result; what goes in it is the release's."""
        params = ctx.params or {}
        if ctx.method == "tools/call" and not isinstance(params.get("arguments", {}), dict):
            return await self._call_tool(ctx)  # which fails, in the release's words
        framed = await call_next(ctx)
        if isinstance(framed, dict) and ctx.method == "tools/call":
            return framed | await self._call_tool(ctx)
        pinned = self._release.protocol_version == _OLDEST_PROTOCOL
        if isinstance(framed, dict) and ctx.method == "initialize" and pinned:
            return framed | {"protocolVersion": _OLDEST_PROTOCOL}
        return framed

    async def _call_tool(self, ctx: Context) -> Json:
        params = ctx.params or {}
        name, arguments = str(params.get("name")), params.get("arguments", ABSENT)
        async with self._turn:
            if self._log or self._store.may_be_slow(name):
                outcome = await anyio.to_thread.run_sync(self._run_and_log, name, arguments)
            else:
                outcome = self._run_and_log(name, arguments)
        reply = (
            outcome.reply if self._can_send_surrogates(ctx) else _without_surrogates(outcome.reply)
        )
        if "error" in reply:
            raise MCPError(reply["error"]["code"], reply["error"]["message"])
        if outcome.error is None and outcome.tool not in READERS:
            # A write that was cancelled too late has changed the graph all the same.
            with anyio.CancelScope(shield=True):
                await self._listeners.publish(ResourceUpdated(GRAPH_URI))
                if GRAPH_URI in self._subscribed:
                    await ctx.session.send_resource_updated(GRAPH_URI)
        return dict(reply["result"])

    def _run_and_log(self, name: str, arguments: object) -> Outcome:
        if self._log:
            return self._log.call(self._store, name, arguments, anyio.from_thread.check_cancelled)
        return self._store.call(name, arguments, anyio.from_thread.check_cancelled)

    def _can_send_surrogates(self, ctx: Context) -> bool:
        """Tell whether the client accepts a lone surrogate: it is ours, or it has sent one.

        The Python SDK's client rejects a whole reply over one, and can call itself anything.
        """
        client = ctx.session.client_params
        is_ours = client is not None and client.client_info.name == CLIENT_INFO["name"]
        self._takes_surrogates = self._takes_surrogates or is_ours or _has_surrogates(ctx.params)
        return self._takes_surrogates

    async def _list_tools(self, ctx: Context, params: Any) -> types.ListToolsResult:
        return types.ListToolsResult.model_validate({"tools": self._store.list_tools()})

    async def _read_resource(self, ctx: Context, params: Any) -> types.ReadResourceResult:
        if params.uri != GRAPH_URI:
            if self._release.second_sdk:
                where = {"uri": params.uri}
                raise MCPError(types.INVALID_PARAMS, f"Resource not found: {params.uri}", where)
            raise MCPError(types.INVALID_PARAMS, f"Resource {params.uri} not found")
        async with self._turn:
            outcome = self._store.call("read_graph", {})
        if outcome.error is not None:
            raise MCPError(types.INTERNAL_ERROR, outcome.error)
        content = {"uri": GRAPH_URI, "mimeType": "application/json", "text": outcome.text}
        return types.ReadResourceResult.model_validate({"contents": [content]})

    async def _subscribe(self, ctx: Context, params: Any) -> types.EmptyResult:
        self._subscribed.add(params.uri)
        return types.EmptyResult()

    async def _unsubscribe(self, ctx: Context, params: Any) -> types.EmptyResult:
        self._subscribed.discard(params.uri)
        return types.EmptyResult()


async def _empty_result(ctx: Context, params: Any) -> Json:
    return {"content": [], "resultType": "complete"}


async def _list_resources(ctx: Context, params: Any) -> types.ListResourcesResult:
    return types.ListResourcesResult.model_validate({"resources": [GRAPH_RESOURCE]})


async def _list_templates(ctx: Context, params: Any) -> types.ListResourceTemplatesResult:
    return types.ListResourceTemplatesResult(resource_templates=[])


def _has_surrogates(value: Any) -> bool:
    try:
        msgspec.json.encode(value)
    except UnicodeEncodeError:
        return True
    return False


def _without_surrogates(value: Any) -> Any:
    """Replace each by U+FFFD. A result's text block has them as escapes, so it stays exact."""
    if not _has_surrogates(value):
        return value
    if isinstance(value, dict):
        return {_without_surrogates(key): _without_surrogates(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_without_surrogates, value))
    return SURROGATE.sub("\ufffd", value) if isinstance(value, str) else value
