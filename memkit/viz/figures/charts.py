"""The style that all charts share, and the chart of calls."""

from datetime import UTC
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import PathCollection
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.legend import Legend
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from memkit.calls.call_log import CallLog, calls_of, headline as calls_headline
from memkit.text.wording import shorten
from memkit.viz import styles
from memkit.viz.figures import fonts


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


def finished(chart: Axes) -> Axes:
    """Make every text of a chart drawable, and say under it if a character had no glyph."""
    if note := fonts.replace_missing_glyphs(chart):
        label = next((ax for ax in chart.findobj(Axes) if ax.axison), chart).xaxis.label
        text = f"{label.get_text()}\n{note}".strip()
        label.set(text=text, color=styles.MUTED, **fonts.literal(9))
    return chart


def size_in_points(ax: Axes) -> tuple[float, float]:
    share, page, scale = ax.get_position(), ax.figure.bbox, 72 / ax.figure.dpi
    return share.width * page.width * scale, share.height * page.height * scale


def count_axis(axis: Axis, label: str, most_ticks: int = 8) -> None:
    axis.set_major_locator(MaxNLocator(most_ticks, integer=True, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axis.set_label_text(label, color=styles.MUTED, fontsize=9)
    axis.grid(color=styles.GRID)


def date_axis(axis: Axis, **formats: Any) -> None:
    axis.set_major_locator(locator := AutoDateLocator(UTC, minticks=3, maxticks=8))  # type: ignore[no-untyped-call]
    axis.set_major_formatter(ConciseDateFormatter(locator, UTC, **formats))  # type: ignore[no-untyped-call]


def side_legend(ax: Axes, **options: Any) -> Legend:
    return ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, **options)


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
        date_axis(ax.xaxis)
    if calls:
        for handle in side_legend(ax, fontsize=9).findobj(PathCollection):
            handle.set_sizes([50])
    return ax


def _area(tokens: int | None, most: int) -> float:
    return _SMALLEST_AREA + (_LARGEST_AREA - _SMALLEST_AREA) * (tokens or 0) / max(most, 1)
