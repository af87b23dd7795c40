"""Which reader takes a path. What no row of the table takes goes to the JSON reader."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from memkit.graph.contents import Contents
from memkit.graph.source import Origin
from memkit.limits import Limits
from memkit.paths import first_bytes, real_path


class Store(NamedTuple):
    """A kind of memory other than a JSON file."""

    #: What messages call it, such as "an SQLite database".
    phrase: str
    #: Is asked with the path and the file's first 64 KiB, which for a folder are empty. It runs on
    #: every load, so it imports nothing heavy.
    recognises: Callable[[Path, bytes], bool]
    #: The "module.function" in this package that takes (path, encoding, limits) and gives Contents.
    reader: str

    def read(self, path: Path, encoding: str | None, limits: Limits) -> Contents:
        module, _, function = self.reader.rpartition(".")
        reader = getattr(import_module(f"{__package__}.{module}"), function)
        contents: Contents = reader(path, encoding, limits)
        # No digest is needed, since nothing is ever saved over a store.
        return contents.with_source(
            origin=Origin(real_path(path), None),
            store=contents.source.store or self.phrase,
            raw=None,
        )


# The first row that recognises a path takes it.
STORES: tuple[Store, ...] = (
    # Databases
    # Exports
    # Markdown
)


def store_at(path: Path) -> Store | None:
    """Return None for a JSON file, and for whatever else no row recognises."""
    head = first_bytes(path, 2**16)
    return None if head is None else next((s for s in STORES if s.recognises(path, head)), None)
