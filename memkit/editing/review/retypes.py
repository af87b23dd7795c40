"""Proposals about a type that is written in several ways."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from memkit.editing.review.actions import RETYPE_ENTITIES, RETYPE_RELATIONS, Action, Proposal
from memkit.graph.graph import Graph
from memkit.graph.lookalikes import groups, words_of
from memkit.graph.records import Entity, Relation
from memkit.text.wording import listing
from memkit.text.words import name_key, singular


def proposals(graph: Graph) -> Iterator[Proposal]:
    yield from _retypes(graph, RETYPE_ENTITIES, graph.entity_records)
    yield from _retypes(graph, RETYPE_RELATIONS, graph.relation_records)


def _retypes(graph: Graph, form: str, records: Sequence[Entity | Relation]) -> Iterator[Proposal]:
    users = defaultdict(list)
    for record in records:
        name = record.entity_type if isinstance(record, Entity) else record.relation_type
        users[name].append(record)
    for types in groups(users, _singular_key if form == RETYPE_ENTITIES else name_key):
        kept, *others = sorted(types, key=lambda name: -len(users[name]))
        spellings = listing([f"{graph.quoted(t)} ({len(users[t]):,})" for t in (kept, *others)])
        noun = "entity" if form == RETYPE_ENTITIES else "relation"
        evidence = f"One {noun} type is written in {len(types)} ways: {spellings}."
        changed = [record for name in others for record in users[name]]
        loss = None
        if unlike := [name for name in others if _plain_type(name) != _plain_type(kept)]:
            those = graph.quoted_listing(unlike)
            loss = f"any difference between {those} and {graph.quoted(kept)}"
        action = Action(form, tuple(others), (kept,))
        yield Proposal("retype", kept, evidence, action, changed, loss)


def _plain_type(name: str) -> str:
    """Write a type's words in lower case. Beside a digit or a sign, separators may matter and stay.

    >>> _plain_type("worksAt"), _plain_type("WORKS_AT"), _plain_type(".NET-5"), _plain_type("A-")
    ('works at', 'works at', '.net-5', 'a-')
    """
    is_only_words = all(part.isalpha() for part in re.split("[ _-]", name))
    return " ".join(words_of(name)) if is_only_words else name.lower()


def _singular_key(entity_type: str) -> str:
    return singular(name_key(entity_type))
