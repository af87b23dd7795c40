"""`topics`: what a memory is about.

A third of real entities have no relation, so relations alone cannot group them. Each entity is
therefore also linked to the few whose text is most like its own, by TF-IDF. Louvain's method finds
the communities of that network, and the smallest are folded into their nearest until few are left.
Each is then named with phrases of the memory itself.
"""

import pandas as pd

from memkit.graph.graph import Graph, require_graph
from memkit.graph.summary import topics_of
from memkit.graph.tables import TEXT, findings_frame, from_rows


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
    return findings_frame(frame, graph.mask)
