"""The memory during a replay.

A `Graph` is immutable, so a write copies it, and many writes would take quadratic time. Here a call
runs on the part of the memory that it names, and only that part is put back.
"""

import itertools
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import Any, Generic

from memkit.calls.logged_call import items_in
from memkit.graph.graph import Graph
from memkit.graph.records import Entity, Fact, ObservationFact, Record, Relation, RelationFact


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
