"""Reading the rows of a frame that a user made, edited or read from a table."""

import warnings
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import pandas as pd

from memkit.errors import FormatError, MemkitWarning
from memkit.graph.extras import fields_from
from memkit.graph.records import ENTITY_KEYS, RELATION_KEYS, Json
from memkit.graph.tables import TEXT, column, from_columns
from memkit.text.formulas import unguard_formula
from memkit.text.originals import unescaped
from memkit.text.wording import count, listing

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
        extra = fields_from(present, columns.reserved, place)
        rows.append(Row(texts, extra, number, label, place, entity_row))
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
