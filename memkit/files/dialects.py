"""From JSON objects to entities and relations, whatever their keys are called.

`read_record` reads one object into a `GraphBuilder`. That gathers the records and notes, and at the
end resolves what depends on the whole file, such as relations that use ids.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Collection
from typing import Any, NamedTuple

from msgspec.structs import replace

from memkit.errors import AmbiguityError, FormatError
from memkit.files.field_names import ID_KEYS, NESTING_KEYS, has, key_for, kind_of, tag_of
from memkit.graph.graph import Graph
from memkit.graph.records import (
    ENTITY_KEYS,
    RELATION_KEYS,
    Entity,
    Foreign,
    Json,
    Note,
    Relation,
    json_value,
    unusual_order,
)
from memkit.text.jsontext import to_json
from memkit.text.wording import quoted


class _ObservationRow(NamedTuple):
    name: str
    entity_type: str | None
    observations: list[tuple[str, Json]]
    line: int | None


class GraphBuilder:
    """Gathers records and notes, and resolves what depends on the whole input."""

    def __init__(self) -> None:
        self.entities: list[Entity] = []
        self.relations: list[Relation] = []
        #: Relations whose ends are names already, even where a name looks like an id.
        self.named_relations: list[Relation] = []
        self.foreign: list[Foreign] = []
        self.rows: list[_ObservationRow] = []
        self.notes: list[Note] = []
        #: The key under which entities nest their relations, if they do.
        self.nesting_key: str | None = None
        self.replies = 0
        self._remarks: dict[tuple[str, str], Note] = {}
        self._times: Counter[tuple[str, str]] = Counter()

    def remark(self, line: int | None, code: str, message: str, text: str = "") -> None:
        """Note something at its first occurrence, and after that only count it."""
        self._remarks.setdefault((code, message), Note(line, code, message, text))
        self._times[code, message] += 1

    def finish(self) -> Graph:
        if self.replies > 1:
            raise FormatError(
                f"It is ambiguous: it contains {self.replies} tool replies, each with a graph. "
                "Keep only the one you mean."
            )
        if self.rows:
            self._join_rows()
        if self.nesting_key:
            self._drop_empty_nests(self.nesting_key)
        self._resolve_ids()
        self.relations += self.named_relations
        remarks = [
            note._replace(message=f"{note.message} ({self._times[key]:,} times)")
            if self._times[key] > 1
            else note
            for key, note in self._remarks.items()
        ]
        notes = sorted(self.notes + remarks, key=lambda note: note.line or 0)
        parts = tuple(self.entities), tuple(self.relations), tuple(self.foreign), tuple(notes)
        return Graph(*parts)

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


def read_record(
    into: GraphBuilder,
    value: Any,
    line: int | None,
    listed_as: str | None = None,
    text: str | None = None,
) -> None:
    """`listed_as` is the kind that a document's section gave it; `text` is its own source."""
    line = getattr(value, "line", line)
    try:
        if not isinstance(value, dict) or listed_as == "unusable":
            raise _Unusable("Not an entity or a relation.")
        _Record(into, value, line, text).read(listed_as)
    except _Unusable as reason:
        into.notes.append(Note(line, "unusable-record", str(reason), text or to_json(value)))
    except AmbiguityError as doubt:
        into.notes.append(Note(line, "ambiguous", str(doubt), text or to_json(value)))


def as_extra(fields: Json, reserved: Collection[str]) -> Json:
    """Make fields fit to be extra ones: a key that the format uses gets a prefix.

    >>> as_extra({"type": "much", "since": 1993}, reserved=["type"])
    {'extra.type': 'much', 'since': 1993}
    """
    return {f"extra.{key}" if key in reserved else key: value for key, value in fields.items()}


class _Unusable(Exception):
    """The record lacks something that cannot be guessed."""


class _Record:
    """Fields are taken out of `_rest` as they are understood; what remains is extra."""

    def __init__(
        self, into: GraphBuilder, fields: Json, line: int | None, text: str | None
    ) -> None:
        self._into = into
        self._fields = fields
        self._rest = dict(fields)
        self._line = line
        self._text = text

    def read(self, listed_as: str | None) -> None:
        kind = self._take_kind(listed_as)
        if kind == "entity":
            self._read_entity()
        elif kind == "relation":
            self._into.relations.append(self._relation())
        elif kind == "observation":
            self._read_observations()
        else:
            self._into.foreign.append(Foreign(self._line, json_value(self._fields, "")))
            self._remark("foreign-record", "Neither an entity nor a relation; kept as it is.")

    def _take_kind(self, listed_as: str | None) -> str | None:
        if listed_as == "foreign":
            return None
        tag = tag_of(self._fields)
        if tag is None or (listed_as and (tag[1] != listed_as or self._is_own_type(tag[0]))):
            kind = listed_as or kind_of(self._fields)
            if kind and not listed_as:
                self._remark("untagged", "The record does not say it is an entity or a relation.")
            return kind
        key, kind = tag
        if (key, self._rest.pop(key)) != ("type", kind):
            self._remark("renamed-key", f'Read {key!r}: {self._fields[key]!r} as "type": "{kind}".')
        self._unwrap_fields()
        return kind

    def _unwrap_fields(self) -> None:
        """A tagged record may nest its fields one level down, under a key such as "data"."""
        wrappers = [
            k for k, v in self._rest.items() if isinstance(v, dict) and has(v, "name", "from")
        ]
        if len(wrappers) != 1 or has(self._rest, "name", "from", "entityname"):
            return
        inner = self._rest[wrappers[0]]
        if not inner.keys() & self._rest.keys() and not has(
            self._rest, "entitytype", "relationtype"
        ):
            self._remark("renamed-key", f"Read the fields inside {quoted(wrappers[0])}.")
            self._rest = inner | {k: v for k, v in self._rest.items() if k != wrappers[0]}

    def _is_own_type(self, key: str) -> bool:
        """In the Neo4j shape, `"type": "Node"` is an entity's type and not a tag."""
        said = self._fields[key] in ("entity", "relation")
        return not said and not has(self._fields, "entitytype", "relationtype")

    def _read_entity(self) -> None:
        name = self._required("name")
        entity_type = self._optional("entityType")
        observations = self._observations(self._take_observations())
        nested = self._nested_relations(name)
        entity = Entity(name, entity_type, (), self._line, *self._extra_and_keys(ENTITY_KEYS))
        if any(fields for _, fields in observations):
            entity = entity.with_observations(observations)
        else:
            entity = replace(entity, observations=tuple(text for text, _ in observations))
        self._into.entities.append(entity)
        self._into.relations += nested

    def _relation(self) -> Relation:
        ends = self._required("from"), self._required("to")
        relation_type = self._optional("relationType")
        return Relation(*ends, relation_type, self._line, *self._extra_and_keys(RELATION_KEYS))

    def _read_observations(self) -> None:
        name = self._required("owner")
        entity_type = self._take("entityType") if has(self._rest, "entitytype") else None
        key = key_for("observations", self._rest, self._line) or key_for("text", self._rest)
        if key is None or not isinstance(entity_type, str | None):
            raise _Unusable("An observation needs an entity's name and a text.")
        value = self._rest.pop(key)
        shared = json_value({k: v for k, v in self._rest.items() if k != "text"}, "")
        if "text" in self._rest:
            shared["extra.text"] = json_value(self._rest["text"], "")
        pairs = self._observations(value if isinstance(value, list) else [value])
        described = [(text, shared | fields) for text, fields in pairs]
        self._into.rows.append(_ObservationRow(name, entity_type, described, self._line))
        self._remark("observation-row", "Observations on rows of their own joined their entity.")

    def _take_observations(self) -> Any:
        """MemoryMesh calls these "metadata", which elsewhere is an object of other fields."""
        if not key_for("observations", self._rest, self._line) and _is_list_of_texts(
            self._rest.get("metadata")
        ):
            self._remark("renamed-key", 'Read "metadata" as "observations".')
            return self._rest.pop("metadata")
        return self._take("observations")

    def _observations(self, value: Any) -> list[tuple[str, Json]]:
        if value is None:
            self._report("missing-field", 'No "observations"; read as none.')
            return []
        if isinstance(value, str) and _is_list_of_texts(decoded := _decoded(value)):
            self._report("wrong-type", '"observations" is a list written as text; read as a list.')
            value = decoded
        if not isinstance(value, list):
            self._report("wrong-type", '"observations" is not a list; read as one observation.')
            value = [value]
        if None in value:
            self._report("dropped-value", "An observation is null; it was left out.")
        return [self._observation(item) for item in value if item is not None]

    def _observation(self, item: Any) -> tuple[str, Json]:
        if isinstance(item, str):
            return item, {}
        key = key_for("text", item, self._line) if isinstance(item, dict) else None
        if key is not None and isinstance(item[key], str):
            self._remark("observation-object", "Observations are objects; other keys are columns.")
            return item[key], json_value({k: v for k, v in item.items() if k != key}, "")
        self._report("wrong-type", "An observation is not text; read as its JSON.")
        return to_json(item), {}

    def _nested_relations(self, owner: str) -> list[Relation]:
        key = next((key for key in NESTING_KEYS if key in self._rest), NESTING_KEYS[0])
        items = self._rest.get(key)
        if not items or not isinstance(items, list):
            return []
        if not all(isinstance(item, dict) and key_for("to", item, self._line) for item in items):
            return []
        relations = []
        for item in items:
            fields = item if key_for("from", item, self._line) else {"from": owner, **item}
            nested = _Record(self._into, fields, getattr(item, "line", self._line), self._text)
            nested._take_kind("relation")
            try:
                relations.append(nested._relation())
            except _Unusable:
                return []
        del self._rest[key]
        self._into.nesting_key = key
        self._remark("nested-relations", "Relations inside an entity were read as starting at it.")
        return relations

    def _take(self, field: str) -> Any:
        key = key_for(field, self._rest, self._line)
        if key is None:
            return None
        if key != field and field != "owner":
            self._remark("renamed-key", f"Read {quoted(key)} as {quoted(field)}.")
        return self._rest.pop(key)

    def _required(self, field: str) -> str:
        value = self._take(field)
        if isinstance(value, str):
            return value
        label = "entityName" if field == "owner" else field
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise _Unusable(f'The record has no "{label}" that is text.')
        self._report("wrong-type", f'"{label}" is a number; read as text.')
        return to_json(value)

    def _optional(self, field: str) -> str:
        value = self._take(field)
        if isinstance(value, str):
            return value
        if value is None:
            self._report("missing-field", f'No "{field}"; read as empty.')
            return ""
        self._report("wrong-type", f'"{field}" is not text; read as its JSON.')
        return to_json(value)

    def _extra_and_keys(self, usual: tuple[str, ...]) -> tuple[Json | None, tuple[str, ...] | None]:
        extra = as_extra(json_value(self._rest, ""), usual)
        return extra or None, unusual_order(self._fields, (*usual, *extra))

    def _report(self, code: str, message: str) -> None:
        """Note a fault of this one record, with its text."""
        note = Note(self._line, code, message, self._text or to_json(self._fields))
        if self._into.notes[-1:] != [note]:
            self._into.notes.append(note)

    def _remark(self, code: str, message: str) -> None:
        """Note something that the whole file is likely to do. It is noted only once."""
        self._into.remark(self._line, code, message, self._text or to_json(self._fields))


def _is_list_of_texts(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _decoded(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None
