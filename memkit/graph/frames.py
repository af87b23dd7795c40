"""A graph's records to frames, and back."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from itertools import chain
from math import inf
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd
from msgspec.structs import replace

from memkit.errors import FormatError
from memkit.graph.extras import label_for
from memkit.graph.frame_rows import Row, read_rows, was_read_from_csv
from memkit.graph.graph import Graph
from memkit.graph.owners import owners_by_order, owners_by_source, source_rows
from memkit.graph.records import DETAILS, Entity, Json, Relation
from memkit.graph.tables import (
    BOOLEAN,
    INTEGER,
    TEXT,
    column,
    from_columns,
    from_rows,
    integers,
    strings,
)
from memkit.text.wording import quoted

_extra_of = attrgetter("extra")
_DTYPES: dict[type, Any] = {str: TEXT, bool: BOOLEAN, int: INTEGER, float: pd.Float64Dtype()}
# By a frame's first column: the columns that state its fact, and those that say where.
_PLACE_COLUMNS: dict[str, tuple[list[str], dict[str, Any]]] = {
    "name": (["name"], {"file": TEXT}),
    "entity": (["entity", "text"], {"file": TEXT, "line": INTEGER}),
    "source": (["source", "target", "relation_type"], {"file": TEXT}),
}


def entity_frame(entities: Sequence[Entity]) -> pd.DataFrame:
    columns = {
        "name": _texts(entities, "name"),
        "entity_type": _texts(entities, "entity_type"),
        "line": _lines(entities),
    }
    if any(map(_extra_of, entities)):
        columns |= _extra_columns([e.own_extra() for e in entities], list(columns))
    return from_columns(columns)


def observation_frame(entities: Sequence[Entity]) -> pd.DataFrame:
    texts = [entity.observations for entity in entities]
    counts = np.fromiter(map(len, texts), dtype=np.int64, count=len(texts))
    starts = np.cumsum(counts) - counts
    columns = {
        "entity": _texts(entities, "name").repeat(counts),
        "position": integers(np.arange(counts.sum()) - starts.repeat(counts)),
        "text": strings(chain.from_iterable(texts), int(counts.sum())),
    }
    if any(DETAILS in extra for extra in filter(None, map(_extra_of, entities))):
        details = [fields for e in entities for fields in e.details()]
        columns |= _extra_columns(details, list(columns))
    return from_columns(columns)


def relation_frame(
    relations: Sequence[Relation], kinds: Sequence[str] | None = None
) -> pd.DataFrame:
    columns = {
        "source": _texts(relations, "source"),
        "target": _texts(relations, "target"),
        "relation_type": _texts(relations, "relation_type"),
        "line": _lines(relations),
    }
    if kinds is not None:
        columns["kind"] = column(kinds, TEXT)
    if any(map(_extra_of, relations)):
        columns |= _extra_columns([r.extra or {} for r in relations], list(columns))
    return from_columns(columns)


def with_places(frame: pd.DataFrame, graph: Graph) -> pd.DataFrame:
    """Add the file that each row of a Markdown memory was read from, and an observation's line."""
    if graph.source.places is None:
        return frame
    fact_columns, added = _PLACE_COLUMNS[frame.columns[0]]
    # A fact is a tuple of these cells.
    facts: Any = frame[fact_columns].itertuples(index=False, name=None)
    places = graph.source.places.of(facts)
    frame = frame.rename(columns={name: label_for(name, added) for name in added})
    for name, dtype in added.items():
        frame[name] = pd.array([getattr(place, name, None) for place in places], dtype=dtype)
    return frame


def _without_places(frame: pd.DataFrame | None, graph: Graph, *added: str) -> Any:
    """Keep the columns of `with_places` from becoming extra fields."""
    if graph.source.places is None or not isinstance(frame, pd.DataFrame):
        return frame
    return frame.drop(columns=list(added), errors="ignore")


BUILDERS: dict[str, Callable[[Graph], pd.DataFrame]] = {
    "entities": lambda graph: with_places(entity_frame(graph.entity_records), graph),
    "observations": lambda graph: with_places(observation_frame(graph.entity_records), graph),
    "relations": lambda graph: with_places(relation_frame(graph.relation_records), graph),
    "notes": lambda graph: from_rows(
        graph.note_records, line=INTEGER, code=TEXT, message=TEXT, text=TEXT
    ),
}


def _texts(records: Sequence[Entity | Relation], field: str) -> Any:
    return strings(map(attrgetter(field), records), len(records))


def _lines(records: Sequence[Entity | Relation]) -> Any:
    try:
        return integers(np.fromiter(map(attrgetter("line"), records), np.int64, len(records)))
    except TypeError:  # some came from no file
        return column([record.line for record in records], INTEGER)


def _extra_columns(rows: Sequence[Json], taken: Sequence[str]) -> dict[str, Any]:
    """Make a column for each key. Python visits only the fields that exist, not every cell."""
    by_key: defaultdict[str, dict[int, Any]] = defaultdict(dict)
    for row, fields in enumerate(rows):
        for key, value in fields.items():
            by_key[key][row] = value
    return {label_for(key, taken): _sparse(values, len(rows)) for key, values in by_key.items()}


def _sparse(by_row: dict[int, Any], length: int) -> Any:
    """In a column of objects, None is a JSON null and NA is a field that is not there."""
    values = list(by_row.values())
    dtype = _common_dtype(values)
    present = column([*(deepcopy(values) if dtype is object else values), pd.NA], dtype)
    places = np.full(length, len(values))
    places[list(by_row)] = np.arange(len(values))
    if dtype is object:
        return pd.Series(present.to_numpy()[places], dtype=object, copy=False)
    return pd.array(present, copy=False).take(places)


def _common_dtype(values: Sequence[Any]) -> Any:
    kind, *others = set(map(type, values))
    if others or (kind is int and max(map(abs, values)) >= 2**63):
        return object
    return _DTYPES.get(kind, object)


Observations = list[tuple[str, Json]]


def from_frames(
    entities: pd.DataFrame,
    relations: pd.DataFrame | None,
    observations: pd.DataFrame | None,
    *,
    by_position: bool = False,
) -> Graph:
    """`by_position` undoes any sorting of the observations, as is always done for a CSV export."""
    entity_rows = read_rows(entities, "entities")
    entity_rows.sort(key=lambda row: inf if row.entity_row is None else row.entity_row)
    observation_rows = read_rows(observations, "observations")
    owned = list(zip(observation_rows, owners_by_order(entity_rows, observation_rows), strict=True))
    if by_position or was_read_from_csv(observations, "observations"):
        owned.sort(key=lambda pair: inf if pair[0].number is None else pair[0].number)
    lists = _observation_lists(owned, len(entity_rows))
    return Graph(
        tuple(map(_entity, entity_rows, lists)),
        tuple(map(_relation, read_rows(relations, "relations"))),
    )


def with_frames(
    graph: Graph,
    entities: pd.DataFrame | None,
    observations: pd.DataFrame | None,
    relations: pd.DataFrame | None,
) -> Graph:
    """Do the work of `Graph.replace`."""
    entities = _without_places(entities, graph, "file")
    observations = _without_places(observations, graph, "file", "line")
    relations = _without_places(relations, graph, "file")
    new_entities = new_relations = None
    if entities is not None or observations is not None:
        rows = read_rows(
            entity_frame(graph.entity_records) if entities is None else entities, "entities"
        )
        if observations is None:
            lists = _kept_observations(rows, graph)
        else:
            observation_rows = read_rows(observations, "observations")
            owners = owners_by_source(rows, observation_rows, graph)
            lists = _observation_lists(zip(observation_rows, owners, strict=True), len(rows))
        # Details that match no observation are in no frame, so they stay with their entity.
        orphans = [
            [] if source is None else graph.entity_records[source].orphan_details()
            for source in source_rows(rows, graph)
        ]
        new_entities = [
            replace(_entity(row, texts, kept), line=row.number)
            for row, texts, kept in zip(rows, lists, orphans, strict=True)
        ]
    if relations is not None:
        rows = read_rows(relations, "relations")
        new_relations = [replace(_relation(row), line=row.number) for row in rows]
    return graph.changed(new_entities, new_relations)


def _kept_observations(entities: Sequence[Row], source: Graph) -> list[Observations]:
    """A dropped entity takes its observations with it. One with a new name must not lose them."""
    sources = source_rows(entities, source)
    kept = set(sources)
    dropped = {
        e.line: e
        for row, e in enumerate(source.entity_records)
        if row not in kept and e.observations
    }
    # Without a line number, a new row cannot be told from a renamed one.
    any_dropped = next(iter(dropped.values()), None)
    has_lines = any(row.number for row in entities)
    for row, source_row in zip(entities, sources, strict=True):
        former = dropped.get(row.number) if has_lines else any_dropped
        if source_row is None and former:
            raise FormatError(
                f"{row.place}: {quoted(former.name)} seems to be renamed {quoted(row.name)}, which "
                "would drop its observations. Use memkit.rename, or pass observations= as well."
            )
    return [
        [] if row is None else source.entity_records[row].described_observations()
        for row in sources
    ]


def _observation_lists(owned: Iterable[tuple[Row, int]], size: int) -> list[Observations]:
    lists: list[Observations] = [[] for _ in range(size)]
    for row, owner in owned:
        lists[owner].append((row.texts[1], row.extra))
    return lists


def _entity(row: Row, observations: Observations, orphans: Observations | None = None) -> Entity:
    name, entity_type = row.texts
    entity = Entity(name, entity_type, (), extra=row.extra or None)
    return entity.with_observations(observations, orphans)


def _relation(row: Row) -> Relation:
    source, target, relation_type = row.texts
    return Relation(source, target, relation_type, extra=row.extra or None)
