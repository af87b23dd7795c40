"""The one renderer: what a result says, as text, as HTML and in a terminal.

A result gives a `View`: a title, then sentences and tables of plain text. The renderer masks that
text, then escapes it and cuts it, so no result can leak a secret or markup by forgetting to. Only
text that a result itself quotes, cuts or splits has to be masked first.
"""

import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple, TypeVar

from markupsafe import Markup, escape

from memkit.text.masking import Masker
from memkit.text.wording import shorten, visible

T = TypeVar("T")

#: Each tone's colour on a page and in a terminal.
_TONES = {
    "good": ("#009e73", "green"),
    "bad": ("#d55e00", "red"),
    "warn": ("#e69f00", "yellow"),
    "plain": ("#8a8f98", ""),
}
_CELL_STYLE = "text-align:left;vertical-align:top;padding:3px 12px 3px 6px;overflow-wrap:anywhere"
_LONGEST_SENTENCE, _LONGEST_CELL, _LONGEST_UNWRAPPED, _CONTEXT = 2000, 400, 24, 60


class Badge(NamedTuple):
    """A cell with a verdict. Its tone is good, bad, warn or plain."""

    text: str
    tone: str


class Bar(NamedTuple):
    """A cell with a measurement and its interval, each as a share of the longest bar."""

    text: str
    value: float
    low: float
    high: float
    is_faint: bool = False


class Match(NamedTuple):
    """A cell with one span marked. The span must have been found in the masked text."""

    text: str
    start: int
    end: int


@dataclass(frozen=True)
class Table:
    """The first `most` rows are shown. Rows that come from an iterator need a `total`."""

    headings: Sequence[str]
    rows: Iterable[Sequence[object]]
    total: int | None = None
    most: int | None = 20


class Lines(NamedTuple):
    """Lines that keep their indentation, such as a reply or a diff. A `Badge` colours its line."""

    lines: Iterable[str | Badge]
    total: int | None = None
    most: int | None = 60


class Folded(NamedTuple):
    """Details. A page shows them on a click, and text shows them only if they are open."""

    summary: str
    parts: Sequence["Part"]
    is_open: bool = False


class Beside(NamedTuple):
    """Small tables, which a page puts side by side."""

    parts: Sequence["Part"]


Part = str | Table | Lines | Folded | Beside


@dataclass(frozen=True)
class View:
    title: str
    parts: Sequence[Part] = ()
    #: Knows the secrets of the memory, which may recur with no label.
    mask: Masker = field(default_factory=Masker)

    def unfolded(self) -> "View":
        parts = [p._replace(is_open=True) if isinstance(p, Folded) else p for p in self.parts]
        return View(self.title, parts, self.mask)


class Result:
    """What memkit returns for a person to look at. One with a long view has a shorter `repr`."""

    def _view(self) -> View:
        raise NotImplementedError

    def __repr__(self) -> str:
        return to_text(self._view())

    def _repr_html_(self) -> str:
        return to_html(self._view())


def to_text(view: View, *, every_row: bool = False, for_terminal: bool = False) -> str:
    text = _Text(view.mask, every_row, for_terminal)
    return "\n".join(text.lines([view.title, *view.parts])).strip("\n")


def to_html(view: View) -> str:
    page = _Html(view.mask)
    # Without these classes Jupyter typesets whatever stands between two dollar signs.
    frame = Markup(
        '<div class="memkit tex2jax_ignore mathjax_ignore" style="line-height:1.45">'
        '<div style="font-weight:600;font-size:1.1em">{}</div>{}</div>'
    )
    return str(frame.format(page.words(view.title, _LONGEST_SENTENCE), page.parts(view.parts)))


def view_of(result: Result) -> View:
    return result._view()


def print_view(view: View, *, every_row: bool = True) -> None:
    """A terminal scrolls, so by default it gets every row."""
    if text := to_text(view, every_row=every_row, for_terminal=sys.stdout.isatty()):
        print(text)


def _first(items: Iterable[T], total: int | None, most: int | None) -> tuple[list[T], list[str]]:
    """Return the items to show, and a sentence about the others if there are any."""
    listed = list(items if total is None else islice(items, most))
    shown = listed[:most]
    rest = (total or len(listed)) - len(shown)
    return shown, [f"… and {rest:,} more"] if rest > 0 else []


def _plain(cell: object, mask: Masker) -> str:
    if isinstance(cell, Match):
        return "".join(_around(cell))
    return shorten(mask(_text_of(cell)), _LONGEST_CELL)


def _text_of(cell: object) -> str:
    if isinstance(cell, Badge | Bar):
        return cell.text
    return "" if cell is None else str(cell)


def _around(match: Match) -> tuple[str, str, str]:
    text, start, end = match
    before = ("…" if start > _CONTEXT else "") + text[max(0, start - _CONTEXT) : start]
    return visible(before), shorten(text[start:end], _LONGEST_CELL), shorten(text[end:], _CONTEXT)


@dataclass(frozen=True)
class _Text:
    mask: Masker
    every_row: bool
    for_terminal: bool

    def lines(self, parts: Iterable[Part]) -> Iterator[str]:
        is_after_table = False
        for part in parts:
            if not (lines := list(self._part(part))):
                continue
            is_table = isinstance(part, Table | Beside | Folded)
            if is_table or is_after_table:
                yield ""
            yield from lines
            is_after_table = is_table

    def _part(self, part: Part) -> Iterator[str]:
        match part:
            case str():
                yield visible(self.mask(part))
            case Lines(lines) if self.every_row:
                yield from (visible(self.mask(_text_of(line))) for line in lines)
            case Lines(lines, total, most):
                shown, rest = _first(lines, total, most)
                yield from [_plain(line, self.mask) for line in shown] + rest
            case Folded(summary, parts, is_open):
                if body := list(self.lines(parts if is_open else [])):
                    yield from [visible(self.mask(summary)), *body]
            case Beside(parts):
                yield from islice(self.lines(parts), 1, None)
            case Table():
                rows, rest = _first(part.rows, part.total, None if self.every_row else part.most)
                yield from self._table(part.headings, rows) + rest if rows else []

    def _table(self, headings: Sequence[str], rows: list[Sequence[object]]) -> list[str]:
        # rich is slow to import, and a notebook seldom needs it.
        import rich.box
        import rich.console
        import rich.table
        from rich.text import Text

        def styled(cell: object) -> Text:
            colour = _TONES[cell.tone][1] if isinstance(cell, Badge) else ""
            return Text(_plain(cell, self.mask), colour)

        cells = [list(map(styled, row)) for row in rows]
        table = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for heading, column in zip(headings, zip(*cells, strict=True), strict=True):
            is_short = max(map(len, column)) <= _LONGEST_UNWRAPPED
            table.add_column(styled(heading), no_wrap=is_short, overflow="fold")
        for row in cells:
            table.add_row(*row)
        # Anywhere but in a terminal a row stays on one line, for grep.
        console = rich.console.Console(
            width=None if self.for_terminal else 2000,
            force_terminal=self.for_terminal,
            force_jupyter=False,
        )
        with console.capture() as captured:
            console.print(table)
        return [line.rstrip() for line in captured.get().splitlines()]


@dataclass(frozen=True)
class _Html:
    mask: Masker

    def words(self, text: str, width: int = _LONGEST_CELL) -> Markup:
        return escape(shorten(self.mask(text), width))

    def parts(self, parts: Iterable[Part]) -> Markup:
        return Markup().join(map(self._part, parts))

    def _part(self, part: Part) -> Markup:
        match part:
            case str():
                sentence = self.words(part, _LONGEST_SENTENCE)
                return Markup('<div style="margin:4px 0">{}</div>').format(sentence)
            case Lines():
                shown, rest = _first(*part)
                body = Markup("\n").join(map(self._line, [*shown, *rest]))
                return Markup('<pre style="white-space:pre-wrap;margin:4px 0">{}</pre>').format(
                    body
                )
            case Folded(summary, parts, is_open):
                details = Markup(
                    '<details{} style="margin:4px 0">'
                    '<summary style="cursor:pointer">{}</summary>{}</details>'
                )
                body = self.parts(parts)
                return body and details.format(" open" * is_open, self.words(summary), body)
            case Beside(parts):
                row = '<div style="display:flex;flex-wrap:wrap;gap:0 24px;align-items:flex-start">'
                boxes = (Markup("<div>{}</div>").format(self._part(each)) for each in parts)
                return Markup(row + "{}</div>").format(Markup().join(boxes))
            case Table():
                return self._table(part)

    def _line(self, line: str | Badge) -> Markup:
        if isinstance(line, str):
            return self.words(line)
        tinted = Markup('<span style="background:{}30">{}</span>')
        return tinted.format(_TONES[line.tone][0], self.words(line.text))

    def _table(self, table: Table) -> Markup:
        rows, rest = _first(table.rows, table.total, table.most)
        if not rows:
            return Markup()
        return Markup(
            '<table style="margin:6px 0;table-layout:auto"><thead>{}</thead><tbody>{}</tbody>'
            "</table>{}"
        ).format(
            self._row("th", table.headings),
            Markup().join(self._row("td", row) for row in rows),
            self.parts(rest),
        )

    def _row(self, tag: str, cells: Sequence[object]) -> Markup:
        return Markup("<tr>{}</tr>").format(Markup().join(self._cell(tag, cell) for cell in cells))

    def _cell(self, tag: str, cell: object) -> Markup:
        text = _plain(cell, self.mask)
        # Short cells stay on one line, so that long ones give way.
        is_short = len(text) <= _LONGEST_UNWRAPPED
        width = "white-space:nowrap" if is_short else f"min-width:{min(len(text) // 4, 16)}em"
        body = _decorated(cell, text)
        return Markup('<{0} style="{1};{2}">{3}</{0}>').format(tag, _CELL_STYLE, width, body)


def _decorated(cell: object, text: str) -> str:
    match cell:
        case Badge(_, tone):
            return Markup(
                '<span style="white-space:nowrap;padding:0 6px;border-radius:8px;'
                'border:1px solid {0};background:{0}30">{1}</span>'
            ).format(_TONES[tone][0], text)
        case Bar(_, value, low, high, is_faint):
            return Markup(
                '<svg width="100" height="10" aria-hidden="true" '
                'style="display:block;margin-top:4px"><rect width="100" height="10" fill="#8882"/>'
                '<rect width="{:.1f}" height="10" fill="{}"/>'
                '<path d="M{:.1f} 5H{:.1f}" stroke="currentColor"/></svg>{}'
            ).format(100 * value, "#56b4e9" + "44" * is_faint, 100 * low, 100 * high, text)
        case Match():
            return Markup("{}<mark>{}</mark>{}").format(*_around(cell))
    return text
