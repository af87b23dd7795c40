"""One version in a history: its figures, and how they read in a table."""

from datetime import datetime
from typing import NamedTuple

from memkit.files.git import versions


class Entry(NamedTuple):
    """One row of `History.commits`. A version that cannot be read has no figures."""

    commit: str
    date: datetime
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


def summarise(entry: Entry) -> Summary:
    alarms = ["mass deletion"] if entry.mass_deletion else []
    alarms += [] if entry.state == "ok" else [entry.state]
    return Summary(
        _short_name(entry),
        f"{entry.date:%Y-%m-%d %H:%M}",
        entry.author or "",
        entry.subject,
        _with_changes(entry.entities, entry.entities_added, entry.entities_removed),
        _with_changes(entry.observations, entry.observations_added, entry.observations_removed),
        _with_changes(entry.relations, entry.relations_added, entry.relations_removed),
        ", ".join(alarms),
    )


def _with_changes(total: int | None, added: int | None, removed: int | None) -> str:
    changes = [f"{sign}{number:,}" for sign, number in (("+", added), ("-", removed)) if number]
    return "" if total is None else f"{total:,} ({' '.join(changes)})" if changes else f"{total:,}"


def _short_name(entry: Entry) -> str:
    if entry.commit == entry.path:
        return entry.subject
    return entry.commit if entry.commit == versions.UNCOMMITTED else entry.commit[:8]
