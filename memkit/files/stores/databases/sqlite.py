"""Opening an SQLite database, which libSQL writes too."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from memkit.errors import FormatError
from memkit.files.stores.databases.joining import contents_in
from memkit.files.stores.databases.snapshots import snapshot
from memkit.files.stores.databases.tables import Table, identifier
from memkit.graph.graph import Graph
from memkit.limits import Limits
from memkit.text.wording import shorten

# An index only repeats what other tables have.
_SEARCH_INDEX = re.compile(r"FTS|(?i:(?:^|_)(?:fts\d?|vec|search|index)(?:$|_))")
# The tables in which the full-text and vector extensions keep a virtual table's data.
_STORAGE = (
    r"_(?:config|content|data|docsize|idx|segdir|segments|stat|index|info|rowids|auxiliary"
    r"|(?:vector_|metadata)?chunks\d*|metadatatext\d+)"
)


def read_sqlite(path: Path, encoding: str | None, limits: Limits) -> Graph:
    """A database states its own encoding, so `encoding` is not used."""
    try:
        with snapshot(path, ("-wal", "-journal"), limits) as copy:  # noqa: SIM117
            with closing(sqlite3.connect(copy)) as connection:
                # SQLite stores any bytes as text. `rows.py` reports those that are not UTF-8.
                connection.text_factory = lambda data: data.decode("utf-8", "surrogateescape")
                return contents_in(list(_sqlite_tables(connection)), limits)
    except (sqlite3.Error, UnicodeError) as error:
        raise FormatError(
            f"SQLite cannot read it: {shorten(str(error), 200)}. If it is encrypted, load a "
            "decrypted copy. If it is damaged, load a backup, or what sqlite3's .recover saves."
        ) from None


def _sqlite_tables(connection: sqlite3.Connection) -> Iterator[Table]:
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
            yield Table(name, (), {}, None, tuple)  # it needs an extension


def _sqlite_table(connection: sqlite3.Connection, name: str) -> Table:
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
    (size,) = connection.execute(f"SELECT count(*) FROM {identifier(name)}").fetchone()
    # An index that covers the columns would give the rows in its own order.
    query = f"SELECT {', '.join(map(identifier, columns))} FROM {identifier(name)} NOT INDEXED"
    caseless = [column for column in columns if _ignores_case(connection, name, column)]
    rows = partial(connection.execute, query)
    return Table(name, columns, references, size, rows, caseless=caseless)


def _ignores_case(connection: sqlite3.Connection, table: str, column: str) -> bool:
    """No pragma gives a column's collation, but a union compares by that of its first part."""
    nothing = f"SELECT {identifier(column)} FROM {identifier(table)} WHERE 0"
    try:
        return len(connection.execute(f"{nothing} UNION VALUES ('a'), ('A')").fetchall()) == 1
    except sqlite3.OperationalError:
        return False  # The collation is the server's own.
