"""What `memkit serve` lists: the tools with their schemas, and the graph resource."""

from typing import Any

from memkit.graph.records import Json
from memkit.tools.arguments import ENTITY, RELATION
from memkit.tools.dispatch import READERS, TOOLS
from memkit.tools.releases import Release

GRAPH_URI = "memory://knowledge-graph"
GRAPH_RESOURCE = {
    "uri": GRAPH_URI,
    "name": "knowledge-graph",
    "title": "Knowledge Graph",
    "description": "Everything that is remembered, as read_graph gives it.",
    "mimeType": "application/json",
}

_GRAPH = {"entities": [ENTITY], "relations": [RELATION]}
_MESSAGE = {"success": bool, "message": str}

# Each tool's description, and the shape of its structured result.
_TOOLS: dict[str, tuple[str, Json]] = {
    "create_entities": (
        "Remember new things. A name that is already stored is skipped; to say more about it, "
        "use add_observations.",
        {"entities": [ENTITY]},
    ),
    "create_relations": (
        "Link entities by their exact names. Word each link so that it reads from source to "
        "target, such as 'owns'.",
        {"relations": [RELATION]},
    ),
    "add_observations": (
        "Attach facts to stored entities. One unknown name fails the whole call.",
        {"results": [{"entityName": str, "addedObservations": [str]}]},
    ),
    "delete_entities": ("Forget entities, their facts and every link that names them.", _MESSAGE),
    "delete_observations": ("Forget single facts, each given word for word.", _MESSAGE),
    "delete_relations": ("Forget links, each given by its two ends and its type.", _MESSAGE),
    "read_graph": ("Get the whole memory. This can be long; a search costs less.", _GRAPH),
    "search_nodes": (
        "Find entities whose name, type or facts contain one exact piece of text, in any case. "
        "A single word works best. Link types are not searched.",
        _GRAPH,
    ),
    "open_nodes": ("Get entities by their exact names.", _GRAPH),
}
_FIELDS = {
    "name": "A unique name, by which links refer to the entity",
    "entityType": "What kind of thing it is, such as person or project",
    "entityName": "The exact name of a stored entity",
    "contents": "Facts to attach, one to a string",
    "from": "The exact name at the link's start",
    "to": "The exact name at the link's end",
    "relationType": "How the start relates to the end",
    "query": "Text to look for, as one phrase",
}


def list_tools(release: Release) -> list[Json]:
    return [_tool(name, release) for name in TOOLS]


def _tool(name: str, release: Release) -> Json:
    description, result = _TOOLS[name]
    tool: Json = {
        "name": name,
        "title": name.replace("_", " ").title(),
        "description": description,
        "inputSchema": _schema(TOOLS[name].shape),
        "annotations": {
            "readOnlyHint": name in READERS,
            "destructiveHint": name.startswith("delete"),
            "idempotentHint": name in READERS or name.startswith("delete"),
            "openWorldHint": False,
        },
    }
    if name == "search_nodes" and release.max_query_length:
        tool["inputSchema"]["properties"]["query"]["maxLength"] = release.max_query_length
    if name == "create_entities" and release.reports_skips:
        result = result | {"skipped": [str]}
    if release.structured:
        tool["outputSchema"] = _schema(result)
    return tool


def _schema(shape: Any, field: str = "") -> Json:
    schema: Json
    if isinstance(shape, dict):
        properties = {key: _schema(inner, key) for key, inner in shape.items()}
        schema = {"type": "object", "properties": properties, "required": list(shape)}
    elif isinstance(shape, list):
        schema = {"type": "array", "items": _schema(shape[0])}
    else:
        schema = {"type": "string" if shape is str else "boolean"}
    return schema | {"description": _FIELDS[field]} if field in _FIELDS else schema
