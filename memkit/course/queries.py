"""Choosing a search of the reader's own memory that shows what the course is explaining."""

from heapq import nlargest

from memkit.files.loading import example
from memkit.graph.graph import Graph, contents_of
from memkit.retrieval.subgraph import search

_EXAMPLE_QUERY = "idempotency"
_MOST_TRIED = 100
# A picture of about this many hits, and as many names outside them, is easy to read.
_HANDFUL = 5


def open_query(graph: Graph) -> tuple[Graph, str]:
    """Find a query whose result has relations that lead out of it.

    If the memory has no such query, this says so, and the example stands in for it.

    Parameters
    ----------
    graph : Graph
        The memory.

    Returns
    -------
    tuple of Graph and str
        The memory to search, and the query.

    Examples
    --------
    >>> import memkit
    >>> memory, query = memkit.course.open_query(memkit.example("fixture"))
    >>> len(memkit.search(memory, query).outside)
    1
    """
    contents = contents_of(graph)
    if graph == example():
        return graph, _EXAMPLE_QUERY
    linked = (name for name in contents.relation_rows if name in contents.first_row)
    names = nlargest(_MOST_TRIED, linked, key=contents.degree)
    # A notebook would show the query, so it must contain no secret.
    results = {name: search(graph, name) for name in names if name and contents.mask(name) == name}
    awkwardness = {
        name: (not r.outside, abs(len(r.hits) - _HANDFUL) + 2 * abs(len(r.outside) - _HANDFUL))
        for name, r in results.items()
        if r.outside or r.missing
    }
    if awkwardness:
        return graph, min(awkwardness, key=awkwardness.__getitem__)
    reason = (
        "no name in it finds a relation that leads out" if names else "no entity has a relation"
    )
    print(f"This memory cannot show an open result: {reason}. The example stands in for it.")
    return example(), _EXAMPLE_QUERY
