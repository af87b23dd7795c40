"""Drawing scenes with matplotlib: title, caption, one panel or two, and the legend.

A page is first composed, which only measures. In a new figure it gets the height that it needs. In
the caller's axes it is tried with smaller text, then with less detail, until it fits. Then it is
painted, in the layout's units times one scale.
"""

import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import Normalize, to_rgba
from matplotlib.lines import Line2D

from memkit.errors import MemkitWarning, UsageError
from memkit.text.wording import count
from memkit.viz import fonts, styles
from memkit.viz.geometry import Floats, NoRoom, Point, arrowhead
from memkit.viz.layout import MARGIN
from memkit.viz.placement import (
    NAME_SIZE,
    SMALL_SIZE,
    Detail,
    Options,
    Placement,
    ever_less_detail,
    place,
)
from memkit.viz.scene import Scene
from memkit.viz.styles import COLOUR_MAP, Scale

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

_PANEL_FILL, _HEADING_SIZE = "#f2f4f6", 11.0
_QUARTER = np.linspace(0, np.pi / 2, 7)

_LEGEND_SIZE = 9.0
_ROW_HEIGHT = 14.0
_BAR_WIDTH, _BAR_HEIGHT, _BAR_BAND = 200.0, 8.0, 46.0
_MARKERS = {"box": "s", "pill": "o", "hexagon": "H"}


def draw_scenes(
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
        page = _compose_to_fit(panels, options, size_in_points(ax), font_size)
    # Without a font size, a small drawing may grow to fill the caller's axes.
    scale = _frame(ax, page.width, page.height, (font_size or 1.5 * NAME_SIZE) / NAME_SIZE)
    _set_title(ax, title, min(scale, 1) if font_size is None else scale)
    _paint(ax, page, scale)
    fonts.replace_missing_glyphs(ax)
    if options.relation_labels and (unplaced := page.placement.unplaced_labels):
        message = f"There was no room for {count(unplaced, 'relation label')}. Draw fewer nodes."
        warnings.warn(message, MemkitWarning, stacklevel=3)
    return ax


def draw_message(title: str, text: str, ax: Axes | None) -> Axes:
    """Draw a sentence in place of a picture."""
    width = max(fonts.width_of(text, 10) + 2 * _EDGE, _NARROWEST)
    ax = ax or _new_axes(width, 70, _TITLE_BAND)
    scale = _frame(ax, width, 70, 1)
    _set_title(ax, title, 1)
    _Painter(ax, scale).text((width / 2, 30), text, 10, styles.MUTED)
    fonts.replace_missing_glyphs(ax)
    return ax


def size_in_points(ax: Axes) -> Point:
    to_points = _POINTS_PER_INCH / ax.figure.dpi
    return ax.bbox.width * to_points, ax.bbox.height * to_points


class _Composition(NamedTuple):
    """A figure's parts, measured."""

    panels: list[Scene]
    placement: Placement
    captions: list[list[str]]
    key: "_Legend"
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


def _compose_to_fit(
    panels: Sequence[Scene], options: Options, room: Point, font_size: float | None
) -> _Composition:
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
) -> _Composition:
    edge = 2 if compact else _EDGE
    panel_width = room[0] / columns - 2 * edge
    note = panels[0].appearance.size_caption()

    def captions(omissions: str, width: float) -> list[list[str]]:
        own = [panel.caption if len(panels) > 1 or not compact else "" for panel in panels]
        parts = ([text, f"{omissions} {note}"] for text in own)
        return [
            [line for p in part for line in fonts.flowed(p, _CAPTION_SIZE, width)] for part in parts
        ]

    lines = max(map(len, captions("", panel_width)))
    if detail.named is not None:
        lines += 1  # Reserve a line for the omissions, which are known only after the layout.
    key = _plan_legend(panels, room[0] - 2 * edge, compact)
    height = (room[1] - key.height - 4) * columns / len(panels) - lines * _CAPTION_LINE - 12
    if min(panel_width, height) <= 0:
        raise NoRoom
    placement = place(panels[0], options, (panel_width, height), detail)

    left, _, right, _ = placement.bounds
    widest_caption = max(fonts.width_of(panel.caption, _CAPTION_SIZE) for panel in panels)
    wanted = max((max(right - left, widest_caption) + 2 * edge) * columns, _NARROWEST)
    width = max(min(wanted, room[0]), (right - left) * columns) if math.isinf(room[1]) else room[0]
    drawn = [_as_drawn(panel, placement.scene) for panel in panels]
    key = _plan_legend(drawn, width - 2 * edge, compact)
    texts = captions(placement.omissions, width / columns - 2 * edge)
    return _Composition(drawn, placement, texts, key, columns, width)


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
    room_x, room_y = size_in_points(ax)
    scale = min(room_x / width, room_y / height, largest_scale)
    spare_x, spare_y = (room_x / scale - width) / 2, (room_y / scale - height) / 2
    ax.set(xlim=(-spare_x, width + spare_x), ylim=(height + spare_y, -spare_y))
    ax.set_axis_off()
    return scale


def _set_title(ax: Axes, title: str, scale: float) -> None:
    size = _TITLE_SIZE * scale
    text = fonts.fitted(title, size, size_in_points(ax)[0])
    ax.set_title(text, color=styles.INK, pad=5 * scale, **fonts.literal(size))


def _paint(ax: Axes, page: _Composition, scale: float) -> None:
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
            _Painter(ax, scale).text(at, line, _CAPTION_SIZE, styles.MUTED)
        offset = middle - (left + right) / 2, above + page.header - top
        _Painter(ax, scale, offset).panel(page.placement, panel)
        if column:
            ends = [above, above + page.panel_height]
            ax.plot([panel_width] * 2, ends, color=styles.FAINT, lw=0.6 * scale)
        elif row:
            ax.plot([0, page.width], [above - 3] * 2, color=styles.FAINT, lw=0.6 * scale)
    on_top = page.header - 2 if is_alone else 0
    key_top = on_top if is_tall else page.height - page.key.height
    _draw_legend(ax, page.key, (page.width / 2, key_top), scale)


class _Painter:
    """Draws in the layout's units, moved by `offset`. `scale` is points on paper for each unit."""

    def __init__(self, ax: Axes, scale: float, offset: Point = (0, 0)) -> None:
        self._ax, self._scale, self._offset = ax, scale, np.array(offset)

    def text(self, at: Point, text: str, size: float, colour: str, **options: Any) -> None:
        x, y = self._offset + at
        usual: dict[str, Any] = {"ha": "center", "va": "center", "zorder": 5, "linespacing": 1.15}
        self._ax.text(
            x, y, text, color=colour, **fonts.literal(size * self._scale), **(usual | options)
        )

    def panel(self, placement: Placement, scene: Scene) -> None:
        self._topics(placement)
        self._edges(placement, scene)
        self._nodes(placement, scene)
        self._shelf(placement)

    def _topics(self, placement: Placement) -> None:
        frames = []
        for panel in placement.layout.panels:
            centre = panel.left + panel.width / 2, panel.top + panel.height / 2
            frames.append(_outline("box", (panel.width, panel.height)) + centre + self._offset)
            title = fonts.fitted(panel.title, _HEADING_SIZE, panel.width - 50, bold=True)
            at, backing = (panel.left + 8, panel.top + 12), _backing(_PANEL_FILL)
            self.text(at, title, _HEADING_SIZE, styles.INK, ha="left", weight="bold", bbox=backing)
        if frames:
            self._ax.add_collection(
                PolyCollection(frames, fc=_PANEL_FILL, lw=0, zorder=0, gid="topics")
            )

    def _edges(self, placement: Placement, scene: Scene) -> None:
        for role, style in styles.EDGES.items():
            edges = [edge for edge in scene.edges if scene.edges[edge] == role]
            if not edges:
                continue
            paths = [placement.routes[edge] + self._offset for edge in edges]
            colours = [to_rgba(style.colour, 0.3 if e in placement.pale else 1) for e in edges]
            layer = 1 if role == "faded" else 2
            lines = LineCollection(
                [np.vstack([path[:-2:4], path[-2]]) for path in paths],
                colors=colours,
                linewidths=style.line_width * self._scale,
                zorder=layer,
                gid=f"edges-{role}",
            )
            lines.set_linestyle((0, style.dashes) if style.dashes else "-")
            heads = [arrowhead(path) for path in paths]
            self._ax.add_collection(lines, autolim=False)
            self._ax.add_collection(PolyCollection(heads, fc=colours, lw=0, zorder=layer), False)
        backing = _backing(_PANEL_FILL if placement.layout.panels else "white")
        for edge, (text, at) in placement.relation_labels.items():
            if scene.edges.get(edge, "faded") != "faded":
                self.text(at, text, SMALL_SIZE, styles.MUTED, bbox=backing, zorder=3)

    def _nodes(self, placement: Placement, scene: Scene) -> None:
        appearance = scene.appearance
        for role, style in styles.NODES.items():
            names = [name for name, node in scene.nodes.items() if node.role == role]
            if not names:
                continue
            # A tint would not match the colour bar.
            strength = 1 if role == "entity" and appearance.colour_scale else style.fill
            borders = [style.colour or appearance.colour_of(name) for name in names]
            fills = [styles.tint(colour, strength) for colour in borders]
            outlines = []
            for name, fill in zip(names, fills, strict=True):
                centre = placement.layout.centres[name]
                outlines.append(
                    _outline(style.shape, placement.sizes[name]) + centre + self._offset
                )
                if label := placement.names.get(name):
                    ink = styles.OTHER if role == "faded" else styles.ink_on(fill)
                    weight = "bold" if label.bold else "normal"
                    self.text(centre, label.text, label.size, ink, weight=weight)
            shapes = PolyCollection(
                outlines,
                facecolors=fills,
                edgecolors=borders,
                linewidths=style.line_width * self._scale,
                zorder=4,
                gid=f"nodes-{role}",
            )
            shapes.set_linestyle((0, (2.5, 1.5)) if style.dashed else "-")
            self._ax.add_collection(shapes, autolim=False)

    def _shelf(self, placement: Placement) -> None:
        for heading, (x, y) in placement.layout.headings:
            self.text((x + MARGIN, y + 11), heading, SMALL_SIZE, styles.MUTED, ha="left")
        top, width = placement.layout.shelf_top, placement.layout.width
        if top is None:
            return
        rule = np.array([(MARGIN, top), (width - MARGIN, top)]) + self._offset
        self._ax.add_collection(LineCollection([rule], colors=styles.FAINT, lw=0.6 * self._scale))
        self.text((MARGIN, top + 9), "Unconnected", SMALL_SIZE, styles.INK, ha="left")


def _backing(colour: str) -> dict[str, Any]:
    """A patch behind text, which keeps lines from running through it."""
    return {"fc": colour, "lw": 0, "alpha": 0.9, "boxstyle": "square,pad=0.12"}


def _outline(shape: str, size: Point) -> Floats:
    x, y = size[0] / 2, size[1] / 2
    if shape == "hexagon":
        inset = x - min(6, x / 2)
        return np.array([(x, 0), (inset, y), (-inset, y), (-x, 0), (-inset, -y), (inset, -y)])
    radius = min(x, y, 11 if shape == "pill" else 2)
    corner = np.column_stack([np.cos(_QUARTER), np.sin(_QUARTER)]) * radius + (x, y) - radius
    side = np.vstack([corner, corner[::-1] * (-1, 1)])
    return np.vstack([side, -side])


class _Legend(NamedTuple):
    """The roles that occur, then the categories or a colour bar."""

    entries: list[Line2D]
    columns: int
    colour_bar: Scale | None

    @property
    def height(self) -> float:
        rows = math.ceil(len(self.entries) / self.columns)
        return rows * _ROW_HEIGHT + 8 + (_BAR_BAND if self.colour_bar else 0)


def _plan_legend(scenes: Sequence[Scene], room: float, compact: bool) -> _Legend:
    """Choose the entries, and the number of columns that fits in `room`."""

    def worded(meaning: str) -> str:
        return meaning.partition(":")[0].removesuffix(" relation") if compact else meaning

    appearance = scenes[0].appearance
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
    if remark := scenes[0].usual_remark:
        entries.append(Line2D([], [], ls="", marker=r"$\rightarrow$", c=styles.MUTED, label=remark))
    swatch = styles.NODES["entity" if "entity" in roles else "hit"]
    coloured = [name for name, node in nodes if not styles.NODES[node.role].colour]
    entries += [_swatch(label, swatch, colour) for label, colour in appearance.legend(coloured)]

    widths = [
        fonts.width_of(str(entry.get_label()), _LEGEND_SIZE) + 3 * _LEGEND_SIZE for entry in entries
    ]
    choices = (math.ceil(len(entries) / rows) for rows in range(1, len(entries) + 1))
    columns = next((number for number in choices if _columns_width(widths, number) <= room), 1)
    return _Legend(entries, columns, appearance.colour_scale)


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


def _draw_legend(ax: Axes, legend: _Legend, top_centre: Point, scale: float) -> None:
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
