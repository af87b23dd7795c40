"""`CallLog`: an agent's memory calls, and the first answers about them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from copy import deepcopy
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

from memkit.changes.logs.collector import LogNote
from memkit.changes.logs.logged_call import CallSummary, LoggedCall, arguments_in, facts_asked
from memkit.changes.logs.results import result_of_reply
from memkit.graph.records import RelationFact
from memkit.text.masking import Masker
from memkit.text.wording import count
from memkit.view import Result, Table, View

if TYPE_CHECKING:
    import pandas as pd


class CallLog(Result):
    """An agent's calls to its memory, as `load_calls` gives them. `plot` draws them over time.

    Examples
    --------
    >>> import memkit
    >>> fake = memkit.testing.FakeServer(memkit.example())
    >>> _ = fake.call("search_nodes", {"query": "Who likes tea?"})
    >>> fake.log
    <CallLog: 1 call; 1 of 1 searches came back empty; an estimated 12 tokens>
    """

    def __init__(self, calls: Sequence[LoggedCall], notes: Sequence[LogNote] = ()) -> None:
        self._calls = [(call, call.summary()) for call in calls]
        self._notes = list(notes)

    @property
    def calls(self) -> pd.DataFrame:
        """The calls in order: time, conversation, tool, arguments, outcome, hits, tokens.

        `outcome` is ok, empty, error, refused, cut or unknown. `hits` lists the names that a
        read returned, and is None where the log does not show them. `tokens` is an estimate of what
        the model read.
        """
        from memkit.graph.tables import DATE, INTEGER, TEXT, findings_frame, from_rows

        rows = [
            (c.time, c.conversation, c.tool, c.arguments, s.outcome, s.hits, s.tokens)
            for c, s in self._calls
        ]
        frame = from_rows(
            deepcopy(rows),
            time=DATE,
            conversation=TEXT,
            tool=TEXT,
            arguments=object,
            outcome=TEXT,
            hits=object,
            tokens=INTEGER,
        )
        return findings_frame(frame, self._mask)

    @property
    def notes(self) -> pd.DataFrame:
        """What could not be read, or was left out: file, line, code, message."""
        from memkit.graph.tables import INTEGER, TEXT, findings_frame, from_rows

        frame = from_rows(self._notes, file=TEXT, line=INTEGER, code=TEXT, message=TEXT)
        return findings_frame(frame, self._mask)

    @property
    def never_read(self) -> list[str]:
        """The entities that no call returned after they were last written to."""
        waiting: dict[str, None] = {}
        for call, summary in self._calls:
            if summary.succeeded:
                facts = facts_asked(call.tool, call.arguments)
                waiting |= {f.names[0]: None for f in facts if not isinstance(f, RelationFact)}
            for name in summary.hits or ():
                waiting.pop(name, None)
        return list(waiting)

    @cached_property
    def _mask(self) -> Masker:
        stored = [call.change.texts() for call, _ in self._calls if call.change]
        return Masker([stored, *((c.arguments, c.sent, c.shown) for c, _ in self._calls)])

    def __repr__(self) -> str:
        return f"<CallLog: {headline(self)}>"

    def _view(self) -> View:
        return View(f"Memory calls: {headline(self)}.", _tables(self), self._mask)


def log_of_replies(
    history: Iterable[tuple[datetime, str, Any, dict[str, Any]]],
    release: str | None,
    is_ranked: bool = False,
) -> CallLog:
    """Make a log from each call's time, tool, arguments and JSON-RPC reply."""
    return CallLog(
        [
            LoggedCall(
                tool,
                arguments_in(given),
                time,
                sent=result_of_reply(tool, reply),
                was_ranked=is_ranked and tool == "search_nodes",
                release=release,
            )
            for time, tool, given, reply in history
        ]
    )


def calls_of(log: CallLog) -> list[tuple[LoggedCall, CallSummary]]:
    return log._calls


def notes_of(log: CallLog) -> list[LogNote]:
    return log._notes


def mask_of(log: CallLog) -> Masker:
    return log._mask


def query_of(call: LoggedCall) -> str | None:
    query = call.arguments.get("query") if isinstance(call.arguments, dict) else None
    return query if call.tool == "search_nodes" and isinstance(query, str) else None


def headline(log: CallLog) -> str:
    searches = [summary.outcome for call, summary in log._calls if call.tool == "search_nodes"]
    parts = [count(len(log._calls), "call")]
    if searches:
        parts.append(f"{searches.count('empty'):,} of {len(searches):,} searches came back empty")
    if log._calls:
        parts.append(f"an estimated {count(sum(s.tokens or 0 for _, s in log._calls), 'token')}")
    if log._notes:
        parts.append(count(len(log._notes), "note"))
    return "; ".join(parts)


def _tables(log: CallLog) -> list[Table]:
    """Say what the tokens went on, which searches missed, and what was never read again."""
    by_tool = []
    for tool in dict.fromkeys(call.tool for call, _ in log._calls):
        summaries = [summary for call, summary in log._calls if call.tool == tool]
        outcomes = Counter(summary.outcome for summary in summaries).most_common()
        tokens = sum(summary.tokens or 0 for summary in summaries)
        by_tool.append((tool, len(summaries), ", ".join(f"{n:,} {o}" for o, n in outcomes), tokens))
    by_tool.sort(key=lambda row: -row[3])
    missed = Counter(query_of(call) for call, summary in log._calls if summary.outcome == "empty")
    missed.pop(None, None)
    notes = [(n.file.rpartition("/")[2], n.line, n.message) for n in log._notes]
    return [
        Table(
            ["tool", "calls", "outcomes", "tokens"], [(*row[:3], f"{row[3]:,}") for row in by_tool]
        ),
        Table(["search that came back empty", "times"], missed.most_common()),
        Table(["written, and not read since"], [(name,) for name in log.never_read]),
        Table(["file", "line", "note"], notes),
    ]
