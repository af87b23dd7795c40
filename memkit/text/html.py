"""The few pieces that every HTML view is made of. Anything that is not `Markup` is escaped."""

from collections.abc import Iterable, Sequence
from itertools import islice

from markupsafe import Markup, escape

from memkit.text.wording import shorten, visible

_TONES = {"good": "#009e73", "bad": "#d55e00", "warn": "#e69f00", "plain": "#8a8f98"}
_CELL = "text-align:left;vertical-align:top;padding:3px 12px 3px 6px;overflow-wrap:anywhere"


def text(value: object, width: int = 300) -> Markup:
    if isinstance(value, Markup):
        return value
    return escape("" if value is None else shorten(str(value), width))


def view(title: str, *parts: Markup) -> str:
    # Without these classes Jupyter typesets whatever stands between two dollar signs.
    return str(
        Markup(
            '<div class="memkit tex2jax_ignore mathjax_ignore" style="line-height:1.45">'
            '<div style="font-weight:600;font-size:1.1em">{}</div>{}</div>'
        ).format(text(title), Markup().join(parts))
    )


def paragraph(*parts: object) -> Markup:
    body = Markup(" ").join(text(part, 2000) for part in parts)
    return Markup('<div style="margin:4px 0">{}</div>').format(body)


def badge(label: str, tone: str) -> Markup:
    return Markup(
        '<span style="white-space:nowrap;padding:0 6px;border-radius:8px;'
        'border:1px solid {0};background:{0}30">{1}</span>'
    ).format(_TONES[tone], text(label))


def highlighted(source: str, start: int, end: int, context: int = 60) -> Markup:
    """Mark one span, with the text around it. `source` must be masked already."""
    before = ("…" if start > context else "") + source[max(0, start - context) : start]
    return Markup("{}<mark>{}</mark>{}").format(
        visible(before), text(source[start:end]), text(source[end:], context)
    )


def preformatted(lines: Iterable[str]) -> Markup:
    body = Markup("\n").join(text(line, 400) for line in lines)
    return Markup('<pre style="white-space:pre-wrap;margin:4px 0">{}</pre>').format(body)


def folded(summary: str, body: Markup, *, unfolded: bool = False) -> Markup:
    return Markup(
        '<details{} style="margin:4px 0"><summary style="cursor:pointer">{}</summary>{}</details>'
    ).format(" open" if unfolded else "", text(summary), body)


def side_by_side(*parts: Markup) -> Markup:
    return Markup(
        '<div style="display:flex;flex-wrap:wrap;gap:0 24px;align-items:flex-start">{}</div>'
    ).format(Markup().join(Markup("<div>{}</div>").format(part) for part in parts if part))


def table(
    headings: Sequence[str], rows: Iterable[Sequence[object]], total: int, most: int = 20
) -> Markup:
    """The first `most` of `total` rows, and how many were left out. Nothing if there are none."""
    if not total:
        return Markup()

    def row(tag: str, cells: Sequence[object]) -> Markup:
        cell = Markup('<{0} style="{1}{2}">{3}</{0}>')
        return Markup("<tr>{}</tr>").format(
            Markup().join(cell.format(tag, _CELL, _wrapping(item), text(item)) for item in cells)
        )

    body = Markup().join(row("td", cells) for cells in islice(rows, most))
    return Markup(
        '<table style="margin:6px 0;table-layout:auto"><thead>{}</thead><tbody>{}</tbody></table>{}'
    ).format(
        row("th", headings),
        body,
        paragraph(f"… and {total - most:,} more") if total > most else "",
    )


def _wrapping(cell: object) -> str:
    """Keep short cells on one line, so that long ones give way."""
    length = len(cell.striptags() if isinstance(cell, Markup) else str(cell))
    return ";white-space:nowrap" if length <= 22 else f";min-width:{min(length // 4, 16)}em"
