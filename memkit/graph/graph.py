"""`Graph`: the one immutable value, with its frames for users and its look-ups for memkit."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from msgspec.structs import astuple

from memkit.errors import FormatError, UsageError
from memkit.graph.records import (
    Claim,
    Entity,
    EntityFact,
    Fact,
    Foreign,
    Json,
    Note,
    ObservationFact,
    Part,
    Relation,
    keeps_order,
    named_values,
    rewritten,
)
from memkit.graph.source import Origin, Places, Source, digest_of
from memkit.progress import with_progress
from memkit.text.jsontext import is_blank, to_json
from memkit.text.masking import Masker
from memkit.text.wording import listing, quoted
from memkit.view import Result, View

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd

    from memkit.graph.entry import Entry

# Version 1 stores the bytes of the original file, and later versions only their digest.
_PICKLE_VERSION = 2
_PUBLIC = {"entities", "observations", "relations", "notes", "tokens"}
_PUBLIC |= {"to_dict", "to_networkx", "replace", "subgraph"}
T = TypeVar("T")

RESOLVE = (
    "Keeping both sides would bring back what either deleted, so first finish the merge with "
    "`memkit resolve FILE`, or by hand."
)


@dataclass(frozen=True, eq=False, repr=False)
class Graph(Result):
    """A memory: entities, their observations, and the relations between them.

    A graph never changes; every edit gives a new one. `Graph()` is the empty graph, and
    `memkit.load` reads one from a file. `graph["name"]` gives one entity with its observations and
    relations, and `"name" in graph` tells whether there is one.

    Two graphs are equal when they have the same entities and relations, extra fields included, in
    the same order. Line numbers, notes and foreign records do not count.

    Examples
    --------
    >>> import memkit
    >>> g = memkit.example("fixture")
    >>> g.relations[["source", "target"]].values.tolist()
    [['FixtureProject', 'FixtureGuide']]
    """

    entity_records: tuple[Entity, ...] = ()
    relation_records: tuple[Relation, ...] = ()
    foreign: tuple[Foreign, ...] = ()
    note_records: tuple[Note, ...] = ()
    source: Source = field(default_factory=Source)
    #: What `per_graph` functions have returned.
    cache: dict[object, Any] = field(default_factory=dict, init=False)

    @property
    def entities(self) -> pd.DataFrame:
        """One row for each entity record: name, entity_type, line, then extra fields."""
        return self._frame("entities")

    @property
    def observations(self) -> pd.DataFrame:
        """One row for each observation: entity, position, text, extra fields, then entity_type."""
        return self._frame("observations")

    @property
    def relations(self) -> pd.DataFrame:
        """One row for each relation record: source, target, relation_type, line, extra fields."""
        return self._frame("relations")

    @property
    def notes(self) -> pd.DataFrame:
        """What reading, merging or redacting had to report: line, code, message, text."""
        return self._frame("notes")

    @property
    def tokens(self) -> int:
        """An estimate of what the text of read_graph costs a model, in tokens."""
        from memkit.graph.costs import total_tokens

        return total_tokens(self)

    def to_dict(self) -> dict[str, list[dict[str, Any]]]:
        """Return the graph as read_graph gives it: the server's keys, and no extra fields.

        Returns
        -------
        dict
            {"entities": [{"name", "entityType", "observations"}], "relations": [{"from", "to",
            "relationType"}]}.

        Examples
        --------
        >>> import memkit
        >>> memkit.Graph().to_dict()
        {'entities': [], 'relations': []}
        """
        return {
            "entities": [entity.to_dict() for entity in self.entity_records],
            "relations": [relation.to_dict() for relation in self.relation_records],
        }

    def to_networkx(self) -> nx.MultiDiGraph[str]:
        """Return a node for each name, and an edge for each distinct relation.

        Returns
        -------
        networkx.MultiDiGraph
            Nodes have `entity_type`, `observations` and `missing`, which is true for a name that
            only relations mention. Edges are keyed by type, and have `relation_type` and `row`.

        See Also
        --------
        memkit.from_networkx : The way back.

        Examples
        --------
        >>> import memkit
        >>> memkit.example().to_networkx().degree["ledger"]
        4
        """
        from memkit.graph.networks import to_network

        return to_network(self)

    def replace(
        self,
        *,
        entities: pd.DataFrame | None = None,
        observations: pd.DataFrame | None = None,
        relations: pd.DataFrame | None = None,
    ) -> Graph:
        """Return this graph with edited frames in place of some of its own.

        This is the way to edit with pandas. A frame that is not given stays as it is, except that a
        dropped entity takes its observations with it. Rows keep the order that they are given in,
        and other columns become extra fields.

        Parameters
        ----------
        entities : pandas.DataFrame, optional
            Columns name and entity_type. To change a name, use `memkit.rename`.
        observations : pandas.DataFrame, optional
            Columns entity and text. Their entity_type is derived, and is not stored.
        relations : pandas.DataFrame, optional
            Columns source, target and relation_type.

        Returns
        -------
        Graph
            A new graph. It remembers the file, foreign records and unread text of the old one.

        Raises
        ------
        FormatError
            If a column is missing, a cell is not text, or an observation has no entity.

        Examples
        --------
        >>> import memkit
        >>> g = memkit.example()
        >>> kept = g.observations[~g.observations.text.str.startswith("Status:")]
        >>> len(g.replace(observations=kept).observations) < len(g.observations)
        True
        """
        from memkit.graph.frames import with_frames

        return with_frames(self, entities, observations, relations)

    def subgraph(self, names: str | Iterable[str], hops: int = 0) -> Graph:
        """Return some entities and the relations among them, as an excerpt to plot or share.

        Parameters
        ----------
        names : str or iterable of str
            The exact names to keep.
        hops : int
            Also keep the entities that this many relations lead to, in either direction.

        Returns
        -------
        Graph
            The excerpt. It has no file, and none of the foreign records or unread text.

        Examples
        --------
        >>> import memkit
        >>> memkit.example().subgraph("ledger", hops=1).entities.name.size
        5
        """
        if hasattr(names, "columns"):
            raise UsageError('subgraph takes names, not a frame. Pass a column: frame["name"].')
        names = [names] if isinstance(names, str) else list(names)
        self.require_known(names)
        kept = set(self.within(hops, names))
        return Graph(
            tuple(entity for entity in self.entity_records if entity.name in kept),
            tuple(r for r in self.relation_records if r.source in kept and r.target in kept),
            # With these, a write still refuses text that was not decoded.
            note_records=tuple(
                n._replace(text="") for n in self.note_records if n.code == "bad-bytes"
            ),
            source=Source(mask_of_whole=lambda: self.mask),
        )

    def _frame(self, name: str) -> pd.DataFrame:
        # pandas takes longer to import than most files take to read.
        from memkit.graph import frames

        # Each call builds a new frame, so whatever the caller does to it changes nothing else.
        return frames.BUILDERS[name](self)

    def __getitem__(self, name: str) -> Entry:
        from memkit.graph.entry import Entry

        return Entry(self, name)

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name in self.first_row

    # Python would otherwise iterate by asking for graph[0], graph[1] and so on.
    __iter__ = None

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Graph):
            return NotImplemented
        return self.content() == other.content()

    def __hash__(self) -> int:
        return hash(tuple(entity.name for entity in self.entity_records))

    def __reduce__(self) -> tuple[Callable[..., Graph], tuple[object, ...]]:
        # Plain data only, so that a stored pickle outlives changes to the record classes.
        source = self.source
        # A note may quote a record as it was read, with text that has been deleted since.
        notes = (
            n._replace(text="") if source.is_edited and not n.unread else n
            for n in self.note_records
        )
        state = {
            "version": _PICKLE_VERSION,
            "entities": [astuple(entity) for entity in self.entity_records],
            "relations": [astuple(relation) for relation in self.relation_records],
            "foreign": [tuple(record) for record in self.foreign],
            "notes": [tuple(note) for note in notes],
            "origin": source.origin and (str(source.origin.path), source.origin.digest),
            "store": source.store,
            "raw": source.raw,
            "edited": source.is_edited,
            "rewritten": list(source.rewritten),
            "places": source.places and source.places.as_data(self.facts()),
            "digests": list(source.digests),
        }
        return _unpickle, (state,)

    def __repr__(self) -> str:
        from memkit.graph import summary

        return f"<Graph: {summary.headline(self)}>"

    def _view(self) -> View:
        from memkit.graph import summary

        return summary.summed_up(self)

    def __dir__(self) -> list[str]:
        # Completion offers only what the manual describes.
        return [name for name in super().__dir__() if name in _PUBLIC or name.startswith("_")]

    # The rest is for memkit's own modules.

    def changed(
        self, entities: Iterable[Entity] | None = None, relations: Iterable[Relation] | None = None
    ) -> Graph:
        return replace(
            self,
            entity_records=self.entity_records if entities is None else tuple(entities),
            relation_records=self.relation_records if relations is None else tuple(relations),
            source=self.source.edited(),
        )

    def with_source(self, **changes: Any) -> Graph:
        return replace(self, source=replace(self.source, **changes))

    @property
    def is_in_reference_format(self) -> bool:
        """Whether every release reads the file that this came from."""
        return all(note.harmless for note in self.note_records)

    @property
    def has_conflict_markers(self) -> bool:
        """A row of equals signs alone may underline a title."""
        return any(
            note.code == "conflict-marker" and note.text[0] != "=" for note in self.note_records
        )

    def records(self) -> list[Entity | Relation]:
        return [*self.entity_records, *self.relation_records]

    def content(self) -> tuple[object, object]:
        """The data that `Graph.__eq__` compares."""
        return [e.content() for e in self.entity_records], [
            r.content() for r in self.relation_records
        ]

    def numbered_other_text(self) -> list[tuple[int | None, str]]:
        """The foreign records and the unread text, each with its line, in the file's order."""
        texts = [(record.line, to_json(record.fields)) for record in self.foreign]
        texts += [(note.line, note.text) for note in self.note_records if note.unread]
        return sorted(texts, key=lambda numbered: numbered[0] or math.inf)

    def other_text(self) -> list[str]:
        """The file's text that is no part of the graph: foreign records and unread text."""
        return [text for _, text in self.numbered_other_text()]

    def other_text_missing_from(self, later: Graph) -> list[str]:
        """List the foreign and unread text that a later version has neither kept nor rewritten."""
        kept = set(later.other_text())
        gone = (text for text in self.other_text() if text not in kept)
        return [text for text in gone if not later.source.has_rewritten(text)]

    def other_lines(self) -> list[str]:
        """`other_text` as a server reads it: whole lines, without the blank ones."""
        texts = (self.source.verbatim.get(key, key[1]) for key in self.numbered_other_text())
        decoded = (t.encode("utf-8", "surrogateescape").decode("utf-8", "replace") for t in texts)
        return [line for text in decoded for line in text.split("\n") if not is_blank(line)]

    def facts(self) -> dict[Fact, None]:
        """Each distinct name, observation and relation, in file order."""
        facts: list[Fact] = [EntityFact(entity.name) for entity in self.entity_records]
        facts += [
            ObservationFact(e.name, text) for e in self.entity_records for text in e.observations
        ]
        return dict.fromkeys(facts + [relation.triple() for relation in self.relation_records])

    def claims(self) -> dict[Claim, object]:
        """Each fact, and each of its fields with its value. An entity's type is a field."""
        described: list[tuple[Fact, Json]] = []
        for e in self.entity_records:
            described.append((EntityFact(e.name), e.fields()))
            lines = e.described_observations() + e.orphan_details() if e.extra else []
            described += [(ObservationFact(e.name, text), fields) for text, fields in lines]
        described += [(r.triple(), r.extra) for r in self.relation_records if r.extra]
        return dict.fromkeys(map(Claim, self.facts())) | {
            Claim(fact, key, to_json(value)): value
            for fact, fields in described
            for key, value in fields.items()
        }

    def reordered_in(self, later: Graph) -> list[str]:
        """Name the entities whose lines a later version has in another order."""
        return [
            name
            for name in self.first_row
            if (old := self.observations_of(name)) != (new := later.observations_of(name))
            and not keeps_order(old, new)
        ]

    def records_by_fact(self) -> dict[Fact, Entity | Relation]:
        """The first record that states each fact."""
        records: dict[Fact, Entity | Relation] = {
            r.triple(): r for r in reversed(self.relation_records)
        }
        for e in reversed(self.entity_records):
            records[EntityFact(e.name)] = e
            records |= {ObservationFact(e.name, text): e for text in e.observations}
        return records

    def parts(self) -> list[Part]:
        """Every record and note, which is everything that contains stored text."""
        return [*self.records(), *self.foreign, *self.note_records]

    def with_parts(self, parts: list[Part]) -> Graph:
        def of_kind(kind: type) -> tuple[Any, ...]:
            return tuple(part for part in parts if isinstance(part, kind))

        return replace(
            self,
            entity_records=of_kind(Entity),
            relation_records=of_kind(Relation),
            foreign=of_kind(Foreign),
            note_records=of_kind(Note),
            source=replace(self.source, verbatim={}),
        )

    @cached_property
    def mask(self) -> Masker:
        """A masker that has studied all of this graph's text, to mask text for a view."""
        masker = Masker() | self.source.mask_of_whole()
        for part in with_progress(self.parts(), "Looking for secrets"):
            rewritten(part, masker.study)
            for text in named_values(part):
                masker.study(text)
        return masker

    @property
    def masked(self) -> Graph:
        """The same records with their secrets masked, to build a view from. Never save them."""
        # Caching `self` would make a reference cycle, and delay freeing the graph.
        return self._masked if self.mask.has_seen_any else self

    @cached_property
    def _masked(self) -> Graph:
        return self.masked_by(self.mask)

    def masked_by(self, mask: Masker) -> Graph:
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
        for row, entity in enumerate(self.entity_records):
            rows.setdefault(entity.name, row)
        return rows

    @cached_property
    def repeated_rows(self) -> dict[str, list[int]]:
        """The later rows of each name that several entities have."""
        if len(self.first_row) == len(self.entity_records):
            return {}
        rows = defaultdict(list)
        for row, entity in enumerate(self.entity_records):
            if self.first_row[entity.name] != row:
                rows[entity.name].append(row)
        return dict(rows)

    def rows_named(self, name: str) -> list[int]:
        if name not in self.first_row:
            return []
        return [self.first_row[name], *self.repeated_rows.get(name, ())]

    def entities_named(self, name: str) -> list[Entity]:
        return [self.entity_records[row] for row in self.rows_named(name)]

    def type_of(self, name: str) -> str | None:
        row = self.first_row.get(name)
        return None if row is None else self.entity_records[row].entity_type

    def observations_of(self, name: str) -> list[str]:
        return [
            text for row in self.rows_named(name) for text in self.entity_records[row].observations
        ]

    @cached_property
    def relation_rows(self) -> dict[str, list[int]]:
        """The rows of the relations that touch each name, defined or not."""
        rows = defaultdict(list)
        for row, relation in enumerate(self.relation_records):
            rows[relation.source].append(row)
            if relation.target != relation.source:
                rows[relation.target].append(row)
        return dict(rows)

    def relations_touching(self, names: Iterable[str]) -> list[Relation]:
        rows = {row for name in names for row in self.relation_rows.get(name, ())}
        return [self.relation_records[row] for row in sorted(rows)]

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
                raise UsageError(f"Nothing is named {quoted(name)}. {self.nearest_names(name)}")

    def nearest_names(self, name: str) -> str:
        """A sentence for whoever asked for a name that no entity has."""
        from rapidfuzz import process

        names = list(self.first_row)
        found = process.extract(name, names, processor=str.casefold, limit=3, score_cutoff=70)
        if not found:
            return "Names are exact; see .entities."
        return f"Nearest: {self.quoted_listing([each for each, _, _ in found])}."

    def degree(self, name: str) -> int:
        return len(self.relation_rows.get(name, ()))

    @cached_property
    def undefined(self) -> list[str]:
        """Names that relations refer to and no entity has."""
        ends = (name for r in self.relation_records for name in (r.source, r.target))
        return list(dict.fromkeys(name for name in ends if name not in self.first_row))

    @cached_property
    def isolated(self) -> list[str]:
        return [name for name in self.first_row if name not in self.relation_rows]

    @cached_property
    def type_counts(self) -> Counter[str]:
        return Counter(entity.entity_type for entity in self.entity_records)

    @cached_property
    def observation_count(self) -> int:
        return sum(len(entity.observations) for entity in self.entity_records)


def per_graph(build: Callable[[Graph], T]) -> Callable[[Graph], T]:
    """Cache a function of a graph for as long as the graph lives."""

    @wraps(build)
    def cached(graph: Graph) -> T:
        if build not in graph.cache:
            graph.cache[build] = build(graph)
        return cast(T, graph.cache[build])

    return cached


def from_frames(
    entities: pd.DataFrame,
    relations: pd.DataFrame | None = None,
    observations: pd.DataFrame | None = None,
) -> Graph:
    """Build a new graph from frames shaped like a graph's own, or read from a CSV export.

    Other columns become extra fields, as do the places of a note's observations. An entity's or a
    relation's `line` is not kept, and blank rows are skipped. Where entities share a name,
    `position` and the frames' index tell whose observations are whose.

    Parameters
    ----------
    entities : pandas.DataFrame
        Columns name and entity_type.
    relations : pandas.DataFrame, optional
        Columns source, target and relation_type.
    observations : pandas.DataFrame, optional
        Columns entity and text. Their entity_type is derived, and is not stored.

    Returns
    -------
    Graph
        The memory. It has no file.

    See Also
    --------
    Graph.replace : Edit a loaded graph, and keep what else its file contains.

    Examples
    --------
    >>> import memkit
    >>> import pandas as pd
    >>> memkit.from_frames(pd.DataFrame({"name": ["Ada"], "entity_type": ["person"]}))
    <Graph: 1 entity, 0 observations, 0 relations>
    """
    from memkit.graph import frames

    return frames.from_frames(entities, relations, observations)


def from_networkx(network: nx.Graph[Any]) -> Graph:
    """Build a new graph from a directed networkx graph.

    Parameters
    ----------
    network : networkx.DiGraph or networkx.MultiDiGraph
        Nodes give `entity_type` and `observations`; one with `missing=True` stays undefined. An
        edge's type is its `relation_type`, or else its key. What is not given is left empty, and
        other attributes become extra fields.

    Returns
    -------
    Graph
        The memory. It has no file.

    Examples
    --------
    >>> import memkit
    >>> g = memkit.example()
    >>> memkit.from_networkx(g.to_networkx()) == g
    True
    """
    from memkit.graph.networks import from_network

    return from_network(network)


def require_graph(graph: Graph) -> Graph:
    """Return what a user passed as a graph, or say what it is instead."""
    if hasattr(graph, "hits") and isinstance(getattr(graph, "graph", None), Graph):
        raise UsageError(
            "Expected a memkit.Graph, not a search result. For a Graph of the hits alone, use "
            "result.graph.subgraph(result.hits). result.graph itself is the whole memory."
        )
    if not isinstance(graph, Graph):
        raise UsageError(
            f"Expected a memkit.Graph, not {type(graph).__name__}. Get one from memkit.load(...), "
            "from stack[file], or from the .graph of a tool's outcome."
        )
    return graph


def _unpickle(state: dict[str, Any]) -> Graph:
    version, origin = state.get("version", 1), state["origin"]
    if version > _PICKLE_VERSION:
        raise FormatError(f"This Graph was pickled in format {version}. Upgrade memkit to open it.")
    if version == 1:
        origin = origin and (origin[0], digest_of(origin[1]))
    source = Source(
        origin and Origin(Path(origin[0]), origin[1]),
        digests=set(state.get("digests", ())),
        is_edited=state.get("edited", state["raw"] is None),
        store=state.get("store"),
        raw=state["raw"],
        places=Places.from_data(*state["places"]) if state.get("places") else None,
        rewritten=frozenset(state.get("rewritten", ())),
    )
    return Graph(
        tuple(Entity(*fields) for fields in state["entities"]),
        tuple(Relation(*fields) for fields in state["relations"]),
        tuple(Foreign(*fields) for fields in state["foreign"]),
        tuple(Note(*fields) for fields in state["notes"]),
        source,
    )
