"""Composing a figure: title, caption, one panel or two, and the legend."""
from __future__ import annotations

import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import matplotlib.pyplot as plt
from matplotlib.axes import Axes

from memkit.errors import MemkitWarning, UsageError
from memkit.text.wording import count
from memkit.viz import styles
from memkit.viz.figures import fonts, legend
from memkit.viz.figures.painter import Painter
from memkit.viz.figures.placement import (
    NAME_SIZE,
    Detail,
    Options,
    Placement,
    ever_less_detail,
    place,
)
from memkit.viz.layout.geometry import NoRoom, Point
from memkit.viz.scene import Scene

_POINTS_PER_INCH = 72
# A notebook shows a figure about 850 px wide. At this width its smallest text is then 8.5 px.
_WIDEST, _NARROWEST = 800.0, 420.0
_TITLE_SIZE, _CAPTION_SIZE = 13.0, 9.0
_TITLE_BAND, _CAPTION_LINE, _EDGE = 32.0, 13.0, 14.0
# In the caller's axes, names shrink through these sizes before any is left out.
_FONT_SIZES = (9.0, 8.0, 7.0, 6.0)
# Axes narrower than this, such as a column of a paper, get a short legend and no summary caption.
_COMPACT_BELOW = 400.0
_SIDE_BY_SIDE_UP_TO = 20
# A figure of more points than this does not fit in a laptop's notebook without scrolling.
_TALL_ABOVE = 560.0


class _Page(NamedTuple):
    """A figure's parts, measured."""

    panels: list[Scene]
    placement: Placement
    captions: list[list[str]]
    key: legend.Legend
    columns: int
    width: float

    @property
    def header(self) -> float:
        return max(map(len, self.captions)) * _CAPTION_LINE + 6

    @property
    def panel_height(self) -> float:
        _, top, _, bottom = self.placement.bounds
        return self.header + bottom - top + 6

    @property
    def height(self) -> float:
        return self.panel_height * len(self.panels) / self.columns + self.key.height + 4


def draw(
    panels: Sequence[Scene], ax: Axes | None, options: Options, title: str, font_size: float | None
) -> Axes:
    """Draw scenes as panels. They share one layout, so they must have the same nodes and edges."""
    if ax is None:
        scale = (font_size or NAME_SIZE) / NAME_SIZE
        columns = len(panels) if len(panels[0].nodes) <= _SIDE_BY_SIDE_UP_TO else 1
        page = _compose(panels, options, (_WIDEST / scale, math.inf), columns, Detail(), False)
        band = _TITLE_BAND * scale if title else 0
        ax = _new_axes(page.width * scale, page.height * scale, band)
    else:
        _take_whole_figure(ax, bool(title))
        page = _compose_to_fit(panels, options, _size_of(ax), font_size)
    # Without a font size, a small drawing may grow to fill the caller's axes.
    scale = _frame(ax, page.width, page.height, (font_size or 1.5 * NAME_SIZE) / NAME_SIZE)
    _set_title(ax, title, min(scale, 1) if font_size is None else scale)
    _paint(ax, page, options, scale)
    fonts.replace_missing_glyphs(ax)
    if options.relation_labels and (unplaced := page.placement.unplaced_labels):
        message = f"There was no room for {count(unplaced, 'relation label')}. Draw fewer nodes."
        warnings.warn(message, MemkitWarning, stacklevel=3)
    return ax


def message(title: str, text: str, ax: Axes | None) -> Axes:
    """Draw a sentence in place of a picture."""
    width = max(fonts.width_of(text, 10) + 2 * _EDGE, _NARROWEST)
    ax = ax or _new_axes(width, 70, _TITLE_BAND)
    scale = _frame(ax, width, 70, 1)
    _set_title(ax, title, 1)
    Painter(ax, scale).text((width / 2, 30), text, 10, styles.MUTED)
    fonts.replace_missing_glyphs(ax)
    return ax


def _compose_to_fit(
    panels: Sequence[Scene], options: Options, room: Point, font_size: float | None
) -> _Page:
    columns = len(panels) if room[0] >= room[1] else 1
    for size, detail in _attempts(panels[0], font_size):
        units = room[0] * NAME_SIZE / size, room[1] * NAME_SIZE / size
        with suppress(NoRoom):
            return _compose(panels, options, units, columns, detail, room[0] < _COMPACT_BELOW)
    raise UsageError(
        f"Axes of {room[0] / _POINTS_PER_INCH:.1f} by {room[1] / _POINTS_PER_INCH:.1f} inches have "
        "no room for this picture. Make them larger, or lower font_size."
    )


def _attempts(scene: Scene, font_size: float | None) -> Iterator[tuple[float, Detail]]:
    sizes = [font_size] if font_size else _FONT_SIZES
    for detail in (Detail(), Detail(relation_labels=False)):
        yield from ((size, detail) for size in sizes)
    yield from ((sizes[-1], detail) for detail in ever_less_detail(scene))


def _compose(
    panels: Sequence[Scene],
    options: Options,
    room: Point,
    columns: int,
    detail: Detail,
    compact: bool,
) -> _Page:
    edge = 2 if compact else _EDGE
    panel_width = room[0] / columns - 2 * edge
    note = options.appearance.size_caption()

    def captions(omissions: str, width: float) -> list[list[str]]:
        own = [panel.caption if len(panels) > 1 or not compact else "" for panel in panels]
        parts = ([text, f"{omissions} {note}"] for text in own)
        return [
            [line for p in part for line in fonts.flowed(p, _CAPTION_SIZE, width)] for part in parts
        ]

    lines = max(map(len, captions("", panel_width)))
    if detail.named is not None:
        lines += 1  # Reserve a line for the omissions, which are known only after the layout.
    key = legend.plan_legend(panels, options.appearance, room[0] - 2 * edge, compact)
    height = (room[1] - key.height - 4) * columns / len(panels) - lines * _CAPTION_LINE - 12
    if min(panel_width, height) <= 0:
        raise NoRoom
    placement = place(panels[0], options, (panel_width, height), detail)

    left, _, right, _ = placement.bounds
    widest_caption = max(fonts.width_of(panel.caption, _CAPTION_SIZE) for panel in panels)
    wanted = max((max(right - left, widest_caption) + 2 * edge) * columns, _NARROWEST)
    width = max(min(wanted, room[0]), (right - left) * columns) if math.isinf(room[1]) else room[0]
    drawn = [_as_drawn(panel, placement.scene) for panel in panels]
    key = legend.plan_legend(drawn, options.appearance, width - 2 * edge, compact)
    texts = captions(placement.omissions, width / columns - 2 * edge)
    return _Page(drawn, placement, texts, key, columns, width)


def _paint(ax: Axes, page: _Page, options: Options, scale: float) -> None:
    left, top, right, _ = page.placement.bounds
    panel_width = page.width / page.columns
    # The legend of a tall figure goes on top, where the reader starts: under a lone caption, or
    # above those of several panels.
    is_tall, is_alone = page.height * scale > _TALL_ABOVE, len(page.panels) == 1
    shift = page.key.height if is_tall else 0
    for index, (panel, caption) in enumerate(zip(page.panels, page.captions, strict=True)):
        row, column = divmod(index, page.columns)
        middle, above = panel_width * (column + 0.5), shift + page.panel_height * row
        for number, line in enumerate(caption):
            at = middle, (0 if is_alone else above) + (number + 0.5) * _CAPTION_LINE
            Painter(ax, scale).text(at, line, _CAPTION_SIZE, styles.MUTED)
        offset = middle - (left + right) / 2, above + page.header - top
        Painter(ax, scale, offset).panel(page.placement, panel, options.appearance)
        if column:
            ends = [above, above + page.panel_height]
            ax.plot([panel_width] * 2, ends, color=styles.FAINT, lw=0.6 * scale)
        elif row:
            ax.plot([0, page.width], [above - 3] * 2, color=styles.FAINT, lw=0.6 * scale)
    on_top = page.header - 2 if is_alone else 0
    key_top = on_top if is_tall else page.height - page.key.height
    legend.draw_legend(ax, page.key, (page.width / 2, key_top), scale)


def _as_drawn(panel: Scene, drawn: Scene) -> Scene:
    nodes = {name: panel.nodes[name] for name in drawn.nodes}
    return replace(panel, nodes=nodes, edges={edge: panel.edges[edge] for edge in drawn.edges})


def _new_axes(width: float, height: float, title_band: float) -> Axes:
    inches = width / _POINTS_PER_INCH, (height + title_band) / _POINTS_PER_INCH
    figure = plt.figure(figsize=inches, facecolor="white", layout="none")
    return figure.add_axes((0, 0, 1, height / (height + title_band)))


def _take_whole_figure(ax: Axes, has_title: bool) -> None:
    """A figure's only subplot has margins for ticks, which a drawing can put to better use."""
    spec = ax.get_subplotspec()
    if spec and spec.get_geometry()[:2] == (1, 1) and ax.figure.axes == [ax]:
        band = 20 * ax.figure.dpi / _POINTS_PER_INCH / ax.figure.bbox.height if has_title else 0
        ax.set_position((0, 0, 1, 1 - band))


def _frame(ax: Axes, width: float, height: float, largest_scale: float) -> float:
    """Make the axes show this many units, and return the points on paper that one unit takes."""
    room_x, room_y = _size_of(ax)
    scale = min(room_x / width, room_y / height, largest_scale)
    spare_x, spare_y = (room_x / scale - width) / 2, (room_y / scale - height) / 2
    ax.set(xlim=(-spare_x, width + spare_x), ylim=(height + spare_y, -spare_y))
    ax.set_axis_off()
    return scale


def _set_title(ax: Axes, title: str, scale: float) -> None:
    size = _TITLE_SIZE * scale
    text = fonts.fitted(title, size, _size_of(ax)[0])
    ax.set_title(text, color=styles.INK, pad=5 * scale, **fonts.literal(size))


def _size_of(ax: Axes) -> Point:
    to_points = _POINTS_PER_INCH / ax.figure.dpi
    return ax.bbox.width * to_points, ax.bbox.height * to_points
