"""Which reader takes a path. What no row of the table takes goes to the JSON reader."""

import re
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from memkit.errors import MemkitError
from memkit.files.formats.markdown_folder import has_notes, is_note
from memkit.files.jsonl import read_bytes
from memkit.files.signatures import is_duckdb, is_sqlite
from memkit.graph.graph import Graph
from memkit.graph.source import Origin
from memkit.paths import DEFAULT_LIMITS, Limits, first_bytes, read_file, real_path


class Store(NamedTuple):
    """A kind of memory other than a JSON file."""

    #: What messages call it, such as "an SQLite database".
    phrase: str
    #: Is asked with the path and the file's first 64 KiB, which for a folder are empty. It runs on
    #: every load, so it imports nothing heavy.
    recognises: Callable[[Path, bytes], bool]
    #: The "module.function" in this package that takes (path, encoding, limits) and gives Graph.
    reader: str

    def read(self, path: Path, encoding: str | None, limits: Limits) -> Graph:
        module, _, function = self.reader.rpartition(".")
        reader = getattr(import_module(f"{__package__}.{module}"), function)
        graph: Graph = reader(path, encoding, limits)
        # No digest is needed, since nothing is ever saved over a store.
        return graph.with_source(
            origin=Origin(real_path(path), None),
            store=graph.source.store or self.phrase,
            raw=None,
        )


def _is_opaque_database(path: Path, head: bytes) -> bool:
    """Encryption hides SQLite's signature, and leaves whole pages of what looks like noise."""
    is_noise = len(head) % 512 == 0 and len(set(head)) > 240
    return is_noise and path.suffix.lower() in (".db", ".sqlite", ".sqlite3")


def table_files(path: Path, suffix: str) -> dict[str, Path]:
    """Name an export's three tables, from one of them or from the path that `export` was given."""
    if path.is_dir():
        return {table: path / f"{table}{suffix}" for table in _TABLES}
    stem, dot, last = path.stem.rpartition(".")
    prefix = stem + dot if last in _TABLES and path.is_file() else f"{path.stem}."
    suffix = path.suffix if path.is_file() else suffix
    return {table: path.with_name(f"{prefix}{table}{suffix}") for table in _TABLES}


def _ends_in(suffix: str) -> Callable[[Path, bytes], bool]:
    return lambda path, _: path.suffix.lower() == suffix and path.is_file()


def _has_tables(suffix: str) -> Callable[[Path, bytes], bool]:
    def recognises(path: Path, _: bytes) -> bool:
        if not (path.is_dir() or path.suffix.lower() == suffix):
            return False
        return path.is_file() or table_files(path, suffix)["entities"].is_file()

    return recognises


_TABLES = ("entities", "observations", "relations")
_DATABASES = (
    Store("an SQLite database", lambda _, head: is_sqlite(head), "databases.read_sqlite"),
    Store("a DuckDB database", lambda _, head: is_duckdb(head), "databases.read_duckdb"),
    Store("an encrypted or damaged database", _is_opaque_database, "databases.read_sqlite"),
)
# The first row that recognises a path takes it.
STORES: tuple[Store, ...] = (
    *_DATABASES,
    # Exports
    Store("a CSV export", _has_tables(".csv"), "tabular.read_csv"),
    Store("a Parquet table", _has_tables(".parquet"), "tabular.read_parquet"),
    Store("a GraphML file", _ends_in(".graphml"), "graphml.read_graphml"),
    Store("a GEXF file", _ends_in(".gexf"), "graphml.read_gexf"),
    # Markdown
    Store("a Markdown note", is_note, "markdown.read_note"),
    Store("a folder of Markdown notes", has_notes, "markdown.read_folder"),
)


def store_at(path: Path) -> Store | None:
    """Return None for a JSON file, and for whatever else no row recognises."""
    head = first_bytes(path, 2**16)
    # An export to `out.csv` writes three files beside that path, and none at it.
    if head is None and path.suffix.lower() in (".csv", ".parquet"):
        head = b""
    return None if head is None else next((s for s in STORES if s.recognises(path, head)), None)


def read_only_kind(path: Path) -> str | None:
    """Return what messages call the memory at `path`, if it is one that memkit never writes."""
    store = store_at(path)
    return store.phrase if store else json_export_at(path)


def database_of(path: Path) -> Path | None:
    """Return the database that the path is, or whose log it is, by its name."""
    file = path.parent / re.sub(r"(?<=.)(?:-wal|-shm|-journal|\.wal)$", "", path.name)
    head = first_bytes(file, 2**16) or b""
    return file if any(store.recognises(file, head) for store in _DATABASES) else None


# The exports of Neo4j and mem0. The JSON reader reads them, but they are no memory files.

# Only reading the whole file can tell. These spare an ordinary memory from that at every write.
_MEMORY_FILE = re.compile(rb'\s*\{\s*"type"\s*:\s*"(?:entity|relation)"')
_SIGN = re.compile(rb'"(?:node|relationship|memory|user_id)"')


def json_export_at(path: Path) -> str | None:
    """Return what messages call the file, such as "a mem0 export", if it is one."""
    head = first_bytes(path, 64)
    if not head or _MEMORY_FILE.match(head):
        return None
    try:
        data = read_file(path, DEFAULT_LIMITS)
        return read_bytes(data).source.store if _SIGN.search(data.replace(b"\0", b"")) else None
    except MemkitError:
        return None
