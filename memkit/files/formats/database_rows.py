"""Joining the rows of a database's tables into records, by name or by id.

Values become JSON's types. Rows that a server has archived, deleted or replaced are left out, and
like everything else that is left out they get a note.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from operator import itemgetter
from string import ascii_lowercase, ascii_uppercase
from typing import Any

import msgspec

from memkit.errors import FormatError
from memkit.files.dialects import GraphBuilder, as_extra, read_record
from memkit.files.field_names import ID_KEYS, plain
from memkit.files.formats.database_schema import (
    SCOPE,
    SURE_SCOPE,
    Role,
    SqlTable,
    holds_ids,
    may_be_memory,
    schema_of,
)
from memkit.graph.graph import Graph
from memkit.graph.records import ENTITY_KEYS, RELATION_KEYS, Json, Note, Relation, json_value
from memkit.paths import Limits, exceeded
from memkit.text.dates import as_date, date_in_fields
from memkit.text.jsontext import SURROGATE, to_json
from memkit.text.wording import count, quoted, quoted_listing

_BOOKKEEPING = re.compile("(?i)migrations$|(?:schema|alembic|db)_(?:versions?|info)$")
_SETTINGS = re.compile("(?i)(?:meta|metadata|config|settings)$")
_SHARED_NAME = "Several entities have one name. Their relations keep the ids, as start and end."
# SQLite ignores the case of ASCII letters only.
_NOCASE = str.maketrans(ascii_uppercase, ascii_lowercase)
_POSITIONS = ("position", "idx", "ordinal", "seq", "sequence", "sortorder", "orderindex")
_OWN_ID = re.compile("(?:entity|node|memory)?(?:id|uu?id|key)")

_VECTOR = re.compile(r"(?:embedding|vector)s?(?:json|blob)?$|^(?:emb|vec)$")
_VECTOR_TEXT = re.compile(r"[\[\]\d\s,.eE+-]*|\S{64,}")
# No record of a memory file is shorter.
_LEAST_ROW_BYTES = 50

_GONE = (
    "(?:soft[ _-]?)?(?:archived|deleted|removed|superseded|invalidated|forgotten|retracted"
    "|tombstoned?|trashed|purged|erased|discarded)"
)
# A status of "retired" is as likely to be a person's.
_SET_WHEN_GONE = re.compile(
    rf"(?:is|was|marked|date)?(?:{_GONE}|retired|expired|(?:soft)?delete|deletion|del)"
    "(?:at|on|by)?(?:id|flag|date|time|timestamp|ts|ms|epoch|utc)?"
)
_SET_WHILE_LIVE = re.compile("(?:is)?(?:active|current|latest)|isvalid|islive")
_END_OF_VALIDITY = ("validto", "validuntil", "invalidat", "expiredat", "expiresat")
_FALSE = re.compile(r"0(?:\.0)?|false|f|no|n")
# A column that may not be null has a word for nothing, or the first or the last possible date.
_NOTHING = re.compile(r"|none|null|nil|-1|(?:000[01]-|1970-01-01|9999-).*")


def graph_in(tables: Sequence[SqlTable], limits: Limits) -> Graph:
    """Raise FormatError if the tables have rows, but none that makes a record."""
    schema, joiner = schema_of(tables), _Joiner(limits)
    if schema.entities:
        joiner.add_entities(schema.entities)
    if schema.observations:
        joiner.add_observations(schema.observations)
    if schema.relations:
        joiner.add_relations(schema.relations)
    used = {name for role in schema if role for name in (role.table.name, *role.table.parts)}
    others = [table for table in tables if table.name not in used and table.size != 0]
    others = [table for table in others if not _BOOKKEEPING.search(table.name)]
    graph = joiner.finish(others)
    full = [table.name for table in tables if table.name in used and table.size]
    full += [table.name for table in others if table.size and not _SETTINGS.search(table.name)]
    if full and not graph.records():
        reasons = "".join(f"{note.message} " for note in graph.note_records[:3])
        raise FormatError(
            f"The database has rows in {quoted_listing(full, 8)}, but none is a live entity or "
            f"relation. {reasons}To make a graph of them, read them with pandas and use "
            "memkit.from_frames."
        )
    return graph


@dataclass
class _EntityRow:
    row: Json
    name: str
    is_archived: bool
    #: The observations in its own row, and those on rows of their own.
    listed: list[Any] = field(default_factory=list)
    joined: list[Json] = field(default_factory=list)

    def observations(self) -> list[Any]:
        """A server that has moved its lists to a table may have left the old ones in place."""
        moved = {observation["text"] for observation in self.joined}
        return [each for each in self.listed if _text(each) not in moved] + self.joined


class _EntityIndex:
    """Finds the entity that a value refers to, by one column of the entities' table.

    A name may recur: once for each user, say, or in rows that were archived. The `scopes` are the
    columns, such as `user_id`, in which a row must agree with its entity.
    """

    def __init__(
        self,
        entities: Sequence[_EntityRow],
        column: str,
        scopes: Sequence[str] = (),
        *,
        is_by_name: bool = True,
        is_caseless: bool = False,
    ) -> None:
        self._scopes, self._is_by_name, self._is_caseless = scopes, is_by_name, is_caseless
        self._entities: defaultdict[str, dict[tuple[str, ...], _EntityRow]] = defaultdict(dict)
        for entity in sorted(entities, key=lambda entity: entity.is_archived):
            if column in entity.row:
                namesakes = self._entities[self._key(entity.row[column])]
                namesakes.setdefault(_texts_in(entity.row, scopes), entity)

    def find(self, row: Json, column: str) -> _EntityRow | None:
        """An entity with no scope is shared. A row with none takes the only entity of its name."""
        namesakes = self._entities.get(self._key(row[column]), {}) if column in row else {}
        scope, no_scope = _texts_in(row, self._scopes), _texts_in({}, self._scopes)
        if scope == no_scope and len(namesakes) == 1:
            return next(iter(namesakes.values()))
        return namesakes.get(scope) or namesakes.get(no_scope)

    def _key(self, value: Any) -> str:
        return _text(value).translate(_NOCASE) if self._is_caseless else _text(value)

    def name_in(self, row: Json, column: str) -> str | None:
        """Find the name of an end that is no entity. Beside an empty `to_id`, it is `to_name`."""
        if column in row:
            return row[column] if self._is_by_name and isinstance(row[column], str) else None
        beside = plain(column).removesuffix("id") + "name"
        return next((_text(value) for key, value in row.items() if plain(key) == beside), None)


class _Joiner:
    """Takes the entities first, and then the observations and relations that refer to them."""

    def __init__(self, limits: Limits) -> None:
        self._limits, self._into = limits, GraphBuilder()
        self._role: Role | None = None
        self._entities: list[_EntityRow] = []
        #: The rows that were left out, by table and reason.
        self._left_out: defaultdict[tuple[str, str], list[Json]] = defaultdict(list)

    def add_entities(self, role: Role) -> None:
        self._role = role
        if plain(role.columns["name"]) == "id":
            self._note_no_column(role, "names; its ids stand in")
        if "entityType" not in role.columns:
            self._note_no_column(role, "types")
        for row in _rows_of(role, self._into, self._limits):
            if role.columns["name"] not in row:
                self._set_aside(role, row, "has no name")
                continue
            entity = _EntityRow(row, _text(row[role.columns["name"]]), self._is_archived(role, row))
            for column in map(role.columns.get, ("text", "description", "observations")):
                if column in row and (value := row[column]) != "":
                    entity.listed += value if isinstance(value, list) else [value]
            self._entities.append(entity)

    def add_observations(self, role: Role) -> None:
        for row, (owner,) in self._live_rows(role, "owner"):
            if isinstance(owner, str):
                self._set_aside(role, row, "belongs to no entity")
            elif role.columns["text"] not in row:
                self._set_aside(role, row, "has no text")
            else:
                text = _text(row[role.columns["text"]])
                owner.joined.append({"text": text, **_extra(role, row, ["text"])})

    def add_relations(self, role: Role) -> None:
        if "relationType" not in role.columns:
            self._note_no_column(role, "types")
        names = Counter(entity.name for entity in self._entities if not entity.is_archived)
        for row, ends in self._live_rows(role, "from", "to"):
            source, target = (end if isinstance(end, str) else end.name for end in ends)
            kind = _text(row.get(role.columns.get("relationType", ""), ""))
            extra = json_value(_extra(role, row, RELATION_KEYS), "In a row")
            keys = {"start": row.get(role.columns["from"]), "end": row.get(role.columns["to"])}
            if max(names[source], names[target]) > 1 and list(keys.values()) != [source, target]:
                extra = keys | extra
                self._into.remark(None, "shared-name", _SHARED_NAME)
            self._into.named_relations.append(Relation(source, target, kind, None, extra or None))

    def finish(self, other_tables: Sequence[SqlTable]) -> Graph:
        for entity in self._entities:
            if self._role and not entity.is_archived:
                kind = _text(entity.row.get(self._role.columns.get("entityType", ""), ""))
                fields = "entity", entity.name, kind, entity.observations()
                record = dict(zip(ENTITY_KEYS, fields, strict=True))
                extra = _extra(self._role, entity.row, ENTITY_KEYS)
                read_record(self._into, record | extra, None)
        for (name, reason), rows in self._left_out.items():
            message = f"Left out {count(len(rows), 'row')} of {quoted(name)}, {reason}."
            self._into.notes.append(Note(None, "left-out", message, _rejected_lines(name, rows)))
        for table in other_tables:
            size = count(table.size, "row") if table.size else "which needs an extension"
            message = f"The table {quoted(table.name)} ({size}) was left out."
            kept = _rows_of(Role(table, {}), GraphBuilder(), self._limits)
            text = _rejected_lines(table.name, kept) if may_be_memory(table) else ""
            self._into.notes.append(Note(None, "left-out", message, text))
        graph = self._into.finish()
        # That observations have further columns is no news in a database.
        notes = tuple(note for note in graph.note_records if note.code != "observation-object")
        return Graph(graph.entity_records, graph.relation_records, note_records=notes)

    def _live_rows(self, role: Role, *fields: str) -> Iterator[tuple[Json, list[_EntityRow | str]]]:
        """Yield each row with the entities that it refers to. A name that none has stays text."""
        rows = list(_rows_of(role, self._into, self._limits))
        if "text" in role.columns:
            rows = _in_order(rows, role.table)
        columns = [role.columns[field] for field in fields]
        index = self._index_for(role.table, columns, rows)
        kinds = _kind_columns(role.table, columns)
        for row in rows:
            if self._is_archived(role, row):
                continue
            found = [index.find(row, column) for column in columns]
            ends: list[Any] = [
                e or index.name_in(row, c) for e, c in zip(found, columns, strict=True)
            ]
            if not self._are_entities([row.get(kind) for kind in kinds], found):
                self._left_out[role.table.name, "which join things other than entities"].append(row)
            elif any(entity and entity.is_archived for entity in found):
                self._left_out[role.table.name, "whose entity was left out"].append(row)
            elif None not in ends:
                yield row, ends
            else:
                self._set_aside(role, row, "refers to an entity that is not there")

    def _are_entities(self, kinds: list[Any], found: list[_EntityRow | None]) -> bool:
        """Each end's kind may be the word "entity", the table's name, or the entity's own type."""
        if not (kinds and self._role):
            return True
        usual = "none", "entity", "node", self._role.table.name.lower()
        column = self._role.columns.get("entityType", "")
        pairs = zip(kinds, found, strict=True)
        return all(
            str(kind).lower() in usual or (entity and entity.row.get(column) == kind)
            for kind, entity in pairs
        )

    def _index_for(self, table: SqlTable, columns: list[str], rows: list[Json]) -> _EntityIndex:
        """Join by the declared key, or else by the column in which most of the values are found."""
        if self._role is None:
            return _EntityIndex((), "")
        name, (_, declared) = self._role.columns["name"], table.references.get(columns[0], ("", ""))
        keys = [c for c in self._role.table.columns if c.lower() == declared.lower()]
        is_declared = bool(keys)
        if not is_declared:
            ids = _id_columns(self._role.table)
            keys = [*ids, name] if holds_ids(table, columns[0]) else [name, *ids]
        home = self._role.table
        shared = [c for c in table.columns if c in home.columns and c not in columns]
        indexes = (
            _EntityIndex(
                self._entities,
                key,
                self._scopes(key, shared, is_unique=is_declared or key != name),
                is_by_name=key == name,
                is_caseless=key in home.caseless,
            )
            for key in keys
        )
        return max(indexes, key=lambda i: sum(bool(i.find(r, c)) for r in rows for c in columns))

    def _scopes(self, key: str, shared: list[str], *, is_unique: bool) -> list[str]:
        """An `agent_id` may only say who wrote a row, so it counts if it tells namesakes apart."""

        def distinct(columns: list[str]) -> int:
            return len({_texts_in(entity.row, [key, *columns]) for entity in self._entities})

        possible = [column for column in shared if SCOPE.fullmatch(plain(column))]
        sure = [] if is_unique else [c for c in possible if SURE_SCOPE.fullmatch(plain(c))]
        return possible if distinct(possible) > distinct(sure) else sure

    def _is_archived(self, role: Role, row: Json) -> bool:
        if column := _archiving_column(row):
            self._left_out[role.table.name, f"marked by {quoted(column)}"].append(row)
        return column is not None

    def _note_no_column(self, role: Role, what: str) -> None:
        message = f"No column of {quoted(role.table.name)} is known to hold {what}."
        self._into.notes.append(Note(None, "missing-field", message))

    def _set_aside(self, role: Role, row: Json, fault: str) -> None:
        message = f"A row of {quoted(role.table.name)} {fault}."
        self._into.notes.append(Note(None, "unusable-record", message, to_json(row)))


def _in_order(rows: list[Json], table: SqlTable) -> list[Json]:
    """Sort observations by the column that numbers them, or else by when they were written."""
    for column in table.columns:
        if plain(column) in _POSITIONS and all(type(row.get(column)) is int for row in rows):
            return sorted(rows, key=itemgetter(column))
    dated = [(date, row) for row in rows if (date := date_in_fields(row, or_updated=False))]
    return [row for _, row in sorted(dated, key=itemgetter(0))] if len(dated) == len(rows) else rows


def _id_columns(entities: SqlTable) -> list[str]:
    """The values of a `project_id` or a `parent_id` would match entities' ids by chance."""
    own = [column for column in entities.columns if _OWN_ID.fullmatch(plain(column))]
    return own or [column for column in entities.columns if plain(column).endswith(ID_KEYS)][:1]


def _kind_columns(table: SqlTable, ends: list[str]) -> list[str]:
    """Find the columns, such as `source_table` and `target_table`, that say what each id is of."""
    stems = [plain(end).removesuffix("id") for end in ends if end not in table.references]
    kinds = [
        c for stem in stems for c in table.columns if plain(c) in (f"{stem}table", f"{stem}type")
    ]
    return kinds if len(kinds) == len(ends) == 2 else []


def _extra(role: Role, row: Json, reserved: Sequence[str]) -> Json:
    return as_extra({c: row[c] for c in row if c not in role.columns.values()}, reserved)


def _texts_in(row: Json, columns: Sequence[str]) -> tuple[str, ...]:
    return tuple(_text(row.get(column, "")) for column in columns)


def _rejected_lines(table: str, rows: Iterable[Json]) -> str:
    """Write rows as a migration keeps them in its `.rejected` file."""
    return "\n".join(to_json({"table": table, "row": row}) for row in rows)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else to_json(value)


def _rows_of(role: Role, into: GraphBuilder, limits: Limits) -> Iterator[Json]:
    """Yield each row without its nulls."""
    table = role.table
    # A small file can hold a great many rows, since DuckDB compresses them.
    too_large = exceeded(f"The size of table {quoted(table.name)} in bytes", limits, "file_bytes")
    if (table.size or 0) * _LEAST_ROW_BYTES > limits.file_bytes:
        raise too_large
    places = {column: quoted(f"{table.name}.{column}") for column in table.columns}
    total = 0
    for cells in table.rows():
        row = {}
        for column, cell in zip(table.columns, cells, strict=True):
            if cell is None:
                continue
            if _VECTOR.search(plain(column)) and not _is_prose(cell):
                into.remark(None, "left-out", f"The vectors in {places[column]} were left out.")
            elif (value := _cell_value(cell, column, role, places[column], into)) is not None:
                row[column] = _as_json(value, limits)
        size = len(to_json(row))
        if size > limits.record_bytes:
            raise exceeded(f"The size of a row of {quoted(table.name)}", limits, "record_bytes")
        if (total := total + size) > limits.file_bytes:
            raise too_large
        yield row


def _is_prose(cell: Any) -> bool:
    """An `attack_vector` is no embedding. One in text is a list of numbers, or a long code."""
    return isinstance(cell, str) and not _VECTOR_TEXT.fullmatch(cell)


def _cell_value(cell: Any, column: str, role: Role, place: str, into: GraphBuilder) -> Any:
    if isinstance(cell, bytes):
        if column in role.table.references or plain(column).endswith("id"):
            return cell.hex()
        if column not in role.columns.values():
            into.remark(None, "left-out", f"The binary values in {place} were left out.")
            return None
        cell = cell.decode("utf-8", "surrogateescape")
    if isinstance(cell, str) and SURROGATE.search(cell):
        into.remark(None, "bad-bytes", f"Bytes in {place} are not UTF-8. Correct them there.")
        cell = SURROGATE.sub("\ufffd", cell)
    if isinstance(cell, str) and column == role.columns.get("observations"):
        return _listed(cell, place, into)
    return cell


def _listed(text: str, place: str, into: GraphBuilder) -> list[Any]:
    """Nothing tells how a server joined texts in any other way, since they may contain commas."""
    with suppress(msgspec.DecodeError, RecursionError):
        return msgspec.json.decode(text or "[]", type=list[Any] | None) or []
    into.remark(None, "wrong-type", f"Text in {place} is no JSON list; read as one observation.")
    return [text]


def _as_json(value: Any, limits: Limits, depth: int = 1) -> Any:
    """JSON has no infinity and no NaN, so these become text."""
    if isinstance(value, dict | list) and depth >= limits.depth:
        raise exceeded("The depth of nesting in a row", limits, "depth")
    if isinstance(value, dict):
        return {key: _as_json(item, limits, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_json(item, limits, depth + 1) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _archiving_column(row: Json) -> str | None:
    """Name the column that marks a row as retired, if one does."""
    marks = (c for c, value in row.items() if _marks_as_gone(plain(c), value))
    return next(marks, None)


def _marks_as_gone(column: str, value: object) -> bool:
    if column in _END_OF_VALIDITY:
        end = as_date(value)
        return end is not None and end <= datetime.now(UTC)
    text = str(value).lower()
    if column in ("status", "state"):
        return bool(re.fullmatch(_GONE, text))
    if _FALSE.fullmatch(text):
        return bool(_SET_WHILE_LIVE.fullmatch(column))
    return bool(_SET_WHEN_GONE.fullmatch(column)) and not _NOTHING.fullmatch(text)
