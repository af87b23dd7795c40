"""From a tool's name and arguments to its outcome."""

from collections.abc import Callable
from typing import NamedTuple

from memkit.errors import ToolError
from memkit.graph.graph import Graph, contents_of, graph_of
from memkit.graph.records import Json
from memkit.large_inputs import collector_paused
from memkit.tools import reads, writes
from memkit.tools.arguments import ENTITY, RELATION, checked
from memkit.tools.outcome import Outcome
from memkit.tools.output import after_write, as_result
from memkit.tools.releases import Release


class Tool(NamedTuple):
    function: Callable[..., reads.Selection | writes.Effect]
    shape: Json


# In the order that the server lists them.
TOOLS = {
    "create_entities": Tool(writes.create_entities, {"entities": [ENTITY]}),
    "create_relations": Tool(writes.create_relations, {"relations": [RELATION]}),
    "add_observations": Tool(
        writes.add_observations, {"observations": [{"entityName": str, "contents": [str]}]}
    ),
    "delete_entities": Tool(writes.delete_entities, {"entityNames": [str]}),
    "delete_observations": Tool(
        writes.delete_observations, {"deletions": [{"entityName": str, "observations": [str]}]}
    ),
    "delete_relations": Tool(writes.delete_relations, {"relations": [RELATION]}),
    "read_graph": Tool(reads.read_graph, {}),
    "search_nodes": Tool(reads.search_nodes, {"query": str}),
    "open_nodes": Tool(reads.open_nodes, {"names": [str]}),
}
READERS = frozenset({"read_graph", "search_nodes", "open_nodes"})


def perform(
    graph: Graph, name: str, arguments: object, release: Release
) -> reads.Selection | writes.Effect:
    """Check the arguments and run the tool. Raises ToolError in the release's words."""
    contents = contents_of(graph)
    if name not in TOOLS:
        if release.validates:
            raise ToolError(f"MCP error -32602: Tool {name} not found")
        raise ToolError(f"Unknown tool: {name}")
    tool = TOOLS[name]
    values, problems = checked({} if arguments is None else arguments, tool.shape, release)
    if problems:
        prefix = "MCP error -32602: Input validation error: " if release.validates else ""
        raise ToolError(f"{prefix}Invalid arguments for tool {name}: " + "\n".join(problems))
    return tool.function(contents, release, *(values[key] for key in tool.shape))


def run(graph: Graph, name: str, arguments: object, release: Release) -> Outcome:
    try:
        done = perform(graph, name, arguments, release)
    except ToolError as error:
        return Outcome(name, release, graph, error=str(error))
    if isinstance(done, reads.Selection):
        with collector_paused():
            result = as_result(done.entities, done.relations, release)
        return Outcome(name, release, graph, result, result)
    after = graph_of(after_write(done.contents, release))
    return Outcome(name, release, after, done.value, done.structured, done.remark)
