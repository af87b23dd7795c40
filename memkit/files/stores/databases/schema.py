"""Which tables have the entities, the observations and the relations, and in which columns.

Columns are known by the JSON reader's field names, and by declared foreign keys. Where several
tables have the columns, the table's name decides.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import permutations
from typing import NamedTuple

from memkit.errors import FormatError
from memkit.files.reader.field_names import FIELDS, Tiers, plain
from memkit.files.stores.databases.tables import Table
from memkit.files.stores.databases.views import with_names, with_owners, with_unpacked
from memkit.text.wording import quoted_listing


def _words(tiers: Tiers) -> set[str]:
    return {word for tier in tiers for word in tier}


# Tables use these words too, which in a JSON record would be too weak a sign.
_COLUMNS: dict[str, Tiers] = FIELDS | {
    "name": (*FIELDS["name"][:3], ("canonicalname", "title", "label", "key"), *FIELDS["name"][3:]),
    "from": (*FIELDS["from"], ("src",)),
    "to": (*FIELDS["to"], ("dst", "dest")),
    "entityType": (
        *FIELDS["entityType"],
        ("notetype", "memorytype"),
        ("entitytypeid", "nodetypeid", "typeid"),
    ),
    "relationType": (*FIELDS["relationType"], ("kind",), ("relationtypeid", "typeid")),
    "description": (("description",), ("summary",)),
    "owner": (*FIELDS["owner"], ("node",)),
}
_TYPE_WORDS = _words(_COLUMNS["entityType"] + _COLUMNS["relationType"])
# A column that refers to an entity may end in any of these, as `from_entity_id` does.
_REFERENCE_ENDING = re.compile(r"(?<=.)(?:entity|node|memory)?(?:id|uuid|name|key)?$")
_TABLE_NAMES = {
    "entity": {"entity", "node", *_words(FIELDS["entities"])},
    "observation": {"memories", *_words(FIELDS["observations"])},
    "relation": {"relation", "relationship", "edge", *_words(FIELDS["relations"])},
}
_PACKED_COLUMNS = ("properties", "attributes", "metadata", "data")
_RETIRED_TABLE = re.compile(r"archive|deleted|history|backup|version|^old|old$")


class Role(NamedTuple):
    """A table, and the column for each field that it has."""

    table: Table
    columns: dict[str, str]


class Schema(NamedTuple):
    entities: Role | None
    observations: Role | None
    relations: Role | None


def schema_of(tables: Sequence[Table]) -> Schema:
    """Raise FormatError if the tables are not those of a memory graph."""
    live = [table for table in tables if not _RETIRED_TABLE.search(plain(table.name))]
    links = [role for table in live if (role := _as_relations(_with_type_names(table, live)))]
    rest = [t for t in live if all(t.name != role.table.name for role in links)]
    entities = _best("entity", (_as_entities(_with_type_names(t, live), links) for t in rest))
    if entities:
        home = entities.table
        rest = [table for table in rest if table.name != home.name]
        relations = _best(
            "relation", (role for role in links if _may_join(role, "from", home)), home
        )
        observations = _best("observation", (_as_observations(t, home) for t in rest), home)
        observations = observations or _best("observation", _linked_observations(rest, home))
        if not (observations or entities.columns.keys() & {"observations", "text"}):
            entities = _with_own_observations(entities)
        return Schema(entities, observations, relations)
    triples = (role for role in links if _has(role.table, FIELDS["relationType"][:3]))
    if relations := _best("relation", (role for role in triples if not role.table.references)):
        return Schema(None, None, relations)
    if not tables:
        raise FormatError("The database has no tables. Check the path, or let its server write.")
    raise FormatError(
        "The database is no memory graph: no table has the columns of entities, such as name and "
        f"entity_type. Its tables are {quoted_listing([table.name for table in tables], 8)}. "
        "To make a graph of other tables, read them with pandas and use memkit.from_frames."
    )


def _as_relations(table: Table) -> Role | None:
    source, target = _reference(table, "from"), _reference(table, "to")
    is_sure = _is_named(table, "relation") or _has(table, FIELDS["relationType"][:3])
    if not (source and target and is_sure):
        return None
    return _role(table, {"from": source, "to": target}, "relationType")


def _as_entities(table: Table, links: Sequence[Role]) -> Role | None:
    role = _role(table, _label_as_type(table), "name", "entityType", "observations", "text")
    is_linked = any(link.columns["from"] in link.table.keys_to(table) for link in links)
    is_described = _has(table, FIELDS["entityType"][:2]) or _has(table, FIELDS["observations"][:1])
    is_named = _is_named(table, "entity") and (links or "entityType" in role.columns)
    # An id will do for a name only in a sure case: an audit log has an id and an entity_type too.
    has_name = _has(table, _COLUMNS["name"][:-1])
    is_sure = is_linked or is_named or (is_described and has_name)
    return role if "name" in role.columns and is_sure else None


def _label_as_type(table: Table) -> dict[str, str]:
    """A label is a name to some, and a type to others. Types are shared."""
    label = next((column for column in table.columns if plain(column) == "label"), None)
    if label is None or _has(table, _COLUMNS["entityType"]):
        return {}
    labels = list(map(repr, table.sample(label)))
    is_type = _has(table, FIELDS["name"][:2]) or len(set(labels)) < 0.8 * len(labels)
    return {"entityType": label} if is_type else {}


def _with_own_observations(entities: Role) -> Role:
    """Look for observations among an entity's properties, or else take its description."""
    for column in entities.table.columns:
        if plain(column).removesuffix("json") in _PACKED_COLUMNS:
            table = with_unpacked(entities.table, column, "observations")
            if table is not entities.table:
                return _role(table, entities.columns, "observations")
    return _role(entities.table, entities.columns, "description")


def _as_observations(table: Table, entities: Table) -> Role | None:
    owner = next(iter(table.keys_to(entities)), None) or _reference(table, "owner")
    if owner is None:
        return None
    role = _role(table, {"owner": owner}, "text")
    is_sure = _is_named(table, "observation") or _has(table, FIELDS["text"][:2])
    return (
        role if "text" in role.columns and is_sure and _may_join(role, "owner", entities) else None
    )


def _linked_observations(tables: Sequence[Table], entities: Table) -> Iterator[Role | None]:
    """Find texts that a link table gives to entities."""
    for texts, links in permutations(tables, 2):
        to_text, to_owner = links.keys_to(texts), links.keys_to(entities)
        if to_text and to_owner and _is_named(texts, "observation"):
            yield _as_observations(with_owners(texts, links, to_text[0], to_owner[0]), entities)


def _with_type_names(table: Table, tables: Sequence[Table]) -> Table:
    """Look up the types, if the table has only their ids."""
    for column in table.references:
        is_type = plain(column).removesuffix("id") in _TYPE_WORDS
        for names in tables if is_type else ():
            name = _role(names, {}, "name").columns.get("name")
            if name and column in table.keys_to(names):
                return with_names(table, column, names, name)
    return table


def _may_join(role: Role, field: str, entities: Table) -> bool:
    """The ids of another table would match those of entities by chance."""
    declared, _ = role.table.references.get(role.columns[field], (entities.name, ""))
    return declared.lower() == entities.name.lower()


def _best(kind: str, roles: Iterable[Role | None], entities: Table | None = None) -> Role | None:
    def merit(role: Role) -> tuple[object, ...]:
        table = role.table
        is_joined = bool(entities and table.keys_to(entities))
        is_usual = plain(table.name) in _TABLE_NAMES[kind]
        signs = _is_named(table, kind), is_joined, bool(table.size), is_usual, len(role.columns)
        return *signs, -len(table.name)

    return max(filter(None, roles), key=merit, default=None)


def _role(table: Table, columns: dict[str, str], *fields: str) -> Role:
    """Add to `columns` each of these fields that the table has."""
    for field in fields:
        free = [column for column in table.columns if column not in columns.values()]
        found = (column for tier in _COLUMNS[field] for column in free if plain(column) in tier)
        if column := next(found, None):
            columns = columns | {field: column}
    return Role(table, columns)


def _reference(table: Table, field: str) -> str | None:
    """Of `source` and `source_id`, the first is likely to say where the row came from."""
    words = _words(_COLUMNS[field])
    stems = {column: _REFERENCE_ENDING.sub("", plain(column)) for column in table.columns}
    found = (column for column, stem in stems.items() if {plain(column), stem} & words)
    return max(found, key=lambda c: (c in table.references, plain(c) != stems[c]), default=None)


def _has(table: Table, tiers: Tiers) -> bool:
    return not _words(tiers).isdisjoint(map(plain, table.columns))


def _is_named(table: Table, kind: str) -> bool:
    return plain(table.name).endswith(tuple(_TABLE_NAMES[kind]))
