"""A history's growth, above its churn."""

import numpy as np
from matplotlib.axes import Axes

from memkit.analysis.history import Entry, History, entries_of, headline
from memkit.viz import styles
from memkit.viz.figures.chart_axes import chart_axes, count_axis

_MOST_TICKS = 8


def draw(past: History, ax: Axes | None) -> Axes:
    entries = entries_of(past)
    steps = np.arange(len(entries))
    frame = chart_axes(ax, headline(past), (9, 5.2))
    frame.set_axis_off()
    growth = chart_axes(frame.inset_axes((0, 0.42, 1, 0.58)), "", (0, 0))
    churn = chart_axes(frame.inset_axes((0, 0, 1, 0.35), sharex=growth), "", (0, 0))

    lines = {"observations": "-", "relations": "--", "entities": ":"}
    for (kind, line), colour in zip(lines.items(), ("#0072b2", "#e69f00", "#332288"), strict=True):
        marker = "o" if len(entries) <= 30 else ""
        growth.plot(
            steps, _column(entries, kind), ls=line, marker=marker, ms=4, c=colour, label=kind
        )
    growth.set_ylim(bottom=0)
    growth.tick_params(labelbottom=False)
    count_axis(growth, "y", "stored")

    added, removed = (
        np.sum([_column(entries, f"{kind}_{change}") for kind in lines], axis=0)
        for change in ("added", "removed")
    )
    churn.bar(steps, added, color=styles.GOOD, label="added")
    churn.bar(steps, -removed, color=styles.BAD, label="removed")
    churn.axhline(0, color=styles.MUTED, lw=0.6)
    marks = {
        ("mass deletion", "v"): [i for i, e in enumerate(entries) if e.mass_deletion],
        ("damaged", "x"): [
            i for i, e in enumerate(entries) if e.state in ("damaged", "unreadable")
        ],
    }
    for (label, marker), places in marks.items():
        if places:
            heights = np.nan_to_num(added[places]) + np.nanmax([*added, *removed, 1]) * 0.15
            churn.plot(places, heights, marker, c=styles.INK, ms=6, label=label)
    count_axis(churn, "y", "facts", most_ticks=4)

    ticks = steps[:: -(-len(steps) // _MOST_TICKS)]
    churn.set_xticks(ticks, [f"{entries[i].date:%Y-%m-%d\n%H:%M}" for i in ticks], fontsize=8)
    churn.set_xlabel("one step for each version", color=styles.MUTED, fontsize=9)
    for part in (growth, churn):
        part.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=9)
    return frame


def _column(entries: list[Entry], name: str) -> np.ndarray[tuple[int], np.dtype[np.float64]]:
    return np.array([getattr(entry, name) for entry in entries], dtype=float)
