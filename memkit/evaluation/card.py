"""The result of `scorecard`: its record, its table and its HTML."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec
import pandas as pd
from markupsafe import Markup

from memkit.errors import FormatError, UsageError
from memkit.evaluation.report import TONES
from memkit.files.writer.exports import write_export
from memkit.graph.tables import TEXT, from_rows
from memkit.limits import DEFAULT_LIMITS
from memkit.paths import PathLike, as_path, read_file, real_path, shown
from memkit.text.jsontext import to_json
from memkit.text.wording import listing
from memkit.view import Badge, Bar, Folded, Part, Result, Table, View, to_html

Outcome = Literal["pass", "fail", "error", "skipped", "measured", "partial"]

#: The unit of each measure that is an amount, of which less is better. The others are shares.
UNITS = {"tokens": "", "tokens, best word": "", "latency": " ms", "start-up": " s"}


class Row(msgspec.Struct, frozen=True):
    target: str
    measure: str
    value: float | None = None
    low: float | None = None
    high: float | None = None
    outcome: Outcome = "skipped"
    note: str | None = None

    @property
    def is_number(self) -> bool:
        return self.outcome in ("measured", "partial") and self.value is not None

    def number(self, value: float) -> str:
        if self.measure not in UNITS:
            return f"{value:.2f}"
        return f"{value:.1f}" if 0 < value < 10 else f"{value:,.0f}"

    def worded(self, *, interval: bool = True) -> str:
        if not self.is_number:
            return self.outcome
        mark = "*" if self.outcome == "partial" else ""
        text = self.number(self.value or 0) + UNITS.get(self.measure, "") + mark
        if interval and self.low is not None and self.high is not None:
            return f"{text} ({self.number(self.low)}–{self.number(self.high)})"
        return text


class Contender(msgspec.Struct, frozen=True, rename="camel"):
    name: str
    command: str
    #: The name and version in its handshake, which need not be those of its package.
    calls_itself: str | None = None
    #: It is `memkit serve`, and so no release of the reference server.
    is_model: bool = False


class Record(msgspec.Struct, frozen=True, rename="camel"):
    """What is saved as JSON."""

    scorecard_version: Literal[1]
    tested_on: str
    environment: str
    targets: list[Contender]
    #: What was searched and asked. A figure repeats it, since it is shared without the method.
    material: str
    method: list[str]
    rows: list[Row]


class Line(NamedTuple):
    """One measure, with a row for each target."""

    measure: str
    rows: list[Row]

    @property
    def scale(self) -> float:
        """The value that fills a bar."""
        if self.measure not in UNITS:
            return 1
        return max((row.high or row.value or 0 for row in self.rows), default=0) or 1


class Scorecard(Result):
    """Several servers side by side, as `scorecard` gives it. `memkit.plot` draws it.

    Examples
    --------
    >>> import memkit
    >>> memkit.scorecard({"memkit serve": "memkit"}, only=[], progress=False).targets
    ['memkit serve']
    """

    def __init__(self, record: Record) -> None:
        self._record = record

    @classmethod
    def from_json(cls, path: PathLike) -> Scorecard:
        """Read a card that was exported as JSON.

        Parameters
        ----------
        path : path
            The file.

        Returns
        -------
        Scorecard
            The card.

        Examples
        --------
        >>> import memkit
        >>> _ = memkit.scorecard({"a": "memkit"}, only=[], progress=False).export("card.json")
        >>> memkit.Scorecard.from_json("card.json").targets
        ['a']
        """
        data = read_file(as_path(path), DEFAULT_LIMITS)
        try:
            return cls(msgspec.convert(json.loads(data), Record))
        except ValueError as error:
            raise FormatError(
                f"{shown(path)} is no scorecard of version 1: {error}. "
                "Give the JSON file that Scorecard.export wrote."
            ) from None

    @property
    def targets(self) -> list[str]:
        """The names of the servers, in the order given."""
        return [target.name for target in self._record.targets]

    @property
    def table(self) -> pd.DataFrame:
        """A row for each target and measure: target, measure, value, low, high, outcome, note.

        `outcome` is pass, fail or error for a verdict, "measured" for a number, or "skipped".
        It is "partial" for a number that leaves out questions, as when the server refused some.
        `low` and `high` bound a 95% interval. `note` gives the evidence, or the reason for a skip.
        """
        numbers = dict.fromkeys(("value", "low", "high"), "float64")
        rows = map(msgspec.structs.astuple, self._record.rows)
        return from_rows(rows, target=TEXT, measure=TEXT, **numbers, outcome=TEXT, note=TEXT)

    def export(self, path: PathLike) -> Path:
        """Write the card, with its versions, its method and what was skipped.

        Parameters
        ----------
        path : path
            An `.html` file, which needs no other file and no network, or a `.json` file.

        Returns
        -------
        pathlib.Path
            The file.

        Examples
        --------
        >>> import memkit
        >>> memkit.scorecard({"a": "memkit"}, only=[], progress=False).export("card.html").name
        'card.html'
        """
        if format_of(path) == "json":
            text = to_json(msgspec.to_builtins(self._record), indent=True) + "\n"
        else:
            text = _PAGE.format(Markup(to_html(self._view().unfolded())))
        write_export(path, text.encode("utf-8"))
        return real_path(path)

    def _view(self) -> View:
        record = self._record
        grid = [
            [line.measure, *(_cell(r, line.scale) for r in line.rows)] for line in lines_of(self)
        ]
        servers = [(t.name, t.command, t.calls_itself) for t in record.targets]
        sections: dict[str, list[Part]] = {
            "Failures, skips and remarks": [
                f"{who}, {what}: {note}" for who, what, note in notes_of(self)
            ],
            "Method": [*record.method],
            "Versions": [Table(["server", "command", "calls itself"], servers), record.environment],
        }
        details = (Folded(name, parts) for name, parts in sections.items())
        table = Table(["measure", *headings_of(self)], grid, most=None)
        title = f"Memory servers side by side, {record.tested_on}"
        return View(title, [table, key_of(self), *details])


_KEY = (
    "For tokens and times, less is better. Ranges are 95% intervals over the questions. "
    "What is skipped is neither a pass nor a failure."
)
_PARTIAL = (
    "* Not comparable: it leaves out questions that the server refused or lost the answer to."
)
_PAGE = Markup(
    '<!doctype html>\n<html lang="en"><meta charset="utf-8">'
    '<meta name="viewport" content="width=device-width"><title>Memory servers side by side</title>'
    "<style>body{{font:15px system-ui,sans-serif;max-width:75em;margin:2em auto;padding:0 1em}}"
    "table{{border-collapse:collapse}}tr{{border-bottom:1px solid #8884}}"
    "th{{white-space:normal!important}}td:first-child{{white-space:nowrap!important}}"
    "summary{{font-weight:600;margin-top:1.5em}}</style>\n{}\n</html>\n"
)


def record_of(card: Scorecard) -> Record:
    return card._record


def key_of(card: Scorecard) -> str:
    """What a reader of the table or the figure needs to know."""
    record = record_of(card)
    is_partial = any(row.outcome == "partial" for row in record.rows)
    return " ".join(filter(None, [_PARTIAL if is_partial else "", _KEY, record.material]))


def format_of(path: PathLike) -> str:
    suffix = as_path(path).suffix.lower()
    if suffix not in (".html", ".htm", ".json"):
        raise UsageError(f"Cannot write a scorecard to {shown(path)}. End it in .html or .json.")
    return suffix[1:]


def headings_of(card: Scorecard) -> list[str]:
    """Name the targets, so that nobody takes `memkit serve` for the release that it answers as."""
    return [
        f"{t.name} (memkit serve)" if t.is_model and "memkit" not in t.name.lower() else t.name
        for t in record_of(card).targets
    ]


def lines_of(card: Scorecard) -> list[Line]:
    rows = {(row.measure, row.target): row for row in record_of(card).rows}
    return [
        Line(measure, [rows.get((measure, name), Row(name, measure)) for name in card.targets])
        for measure in dict.fromkeys(measure for measure, _ in rows)
    ]


def notes_of(card: Scorecard) -> list[tuple[str, str, str]]:
    """Each target's notes, other than on what passed, with the measures that share each."""
    measures: dict[tuple[str, str], list[str]] = {}
    for row in record_of(card).rows:
        if row.note and row.outcome != "pass":
            measures.setdefault((row.target, row.note), []).append(row.measure)
    # A measure's name may have a comma in it.
    return [
        (target, "; ".join(names) if len(names) < 4 else listing(names, 1), note)
        for (target, note), names in measures.items()
    ]


def _cell(row: Row, scale: float) -> Badge | Bar:
    if not row.is_number:
        return Badge(row.outcome, TONES.get(row.outcome, "plain"))
    value, low, high = ((x or 0) / scale for x in (row.value, row.low, row.high))
    return Bar(row.worded(), value, low, high, is_faint=row.outcome == "partial")
