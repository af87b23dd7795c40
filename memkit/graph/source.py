"""Where a graph came from: its file and, for Markdown notes, the place of each fact.

None of this is part of a graph's value, so a line that has only moved is no change.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import xxhash

from memkit.graph.agents import INDEX as INDEX, Agent, agent_with_key
from memkit.graph.records import EntityFact, Fact, ObservationFact
from memkit.text.masking import Masker

INDEX_TYPE = "index"
#: The type of the relation that a plain link makes.
UNTYPED = "links_to"
#: What follows each heading at the start of an observation.
HEADING_MARK = " ›"


def body_of(text: str) -> str:
    """Remove the headings that open a line of a note."""
    return text.rpartition(HEADING_MARK)[2]


class Place(NamedTuple):
    #: The path from the top of the folder.
    file: str
    line: int


class Size(NamedTuple):
    """A note's file as its agent reads it."""

    #: The estimated tokens of the part that is loaded, and of the part that a limit cuts off.
    tokens: int | None = None
    cut_tokens: int = 0
    #: The lines that are cut off.
    cut: range = range(0)
    #: Its size as a share of its limit, if it has one.
    fullness: float | None = None


class Places(NamedTuple):
    by_fact: Mapping[Fact, list[Place]]
    #: False for one note that was read without its neighbours.
    is_folder: bool
    has_index: bool
    agent: Agent
    sizes: Mapping[str, Size]
    #: For an observation under headings, how many of its first characters they are.
    sections: Mapping[Fact, int]

    def cut_from(self, file: str) -> range:
        return self.sizes.get(file, Size()).cut

    def section_of(self, fact: ObservationFact) -> str | None:
        """Return the headings above an observation. Its own words may have their mark too."""
        length = self.sections.get(fact)
        return None if length is None else fact[1][:length]

    def label(self, entity: str, text: str | None = None) -> str:
        """Name an observation's `file:line`, or an entity's file, or nothing if an edit made it."""
        if found := text is not None and self.by_fact.get(ObservationFact(entity, text)):
            return f"{found[0].file}:{found[0].line}"
        return next((place.file for place in self.by_fact.get(EntityFact(entity), ())), "")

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
        files = {file for places in kept.values() for file, _ in places}
        sizes = {file: tuple(size) for file, size in self.sizes.items() if file in files}
        sections = {tuple(fact): length for fact, length in self.sections.items() if fact in kept}
        return kept, self.is_folder, self.has_index, range(0), self.agent.key, sizes, sections

    @classmethod
    def from_data(
        cls,
        by_fact: Mapping[Fact, list[tuple[str, int]]],
        is_folder: bool,
        has_index: bool,
        cut_from_index: range,
        agent: str | None = None,
        sizes: Mapping[str, tuple[Any, ...]] | None = None,
        sections: Mapping[Fact, int] | None = None,
    ) -> "Places":
        """The first pickles end after `cut_from_index`, and knew only Claude Code's index."""
        if sizes is None:
            agent, sizes = "claude-code" if has_index else None, {INDEX: Size(cut=cut_from_index)}
        return cls(
            {fact: [Place(*place) for place in places] for fact, places in by_fact.items()},
            is_folder,
            has_index,
            agent_with_key(agent or ""),
            {file: Size(*size) for file, size in sizes.items()},
            sections or {},
        )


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
