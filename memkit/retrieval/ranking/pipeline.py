"""From a query to a reply, for both `rank` and `memkit serve`.

`answer` runs the stages. Each takes and gives a list of scored passages, best first: retrieve them,
apply the caller's limits, and fit the budget. Relations then fill the room that is left.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from memkit.defaults import DEFAULT_RELEASE
from memkit.errors import UsageError
from memkit.graph.contents import Contents
from memkit.graph.records import Entity, Json, Relation
from memkit.retrieval.ranking.passages import Passage
from memkit.retrieval.ranking.ranker import Ranker, Scored
from memkit.text.tokens import Tokenizer, count_tokens
from memkit.text.wording import quoted_listing
from memkit.tools.output import as_result, as_text
from memkit.tools.reads import Selection
from memkit.tools.releases import release_named

# An empty reply and one short hit need about this many tokens.
_LEAST_BUDGET = 50
# Some releases echo a record's extra fields. A ranked reply has the format of one that does not.
_FORMAT = release_named(DEFAULT_RELEASE)


@dataclass(frozen=True)
class Limits:
    """The most that a reply may contain. None means no limit."""

    observations: int
    entities: int
    observations_per_entity: int | None = None
    #: Relations that match the query do not count against this.
    relations: int | None = None
    budget: int | None = None
    tokenizer: Tokenizer | None = None

    def __post_init__(self) -> None:
        budget = self.budget
        if budget is not None and (not isinstance(budget, int) or budget < _LEAST_BUDGET):
            raise UsageError(
                f"budget is a whole number of tokens, {_LEAST_BUDGET} or more, not {budget!r}."
            )

    def fits(self, reply: Selection) -> bool:
        if self.budget is None:
            return True
        return count_tokens(as_text(as_data(reply), _FORMAT), self.tokenizer) <= self.budget


class Answer(NamedTuple):
    reply: Selection
    #: The passages in the reply, best first.
    passages: list[Scored]
    #: Whether anything was retrieved, even if none of it fits the budget.
    has_matches: bool
    unknown_words: list[str]


def answer(ranker: Ranker, contents: Contents, query: str, limits: Limits) -> Answer:
    retrieved, unknown_words = ranker.retrieve(contents, query, limits.observations)
    passages = _within_limits(contents, retrieved, limits)
    passages = _within_budget(contents, passages, limits)
    reply = _with_relations(contents, _reply(contents, passages), limits)
    return Answer(reply, passages, bool(retrieved), unknown_words)


def as_data(reply: Selection) -> Json:
    return as_result(reply, _FORMAT)


def unknown_words_remark(words: list[str]) -> str:
    return f"No stored text contains {quoted_listing(words)}."


def _within_limits(contents: Contents, passages: list[Scored], limits: Limits) -> list[Scored]:
    """Keep the best entities, and the best observations of each."""
    names = dict.fromkeys(_hit(contents, passage) for passage, _ in passages)
    hits = [name for name in names if name is not None][: limits.entities]
    taken: Counter[str] = Counter()
    kept = []
    for each in passages:
        if _hit(contents, each.passage) not in hits:
            continue
        if taken[each.passage.entity] == limits.observations_per_entity:
            each = _without_text(each)
        elif each.passage.text is not None:
            taken[each.passage.entity] += 1
        kept.append(each)
    return kept


def _within_budget(contents: Contents, passages: list[Scored], limits: Limits) -> list[Scored]:
    """Keep each passage that still fits.

    An observation is never truncated, since an agent may quote it to delete it. One that does not
    fit is left out, and its entity is still named.
    """
    if limits.fits(_reply(contents, passages)):
        return passages
    kept: list[Scored] = []
    for each in passages:
        for attempt in (each, _without_text(each)):
            if limits.fits(_reply(contents, [*kept, attempt])):
                kept.append(attempt)
                break
    return kept


def _without_text(scored: Scored) -> Scored:
    return Scored(scored.passage._replace(text=None), scored.score)


def _hit(contents: Contents, passage: Passage) -> str | None:
    """A relation is returned with its source, or with its target if only that is defined."""
    ends = passage.relation.names if passage.relation else [passage.entity]
    return next((name for name in ends if name in contents.first_row), None)


def _reply(contents: Contents, taken: Sequence[Scored]) -> Selection:
    texts: dict[str, list[str]] = {}
    relations = []
    for passage, _ in taken:
        if (name := _hit(contents, passage)) is not None:
            texts.setdefault(name, []).extend([] if passage.text is None else [passage.text])
            relations += [Relation(*passage.relation)] if passage.relation else []
    entities = [Entity(name, contents.type_of(name) or "", tuple(texts[name])) for name in texts]
    return Selection(entities, relations, [], [len(contents.observations_of(n)) for n in texts])


def _with_relations(contents: Contents, reply: Selection, limits: Limits) -> Selection:
    """Add the relations that fit: first those between two hits, then those of the better hits."""
    place = {entity.name: index for index, entity in enumerate(reply.entities)}
    triples = dict.fromkeys(r.triple() for r in contents.relations_touching(place))
    for relation in reply.relations:
        del triples[relation.triple()]

    def priority(relation: Relation) -> tuple[int, int]:
        ends = [place[name] for name in (relation.source, relation.target) if name in place]
        return -len(ends), min(ends)

    others = sorted((Relation(*triple) for triple in triples), key=priority)

    def with_first(number: int) -> Selection:
        return reply._replace(relations=reply.relations + others[:number], hidden=others[number:])

    allowed = len(others[: limits.relations])
    if limits.fits(with_first(allowed)):
        return with_first(allowed)
    fitting = bisect_right(range(1, allowed), False, key=lambda n: not limits.fits(with_first(n)))
    return with_first(fitting)
