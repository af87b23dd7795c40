"""`replay`: running logged calls through the model of a release."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from memkit.analysis.calls.call_log import CallLog, calls_of, query_of
from memkit.analysis.calls.logged_call import LoggedCall, Summary
from memkit.analysis.calls.recovery import UNKNOWN_TYPE, with_what_it_shows
from memkit.analysis.calls.results import is_graph, result_of_reply
from memkit.analysis.calls.writes import facts_asked, items_in
from memkit.analysis.search.explain import explain
from memkit.defaults import DEFAULT_RELEASE
from memkit.errors import UsageError
from memkit.graph.contents import Contents
from memkit.graph.graph import Graph, contents_of, graph_of
from memkit.graph.records import FACT_KINDS, Fact
from memkit.graph.summary import Table, headline, whole_table
from memkit.text import html
from memkit.text.words import arrow, count, quoted_listing
from memkit.tools.dispatch import READERS, run
from memkit.tools.releases import release_named

if TYPE_CHECKING:
    import pandas as pd

_NOT_RUN = ("error", "refused")


class _Miss(NamedTuple):
    time: datetime | None
    query: str
    reason: str
    explanation: str
    found: list[str]


def replay(log: CallLog, graph: Graph | None = None, server: str = DEFAULT_RELEASE) -> Replay:
    """Run logged calls through the model of a release, to explain them or to rebuild a memory.

    Calls that failed or were refused change nothing. A write whose result is cut or absent is run.

    Parameters
    ----------
    log : CallLog
        The calls, as `load_calls` gives them.
    graph : Graph, optional
        The memory before the first call. Without it, what the logged results show is recovered too,
        and the result may be partial.
    server : str
        The release of the reference server to model, such as "2026.8.31": a key of
        `memkit.tools.RELEASES`. It names a release, not a process; a process is a `target`.

    Returns
    -------
    Replay
        The memory afterwards, the misses, the facts that were not stored, and the differences.

    Examples
    --------
    >>> import memkit
    >>> fake = memkit.testing.FakeServer(memkit.example())
    >>> _ = fake.call("search_nodes", {"query": "Who likes tea?"})
    >>> memkit.replay(fake.log, memkit.example()).misses.found[0]
    ['Inês Carvalho']
    """
    if not isinstance(log, CallLog):
        raise UsageError(f"replay needs a CallLog, not {type(log).__name__}. Use load_calls(path).")
    return Replay(log, graph, server)


class Replay:
    """What `replay` found.

    Attributes
    ----------
    graph : Graph
        The memory after the last call.
    is_partial : bool
        True if there was no starting graph. The memory then lacks whatever the log never shows.
    server : str
        The release that was modelled.

    Examples
    --------
    >>> import memkit
    >>> fake = memkit.testing.FakeServer(memkit.example("fixture"))
    >>> _ = fake.call("read_graph")
    >>> memkit.replay(fake.log).graph == fake.graph
    True
    """

    def __init__(self, log: CallLog, graph: Graph | None, server: str) -> None:
        self.is_partial, self.server = graph is None, server
        self.graph = Graph() if graph is None else graph_of(contents_of(graph))
        self._log, self._release = log, release_named(server)
        self._misses: list[_Miss] = []
        self._unstored: list[tuple[LoggedCall, str, Fact]] = []
        self._differences: list[tuple[datetime | None, str, str, str]] = []
        for call, logged in calls_of(log):
            if logged.outcome not in _NOT_RUN:
                self._run(call, logged)
            cause = logged.outcome if logged.outcome in _NOT_RUN else "skipped"
            absent = (f for f in facts_asked(call) if not _holds(contents_of(self.graph), f))
            self._unstored += [(call, cause, fact) for fact in absent]

    @property
    def misses(self) -> pd.DataFrame:
        """Each search that came back empty: time, query, reason, explanation, found.

        `reason` is a code of `explain`, or "other-memory" if the model does find something. `found`
        lists the entities that `rank` would have found at that moment.
        """
        from memkit.graph.tables import DATE, TEXT, from_rows

        rows = [miss._replace(found=list(miss.found)) for miss in self._misses]
        return from_rows(rows, time=DATE, query=TEXT, reason=TEXT, explanation=TEXT, found=object)

    @property
    def unstored(self) -> pd.DataFrame:
        """Each fact that was not stored: time, tool, cause, kind, entity, text, stored_later.

        `cause` is skipped, error or refused. `stored_later` tells whether the final memory has it.
        """
        from memkit.graph.tables import BOOLEAN, DATE, TEXT, from_rows

        final = contents_of(self.graph)
        rows = [
            (call.time, call.tool, cause, FACT_KINDS[len(f)], f[0], _text(f), _holds(final, f))
            for call, cause, f in self._unstored
        ]
        texts = dict.fromkeys(("tool", "cause", "kind", "entity", "text"), TEXT)
        return from_rows(rows, time=DATE, **texts, stored_later=BOOLEAN)

    @property
    def differences(self) -> pd.DataFrame:
        """Each logged reply that is not the model's: time, tool, logged, model.

        The usual causes are another release, another starting graph, or another writer.
        """
        from memkit.graph.tables import DATE, TEXT, from_rows

        return from_rows(self._differences, time=DATE, tool=TEXT, logged=TEXT, model=TEXT)

    def _run(self, call: LoggedCall, logged: Summary) -> None:
        if self.is_partial:
            known = with_what_it_shows(contents_of(self.graph), call, logged, self._release)
            self.graph = graph_of(known)
        outcome = run(self.graph, call.tool, call.arguments, self._release)
        ours = LoggedCall(call.tool, call.arguments, sent=result_of_reply(call.tool, outcome.reply))
        if logged.outcome in ("ok", "empty") and not call.was_ranked:
            self._compare(call, logged, ours)
        if (
            logged.outcome == "empty"
            and (query := query_of(call)) is not None
            and not outcome.error
        ):
            self._misses.append(self._miss(call, query))
        self.graph = outcome.graph

    def _miss(self, call: LoggedCall, query: str) -> _Miss:
        why = explain(self.graph, query, self.server)
        if why.hits:
            sentence = (
                "The model finds something, so the server had another memory or searched otherwise."
            )
            return _Miss(call.time, query, "other-memory", sentence, why.hits)
        found = list(dict(why.ranked))
        return _Miss(
            call.time, query, next(iter(why.reasons)), " ".join(why.reasons.values()), found
        )

    def _compare(self, call: LoggedCall, logged: Summary, ours: LoggedCall) -> None:
        model = ours.summary()
        if model.outcome == "error":
            self._differences.append(
                (call.time, call.tool, logged.outcome, f"error: {model.error}")
            )
            return
        if call.value is not None and not call.tool.startswith("delete"):
            theirs, mine = _facts_in(call.tool, call.value), _facts_in(call.tool, ours.value)
        else:
            theirs = {(name,): None for name in logged.hits or ()}
            mine = {(name,): None for name in model.hits or ()}
        if theirs.keys() != mine.keys():
            self._differences.append(
                (call.time, call.tool, _only(theirs, mine), _only(mine, theirs))
            )

    def __repr__(self) -> str:
        return f"<Replay as {self.server}: {verdict(self)}>"

    def _repr_html_(self) -> str:
        return html.view(
            f"Replay on memkit's model of {self.server}",
            html.paragraph(verdict(self) + "."),
            *map(html.paragraph, remarks(self)),
            *(html.table(t.headings, t.rows, t.total, 10) for t in tables(self)),
        )


def verdict(done: Replay) -> str:
    memory = headline(contents_of(done.graph)) + ", which may be partial" * done.is_partial
    lost = count(len(_never_stored(done)), "fact")
    differences = count(len(done._differences), "difference")
    return f"{memory}; {len(done._misses):,} missed, {lost} never stored, {differences}"


def remarks(done: Replay) -> Iterator[str]:
    if done.is_partial:
        yield "With no starting graph, the memory has only what the log wrote or showed."
        if unknown := contents_of(done.graph).type_counts[UNKNOWN_TYPE]:
            yield f'No result shows the type of {count(unknown, "entity")}: it is "{UNKNOWN_TYPE}".'
    unsure = [c for c, s in calls_of(done._log) if s.outcome == "unknown" and c.tool not in READERS]
    if unsure:
        yield f"The log has no result for {count(len(unsure), 'write')}, taken here to have run."
    for code in dict.fromkeys(done._log.notes["code"]):
        yield f"Reading the log gave a note, {code}. See the log's notes, or `memkit calls`."


def tables(done: Replay) -> list[Table]:
    misses = [(m.query, m.explanation, ", ".join(m.found)) for m in done._misses]
    lost = [(c.tool, cause, f[0], _text(f) or "") for c, cause, f in _never_stored(done)]
    return [
        whole_table(["missed", "why", "ranked search finds"], misses),
        whole_table(["never stored by", "cause", "entity", "fact"], lost),
        whole_table(["differs in", "the log", "the model"], [row[1:] for row in done._differences]),
    ]


def _never_stored(done: Replay) -> list[tuple[LoggedCall, str, Fact]]:
    return [row for row in done._unstored if not _holds(contents_of(done.graph), row[2])]


def _holds(contents: Contents, fact: Fact) -> bool:
    if len(fact) == 3:
        return any(relation.triple() == fact for relation in contents.relations_touching(fact[:1]))
    return fact[0] in contents.first_row and all(
        t in contents.observations_of(fact[0]) for t in fact[1:]
    )


def _text(fact: Fact) -> str | None:
    return arrow(fact[0], fact[2], fact[1]) if len(fact) == 3 else fact[1] if fact[1:] else None


def _facts_in(tool: str, value: Any) -> dict[Fact, None]:
    """List what a result says was returned or stored, whichever of its two bodies was logged."""
    if tool == "add_observations":
        added = (
            (i.get("entityName"), i.get("addedObservations")) for i in items_in(value, "results")
        )
        value = [{"entityName": name, "contents": texts} for name, texts in added]
    tools = ("create_entities", "create_relations") if is_graph(value) else [tool]
    return dict.fromkeys(fact for each in tools for fact in facts_asked(LoggedCall(each, value)))


def _only(one: dict[Fact, None], other: dict[Fact, None]) -> str:
    extra = [_text(fact) or fact[0] for fact in one if fact not in other]
    return f"also has {quoted_listing(extra, 3)}" if extra else "has nothing more"
