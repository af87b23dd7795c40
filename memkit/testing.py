"""Fixtures and assertions for testing an agent's memory use. pytest loads this as a plugin.

It is imported at the start of every pytest run, so it imports the rest of memkit only on use.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, NamedTuple

import memkit
from memkit.defaults import DEFAULT_RELEASE

if TYPE_CHECKING:
    from pathlib import Path

__all__ = ["Call", "FakeServer", "assert_graph_equal"]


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
    graph : Graph, optional
        The memory to start from. By default it is empty.
    server : str
        The release to model: a key of `memkit.tools.RELEASES`.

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

    def __init__(self, graph: memkit.Graph | None = None, server: str = DEFAULT_RELEASE) -> None:
        self.graph = memkit.Graph() if graph is None else graph
        self.server = server
        self.calls: list[Call] = []
        self.replies: list[dict[str, Any]] = []
        self._times: list[datetime] = []
        memkit.tools.open_nodes(self.graph, [], server)  # a wrong argument fails here, not later

    @property
    def log(self) -> memkit.CallLog:
        """The calls so far, as `load_calls` would give them. `log.calls` is their frame."""
        from memkit.calls.call_log import log_of_replies

        # A test may have cleared `calls`, so the lists are matched from their ends.
        latest_first = zip(self._times[::-1], self.calls[::-1], self.replies[::-1], strict=False)
        history = [(time, *call, reply) for time, call, reply in latest_first][::-1]
        return log_of_replies(history, self.server)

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

        Examples
        --------
        >>> import memkit
        >>> memkit.testing.FakeServer().call("read_graph")["result"]["structuredContent"]
        {'entities': [], 'relations': []}
        """
        from copy import deepcopy

        from memkit.tools.arguments import as_sent

        # Like a Connection, this sends an empty object when no arguments are given.
        given = {} if arguments is None else arguments
        outcome = memkit.tools.call(self.graph, name, given, self.server)
        sent = as_sent(given)
        self.graph = outcome.graph
        self.calls.append(Call(name, deepcopy(dict(sent) if isinstance(sent, Mapping) else sent)))
        self._times.append(datetime.now(UTC))
        self.replies.append(deepcopy(outcome.reply))
        return outcome.reply

    def __repr__(self) -> str:
        return f"<FakeServer modelling {self.server}, called {len(self.calls)} times: {self.graph}>"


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
    if difference := memkit.diff(old, new):
        raise AssertionError(f"The graph is not as expected (- expected, + actual).\n{difference}")


# FakeServer and the assertion also serve in notebooks, where pytest may not be installed.
with suppress(ImportError):
    import pytest

    @pytest.fixture
    def memory_target() -> str | list[str]:
        """What `memory_server` runs. Override or parametrize it, say with "npm@2026.8.31"."""
        return "memkit"

    @pytest.fixture
    def fake_memory() -> FakeServer:
        """An empty in-process server that records its calls."""
        return FakeServer()

    @pytest.fixture
    def memory_server(
        memory_target: str | list[str], tmp_path: Path
    ) -> Iterator[memkit.Connection]:
        """A real server process on a temporary file, which is its `path`."""
        with memkit.connect(memory_target, tmp_path / "memory.jsonl") as server:
            yield server
