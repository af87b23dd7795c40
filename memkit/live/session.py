"""JSON-RPC over standard input and output, from either end.

`open_session` starts a server process, talks to it, and ends it with all its children.
`serve_on_stdio` is the other end, for `memkit serve`. The SDK has transports for both, but they
fail on a lone surrogate, which real memory files contain.
"""

from __future__ import annotations

import json
import os
import secrets
import signal
import sys
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import anyio
import msgspec
import psutil
from anyio.abc import Process
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp import MCPError, types
from mcp.shared.jsonrpc_dispatcher import JSONRPCDispatcher
from mcp.shared.message import ServerMessageMetadata, SessionMessage
from mcp.types import jsonrpc_message_adapter

from memkit.graph.records import Json
from memkit.text.jsontext import to_json
from memkit.text.wording import quoted

if TYPE_CHECKING:
    from mcp.server.lowlevel import Server

_MARK_VARIABLE = "MEMKIT_PROCESS_TREE"
_EXIT_SECONDS = 2
_PIPE_ERRORS = (anyio.BrokenResourceError, anyio.ClosedResourceError, OSError)


@asynccontextmanager
async def open_session(
    command: Sequence[str], env: Mapping[str, str], cwd: Path | None, stderr: IO[bytes]
) -> AsyncIterator[Session]:
    tree = _ProcessTree()
    process = await anyio.open_process(
        command,
        env={**env, **tree.mark},
        cwd=cwd,
        stderr=stderr,
        start_new_session=sys.platform != "win32",
    )
    session = Session(process, tree)
    async with anyio.create_task_group() as tasks:
        try:
            await tasks.start(session.dispatcher.run, session.on_request, session.on_notification)
            tasks.start_soon(session.read)
            tasks.start_soon(session.write)
            yield session
        finally:
            with anyio.CancelScope(shield=True):
                await session.stop()
            tasks.cancel_scope.cancel()


async def serve_on_stdio(server: Server[Any]) -> None:
    """Run a server until its input has ended and every request is answered."""
    to_server, requests = anyio.create_memory_object_stream[SessionMessage | Exception]()
    replies, from_server = anyio.create_memory_object_stream[SessionMessage]()
    pipes = _Pipes()
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(pipes.read, to_server)
        tasks.start_soon(pipes.write, from_server)
        async with replies:
            await server.run(requests, replies, server.create_initialization_options())


class Session:
    """Uses the SDK's dispatcher, which hands replies over as they came, valid or not."""

    def __init__(self, process: Process, tree: _ProcessTree) -> None:
        self._tree = tree
        assert process.stdin and process.stdout
        self.process, self._stdin, self._stdout = process, process.stdin, process.stdout
        self.notifications: list[Json] = []
        #: Why the conversation is over, worded to follow "The server".
        self.failure: str | None = None
        self._inbox, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
        outgoing, self._outbox = anyio.create_memory_object_stream[SessionMessage]()
        self.dispatcher: JSONRPCDispatcher[Any] = JSONRPCDispatcher(incoming, outgoing)

    async def request_all(
        self, requests: Sequence[tuple[str, Json | None]], timeout: float
    ) -> list[Json | None]:
        """Send every request without waiting. None stands for a reply that never came."""
        replies: list[Json | None] = [None] * len(requests)

        async def request(index: int, method: str, params: Json | None) -> None:
            try:
                replies[index] = {"result": await self.dispatcher.send_raw_request(method, params)}
            except MCPError as error:
                if not (self.failure and error.code == types.CONNECTION_CLOSED):
                    replies[index] = {"error": error.error.model_dump(exclude_none=True)}

        with anyio.move_on_after(timeout) as waiting:
            async with anyio.create_task_group() as tasks:
                for index, (method, params) in enumerate(requests):
                    tasks.start_soon(request, index, method, params)
        if waiting.cancelled_caught:
            self.kill(f"did not answer within {timeout:g} s. If it is only slow, raise the timeout")
        return replies

    def kill(self, reason: str) -> None:
        self.failure = self.failure or reason
        self._tree.kill(self.process.pid, is_running=self.process.returncode is None)

    async def on_request(self, context: Any, method: str, params: Any) -> Json:
        if method != "ping":
            raise MCPError(types.METHOD_NOT_FOUND, "Method not found")
        return {}

    async def on_notification(self, context: Any, method: str, params: Any) -> None:
        self.notifications.append({"method": method, "params": params})

    async def read(self) -> None:
        with self._inbox, suppress(*_PIPE_ERRORS):
            await self._deliver()
            with anyio.move_on_after(1):
                await self._exited()
            code = self.process.returncode
            self.kill("closed its output" if code is None else f"exited with code {code}")

    async def write(self) -> None:
        with self._outbox:
            async for message in self._outbox:
                # If the pipe is broken, the reader is about to find out why.
                with suppress(*_PIPE_ERRORS):
                    await self._stdin.send(_encode(message))

    async def stop(self) -> None:
        self.failure = self.failure or "was closed. Connect again"
        with anyio.move_on_after(_EXIT_SECONDS), suppress(*_PIPE_ERRORS):
            await self._stdin.aclose()
            await self._exited()
        # Also after a clean exit: it may have left children.
        self.kill(self.failure)
        with anyio.move_on_after(_EXIT_SECONDS), suppress(*_PIPE_ERRORS):
            await self.process.aclose()

    async def _deliver(self) -> None:
        pending: list[bytes] = []
        async for chunk in self._stdout:
            *complete, rest = chunk.split(b"\n")
            for ending in complete:
                line, pending = b"".join([*pending, ending]), []
                try:
                    for message in _decode(line) if line.strip() else ():
                        await self._inbox.send(message)
                except ValueError:
                    noise = quoted(line[:400].decode("utf-8", "replace").rstrip(), 200)
                    self.kill(f"printed {noise}, which is not JSON-RPC. Logs belong on stderr")
                    return
            pending.append(rest)

    async def _exited(self) -> None:
        # Process.wait also waits for the pipes, which a child of the server may hold open.
        while self.process.returncode is None:
            await anyio.sleep(0.005)


class _ProcessTree:
    """Start the server with `mark` in its environment, and on POSIX in a session of its own.

    No one way finds every descendant. A child can leave the process group, outlive its parent or
    clear its environment, so all three are looked at.
    """

    def __init__(self) -> None:
        self.mark = {_MARK_VARIABLE: secrets.token_hex(16)}
        self._earlier = set(psutil.pids())

    def kill(self, pid: int, is_running: bool) -> None:
        found: list[psutil.Process] = []
        # Once the server has been reaped, its id may belong to another process.
        with suppress(psutil.Error):
            if is_running:
                found.append(psutil.Process(pid))
                found += found[0].children(recursive=True)
        if sys.platform != "win32":
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(pid, signal.SIGKILL)
        for process in found:
            with suppress(psutil.Error):
                process.kill()
        for newer in set(psutil.pids()) - self._earlier:
            with suppress(psutil.Error, OSError):
                process = psutil.Process(newer)
                if process.environ().get(_MARK_VARIABLE) == self.mark[_MARK_VARIABLE]:
                    process.kill()


class _Pipes:
    """This process's standard input and output."""

    def __init__(self) -> None:
        # On Windows, importing numpy touches descriptor 0 and hangs while a thread is reading it.
        self._input = os.fdopen(os.dup(sys.stdin.fileno()), "rb")
        with Path(os.devnull).open("rb") as nothing:
            os.dup2(nothing.fileno(), sys.stdin.fileno())
        # A list, since a careless client may repeat an id.
        self._unanswered: list[object] = []

    async def read(self, to_server: MemoryObjectSendStream[SessionMessage | Exception]) -> None:
        async with to_server:
            async for line in anyio.wrap_file(self._input):
                if not line.strip():
                    continue
                try:
                    (received,) = _decode(line)  # like the releases, it takes no batch
                except ValueError:
                    print("Ignored a line that is not a JSON-RPC message.", file=sys.stderr)
                    continue
                message = received.message
                if isinstance(message, types.JSONRPCRequest) and "listen" not in message.method:
                    self._unanswered.append(message.id)
                    if_cancelled = partial(self._settle, message.id)
                    received.metadata = ServerMessageMetadata(on_request_unanswered=if_cancelled)
                await to_server.send(received)
            # The SDK drops unfinished requests once input ends, as it does at once in a shell pipe.
            while self._unanswered:
                await anyio.sleep(0.01)

    async def write(self, from_server: MemoryObjectReceiveStream[SessionMessage]) -> None:
        async with from_server:
            async for message in from_server:
                # In a thread, so that a client which is still writing cannot block our reading.
                await anyio.to_thread.run_sync(_emit, _encode(message))
                await self._settle(getattr(message.message, "id", None))

    async def _settle(self, request_id: object) -> None:
        if request_id in self._unanswered:
            self._unanswered.remove(request_id)


def _emit(line: bytes) -> None:
    sys.stdout.buffer.write(line)
    sys.stdout.buffer.flush()


def _encode(message: SessionMessage) -> bytes:
    fields = {name: value for name, value in message.message if value is not None or name == "id"}
    if "error" in fields:
        fields["error"] = {name: value for name, value in fields["error"] if value is not None}
    return to_json(fields).encode("utf-8") + b"\n"


def _decode(line: bytes) -> list[SessionMessage]:
    """Read one JSON-RPC message, or a batch. Raise ValueError if the line is neither."""
    try:
        try:
            value = msgspec.json.decode(line)
        except (msgspec.DecodeError, UnicodeDecodeError):
            value = json.loads(line.decode("utf-8", "replace"))
    except RecursionError:
        raise ValueError("The message nests too deeply.") from None
    batch = value if isinstance(value, list) and value else [value]
    return [SessionMessage(jsonrpc_message_adapter.validate_python(each)) for each in batch]
