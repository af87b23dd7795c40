"""A table, as every engine describes it."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

_SAMPLE_ROWS = 1000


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
    #: The names of the other tables that were joined into this one.
    parts: tuple[str, ...] = ()
    #: The columns in which the database takes "Pia" and "pia" for the same value.
    caseless: Collection[str] = ()

    def position(self, column: str) -> int:
        """SQL ignores the case of names."""
        return [each.lower() for each in self.columns].index(column.lower())

    def sample(self, column: str) -> list[Any]:
        at = self.position(column)
        return [row[at] for row in islice(self.rows(), _SAMPLE_ROWS)]

    def keys_to(self, other: "Table") -> list[str]:
        """List the columns that are declared to refer to a column that the other table has."""
        targets = {(other.name.lower(), column.lower()) for column in other.columns}
        declared = ((c, self.references[c]) for c in self.columns if c in self.references)
        return [c for c, (table, key) in declared if (table.lower(), key.lower()) in targets]


def identifier(*names: str) -> str:
    """Quote a name, or the parts of one, for SQL."""
    return ".".join('"' + name.replace('"', '""') + '"' for name in names)
