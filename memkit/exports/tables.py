"""The three frames as CSV or Parquet."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from csv import QUOTE_NONNUMERIC
from importlib.util import find_spec
from typing import Any

import pandas as pd

from memkit.errors import FormatError, MemkitError
from memkit.exports.escaping import NOT_PLAIN_TEXT, Escaper
from memkit.files.stores import json_cells
from memkit.graph.frames import ENTITY_ROW
from memkit.graph.graph import Graph, require_graph
from memkit.graph.tables import INTEGER, TEXT, column, from_columns
from memkit.limits import DEFAULT_LIMITS
from memkit.text.formulas import guard_formula
from memkit.text.jsontext import SURROGATE, to_json
from memkit.text.originals import ORIGINALS, originals_cell

# Takes a text, and the place of its column. Extra fields follow each frame's usual columns.
_MayBeMisread = Callable[[str, int], object]
_USUAL_COLUMNS = 3


def write_csv(graph: Graph, escape: Escaper) -> dict[str, bytes]:
    """Every text is quoted, so that no other separator can split one into a formula."""

    def may_be_misread(text: str, place: int) -> object:
        # An empty cell also stands for a field that a record lacks, and a blank row for none.
        is_ambiguous = not text.strip() if place == 0 else place >= _USUAL_COLUMNS and not text
        return is_ambiguous or NOT_PLAIN_TEXT.search(text)

    return {
        # Without a byte order mark, Excel takes the file for a legacy encoding.
        f"{name}.csv": frame.to_csv(index=False, quoting=QUOTE_NONNUMERIC).encode("utf-8-sig")
        for name, frame in _frames(graph, lambda text: guard_formula(escape(text)), may_be_misread)
    }


def write_parquet(graph: Graph, escape: Escaper) -> dict[str, bytes]:
    if find_spec("pyarrow") is None:
        raise MemkitError("Parquet needs pyarrow. Install it with `pip install pyarrow`.")
    frames = _frames(
        graph, lambda text: escape(text, SURROGATE), lambda text, _: SURROGATE.search(text)
    )
    return {f"{name}.parquet": frame.to_parquet(index=False) for name, frame in frames}


def _frames(
    graph: Graph, convert: Callable[[str], str], may_be_misread: _MayBeMisread
) -> Iterator[tuple[str, pd.DataFrame]]:
    def converted(cells: "pd.Series[Any]") -> Any:
        if cells.dtype not in (TEXT, object):
            return cells
        texts = (c if c is pd.NA or cells.dtype == TEXT else to_json(c) for c in cells)
        return column([None if text is pd.NA else convert(text) for text in texts], TEXT)

    require_graph(graph)
    entity_rows = {
        "entities": list(range(len(graph.entity_records))),
        "observations": [row for row, e in enumerate(graph.entity_records) for _ in e.observations],
    }
    for name in ("entities", "observations", "relations"):
        frame = getattr(graph, name)
        columns = {convert(key): converted(cells) for key, cells in frame.items()}
        if graph.repeated_rows and name in entity_rows:
            columns[ENTITY_ROW] = column(entity_rows[name], INTEGER)
        if any(originals := _originals(frame, may_be_misread)):
            columns[ORIGINALS] = column(originals, TEXT)
        yield name, from_columns(columns)


def _originals(frame: pd.DataFrame, may_be_misread: _MayBeMisread) -> list[str | None]:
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
        json_cells.value_in(text, DEFAULT_LIMITS)
    except json.JSONDecodeError:
        return False
    except FormatError:
        pass  # It is JSON that nests too deeply.
    return True
