"""`rank`: search that takes a question, and returns the observations that answer it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

from memkit.defaults import DEFAULT_MODEL, DEFAULT_RELEASE
from memkit.errors import UsageError
from memkit.graph.contents import Contents, per_graph
from memkit.graph.graph import Graph, contents_of
from memkit.paths import PathLike
from memkit.retrieval.ranking.ranker import Ranker
from memkit.retrieval.ranking.reply import check_budget, fitted
from memkit.retrieval.subgraph import Subgraph, remarks, tally
from memkit.text import html
from memkit.text.terms import spans_of_terms
from memkit.text.tokens import Tokenizer, count_tokens
from memkit.text.wording import count, quoted, quoted_listing
from memkit.tools.output import as_result, as_text
from memkit.tools.reads import Selection

if TYPE_CHECKING:
    import pandas as pd


@per_graph
def _rankers(contents: Contents) -> dict[str | None, Ranker]:
    """Hold the graph's indexes, by the name of their model."""
    return {}


def rank(
    graph: Graph,
    query: str,
    limit: int = 10,
    by: Literal["words", "meaning"] = "words",
    budget: int | None = None,
    *,
    model: PathLike = DEFAULT_MODEL,
    tokenizer: Tokenizer | None = None,
    progress: bool = True,
) -> Ranking:
    """Find the observations that best answer a question or some keywords.

    This is memkit's own search, which `memkit serve --search ranked` gives to an agent. No release
    of the reference server ranks.

    Parameters
    ----------
    graph : Graph
        The memory.
    query : str
        A question, some keywords or a name. No character has a special meaning.
    limit : int
        The largest number of observations to return, and of entities.
    by : {"words", "meaning"}
        "words" needs no model. "meaning" also finds what is said in other words; it needs the extra
        `meaning`, and downloads a model on first use. No stored text leaves the machine.
    budget : int, optional
        The most tokens that the reply may take. Relations are left out before observations.
    model : str or path
        For "meaning": "english", "multilingual", the name of a sentence-embedding model on Hugging
        Face, or a folder that holds one.
    tokenizer : callable, optional
        Takes text, and gives its tokens or their number. Without one, tokens are estimated.
    progress : bool
        Whether to show a progress bar while a large memory is indexed.

    Returns
    -------
    Ranking
        A Subgraph whose hits come best first, and hold only the chosen observations.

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
    contents = contents_of(graph)
    if not isinstance(query, str):
        raise UsageError(f"The query must be text, not {type(query).__name__}.")
    if not isinstance(limit, int) or limit < 1:
        raise UsageError(f"limit must be a whole number, 1 or more, not {limit!r}.")
    if by not in ("words", "meaning"):
        raise UsageError(f'by is "words" or "meaning", not {by!r}. For the server\'s, use search.')
    if budget is not None:
        check_budget(budget)
    rankers, name = _rankers(contents), str(model) if by == "meaning" else None
    if name not in rankers:
        rankers[name] = Ranker(name)
    rankers[name].follow(contents, progress)
    return Ranking(graph, query, rankers[name], by, limit, budget, tokenizer)


class Ranking(Subgraph):
    """The result of `rank`: a Subgraph whose entities hold only the chosen observations.

    In `text`, and as a column of `entities`, `observationCount` is how many each entity has in all.
    `hidden` holds the relations that the budget left out.

    Attributes
    ----------
    by : str
        "words" or "meaning".
    unknown_words : list of str
        The words of the query that nothing in the memory holds.

    Examples
    --------
    >>> import memkit
    >>> result = memkit.rank(memkit.example(), "sourdough")
    >>> result.hits, result.unknown_words
    ([], ['sourdough'])
    """

    def __init__(
        self,
        graph: Graph,
        query: str,
        ranker: Ranker,
        by: str,
        limit: int,
        budget: int | None,
        tokenizer: Tokenizer | None,
    ) -> None:
        self.by, self._limit, self._budget = by, limit, budget
        self._best, self.unknown_words = ranker.rank(contents_of(graph), query, limit)
        super().__init__(graph, "search_nodes", {"query": query}, DEFAULT_RELEASE, tokenizer)

    @property
    def scores(self) -> pd.DataFrame:
        """The returned observations, best first: entity, text, score."""
        from memkit.graph.tables import TEXT, findings_frame, from_rows

        rows = [(p.entity, p.text, score) for p, score in self._taken if p.text is not None]
        frame = from_rows(rows, entity=TEXT, text=TEXT, score="float64")
        return findings_frame(frame, self._whole.mask)

    @property
    def entities(self) -> pd.DataFrame:
        """The hits, best first, as in `Graph.entities`, with `observationCount`."""
        from memkit.graph.frames import entity_frame

        stored = [self._whole.entities[self._whole.first_row[name]] for name in self._hits]
        frame = entity_frame(stored)
        frame["observationCount"] = self._selection.observation_counts
        return frame.astype({"observationCount": "int64"})

    @property
    def observations(self) -> pd.DataFrame:
        """The chosen observations, as in `Graph.observations`, so with their stored positions."""
        from memkit.graph.frames import observation_frame

        rows = (row for name in self._hits for row in self._whole.rows_named(name))
        frame = observation_frame([self._whole.entities[row] for row in rows])
        chosen = {(passage.entity, passage.text) for passage, _ in self._taken}
        wanted = [fact in chosen for fact in zip(frame["entity"], frame["text"], strict=True)]
        return frame.loc[wanted].reset_index(drop=True)

    def _select(self) -> Selection:
        def fits(reply: Selection) -> bool:
            if self._budget is None:
                return True
            text = as_text(as_result(reply, self._release), self._release)
            return count_tokens(text, self._tokenizer) <= self._budget

        reply, self._taken = fitted(contents_of(self.graph), self._best, self._limit, fits, None)
        return reply

    def _call(self) -> str:
        return f"rank({quoted(self.query or '', 60)})"

    def _source(self) -> str:
        return f"ranked by {self.by}"

    def _spans(self, text: str) -> Iterator[tuple[int, int]]:
        return spans_of_terms(text, self.query or "")

    def _own_remarks(self) -> Iterator[str]:
        if self.unknown_words:
            yield f"Nothing holds {quoted_listing(self.unknown_words)}."
        if not self._hits:
            yield "What was found does not fit the budget." if self._best else "Nothing fits."
        if hidden := self._selection.hidden:
            yield f"The budget leaves out {count(len(hidden), 'relation')}; see .hidden."

    def __repr__(self) -> str:
        unknown = f"; nothing holds {quoted_listing(self.unknown_words)}" * bool(self.unknown_words)
        return f"<Ranking {self._call()} by {self.by}: {tally(self)}{unknown}>"

    def _repr_html_(self) -> str:
        selection = self._selection
        counts = zip(selection.entities, selection.observation_counts or (), strict=True)
        more = {entity.name: total - len(entity.observations) for entity, total in counts}
        rows = [
            (
                f"{score:.2f}",
                p.entity,
                " ".join(p.relation[:0:-1]) if p.relation else p.text or "",
                more.get(p.entity, ""),
            )
            for p, score in self._taken
        ]
        return html.view(
            f"{self._call()}, {self._source()}",
            html.paragraph(tally(self) + "."),
            html.table(
                ["score", "entity", "what matched", "other observations"],
                self._whole.mask.within(rows[:15]),
                len(rows),
                15,
            ),
            *map(html.paragraph, remarks(self)),
        )
