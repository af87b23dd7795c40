"""Opening a DuckDB database."""

from __future__ import annotations

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from memkit.errors import FormatError, UsageError
from memkit.files.stores.databases.joining import contents_in
from memkit.files.stores.databases.snapshots import snapshot
from memkit.files.stores.databases.tables import Table, identifier
from memkit.graph.graph import Graph
from memkit.limits import Limits
from memkit.paths import shown
from memkit.text.wording import shorten

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# Nothing in a database may make DuckDB fetch an extension, or read another file.
_DUCKDB_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "enable_external_access": False,
}
_PLAIN_TYPES = ("VARCHAR", "BLOB")
_BATCH_ROWS = 1000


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
        with snapshot(path, (".wal",), limits) as copy:  # noqa: SIM117
            with duckdb.connect(str(copy), read_only=True, config=_DUCKDB_SETTINGS) as connection:
                return contents_in(list(_duckdb_tables(connection)), limits)
    except duckdb.Error as error:
        raise FormatError(
            f"DuckDB {duckdb.__version__} cannot read it: {shorten(str(error), 300)} If it is "
            "encrypted, load a decrypted copy. If a later DuckDB wrote it, upgrade duckdb."
        ) from None


def _duckdb_tables(connection: DuckDBPyConnection) -> Iterator[Table]:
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
        place = identifier(schema, name)
        [(size,)] = connection.execute(f"SELECT count(*) FROM {place}").fetchall()
        rows = partial(_duckdb_rows, connection, place, types)
        yield Table(prefix + name, list(types), references, size, rows)


def _duckdb_rows(connection: DuckDBPyConnection, place: str, types: dict[str, str]) -> Iterator[list[Any]]:
    """DuckDB has many types, and knows best how to write each as JSON."""
    is_plain = [kind in _PLAIN_TYPES for kind in types.values()]
    selected = (
        identifier(column) if plain else f"to_json({identifier(column)})"
        for column, plain in zip(types, is_plain, strict=True)
    )
    connection.execute(f"SELECT {', '.join(selected)} FROM {place}")
    while batch := connection.fetchmany(_BATCH_ROWS):
        for row in batch:
            cells = zip(row, is_plain, strict=True)
            yield [cell if plain or cell is None else json.loads(cell) for cell, plain in cells]
