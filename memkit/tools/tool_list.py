"""What a server lists: its tools with their schemas, and the graph resource.

The schemas are each release's own, and the tests compare them with the real ones. The descriptions
are memkit's wording. They say what a tool does and give no advice, so that an agent which is tested
against them gets no more help than the real server gives it. Ranked search is memkit's own, and its
descriptions do advise.
"""

from typing import Any, Literal

from memkit.defaults import DEFAULT_RELEASE
from memkit.errors import UsageError
from memkit.graph.records import Json
from memkit.tools.arguments import ENTITY, LARGEST_INTEGER, RELATION, Bounded, Integer, Optional
from memkit.tools.dispatch import READERS, tools_of
from memkit.tools.releases import Release, release_named

GRAPH_URI = "memory://knowledge-graph"
GRAPH_RESOURCE = {
    "uri": GRAPH_URI,
    "name": "knowledge-graph",
    "title": "Knowledge Graph",
    "description": "Everything that is remembered, as read_graph gives it.",
    "mimeType": "application/json",
}
COUNTED_GRAPH: Json = {
    "entities": [ENTITY | {"observationCount": Optional(Integer(least=0))}],
    "relations": [RELATION],
}

_DESCRIPTIONS = {
    "create_entities": "Store new entities in the memory.",
    "create_relations": "Store directed links between entities.",
    "add_observations": "Attach further facts to stored entities.",
    "delete_entities": "Remove entities from the memory, along with their links.",
    "delete_observations": "Remove given facts from entities.",
    "delete_relations": "Remove links from the memory.",
    "read_graph": "Return everything in the memory.",
    "search_nodes": "Look for entities in the memory with a query.",
    "open_nodes": "Return the entities that have the given names.",
}
_RANKED_DESCRIPTIONS = {
    "search_nodes": (
        "Search the memory with a plain question, a few keywords or a name. Use this first. "
        "Entities come best first, each with only the observations that may answer, in their "
        "stored order; observationCount says how many it has in all, and open_nodes gives them "
        "all. learned has each observation's date, where one is known. A later observation may "
        "replace an earlier one, even of another entity, so prefer it where two disagree. If the "
        "reply has more, that many matching observations were left out: narrow the query or give "
        "entityTypes. unknownWords lists the words of the query that nothing stored contains, and "
        "note says what else affected the search. An empty query gives an overview. An empty "
        "result means that nothing fits, so try other words once before concluding that nothing "
        "is stored."
    ),
    "open_nodes": "Return entities whole, with every observation and relation, by exact name.",
    "read_graph": "Return everything in the memory. This can be very long, so prefer search_nodes.",
}
_RANKED_REPLY = COUNTED_GRAPH | {
    "entities": [COUNTED_GRAPH["entities"][0] | {"learned": Optional([str])}],
    "more": Optional(Integer(least=0)),
    "unknownWords": Optional([str]),
    "note": Optional(str),
}
_FIELDS = {
    "name": "What the entity is called",
    "entityType": "What kind of thing it is",
    "entityName": "The name of a stored entity",
    "contents": "The facts to attach",
    "from": "The name at the link's start",
    "to": "The name at the link's end",
    "relationType": "How the start relates to the end",
    "query": "What to look for in names, types and facts",
    "limit": "The largest number of entities to return",
    "observationLimit": "The largest number of facts to return for each entity",
    "observationCount": "How many facts the entity has in all",
    "entityTypes": "The kinds of entity to return",
    "learned": "For each fact, its date, or an empty string if that is not known",
    "more": "How many matching facts were left out",
    "unknownWords": "The words of the query that nothing stored contains",
    "note": "What else to know about this search",
}


def schemas(
    server: str = DEFAULT_RELEASE,
    style: Literal["mcp", "openai", "openai-responses", "anthropic"] = "mcp",
    *,
    search: Literal["exact", "ranked", "meaning"] = "exact",
) -> list[dict[str, Any]]:
    """Describe the nine tools to a model, without starting a process.

    The schemas are the release's own. The descriptions are memkit's wording.

    Parameters
    ----------
    server : str
        The release to model: a key of `memkit.tools.RELEASES`.
    style : {"mcp", "openai", "openai-responses", "anthropic"}
        The shape of MCP's tools/list, or of `tools` in OpenAI's Chat Completions, OpenAI's
        Responses or Anthropic's Messages.
    search : {"exact", "ranked", "meaning"}
        The release's own search, or the tools as `memkit serve --search` lists them.

    Returns
    -------
    list of dict
        One for each tool.

    See Also
    --------
    memkit.testing.FakeServer : Answer the calls that the model then makes.

    Examples
    --------
    >>> import memkit
    >>> memkit.tools.schemas(style="anthropic")[7]["input_schema"]["required"]
    ['query']
    """
    if search not in ("exact", "ranked", "meaning"):
        raise UsageError(f'Unknown search {search!r}. Choose "exact", "ranked" or "meaning".')
    release = release_named(server)
    tools = list_tools(release) if search == "exact" else list_ranked_tools(release)
    return [_in_style(tool, style) for tool in tools]


def list_tools(release: Release) -> list[Json]:
    """Return the `tools` of the release's answer to tools/list."""
    return [_tool(name, tool.shape, release) for name, tool in tools_of(release).items()]


def list_ranked_tools(release: Release) -> list[Json]:
    """Return the release's tools as `memkit serve --search` lists them."""
    tools = {tool["name"]: tool for tool in list_tools(release)}
    for name, description in _RANKED_DESCRIPTIONS.items():
        tools[name]["description"] = description
    search = tools["search_nodes"]
    search["inputSchema"] = input_schema(ranked_search_shape(release), release)
    query = search["inputSchema"]["properties"]["query"]
    query["description"] = "A question, keywords or a name. There is no query syntax"
    if release.structured:
        search["outputSchema"] = output_schema(_RANKED_REPLY, release)
    return list(tools.values())


def ranked_search_shape(release: Release) -> Json:
    return tools_of(release)["search_nodes"].shape | {"entityTypes": Optional([str])}


def input_schema(shape: Json, release: Release) -> Json:
    return _dialect(release) | _schema(shape, closed=release.closed_input_schemas)


def output_schema(shape: Json, release: Release) -> Json:
    return _dialect(release) | _schema(shape, closed=True)


def _in_style(tool: Json, style: str) -> Json:
    named = {"name": tool["name"], "description": tool["description"]}
    schema = {key: value for key, value in tool["inputSchema"].items() if key != "$schema"}
    match style:
        case "mcp":
            return tool
        case "openai":
            return {"type": "function", "function": named | {"parameters": schema}}
        case "openai-responses":
            # Strict mode needs every key to be required and every object to be closed.
            return {"type": "function", **named, "parameters": schema, "strict": False}
        case "anthropic":
            return named | {"input_schema": schema}
    raise UsageError(
        f'Unknown style {style!r}. Choose "mcp", "openai", "openai-responses" or "anthropic".'
    )


def _tool(name: str, shape: Json, release: Release) -> Json:
    tool: Json = {"name": name, "description": _DESCRIPTIONS[name]}
    tool["inputSchema"] = input_schema(shape, release)
    if release.structured:
        tool["title"] = name.replace("_", " ").title()
        tool["outputSchema"] = output_schema(_result_shape(name, release), release)
    if release.structured and not release.second_sdk:
        tool["execution"] = {"taskSupport": "forbidden"}
    if release.annotates_tools:
        deletes = name.startswith("delete")
        tool["annotations"] = {
            "readOnlyHint": name in READERS,
            "destructiveHint": deletes,
            "idempotentHint": name in READERS or deletes or release.idempotent_adds,
            "openWorldHint": False,
        }
    return tool


def _result_shape(name: str, release: Release) -> Json:
    if name in READERS:
        plain = {"entities": [ENTITY], "relations": [RELATION]}
        return dict(COUNTED_GRAPH if release.read_options else plain)
    skipped = {"skipped": Optional([str])} if release.reports_skips else {}
    shapes: dict[str, Json] = {
        "create_entities": {"entities": [ENTITY], **skipped},
        "create_relations": {"relations": [RELATION]},
        "add_observations": {"results": [{"entityName": str, "addedObservations": [str]}]},
    }
    return shapes.get(name, {"success": bool, "message": str})


def _dialect(release: Release) -> Json:
    if release.second_sdk:
        return {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {"$schema": "http://json-schema.org/draft-07/schema#"} if release.validates else {}


def _schema(shape: Any, closed: bool) -> Json:
    """Write a shape as JSON Schema. A closed object forbids keys that it does not list."""
    if isinstance(shape, Optional):
        return _schema(shape.shape, closed)
    if isinstance(shape, Integer):
        return {"type": "integer", "minimum": shape.least, "maximum": LARGEST_INTEGER}
    if isinstance(shape, Bounded):
        unit = "Length" if shape.shape is str else "Items"
        bounds = {f"min{unit}": shape.least, f"max{unit}": shape.most}
        return _schema(shape.shape, closed) | {k: n for k, n in bounds.items() if n is not None}
    if isinstance(shape, list):
        return {"type": "array", "items": _schema(shape[0], closed)}
    if not isinstance(shape, dict):
        return {"type": "string" if shape is str else "boolean"}
    schema: Json = {"type": "object", "properties": {}}
    for key, inner in shape.items():
        described = {"description": _FIELDS[key]} if key in _FIELDS else {}
        schema["properties"][key] = _schema(inner, closed) | described
    if required := [key for key, inner in shape.items() if not isinstance(inner, Optional)]:
        schema["required"] = required
    return schema | {"additionalProperties": False} if closed else schema
