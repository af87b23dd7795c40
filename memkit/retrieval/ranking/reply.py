"""A ranking as a reply of search_nodes, within a budget of tokens."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice

from memkit.errors import UsageError
from memkit.graph.contents import Contents
from memkit.graph.records import Entity, Relation
from memkit.retrieval.ranking.passages import Passage
from memkit.retrieval.ranking.ranker import Scored
from memkit.tools.reads import Selection

#: An empty reply and one short hit need about this much.
LEAST_BUDGET = 50

Fits = Callable[[Selection], bool]


def check_budget(budget: object) -> None:
    if not isinstance(budget, int) or budget < LEAST_BUDGET:
        raise UsageError(
            f"budget is a whole number of tokens, {LEAST_BUDGET} or more, not {budget!r}."
        )


def fitted(
    contents: Contents, best: list[Scored], most_hits: int, fits: Fits, most_relations: int | None
) -> tuple[Selection, list[Scored]]:
    """Take passages, best first, and then their entities' relations, for as long as the reply fits.

    An observation is never cut short, since an agent may quote it to delete it. One that does not
    fit is left out, and its entity is still named. Returns the reply and the passages in it.
    """
    names = dict.fromkeys(_hit(contents, passage) for passage, _ in best)
    hits = [name for name in names if name is not None][:most_hits]
    taken = [each for each in best if _hit(contents, each.passage) in hits]
    # Mostly everything fits, and then one count of tokens is enough.
    reply = _with_relations(contents, _reply(contents, taken), most_relations)
    if fits(reply):
        return reply, taken
    if not fits(_reply(contents, taken)):
        taken = _those_that_fit(contents, taken, fits)
    with_first = partial(_with_relations, contents, _reply(contents, taken))
    numbers = range(1, len(with_first(most_relations).relations) + 1)[:most_relations]
    return with_first(bisect_right(numbers, False, key=lambda n: not fits(with_first(n)))), taken


def _those_that_fit(contents: Contents, best: list[Scored], fits: Fits) -> list[Scored]:
    taken: list[Scored] = []
    for each in best:
        attempts = (each, each._replace(passage=each.passage._replace(text=None)))
        fitting = (attempt for attempt in attempts if fits(_reply(contents, [*taken, attempt])))
        taken += islice(fitting, 1)
    return taken


def _hit(contents: Contents, passage: Passage) -> str | None:
    """A relation is returned with its source, or with its target if only that is defined."""
    ends = passage.relation[:2] if passage.relation else [passage.entity]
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


def _with_relations(contents: Contents, reply: Selection, most: int | None) -> Selection:
    """Add relations of the hits: first those between two of them, then those of the better ones."""
    place = {entity.name: index for index, entity in enumerate(reply.entities)}
    triples = dict.fromkeys(r.triple() for r in contents.relations_touching(place))
    for relation in reply.relations:
        del triples[relation.triple()]

    def priority(relation: Relation) -> tuple[int, int]:
        ends = [place[name] for name in (relation.source, relation.target) if name in place]
        return -len(ends), min(ends)

    others = sorted((Relation(*triple) for triple in triples), key=priority)
    added = others[:most]
    return reply._replace(relations=reply.relations + added, hidden=others[len(added) :])
