"""Every format but the memory file's own JSON, and the table that chooses among them.

To add a format, write a module here with its reader, its writer or both, and give it a row in
`FORMATS`. `load`, `load_many`, `export` and the commands then know it. A memory that one of these
readers gives is a store: `save` never writes to it.
"""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

from memkit.errors import MemkitError, UsageError
from memkit.files.formats.common import Export
from memkit.files.formats.markdown_folder import has_notes, is_note
from memkit.files.jsonl import read_bytes
from memkit.files.signatures import is_duckdb, is_sqlite
from memkit.graph.graph import Graph
from memkit.graph.source import Origin
from memkit.paths import DEFAULT_LIMITS, Limits, first_bytes, read_file, real_path, shown

# Only reading a whole file tells an export of Neo4j or mem0. These spare an ordinary memory from
# that at every write.
_MEMORY_FILE = re.compile(rb'\s*\{\s*"type"\s*:\s*"(?:entity|relation)"')
_SIGN = re.compile(rb'"(?:node|relationship|memory|user_id)"')

_TABLES = ("entities", "observations", "relations")


class Format(NamedTuple):
    """One row of `FORMATS`. Its module is imported only when it is used."""

    #: What `export` takes as `format=`.
    name: str
    #: What messages call it, such as "an SQLite database".
    phrase: str
    suffixes: tuple[str, ...] = ()
    #: The "module.function" in this folder that takes (path, encoding, limits) and gives a Graph.
    reader: str | None = None
    #: The "module.function" that takes (graph, export) and fills in the `Export`.
    writer: str | None = None
    #: For a format that its suffixes do not tell. It is asked on every load, with the path and the
    #: file's first 64 KiB, which for a folder are empty.
    recognises: Callable[[Path, bytes], bool] | None = None

    def takes(self, path: Path, head: bytes) -> bool:
        if self.recognises:
            return self.recognises(path, head)
        return path.suffix.lower() in self.suffixes and path.is_file()

    def read(self, path: Path, encoding: str | None, limits: Limits) -> Graph:
        graph: Graph = resolve_name(f"{__name__}.{self.reader}")(path, encoding, limits)
        # No digest is needed, since nothing is ever saved over a store.
        origin = Origin(real_path(path), None)
        return graph.with_source(origin=origin, store=self.phrase, encoding=encoding)

    def write(self, graph: Graph, target: Path) -> Export:
        """Make the files in memory. Nothing is on the disk yet."""
        export = Export(self.name, target)
        resolve_name(f"{__name__}.{self.writer}")(graph, export)
        return export


def _is_opaque_database(path: Path, head: bytes) -> bool:
    """Encryption hides SQLite's signature, and leaves whole pages of what looks like noise."""
    is_noise = len(head) % 512 == 0 and len(set(head)) > 240
    return is_noise and path.suffix.lower() in (".db", ".sqlite", ".sqlite3")


def _has_tables(suffix: str, path: Path, head: bytes) -> bool:
    if not (path.is_dir() or path.suffix.lower() == suffix):
        return False
    return path.is_file() or table_files(path, suffix)["entities"].is_file()


_DATABASES = (
    Format(
        "sqlite",
        "an SQLite database",
        reader="databases.read_sqlite",
        recognises=lambda _, head: is_sqlite(head),
    ),
    Format(
        "duckdb",
        "a DuckDB database",
        reader="databases.read_duckdb",
        recognises=lambda _, head: is_duckdb(head),
    ),
    Format(
        "opaque",
        "an encrypted or damaged database",
        reader="databases.read_sqlite",
        recognises=_is_opaque_database,
    ),
)


#: The first row that takes a path reads it.
FORMATS = (
    *_DATABASES,
    Format(
        "graphml", "a GraphML file", (".graphml",), "graphml.read_graphml", "graphml.write_graphml"
    ),
    Format("gexf", "a GEXF file", (".gexf",), "graphml.read_gexf", "graphml.write_gexf"),
    Format(
        "csv",
        "a CSV export",
        (".csv",),
        "tabular.read_csv",
        "tabular.write_csv",
        partial(_has_tables, ".csv"),
    ),
    Format(
        "parquet",
        "a Parquet table",
        (".parquet",),
        "tabular.read_parquet",
        "tabular.write_parquet",
        partial(_has_tables, ".parquet"),
    ),
    Format("mermaid", "a Mermaid chart", (".mmd", ".mermaid"), writer="mermaid.write_flowchart"),
    Format("note", "a Markdown note", reader="markdown.read_note", recognises=is_note),
    Format(
        "markdown",
        "a folder of Markdown notes",
        ("", ".md", ".markdown"),
        "markdown.read_folder",
        "markdown.write_notes",
        has_notes,
    ),
    # The page is made by viz/, which stands above this folder.
    Format("html", "a page", (".html", ".htm")),
)


def store_at(path: Path) -> Format | None:
    """Find the format that reads a path. What none takes, such as JSON, goes to `jsonl.py`."""
    head = first_bytes(path, 2**16)
    # An export to `out.csv` writes three files beside that path, and none at it.
    if head is None and path.suffix.lower() not in (".csv", ".parquet"):
        return None
    return next((kind for kind in FORMATS if kind.reader and kind.takes(path, head or b"")), None)


def export_format(path: Path, name: str | None = None) -> Format:
    """Find the format to write: the one with this name, or else with the path's suffix."""
    suffix = path.suffix.lower()
    choices = [kind for kind in FORMATS if kind.writer or kind.name == "html"]
    for kind in choices:
        if kind.name == name if name else suffix in kind.suffixes:
            return kind
    raise UsageError(
        f"Cannot export {shown(path)} as {name or suffix[1:]!r}. The formats are "
        f"{', '.join(kind.name for kind in choices)}; for JSONL there is memkit.save."
    )


def has_export_suffix(path: Path) -> bool:
    """Tell whether the name promises another format. A memory may have no suffix, or be .md."""
    suffix = path.suffix.lower()
    return any(suffix in kind.suffixes for kind in FORMATS if kind.name != "markdown")


def read_only_kind(path: Path) -> str | None:
    """Return what messages call the memory at `path`, if it is one that memkit never writes."""
    if store := store_at(path):
        return store.phrase
    head = first_bytes(path, 64)
    if not head or _MEMORY_FILE.match(head):
        return None
    try:
        data = read_file(path, DEFAULT_LIMITS)
        return read_bytes(data).source.store if _SIGN.search(data.replace(b"\0", b"")) else None
    except MemkitError:
        return None


def database_of(path: Path) -> Path | None:
    """Return the database that the path is, or whose log it is, by its name."""
    file = path.parent / re.sub(r"(?<=.)(?:-wal|-shm|-journal|\.wal)$", "", path.name)
    head = first_bytes(file, 2**16) or b""
    return file if any(kind.takes(file, head) for kind in _DATABASES) else None


def table_files(path: Path, suffix: str) -> dict[str, Path]:
    """Name an export's three tables, from one of them or from the path that `export` was given."""
    if path.is_dir():
        return {table: path / f"{table}{suffix}" for table in _TABLES}
    stem, dot, last = path.stem.rpartition(".")
    prefix = stem + dot if last in _TABLES and path.is_file() else f"{path.stem}."
    suffix = path.suffix if path.is_file() else suffix
    return {table: path.with_name(f"{prefix}{table}{suffix}") for table in _TABLES}
