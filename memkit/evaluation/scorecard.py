"""`scorecard`: the checks, the probes and recall, run on several servers in turn."""

from __future__ import annotations

import json
import platform
import time
import warnings
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec
import pandas as pd
from markupsafe import Markup
from msgspec.structs import astuple, replace

import memkit
from memkit.errors import FormatError, MemkitWarning, ServerError, UsageError
from memkit.evaluation import published
from memkit.evaluation.driver import UntestableError
from memkit.evaluation.evaluate import evaluate
from memkit.evaluation.measures import Grid, Measurement, Tabulated, Tested, mean, side_by_side
from memkit.evaluation.probes import probe
from memkit.evaluation.questions import Question, Questions, read_questions
from memkit.evaluation.sandbox import Discretion, ForeignMemoryError, launch_of, sandbox
from memkit.evaluation.scoring import Score, Scorer, ask_server, gist_of, remarks_on, require_names
from memkit.files.exports import write_export
from memkit.files.load import example
from memkit.graph.graph import Graph, require_graph
from memkit.graph.tables import TEXT, from_rows
from memkit.live.client import DEFAULT_TIMEOUT
from memkit.live.targets import TargetLike, resolve
from memkit.paths import DEFAULT_LIMITS, PathLike, as_path, bundled, read_file, real_path, shown
from memkit.progress import with_progress
from memkit.text.jsontext import to_json
from memkit.text.wording import count, listing, shorten
from memkit.view import Folded, Part, Table, View, to_html

PARTS = ("checks", "durability", "search")
# The probes that mean the same for a file and for a database.
_DURABILITY = ("concurrent-calls", "two-processes", "kill-during-write")
# Each is measured for the question as typed and for its best word: its name, its field of a Score,
# and why it may have no value.
_SCORED = [
    ("recall", "recall", "No question expects anything."),
    ("current fact first", "expected_first", "No question forbids an outdated line."),
    ("tokens", "tokens", ""),
]
_SEARCH = [*(name + how for name, _, _ in _SCORED for how in ("", ", best word")), "latency"]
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
_KEY = "For tokens and times, less is better. Ranges are 95% intervals over the questions."
_SKIPPED = "What is skipped is neither a pass nor a failure."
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
        for part in PARTS:
            if part in parts:
                rows += run.rows(part, has_started=start.is_number)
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


class Scorecard(Tabulated):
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
        rows = map(astuple, self._record.rows)
        return from_rows(rows, target=TEXT, measure=TEXT, **numbers, outcome=TEXT, note=TEXT)

    def to_dict(self) -> dict[str, Any]:
        """Return the card as plain data.

        Returns
        -------
        dict
            What `export` writes as JSON.

        Examples
        --------
        >>> import memkit
        >>> memkit.scorecard({"a": "memkit"}, only=[], progress=False).to_dict()["scorecardVersion"]
        1
        """
        return dict(msgspec.to_builtins(self._record))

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
            text = to_json(self.to_dict(), indent=True) + "\n"
        else:
            text = _PAGE.format(Markup(to_html(self._view().unfolded())))
        write_export(path, text.encode("utf-8"))
        return real_path(path)

    def _view(self) -> View:
        record, grid = self._record, self._grid()
        lines = [
            [measure, *(row and row.cell(grid.scale(measure)) for row in rows)]
            for measure, rows in grid.lines.items()
        ]
        table = Table(["measure", *(column.heading for column in grid.columns)], lines, most=None)
        servers = [(t.name, t.command, t.calls_itself) for t in record.targets]
        versions = Table(["server", "command", "calls itself"], servers)
        parts: list[Part] = [
            table,
            " ".join([*grid.key, _SKIPPED]),
            Folded("Failures, skips and remarks", list(self._remarks())),
            Folded("Method", record.method),
            Folded("Versions", [versions, record.environment]),
        ]
        return View(grid.title, parts)

    def _grid(self) -> Grid:
        record = self._record
        columns = [
            Tested(target.heading, [row for row in record.rows if row.target == target.name])
            for target in record.targets
        ]
        is_partial = any(row.outcome == "partial" for row in record.rows)
        key = filter(None, [_PARTIAL if is_partial else "", _KEY, record.material])
        return Grid(f"Memory servers side by side, {record.tested_on}", columns, list(key))

    def _remarks(self) -> Iterator[str]:
        """Give each note on what did not pass, with the measures that share it."""
        measures: dict[tuple[str, str], list[str]] = {}
        for row in self._record.rows:
            if row.note and row.outcome != "pass":
                measures.setdefault((row.target, row.note), []).append(row.measure)
        for (target, note), names in measures.items():
            # A measure's name may have a comma in it.
            what = "; ".join(names) if len(names) < 4 else listing(names, 1)
            yield f"{target}, {what}: {note}"


def format_of(path: PathLike) -> str:
    suffix = as_path(path).suffix.lower()
    if suffix not in (".html", ".htm", ".json"):
        raise UsageError(f"Cannot write a scorecard to {shown(path)}. End it in .html or .json.")
    return suffix[1:]


class _Contender(msgspec.Struct, frozen=True, rename="camel"):
    name: str
    command: str
    #: The name and version in its handshake, which need not be those of its package.
    calls_itself: str | None = None
    #: It is `memkit serve`, and so no release of the reference server.
    is_model: bool = False

    @property
    def heading(self) -> str:
        """Nobody should take `memkit serve` for the release that it answers as."""
        is_disguised = self.is_model and "memkit" not in self.name.lower()
        return f"{self.name} (memkit serve)" if is_disguised else self.name


class _Card(msgspec.Struct, frozen=True, rename="camel"):
    """What is saved as JSON."""

    scorecard_version: Literal[1]
    tested_on: str
    environment: str
    targets: list[_Contender]
    #: What was searched and asked. A figure repeats it, since it is shared without the method.
    material: str
    method: list[str]
    rows: list[Measurement]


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
    if asked:
        size += (
            f" Recall is scored on {sum(bool(q.expected) for q in asked):,} of them, and "
            f'"current fact first" on {sum(bool(q.expected and q.forbidden) for q in asked):,}.'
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

    def greet(self) -> tuple[_Contender, Measurement]:
        """Start the server, to learn who it is and how long that takes."""
        contender, timings, hide = _Contender(self.name, "unknown"), [], Discretion()
        try:
            target = resolve(self.target)
            hide = Discretion(target.command, self.env)
            contender = _Contender(self.name, launch_of(target), is_model=target.is_model)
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
            _Contender(self.name, contender.command, hide(" ".join(said)), target.is_model),
            Measurement(self.name, "start-up", min(timings), outcome="measured"),
        )

    def rows(self, part: str, has_started: bool) -> list[Measurement]:
        """Run one part. If it cannot be run, each of its measures gets a row that says why."""
        names, run = {
            "checks": ([f"check: {check}" for check in published.checks()], self._checks),
            "durability": ([f"durability: {name}" for name in _DURABILITY], self._durability),
            "search": (_SEARCH, self._search),
        }[part]
        if not has_started:
            return [Measurement(self.name, n, note="The server did not start.") for n in names]
        try:
            rows = run()
        except ServerError as error:
            hide = Discretion(resolve(self.target).command, self.env)
            reason = gist_of(self.scorer.graph.mask(hide(str(error))))
            if isinstance(error, UntestableError | ForeignMemoryError):
                return [Measurement(self.name, name, note=reason) for name in names]
            return [Measurement(self.name, name, outcome="error", note=reason) for name in names]
        pairs = zip(rows, names, strict=True)
        return [replace(row, target=self.name, measure=name) for row, name in pairs]

    def _checks(self) -> list[Measurement]:
        report = evaluate(self.target, timeout=self.timeout, env=self.env)
        return side_by_side(report).columns[0].rows

    def _durability(self) -> list[Measurement]:
        report = probe(
            self.target, only=_DURABILITY, progress=False, timeout=self.timeout, env=self.env
        )
        return side_by_side(report).columns[0].rows

    def _search(self) -> list[Measurement]:
        if not self.questions:
            raise UntestableError("No questions were given about this memory.")
        answers, remarks, _, error = ask_server(
            self.target, self.questions, self.scorer, self.timeout, self.env, by_word=True
        )
        if error:
            raise error

        def averaged(
            measure: str, scores: list[Score], values: list[float | None], lack: str = ""
        ) -> Measurement:
            row = mean(self.name, measure, values, remarks_on(scores, remarks) or None)
            if any(score.note for score in scores):
                return replace(row, outcome="partial") if row.is_number else row
            return row if row.is_number else replace(row, note=lack)

        typed, by_word = [each.score for each in answers], [each.by_word for each in answers]
        rows = []
        for measure, field, lack in _SCORED:
            for scores in typed, by_word:
                values = [getattr(score, field) for score in scores]
                rows.append(averaged(measure, scores, values, lack))
        milliseconds = [each.seconds and 1000 * each.seconds for each in answers]
        return [*rows, averaged("latency", typed, milliseconds)]
