"""The public `topics` and `costs`: what a memory is about, and where its tokens go."""

import pandas as pd

from memkit.graph.costs import tokens_by_name
from memkit.graph.graph import Graph, require_graph
from memkit.graph.summary import topics_of
from memkit.graph.tables import INTEGER, TEXT, findings_frame, from_rows


def topics(graph: Graph) -> pd.DataFrame:
    """Group the entities into at most 20 topics, by their relations and their text.

    It needs no model, and the same graph always gives the same topics.

    Parameters
    ----------
    graph : Graph
        The memory.

    Returns
    -------
    pandas.DataFrame
        Columns entity and topic, with a row for each name in the file's order. A topic's label is a
        few words that its entities share. Entities that fit none have the topic "other".

    Examples
    --------
    >>> import memkit
    >>> topic = memkit.topics(memkit.example()).set_index("entity").topic
    >>> topic["ledger"] == topic["ledger-db"]
    True
    """
    frame = from_rows(topics_of(require_graph(graph)).items(), entity=TEXT, topic=TEXT)
    return findings_frame(frame, require_graph(graph).mask)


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
    require_graph(graph)
    rows = (
        (name, graph.type_of(name), len(graph.observations_of(name)), tokens)
        for name, tokens in tokens_by_name(graph).items()
    )
    frame = from_rows(rows, entity=TEXT, entity_type=TEXT, observations=INTEGER, tokens=INTEGER)
    return findings_frame(frame, graph.mask)
