"""The frame that `recall` gives, and its means by method.

Pickles of the frame name this module.
"""

import pandas as pd

from memkit.evaluation.measures import Grid, Tested, mean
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

    def _masked(self) -> pd.DataFrame:
        """Show no empty column. Most questions fill only some, and a miss has no rank."""
        shown = super()._masked()
        return shown.dropna(axis="columns", how="all") if self._has_means() else shown

    def _means(self) -> View:
        title = f"Search on {count(self['question'].nunique(), 'question')}"
        table = table_of_means(self)
        return View(title, [table, INTERVALS, *self.attrs.get("remarks", ())])

    def __repr__(self) -> str:
        above = f"{to_text(self._means())}\n\n" if self._has_means() else ""
        return above + super().__repr__()

    def _repr_html_(self) -> str | None:
        if not self._has_means():
            return super()._repr_html_()
        return to_html(self._means()) + (super()._repr_html_() or "")


def means_of(scores: pd.DataFrame) -> Grid:
    """Average each method's rows. A note says how many of its questions have no score."""
    columns = []
    for by, rows in pd.DataFrame(scores).reindex(columns=[*ALL_COLUMNS]).groupby("by", sort=False):
        # The best word for a question without an answer is one that finds nothing.
        has_no_answer = rows["recall"].isna() & rows["forbidden"].isna() & (by != "best word")
        samples = {
            "recall": rows["recall"],
            "tokens a question": rows["tokens"],
            "forbidden came": rows["forbidden"],
            "expected first": rows["expected_first"],
            "rightly silent": rows.loc[has_no_answer, "hits"].dropna() == 0,
        }
        unscored = int(rows["note"].notna().sum())
        note = count(unscored, "question") if unscored else None
        means = [mean(str(by), name, sample.dropna(), note) for name, sample in samples.items()]
        heading = MEANINGS.get(str(by), str(by))
        if by in scores.attrs.get("models", ()):
            heading += " (memkit serve)"
        columns.append(Tested(heading, means))
    return Grid(f"Search on {count(scores['question'].nunique(), 'question')}", columns, [])


def table_of_means(scores: pd.DataFrame) -> Table:
    """Give a row for each method, less the columns that would be empty."""
    rows = [
        {
            "search": method.heading,
            **{row.measure: row.worded() if row.is_number else "" for row in method.rows},
            "not scored": method.rows[0].note,
        }
        for method in means_of(scores).columns
    ]
    headings = [heading for heading in rows[0] if any(row[heading] for row in rows)]
    return Table(headings, [[row[heading] for heading in headings] for row in rows], most=None)
