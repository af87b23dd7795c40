"""The result of `scorecard`: its record, its table and its HTML."""

from __future__ import annotations

import json
import math
import platform
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import date
from pathlib import Path
from typing import Literal, NamedTuple, cast

import msgspec
import pandas as pd
from markupsafe import Markup

import memkit
from memkit.errors import FormatError, MemkitWarning, ServerError, UsageError
from memkit.evaluation import published
from memkit.evaluation.driver import UntestableError
from memkit.evaluation.evaluate import evaluate
from memkit.evaluation.measures import Estimate, amount, share
from memkit.evaluation.probes import probe
from memkit.evaluation.questions import Question, Questions, read_questions
from memkit.evaluation.report import TONES, rows_of
from memkit.evaluation.sandbox import Discretion, ForeignMemoryError, launch_of, sandbox
from memkit.evaluation.scoring import Score, Scorer, gist_of, measure, remarks_on, require_names
from memkit.files.exports import write_export
from memkit.files.load import example
from memkit.graph.graph import Graph, require_graph
from memkit.graph.tables import TEXT, from_rows
from memkit.large_inputs import with_progress
from memkit.live.client import DEFAULT_TIMEOUT
from memkit.live.targets import TargetLike, resolve
from memkit.paths import DEFAULT_LIMITS, PathLike, as_path, bundled, read_file, real_path, shown
from memkit.text.jsontext import to_json
from memkit.text.wording import count, listing, shorten
from memkit.view import Badge, Bar, Folded, Part, Result, Table, View, to_html

Outcome = Literal["pass", "fail", "error", "skipped", "measured", "partial"]

#: The unit of each measure that is an amount, of which less is better. The others are shares.
UNITS = {"tokens": "", "tokens, best word": "", "latency": " ms", "start-up": " s"}


class Measurement(msgspec.Struct, frozen=True):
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


class _Card(msgspec.Struct, frozen=True, rename="camel"):
    """What is saved as JSON."""

    scorecard_version: Literal[1]
    tested_on: str
    environment: str
    targets: list[Contender]
    #: What was searched and asked. A figure repeats it, since it is shared without the method.
    material: str
    method: list[str]
    rows: list[Measurement]


class _CardLine(NamedTuple):
    """One measure, with a row for each target."""

    measure: str
    rows: list[Measurement]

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

    def __init__(self, record: _Card) -> None:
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
            return cls(msgspec.convert(json.loads(data), _Card))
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


def record_of(card: Scorecard) -> _Card:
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


def lines_of(card: Scorecard) -> list[_CardLine]:
    rows = {(row.measure, row.target): row for row in record_of(card).rows}
    return [
        _CardLine(
            measure,
            [rows.get((measure, name), Measurement(name, measure)) for name in card.targets],
        )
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


def _cell(row: Measurement, scale: float) -> Badge | Bar:
    if not row.is_number:
        return Badge(row.outcome, TONES.get(row.outcome, "plain"))
    value, low, high = ((x or 0) / scale for x in (row.value, row.low, row.high))
    return Bar(row.worded(), value, low, high, is_faint=row.outcome == "partial")


# `scorecard`: the checks, the probes and recall, run on several servers in turn.

PARTS = ("checks", "durability", "search")
# The probes that mean the same for a file and for a database, each with its share's two figures.
_DURABILITY = {
    "concurrent-calls": ("kept", "acknowledged"),
    "two-processes": ("kept", "acknowledged"),
    "kill-during-write": ("intact", "kills"),
}
_BY_WORD = ", best word"
_SEARCH = [
    *(name + how for name in ("recall", "current fact first", "tokens") for how in ("", _BY_WORD)),
    "latency",
]
_METHODS = {
    "checks": "The checks are those of a published evaluation of the reference server 1.0.0. To "
    "fail one is to behave otherwise, which a server may do on purpose.",
    "durability": "Durability is the share of acknowledged writes that were kept, of 50 sent at "
    "once and of 50 from each of two processes, and the share of up to 3 kills that left the "
    "memory whole. These are races: a pass does not show that none is ever lost.",
    "search": "Recall is the share of the expected lines in the whole reply, with no limit on its "
    "size, so read it beside the tokens, which are estimated. Each question is sent as typed. "
    '"Best word" sends each of its words alone and keeps the best reply, which is more than an '
    "agent could know, but fairer to a server that matches substrings. The current fact is first "
    "if an expected line came, and no forbidden one before it. Latency is a search's round trip. "
    "Intervals are Clopper-Pearson for shares, and Student's for amounts.",
}


def scorecard(
    targets: Mapping[str, TargetLike],
    graph: Graph | None = None,
    questions: Questions | None = None,
    *,
    only: str | Iterable[str] = PARTS,
    progress: bool = True,
    timeout: float = DEFAULT_TIMEOUT,
    env: Mapping[str, str] | None = None,
) -> Scorecard:
    """Put memory servers side by side: checks, durability, recall, tokens and latency.

    Each server runs in scratch folders, and is judged through its own tools. What cannot be tested
    is skipped, with the reason, and a server that does not start does not stop the others.

    Parameters
    ----------
    targets : mapping of str to str or list of str
        The servers by name, each given as to `evaluate`.
    graph : Graph, optional
        The memory that each server is given to search. By default it is `example("changing")`.
    questions : mapping, DataFrame, list of dict, or path, optional
        Questions about `graph`, as for `recall`. "Current fact first" needs some with an outdated
        line as `forbidden`. Without a graph, they are the example's.
    only : str or iterable of str
        The parts to run, of "checks", "durability" and "search".
    progress : bool
        Whether to show a progress bar.
    timeout : float
        Seconds to wait for each reply.
    env : mapping of str to str, optional
        More environment variables for the servers.

    Returns
    -------
    Scorecard
        It has a `table` and can `export` itself, and `plot` draws it.

    Examples
    --------
    >>> import memkit
    >>> card = memkit.scorecard({"memkit serve": "memkit"}, only="search", progress=False)
    >>> card.table.set_index("measure").value[["recall", "recall, best word"]].tolist()
    [0.0, 1.0]
    """
    parts = [only] if isinstance(only, str) else list(only)
    if unknown := [part for part in parts if part not in PARTS]:
        raise UsageError(f"A scorecard has no part {unknown[0]!r}. Choose from {listing(PARTS)}.")
    require_names(targets)
    if not targets:
        raise UsageError('Give at least one server, as in {"reference": "npm@2026.8.31"}.')
    scorer, asked, material = _material(graph, questions)
    runs = [_Run(name, target, timeout, env, scorer, asked) for name, target in targets.items()]
    # All are started first, so that a mistyped target is refused before minutes are spent.
    greetings = [run.greet() for run in runs]
    rows: list[Measurement] = []
    for run, (_, start) in with_progress(
        zip(runs, greetings, strict=True), "Scoring", show=progress, total=len(runs), delay=0
    ):
        rows += [row for part in PARTS if part in parts for row in run.rows(part, start)]
        rows.append(start)
    if unstarted := [f"{shorten(row.target)}: {row.note}" for _, row in greetings if row.note]:
        warnings.warn("\n".join(unstarted), MemkitWarning, stacklevel=2)
    contenders = [contender for contender, _ in greetings]
    method = [text for part, text in _METHODS.items() if part in parts]
    method.append("Start-up runs to the end of the handshake, and is the faster of two starts.")
    if models := [contender.name for contender in contenders if contender.is_model]:
        method.append(f"memkit serve ({listing(models)}) is no release of the reference server.")
    if left_out := [part for part in PARTS if part not in parts]:
        method.append(f"Skipped for every server, as asked: {listing(left_out)}.")
    environment = (
        f"memkit {memkit.__version__}, Python {platform.python_version()}, "
        f"{platform.system()} {platform.machine()}."
    )
    material = material if "search" in parts else ""
    today = date.today().isoformat()
    return Scorecard(_Card(1, today, environment, contenders, material, method, rows))


def _material(
    graph: Graph | None, questions: Questions | None
) -> tuple[Scorer, list[Question], str]:
    """What is searched and what is asked, and what the card has to say about both."""
    remarks = []
    if graph is None:
        if questions is not None:
            raise UsageError("Give the memory that the questions are about as well.")
        graph, questions = example("changing"), bundled("data") / "changing-questions.csv"
        remarks.append(
            "They are memkit's made-up example, on which its own ranking was developed. That "
            "favours memkit, so try your own memory before you choose."
        )
    require_graph(graph)
    asked, read = ([], []) if questions is None else read_questions(questions, graph)
    size = (
        f"Each server was given {count(len(graph.entity_records), 'entity')} with "
        f"{count(graph.observation_count, 'observation')}, and {count(len(asked), 'question')}."
    )
    return Scorer(graph), asked, Discretion()(" ".join([size, *remarks, *read]))


class _Run(NamedTuple):
    """The measuring of one server."""

    name: str
    target: TargetLike
    timeout: float
    env: Mapping[str, str] | None
    scorer: Scorer
    questions: list[Question]

    def greet(self) -> tuple[Contender, Measurement]:
        """Start the server, to learn who it is and how long that takes."""
        contender, timings, hide = Contender(self.name, "unknown"), [], Discretion()
        try:
            target = resolve(self.target)
            hide = Discretion(target.command, self.env)
            contender = Contender(self.name, launch_of(target), is_model=target.is_model)
            with sandbox(target, self.timeout, self.env) as box:
                # The first start also pays for cold caches, here and in the server.
                for _ in range(2):
                    start = time.perf_counter()
                    with box.start() as server:
                        timings.append(time.perf_counter() - start)
                        info = server.info.get("serverInfo")
        except ServerError as error:
            reason = gist_of(hide(str(error)))
            return contender, Measurement(self.name, "start-up", outcome="error", note=reason)
        said = [str(info.get(key, "")) for key in ("name", "version") if isinstance(info, dict)]
        return (
            Contender(self.name, contender.command, hide(" ".join(said)), target.is_model),
            Measurement(self.name, "start-up", min(timings), outcome="measured"),
        )

    def rows(self, part: str, start: Measurement) -> list[Measurement]:
        measures: Iterable[str]
        run: Callable[[], Iterator[Measurement]]
        measures, run = {
            "checks": ((f"check: {check}" for check in published.checks()), self._checks),
            "durability": ((f"durability: {name}" for name in _DURABILITY), self._durability),
            "search": (_SEARCH, self._search),
        }[part]
        if start.outcome != "measured":
            return [
                Measurement(self.name, name, note="The server did not start.") for name in measures
            ]
        try:
            return list(run())
        except ServerError as error:
            is_untested = isinstance(error, UntestableError | ForeignMemoryError)
            outcome: Outcome = "skipped" if is_untested else "error"
            hide = Discretion(resolve(self.target).command, self.env)
            reason = gist_of(self.scorer.graph.mask(hide(str(error))))
            return [Measurement(self.name, name, outcome=outcome, note=reason) for name in measures]

    def _checks(self) -> Iterator[Measurement]:
        for check in rows_of(evaluate(self.target, timeout=self.timeout, env=self.env)):
            value = {"pass": 1.0, "fail": 0.0}.get(check.outcome)
            seen = shorten(" ".join(check.observed.split()), 300)
            notes = {"pass": check.expected, "fail": f"Expected: {check.expected} Observed: {seen}"}
            note = notes.get(check.outcome, seen)
            outcome = cast(Outcome, check.outcome)
            yield Measurement(self.name, f"check: {check.id}", value, outcome=outcome, note=note)

    def _durability(self) -> Iterator[Measurement]:
        report = probe(
            self.target, only=_DURABILITY, progress=False, timeout=self.timeout, env=self.env
        )
        for each in report.to_dict()["checks"]:
            kept, tried = map(each["figures"].get, _DURABILITY[each["id"]])
            value = kept / tried if tried and each["outcome"] != "skipped" else None
            name, note = f"durability: {each['id']}", each["summary"]
            yield Measurement(self.name, name, value, outcome=each["outcome"], note=note)

    def _search(self) -> Iterator[Measurement]:
        if not self.questions:
            raise UntestableError("No questions were given about this memory.")
        answers, remarks, _, error = measure(
            self.target, self.questions, self.scorer, self.timeout, self.env, by_word=True
        )
        if error:
            raise error

        def row(name: str, scores: list[Score], mean: Estimate, lack: str = "") -> Measurement:
            note = remarks_on(scores, remarks) or None
            is_partial = any(score.note for score in scores)
            if not mean.n:
                return Measurement(self.name, name, note=note if is_partial else lack)
            value, low, high = (None if math.isnan(x) else x for x in mean[:3])
            outcome: Outcome = "partial" if is_partial else "measured"
            return Measurement(self.name, name, value, low, high, outcome, note)

        ways = {"": [a.score for a in answers], _BY_WORD: [a.by_word for a in answers]}
        for how, scores in ways.items():
            found = share(score.recall for score in scores)
            yield row(f"recall{how}", scores, found, "No question expects anything.")
        for how, scores in ways.items():
            first = share(score.expected_first for score in scores)
            lack = "No question forbids an outdated line."
            yield row(f"current fact first{how}", scores, first, lack)
        for how, scores in ways.items():
            yield row(f"tokens{how}", scores, amount(score.tokens for score in scores))
        yield row("latency", ways[""], amount(a.seconds and 1000 * a.seconds for a in answers))
