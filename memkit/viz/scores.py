"""The outcomes of checks or probes, with a column for each server."""

import math
import textwrap
from collections.abc import Mapping, Sequence

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from memkit.evaluation.measures import Estimate
from memkit.evaluation.probes import ProbeReport, launch_probed
from memkit.evaluation.recall_table import Means, means_of
from memkit.evaluation.report import Report, launch_in, rows_of, short_name
from memkit.evaluation.sandbox import distinct
from memkit.evaluation.scorecard import (
    UNITS,
    Measurement,
    Scorecard,
    headings_of,
    key_of,
    lines_of,
    record_of,
)
from memkit.text.wording import count, shorten
from memkit.viz import fonts, styles
from memkit.viz.charts import chart_axes, count_axis

#: By check: its outcome, and whether its output is identical to a record's.
Column = Mapping[str, tuple[str, bool]]

_COLOURS = {"pass": styles.PALETTE[0], "fail": styles.BAD, "error": styles.CHANGED}
_LINE, _LONGEST_HEADING = 16, 64


def draw_reports(reports: Sequence[Report], ax: Axes | None) -> Axes:
    columns = [{r.id: (r.outcome, r.matches_record) for r in rows_of(each)} for each in reports]
    notes = []
    if any(same for column in columns for _, same in column.values()):
        notes.append("Solid, with =: the output is identical to the record.")
    if any(report.is_model for report in reports):
        notes.append("A model is memkit acting as that release, not the release itself.")
    headings = headings_for([*map(short_name, reports)], [*map(launch_in, reports)])
    return _draw("Checks, by server", headings, columns, notes, ax)


def draw_probes(reports: Sequence[ProbeReport], ax: Axes | None) -> Axes:
    columns = [{c["id"]: (c["outcome"], False) for c in r.to_dict()["checks"]} for r in reports]
    notes = []
    if any(report.is_model for report in reports):
        notes.append("memkit serve writes in its own way, and says nothing of any release.")
    headings = headings_for([report.target for report in reports], [*map(launch_probed, reports)])
    return _draw("Probes, by server", headings, columns, notes, ax)


def headings_for(names: list[str], launches: list[str]) -> list[str]:
    # Names are cut first, so that what tells two of them apart is never cut.
    labels = distinct([shorten(name, _LONGEST_HEADING) for name in names], launches)
    return [_wrapped(shorten(label, 400)) for label in labels]


def _wrapped(label: str) -> str:
    lines = label.replace("model of ", "model of\n", 1).replace(" with --", "\n--", 1).split("\n")
    return "\n".join(textwrap.fill(line, _LINE) for line in lines)


def _draw(
    title: str, headings: list[str], columns: Sequence[Column], notes: list[str], ax: Axes | None
) -> Axes:
    ids = list(dict.fromkeys(check for column in columns for check in column))
    lines = max(heading.count("\n") for heading in headings) + len(notes)
    size = max(6.2, 2.2 + 1.15 * len(columns)), 1.2 + 0.15 * lines + 0.33 * len(ids)
    ax = chart_axes(ax, title, size)
    for x, column in enumerate(columns):
        for check, (outcome, identical) in column.items():
            draw_cell(ax, x, ids.index(check), outcome, identical)
    ax.set_xticks(range(len(columns)), headings, **fonts.literal(8.5))
    names = distinct([shorten(check, 36) for check in ids], [""] * len(ids))
    ax.set_yticks(range(len(ids)), names, **fonts.literal(9))
    ax.set(xlim=(-0.5, len(columns) - 0.5), ylim=(len(ids) - 0.5, -0.5))
    ax.tick_params(length=0, labeltop=True, labelbottom=False)
    ax.spines[["left", "bottom"]].set_visible(False)
    if any(outcome == "skipped" for column in columns for outcome, _ in column.values()):
        notes = [*notes, "Skipped: not tested, so neither a pass nor a failure."]
    ax.set_xlabel("\n".join(notes), color=styles.MUTED, fontsize=8.5, loc="right")
    return ax


def draw_cell(ax: Axes, x: int, y: float, outcome: str, identical: bool = False) -> None:
    cell = Rectangle((x - 0.47, y - 0.44), 0.94, 0.88)
    if outcome in _COLOURS:
        fill = styles.tint(_COLOURS[outcome], 1 if identical else 0.3)
        cell.set_facecolor(fill)
        ink = styles.ink_on(fill)
    else:
        cell.set(facecolor="none", edgecolor=styles.OTHER, linestyle=":")
        ink = styles.MUTED
    ax.add_patch(cell)
    word = outcome.upper() if outcome in ("fail", "error") else outcome
    ax.text(x, y, f"{word} =" if identical else word, ha="center", va="center", size=8.5, color=ink)


# A scorecard, with a column for each server: verdicts above, and numbers as bars below.

# In rows. A gap sets the checks, durability and the numbers apart.
_GAP, _BAR = 0.45, 0.88
# In columns. The rest of a cell is for its number.
_BAR_WIDTH = 0.5


def draw_scorecard(card: Scorecard, ax: Axes | None) -> Axes:
    lines = lines_of(card)
    headings = headings_for(headings_of(card), [""] * len(card.targets))
    width = max(6.2, 2.2 + 1.2 * len(headings))
    key = textwrap.fill(shorten(key_of(card), 600), int(15 * (width - 2.2)))
    depth = max(heading.count("\n") for heading in headings) + key.count("\n")
    title = f"Memory servers side by side, {shorten(record_of(card).tested_on)}"
    ax = chart_axes(ax, title, (width, 1.2 + 0.15 * depth + 0.27 * len(lines)))
    parts = [line.measure.rpartition(":")[0] for line in lines]
    places = [n + _GAP * (len(set(parts[: n + 1])) - 1) for n in range(len(lines))]
    for y, line in zip(places, lines, strict=True):
        for x, row in enumerate(line.rows):
            if row.is_number:
                _bar(ax, x, y, row, line.scale)
            else:
                draw_cell(ax, x, y, row.outcome)
    ax.set_xticks(range(len(headings)), headings, **fonts.literal(8.5))
    ax.set_yticks(places, [shorten(line.measure, 40) for line in lines], **fonts.literal(9))
    ax.set(xlim=(-0.5, len(headings) - 0.5), ylim=(max(places, default=0) + 0.5, -0.5))
    ax.tick_params(length=0, labeltop=True, labelbottom=False)
    ax.spines[["left", "bottom"]].set_visible(False)
    ax.set_xlabel(key, color=styles.MUTED, loc="left", **fonts.literal(8.5))
    return ax


def _bar(ax: Axes, x: int, y: float, row: Measurement, scale: float) -> None:
    value, low, high = (_BAR_WIDTH * (n or 0) / scale for n in (row.value, row.low, row.high))
    left, top = x - 0.47, y - _BAR / 2
    colour = styles.OTHER if row.measure in UNITS else styles.PALETTE[0]
    ax.add_patch(Rectangle((left, top), _BAR_WIDTH, _BAR, facecolor=styles.GRID))
    fill = styles.tint(colour, 0.2 if row.outcome == "partial" else 0.65)
    ax.add_patch(Rectangle((left, top), value, _BAR, facecolor=fill))
    ax.hlines(y, left + low, left + high, color=styles.INK, linewidth=1.2)
    place = left + _BAR_WIDTH + 0.03
    ax.text(place, y, row.worded(interval=False), va="center", size=8.5, color=styles.INK)


# The means of `recall`, with their intervals.

_PANEL_GAP = 0.05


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
    step = (1 + _PANEL_GAP) / (len(shares) + 1)
    panels = [
        chart_axes(frame.inset_axes((n * step, 0, step - _PANEL_GAP, 1)))
        for n in range(len(shares) + 1)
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
