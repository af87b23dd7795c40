"""Means with 95% intervals, for a sample of questions or calls."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd
from scipy import stats


class Estimate(NamedTuple):
    """What could not be worked out is NaN."""

    value: float
    low: float
    high: float
    n: int

    def worded(self, form: str = ".2f") -> str:
        if not self.n:
            return ""
        interval = "" if math.isnan(self.low) else f" ({self.low:{form}}–{self.high:{form}})"
        return f"{self.value:{form}}{interval}"


def share(values: Iterable[float | None]) -> Estimate:
    """Average values from 0 to 1, with Clopper and Pearson's interval. Missing ones are left out.

    Unlike a bootstrap's, it has a width when all values are equal. For part scores it errs wide.
    """
    sample = _known(values)
    if not sample:
        return Estimate(math.nan, math.nan, math.nan, 0)
    won, lost = sum(sample), len(sample) - sum(sample)
    low = float(stats.beta.ppf(0.025, won, lost + 1)) if won else 0.0
    high = float(stats.beta.ppf(0.975, won + 1, lost)) if lost else 1.0
    return Estimate(won / len(sample), low, high, len(sample))


def amount(values: Iterable[float | None]) -> Estimate:
    """Average tokens or seconds, with Student's interval. A single value has none."""
    sample = _known(values)
    mean = sum(sample) / len(sample) if sample else math.nan
    if len(sample) < 2:
        return Estimate(mean, math.nan, math.nan, len(sample))
    margin = (
        float(stats.t.ppf(0.975, len(sample) - 1) * stats.tstd(sample)) / len(sample) ** 0.5
        if len(set(sample)) > 1
        else 0.0
    )
    return Estimate(mean, max(mean - margin, 0), mean + margin, len(sample))


def _known(values: Iterable[float | None]) -> list[float]:
    return [float(value) for value in values if value is not None and not pd.isna(value)]
