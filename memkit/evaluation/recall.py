"""`recall`: how well each kind of search answers a user's own questions, and at what cost."""

import math
import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

import pandas as pd

from memkit.defaults import DEFAULT_MODEL, DEFAULT_RELEASE
from memkit.errors import ToolError, UsageError
from memkit.evaluation.questions import Questions, read_questions
from memkit.graph.graph import Graph, contents_of
from memkit.graph.tables import INTEGER, TEXT, findings_frame, from_rows
from memkit.paths import PathLike
from memkit.retrieval.ranking.rank import Ranking, rank
from memkit.retrieval.subgraph import Subgraph, search, selection_of
from memkit.text.terms import is_stop_word
from memkit.text.tokens import Tokenizer

MEANINGS = {
    "exact": "The server, given the question",
    "best word": "The server, given its best word",
    "words": "Ranked by words",
    "meaning": "Ranked by meaning",
}
DEFAULT_METHODS = ("exact", "best word", "words")
COLUMNS = {
    "question": TEXT,
    "by": TEXT,
    "recall": "float64",
    "rank": INTEGER,
    "tokens": INTEGER,
    "hits": INTEGER,
}


class _Score(NamedTuple):
    recall: float
    rank: int | None
    tokens: int
    hits: int


def recall(
    graph: Graph,
    questions: Questions,
    by: str | Iterable[str] = DEFAULT_METHODS,
    *,
    limit: int = 10,
    budget: int | None = None,
    server: str = DEFAULT_RELEASE,
    model: PathLike = DEFAULT_MODEL,
    tokenizer: Tokenizer | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Score the server's search and ranked search on questions whose answers you know.

    Parameters
    ----------
    graph : Graph
        The memory.
    questions : mapping, DataFrame, list of dict, or path
        A mapping from each question to what it should find, or rows with `question` and `expected`:
        a frame, dicts, a CSV file or a JSONL file. What is expected is an entity's name, a whole
        observation, or a list of these. Leave it empty if the memory has no answer.
    by : str or iterable of str
        "exact" gives the server's search the whole question. "best word" gives it the one word of
        the question that turns out best, which is more than an agent could know. "words" and
        "meaning" are `rank`'s.
    limit : int
        How many observations `rank` may return. The server's reply counts whole, however long.
    budget : int, optional
        The most tokens that a reply of `rank` may take.
    server : str
        The release to model: a key of `memkit.tools.RELEASES`.
    model : str or path
        The model for "meaning", as in `rank`.
    tokenizer : callable, optional
        Takes text, and gives its tokens or their number. Without one, tokens are estimated.
    progress : bool
        Whether to show a progress bar while a large memory is indexed.

    Returns
    -------
    pandas.DataFrame
        A row for each question and method, which `plot` can draw. `recall` is the share of what is
        expected that the reply contains, or NaN if nothing is expected.
        `rank` is the place of the first expected entity or observation among those of its kind,
        from 1. `tokens` is the cost of the reply, and `hits` the number of its entities.

    Examples
    --------
    >>> import memkit
    >>> scores = memkit.recall(memkit.example(), {"Who likes tea?": "Inês Carvalho"})
    >>> dict(zip(scores.by, scores.recall))
    {'exact': 0.0, 'best word': 1.0, 'words': 1.0}
    """
    methods = [by] if isinstance(by, str) else list(dict.fromkeys(by))
    if not methods or any(method not in MEANINGS for method in methods):
        raise UsageError(f"by must be among {', '.join(map(repr, MEANINGS))}, not {by!r}.")

    def served(query: str, expected: list[str]) -> _Score:
        try:
            return _score(search(graph, query, server, tokenizer=tokenizer), expected)
        except ToolError:  # the query is too long for this release
            return _Score(0.0 if expected else math.nan, None, 0, 0)

    def score(method: str, question: str, expected: list[str]) -> _Score:
        if method == "exact":
            return served(question, expected)
        if method == "best word":
            return _best_word(question, lambda word: served(word, expected))
        ranked = partial(rank, graph, question, limit, tokenizer=tokenizer, progress=progress)
        found = (
            ranked("meaning", budget, model=model)
            if method == "meaning"
            else ranked("words", budget)
        )
        return _score(found, expected)

    asked = read_questions(questions, contents_of(graph))
    rows = [(q, method, *score(method, q, asked[q])) for q in asked for method in methods]
    frame = from_rows(rows, **COLUMNS)
    return findings_frame(frame, contents_of(graph).mask)


def averages(scores: pd.DataFrame) -> list[tuple[str, float, float]]:
    """List each method with its mean recall and its mean tokens."""
    groups = scores.groupby("by", sort=False)
    return [(str(by), rows["recall"].mean(), rows["tokens"].mean()) for by, rows in groups]


def _best_word(question: str, score: Callable[[str], _Score]) -> _Score:
    """The best word finds most, and of equals costs least."""
    words = [word for word in re.findall(r"\w+", question) if not is_stop_word(word)]
    return max(map(score, words or [question]), key=lambda each: (_found(each), -each.tokens))


def _found(score: _Score) -> float:
    return 0 if math.isnan(score.recall) else score.recall


def _score(result: Subgraph, expected: list[str]) -> _Score:
    if not expected:
        return _Score(math.nan, None, result.tokens, len(result.hits))
    if isinstance(result, Ranking):
        texts = result.scores["text"].tolist()
    else:
        texts = [text for entity in selection_of(result).entities for text in entity.observations]
    places = [
        listing.index(answer) + 1
        for answer in expected
        for listing in [result.hits if answer in result.hits else texts]
        if answer in listing
    ]
    return _Score(
        len(places) / len(expected), min(places, default=None), result.tokens, len(result.hits)
    )
