"""`search` and `lookup`, which answer as the server does, and the `Subgraph` that they return.

A reply is an open subgraph: it has what came back, and names that it only points at.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, cast

from memkit.defaults import DEFAULT_RELEASE
from memkit.graph.graph import Graph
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

#: A view shows so many hits.
MOST_ROWS = 15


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
        arguments: Json,
        server: str,
        tokenizer: Tokenizer | None,
    ) -> None:
        self.graph = graph
        self.server = server
        self.query: str | None = arguments.get("query")
        # These four are for memkit's own modules.
        self.selection = selection
        self.tokenizer = tokenizer
        #: What search_nodes or open_nodes takes to ask the same of a server.
        self.arguments = arguments
        #: Takes a text and the query, and finds where the query matches.
        self.find_spans: Callable[[str, str], Iterator[tuple[int, int]]] = spans
        self._hits = dict.fromkeys(entity.name for entity in selection.entities)

    @property
    def hits(self) -> list[str]:
        """The names returned."""
        return list(self._hits)

    @property
    def outside(self) -> list[str]:
        """Entities that returned relations refer to, but that were not returned."""
        return [name for name in self._open_ends if name in self.graph.first_row]

    @property
    def missing(self) -> list[str]:
        """Names that returned relations refer to, but that no entity has."""
        return [name for name in self._open_ends if name not in self.graph.first_row]

    @property
    def not_found(self) -> list[str]:
        """Names that a lookup asked for and no entity has. The server does not mention them."""
        asked = self.arguments.get("names", [])
        return [name for name in dict.fromkeys(asked) if name not in self._hits]

    @property
    def is_closed(self) -> bool:
        """Whether every returned relation has both its ends among the hits."""
        return not self._open_ends

    @property
    def entities(self) -> pd.DataFrame:
        """The returned entities, as in `Graph.entities`."""
        from memkit.graph.frames import entity_frame, with_places

        return with_places(entity_frame(self.selection.entities), self.graph)

    @property
    def observations(self) -> pd.DataFrame:
        """The returned entities' observations, as in `Graph.observations`."""
        from memkit.graph.frames import observation_frame

        return observation_frame(self.selection.entities, self.graph)

    @property
    def relations(self) -> pd.DataFrame:
        """The returned relations, with a column `kind`: inside or boundary."""
        from memkit.graph.frames import relation_frame, with_places

        relations = self.selection.relations
        frame = relation_frame(relations, [self._kind(relation) for relation in relations])
        return with_places(frame, self.graph)

    @property
    def hidden(self) -> pd.DataFrame:
        """Relations that touch a hit but that this release leaves out."""
        from memkit.graph.frames import relation_frame, with_places

        return with_places(relation_frame(self.selection.hidden), self.graph)

    @property
    def matches(self) -> pd.DataFrame:
        """Each occurrence of the query: entity, field, text, start, end.

        Markdown notes add `file`, `line` and `section` where the match is in an observation.
        """
        from memkit.graph.frames import with_places
        from memkit.graph.tables import INTEGER, TEXT, findings_frame, from_rows

        rows = self._occurrences()
        frame = from_rows(rows, entity=TEXT, field=TEXT, text=TEXT, start=INTEGER, end=INTEGER)
        if self.graph.source.places:
            # A line with two matches has two rows, which are not two copies of that line.
            lines = with_places(frame[["entity", "text"]].drop_duplicates(), self.graph)
            frame = frame.merge(lines, how="left", on=["entity", "text"])
        return findings_frame(frame, self.graph.mask)

    @cached_property
    def text(self) -> str:
        """The text that a model would read."""
        release = release_named(self.server)
        return as_text(as_result(self.selection, release), release)

    @cached_property
    def tokens(self) -> int:
        """The cost of `text`: an estimate, unless a tokenizer was given."""
        return count_tokens(self.text, self.tokenizer)

    @property
    def title(self) -> str:
        """The call, as a heading shows it."""
        if self.query is not None:
            return f"search_nodes({quoted(self.query, 40)})"
        return f"open_nodes({self.graph.quoted_listing(self.arguments['names'], 2)})"

    @property
    def source(self) -> str:
        """Whose answer this is, such as "ranked by words"."""
        return f"on memkit's model of {self.server}"

    @property
    def tally(self) -> str:
        """What came back and what it costs, in one line."""
        relations, hidden = self.selection.relations, self.selection.hidden
        tokens = count(self.tokens, "token")
        parts = [
            count(len(self.hits), "hit"),
            f"{len(self.outside):,} outside" if self.outside else "",
            f"{len(self.missing):,} missing" if self.missing else "",
            count(len(relations), "relation"),
            f"{len(hidden):,} hidden" if hidden else "",
            tokens if self.tokenizer else f"an estimated {tokens}",
        ]
        return ", ".join(filter(None, parts))

    @property
    def remarks(self) -> list[str]:
        """A sentence on each thing that the reply lacks."""
        names, said = self.graph.quoted_listing, []
        if self.outside:
            said.append(f"Not closed. Named but not returned: {names(self.outside)}.")
        if self.missing:
            said.append(f"Named but defined nowhere: {names(self.missing)}.")
        said += self._remarks_on_search()
        if self.not_found:
            said.append(f"No entity is named {names(self.not_found)}.")
        if self.graph.note_records and self.graph.source.raw is not None:
            said.append(
                "This is the graph as memkit recovered it. A server may see less of the file "
                "itself: memkit.check(graph) says what."
            )
        return said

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

        entities, relations = self.selection.entities, self.selection.relations
        network = to_network(Graph(tuple(entities), tuple(relations)))
        for name, node in network.nodes(data=True):
            node["role"] = "hit" if name in self._hits else "missing"
        for name in self.outside:
            outside = {"role": "outside", "missing": False}
            network.nodes[name].update(outside, entity_type=self.graph.type_of(name))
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
        reached = self.graph.within(hops, self._hits)
        if hops == 0:
            return self
        return lookup(self.graph, reached, self.server, tokenizer=self.tokenizer)

    def _remarks_on_search(self) -> Iterator[str]:
        if hidden := self.selection.hidden:
            relations = count(len(hidden), "relation")
            yield f"This release leaves out {relations} of the hits; see .hidden."
        if self.query is not None and not self._hits:
            yield "memkit.explain(graph, query) says why, and offers queries that hit."

    @cached_property
    def _open_ends(self) -> list[str]:
        ends = dict.fromkeys(n for r in self.selection.relations for n in (r.source, r.target))
        return [name for name in ends if name not in self._hits]

    def _kind(self, relation: Relation) -> str:
        inside = relation.source in self._hits and relation.target in self._hits
        return "inside" if inside else "boundary"

    def _occurrences(self) -> Iterator[tuple[str, str, str, int, int]]:
        for entity in self.selection.entities:
            if self.query is None:
                yield entity.name, "name", entity.name, 0, len(entity.name)
            else:
                for field, text in fields_of(entity):
                    for start, end in self.find_spans(text, self.query):
                        yield entity.name, field, text, start, end

    def _highlighted(self, text: str) -> object:
        """A match inside a secret is gone from the masked text, which is then shown unmarked."""
        if self.query is None:
            return Match(text, 0, len(text))
        span = next(self.find_spans(text, self.query), None)
        return Match(text, *span) if span else shorten(text, 120)

    def __repr__(self) -> str:
        return f"<Subgraph {self.title} as {self.server}: {self.tally}>"

    def _view(self) -> View:
        mask, places = self.graph.mask, self.graph.source.places
        first_matches: dict[str, tuple[str, object]] = {}
        for name, field, text, _, _ in self._occurrences():
            if name not in first_matches:
                where = places.label(name, text) if places else None
                first_matches[name] = where or field, self._highlighted(mask(text))
            if len(first_matches) == MOST_ROWS:
                break
        hits = (
            (name, self.graph.type_of(name), *first_matches.get(name, ("", "")))
            for name in self._hits
        )
        headings = ["hit", "type", "matched in", "first match"]
        table = Table(headings, hits, len(self._hits), MOST_ROWS)
        return View(f"{self.title}, {self.source}", [f"{self.tally}.", *self.remarks, table], mask)


class SeveralCalls(Subgraph):
    """What an agent has received after several reading calls: the union of the replies.

    One lookup of all the hits would not do: an older release returns a relation only when both its
    ends are in the same reply, so that lookup would return relations that the agent never got.
    """

    def __init__(self, calls: Sequence[Subgraph]) -> None:
        self._calls, first = calls, calls[0]
        selection = _union(first.graph, [call.selection for call in calls])
        arguments = {"names": [name for call in calls for name in call.hits]}
        super().__init__(first.graph, selection, arguments, calls[-1].server, first.tokenizer)

    @property
    def title(self) -> str:
        return f"{self._calls[0].title} and {count(len(self._calls) - 1, 'more call')}"

    @property
    def source(self) -> str:
        return ", then ".join(dict.fromkeys(call.source for call in self._calls))

    @cached_property
    def text(self) -> str:
        return "\n".join(call.text for call in self._calls)

    @cached_property
    def tokens(self) -> int:
        return sum(call.tokens for call in self._calls)


def on_release(result: Subgraph, server: str) -> Subgraph:
    """Make the same call on another release."""
    tool = "open_nodes" if result.query is None else "search_nodes"
    return _ask_server(result.graph, tool, result.arguments, server, result.tokenizer)


def _ask_server(
    graph: Graph, tool: str, arguments: Json, server: str, tokenizer: Tokenizer | None
) -> Subgraph:
    selection = cast(Selection, perform(graph, tool, arguments, release_named(server)))
    return Subgraph(graph, selection, arguments, server, tokenizer)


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
