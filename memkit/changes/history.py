"""`History`: what a memory learned and lost, and when.

`past.py` has the class. `fact_tracker.py` decides which version is credited with each fact, across
merges and renames. `entries.py` makes a row of each version, `arrival.py` dates the observations,
and `restore.py` puts lost facts back.
"""

from __future__ import annotations

import os
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from string import hexdigits
from typing import TYPE_CHECKING, Any, NamedTuple

from memkit.changes.blame import FactTracker, Loss
from memkit.changes.chronology import Arrival, arrivals_of
from memkit.changes.diff import Diff
from memkit.changes.logs.call_log import CallLog, calls_of
from memkit.changes.logs.log_files import MOST_BYTES, is_own_log, load_calls
from memkit.changes.logs.logged_call import LoggedCall, facts_asked
from memkit.changes.logs.rerun import Cause, Rerun, faults, memories_in, release_for, unknowns
from memkit.changes.renames import Rename, redacted_among
from memkit.changes.versions import (
    Moment,
    Version,
    as_present,
    as_time,
    contents_and_state,
    from_files,
    from_git,
    version_at,
    versions_since,
)
from memkit.errors import GitError, MemkitError, MemkitWarning, UsageError
from memkit.files.formats import database_of, store_at
from memkit.files.git import NO_VERSION, TrackedFile
from memkit.files.jsonl import render, salvage
from memkit.graph.graph import Graph, require_graph
from memkit.graph.records import Entity, EntityFact, Fact, ObservationFact, Relation, RelationFact
from memkit.graph.source import Origin
from memkit.large_inputs import with_progress
from memkit.paths import PathLike, as_path, shown
from memkit.text.jsontext import as_item_of_reply, to_json
from memkit.text.masking import Masker
from memkit.text.tokens import hundredths
from memkit.text.wording import arrow, count, quoted
from memkit.tools.releases import Release
from memkit.view import Badge, Folded, Part, Result, Table, View

if TYPE_CHECKING:
    import pandas as pd

__all__ = [
    "FromLog",
    "History",
    "arrivals",
    "arrivals_by_calls",
    "caveats_of",
    "entries_of",
    "headline",
    "mask_of",
]


# One version in a history: its figures, and how they read in a table.

_EMPTY_REPLY = hundredths(to_json({"entities": [], "relations": []}, indent=True))
_OPENED_LIST = hundredths("[\n  ]") - hundredths("[]")


class Entry(NamedTuple):
    """One row of `History.commits`. A version that cannot be read has no figures."""

    commit: str
    date: datetime | None
    subject: str
    path: str
    state: str
    mass_deletion: bool = False
    entities: int | None = None
    observations: int | None = None
    relations: int | None = None
    entities_added: int | None = None
    observations_added: int | None = None
    relations_added: int | None = None
    entities_removed: int | None = None
    observations_removed: int | None = None
    relations_removed: int | None = None
    tokens: int | None = None
    author: str | None = None
    mainline: bool = True


class Summary(NamedTuple):
    """An entry as people read it. The names of the fields are the headings of a table."""

    commit: str
    date: str
    author: str
    subject: str
    entities: str
    observations: str
    relations: str
    warning: str


def read_entries(
    states: Iterable[tuple[Version, bytes | None]], tracker: FactTracker, beside_facts: set[str]
) -> Iterator[Entry]:
    """Read each version, pass it to the tracker, and yield its row."""
    counter = _TokenCounter()
    for index, (version, data) in enumerate(states):
        graph, state = contents_and_state(data, version.encoding)
        entry = Entry(version.commit, version.date, version.subject, version.path, state)
        entry = entry._replace(author=version.author, mainline=version.mainline)
        step = tracker.take(index, graph, state)
        if graph is None or step is None:
            yield entry
            continue
        # Any of these may label a secret that recurs in a fact.
        extras = (to_json(record.extra) for record in graph.records() if record.extra)
        beside_facts.update(extras, graph.other_text(), graph.type_counts)
        yield entry._replace(
            mass_deletion=step.is_mass_deletion,
            entities=len(graph.entity_records),
            observations=graph.observation_count,
            relations=len(graph.relation_records),
            entities_added=step.added["entity"],
            observations_added=step.added["observation"],
            relations_added=step.added["relation"],
            entities_removed=step.removed["entity"],
            observations_removed=step.removed["observation"],
            relations_removed=step.removed["relation"],
            tokens=counter.tokens(graph),
        )


def summarise(entry: Entry) -> Summary:
    alarms = ["mass deletion"] if entry.mass_deletion else []
    if entry.state != "ok":
        alarms.append(entry.state)
    return Summary(
        _short_name(entry),
        f"{entry.date:%Y-%m-%d %H:%M}" if entry.date else "",
        entry.author or "",
        entry.subject if entry.mainline else f"(branch) {entry.subject}",
        _with_changes(entry.entities, entry.entities_added, entry.entities_removed),
        _with_changes(entry.observations, entry.observations_added, entry.observations_removed),
        _with_changes(entry.relations, entry.relations_added, entry.relations_removed),
        ", ".join(alarms),
    )


def _with_changes(total: int | None, added: int | None, removed: int | None) -> str:
    if total is None:
        return ""
    changes = [f"{sign}{number:,}" for sign, number in (("+", added), ("-", removed)) if number]
    return f"{total:,} ({' '.join(changes)})" if changes else f"{total:,}"


def _short_name(entry: Entry) -> str:
    is_backup = entry.commit == entry.path
    if is_backup:
        return entry.subject
    return entry.commit[:8] if entry.commit.strip(hexdigits) == "" else entry.commit


class _TokenCounter:
    """Counts read_graph's tokens. Versions share most records, so each is counted once."""

    def __init__(self) -> None:
        self._costs: dict[object, int] = {}

    def tokens(self, graph: Graph) -> int:
        lists = bool(graph.entity_records) + bool(graph.relation_records)
        records = sum(map(self._cost, graph.records()))
        return (_EMPTY_REPLY + lists * _OPENED_LIST + records + 50) // 100

    def _cost(self, record: Entity | Relation) -> int:
        key = record.content()[:3]
        if key not in self._costs:
            self._costs[key] = hundredths(as_item_of_reply(to_json(record.to_dict(), indent=True)))
        return self._costs[key]


# `History`: the versions of a memory, and when each fact came and went.


class FromLog(NamedTuple):
    """What a history needs to know when its versions come from a log of calls."""

    #: The memory file as the log last saw it, so that `save` notices a later change.
    origin: Origin | None
    #: What the log cannot say.
    caveats: Sequence[str]
    #: Knows the secrets in the calls, which may recur in a fact.
    mask: Callable[[], Masker]


class History(Result):
    """The versions of a memory, as `history` gives them.

    Attributes
    ----------
    graph : Graph
        The last version that could be read.

    Examples
    --------
    >>> import memkit
    >>> past = memkit.history([memkit.example_path("fixture"), memkit.example_path("team")])
    >>> past.commits.mass_deletion.tolist()
    [False, False]
    """

    def __init__(
        self,
        path: PathLike,
        lineage: list[Version],
        data: Iterable[bytes | None],
        file: TrackedFile | None,
        since: Moment | None,
        progress: bool,
        *,
        _log: FromLog | None = None,
    ) -> None:
        self._file, self._log = file, _log
        self._name = shown(os.path.basename(path))  # noqa: PTH119
        self._versions = lineage
        # The other versions count for the facts, but are not listed.
        self._listed = versions_since(since, lineage, file)
        tracker = FactTracker([version.parents for version in lineage])
        states = zip(with_progress(lineage, "Reading versions", show=progress), data, strict=True)
        self._beside_facts: set[str] = set()
        self._entries = list(read_entries(states, tracker, self._beside_facts))
        self._last, self._renames = tracker.result(), tracker.renames
        last = self._last.graph
        self.graph = last.with_source(origin=_log.origin) if _log else as_present(last, path)

    @property
    def commits(self) -> pd.DataFrame:
        """One row for each version, oldest first: commit, date, subject, counts and author.

        `mainline` is false on a branch that was merged. A merge's counts of added and removed facts
        leave out what its branches did.
        """
        from memkit.graph.tables import DATE, INTEGER, TEXT, findings_frame, from_rows

        dtypes: dict[str, Any] = dict.fromkeys(Entry._fields, INTEGER)
        dtypes |= dict.fromkeys(["commit", "subject", "path", "state", "author"], TEXT)
        dtypes |= {"date": DATE, "mass_deletion": bool, "mainline": bool}
        frame = from_rows(entries_of(self), **dtypes)
        return findings_frame(frame, self._mask)

    def blame(self) -> pd.DataFrame:
        """List each present observation and relation with the commit that added it.

        Returns
        -------
        pandas.DataFrame
            Columns: kind, entity, text, relation_type, target, commit, date, subject, author.

        Examples
        --------
        >>> import memkit
        >>> past = memkit.history([memkit.example_path("fixture"), memkit.example_path("team")])
        >>> past.blame().subject.unique().tolist()
        ['team.jsonl']
        """
        learned_in: dict[Fact, int] = {
            fact: gain.learned_in
            for fact, gain in self._last.present.items()
            if not isinstance(fact, EntityFact) and gain.learned_in in self._listed
        }
        return self._fact_frame(learned_in)

    def lost(self) -> pd.DataFrame:
        """List each entity, observation and relation that is gone, and when it went.

        Returns
        -------
        pandas.DataFrame
            Columns: kind, entity, text, relation_type, target, commit, date, subject, renamed_to,
            author, damaged. `renamed_to` is set where a fact may only have moved, to an entity that
            memkit guesses to be the same one. `damaged` is true where it went in a version with
            text that cannot be read, so it may not have been deleted.

        Examples
        --------
        >>> import memkit
        >>> g = memkit.example()
        >>> _ = memkit.save(memkit.tools.delete_entities(g, ["Tidepool"]).graph, "new.jsonl")
        >>> past = memkit.history([memkit.example_path(), "new.jsonl"])
        >>> past.lost().kind.tolist()
        ['entity', 'observation', 'observation', 'relation', 'relation']
        """
        from memkit.graph.tables import TEXT, column

        losses = _losses(self)
        frame = self._fact_frame({fact: loss.version for fact, loss in losses.items()})
        renamed_to = column([loss.renamed_to for loss in losses.values()], TEXT)
        frame.insert(len(frame.columns) - 1, "renamed_to", renamed_to)
        frame["damaged"] = column([_is_damaged(self, loss) for loss in losses.values()], bool)
        return frame

    def renames(self) -> pd.DataFrame:
        """List the renames that were inferred.

        Returns
        -------
        pandas.DataFrame
            Columns: old, new, evident, commit, date, subject, author. `evident` says that the names
            confirm it. Any other is a guess, and its facts are in `lost()` too.

        Examples
        --------
        >>> import memkit
        >>> g = memkit.example()
        >>> _ = memkit.save(memkit.rename(g, "ledger", "Ledger"), "new.jsonl")
        >>> memkit.history([memkit.example_path(), "new.jsonl"]).renames().new.tolist()
        ['Ledger']
        """
        from memkit.graph.tables import DATE, TEXT, findings_frame, from_rows

        rows = ((old, *rename, *self._commit_cells(i)) for old, rename, i in _renames(self))
        frame = from_rows(
            rows,
            old=TEXT,
            new=TEXT,
            evident=bool,
            commit=TEXT,
            date=DATE,
            subject=TEXT,
            author=TEXT,
        )
        return findings_frame(frame, self._mask)

    def restore(self, lost: pd.DataFrame | None = None, into: Graph | None = None) -> Graph:
        """Put lost facts back, under the names that their entities have now.

        Each observation goes back to its place. What `redact` replaced does not come back.

        Parameters
        ----------
        lost : pandas.DataFrame, optional
            Some rows of `lost()`. By default, all that have no `renamed_to`.
        into : Graph, optional
            The graph to add them to. By default, the present one.

        Returns
        -------
        Graph
            A new graph. Nothing is written until you save it.

        Examples
        --------
        >>> import memkit
        >>> g = memkit.example()
        >>> _ = memkit.save(memkit.tools.delete_entities(g, ["Tidepool"]).graph, "new.jsonl")
        >>> past = memkit.history([memkit.example_path(), "new.jsonl"])
        >>> past.restore()
        <Graph: 67 entities, 128 observations, 69 relations>
        """
        if lost is None:
            facts = [fact for fact, loss in _losses(self).items() if loss.renamed_to is None]
        else:
            facts = _facts_in(lost)
        if unknown := [fact for fact in facts if fact not in self._last.gone]:
            *_, last_field = unknown[0]
            raise UsageError(f"{quoted(str(last_field))} was not lost. Pass rows of .lost().")
        base = require_graph(self.graph if into is None else into)
        return restored(base, facts, self._last.gone)

    def at(self, commit: Moment) -> Graph:
        """Return the memory as it was at a commit or a date.

        Parameters
        ----------
        commit : str, date or datetime
            A value of `commits.commit` or the start of one, a git revision such as "HEAD~3", or a
            date such as "2026-03-01". A day means its end, and a time with no zone is UTC.
            At a date, a branch counts only once it has been merged.

        Returns
        -------
        Graph
            That version, or the one before it if it cannot be read.

        Examples
        --------
        >>> import memkit
        >>> past = memkit.history([memkit.example_path("fixture"), memkit.example_path("team")])
        >>> past.at(past.commits.commit[0]).entities.name.size
        2
        """
        if when := as_time(commit, end_of_day=True):
            return _graph_at(version_at(when, self._versions), self._versions)
        hash_ = self._file and self._file.resolve(str(commit))
        if self._file and hash_ and all(entry.commit != hash_ for entry in self._entries):
            # The commit left the file alone, or it is outside this history.
            lineage, _ = from_git(self._file, str(commit))
            return _graph_at(len(lineage) - 1, lineage)
        return _graph_at(self._index_of(str(commit)), self._versions)

    def diff(self, commit: str) -> Diff:
        """Say what one commit changed.

        Parameters
        ----------
        commit : str
            A value of `commits.commit`, the start of one, or a git revision that stands for one.

        Returns
        -------
        Diff
            The changes since its parent. For a merge, all that it brought to its first parent.

        Examples
        --------
        >>> import memkit
        >>> g = memkit.example()
        >>> _ = memkit.save(memkit.tools.delete_entities(g, ["Tidepool"]).graph, "new.jsonl")
        >>> past = memkit.history([memkit.example_path(), "new.jsonl"])
        >>> len(past.diff("new.jsonl"))
        5
        """
        index = self._index_of(commit)
        parent = self._versions[index].parents[0]
        return Diff(_graph_at(parent, self._versions), _graph_at(index, self._versions))

    @cached_property
    def _mask(self) -> Masker:
        subjects = [entry.subject for entry in self._entries]
        past = [*self._last.gone, *self._beside_facts, *subjects]
        mask = self._last.graph.mask | Masker(past)
        return mask | self._log.mask() if self._log else mask

    def __repr__(self) -> str:
        return f"<History of {headline(self)}>"

    def _view(self) -> View:
        entries = entries_of(self)[::-1]
        rows = [
            (*row[:-1], Badge(row.warning, "bad") if row.warning else "")
            for row in map(summarise, entries)
        ]
        # The newest come first, but a mass deletion is never cut off.
        alarming = [row for row, e in zip(rows[15:], entries[15:], strict=True) if e.mass_deletion]
        older = Folded("Older mass deletions", [Table(Summary._fields, alarming, most=None)])
        parts: list[Part] = [*caveats_of(self), Table(Summary._fields, rows, most=15), older]
        return View(f"History of {headline(self)}.", parts, self._mask)

    def _index_of(self, commit: str) -> int:
        names = [entry.commit for entry in self._entries]
        exact = (self._file and self._file.resolve(commit)) or commit
        found = [i for i, name in enumerate(names) if name == exact]
        # In a log, "call-1" is not short for "call-12".
        if not (found or self._log):
            found = [i for i, name in enumerate(names) if name.startswith(str(commit))]
        if len(found) != 1:
            raise UsageError(
                f"{quoted(str(commit))} names {count(len(found), 'row')} of .commits. Use a "
                "commit that changed the file; `at` also takes a date such as 2026-03-01."
            )
        return found[0]

    def _fact_frame(self, versions_of: dict[Fact, int]) -> pd.DataFrame:
        from memkit.graph.tables import DATE, TEXT, findings_frame, from_rows

        rows = ((*_cells(fact), *self._commit_cells(index)) for fact, index in versions_of.items())
        texts = dict.fromkeys(["kind", "entity", "text", "relation_type", "target", "commit"], TEXT)
        frame = from_rows(rows, **texts, date=DATE, subject=TEXT, author=TEXT)
        return findings_frame(frame, self._mask)

    def _commit_cells(self, index: int) -> tuple[str, datetime | None, str, str | None]:
        entry = self._entries[index]
        return entry.commit, entry.date, entry.subject, entry.author


def _graph_at(index: int, lineage: list[Version]) -> Graph:
    """Read a version. One that cannot be read counts as its first parent."""
    while index != NO_VERSION:
        graph, _ = contents_and_state(lineage[index].fetch(), lineage[index].encoding)
        if graph is not None:
            return graph
        index = lineage[index].parents[0]
    return Graph()


def _losses(past: History) -> dict[Fact, Loss]:
    return {fact: loss for fact, loss in past._last.gone.items() if loss.version in past._listed}


def _renames(past: History) -> list[tuple[str, Rename, int]]:
    return [(old, rename, i) for old, rename, i in past._renames if i in past._listed]


def _is_damaged(past: History, loss: Loss) -> bool:
    return past._entries[loss.version].state == "damaged"


def arrivals(past: History) -> dict[ObservationFact, Arrival]:
    return arrivals_of(past._last, past._versions)


def arrivals_by_calls(past: History) -> dict[ObservationFact, Arrival]:
    """Leave out what a log only found, which may have been stored at any time before."""
    return {
        fact: arrival
        for fact, arrival in arrivals(past).items()
        if past._versions[arrival.step].dates_its_facts
    }


def caveats_of(past: History) -> Sequence[str]:
    return past._log.caveats if past._log else ()


def mask_of(past: History) -> Masker:
    return past._mask


def entries_of(past: History) -> list[Entry]:
    return [past._entries[index] for index in sorted(past._listed)]


def headline(past: History) -> str:
    entries, losses = entries_of(past), _losses(past).values()
    parts = [count(len(entries), "version"), count(len(losses), "lost fact")]
    if unreadable := sum(entry.state == "unreadable" for entry in entries):
        parts[0] += f" ({unreadable:,} unreadable)"
    doubts = []
    if moved := sum(loss.renamed_to is not None for loss in losses):
        doubts.append(f"{moved:,} may have moved")
    if damaged := sum(_is_damaged(past, loss) for loss in losses):
        doubts.append(f"{damaged:,} may only be unreadable")
    if doubts:
        parts[1] += f" ({', '.join(doubts)})"
    if renames := len(_renames(past)):
        parts.append(count(renames, "likely rename"))
    if mass_deletions := sum(entry.mass_deletion for entry in entries):
        parts.append(count(mass_deletions, "mass deletion"))
    doubt = "; it may be partial" if caveats_of(past) else ""
    return f"{past._name}: {', '.join(parts)}{doubt}"


def _cells(fact: Fact) -> tuple[str | None, ...]:
    match fact:
        case EntityFact(name):
            return fact.kind, name, name, None, None
        case ObservationFact(name, text):
            return fact.kind, name, text, None, None
        case RelationFact(source, target, relation_type):
            return fact.kind, source, arrow(source, relation_type, target), relation_type, target


def _facts_in(rows: pd.DataFrame) -> list[Fact]:
    columns = ["kind", "entity", "text", "target", "relation_type"]
    if not set(columns) <= set(getattr(rows, "columns", ())):
        raise UsageError("restore takes rows of .lost() as a DataFrame, with all its columns.")
    facts: list[Fact] = []
    for kind, name, text, target, relation_type in rows[columns].itertuples(index=False):
        if kind == "entity":
            facts.append(EntityFact(name))
        elif kind == "observation":
            facts.append(ObservationFact(name, text))
        else:
            facts.append(RelationFact(name, target, relation_type))
    return facts


# Putting lost facts back into a graph.


def restored(graph: Graph, facts: Sequence[Fact], lost: Mapping[Fact, Loss]) -> Graph:
    """Put each fact back, under the name that its entity has now.

    An entity that a fact needs comes back too, with no other observations.
    """
    facts = _fit_to_restore(facts, graph, lost)
    present = graph.facts()
    entities, relations = list(graph.entity_records), list(graph.relation_records)
    rows = dict(graph.first_row)
    returning: defaultdict[tuple[int, int, int], list[tuple[Entity, str]]] = defaultdict(list)
    # Restoring an entity whose rename was only a guess overrides that guess.
    revived = {
        f.name for f in facts if isinstance(f, EntityFact) and lost[f].renamed_to is not None
    }

    def bring_back(name: str, fallback: Entity | Relation) -> None:
        record = lost[EntityFact(name)].record if EntityFact(name) in lost else fallback
        if name not in rows and isinstance(record, Entity):
            rows[name] = len(entities)
            entities.append(Entity(name, record.entity_type, (), extra=record.own_extra() or None))

    for original in facts:
        loss = lost[original]
        pairs = zip(original.names, loss.today.names, strict=True)
        # A graph from before the rename, passed as `into`, still has only the old name.
        new_names = {
            old: new
            for old, new in pairs
            if old not in revived and (new in graph.first_row or old not in graph.first_row)
        }
        fact, record = original.renamed(new_names), loss.record
        if fact in present:
            continue
        present[fact] = None
        for name in fact.names:
            bring_back(name, record)
        if isinstance(fact, RelationFact):
            relations.append(Relation(*fact, extra=record.extra))
        elif isinstance(fact, ObservationFact) and isinstance(record, Entity):
            returning[loss.version, rows[fact.entity], id(record)].append((record, fact.text))
    # The latest loss goes back first, so that older lines come to stand before it.
    for (_, row, _), lines in sorted(returning.items(), key=lambda item: -item[0][0]):
        entities[row] = _with_lines_back(entities[row], lines[0][0], {text for _, text in lines})
    return graph.changed(entities, relations)


def _fit_to_restore(facts: Sequence[Fact], graph: Graph, lost: Mapping[Fact, Loss]) -> list[Fact]:
    """Leave out each fact that has a text which `redact` replaced, or that was not decoded."""
    redacted = redacted_among(lost.keys(), graph.facts())
    kept = [fact for fact in facts if fact not in redacted]
    if left_out := len(facts) - len(kept):
        message = f"Left out {count(left_out, 'fact')} with text that has been redacted since."
        warnings.warn(message, MemkitWarning, stacklevel=4)
    legible = [fact for fact in kept if "\ufffd" not in "".join(fact)]
    if garbled := len(kept) - len(legible):
        message = f"Left out {count(garbled, 'garbled fact')}. Pass encoding= to memkit.history."
        warnings.warn(message, MemkitWarning, stacklevel=4)
    return legible


def _with_lines_back(entity: Entity, old: Entity, texts: set[str]) -> Entity:
    """Put each line where it stood, so that it does not pass for the last word."""
    present = entity.described_observations()
    place_after = {text: place for place, (text, _) in enumerate(present, 1)}
    at_place, place = defaultdict(list), 0
    for line in old.described_observations():
        if line[0] in texts:
            at_place[place].append(line)
        else:
            place = max(place, place_after.get(line[0], 0))
    lines = at_place[0]
    for place, line in enumerate(present, 1):
        lines += [line, *at_place[place]]
    return entity.with_observations(lines)


# `history`: from git, backups or a log of calls to a `History`.


def history(
    path: PathLike | Iterable[PathLike] | CallLog,
    *,
    progress: bool = True,
    since: Moment | None = None,
    rev: str | None = None,
    encoding: str | None = None,
) -> History:
    """Trace what a memory learned and lost, through git, a log of calls or its backups.

    Merged branches are read too. Each change is credited to the commit that made it, and a merge
    only with what it added or dropped itself.

    In a log, "call-3" is what the third call wrote, and "before-3" is a change that it found. The
    log of `memkit serve --log` gives every version exactly. From any other, they are worked out
    from the calls, and the result says what may be missing.

    Parameters
    ----------
    path : path, CallLog or iterable of paths
        A file that git tracks, a log of calls, or a list of versions of one file, oldest first.
        A log is known by its contents, even if git tracks it.
    progress : bool
        Whether to show a progress bar.
    since : str, date or datetime, optional
        List only what happened from this date on, such as "2026-03-01", or after this revision.
        Earlier versions are still read, so the first one listed has its true changes.
    rev : str, optional
        End at this revision, and not at the working file. "A..B" also sets `since` to A.
    encoding : str, optional
        The Python codec, such as "cp1252", for the versions of a file that are not Unicode.

    Returns
    -------
    History
        The versions, and when each fact came and went.

    Raises
    ------
    GitError
        If git is missing, or does not track the file.
    UsageError
        If a log records several memory files. `load_calls(log, name=file)` chooses one.

    Examples
    --------
    >>> import memkit
    >>> g = memkit.example()
    >>> _ = memkit.save(memkit.tools.delete_entities(g, ["Tidepool"]).graph, "new.jsonl")
    >>> past = memkit.history([memkit.example_path(), "new.jsonl"])
    >>> past.commits.entities.tolist()
    [67, 66]
    """
    if isinstance(rev, str) and ".." in rev:
        if since is not None or "..." in rev:
            raise UsageError(f"rev is {quoted(rev)}. Write a range as A..B, with no `since`.")
        since, rev = (end or "HEAD" for end in rev.split("..", 1))
    if isinstance(path, CallLog):
        return history_of_log(path, "a call log", since, rev, progress)
    if isinstance(path, str | os.PathLike):
        if log := log_at(path, progress):
            return history_of_log(log, path, since, rev, progress)
        if rev is None:
            _require_json(path)
        try:
            file = TrackedFile(path)
        except GitError as error:
            # Git may know a file that is gone or empty, so it is asked first.
            raise GitError(f"{_why_no_log(as_path(path))} {error}") from None
        lineage, data = from_git(file, rev)
        return History(path, _in(encoding, lineage), data, file, since, progress)
    if rev is not None:
        raise UsageError("rev needs one file that git tracks, not a list of backups.")
    paths = list(path)
    for each in paths:
        _require_json(each)
    lineage, data = from_files(paths)
    return History(paths[-1], _in(encoding, lineage), data, None, since, progress)


def _in(encoding: str | None, lineage: list[Version]) -> list[Version]:
    return [version._replace(encoding=encoding) for version in lineage]


def _why_no_log(path: Path) -> str:
    if not path.exists():
        return "There is no such file or log."
    takes = "history takes a file that git tracks, a log of calls, or a list of backups."
    if path.is_file() and not path.stat().st_size:
        return f"{takes} This file is empty, so as a log it has no calls."
    return f"{takes} No calls were found here: if it is a log, load_calls(path).notes says why."


def _require_json(path: PathLike) -> None:
    if store := store_at(as_path(path)):
        raise UsageError(
            f"{shown(path)} is {store.phrase}, and history reads only JSON files and logs. "
            "Compare two copies of it with memkit.diff, or date its lines with memkit.timeline."
        )


# A log of calls as the versions of a memory: one for each change that it records or implies.

_SUBJECTS: dict[Cause, str] = {
    "start": "Graph when the log first recorded the file",
    "outside": "Changed outside the log, and noticed now",
    "shown": "Stored earlier, as a reply shows",
}
_MOST_NAMES = 3
_START_LINES = 20


def log_at(path: PathLike, progress: bool) -> CallLog | None:
    """Read a file or a folder if its contents are a log of calls, and not a memory."""
    file = as_path(path)
    if database_of(file):
        return None
    if is_own_log(file):
        return load_calls(file)
    if (file.is_file() and not _starts_as_a_memory(file)) or file.is_dir():
        # What is no log gets its error from the reader of memories.
        with suppress(MemkitError):
            if calls_of(log := load_calls(file, progress=progress)):
                return log
    return None


def _starts_as_a_memory(path: Path) -> bool:
    with suppress(MemkitError, OSError), path.open("rb") as file:
        start = salvage(b"".join(file.readline(MOST_BYTES) for _ in range(_START_LINES)))
        return bool(start.records()) and not start.foreign and start.is_in_reference_format
    return False


def history_of_log(
    log: CallLog, name: PathLike, since: Moment | None, rev: str | None, progress: bool
) -> History:
    versions = _LogVersions(log, os.fspath(name))
    lineage, done = versions.lineage, versions.rerun
    wrong = list(faults(log, done))
    if len(memories_in(log)) > 1:
        raise UsageError(wrong[-1])
    for sentence in wrong:
        warnings.warn(sentence, MemkitWarning, stacklevel=3)
    if rev not in (None, "HEAD"):
        if rev not in (names := [version.commit for version in lineage]):
            raise UsageError(f"rev is {quoted(str(rev))}. Name a row of .commits, such as call-3.")
        lineage = lineage[: names.index(rev) + 1]
    changes = [call.change for call, _ in calls_of(log) if call.change]
    origin = None
    if changes:
        is_last = len(lineage) == len(versions.lineage)
        origin = Origin(Path(changes[-1].file), changes[-1].after if is_last else None)
    source = FromLog(origin, [*wrong, *unknowns(log, done)], lambda: log._mask)
    data = islice(versions.data(), len(lineage))
    return History(name, lineage, data, None, since, progress, _log=source)


class _LogVersions:
    """Runs the log again for each reading, so that no history need be held in memory."""

    def __init__(self, log: CallLog, name: str) -> None:
        self._log, self._guess = log, release_for(log, None, assume_success=False)
        self.rerun = Rerun(None, writes_only=True)
        self.lineage = [
            _version(index, *step, name, partial(self._fetch, index))
            for index, step in enumerate(_steps(self.rerun, log, self._guess))
        ]

    def data(self, first: int = 0) -> Iterator[bytes | None]:
        rerun = Rerun(None, writes_only=True)
        for _ in islice(_steps(rerun, self._log, self._guess), first, None):
            yield rerun.exact.data if rerun.exact else render(rerun.memory.whole())

    def _fetch(self, index: int) -> bytes | None:
        return next(self.data(index))


def _steps(rerun: Rerun, log: CallLog, guess: Release) -> Iterator[tuple[int, LoggedCall, Cause]]:
    for number, (call, logged) in enumerate(calls_of(log), 1):
        for cause in rerun.steps(call, logged, guess):
            yield number, call, cause


def _version(
    index: int,
    number: int,
    call: LoggedCall,
    cause: Cause,
    name: str,
    fetch: Callable[[], bytes | None],
) -> Version:
    is_call = cause == "call"
    return Version(
        f"call-{number}" if is_call else f"before-{number}",
        call.time,
        _subject(call) if is_call else _SUBJECTS[cause],
        call.change.file if call.change else name,
        fetch,
        parents=(index - 1,),
        author=(call.conversation or None) if is_call else None,
        dates_its_facts=is_call,
    )


def _subject(call: LoggedCall) -> str:
    names = list(dict.fromkeys(fact.names[0] for fact in facts_asked(call.tool, call.arguments)))
    if len(names) > _MOST_NAMES:
        names[_MOST_NAMES:] = ["…"]
    return f"{call.tool}: {', '.join(names)}" if names else call.tool
