"""The charts that `plot` draws: of a history, of reports, of calls and of recall scores."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import PathCollection
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.legend import Legend
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from memkit.calls.call_log import CallLog, calls_of, headline as calls_headline
from memkit.changes.history import History, entries_of, headline as history_headline
from memkit.changes.history.entries import Entry
from memkit.evaluation.report import Report, rows_of
from memkit.retrieval.ranking.recall import MEANINGS, averages
from memkit.text.wording import count, shorten
from memkit.viz import styles
from memkit.viz.figures import fonts
from memkit.viz.layout.geometry import Floats


def chart_axes(ax: Axes | None, title: str = "", size: tuple[float, float] | None = None) -> Axes:
    """Give axes the style of all charts. Without `ax`, make a figure of `size` inches."""
    if ax is None:
        ax = plt.figure(figsize=size, layout="constrained").add_subplot()
    ax.set_title(title, color=styles.INK, pad=10, **fonts.literal(12))
    for side, spine in ax.spines.items():
        spine.set(visible=side in ("left", "bottom"), color=styles.FAINT)
    ax.tick_params(color=styles.FAINT, labelcolor=styles.INK, labelsize=9)
    ax.set_axisbelow(True)
    return ax


def count_axis(axis: Axis, label: str, most_ticks: int = 8) -> None:
    axis.set_major_locator(MaxNLocator(most_ticks, integer=True, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axis.set_label_text(label, color=styles.MUTED, fontsize=9)
    axis.grid(color=styles.GRID)


def side_legend(ax: Axes, **options: Any) -> Legend:
    return ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, **options)


_MOST_TICKS = 8
_TITLE_WIDTH = 70


def draw_history(past: History, ax: Axes | None) -> Axes:
    entries = entries_of(past)
    steps = np.arange(len(entries))
    frame = chart_axes(ax, textwrap.fill(history_headline(past), _TITLE_WIDTH), (9, 5.2))
    frame.set_axis_off()
    growth = chart_axes(frame.inset_axes((0, 0.42, 1, 0.58)))
    churn = chart_axes(frame.inset_axes((0, 0, 1, 0.35), sharex=growth))

    lines = {"observations": "-", "relations": "--", "entities": ":"}
    mainline = np.array([entry.mainline for entry in entries], dtype=bool)
    marker = "o" if len(entries) <= 30 else ""
    for (kind, line), colour in zip(lines.items(), ("#0072b2", "#e69f00", "#332288"), strict=True):
        sizes = _column(entries, kind)
        style: dict[str, Any] = {"ls": line, "marker": marker, "ms": 4, "c": colour, "label": kind}
        growth.plot(steps[mainline], sizes[mainline], drawstyle="steps-post", **style)
        # One line through every branch would zigzag, and show losses that never happened.
        growth.scatter(steps[~mainline], sizes[~mainline], s=14, fc="none", ec=colour, lw=0.8)
    if not mainline.all():
        growth.scatter([], [], s=14, fc="none", ec=styles.MUTED, lw=0.8, label="on a branch")
    growth.set_ylim(bottom=0)
    growth.tick_params(labelbottom=False)
    count_axis(growth.yaxis, "stored")

    added, removed = (
        np.sum([_column(entries, f"{kind}_{change}") for kind in lines], axis=0)
        for change in ("added", "removed")
    )
    churn.bar(steps, added, color=styles.GOOD, label="added")
    churn.bar(steps, -removed, color=styles.BAD, label="removed")
    churn.axhline(0, color=styles.MUTED, lw=0.6)
    deletions = [i for i, e in enumerate(entries) if e.mass_deletion]
    damaged = [i for i, e in enumerate(entries) if e.state in ("damaged", "unreadable")]
    for label, marker, places in ("mass deletion", "v", deletions), ("damaged", "x", damaged):
        if places:
            heights = np.nan_to_num(added[places]) + np.nanmax([*added, *removed, 1]) * 0.15
            churn.plot(places, heights, marker, c=styles.INK, ms=6, label=label)
    count_axis(churn.yaxis, "facts", most_ticks=4)

    ticks = steps[:: math.ceil(len(steps) / _MOST_TICKS)]
    churn.set_xticks(ticks, [f"{entries[i].date:%Y-%m-%d\n%H:%M}" for i in ticks], fontsize=8)
    churn.set_xlabel("one step for each version", color=styles.MUTED, fontsize=9)
    for part in (growth, churn):
        side_legend(part, fontsize=9)
    return frame


def _column(entries: list[Entry], name: str) -> Floats:
    return np.array([getattr(entry, name) for entry in entries], dtype=float)


_OUTCOME_COLOURS = {
    "pass": styles.PALETTE[0],
    "fail": styles.BAD,
    "error": styles.BAD,
    "skipped": styles.OTHER,
}


def draw_reports(reports: Sequence[Report], ax: Axes | None) -> Axes:
    ids = list(dict.fromkeys(row.id for report in reports for row in rows_of(report)))
    size = max(5.6, 2.2 + 0.9 * len(reports)), 1.5 + 0.33 * len(ids)
    ax = chart_axes(ax, "The published checks, by server", size)
    for column, report in enumerate(reports):
        for check, outcome, identical, *_ in rows_of(report):
            row = ids.index(check)
            fill = styles.tint(_OUTCOME_COLOURS[outcome], 1 if identical else 0.3)
            ax.add_patch(Rectangle((column - 0.47, row - 0.44), 0.94, 0.88, facecolor=fill))
            word = outcome if outcome == "pass" else outcome.upper()
            if identical:
                word += " ="
            ink = styles.ink_on(fill)
            ax.text(column, row, word, ha="center", va="center", size=8.5, color=ink)
    ax.set_xticks(range(len(reports)), list(map(_heading, reports)), **fonts.literal(8.5))
    ax.set_yticks(range(len(ids)), [shorten(check, 30) for check in ids], **fonts.literal(9))
    ax.set(xlim=(-0.5, len(reports) - 0.5), ylim=(len(ids) - 0.5, -0.5))
    ax.tick_params(length=0, labeltop=True, labelbottom=False)
    ax.spines[["left", "bottom"]].set_visible(False)
    key = "Solid, with =: the output is identical to the published record."
    if any(report.is_model for report in reports):
        key += "\nA model is memkit acting as that release, not the release itself."
    ax.set_xlabel(key, color=styles.MUTED, fontsize=8.5)
    return ax


def _heading(report: Report) -> str:
    name = shorten(report.target.split()[-1], 14)
    return f"model of\n{name}" if report.is_model else name


# Each outcome has a shape as well as a colour.
_CALL_MARKS = {
    "ok": ("o", styles.PALETTE[0]),
    "empty": ("v", styles.CHANGED),
    "error": ("X", styles.BAD),
    "refused": ("s", styles.PALETTE[3]),
    "cut": ("D", styles.PALETTE[4]),
    "unknown": ("P", styles.OTHER),
}
_SMALLEST_AREA, _LARGEST_AREA = 30, 420


def draw_calls(log: CallLog, ax: Axes | None) -> Axes:
    calls = calls_of(log)
    tools = list(dict.fromkeys(call.tool for call, _ in calls))
    ax = chart_axes(ax, calls_headline(log), (8.5, 1.9 + 0.42 * len(tools)))
    ax.title.set_fontsize(10.5)
    # A time axis needs a time for every call, and at least two different ones.
    is_timed = all(call.time for call, _ in calls) and len({call.time for call, _ in calls}) > 1
    places = [date2num(c.time) if is_timed else n for n, (c, _) in enumerate(calls, 1)]  # type: ignore[no-untyped-call]
    most = max((summary.tokens or 0 for _, summary in calls), default=0)
    for outcome, (marker, colour) in _CALL_MARKS.items():
        marks = [
            (place, tools.index(call.tool), _area(summary.tokens, most))
            for place, (call, summary) in zip(places, calls, strict=True)
            if summary.outcome == outcome
        ]
        if marks:
            x, y, areas = zip(*marks, strict=True)
            ax.scatter(x, y, areas, colour, marker=marker, alpha=0.7, lw=0, label=outcome)
    ax.set_yticks(range(len(tools)), [shorten(tool, 24) for tool in tools], **fonts.literal(9))
    ax.set_ylim(len(tools) - 0.4, -0.6)
    ax.grid(axis="y", color=styles.GRID)
    sizes = f"The largest mark is {most:,} tokens."
    count_axis(ax.xaxis, f"{'Time, in UTC' if is_timed else 'Calls, in order'}. {sizes}")
    if is_timed:
        ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=8))  # type: ignore[no-untyped-call]
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    if calls:
        for handle in side_legend(ax, fontsize=9).findobj(PathCollection):
            handle.set_sizes([50])
    return ax


def _area(tokens: int | None, most: int) -> float:
    return _SMALLEST_AREA + (_LARGEST_AREA - _SMALLEST_AREA) * (tokens or 0) / max(most, 1)


def draw_recall(scores: pd.DataFrame, ax: Axes | None) -> Axes:
    methods, shares, costs = zip(*averages(scores), strict=True)
    title = f"Search on {count(scores['question'].nunique(), 'question')}"
    frame = chart_axes(ax, title, (8.5, 1.2 + 0.42 * len(methods)))
    frame.set_axis_off()
    found = chart_axes(frame.inset_axes((0, 0, 0.47, 1)))
    paid = chart_axes(frame.inset_axes((0.53, 0, 0.47, 1), sharey=found))
    colours = [styles.PALETTE[0] if m in ("words", "meaning") else styles.OTHER for m in methods]
    rows = range(len(methods))
    for axes, values, form in ((found, shares, "{:.2f}"), (paid, costs, "{:,.0f}")):
        bars = axes.barh(rows, values, height=0.62, color=colours)
        axes.bar_label(bars, fmt=form, padding=3, fontsize=9, color=styles.INK)
    names = [MEANINGS.get(method, shorten(method, 40)) for method in methods]
    found.set_yticks(rows, names, **fonts.literal(9))
    found.set(xlim=(0, 1.14), xticks=[0, 0.25, 0.5, 0.75, 1], ylim=(len(methods) - 0.5, -0.5))
    found.set_xlabel("recall", color=styles.MUTED, fontsize=9)
    found.grid(axis="x", color=styles.GRID)
    paid.set_xlim(0, 1.2 * max(*costs, 1))
    paid.tick_params(labelleft=False)
    count_axis(paid.xaxis, "tokens for each question", 4)
    return frame
