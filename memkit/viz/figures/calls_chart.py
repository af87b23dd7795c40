"""The chart of a `CallLog`: a row for each tool, and a mark for each call."""

from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num

from memkit.calls.call_log import CallLog, calls_of, headline
from memkit.text.wording import shorten
from memkit.viz import styles
from memkit.viz.figures import fonts
from memkit.viz.figures.charts import chart_axes, count_axis

# Each outcome has a shape as well as a colour.
_MARKS = {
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
    ax = chart_axes(ax, headline(log), (8.5, 1.9 + 0.42 * len(tools)))
    ax.title.set_fontsize(10.5)
    # Without times, or with one time for all, the order is all that there is to show.
    is_timed = all(call.time for call, _ in calls) and len({call.time for call, _ in calls}) > 1
    places = [date2num(c.time) if is_timed else n for n, (c, _) in enumerate(calls, 1)]  # type: ignore[no-untyped-call]
    most = max((summary.tokens or 0 for _, summary in calls), default=0)
    for outcome, (marker, colour) in _MARKS.items():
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
    ax.grid(axis="y", color="#eceef0")
    sizes = f"The largest mark is {most:,} tokens."
    count_axis(ax, "x", f"{'Time, in UTC' if is_timed else 'Calls, in order'}. {sizes}")
    if is_timed:
        ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=8))  # type: ignore[no-untyped-call]
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    if calls:
        legend = ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=9)
        for handle in legend.findobj(PathCollection):
            handle.set_sizes([50])
    return ax


def _area(tokens: int | None, most: int) -> float:
    return _SMALLEST_AREA + (_LARGEST_AREA - _SMALLEST_AREA) * (tokens or 0) / max(most, 1)
