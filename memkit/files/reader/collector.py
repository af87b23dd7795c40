"""Collecting records and notes, and resolving what depends on the whole file."""

from collections import Counter, defaultdict
from typing import NamedTuple

from msgspec.structs import replace

from memkit.errors import FormatError
from memkit.files.reader.field_names import ID_KEYS
from memkit.files.reader.mem0 import Mem0Export
from memkit.files.reader.neo4j import Neo4jExport
from memkit.graph.graph import Graph
from memkit.graph.records import Entity, Foreign, Json, Note, Relation
from memkit.graph.source import Source
from memkit.text.wording import quoted


class ObservationRow(NamedTuple):
    name: str
    entity_type: str | None
    observations: list[tuple[str, Json]]
    line: int | None


class Collector:
    def __init__(self) -> None:
        self.entities: list[Entity] = []
        self.relations: list[Relation] = []
        self.foreign: list[Foreign] = []
        self.rows: list[ObservationRow] = []
        self.notes: list[Note] = []
        self.neo4j, self.mem0 = Neo4jExport(), Mem0Export()
        #: The key under which entities nest their relations, if they do.
        self.nesting_key: str | None = None
        self.replies = 0
        self._remarks: dict[tuple[str, str], Note] = {}
        self._times: Counter[tuple[str, str]] = Counter()

    def remark(self, line: int | None, code: str, message: str, text: str = "") -> None:
        """Note something at its first occurrence, and after that only count it."""
        self._remarks.setdefault((code, message), Note(line, code, message, text))
        self._times[code, message] += 1

    def take_foreign(self) -> list[Foreign]:
        """Remove the foreign records and the remarks on them, so that they can be read again."""
        for key in [key for key in self._remarks if key[0] == "foreign-record"]:
            del self._remarks[key], self._times[key]
        taken, self.foreign = self.foreign, []
        return taken

    def finish(self) -> Graph:
        if self.replies > 1:
            raise FormatError(
                f"It is ambiguous: it contains {self.replies} tool replies, each with a graph. "
                "Keep only the one you mean."
            )
        store, exported = self._add_exports()
        if self.rows:
            self._join_rows()
        if self.nesting_key:
            self._drop_empty_nests(self.nesting_key)
        self._resolve_ids()
        # These ends are names already, even where a name looks like an id.
        self.relations += exported
        remarks = [
            note._replace(message=f"{note.message} ({self._times[key]:,} times)")
            if self._times[key] > 1
            else note
            for key, note in self._remarks.items()
        ]
        notes = sorted(self.notes + remarks, key=lambda note: note.line or 0)
        parts = tuple(self.entities), tuple(self.relations), tuple(self.foreign), tuple(notes)
        return Graph(*parts, Source(store=store))

    def _add_exports(self) -> tuple[str | None, list[Relation]]:
        """Add the entities of other stores. Return the store that the file is, and its relations.

        A memory file into which somebody pasted a part of an export is still a memory file.
        """
        is_memory_file = bool(self.entities or self.relations or self.rows)
        store, relations = None, []
        exports = {"a Neo4j export": self.neo4j.records(), "a mem0 export": self.mem0.records()}
        for phrase, (entities, more, notes) in exports.items():
            self.entities += entities
            relations += more
            self.notes += notes
            if notes and not is_memory_file:
                store = phrase
        return store, relations

    def _join_rows(self) -> None:
        owners: dict[tuple[str, str | None], int] = {}
        for index, entity in enumerate(self.entities):
            owners.setdefault((entity.name, entity.entity_type), index)
            owners.setdefault((entity.name, None), index)
        additions: defaultdict[int, list[tuple[str, Json]]] = defaultdict(list)
        for row in self.rows:
            if (row.name, row.entity_type) not in owners:
                owners[row.name, row.entity_type] = len(self.entities)
                owners.setdefault((row.name, None), len(self.entities))
                self.entities.append(Entity(row.name, row.entity_type or "", (), row.line))
            additions[owners[row.name, row.entity_type]] += row.observations
        for index, added in additions.items():
            entity = self.entities[index]
            self.entities[index] = entity.with_observations(entity.described_observations() + added)
        self.entities.sort(key=lambda entity: entity.line or 0)

    def _drop_empty_nests(self, key: str) -> None:
        for index, entity in enumerate(self.entities):
            if entity.extra and entity.extra.get(key) == []:
                extra = {other: value for other, value in entity.extra.items() if other != key}
                self.entities[index] = replace(entity, extra=extra or None)

    def _resolve_ids(self) -> None:
        """Replace entity ids at the ends of relations by the entities' names."""
        owners = defaultdict(set)
        for name, extra in [(e.name, e.extra) for e in self.entities if e.extra]:
            for key in ID_KEYS:
                if isinstance(extra.get(key), str | int):
                    owners[str(extra[key])].add(name)
        if not owners:
            return
        names = {entity.name for entity in self.entities}
        ends = {end for relation in self.relations for end in (relation.source, relation.target)}
        if not (ends - names) & owners.keys():
            return

        def name_of(end: str, line: int | None) -> str:
            candidates = sorted(owners.get(end, set()) | ({end} & names))
            if len(candidates) > 1:
                message = (
                    f"Relations here hold ids, and {quoted(end)} could mean "
                    f"{quoted(candidates[0])} or {quoted(candidates[1])}; left as it is written."
                )
                self.notes.append(Note(line, "ambiguous-id", message))
                return end
            return candidates[0] if candidates else end

        for index, old in enumerate(self.relations):
            source, target = name_of(old.source, old.line), name_of(old.target, old.line)
            if (source, target) != (old.source, old.target):
                self.relations[index] = replace(old, source=source, target=target)
                self.remark(old.line, "id-endpoints", "Relations hold ids; read as the names.")
