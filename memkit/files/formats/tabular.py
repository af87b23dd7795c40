"""CSV and Parquet: the three frames as three tables, of which any one leads to the others."""

import csv
import io
import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pandas as pd

from memkit.errors import FormatError, MemkitError
from memkit.files.encodings import to_text
from memkit.files.formats import table_files
from memkit.files.formats.common import NOT_PLAIN_TEXT, Export, value_in_cell
from memkit.graph.frames import ENTITY_ROW, from_frames
from memkit.graph.graph import Graph
from memkit.graph.tables import INTEGER, TEXT, column, from_columns
from memkit.paths import DEFAULT_LIMITS, Limits, exceeded, read_file, shown
from memkit.text.cells import (
    ORIGINALS,
    guard_formula,
    originals_cell,
    originals_in,
    unescaped,
    unguard_formula,
)
from memkit.text.jsontext import SURROGATE, to_json
from memkit.text.wording import count, quoted, quoted_listing

_TEXT_COLUMNS = {
    "entities": ("name", "entity_type"),
    "observations": ("entity", "text"),
    "relations": ("source", "target", "relation_type"),
}
# A row lacks the key of a field that its record lacks.
_Row = dict[str, Any]

# Takes a text, and the place of its column. Extra fields follow each frame's usual columns.
_MayBeMisread = Callable[[str, int], object]
_USUAL_COLUMNS = 3


def read_csv(path: Path, encoding: str | None, limits: Limits) -> Graph:
    if path.is_dir() and (path / "entities.parquet").exists():
        raise FormatError("It has both CSV and Parquet tables. Name the file that you mean.")
    return _read_tables(
        path, ".csv", lambda file, name: _csv_rows(file, name, encoding, limits), limits
    )


def read_parquet(path: Path, encoding: str | None, limits: Limits) -> Graph:
    _require_pyarrow()
    return _read_tables(
        path, ".parquet", lambda file, name: _parquet_rows(file, name, limits), limits
    )


def write_csv(graph: Graph, export: Export) -> None:
    """Every text is quoted, so that no other separator can split one into a formula."""

    def convert(text: str) -> str:
        return guard_formula(export.escape(text))

    def may_be_misread(text: str, place: int) -> object:
        # An empty cell also stands for a field that a record lacks, and a blank row for none.
        is_ambiguous = not text.strip() if place == 0 else place >= _USUAL_COLUMNS and not text
        return is_ambiguous or NOT_PLAIN_TEXT.search(text)

    for name, frame in _frames_to_write(graph, convert, may_be_misread):
        text = frame.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC)
        # Without a byte order mark, Excel takes the file for a legacy encoding.
        export.add(text.encode("utf-8-sig"), f"{name}.csv")
    export.tell_of_losses(graph, _orphan_details(graph))


def write_parquet(graph: Graph, export: Export) -> None:
    _require_pyarrow()
    convert = partial(export.escape, forbidden=SURROGATE)
    for name, frame in _frames_to_write(graph, convert, lambda text, _: SURROGATE.search(text)):
        export.add(frame.to_parquet(index=False), f"{name}.parquet")
    export.tell_of_losses(graph, _orphan_details(graph))


def _require_pyarrow() -> None:
    if find_spec("pyarrow") is None:
        raise MemkitError("Parquet needs pyarrow. Install it with `pip install pyarrow`.")


def _read_tables(
    path: Path, suffix: str, read: Callable[[Path, str], dict[int, _Row]], limits: Limits
) -> Graph:
    files = table_files(path, suffix)
    if path.is_file() and path not in files.values():
        raise FormatError(
            f"It looks like a table, but an export's are named like out.entities{suffix}, "
            f"out.observations{suffix} and out.relations{suffix}. Give them those names. "
            "For other tables there is memkit.from_frames."
        )
    frames = {}
    for name, file in files.items():
        if not file.is_file():
            raise FormatError(
                f"There is no {shown(file.name)}, so the {name} are missing. Put it beside the "
                "other tables, or read those with pandas and use memkit.from_frames."
            )
        try:
            frames[name] = _frame_of_rows(
                name, read(file, name), limits, is_typed=suffix == ".parquet"
            )
        except FormatError as error:
            place = "" if file == path else f"In {shown(file.name)}: "
            raise FormatError(f"{place}{error}", error.line) from None
    entities, observations = frames["entities"], frames["observations"]
    if "entity_type" in observations and "extra.entity_type" not in observations:
        # An export leaves out the derived column, so one with other values is a stored field.
        derived = set(zip(entities["name"], entities["entity_type"], strict=True))
        given = zip(observations["entity"], map(str, observations["entity_type"]), strict=True)
        if not derived.issuperset(given):
            observations["extra.entity_type"] = observations.pop("entity_type")
    return from_frames(**frames, by_position=True)


def _csv_rows(file: Path, name: str, encoding: str | None, limits: Limits) -> dict[int, _Row]:
    text, faults = to_text(read_file(file, limits), encoding)
    if faults:
        raise FormatError(f"Line {faults[0].line}: {faults[0].message}", faults[0].line)
    # The export escapes carriage returns, so any that are here belong to line ends.
    text = re.sub(r"\r\n?", "\n", text).lstrip("\n")
    # A spreadsheet saves with the delimiter of its locale.
    delimiter = found[0] if (found := re.search("[,;\t|]", text.partition("\n")[0])) else ","

    def read(rows: int | None) -> list[list[Any]]:
        # Only the Python engine tells an empty cell from one that a cut row lacks.
        options: Any = {"header": None, "dtype": object, "na_filter": False, "engine": "python"}
        try:
            with _cells_up_to(limits.record_bytes):
                frame = pd.read_csv(io.StringIO(text), sep=delimiter, nrows=rows, **options)
        except pd.errors.EmptyDataError:
            raise FormatError("It is empty, without even a heading. Export it again.") from None
        except (pd.errors.ParserError, csv.Error) as error:
            raise FormatError(
                f"It is damaged CSV: {quoted(str(error), 200)}. Look for a row that was cut, or "
                f"for text that has a quote or {delimiter!r} and is not quoted."
            ) from None
        return list(frame.to_numpy().tolist())

    [heading] = read(1)
    columns = [unguard_formula(key) or f"column {n}" for n, key in enumerate(heading, 1)]
    _check_heading(columns, name)
    return {
        number: {
            key: unguard_formula(cell)
            for key, cell in zip(columns, cells, strict=True)
            if isinstance(cell, str) and (cell or key in _TEXT_COLUMNS[name])
        }
        for number, cells in enumerate(read(None), 1)
        if cells != heading and any(isinstance(cell, str) and cell.strip() for cell in cells)
    }


@contextmanager
def _cells_up_to(length: int) -> Iterator[None]:
    """The csv module's limit is for the whole process, and less than one observation may be."""
    usual = csv.field_size_limit(min(length, 2**31 - 1))
    try:
        yield
    finally:
        csv.field_size_limit(usual)


def _parquet_rows(file: Path, name: str, limits: Limits) -> dict[int, _Row]:
    import pyarrow
    import pyarrow.parquet

    data = pyarrow.py_buffer(read_file(file, limits))
    try:
        schema = pyarrow.parquet.read_schema(data)
        columns = [key for key in schema.names if not key.startswith("__index_level_")]
        _check_heading(columns, name)
        for field in schema:
            if field.type.num_fields or pyarrow.types.is_fixed_size_binary(field.type):
                raise FormatError(
                    f"The column {quoted(field.name)} is not plain. Write it as text."
                )
        # A small file may unpack to any size, so texts stay packed until they have been measured.
        source = pyarrow.parquet.ParquetFile(data, read_dictionary=columns)
        groups = map(source.metadata.row_group, range(source.num_row_groups))
        size = sum(group.total_byte_size for group in groups)
        _check_size(max(size, 4 * source.metadata.num_rows * len(columns)), limits)
        table = source.read(columns)
        _check_size(sum(_unpacked_size(part) for cells in table for part in cells.chunks), limits)
        rows = table.to_pylist()
    except (pyarrow.ArrowException, OSError, UnicodeError) as error:
        raise FormatError(f"It is damaged Parquet: {quoted(str(error), 200)}.") from None
    return {n: {k: v for k, v in row.items() if v is not None} for n, row in enumerate(rows, 1)}


def _unpacked_size(cells: Any) -> int:
    import pyarrow.compute

    if not pyarrow.types.is_dictionary(cells.type):
        return int(cells.nbytes)
    lengths = pyarrow.compute.binary_length(cells.dictionary).take(cells.indices)
    return int(lengths.sum(min_count=0).as_py())


def _check_size(size: int, limits: Limits) -> None:
    if size > limits.file_bytes:
        raise exceeded("Its unpacked size in bytes", limits, "file_bytes")


def _check_heading(columns: list[str], name: str) -> None:
    needed = [*_TEXT_COLUMNS[name], *(["position"] if name == "observations" else [])]
    if not set(columns).issuperset(needed):
        raise FormatError(
            f"A table of {name} starts with a heading that has the columns {', '.join(needed)}, "
            f"but this one starts with {quoted_listing(columns)}. "
            "Remove any lines above the heading, and give the columns their names back."
        )
    if repeated := [key for key, times in Counter(columns).items() if times > 1]:
        raise FormatError(f"Two columns are named {quoted(repeated[0])}. Rename or remove one.")


def _frame_of_rows(
    name: str, rows: dict[int, _Row], limits: Limits, *, is_typed: bool
) -> pd.DataFrame:
    """Undo the escapes, and read again the extra fields that the export wrote as JSON."""
    texts, place = _TEXT_COLUMNS[name], "position" if name == "observations" else "line"
    for number, row in rows.items():
        if absent := [key for key in texts if not isinstance(row.get(key), str)]:
            raise FormatError(f"Row {number} has no text for {absent[0]}. Complete or remove it.")
        if not re.fullmatch(r"\s*[0-9]+(\.0*)?\s*", cell := str(row.get(place, 0))):
            raise FormatError(
                f"Row {number} has the {place} {quoted(cell)}. Use a whole number, or none."
            )
    not_json = {*texts, place, ENTITY_ROW, ORIGINALS}
    not_json.update(key for row in rows.values() for key in originals_in(row) or ())
    restored = list(map(unescaped, rows.values()))
    columns = {}
    for key in dict.fromkeys([*texts, *(key for row in restored for key in row)]):
        cells = [row.get(key, pd.NA) for row in restored]
        if key not in not_json:
            cells = _values_in(cells, limits, is_typed=is_typed)
        # With the dtype of a graph's own frames, empty text is a name like any other.
        columns[key] = column(cells, TEXT if key in texts else object)
    return from_columns(columns)


def _values_in(cells: list[Any], limits: Limits, *, is_typed: bool) -> list[Any]:
    """Read a column as JSON if every cell is such."""
    try:
        values = [cell if cell is pd.NA else value_in_cell(cell, limits) for cell in cells]
    except json.JSONDecodeError:
        return cells
    # Parquet has types for numbers and truth values, so a column of those as text is text.
    kinds = {type(value) for value in values if value is not pd.NA}
    is_text = kinds == {str} or (is_typed and kinds in ({int}, {float}, {bool}))
    return cells if is_text else values


def _frames_to_write(
    graph: Graph, convert: Callable[[str], str], may_be_misread: _MayBeMisread
) -> Iterator[tuple[str, pd.DataFrame]]:
    def converted(cells: "pd.Series[Any]") -> Any:
        if cells.dtype not in (TEXT, object):
            return cells
        texts = (c if c is pd.NA or cells.dtype == TEXT else to_json(c) for c in cells)
        return column([None if text is pd.NA else convert(text) for text in texts], TEXT)

    entity_rows = {
        "entities": list(range(len(graph.entity_records))),
        "observations": [row for row, e in enumerate(graph.entity_records) for _ in e.observations],
    }
    for name in ("entities", "observations", "relations"):
        frame = getattr(graph, name)
        if name == "observations":
            # A second copy of the type would disagree with the first once either was edited.
            del frame["entity_type"]
        columns = {convert(key): converted(cells) for key, cells in frame.items()}
        if graph.repeated_rows and name in entity_rows:
            columns[ENTITY_ROW] = column(entity_rows[name], INTEGER)
        if any(originals := _originals_column(frame, may_be_misread)):
            columns[ORIGINALS] = column(originals, TEXT)
        yield name, from_columns(columns)


def _originals_column(frame: pd.DataFrame, may_be_misread: _MayBeMisread) -> list[str | None]:
    """Give each row that could be misread a cell with its true texts."""
    by_row: defaultdict[int, dict[str, str]] = defaultdict(dict)
    for place, (key, cells) in enumerate(frame.items()):
        for row, text in enumerate(cells if cells.dtype == TEXT else ()):
            if text is pd.NA:
                continue
            if may_be_misread(text, place) or (place >= _USUAL_COLUMNS and _is_json(text)):
                by_row[row][str(key)] = text
    return [originals_cell(by_row[row]) if row in by_row else None for row in range(len(frame))]


def _is_json(text: str) -> bool:
    try:
        value_in_cell(text, DEFAULT_LIMITS)
    except json.JSONDecodeError:
        return False
    except FormatError:
        pass  # It is JSON that nests too deeply.
    return True


def _orphan_details(graph: Graph) -> str | None:
    if orphans := sum(len(entity.orphan_details()) for entity in graph.entity_records):
        return f"leaves out the details of {count(orphans, 'deleted observation')}"
    return None
