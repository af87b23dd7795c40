"""`history` and its result, `History`."""

from __future__ import annotations

import os
from collections.abc import Iterable
from datetime import datetime
from typing import TYPE_CHECKING, Any

from memkit.analysis.diff import Diff
from memkit.analysis.diff.renames import Rename
from memkit.analysis.history.entries import Entry, Summary, summarise
from memkit.analysis.history.fact_tracker import FactTracker, Loss
from memkit.analysis.history.moments import Moment, as_time
from memkit.analysis.history.restore import restored
from memkit.analysis.history.token_counter import TokenCounter
from memkit.errors import UsageError
from memkit.files.git import versions
from memkit.files.git.repository import TrackedFile
from memkit.files.git.versions import Version
from memkit.files.paths import PathLike, shown
from memkit.files.reader import read_bytes
from memkit.graph.contents import Contents
from memkit.graph.graph import Graph, contents_of, graph_of
from memkit.graph.records import FACT_KINDS, Fact
from memkit.text import html
from memkit.text.words import arrow, count, quoted

if TYPE_CHECKING:
    import pandas as pd


def history(
    path: PathLike | Iterable[PathLike],
    *,
    progress: bool = True,
    since: Moment | None = None,
    rev: str | None = None,
) -> History:
    """Trace what a memory learned and lost, through git or through its backups.

    Parameters
    ----------
    path : path or iterable of paths
        A file that git tracks, or a list of versions of one file, oldest first.
    progress : bool
        Whether to show a progress bar.
    since : str, date or datetime, optional
        List only what happened from this date on, such as "2026-03-01", or after this git revision.
        Earlier versions are still read, so the first one listed has its true changes.
    rev : str, optional
        End at this git revision, and not at the working file. "A..B" also sets `since` to A.

    Returns
    -------
    History
        The versions, and when each fact came and went.

    Raises
    ------
    GitError
        If git is missing, or does not track the file.

    Examples
    --------
    >>> import memkit
    >>> g = memkit.example()
    >>> _ = memkit.save(memkit.tools.delete_entities(g, ["Tidepool"]).graph, "new.jsonl")
    >>> past = memkit.history([memkit.example_path(), "new.jsonl"])
    >>> past.commits.entities.tolist()
    [67, 66]
    """
    if isinstance(path, str | os.PathLike):
        file = TrackedFile(path)
        if isinstance(rev, str) and ".." in rev and since is None:
            since, rev = (end or "HEAD" for end in rev.split("..", 1))
        return History(path, versions.from_git(file, rev, progress), file, since)
    if rev is not None:
        raise UsageError("rev needs one file that git tracks, not a list of backups.")
    paths = list(path)
    return History(paths[-1] if paths else "", versions.from_files(paths, progress), None, since)


class History:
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
        states: Iterable[tuple[Version, bytes | None]],
        file: TrackedFile | None = None,
        since: Moment | None = None,
    ) -> None:
        self._file = file
        self._name = shown(os.path.basename(path))  # noqa: PTH119
        self._facts, self._token_counter = FactTracker(), TokenCounter()
        self._versions: list[Version] = []
        self._entries: list[Entry] = []
        for version, data in states:
            self._entries.append(self._take(version, data))
            self._versions.append(version)
        self.graph = graph_of(versions.as_present(self._facts.present, path))
        # Versions before this index count for the facts, but are not listed.
        self._first = 0 if since is None else self._first_since(since)

    @property
    def commits(self) -> pd.DataFrame:
        """One row for each version, oldest first: commit, date, subject, counts and author."""
        from memkit.graph.tables import DATE, INTEGER, TEXT, from_rows

        dtypes: dict[str, Any] = dict.fromkeys(Entry._fields, INTEGER)
        dtypes |= dict.fromkeys(["commit", "subject", "path", "state", "author"], TEXT)
        return from_rows(entries_of(self), **dtypes | {"date": DATE, "mass_deletion": bool})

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
        present = (fact for fact in self._facts.present.facts() if len(fact) > 1)
        added_in = self._facts.added_in
        return self._fact_frame({f: added_in[f] for f in present if added_in[f] >= self._first})

    def lost(self) -> pd.DataFrame:
        """List each entity, observation and relation that is gone, and when it went.

        Returns
        -------
        pandas.DataFrame
            Columns: kind, entity, text, relation_type, target, commit, date, subject, renamed_to,
            author. `renamed_to` is set where a fact may only have moved, to an entity that memkit
            guesses to be the same one.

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
        return frame

    def renames(self) -> pd.DataFrame:
        """List the renames that were inferred.

        Returns
        -------
        pandas.DataFrame
            Columns: old, new, evident, commit, date, subject, author. `evident` says that the names
            bear it out. Any other is a guess, and its facts are in `lost()` too.

        Examples
        --------
        >>> import memkit
        >>> g = memkit.example()
        >>> _ = memkit.save(memkit.rename(g, "ledger", "Ledger"), "new.jsonl")
        >>> memkit.history([memkit.example_path(), "new.jsonl"]).renames().new.tolist()
        ['Ledger']
        """
        from memkit.graph.tables import DATE, TEXT, from_rows

        rows = ((old, *rename, *self._commit_cells(i)) for old, rename, i in _renames(self))
        return from_rows(
            rows,
            old=TEXT,
            new=TEXT,
            evident=bool,
            commit=TEXT,
            date=DATE,
            subject=TEXT,
            author=TEXT,
        )

    def restore(self, lost: pd.DataFrame | None = None, into: Graph | None = None) -> Graph:
        """Put lost facts back, under the names that their entities have now.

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
        facts = _surely_lost(self) if lost is None else _facts_in(lost)
        if unknown := [fact for fact in facts if fact not in self._facts.lost]:
            raise UsageError(f"{quoted(str(unknown[0][-1]))} was not lost. Pass rows of .lost().")
        base = contents_of(self.graph if into is None else into)
        return graph_of(restored(base, facts, self._facts.lost))

    def at(self, commit: Moment) -> Graph:
        """Return the memory as it was at a commit or a date.

        Parameters
        ----------
        commit : str, date or datetime
            A value of `commits.commit` or the start of one, a git revision such as "HEAD~3", or a
            date such as "2026-03-01". A day means its end, and a time with no zone is UTC.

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
            earlier = [index for index, entry in enumerate(self._entries) if entry.date <= when]
            if not earlier:
                first = min(entry.date for entry in self._entries)
                raise UsageError(f"The history starts at {first:%Y-%m-%d %H:%M} UTC. Go later.")
            return self._graph_up_to(earlier[-1])
        hash_ = self._file and self._file.resolve(str(commit))
        if self._file and hash_ and all(entry.commit != hash_ for entry in self._entries):
            return graph_of(read_bytes(self._file.at(str(commit))))
        return self._graph_up_to(self._index_of(str(commit)))

    def diff(self, commit: str) -> Diff:
        """Say what one commit changed.

        Parameters
        ----------
        commit : str
            A value of `commits.commit`, the start of one, or a git revision that stands for one.

        Returns
        -------
        Diff
            The changes since the version before it.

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
        return Diff(self._graph_up_to(index - 1), self._graph_up_to(index))

    def __repr__(self) -> str:
        return f"<History of {headline(self)}>"

    def _repr_html_(self) -> str:
        # The newest first, but a mass deletion is never cut off.
        entries = entries_of(self)
        shown_entries = [e for e in entries[:-15] if e.mass_deletion] + entries[-15:]
        rows = [
            row._replace(warning=html.badge(row.warning, "bad")) if row.warning else row
            for row in map(summarise, reversed(shown_entries))
        ]
        table = html.table(Summary._fields, rows, len(entries), most=len(rows))
        return html.view(f"History of {headline(self)}", table)

    def _take(self, version: Version, data: bytes | None) -> Entry:
        contents, state = versions.contents_and_state(data)
        entry = Entry(version.commit, version.date, version.subject, version.path, state)
        entry = entry._replace(author=version.author)
        if contents is None:
            return entry
        step = self._facts.advance(contents, len(self._entries), damaged=state == "damaged")
        return entry._replace(
            mass_deletion=step.is_mass_deletion,
            entities=len(contents.entities),
            observations=contents.observation_count,
            relations=len(contents.relations),
            entities_added=step.added["entity"],
            observations_added=step.added["observation"],
            relations_added=step.added["relation"],
            entities_removed=step.removed["entity"],
            observations_removed=step.removed["observation"],
            relations_removed=step.removed["relation"],
            tokens=self._token_counter.tokens(contents),
        )

    def _index_of(self, commit: str) -> int:
        names = [entry.commit for entry in self._entries]
        exact = (self._file and self._file.resolve(commit)) or commit
        found = [i for i, name in enumerate(names) if name == exact]
        found = found or [i for i, name in enumerate(names) if name.startswith(str(commit))]
        if len(found) != 1:
            raise UsageError(
                f"{quoted(str(commit))} names {count(len(found), 'row')} of .commits. Use a "
                "commit that changed the file; `at` also takes a date such as 2026-03-01."
            )
        return found[0]

    def _first_since(self, since: Moment) -> int:
        if when := as_time(since, end_of_day=False):
            listed = (entry.date >= when for entry in self._entries)
        elif self._file and self._file.resolve(str(since)):
            earlier = self._file.reachable_from(str(since))
            listed = (entry.commit not in earlier for entry in self._entries)
        else:
            raise UsageError(
                f"since is {quoted(str(since))}. Use a date such as 2026-03-01, or a git revision."
            )
        return next(
            (index for index, is_listed in enumerate(listed) if is_listed), len(self._entries)
        )

    def _graph_up_to(self, index: int) -> Graph:
        """A version that cannot be read counts as the one before it."""
        for version in reversed(self._versions[: index + 1]):
            contents, _ = versions.contents_and_state(version.fetch())
            if contents is not None:
                return graph_of(contents)
        return graph_of(Contents())

    def _fact_frame(self, versions_of: dict[Fact, int]) -> pd.DataFrame:
        from memkit.graph.tables import DATE, TEXT, from_rows

        rows = ((*_cells(fact), *self._commit_cells(index)) for fact, index in versions_of.items())
        texts = dict.fromkeys(["kind", "entity", "text", "relation_type", "target", "commit"], TEXT)
        return from_rows(rows, **texts, date=DATE, subject=TEXT, author=TEXT)

    def _commit_cells(self, index: int) -> tuple[str, datetime, str, str | None]:
        entry = self._entries[index]
        return entry.commit, entry.date, entry.subject, entry.author


def _losses(past: History) -> dict[Fact, Loss]:
    return {fact: loss for fact, loss in past._facts.lost.items() if loss.version >= past._first}


def _renames(past: History) -> list[tuple[str, Rename, int]]:
    return [(old, rename, i) for old, rename, i in past._facts.renames if i >= past._first]


def _surely_lost(past: History) -> list[Fact]:
    return [fact for fact, loss in _losses(past).items() if loss.renamed_to is None]


def entries_of(past: History) -> list[Entry]:
    return past._entries[past._first :]


def headline(past: History) -> str:
    parts = [count(len(entries_of(past)), "version"), count(len(_surely_lost(past)), "lost fact")]
    if renames := len(_renames(past)):
        parts.append(count(renames, "likely rename"))
    if mass_deletions := sum(entry.mass_deletion for entry in entries_of(past)):
        parts.append(count(mass_deletions, "mass deletion"))
    return f"{past._name}: {', '.join(parts)}"


def _cells(fact: Fact) -> tuple[str | None, ...]:
    if len(fact) == 3:
        source, target, kind = fact
        return "relation", source, arrow(source, kind, target), kind, target
    return FACT_KINDS[len(fact)], fact[0], fact[-1], None, None


def _facts_in(rows: pd.DataFrame) -> list[Fact]:
    columns = ["kind", "entity", "text", "target", "relation_type"]
    if not set(columns) <= set(getattr(rows, "columns", ())):
        raise UsageError("restore takes rows of .lost() as a DataFrame, with all its columns.")
    return [
        {"entity": (name,), "observation": (name, text)}.get(kind, (name, target, relation_type))
        for kind, name, text, target, relation_type in rows[columns].itertuples(index=False)
    ]
