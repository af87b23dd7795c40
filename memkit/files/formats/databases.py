"""Memories in SQLite and DuckDB, which memkit reads and never writes.

1. `database_copy.py` copies the database, as a crash at one instant would have left it.
2. This module opens the copy, and describes its tables.
3. `database_schema.py` tells which tables have the entities, observations and relations.
4. `database_rows.py` joins their rows into records.

Even a read-only connection to SQLite creates a -wal and a -shm file, or writes to the latter. One
to DuckDB fails while a server has the file open, and locks the server out otherwise. A copy has
none of these troubles, and the engine recovers just the committed transactions from it.
"""

from __future__ import annotations

import json
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from memkit.errors import FileError, FormatError, UsageError
from memkit.files.formats import database_copy
from memkit.files.formats.database_rows import graph_in
from memkit.files.formats.database_schema import SqlTable
from memkit.graph.graph import Graph
from memkit.paths import Limits, exceeded, real_path, run_python, shown
from memkit.text.wording import shorten

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# An index only repeats what other tables have.
_SEARCH_INDEX = re.compile(r"FTS|(?i:(?:^|_)(?:fts\d?|vec|search|index)(?:$|_))")
# The tables in which the full-text and vector extensions keep a virtual table's data.
_STORAGE = (
    r"_(?:config|content|data|docsize|idx|segdir|segments|stat|index|info|rowids|auxiliary"
    r"|(?:vector_|metadata)?chunks\d*|metadatatext\d+)"
)

# Nothing in a database may make DuckDB fetch an extension, or read another file.
_DUCKDB_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "enable_external_access": False,
}
_PLAIN_TYPES = ("VARCHAR", "BLOB")
_BATCH_ROWS = 1000

_PATIENCE_SECONDS = 10


def read_sqlite(path: Path, encoding: str | None, limits: Limits) -> Graph:
    """A database states its own encoding, so `encoding` is not used."""
    try:
        with (
            _snapshot(path, ("-wal", "-journal"), limits) as copy,
            closing(sqlite3.connect(copy)) as connection,
        ):
            # SQLite stores any bytes as text. Those that are not UTF-8 get a note later.
            connection.text_factory = lambda data: data.decode("utf-8", "surrogateescape")
            return graph_in(list(_sqlite_tables(connection)), limits)
    except (sqlite3.Error, UnicodeError) as error:
        raise FormatError(
            f"SQLite cannot read it: {shorten(str(error), 200)}. If it is encrypted, load a "
            "decrypted copy. If it is damaged, load a backup, or what sqlite3's .recover saves."
        ) from None


def read_duckdb(path: Path, encoding: str | None, limits: Limits) -> Graph:
    """A database states its own encoding, so `encoding` is not used."""
    try:
        import duckdb
    except ImportError:
        raise UsageError(
            f"{shown(path)} is a DuckDB database, which needs memkit's duckdb extra. "
            "Run `pip install duckdb`."
        ) from None
    try:
        with (
            _snapshot(path, (".wal",), limits) as copy,
            duckdb.connect(str(copy), read_only=True, config=_DUCKDB_SETTINGS) as connection,
        ):
            return graph_in(list(_duckdb_tables(connection)), limits)
    except duckdb.Error as error:
        raise FormatError(
            f"DuckDB {duckdb.__version__} cannot read it: {shorten(str(error), 300)} If it is "
            "encrypted, load a decrypted copy. If a later DuckDB wrote it, upgrade duckdb."
        ) from None


@contextmanager
def _snapshot(path: Path, log_suffixes: Sequence[str], limits: Limits) -> Iterator[Path]:
    """`log_suffixes` name the files beside the database in which the engine logs its writes."""
    database, size = real_path(path), 0
    for suffix in "", *log_suffixes:
        with suppress(OSError):
            size += Path(f"{database}{suffix}").stat().st_size
    if size > limits.file_bytes:
        raise exceeded(f"Its size, {size:,} bytes,", limits, "file_bytes")
    with TemporaryDirectory(prefix="memkit-") as folder:
        copy = Path(folder, "snapshot")
        try:
            script = database_copy.__file__
            run_python(script, database, copy, str(_PATIENCE_SECONDS), *log_suffixes)
        except TimeoutError:
            raise FileError(
                f"Another program kept changing {shown(path)} for {_PATIENCE_SECONDS} s, so no "
                "whole state of it could be read. Try again, or stop that program."
            ) from None
        except OSError as error:
            raise FileError(
                f"Cannot copy {shown(path)} and its log to read them: {error.strerror}. Check "
                "their permissions and the temporary folder's free space, or stop the server."
            ) from None
        yield copy


def _sqlite_tables(connection: sqlite3.Connection) -> Iterator[SqlTable]:
    listed = connection.execute("SELECT name, rootpage FROM sqlite_master WHERE type = 'table'")
    pages = dict(listed.fetchall())
    # A virtual table has no pages. It keeps its data in tables that are named after it.
    virtual = [name for name, page in pages.items() if not page]
    for name in pages:
        is_index = name in virtual and _SEARCH_INDEX.search(name)
        is_storage = any(re.fullmatch(re.escape(owner) + _STORAGE, name) for owner in virtual)
        # libSQL keeps its vector indexes in "shadow" tables.
        if is_index or is_storage or name.startswith("sqlite_") or name.endswith("_shadow"):
            continue
        try:
            yield _sqlite_table(connection, name)
        except sqlite3.OperationalError:
            if name not in virtual:
                raise
            yield SqlTable(name, (), {}, None, tuple)  # it needs an extension


def _sqlite_table(connection: sqlite3.Connection, name: str) -> SqlTable:
    # Unlike table_info, this lists generated columns. A virtual table's own controls are hidden.
    listed = connection.execute("SELECT name FROM pragma_table_xinfo(?) WHERE hidden != 1", [name])
    columns = [column for (column,) in listed]
    # A foreign key that names no column refers to the primary key.
    keys = connection.execute(
        """SELECT "from", "table", coalesce("to", (
               SELECT name FROM pragma_table_info(key."table") WHERE pk = key.seq + 1), '')
           FROM pragma_foreign_key_list(?) AS key""",
        [name],
    )
    references = {column: (table, target) for column, table, target in keys}
    (size,) = connection.execute(f"SELECT count(*) FROM {_identifier(name)}").fetchone()
    # An index that covers the columns would give the rows in its own order.
    query = f"SELECT {', '.join(map(_identifier, columns))} FROM {_identifier(name)} NOT INDEXED"
    caseless = [column for column in columns if _ignores_case(connection, name, column)]
    rows = partial(connection.execute, query)
    return SqlTable(name, columns, references, size, rows, caseless=caseless)


def _ignores_case(connection: sqlite3.Connection, table: str, column: str) -> bool:
    """No pragma gives a column's collation, but a union compares by that of its first part."""
    nothing = f"SELECT {_identifier(column)} FROM {_identifier(table)} WHERE 0"
    try:
        return len(connection.execute(f"{nothing} UNION VALUES ('a'), ('A')").fetchall()) == 1
    except sqlite3.OperationalError:
        return False  # The collation is the server's own.


def _duckdb_tables(connection: DuckDBPyConnection) -> Iterator[SqlTable]:
    listed = connection.execute("SELECT table_oid, schema_name, table_name FROM duckdb_tables()")
    for oid, schema, name in listed.fetchall():
        # The full-text extension keeps each index in a schema of its own.
        if schema.startswith("fts_"):
            continue
        query = "SELECT column_name, data_type FROM duckdb_columns() WHERE table_oid = ?"
        types = dict(connection.execute(f"{query} ORDER BY column_index", [oid]).fetchall())
        keys = connection.execute(
            """SELECT unnest(constraint_column_names), referenced_table,
                      unnest(referenced_column_names)
               FROM duckdb_constraints() WHERE table_oid = ? AND constraint_type = 'FOREIGN KEY'""",
            [oid],
        )
        prefix = "" if schema == "main" else f"{schema}."
        references = {column: (prefix + table, key) for column, table, key in keys.fetchall()}
        place = _identifier(schema, name)
        [(size,)] = connection.execute(f"SELECT count(*) FROM {place}").fetchall()
        rows = partial(_duckdb_rows, connection, place, types)
        yield SqlTable(prefix + name, list(types), references, size, rows)


def _duckdb_rows(
    connection: DuckDBPyConnection, place: str, types: dict[str, str]
) -> Iterator[list[Any]]:
    """DuckDB has many types, and knows best how to write each as JSON."""
    is_plain = [kind in _PLAIN_TYPES for kind in types.values()]
    selected = (
        _identifier(column) if plain else f"to_json({_identifier(column)})"
        for column, plain in zip(types, is_plain, strict=True)
    )
    connection.execute(f"SELECT {', '.join(selected)} FROM {place}")
    while batch := connection.fetchmany(_BATCH_ROWS):
        for row in batch:
            cells = zip(row, is_plain, strict=True)
            yield [cell if plain or cell is None else json.loads(cell) for cell, plain in cells]


def _identifier(*names: str) -> str:
    """Quote a name, or the parts of one, for SQL."""
    return ".".join('"' + name.replace('"', '""') + '"' for name in names)
