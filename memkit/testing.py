"""Fixtures and assertions for testing an agent's memory use. pytest loads this as a plugin.

It is imported at the start of every pytest run, so it imports the rest of memkit only on use.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

import memkit
from memkit.defaults import DEFAULT_RELEASE

if TYPE_CHECKING:
    from pathlib import Path

__all__ = ["Call", "FakeServer", "assert_graph_equal"]


class Call(NamedTuple):
    """One recorded call. A list of them can be passed to `memkit.compare`."""

    name: str
    arguments: dict[str, Any]


class FakeServer:
    """memkit's model of a release, in this process, with the `call` of a real connection.

    `graph` is the memory now, and can be set. `calls` and `replies` record what happened.
    """

    def __init__(self, graph: memkit.Graph | None = None, server: str = DEFAULT_RELEASE) -> None:
        self.graph = memkit.Graph() if graph is None else graph
        self.server = server
        self.calls: list[Call] = []
        self.replies: list[dict[str, Any]] = []
        memkit.tools.open_nodes(self.graph, [], server)  # a wrong argument fails here, not later

    def call(self, name: str, arguments: Mapping[str, Any] | None = None) -> dict[str, Any]:
        from copy import deepcopy

        outcome = memkit.tools.call(self.graph, name, arguments, self.server)
        self.graph = outcome.graph
        self.calls.append(Call(name, deepcopy(dict(arguments or {}))))
        self.replies.append(deepcopy(outcome.reply))
        return outcome.reply

    def __repr__(self) -> str:
        return f"<FakeServer modelling {self.server}, called {len(self.calls)} times: {self.graph}>"


def assert_graph_equal(actual: memkit.Graph | Any, expected: memkit.Graph | Any) -> None:
    """Fail with a readable difference unless both hold the same facts, in any order.

    Each is a Graph, or anything that `memkit.load` takes.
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
