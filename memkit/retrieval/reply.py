"""From a query to a ranked reply within its limits, for both `rank` and `memkit serve`.

Passages get room in the ranker's order, each if it still fits. The reply then has its entities by
rank, and each entity's lines in their stored order, so that steps still follow one another.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from heapq import nlargest
from math import inf
from typing import NamedTuple

from memkit.changes.timeline.corrections import terms_in
from memkit.changes.timeline.order import Chronology
from memkit.errors import UsageError
from memkit.graph.graph import Graph
from memkit.graph.records import Entity, Json, ObservationFact, Relation
from memkit.graph.summary import headline
from memkit.retrieval.ranker import Passage, Ranker, Retrieved, Scored, is_index_link
from memkit.text.jsontext import to_json
from memkit.text.tokens import Tokenizer, count_tokens
from memkit.text.wording import count, quoted_listing
from memkit.text.words import terms_of, words_in
from memkit.tools.semantics import Selection

#: This many lines get room before any relation, and are all there is without a limit or a budget.
FIRST_LINES = 10
# An empty reply and one short hit need about this many tokens.
_LEAST_BUDGET = 50
# Few passages take fewer tokens than this, which bounds how many are tried.
_SHORT = 4
# The rest of a budget goes only to what has this score. The best match has 1.
_LEAST_SCORE = 0.2
_LISTS_TYPES = True
# The entities of a list go before the best match, but not before what has the query as typed.
_LISTED = 1.001
# What a request to list a type may say besides the type.
_FILLER = terms_in(
    "list every enumerate show give get find name entities type kind exist known know stored "
    "recorded memory project available current"
)


@dataclass(frozen=True)
class Limits:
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
    reply: Selection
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
    limits: Limits,
    *,
    types: Iterable[str] | None = None,
    rerank: bool = False,
    note: str | None = None,
) -> Answer:
    graph, kinds = ranker.graph, None if types is None else frozenset(types)
    lines = limits.observations or FIRST_LINES
    further = 0 if limits.observations else (limits.budget or 0) // _SHORT
    notes = [note, _unknown_types(graph, kinds)]
    found = Retrieved([], 0, 0, [])
    if query.strip():
        found = ranker.retrieve(query, chronology, lines, further, kinds, rerank)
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
        return draft.data() | {
            key: value for key, value in remarks().items() if value and key in said
        }

    # In a very small budget, the best passage is worth more than a remark.
    draft.fill(passages[:1], or_name=True)
    said = [key for key, value in remarks().items() if value and draft.spend({key: value})]
    first = max(1, found.first + len(named))
    draft.fill(passages[1:first], or_name=True)
    if further:
        draft.fill(each for each in passages[first:] if each.score >= _LEAST_SCORE)
    else:
        draft.fill(each for each in passages[first:] if each.is_hit)
        scores = {each.passage: each.score for each in passages}
        links = (Passage(link.source, relation=link.triple()) for link in draft.hidden())
        draft.fill(_best_first(Scored(link, scores.get(link, 0), is_hit=False) for link in links))

    # The parts of a text need not cost exactly what the whole does.
    while draft.taken and not limits.allow(data()):
        draft.drop_last()
    rows = draft.rows()
    return Answer(draft.selection(), data(), rows, bool(passages), remarks()["more"], unknown_words)


class _Draft:
    """A reply that is being filled."""

    def __init__(
        self,
        graph: Graph,
        chronology: Chronology,
        limits: Limits,
        types: frozenset[str] | None,
    ) -> None:
        self._graph, self._stamps = graph, chronology.stamp_of
        self._limits, self._types = limits, types
        self.taken: list[Scored] = []
        #: How many observations each entity has in the reply.
        self.lines: Counter[str] = Counter()
        self._room = limits.budget or inf
        self.spend({"entities": [], "relations": []})

    def hit_count(self) -> int:
        return sum(each.is_hit and each.passage.text is not None for each in self.taken)

    def spend(self, *parts: object) -> bool:
        """Take the room for some JSON values, if there is that much."""
        if self._limits.budget is None:
            return True
        text = "".join(to_json(part) + "," for part in parts)
        # In the reply, an opening sign shares a token with the end of what stands before it.
        cost = count_tokens(text[1:] + text[0], self._limits.tokenizer)
        if fits := cost <= self._room:
            self._room -= cost
        return fits

    def fill(self, passages: Iterable[Scored], or_name: bool = False) -> None:
        """Take each passage that fits, or with `or_name` at least its entity's name.

        No line is cut, since an agent may quote it to delete it.
        """
        for each in passages:
            if self._room < _SHORT:
                return
            if not self._add(each) and or_name and each.passage.text is not None:
                self._add(Scored(Passage(each.passage.entity), each.score))

    def drop_last(self) -> None:
        self.taken.pop()
        self.lines = Counter({e.name: len(e.observations) for e in self.selection().entities})

    def rows(self) -> list[Scored]:
        """List the lines, the relations that answer, and the entities that have no line."""

        def is_row(scored: Scored) -> bool:
            name, text, relation = scored.passage
            return scored.is_hit if relation else text is not None or not self.lines[name]

        return _best_first(filter(is_row, self.taken))

    def hidden(self) -> list[Relation]:
        """List the entities' relations that the reply lacks."""
        taken = {each.passage.relation for each in self.taken}
        touching = dict.fromkeys(r.triple() for r in self._graph.relations_touching(self.lines))
        wanted = (r for r in touching if r not in taken and not is_index_link(self._graph, r))
        return [Relation(*relation) for relation in wanted]

    def selection(self) -> Selection:
        graph, chosen = self._graph, {each.passage for each in self.taken}
        names = dict.fromkeys(map(self._entity_of, _best_first(self.taken)))
        entities, totals = [], []
        for name in (name for name in names if name is not None):
            stored = graph.observations_of(name)
            # Of a line that is stored twice, the last copy counts.
            texts = dict.fromkeys(t for t in reversed(stored) if Passage(name, t) in chosen)
            entities.append(Entity(name, graph.type_of(name) or "", tuple(reversed(texts))))
            totals.append(len(stored))
        relations = [Relation(*p.relation) for p, *_ in self.taken if p.relation]
        return Selection(entities, relations, self.hidden(), totals)

    def data(self) -> Json:
        reply = self.selection()
        return {
            "entities": [self._entity(e.name, list(e.observations)) for e in reply.entities],
            "relations": [relation.to_dict() for relation in reply.relations],
        }

    def _add(self, scored: Scored) -> bool:
        name, (_, text, relation) = self._entity_of(scored), scored.passage
        parts: list[object] = [Relation(*relation).to_dict()] if relation else []
        if name is not None and name not in self.lines:
            # A list is not held to the limit on entities.
            if scored.score != _LISTED and len(self.lines) >= (self._limits.entities or inf):
                return False
            parts.append(self._entity(name, []))
        if name is not None and text is not None:
            if self.lines[name] == self._limits.observations_per_entity:
                return False
            day = self._day(name, text)
            parts += [text, day] if day else [text]
        if not (parts and self.spend(*parts)):
            return False
        self.taken.append(scored)
        if name is not None:
            self.lines[name] += text is not None
        return True

    def _entity(self, name: str, texts: list[str]) -> Json:
        """Dates go beside the texts and not in them, since an agent quotes a text to delete it."""
        fields = Entity(name, self._graph.type_of(name) or "", tuple(texts)).to_dict()
        fields["observationCount"] = len(self._graph.observations_of(name))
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


def _best_first(passages: Iterable[Scored]) -> list[Scored]:
    return sorted(passages, key=lambda each: -each.score)


def _listed(graph: Graph, query: str, types: frozenset[str] | None) -> list[str]:
    """Name the entities of a type, if the query asks for nothing else: "List all services"."""
    asked = terms_in(query.replace("people", "person"))
    asked = asked - _FILLER or asked
    wanted = set(types or ()) if asked <= _FILLER else set()
    for kind in graph.type_counts if _LISTS_TYPES else ():
        # A type's last word says what it is: "hooks" also asks for the type Custom_Hook.
        last = [term for word in words_in(kind) for term in terms_of(word)][-1:]
        if (
            last
            and last[0] in asked
            and asked <= terms_in(kind)
            and (types is None or kind in types)
        ):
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
