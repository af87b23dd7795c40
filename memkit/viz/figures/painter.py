"""Drawing one panel's nodes, edges and labels with matplotlib."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection

from memkit.viz import styles
from memkit.viz.figures import fonts
from memkit.viz.figures.placement import NAME_SIZE, SMALL_SIZE, Placement
from memkit.viz.layout import MARGIN
from memkit.viz.layout.geometry import Floats
from memkit.viz.layout.packing import Point
from memkit.viz.layout.routes import arrowhead
from memkit.viz.scene import Scene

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

    def panel(self, placement: Placement, scene: Scene, colours: Mapping[str, str]) -> None:
        self._edges(placement, scene)
        self._nodes(placement, scene, colours)
        self._shelf(placement)

    def _edges(self, placement: Placement, scene: Scene) -> None:
        for role, style in styles.EDGES.items():
            paths = [
                placement.routes[e] + self._offset for e in scene.edges if scene.edges[e] == role
            ]
            if not paths:
                continue
            layer = 1 if role == "faded" else 2
            lines = LineCollection(
                [np.vstack([path[:-2:4], path[-2]]) for path in paths],
                colors=style.colour,
                linewidths=style.line_width * self._scale,
                zorder=layer,
                gid=f"edges-{role}",
            )
            lines.set_linestyle((0, style.dashes) if style.dashes else "-")
            heads = [arrowhead(path) for path in paths]
            self._ax.add_collection(lines)
            self._ax.add_collection(PolyCollection(heads, fc=style.colour, lw=0, zorder=layer))
        backing = {"fc": "white", "lw": 0, "alpha": 0.9, "boxstyle": "square,pad=0.12"}
        for edge, (text, place) in placement.relation_labels.items():
            if scene.edges.get(edge, "faded") != "faded":
                self.text(place, text, SMALL_SIZE, styles.MUTED, bbox=backing, zorder=3)

    def _nodes(self, placement: Placement, scene: Scene, colours: Mapping[str, str]) -> None:
        for role, style in styles.NODES.items():
            names = [name for name, node in scene.nodes.items() if node.role == role]
            if not names:
                continue
            outlines, borders, fills = [], [], []
            for name in names:
                centre = placement.layout.centres[name]
                colour = colours.get(scene.nodes[name].entity_type or "", styles.OTHER)
                borders.append(style.colour or colour)
                fills.append(styles.tint(borders[-1], style.fill))
                outlines.append(
                    _outline(style.shape, placement.sizes[name]) + centre + self._offset
                )
                if name in placement.names:
                    ink = styles.OTHER if role == "faded" else styles.ink_on(fills[-1])
                    self.text(centre, placement.names[name], NAME_SIZE, ink)
            shapes = PolyCollection(
                outlines,
                facecolors=fills,
                edgecolors=borders,
                linewidths=style.line_width * self._scale,
                zorder=4,
                gid=f"nodes-{role}",
            )
            shapes.set_linestyle((0, (2.5, 1.5)) if style.dashed else "-")
            self._ax.add_collection(shapes)

    def _shelf(self, placement: Placement) -> None:
        for heading, (x, y) in placement.layout.headings:
            self.text((x + MARGIN, y + 11), heading, SMALL_SIZE, styles.MUTED, ha="left")
        top, width = placement.layout.shelf_top, placement.layout.width
        if top is None:
            return
        rule = np.array([(MARGIN, top), (width - MARGIN, top)]) + self._offset
        self._ax.add_collection(LineCollection([rule], colors=styles.FAINT, lw=0.6 * self._scale))
        self.text((MARGIN, top + 9), "Unconnected", SMALL_SIZE, styles.INK, ha="left")


def _outline(shape: str, size: Point) -> Floats:
    x, y = size[0] / 2, size[1] / 2
    if shape == "hexagon":
        inset = x - min(6, x / 2)
        return np.array([(x, 0), (inset, y), (-inset, y), (-x, 0), (-inset, -y), (inset, -y)])
    radius = min(x, y, 11 if shape == "pill" else 2)
    corner = np.column_stack([np.cos(_QUARTER), np.sin(_QUARTER)]) * radius + (x, y) - radius
    side = np.vstack([corner, corner[::-1] * (-1, 1)])
    return np.vstack([side, -side])
