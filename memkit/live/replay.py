"""`replay`: running logged calls through the model of a release."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from memkit.changes.logs.call_log import CallLog, calls_of, mask_of, query_of
from memkit.changes.logs.logged_call import LoggedCall, text_of
from memkit.changes.logs.rerun import (
    UNKNOWN_TYPE,
    Rerun,
    WorkingMemory,
    ends_unread,
    faults,
    memories_in,
    release_for,
    remarks_on_notes,
    unconfirmed_writes,
)
from memkit.changes.versions import contents_and_state
from memkit.errors import UsageError
from memkit.graph.graph import Graph, require_graph
from memkit.graph.records import Fact
from memkit.graph.summary import headline
from memkit.retrieval.explain import explain_masked
from memkit.retrieval.rank import rank
from memkit.text.masking import Masker
from memkit.text.wording import count
from memkit.tools.releases import RELEASES, Release, release_named
from memkit.view import Result, Table, View

if TYPE_CHECKING:
    import pandas as pd


_BAD_ENDS = ("absent", "damaged", "unreadable")
_BASES = {
    "given": "the release that you gave",
    "logged": "the release that the log names",
    "fitted": "which fits the replies best; the log names no release, and others may fit as well",
}


class _Miss(NamedTuple):
    time: datetime | None
    query: str
    reason: str
    explanation: str
    found: list[str]


def replay(
    log: CallLog,
    graph: Graph | None = None,
    server: str | None = None,
    *,
    assume_success: bool = False,
) -> Replay:
    """Run logged calls through the model of a release, to explain them or to rebuild a memory.

    A call changes nothing if it failed, was refused, or has no known result. For a log that
    contains no results, pass `assume_success`.

    Parameters
    ----------
    log : CallLog
        The calls, as `load_calls` gives them.
    graph : Graph, optional
        The memory before the first call. Without it, the log of `memkit serve` gives the file
        itself. From any other log, what the results show is recovered, which may be partial.
    server : str, optional
        The release to model, such as "2026.8.31": a key of `memkit.tools.RELEASES`. By default
        it is the one that the log names, or else the one that fits the replies best. The
        default release only breaks a tie.
    assume_success : bool
        Whether to run the writes that have no known result, including deletions. The memory may
        then differ from what the server stored.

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
    return Replay(log, graph, server, assume_success)


class Replay(Result):
    """What `replay` found.

    Attributes
    ----------
    graph : Graph
        The memory after the last call.
    is_partial : bool
        True if there was no starting graph, and the log does not give the file as its last call
        left it. The memory then lacks whatever the log never shows.
    server : str
        The release that was modelled. If the log names several, this is the last.

    Examples
    --------
    >>> import memkit
    >>> fake = memkit.testing.FakeServer(memkit.example("fixture"))
    >>> _ = fake.call("read_graph")
    >>> memkit.replay(fake.log).graph == fake.graph
    True
    """

    def __init__(
        self, log: CallLog, graph: Graph | None, server: str | None, assume_success: bool = False
    ) -> None:
        start = None if graph is None else require_graph(graph)
        self._has_start, self._log = graph is not None, log
        self._start = start or Graph()
        self._misses: list[_Miss] = []
        self._rerun = Rerun(start, self._explain, assume_success=assume_success)
        named = [call.release for call, _ in calls_of(log) if call.release in RELEASES]
        if server is not None:
            self.server, self._basis = server, "given"
            self._rerun.take_all(log, release_named(server), is_given=True)
        else:
            fitted = release_for(log, start, assume_success)
            self.server = str(named[-1]) if named else fitted.version
            self._basis = "logged" if named else "fitted"
            self._rerun.take_all(log, fitted)
        self.graph = self._rerun.graph()
        is_recorded = self._rerun.exact and not ends_unread(log) and len(memories_in(log)) == 1
        self.is_partial = graph is None and not is_recorded

    @property
    def misses(self) -> pd.DataFrame:
        """Each search that came back empty: time, query, reason, explanation, found.

        `reason` is a code of `explain`, "other-memory" if the model does find something, or
        "ranked" if memkit's ranked search answered. `found` lists the entities that `rank` would
        have found at that moment.
        """
        from memkit.graph.tables import DATE, TEXT, findings_frame, from_rows

        rows = [miss._replace(found=list(miss.found)) for miss in self._misses]
        frame = from_rows(rows, time=DATE, query=TEXT, reason=TEXT, explanation=TEXT, found=object)
        return findings_frame(frame, self._mask)

    @property
    def unstored(self) -> pd.DataFrame:
        """Each fact that was not stored: time, tool, cause, kind, entity, text, stored_later.

        `cause` is skipped, error, refused, or unknown if the log does not show how the call ended.
        `stored_later` tells whether the final memory has it.
        """
        from memkit.graph.tables import BOOLEAN, DATE, TEXT, findings_frame, from_rows

        final = self._rerun.memory
        rows = [
            (call.time, call.tool, cause, f.kind, f.names[0], text_of(f), f in final)
            for call, cause, f in self._rerun.unstored
        ]
        texts = dict.fromkeys(("tool", "cause", "kind", "entity", "text"), TEXT)
        frame = from_rows(rows, time=DATE, **texts, stored_later=BOOLEAN)
        return findings_frame(frame, self._mask)

    @property
    def differences(self) -> pd.DataFrame:
        """Each logged reply that is not the model's: time, tool, logged, model.

        The usual causes are another release, another starting graph, or another writer.
        """
        from memkit.graph.tables import DATE, TEXT, findings_frame, from_rows

        frame = from_rows(self._rerun.differences, time=DATE, tool=TEXT, logged=TEXT, model=TEXT)
        return findings_frame(frame, self._mask)

    def _explain(self, call: LoggedCall, memory: WorkingMemory, release: Release) -> None:
        if (query := query_of(call)) is None:
            return
        graph = memory.whole()
        if call.is_ranked:
            self._misses.append(_ranked_miss(call, query, graph))
            return
        known = mask_of(self._log) | self._start.mask
        why = explain_masked(graph, query, release.version, known)
        if why.hits:
            reason, found = "other-memory", why.hits
            sentence = (
                "The model finds something, so the server had another memory or searched otherwise."
            )
        else:
            reason, found = next(iter(why.reasons)), list(dict(why.ranked))
            sentence = " ".join(why.reasons.values())
        self._misses.append(_Miss(call.time, query, reason, sentence, found))

    @cached_property
    def _mask(self) -> Masker:
        return mask_of(self._log) | self._start.mask | self.graph.mask

    def __repr__(self) -> str:
        return f"<Replay as {self.server} ({self._basis}): {verdict(self)}>"

    def _view(self) -> View:
        title = f"On memkit's model of {self.server}: {verdict(self)}."
        return View(title, [*_remarks(self), *_tables(self)], self._mask)


def _ranked_miss(call: LoggedCall, query: str, graph: Graph) -> _Miss:
    """The rules of a release's search do not explain why a ranked search found nothing."""
    scope = " in the entityTypes asked for" if call.arguments.get("entityTypes") else ""
    sentence = f"The server used ranked search, which returned nothing{scope}."
    return _Miss(call.time, query, "ranked", sentence, rank(graph, query, progress=False).hits)


def basis_of(done: Replay) -> str:
    """Say how the release was chosen: given, logged or fitted."""
    return done._basis


def verdict(done: Replay) -> str:
    memory = headline(done.graph)
    if done.is_partial:
        memory += ", which may be partial"
    causes = [cause for _, cause, _ in _never_stored(done)]
    lost = f"{count(len(causes) - causes.count('unknown'), 'fact')} never stored"
    if "unknown" in causes:
        lost += f", {causes.count('unknown'):,} unconfirmed"
    differences = count(len(done._rerun.differences), "difference")
    return f"{memory}; {len(done._misses):,} missed, {lost}, {differences}"


def _remarks(done: Replay) -> Iterator[str]:
    calls = calls_of(done._log)
    yield f"It ran as {done.server}, {_BASES[done._basis]}."
    if done._basis == "logged" and len({call.release for call, _ in calls}) > 1:
        yield "Not every call names that release. Each ran as its own, or as the best fit."
    yield from _remarks_on_the_file(done)
    if done.is_partial and not done._rerun.has_record:
        yield "With no starting graph, the memory has only what the log wrote or showed."
        if unknown := done.graph.type_counts[UNKNOWN_TYPE]:
            yield f'No result shows the type of {count(unknown, "entity")}: it is "{UNKNOWN_TYPE}".'
    if unsure := unconfirmed_writes(done._log):
        yield f"The log shows no known result for {count(unsure, 'write')}."
        if done._rerun.assumes_success:
            yield "Such writes were applied, so the memory may differ from what the server stored."
        else:
            yield "To apply such writes, add --assume-success, or assume_success=True in Python."
    creations = [s for c, s in calls if c.tool == "create_entities" and s.succeeded]
    if done.is_partial and (unsaid := sum(s.skipped is None for s in creations)):
        yield (
            f"For {count(unsaid, 'call')} of create_entities, the log does not say what was "
            "skipped. An entity that existed already may have facts here that were never stored."
        )
    yield from remarks_on_notes(done._log)


def _remarks_on_the_file(done: Replay) -> Iterator[str]:
    rerun = done._rerun
    yield from faults(done._log, rerun)
    if done._has_start and memories_in(done._log):
        yield "The log records the file itself. To get that, leave out the starting graph."
    if rerun.outside_changes:
        yield (
            f"The file was changed outside the log {count(rerun.outside_changes, 'time')}. "
            "`memkit log LOG --lost` lists what went."
        )
    if rerun.exact and (state := contents_and_state(rerun.exact.data)[1]) in _BAD_ENDS:
        yield f"At the last call the file was {state}. `memkit log LOG` lists earlier versions."
    elif rerun.has_record and not rerun.exact and not rerun.gaps:
        yield "The last writes do not record the file, so they were run on the model."


def _tables(done: Replay) -> list[Table]:
    misses = [(m.query, m.explanation, ", ".join(m.found)) for m in done._misses]
    lost = [(c.tool, cause, f.names[0], text_of(f) or "") for c, cause, f in _never_stored(done)]
    differences = [row[1:] for row in done._rerun.differences]
    return [
        Table(["missed", "why", "ranked search finds"], misses),
        Table(["never stored by", "cause", "entity", "fact"], lost),
        Table(["differs in", "the log", "the model"], differences),
    ]


def _never_stored(done: Replay) -> list[tuple[LoggedCall, str, Fact]]:
    return [(c, cause, f) for c, cause, f in done._rerun.unstored if f not in done._rerun.memory]
