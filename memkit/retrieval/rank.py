"""`rank`: search that takes a question, and returns the observations that answer it.

The ranker orders the passages, and `answer` makes the reply, for `memkit serve` too. Passages get
room in the ranker's order, each if it still fits. The reply then has its entities by rank, and each
entity's lines in their stored order, so that steps still follow one another.
"""

from __future__ import annotations

import warnings
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from heapq import nlargest
from math import inf
from typing import TYPE_CHECKING, Literal, NamedTuple

from memkit.changes.chronology import Chronology, Stamp, chronology
from memkit.changes.nearness import terms_in
from memkit.defaults import DEFAULT_MODEL, DEFAULT_RELEASE
from memkit.errors import MemkitWarning, UsageError
from memkit.graph.graph import Graph, per_graph, require_graph
from memkit.graph.records import Entity, Json, ObservationFact, Relation, RelationFact
from memkit.graph.summary import headline
from memkit.paths import PathLike
from memkit.progress import as_one_task
from memkit.retrieval.ranker import Passage, Ranker, Retrieved, Scored, is_index_link
from memkit.retrieval.subgraph import MOST_ROWS, Subgraph
from memkit.text.jsontext import to_json
from memkit.text.masking import masked
from memkit.text.tokens import Tokenizer, count_tokens
from memkit.text.wording import count, quoted, quoted_listing
from memkit.text.words import spans_of_terms, terms_of, words_in
from memkit.tools.semantics import Selection
from memkit.view import Table, View

if TYPE_CHECKING:
    import pandas as pd

#: This many lines get room before any relation, and are all there is without a limit or a budget.
FIRST_LINES = 10
# An empty reply and one short hit need about this many tokens.
_LEAST_BUDGET = 50
# Few passages take fewer tokens than this, which bounds how many are tried.
_SHORT = 4
# The rest of a budget goes only to what has this score. The best match has 1, and a line that is
# only in its entity or one relation away has 0.15.
_LEAST_SCORE = 0.16
# The entities of a list go before the best match, but not before what has the query as typed.
_LISTED = 1.001
# What a request to list a type may say besides the type.
_FILLER = terms_in(
    "list every enumerate show give get find name entities type kind exist known know stored "
    "recorded memory project available current"
)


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
        Whether to show a progress bar while a large memory is indexed or embedded.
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
    most_entities = limit or (None if budget else FIRST_LINES)
    limits = ReplyLimits(limit, most_entities, budget=budget, tokenizer=tokenizer)
    rankers, name = _rankers(graph), str(model) if by == "meaning" else None
    with as_one_task(show=progress):
        if name not in rankers:
            rankers[name] = Ranker(graph, name, progress)
        found = answer(rankers[name], chronology(graph), query, limits, types=kinds, rerank=rerank)
    return Ranking(graph, query, by, found, tokenizer)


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
        reply = _selection(graph, found.data)
        super().__init__(graph, reply, {"query": query}, DEFAULT_RELEASE, tokenizer)
        self.by, self.unknown_words, self.more = by, found.unknown_words, found.more
        self.find_spans = spans_of_terms
        self._found = found

    @property
    def title(self) -> str:
        """The call, as a heading shows it."""
        return f"rank({quoted(self.arguments['query'], 60)})"

    @property
    def source(self) -> str:
        """Whose answer this is."""
        return f"ranked by {self.by}"

    @cached_property
    def text(self) -> str:
        """The compact JSON that a model would read, as text or as `structuredContent`."""
        return to_json(self._found.data)

    @property
    def scores(self) -> pd.DataFrame:
        """The returned observations, best first: entity, text, score, order, learned, lifted.

        `order` and `learned` are as in `timeline`. Only the first line can be `lifted`: it may
        replace the second, and has been given its score. Markdown notes add `file`, `line` and
        `section`.
        """
        from memkit.graph.frames import with_places
        from memkit.graph.tables import DATE, INTEGER, TEXT, findings_frame, from_rows

        rows = [
            (p.entity, p.text, score, stamp.order, stamp.learned, is_lifted)
            for p, score, _, is_lifted in self._found.passages
            if (stamp := self._stamp(p))
        ]
        frame = from_rows(
            rows, entity=TEXT, text=TEXT, score="float64", order=INTEGER, learned=DATE, lifted=bool
        )
        return findings_frame(with_places(frame, self.graph), self.graph.mask)

    @property
    def entities(self) -> pd.DataFrame:
        """The hits, best first, as in `Graph.entities`, with `observationCount`."""
        from memkit.graph.frames import entity_frame, with_places

        stored = [self.graph.entity_records[self.graph.first_row[name]] for name in self._hits]
        frame = entity_frame(stored)
        frame["observationCount"] = self.selection.observation_counts
        return with_places(frame.astype({"observationCount": "int64"}), self.graph)

    @property
    def observations(self) -> pd.DataFrame:
        """The chosen observations, as in `Graph.observations`, so with their stored positions."""
        from memkit.graph.frames import observation_frame

        rows = (row for name in self._hits for row in self.graph.rows_named(name))
        frame = observation_frame([self.graph.entity_records[row] for row in rows], self.graph)
        chosen = {(each.passage.entity, each.passage.text) for each in self._found.passages}
        wanted = [fact in chosen for fact in zip(frame["entity"], frame["text"], strict=True)]
        return frame.loc[wanted].reset_index(drop=True)

    def _stamp(self, passage: Passage) -> Stamp | None:
        if passage.text is None:
            return None
        return chronology(self.graph).stamp_of[ObservationFact(passage.entity, passage.text)]

    def _remarks_on_search(self) -> Iterator[str]:
        found = self._found
        if words := words_to_show(self.unknown_words, self.query):
            yield unknown_words_remark(words)
        if note := found.data.get("note"):
            yield note
        for line in (each.passage for each in found.passages if each.is_lifted):
            text = quoted(self.graph.mask(line.text or ""), 80)
            yield f"The line that matches best may be corrected by {text}."
        if self.more:
            yield f"It leaves out {count(self.more, 'matching observation')}."
        if not (self.selection.entities or self.selection.relations):
            yield (
                "What was found does not fit the budget." if found.has_matches else "Nothing fits."
            )
        if hidden := self.selection.hidden:
            yield f"The budget leaves out {count(len(hidden), 'relation')}; see .hidden."

    def __repr__(self) -> str:
        summary = self.tally
        if self.more:
            summary += f"; {count(self.more, 'more observation')} left out"
        if words := words_to_show(self.unknown_words, self.query):
            summary += f"; no stored text contains {quoted_listing(words)}"
        return f"<Ranking {self.title} by {self.by}: {summary}>"

    def _view(self) -> View:
        selection, places = self.selection, self.graph.source.places
        counts = zip(selection.entities, selection.observation_counts or (), strict=True)
        more = {entity.name: total - len(entity.observations) for entity, total in counts}
        rows = [
            (
                "correction?" if is_lifted else f"{score:.2f}",
                (places and places.label(p.entity, p.text)) or p.entity,
                f"{p.relation.relation_type} {p.relation.target}" if p.relation else p.text or "",
                stamp.day if (stamp := self._stamp(p)) else "",
                more.get(p.entity, ""),
            )
            for p, score, _, is_lifted in self._found.passages
        ]
        table = Table(
            [
                "score",
                "where" if places else "entity",
                "what matched",
                "learned",
                "other observations",
            ],
            rows,
            most=MOST_ROWS,
        )
        parts: list[str | Table] = [f"{self.tally}.", table, *self.remarks]
        return View(f"{self.title}, {self.source}", parts, self.graph.mask)


def words_to_show(words: list[str], query: str | None) -> list[str]:
    """Leave out the words that are pieces of a secret in the query."""
    harmless = words_in(shown := masked(query or ""))
    return [word for word in words if word in harmless or shown == query]


def unknown_words_remark(words: list[str]) -> str:
    return f"No stored text contains {quoted_listing(words)}."


@dataclass(frozen=True)
class ReplyLimits:
    """The most that a reply may contain. With a budget, no other limit is needed."""

    observations: int | None = None
    entities: int | None = None
    observations_per_entity: int | None = None
    budget: int | None = None
    tokenizer: Tokenizer | None = None

    def __post_init__(self) -> None:
        budget = self.budget
        if budget is not None and (not isinstance(budget, int) or budget < _LEAST_BUDGET):
            raise UsageError(
                f"budget is a whole number of tokens, {_LEAST_BUDGET} or more, not {budget!r}."
            )

    def allow(self, data: Json) -> bool:
        return self.budget is None or count_tokens(to_json(data), self.tokenizer) <= self.budget


class Answer(NamedTuple):
    #: The reply as the agent gets it: with "learned", "more", "unknownWords" and "note".
    data: Json
    #: The passages in the reply, best first.
    passages: list[Scored]
    #: Whether anything was retrieved, even if none of it fits the budget.
    has_matches: bool
    #: How many matching observations were left out.
    more: int
    unknown_words: list[str]


def answer(
    ranker: Ranker,
    chronology: Chronology,
    query: str,
    limits: ReplyLimits,
    *,
    types: Iterable[str] | None = None,
    rerank: bool = False,
    note: str | None = None,
) -> Answer:
    """Search, and fit what is found into the limits. `note` is the caller's own remark."""
    graph, kinds = ranker.graph, None if types is None else frozenset(types)
    lines = limits.observations or FIRST_LINES
    further = 0 if limits.observations else (limits.budget or 0) // _SHORT
    notes = [note, _unknown_types(graph, kinds)]
    found = Retrieved([], 0, 0, [])
    if query.strip():
        found = ranker.retrieve(query, chronology, lines, further, kinds, rerank)

    # A list of a type and an overview have entities by name alone.
    names = listed = _listed(graph, query, kinds)
    if not query.strip() and kinds is None and graph.entity_records:
        notes.append(_overview(graph))
        names = nlargest(limits.entities or further, graph.first_row, key=graph.degree)
    named = [Scored(Passage(name), _LISTED, is_hit=False) for name in names]
    passages = [*found.passages[:1], *named, *found.passages[1:]]
    unknown_words = [] if listed else found.unknown_words
    draft = _Draft(graph, chronology, limits, kinds)

    def remarks() -> Json:
        missing = len(set(listed) - draft.lines.keys())
        cut = f"The list leaves out {count(missing, 'entity')}." if missing else None
        return {
            "more": found.total - draft.hit_count(),
            "unknownWords": unknown_words,
            "note": " ".join(filter(None, [*notes, cut])),
        }

    def data() -> Json:
        with_room = {key: value for key, value in remarks().items() if value and key in said}
        return draft.data() | with_room

    # In a very small budget, the best passage is worth more than a remark.
    draft.fill(passages[:1], or_name=True)
    said = [key for key, value in remarks().items() if value and draft.spend({key: value})]
    first = max(1, found.first + len(named))
    draft.fill(passages[1:first], or_name=True)
    if further:
        draft.fill(each for each in passages[first:] if each.score >= _LEAST_SCORE)
    else:
        # A fixed number of lines comes with the relations of their entities.
        draft.fill(each for each in passages[first:] if each.is_hit)
        scores = {each.passage: each.score for each in passages}
        links = (Passage(link.source, relation=link) for link in _links_of(graph, draft.lines))
        taken = {each.passage for each in draft.taken}
        rest = (link for link in links if link not in taken)
        draft.fill(_best_first(Scored(link, scores.get(link, 0), is_hit=False) for link in rest))

    # The parts of a text need not cost exactly what the whole does.
    while not limits.allow(sent := data()) and draft.taken:
        draft.drop_last()
    return Answer(sent, draft.rows(), bool(passages), remarks()["more"], unknown_words)


class _Draft:
    """A reply that is being filled."""

    def __init__(
        self,
        graph: Graph,
        chronology: Chronology,
        limits: ReplyLimits,
        types: frozenset[str] | None,
    ) -> None:
        self._graph, self._stamps = graph, chronology.stamp_of
        self._limits, self._types = limits, types
        self.taken: list[Scored] = []
        #: The observations that each entity has in the reply.
        self.lines: dict[str, set[str]] = {}
        self._room = limits.budget or inf
        # Hundreds of passages would be tried for the last hundredth of a budget.
        self._too_little = max(_SHORT, (limits.budget or 0) // 100)
        self.spend({"entities": [], "relations": []})

    def hit_count(self) -> int:
        return sum(each.is_hit and each.passage.text is not None for each in self.taken)

    def spend(self, *parts: object) -> bool:
        """Take the room for some JSON values, if there is that much."""
        if self._limits.budget is None:
            return True
        text = "".join(to_json(part) + "," for part in parts)
        # In the reply, an opening sign shares a token with the end of what stands before it.
        text, tokenizer = text[1:] + text[0], self._limits.tokenizer
        cost = count_tokens(text, tokenizer) if tokenizer else _estimate(text)
        if fits := cost <= self._room:
            self._room -= cost
        return fits

    def fill(self, passages: Iterable[Scored], or_name: bool = False) -> None:
        """Take each passage that fits, or with `or_name` at least its entity's name.

        No line is cut, since an agent may quote it to delete it.
        """
        for each in passages:
            if self._room < self._too_little:
                return
            if not self._add(each) and or_name and each.passage.text is not None:
                self._add(Scored(Passage(each.passage.entity), each.score))

    def drop_last(self) -> None:
        *kept, _ = self.taken
        self.taken, self.lines = [], {}
        for scored in kept:
            self._take(scored)

    def rows(self) -> list[Scored]:
        """List the lines, the relations that answer, and the entities that have no line."""

        def is_row(scored: Scored) -> bool:
            name, text, relation = scored.passage
            return scored.is_hit if relation else text is not None or not self.lines[name]

        return _best_first(filter(is_row, self.taken))

    def data(self) -> Json:
        names = dict.fromkeys(map(self._entity_of, _best_first(self.taken)))
        entities = [self._entity(name, self.lines[name]) for name in names if name is not None]
        links = (each.passage.relation for each in self.taken)
        return {"entities": entities, "relations": [Relation(*r).to_dict() for r in links if r]}

    def _add(self, scored: Scored) -> bool:
        name, (_, text, relation) = self._entity_of(scored), scored.passage
        parts: list[object] = [Relation(*relation).to_dict()] if relation else []
        if name is not None and name not in self.lines:
            # A list is not held to the limit on entities.
            if scored.score != _LISTED and len(self.lines) >= (self._limits.entities or inf):
                return False
            parts.append(self._entity(name))
        if name is not None and text is not None:
            if len(self.lines.get(name, ())) == self._limits.observations_per_entity:
                return False
            day = self._day(name, text)
            parts += [text, day] if day else [text]
        if not (parts and self.spend(*parts)):
            return False
        self._take(scored)
        return True

    def _take(self, scored: Scored) -> None:
        self.taken.append(scored)
        if (name := self._entity_of(scored)) is not None:
            texts = self.lines.setdefault(name, set())
            if scored.passage.text is not None:
                texts.add(scored.passage.text)

    def _entity(self, name: str, chosen: Container[str] = ()) -> Json:
        """Dates go beside the texts and not in them, since an agent quotes a text to delete it."""
        stored = self._graph.observations_of(name)
        # Of a line that is stored twice, the last copy counts.
        texts = [*dict.fromkeys(filter(chosen.__contains__, reversed(stored)))][::-1]
        fields = Entity(name, self._graph.type_of(name) or "", tuple(texts)).to_dict()
        fields["observationCount"] = len(stored)
        days = [self._day(name, text) for text in texts]
        return fields | {"learned": days} if any(days) else fields

    def _day(self, name: str, text: str) -> str:
        return self._stamps[ObservationFact(name, text)].day

    def _entity_of(self, scored: Scored) -> str | None:
        """A relation that answers comes with its source or else its target, of the right type."""
        name, _, relation = scored.passage
        if not relation:
            return name
        ends = (end for end in relation.names if scored.is_hit and end in self._graph.first_row)
        kinds = self._types
        return next((e for e in ends if kinds is None or self._graph.type_of(e) in kinds), None)


# The same lines and entities are weighed for one query after another.
_estimate = lru_cache(maxsize=2**16)(count_tokens)


def _links_of(graph: Graph, names: Iterable[str]) -> list[RelationFact]:
    touching = dict.fromkeys(each.triple() for each in graph.relations_touching(names))
    return [link for link in touching if not is_index_link(graph, link)]


def _selection(graph: Graph, reply: Json) -> Selection:
    sent = reply["entities"]
    entities = [Entity(e["name"], e["entityType"], tuple(e["observations"])) for e in sent]
    relations = [Relation(r["from"], r["to"], r["relationType"]) for r in reply["relations"]]
    taken = {relation.triple() for relation in relations}
    links = _links_of(graph, (entity.name for entity in entities))
    hidden = [Relation(*link) for link in links if link not in taken]
    return Selection(entities, relations, hidden, [e["observationCount"] for e in sent])


@per_graph
def _rankers(graph: Graph) -> dict[str | None, Ranker]:
    """Cache the graph's indexes, by the name of their model."""
    return {}


def _checked_types(types: object) -> list[str] | None:
    if types is None:
        return None
    kinds = [types] if isinstance(types, str) or not isinstance(types, Iterable) else list(types)
    if not all(isinstance(kind, str) for kind in kinds):
        raise UsageError(f"types is an entity type or a list of them, not {types!r}.")
    return list(map(str, kinds))


def _best_first(passages: Iterable[Scored]) -> list[Scored]:
    return sorted(passages, key=lambda each: -each.score)


def _listed(graph: Graph, query: str, types: frozenset[str] | None) -> list[str]:
    """Name the entities of a type, if the query asks for nothing else: "List all services"."""
    asked = terms_in(query.replace("people", "person"))
    asked = asked - _FILLER or asked
    wanted = set(types or ()) if asked <= _FILLER else set()
    for kind in graph.type_counts:
        # A type's last word says what it is: "hooks" also asks for the type Custom_Hook.
        last = [term for word in words_in(kind) for term in terms_of(word)][-1:]
        is_asked_for = last and last[0] in asked and asked <= terms_in(kind)
        if is_asked_for and (types is None or kind in types):
            wanted.add(kind)
    return list(dict.fromkeys(e.name for e in graph.entity_records if e.entity_type in wanted))


def _overview(graph: Graph) -> str:
    return (
        f"An overview of {headline(graph)}. The entities with most relations come first, "
        f"without their observations. The types are {_types_in(graph)}."
    )


def _unknown_types(graph: Graph, types: frozenset[str] | None) -> str | None:
    if unknown := sorted((types or set()) - graph.type_counts.keys()):
        known = _types_in(graph)
        return f"No entity has the type {quoted_listing(unknown)}. The types are {known}."
    return None


def _types_in(graph: Graph) -> str:
    common = [kind for kind, _ in graph.type_counts.most_common()]
    return graph.quoted_listing(common, 10) or "none"
