"""From a tool's name and arguments to its outcome."""

import warnings
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from memkit.errors import MemkitWarning, ProtocolError, ToolError
from memkit.graph.graph import Graph, require_graph
from memkit.graph.records import Json
from memkit.tools import semantics
from memkit.tools.arguments import (
    ENTITY,
    INVALID_PARAMS,
    RELATION,
    Bounded,
    Integer,
    Optional,
    check_request,
    checked,
)
from memkit.tools.releases import RELEASES, Release
from memkit.tools.replies import Outcome, after_write, as_result


class Tool(NamedTuple):
    """A tool's function, and the shape of its arguments in the order that it takes them."""

    function: Callable[..., semantics.Selection | semantics.Effect]
    shape: Json


READERS = frozenset({"read_graph", "search_nodes", "open_nodes"})


@cache
def tools_of(release: Release) -> dict[str, Tool]:
    """Return a release's tools, in the order that it lists them."""

    def options(**shapes: object) -> Json:
        every = shapes | {"observationLimit": Integer(least=0)}
        return {key: Optional(shape) for key, shape in every.items() if release.read_options}

    query = Bounded(str, most=release.max_query_length)
    return {
        "create_entities": Tool(semantics.create_entities, {"entities": [ENTITY]}),
        "create_relations": Tool(semantics.create_relations, {"relations": [RELATION]}),
        "add_observations": Tool(
            semantics.add_observations, {"observations": [{"entityName": str, "contents": [str]}]}
        ),
        "delete_entities": Tool(semantics.delete_entities, {"entityNames": [str]}),
        "delete_observations": Tool(
            semantics.delete_observations,
            {"deletions": [{"entityName": str, "observations": [str]}]},
        ),
        "delete_relations": Tool(semantics.delete_relations, {"relations": [RELATION]}),
        "read_graph": Tool(semantics.read_graph, options(entityTypes=Bounded([str], least=1))),
        "search_nodes": Tool(
            semantics.search_nodes, {"query": query} | options(limit=Integer(least=1))
        ),
        "open_nodes": Tool(semantics.open_nodes, {"names": [str]} | options()),
    }


def read_options(release: Release, **options: object) -> Json:
    """Keep the options that a Python caller gave, and warn if the release will ignore them."""
    given = {key: value for key, value in options.items() if value is not None}
    if given and not release.read_options:
        newer = next(version for version, row in RELEASES.items() if row.read_options)
        message = f"Release {release.version} ignores {', '.join(given)}. Pass server={newer!r}."
        warnings.warn(message, MemkitWarning, stacklevel=3)
    return given


def perform(
    graph: Graph, name: str, arguments: object, release: Release
) -> semantics.Selection | semantics.Effect:
    """Check the arguments and run the tool. Raises ToolError in the release's words."""
    require_graph(graph)
    check_request(name, arguments, release)
    if (tool := tools_of(release).get(name)) is None:
        if release.second_sdk:
            raise ProtocolError(f"Tool {name} not found", INVALID_PARAMS)
        if release.validates:
            raise ToolError(f"MCP error {INVALID_PARAMS}: Tool {name} not found")
        raise ToolError(f"Unknown tool: {name}")
    values = checked(name, arguments, tool.shape, release)
    return tool.function(graph, release, *(values[key] for key in tool.shape))


def run(graph: Graph, name: str, arguments: object, release: Release) -> Outcome:
    """Answer one call, whose `arguments` are as they came from a client."""
    try:
        done = perform(graph, name, arguments, release)
    except ToolError as error:
        return failure(graph, name, error, release)
    if isinstance(done, semantics.Selection):
        result = as_result(done, release)
        return Outcome(name, release, graph, result, result)
    after = after_write(done.graph, release)
    return Outcome(name, release, after, done.value, done.structured, done.remark)


def failure(graph: Graph, name: str, error: ToolError, release: Release) -> Outcome:
    code = error.code if isinstance(error, ProtocolError) else None
    return Outcome(name, release, graph, error=str(error), error_code=code)
