"""The nine tools of the reference server, as pure functions.

Each takes a graph and the tool's arguments, with the keys that the server expects. It returns an
`Outcome`, and leaves the graph as it was. If the release would fail the call, it raises
`ToolError`; `call` reports that in the outcome instead. These functions are a model of the server:
to run the real one, see `memkit.connect`.

A call goes through three stages: `arguments.py` checks and copies the arguments, `semantics.py`
does the work on the graph's records, and `replies.py` writes the result as JavaScript would.
`dispatch.py` joins them. Releases differ at every stage, but no code here looks at a version
number. Each difference is a field of `Release`, and `releases.py` is a table of those, so a new
release is a new row. The model copies the server's faults too, and the tests compare its replies
with those of real processes, byte for byte.

>>> from memkit import Graph
>>> ada = {"name": "Ada", "entityType": "person", "observations": ["Likes green tea"]}
>>> g = create_entities(Graph(), [ada]).graph
>>> search_nodes(g, "likes tea").value
{'entities': [], 'relations': []}
"""

from memkit.tools.functions import (
    add_observations,
    call,
    create_entities,
    create_relations,
    delete_entities,
    delete_observations,
    delete_relations,
    open_nodes,
    read_graph,
    search_nodes,
)
from memkit.tools.releases import RELEASES, Release
from memkit.tools.replies import Outcome
from memkit.tools.tool_list import schemas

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
    "schemas",
    "search_nodes",
]
