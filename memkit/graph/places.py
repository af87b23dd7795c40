"""Where in a folder of Markdown notes each fact was read.

Like a line number, a place is no part of a graph's value: a line that has only moved is no change.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from memkit.graph.facts import Fact

#: Claude Code's index of its notes, and how much of it is loaded at the start of a conversation.
INDEX, INDEX_LINES, INDEX_BYTES = "MEMORY.md", 200, 25_000
INDEX_TYPE = "index"
#: The type of the relation that a plain link makes.
UNTYPED = "links_to"
#: What follows each heading at the start of an observation.
HEADING_MARK = " ›"


class Place(NamedTuple):
    #: The path from the top of the folder.
    file: str
    line: int


class Places(NamedTuple):
    by_fact: Mapping[Fact, list[Place]]
    #: False for one note that was read without its neighbours.
    is_folder: bool
    has_index: bool
    #: The lines of the index that are past its limits.
    unloaded: range

    def of(self, facts: Iterable[Fact]) -> list[Place | None]:
        """Give a repeated fact its places in turn, and None to a fact that an edit has made."""
        seen: Counter[Fact] = Counter()
        found: list[Place | None] = []
        for fact in facts:
            places = self.by_fact.get(fact, [])
            found.append(places[seen[fact]] if seen[fact] < len(places) else None)
            seen[fact] += 1
        return found

    def as_data(self, facts: Iterable[Fact]) -> tuple[object, ...]:
        """Plain data for a pickle, about these facts only: it must not keep deleted text."""
        kept = {tuple(f): [*map(tuple, self.by_fact[f])] for f in facts if f in self.by_fact}
        return kept, *self[1:]

    @classmethod
    def from_data(cls, by_fact: Mapping[Fact, list[tuple[str, int]]], *rest: Any) -> "Places":
        return cls({fact: [Place(*p) for p in places] for fact, places in by_fact.items()}, *rest)
