"""A scorecard, with a column for each server: verdicts above, and numbers as bars below."""

import textwrap

from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from memkit.evaluation.card import UNITS, Row, Scorecard, headings_of, key_of, lines_of, record_of
from memkit.text.wording import shorten
from memkit.viz import fonts, styles
from memkit.viz.charts import chart_axes
from memkit.viz.figures import outcome_chart

# In rows. A gap sets the checks, durability and the numbers apart.
_GAP, _BAR = 0.45, 0.88
# In columns. The rest of a cell is for its number.
_BAR_WIDTH = 0.5


def draw_scorecard(card: Scorecard, ax: Axes | None) -> Axes:
    lines = lines_of(card)
    headings = outcome_chart.headings_for(headings_of(card), [""] * len(card.targets))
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
                outcome_chart.draw_cell(ax, x, y, row.outcome)
    ax.set_xticks(range(len(headings)), headings, **fonts.literal(8.5))
    ax.set_yticks(places, [shorten(line.measure, 40) for line in lines], **fonts.literal(9))
    ax.set(xlim=(-0.5, len(headings) - 0.5), ylim=(max(places, default=0) + 0.5, -0.5))
    ax.tick_params(length=0, labeltop=True, labelbottom=False)
    ax.spines[["left", "bottom"]].set_visible(False)
    ax.set_xlabel(key, color=styles.MUTED, loc="left", **fonts.literal(8.5))
    return ax


def _bar(ax: Axes, x: int, y: float, row: Row, scale: float) -> None:
    value, low, high = (_BAR_WIDTH * (n or 0) / scale for n in (row.value, row.low, row.high))
    left, top = x - 0.47, y - _BAR / 2
    colour = styles.OTHER if row.measure in UNITS else styles.PALETTE[0]
    ax.add_patch(Rectangle((left, top), _BAR_WIDTH, _BAR, facecolor=styles.GRID))
    fill = styles.tint(colour, 0.2 if row.outcome == "partial" else 0.65)
    ax.add_patch(Rectangle((left, top), value, _BAR, facecolor=fill))
    ax.hlines(y, left + low, left + high, color=styles.INK, linewidth=1.2)
    place = left + _BAR_WIDTH + 0.03
    ax.text(place, y, row.worded(interval=False), va="center", size=8.5, color=styles.INK)
