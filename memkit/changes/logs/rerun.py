"""The memory during a replay.

A `Graph` is immutable, so a write copies it, and many writes would take quadratic time. Here a call
runs on the part of the memory that it names, and only that part is put back.
"""

import itertools
import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any, Generic, Literal, NamedTuple

from msgspec import structs

from memkit.changes.logs.call_log import CallLog, calls_of, notes_of
from memkit.changes.logs.file_states import FileStates, Known, separate_memories
from memkit.changes.logs.logged_call import (
    CallSummary,
    LoggedCall,
    entities_among,
    facts_asked,
    facts_in_result,
    items_in,
    text_of,
)
from memkit.changes.logs.results import is_graph
from memkit.defaults import DEFAULT_RELEASE
from memkit.errors import FormatError, ToolError
from memkit.files.jsonl import salvage
from memkit.graph.graph import Graph
from memkit.graph.records import (
    Entity,
    EntityFact,
    Fact,
    ObservationFact,
    Record,
    Relation,
    RelationFact,
)
from memkit.text.wording import count, quoted_listing
from memkit.tools.dispatch import READERS, perform
from memkit.tools.releases import RELEASES, Release
from memkit.tools.replies import as_result
from memkit.tools.semantics import Effect, Selection


class _Rows(Generic[Record]):
    """Records in file order, indexed by a key that several may share."""

    def __init__(self, key_of: Callable[[Record], Hashable]) -> None:
        self.records: dict[int, Record] = {}
        self._key_of: Callable[[Record], Hashable] = key_of
        self._rows: dict[Hashable, list[int]] = {}
        self._new_rows = itertools.count()

    def having(self, keys: Iterable[Hashable]) -> tuple[Record, ...]:
        rows = {row for key in keys for row in self._rows.get(key, ())}
        return tuple(self.records[row] for row in sorted(rows))

    def replace(self, old: Iterable[Record], new: Iterable[Record]) -> None:
        """A record takes the place of an old one with its key, or else goes last."""
        free = {key: self._rows.pop(key) for key in set(map(self._key_of, old))}
        for record in new:
            key = self._key_of(record)
            row = free[key].pop(0) if free.get(key) else next(self._new_rows)
            self.records[row] = record
            self._rows.setdefault(key, []).append(row)
        for rows in free.values():
            for row in rows:
                del self.records[row]


class WorkingMemory:
    def __init__(self, start: Graph) -> None:
        self._start = start
        self._entities = _Rows[Entity](lambda entity: entity.name)
        self._relations = _Rows(Relation.triple)
        # It may list relations that have since been deleted, which `having` ignores.
        self._touching: defaultdict[str, set[RelationFact]] = defaultdict(set)
        #: It grows with each change.
        self.revision = 0
        self.replace(Graph(), start)
        self._whole: Graph | None = start

    def whole(self) -> Graph:
        if self._whole is None:
            entities, relations = self._entities.records, self._relations.records
            self._whole = self._start.changed(entities.values(), relations.values())
        return self._whole

    def part(self, names: Iterable[str], triples: Iterable[Hashable] = ()) -> Graph:
        return Graph(self._entities.having(names), self._relations.having(triples))

    def part_for(self, tool: str, arguments: Any) -> Graph:
        """Return all that a call can read or change. Its arguments may be malformed."""
        if tool in ("read_graph", "search_nodes") or not isinstance(arguments, dict):
            return self.whole()
        if tool in ("delete_entities", "open_nodes"):
            names = _texts(arguments.get("names" if tool == "open_nodes" else "entityNames"))
            return self.part(names, (t for name in names for t in self._touching.get(name, ())))
        items = [item for key in arguments for item in items_in(arguments, key)]
        names = _texts([i.get(key) for i in items for key in ("name", "entityName", "from", "to")])
        triples = (_texts([i.get("from"), i.get("to"), i.get("relationType")]) for i in items)
        return self.part(names, triples)

    def replace(self, old: Graph, new: Graph) -> None:
        """Put `new` in the place of a part."""
        if (old.entity_records, old.relation_records) == (new.entity_records, new.relation_records):
            return
        self._entities.replace(old.entity_records, new.entity_records)
        self._relations.replace(old.relation_records, new.relation_records)
        for relation in new.relation_records:
            self._touching[relation.source].add(relation.triple())
            self._touching[relation.target].add(relation.triple())
        self._whole = None
        self.revision += 1

    def __contains__(self, fact: Fact) -> bool:
        if isinstance(fact, RelationFact):
            return bool(self._relations.having([fact]))
        entities = self._entities.having(fact.names)
        if isinstance(fact, ObservationFact):
            return any(fact.text in entity.observations for entity in entities)
        return bool(entities)


def _texts(given: object) -> tuple[str, ...]:
    return tuple(x for x in given if isinstance(x, str)) if isinstance(given, list) else ()


# Running logged calls again, on the model of the release that most likely answered them.
#
# `release_for` chooses the release, and `Rerun` takes the calls one by one. The log decides what
# was stored, and the model fills in the rest. A result also shows what the memory contained before
# the call, and those records are recovered. Where the log records the file, that is the memory.

#: The type of an entity that must have been there, but that no result has shown.
UNKNOWN_TYPE = "unknown"
#: Why the memory changed: the log first recorded the file, or found it changed, or a reply showed
#: what was there, or a call wrote.
Cause = Literal["start", "outside", "shown", "call"]

_REPORT_OF_SKIPS = re.compile(
    r'^Skipped \d+ entit|"skipped": ?\[|(?:^|"message": ?")Deleted \d+ of \d+ ', re.MULTILINE
)


class Difference(NamedTuple):
    time: datetime | None
    tool: str
    logged: str
    model: str


def release_for(log: CallLog, start: Graph | None, assume_success: bool) -> Release:
    """For the calls that name no release, find the first likely one that differs least."""
    calls = calls_of(log)
    if calls and all(call.release in RELEASES for call, _ in calls):
        return RELEASES[DEFAULT_RELEASE]
    misfits = {}
    for release in likely_releases(pair for pair in calls if not pair[0].release):
        rerun = Rerun(start, assume_success=assume_success)
        rerun.take_all(log, release)
        misfits[release] = len(rerun.differences), rerun.needs_unseen_ends
        if not any(misfits[release]):
            break
    return min(misfits, key=misfits.__getitem__)


def likely_releases(calls: Iterable[tuple[LoggedCall, CallSummary]]) -> list[Release]:
    """List the releases that the fewest replies contradict: the default, then the newest."""
    signs = Counter(sign for call, summary in calls for sign in _signs(call, summary))
    against = {
        release: sum(n for (field, value), n in signs.items() if getattr(release, field) != value)
        for release in reversed(list(RELEASES.values()))
    }
    likely = [release for release, n in against.items() if n == min(against.values())]
    return sorted(likely, key=lambda r: (r.version != DEFAULT_RELEASE, not r.measured))


def _signs(call: LoggedCall, summary: CallSummary) -> Iterator[tuple[str, bool]]:
    """Yield each field of `Release` that a reply shows, with its value."""
    result = call.sent or call.shown
    if summary.outcome == "error":
        if "Input validation error" in summary.error:
            yield "validates", True
            yield "second_sdk", "-32602" not in summary.error
        if call.tool == "create_relations" and "Entity with name" in summary.error:
            yield "checks_endpoints", True
    elif result is None or result.outcome != "ok" or call.is_ranked:
        return
    elif summary.hits is None:
        reports = bool(_REPORT_OF_SKIPS.search(result.text))
        if reports or (call.tool == "create_entities" and summary.skipped):
            yield "reports_skips", reports
    else:
        for entity in items_in(call.value, "entities")[:1]:
            yield "echoes_records", "type" in entity
            if "observationCount" in entity:
                yield "read_options", True
        ends = {end for fact in facts_asked("create_relations", call.value) for end in fact.names}
        if call.tool != "read_graph" and not ends.issubset(summary.hits):
            yield "boundary_relations", True


class Rerun:
    """The memory and the findings so far. `on_empty` is called for each read that found nothing."""

    def __init__(
        self,
        start: Graph | None,
        on_empty: Callable[[LoggedCall, WorkingMemory, Release], None] | None = None,
        *,
        assume_success: bool = False,
        writes_only: bool = False,
    ) -> None:
        self.memory = WorkingMemory(Graph() if start is None else start)
        self.unstored: list[tuple[LoggedCall, str, Fact]] = []
        self.differences: list[Difference] = []
        #: True if the release needs a relation's ends to exist, but no reply has shown them.
        self.needs_unseen_ends = False
        self._is_partial, self._on_empty = start is None, on_empty
        self.assumes_success = assume_success
        # What writes with an unknown result asked for. A later reply may confirm it.
        self._unconfirmed: set[Fact] = set()
        self._writes_only, self._number = writes_only, 0
        # A starting graph asks what the calls would do to it, so the recorded file is not used.
        self._files = FileStates() if start is None else None
        #: The file as it is now, if the log gives it, and whether the log ever has.
        self.exact: Known | None = None
        self.has_record = False
        #: The numbers of the calls for which the log should give the file, and does not.
        self.gaps: list[int] = []
        self.outside_changes = self.modelled_changes = 0

    def take_all(self, log: CallLog, release: Release, *, is_given: bool = False) -> None:
        for call, logged in calls_of(log):
            deque(self.steps(call, logged, release, is_given=is_given), maxlen=0)

    def steps(
        self, call: LoggedCall, logged: CallSummary, release: Release, *, is_given: bool = False
    ) -> Iterator[Cause]:
        """Take a call, and yield after each change to the memory.

        It runs as the release that the log names for it, unless `release` is given and no guess.
        """
        self._number += 1
        named = release if is_given else RELEASES.get(call.release or "")
        release = named or release
        before, after = None, None
        if call.change and self._files:
            before, after = self._files.take(call.change)
            if before and before != self.exact:
                yield from self._start_from(before)
            if not after:
                self.gaps.append(self._number)
                self.exact, self._is_partial = None, True

        asked = facts_asked(call.tool, call.arguments)
        if self.assumes_success and logged.outcome == "unknown":
            # As with a result that was cut, the call runs and there is no reply to compare.
            logged = logged._replace(outcome="cut")
        if logged.succeeded:
            if not named and self._is_partial and call.tool == "create_relations":
                # The release is only a guess, so keep the relation and do not infer its ends.
                is_seen = all(EntityFact(end) in self.memory for f in asked for end in f.names)
                self.needs_unseen_ends |= release.checks_endpoints and not is_seen
                release = replace(release, checks_endpoints=False)
            if not before:
                yield from self._modelled("shown", self._recover, call, logged, release)
            if after:
                self._run(call, logged, release)
            else:
                yield from self._modelled("call", self._run, call, logged, release)
        elif logged.outcome == "unknown":
            self._unconfirmed.update(
                f if isinstance(f, RelationFact) else EntityFact(*f.names) for f in asked
            )
        if after and after != before:
            self.exact = after
            yield "call"
        cause = "skipped" if logged.succeeded else logged.outcome
        self.unstored += [(call, cause, fact) for fact in asked if fact not in self.memory]

    def graph(self) -> Graph:
        """Return the memory now: the file itself if the log gives it, or else the model's."""
        if self.exact:
            with suppress(FormatError):
                return salvage(self.exact.data or b"")
        return self.memory.whole()

    def _start_from(self, found: Known) -> Iterator[Cause]:
        is_blank = not (found.data or self.memory.revision)
        self.exact, self._is_partial = found, False
        self.memory = WorkingMemory(self.graph())
        if self.has_record:
            self.outside_changes += 1
            yield "outside"
        elif not is_blank:
            yield "start"
        self.has_record = True

    def _modelled(
        self,
        cause: Cause,
        step: Callable[[LoggedCall, CallSummary, Release], None],
        call: LoggedCall,
        logged: CallSummary,
        release: Release,
    ) -> Iterator[Cause]:
        revision = self.memory.revision
        step(call, logged, release)
        if self.memory.revision != revision:
            self.exact = None
            self.modelled_changes += 1
            yield cause

    def _recover(self, call: LoggedCall, logged: CallSummary, release: Release) -> None:
        for record in _records_shown(call, logged, release):
            fact = EntityFact(record.name) if isinstance(record, Entity) else record.triple()
            if self._is_partial or fact in self._unconfirmed:
                _add_missing(self.memory, record)

    def _run(self, call: LoggedCall, logged: CallSummary, release: Release) -> None:
        if self._writes_only and call.tool in READERS:
            return
        part = self.memory.part_for(call.tool, call.arguments)
        is_comparable = logged.outcome != "cut" and not call.is_ranked
        try:
            done = perform(part, call.tool, call.arguments, release)
        except ToolError as error:
            if is_comparable:
                model = f"error: {error}"
                self.differences.append(Difference(call.time, call.tool, logged.outcome, model))
            return
        if is_comparable:
            value = as_result(done, release) if isinstance(done, Selection) else done.value
            self._compare(call, logged, value)
        if isinstance(done, Effect):
            self.memory.replace(part, _without_skipped(done.graph, part, logged))
        elif logged.outcome == "empty" and self._on_empty:
            self._on_empty(call, self.memory, release)

    def _compare(self, call: LoggedCall, logged: CallSummary, value: Any) -> None:
        if call.tool.startswith("delete"):
            return
        if call.value is not None:
            theirs, mine = (facts_in_result(call.tool, each) for each in (call.value, value))
        elif logged.skipped is not None:
            asked, skipped = facts_asked(call.tool, call.arguments), set(logged.skipped)
            theirs = [fact for fact in asked if fact not in skipped]
            mine = facts_in_result(call.tool, value)
            if call.tool == "create_entities":
                theirs, mine = entities_among(theirs), entities_among(mine)
        elif logged.hits is not None and not (self._is_partial and call.tool == "search_nodes"):
            # With names alone, a partial memory lacks the text that a search matched.
            theirs = [EntityFact(name) for name in logged.hits]
            mine = entities_among(facts_in_result(call.tool, value))
        else:
            return
        if set(theirs) != set(mine):
            sides = _only(theirs, set(mine)), _only(mine, set(theirs))
            self.differences.append(Difference(call.time, call.tool, *sides))


def _records_shown(
    call: LoggedCall, summary: CallSummary, release: Release
) -> list[Entity | Relation]:
    """List what must have been stored before this call, for it to succeed as it did."""
    records: list[Entity | Relation] = [
        Entity(name, UNKNOWN_TYPE, ()) for name in _implied_names(call, summary, release)
    ]
    for fact in summary.skipped or ():
        match fact:
            case EntityFact(name):
                records.append(Entity(name, UNKNOWN_TYPE, ()))
            case ObservationFact(name, text):
                records.append(Entity(name, UNKNOWN_TYPE, (text,)))
            case RelationFact(source, target, relation_type):
                records.append(Relation(source, target, relation_type))
    if summary.hits is not None and is_graph(call.value):
        for item in items_in(call.value, "entities"):
            name, kind, texts = (item.get(key) for key in ("name", "entityType", "observations"))
            if isinstance(name, str) and isinstance(kind, str) and isinstance(texts, list):
                records.append(Entity(name, kind, tuple(t for t in texts if isinstance(t, str))))
        relations = facts_asked("create_relations", call.value)
        records += [Relation(*fact) for fact in relations if isinstance(fact, RelationFact)]
    return records


def _implied_names(call: LoggedCall, summary: CallSummary, release: Release) -> list[str]:
    """List the entities that must exist, or the call would have failed or not returned them."""
    if call.tool == "add_observations":
        names = (item.get("entityName") for item in items_in(call.arguments, "observations"))
        return [name for name in names if isinstance(name, str)]
    if call.tool == "create_relations" and release.checks_endpoints:
        return [name for fact in facts_asked(call.tool, call.arguments) for name in fact.names]
    return summary.hits or []


def _add_missing(memory: WorkingMemory, shown: Entity | Relation) -> None:
    """Add what the memory lacks of a record. Remove nothing."""
    if isinstance(shown, Relation):
        if shown.triple() not in memory:
            memory.replace(Graph(), Graph(relation_records=(shown,)))
    elif (old := memory.part([shown.name])).entity_records:
        first, *repeats = old.entity_records
        memory.replace(old, Graph((_joined(first, shown, old), *repeats)))
    else:
        memory.replace(old, Graph((shown,)))


def _joined(known: Entity, shown: Entity, namesakes: Graph) -> Entity:
    kind = shown.entity_type if known.entity_type == UNKNOWN_TYPE else known.entity_type
    if set(shown.observations).issubset(namesakes.observations_of(known.name)):
        return structs.replace(known, entity_type=kind)
    # A result has the stored order, with the older observations first.
    texts = tuple(dict.fromkeys(shown.observations + known.observations))
    return structs.replace(known, entity_type=kind, observations=texts)


def _without_skipped(after: Graph, before: Graph, logged: CallSummary) -> Graph:
    """Leave out the entities that the model created and the server did not."""
    names = {f.name for f in logged.skipped or () if isinstance(f, EntityFact)}
    names -= before.first_row.keys()
    return after.changed(e for e in after.entity_records if e.name not in names) if names else after


def _only(one: list[Fact], other: set[Fact]) -> str:
    extra = [text_of(fact) or fact.names[0] for fact in one if fact not in other]
    return f"also has {quoted_listing(extra, 3)}" if extra else "has nothing more"


# What a log cannot say about the memory that is rebuilt from it.

_UNREAD = ("unreadable", "odd-record", "cut-file", "too-large", "newer-log")


def memories_in(log: CallLog) -> list[str]:
    return separate_memories([call.change for call, _ in calls_of(log) if call.change])


def ends_unread(log: CallLog) -> bool:
    """Tell whether a line after the last record of the file cannot be read."""
    places = [call.place for call, _ in calls_of(log) if call.change and call.place]
    return any(
        note.code in _UNREAD and note.file == file and (note.line or line) >= line
        for file, line in places[-1:]
        for note in notes_of(log)
    )


def unknowns(log: CallLog, done: Rerun) -> Iterator[str]:
    """Say what is missing because some calls do not record the file."""
    calls = calls_of(log)
    if not done.has_record or (done.modelled_changes and not done.gaps):
        which = "Some calls do" if done.has_record else "The log does"
        yield (
            f"{which} not record the memory file, so those versions are worked out from calls and "
            "replies. Earlier contents, extra fields and other programs' changes may be missing."
        )
    if unsure := unconfirmed_writes(log):
        yield f"Left out {count(unsure, 'write')} with no known result."
    if timeless := sum(call.time is None for call, _ in calls):
        yield f"The log has no time for {count(timeless, 'call')}."
    yield from remarks_on_notes(log)


def remarks_on_notes(log: CallLog) -> Iterator[str]:
    for code in dict.fromkeys(note.code for note in notes_of(log)):
        yield f"Reading the log gave a note, {code}. See the log's notes, or `memkit calls`."


def unconfirmed_writes(log: CallLog) -> int:
    """Count the writes that have no known result."""
    return sum(s.outcome == "unknown" and c.tool not in READERS for c, s in calls_of(log))


def faults(log: CallLog, done: Rerun) -> Iterator[str]:
    """Say where a log that records the file fails to give it."""
    if done.gaps:
        yield (
            f"The log does not give the file for {count(len(done.gaps), 'call')}, the first of "
            f"them call {done.gaps[0]:,}: a line is missing or damaged, or the file was too large. "
            "There, the memory is worked out from the calls, and may differ from the file."
        )
    if ends_unread(log):
        yield "The end of the log cannot be read, so the last changes may be missing."
    if len(files := memories_in(log)) > 1:
        yield (
            f"The log records different memory files: {', '.join(files)}. "
            "Choose one with --name FILE, or load_calls(log, name=FILE)."
        )
