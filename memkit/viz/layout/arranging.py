"""Laying out a whole scene, by the steps that `__init__.py` describes."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from memkit.errors import UsageError
from memkit.text.wording import quoted_listing, shorten
from memkit.viz.layout.components import Components, block_of
from memkit.viz.layout.geometry import without_overlaps
from memkit.viz.layout.packing import Layout, Panel, Point, ShelfGroup, pack, skyline
from memkit.viz.scene import Scene

_PANEL_GAP, _PANEL_PADDING, _PANEL_HEADING = 10.0, 5.0, 22.0
# Within a panel, parts need less space between them, because the frame already groups them.
_BETWEEN_PARTS = 4.0


def arrange(
    scene: Scene,
    components: Components,
    heading_width: Callable[[str], float],
    widest: float,
    aspect: float,
) -> Layout:
    """Lay out each component alone, pack them, and list the isolated entities by type below."""
    linked = [name for name in scene.nodes if components.is_linked(name)]
    blocks = [components.block(part, widest) for part in components.parts(linked)]
    by_type = defaultdict(list)
    for name, node in scene.nodes.items():
        if not components.is_linked(name):
            by_type[shorten(node.entity_type or "no type", 28)].append(name)
    groups = sorted(by_type.items(), key=lambda group: -len(group[1]))
    shelf = [ShelfGroup(heading, heading_width(heading), names) for heading, names in groups]
    return pack(blocks, shelf, components.sizes, aspect, widest)


def arrange_by_topic(
    topics: Mapping[str, list[str]], components: Components, width: float, columns: int
) -> Layout:
    """Give each topic a panel one column wide, or two if it has much more to show than most."""
    pitch = (width + _PANEL_GAP) / columns
    areas = {title: components.halves(names).prod(axis=1).sum() for title, names in topics.items()}
    # Wide panels go first, so that the narrow ones can even out the columns below them.
    wide = [t for t in topics if columns > 1 and areas[t] > sum(areas.values()) / (columns + 1)]
    floor = np.zeros(columns)
    centres: dict[str, Point] = {}
    panels = []
    for title in sorted(topics, key=lambda title: title not in wide):
        span = 2 if title in wide else 1
        tops = np.lib.stride_tricks.sliding_window_view(floor, span).max(axis=1)
        column, panel_width = int(tops.argmin()), span * pitch - _PANEL_GAP
        inner = panel_width - 2 * _PANEL_PADDING
        blocks = [components.block(part, inner) for part in components.parts(topics[title])]
        blocks.sort(key=lambda block: (len(block.centres) == 1, -block.height))
        inside = skyline(blocks, inner, _BETWEEN_PARTS)
        height = _PANEL_HEADING + inside.height + _PANEL_PADDING
        panel = Panel(
            title, topics[title], column * pitch, float(tops[column]), panel_width, height
        )
        left, top = panel.left + (panel_width - inside.width) / 2, panel.top + _PANEL_HEADING
        centres |= {name: (left + x, top + y) for name, (x, y) in inside.centres.items()}
        floor[column : column + span] = panel.top + height + _PANEL_GAP
        panels.append(panel)
    return Layout(centres, width, float(floor.max()) - _PANEL_GAP, panels=panels)


def from_positions(
    pos: Mapping[str, Sequence[float]], components: Components, widest: float
) -> Layout:
    """Scale a caller's positions until the labels fit. Any that still collide move aside."""
    names = list(components.sizes)
    if absent := [name for name in names if name not in pos]:
        raise UsageError(f"pos has no place for {quoted_listing(absent)}. Give one for each node.")
    try:
        points = np.array([pos[name] for name in names], dtype=float).reshape(len(names), 2)
    except (TypeError, ValueError):
        points = np.array([np.nan])
    if not np.isfinite(points).all():
        raise UsageError("Each value of pos must be two finite numbers, x and y.")
    points = points * (1, -1) / (np.ptp(points, axis=0).max() or 1)
    halves = components.halves(names)
    apart = np.abs(points[:, None] - points) + 1e-9
    needed = ((halves[:, None] + halves + 16) / apart).min(axis=2)
    np.fill_diagonal(needed, 0)
    # About 110 points a node, on a square grid, leaves room for a label and an edge.
    natural = 110 * len(names) ** 0.5
    fitting = (widest - 2 * halves[:, 0].max()) / (np.ptp(points[:, 0]) + 1e-9)
    points *= min(float(np.clip(needed.max(), natural, 1.8 * natural)), max(fitting, 1))
    points -= points.min(axis=0) - halves.max(axis=0)
    points = without_overlaps(points, halves, np.arange(len(names)), np.array([widest, np.inf]))
    return Layout(*block_of(names, points, halves))
