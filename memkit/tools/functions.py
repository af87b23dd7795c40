"""The nine tools by name, and `call`."""

from collections.abc import Mapping, Sequence
from typing import Any

from memkit.defaults import DEFAULT_RELEASE
from memkit.errors import ToolError
from memkit.graph.graph import Graph
from memkit.tools.arguments import as_sent
from memkit.tools.dispatch import read_options, run
from memkit.tools.releases import release_named
from memkit.tools.replies import Outcome

_Items = Sequence[Mapping[str, Any]]


def call(
    graph: Graph,
    name: str,
    arguments: Mapping[str, Any] | str | None = None,
    server: str = DEFAULT_RELEASE,
) -> Outcome:
    """Call a tool by name, as a client would. A failure is reported, not raised.

    Parameters
    ----------
    graph : Graph
        The memory.
    name : str
        One of the nine tools.
    arguments : mapping or str, optional
        The arguments, with the keys that the server expects. Text is read as JSON, which is how
        model SDKs pass them. None sends no `arguments`, which the oldest releases refuse.
    server : str
        The release to model: a key of `memkit.tools.RELEASES`.

    Returns
    -------
    Outcome
        The reply, and the graph afterwards.

    Examples
    --------
    >>> import memkit
    >>> memkit.tools.call(memkit.Graph(), "forget").error
    'MCP error -32602: Tool forget not found'
    """
    return run(graph, name, as_sent(arguments), release_named(server))


def create_entities(graph: Graph, entities: _Items, server: str = DEFAULT_RELEASE) -> Outcome:
    """Add entities. One whose name is already stored is skipped, never merged.

    Parameters
    ----------
    graph : Graph
        The memory.
    entities : list of dict
        Each is {"name": str, "entityType": str, "observations": list of str}.
    server : str
        The release to model: a key of `memkit.tools.RELEASES`.

    Returns
    -------
    Outcome
        Its `value` lists the entities that were created, and its `graph` has them.

    Examples
    --------
    >>> import memkit
    >>> ada = {"name": "Ada", "entityType": "person", "observations": ["Likes tea"]}
    >>> memkit.tools.create_entities(memkit.Graph(), [ada]).graph
    <Graph: 1 entity, 1 observation, 0 relations>
    """
    return _or_raise(call(graph, "create_entities", {"entities": entities}, server))


def create_relations(graph: Graph, relations: _Items, server: str = DEFAULT_RELEASE) -> Outcome:
    """Add relations. From 1.0.0 on, both ends must be stored entities.

    Parameters
    ----------
    graph : Graph
        The memory.
    relations : list of dict
        Each is {"from": str, "to": str, "relationType": str}.
    server : str
        The release to model: a key of `memkit.tools.RELEASES`.

    Returns
    -------
    Outcome
        Its `value` lists the relations that were new, and its `graph` has them.

    Examples
    --------
    >>> import memkit
    >>> link = {"from": "ledger", "to": "notifier", "relationType": "calls"}
    >>> len(memkit.tools.create_relations(memkit.example(), [link]).graph.relations)
    70
    """
    return _or_raise(call(graph, "create_relations", {"relations": relations}, server))


def add_observations(graph: Graph, observations: _Items, server: str = DEFAULT_RELEASE) -> Outcome:
    """Add observations to entities. One unknown name fails the whole call.

    Parameters
    ----------
    graph : Graph
        The memory.
    observations : list of dict
        Each is {"entityName": str, "contents": list of str}. Text that the entity already has is
        ignored.
    server : str
        The release to model: a key of `memkit.tools.RELEASES`.

    Returns
    -------
    Outcome
        Its `value` says what was added to each entity.

    Examples
    --------
    >>> import memkit
    >>> item = {"entityName": "ledger", "contents": ["Audited"]}
    >>> memkit.tools.add_observations(memkit.example(), [item]).value
    [{'entityName': 'ledger', 'addedObservations': ['Audited']}]
    """
    return _or_raise(call(graph, "add_observations", {"observations": observations}, server))


def delete_entities(
    graph: Graph, entityNames: Sequence[str], server: str = DEFAULT_RELEASE
) -> Outcome:
    """Delete entities, with their observations and every relation that names them.

    Parameters
    ----------
    graph : Graph
        The memory.
    entityNames : list of str
        Exact names. One that is not there is ignored.
    server : str
        The release to model: a key of `memkit.tools.RELEASES`.

    Returns
    -------
    Outcome
        Its `graph` is the memory afterwards, and its `value` the server's message.

    Examples
    --------
    >>> import memkit
    >>> memkit.tools.delete_entities(memkit.example(), ["ledger", "Nobody"]).value
    'Deleted 1 of 2 entities. Not found: Nobody'
    """
    return _or_raise(call(graph, "delete_entities", {"entityNames": entityNames}, server))


def delete_observations(graph: Graph, deletions: _Items, server: str = DEFAULT_RELEASE) -> Outcome:
    """Delete observations from entities. Text that is not there is ignored.

    Parameters
    ----------
    graph : Graph
        The memory.
    deletions : list of dict
        Each is {"entityName": str, "observations": list of str}, with the exact texts. Where
        entities share a name, only the first is changed.
    server : str
        The release to model: a key of `memkit.tools.RELEASES`.

    Returns
    -------
    Outcome
        Its `graph` is the memory afterwards, and its `value` the server's message.

    Examples
    --------
    >>> import memkit
    >>> item = {"entityName": "Partial refunds", "observations": ["Status: Open"]}
    >>> memkit.tools.delete_observations(memkit.example(), [item]).value
    'Observations deleted successfully'
    """
    return _or_raise(call(graph, "delete_observations", {"deletions": deletions}, server))


def delete_relations(graph: Graph, relations: _Items, server: str = DEFAULT_RELEASE) -> Outcome:
    """Delete relations. One that is not there is ignored.

    Parameters
    ----------
    graph : Graph
        The memory.
    relations : list of dict
        Each is {"from": str, "to": str, "relationType": str}.
    server : str
        The release to model: a key of `memkit.tools.RELEASES`.

    Returns
    -------
    Outcome
        Its `graph` is the memory afterwards, and its `value` the server's message.

    Examples
    --------
    >>> import memkit
    >>> g = memkit.example("fixture")
    >>> memkit.tools.delete_relations(g, g.to_dict()["relations"]).graph.relations.empty
    True
    """
    return _or_raise(call(graph, "delete_relations", {"relations": relations}, server))


def read_graph(
    graph: Graph,
    server: str = DEFAULT_RELEASE,
    *,
    entityTypes: Sequence[str] | None = None,
    observationLimit: int | None = None,
) -> Outcome:
    """Return the whole memory.

    Parameters
    ----------
    graph : Graph
        The memory.
    server : str
        The release to model: a key of `memkit.tools.RELEASES`.
    entityTypes : list of str, optional
        Return only the entities of these types, and their relations. Releases before 2.x ignore it.
    observationLimit : int, optional
        Return only the first so many observations of each entity, with their whole number as
        `observationCount`. Releases before 2.x ignore it.

    Returns
    -------
    Outcome
        Its `value` is {"entities": [...], "relations": [...]}, in the file's order.

    Examples
    --------
    >>> import memkit
    >>> len(memkit.tools.read_graph(memkit.example()).value["entities"])
    67
    """
    release = release_named(server)
    options = read_options(release, entityTypes=entityTypes, observationLimit=observationLimit)
    return _or_raise(call(graph, "read_graph", options, server))


def search_nodes(
    graph: Graph,
    query: str,
    server: str = DEFAULT_RELEASE,
    *,
    limit: int | None = None,
    observationLimit: int | None = None,
) -> Outcome:
    """Find the entities whose name, type or an observation contains the query.

    Parameters
    ----------
    graph : Graph
        The memory.
    query : str
        One piece of text, matched as a whole and in any case. Relation types are not searched.
    server : str
        The release to model: a key of `memkit.tools.RELEASES`.
    limit : int, optional
        Return only the first so many hits. Releases before 2.x ignore it.
    observationLimit : int, optional
        Return only the first so many observations of each entity, with their whole number as
        `observationCount`. Releases before 2.x ignore it.

    Returns
    -------
    Outcome
        Its `value` is {"entities": [...], "relations": [...]}, in the file's order.

    See Also
    --------
    memkit.search : The same call, with frames and its open ends.

    Examples
    --------
    >>> import memkit
    >>> memkit.tools.search_nodes(memkit.example(), "likes tea").value
    {'entities': [], 'relations': []}
    """
    options = read_options(release_named(server), limit=limit, observationLimit=observationLimit)
    return _or_raise(call(graph, "search_nodes", {"query": query, **options}, server))


def open_nodes(
    graph: Graph,
    names: Sequence[str],
    server: str = DEFAULT_RELEASE,
    *,
    observationLimit: int | None = None,
) -> Outcome:
    """Return entities by name.

    Parameters
    ----------
    graph : Graph
        The memory.
    names : list of str
        Exact names. One that is not there is ignored.
    server : str
        The release to model: a key of `memkit.tools.RELEASES`.
    observationLimit : int, optional
        Return only the first so many observations of each entity, with their whole number as
        `observationCount`. Releases before 2.x ignore it.

    Returns
    -------
    Outcome
        Its `value` is {"entities": [...], "relations": [...]}, in the file's order.

    See Also
    --------
    memkit.lookup : The same call, with frames and its open ends.

    Examples
    --------
    >>> import memkit
    >>> memkit.tools.open_nodes(memkit.example(), ["ledger"]).value["entities"][0]["entityType"]
    'service'
    """
    options = read_options(release_named(server), observationLimit=observationLimit)
    return _or_raise(call(graph, "open_nodes", {"names": names, **options}, server))


def _or_raise(outcome: Outcome) -> Outcome:
    if outcome.error is not None:
        raise ToolError(outcome.error, outcome.reply)
    return outcome
