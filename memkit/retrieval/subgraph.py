"""Search results as open subgraphs: what came back, and what it only points at."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, cast

from memkit.defaults import DEFAULT_RELEASE
from memkit.graph.graph import Graph, require_graph
from memkit.graph.matching import fields_of, spans
from memkit.graph.records import Json, Relation
from memkit.text.tokens import Tokenizer, count_tokens
from memkit.text.wording import count, quoted, shorten
from memkit.tools.dispatch import perform, read_options
from memkit.tools.releases import release_named
from memkit.tools.replies import as_result, as_text
from memkit.tools.semantics import Selection
from memkit.view import Match, Result, Table, View

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd


def search(
    graph: Graph,
    query: str,
    server: str = DEFAULT_RELEASE,
    *,
    limit: int | None = None,
    observationLimit: int | None = None,
    tokenizer: Tokenizer | None = None,
) -> Subgraph:
    """Show what search_nodes returns for a query, and what the result only points at.

    Parameters
    ----------
    graph : Graph
        The memory.
    query : str
        One piece of text, matched as a whole and in any case, as the server matches it.
    server : str
        The release to model: a key of `memkit.tools.RELEASES`.
    limit : int, optional
        Return only the first so many hits. Releases before 2.x ignore it.
    observationLimit : int, optional
        Return only the first so many observations of each entity, with their whole number as
        `observationCount`. Releases before 2.x ignore it.
    tokenizer : callable, optional
        Takes text, and gives its tokens or their number. Without one, tokens are estimated.

    Returns
    -------
    Subgraph
        The hits, their relations, and the names that those lead to.

    See Also
    --------
    explain : Find out why a query misses.

    Examples
    --------
    >>> import memkit
    >>> result = memkit.search(memkit.example("fixture"), "pilot")
    >>> result.hits, result.outside
    (['FixtureProject'], ['FixtureGuide'])
    """
    options = read_options(release_named(server), limit=limit, observationLimit=observationLimit)
    return _ask_server(graph, "search_nodes", {"query": query, **options}, server, tokenizer)


def lookup(
    graph: Graph,
    names: str | Iterable[str],
    server: str = DEFAULT_RELEASE,
    *,
    observationLimit: int | None = None,
    tokenizer: Tokenizer | None = None,
) -> Subgraph:
    """Show what open_nodes returns for some names, and what the result only points at.

    Parameters
    ----------
    graph : Graph
        The memory.
    names : str or iterable of str
        Exact names.
    server : str
        The release to model: a key of `memkit.tools.RELEASES`.
    observationLimit : int, optional
        Return only the first so many observations of each entity, with their whole number as
        `observationCount`. Releases before 2.x ignore it.
    tokenizer : callable, optional
        Takes text, and gives its tokens or their number. Without one, tokens are estimated.

    Returns
    -------
    Subgraph
        The entities, their relations, and the names that those lead to.

    Examples
    --------
    >>> import memkit
    >>> memkit.lookup(memkit.example(), ["ledger", "Ledger"]).not_found
    ['Ledger']
    """
    if isinstance(names, str):
        names = [names]
    asked = list(names) if isinstance(names, Iterable) else names
    options = read_options(release_named(server), observationLimit=observationLimit)
    return _ask_server(graph, "open_nodes", {"names": asked, **options}, server, tokenizer)


def _ask_server(
    graph: Graph, tool: str, arguments: Json, server: str, tokenizer: Tokenizer | None
) -> Subgraph:
    selection = cast(Selection, perform(graph, tool, arguments, release_named(server)))
    origin = server_origin(arguments, server, selection)
    return Subgraph(graph, selection, origin, server, tokenizer)


class Origin(NamedTuple):
    """What was asked and who answered, for the views of a Subgraph."""

    #: The arguments of search_nodes or open_nodes that ask the same of a server.
    arguments: Json
    #: Who answered, such as "ranked by words".
    source: str
    remarks: Sequence[str]
    #: Takes a text and the query, and finds where the query matches.
    find_spans: Callable[[str, str], Iterator[tuple[int, int]]] = spans
    #: How the call is shown, if it is not one call of a tool.
    title: str | None = None


def server_origin(arguments: Json, server: str, selection: Selection) -> Origin:
    notes = []
    if selection.hidden:
        relations = count(len(selection.hidden), "relation")
        notes.append(f"This release leaves out {relations} of the hits; see .hidden.")
    if "query" in arguments and not selection.entities:
        notes.append("memkit.explain(graph, query) says why, and offers queries that hit.")
    return Origin(arguments, f"on memkit's model of {server}", notes)


class Subgraph(Result):
    """The part of a memory that one call returns, as `search` and `lookup` give it.

    It is open: its relations may lead to entities that were not returned. Each name in it is
    exactly one of a hit, outside (defined but not returned) or missing (defined nowhere).

    Attributes
    ----------
    graph : Graph
        The whole memory. For the hits alone, use `graph.subgraph(result.hits)`.
    query : str or None
        The query, or None for a lookup.
    server : str
        The release that was modelled.

    Examples
    --------
    >>> import memkit
    >>> result = memkit.search(memkit.example("fixture"), "pilot")
    >>> result.is_closed
    False
    """

    def __init__(
        self,
        graph: Graph,
        selection: Selection,
        origin: Origin,
        server: str,
        tokenizer: Tokenizer | None,
    ) -> None:
        self.graph = graph
        self.server = server
        self.query: str | None = origin.arguments.get("query")
        self._selection, self._origin, self._tokenizer = selection, origin, tokenizer
        self._hits = dict.fromkeys(entity.name for entity in self._selection.entities)
        self._whole = require_graph(graph)

    @property
    def hits(self) -> list[str]:
        """The names returned."""
        return list(self._hits)

    @property
    def outside(self) -> list[str]:
        """Entities that returned relations refer to, but that were not returned."""
        return [name for name in self._open_ends if name in self._whole.first_row]

    @property
    def missing(self) -> list[str]:
        """Names that returned relations refer to, but that no entity has."""
        return [name for name in self._open_ends if name not in self._whole.first_row]

    @property
    def not_found(self) -> list[str]:
        """Names that a lookup asked for and no entity has. The server does not mention them."""
        asked = self._origin.arguments.get("names", [])
        return [name for name in dict.fromkeys(asked) if name not in self._hits]

    @property
    def is_closed(self) -> bool:
        """Whether every returned relation has both its ends among the hits."""
        return not self._open_ends

    @property
    def entities(self) -> pd.DataFrame:
        """The returned entities, as in `Graph.entities`."""
        from memkit.graph.frames import entity_frame, with_places

        return with_places(entity_frame(self._selection.entities), self._whole)

    @property
    def observations(self) -> pd.DataFrame:
        """The returned entities' observations, as in `Graph.observations`."""
        from memkit.graph.frames import observation_frame, with_places

        return with_places(observation_frame(self._selection.entities), self._whole)

    @property
    def relations(self) -> pd.DataFrame:
        """The returned relations, with a column `kind`: inside or boundary."""
        from memkit.graph.frames import relation_frame, with_places

        relations = self._selection.relations
        frame = relation_frame(relations, [self._kind(relation) for relation in relations])
        return with_places(frame, self._whole)

    @property
    def hidden(self) -> pd.DataFrame:
        """Relations that touch a hit but that this release leaves out."""
        from memkit.graph.frames import relation_frame, with_places

        return with_places(relation_frame(self._selection.hidden), self._whole)

    @property
    def matches(self) -> pd.DataFrame:
        """Each occurrence of the query: entity, field, text, start, end."""
        from memkit.graph.tables import INTEGER, TEXT, findings_frame, from_rows

        rows = self._occurrences()
        frame = from_rows(rows, entity=TEXT, field=TEXT, text=TEXT, start=INTEGER, end=INTEGER)
        return findings_frame(frame, self._whole.mask)

    @cached_property
    def text(self) -> str:
        """The text that a model would read."""
        release = release_named(self.server)
        return as_text(as_result(self._selection, release), release)

    @cached_property
    def tokens(self) -> int:
        """The cost of `text`: an estimate, unless a tokenizer was given."""
        return count_tokens(self.text, self._tokenizer)

    def to_networkx(self) -> nx.MultiDiGraph[str]:
        """Return the result as a network.

        Returns
        -------
        networkx.MultiDiGraph
            Nodes have a `role` (hit, outside or missing) and edges a `kind` (inside or boundary).
            Outside nodes have no observations, because the reply does not contain those.

        Examples
        --------
        >>> import memkit
        >>> result = memkit.search(memkit.example("fixture"), "pilot")
        >>> result.to_networkx().nodes["FixtureGuide"]["role"]
        'outside'
        """
        from memkit.graph.networks import to_network

        entities, relations = self._selection.entities, self._selection.relations
        network = to_network(Graph(tuple(entities), tuple(relations)))
        for name, node in network.nodes(data=True):
            node["role"] = "hit" if name in self._hits else "missing"
        for name in self.outside:
            outside = {"role": "outside", "missing": False}
            network.nodes[name].update(outside, entity_type=self._whole.type_of(name))
        for relation in relations:
            network.edges[relation.triple()]["kind"] = self._kind(relation)
        return network

    def expand(self, hops: int = 1) -> Subgraph:
        """Look up the hits and their neighbours, as the agent's next call might.

        Parameters
        ----------
        hops : int
            How many relations to follow, including those that the release hides.

        Returns
        -------
        Subgraph
            The result of that lookup.

        Examples
        --------
        >>> import memkit
        >>> result = memkit.search(memkit.example("fixture"), "pilot")
        >>> result.expand().hits
        ['FixtureProject', 'FixtureGuide']
        """
        reached = self._whole.within(hops, self._hits)
        if hops == 0:
            return self
        return lookup(self.graph, reached, self.server, tokenizer=self._tokenizer)

    @cached_property
    def _open_ends(self) -> list[str]:
        ends = dict.fromkeys(n for r in self._selection.relations for n in (r.source, r.target))
        return [name for name in ends if name not in self._hits]

    def _kind(self, relation: Relation) -> str:
        inside = relation.source in self._hits and relation.target in self._hits
        return "inside" if inside else "boundary"

    def _occurrences(self) -> Iterator[tuple[str, str, str, int, int]]:
        for entity in self._selection.entities:
            if self.query is None:
                yield entity.name, "name", entity.name, 0, len(entity.name)
            else:
                for field, text in fields_of(entity):
                    for start, end in spans_in(self, text):
                        yield entity.name, field, text, start, end

    def _highlighted(self, text: str) -> object:
        """A match inside a secret is gone from the masked text, which is then shown unmarked."""
        span = (0, len(text)) if self.query is None else next(spans_in(self, text), None)
        return Match(text, *span) if span else shorten(text, 120)

    def __repr__(self) -> str:
        return f"<Subgraph {call_of(self)} as {self.server}: {tally(self)}>"

    def _view(self) -> View:
        mask = self._whole.mask
        first_matches: dict[str, tuple[str, object]] = {}
        for name, field, text, _, _ in self._occurrences():
            if name not in first_matches:
                first_matches[name] = field, self._highlighted(mask(text))
            if len(first_matches) == 15:
                break
        hits = (
            (name, self._whole.type_of(name), *first_matches.get(name, ("", "")))
            for name in self._hits
        )
        table = Table(["hit", "type", "matched in", "first match"], hits, len(self._hits), 15)
        title = f"{call_of(self)}, {source_of(self)}"
        return View(title, [f"{tally(self)}.", *remarks(self), table], mask)


def selection_of(result: Subgraph) -> Selection:
    return result._selection


def tokenizer_of(result: Subgraph) -> Tokenizer | None:
    return result._tokenizer


def on_release(result: Subgraph, server: str) -> Subgraph:
    """The same call, answered by another release."""
    tool = "open_nodes" if result.query is None else "search_nodes"
    return _ask_server(result.graph, tool, result._origin.arguments, server, result._tokenizer)


def call_of(result: Subgraph) -> str:
    if result._origin.title:
        return result._origin.title
    if result.query is not None:
        return f"search_nodes({quoted(result.query, 40)})"
    return f"open_nodes({result._whole.quoted_listing(result._origin.arguments['names'], 2)})"


def source_of(result: Subgraph) -> str:
    """Say whose answer this is."""
    return result._origin.source


def spans_in(result: Subgraph, text: str) -> Iterator[tuple[int, int]]:
    """Find what the result's query matches in a text."""
    return result._origin.find_spans(text, result.query or "")


def tally(result: Subgraph) -> str:
    parts = [count(len(result.hits), "hit")]
    parts += [f"{len(result.outside):,} outside"] if result.outside else []
    parts += [f"{len(result.missing):,} missing"] if result.missing else []
    parts.append(count(len(result._selection.relations), "relation"))
    parts += [f"{len(result._selection.hidden):,} hidden"] if result._selection.hidden else []
    tokens = count(result.tokens, "token")
    parts.append(tokens if result._tokenizer else f"an estimated {tokens}")
    return ", ".join(parts)


def remarks(result: Subgraph) -> Iterator[str]:
    if result.outside:
        yield f"Not closed. Named but not returned: {result._whole.quoted_listing(result.outside)}."
    if result.missing:
        yield f"Named but defined nowhere: {result._whole.quoted_listing(result.missing)}."
    yield from result._origin.remarks
    if result.not_found:
        yield f"No entity is named {result._whole.quoted_listing(result.not_found)}."
    if result._whole.note_records and result._whole.source.raw is not None:
        yield (
            "This is the graph as memkit recovered it. A server may see less of the file itself: "
            "memkit.check(graph) says what."
        )


# What an agent has received after several reading calls.


class SeveralCalls(Subgraph):
    """The union of the replies.

    One lookup of all the hits would not do: an older release returns a relation only when both its
    ends are in the same reply, so that lookup would return relations that the agent never got.
    """

    def __init__(self, calls: Sequence[Subgraph]) -> None:
        self._calls, first, server = calls, calls[0], calls[-1].server
        selection = _union(first.graph, [selection_of(call) for call in calls])
        names = [name for call in calls for name in call.hits]
        origin = server_origin({"names": names}, server, selection)._replace(
            title=f"{call_of(first)} and {count(len(calls) - 1, 'more call')}",
            source=", then ".join(dict.fromkeys(map(source_of, calls))),
        )
        super().__init__(first.graph, selection, origin, server, tokenizer_of(first))

    @cached_property
    def text(self) -> str:
        return "\n".join(call.text for call in self._calls)

    @cached_property
    def tokens(self) -> int:
        return sum(call.tokens for call in self._calls)


def _union(whole: Graph, parts: list[Selection]) -> Selection:
    # A ranking returns part of an entity, so a later reply with the same name replaces it.
    latest = {entity.name: part for part in parts for entity in part.entities}
    entities = [e for part in parts for e in part.entities if latest[e.name] is part]
    entities.sort(key=lambda entity: whole.first_row[entity.name])
    returned = {relation.triple() for part in parts for relation in part.relations}
    touching = whole.relations_touching(latest)
    return Selection(
        entities,
        [relation for relation in touching if relation.triple() in returned],
        [relation for relation in touching if relation.triple() not in returned],
    )
