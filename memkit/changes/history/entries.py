"""One version in a history: its figures, and how they read in a table."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from string import hexdigits
from typing import NamedTuple

from memkit.changes.history.fact_tracker import FactTracker
from memkit.files.git.versions import (
    Version,
    contents_and_state,
)
from memkit.graph.graph import Graph
from memkit.graph.records import Entity, Relation
from memkit.text.jsontext import as_item_of_reply, to_json
from memkit.text.tokens import hundredths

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
