"""The three frames as CSV or Parquet."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from csv import QUOTE_NONNUMERIC
from importlib.util import find_spec
from typing import Any

import pandas as pd

from memkit.errors import MemkitError
from memkit.exports.escaping import NOT_PLAIN_TEXT, Escaper
from memkit.graph.graph import Graph
from memkit.graph.tables import TEXT, column, from_columns
from memkit.text.formulas import guard_formula
from memkit.text.jsontext import SURROGATE, to_json
from memkit.text.originals import ORIGINALS, originals_cell

# Takes a text, and whether it is an extra field's. Those follow each frame's usual columns.
_IsAltered = Callable[[str, bool], object]
_USUAL_COLUMNS = 3


def csv(graph: Graph, escape: Escaper) -> dict[str, bytes]:
    """Every text is quoted, so that no other separator can split one into a formula."""

    def is_altered(text: str, is_extra: bool) -> bool:
        # An empty cell also stands for a field that a record lacks.
        return bool(NOT_PLAIN_TEXT.search(text)) or (is_extra and not text)

    return {
        # Without a byte order mark, Excel takes the file for a legacy encoding.
        f"{name}.csv": frame.to_csv(index=False, quoting=QUOTE_NONNUMERIC).encode("utf-8-sig")
        for name, frame in _frames(graph, lambda text: guard_formula(escape(text)), is_altered)
    }


def parquet(graph: Graph, escape: Escaper) -> dict[str, bytes]:
    if find_spec("pyarrow") is None:
        raise MemkitError("Parquet needs pyarrow. Install it with `pip install pyarrow`.")
    frames = _frames(
        graph, lambda text: escape(text, SURROGATE), lambda text, _: SURROGATE.search(text)
    )
    return {f"{name}.parquet": frame.to_parquet(index=False) for name, frame in frames}


def _frames(
    graph: Graph, convert: Callable[[str], str], is_altered: _IsAltered
) -> Iterator[tuple[str, pd.DataFrame]]:
    def converted(cells: "pd.Series[Any]") -> Any:
        if cells.dtype not in (TEXT, object):
            return cells
        texts = (c if c is pd.NA or cells.dtype == TEXT else to_json(c) for c in cells)
        return column([None if text is pd.NA else convert(text) for text in texts], TEXT)

    for name in ("entities", "observations", "relations"):
        frame = getattr(graph, name)
        columns = {convert(key): converted(cells) for key, cells in frame.items()}
        if any(originals := _originals(frame, is_altered)):
            columns[ORIGINALS] = column(originals, TEXT)
        yield name, from_columns(columns)


def _originals(frame: pd.DataFrame, is_altered: _IsAltered) -> list[str | None]:
    """Give each row that the format alters a cell with its true texts."""
    by_row: defaultdict[int, dict[str, str]] = defaultdict(dict)
    for place, (key, cells) in enumerate(frame.items()):
        for row, text in enumerate(cells if cells.dtype == TEXT else ()):
            if text is not pd.NA and is_altered(text, place >= _USUAL_COLUMNS):
                by_row[row][str(key)] = text
    return [originals_cell(by_row[row]) if row in by_row else None for row in range(len(frame))]
