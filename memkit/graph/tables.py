"""DataFrames with fixed columns and dtypes, empty or not."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from memkit.text import html
from memkit.text.masking import masked
from memkit.text.words import count

# Python's strings, not Arrow's: those cannot hold a lone surrogate and lower-case differently.
TEXT = pd.StringDtype("python")
INTEGER = pd.Int64Dtype()
BOOLEAN = pd.BooleanDtype()
DATE = pd.DatetimeTZDtype("us", "UTC")


def column(values: Sequence[Any], dtype: Any) -> Any:
    if dtype is TEXT or dtype is object:
        array = np.fromiter(values, dtype=object, count=len(values))
        return pd.Series(array, dtype=dtype, copy=False)
    return pd.array(values, dtype=dtype)


def strings(values: Iterable[str], length: int) -> Any:
    """Make a column of text straight from an iterator, which spares a large graph one pass."""
    return pd.array(np.fromiter(values, dtype=object, count=length), dtype=TEXT, copy=False)


def integers(array: NDArray[np.int64]) -> Any:
    return pd.arrays.IntegerArray(array, np.zeros(len(array), dtype=bool))


def from_columns(columns: Mapping[str, Any]) -> pd.DataFrame:
    frame = pd.DataFrame(dict(enumerate(columns.values())), copy=False)
    frame.columns = pd.Index(list(columns), dtype=object)
    return frame


class ProseFrame(pd.DataFrame):
    """A frame of sentences. A notebook shows them whole, where pandas would cut them short."""

    def __repr__(self) -> str:
        # A notebook saves this text beside the HTML.
        return repr(pd.DataFrame(self).map(lambda c: masked(c) if isinstance(c, str) else c))

    def _repr_html_(self) -> str:
        rows = (
            [None if cell is pd.NA or cell is pd.NaT else cell for cell in row]
            for row in self.itertuples(index=False, name=None)
        )
        headings = list(map(str, self.columns))
        return html.view(
            count(len(self), self.attrs.get("noun", "row")),
            html.table(headings, rows, len(self), most=60),
        )


def prose(frame: pd.DataFrame, noun: str) -> pd.DataFrame:
    """`noun` is what one row is."""
    wrapped = ProseFrame(frame)
    wrapped.attrs["noun"] = noun
    return wrapped


def from_rows(rows: Iterable[Sequence[Any]], **dtypes: Any) -> pd.DataFrame:
    values = list(zip(*rows, strict=True)) or [()] * len(dtypes)
    return from_columns(
        {
            name: column(cells, dtype)
            for (name, dtype), cells in zip(dtypes.items(), values, strict=True)
        }
    )
