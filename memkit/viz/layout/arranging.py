"""Arranging a scene on the page: packed, in a panel for each topic, or at given positions."""
from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from memkit.errors import UsageError
from memkit.text.wording import quoted_listing, shorten
from memkit.viz.layout.components import Block, Components, block_of
from memkit.viz.layout.geometry import Floats, Point, without_overlaps
from memkit.viz.scene import Scene

_PANEL_GAP, _PANEL_PADDING, _PANEL_HEADING = 10.0, 5.0, 22.0
# Within a panel, parts need less space between them, because the frame already groups them.
_BETWEEN_PARTS = 4.0
# Wider than the gap between neighbours, so that components read as separate.
_BETWEEN_COMPONENTS = 26
# A narrower page would stack a few small components into a column.
_NARROWEST_PAGE = 260
_HEADING_HEIGHT = 15


class _ShelfGroup(NamedTuple):
    heading: str
    heading_width: float
    names: list[str]


class Panel(NamedTuple):
    """The frame around one topic."""

    title: str
    left: float
    top: float
    width: float
    height: float


class Layout(NamedTuple):
    centres: dict[str, Point]
    width: float
    height: float
    #: Each heading on the shelf, with its top left corner.
    headings: Sequence[tuple[str, Point]] = ()
    shelf_top: float | None = None
    panels: Sequence[Panel] = ()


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
    shelf = [_ShelfGroup(heading, heading_width(heading), names) for heading, names in groups]
    return _pack(blocks, shelf, components.sizes, aspect, widest)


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
        column, top = _highest_gap(floor, span)
        left, panel_width = column * pitch, span * pitch - _PANEL_GAP
        inner = panel_width - 2 * _PANEL_PADDING
        blocks = [components.block(part, inner) for part in components.parts(topics[title])]
        blocks.sort(key=lambda block: (len(block.centres) == 1, -block.height))
        inside = _skyline(blocks, inner, _BETWEEN_PARTS)
        height = _PANEL_HEADING + inside.height + _PANEL_PADDING
        panels.append(Panel(title, left, top, panel_width, height))
        inset = (panel_width - inside.width) / 2
        centres |= _moved(inside.centres, left + inset, top + _PANEL_HEADING)
        floor[column : column + span] = top + height + _PANEL_GAP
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


def _pack(
    blocks: list[Block],
    shelf: list[_ShelfGroup],
    sizes: Mapping[str, Point],
    aspect: float,
    widest: float,
) -> Layout:
    """Try several page widths, and keep the page that best fills a frame of this aspect ratio."""
    if not blocks and not shelf:
        return Layout({}, 0, 0)
    blocks = sorted(blocks, key=lambda block: -block.height)
    shelved = [sizes[name] for group in shelf for name in group.names]
    area = sum((b.width + _BETWEEN_COMPONENTS) * (b.height + _BETWEEN_COMPONENTS) for b in blocks)
    area += sum(w * h for w, h in shelved)
    narrowest = max([block.width for block in blocks] + [width for width, _ in shelved])
    narrowest = max(narrowest, min(_NARROWEST_PAGE, widest))
    wanted = ((area * aspect) ** 0.5 * share for share in np.arange(0.9, 1.8, 0.1))
    widths = {max(narrowest, min(width, widest)) for width in wanted}
    pages = [_with_shelf(_skyline(blocks, width), shelf, sizes, width) for width in sorted(widths)]
    return min(pages, key=lambda page: max(page.width / aspect, page.height))


def _skyline(blocks: list[Block], page_width: float, gap: float = _BETWEEN_COMPONENTS) -> Layout:
    """Skyline packing: put each block in the highest gap that is wide enough."""
    cell = max(2.0, page_width / 300)
    floor = np.zeros(int((page_width + gap) / cell) + 1)
    centres: dict[str, Point] = {}
    width = height = 0.0
    for block in blocks:
        span = min(int((block.width + gap) / cell) + 1, len(floor))
        column, top = _highest_gap(floor, span)
        left = column * cell
        floor[column : column + span] = top + block.height + gap
        centres |= _moved(block.centres, left, top)
        width, height = max(width, left + block.width), max(height, top + block.height)
    return Layout(centres, width, height)


def _highest_gap(floor: Floats, span: int) -> tuple[int, float]:
    """Return the first column and the top of the highest free place that is `span` columns wide."""
    tops = np.lib.stride_tricks.sliding_window_view(floor, span).max(axis=1)
    return int(tops.argmin()), float(tops.min())


def _moved(centres: Mapping[str, Point], right: float, down: float) -> dict[str, Point]:
    return {name: (right + x, down + y) for name, (x, y) in centres.items()}


def _with_shelf(
    page: Layout, shelf: list[_ShelfGroup], sizes: Mapping[str, Point], page_width: float
) -> Layout:
    """Add the shelf of unconnected nodes below. Its groups wrap like words, under headings."""
    if not shelf:
        return page
    shelf_top = page.height + 16 if page.centres else -18.0
    centres, headings = dict(page.centres), []
    x, row_top, bottom, width = 0.0, shelf_top + 18, shelf_top + 18, page.width
    for group in shelf:
        needed = max(group.heading_width, sum(sizes[name][0] for name in group.names))
        if x and x + needed > page_width:
            x, row_top = 0.0, bottom + 2
        headings.append((group.heading, (x, row_top)))
        left, top = x, row_top + _HEADING_HEIGHT
        tallest = max(sizes[name][1] for name in group.names)
        for name in group.names:
            if x > left and x + sizes[name][0] > page_width:
                x, top = left, top + tallest
            centres[name] = x + sizes[name][0] / 2, top + tallest / 2
            x += sizes[name][0]
            width = max(width, x, left + group.heading_width)
        bottom = max(bottom, top + tallest)
        wrapped = top > row_top + _HEADING_HEIGHT
        x = page_width if wrapped else max(x, left + group.heading_width) + 14
    centres |= _moved(page.centres, (width - page.width) / 2, 0)
    return Layout(centres, width, bottom, headings, shelf_top if page.centres else None)
