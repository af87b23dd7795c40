"""What a graph costs a model, in estimated tokens."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from memkit.graph.graph import Graph, per_graph, require_graph
from memkit.text.jsontext import as_item_of_reply, to_json
from memkit.text.tokens import count_tokens

if TYPE_CHECKING:
    import pandas as pd


def costs(graph: Graph) -> pd.DataFrame:
    """Estimate what each entity costs a model whenever a reply contains it.

    Parameters
    ----------
    graph : Graph
        The memory.

    Returns
    -------
    pandas.DataFrame
        Columns entity, entity_type, observations and tokens, with a row for each name in the file's
        order. The relations make up the rest of `graph.tokens`.

    See Also
    --------
    plot_tokens : The same as a picture.

    Examples
    --------
    >>> import memkit
    >>> memkit.costs(memkit.example()).nlargest(1, "tokens").entity.item()
    'booking-api'
    """
    from memkit.graph.tables import INTEGER, TEXT, findings_frame, from_rows

    require_graph(graph)
    rows = (
        (name, graph.type_of(name), len(graph.observations_of(name)), tokens)
        for name, tokens in tokens_by_name(graph).items()
    )
    frame = from_rows(rows, entity=TEXT, entity_type=TEXT, observations=INTEGER, tokens=INTEGER)
    return findings_frame(frame, graph.mask)


@per_graph
def total_tokens(graph: Graph) -> int:
    """Estimate the cost of read_graph's text, which is indented JSON."""
    return count_tokens(to_json(graph.to_dict(), indent=True))


@per_graph
def compact_tokens(graph: Graph) -> int:
    """Estimate the cost of read_graph's `structuredContent`, which some clients show instead."""
    return count_tokens(to_json(graph.to_dict()))


@per_graph
def tokens_by_name(graph: Graph) -> dict[str, int]:
    """Estimate the cost of each name's entities in a reply's text."""
    costs: Counter[str] = Counter()
    for entity in graph.entity_records:
        costs[entity.name] += count_tokens(as_item_of_reply(to_json(entity.to_dict(), indent=True)))
    return dict(costs)
