"""How memkit's own CSV, Parquet, GraphML and GEXF exports are recognised."""

import re
from collections.abc import Collection
from pathlib import Path

from memkit.paths import first_bytes
from memkit.text import delimited

#: The columns that show which table a file holds.
TABLES = {
    "entities": ("name", "entity_type"),
    "observations": ("entity", "position", "text"),
    "relations": ("source", "target", "relation_type"),
}
DELIMITERS = ",;\t|"
#: The heading may be below a title or a `sep=` line, but not further down than this.
TOP_LINES = 10

_ROOT = re.compile(r"<(?![?!])(?:[\w.-]+:)?([\w.-]+)")
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)


def column_name(heading: str) -> str:
    """Somebody may have tidied `entity_type` to "Entity Type"."""
    return heading.strip().lower().replace(" ", "_")


def table_with(columns: Collection[str]) -> str | None:
    names = set(map(column_name, columns))
    return next((table for table, signs in TABLES.items() if names.issuperset(signs)), None)


def tables_written_for(path: Path, suffix: str) -> Path | None:
    """Find the table of entities from the path that `export` was given: a folder, or `out.csv`."""
    if path.is_dir():
        files = [path / f"{table}{suffix}" for table in TABLES]
    elif path.suffix.lower() == suffix and not path.exists():
        files = [path.with_name(f"{path.stem}.{table}{suffix}") for table in TABLES]
    else:
        return None
    return files[0] if all(first_bytes(file, 1) for file in files) else None


def is_csv(path: Path, head: bytes) -> bool:
    if not head:
        return tables_written_for(path, ".csv") is not None
    text = _ascii_of(head)
    # JSON, XML and Markdown may quote a table's heading without being a table.
    if text.lstrip().startswith(("{", "[", "<")) or path.suffix.lower() in (".md", ".markdown"):
        return False
    top = [line for line in delimited.lines_of(text)[:TOP_LINES] if not line.startswith("{")]
    return delimited.find_heading(top, table_with, DELIMITERS) is not None


def is_parquet(path: Path, head: bytes) -> bool:
    return head.startswith(b"PAR1") if head else tables_written_for(path, ".parquet") is not None


def is_graphml(path: Path, head: bytes) -> bool:
    return _root_element(head) == "graphml"


def is_gexf(path: Path, head: bytes) -> bool:
    return _root_element(head) == "gexf"


def _root_element(head: bytes) -> str | None:
    text = _ascii_of(head).lstrip()
    root = _ROOT.search(_COMMENT.sub("", text)) if text.startswith("<") else None
    return root[1] if root else None


def _ascii_of(head: bytes) -> str:
    """Every sign is ASCII, which shows through a byte order mark, UTF-16 or a legacy encoding."""
    return head.replace(b"\0", b"").decode("ascii", "ignore")
