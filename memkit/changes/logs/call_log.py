"""`CallLog`: an agent's calls to its memory, each with how it ended."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from memkit.changes.logs.results import (
    ADDED,
    LoggedResult,
    entities_among,
    facts_in_arguments,
    facts_in_result,
    items_in,
    names_in,
    result_of_reply,
)
from memkit.graph.records import Fact, RelationFact
from memkit.progress import with_progress
from memkit.text.masking import Masker, rewritten_data
from memkit.text.tokens import count_tokens
from memkit.text.wording import count
from memkit.tools.dispatch import READERS
from memkit.view import Result, Table, View

if TYPE_CHECKING:
    import pandas as pd

#: Each part is new text, or the start and end of a range of the old bytes.
Delta = list[str | tuple[int, int]]

# The notes which mean that a line of the log was lost.
_UNREAD = ("unreadable", "odd-record", "cut-file", "too-large", "newer-log")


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
        self.call_records, self.note_records = list(calls), list(notes)

    @property
    def calls(self) -> pd.DataFrame:
        """The calls in order: time, conversation, tool, arguments, outcome, hits, tokens.

        `outcome` is ok, empty, error, refused, cut or unknown. `hits` lists the names that a
        read returned, and is None where the log does not show them. `tokens` is an estimate of what
        the model read.
        """
        from memkit.graph.tables import DATE, INTEGER, TEXT, findings_frame, from_rows

        rows = [
            (
                c.time,
                c.conversation,
                c.tool,
                c.arguments,
                c.outcome,
                c.summary.hits,
                c.summary.tokens,
            )
            for c in self.call_records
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
        return findings_frame(frame, self.mask)

    @property
    def notes(self) -> pd.DataFrame:
        """What could not be read, or was left out: file, line, code, message."""
        from memkit.graph.tables import INTEGER, TEXT, findings_frame, from_rows

        frame = from_rows(self.note_records, file=TEXT, line=INTEGER, code=TEXT, message=TEXT)
        return findings_frame(frame, self.mask)

    @property
    def never_read(self) -> list[str]:
        """The entities that no call returned after they were last written to."""
        waiting: dict[str, None] = {}
        for call in self.call_records:
            if call.summary.succeeded:
                waiting |= {f.names[0]: None for f in call.asked if not isinstance(f, RelationFact)}
            for name in call.summary.hits or ():
                waiting.pop(name, None)
        return list(waiting)

    def __repr__(self) -> str:
        return f"<CallLog: {self.headline}>"

    def _view(self) -> View:
        calls = self.call_records
        missed = Counter(c.query for c in calls if c.outcome == "empty" and c.query is not None)
        notes = [(n.file.rpartition("/")[2], n.line, n.message) for n in self.note_records]
        tables = [
            Table(["tool", "calls", "outcomes", "tokens"], _by_tool(calls)),
            Table(["search that came back empty", "times"], missed.most_common()),
            Table(["written, and not read since"], [(name,) for name in self.never_read]),
            Table(["file", "line", "note"], notes),
        ]
        return View(f"Memory calls: {self.headline}.", tables, self.mask)

    # The rest is for memkit's own modules.

    @property
    def headline(self) -> str:
        """The calls, the empty searches and the cost, in one line."""
        calls = self.call_records
        parts = [count(len(calls), "call")]
        if searches := [call.outcome for call in calls if call.tool == "search_nodes"]:
            parts.append(
                f"{searches.count('empty'):,} of {len(searches):,} searches came back empty"
            )
        if calls:
            parts.append(f"an estimated {count(_tokens(calls), 'token')}")
        if self.note_records:
            parts.append(count(len(self.note_records), "note"))
        return "; ".join(parts)

    @cached_property
    def mask(self) -> Masker:
        """A masker that knows the secrets in the calls, the results and the recorded file."""
        stored = [change.texts() for change in self.file_changes]
        mask = Masker(stored)
        for call in with_progress(self.call_records, "Looking for secrets"):
            rewritten_data((call.arguments, call.sent, call.shown), mask.study)
        return mask

    @property
    def file_changes(self) -> list[FileChange]:
        """What memkit's own log says of the memory file, call by call."""
        return [call.change for call in self.call_records if call.change]

    @property
    def memories(self) -> list[str]:
        """The different memory files that the log records."""
        return separate_memories(self.file_changes)

    @property
    def unconfirmed_writes(self) -> int:
        """The number of writes that have no known result."""
        return sum(c.outcome == "unknown" and c.tool not in READERS for c in self.call_records)

    @property
    def ends_unread(self) -> bool:
        """Whether a line after the last record of the memory file cannot be read."""
        places = [call.place for call in self.call_records if call.change and call.place]
        if not places:
            return False
        file, line = places[-1]
        later = (n for n in self.note_records if n.file == file and (n.line or line) >= line)
        return any(note.code in _UNREAD for note in later)

    @property
    def remarks_on_notes(self) -> list[str]:
        """A sentence for each kind of note, for a result that was worked out from this log."""
        return [
            f"Reading the log gave a note, {code}. See the log's notes, or `memkit calls`."
            for code in dict.fromkeys(note.code for note in self.note_records)
        ]


@dataclass
class LoggedCall:
    """One call to a memory tool. A reader fills it in as the log goes on."""

    tool: str
    arguments: Any
    time: datetime | None = None
    conversation: str = ""
    #: The name that the user gave the server in the client, if the log has it.
    server_name: str = ""
    #: The result as the server sent it, and as the model got it. A log may have either or both.
    sent: LoggedResult | None = None
    shown: LoggedResult | None = None
    recorded: CallSummary | None = None
    #: The log says that memkit's ranked search answered.
    was_ranked: bool = False
    #: The release that answered, and when it did, if the log says.
    release: str | None = None
    ended: datetime | None = None
    #: What memkit's own log says of the memory file, and the log and line that say it.
    change: FileChange | None = None
    place: tuple[str, int] | None = None

    @property
    def outcome(self) -> str:
        return self.summary.outcome

    @property
    def query(self) -> str | None:
        query = self.arguments.get("query") if isinstance(self.arguments, dict) else None
        return query if self.tool == "search_nodes" and isinstance(query, str) else None

    @property
    def asked(self) -> list[Fact]:
        """The distinct facts that it asks to store."""
        return list(dict.fromkeys(facts_in_arguments(self.tool, self.arguments)))

    @property
    def value(self) -> Any:
        """The result as plain data, if the log has it whole."""
        return next((r.value for r in (self.sent, self.shown) if r and r.value is not None), None)

    @property
    def is_ranked(self) -> bool:
        """Whether the log or the reply shows memkit's ranked search, which no release models."""
        if self.was_ranked:
            return True
        if self.tool != "search_nodes" or not isinstance(reply := self.value, dict):
            return False
        # A release counts observations only if it was asked to limit them.
        is_limited = isinstance(self.arguments, dict) and "observationLimit" in self.arguments
        is_counted = any("observationCount" in item for item in items_in(reply, "entities"))
        has_own_keys = bool(reply.keys() & {"more", "unknownWords", "note"})
        return has_own_keys or (is_counted and not is_limited)

    @cached_property
    def summary(self) -> CallSummary:
        """How it ended. Ask only once the whole log has been read."""
        if self.recorded:
            return self.recorded
        result, shown = self.sent or self.shown, self.shown or self.sent
        if result is None or shown is None:
            return CallSummary("unknown", None, None)
        is_shortened = shown.outcome == "cut" and result.outcome in ("ok", "empty")
        is_refused = shown.outcome == "refused" and result.outcome not in ("ok", "empty")
        outcome = shown.outcome if is_shortened or is_refused else result.outcome
        return CallSummary(
            outcome,
            names_in(self.tool, self.value),
            count_tokens(shown.text),
            result.text if outcome == "error" else "",
            self._skipped(),
        )

    def _skipped(self) -> list[Fact] | None:
        """List what a write asked for and its result lacks. Of an entity, that is its name."""
        if self.tool not in ADDED or self.value is None:
            return None
        stored = set(facts_in_result(self.tool, self.value))
        skipped = [fact for fact in self.asked if fact not in stored]
        return entities_among(skipped) if self.tool == "create_entities" else skipped


class CallSummary(NamedTuple):
    """How a call ended. memkit's own log stores this in place of the result."""

    outcome: str
    hits: list[str] | None
    tokens: int | None
    #: The message of a failure.
    error: str = ""
    #: What a write left out because it was stored already. None means that the log does not say.
    skipped: list[Fact] | None = None

    @property
    def succeeded(self) -> bool:
        """Whether the log shows that the server carried the call out."""
        return self.outcome in ("ok", "empty", "cut")


class FileChange(NamedTuple):
    file: str
    #: Digests. None means that there was no file.
    before: str | None
    after: str | None
    #: From the log's last state of the file to what the call found, and from that to what it left.
    found: Delta | None = None
    wrote: Delta | None = None

    def texts(self) -> list[str]:
        return [part for part in (self.found or []) + (self.wrote or []) if isinstance(part, str)]


class LogNote(NamedTuple):
    """Something that could not be read. It never quotes the log, which contains conversations."""

    file: str
    line: int | None
    code: str
    message: str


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


def separate_memories(changes: Sequence[FileChange]) -> list[str]:
    """List the files that are different memories. One that was moved counts once."""
    last = {change.file: change for change in changes}
    seen: set[str] = set()
    # The files that are never used again, by their last digests.
    left: dict[str | None, str] = {}
    moved = set()
    for change in changes:
        if change.file not in seen and change.before and change.before in left:
            moved.add(left.pop(change.before))
        seen.add(change.file)
        if change is last[change.file]:
            left[change.after] = change.file
    return [file for file in last if file not in moved]


def arguments_in(given: object) -> Any:
    """Arguments may be logged as JSON text. Text that is not JSON stays as it is."""
    if given is None or (isinstance(given, str) and not given.strip()):
        return {}
    if isinstance(given, str):
        with suppress(ValueError, RecursionError):
            return json.loads(given)
    return given


def time_in(given: object) -> datetime | None:
    """Read ISO 8601, or milliseconds since 1970."""
    with suppress(ValueError, OverflowError, OSError):
        if isinstance(given, int | float):
            return datetime.fromtimestamp(given / 1000, UTC)
        if isinstance(given, str):
            time = datetime.fromisoformat(given)
            return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    return None


def _by_tool(calls: Sequence[LoggedCall]) -> Iterator[tuple[str, int, str, str]]:
    """Sum up each tool's calls, the costliest tool first."""
    by_tool = defaultdict(list)
    for call in calls:
        by_tool[call.tool].append(call)
    for own in sorted(by_tool.values(), key=_tokens, reverse=True):
        outcomes = Counter(call.outcome for call in own).most_common()
        tally = ", ".join(f"{number:,} {outcome}" for outcome, number in outcomes)
        yield own[0].tool, len(own), tally, f"{_tokens(own):,}"


def _tokens(calls: Iterable[LoggedCall]) -> int:
    return sum(call.summary.tokens or 0 for call in calls)
