"""`history`: what a memory learned and lost, and how to put lost facts back.

It chooses the source of versions for a path, has `blame` follow the facts through them, and shows
the result.
"""

from __future__ import annotations

import os
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from pathlib import Path, PurePosixPath
from string import hexdigits
from typing import TYPE_CHECKING, Any, NamedTuple

from memkit.changes.blame import Arrival, Blame, Loss, blame
from memkit.changes.diff import Diff
from memkit.changes.logs.call_log import CallLog
from memkit.changes.logs.log_files import log_at
from memkit.changes.logs.rerun import LoggedPast
from memkit.changes.note_lines import LineBlame, LostLine
from memkit.changes.renames import Rename, redacted_among
from memkit.changes.versions import Backups, Moment, NotesPast, Past, Snapshot, past_in_git
from memkit.errors import GitError, MemkitWarning, UsageError
from memkit.files.formats import store_at
from memkit.files.load import tracked
from memkit.graph.graph import Graph, require_graph
from memkit.graph.records import Entity, EntityFact, Fact, ObservationFact, Relation, RelationFact
from memkit.graph.source import HEADING_MARK
from memkit.paths import PathLike, as_path, shown
from memkit.progress import with_progress
from memkit.text.jsontext import as_item_of_reply, to_json
from memkit.text.masking import Masker
from memkit.text.tokens import hundredths
from memkit.text.wording import arrow, count, quoted
from memkit.view import Badge, Folded, Result, Table, View

if TYPE_CHECKING:
    import pandas as pd

_PLURALS = {"entity": "entities", "observation": "observations", "relation": "relations"}
_FIGURES = ("", "_added", "_removed")
_MOST_ROWS = 15
_EMPTY_REPLY = hundredths(to_json({"entities": [], "relations": []}, indent=True))
_OPENED_LIST = hundredths("[\n  ]") - hundredths("[]")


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

    Markdown notes are followed line by line. A line is known by its own words, so a renamed heading
    or a moved note loses nothing. Their history also has `notes()`, with a row for each.

    Parameters
    ----------
    path : path, CallLog or iterable of paths
        A file or a folder of notes that git tracks, a log of calls, or a list of versions of one
        file, oldest first. A log is known by its contents, even if git tracks it.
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
    past = source_of_versions(path, rev, encoding, progress)
    return (NotesHistory if isinstance(past, NotesPast) else History)(past, since, progress)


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

    def __init__(self, past: Past, since: Moment | None = None, progress: bool = True) -> None:
        self._past = past
        # The other versions count for the facts, but are not listed.
        self._listed = past.since(since)
        self._survey = _VersionCounter()
        self._blame = self._follow(progress)
        self.graph = past.tied_to_file(self._blame.graph)
        self.caveats = past.caveats
        self.entries = [self._entry(index) for index in sorted(self._listed)]

    @property
    def commits(self) -> pd.DataFrame:
        """One row for each version, oldest first: commit, date, subject, counts and author.

        `mainline` is false on a branch that was merged. A merge's counts of added and removed facts
        leave out what its branches did.
        """
        from memkit.graph.tables import DATE, INTEGER, TEXT, findings_frame, from_rows

        dtypes: dict[str, Any] = dict.fromkeys(CommitRow._fields, INTEGER)
        dtypes |= dict.fromkeys(["commit", "subject", "path", "state", "author"], TEXT)
        dtypes |= {"date": DATE, "mass_deletion": bool, "mainline": bool}
        frame = from_rows(self.entries, **dtypes)
        return findings_frame(frame, self.mask)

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
            for fact, gain in self._blame.present.items()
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

        losses = self._losses
        frame = self._fact_frame({fact: loss.version for fact, loss in losses.items()})
        renamed_to = column([loss.renamed_to for loss in losses.values()], TEXT)
        frame.insert(len(frame.columns) - 1, "renamed_to", renamed_to)
        frame["damaged"] = column([self._is_damaged(loss) for loss in losses.values()], bool)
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

        rows = ((old, *rename, *self._commit_cells(i)) for old, rename, i in self._renames)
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
        return findings_frame(frame, self.mask)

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
            facts = [fact for fact, loss in self._losses.items() if loss.renamed_to is None]
        else:
            facts = _facts_in(lost)
        if unknown := [fact for fact in facts if fact not in self._blame.lost]:
            *_, last_field = unknown[0]
            raise UsageError(f"{quoted(str(last_field))} was not lost. Pass rows of .lost().")
        base = require_graph(self.graph if into is None else into)
        return _restored(base, facts, self._blame.lost)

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
        return self._past.graph_at(commit)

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
        past, index = self._past, self._past.index_of(commit)
        return Diff(past.graph_of(past.versions[index].parents[0]), past.graph_of(index))

    def __repr__(self) -> str:
        return f"<History of {self.headline}>"

    def _view(self) -> View:
        newest_first = self.entries[::-1]
        headings = ["commit", "date", "author", "subject", *self.nouns.values(), "warning"]
        table = Table(headings, [_row(e, self.nouns) for e in newest_first], most=_MOST_ROWS)
        # A mass deletion is never cut off.
        alarming = [_row(e, self.nouns) for e in newest_first[_MOST_ROWS:] if e.mass_deletion]
        older = Folded("Older mass deletions", [Table(headings, alarming, most=None)])
        return View(f"History of {self.headline}.", [*self.caveats, table, older], self.mask)

    # The rest is for memkit's own modules.

    #: What the columns of `commits` count, as people call it.
    nouns: Mapping[str, str] = {plural: plural for plural in _PLURALS.values()}

    @property
    def headline(self) -> str:
        """The versions, the losses and the doubts about them, in one line."""
        losses = self._losses.values()
        parts = [count(len(self.entries), "version"), count(len(losses), "lost fact")]
        if unreadable := sum(entry.state == "unreadable" for entry in self.entries):
            parts[0] += f" ({unreadable:,} unreadable)"
        doubts = []
        if moved := sum(loss.renamed_to is not None for loss in losses):
            doubts.append(f"{moved:,} may have moved")
        if damaged := sum(map(self._is_damaged, losses)):
            doubts.append(f"{damaged:,} may only be unreadable")
        if doubts:
            parts[1] += f" ({', '.join(doubts)})"
        if self._renames:
            parts.append(count(len(self._renames), "likely rename"))
        if mass_deletions := sum(entry.mass_deletion for entry in self.entries):
            parts.append(count(mass_deletions, "mass deletion"))
        doubt = "; it may be partial" if self.caveats else ""
        return f"{self._past.name}: {', '.join(parts)}{doubt}"

    @cached_property
    def mask(self) -> Masker:
        """A masker that knows the secrets of every version."""
        subjects = [version.subject for version in self._past.versions]
        earlier = Masker([*self._blame.lost, *self._survey.beside_facts, *subjects])
        return self._blame.graph.mask | earlier | self._past.mask()

    @property
    def arrivals(self) -> dict[ObservationFact, Arrival]:
        """When each present observation was learned."""
        return self._blame.arrivals()

    def _follow(self, progress: bool) -> Blame:
        past = self._past
        snapshots = with_progress(
            past.read_all(), "Reading versions", show=progress, total=len(past.versions)
        )
        return blame(past.versions, map(self._survey.take, snapshots))

    @cached_property
    def _losses(self) -> dict[Fact, Loss]:
        return {f: loss for f, loss in self._blame.lost.items() if loss.version in self._listed}

    @cached_property
    def _renames(self) -> list[tuple[str, Rename, int]]:
        return [(old, rename, i) for old, rename, i in self._blame.renames if i in self._listed]

    def _is_damaged(self, loss: Loss) -> bool:
        return self._survey.states[loss.version] == "damaged"

    def _entry(self, index: int) -> CommitRow:
        version, churn = self._past.versions[index], self._blame.churn[index]
        figures: dict[str, Any] = self._survey.sizes[index]
        if churn:
            figures = figures | {"mass_deletion": churn.is_mass_deletion}
            for kind, plural in _PLURALS.items():
                if plural in self.nouns:
                    figures[f"{plural}_added"] = churn.added[kind]
                    figures[f"{plural}_removed"] = churn.removed[kind]
        return CommitRow(
            version.commit,
            version.date,
            version.subject,
            version.path,
            self._survey.states[index],
            author=version.author,
            mainline=version.mainline,
            **figures,
        )

    def _fact_frame(self, versions_of: dict[Fact, int]) -> pd.DataFrame:
        from memkit.graph.tables import DATE, TEXT, findings_frame, from_rows

        rows = ((*_cells(fact), *self._commit_cells(index)) for fact, index in versions_of.items())
        texts = dict.fromkeys(["kind", "entity", "text", "relation_type", "target", "commit"], TEXT)
        frame = from_rows(rows, **texts, date=DATE, subject=TEXT, author=TEXT)
        return findings_frame(frame, self.mask)

    def _commit_cells(self, index: int) -> tuple[str, datetime | None, str, str | None]:
        version = self._past.versions[index]
        return version.commit, version.date, version.subject, version.author


class NotesHistory(History):
    """The versions of Markdown notes. In `commits`, entities are notes and observations are lines.

    A link is part of its line, so relations are not followed.
    """

    nouns = {"entities": "notes", "observations": "lines"}  # noqa: RUF012
    _past: NotesPast

    def notes(self) -> pd.DataFrame:
        """Sum up each note that changed, the latest first.

        Returns
        -------
        pandas.DataFrame
            Columns: file, commits, added, removed, lost, changed, deleted. The figures count lines,
            `changed` is the last date, and a note that was moved is listed under its last path.
        """
        from memkit.graph.tables import DATE, INTEGER, TEXT, findings_frame, from_rows

        figures = dict.fromkeys(["commits", "added", "removed", "lost"], INTEGER)
        frame = from_rows(self._by_note, file=TEXT, **figures, changed=DATE, deleted=bool)
        return findings_frame(frame, self.mask)

    def blame(self) -> pd.DataFrame:
        """List each observation with the commit of its newest line, and with its file and line."""
        from memkit.graph.tables import INTEGER, TEXT, column

        frame, places = super().blame(), self.graph.source.places
        found = [places.by_fact[fact][0] for fact in _facts_in(frame)] if places else []
        frame["file"] = column([place.file for place in found], TEXT)
        frame["line"] = column([place.line for place in found], INTEGER)
        return frame

    def lost(self) -> pd.DataFrame:
        """List each line whose words are gone, with the columns of any history and four more.

        `file`, `line` and `section` say where it stood. `became` is a line much like it that the
        same commit added to the note, so a row with none was deleted and not reworded.
        """
        from memkit.graph.tables import INTEGER, TEXT, column

        frame, losses = super().lost(), self._lost_lines.values()
        frame["file"] = column([loss.file for loss in losses], TEXT)
        frame["line"] = column([loss.line.number for loss in losses], INTEGER)
        frame["section"] = column([loss.line.section for loss in losses], TEXT)
        frame["became"] = column(list(self._became.values()), TEXT)
        return frame

    def restore(self, lost: pd.DataFrame | None = None, into: Graph | None = None) -> Graph:
        """Return a graph with lost lines back, by default all that were not reworded.

        They come first in their notes, since they are the oldest. No note is written.
        """
        if lost is None:
            lost = self.lost().loc[lambda rows: rows["became"].isna()]
        return super().restore(lost, into)

    def _view(self) -> View:
        view = super()._view()
        rows = [
            [*row, f"{changed:%Y-%m-%d}" if changed else "", "deleted" if is_deleted else ""]
            for *row, changed, is_deleted in self._by_note
        ]
        headings = ["note", "commits", "added", "removed", "lost", "changed", ""]
        return View(view.title, [Table(headings, rows, most=_MOST_ROWS), *view.parts], view.mask)

    @property
    def headline(self) -> str:
        parts = [count(len(self.entries), "version"), count(len(self._losses), "lost line")]
        if reworded := sum(map(bool, self._became.values())):
            parts[1] += f" ({reworded:,} reworded)"
        if self._renames:
            parts.append(count(len(self._renames), "moved note"))
        if mass_deletions := sum(entry.mass_deletion for entry in self.entries):
            parts.append(count(mass_deletions, "mass deletion"))
        return f"{self._past.name}: {', '.join(parts)}"

    def _follow(self, progress: bool) -> Blame:
        past, versions = self._past, self._past.versions
        changes = with_progress(
            past.changes(), "Reading versions", show=progress, total=len(versions)
        )
        lines = self._lines = LineBlame(versions, changes)
        self._survey.states = ["ok" if notes else "absent" for notes, _ in lines.sizes]
        self._survey.sizes = [dict(zip(self.nouns, size, strict=True)) for size in lines.sizes]
        graph = past.graph_of(len(versions) - 1)
        places = graph.source.places.by_fact if graph.source.places else {}
        names = {at[0].file: f.name for f, at in places.items() if isinstance(f, EntityFact)}
        lost: dict[Fact, Loss] = {}
        self._lost_lines: dict[Fact, LostLine] = {}
        for loss in lines.lost():
            file, line = lines.path_now(loss.file, loss.version), loss.line
            name = names.get(file) or str(PurePosixPath(file).with_suffix(""))
            fact = ObservationFact(name, line.text)
            lost[fact] = Loss(loss.version, Entity(name, "note", (line.text,)), fact)
            if loss.version in self._listed:
                self._lost_lines[fact] = loss
            self._survey.beside_facts |= {
                "\n".join([*line.above, line.text]),
                f"{line.section}{HEADING_MARK} {line.text}",
            }
        renames = [(old, Rename(new, is_evident=True), index) for old, new, index in lines.moves]
        return Blame(versions, graph, lines.gains(graph), lost, renames, lines.churn)

    @cached_property
    def _losses(self) -> dict[Fact, Loss]:
        return {fact: self._blame.lost[fact] for fact in self._lost_lines}

    @cached_property
    def _became(self) -> dict[Fact, str | None]:
        return {fact: loss.became() for fact, loss in self._lost_lines.items()}

    @cached_property
    def _by_note(self) -> list[tuple[str, int, int, int, int, datetime | None, bool]]:
        lines, versions = self._lines, self._past.versions
        lost = Counter(lines.path_now(at.file, at.version) for at in self._lost_lines.values())
        changes = defaultdict(list)
        for change in reversed(lines.changes):
            if change.version in self._listed:
                changes[lines.path_now(change.file, change.version)].append(change)
        return [
            (
                file,
                len({change.version for change in own}),
                sum(change.added for change in own),
                sum(change.removed for change in own),
                lost[file],
                versions[own[0].version].date,
                file not in lines.notes,
            )
            for file, own in changes.items()
        ]


class CommitRow(NamedTuple):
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

    def heading(self) -> tuple[str, str, str]:
        """Return the commit, the date and the author, as people read them."""
        if self.commit == self.path:
            name = self.subject  # a backup's file name
        else:
            name = self.commit if self.commit.strip(hexdigits) else self.commit[:8]
        return name, f"{self.date:%Y-%m-%d %H:%M}" if self.date else "", self.author or ""


def source_of_versions(
    path: PathLike | Iterable[PathLike] | CallLog,
    rev: str | None = None,
    encoding: str | None = None,
    progress: bool = False,
) -> Past:
    if isinstance(path, CallLog):
        return LoggedPast(path, rev=rev)
    if isinstance(path, str | os.PathLike):
        log = log_of(path, progress)
        return LoggedPast(log, path, rev) if log else _in_git(path, rev, encoding)
    if rev is not None:
        raise UsageError("rev needs one file that git tracks, not a list of backups.")
    paths = list(path)
    for each in paths:
        _require_json(each)
    return Backups(paths, encoding)


def log_of(path: PathLike, progress: bool) -> CallLog | None:
    """A folder with notes at its top is a memory, whatever logs lie among them."""
    return None if any(as_path(path).glob("*.md")) else log_at(path, progress)


def _in_git(path: PathLike, rev: str | None, encoding: str | None) -> Past:
    store = store_at(as_path(path))
    is_notes = store is not None and store.name in ("note", "markdown")
    if rev is None and not is_notes:
        _require_json(path)
    try:
        file = tracked(path)
    except GitError as error:
        if is_notes:
            raise GitError(
                f"{error} Or compare two copies of the notes with memkit.diff."
            ) from None
        # Git may know a file that is gone or empty, so it is asked first.
        raise GitError(f"{_why_no_log(as_path(path))} {error}") from None
    commits = file.commits(rev)
    if any(file.hides_parents(each.commit) for each in commits):
        warnings.warn(
            f"{shown(file.path)} is in a shallow clone. Its oldest commits are credited with all "
            "that came before them, and earlier losses are missing. Run `git fetch --unshallow`.",
            MemkitWarning,
            stacklevel=4,
        )
    return past_in_git(file, commits, encoding, with_working_file=not rev)


def _why_no_log(path: Path) -> str:
    if not path.exists():
        return "There is no such file or log."
    takes = "history takes a file or notes that git tracks, a log of calls, or a list of backups."
    if path.is_file() and not path.stat().st_size:
        return f"{takes} This file is empty, so as a log it has no calls."
    return f"{takes} No calls were found here: if it is a log, load_calls(path).notes says why."


def _require_json(path: PathLike) -> None:
    if store := store_at(as_path(path)):
        raise UsageError(
            f"{shown(path)} is {store.phrase}, and history takes JSON, logs or notes in git. "
            "Compare two copies of it with memkit.diff, or date its lines with memkit.timeline."
        )


class _VersionCounter:
    """Notes what a history shows of each version, as the versions pass on their way to `blame`."""

    def __init__(self) -> None:
        self.states: list[str] = []
        self.sizes: list[dict[str, int]] = []
        #: Any of these texts may label a secret that recurs in a fact.
        self.beside_facts: set[str] = set()
        self._costs: dict[object, int] = {}

    def take(self, snapshot: Snapshot) -> Snapshot:
        graph, state = snapshot
        self.states.append(state)
        self.sizes.append({} if graph is None else self._sizes(graph))
        if graph is not None:
            extras = (to_json(record.extra) for record in graph.records() if record.extra)
            self.beside_facts.update(extras, graph.other_text(), graph.type_counts)
        return snapshot

    def _sizes(self, graph: Graph) -> dict[str, int]:
        return {
            "entities": len(graph.entity_records),
            "observations": graph.observation_count,
            "relations": len(graph.relation_records),
            "tokens": self._tokens(graph),
        }

    def _tokens(self, graph: Graph) -> int:
        """Return `graph.tokens`. Versions share most records, so each is counted only once."""
        lists = bool(graph.entity_records) + bool(graph.relation_records)
        records = sum(map(self._cost, graph.records()))
        return (_EMPTY_REPLY + lists * _OPENED_LIST + records + 50) // 100

    def _cost(self, record: Entity | Relation) -> int:
        key = record.content()[:3]
        if key not in self._costs:
            self._costs[key] = hundredths(as_item_of_reply(to_json(record.to_dict(), indent=True)))
        return self._costs[key]


def _row(entry: CommitRow, kinds: Iterable[str]) -> list[object]:
    alarms = ["mass deletion"] if entry.mass_deletion else []
    if entry.state != "ok":
        alarms.append(entry.state)
    return [
        *entry.heading(),
        entry.subject if entry.mainline else f"(branch) {entry.subject}",
        *(_with_changes(*(getattr(entry, kind + end) for end in _FIGURES)) for kind in kinds),
        Badge(", ".join(alarms), "bad") if alarms else "",
    ]


def _with_changes(total: int | None, added: int | None, removed: int | None) -> str:
    if total is None:
        return ""
    changes = [f"{sign}{number:,}" for sign, number in (("+", added), ("-", removed)) if number]
    return f"{total:,} ({' '.join(changes)})" if changes else f"{total:,}"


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


def _restored(graph: Graph, facts: Sequence[Fact], lost: Mapping[Fact, Loss]) -> Graph:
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
