"""The three frames as CSV or Parquet."""

from collections.abc import Callable, Iterator
from csv import QUOTE_NONNUMERIC
from importlib.util import find_spec
from typing import Any

import pandas as pd

from memkit.errors import MemkitError
from memkit.exports.escaping import Escaper
from memkit.graph.graph import Graph
from memkit.graph.tables import TEXT, column, from_columns
from memkit.text.formulas import guard_formula
from memkit.text.jsontext import SURROGATE, to_json


def csv(graph: Graph, escape: Escaper) -> dict[str, bytes]:
    """Every text is quoted, so that no other separator can split one into a formula."""

    def inert(text: str) -> str:
        return guard_formula(escape(text))

    return {
        # Without a byte order mark, Excel takes the file for a legacy encoding.
        f"{name}.csv": frame.to_csv(index=False, quoting=QUOTE_NONNUMERIC).encode("utf-8-sig")
        for name, frame in _frames(graph, inert)
    }


def parquet(graph: Graph, escape: Escaper) -> dict[str, bytes]:
    if find_spec("pyarrow") is None:
        raise MemkitError("Parquet needs pyarrow. Install it with `pip install pyarrow`.")
    frames = _frames(graph, lambda text: escape(text, SURROGATE))
    return {f"{name}.parquet": frame.to_parquet(index=False) for name, frame in frames}


def _frames(graph: Graph, convert: Callable[[str], str]) -> Iterator[tuple[str, pd.DataFrame]]:
    def converted(cells: "pd.Series[Any]") -> Any:
        if cells.dtype not in (TEXT, object):
            return cells
        texts = (c if c is pd.NA or cells.dtype == TEXT else to_json(c) for c in cells)
        return column([None if text is pd.NA else convert(text) for text in texts], TEXT)

    for name in ("entities", "observations", "relations"):
        frame = getattr(graph, name)
        yield name, from_columns({convert(key): converted(cells) for key, cells in frame.items()})
