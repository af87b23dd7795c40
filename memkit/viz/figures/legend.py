"""The legend under a figure: the roles that occur, then the commonest types."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from memkit.text.words import count, shorten
from memkit.viz import styles
from memkit.viz.figures import fonts
from memkit.viz.layout.packing import Point
from memkit.viz.scene import Scene

_SIZE = 8.5
_ROW_HEIGHT = 15.0
_MARKERS = {"box": "s", "pill": "o", "hexagon": "H"}


class Legend(NamedTuple):
    entries: list[Line2D]
    columns: int
    width: float
    height: float


def plan(scenes: Sequence[Scene], colours: Mapping[str, str], room: float) -> Legend:
    nodes = [node for scene in scenes for node in scene.nodes.values()]
    roles = {node.role for node in nodes}
    edge_roles = {role for scene in scenes for role in scene.edges.values()}
    entries = [
        _swatch(style.meaning, style, style.colour or styles.MUTED)
        for role, style in styles.NODES.items()
        if style.meaning and role in roles
    ]
    for role, line in styles.EDGES.items():
        if line.meaning and role in edge_roles:
            entries.append(
                Line2D([], [], color=line.colour, lw=line.line_width, label=line.meaning)
            )
            entries[-1].set_linestyle((0, line.dashes) if line.dashes else "-")
    swatch = styles.NODES["entity" if "entity" in roles else "hit"]
    entries += [_swatch(shorten(t, 26) or "no type", swatch, c) for t, c in colours.items()]
    types = {node.entity_type for node in nodes if not styles.NODES[node.role].colour}
    if others := len(types - colours.keys()):
        entries.append(_swatch(count(others, "other type"), swatch, styles.OTHER))

    widths = [fonts.width_of(str(entry.get_label()), _SIZE) + 4.4 * _SIZE for entry in entries]
    for rows in range(1, len(entries) + 1):
        columns = -(-len(entries) // rows)
        if (width := _width(widths, columns)) <= room or columns == 1:
            return Legend(entries, columns, width, rows * _ROW_HEIGHT + 10)
    return Legend([], 0, 0, 0)


def draw(ax: Axes, legend: Legend, top_centre: Point, scale: float) -> None:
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
        fontsize=_SIZE * scale,
        markerscale=scale,
        columnspacing=1.4,
        handlelength=2,
        handletextpad=0.5,
        labelspacing=0.5,
        borderaxespad=0.5,
    )
    for text, entry in zip(box.get_texts(), legend.entries, strict=True):
        text.set(text=entry.get_label(), color=styles.INK, **fonts.literal(_SIZE * scale))


def _width(widths: list[float], columns: int) -> float:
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
