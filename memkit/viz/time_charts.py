"""The charts of time.

A timeline shows what was learned when, with a lane for each topic on a true time axis. A history's
chart puts the size and the changes of each version beneath one.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from statistics import median_low
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import date2num

from memkit.changes.chronology import Chronology
from memkit.changes.history import CommitRow, History, NotesHistory
from memkit.errors import UsageError
from memkit.graph.summary import topics_of
from memkit.graph.tables import mask_and_topics
from memkit.graph.topics import relabelled
from memkit.text.masking import Masker
from memkit.text.wording import count, shorten
from memkit.viz import fonts, labels, styles
from memkit.viz.charts import chart_axes, count_axis, date_axis, side_legend
from memkit.viz.figure import size_in_points
from memkit.viz.geometry import Floats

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


class _LaneLine(NamedTuple):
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
    lines = list(map(_LaneLine, lanes, orders, learned, map(str, rows["basis"])))
    when = "when" if any(learned) or not lines else "in which order"
    axes = chart_axes(ax, f"What was learned {when}, by {noun}", (8.5, _inches_for(lines) + 1.4))
    _draw_lanes(lines, axes, noun, fit=ax is not None)
    return axes


def _draw_lanes(lines: Sequence[_LaneLine], ax: Axes, noun: str, *, fit: bool) -> None:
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


def _inches_for(lines: Sequence[_LaneLine]) -> float:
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
    lines: Sequence[_LaneLine], most: int, noun: str
) -> tuple[list[_LaneLine], str | None]:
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
    lines: Sequence[_LaneLine],
    drawn: Sequence[_LaneLine],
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


def _draw_by_date(ax: Axes, lines: Sequence[_LaneLine], rows: dict[str, int]) -> list[str]:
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


_MOST_TICKS, _POINTS_FOR_A_TICK = 6, 90
_MARKED_UP_TO = 30
_LINES = {
    "observations": ("-", "#0072b2"),
    "relations": ("--", "#e69f00"),
    "entities": (":", "#332288"),
}
# Beside a change this many times its size, a bar can no longer be seen.
_FLATTENS = 25
# Heights in inches, from the bottom up. The gaps hold ticks and captions.
_CHURN, _GAP, _GROWTH, _CAPTION, _HEADING = 1.4, 0.25, 1.5, 1.15, 0.3


def draw_history(past: History, ax: Axes | None) -> Axes:
    lines = _lines_of(past)
    heights = [_CHURN, _GAP, _GROWTH, _CAPTION, _inches_for(lines), _HEADING]
    entries = past.entries
    frame = chart_axes(ax, size=(9, sum(heights) + 1.1 if entries else 1.5))
    frame.title.set_text("\n".join(fonts.flowed(past.headline, 12, size_in_points(frame)[0])))
    frame.set_axis_off()
    shares = np.array(heights) / sum(heights)
    boxes = [(0, top - share, 1, share) for top, share in zip(shares.cumsum(), shares, strict=True)]
    growth = chart_axes(frame.inset_axes(boxes[2]))
    churn = chart_axes(frame.inset_axes(boxes[0], sharex=growth))
    if not entries:
        frame.text(0.5, 0.5, "No versions to draw.", ha="center", size=9, color=styles.MUTED)
        growth.set_visible(False)
        churn.set_visible(False)
        return frame
    _draw_versions(entries, past.nouns, growth, churn)
    learned = chart_axes(frame.inset_axes(boxes[4]))
    learned.set_title("When the observations that remain were learned", size=9.5, c=styles.INK)
    if ax is None:
        # Without y, matplotlib would lift this title above the child axes.
        growth.set_title("The size and changes of each version", y=1, size=9.5, c=styles.INK)
    _draw_lanes(
        lines, learned, "note" if isinstance(past, NotesHistory) else "topic", fit=ax is not None
    )
    return frame


def _lines_of(past: History) -> list[_LaneLine]:
    """List the present observations that came in the listed versions."""
    graph = past.graph
    blamed = past.blame().query("kind == 'observation'")
    listed = set(zip(blamed["entity"], blamed["text"], strict=True))
    # An old version may reveal a secret, which must be masked before labels split it into words.
    if isinstance(past, NotesHistory):
        labels: Mapping[str, str] = {name: past.mask(name) for name in graph.first_row}
    else:
        labels = relabelled(topics_of(graph), graph.masked_by(past.mask))
    known = Chronology(graph, log=past.arrivals)
    return [
        _LaneLine(labels[fact.entity], order, learned, "history" if basis == "log" else basis)
        for fact, (order, learned, basis) in zip(known.facts, known.stamps, strict=True)
        if tuple(fact) in listed
    ]


def _draw_versions(
    entries: list[CommitRow], nouns: Mapping[str, str], growth: Axes, churn: Axes
) -> None:
    """Give each version one step, so that those of one busy hour can be told apart."""
    steps = np.arange(len(entries))
    kinds = [kind for kind in _LINES if kind in nouns]
    mainline = np.array([entry.mainline for entry in entries], dtype=bool)
    marker, ring = ("o", 14) if len(entries) <= _MARKED_UP_TO else ("", 4)
    for kind in kinds:
        sizes, (line, colour) = _column(entries, kind), _LINES[kind]
        style: dict[str, Any] = {"ls": line, "marker": marker, "ms": 4, "c": colour}
        growth.plot(
            steps[mainline], sizes[mainline], drawstyle="steps-post", label=nouns[kind], **style
        )
        # One line through every branch would zigzag, and show losses that never happened.
        growth.scatter(steps[~mainline], sizes[~mainline], s=ring, fc="none", ec=colour, lw=0.8)
    if not mainline.all():
        growth.scatter([], [], s=14, fc="none", ec=styles.MUTED, lw=0.8, label="on a branch")
    growth.set_ylim(bottom=0)
    growth.tick_params(labelbottom=False)
    count_axis(growth.yaxis, "stored", most_ticks=5)

    # In notes, only the lines are counted.
    unit, counted = ("facts", kinds) if "relations" in kinds else ("lines", ["observations"])
    added, removed = (
        np.sum([_column(entries, f"{kind}_{change}") for kind in counted], axis=0)
        for change in ("added", "removed")
    )
    churn.bar(steps, added, color=styles.GOOD, label="added")
    churn.bar(steps, -removed, color=styles.BAD, label="removed")
    churn.axhline(0, color=styles.MUTED, lw=0.6)
    deletions = [i for i, e in enumerate(entries) if e.mass_deletion]
    damaged = [i for i, e in enumerate(entries) if e.state in ("damaged", "unreadable")]
    # Each kind of mark has a row at the edge, clear of the bars and of the other kind.
    flags = ("damaged", "x", damaged, 0.95), ("mass deletion", "^", deletions, 0.05)
    for label, marker, places, height in flags:
        if places:
            edge: dict[str, Any] = {"transform": churn.get_xaxis_transform(), "label": label}
            churn.plot(places, [height] * len(places), marker, c=styles.INK, ms=5, **edge)
    _scale_changes(churn, np.nan_to_num([*added, *removed]), unit)

    most = np.clip(size_in_points(churn)[0] // _POINTS_FOR_A_TICK, 2, _MOST_TICKS)
    ticks = np.unique(np.linspace(0, steps[-1], int(most)).round().astype(int))
    churn.set_xticks(ticks, _tick_labels(entries, ticks.tolist()), fontsize=8)
    churn.set_xlabel("one step for each version", color=styles.MUTED, fontsize=9)
    for part in (growth, churn):
        side_legend(part, fontsize=9)


def _scale_changes(churn: Axes, sizes: Floats, unit: str) -> None:
    """Use a log scale if a few huge changes would flatten the usual ones."""
    largest = max(sizes.max(), 1)
    if sizes.any() and largest > _FLATTENS * np.median(sizes[sizes > 0]):
        churn.set_yscale("symlog", linthresh=1, linscale=0.3)
        count_axis(churn.yaxis, f"{unit}, log scale")
        powers = 10 ** np.arange(int(np.log10(largest)), 0, -2)
        churn.set_yticks([*-powers, 0, *powers[::-1]])
        churn.minorticks_off()
        churn.set_ylim(-largest * 8, largest * 8)
    else:
        count_axis(churn.yaxis, unit, most_ticks=6)
        churn.use_sticky_edges = False
        churn.margins(y=0.2)


def _tick_labels(entries: list[CommitRow], ticks: list[int]) -> list[str]:
    """Give the day, and then the time and the version's number if ticks would be alike."""
    dates = [entries[i].date for i in ticks]
    for form in "%Y-%m-%d", "%Y-%m-%d\n%H:%M":
        labels = [format(date, form) if date else "no date" for date in dates]
        if len(set(labels)) == len(labels):
            return labels
    return [f"version {i + 1:,}\n{label}" for i, label in zip(ticks, labels, strict=True)]


def _column(entries: list[CommitRow], name: str) -> Floats:
    return np.array([getattr(entry, name) for entry in entries], dtype=float)
