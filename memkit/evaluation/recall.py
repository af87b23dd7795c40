"""`recall`: how well each kind of search answers a user's own questions, and at what cost."""

import inspect
import warnings
from collections.abc import Callable, Iterable, Mapping
from functools import partial

import pandas as pd

from memkit.defaults import DEFAULT_MODEL, DEFAULT_RELEASE
from memkit.errors import MemkitWarning, ToolError, UsageError
from memkit.evaluation.measures import distinct
from memkit.evaluation.questions import Question, Questions, read_questions
from memkit.evaluation.recall_table import ALL_COLUMNS, MEANINGS, RecallFrame
from memkit.evaluation.scoring import (
    Score,
    Scorer,
    ask_server,
    best_word,
    remarks_on,
    require_names,
)
from memkit.graph.graph import Graph, require_graph
from memkit.graph.tables import from_rows
from memkit.live.client import DEFAULT_TIMEOUT
from memkit.live.targets import TargetLike
from memkit.paths import PathLike
from memkit.retrieval.rank import FIRST_LINES, rank
from memkit.retrieval.subgraph import search
from memkit.text.tokens import Tokenizer
from memkit.text.wording import quoted, shorten

Method = str | Callable[..., object]
DEFAULT_METHODS = ("exact", "best word", "words")


def recall(
    graph: Graph,
    questions: Questions,
    by: Method | Iterable[Method] = DEFAULT_METHODS,
    *,
    limit: int | None = None,
    budget: int | None = None,
    server: str = DEFAULT_RELEASE,
    model: PathLike = DEFAULT_MODEL,
    tokenizer: Tokenizer | None = None,
    progress: bool = True,
    targets: Mapping[str, TargetLike] | None = None,
    cut: bool = False,
    before: Graph | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    env: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """Score searches, real servers and your own functions on questions whose answers you know.

    Parameters
    ----------
    graph : Graph
        The memory.
    questions : mapping, DataFrame, list of dict, or path
        A mapping from each question to what it should find, or rows with `question` and `expected`:
        a frame, dicts, a CSV file or a JSONL file. What is expected is an entity's name, an
        observation, a part of either, or a list of these. Leave it empty if the memory has no
        answer. A row may also have `forbidden`, such as an outdated fact.
    by : str, callable, or iterable of these
        "exact" gives the server's search the whole question. "best word" gives it the one word of
        the question that turns out best, which is more than an agent could know. "words" and
        "meaning" are `rank`'s. A function takes the question, or the graph and the question, and
        gives text, a list of texts, a tool's reply, a Graph or a Subgraph.
    limit : int, optional
        How many observations `rank` may return: by default 10, or with a budget as many as fit.
        Other replies count whole, unless `cut` is set.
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
    targets : mapping of str to str or list of str, optional
        Real servers by name, each given as to `evaluate`. Each runs in a scratch folder, gets the
        memory through its own tools, and is given each whole question. With `by=[]`, only they run.
    cut : bool
        Hold every reply to `limit` and `budget`, by counting only what comes first in it. `tokens`
        is still the cost of the whole reply.
    before : Graph, optional
        The memory before a clean-up, from which a renamed entity is recognised. By default the
        graph's file and its backups are used. A warning names each entity that is followed.
    timeout : float
        Seconds to wait for each reply of a target.
    env : mapping of str to str, optional
        More environment variables for the targets.

    Returns
    -------
    pandas.DataFrame
        A row for each question and method, which `plot` can draw. `recall` is the share of what is
        expected that the reply contains, or NaN if nothing is expected.
        `rank` is the place of the first expected entity or observation among those of its kind,
        from 1. `tokens` is the cost of the reply, and `hits` the number of its entities.
        `forbidden` says whether a forbidden text came, and `expected_first` whether something
        expected came, and no later than it. `note` says why a row has no score, as when a server
        failed or refused what is expected. The frame shows its means, with 95% intervals.

    Examples
    --------
    >>> import memkit
    >>> scores = memkit.recall(memkit.example(), {"Who likes tea?": "Inês Carvalho"})
    >>> dict(zip(scores.by, scores.recall))
    {'exact': 0.0, 'best word': 1.0, 'words': 1.0}
    """
    targets = {} if targets is None else targets
    methods = _named(by, targets)
    if cut and not all(n is None or (isinstance(n, int) and n > 0) for n in (limit, budget)):
        raise UsageError(
            f"limit and budget are whole numbers from 1, not {limit!r} and {budget!r}."
        )
    require_graph(graph)
    asked, remarks = read_questions(
        questions, graph, None if before is None else require_graph(before)
    )
    most = limit or (None if budget else FIRST_LINES)
    scorer = Scorer(graph, tokenizer, most, budget) if cut else Scorer(graph, tokenizer)

    def searched(query: str, question: Question) -> Score:
        try:
            return scorer.score(search(graph, query, server), question)
        except ToolError:  # the query is too long for this release
            return scorer.score([], question)

    def score(method: Method, question: Question) -> Score:
        if callable(method):
            arguments = (graph, question.text) if _takes_graph(method) else (question.text,)
            return scorer.score(method(*arguments), question)
        if method == "exact":
            return searched(question.text, question)
        if method == "best word":
            return best_word(question.text, partial(searched, question=question))
        ranked = partial(rank, graph, question.text, limit, tokenizer=tokenizer, progress=progress)
        if method == "meaning":
            return scorer.score(ranked("meaning", budget, model=model), question)
        return scorer.score(ranked("words", budget), question)

    scores = {name: [score(method, q) for q in asked] for name, method in methods.items()}
    served = {name: ask_server(each, asked, scorer, timeout, env) for name, each in targets.items()}
    scores |= {name: [answer.score for answer in each.answers] for name, each in served.items()}
    for name, column in scores.items():
        if said := remarks_on(column, served[name].remarks if name in served else []):
            remarks.append(f"{shorten(name)}: {said}")
    if remarks:
        warnings.warn("\n".join(remarks), MemkitWarning, stacklevel=2)
    rows = [(q.text, name, *scores[name][n]) for n, q in enumerate(asked) for name in scores]
    models = [name for name, each in served.items() if each.is_model]
    return RecallFrame.of(from_rows(rows, **ALL_COLUMNS), graph.mask, remarks, models)


def _named(by: Method | Iterable[Method], targets: Mapping[str, TargetLike]) -> dict[str, Method]:
    require_names(targets)
    given = [by] if isinstance(by, str) or not isinstance(by, Iterable) else list(by)
    if not (given or targets) or not all(callable(m) or m in [*MEANINGS] for m in given):
        raise UsageError(
            f"by must be among {', '.join(map(repr, MEANINGS))}, or a function, not {by!r}."
        )
    methods = [method for n, method in enumerate(given) if method not in given[:n]]
    names = distinct([*map(_name_of, methods)])
    if taken := [name for name in targets if name in names or name in MEANINGS]:
        raise UsageError(f"{quoted(taken[0])} names a method. Give the target another name.")
    return dict(zip(names, methods, strict=True))


def _name_of(method: Method) -> str:
    if isinstance(method, str):
        return method
    function = method.func if isinstance(method, partial) else method
    name = getattr(function, "__name__", type(function).__name__)
    return f"{name}()" if name in MEANINGS else name


def _takes_graph(function: Callable[..., object]) -> bool:
    parameters = inspect.signature(function).parameters.values()
    return sum(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters) > 1
