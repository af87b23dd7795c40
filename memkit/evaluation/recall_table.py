"""The frame that `recall` gives, and its means by method."""

from typing import NamedTuple

import pandas as pd

from memkit.evaluation.measures import Estimate, amount, share
from memkit.graph.tables import BOOLEAN, INTEGER, TEXT, ProseFrame
from memkit.text.masking import Masker
from memkit.text.wording import count
from memkit.view import Table, View, to_html, to_text

MEANINGS = {
    "exact": "The server's rule, given the question",
    "best word": "The server's rule, given its best word",
    "words": "Ranked by words",
    "meaning": "Ranked by meaning",
}
#: What a frame needs to be summed up. One that was stored earlier has no other columns.
COLUMNS = {
    "question": TEXT,
    "by": TEXT,
    "recall": "float64",
    "rank": INTEGER,
    "tokens": INTEGER,
    "hits": INTEGER,
}
ALL_COLUMNS = COLUMNS | {"forbidden": BOOLEAN, "expected_first": BOOLEAN, "note": TEXT}
INTERVALS = "Means, with 95% intervals over the questions."


class Means(NamedTuple):
    by: str
    label: str
    recall: Estimate
    tokens: Estimate
    forbidden: Estimate
    expected_first: Estimate
    #: Of the questions that have no answer, the share that got none.
    silent: Estimate
    unscored: int


def means_of(scores: pd.DataFrame) -> list[Means]:
    means = []
    for by, rows in pd.DataFrame(scores).reindex(columns=[*ALL_COLUMNS]).groupby("by", sort=False):
        label = MEANINGS.get(str(by), str(by))
        if by in scores.attrs.get("models", ()):
            label += " (memkit serve)"
        # The best word for a question without an answer is one that finds nothing.
        is_open = rows["recall"].isna() & rows["forbidden"].isna() & (by != "best word")
        means.append(
            Means(
                str(by),
                label,
                share(rows["recall"]),
                amount(rows["tokens"]),
                share(rows["forbidden"]),
                share(rows["expected_first"]),
                share(rows.loc[is_open, "hits"].dropna() == 0),
                int(rows["note"].notna().sum()),
            )
        )
    return means


def summary_of(scores: pd.DataFrame) -> tuple[list[str], list[list[str]]]:
    """Give the headings and rows of the table of means, less the columns that would be empty."""
    rows = [
        {
            "search": each.label,
            "recall": each.recall.worded(),
            "tokens a question": each.tokens.worded(",.0f"),
            "forbidden came": each.forbidden.worded(),
            "expected first": each.expected_first.worded(),
            "rightly silent": _out_of(each.silent),
            "not scored": count(each.unscored, "question") if each.unscored else "",
        }
        for each in means_of(scores)
    ]
    headings = [heading for heading in rows[0] if any(row[heading] for row in rows)]
    return headings, [[row[heading] for heading in headings] for row in rows]


def _out_of(estimate: Estimate) -> str:
    return f"{estimate.value * estimate.n:.0f} of {estimate.n}" if estimate.n else ""


class RecallFrame(ProseFrame):
    """A frame that shows the means of its rows above them."""

    @property
    def _constructor(self) -> type["RecallFrame"]:
        return RecallFrame

    @classmethod
    def of(
        cls, frame: pd.DataFrame, mask: Masker, remarks: list[str], models: list[str]
    ) -> "RecallFrame":
        wrapped = cls(frame)
        wrapped._mask, wrapped.attrs = mask, {"remarks": remarks, "models": models}
        return wrapped

    def _has_means(self) -> bool:
        is_plain = self.columns.is_unique and self.index.name is None
        return (
            is_plain
            and set(COLUMNS) <= set(self.columns)
            and bool(self["by"].notna().any())
            and self["recall"].dtype.kind == "f"
        )

    def _means(self) -> View:
        title = f"Search on {count(self['question'].nunique(), 'question')}"
        table = Table(*summary_of(self), most=None)
        return View(title, [table, INTERVALS, *self.attrs.get("remarks", ())])

    def __repr__(self) -> str:
        above = f"{to_text(self._means())}\n\n" if self._has_means() else ""
        return above + super().__repr__()

    def _repr_html_(self) -> str | None:
        if not self._has_means():
            return super()._repr_html_()
        return to_html(self._means()) + (super()._repr_html_() or "")
