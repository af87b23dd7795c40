"""DataFrames with fixed columns and dtypes, empty or not."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from memkit.text.masking import Masker
from memkit.text.wording import count
from memkit.view import Table, View, to_html

# Python's strings, not Arrow's: those cannot store a lone surrogate and lower-case differently.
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
    """A frame of findings. It stores unmasked text and shows it masked, as do derived frames.

    If it has a noun, its cells are sentences, which a notebook shows whole and not cut short.
    """

    _metadata = ["_mask", "_topics"]  # noqa: RUF012
    _mask: Masker | None = None
    #: Gives each entity's topic. Finding topics takes time, so it waits until a figure asks.
    _topics: Callable[[], Mapping[str, str]] | None = None

    @property
    def _constructor(self) -> type["ProseFrame"]:
        return ProseFrame

    def __getstate__(self) -> dict[str, Any]:
        # These know text and secrets that are in no row, and a pickle must not carry those.
        return {**cast(dict[str, Any], super().__getstate__()), "_mask": None, "_topics": None}

    def __repr__(self) -> str:
        # A notebook saves this text beside the HTML.
        return _encodable(repr(self._masked()))

    def _repr_html_(self) -> str | None:
        shown = self._masked()
        if "noun" not in self.attrs or self.index.name or self.index.dtype != np.int64:
            table = cast("str | None", cast(Any, shown)._repr_html_())
            return table and _encodable(table)
        # Once rows are chosen or sorted, their labels are needed for .loc.
        has_labels = not self.index.equals(pd.RangeIndex(len(self)))
        rows = (
            [None if cell is pd.NA or cell is pd.NaT else cell for cell in row]
            for row in shown.itertuples(index=has_labels, name=None)
        )
        headings = [*([""] if has_labels else []), *map(str, shown.columns)]
        title = count(len(self), self.attrs["noun"])
        return to_html(View(title, [Table(headings, rows, len(self), most=60)]))

    def _masked(self) -> pd.DataFrame:
        mask, shown = self._mask or Masker(), pd.DataFrame(self, copy=True)
        for index, (_, cells) in enumerate(self.items()):
            if cells.dtype.kind == "O":
                shown.isetitem(
                    index, column(mask.within(cells.tolist()), object).set_axis(shown.index)
                )
        # Grouping and pivoting move cells into the labels.
        for axis in ("index", "columns"):
            labels = getattr(shown, axis)
            if labels.dtype.kind == "O" and (new := mask.within(list(labels))) != list(labels):
                setattr(shown, axis, pd.Index(new, dtype=object).set_names(labels.names))
        return shown


def _encodable(text: str) -> str:
    """pandas leaves lone surrogates as they are, and a notebook cannot save those."""
    return text.encode("utf-8", "backslashreplace").decode()


def findings_frame(
    frame: pd.DataFrame,
    mask: Masker | None,
    noun: str = "",
    topics: Callable[[], Mapping[str, str]] | None = None,
) -> pd.DataFrame:
    """Have a frame shown through `mask`. `noun` is what one row is, if its cells are sentences."""
    wrapped = ProseFrame(frame)
    wrapped._mask, wrapped._topics = mask, topics
    if noun:
        wrapped.attrs["noun"] = noun
    return wrapped


def mask_and_topics(frame: pd.DataFrame) -> tuple[Masker | None, Mapping[str, str]]:
    """Return what a frame knows of its graph, which is nothing once it has been stored."""
    if not isinstance(frame, ProseFrame):
        return None, {}
    return frame._mask, frame._topics() if frame._topics else {}


def prose(frame: pd.DataFrame, noun: str) -> pd.DataFrame:
    """Make a frame of sentences that belong to no graph, or are masked already."""
    return findings_frame(frame, None, noun)


def from_rows(rows: Iterable[Sequence[Any]], **dtypes: Any) -> pd.DataFrame:
    values = list(zip(*rows, strict=True)) or [()] * len(dtypes)
    return from_columns(
        {
            name: column(cells, dtype)
            for (name, dtype), cells in zip(dtypes.items(), values, strict=True)
        }
    )
