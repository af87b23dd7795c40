"""`scorecard`: the checks, the probes and recall, run on several servers in turn."""

import math
import platform
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import date
from typing import NamedTuple, cast

import memkit
from memkit.errors import MemkitWarning, ServerError, UsageError
from memkit.evaluation import published
from memkit.evaluation.card import Contender, Outcome, Record, Row, Scorecard
from memkit.evaluation.driver import UntestableError
from memkit.evaluation.evaluate import evaluate
from memkit.evaluation.intervals import Estimate, amount, share
from memkit.evaluation.labels import launch_of
from memkit.evaluation.privacy import Discretion
from memkit.evaluation.probe import probe
from memkit.evaluation.questions import Question, Questions, read_questions
from memkit.evaluation.report import rows_of
from memkit.evaluation.sandbox import ForeignMemoryError, sandbox
from memkit.evaluation.scoring import Score, Scorer
from memkit.evaluation.served import gist_of, measure, remarks_on, require_names
from memkit.files.loading import example
from memkit.graph.graph import Graph, require_graph
from memkit.large_inputs import with_progress
from memkit.live.client import DEFAULT_TIMEOUT
from memkit.live.targets import TargetLike, resolve
from memkit.paths import bundled
from memkit.text.wording import count, listing, shorten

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
    rows: list[Row] = []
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
    return Scorecard(Record(1, today, environment, contenders, material, method, rows))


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

    def greet(self) -> tuple[Contender, Row]:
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
            return contender, Row(self.name, "start-up", outcome="error", note=reason)
        said = [str(info.get(key, "")) for key in ("name", "version") if isinstance(info, dict)]
        return (
            Contender(self.name, contender.command, hide(" ".join(said)), target.is_model),
            Row(self.name, "start-up", min(timings), outcome="measured"),
        )

    def rows(self, part: str, start: Row) -> list[Row]:
        measures: Iterable[str]
        run: Callable[[], Iterator[Row]]
        measures, run = {
            "checks": ((f"check: {check}" for check in published.checks()), self._checks),
            "durability": ((f"durability: {name}" for name in _DURABILITY), self._durability),
            "search": (_SEARCH, self._search),
        }[part]
        if start.outcome != "measured":
            return [Row(self.name, name, note="The server did not start.") for name in measures]
        try:
            return list(run())
        except ServerError as error:
            is_untested = isinstance(error, UntestableError | ForeignMemoryError)
            outcome: Outcome = "skipped" if is_untested else "error"
            hide = Discretion(resolve(self.target).command, self.env)
            reason = gist_of(self.scorer.graph.mask(hide(str(error))))
            return [Row(self.name, name, outcome=outcome, note=reason) for name in measures]

    def _checks(self) -> Iterator[Row]:
        for check in rows_of(evaluate(self.target, timeout=self.timeout, env=self.env)):
            value = {"pass": 1.0, "fail": 0.0}.get(check.outcome)
            seen = shorten(" ".join(check.observed.split()), 300)
            notes = {"pass": check.expected, "fail": f"Expected: {check.expected} Observed: {seen}"}
            note = notes.get(check.outcome, seen)
            outcome = cast(Outcome, check.outcome)
            yield Row(self.name, f"check: {check.id}", value, outcome=outcome, note=note)

    def _durability(self) -> Iterator[Row]:
        report = probe(
            self.target, only=_DURABILITY, progress=False, timeout=self.timeout, env=self.env
        )
        for each in report.to_dict()["checks"]:
            kept, tried = map(each["figures"].get, _DURABILITY[each["id"]])
            value = kept / tried if tried and each["outcome"] != "skipped" else None
            name, note = f"durability: {each['id']}", each["summary"]
            yield Row(self.name, name, value, outcome=each["outcome"], note=note)

    def _search(self) -> Iterator[Row]:
        if not self.questions:
            raise UntestableError("No questions were given about this memory.")
        answers, remarks, _, error = measure(
            self.target, self.questions, self.scorer, self.timeout, self.env, by_word=True
        )
        if error:
            raise error

        def row(name: str, scores: list[Score], mean: Estimate, lack: str = "") -> Row:
            note = remarks_on(scores, remarks) or None
            is_partial = any(score.note for score in scores)
            if not mean.n:
                return Row(self.name, name, note=note if is_partial else lack)
            value, low, high = (None if math.isnan(x) else x for x in mean[:3])
            outcome: Outcome = "partial" if is_partial else "measured"
            return Row(self.name, name, value, low, high, outcome, note)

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
