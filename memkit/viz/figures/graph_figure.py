"""Composing a figure: title, caption, one panel or two, and the legend."""

from collections.abc import Mapping, Sequence

import matplotlib.pyplot as plt
from matplotlib.axes import Axes

from memkit.text.words import shorten
from memkit.viz import styles
from memkit.viz.figures import fonts, legend
from memkit.viz.figures.painter import Painter
from memkit.viz.figures.placement import prepare
from memkit.viz.scene import Scene

_POINTS_PER_INCH = 72
_TITLE_SIZE, _CAPTION_SIZE = 13.0, 9.0
_TITLE_BAND, _CAPTION_LINE, _EDGE = 32.0, 14.0, 14.0
_NARROWEST = 420.0


def draw(
    panels: Sequence[Scene],
    ax: Axes | None,
    pos: Mapping[str, Sequence[float]] | None = None,
    relation_labels: bool | None = None,
    seed: int = 0,
    when_empty: str = "Nothing to draw.",
) -> Axes:
    """Several panels share their positions; they must hold the same nodes and edges."""
    first = panels[0]
    if not first.nodes:
        return message(first.title, when_empty, ax)
    aspect = 1.7 if ax is None else _size_of(ax)[0] / _size_of(ax)[1]
    placement = prepare(first, pos, relation_labels, aspect / len(panels), seed)
    panels = [_as_drawn(panel, placement.scene) for panel in panels]
    colours = _colours(panels)

    captions = [[panel.caption, *filter(None, [" ".join(placement.omissions)])] for panel in panels]
    left, top, right, bottom = placement.bounds
    widest_caption = max(fonts.width_of(line, _CAPTION_SIZE) for c in captions for line in c)
    panel_width = max(right - left, widest_caption) + 2 * _EDGE
    title_width = fonts.width_of(shorten(first.title), _TITLE_SIZE) + 2 * _EDGE
    width = max(panel_width * len(panels), title_width, _NARROWEST)
    header = len(captions[0]) * _CAPTION_LINE + 10
    key = legend.plan(panels, colours, width - 2 * _EDGE)
    height = header + bottom - top + key.height + _EDGE

    ax, scale = _canvas(ax, width, height, first.title)
    for index, (panel, caption) in enumerate(zip(panels, captions, strict=True)):
        middle = width * (index + 0.5) / len(panels)
        for row, line in enumerate(caption):
            place = middle, (row + 0.5) * _CAPTION_LINE
            Painter(ax, scale).text(place, line, _CAPTION_SIZE, styles.MUTED)
        Painter(ax, scale, (middle - (left + right) / 2, header - top)).panel(
            placement, panel, colours
        )
        if index:
            divider = [width * index / len(panels)] * 2, [0, header + bottom - top]
            ax.plot(*divider, color=styles.FAINT, lw=0.6 * scale)
    legend.draw(ax, key, (width / 2, header + bottom - top + 6), scale)
    return ax


def message(title: str, text: str, ax: Axes | None) -> Axes:
    widths = fonts.width_of(text, 10), fonts.width_of(shorten(title), _TITLE_SIZE)
    width = max(*widths, _NARROWEST) + 2 * _EDGE
    ax, scale = _canvas(ax, width, 70, title)
    Painter(ax, scale).text((width / 2, 30), text, 10, styles.MUTED)
    return ax


def _colours(panels: Sequence[Scene]) -> dict[str, str]:
    nodes = [n for panel in panels for n in panel.nodes.values() if not styles.NODES[n.role].colour]
    # Hits count twice, so that their types are the last to go grey.
    nodes += [node for node in nodes if node.role == "hit"]
    return styles.type_colours(node.entity_type or "" for node in nodes)


def _as_drawn(panel: Scene, drawn: Scene) -> Scene:
    nodes = {name: panel.nodes[name] for name in drawn.nodes}
    return Scene(panel.title, panel.caption, nodes, {e: panel.edges[e] for e in drawn.edges})


def _canvas(ax: Axes | None, width: float, height: float, title: str) -> tuple[Axes, float]:
    """Axes that show this many units, and the points on paper that one unit takes."""
    if ax is None:
        inches = width / _POINTS_PER_INCH, (height + _TITLE_BAND) / _POINTS_PER_INCH
        figure = plt.figure(figsize=inches, facecolor="white", layout="none")
        ax = figure.add_axes((0, 0, 1, height / (height + _TITLE_BAND)))
    room_x, room_y = _size_of(ax)
    scale = min(room_x / width, room_y / height, 1.5)
    spare_x, spare_y = (room_x / scale - width) / 2, (room_y / scale - height) / 2
    ax.set(xlim=(-spare_x, width + spare_x), ylim=(height + spare_y, -spare_y))
    ax.set_axis_off()
    title_size = min(_TITLE_SIZE, _TITLE_SIZE * room_x / fonts.width_of(shorten(title) + " ", 13))
    ax.set_title(shorten(title), color=styles.INK, pad=6, **fonts.literal(title_size))
    return ax, scale


def _size_of(ax: Axes) -> tuple[float, float]:
    to_points = _POINTS_PER_INCH / ax.figure.dpi
    return ax.bbox.width * to_points, ax.bbox.height * to_points
