"""Drawing one panel's nodes, edges and labels with matplotlib."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba

from memkit.viz import styles
from memkit.viz.appearance import Appearance
from memkit.viz.figures import fonts
from memkit.viz.figures.placement import SMALL_SIZE, Placement
from memkit.viz.layout.components import MARGIN
from memkit.viz.layout.geometry import Floats, Point
from memkit.viz.layout.routes import arrowhead
from memkit.viz.scene import Scene

_PANEL_FILL, _HEADING_SIZE = "#f2f4f6", 11.0
_QUARTER = np.linspace(0, np.pi / 2, 7)


class Painter:
    """Draws in the layout's units, moved by `offset`. `scale` is points on paper for each unit."""

    def __init__(self, ax: Axes, scale: float, offset: Point = (0, 0)) -> None:
        self._ax, self._scale, self._offset = ax, scale, np.array(offset)

    def text(self, place: Point, text: str, size: float, colour: str, **options: Any) -> None:
        x, y = self._offset + place
        usual: dict[str, Any] = {"ha": "center", "va": "center", "zorder": 5, "linespacing": 1.15}
        self._ax.text(
            x, y, text, color=colour, **fonts.literal(size * self._scale), **(usual | options)
        )

    def panel(self, placement: Placement, scene: Scene, appearance: Appearance) -> None:
        self._topics(placement)
        self._edges(placement, scene)
        self._nodes(placement, scene, appearance)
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
        for edge, (text, place) in placement.relation_labels.items():
            if scene.edges.get(edge, "faded") != "faded":
                self.text(place, text, SMALL_SIZE, styles.MUTED, bbox=backing, zorder=3)

    def _nodes(self, placement: Placement, scene: Scene, appearance: Appearance) -> None:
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
