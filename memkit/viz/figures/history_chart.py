"""The chart of a history: what was learned when, and the size and changes of each version."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from memkit.changes.chronology import Chronology
from memkit.changes.history import Entry, History
from memkit.graph.summary import topics_of
from memkit.graph.topics import relabelled
from memkit.viz import fonts, styles
from memkit.viz.charts import chart_axes, count_axis, side_legend
from memkit.viz.figure import size_in_points
from memkit.viz.geometry import Floats
from memkit.viz.time_charts import LaneLine, draw_lanes, inches_for

_MOST_TICKS, _POINTS_FOR_A_TICK = 6, 90
_MARKED_UP_TO = 30
# Beside a change this many times its size, a bar can no longer be seen.
_FLATTENS = 25
# Heights in inches, from the bottom up. The gaps hold ticks and captions.
_CHURN, _GAP, _GROWTH, _CAPTION, _HEADING = 1.4, 0.25, 1.5, 1.15, 0.3


def draw_history(past: History, ax: Axes | None) -> Axes:
    lines = _lines_of(past)
    heights = [_CHURN, _GAP, _GROWTH, _CAPTION, inches_for(lines), _HEADING]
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
    _draw_versions(entries, growth, churn)
    learned = chart_axes(frame.inset_axes(boxes[4]))
    learned.set_title("When the observations that remain were learned", size=9.5, c=styles.INK)
    if ax is None:
        # Without y, matplotlib would lift this title above the child axes.
        growth.set_title("The size and changes of each version", y=1, size=9.5, c=styles.INK)
    draw_lanes(lines, learned, "topic", fit=ax is not None)
    return frame


def _lines_of(past: History) -> list[LaneLine]:
    """List the present observations that came in the listed versions."""
    graph = past.graph
    blamed = past.blame().query("kind == 'observation'")
    listed = set(zip(blamed["entity"], blamed["text"], strict=True))
    # An old version may reveal a secret, which must be masked before labels split it into words.
    labels = relabelled(topics_of(graph), graph.masked_by(past.mask))
    known = Chronology(graph, log=past.arrivals)
    return [
        LaneLine(labels[fact.entity], order, learned, "history" if basis == "log" else basis)
        for fact, (order, learned, basis) in zip(known.facts, known.stamps, strict=True)
        if tuple(fact) in listed
    ]


def _draw_versions(entries: list[Entry], growth: Axes, churn: Axes) -> None:
    """Give each version one step, so that those of one busy hour can be told apart."""
    steps = np.arange(len(entries))
    lines = {"observations": "-", "relations": "--", "entities": ":"}
    mainline = np.array([entry.mainline for entry in entries], dtype=bool)
    marker, ring = ("o", 14) if len(entries) <= _MARKED_UP_TO else ("", 4)
    for (kind, line), colour in zip(lines.items(), ("#0072b2", "#e69f00", "#332288"), strict=True):
        sizes = _column(entries, kind)
        style: dict[str, Any] = {"ls": line, "marker": marker, "ms": 4, "c": colour, "label": kind}
        growth.plot(steps[mainline], sizes[mainline], drawstyle="steps-post", **style)
        # One line through every branch would zigzag, and show losses that never happened.
        growth.scatter(steps[~mainline], sizes[~mainline], s=ring, fc="none", ec=colour, lw=0.8)
    if not mainline.all():
        growth.scatter([], [], s=14, fc="none", ec=styles.MUTED, lw=0.8, label="on a branch")
    growth.set_ylim(bottom=0)
    growth.tick_params(labelbottom=False)
    count_axis(growth.yaxis, "stored", most_ticks=5)

    added, removed = (
        np.sum([_column(entries, f"{kind}_{change}") for kind in lines], axis=0)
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
    _scale_changes(churn, np.nan_to_num([*added, *removed]))

    most = np.clip(size_in_points(churn)[0] // _POINTS_FOR_A_TICK, 2, _MOST_TICKS)
    ticks = np.unique(np.linspace(0, steps[-1], int(most)).round().astype(int))
    churn.set_xticks(ticks, _tick_labels(entries, ticks.tolist()), fontsize=8)
    churn.set_xlabel("one step for each version", color=styles.MUTED, fontsize=9)
    for part in (growth, churn):
        side_legend(part, fontsize=9)


def _scale_changes(churn: Axes, sizes: Floats) -> None:
    """Use a log scale if a few huge changes would flatten the usual ones."""
    largest = max(sizes.max(), 1)
    if sizes.any() and largest > _FLATTENS * np.median(sizes[sizes > 0]):
        churn.set_yscale("symlog", linthresh=1, linscale=0.3)
        count_axis(churn.yaxis, "facts, log scale")
        powers = 10 ** np.arange(int(np.log10(largest)), 0, -2)
        churn.set_yticks([*-powers, 0, *powers[::-1]])
        churn.minorticks_off()
        churn.set_ylim(-largest * 8, largest * 8)
    else:
        count_axis(churn.yaxis, "facts", most_ticks=6)
        churn.use_sticky_edges = False
        churn.margins(y=0.2)


def _tick_labels(entries: list[Entry], ticks: list[int]) -> list[str]:
    """Give the day, and then the time and the version's number if ticks would be alike."""
    dates = [entries[i].date for i in ticks]
    for form in "%Y-%m-%d", "%Y-%m-%d\n%H:%M":
        labels = [format(date, form) if date else "no date" for date in dates]
        if len(set(labels)) == len(labels):
            return labels
    return [f"version {i + 1:,}\n{label}" for i, label in zip(ticks, labels, strict=True)]


def _column(entries: list[Entry], name: str) -> Floats:
    return np.array([getattr(entry, name) for entry in entries], dtype=float)
