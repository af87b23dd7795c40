"""`rank`: search that takes a question, and returns the observations that answer it."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from memkit.changes.timeline.order import Stamp, chronology
from memkit.defaults import DEFAULT_MODEL, DEFAULT_RELEASE
from memkit.errors import MemkitWarning, UsageError
from memkit.graph.graph import Graph, per_graph, require_graph
from memkit.graph.records import ObservationFact
from memkit.paths import PathLike
from memkit.retrieval.ranker import Passage, Ranker
from memkit.retrieval.reply import FIRST_LINES, Answer, Limits, answer
from memkit.retrieval.subgraph import Origin, Subgraph, call_of, remarks, source_of, tally
from memkit.text.jsontext import to_json
from memkit.text.masking import masked
from memkit.text.tokens import Tokenizer
from memkit.text.wording import count, quoted, quoted_listing
from memkit.text.words import spans_of_terms, words_in
from memkit.view import Table, View

if TYPE_CHECKING:
    import pandas as pd


@per_graph
def _rankers(graph: Graph) -> dict[str | None, Ranker]:
    """Cache the graph's indexes, by the name of their model."""
    return {}


def rank(
    graph: Graph,
    query: str,
    limit: int | None = None,
    by: Literal["words", "meaning"] = "words",
    budget: int | None = None,
    *,
    model: PathLike = DEFAULT_MODEL,
    tokenizer: Tokenizer | None = None,
    progress: bool = True,
    types: str | Iterable[str] | None = None,
    rerank: bool = False,
) -> Ranking:
    """Find the observations that best answer a question or some keywords.

    This is memkit's own search, which `memkit serve --search ranked` gives to an agent. No release
    of the reference server ranks. The best lines bring their likely corrections along.

    Parameters
    ----------
    graph : Graph
        The memory.
    query : str
        A question, some keywords or a name. No character has a special meaning. An empty query
        gives an overview.
    limit : int, optional
        The largest number of observations to return, and of entities: by default 10, or with a
        budget as many as fit. A request to list a type, such as "List all services", gives every
        entity of it that fits the budget.
    by : {"words", "meaning"}
        "words" needs no model. "meaning" also finds what is said in other words; it needs the extra
        `meaning`, and downloads a model on first use. No stored text leaves the machine.
    budget : int, optional
        The most tokens that the reply may take. Without a `limit` it is spent as `memkit serve`
        spends it: after the best ten lines, on other matches, and on what is near the best.
    model : str or path
        For "meaning": "english", "multilingual", the name of a sentence-embedding model on Hugging
        Face, or a folder that contains one.
    tokenizer : callable, optional
        Takes text, and gives its tokens or their number. Without one, tokens are estimated.
    progress : bool
        Whether to show a progress bar while a large memory is embedded.
    types : str or iterable of str, optional
        Search only the entities of these exact types. With an empty query, list them.
    rerank : bool
        Pass the best 25 candidates through a cross-encoder, which takes about 0.3 s. It needs the
        extra `meaning`, and downloads an English model on first use.

    Returns
    -------
    Ranking
        A Subgraph whose hits come best first, and contain only the chosen observations.

    See Also
    --------
    search : Search as the server does.
    recall : Measure both on your own questions.

    Examples
    --------
    >>> import memkit
    >>> result = memkit.rank(memkit.example(), "Why were cards charged twice?")
    >>> result.scores.text[0]
    'A retry after a timeout charged 212 cards twice'
    """
    require_graph(graph)
    if not isinstance(query, str):
        raise UsageError(f"The query must be text, not {type(query).__name__}.")
    if limit is not None and (not isinstance(limit, int) or limit < 1):
        raise UsageError(f"limit must be a whole number, 1 or more, not {limit!r}.")
    if by not in ("words", "meaning"):
        raise UsageError(f'by is "words" or "meaning", not {by!r}. For the server\'s, use search.')
    if by == "words" and model != DEFAULT_MODEL:
        message = 'model= has no effect on ranking by words. Add by="meaning".'
        warnings.warn(message, MemkitWarning, stacklevel=2)
    kinds = _checked_types(types)
    limits = Limits(
        limit, limit or (None if budget else FIRST_LINES), budget=budget, tokenizer=tokenizer
    )
    rankers, name = _rankers(graph), str(model) if by == "meaning" else None
    if name not in rankers:
        rankers[name] = Ranker(graph, name, progress)
    found = answer(rankers[name], chronology(graph), query, limits, types=kinds, rerank=rerank)
    return Ranking(graph, query, by, found, tokenizer)


def _checked_types(types: object) -> list[str] | None:
    if types is None:
        return None
    kinds = [types] if isinstance(types, str) or not isinstance(types, Iterable) else list(types)
    if not all(isinstance(kind, str) for kind in kinds):
        raise UsageError(f"types is an entity type or a list of them, not {types!r}.")
    return list(map(str, kinds))


class Ranking(Subgraph):
    """The result of `rank`: a Subgraph whose entities contain only the chosen observations.

    In `text`, and as a column of `entities`, `observationCount` is how many each entity has in all.
    `hidden` lists the relations that the budget left out.

    Attributes
    ----------
    by : str
        "words" or "meaning".
    unknown_words : list of str
        The words of the query that no stored text contains.
    more : int
        How many matching observations were left out.
    server : str
        The release that `expand` models. The ranking itself is memkit's, and models no release.

    Examples
    --------
    >>> import memkit
    >>> result = memkit.rank(memkit.example(), "sourdough")
    >>> result.hits, result.unknown_words
    ([], ['sourdough'])
    """

    def __init__(
        self, graph: Graph, query: str, by: str, found: Answer, tokenizer: Tokenizer | None
    ) -> None:
        self.by, self.unknown_words, self._passages = by, found.unknown_words, found.passages
        self.more, self._data = found.more, found.data
        origin = Origin(
            {"query": query},
            source=f"ranked by {by}",
            remarks=list(_remarks_on(found, query)),
            find_spans=spans_of_terms,
            title=f"rank({quoted(query, 60)})",
        )
        super().__init__(graph, found.reply, origin, DEFAULT_RELEASE, tokenizer)

    @cached_property
    def text(self) -> str:
        """The compact JSON that a model would read, as text or as `structuredContent`."""
        return to_json(self._data)

    @property
    def scores(self) -> pd.DataFrame:
        """The returned observations, best first: entity, text, score, order, learned, lifted.

        `order` and `learned` are as in `timeline`. Only the first line can be `lifted`: it may
        replace the second, and has been given its score. Markdown notes add `file` and `line`.
        """
        from memkit.graph.frames import with_places
        from memkit.graph.tables import DATE, INTEGER, TEXT, findings_frame, from_rows

        rows = [
            (p.entity, p.text, score, stamp.order, stamp.learned, is_lifted)
            for p, score, _, is_lifted in self._passages
            if (stamp := self._stamp(p))
        ]
        frame = from_rows(
            rows, entity=TEXT, text=TEXT, score="float64", order=INTEGER, learned=DATE, lifted=bool
        )
        return findings_frame(with_places(frame, self._whole), self._whole.mask)

    @property
    def entities(self) -> pd.DataFrame:
        """The hits, best first, as in `Graph.entities`, with `observationCount`."""
        from memkit.graph.frames import entity_frame, with_places

        stored = [self._whole.entity_records[self._whole.first_row[name]] for name in self._hits]
        frame = entity_frame(stored)
        frame["observationCount"] = self._selection.observation_counts
        return with_places(frame.astype({"observationCount": "int64"}), self._whole)

    @property
    def observations(self) -> pd.DataFrame:
        """The chosen observations, as in `Graph.observations`, so with their stored positions."""
        from memkit.graph.frames import observation_frame, with_places

        rows = (row for name in self._hits for row in self._whole.rows_named(name))
        frame = observation_frame([self._whole.entity_records[row] for row in rows])
        chosen = {(each.passage.entity, each.passage.text) for each in self._passages}
        wanted = [fact in chosen for fact in zip(frame["entity"], frame["text"], strict=True)]
        return with_places(frame.loc[wanted].reset_index(drop=True), self._whole)

    def _stamp(self, passage: Passage) -> Stamp | None:
        if passage.text is None:
            return None
        return chronology(self._whole).stamp_of[ObservationFact(passage.entity, passage.text)]

    def __repr__(self) -> str:
        summary = tally(self)
        if self.more:
            summary += f"; {count(self.more, 'more observation')} left out"
        if words := words_to_show(self.unknown_words, self.query):
            summary += f"; no stored text contains {quoted_listing(words)}"
        return f"<Ranking {call_of(self)} by {self.by}: {summary}>"

    def _view(self) -> View:
        selection = self._selection
        counts = zip(selection.entities, selection.observation_counts or (), strict=True)
        more = {entity.name: total - len(entity.observations) for entity, total in counts}
        rows = [
            (
                "correction?" if is_lifted else f"{score:.2f}",
                p.entity,
                f"{p.relation.relation_type} {p.relation.target}" if p.relation else p.text or "",
                stamp.day if (stamp := self._stamp(p)) else "",
                more.get(p.entity, ""),
            )
            for p, score, _, is_lifted in self._passages
        ]
        table = Table(
            ["score", "entity", "what matched", "learned", "other observations"], rows, most=15
        )
        title = f"{call_of(self)}, {source_of(self)}"
        return View(title, [f"{tally(self)}.", table, *remarks(self)], self._whole.mask)


def words_to_show(words: list[str], query: str | None) -> list[str]:
    """Leave out the words that are pieces of a secret in the query."""
    harmless = words_in(shown := masked(query or ""))
    return [word for word in words if word in harmless or shown == query]


def unknown_words_remark(words: list[str]) -> str:
    return f"No stored text contains {quoted_listing(words)}."


def _remarks_on(found: Answer, query: str) -> Iterator[str]:
    if words := words_to_show(found.unknown_words, query):
        yield unknown_words_remark(words)
    if note := found.data.get("note"):
        yield note
    if any(each.is_lifted for each in found.passages):
        yield "The first line may correct the second, which matches better."
    if found.more:
        yield f"It leaves out {count(found.more, 'matching observation')}."
    if not (found.reply.entities or found.reply.relations):
        yield "What was found does not fit the budget." if found.has_matches else "Nothing fits."
    if hidden := found.reply.hidden:
        yield f"The budget leaves out {count(len(hidden), 'relation')}; see .hidden."
