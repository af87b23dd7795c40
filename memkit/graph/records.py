"""The records of a memory file, and the facts that they state.

A *fact* is a name, an observation or a relation, without its fields or its place in a file. A
*record* is what the file stores. Its `extra` has the fields that the reference format lacks, and
nothing may change it once it is set. Its `keys` are its keys as a server would find them, where
that is not the usual order followed by the extra fields; older releases repeat that order.
"""

import datetime
import math
import re
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from memkit.errors import FormatError
from memkit.text.jsontext import comparable, to_json
from memkit.text.masking import Rewrite, rewritten_data


class EntityFact(NamedTuple):
    """An entity has this name."""

    name: str

    @property
    def kind(self) -> str:
        return "entity"

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name,)

    def renamed(self, new_names: Mapping[str, str]) -> "EntityFact":
        return EntityFact(new_names.get(self.name, self.name))


class ObservationFact(NamedTuple):
    """An entity has this observation."""

    entity: str
    text: str

    @property
    def kind(self) -> str:
        return "observation"

    @property
    def names(self) -> tuple[str, ...]:
        return (self.entity,)

    def renamed(self, new_names: Mapping[str, str]) -> "ObservationFact":
        return ObservationFact(new_names.get(self.entity, self.entity), self.text)


class RelationFact(NamedTuple):
    """A relation of this type leads from one name to another."""

    source: str
    target: str
    relation_type: str

    @property
    def kind(self) -> str:
        return "relation"

    @property
    def names(self) -> tuple[str, ...]:
        return self.source, self.target

    def renamed(self, new_names: Mapping[str, str]) -> "RelationFact":
        source, target = (new_names.get(name, name) for name in self.names)
        return RelationFact(source, target, self.relation_type)


Fact = EntityFact | ObservationFact | RelationFact
KINDS = ("entity", "observation", "relation")


class Claim(NamedTuple):
    """That a fact holds or, with a key, that one of its fields has this value in JSON."""

    fact: Fact
    key: str | None = None
    value: str = ""


def tally_by_kind(facts: Iterable[Fact]) -> Counter[str]:
    """Count the facts of each kind that occurs, in the order of `KINDS`."""
    counts = Counter(fact.kind for fact in facts)
    return Counter({kind: counts[kind] for kind in KINDS if counts[kind]})


def last_copies(lines: Sequence[str]) -> list[str]:
    """Each line once, where it was last said.

    >>> last_copies(["Open", "Done", "Open"])
    ['Done', 'Open']
    """
    return list(dict.fromkeys(reversed(lines)))[::-1]


def keeps_order(earlier: Sequence[str], later: Sequence[str]) -> bool:
    """Tell whether the lines that both have were last said in the same order.

    >>> keeps_order(["Open", "Done"], ["Open", "Late", "Done"])
    True
    >>> keeps_order(["Open", "Done"], ["Open", "Done", "Open"])
    False
    """
    shared = set(earlier) & set(later)
    one, other = ([line for line in lines if line in shared] for lines in (earlier, later))
    return last_copies(one) == last_copies(other)


Json = dict[str, Any]

ENTITY_KEYS = ("type", "name", "entityType", "observations")
RELATION_KEYS = ("type", "from", "to", "relationType")

# Servers need observations to be strings, so what else an observation carried lives in this
# extra field of its entity: a list of {"text": ..., other keys}, matched by text.
DETAILS = "observationDetails"
# Where joined records disagree, the first wins and the others' values go into this extra field.
MERGED_FROM = "mergedFrom"


# msgspec decodes lines straight into the records. Our own fields get names that start with a
# control character, so that a file's `line` field, say, cannot land in them.
OWN_FIELD_MARK = "\x7f"
_WIRE_NAMES = {
    "entity_type": "entityType",
    "source": "from",
    "target": "to",
    "relation_type": "relationType",
    **{field: OWN_FIELD_MARK + field for field in ("line", "extra", "keys")},
}


class _WireStruct(Struct, frozen=True, gc=False, omit_defaults=True, rename=_WIRE_NAMES):
    pass


class Entity(_WireStruct, frozen=True, tag="entity"):
    name: str
    entity_type: str
    observations: tuple[str, ...]
    line: int | None = None
    extra: Json | None = None
    keys: tuple[str, ...] | None = None

    def to_dict(self) -> Json:
        return {
            "name": self.name,
            "entityType": self.entity_type,
            "observations": list(self.observations),
        }

    def content(self) -> tuple[object, ...]:
        return self.name, self.entity_type, self.observations, comparable(self.extra or None)

    def own_extra(self) -> Json:
        """The extra fields that describe the entity and not its observations."""
        if self.extra and _are_details(self.extra.get(DETAILS)):
            return {key: value for key, value in self.extra.items() if key != DETAILS}
        return self.extra or {}

    def fields(self) -> Json:
        """The entity's type, if it has one, and its own extra fields."""
        return ({"entityType": self.entity_type} if self.entity_type else {}) | self.own_extra()

    def details(self) -> list[Json]:
        """The extra fields of each observation."""
        return self._matched_details()[0]

    def orphan_details(self) -> list[tuple[str, Json]]:
        """The details that match no observation, such as one that a server has deleted."""
        return self._matched_details()[1]

    def with_observations(
        self,
        observations: Iterable[tuple[str, Json]],
        orphans: Iterable[tuple[str, Json]] | None = None,
    ) -> "Entity":
        """Replace the observations, each given with its extra fields. By default, orphans stay."""
        pairs = list(observations)
        described = {text for text, fields in pairs if fields}
        details = [{"text": text, **fields} for text, fields in pairs if text in described]
        written = set(map(to_json, details))
        for text, fields in self.orphan_details() if orphans is None else orphans:
            orphan = {"text": text, **fields}
            if to_json(orphan) not in written:
                written.add(to_json(orphan))
                details.append(orphan)
        extra = self.own_extra()
        if details:
            extra = _with_room_for_details(extra) | {DETAILS: details}
        return replace(self, observations=tuple(text for text, _ in pairs), extra=extra or None)

    def described_observations(self) -> list[tuple[str, Json]]:
        return list(zip(self.observations, self.details(), strict=True))

    def _matched_details(self) -> tuple[list[Json], list[tuple[str, Json]]]:
        """Give each observation the next detail with its text, and list those left over."""
        by_text: defaultdict[str, deque[Json]] = defaultdict(deque)
        if self.extra and _are_details(self.extra.get(DETAILS)):
            for detail in self.extra[DETAILS]:
                by_text[detail["text"]].append({k: v for k, v in detail.items() if k != "text"})
        matched = [by_text[t].popleft() if by_text.get(t) else {} for t in self.observations]
        return matched, [(text, fields) for text, rest in by_text.items() for fields in rest]


class Relation(_WireStruct, frozen=True, tag="relation"):
    source: str
    target: str
    relation_type: str
    line: int | None = None
    extra: Json | None = None
    keys: tuple[str, ...] | None = None

    def to_dict(self) -> Json:
        return {"from": self.source, "to": self.target, "relationType": self.relation_type}

    def triple(self) -> RelationFact:
        return RelationFact(self.source, self.target, self.relation_type)

    def content(self) -> tuple[object, ...]:
        return *self.triple(), comparable(self.extra or None)


Record = TypeVar("Record", Entity, Relation)


class Foreign(NamedTuple):
    """A record that is neither an entity nor a relation, such as another server's marker."""

    line: int | None
    fields: Json


class Note(NamedTuple):
    """Something that reading interpreted or could not read, or that an edit has to report."""

    line: int | None
    code: str
    message: str
    text: str = ""

    @property
    def unread(self) -> bool:
        """Nothing of the text is in the graph."""
        return self.code in {
            "damaged",
            "unusable-record",
            "ambiguous",
            "comment",
            "conflict-marker",
        }

    @property
    def harmless(self) -> bool:
        """Every release reads the line, and writing the file again would not change it."""
        return self.code in {"foreign-record", "ambiguous-id"} or self.from_edit

    @property
    def from_edit(self) -> bool:
        """It is about what `combine` or `redact` did, and not about the file."""
        return self.code in {"merge-conflict", "redacted"}

    @property
    def partly_read(self) -> bool:
        """The record is in the graph, but part of its text is not."""
        codes = {"repeated-key", "loose-syntax", "dropped-value", "bad-bytes"}
        return self.code in codes or (self.code == "left-out" and bool(self.text))


def unusual_order(fields: Json, expected: tuple[str, ...]) -> tuple[str, ...] | None:
    """The value for `keys` of a record that was stored with these fields."""
    keys = tuple(fields)
    return keys if keys != expected and set(keys) == set(expected) else None


def as_stored(record: Entity | Relation) -> Json:
    """Every field of the record, in the order that its file had."""
    kind = "entity" if isinstance(record, Entity) else "relation"
    fields = {"type": kind, **record.to_dict()}
    if record.extra:
        fields |= record.extra
    if record.keys:
        return {key: fields[key] for key in record.keys if key in fields} | fields
    return fields


def _are_details(value: object) -> bool:
    return isinstance(value, list) and all(
        isinstance(item, dict) and isinstance(item.get("text"), str) for item in value
    )


def _with_room_for_details(extra: Json) -> Json:
    """Move aside an unrelated field that happens to have our name."""
    return {f"extra.{key}" if key == DETAILS else key: value for key, value in extra.items()}


Part = Entity | Relation | Foreign | Note
_BARE_VALUE = re.compile(r"(?:(?i:value): )?(\S+)")


def named_values(part: Part) -> list[str]:
    """Put a name, such as "Staging password", before each of its lines that is only a value."""
    if not isinstance(part, Entity):
        return []
    values = filter(None, map(_BARE_VALUE.fullmatch, part.observations))
    return [f"{part.name}: {value[1]}" for value in values]


def texts_in(part: Part) -> list[tuple[str, str]]:
    """List each text of a record or note, with the key of its extra field, or "" if none."""
    texts = []

    def collect(text: str, key: str) -> str:
        texts.append((text, key))
        return text

    rewritten(part, collect)
    return texts


def rewritten(part: Part, rewrite: Rewrite) -> Any:
    """Return the same record or note, with each text and each extra field's key rewritten."""

    def text(value: str, key: str = "") -> str:
        is_own_key = not key and value in ("type", MERGED_FROM)
        return value if is_own_key else rewrite(value, key)

    def fields(value: Any) -> Any:
        return rewritten_data(value, text)

    if isinstance(part, Foreign):
        return part._replace(fields=fields(part.fields))
    if isinstance(part, Note):
        message = part.message if part.unread else rewrite(part.message, "")
        return part._replace(message=message, text=rewrite(part.text, ""))
    if isinstance(part, Relation):
        source, target, kind = (rewrite(value, "") for value in part.triple())
        return Relation(source, target, kind, part.line, fields(part.extra))
    name, kind = rewrite(part.name, ""), rewrite(part.entity_type, "")
    entity = Entity(name, kind, (), part.line, fields(part.own_extra()) or None)
    return entity.with_observations(
        [(rewrite(t, ""), fields(details)) for t, details in part.described_observations()],
        orphans=[(rewrite(t, ""), fields(details)) for t, details in part.orphan_details()],
    )


_PREFIX = "extra."


def label_for(key: str, taken: Collection[str]) -> str:
    """Prefix a key that memkit uses itself: a relation's own `source` becomes `extra.source`."""
    return _PREFIX + key if key in taken or key.startswith(_PREFIX) else key


def fields_from(labelled: Mapping[Any, Any], reserved: Collection[str], place: str) -> Json:
    """Turn columns or attributes into extra fields. This is the reverse of `label_for`."""

    def key_of(label: str) -> str:
        """With both `role` and `extra.role`, the prefix has to stay for both to be kept."""
        key = label.removeprefix(_PREFIX)
        return label if key in labelled else key

    fields = {
        key_of(str(label)): json_value(value, f"{place}, {label!r}")
        for label, value in labelled.items()
    }
    for key in reserved:
        if key in fields:
            raise FormatError(f"{place}: the file format itself uses the field {key!r}. Rename it.")
    return fields


def json_value(value: Any, place: str) -> Any:
    """A copy of `value` made of JSON's types only."""
    if isinstance(value, datetime.date):
        return value.isoformat()
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): json_value(item, place) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [json_value(item, place) for item in value]
    if isinstance(value, str):
        return str.__str__(value)
    finite = isinstance(value, float) and math.isfinite(value)
    if value is None or isinstance(value, int) or finite:
        return value
    raise FormatError(f"{place}: JSON cannot hold {value!r}. Use text, a number, a list or a dict.")
