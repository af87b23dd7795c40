"""`replay`: what went wrong in a log's calls, and the memory that they left."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from memkit.changes.logs.call_log import CallLog, LoggedCall
from memkit.changes.logs.rerun import UNKNOWN_TYPE, Attempt, Rerun, is_stored
from memkit.changes.logs.results import text_of
from memkit.changes.versions import read_version
from memkit.defaults import DEFAULT_RELEASE
from memkit.errors import UsageError
from memkit.graph.graph import Graph, require_graph
from memkit.graph.records import Fact
from memkit.graph.summary import headline
from memkit.retrieval.explain import explain_masked
from memkit.retrieval.rank import rank
from memkit.text.masking import Masker
from memkit.text.wording import count
from memkit.tools.releases import RELEASES, release_named
from memkit.view import Result, Table, View

if TYPE_CHECKING:
    import pandas as pd

_BAD_ENDS = ("absent", "damaged", "unreadable")
_BASES = {
    "given": "It ran as {}, the release that you gave.",
    "logged": "It ran as {}, the release that the log names.",
    "default": "The log names no release. Each call ran as {}, or as another that gives its reply.",
}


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
        it is the one that the log names, and otherwise each call runs as any release that gives its
        logged reply.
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
        The release that was modelled. If the log names several, this is the last. If it names
        none, this is the default release, which each call was tried on first.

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
        named = [call.release for call in log.call_records if call.release in RELEASES]
        if server is not None:
            self.server, self.server_basis = release_named(server).version, "given"
        elif named:
            self.server, self.server_basis = str(named[-1]), "logged"
        else:
            self.server, self.server_basis = DEFAULT_RELEASE, "default"
        self._log, self._start, self._assumes_success = log, start, assume_success
        self._misses: list[_Miss] = []
        self._unstored: list[tuple[LoggedCall, str, Fact]] = []
        self._differences: list[tuple[datetime | None, str, str, str]] = []
        self._outside_changes = 0
        self._rerun = Rerun(log, start, server, assume_success=assume_success, compares=True)
        for turn in self._rerun.turns():
            self._outside_changes += turn.cause == "outside"
            if turn.ends_call:
                self._note(turn.call, turn.attempt)
        self.graph = self._rerun.graph
        is_recorded = self._rerun.file and not log.ends_unread and len(log.memories) == 1
        self.is_partial = start is None and not is_recorded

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

        rows = [
            (call.time, call.tool, cause, f.kind, f.names[0], text_of(f), is_stored(f, self.graph))
            for call, cause, f in self._unstored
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

        frame = from_rows(self._differences, time=DATE, tool=TEXT, logged=TEXT, model=TEXT)
        return findings_frame(frame, self._mask)

    def __repr__(self) -> str:
        return f"<Replay as {self.server} ({self.server_basis}): {self._verdict()}>"

    def _view(self) -> View:
        misses = [(m.query, m.explanation, ", ".join(m.found)) for m in self._misses]
        lost = [(c.tool, cause, f.names[0], text_of(f)) for c, cause, f in self._never_stored]
        tables = [
            Table(["missed", "why", "ranked search finds"], misses),
            Table(["never stored by", "cause", "entity", "fact"], lost),
            Table(["differs in", "the log", "the model"], [row[1:] for row in self._differences]),
        ]
        title = f"On memkit's model of {self.server}: {self._verdict()}."
        return View(title, [*self._remarks(), *tables], self._mask)

    def _note(self, call: LoggedCall, attempt: Attempt | None) -> None:
        """Note what went wrong in a call that has just ended."""
        rerun = self._rerun
        cause = "skipped" if rerun.counts(call) else call.outcome
        self._unstored += [(call, cause, f) for f in call.asked if not is_stored(f, rerun.graph)]
        if attempt is None:
            return
        if attempt.difference:
            self._differences.append((call.time, call.tool, *attempt.difference))
        if call.outcome == "empty" and call.query is not None and attempt.outcome.error is None:
            self._misses.append(self._miss(call, call.query, attempt.outcome.server))

    def _miss(self, call: LoggedCall, query: str, server: str) -> _Miss:
        graph = self._rerun.graph
        if call.is_ranked:
            # The rules of a release's search do not explain why a ranked search found nothing.
            scope = " in the entityTypes asked for" if call.arguments.get("entityTypes") else ""
            sentence = f"The server used ranked search, which returned nothing{scope}."
            found = rank(graph, query, progress=False).hits
            return _Miss(call.time, query, "ranked", sentence, found)
        why = explain_masked(graph, query, server, self._mask_at_start)
        if why.hits:
            sentence = (
                "The model finds something, so the server had another memory or searched otherwise."
            )
            return _Miss(call.time, query, "other-memory", sentence, why.hits)
        reason, sentence = next(iter(why.reasons)), " ".join(why.reasons.values())
        return _Miss(call.time, query, reason, sentence, list(dict(why.ranked)))

    @cached_property
    def _mask_at_start(self) -> Masker:
        return self._log.mask if self._start is None else self._log.mask | self._start.mask

    @cached_property
    def _mask(self) -> Masker:
        return self._mask_at_start | self.graph.mask

    @cached_property
    def _never_stored(self) -> list[tuple[LoggedCall, str, Fact]]:
        return [(c, cause, f) for c, cause, f in self._unstored if not is_stored(f, self.graph)]

    def _verdict(self) -> str:
        memory = headline(self.graph)
        if self.is_partial:
            memory += ", which may be partial"
        unconfirmed = sum(cause == "unknown" for _, cause, _ in self._never_stored)
        lost = f"{count(len(self._never_stored) - unconfirmed, 'fact')} never stored"
        if unconfirmed:
            lost += f", {unconfirmed:,} unconfirmed"
        differences = count(len(self._differences), "difference")
        return f"{memory}; {len(self._misses):,} missed, {lost}, {differences}"

    def _remarks(self) -> Iterator[str]:
        calls = self._log.call_records
        yield _BASES[self.server_basis].format(self.server)
        if self.server_basis == "logged" and len({call.release for call in calls}) > 1:
            yield "Not every call names that release. Each ran as its own, or as one that fits."
        yield from self._remarks_on_the_file()
        if self.is_partial and not self._rerun.has_record:
            yield "With no starting graph, the memory has only what the log wrote or showed."
            if untyped := self.graph.type_counts[UNKNOWN_TYPE]:
                which = count(untyped, "entity")
                yield f'No result shows the type of {which}: it is "{UNKNOWN_TYPE}".'
        if unsure := self._log.unconfirmed_writes:
            yield f"The log shows no known result for {count(unsure, 'write')}."
            yield (
                "Such writes were applied, so the memory may differ from what the server stored."
                if self._assumes_success
                else "To apply such writes, add --assume-success, or assume_success=True in Python."
            )
        creations = [c.summary for c in calls if c.tool == "create_entities"]
        unsaid = sum(each.succeeded and each.skipped is None for each in creations)
        if self.is_partial and unsaid:
            yield (
                f"For {count(unsaid, 'call')} of create_entities, the log does not say what was "
                "skipped. An entity that existed already may have facts here that were never "
                "stored."
            )
        yield from self._log.remarks_on_notes

    def _remarks_on_the_file(self) -> Iterator[str]:
        rerun = self._rerun
        yield from rerun.faults()
        if self._start is not None and self._log.memories:
            yield "The log records the file itself. To get that, leave out the starting graph."
        if self._outside_changes:
            yield (
                f"The file was changed outside the log {count(self._outside_changes, 'time')}. "
                "`memkit log LOG --lost` lists what went."
            )
        if rerun.file and (state := read_version(rerun.file.data).state) in _BAD_ENDS:
            yield f"At the last call the file was {state}. `memkit log LOG` lists earlier versions."
        elif rerun.has_record and not rerun.file and not rerun.gaps:
            yield "The last writes do not record the file, so they were run on the model."


class _Miss(NamedTuple):
    time: datetime | None
    query: str
    reason: str
    explanation: str
    found: list[str]
