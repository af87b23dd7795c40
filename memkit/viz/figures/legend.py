"""The legend of a figure: the roles that occur, then the categories or a colour bar."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.lines import Line2D

from memkit.viz import styles
from memkit.viz.appearance import COLOUR_MAP, Appearance, Scale
from memkit.viz.figures import fonts
from memkit.viz.layout.geometry import Point
from memkit.viz.scene import Scene

_LEGEND_SIZE = 9.0
_ROW_HEIGHT = 14.0
_BAR_WIDTH, _BAR_HEIGHT, _BAR_BAND = 200.0, 8.0, 46.0
_MARKERS = {"box": "s", "pill": "o", "hexagon": "H"}


class Legend(NamedTuple):
    entries: list[Line2D]
    columns: int
    colour_bar: Scale | None

    @property
    def height(self) -> float:
        rows = math.ceil(len(self.entries) / self.columns)
        return rows * _ROW_HEIGHT + 8 + (_BAR_BAND if self.colour_bar else 0)


def plan_legend(
    scenes: Sequence[Scene], appearance: Appearance, room: float, compact: bool
) -> Legend:
    """Choose the entries, and the number of columns that fits in `room`."""

    def worded(meaning: str) -> str:
        return meaning.partition(":")[0].removesuffix(" relation") if compact else meaning

    nodes = [item for scene in scenes for item in scene.nodes.items()]
    roles = {node.role for _, node in nodes}
    edge_roles = {role for scene in scenes for role in scene.edges.values()}
    entries = [
        _swatch(worded(style.meaning), style, style.colour or styles.MUTED)
        for role, style in styles.NODES.items()
        if style.meaning and role in roles
    ]
    for role, line in styles.EDGES.items():
        if line.meaning and role in edge_roles:
            label = worded(line.meaning)
            dashes = (0, line.dashes) if line.dashes else "-"
            entries.append(
                Line2D([], [], c=line.colour, lw=line.line_width, ls=dashes, label=label)
            )
    swatch = styles.NODES["entity" if "entity" in roles else "hit"]
    coloured = [name for name, node in nodes if not styles.NODES[node.role].colour]
    entries += [_swatch(label, swatch, colour) for label, colour in appearance.legend(coloured)]

    widths = [
        fonts.width_of(str(entry.get_label()), _LEGEND_SIZE) + 3 * _LEGEND_SIZE for entry in entries
    ]
    choices = (math.ceil(len(entries) / rows) for rows in range(1, len(entries) + 1))
    columns = next((number for number in choices if _columns_width(widths, number) <= room), 1)
    return Legend(entries, columns, appearance.colour_scale)


def draw_legend(ax: Axes, legend: Legend, top_centre: Point, scale: float) -> None:
    if legend.colour_bar:
        _draw_colour_bar(ax, legend.colour_bar, top_centre, scale)
        top_centre = top_centre[0], top_centre[1] + _BAR_BAND
    if not legend.entries:
        return
    for entry in legend.entries:
        entry.set_markeredgewidth(entry.get_markeredgewidth() * scale)
    # Labels are set afterwards: matplotlib drops one that starts with an underscore.
    box = ax.legend(
        legend.entries,
        ["-"] * len(legend.entries),
        loc="upper center",
        bbox_to_anchor=top_centre,
        bbox_transform=ax.transData,
        ncols=legend.columns,
        frameon=False,
        fontsize=_LEGEND_SIZE * scale,
        markerscale=scale,
        columnspacing=1,
        handlelength=1.5,
        handletextpad=0.5,
        labelspacing=0.4,
        borderaxespad=0,
        borderpad=0.2,
    )
    for text, entry in zip(box.get_texts(), legend.entries, strict=True):
        text.set(text=entry.get_label(), color=styles.INK, **fonts.literal(_LEGEND_SIZE * scale))


def _draw_colour_bar(ax: Axes, numbers: Scale, top_centre: Point, scale: float) -> None:
    x, y = top_centre
    box = x - _BAR_WIDTH / 2, y + 4, _BAR_WIDTH, _BAR_HEIGHT
    bar_axes = ax.inset_axes(box, transform=ax.transData)
    shades = ScalarMappable(Normalize(numbers.low, numbers.high), COLOUR_MAP)
    bar = ax.figure.colorbar(shades, cax=bar_axes, orientation="horizontal", format="{x:,.6g}")
    bar.set_label(
        numbers.title, color=styles.INK, labelpad=2, **fonts.literal(_LEGEND_SIZE * scale)
    )
    bar_axes.locator_params(nbins=4)
    bar_axes.tick_params(labelsize=_LEGEND_SIZE * scale, length=2, pad=2, labelcolor=styles.INK)


def _columns_width(widths: list[float], columns: int) -> float:
    """matplotlib fills columns top to bottom, the longer ones first."""
    short, longer = divmod(len(widths), columns)
    starts = [column * short + min(column, longer) for column in range(columns + 1)]
    return sum(max(widths[starts[i] : starts[i + 1]]) for i in range(columns))


def _swatch(label: str, style: styles.NodeStyle, colour: str) -> Line2D:
    return Line2D(
        [],
        [],
        label=label,
        linestyle="",
        marker=_MARKERS[style.shape],
        markersize=9,
        markerfacecolor=styles.tint(colour, style.fill),
        markeredgecolor=colour,
        markeredgewidth=style.line_width,
    )
