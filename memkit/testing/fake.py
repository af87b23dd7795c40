"""Testing an agent without a process.

`FakeServer` is a model of a release that records its calls, and fails when it is told to.
`assert_graph_equal` checks the memory afterwards.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from datetime import UTC, datetime
from threading import Lock
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import memkit
from memkit.defaults import DEFAULT_BUDGET, DEFAULT_MODEL, DEFAULT_RELEASE

if TYPE_CHECKING:
    from memkit.files.load import Source
    from memkit.live.ranked_search import RankedSearch

# Frameworks run parallel calls in threads. The fakes share one lock so that they can be copied.
_TURN = Lock()
# This is the code with which MCP's SDKs report a request that got no answer.
_REQUEST_TIMEOUT = -32001


class Call(NamedTuple):
    """One call that a `FakeServer` recorded. A list of them can be passed to `compare`.

    Parameters
    ----------
    name : str
        The tool.
    arguments : dict
        Its arguments.

    Examples
    --------
    >>> import memkit
    >>> memkit.testing.Call("read_graph", {}).name
    'read_graph'
    """

    name: str
    arguments: dict[str, Any]


class FakeServer:
    """memkit's model of a release, in this process, with the `call` of a real connection.

    Parameters
    ----------
    graph : Graph, or anything that `load` takes, optional
        The memory to start from. By default it is empty. A file is read, and never written.
    server : str
        The release to model: a key of `memkit.tools.RELEASES`.
    search : {"exact", "ranked", "meaning"}
        The release's own search, or that of `memkit serve --search`. "meaning" waits for its model.

    Attributes
    ----------
    graph : Graph
        The memory now. It can be set.
    calls : list of Call
        The calls so far.
    replies : list of dict
        Their replies.

    Examples
    --------
    >>> import memkit
    >>> fake = memkit.testing.FakeServer(memkit.example())
    >>> _ = fake.call("delete_entities", {"entityNames": ["ledger"]})
    >>> len(fake.graph.entities), len(fake.calls)
    (66, 1)
    """

    def __init__(
        self,
        graph: memkit.Graph | Source | None = None,
        server: str = DEFAULT_RELEASE,
        search: Literal["exact", "ranked", "meaning"] = "exact",
    ) -> None:
        start = memkit.Graph() if graph is None else graph
        self.graph = start if isinstance(start, memkit.Graph) else memkit.load(start)
        self.server = server
        self.calls: list[Call] = []
        self.replies: list[dict[str, Any]] = []
        self._times: list[datetime] = []
        self._faults: list[_Outage] = []
        self._search = search
        # A wrong argument fails here, not later.
        memkit.tools.open_nodes(self.graph, [], server)
        self._tools = [tool["name"] for tool in memkit.tools.schemas(server, search=search)]
        self._ranked = {} if search == "exact" else {server: _ranked_search(server, search)}

    @property
    def log(self) -> memkit.CallLog:
        """The calls so far, as `load_calls` would give them. `log.calls` is their frame."""
        from memkit.changes.logs.call_log import log_of_replies

        # A test may have cleared `calls`, so the lists are matched from their ends.
        latest_first = zip(self._times[::-1], self.calls[::-1], self.replies[::-1], strict=False)
        history = [(time, *call, reply) for time, call, reply in latest_first][::-1]
        return log_of_replies(history, self.server, is_ranked=self._search != "exact")

    def call(self, name: str, arguments: Mapping[str, Any] | str | None = None) -> dict[str, Any]:
        """Call a tool, and record the call.

        Parameters
        ----------
        name : str
            The tool.
        arguments : mapping or str, optional
            Its arguments. Text is read as JSON, which is how model SDKs pass them.

        Returns
        -------
        dict
            The JSON-RPC reply: {"result": ...} or {"error": ...}.

        Raises
        ------
        ServerError
            If `fail` has made the call time out.

        Examples
        --------
        >>> import memkit
        >>> memkit.testing.FakeServer().call("read_graph")["result"]["structuredContent"]
        {'entities': [], 'relations': []}
        """
        reply, fault = self._answer(name, arguments)
        if fault:
            time.sleep(fault.delay)
        return _delivered(reply, fault)

    async def acall(
        self, name: str, arguments: Mapping[str, Any] | str | None = None
    ) -> dict[str, Any]:
        """Call a tool from async code, as `call` does.

        Parameters
        ----------
        name : str
            The tool.
        arguments : mapping or str, optional
            Its arguments. Text is read as JSON.

        Returns
        -------
        dict
            The JSON-RPC reply: {"result": ...} or {"error": ...}.

        Examples
        --------
        >>> import asyncio, memkit
        >>> asyncio.run(memkit.testing.FakeServer().acall("read_graph")).keys()
        dict_keys(['result'])
        """
        import anyio

        reply, fault = self._answer(name, arguments)
        await anyio.sleep(fault.delay if fault else 0)
        return _delivered(reply, fault)

    def fail(
        self,
        tool: str | None = None,
        message: str | None = None,
        *,
        times: int | None = 1,
        timeout: bool = False,
        delay: float = 0,
    ) -> None:
        """Make the next call fail. It is recorded, and leaves the graph as it was.

        Failures take effect in the order in which they were set.

        Parameters
        ----------
        tool : str, optional
            The tool that fails. By default, any.
        message : str, optional
            The text of the error.
        times : int or None
            How many calls fail. None means all of them, until `recover`.
        timeout : bool
            Whether the call raises `ServerError`, as a `Connection` does that gets no answer.
            Otherwise it returns an error in the release's shape.
        delay : float
            Seconds that the call really waits first, to set off a deadline of your own.

        Examples
        --------
        >>> import memkit
        >>> fake = memkit.testing.FakeServer()
        >>> fake.fail("read_graph", "The disk is full", times=2)
        >>> [fake.call("read_graph")["result"].get("isError") for _ in range(3)]
        [True, True, None]
        """
        self._check_tool(tool)
        if not isinstance(message, str | None):
            raise memkit.UsageError(f"message is text, not {message!r}. For a count, pass times=.")
        if times is not None and (not isinstance(times, int) or times < 1):
            raise memkit.UsageError(f"times is 1 or more, or None for every call, not {times!r}.")
        if not isinstance(timeout, bool):
            raise memkit.UsageError(
                f"timeout is True or False, not {timeout!r}. To really wait, pass delay= too."
            )
        if not (isinstance(delay, int | float) and delay >= 0):
            raise memkit.UsageError(f"delay is 0 or more seconds, not {delay!r}.")
        if message is None:
            message = "Request timed out" if timeout else "The memory is not available"
        with _TURN:
            self._faults.append(_Outage(tool, message, times, timeout, delay))

    def recover(self, tool: str | None = None) -> None:
        """Clear the failures that `fail` has set.

        Parameters
        ----------
        tool : str, optional
            Clear only those that were set for this tool by name.

        Examples
        --------
        >>> import memkit
        >>> fake = memkit.testing.FakeServer()
        >>> fake.fail(times=None)
        >>> fake.recover()
        >>> "isError" in fake.call("read_graph")["result"]
        False
        """
        self._check_tool(tool)
        with _TURN:
            self._faults = [fault for fault in self._faults if tool not in (None, fault.tool)]

    def functions(self) -> list[Callable[..., str]]:
        """Give the nine tools as typed functions, which LangChain and pydantic-ai take as tools.

        Each calls this server, and returns the text that a model would read. A failure or a
        timeout returns "Error: " and the message, since an exception would end the agent's run.

        Returns
        -------
        list of callable
            Their names, descriptions and parameters are those of `memkit.tools.schemas`.

        Examples
        --------
        >>> import memkit
        >>> tools = {f.__name__: f for f in memkit.testing.FakeServer().functions()}
        >>> tools["add_observations"]([{"entityName": "Ada", "contents": ["Likes tea"]}])
        'Error: Entity with name Ada not found'
        """
        from memkit.testing.frameworks import function_for

        tools = memkit.tools.schemas(self.server, search=self._search)
        return [function_for(tool, self.call) for tool in tools]

    def __getstate__(self) -> dict[str, Any]:
        # A ranked search has locks, so a copy makes its own when it first needs one.
        return self.__dict__ | {"_ranked": {}}

    def __repr__(self) -> str:
        how = "" if self._search == "exact" else f" with {self._search} search"
        model = f"{self.server}{how}"
        return f"<FakeServer modelling {model}, called {len(self.calls)} times: {self.graph}>"

    def _answer(self, name: str, arguments: object) -> tuple[dict[str, Any], _Outage | None]:
        from memkit.tools.arguments import as_sent

        # Like a Connection, this sends an empty object when no arguments are given.
        given = {} if arguments is None else arguments
        sent = as_sent(given)
        with _TURN:
            fault = self._take_fault(name)
            outcome = self._failure(name, fault) if fault else self._run(name, given)
            self.graph = outcome.graph
            self.calls.append(
                Call(name, deepcopy(dict(sent) if isinstance(sent, Mapping) else sent))
            )
            self._times.append(datetime.now(UTC))
            self.replies.append(deepcopy(outcome.reply))
        return outcome.reply, fault

    def _run(self, name: str, arguments: Any) -> memkit.tools.Outcome:
        from memkit.tools.arguments import as_sent

        if self._search == "exact" or name != "search_nodes":
            return memkit.tools.call(self.graph, name, arguments, self.server)
        if self.server not in self._ranked:  # a test has set another release
            self._ranked[self.server] = _ranked_search(self.server, self._search)
        return self._ranked[self.server].call(self.graph, as_sent(arguments))

    def _take_fault(self, name: str) -> _Outage | None:
        for fault in self._faults:
            if fault.tool in (None, name) and fault.times_left != 0:
                if fault.times_left is not None:
                    fault.times_left -= 1
                return fault
        return None

    def _failure(self, name: str, fault: _Outage) -> memkit.tools.Outcome:
        release = memkit.tools.RELEASES[self.server]
        code = _REQUEST_TIMEOUT if fault.is_timeout else None
        return memkit.tools.Outcome(name, release, self.graph, error=fault.message, error_code=code)

    def _check_tool(self, tool: str | None) -> None:
        if tool is not None and tool not in self._tools:
            raise memkit.UsageError(f"Unknown tool {tool!r}. Choose {', '.join(self._tools)}.")


def assert_graph_equal(actual: memkit.Graph | Any, expected: memkit.Graph | Any) -> None:
    """Fail with a readable difference unless both contain the same facts, in any order.

    Parameters
    ----------
    actual, expected : Graph, path, dict or list
        Each is a graph, or anything that `memkit.load` takes.

    Raises
    ------
    AssertionError
        If they differ.

    Examples
    --------
    >>> import memkit
    >>> memkit.testing.assert_graph_equal(memkit.example(), memkit.example_path())
    """
    __tracebackhide__ = True
    old, new = (g if isinstance(g, memkit.Graph) else memkit.load(g) for g in (expected, actual))
    if len(difference := memkit.diff(old, new)):
        raise AssertionError(f"The graph is not as expected (- expected, + actual).\n{difference}")


@dataclass
class _Outage:
    tool: str | None
    message: str
    times_left: int | None
    is_timeout: bool
    delay: float


def _delivered(reply: dict[str, Any], fault: _Outage | None) -> dict[str, Any]:
    if fault and fault.is_timeout:
        raise memkit.ServerError(fault.message)
    return reply


def _ranked_search(server: str, search: str) -> RankedSearch:
    from memkit.live.ranked_search import RankedSearch
    from memkit.retrieval.models import model_named

    model = DEFAULT_MODEL if search == "meaning" else None
    if model:
        # A server would go on by words alone. A test must not, so a missing model raises here.
        model_named(model)
    ranked = RankedSearch(memkit.tools.RELEASES[server], DEFAULT_BUDGET, model)
    ranked.wait_for_models()
    return ranked
