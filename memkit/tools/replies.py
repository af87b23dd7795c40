"""What a tool call gives back, and how a release writes records in its replies and its file."""

from functools import cached_property
from typing import Any

from msgspec.structs import replace

from memkit.defaults import DEFAULT_RELEASE
from memkit.graph.graph import Graph, require_graph
from memkit.graph.records import (
    ENTITY_KEYS,
    RELATION_KEYS,
    Entity,
    Json,
    Record,
    Relation,
    as_stored,
)
from memkit.text.jsontext import as_item_of_reply, as_javascript, stringify, to_json
from memkit.text.masking import Masker
from memkit.text.tokens import count_tokens
from memkit.text.wording import shorten
from memkit.tools.arguments import INTERNAL_ERROR
from memkit.tools.releases import Release, release_named
from memkit.tools.semantics import Selection
from memkit.view import Lines, Result, View


class Outcome(Result):
    """The result of one call to memkit's model of a release.

    Attributes
    ----------
    graph : Graph
        The memory afterwards. After a failure, it is the graph that was passed in.
    value : dict, list, str or None
        The result as plain data, or None after a failure.
    error : str or None
        The message of a failure.
    tool, server : str
        The tool that was called, and the release that was modelled.

    Examples
    --------
    >>> import memkit
    >>> memkit.tools.delete_entities(memkit.example(), ["ledger"]).text
    'Entities deleted successfully'
    """

    def __init__(
        self,
        tool: str,
        release: Release,
        graph: Graph,
        value: Any = None,
        structured: Json | None = None,
        remark: str | None = None,
        error: str | None = None,
        error_code: int | None = None,
        *,
        is_compact: bool = False,
    ) -> None:
        self.tool = tool
        self.server = release.version
        self.graph = graph
        self.value = value
        self.error = error
        self._release = release
        self._structured = structured
        self._error_code = error_code or (None if release.structured else INTERNAL_ERROR)
        if error is not None:
            self._blocks = [error]
        elif is_compact:
            self._blocks = [to_json(value)]
        else:
            first = value if isinstance(value, str) else as_text(value, release)
            self._blocks = [first] if remark is None else [first, remark]

    @property
    def text(self) -> str:
        """The text that a model would read."""
        return "\n".join(self._blocks)

    @cached_property
    def tokens(self) -> int:
        """The estimated cost of `text`."""
        return count_tokens(self.text)

    @cached_property
    def reply(self) -> dict[str, Any]:
        """The JSON-RPC reply, less `jsonrpc` and `id`."""
        if self.error is not None and self._error_code:
            return {"error": {"code": self._error_code, "message": self.text}}
        result: Json = {"content": [{"type": "text", "text": text} for text in self._blocks]}
        if self.error is not None:
            result["isError"] = True
        elif self._release.structured:
            result["structuredContent"] = self._structured
        return {"result": result}

    @cached_property
    def _masked_text(self) -> str:
        mask = self.graph.mask | Masker(self.value)
        if self.error is not None or isinstance(self.value, str):
            return mask(self.text)
        first = as_text(mask.within(self.value), self._release)
        return "\n".join([first, *map(mask, self._blocks[1:])])

    def __repr__(self) -> str:
        gist = shorten(" ".join(self._masked_text[:4000].split()), 70)
        verb = "gave" if self.error is None else "failed:"
        return f"<Outcome: {shorten(self.tool)} as {self.server} {verb} {gist}>"

    def _view(self) -> View:
        verdict = "It succeeded." if self.error is None else "It failed."
        reply = Lines(self._masked_text.split("\n"), most=40)
        title = f"{self.tool}, on memkit's model of {self.server}"
        return View(title, [f"{verdict} The agent reads:", reply])


def with_advice(outcome: Outcome, note: str) -> Outcome:
    """Copy an outcome, with a note as a further block of text and in `structuredContent`."""
    advised = Outcome(
        outcome.tool,
        outcome._release,
        outcome.graph,
        structured=(outcome._structured or {}) | {"advice": note},
        error=outcome.error,
        error_code=outcome._error_code,
    )
    advised.value, advised._blocks = outcome.value, [*outcome._blocks, note]
    return advised


def dumps(graph: Graph, server: str = DEFAULT_RELEASE) -> str:
    """Return the file exactly as a release would write it, so without what it erases.

    Parameters
    ----------
    graph : Graph
        The memory.
    server : str
        The release to model: a key of `memkit.tools.RELEASES`.

    Returns
    -------
    str
        The text of the file.

    See Also
    --------
    save : Write a file and keep everything.

    Examples
    --------
    >>> import memkit
    >>> len(memkit.dumps(memkit.example("fixture")).splitlines())
    3
    """
    require_graph(graph)
    release = release_named(server)
    lines = [_line(record, release) for record in graph.records()]
    if release.keeps_other_lines:
        lines += graph.other_lines()
    return "\n".join(lines) + ("\n" if release.final_newline else "")


def as_result(selection: Selection, release: Release) -> dict[str, list[Json]]:
    """Return a reading tool's result as plain data."""
    shown = _echoed if release.echoes_records else _plain
    entities = list(map(shown, selection.entities))
    for fields, total in zip(entities, selection.observation_counts or (), strict=False):
        fields["observationCount"] = total
    return {"entities": entities, "relations": list(map(shown, selection.relations))}


def as_text(value: object, release: Release) -> str:
    # Only an echoed extra field can contain a number, which needs the slower, exact encoder.
    return (stringify if release.echoes_records else to_json)(value, indent=True)


def share_of_reply(record: Entity | Relation, release: Release) -> str:
    """Return the part of a read result that one record takes."""
    fields = _echoed(record) if release.echoes_records else record.to_dict()
    return as_item_of_reply(as_text(fields, release))


def after_write(graph: Graph, release: Release) -> Graph:
    """Record which keys a release that echoes them would now find. The graph keeps them all."""
    if not release.echoes_records:
        return graph
    return graph.changed(
        (_rewritten(entity, ENTITY_KEYS, release) for entity in graph.entity_records),
        (_rewritten(relation, RELATION_KEYS, release) for relation in graph.relation_records),
    )


def _rewritten(record: Record, usual: tuple[str, ...], release: Release) -> Record:
    if not (record.keys or record.extra):
        return record
    if release.keeps_extra_fields:
        return replace(record, keys=tuple(dict.fromkeys(["type", *_echoed(record)])))
    return replace(record, keys=usual)


def _line(record: Entity | Relation, release: Release) -> str:
    kind = {"type": "entity" if isinstance(record, Entity) else "relation"}
    if release.keeps_extra_fields and (record.keys or record.extra):
        fields = (
            _echoed(record) if release.echoes_records else record.to_dict() | (record.extra or {})
        )
        return stringify(as_javascript(kind | fields))
    return to_json(kind | record.to_dict())


def _plain(record: Entity | Relation) -> Json:
    return record.to_dict()


def _echoed(record: Entity | Relation) -> Json:
    fields = as_stored(record)
    if record.keys:
        fields = {key: fields[key] for key in record.keys if key in fields}
    return as_javascript(fields) if record.extra else fields
