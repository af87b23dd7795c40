"""Why a query hits or misses."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from itertools import chain

from memkit.defaults import DEFAULT_RELEASE
from memkit.errors import ToolError
from memkit.graph.graph import Graph, require_graph
from memkit.graph.records import Entity
from memkit.retrieval.rank import rank
from memkit.retrieval.reasons import FOR_A_HIT, FOR_A_MISS, Case, Reason
from memkit.retrieval.subgraph import search, selection_of
from memkit.text.masking import Masker
from memkit.text.wording import count, quoted, quoted_listing
from memkit.text.words import spans_of_terms
from memkit.view import Result, Table, View

_MOST_SUGGESTIONS, _MOST_RANKED = 6, 3
# Indexing more observations than this would keep an explanation waiting for seconds.
_MOST_INDEXED = 50_000


@dataclass(frozen=True, repr=False)
class Explanation(Result):
    """Why a query hits or misses, as `explain` gives it.

    Attributes
    ----------
    query : str
        The query.
    server : str
        The release that was modelled.
    hits : list of str
        The names that the query finds.
    reasons : dict of str to str
        A sentence for each cause, by its code, with likely secrets masked.
    suggestions : dict of str to int
        Other queries, likeliest first, each with its number of hits.
    ranked : list of (str, str)
        After a miss, the best that `rank` finds: each an entity, with its observation or "".
        It is left empty for a memory of over 50,000 observations.

    Examples
    --------
    >>> import memkit
    >>> memkit.explain(memkit.example(), "Kafak").suggestions
    {'kafka': 1}
    """

    query: str
    server: str
    hits: list[str]
    reasons: dict[str, str]
    suggestions: dict[str, int]
    ranked: list[tuple[str, str]]
    # It is masked already, since a masker would carry every secret of the memory into a pickle.
    _shown: View = field(compare=False)

    def _view(self) -> View:
        return self._shown


def explain(graph: Graph, query: str, server: str = DEFAULT_RELEASE) -> Explanation:
    """Say why a query misses or matches too much, and offer queries that hit.

    Parameters
    ----------
    graph : Graph
        The memory.
    query : str
        The query, as the agent would send it to search_nodes.
    server : str
        The release to model: a key of `memkit.tools.RELEASES`.

    Returns
    -------
    Explanation
        The reasons and the suggestions.

    Examples
    --------
    >>> import memkit
    >>> list(memkit.explain(memkit.example(), "likes tea").reasons)
    ['phrase']
    """
    return explain_masked(graph, query, server)


def explain_masked(
    graph: Graph, query: str, server: str, known: Masker | None = None
) -> Explanation:
    """Explain a query. `known` masks secrets from outside the graph, such as those of a log."""
    result = search(graph, query, server)
    hits = _hit_finder(graph, server)
    # Reasons quote pieces of stored text, so they are worked out on the masked graph.
    require_graph(graph)
    mask = graph.mask if known is None else graph.mask | known
    shown = graph.masked if known is None else graph.masked_by(mask)
    case = Case(shown, query, _hit_finder(shown, server), mask)
    rules = FOR_A_HIT if result.hits else FOR_A_MISS
    ranked = [] if result.hits else _ranked(graph, query)
    reasons = [reason for rule in rules for reason in rule(case)] or [
        _default_reason(case, result.hits, mask.within(ranked))
    ]
    suggestions: dict[str, tuple[str, int]] = {}
    for candidate in (candidate for reason in reasons for candidate in reason.candidates):
        if candidate.strip() and candidate.lower() != query.lower() and (found := hits(candidate)):
            suggestions.setdefault(candidate.lower(), (candidate, len({e.name for e in found})))
    messages = {reason.code: reason.message for reason in reasons}
    tries = list(suggestions.values())[:_MOST_SUGGESTIONS]
    found_names = count(len(result.hits), "entity") if result.hits else "nothing"
    view = View(
        f"{quoted(mask(query))} finds {found_names}.",
        [
            *messages.values(),
            Table(["try", "hits"], [(quoted(mask(text), 200), n) for text, n in tries]),
            Table(["ranked search finds", "observation"], mask.within(ranked)),
        ],
    )
    return Explanation(query, server, result.hits, messages, dict(tries), ranked, view)


def _ranked(graph: Graph, query: str) -> list[tuple[str, str]]:
    if require_graph(graph).observation_count > _MOST_INDEXED:
        return []
    entities = selection_of(rank(graph, query, _MOST_RANKED)).entities
    return [(entity.name, text) for entity in entities for text in entity.observations or [""]]


def _hit_finder(graph: Graph, server: str) -> Callable[[str], list[Entity]]:
    @cache
    def hits(query: str) -> list[Entity]:
        try:
            return selection_of(search(graph, query, server)).entities
        except ToolError:  # a candidate that is too long for this release
            return []

    return hits


def _default_reason(case: Case, hits: list[str], ranked: list[tuple[str, str]]) -> Reason:
    if hits:
        return Reason("match", "Each hit has it in its name, its type or an observation.", [])
    if not case.graph.entity_records:
        return Reason("absent", "The memory has no entities.", [])
    absent, query = "No name, type or observation contains it.", " ".join(case.words)
    spans = ((text, span) for text in chain(*ranked) for span in spans_of_terms(text, query))
    if forms := list({text[a:b].lower(): text[a:b] for text, (a, b) in spans}.values()):
        return Reason(
            "absent", f"{absent} The nearest stored is {quoted_listing(forms, 3)}.", forms
        )
    return Reason("absent", absent, [])
