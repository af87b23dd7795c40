"""How a release writes records, in its replies and in its file."""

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
from memkit.tools.reads import Selection
from memkit.tools.releases import Release, release_named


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
