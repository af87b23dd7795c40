"""Using any memory server through its own tools, however it spells and shapes them.

Calls are written as for the reference server. `Driver` respells them to fit a server's input
schemas, and reads the replies back into the reference's keys.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

from memkit.errors import ServerError
from memkit.evaluation import responses
from memkit.files.field_names import FIELDS, plain
from memkit.graph.records import Json
from memkit.live.client import Connection
from memkit.text.wording import quoted, shorten

_BATCH = 100
#: Stored for an entity without observations, where a server refuses one. Replies leave it out.
_FILLER = "-"
_SAMPLES: dict[str, Json] = {
    "entities": {"name": "", "entityType": "", "observations": []},
    "relations": {"from": "", "to": "", "relationType": ""},
}

_SINGULARS = {"entities": "entity", "relations": "relation", "observations": "observation"}


class UntestableError(ServerError):
    """A tool is missing or a reply is not understood, which is no fault of the server."""


class RefusedError(ServerError):
    """A tool that reads answered with an error."""


class MisfitError(Exception):
    """The schema requires something that the reference's call does not have."""


class Records(NamedTuple):
    """What a tool that reads gave: records with the reference's keys, in the reply's order."""

    entities: list[Json]
    #: None if the reply has no place for relations.
    relations: list[Json] | None
    #: It has entities, and no place for their observations.
    is_brief: bool


class Fetched(NamedTuple):
    """The entities that were found, by name, and the relations that came with them."""

    entities: dict[str, Json]
    #: None if there were none, since a look-up need not show the relations that are stored.
    relations: list[Json] | None
    #: Names that were missing only from a reply that may be capped. They may well be stored.
    unsure: list[str]


class Refusal(NamedTuple):
    record: Json
    reason: str


class Driver:
    """Calls are written as for the reference server, and fitted to this one's tools."""

    def __init__(self, server: Connection) -> None:
        self.server = server

    @cached_property
    def schemas(self) -> dict[str, Json]:
        return responses.tool_schemas(self.server.request("tools/list", {}))

    @cached_property
    def spellings(self) -> list[dict[str, str]]:
        """For each kind of record, the reference's key for each key that this server takes."""
        spellings = []
        for kind, record in _SAMPLES.items():
            with suppress(UntestableError):
                ((_, given),) = self.fitted(f"create_{kind}", {kind: [record]})
                fitted = given if len(given) > 1 else next(iter(given.values()))[0]
                spellings.append(dict(zip(fitted, record, strict=True)))
        return spellings

    def has(self, tool: str) -> bool:
        return any(tool_named(t, self.schemas) for t in (tool, _singular(tool)))

    def fitted(self, tool: str, given: Json) -> list[tuple[str, Json]]:
        """This server's calls for one of the reference's: several, if it takes a record a call."""
        if name := tool_named(tool, self.schemas):
            each = [given]
        elif name := tool_named(_singular(tool), self.schemas):
            records = next(iter(given.values()))
            each = [record if isinstance(record, dict) else {"name": record} for record in records]
        else:
            raise UntestableError(f"The server has no tool {tool}.")
        try:
            return [(name, fit(one, self.schemas[name])) for one in each]
        except MisfitError as error:
            raise UntestableError(f"The server's {name} {error}.") from None

    def call(self, tool: str, given: Json | None = None) -> Json:
        """Return the JSON-RPC reply. Of several calls, it is the first to fail or the last."""
        reply: Json = {"result": {}}
        for name, fitted in self.fitted(tool, given or {}):
            if responses.failed(reply := self.server.call(name, fitted)):
                break
        return reply

    def read(self, tool: str, given: Json | None = None) -> Records:
        return self.records(self.call(tool, given), tool)

    def records(self, reply: Json, tool: str) -> Records:
        return records_in(reply, tool, self.spellings)

    def search(self, query: str) -> Records:
        return self.read("search_nodes", {"query": query})

    def create(self, kind: str, records: list[Json]) -> list[Refusal]:
        """Create "entities" or "relations", in batches that the server accepts."""
        name = tool_named(f"create_{kind}", self.schemas)
        size = (_most_items(self.schemas[name]) or _BATCH) if name else 1
        batches = (records[start : start + size] for start in range(0, len(records), size))
        return [refusal for batch in batches for refusal in self._create(kind, batch)]

    def fetch(self, names: Iterable[str], *, whole: bool = False) -> Fetched:
        """Look entities up with open_nodes, else search_nodes, else read_graph.

        With `whole`, a tool that does not show observations is passed over.
        """
        wanted = list(names)
        ways = {"open_nodes": self._open, "search_nodes": self._find, "read_graph": self._list}
        problems: list[ServerError] = []
        for tool in filter(self.has, ways):
            try:
                answers, unsure = ways[tool](wanted)
            except (UntestableError, RefusedError) as problem:
                problems.append(problem)
                continue
            if whole and {answer.is_brief for answer in answers if answer.entities} == {True}:
                problems.append(UntestableError(f"The reply of {tool} shows no observations."))
                continue
            found = {e["name"]: e for answer in answers for e in answer.entities}
            relations = {tuple(r.values()): r for a in answers for r in a.relations or []}
            return Fetched(
                {name: found[name] for name in wanted if name in found},
                list(relations.values()) or None,
                [name for name in unsure if name not in found],
            )
        lack = "The server has none of the tools open_nodes, search_nodes and read_graph."
        raise problems[0] if problems else UntestableError(lack)

    def _create(self, kind: str, batch: list[Json]) -> list[Refusal]:
        reply = self.call(f"create_{kind}", {kind: batch})
        if not (responses.failed(reply) or (kind == "entities" and self._was_cut(batch))):
            return []
        if half := len(batch) // 2:
            # Halving finds both an undeclared cap and the one record that is refused.
            return self._create(kind, batch[:half]) + self._create(kind, batch[half:])
        if batch[0].get("observations") == []:
            return self._create(kind, [batch[0] | {"observations": [_FILLER]}])
        return [Refusal(batch[0], shorten(responses.transcript(reply), 200))]

    def _was_cut(self, batch: list[Json]) -> bool:
        """Whether the server took the start of a batch and dropped its end without an error."""
        if len(batch) > 1:
            first, last = batch[0]["name"], batch[-1]["name"]
            with suppress(UntestableError, RefusedError):
                found, _, unsure = self.fetch([first, last])
                return first in found and last not in found and last not in unsure
        return False

    def _open(self, names: list[str]) -> tuple[list[Records], list[str]]:
        """Like `_find` and `_list`, give the answers, and the names that they leave in doubt."""
        answers = []
        while names:
            answer = self.read("open_nodes", {"names": names})
            answers.append(answer)
            # The reply may be capped, so the rest are asked for until no more of them come.
            given = {entity["name"] for entity in answer.entities}
            names = [name for name in names if name not in given] if given & {*names} else []
        return answers, []

    def _find(self, names: list[str]) -> tuple[list[Records], list[str]]:
        answers = [self.search(name) for name in names]
        # Other hits may have crowded a name out.
        return answers, [n for n, answer in zip(names, answers, strict=True) if answer.entities]

    def _list(self, names: list[str]) -> tuple[list[Records], list[str]]:
        answer = self.read("read_graph")
        return [answer], names if answer.entities else []


def records_in(reply: Json, tool: str, spellings: Sequence[Mapping[str, str]] = ()) -> Records:
    """Read the reply of a tool that reads, or say why that cannot be done."""
    text = "\n".join(responses.text_blocks(reply))
    if responses.failed(reply):
        raise RefusedError(f"{tool} failed. {shorten(responses.transcript(reply), 200)}")
    graph = responses.graph_in(reply, spellings)
    if graph is None:
        raise UntestableError(f"The reply of {tool} is not understood: {quoted(text, 80)}.")
    entities = [e | {"observations": []} if e["observations"] == [_FILLER] else e for e in graph[0]]
    is_bare = bool(entities) and not any(entity["observations"] for entity in graph[0])
    return Records(entities, graph[1], is_bare and not responses.has_place_for_observations(reply))


def tool_named(tool: str, tools: Iterable[str]) -> str | None:
    """Find a tool in any case, behind a prefix as in `memory_read_graph`, or as `add_entities`."""
    listed = list(tools)
    same = [name for name in listed if plain(name) == plain(tool)]
    found = same or [name for name in listed if re.search(rf"[_.-]{tool}$", name)]
    if not found and tool.startswith("create_"):
        return tool_named(tool.replace("create_", "add_"), listed)
    return found[0] if len(found) == 1 else None


def fit(value: Any, schema: Json, root: Json | None = None) -> Any:
    """Respell the keys of `value` as `schema` has them. What it does not mention is left alone."""
    root = root or schema
    schema = _resolved(schema, root)
    properties, required = schema.get("properties"), schema.get("required", [])
    if isinstance(value, list):
        return [fit(item, schema.get("items", {}), root) for item in value]
    if not (isinstance(properties, dict) and properties):
        return value
    if isinstance(value, str):
        value = {"text": value}
    if not isinstance(value, Mapping):
        return value
    keys = {key: _spelling(key, properties, value) for key in value}
    unplaced = [key for key in value if keys[key] not in properties]
    missing = [key for key in required if key not in keys.values()]
    if len(unplaced) == len(missing) == 1:
        keys[unplaced[0]] = missing.pop()
    if missing:
        raise MisfitError(f"requires {missing[0]!r}, which the reference's tool does not have")
    return {new: fit(value[old], properties.get(new, {}), root) for old, new in keys.items()}


def _singular(tool: str) -> str:
    """The tool that does the same to one record, such as `delete_entity`."""
    verb, _, noun = tool.partition("_")
    return f"{verb}_{_SINGULARS.get(noun, noun)}"


def _most_items(schema: Json) -> int | None:
    """The cap that a tool puts on its list of records."""
    lists = [_resolved(each, schema) for each in schema.get("properties", {}).values()]
    return min((each["maxItems"] for each in lists if each.get("maxItems")), default=None)


def _spelling(key: str, properties: Json, given: Mapping[str, Any]) -> str:
    if key in properties:
        return key
    free = {plain(name): name for name in properties if name not in given}
    synonyms = [plain(key), *(word for tier in FIELDS.get(key, ()) for word in tier)]
    longer = [name for name in free.values() if name.lower().endswith(f"_{key.lower()}")]
    return next((free[word] for word in synonyms if word in free), longer[0] if longer else key)


def _resolved(schema: Any, root: Json) -> Json:
    """Follow a local `$ref`, and take the plainest of several alternatives."""
    if not isinstance(schema, dict):
        return {}
    if isinstance(reference := schema.get("$ref"), str):
        schema = root
        for step in reference.split("/")[1:]:
            schema = schema.get(step, {}) if isinstance(schema, dict) else {}
    choices = schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf") or []
    choices = [each for each in choices if isinstance(each, dict) and each.get("type") != "null"]
    if choices:
        return _resolved(min(choices, key=lambda each: each.get("type") != "string"), root)
    return dict(schema)
