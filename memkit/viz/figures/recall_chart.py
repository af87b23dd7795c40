"""The means of `recall`, with their intervals."""

import math
import textwrap
from collections.abc import Sequence

import pandas as pd
from matplotlib.axes import Axes

from memkit.evaluation.intervals import Estimate
from memkit.evaluation.recall_table import Means, means_of
from memkit.text.wording import count, shorten
from memkit.viz import fonts, styles
from memkit.viz.charts import chart_axes, count_axis

_GAP = 0.05


def draw_recall(scores: pd.DataFrame, ax: Axes | None) -> Axes:
    means = means_of(scores)
    title = f"Search on {count(scores['question'].nunique(), 'question')}, with 95% intervals"
    frame = chart_axes(ax, title, (8.5, 1.2 + 0.46 * len(means)))
    frame.set_axis_off()
    shares = {"recall": [each.recall for each in means]}
    if any(each.expected_first.n for each in means):
        shares["expected before forbidden"] = [each.expected_first for each in means]
    elif any(each.forbidden.n for each in means):
        shares["forbidden text came"] = [each.forbidden for each in means]
    step = (1 + _GAP) / (len(shares) + 1)
    panels = [
        chart_axes(frame.inset_axes((n * step, 0, step - _GAP, 1))) for n in range(len(shares) + 1)
    ]
    colours = [styles.OTHER if m.by in ("exact", "best word") else styles.PALETTE[0] for m in means]
    for panel, (label, estimates) in zip(panels, shares.items(), strict=False):
        _bars(panel, estimates, colours, ".2f")
        panel.set(xlim=(0, 1.1 + 0.08 * len(shares)), xticks=[0, 0.5, 1])
        panel.set_xlabel(label, color=styles.MUTED, fontsize=9)
        panel.grid(axis="x", color=styles.GRID)
    costs = [each.tokens for each in means]
    _bars(panels[-1], costs, colours, ",.0f")
    panels[-1].set_xlim(0, 1.35 * max(1, *map(_end, costs)))
    count_axis(panels[-1].xaxis, "tokens for each question", 3)
    panels[0].set_yticks(range(len(means)), list(map(_label, means)), **fonts.literal(9))
    return frame


def _label(means: Means) -> str:
    label = textwrap.fill(shorten(means.label, 96), 26)
    is_partial = means.unscored and means.tokens.n
    return f"{label}\n({means.unscored} not scored)" if is_partial else label


def _end(estimate: Estimate) -> float:
    return next((x for x in (estimate.high, estimate.value) if not math.isnan(x)), 0)


def _bars(ax: Axes, estimates: Sequence[Estimate], colours: list[str], form: str) -> None:
    rows = range(len(estimates))
    values, lows, highs, _ = zip(*estimates, strict=True)
    ax.barh(rows, values, height=0.62, color=colours)
    ax.hlines(rows, lows, highs, color=styles.INK, linewidth=1.2)
    for row, estimate in enumerate(estimates):
        text = format(estimate.value, form) if estimate.n else "not scored"
        ink = styles.INK if estimate.n else styles.MUTED
        place = _end(estimate), row
        ax.annotate(text, place, (4, 0), textcoords="offset points", va="center", size=9, color=ink)
    ax.set(ylim=(len(estimates) - 0.5, -0.5), yticks=[])
