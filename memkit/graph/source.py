"""Where a graph came from. None of this is part of its value, but `save` and `check` need it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import xxhash

from memkit.graph.places import Places
from memkit.text.masking import Masker


class Origin(NamedTuple):
    """One version of a file."""

    path: Path
    #: None if there was no file. The bytes themselves would keep deleted text in a pickle.
    digest: str | None


@dataclass(frozen=True, eq=False, repr=False)
class Source:
    #: The file that the graph was loaded from.
    origin: Origin | None = None
    #: What the origin is if not a JSON file, such as "an SQLite database". It is then read-only.
    store: str | None = None
    #: The file and line of each fact, if the origin is Markdown.
    places: Places | None = None
    #: Digests of the bytes that the graph came from, besides its origin's. `save` adds to the set,
    #: and each edit takes a copy, so that two edits of one graph cannot undo each other.
    digests: set[str | None] = field(default_factory=set)
    is_edited: bool = False
    #: The bytes that were read, until the graph is edited.
    raw: bytes | None = None
    #: The encoding that was named when they were read.
    encoding: str | None = None
    #: The whole lines, spacing included, of each foreign record and unread text with its number.
    verbatim: Mapping[tuple[int | None, str], str] = field(default_factory=dict)
    #: Digests of the file's texts that `redact` rewrote. Never copy these originals to `.rejected`.
    rewritten: frozenset[str | None] = frozenset()
    #: Gives the masker of the graph that this is an excerpt of, which may have a secret's label.
    mask_of_whole: Callable[[], Masker] = Masker
    #: What is known of the file beyond its text, such as its history. Edits share it.
    cache: dict[object, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """A title for a picture or a page."""
        return self.origin.path.name if self.origin else "Memory graph"

    def edited(self) -> "Source":
        return replace(self, raw=None, digests=self.came_from(), is_edited=True)

    def came_from(self) -> set[str | None]:
        """Digests of what the graph, or one that it is an edit of, was read from or saved as."""
        return {*self.digests, digest_of(self.raw), self.origin and self.origin.digest}

    def with_rewritten(self, texts: Iterable[str]) -> "Source":
        return replace(self, rewritten=self.rewritten.union(map(_digest_of_text, texts)))

    def has_rewritten(self, text: str) -> bool:
        return _digest_of_text(text) in self.rewritten


def digest_of(data: bytes | None) -> str | None:
    return None if data is None else xxhash.xxh3_128_hexdigest(data)


def _digest_of_text(text: str) -> str | None:
    return digest_of(text.encode("utf-8", "surrogatepass"))
