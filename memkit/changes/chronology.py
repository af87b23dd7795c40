"""The order in which a memory's observations were learned, and their dates where known.

A call log decides the order, then git. Among lines that came together there, or with neither, dates
in fields and texts decide, and a line with no date stays beside its neighbours in the file. Servers
append, so that is right within an entity, and between entities more often than not.

Notes are edited in place, so there a line's position says nothing, and only dates tell its age. A
daily note is often committed long after its day, so its name goes before git.
"""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from functools import cached_property
from itertools import accumulate
from math import inf
from typing import Literal, NamedTuple, cast

from memkit.changes.blame import Arrival, blame
from memkit.changes.note_lines import LineBlame
from memkit.changes.versions import UNCOMMITTED, NotesPast, past_in_git
from memkit.errors import MemkitError
from memkit.files.load import tracked
from memkit.graph.graph import Graph, per_graph
from memkit.graph.records import DETAILS, Entity, EntityFact, ObservationFact
from memkit.paths import PathLike
from memkit.progress import as_one_task, with_progress
from memkit.text.dates import as_date, date_in_fields, date_in_text

Arrivals = Mapping[ObservationFact, Arrival]
Basis = Literal["log", "git", "field", "text", "none"]
When = Literal["earlier", "later", "unknown"]

_EARLIEST, _LATEST = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)

# Ranking and the explorer wait for the dates, so older versions of notes are left to `history`.
_MOST_BYTES = 8_000_000


class Stamp(NamedTuple):
    #: The line's place among all observations, from 1 for the oldest.
    order: int
    learned: datetime | None
    basis: Basis

    @property
    def day(self) -> str:
        """The ISO date in UTC, or nothing if it is not known."""
        return self.learned.date().isoformat() if self.learned else ""


class Chronology:
    """`facts` has every observation in the file's order, and `stamps` the stamp of each."""

    is_of_notes = False

    def __init__(
        self,
        graph: Graph,
        log: Arrivals | None = None,
        git: Arrivals | None = None,
        *,
        log_is_partial: bool = False,
    ) -> None:
        entities = graph.entity_records
        self.facts = [ObservationFact(e.name, text) for e in entities for text in e.observations]
        histories: dict[Basis, Arrivals] = {"log": log or {}, "git": git or {}}
        # A date that is still to come cannot be when a line was written. Zones span a day.
        tomorrow = datetime.now(UTC) + timedelta(days=1)
        self.is_of_notes = graph.source.places is not None
        days = _days_of_notes(graph, tomorrow)
        stated = [
            _stated_dates(entity, tomorrow, self.is_of_notes, days.get(entity.name))
            for entity in with_progress(entities, "Dating lines")
        ]
        dates = [date for of_entity in stated for date in of_entity]
        for basis, arrivals in reversed(histories.items()):
            for row, fact in enumerate(self.facts if arrivals else ()):
                if (arrival := arrivals.get(fact)) and arrival.when and arrival.when <= tomorrow:
                    day = days.get(fact.entity)
                    if not day or arrival.when.date() <= day.date():
                        dates[row] = arrival.when.astimezone(UTC), basis
        in_log = (_steps_in_partial if log_is_partial else _steps)(self.facts, histories["log"])
        steps = _steps(self.facts, histories["git"])
        if self.is_of_notes:
            # A line with no date is the newest if git has the others but not yet this one.
            undated = (_LATEST if git and step == inf else _EARLIEST for step in steps)
            by_date = [date or edge for (date, _), edge in zip(dates, undated, strict=True)]
            rows = sorted(zip(in_log, by_date, steps, range(len(dates)), strict=True))
            orders = {row: order for order, (*_, row) in enumerate(rows, 1)}
        else:
            keys = sorted(zip(in_log, steps, _filled_in(stated), range(len(dates)), strict=True))
            orders = {row: order for order, (*_, row) in enumerate(keys, 1)}
        self.stamps = [Stamp(orders[row], *date) for row, date in enumerate(dates)]

    @cached_property
    def stamp_of(self) -> dict[ObservationFact, Stamp]:
        """Of a line that an entity has twice, the last copy counts."""
        return dict(zip(self.facts, self.stamps, strict=True))

    def when(self, fact: ObservationFact, other: ObservationFact) -> When:
        """Say when `other` was learned, as seen from `fact`."""
        ours, theirs = self.stamp_of[fact], self.stamp_of[other]
        # In one note, a stamp marks an addition. Beside another note's lines, it tells nothing.
        is_comparable = fact.entity == other.entity or (ours.learned and theirs.learned)
        if self.is_of_notes and (ours.learned == theirs.learned or not is_comparable):
            return "unknown"
        return "later" if theirs.order > ours.order else "earlier"


@per_graph
@as_one_task()
def chronology(graph: Graph) -> Chronology:
    """Order a graph by all that is known without a log."""
    return Chronology(graph, git=in_git(graph))


def in_git(graph: Graph) -> Arrivals:
    """Read the history of the file that a graph came from, once for it and all its edits."""
    source = graph.source
    if source.origin is None or (source.store and not source.places):
        return {}
    key = in_git, source.origin.path
    if key not in source.cache:
        source.cache[key] = arrivals_in_git(source.origin.path, source.encoding)
    return cast(Arrivals, source.cache[key])


def arrivals_in_git(path: PathLike, encoding: str | None = None) -> Arrivals:
    """Return nothing if git is missing, does not track the file, or lacks part of its past."""
    try:
        file = tracked(path, offline=True)
        if not (commits := file.commits_on_head()):
            return {}
        past = past_in_git(file, commits, encoding, with_working_file=True)
        if isinstance(past, NotesPast):
            return _arrivals_in_notes(past)
        return blame(past.versions, past.read_all()).arrivals()
    except (MemkitError, OSError):
        return {}


def _arrivals_in_notes(past: NotesPast) -> Arrivals:
    """Lines that are not yet committed are left out, and those that are too old have no date."""
    versions = past.versions
    start = past.start_within(_MOST_BYTES)
    gains = LineBlame(versions, past.changes(start), start).gains(past.graph_of(len(versions) - 1))
    arrivals = {}
    for fact, (index, _) in gains.items():
        version = versions[index]
        is_dated = version.dates_its_facts and not (start and min(version.parents) < start)
        if isinstance(fact, ObservationFact) and version.commit != UNCOMMITTED:
            arrivals[fact] = Arrival(index, version.date if is_dated else None)
    return arrivals


def _days_of_notes(graph: Graph, latest: datetime) -> dict[str, datetime]:
    """A daily note's file is named after its day."""
    places = graph.source.places.by_fact if graph.source.places else {}
    files = ((f.name, at[0].file) for f, at in places.items() if isinstance(f, EntityFact))
    days = ((name, as_date(file.rpartition("/")[2][:10])) for name, file in files)
    return {name: day for name, day in days if day and day <= latest}


def _stated_dates(
    entity: Entity, latest: datetime, is_note: bool, day: datetime | None
) -> list[tuple[datetime | None, Basis]]:
    extra = entity.extra or {}
    # An entity's updatedAt says when one of its lines came, but not which.
    created = date_in_fields(extra, or_updated=False) if extra else None
    own = map(date_in_fields, entity.details()) if DETAILS in extra else iter(())
    dates: list[tuple[datetime | None, Basis]] = []
    for text in entity.observations:
        if (date := next(own, None)) and date <= latest:
            dates.append((date, "field"))
        elif (date := date_in_text(text)) and date <= latest:
            dates.append((date, "text"))
        elif created and created <= latest:
            dates.append((date := created, "field"))
        elif day:
            dates.append((date := day, "text"))
        else:
            dates.append((date := None, "none"))
        if created and date and date.date() > created.date() and not is_note:
            created = None  # the lines below were added later still
    return dates


def _steps(facts: Sequence[ObservationFact], arrivals: Arrivals) -> list[float]:
    """Place each line in a history that saw the whole file, so a line that it lacks is newest."""
    return [arrivals[fact].step if fact in arrivals else inf for fact in facts]


def _steps_in_partial(facts: Sequence[ObservationFact], arrivals: Arrivals) -> list[float]:
    """Place each line in a log that knows only what its calls wrote.

    A line that it lacks is newest if a server can only have appended it since: after a logged line
    of its entity, or after an entity that the log began. Any other was there before the log.
    """
    last_known = max((row for row, fact in enumerate(facts) if fact in arrivals), default=-1)
    steps: list[float] = []
    written, seen, has_begun_one = set(), set(), False
    for row, fact in enumerate(facts):
        if arrival := arrivals.get(fact):
            has_begun_one |= fact.entity not in seen
            written.add(fact.entity)
            steps.append(arrival.step)
        else:
            is_since = fact.entity in written or (has_begun_one and row > last_known)
            steps.append(inf if is_since else -inf)
        seen.add(fact.entity)
    return steps


def _filled_in(stated: list[list[tuple[datetime | None, Basis]]]) -> list[datetime]:
    """A line with no date follows the line before it, but not past a later line of its entity."""
    keys: list[datetime] = []
    for of_entity in stated:
        dates = [date for date, _ in of_entity]
        ceilings = list(accumulate((date or _LATEST for date in reversed(dates)), min))
        for date in dates:
            ceiling = ceilings.pop()
            keys.append(date or min(keys[-1] if keys else _EARLIEST, ceiling))
    return keys
