"""Pictures of measurements: reports and scorecards as a grid, and the means of `recall` as bars."""

import math
import textwrap
from collections.abc import Sequence

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from memkit.evaluation.measures import UNITS, Measurement, Tabulated, Tested, distinct, side_by_side
from memkit.evaluation.recall_table import means_of
from memkit.text.wording import shorten
from memkit.viz import fonts, styles
from memkit.viz.charts import chart_axes, count_axis

_COLOURS = {"pass": styles.PALETTE[0], "fail": styles.BAD, "error": styles.CHANGED}
_SKIPPED = "Skipped: not tested, so neither a pass nor a failure."
# A grid counts in lines and columns. The rest of a bar's cell is for its number.
_CELL_WIDTH, _CELL_HEIGHT, _BAR_WIDTH, _GROUP_GAP = 0.94, 0.88, 0.5, 0.45
_PANEL_GAP = 0.05


def draw_reports(results: Sequence[Tabulated], ax: Axes | None) -> Axes:
    """Draw a column for each server, with verdicts as coloured cells and numbers as bars."""
    grid = side_by_side(*results)
    lines, headings = grid.lines, _headings(grid.columns)
    has_skips = any(row.outcome == "skipped" for column in grid.columns for row in column.rows)
    width = max(6.2, 2.2 + 1.2 * len(headings))
    key = "\n".join(
        textwrap.fill(shorten(sentence, 600), int(17 * (width - 2.2)))
        for sentence in [*grid.key, *([_SKIPPED] if has_skips else [])]
    )
    depth = max((heading.count("\n") for heading in headings), default=0) + key.count("\n")
    ax = chart_axes(ax, shorten(grid.title), (width, 1.3 + 0.15 * depth + 0.29 * len(lines)))
    # A gap sets apart the measures of each prefix, such as "check: ".
    groups = [measure.rpartition(": ")[0] for measure in lines]
    places = [n + _GROUP_GAP * (len(set(groups[: n + 1])) - 1) for n in range(len(lines))]
    for x, column in enumerate(grid.columns):
        for y, (measure, rows) in zip(places, lines.items(), strict=True):
            if (row := rows[x]) and row.is_number:
                _draw_number(ax, x, y, row, grid.scale(measure))
            elif row:
                _draw_verdict(ax, x, y, row.outcome, measure in column.identical)
    ax.set_xticks(range(len(headings)), headings, **fonts.literal(8.5))
    ax.set_yticks(places, distinct([shorten(measure, 40) for measure in lines]), **fonts.literal(9))
    ax.set(xlim=(-0.5, len(headings) - 0.5), ylim=(max(places, default=0) + 0.5, -0.5))
    ax.tick_params(length=0, labeltop=True, labelbottom=False)
    ax.spines[["left", "bottom"]].set_visible(False)
    ax.set_xlabel(key, color=styles.MUTED, loc="left", **fonts.literal(8.5))
    return ax


def draw_recall(scores: pd.DataFrame, ax: Axes | None) -> Axes:
    """Draw a bar for each method, in a panel for each measure."""
    grid = means_of(scores)
    lines = {measure: [row for row in rows if row] for measure, rows in grid.lines.items()}
    measured = [measure for measure, rows in lines.items() if any(row.is_number for row in rows)]
    shares = {"recall": lines["recall"]}
    if "expected first" in measured:
        shares["expected before forbidden"] = lines["expected first"]
    elif "forbidden came" in measured:
        shares["forbidden text came"] = lines["forbidden came"]
    size = 8.5, 1.2 + 0.46 * len(grid.columns)
    frame = chart_axes(ax, f"{grid.title}, with 95% intervals", size)
    frame.set_axis_off()
    step = (1 + _PANEL_GAP) / (len(shares) + 1)
    *panels, costs = (
        chart_axes(frame.inset_axes((n * step, 0, step - _PANEL_GAP, 1)))
        for n in range(len(shares) + 1)
    )
    for panel, (label, rows) in zip(panels, shares.items(), strict=True):
        _draw_bars(panel, rows)
        panel.set(xlim=(0, 1.1 + 0.08 * len(shares)), xticks=[0, 0.5, 1])
        panel.set_xlabel(label, color=styles.MUTED, fontsize=9)
        panel.grid(axis="x", color=styles.GRID)
    _draw_bars(costs, lines["tokens a question"])
    costs.set_xlim(0, 1.35 * max(1, grid.scale("tokens a question")))
    count_axis(costs.xaxis, "tokens for each question", 3)
    labels = [_method_label(method) for method in grid.columns]
    panels[0].set_yticks(range(len(labels)), labels, **fonts.literal(9))
    return frame


def _headings(columns: list[Tested]) -> list[str]:
    # Names are cut first, so that what tells two of them apart is never cut.
    names = [shorten(column.heading, 64) for column in columns]
    headings = []
    for label in distinct(names, [column.launch for column in columns]):
        broken = shorten(label, 400).replace("model of ", "model of\n", 1)
        lines = broken.replace(" with --", "\n--", 1).split("\n")
        headings.append("\n".join(textwrap.fill(line, 16) for line in lines))
    return headings


def _draw_verdict(ax: Axes, x: int, y: float, outcome: str, is_identical: bool) -> None:
    cell = Rectangle((x - _CELL_WIDTH / 2, y - _CELL_HEIGHT / 2), _CELL_WIDTH, _CELL_HEIGHT)
    if outcome in _COLOURS:
        fill = styles.tint(_COLOURS[outcome], 1 if is_identical else 0.3)
        cell.set_facecolor(fill)
        ink = styles.ink_on(fill)
    else:
        cell.set(facecolor="none", edgecolor=styles.OTHER, linestyle=":")
        ink = styles.MUTED
    ax.add_patch(cell)
    word = outcome.upper() if outcome in ("fail", "error") else outcome
    text = f"{word} =" if is_identical else word
    ax.text(x, y, text, ha="center", va="center", size=8.5, color=ink)


def _draw_number(ax: Axes, x: int, y: float, row: Measurement, scale: float) -> None:
    value, low, high = (_BAR_WIDTH * (n or 0) / scale for n in (row.value, row.low, row.high))
    left, top = x - _CELL_WIDTH / 2, y - _CELL_HEIGHT / 2
    colour = styles.OTHER if row.measure in UNITS else styles.PALETTE[0]
    fill = styles.tint(colour, 0.2 if row.outcome == "partial" else 0.65)
    ax.add_patch(Rectangle((left, top), _BAR_WIDTH, _CELL_HEIGHT, facecolor=styles.GRID))
    ax.add_patch(Rectangle((left, top), value, _CELL_HEIGHT, facecolor=fill))
    ax.hlines(y, left + low, left + high, color=styles.INK, linewidth=1.2)
    place = left + _BAR_WIDTH + 0.03
    ax.text(place, y, row.worded(interval=False), va="center", size=8.5, color=styles.INK)


def _draw_bars(ax: Axes, rows: list[Measurement]) -> None:
    def numbers(field: str) -> list[float]:
        return [math.nan if (n := getattr(row, field)) is None else n for row in rows]

    places = range(len(rows))
    baselines = "exact", "best word"
    colours = [styles.OTHER if row.target in baselines else styles.PALETTE[0] for row in rows]
    ax.barh(places, numbers("value"), height=0.62, color=colours)
    ax.hlines(places, numbers("low"), numbers("high"), color=styles.INK, linewidth=1.2)
    for y, row in enumerate(rows):
        text = row.worded(interval=False) if row.is_number else "not scored"
        ink = styles.INK if row.is_number else styles.MUTED
        end = row.reach, y
        ax.annotate(text, end, (4, 0), textcoords="offset points", va="center", size=9, color=ink)
    ax.set(ylim=(len(rows) - 0.5, -0.5), yticks=[])


def _method_label(method: Tested) -> str:
    label = textwrap.fill(shorten(method.heading, 96), 26)
    unscored = [row.note for row in method.rows if row.is_number and row.note]
    return f"{label}\n({unscored[0]} not scored)" if unscored else label
