"""Which tables have the entities, the observations and the relations, and in which columns.

Columns are known by the JSON reader's field names, and by declared foreign keys. Where several
tables have the columns, the table's name decides.
"""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from memkit.errors import FormatError
from memkit.files.reader.field_names import FIELDS, TAGS, Tiers, plain
from memkit.files.stores.databases.tables import Table
from memkit.text.wording import quoted_listing


def _words(tiers: Tiers) -> set[str]:
    return {word for tier in tiers for word in tier}


# Tables use these words too, which in a JSON record would be too weak a sign.
_COLUMNS: dict[str, Tiers] = FIELDS | {
    "name": (*FIELDS["name"][:3], ("canonicalname", "title", "label", "key"), *FIELDS["name"][3:]),
    "from": (*FIELDS["from"], ("src",)),
    "to": (*FIELDS["to"], ("dst", "dest")),
    "relationType": (*FIELDS["relationType"], ("kind",)),
    "owner": (*FIELDS["owner"], ("node",)),
}
# A column that refers to an entity may end in any of these, as `from_entity_id` does.
_REFERENCE_ENDING = re.compile(r"(?<=.)(?:entity|node|memory)?(?:id|uuid|name|key)?$")
_TABLE_NAMES = {
    kind: _words(FIELDS[field]) | {tag for tag in TAGS if TAGS[tag] == kind}
    for kind, field in [
        ("entity", "entities"),
        ("observation", "observations"),
        ("relation", "relations"),
    ]
}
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
    relations = _best("relation", map(_as_relations, live))
    rest = [table for table in live if not (relations and table is relations.table)]
    entities = _best("entity", (_as_entities(table, relations) for table in rest))
    if entities:
        rest.remove(entities.table)
        observations = _best("observation", (_as_observations(t, entities.table) for t in rest))
        return Schema(entities, observations, relations)
    if relations and _has(relations.table, FIELDS["relationType"][:3]):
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


def _as_entities(table: Table, relations: Role | None) -> Role | None:
    role = _role(table, {}, "name", "entityType", "observations", "text")
    is_linked = relations and _refers(relations.table, relations.columns["from"], table)
    is_described = _has(table, FIELDS["entityType"][:2]) or _has(table, FIELDS["observations"][:1])
    is_named = _is_named(table, "entity") and (relations or "entityType" in role.columns)
    return role if "name" in role.columns and (is_linked or is_described or is_named) else None


def _as_observations(table: Table, entities: Table) -> Role | None:
    declared = (column for column in table.columns if _refers(table, column, entities))
    owner = _reference(table, "owner") or next(declared, None)
    if owner is None:
        return None
    role = _role(table, {"owner": owner}, "text")
    is_sure = _is_named(table, "observation") or _has(table, FIELDS["text"][:2])
    return role if "text" in role.columns and is_sure else None


def _best(kind: str, roles: Iterable[Role | None]) -> Role | None:
    def merit(role: Role) -> tuple[object, ...]:
        table = role.table
        return _is_named(table, kind), bool(table.size), len(role.columns), -len(table.name)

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
    found = [c for c in table.columns if {plain(c), _REFERENCE_ENDING.sub("", plain(c))} & words]
    return max(found, key=lambda c: (c in table.references, plain(c) not in words), default=None)


def _refers(table: Table, column: str, target: Table) -> bool:
    return column in table.references and table.references[column][0].lower() == target.name.lower()


def _has(table: Table, tiers: Tiers) -> bool:
    return not _words(tiers).isdisjoint(map(plain, table.columns))


def _is_named(table: Table, kind: str) -> bool:
    return plain(table.name).endswith(tuple(_TABLE_NAMES[kind]))
