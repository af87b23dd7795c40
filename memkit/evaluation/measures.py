"""The one table under every report: a `Measurement` for each target and measure.

A check, a probe, a share of questions and a time are all rows of it. Reports, scorecards and the
means of `recall` lay their rows out as a `Grid`, which is all that a figure needs to know of them.
"""

import math
import re
import statistics
from collections.abc import Collection, Iterable, Sequence
from typing import Literal, NamedTuple

import msgspec

from memkit.view import Badge, Bar, Result

#: The unit of each measure that is an amount, of which less is better. The others are shares.
UNITS = {
    "tokens": "",
    "tokens, best word": "",
    "tokens a question": "",
    "latency": " ms",
    "start-up": " s",
}
_TONES = {"pass": "good", "fail": "bad", "error": "bad"}

Verdict = Literal["pass", "fail", "error", "skipped"]


class Measurement(msgspec.Struct, frozen=True):
    """A verdict, or a number with its 95% interval. A scorecard's JSON stores these fields."""

    target: str
    measure: str
    value: float | None = None
    low: float | None = None
    high: float | None = None
    #: A number is "measured", or "partial" if it leaves some questions out.
    outcome: Literal[Verdict, "measured", "partial"] = "skipped"
    #: The evidence, or the reason for a skip.
    note: str | None = None

    @property
    def is_number(self) -> bool:
        return self.outcome in ("measured", "partial") and self.value is not None

    @property
    def reach(self) -> float:
        """Where its bar and its interval end."""
        return self.high or self.value or 0

    def worded(self, *, interval: bool = True) -> str:
        if not self.is_number:
            return self.outcome
        mark = "*" if self.outcome == "partial" else ""
        text = self._rounded(self.value or 0) + UNITS.get(self.measure, "") + mark
        if interval and self.low is not None and self.high is not None:
            return f"{text} ({self._rounded(self.low)}–{self._rounded(self.high)})"
        return text

    def cell(self, scale: float = 1) -> Badge | Bar:
        """Show a verdict as a badge, and a number as a bar that `scale` would fill."""
        if not self.is_number:
            return Badge(self.outcome, _TONES.get(self.outcome, "plain"))
        value, low, high = ((x or 0) / scale for x in (self.value, self.low, self.high))
        return Bar(self.worded(), value, low, high, is_faint=self.outcome == "partial")

    def _rounded(self, value: float) -> str:
        if self.measure not in UNITS:
            return f"{value:.2f}"
        return f"{value:.1f}" if 0 < value < 10 else f"{value:,.0f}"


class Tested(NamedTuple):
    """One target's column of a grid."""

    heading: str
    rows: list[Measurement]
    #: Its command, which tells it from another target with the same heading.
    launch: str = ""
    #: The checks whose output is identical to a record's.
    identical: Collection[str] = ()


class Grid(NamedTuple):
    """Measurements with a column for each target, and a line for each measure."""

    title: str
    columns: list[Tested]
    #: What a reader needs to know, a sentence at a time.
    key: list[str]

    @property
    def lines(self) -> dict[str, list[Measurement | None]]:
        """For each measure, every column's row. It is None where a target has no such check."""
        columns = [{row.measure: row for row in column.rows} for column in self.columns]
        return {name: [each.get(name) for each in columns] for rows in columns for name in rows}

    def scale(self, measure: str) -> float:
        """The value that fills a bar."""
        if measure not in UNITS:
            return 1
        return max(row.reach for row in self.lines[measure] if row) or 1


class Tabulated(Result):
    """A result that is made of measurements."""

    def _grid(self) -> Grid:
        raise NotImplementedError


def side_by_side(*results: Tabulated) -> Grid:
    """Give the grid of one result, or of several of one kind."""
    grids = [result._grid() for result in results]
    columns = [column for grid in grids for column in grid.columns]
    key = dict.fromkeys(sentence for grid in grids for sentence in grid.key)
    return Grid(grids[0].title, columns, list(key))


def distinct(names: Sequence[str], launches: Sequence[str] = ()) -> list[str]:
    """Add to equal names the parts in which their commands differ, or else a number.

    >>> distinct(["index.js", "index.js"], ["node /a/index.js", "node /b/index.js"])
    ['index.js (a)', 'index.js (b)']
    """
    parts = [re.findall(r"[^\s/\\']+", launch) for launch in launches or [""] * len(names)]
    labels = []
    for name, own in zip(names, parts, strict=True):
        rivals = [other for twin, other in zip(names, parts, strict=True) if twin == name]
        telling = [part for part in own if any(part not in other for other in rivals)]
        labels.append(f"{name} ({' '.join(telling[-2:])})" if telling else name)
    return [
        f"{label} #{labels[: index + 1].count(label)}" if labels.count(label) > 1 else label
        for index, label in enumerate(labels)
    ]


def mean(
    target: str, measure: str, values: Iterable[float | None], note: str | None = None
) -> Measurement:
    """Average a measure over the questions that have a value. If none has, it is skipped.

    >>> mean("mine", "recall", [1] * 12).worded()
    '1.00 (0.74–1.00)'
    """
    sample = [float(value) for value in values if value is not None and not math.isnan(value)]
    if not sample:
        return Measurement(target, measure, note=note)
    low, high = _student(sample) if measure in UNITS else _clopper_pearson(sample)
    return Measurement(target, measure, statistics.fmean(sample), low, high, "measured", note)


def _clopper_pearson(shares: list[float]) -> tuple[float, float]:
    """Unlike a bootstrap's, this has a width when all values are equal. Part scores err wide."""
    from scipy.special import betaincinv

    won, lost = sum(shares), len(shares) - sum(shares)
    low = float(betaincinv(won, lost + 1, 0.025)) if won else 0.0
    high = float(betaincinv(won + 1, lost, 0.975)) if lost else 1.0
    return low, high


def _student(amounts: list[float]) -> tuple[float, float] | tuple[None, None]:
    from scipy.special import stdtrit

    if len(amounts) < 2:
        return None, None
    centre, error = statistics.fmean(amounts), statistics.stdev(amounts) / math.sqrt(len(amounts))
    margin = float(stdtrit(len(amounts) - 1, 0.975)) * error
    return max(centre - margin, 0.0), centre + margin
