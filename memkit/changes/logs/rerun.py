"""Following a memory through a log of calls.

Where memkit's own log records the file, those bytes are the memory. Anywhere else the memory is a
fold of `tools.call` over the calls that succeeded. A result also shows what was stored before its
call, and those records are taken in first.

A client's log names no release, and none is guessed for it. Each call runs as a release that gives
the logged reply, so nothing is inferred that only some releases would imply.
"""

import os
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import structs

from memkit import tools
from memkit.changes.logs.call_log import CallLog, LoggedCall
from memkit.changes.logs.own_log import FileState, FileStates
from memkit.changes.logs.results import (
    ADDED,
    entities_among,
    facts_in_arguments,
    facts_in_result,
    is_graph,
    items_in,
    text_of,
)
from memkit.changes.versions import Past, Snapshot, Version, read_version
from memkit.defaults import DEFAULT_RELEASE
from memkit.errors import FormatError, MemkitWarning, UsageError
from memkit.files.jsonl import salvage
from memkit.graph.graph import Graph
from memkit.graph.records import (
    Entity,
    EntityFact,
    Fact,
    ObservationFact,
    Relation,
    RelationFact,
)
from memkit.graph.source import Origin
from memkit.paths import PathLike
from memkit.text.masking import Masker
from memkit.text.wording import count, quoted, quoted_listing
from memkit.tools.dispatch import READERS
from memkit.tools.releases import RELEASES

#: The type of an entity that must have been there, but that no result has shown.
UNKNOWN_TYPE = "unknown"
#: Why the memory changed: the log first recorded the file, or found it changed, or a reply showed
#: what was there, or a call wrote.
Cause = Literal["start", "outside", "shown", "call"]

_SUBJECTS: dict[Cause, str] = {
    "start": "Contents when the log first recorded the file",
    "outside": "Changed outside the log, and noticed now",
    "shown": "Stored earlier, as a reply shows",
}
_MOST_NAMES = 3
_ANY_RELEASE = list(dict.fromkeys([DEFAULT_RELEASE, *reversed(list(RELEASES))]))


class Attempt(NamedTuple):
    """What the model of one release makes of a logged call."""

    outcome: tools.Outcome
    #: What only the log has and what only the model has, if they disagree.
    difference: tuple[str, str] | None


class Turn(NamedTuple):
    """A call has ended, or has found the memory changed."""

    number: int
    call: LoggedCall
    #: None if the memory is as it was.
    cause: Cause | None
    attempt: Attempt | None = None

    @property
    def ends_call(self) -> bool:
        return self.cause in ("call", None)


class Rerun:
    """One pass over a log. While `turns` is read, `graph` and `file` are the memory at that turn.

    A starting graph asks what the calls would do to it, so the recorded file is then not used.
    Without `compares`, a call runs only if it is needed to know the memory.
    """

    def __init__(
        self,
        log: CallLog,
        start: Graph | None = None,
        server: str | None = None,
        *,
        assume_success: bool = False,
        compares: bool = False,
    ) -> None:
        self._log, self._server = log, server
        self._assumes_success, self._compares = assume_success, compares
        self._has_start, self._is_partial = start is not None, start is None
        self._graph: Graph | None = Graph() if start is None else start
        # What writes with an unknown result asked for. A later reply may confirm it.
        self._unconfirmed: set[Fact] = set()
        self._has_modelled = False
        #: The file as it is now, if the log gives it, and whether the log ever has.
        self.file: FileState | None = None
        self.has_record = False
        #: The numbers of the calls for which the log should give the file, and does not.
        self.gaps: list[int] = []

    @property
    def graph(self) -> Graph:
        if self._graph is None:
            try:
                self._graph = salvage((self.file and self.file.data) or b"")
            except FormatError:
                self._graph = Graph()
        return self._graph

    def turns(self) -> Iterator[Turn]:
        files = FileStates()
        for number, call in enumerate(self._log.call_records, 1):
            before = after = None
            if call.change and not self._has_start:
                before, after = files.take(call.change)
                if before and (cause := self._find(before)):
                    yield Turn(number, call, cause)
                if not after:
                    self.gaps.append(number)
                    self._graph, self.file, self._is_partial = self.graph, None, True
            if self.counts(call) and not before and self._become(self._with_shown(call)):
                yield Turn(number, call, "shown")
            yield self._run(number, call, after)

    def counts(self, call: LoggedCall) -> bool:
        """Tell whether the server is taken to have carried a call out."""
        return call.summary.succeeded or (self._assumes_success and call.outcome == "unknown")

    def faults(self) -> Iterator[str]:
        """Say where a log that records the file fails to give it."""
        if gaps := self.gaps:
            yield (
                f"The log does not give the file for {count(len(gaps), 'call')}, the first of "
                f"them call {gaps[0]:,}: a line is missing or damaged, or the file was too large. "
                "There, the memory is worked out from the calls, and may differ from the file."
            )
        if self._log.ends_unread:
            yield "The end of the log cannot be read, so the last changes may be missing."
        if len(files := self._log.memories) > 1:
            yield (
                f"The log records different memory files: {', '.join(files)}. "
                "Choose one with --name FILE, or load_calls(log, name=FILE)."
            )

    def unknowns(self) -> Iterator[str]:
        """Say what a history lacks because some calls do not record the file."""
        if not self.has_record or (self._has_modelled and not self.gaps):
            which = "Some calls do" if self.has_record else "The log does"
            yield (
                f"{which} not record the memory file, so those versions are worked out from calls "
                "and replies. Earlier contents, extra fields and other programs' changes may be "
                "missing."
            )
        if unsure := self._log.unconfirmed_writes:
            yield f"Left out {count(unsure, 'write')} with no known result."
        if timeless := sum(call.time is None for call in self._log.call_records):
            yield f"The log has no time for {count(timeless, 'call')}."
        yield from self._log.remarks_on_notes

    def _find(self, found: FileState) -> Cause | None:
        """Take up the file as a call found it, and say why it is new, if it is."""
        if found == self.file:
            return None
        is_first, self.has_record = not self.has_record, True
        self.file, self._graph, self._is_partial = found, None, False
        if is_first:
            return "start" if found.data or self._has_modelled else None
        return "outside"

    def _run(self, number: int, call: LoggedCall, recorded: FileState | None) -> Turn:
        is_needed = not recorded and call.tool not in READERS
        attempt, has_changed = None, False
        if self.counts(call) and (is_needed or self._compares):
            attempt = self._attempt(call)
        elif call.outcome == "unknown":
            self._unconfirmed.update(
                f if isinstance(f, RelationFact) else EntityFact(*f.names) for f in call.asked
            )
        if recorded and recorded != self.file:
            self.file, self._graph, has_changed = recorded, None, True
        elif attempt and is_needed:
            has_changed = self._become(_without_skipped(attempt.outcome.graph, self.graph, call))
        return Turn(number, call, "call" if has_changed else None, attempt)

    def _become(self, graph: Graph) -> bool:
        """Go on from a graph that was worked out. Return False if it changes nothing."""
        old = self.graph
        if graph is old or graph.records() == old.records():
            return False
        self.file, self._graph, self._has_modelled = None, graph, True
        return True

    def _release_of(self, call: LoggedCall) -> str | None:
        return self._server or (call.release if call.release in RELEASES else None)

    def _attempt(self, call: LoggedCall) -> Attempt:
        """Prefer a release that gives the logged reply, then one that at least succeeds."""
        known, others = self._release_of(call), []
        for server in [known] if known else _ANY_RELEASE:
            outcome = tools.call(self.graph, call.tool, call.arguments, server)
            attempt = Attempt(outcome, _difference(call, outcome, self._is_partial))
            if outcome.error is None and attempt.difference is None:
                return attempt
            others.append(attempt)
        return min(others, key=lambda attempt: attempt.outcome.error is not None)

    def _with_shown(self, call: LoggedCall) -> Graph:
        """Add what must have been stored before a call. Remove nothing.

        A memory that is known whole gains only what an unconfirmed write had asked for.
        """
        known = self._release_of(call)
        shown = [
            record
            for record in _records_shown(call, bool(known and RELEASES[known].checks_endpoints))
            if self._is_partial or _fact_of(record) in self._unconfirmed
        ]
        return _with_records(self.graph, shown) if shown else self.graph


class LoggedPast(Past):
    """A log as a source of versions: one for each change that it records or implies.

    Each reading goes through the log again, so that no history need be held in memory.
    """

    def __init__(self, log: CallLog, name: PathLike = "a call log", rev: str | None = None) -> None:
        rerun = Rerun(log)
        changes = [turn for turn in rerun.turns() if turn.cause]
        faults = list(rerun.faults())
        if len(log.memories) > 1:
            raise UsageError(faults[-1])
        for sentence in faults:
            warnings.warn(sentence, MemkitWarning, stacklevel=4)
        versions = [_version(turn, index, os.fspath(name)) for index, turn in enumerate(changes)]
        if rev not in (None, "HEAD"):
            if rev not in (names := [version.commit for version in versions]):
                raise UsageError(
                    f"rev is {quoted(str(rev))}. Name a row of .commits, such as call-3."
                )
            del versions[names.index(rev) + 1 :]
        super().__init__(name, versions, caveats=[*faults, *rerun.unknowns()])
        self._log, self._is_to_the_end = log, len(versions) == len(changes)

    def read(self, index: int) -> Snapshot:
        return next(self.read_all(index))

    def read_all(self, first: int = 0) -> Iterator[Snapshot]:
        rerun = Rerun(self._log)
        changes = (turn for turn in rerun.turns() if turn.cause)
        for _ in islice(changes, first, len(self.versions)):
            yield read_version(rerun.file.data) if rerun.file else Snapshot(rerun.graph, "ok")

    def tied_to_file(self, graph: Graph) -> Graph:
        if not (changes := self._log.file_changes):
            return graph
        digest = changes[-1].after if self._is_to_the_end else None
        return graph.with_source(origin=Origin(Path(changes[-1].file), digest))

    def mask(self) -> Masker:
        return self._log.mask

    def _named(self, commit: str) -> list[int]:
        # "call-1" is not short for "call-12".
        return [index for index, version in enumerate(self.versions) if version.commit == commit]


def is_stored(fact: Fact, graph: Graph) -> bool:
    match fact:
        case EntityFact(name):
            return name in graph.first_row
        case ObservationFact(name, text):
            return text in graph.observations_of(name)
        case RelationFact():
            return any(r.triple() == fact for r in graph.relations_touching([fact.source]))


def _version(turn: Turn, index: int, log_name: str) -> Version:
    call, parents = turn.call, (index - 1,)
    path = call.change.file if call.change else log_name
    if turn.cause in _SUBJECTS:
        subject = _SUBJECTS[turn.cause]
        return Version(
            f"before-{turn.number}", call.time, subject, path, parents, dates_its_facts=False
        )
    names = list(dict.fromkeys(fact.names[0] for fact in call.asked))
    if len(names) > _MOST_NAMES:
        names[_MOST_NAMES:] = ["…"]
    subject = f"{call.tool}: {', '.join(names)}" if names else call.tool
    return Version(
        f"call-{turn.number}", call.time, subject, path, parents, call.conversation or None
    )


def _records_shown(call: LoggedCall, checks_endpoints: bool) -> list[Entity | Relation]:
    """List what must have been stored before this call, for it to succeed as it did."""
    if call.tool == "add_observations":
        names = [item.get("entityName") for item in items_in(call.arguments, "observations")]
    elif call.tool == "create_relations" and checks_endpoints:
        names = [name for fact in call.asked for name in fact.names]
    else:
        names = call.summary.hits or []
    records: list[Entity | Relation] = [
        Entity(name, UNKNOWN_TYPE, ()) for name in names if isinstance(name, str)
    ]
    for fact in call.summary.skipped or ():
        match fact:
            case EntityFact(name):
                records.append(Entity(name, UNKNOWN_TYPE, ()))
            case ObservationFact(name, text):
                records.append(Entity(name, UNKNOWN_TYPE, (text,)))
            case RelationFact():
                records.append(Relation(*fact))
    if call.tool in READERS and is_graph(call.value):
        for item in items_in(call.value, "entities"):
            name, kind, texts = (item.get(key) for key in ("name", "entityType", "observations"))
            if isinstance(name, str) and isinstance(kind, str) and isinstance(texts, list):
                records.append(Entity(name, kind, tuple(t for t in texts if isinstance(t, str))))
        relations = facts_in_arguments("create_relations", call.value)
        records += [Relation(*fact) for fact in relations if isinstance(fact, RelationFact)]
    return records


def _fact_of(record: Entity | Relation) -> Fact:
    return EntityFact(record.name) if isinstance(record, Entity) else record.triple()


def _with_records(graph: Graph, shown: Iterable[Entity | Relation]) -> Graph:
    """Add what a graph lacks of these records."""
    entities, rows = list(graph.entity_records), dict(graph.first_row)
    new_relations = {}
    for record in shown:
        if isinstance(record, Relation):
            if not is_stored(record.triple(), graph):
                new_relations[record.triple()] = record
        elif record.name in rows:
            row = rows[record.name]
            entities[row] = _joined(entities[row], record, graph.observations_of(record.name))
        else:
            rows[record.name] = len(entities)
            entities.append(record)
    return graph.changed(entities, [*graph.relation_records, *new_relations.values()])


def _joined(known: Entity, shown: Entity, stored: list[str]) -> Entity:
    kind = shown.entity_type if known.entity_type == UNKNOWN_TYPE else known.entity_type
    if set(shown.observations).issubset(stored):
        return structs.replace(known, entity_type=kind)
    # A result has the stored order, with the older observations first.
    texts = tuple(dict.fromkeys(shown.observations + known.observations))
    return structs.replace(known, entity_type=kind, observations=texts)


def _without_skipped(after: Graph, before: Graph, call: LoggedCall) -> Graph:
    """Leave out the entities that the model created and the server did not."""
    skipped = {fact.names[0] for fact in entities_among(call.summary.skipped or [])}
    names = {name for name in skipped if name not in before.first_row}
    return after.changed(e for e in after.entity_records if e.name not in names) if names else after


def _difference(call: LoggedCall, model: tools.Outcome, is_partial: bool) -> tuple[str, str] | None:
    """Compare as much as the log has of a reply with the model's."""
    tool, skipped, hits = call.tool, call.summary.skipped, call.summary.hits
    if call.outcome not in ("ok", "empty") or call.is_ranked:
        return None
    if model.error is not None:
        return call.outcome, f"error: {model.error}"
    ours = facts_in_result(tool, model.value)
    if call.value is not None:
        theirs = facts_in_result(tool, call.value)
    elif skipped is not None:
        theirs = [fact for fact in call.asked if fact not in skipped]
        if tool == "create_entities":
            theirs, ours = entities_among(theirs), entities_among(ours)
    elif hits is not None and not (is_partial and tool == "search_nodes"):
        # With names alone, a partial memory lacks the text that a search matched.
        theirs, ours = [EntityFact(name) for name in hits], entities_among(ours)
    else:
        return None
    # Releases differ in whether a write stores a repeat, which only its whole reply shows.
    counts_repeats = tool in ADDED and call.value is not None
    logged, modelled = (
        Counter(f if counts_repeats else dict.fromkeys(f, 1)) for f in (theirs, ours)
    )
    return None if logged == modelled else (_more(logged - modelled), _more(modelled - logged))


def _more(facts: Iterable[Fact]) -> str:
    texts = [text_of(fact) or fact.names[0] for fact in facts]
    return f"also has {quoted_listing(texts, 3)}" if texts else "has nothing more"
