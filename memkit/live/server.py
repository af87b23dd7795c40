"""`memkit serve`: the pure functions as an MCP server on standard input and output."""

import sys
from pathlib import Path
from typing import Any

import anyio
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp import MCPError, types
from mcp.server.context import CallNext, ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ResourceUpdated
from mcp.shared.message import SessionMessage

from memkit.graph.records import Json
from memkit.live import wire
from memkit.live.store import Store
from memkit.text.jsontext import SURROGATE
from memkit.tools.dispatch import READERS
from memkit.tools.releases import Release
from memkit.tools.tool_list import GRAPH_RESOURCE, GRAPH_URI, list_tools

Context = ServerRequestContext[Any, Any]

_OLDEST_PROTOCOL = "2024-11-05"
# What the Python SDK's client calls itself. It rejects a whole reply over one lone surrogate.
_PYTHON_SDK = "mcp"


def serve(path: Path, release: Release) -> None:
    """Answer requests until standard input closes."""
    anyio.run(_on_stdio, _MemoryServer(path, release).build())


class _MemoryServer:
    def __init__(self, path: Path, release: Release) -> None:
        self._store, self._release = Store(path, release), release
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
            "memory-server", version=self._release.reported_version, **handlers
        )
        server.middleware.append(self._as_the_release)
        return server

    async def _as_the_release(self, ctx: Context, call_next: CallNext) -> Any:
        """The SDK checks each request and frames the result; what goes in it is the release's."""
        framed = await call_next(ctx)
        if isinstance(framed, dict) and ctx.method == "tools/call":
            return framed | await self._call_tool(ctx)
        pinned = self._release.protocol_version == _OLDEST_PROTOCOL
        if isinstance(framed, dict) and ctx.method == "initialize" and pinned:
            return framed | {"protocolVersion": _OLDEST_PROTOCOL}
        return framed

    async def _call_tool(self, ctx: Context) -> Json:
        params = ctx.params or {}
        # Not in a thread: calls that arrive together then run one by one, in order.
        outcome = self._store.call(params["name"], params.get("arguments"))
        reply = outcome.reply
        client = ctx.session.client_params
        if client and client.client_info.name == _PYTHON_SDK:
            reply = _without_surrogates(reply)
        if "error" in reply:
            raise MCPError(reply["error"]["code"], reply["error"]["message"])
        if outcome.error is None and outcome.tool not in READERS:
            await self._listeners.publish(ResourceUpdated(GRAPH_URI))
            if GRAPH_URI in self._subscribed:
                await ctx.session.send_resource_updated(GRAPH_URI)
        return dict(reply["result"])

    async def _list_tools(self, ctx: Context, params: Any) -> types.ListToolsResult:
        return types.ListToolsResult.model_validate({"tools": list_tools(self._release)})

    async def _read_resource(self, ctx: Context, params: Any) -> types.ReadResourceResult:
        if params.uri != GRAPH_URI:
            raise MCPError(types.INVALID_PARAMS, f"Resource {params.uri} not found")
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


def _without_surrogates(value: Any) -> Any:
    """A result's text block has them as escapes, so it stays exact."""
    if isinstance(value, dict):
        return {_without_surrogates(key): _without_surrogates(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_without_surrogates, value))
    return SURROGATE.sub("\ufffd", value) if isinstance(value, str) else value


async def _on_stdio(server: Server[Any]) -> None:
    to_server, requests = anyio.create_memory_object_stream[SessionMessage | Exception]()
    replies, from_server = anyio.create_memory_object_stream[SessionMessage]()
    pipes = _Pipes()
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(pipes.read, to_server)
        tasks.start_soon(pipes.write, from_server)
        async with replies:
            await server.run(requests, replies, server.create_initialization_options())


class _Pipes:
    def __init__(self) -> None:
        self._unanswered: set[object] = set()

    async def read(self, to_server: MemoryObjectSendStream[SessionMessage | Exception]) -> None:
        async with to_server:
            async for line in anyio.wrap_file(sys.stdin.buffer):
                if not line.strip():
                    continue
                try:
                    received = wire.decode(line)
                except ValueError:
                    print("Ignored a line that is not a JSON-RPC message.", file=sys.stderr)
                    continue
                message = received.message
                if isinstance(message, types.JSONRPCRequest) and "listen" not in message.method:
                    self._unanswered.add(message.id)
                await to_server.send(received)
            # The SDK drops unfinished requests once input ends, as it does at once in a shell pipe.
            with anyio.move_on_after(1):
                while self._unanswered:
                    await anyio.sleep(0.01)

    async def write(self, from_server: MemoryObjectReceiveStream[SessionMessage]) -> None:
        async with from_server:
            async for message in from_server:
                # In a thread, so that a client which is still writing cannot block our reading.
                await anyio.to_thread.run_sync(_emit, wire.encode(message))
                self._unanswered.discard(getattr(message.message, "id", None))


def _emit(line: bytes) -> None:
    sys.stdout.buffer.write(line)
    sys.stdout.buffer.flush()
