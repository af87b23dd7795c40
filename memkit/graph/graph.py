"""The `Graph` that users hold."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import astuple

from memkit.errors import FormatError, UsageError
from memkit.graph import summary
from memkit.graph.contents import Contents
from memkit.graph.costs import total_tokens
from memkit.graph.places import Places
from memkit.graph.records import Entity, Foreign, Note, Relation
from memkit.graph.source import Origin, Source, digest_of
from memkit.view import Result, View

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd

# Version 1 stores the bytes of the original file, and later versions only their digest.
_PICKLE_VERSION = 2


class Graph(Result):
    """A memory: entities, their observations, and the relations between them.

    A graph never changes; every edit gives a new one. `Graph()` is the empty graph, and
    `memkit.load` reads one from a file.

    Two graphs are equal when they have the same entities and relations, extra fields included, in
    the same order. Line numbers, notes and foreign records do not count.

    Examples
    --------
    >>> import memkit
    >>> g = memkit.example("fixture")
    >>> g.relations[["source", "target"]].values.tolist()
    [['FixtureProject', 'FixtureGuide']]
    """

    __slots__ = ("_contents",)

    def __init__(self) -> None:
        self._contents = Contents()

    @property
    def entities(self) -> pd.DataFrame:
        """One row for each entity record: name, entity_type, line, then extra fields."""
        return self._frame("entities")

    @property
    def observations(self) -> pd.DataFrame:
        """One row for each observation: entity, position, text, then extra fields."""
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
        return total_tokens(self._contents)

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
        return self._contents.to_dict()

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

        return to_network(self._contents)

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
            Columns entity and text.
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

        return graph_of(with_frames(self._contents, entities, observations, relations))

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
        contents = self._contents
        names = [names] if isinstance(names, str) else list(names)
        contents.require_known(names)
        kept = set(contents.within(hops, names))
        return graph_of(
            Contents(
                tuple(entity for entity in contents.entities if entity.name in kept),
                tuple(r for r in contents.relations if r.source in kept and r.target in kept),
                # With these, a write still refuses text that was not decoded.
                notes=tuple(n._replace(text="") for n in contents.notes if n.code == "bad-bytes"),
                source=Source(mask_of_whole=lambda: contents.mask),
            )
        )

    def _frame(self, name: str) -> pd.DataFrame:
        # pandas takes longer to import than most files take to read.
        from memkit.graph import frames

        # Each call builds a new frame, so whatever the caller does to it changes nothing else.
        return frames.BUILDERS[name](self._contents)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Graph):
            return NotImplemented
        return self._contents.content() == other._contents.content()

    def __hash__(self) -> int:
        return hash(tuple(entity.name for entity in self._contents.entities))

    def __reduce__(self) -> tuple[Callable[..., Graph], tuple[object, ...]]:
        # Plain data only, so that a stored pickle outlives changes to the record classes.
        contents = self._contents
        source = contents.source
        # A note may quote a record as it was read, with text that has been deleted since.
        notes = (
            n._replace(text="") if source.is_edited and not n.unread else n for n in contents.notes
        )
        state = {
            "version": _PICKLE_VERSION,
            "entities": [astuple(entity) for entity in contents.entities],
            "relations": [astuple(relation) for relation in contents.relations],
            "foreign": [tuple(record) for record in contents.foreign],
            "notes": [tuple(note) for note in notes],
            "origin": source.origin and (str(source.origin.path), source.origin.digest),
            "store": source.store,
            "raw": source.raw,
            "edited": source.is_edited,
            "rewritten": list(source.rewritten),
            "places": source.places and source.places.as_data(contents.facts()),
            "digests": list(source.digests),
        }
        return _unpickle, (state,)

    def __repr__(self) -> str:
        return f"<Graph: {summary.headline(self._contents)}>"

    def _view(self) -> View:
        return summary.summed_up(self._contents)


def from_frames(
    entities: pd.DataFrame,
    relations: pd.DataFrame | None = None,
    observations: pd.DataFrame | None = None,
) -> Graph:
    """Build a new graph from frames shaped like a graph's own, or read from a CSV export.

    Other columns become extra fields, `line` is not kept, and blank rows are skipped. Where
    entities share a name, `position` and the frames' index tell whose observations are whose.

    Parameters
    ----------
    entities : pandas.DataFrame
        Columns name and entity_type.
    relations : pandas.DataFrame, optional
        Columns source, target and relation_type.
    observations : pandas.DataFrame, optional
        Columns entity and text.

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

    return graph_of(frames.from_frames(entities, relations, observations))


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

    return graph_of(from_network(network))


def graph_of(contents: Contents) -> Graph:
    graph = Graph()
    graph._contents = contents
    return graph


def contents_of(graph: Graph) -> Contents:
    if hasattr(graph, "hits") and isinstance(getattr(graph, "graph", None), Graph):
        raise UsageError(
            "Expected a memkit.Graph, not a search result. For a Graph of the hits alone, use "
            "result.graph.subgraph(result.hits). result.graph itself is the whole memory."
        )
    if not isinstance(graph, Graph):
        raise UsageError(
            f"Expected a memkit.Graph, not {type(graph).__name__}. Get one from memkit.load(...), "
            "or from the .graph of a tool's outcome."
        )
    return graph._contents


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
    return graph_of(
        Contents(
            tuple(Entity(*fields) for fields in state["entities"]),
            tuple(Relation(*fields) for fields in state["relations"]),
            tuple(Foreign(*fields) for fields in state["foreign"]),
            tuple(Note(*fields) for fields in state["notes"]),
            source,
        )
    )
