"""The chart of `recall`: what each kind of search finds, and what it costs."""

import pandas as pd
from matplotlib.axes import Axes

from memkit.retrieval.ranking.recall import MEANINGS, averages
from memkit.text.wording import count, shorten
from memkit.viz import styles
from memkit.viz.figures import fonts
from memkit.viz.figures.charts import chart_axes, count_axis


def draw_recall(scores: pd.DataFrame, ax: Axes | None) -> Axes:
    methods, shares, costs = zip(*averages(scores), strict=True)
    title = f"Search on {count(scores['question'].nunique(), 'question')}"
    frame = chart_axes(ax, title, (8.5, 1.2 + 0.42 * len(methods)))
    frame.set_axis_off()
    found = chart_axes(frame.inset_axes((0, 0, 0.47, 1)), "", (0, 0))
    paid = chart_axes(frame.inset_axes((0.53, 0, 0.47, 1), sharey=found), "", (0, 0))
    colours = [styles.PALETTE[0] if m in ("words", "meaning") else styles.OTHER for m in methods]
    rows = range(len(methods))
    for axes, values, form in ((found, shares, "{:.2f}"), (paid, costs, "{:,.0f}")):
        bars = axes.barh(rows, values, height=0.62, color=colours)
        axes.bar_label(bars, fmt=form, padding=3, fontsize=9, color=styles.INK)
    names = [MEANINGS.get(method, shorten(method, 40)) for method in methods]
    found.set_yticks(rows, names, **fonts.literal(9))
    found.set(xlim=(0, 1.14), xticks=[0, 0.25, 0.5, 0.75, 1], ylim=(len(methods) - 0.5, -0.5))
    found.set_xlabel("recall", color=styles.MUTED, fontsize=9)
    found.grid(axis="x", color="#eceef0")
    paid.set_xlim(0, 1.2 * max(*costs, 1))
    paid.tick_params(labelleft=False)
    count_axis(paid, "x", "tokens for each question", 4)
    return frame
