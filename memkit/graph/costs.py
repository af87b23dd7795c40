"""What a graph costs a model, in estimated tokens."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from memkit.graph.graph import Graph, per_graph, require_graph
from memkit.graph.loading import files_by_name, when_loaded
from memkit.graph.source import Size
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

        For Markdown notes, tokens is the cost of the note's file, without what a limit cuts off.
        A last column, loaded, says when their agent reads it: "always", "on demand", or "never" if
        nothing that is loaded leads to it. It is missing where that is not known.

    See Also
    --------
    plot_tokens : The same as a picture.

    Examples
    --------
    >>> import memkit
    >>> memkit.costs(memkit.example()).nlargest(1, "tokens").entity.item()
    'booking-api'
    """
    from memkit.graph.tables import INTEGER, TEXT, column, findings_frame, from_rows

    require_graph(graph)
    is_notes = graph.source.places is not None
    rows = (
        (name, graph.type_of(name), len(graph.observations_of(name)), tokens)
        for name, tokens in (tokens_of_notes if is_notes else tokens_by_name)(graph).items()
    )
    frame = from_rows(rows, entity=TEXT, entity_type=TEXT, observations=INTEGER, tokens=INTEGER)
    if is_notes:
        frame["loaded"] = column(list(map(when_loaded(graph).get, frame["entity"])), TEXT)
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


def tokens_of_notes(graph: Graph) -> dict[str, int]:
    """Estimate the cost of each note's file. An entity that has none costs what its text does."""
    files, sizes = files_by_name(graph), graph.source.places.sizes if graph.source.places else {}
    costs = {}
    for name in graph.first_row:
        tokens = sizes.get(files.get(name, ""), Size()).tokens
        costs[name] = (
            count_tokens("\n".join(graph.observations_of(name))) if tokens is None else tokens
        )
    return costs
