"""Arranging components on the page, with the isolated entities on a shelf below them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

Point = tuple[float, float]

# Wider than the gap between neighbours, so that components read as separate.
_BETWEEN_COMPONENTS = 26
# A narrower page would stack a few small components into a column.
_NARROWEST_PAGE = 260
HEADING_HEIGHT = 15


class Block(NamedTuple):
    """Nodes that move as one. Centres are measured from its top left corner, y downwards."""

    centres: dict[str, Point]
    width: float
    height: float


class ShelfGroup(NamedTuple):
    heading: str
    heading_width: float
    names: list[str]


class Panel(NamedTuple):
    """The frame around one topic."""

    title: str
    names: list[str]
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


def pack(
    blocks: list[Block],
    shelf: list[ShelfGroup],
    sizes: Mapping[str, Point],
    aspect: float,
    widest: float,
) -> Layout:
    """Try several page widths, and keep the page that shows largest in a frame of `aspect`."""
    if not blocks and not shelf:
        return Layout({}, 0, 0)
    blocks = sorted(blocks, key=lambda block: -block.height)
    shelved = [sizes[name] for group in shelf for name in group.names]
    area = sum((b.width + 26) * (b.height + 26) for b in blocks) + sum(w * h for w, h in shelved)
    narrowest = max([block.width for block in blocks] + [width for width, _ in shelved])
    narrowest = max(narrowest, min(_NARROWEST_PAGE, widest))
    wanted = ((area * aspect) ** 0.5 * share for share in np.arange(0.9, 1.8, 0.1))
    widths = {max(narrowest, min(width, widest)) for width in wanted}
    pages = [_with_shelf(skyline(blocks, width), shelf, sizes, width) for width in sorted(widths)]
    return min(pages, key=lambda page: max(page.width / aspect, page.height))


def skyline(blocks: list[Block], page_width: float, gap: float = _BETWEEN_COMPONENTS) -> Layout:
    """Drop each block into the highest gap that takes it."""
    cell = max(2.0, page_width / 300)
    floor = np.zeros(int((page_width + gap) / cell) + 1)
    centres: dict[str, Point] = {}
    width = height = 0.0
    for block in blocks:
        span = min(int((block.width + gap) / cell) + 1, len(floor))
        tops = np.lib.stride_tricks.sliding_window_view(floor, span).max(axis=1)
        column = int(tops.argmin())
        left, top = column * cell, float(tops[column])
        floor[column : column + span] = top + block.height + gap
        centres |= {name: (left + x, top + y) for name, (x, y) in block.centres.items()}
        width, height = max(width, left + block.width), max(height, top + block.height)
    return Layout(centres, width, height)


def _with_shelf(
    page: Layout, shelf: list[ShelfGroup], sizes: Mapping[str, Point], page_width: float
) -> Layout:
    """Flow the groups like words, each under its heading."""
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
        left, top = x, row_top + HEADING_HEIGHT
        tallest = max(sizes[name][1] for name in group.names)
        for name in group.names:
            if x > left and x + sizes[name][0] > page_width:
                x, top = left, top + tallest
            centres[name] = x + sizes[name][0] / 2, top + tallest / 2
            x += sizes[name][0]
            width = max(width, x, left + group.heading_width)
        bottom = max(bottom, top + tallest)
        wrapped = top > row_top + HEADING_HEIGHT
        x = page_width if wrapped else max(x, left + group.heading_width) + 14
    centres |= {name: (x + (width - page.width) / 2, y) for name, (x, y) in page.centres.items()}
    return Layout(centres, width, bottom, headings, shelf_top if page.centres else None)
