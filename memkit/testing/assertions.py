"""Comparing two memories in a test."""

from __future__ import annotations

from typing import Any

import memkit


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
