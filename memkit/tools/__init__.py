"""The nine tools of the reference server, as pure functions.

Arguments are spelled as on the wire. Each function returns an `Outcome` and leaves its graph as
it was. They are a model of the server: to run the real one, see `memkit.connect`.

>>> from memkit import Graph
>>> ada = {"name": "Ada", "entityType": "person", "observations": ["Likes green tea"]}
>>> g = create_entities(Graph(), [ada]).graph
>>> search_nodes(g, "likes tea").value
{'entities': [], 'relations': []}
"""

from collections.abc import Mapping, Sequence
from typing import Any

from memkit.defaults import DEFAULT_RELEASE
from memkit.errors import ToolError
from memkit.graph.graph import Graph
from memkit.tools.dispatch import run
from memkit.tools.outcome import Outcome
from memkit.tools.releases import RELEASES, Release, release_named

__all__ = [
    "RELEASES",
    "Outcome",
    "Release",
    "add_observations",
    "call",
    "create_entities",
    "create_relations",
    "delete_entities",
    "delete_observations",
    "delete_relations",
    "open_nodes",
    "read_graph",
    "search_nodes",
]

_Items = Sequence[Mapping[str, Any]]


def call(
    graph: Graph,
    name: str,
    arguments: Mapping[str, Any] | None = None,
    server: str = DEFAULT_RELEASE,
) -> Outcome:
    """Call a tool by name. A failure is reported in the outcome's `reply`, not raised."""
    return run(graph, name, arguments, release_named(server))


def create_entities(graph: Graph, entities: _Items, server: str = DEFAULT_RELEASE) -> Outcome:
    """Append the entities whose name is new. An existing one is skipped, never merged."""
    return _or_raise(call(graph, "create_entities", {"entities": entities}, server))


def create_relations(graph: Graph, relations: _Items, server: str = DEFAULT_RELEASE) -> Outcome:
    """Append the relations that are new. Only 1.0.0 requires both ends to exist."""
    return _or_raise(call(graph, "create_relations", {"relations": relations}, server))


def add_observations(graph: Graph, observations: _Items, server: str = DEFAULT_RELEASE) -> Outcome:
    """Append to each named entity the contents it lacks. An unknown name fails the whole call."""
    return _or_raise(call(graph, "add_observations", {"observations": observations}, server))


def delete_entities(
    graph: Graph, entityNames: Sequence[str], server: str = DEFAULT_RELEASE
) -> Outcome:
    """Remove every entity with one of these names, and every relation that mentions one."""
    return _or_raise(call(graph, "delete_entities", {"entityNames": entityNames}, server))


def delete_observations(graph: Graph, deletions: _Items, server: str = DEFAULT_RELEASE) -> Outcome:
    """Remove these exact strings from the first entity of each name."""
    return _or_raise(call(graph, "delete_observations", {"deletions": deletions}, server))


def delete_relations(graph: Graph, relations: _Items, server: str = DEFAULT_RELEASE) -> Outcome:
    """Remove every relation equal to one of these."""
    return _or_raise(call(graph, "delete_relations", {"relations": relations}, server))


def read_graph(graph: Graph, server: str = DEFAULT_RELEASE) -> Outcome:
    """Everything, in file order."""
    return _or_raise(call(graph, "read_graph", {}, server))


def search_nodes(graph: Graph, query: str, server: str = DEFAULT_RELEASE) -> Outcome:
    """The entities whose name, type or an observation contains the query, ignoring case."""
    return _or_raise(call(graph, "search_nodes", {"query": query}, server))


def open_nodes(graph: Graph, names: Sequence[str], server: str = DEFAULT_RELEASE) -> Outcome:
    """The entities with exactly these names, in file order."""
    return _or_raise(call(graph, "open_nodes", {"names": names}, server))


def _or_raise(outcome: Outcome) -> Outcome:
    if outcome.error is not None:
        raise ToolError(outcome.error, outcome.reply)
    return outcome
