"""From a query to a reply, for both `rank` and `memkit serve`.

`answer` retrieves passages, reranked if that is asked for, and adds the entities of a type that is
to be listed. Then it fits the budget. Observations get room first, so that relations never crowd
them out; then come the relations that answer, and last the hits' other relations.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from memkit.changes.timeline.nearness import Nearness, nearness
from memkit.changes.timeline.order import Chronology
from memkit.defaults import DEFAULT_RELEASE
from memkit.errors import UsageError
from memkit.graph.contents import Contents
from memkit.graph.facts import ObservationFact, RelationFact
from memkit.graph.records import Entity, Json, Relation
from memkit.retrieval.ranking.listing import Listing, listing_for
from memkit.retrieval.ranking.passages import Passage
from memkit.retrieval.ranking.ranker import Ranker, Scored
from memkit.text.tokens import Tokenizer, count_tokens
from memkit.text.wording import count, quoted_listing
from memkit.tools.output import as_result, as_text
from memkit.tools.reads import Selection
from memkit.tools.releases import release_named

# An empty reply and one short hit need about this many tokens.
_LEAST_BUDGET = 50
# No entity takes fewer tokens than this, which bounds how many of a long list are tried.
_LEAST_FOR_AN_ENTITY = 20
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

    def fits(self, data: Json) -> bool:
        return self.budget is None or count_tokens(text_of(data), self.tokenizer) <= self.budget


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
    contents: Contents,
    query: str,
    limits: Limits,
    *,
    types: Iterable[str] | None = None,
    rerank: bool = False,
    note: str | None = None,
    in_time: Nearness | None = None,
) -> Answer:
    """`in_time` orders the lines, for a caller that knows more of their past."""
    in_time = in_time or nearness(contents)
    kinds = None if types is None else frozenset(types)
    found = ranker.retrieve(contents, in_time, query, limits.observations, kinds, rerank)
    listing = listing_for(contents, query, kinds)
    unknown_words = [] if listing.is_all_it_asks else found.unknown_words
    notes = [note, _unknown_types(contents, kinds)]
    said: list[str] = []

    def left_out(reply: Selection) -> int:
        return found.total - sum(len(entity.observations) for entity in reply.entities)

    def data_of(reply: Selection) -> Json:
        remarks = {
            "more": left_out(reply),
            "unknownWords": unknown_words,
            "note": " ".join(filter(None, [*notes, _unlisted(listing, reply)])),
        }
        data = _with_stamps(reply, in_time.chronology) if "learned" in said else as_data(reply)
        return data | {key: remarks[key] for key in said if remarks.get(key)}

    def fits(passages: Sequence[Scored]) -> bool:
        return limits.fits(data_of(_reply(contents, passages, kinds)))

    passages = _within_limits(contents, found.passages, limits, kinds)
    most = None if limits.budget is None else limits.budget // _LEAST_FOR_AN_ENTITY
    listed = [Scored(Passage(name), 0.0) for name in listing.names[:most]]
    if listing.is_all_it_asks:
        passages = [*passages[:1], *listed, *passages[1:]]
    else:
        passages += listed

    # In a very small budget, the best passage is worth more than a remark. A whole list is worth
    # more than the stamps.
    first = _within_budget(passages[:1], fits)
    for key in ("more", "unknownWords", "note", "learned"):
        said.append(key)
        if not fits(passages if listed and key == "learned" else first):
            said.pop()

    passages = sorted(_within_budget(passages, fits), key=lambda each: -each.score)
    reply = _with_relations(
        contents,
        _reply(contents, passages, kinds),
        found.relevance,
        limits.relations,
        lambda reply: limits.fits(data_of(reply)),
    )
    has_matches = bool(found.passages or listed)
    passages = _one_row_each(passages)
    return Answer(reply, data_of(reply), passages, has_matches, left_out(reply), unknown_words)


def text_of(data: Json) -> str:
    return as_text(data, _FORMAT)


def as_data(reply: Selection) -> Json:
    return as_result(reply, _FORMAT)


def _with_stamps(reply: Selection, chronology: Chronology) -> Json:
    """Stamps go beside the texts and not in them, since an agent quotes a text to delete it."""
    data = as_data(reply)
    for entity in data["entities"]:
        facts = (ObservationFact(entity["name"], text) for text in entity["observations"])
        if stamps := [str(chronology.stamp_of[fact]) for fact in facts]:
            entity["learned"] = stamps
    return data


def unknown_words_remark(words: list[str]) -> str:
    return f"No stored text contains {quoted_listing(words)}."


def _unlisted(listing: Listing, reply: Selection) -> str | None:
    missing = set(listing.names).difference(entity.name for entity in reply.entities)
    return f"The list leaves out {count(len(missing), 'entity')}." if missing else None


def _unknown_types(contents: Contents, types: frozenset[str] | None) -> str | None:
    if unknown := sorted((types or set()) - contents.type_counts.keys()):
        common = [kind for kind, _ in contents.type_counts.most_common()]
        known = contents.quoted_listing(common, 10) or "none"
        return f"No entity has the type {quoted_listing(unknown)}. The types are {known}."
    return None


def _within_limits(
    contents: Contents, passages: list[Scored], limits: Limits, types: frozenset[str] | None
) -> list[Scored]:
    """Keep the first entities, and the first observations of each."""
    names = dict.fromkeys(_hit(contents, each.passage, types) for each in passages)
    hits = [name for name in names if name is not None][: limits.entities]
    taken: Counter[str] = Counter()
    kept = []
    for each in passages:
        if _hit(contents, each.passage, types) not in (*hits, None):
            continue
        if taken[each.passage.entity] == limits.observations_per_entity:
            each = _without_text(each)
        elif each.passage.text is not None:
            taken[each.passage.entity] += 1
        kept.append(each)
    return kept


def _within_budget(passages: list[Scored], fits: Callable[[list[Scored]], bool]) -> list[Scored]:
    """Keep each passage that still fits.

    An observation is never truncated, since an agent may quote it to delete it. One that does not
    fit is left out, and its entity is still named.
    """
    if fits(passages):
        return passages
    kept: list[Scored] = []
    for each in passages:
        for attempt in dict.fromkeys([each, _without_text(each)]):
            if fits([*kept, attempt]):
                kept.append(attempt)
                break
    return kept


def _without_text(scored: Scored) -> Scored:
    return Scored(scored.passage._replace(text=None), scored.score)


def _one_row_each(passages: list[Scored]) -> list[Scored]:
    """A listed entity that has a passage of its own needs no bare one."""
    scored = {each.passage.entity for each in passages if each.score and not each.passage.relation}
    return [each for each in passages if each.score or each.passage.entity not in scored]


def _hit(contents: Contents, passage: Passage, types: frozenset[str] | None) -> str | None:
    """A relation is returned with its source, or else with its target, if that may be a hit."""
    if not passage.relation:
        return passage.entity
    ends = (name for name in passage.relation.names if name in contents.first_row)
    return next((name for name in ends if types is None or contents.type_of(name) in types), None)


def _reply(contents: Contents, taken: Sequence[Scored], types: frozenset[str] | None) -> Selection:
    texts: dict[str, list[str]] = {}
    passages = [each.passage for each in taken]
    for passage in passages:
        if (name := _hit(contents, passage, types)) is not None:
            texts.setdefault(name, []).extend([] if passage.text is None else [passage.text])
    relations = [Relation(*passage.relation) for passage in passages if passage.relation]
    entities = [Entity(name, contents.type_of(name) or "", tuple(texts[name])) for name in texts]
    return Selection(entities, relations, [], [len(contents.observations_of(n)) for n in texts])


def _with_relations(
    contents: Contents,
    reply: Selection,
    relevance: Mapping[RelationFact, float],
    most: int | None,
    fits: Callable[[Selection], bool],
) -> Selection:
    """Add the hits' relations that fit.

    Those that share most with the query come first, then those between two hits, then those of the
    better hits.
    """
    place = {entity.name: index for index, entity in enumerate(reply.entities)}
    taken = {relation.triple() for relation in reply.relations}
    triples = dict.fromkeys(r.triple() for r in contents.relations_touching(place))

    def priority(relation: RelationFact) -> tuple[float, int, int]:
        ends = [place[name] for name in relation.names if name in place]
        return -relevance.get(relation, 0), -len(ends), min(ends)

    others = [Relation(*each) for each in sorted(triples, key=priority) if each not in taken]

    def with_first(number: int) -> Selection:
        return reply._replace(relations=reply.relations + others[:number], hidden=others[number:])

    allowed = len(others[:most])
    if fits(with_first(allowed)):
        return with_first(allowed)
    return with_first(bisect_right(range(1, allowed), False, key=lambda n: not fits(with_first(n))))
