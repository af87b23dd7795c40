"""What is inside a `Graph`: its records, their source, and look-ups by name."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, wraps
from typing import Any, TypeVar, cast

from memkit.errors import UsageError
from memkit.graph.facts import Claim, EntityFact, Fact, ObservationFact, keeps_order
from memkit.graph.records import Entity, Foreign, Json, Note, Relation
from memkit.graph.rewriting import Part, named_values, rewritten
from memkit.graph.source import Source
from memkit.large_inputs import collector_paused
from memkit.text.jsontext import is_blank, to_json
from memkit.text.masking import Masker
from memkit.text.wording import listing, quoted

T = TypeVar("T")

RESOLVE = (
    "Keeping both sides would bring back what either deleted, so first finish the merge with "
    "`memkit resolve FILE`, or by hand."
)


@dataclass(frozen=True, eq=False, repr=False)
class Contents:
    entities: tuple[Entity, ...] = ()
    relations: tuple[Relation, ...] = ()
    foreign: tuple[Foreign, ...] = ()
    notes: tuple[Note, ...] = ()
    source: Source = field(default_factory=Source)
    #: What `per_graph` functions have returned.
    cache: dict[object, Any] = field(default_factory=dict, init=False)

    def changed(
        self, entities: Iterable[Entity] | None = None, relations: Iterable[Relation] | None = None
    ) -> "Contents":
        return replace(
            self,
            entities=self.entities if entities is None else tuple(entities),
            relations=self.relations if relations is None else tuple(relations),
            source=self.source.edited(),
        )

    def with_source(self, **changes: Any) -> "Contents":
        return replace(self, source=replace(self.source, **changes))

    @property
    def is_in_reference_format(self) -> bool:
        """Whether every release reads the file that this came from."""
        return all(note.harmless for note in self.notes)

    @property
    def has_conflict_markers(self) -> bool:
        """A row of equals signs alone may underline a title."""
        return any(note.code == "conflict-marker" and note.text[0] != "=" for note in self.notes)

    def records(self) -> list[Entity | Relation]:
        return [*self.entities, *self.relations]

    def content(self) -> tuple[object, object]:
        """The data that `Graph.__eq__` compares."""
        return [e.content() for e in self.entities], [r.content() for r in self.relations]

    def numbered_other_text(self) -> list[tuple[int | None, str]]:
        """The foreign records and the unread text, each with its line, in the file's order."""
        texts = [(record.line, to_json(record.fields)) for record in self.foreign]
        texts += [(note.line, note.text) for note in self.notes if note.unread]
        return sorted(texts, key=lambda numbered: numbered[0] or math.inf)

    def other_text(self) -> list[str]:
        """The file's text that is no part of the graph: foreign records and unread text."""
        return [text for _, text in self.numbered_other_text()]

    def other_text_missing_from(self, later: "Contents") -> list[str]:
        """List the foreign and unread text that a later version has neither kept nor rewritten."""
        kept = set(later.other_text())
        gone = (text for text in self.other_text() if text not in kept)
        return [text for text in gone if not later.source.has_rewritten(text)]

    def other_lines(self) -> list[str]:
        """`other_text` as a server reads it: whole lines, without the blank ones."""
        texts = (self.source.verbatim.get(key, key[1]) for key in self.numbered_other_text())
        decoded = (t.encode("utf-8", "surrogateescape").decode("utf-8", "replace") for t in texts)
        return [line for text in decoded for line in text.split("\n") if not is_blank(line)]

    def to_dict(self) -> Json:
        with collector_paused():
            return {
                "entities": [entity.to_dict() for entity in self.entities],
                "relations": [relation.to_dict() for relation in self.relations],
            }

    def facts(self) -> dict[Fact, None]:
        """Each distinct name, observation and relation, in file order."""
        facts: list[Fact] = [EntityFact(entity.name) for entity in self.entities]
        facts += [ObservationFact(e.name, text) for e in self.entities for text in e.observations]
        return dict.fromkeys(facts + [relation.triple() for relation in self.relations])

    def claims(self) -> dict[Claim, object]:
        """Each fact, and each of its fields with its value. An entity's type is a field."""
        described: list[tuple[Fact, Json]] = []
        for e in self.entities:
            described.append((EntityFact(e.name), e.fields()))
            lines = e.described_observations() + e.orphan_details() if e.extra else []
            described += [(ObservationFact(e.name, text), fields) for text, fields in lines]
        described += [(r.triple(), r.extra) for r in self.relations if r.extra]
        return dict.fromkeys(map(Claim, self.facts())) | {
            Claim(fact, key, to_json(value)): value
            for fact, fields in described
            for key, value in fields.items()
        }

    def reordered_in(self, later: "Contents") -> list[str]:
        """Name the entities whose lines a later version has in another order."""
        return [
            name
            for name in self.first_row
            if (old := self.observations_of(name)) != (new := later.observations_of(name))
            and not keeps_order(old, new)
        ]

    def records_by_fact(self) -> dict[Fact, Entity | Relation]:
        """The first record that states each fact."""
        records: dict[Fact, Entity | Relation] = {r.triple(): r for r in reversed(self.relations)}
        for e in reversed(self.entities):
            records[EntityFact(e.name)] = e
            records |= {ObservationFact(e.name, text): e for text in e.observations}
        return records

    def parts(self) -> list[Part]:
        """Every record and note, which is everything that contains stored text."""
        return [*self.records(), *self.foreign, *self.notes]

    def with_parts(self, parts: list[Part]) -> "Contents":
        def of_kind(kind: type) -> tuple[Any, ...]:
            return tuple(part for part in parts if isinstance(part, kind))

        return replace(
            self,
            entities=of_kind(Entity),
            relations=of_kind(Relation),
            foreign=of_kind(Foreign),
            notes=of_kind(Note),
            source=replace(self.source, verbatim={}),
        )

    @cached_property
    def mask(self) -> Masker:
        """A masker that has studied all of this graph's text, to mask text for a view."""
        masker = Masker() | self.source.mask_of_whole()
        for part in self.parts():
            rewritten(part, masker.study)
            for text in named_values(part):
                masker.study(text)
        return masker

    @property
    def masked(self) -> "Contents":
        """The same records with their secrets masked, to build a view from. Never save them."""
        # Caching `self` would make a reference cycle, and delay freeing the graph.
        return self._masked if self.mask.has_seen_any else self

    @cached_property
    def _masked(self) -> "Contents":
        return self.masked_by(self.mask)

    def masked_by(self, mask: Masker) -> "Contents":
        if not mask.has_seen_any:
            return self
        return self.with_parts([rewritten(part, mask) for part in self.parts()])

    def quoted(self, text: str, width: int = 60) -> str:
        """Quote a text of this graph in a message."""
        return quoted(self.mask(text), width)

    def quoted_listing(self, texts: Sequence[str], most: int = 5) -> str:
        return listing([*map(self.quoted, texts[:most]), *texts[most:]], most)

    @cached_property
    def first_row(self) -> dict[str, int]:
        """Each defined name, in file order, with the row of its first entity."""
        rows: dict[str, int] = {}
        for row, entity in enumerate(self.entities):
            rows.setdefault(entity.name, row)
        return rows

    @cached_property
    def repeated_rows(self) -> dict[str, list[int]]:
        """The later rows of each name that several entities have."""
        rows = defaultdict(list)
        for row, entity in enumerate(self.entities):
            if self.first_row[entity.name] != row:
                rows[entity.name].append(row)
        return dict(rows)

    def rows_named(self, name: str) -> list[int]:
        if name not in self.first_row:
            return []
        return [self.first_row[name], *self.repeated_rows.get(name, ())]

    def entities_named(self, name: str) -> list[Entity]:
        return [self.entities[row] for row in self.rows_named(name)]

    def type_of(self, name: str) -> str | None:
        row = self.first_row.get(name)
        return None if row is None else self.entities[row].entity_type

    def observations_of(self, name: str) -> list[str]:
        return [text for row in self.rows_named(name) for text in self.entities[row].observations]

    @cached_property
    def relation_rows(self) -> dict[str, list[int]]:
        """The rows of the relations that touch each name, defined or not."""
        rows = defaultdict(list)
        for row, relation in enumerate(self.relations):
            rows[relation.source].append(row)
            if relation.target != relation.source:
                rows[relation.target].append(row)
        return dict(rows)

    def relations_touching(self, names: Iterable[str]) -> list[Relation]:
        rows = {row for name in names for row in self.relation_rows.get(name, ())}
        return [self.relations[row] for row in sorted(rows)]

    def within(self, hops: int, names: Iterable[str]) -> list[str]:
        """List these names, and the entities that at most `hops` relations lead to from them."""
        if not isinstance(hops, int) or hops < 0:
            raise UsageError(f"hops must be a whole number, 0 or more, not {hops!r}.")
        reached = dict.fromkeys(names)
        frontier = list(reached)
        for _ in range(hops):
            ends = (end for r in self.relations_touching(frontier) for end in (r.source, r.target))
            frontier = [name for name in ends if name not in reached and name in self.first_row]
            if not frontier:
                break
            reached |= dict.fromkeys(frontier)
        return list(reached)

    def require_known(self, names: Iterable[str]) -> None:
        """Raise UsageError for a name that neither an entity nor a relation has."""
        for name in names:
            if not isinstance(name, str):
                raise UsageError(f"A name must be text, not {name!r}.")
            if name not in self.first_row and name not in self.relation_rows:
                raise UsageError(
                    f"Nothing is named {quoted(name)}. Names are exact; see .entities."
                )

    def degree(self, name: str) -> int:
        return len(self.relation_rows.get(name, ()))

    @cached_property
    def undefined(self) -> list[str]:
        """Names that relations refer to and no entity has."""
        ends = (name for r in self.relations for name in (r.source, r.target))
        return list(dict.fromkeys(name for name in ends if name not in self.first_row))

    @cached_property
    def isolated(self) -> list[str]:
        return [name for name in self.first_row if name not in self.relation_rows]

    @cached_property
    def type_counts(self) -> Counter[str]:
        return Counter(entity.entity_type for entity in self.entities)

    @cached_property
    def observation_count(self) -> int:
        return sum(len(entity.observations) for entity in self.entities)


def per_graph(build: Callable[[Contents], T]) -> Callable[[Contents], T]:
    """Cache a function of a graph for as long as the graph lives."""

    @wraps(build)
    def cached(contents: Contents) -> T:
        if build not in contents.cache:
            contents.cache[build] = build(contents)
        return cast(T, contents.cache[build])

    return cached
