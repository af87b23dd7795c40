"""memkit's CSV and Parquet exports: three tables, of which any one leads to the others."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from importlib.util import find_spec
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from memkit.errors import FormatError, MemkitError
from memkit.files.reader.encodings import to_text
from memkit.files.stores import json_cells
from memkit.files.stores.export_signs import (
    DELIMITERS,
    TABLES,
    TOP_LINES,
    column_name,
    table_with,
    tables_written_for,
)
from memkit.graph.contents import Contents
from memkit.graph.frames import from_frames
from memkit.graph.records import Note
from memkit.graph.tables import TEXT, column, from_columns
from memkit.limits import Limits, exceeded
from memkit.paths import read_file, shown
from memkit.text import delimited
from memkit.text.formulas import unguard_formula
from memkit.text.jsontext import to_json
from memkit.text.originals import ORIGINALS, unescaped
from memkit.text.wording import count, listing, quoted, quoted_listing

_NUMBERS = {"entities": "line", "observations": "position", "relations": "line"}


class _Table(NamedTuple):
    name: str
    #: A row lacks the key of a field that its record lacks.
    rows: list[dict[str, Any]]
    notes: list[Note]


def read_csv(path: Path, encoding: str | None, limits: Limits) -> Contents:
    if tables_written_for(path, ".parquet") and path.is_dir():
        raise FormatError("It has both CSV and Parquet tables. Name the file that you mean.")
    first = tables_written_for(path, ".csv") or path
    return _joined(first, lambda file: _csv_table(file, encoding, limits))


def read_parquet(path: Path, encoding: str | None, limits: Limits) -> Contents:
    if find_spec("pyarrow") is None:
        raise MemkitError("Parquet needs pyarrow. Install it with `pip install pyarrow`.")
    first = tables_written_for(path, ".parquet") or path
    return _joined(first, lambda file: _parquet_table(file, limits))


def _joined(first: Path, read: Callable[[Path], _Table]) -> Contents:
    given = read(first)
    tables = {
        name: given if name == given.name else _beside(first, given, name, read) for name in TABLES
    }
    notes = [note for table in tables.values() for note in table.notes]
    entities, observations, relations = (table.rows for table in tables.values())

    named = {row["name"] for row in entities}
    if absent := list(dict.fromkeys(r["entity"] for r in observations if r["entity"] not in named)):
        entities = entities + [{"name": name, "entity_type": ""} for name in absent]
        message = f"Only observations name {quoted_listing(absent)}; read as entities of no type."
        notes.append(Note(None, "missing-field", message))

    frames = _frame("entities", entities), _frame("relations", relations)
    owned = _frame("observations", observations)
    try:
        contents = from_frames(*frames, owned)
    except FormatError:
        # Only the order tells namesakes' observations apart. Any other fault is raised again.
        contents = from_frames(*frames, owned.drop(columns="position"))
        message = "The rows were sorted, so the first entity of each name has all its observations."
        notes.append(Note(None, "shared-name", message))
    return replace(contents, notes=tuple(notes))


def _beside(first: Path, given: _Table, name: str, read: Callable[[Path], _Table]) -> _Table:
    """Read the file whose name differs from the first one's only in the table's name."""
    before, found, after = first.name.rpartition(given.name)
    file = first.with_name(before + name + after) if found else None
    if file is None or not file.is_file():
        expected = shown(file.name) if file else f"file of {name}"
        message = f"There is no {expected} beside it, so the {name} are missing."
        return _Table(name, [], [Note(None, "missing-table", message)])
    try:
        table = read(file)
    except FormatError as error:
        raise FormatError(f"Beside it is {shown(file.name)}. {error}", error.line) from None
    if table.name != name:
        raise FormatError(f"{shown(file.name)} holds {table.name}, not {name}. Rename it.")
    return table


def _frame(name: str, rows: list[dict[str, Any]]) -> pd.DataFrame:
    """Use the dtypes of a graph's own frames, in which empty text is a name like any other."""
    keys = dict.fromkeys([*TABLES[name], *(key for row in rows for key in row)])
    texts = _text_columns(name)
    return from_columns(
        {k: column([r.get(k, pd.NA) for r in rows], TEXT if k in texts else object) for k in keys}
    )


def _text_columns(name: str) -> list[str]:
    return [key for key in TABLES[name] if key != _NUMBERS[name]]


def _csv_table(file: Path, encoding: str | None, limits: Limits) -> _Table:
    text, notes = _text_of(file, encoding, limits)
    # The export escapes carriage returns, so any that are here belong to line ends.
    lines = delimited.lines_of(re.sub(r"\r\n?", "\n", text))
    if max(map(len, lines), default=0) > limits.record_bytes:
        raise exceeded("The length of a line", limits, "record_bytes")
    top = takewhile(lambda line: len(line) < csv.field_size_limit(), lines[:TOP_LINES])
    heading = delimited.find_heading(top, table_with, DELIMITERS)
    if heading is None:
        raise _no_memory([line.strip() for line in lines[:1]])
    name, columns = _columns_of(heading)
    texts, rows, line = _text_columns(name), [], heading.line
    try:
        for line, cells in delimited.rows_below(heading, lines):
            is_blank = not "".join(cells).strip()
            # The export quotes empty text, which tells it from a spreadsheet's empty row.
            if (is_blank and '"' not in lines[line - 1]) or cells == heading.columns:
                continue
            if is_blank:
                message = f"Line {line} of the {name} has only blank text; read as a record."
                notes.append(Note(None, "missing-field", message))
            pairs = zip(columns, map(unguard_formula, cells), strict=False)
            rows.append({key: cell for key, cell in pairs if cell or key in texts})
            if absent := [key for key in texts if key not in rows[-1]]:
                raise FormatError(f"Line {line} has no {absent[0]}. Complete or remove it.", line)
    except csv.Error as error:
        raise FormatError(f"It cannot be read after line {line}: {error}.", line + 1) from None
    return _with_fields(_Table(name, rows, notes), limits, is_typed=False)


def _text_of(file: Path, encoding: str | None, limits: Limits) -> tuple[str, list[Note]]:
    data = read_file(file, limits)
    try:
        text, guess = delimited.decoded(to_text(data, encoding)[0].encode() if encoding else data)
    except UnicodeError as error:
        raise FormatError(f"It cannot be decoded: {error}. Save it as UTF-8.") from None
    message = (
        f"{shown(file.name)} is not Unicode, and was read as {guess}. That is a guess: if the text "
        'looks wrong, pass encoding=. A spreadsheet saves as "?" what that encoding lacks.'
    )
    return text, [Note(None, "encoding", message)] if guess else []


def _columns_of(heading: delimited.Heading) -> tuple[str, list[str]]:
    """Name the table and its columns. Those of extra fields keep their case and spaces."""
    plain = list(map(column_name, heading.columns))
    name = str(table_with(plain))
    columns = list(map(unguard_formula, heading.columns))
    for own in {*TABLES[name], _NUMBERS[name]}.intersection(plain).difference(columns):
        columns[plain.index(own)] = own
    columns = [key or f"column {number}" for number, key in enumerate(columns, 1)]
    if repeated := [key for key, times in Counter(columns).items() if times > 1]:
        raise FormatError(f"Two columns are named {quoted(repeated[0])}. Rename or remove one.")
    return name, columns


def _parquet_table(file: Path, limits: Limits) -> _Table:
    import pyarrow
    import pyarrow.parquet

    data = read_file(file, limits)
    try:
        source = pyarrow.parquet.ParquetFile(io.BytesIO(data))
        columns = [key for key in source.schema_arrow.names if not key.startswith("__index_level_")]
        if (name := table_with(columns)) is None:
            raise _no_memory(columns)
        rows, size = [], 0
        # A small file may unpack to any size, so it is measured as it is read.
        for batch in source.iter_batches(batch_size=256, columns=columns):
            if (size := size + batch.nbytes) > limits.file_bytes:
                raise exceeded("Its unpacked size in bytes", limits, "file_bytes")
            rows += [{k: v for k, v in row.items() if v is not None} for row in batch.to_pylist()]
    except (pyarrow.ArrowException, OSError, UnicodeError) as error:
        raise FormatError(f"It is damaged Parquet: {quoted(str(error), 200)}.") from None
    for number, row in enumerate(rows):
        if wrong := [key for key in _text_columns(name) if not isinstance(row.get(key), str)]:
            raise FormatError(f"In row {number}, {wrong[0]} is not text. Complete or remove it.")
    return _with_fields(_Table(name, rows, []), limits, is_typed=True)


def _no_memory(columns: list[str]) -> FormatError:
    wanted = "; or ".join(", ".join(signs) for signs in TABLES.values())
    return FormatError(
        f"It is a table, but of no memory: its heading is {quoted_listing(columns) or 'empty'}. "
        f"A memory's table has the columns {wanted}. For others there is memkit.from_frames."
    )


def _with_fields(table: _Table, limits: Limits, *, is_typed: bool) -> _Table:
    """Undo the escapes, and read again the extra fields that the export wrote as text."""
    rows = list(map(unescaped, table.rows))
    own = {*TABLES[table.name], _NUMBERS[table.name], ORIGINALS}
    guessed = []
    for key in dict.fromkeys(key for row in rows for key in row if key not in own):
        present = [row for row in rows if key in row]
        values = _values_in([row[key] for row in present], limits)
        # Parquet has types for numbers and truth values, so a column of those as text is text.
        kinds = set(map(type, values))
        if values and kinds != {str} and not (is_typed and kinds in ({int}, {float}, {bool})):
            guessed.append(key)
            for row, value in zip(present, values, strict=True):
                row[key] = value
    if guessed:
        message = (
            f"In the {table.name}, {count(len(guessed), 'column')} looked like numbers or JSON, "
            f"and not text: {listing(list(map(quoted, guessed)))}."
        )
        table.notes.append(Note(None, "guessed-type", message))
    return table._replace(rows=rows)


def _values_in(cells: list[Any], limits: Limits) -> list[Any]:
    """Read a column as JSON, if writing that again gives every cell back: "1.10" stays text."""
    if not all(isinstance(cell, str) for cell in cells):
        return []
    if {cell.lower() for cell in cells} <= {"true", "false"}:
        return [cell.lower() == "true" for cell in cells]
    try:
        values = [json_cells.parsed(cell, limits) for cell in cells]
    except json.JSONDecodeError:
        return []
    numbers = [(c, v) for c, v in zip(cells, values, strict=True) if type(v) in (int, float)]
    return values if all(cell in (repr(n), to_json(n)) for cell, n in numbers) else []
