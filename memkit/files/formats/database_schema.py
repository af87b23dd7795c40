"""Which tables have the entities, the observations and the relations, and in which columns.

Columns are known by the JSON reader's field names, and by declared foreign keys. Where several
tables have the columns, the table's name decides. If it cannot, the database is refused. Where a
record is spread over further tables, or packed as JSON, a view makes one table of it.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice, permutations, product
from typing import Any, NamedTuple

import msgspec

from memkit.errors import FormatError
from memkit.files.field_names import FIELDS, ID_KEYS, Tiers, plain
from memkit.text.jsontext import to_json
from memkit.text.wording import quoted, quoted_listing

_SAMPLE_ROWS = 1000


def _words(tiers: Tiers) -> set[str]:
    return {word for tier in tiers for word in tier}


_NAMES = (*FIELDS["name"][:2], ("canonicalname", "displayname", "title"))
# Tables use these words too, which in a JSON record would be too weak a sign.
_COLUMNS: dict[str, Tiers] = FIELDS | {
    "name": (*_NAMES, ("entity",), ("label", "key"), ("id",)),
    "from": (*FIELDS["from"], ("src",)),
    "to": (*FIELDS["to"], ("dst", "dest")),
    "entityType": (
        *FIELDS["entityType"],
        ("notetype", "memorytype"),
        ("entitytypeid", "nodetypeid", "typeid"),
    ),
    "relationType": (*FIELDS["relationType"], ("kind",), ("relationtypeid", "typeid")),
    "text": (*FIELDS["text"], ("body", "observationtext")),
    "description": (("description",), ("summary",)),
    "owner": (*FIELDS["owner"], ("node",)),
}
_TYPE_WORDS = _words(_COLUMNS["entityType"] + _COLUMNS["relationType"])
# A column that refers to an entity may end in any of these, as `from_entity_id` does.
_REFERENCE_ENDING = re.compile(r"(?<=.)(?:entity|node|memory)?(?:id|uuid|name|key)?$")
_OPPOSITE_ENDS = (("from", "to"), ("source", "target"), ("subject", "object"), ("src", "d"))
# A database may hold several graphs, which a column such as these keeps apart.
SURE_SCOPE = re.compile(
    "(?:project|namespace|workspace|graph|collection|tenant|user|owner|account|team|org"
    "|organi[sz]ation)(?:id|name|key)?"
)
SCOPE = re.compile(
    f"{SURE_SCOPE.pattern}|(?:scope|context|domain|group|agent|session|thread)(?:id|name)?"
)
_TABLE_NAMES = {
    "entity": {"entity", "node", *_words(FIELDS["entities"])},
    "observation": {"memories", *_words(FIELDS["observations"])},
    "relation": {"relation", "relationship", "edge", *_words(FIELDS["relations"])},
}
_EXACT_NAMES = {"entity": "entities", "observation": "observations", "relation": "relations"}
_PACKED_COLUMN = re.compile("(?:properties|attributes|metadata|data)(?:json)?")
_RETIRED_WORD = re.compile("archive[ds]?|deleted|history|backups?|versions?|old")


@dataclass(frozen=True, eq=False)
class SqlTable:
    """A table, as every engine describes it."""

    name: str
    columns: Sequence[str]
    #: The table and the column that each declared foreign key refers to.
    references: Mapping[str, tuple[str, str]]
    #: The number of rows, or None if they cannot be read.
    size: int | None
    #: Gives the rows in the order in which they are stored.
    rows: Callable[[], Iterable[Sequence[Any]]]
    #: The names of the other tables that were joined into this one.
    parts: tuple[str, ...] = ()
    #: The columns in which the database takes "Pia" and "pia" for the same value.
    caseless: Collection[str] = ()

    def position(self, column: str) -> int:
        """SQL ignores the case of names."""
        return [each.lower() for each in self.columns].index(column.lower())

    def sample(self, column: str) -> list[Any]:
        at = self.position(column)
        return [row[at] for row in islice(self.rows(), _SAMPLE_ROWS)]

    def keys_to(self, other: "SqlTable") -> list[str]:
        """List the columns that are declared to refer to a column that the other table has."""
        targets = {(other.name.lower(), column.lower()) for column in other.columns}
        declared = ((c, self.references[c]) for c in self.columns if c in self.references)
        return [c for c, (table, key) in declared if (table.lower(), key.lower()) in targets]


class Role(NamedTuple):
    """A table, and the column for each field that it has."""

    table: SqlTable
    columns: dict[str, str]


class Schema(NamedTuple):
    entities: Role | None
    observations: Role | None
    relations: Role | None


def schema_of(tables: Sequence[SqlTable]) -> Schema:
    """Raise FormatError if the tables are not those of a memory graph."""
    live = [t for t in tables if not any(map(_RETIRED_WORD.fullmatch, _words_in_name(t)))]
    live = _without_copies(live)
    links = [role for table in live if (role := _as_relations(_with_type_names(table, live)))]
    rest = [t for t in live if all(t.name != role.table.name for role in links)]
    entities = _best("entity", (_as_entities(_with_type_names(t, live), links) for t in rest))
    if entities and _is_a_memory(schema := _around(entities, links, rest)):
        return schema
    if relations := _best("relation", (role for role in links if _has_triples(role))):
        return Schema(None, None, relations)
    if not tables:
        raise FormatError("The database has no tables. Check the path, or let its server write.")
    raise FormatError(
        "The database is no memory graph: it has no entities (name, entity_type) with observations "
        f"or relations. Its tables are {quoted_listing([table.name for table in tables], 8)}. "
        "To make a graph of other tables, read them with pandas and use memkit.from_frames."
    )


def may_be_memory(table: SqlTable) -> bool:
    """Tell a table that seems to hold more of the memory from one of, say, accounts and keys."""
    is_named = any(not names.isdisjoint(_words_in_name(table)) for names in _TABLE_NAMES.values())
    has_texts = _has(table, FIELDS["text"][:2])
    return is_named or has_texts or bool(_as_relations(table) or _as_entities(table, ()))


def holds_ids(table: SqlTable, column: str) -> bool:
    values = set(map(type, table.sample(column))) - {type(None)}
    return plain(column).endswith(ID_KEYS) or values == {int}


def _without_copies(tables: Sequence[SqlTable]) -> list[SqlTable]:
    """If `test_entities` stands beside `entities`, the tables of `test` are another graph's."""
    homes = [_words_in_name(table) for table in tables if _as_entities(table, ())]
    prefixes = [words[:-1] for words in homes if words[:-1] and words[-1:] in homes]
    return [table for table in tables if _words_in_name(table)[:-1] not in prefixes]


def _around(entities: Role, links: Sequence[Role], tables: Sequence[SqlTable]) -> Schema:
    home = entities.table
    rest = [table for table in tables if table.name != home.name]
    relations = _best("relation", (role for role in links if _may_join(role, "from", home)), home)
    observations = _best("observation", (_as_observations(t, home) for t in rest), home)
    observations = observations or _best("observation", _linked_observations(rest, home))
    if not (observations or entities.columns.keys() & {"observations", "text"}):
        _refuse_unknown_observations(rest, home)
        entities = _with_own_observations(entities)
    return Schema(entities, observations, relations)


def _refuse_unknown_observations(tables: Sequence[SqlTable], entities: SqlTable) -> None:
    """Without them, every entity would load empty."""
    for table in tables:
        if table.size and plain(table.name) in ("observation", "observations"):
            raise FormatError(
                f"Of the columns of {quoted(table.name)}, {quoted_listing(table.columns, 8)}, it "
                f"is not known which has the text and which refers to {quoted(entities.name)}. In "
                "a copy of the database, name them content and entity_id, or entity_name."
            )


def _is_a_memory(schema: Schema) -> bool:
    """A name and a type alone are too little: an audit log has them, as do a cluster's nodes."""
    entities, observations, relations = schema
    if entities is None or observations or relations or "observations" in entities.columns:
        return True
    return _words_in_name(entities.table)[-1] in ("entity", "entities", "memories")


def _has_triples(relations: Role) -> bool:
    """With no table of entities, the ends must be names."""
    table, ends = relations.table, (relations.columns["from"], relations.columns["to"])
    has_ids = table.references or any(holds_ids(table, end) for end in ends)
    return _has(table, FIELDS["relationType"][:3]) and not has_ids


def _as_relations(table: SqlTable) -> Role | None:
    def merit(ends: tuple[str, str]) -> tuple[object, ...]:
        # Beside `subject` and `object`, `source` says where the row came from.
        source, target = map(plain, ends)
        is_pair = any(source.startswith(a) and target.startswith(b) for a, b in _OPPOSITE_ENDS)
        return is_pair, *(_sureness(table, end) for end in ends)

    pairs = product(_references(table, "from"), _references(table, "to"))
    ends = max(pairs, key=merit, default=None)
    if not (ends and (_is_named(table, "relation") or _has(table, FIELDS["relationType"][:3]))):
        return None
    return _role(table, {"from": ends[0], "to": ends[1]}, "relationType")


def _as_entities(table: SqlTable, links: Sequence[Role]) -> Role | None:
    if _is_named(table, "entity") and not _has(table, _NAMES):
        # A property graph keeps the names among its nodes' properties.
        unpacked = _unpacked(table, "name", "title")
        table = next((t for t in unpacked if None not in t.sample(t.columns[-1])), table)
    role = _role(table, _label_as_type(table), "name", "entityType", "observations", "text")
    is_linked = any(link.columns["from"] in link.table.keys_to(table) for link in links)
    is_described = _has(table, FIELDS["entityType"][:2]) or _has(table, FIELDS["observations"][:1])
    is_named = _is_named(table, "entity") and (links or "entityType" in role.columns)
    # An id will do for a name only in a sure case: an audit log has an id and an entity_type too.
    has_name = _has(table, _COLUMNS["name"][:-1])
    is_sure = is_linked or is_named or (is_described and has_name)
    return role if "name" in role.columns and is_sure else None


def _label_as_type(table: SqlTable) -> dict[str, str]:
    """A label is a name to some, and a type to others. Types are shared."""
    label = next((column for column in table.columns if plain(column) == "label"), None)
    if label is None or _has(table, _COLUMNS["entityType"]):
        return {}
    labels = list(map(repr, table.sample(label)))
    is_type = _has(table, _NAMES) or len(set(labels)) < 0.8 * len(labels)
    return {"entityType": label} if is_type else {}


def _with_own_observations(entities: Role) -> Role:
    """Look for observations among an entity's properties, or else take its description."""
    if table := next(_unpacked(entities.table, "observations", "content"), None):
        return _role(table, entities.columns, "observations", "text")
    return _role(entities.table, entities.columns, "description")


def _unpacked(table: SqlTable, *keys: str) -> Iterator[SqlTable]:
    """Yield the table with a last column for each of these keys that its JSON properties have."""
    packed = [column for column in table.columns if _PACKED_COLUMN.fullmatch(plain(column))]
    return filter(None, (_with_unpacked(table, column, key) for key in keys for column in packed))


def _as_observations(table: SqlTable, entities: SqlTable) -> Role | None:
    owner = _owner_column(table, entities)
    if owner is None:
        return None
    role = _role(table, {"owner": owner}, "text")
    is_sure = _is_named(table, "observation") or _has(table, FIELDS["text"][:2])
    return (
        role if "text" in role.columns and is_sure and _may_join(role, "owner", entities) else None
    )


def _linked_observations(tables: Sequence[SqlTable], entities: SqlTable) -> Iterator[Role | None]:
    """Find texts that a link table gives to entities."""
    for texts, links in permutations(tables, 2):
        to_text, owner = links.keys_to(texts), _owner_column(links, entities)
        if to_text and owner and links.keys_to(entities) and _is_named(texts, "observation"):
            yield _as_observations(_with_owners(texts, links, to_text[0], owner), entities)


def _with_type_names(table: SqlTable, tables: Sequence[SqlTable]) -> SqlTable:
    """Look up the types, if the table has only their ids."""
    # With no declared key, the ids are those of the only table of types.
    lookups = [t for t in tables if {"type", "types"} & {*_words_in_name(t)} and "id" in t.columns]
    ids = [c for c in table.columns if plain(c).endswith("typeid") and len(lookups) == 1]
    implied = {column: (lookup.name, "id") for column in ids for lookup in lookups}
    table = replace(table, references={**implied, **table.references})
    for column in table.references:
        is_type = plain(column).removesuffix("id") in _TYPE_WORDS
        for names in tables if is_type else ():
            name = _role(names, {}, "name").columns.get("name")
            if name and column in table.keys_to(names):
                return _with_names(table, column, names, name)
    return table


def _may_join(role: Role, field: str, entities: SqlTable) -> bool:
    """The ids of another table would match those of entities by chance."""
    declared, _ = role.table.references.get(role.columns[field], (entities.name, ""))
    return declared.lower() == entities.name.lower()


def _best(kind: str, roles: Iterable[Role | None], entities: SqlTable | None = None) -> Role | None:
    def merit(role: Role) -> tuple[bool, ...]:
        table, name = role.table, plain(role.table.name)
        is_joined = bool(entities and table.keys_to(entities))
        is_exact, is_usual = name == _EXACT_NAMES[kind], name in _TABLE_NAMES[kind]
        return _is_named(table, kind), bool(table.size), is_exact, is_joined, is_usual

    ranked = sorted(filter(None, roles), key=merit, reverse=True)
    tied = [role.table for role in ranked if role.table.size and merit(role) == merit(ranked[0])]
    if len(tied) > 1:
        names = quoted_listing([" + ".join((table.name, *table.parts)) for table in tied])
        raise FormatError(
            f"Each of the tables {names} could hold the {_EXACT_NAMES[kind]}. In a copy of the "
            "database, drop all but one. Or read them with pandas, and use memkit.from_frames."
        )
    return next(iter(ranked), None)


def _role(table: SqlTable, columns: dict[str, str], *fields: str) -> Role:
    """Add to `columns` each of these fields that the table has."""
    for field in fields:
        free = [column for column in table.columns if column not in columns.values()]
        found = (column for tier in _COLUMNS[field] for column in free if plain(column) in tier)
        if column := next(found, None):
            columns = columns | {field: column}
    return Role(table, columns)


def _owner_column(table: SqlTable, entities: SqlTable) -> str | None:
    """An `author_id` may refer to entities too, as may a `project` that is half of their key."""
    named = _references(table, "owner")
    return max(
        table.keys_to(entities) or named,
        key=lambda c: (c in named, not SCOPE.fullmatch(plain(c)), _sureness(table, c)),
        default=None,
    )


def _references(table: SqlTable, field: str) -> list[str]:
    words = _words(_COLUMNS[field])
    return [c for c in table.columns if {plain(c), _REFERENCE_ENDING.sub("", plain(c))} & words]


def _sureness(table: SqlTable, reference: str) -> tuple[bool, bool]:
    """Of `source` and `source_id`, the first is likely to say where the row came from."""
    has_ending = _REFERENCE_ENDING.sub("", plain(reference)) != plain(reference)
    return reference in table.references, has_ending


def _has(table: SqlTable, tiers: Tiers) -> bool:
    return not _words(tiers).isdisjoint(map(plain, table.columns))


def _is_named(table: SqlTable, kind: str) -> bool:
    return _words_in_name(table)[-1] in _TABLE_NAMES[kind]


def _words_in_name(table: SqlTable) -> list[str]:
    """Only whole words count: artifacts are no facts, and identities no entities."""
    return re.sub("(?<=[a-z])(?=[A-Z])|[^A-Za-z]", " ", table.name).lower().split() or [""]


def _with_names(table: SqlTable, column: str, names: SqlTable, name: str) -> SqlTable:
    """Put in place of each id in `column` the `name` that it has in the table `names`."""
    at, key = table.columns.index(column), names.position(table.references[column][1])

    def rows() -> Iterator[Sequence[Any]]:
        name_of = {repr(row[key]): row[names.position(name)] for row in names.rows()}
        for row in table.rows():
            yield *row[:at], name_of.get(repr(row[at]), row[at]), *row[at + 1 :]

    references = {other: to for other, to in table.references.items() if other != column}
    return replace(table, rows=rows, references=references, parts=(*table.parts, names.name))


def _with_owners(texts: SqlTable, links: SqlTable, text_column: str, owner_column: str) -> SqlTable:
    """Repeat each row of `texts` for each owner that a row of `links` gives it, or for None."""
    key = texts.position(links.references[text_column][1])

    def rows() -> Iterator[Sequence[Any]]:
        owners = defaultdict(list)
        for link in links.rows():
            text, owner = link[links.position(text_column)], link[links.position(owner_column)]
            owners[repr(text)].append(owner)
        for row in texts.rows():
            yield from ((*row, owner) for owner in owners.get(repr(row[key]), [None]))

    references = {**texts.references, owner_column: links.references[owner_column]}
    columns, parts = [*texts.columns, owner_column], (*texts.parts, links.name)
    return replace(texts, columns=columns, references=references, rows=rows, parts=parts)


def _with_unpacked(table: SqlTable, column: str, key: str) -> SqlTable | None:
    """Move `key` from the JSON objects in `column` to a column of its own, if any has it."""
    at = table.columns.index(column)

    def rows() -> Iterator[Sequence[Any]]:
        for row in table.rows():
            if key in (fields := _object_in(row[at])):
                value = fields.pop(key)
                yield *row[:at], to_json(fields), *row[at + 1 :], value
            else:
                yield *row, None

    if any(key in _object_in(cell) for cell in table.sample(column)):
        return replace(table, columns=[*table.columns, key], rows=rows)
    return None


def _object_in(cell: Any) -> dict[str, Any]:
    if isinstance(cell, dict):
        return cell
    try:
        return msgspec.json.decode(cell, type=dict[str, Any])
    except (TypeError, ValueError, RecursionError):
        return {}
