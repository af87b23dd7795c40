"""From frames back to a graph."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from memkit.errors import FormatError
from memkit.graph.contents import Contents
from memkit.graph.extras import fields_from
from memkit.graph.graph import Graph, graph_of
from memkit.graph.records import ENTITY_KEYS, RELATION_KEYS, Entity, Json, Relation
from memkit.text.words import listing, quoted


def from_frames(
    entities: pd.DataFrame,
    relations: pd.DataFrame | None = None,
    observations: pd.DataFrame | None = None,
) -> Graph:
    """Build a graph from frames shaped like a graph's own. Other columns become extra fields.

    `line` is ignored, and rows keep the order they have. Where entities share a name,
    an observation at `position` 0 starts the list of the next one.
    """
    entity_rows = list(_rows(entities, "entities", ["name", "entity_type"], ENTITY_KEYS))
    lists = _observation_lists(observations, Counter(name for (name, _), _ in entity_rows))
    built = [
        Entity(name, entity_type, (), extra=extra or None).with_observations(
            lists[name].pop(0) if lists[name] else []
        )
        for (name, entity_type), extra in entity_rows
    ]
    columns = ["source", "target", "relation_type"]
    linked = [
        Relation(source, target, relation_type, extra=extra or None)
        for (source, target, relation_type), extra in _rows(
            relations, "relations", columns, RELATION_KEYS
        )
    ]
    return graph_of(Contents(tuple(built), tuple(linked)))


def _observation_lists(
    frame: pd.DataFrame | None, entity_counts: Counter[str]
) -> defaultdict[str, list[list[tuple[str, Json]]]]:
    lists: defaultdict[str, list[list[tuple[str, Json]]]] = defaultdict(list)
    positions = frame["position"] if frame is not None and "position" in frame else None
    starts = None if positions is None else (positions == 0).fillna(False).tolist()
    rows = _rows(frame, "observations", ["entity", "text"], ["text"], ignored="position")
    for row, ((name, text), extra) in enumerate(rows):
        if name not in entity_counts:
            raise FormatError(
                f"observations, row {row}: no entity is named {quoted(name)}. "
                "Add the entity or drop its observations."
            )
        if not lists[name] or (starts and starts[row] and len(lists[name]) < entity_counts[name]):
            lists[name].append([])
        lists[name][-1].append((text, extra))
    return lists


def _rows(
    frame: pd.DataFrame | None,
    title: str,
    required: Sequence[str],
    reserved: Sequence[str],
    ignored: str = "line",
) -> Iterator[tuple[list[str], Json]]:
    if frame is None:
        return
    if not isinstance(frame, pd.DataFrame):
        raise FormatError(f"{title} must be a DataFrame, not {type(frame).__name__}.")
    if len(frame) and (absent := [name for name in required if name not in frame]):
        raise FormatError(
            f"{title} lacks the column {listing(absent)}; it has {list(frame.columns)}. "
            f"It needs {listing(required)}."
        )
    for row, values in enumerate(frame.itertuples(index=False, name=None)):
        cells = dict(zip(frame.columns, values, strict=True))
        place = f"{title}, row {row}"
        cells.pop(ignored, None)
        texts = [_text(cells.pop(name), f"{place}, {name}") for name in required]
        present = {key: cell for key, cell in cells.items() if not _is_absent(cell)}
        yield texts, fields_from(present, reserved, place)


def _text(cell: Any, place: str) -> str:
    if not isinstance(cell, str):
        raise FormatError(
            f"{place}: expected text, found {cell!r}. "
            "Read tables with dtype=str and keep_default_na=False."
        )
    return str.__str__(cell)


def _is_absent(cell: Any) -> bool:
    return cell is pd.NA or cell is pd.NaT or (isinstance(cell, float) and cell != cell)
