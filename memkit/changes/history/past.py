"""`History`: the versions of a memory, and when each fact came and went."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from memkit.changes.diff import Diff
from memkit.changes.history.arrival import Arrival, arrivals_of
from memkit.changes.history.entries import Entry, Summary, read_entries, summarise
from memkit.changes.history.fact_tracker import FactTracker, Loss
from memkit.changes.history.restore import restored
from memkit.changes.renames import Rename
from memkit.errors import UsageError
from memkit.files.git.lineage import NO_VERSION
from memkit.files.git.repository import TrackedFile
from memkit.files.git.versions import (
    Moment,
    Version,
    as_present,
    as_time,
    contents_and_state,
    from_git,
    version_at,
    versions_since,
)
from memkit.graph.graph import Graph, require_graph
from memkit.graph.records import EntityFact, Fact, ObservationFact, RelationFact
from memkit.graph.source import Origin
from memkit.large_inputs import with_progress
from memkit.paths import PathLike, shown
from memkit.text.masking import Masker
from memkit.text.wording import arrow, count, quoted
from memkit.view import Badge, Folded, Part, Result, Table, View

if TYPE_CHECKING:
    import pandas as pd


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
