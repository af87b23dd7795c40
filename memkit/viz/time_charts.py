"""What was learned when: a lane for each topic, on a true time axis."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from statistics import median_low
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import date2num

from memkit.errors import UsageError
from memkit.graph.tables import mask_and_topics
from memkit.text.masking import Masker
from memkit.text.wording import count, shorten
from memkit.viz import fonts, labels, styles
from memkit.viz.charts import chart_axes, count_axis, date_axis, side_legend
from memkit.viz.figure import size_in_points

COLUMNS = {"entity", "order", "learned", "basis"}

# There are at most 20 topics and "other", so only entities exceed this.
_MOST_LANES = 21
_LANE_INCHES, _TWO_LINE_LANE_INCHES = 0.26, 0.36
_LEAST_LANE_POINTS, _LABEL_COLUMNS, _CAPTION_POINTS = 11, 26, 440
# Lines closer than this share of the axis become one mark, or a burst would look like one line.
_MARK_WIDTH = 1 / 60
_SMALLEST_AREA, _LARGEST_AREA = 16, 300
_TICKS = ["%Y", "%b", "%d %b", "%H:%M", "%H:%M", "%H:%M:%S"]
_FIRST_TICKS = ["", "%Y", "%d %b", "%d %b", "%H:%M", "%H:%M:%S"]
_BASES = {
    "log": ("call log", styles.PALETTE[4]),
    "git": ("git", styles.PALETTE[0]),
    "history": ("history", styles.PALETTE[0]),
    "field": ("field", styles.PALETTE[1]),
    "text": ("text", styles.PALETTE[2]),
}


class LaneLine(NamedTuple):
    """One observation. `lane` is masked already."""

    lane: str
    order: int
    learned: datetime | None
    basis: str


def draw_timeline(rows: pd.DataFrame, ax: Axes | None) -> Axes:
    lanes, noun = _lanes_of(rows)
    try:
        dates = pd.to_datetime(rows["learned"], utc=True, format="ISO8601")
        orders = rows["order"].astype(int)
    except (TypeError, ValueError):
        raise UsageError(
            "In a timeline, order must be whole numbers, and learned dates such as 2026-03-01 or "
            "empty. A spreadsheet may have rewritten them: call memkit.timeline again."
        ) from None
    learned = [None if pd.isna(date) else date for date in dates]
    lines = list(map(LaneLine, lanes, orders, learned, map(str, rows["basis"])))
    when = "when" if any(learned) or not lines else "in which order"
    axes = chart_axes(ax, f"What was learned {when}, by {noun}", (8.5, inches_for(lines) + 1.4))
    draw_lanes(lines, axes, noun, fit=ax is not None)
    return axes


def draw_lanes(lines: Sequence[LaneLine], ax: Axes, noun: str, *, fit: bool) -> None:
    """Draw the dated lines by date, or all by order if none has one.

    With `fit`, the axes were not sized for these lines, so the smaller lanes may be joined.
    """
    if not lines:
        ax.set_axis_off()
        ax.text(0.5, 0.5, "No observations to draw.", ha="center", size=9, color=styles.MUTED)
        return
    width, height = size_in_points(ax)
    most = int(np.clip(height / _LEAST_LANE_POINTS, 2, _MOST_LANES)) if fit else _MOST_LANES
    lines, joined = _with_lanes_joined(lines, most, noun)
    dated = [line for line in lines if line.learned]
    rows = _label_lanes(ax, lines, dated or lines, joined, width / 4 if fit else None)
    if not fit:
        ax.set_ylabel(f"{noun} (lines)", color=styles.MUTED, fontsize=9)
    count_axis(ax.xaxis, "")
    if dated:
        remarks = _draw_by_date(ax, dated, rows)
        if undated := len(lines) - len(dated):
            remarks.append(f"Not drawn: {undated:,} of {count(len(lines), 'line')}, with no date.")
    else:
        largest = _draw_marks(ax, [(line.order, rows[line.lane], "none") for line in lines])
        remarks = ["Order of learning, not time: no line has a date.", *largest]
    room = width if fit else _CAPTION_POINTS
    pairs = (" ".join(remarks[start : start + 2]) for start in range(0, len(remarks), 2))
    caption = [row for pair in pairs for row in fonts.flowed(pair, 9, room)]
    ax.set_xlabel("\n".join(caption), color=styles.MUTED, fontsize=9)


def inches_for(lines: Sequence[LaneLine]) -> float:
    lanes = {line.lane for line in lines}
    any_wraps = any("\n" in _wrapped(lane) for lane in lanes)
    inches = _TWO_LINE_LANE_INCHES if any_wraps else _LANE_INCHES
    return inches * min(max(len(lanes), 4), _MOST_LANES)


def _lanes_of(rows: pd.DataFrame) -> tuple[list[str], str]:
    """Give each row its topic, or its entity if the frame no longer knows its graph."""
    mask, topics = mask_and_topics(rows)
    mask = mask or Masker([cell for cell in rows.to_numpy().flat if isinstance(cell, str)])
    if rows["entity"].isin(list(topics)).all():
        return [mask(topics[name]) for name in rows["entity"]], "topic"
    return ["" if pd.isna(name) else mask(str(name)) for name in rows["entity"]], "entity"


def _wrapped(lane: str) -> str:
    """Put a long label on two lines, each of a topic's two phrases on its own if they fit."""
    parts = shorten(lane, 200).split(", ")
    fit = len(parts) == 2 and max(map(labels.columns, parts)) <= _LABEL_COLUMNS + 4
    if fit and labels.columns(lane) > _LABEL_COLUMNS:
        return ",\n".join(parts)
    return "\n".join(labels.wrap(", ".join(parts), _LABEL_COLUMNS)) if lane else ""


def _with_lanes_joined(
    lines: Sequence[LaneLine], most: int, noun: str
) -> tuple[list[LaneLine], str | None]:
    """Keep the lanes that have most to draw, and give the name of the one that takes the rest."""
    sizes = Counter(line.lane for line in lines)
    if len(sizes) <= most:
        return list(lines), None
    dated = Counter(line.lane for line in lines if line.learned)
    kept = set(sorted(sizes, key=lambda lane: (-dated[lane], -sizes[lane], lane))[: most - 1])
    rest = count(len(sizes) - len(kept), f"more {noun}")
    return [line if line.lane in kept else line._replace(lane=rest) for line in lines], rest


def _label_lanes(
    ax: Axes,
    lines: Sequence[LaneLine],
    drawn: Sequence[LaneLine],
    last: str | None,
    room: float | None,
) -> dict[str, int]:
    """Put the lanes in the order in which they began, and return the row of each."""
    by_age = sorted(drawn, key=lambda line: (line.learned or 0, line.order))
    shown, sizes = Counter(line.lane for line in by_age), Counter(line.lane for line in lines)
    lanes = sorted([*shown, *sorted(sizes.keys() - shown.keys())], key=lambda lane: lane == last)
    ticks = []
    for lane in lanes:
        share = "" if shown[lane] == sizes[lane] else f"{shown[lane]:,} of "
        name = _wrapped(lane) if room is None else fonts.fitted(lane, 9, room)
        ticks.append(f"{name} ({share}{sizes[lane]:,})")
    ax.set_yticks(range(len(lanes)), ticks, linespacing=1.15, **fonts.literal(9))
    ax.set_ylim(len(lanes) - 0.3, -0.7)
    ax.grid(axis="y", color=styles.GRID)
    return {lane: row for row, lane in enumerate(lanes)}


def _draw_by_date(ax: Axes, lines: Sequence[LaneLine], rows: dict[str, int]) -> list[str]:
    dates = sorted(line.learned for line in lines if line.learned)
    first, last = _without_outliers(dates)
    days = dict.fromkeys(f"{date:%Y-%m-%d}" for date in (first, last))
    remarks = [f"Time, in UTC: {' to '.join(days)}."]
    marks = [(date2num(line.learned), rows[line.lane], line.basis) for line in lines]  # type: ignore[no-untyped-call]
    start, end = date2num([first, last])  # type: ignore[no-untyped-call]
    remarks += _draw_marks(ax, [mark for mark in marks if start <= mark[0] <= end])
    # Ticks of hours would suggest that a bare date is known to the hour.
    are_days = first == last or all(date.time() == datetime.min.time() for date in dates)
    margin = max(0.05 * (end - start), 2 if are_days else 2 / 86_400)
    ax.set_xlim(start - margin, end + margin)
    # The caption has the year, so the ticks need no offset, which would run into it.
    date_axis(ax.xaxis, formats=_TICKS, zero_formats=_FIRST_TICKS, show_offset=False)

    before, after = [d for d in dates if d < first], [d for d in dates if d > last]
    for edge, arrow, outliers in (0, "<", before), (1, ">", after):
        if outliers:
            lanes = sorted({rows[line.lane] for line in lines if line.learned in outliers})
            across = ax.get_yaxis_transform()
            ax.plot(
                [edge] * len(lanes), lanes, arrow, c=styles.INK, clip_on=False, transform=across
            )
            years = " to ".join(dict.fromkeys(str(outliers[end].year) for end in (0, -1)))
            left_out = count(len(outliers), "line")
            remarks.append(f"Off the axis ({'◀▶'[edge]}): {left_out} of {years}.")

    for basis, number in sorted(Counter(line.basis for line in lines).items()):
        name, colour = _BASES.get(basis, ("unknown", styles.OTHER))
        ax.scatter([], [], 50, colour, alpha=0.7, lw=0, label=f"{name} ({number:,})")
    side_legend(ax, fontsize=9, title="dated by", title_fontsize=9)
    return remarks


def _without_outliers(dates: list[datetime]) -> tuple[datetime, datetime]:
    """Find the span to show, less a few dates so remote that they would squash the rest."""
    while len(dates) >= 10:
        cut = max(range(1, len(dates)), key=lambda i: dates[i] - dates[i - 1])
        few, rest = sorted([dates[:cut], dates[cut:]], key=len)
        span, gap = rest[-1] - rest[0], dates[cut] - dates[cut - 1]
        if len(few) > max(1, len(dates) / 20) or not span or gap < max(3 * span, timedelta(365)):
            break
        dates = rest
    return dates[0], dates[-1]


def _draw_marks(ax: Axes, lines: list[tuple[float, int, str]]) -> list[str]:
    """Draw each (place, row, basis), and say what size means. A mark is at one of its lines."""
    lines = sorted(lines)
    reach = (lines[-1][0] - lines[0][0]) * _MARK_WIDTH
    groups: defaultdict[tuple[int, str], list[list[float]]] = defaultdict(list)
    for place, row, basis in lines:
        of_lane = groups[row, basis]
        if not of_lane or place - of_lane[-1][0] > reach:
            of_lane.append([])
        of_lane[-1].append(place)
    marks = [
        (len(places), median_low(places), row, _BASES.get(basis, ("", styles.OTHER))[1])
        for (row, basis), of_lane in groups.items()
        for places in of_lane
    ]
    sizes, places, rows, colours = zip(*sorted(marks, reverse=True), strict=True)
    areas = np.maximum(np.array(sizes) * min(30, _LARGEST_AREA / sizes[0]), _SMALLEST_AREA)
    ax.scatter(places, rows, areas, colours, alpha=0.7, lw=0.5, ec="white", gid="lines")
    return [f"The largest mark is {count(sizes[0], 'line')}."]
