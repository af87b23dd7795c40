"""A table, as every engine describes it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    columns: Sequence[str]
    #: The table and the column that each declared foreign key refers to.
    references: Mapping[str, tuple[str, str]]
    #: The number of rows, or None if they cannot be read.
    size: int | None
    #: Gives the rows in the order in which they are stored.
    rows: Callable[[], Iterable[Sequence[Any]]]


def identifier(*names: str) -> str:
    """Quote a name, or the parts of one, for SQL."""
    return ".".join('"' + name.replace('"', '""') + '"' for name in names)
