"""A graph's records to frames, and back.

On the way back, a row of observations names its entity, and that settles whose it is unless several
entities share the name. Then the frames are traced back to the file's order, or to the graph that
they were taken from.
"""

import warnings
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from copy import deepcopy
from itertools import chain, pairwise
from math import inf
from numbers import Integral
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from msgspec.structs import replace

from memkit.errors import FormatError, MemkitWarning
from memkit.graph.graph import Graph
from memkit.graph.records import (
    DETAILS,
    ENTITY_KEYS,
    RELATION_KEYS,
    Entity,
    Json,
    Relation,
    fields_from,
    label_for,
)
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
from memkit.text.cells import unescaped, unguard_formula
from memkit.text.wording import count, listing, quoted

_extra_of = attrgetter("extra")
_DTYPES: dict[type, Any] = {str: TEXT, bool: BOOLEAN, int: INTEGER, float: pd.Float64Dtype()}
# By a frame's first column: the columns that state its fact, and those that say where.
_PLACE_COLUMNS: dict[str, tuple[list[str], dict[str, Any]]] = {
    "name": (["name"], {"file": TEXT}),
    "entity": (["entity", "text"], {"file": TEXT, "line": INTEGER, "section": TEXT}),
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


def observation_frame(entities: Sequence[Entity], graph: Graph) -> pd.DataFrame:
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
        columns |= _extra_columns(details, [*columns, "entity_type"])
    frame = with_places(from_columns(columns), graph)
    frame["entity_type"] = _texts(entities, "entity_type").repeat(counts)
    return frame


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
    """Add the file of each row of a Markdown memory, and an observation's line and section."""
    if graph.source.places is None:
        return frame
    fact_columns, added = _PLACE_COLUMNS[frame.columns[0]]
    # A fact is a tuple of these cells.
    facts: Any = list(frame[fact_columns].itertuples(index=False, name=None))
    places = graph.source.places.of(facts)
    frame = frame.rename(columns={name: label_for(name, added) for name in added})
    for name, dtype in added.items():
        if name == "section":
            cells = [graph.source.places.section_of(fact) for fact in facts]
        else:
            cells = [getattr(place, name, None) for place in places]
        frame[name] = pd.array(cells, dtype=dtype)
    return frame


def _without_places(frame: pd.DataFrame | None, graph: Graph, *added: str) -> Any:
    """Keep the columns of `with_places` from becoming extra fields."""
    if graph.source.places is None or not isinstance(frame, pd.DataFrame):
        return frame
    return frame.drop(columns=list(added), errors="ignore")


BUILDERS: dict[str, Callable[[Graph], pd.DataFrame]] = {
    "entities": lambda graph: with_places(entity_frame(graph.entity_records), graph),
    "observations": lambda graph: observation_frame(graph.entity_records, graph),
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


#: The column in which an export numbers the entities, if several share a name.
ENTITY_ROW = "memkit.row"


class Row(NamedTuple):
    """One row of a frame."""

    #: The cells of the required columns.
    texts: list[str]
    extra: Json
    #: Its `line`, or for an observation its `position`.
    number: int | None
    #: Its label in the frame's index, which sorting and filtering keep.
    label: Hashable
    #: Where it is, for an error message.
    place: str
    #: Its cell in the column `ENTITY_ROW`.
    entity_row: int | None
    #: An observation's cell in the derived column of that name.
    entity_type: str | None

    @property
    def name(self) -> str:
        return self.texts[0]


class _Columns(NamedTuple):
    required: Sequence[str]
    number: str
    #: Names that the file format uses, which no extra field can have.
    reserved: Sequence[str]


_COLUMNS = {
    "entities": _Columns(["name", "entity_type"], "line", ENTITY_KEYS),
    "observations": _Columns(["entity", "text"], "position", ["text"]),
    "relations": _Columns(["source", "target", "relation_type"], "line", RELATION_KEYS),
}


def read_rows(frame: pd.DataFrame | None, title: str) -> list[Row]:
    """Read a frame of "entities", "observations" or "relations". Blank rows are skipped."""
    if frame is None:
        return []
    columns = _COLUMNS[title]
    _check_columns(frame, title, columns.required)
    if was_read_from_csv(frame, title):
        frame = _as_before_export(frame, title, columns.required)
    # In a graph's own frame, empty text is a name like any other.
    is_own = len(frame) > 0 and frame[columns.required[0]].dtype == TEXT
    rows = []
    for offset, (label, *values) in enumerate(frame.itertuples(name=None)):
        cells = unescaped(dict(zip(frame.columns, values, strict=True)))
        if all(_is_absent(c) or c is None or (_is_blank(c) and not is_own) for c in values):
            continue
        place = f"{title}, row {offset}"
        number = _whole_number(cells.pop(columns.number, None))
        entity_row = _whole_number(cells.pop(ENTITY_ROW, None))
        texts = [_text(cells.pop(name), f"{place}, {name}") for name in columns.required]
        present = {key: cell for key, cell in cells.items() if not _is_absent(cell)}
        derived = present.pop("entity_type", None) if title == "observations" else None
        entity_type = None if derived is None else str(derived)
        extra = fields_from(present, columns.reserved, place)
        rows.append(Row(texts, extra, number, label, place, entity_row, entity_type))
    return rows


def _read_observations(frame: pd.DataFrame | None, is_derived: Callable[[Row], bool]) -> list[Row]:
    """`entity_type` is derived, so never stored. Tell of a value that cannot have been derived."""
    rows = read_rows(frame, "observations")
    if edited := [row for row in rows if row.entity_type not in (None, "") and not is_derived(row)]:
        warnings.warn(
            f"observations: ignored the entity_type of {count(len(edited), 'row')}, which is "
            "not its entity's. To change a type, edit the entities. To store the column with the "
            "observations, name it extra.entity_type.",
            MemkitWarning,
            stacklevel=4,
        )
    return rows


def _check_columns(frame: pd.DataFrame, title: str, required: Sequence[str]) -> None:
    if not isinstance(frame, pd.DataFrame):
        raise FormatError(f"{title} must be a DataFrame, not {type(frame).__name__}.")
    if len(frame) and (absent := [name for name in required if name not in frame]):
        raise FormatError(
            f"{title} lacks the column {listing(absent)}; it has {list(frame.columns)}. "
            f"It needs {listing(required)}."
        )
    if repeated := list(frame.columns[frame.columns.duplicated()]):
        raise FormatError(f"{title} has two columns named {repeated[0]!r}. Rename or drop one.")


def was_read_from_csv(frame: pd.DataFrame | None, title: str) -> bool:
    """A CSV reader gives an export's column of numbers another dtype than a graph does."""
    number_column = _COLUMNS[title].number
    if frame is None or number_column not in frame:
        return False
    numbers = frame[number_column]
    if isinstance(numbers.dtype, pd.Int64Dtype | pd.Float64Dtype):
        return False
    return isinstance(numbers.dtype, pd.StringDtype) or not any(
        dtype == TEXT for dtype in frame.dtypes
    )


def _as_before_export(frame: pd.DataFrame, title: str, required: Sequence[str]) -> pd.DataFrame:
    """Take off the guards against formulas, and read an empty optional cell as no field."""
    guarded = []

    def restore(cell: Any, optional: bool = False) -> Any:
        if not isinstance(cell, str):
            return cell
        if (text := unguard_formula(cell)) != cell:
            guarded.append(cell)
        return pd.NA if optional and not text else text

    restored = {
        restore(key): [restore(cell, key not in required) for cell in cells]
        for key, cells in frame.items()
    }
    if guarded:
        warnings.warn(
            f"{title}: removed the apostrophe that a CSV export puts before a formula, from "
            f"{count(len(guarded), 'cell')}.",
            MemkitWarning,
            stacklevel=5,
        )
    return from_columns({key: column(cells, object) for key, cells in restored.items()}).set_axis(
        frame.index
    )


def _text(cell: Any, place: str) -> str:
    if not isinstance(cell, str):
        raise FormatError(
            f"{place}: expected text, found {cell!r}. "
            "Read tables with dtype=str and keep_default_na=False."
        )
    return str.__str__(cell)


def _whole_number(cell: Any) -> int | None:
    try:
        return int(float(cell))
    except (TypeError, ValueError, OverflowError):
        return None


def _is_absent(cell: Any) -> bool:
    return cell is pd.NA or cell is pd.NaT or (isinstance(cell, float) and cell != cell)


def _is_blank(cell: Any) -> bool:
    return isinstance(cell, str) and not cell.strip()


def owners_by_order(entities: Sequence[Row], observations: Sequence[Row]) -> list[int]:
    """Return the index in `entities` of each observation's entity.

    In the file's order, both frames go through the entities in step, and `position` starts again
    at each one. An export numbers namesakes, so that its rows may be in any order.
    """
    namesakes = _group_by_name(entities)
    owners = [_first_named(row, namesakes) for row in observations]
    shared = {row.name for row in observations if len(namesakes[row.name]) > 1}
    if not shared:
        return owners
    if any(row.entity_row is not None for row in entities):
        numbered = {(row.name, row.entity_row): index for index, row in enumerate(entities)}
        pairs = zip(observations, owners, strict=True)
        return [numbered.get((row.name, row.entity_row), first) for row, first in pairs]
    ahead = iter(_file_order(entities, by_line=True))
    seen: set[str] = set()
    for run in _runs(observations):
        name = observations[run[0]].name
        if name in seen and name not in shared:
            continue  # rows that were added at the end
        seen.add(name)
        owner = next((index for index in ahead if entities[index].name == name), None)
        if owner is None:
            raise FormatError(
                f"Several entities are named {quoted(min(shared))}, and the rows have lost the "
                "order that tells whose observations are whose. Keep the frames' index when you "
                "sort, use graph.replace, or join the entities first with memkit.repair."
            )
        for index in run:
            owners[index] = owner
    return owners


def owners_by_source(
    entities: Sequence[Row], observations: Sequence[Row], source: Graph
) -> list[int]:
    """Do the same for frames that were taken from `source`, in whatever order they are now."""
    namesakes = _group_by_name(entities)
    present = {old: new for new, old in enumerate(source_rows(entities, source))}
    # Each row of the source's own frame, in order, with the row of its entity.
    source_frame = [
        (entity.name, position, text, row)
        for row, entity in enumerate(source.entity_records)
        for position, text in enumerate(entity.observations)
    ]

    def owner_of(observation: Row) -> int:
        first = _first_named(observation, namesakes)
        if len(namesakes[observation.name]) == 1:
            return first
        rows = source.rows_named(observation.name)
        text = observation.texts[1]
        with_text = [row for row in rows if text in source.entity_records[row].observations]
        if isinstance(observation.label, Integral) and 0 <= int(observation.label) < len(
            source_frame
        ):
            name, position, _, row = source_frame[int(observation.label)]
            same_place = (name, position) == (observation.name, observation.number)
            if same_place and (row in with_text or not with_text):
                return present.get(row, first)
        return next((present[row] for row in with_text if row in present), first)

    return list(map(owner_of, observations))


def _settled_by_type(
    entities: Sequence[Row], observations: Sequence[Row], owners: list[int]
) -> list[int]:
    """Give a row to the namesake that has its `entity_type`, if its owner has another."""
    first_with = {tuple(entities[i].texts): i for i in reversed(range(len(entities)))}
    return [
        owner
        if row.entity_type in (None, entities[owner].texts[1])
        else first_with.get((row.name, row.entity_type or ""), owner)
        for row, owner in zip(observations, owners, strict=True)
    ]


def source_rows(entities: Sequence[Row], source: Graph) -> list[int | None]:
    """Return the row in `source` that each entity came from, or None for a new one."""
    found: list[int | None] = []
    taken: set[int | None] = set()
    for entity in entities:
        free = [row for row in source.rows_named(entity.name) if row not in taken]
        likeness = {
            row: (
                source.entity_records[row].line == entity.number,
                source.entity_records[row].entity_type == entity.texts[1],
                row == entity.label,
            )
            for row in free
        }
        found.append(max(free, key=likeness.__getitem__, default=None))
        taken.add(found[-1])
    return found


def _group_by_name(entities: Sequence[Row]) -> dict[str, list[int]]:
    groups = defaultdict(list)
    for index, entity in enumerate(entities):
        groups[entity.name].append(index)
    return dict(groups)


def _first_named(observation: Row, namesakes: dict[str, list[int]]) -> int:
    if observation.name not in namesakes:
        raise FormatError(
            f"{observation.place}: no entity is named {quoted(observation.name)}. "
            "Add the entity or drop its observations. To rename one, use memkit.rename."
        )
    return namesakes[observation.name][0]


def _file_order(rows: Sequence[Row], by_line: bool = False) -> list[int]:
    """Undo any sorting, by the line numbers or else by the frame's index."""
    lines: list[object] = [row.number for row in rows if by_line]
    labels: list[object] = [row.label for row in rows]
    for keys in (lines, labels):
        numbers = [int(key) for key in keys if isinstance(key, Integral)]
        if len(set(numbers)) == len(rows):
            return sorted(range(len(rows)), key=numbers.__getitem__)
    return list(range(len(rows)))


def _runs(observations: Sequence[Row]) -> list[list[int]]:
    """Split the rows into one run for each entity. A row without a position is new, so skipped."""
    order = [index for index in _file_order(observations) if observations[index].number is not None]
    runs = [order[:1]] if order else []
    for earlier, index in pairwise(order):
        before, row = observations[earlier], observations[index]
        if before.name == row.name and (before.number or 0) < (row.number or 0):
            runs[-1].append(index)
        else:
            runs.append([index])
    return runs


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
    types = {row.texts[1] for row in entity_rows}
    observation_rows = _read_observations(observations, lambda row: row.entity_type in types)
    owners = owners_by_order(entity_rows, observation_rows)
    owners = _settled_by_type(entity_rows, observation_rows, owners)
    owned = list(zip(observation_rows, owners, strict=True))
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
    observations = _without_places(observations, graph, "file", "line", "section")
    relations = _without_places(relations, graph, "file")
    new_entities = new_relations = None
    if entities is not None or observations is not None:
        rows = read_rows(
            entity_frame(graph.entity_records) if entities is None else entities, "entities"
        )
        if observations is None:
            lists = _kept_observations(rows, graph)
        else:
            # A line that was moved to another entity still has the type of its former one.
            typed = {
                (t, e.entity_type) for e in graph.entity_records for t in (e.name, *e.observations)
            }
            typed |= {(row.name, row.texts[1]) for row in rows}
            observation_rows = _read_observations(
                observations,
                lambda row: any((text, row.entity_type) in typed for text in row.texts),
            )
            owners = owners_by_source(rows, observation_rows, graph)
            if entities is None:
                owners = _settled_by_type(rows, observation_rows, owners)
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
