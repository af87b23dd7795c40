"""Recognising a request for every entity of a type, such as "List all services"."""

import re
from typing import NamedTuple

from memkit.graph.contents import Contents
from memkit.text.terms import terms_of, words_in

_ASKS_FOR_ALL = re.compile(
    r"\W*(?:list|enumerate|(?:(?:show|give|get|find|what are) (?:me )?)?(?:all|every))\b",
    re.IGNORECASE,
)
# What else such a request may say without narrowing it.
_FILLER = """list every enumerate show give get find name entities type kind exist known know stored
    recorded memory project available current""".split()  # noqa: SIM905
_IRREGULAR = {"people": "person", "everyone": "person", "children": "child", "analyses": "analysis"}


class Listing(NamedTuple):
    names: list[str]
    #: The query asks for nothing else, so these names are the answer.
    is_all_it_asks: bool


def listing_for(contents: Contents, query: str, types: frozenset[str] | None) -> Listing:
    """Find the entities that a query asks to have listed, among `types` if those are given."""
    asked = set(_terms(query))
    specific = asked - set(_terms(" ".join(_FILLER)))
    terms = {kind: _terms(kind) for kind in contents.type_counts if types is None or kind in types}
    # A type's last word says what it is: "hooks" also asks for the type Custom_Hook.
    named = {kind for kind, own in terms.items() if own and own[-1] in (specific or asked)}
    exact = {kind for kind in named if specific <= set(terms[kind])}
    if types is not None and not specific:
        exact = set(terms)
    wanted = exact
    if not exact and _ASKS_FOR_ALL.match(query):
        wanted = {kind for kind in named if asked.issuperset(terms[kind])}
    if not wanted:
        return Listing([], False)
    names = [entity.name for entity in contents.entities if entity.entity_type in wanted]
    return Listing(list(dict.fromkeys(names)), bool(exact))


def _terms(text: str) -> list[str]:
    words = (_IRREGULAR.get(word.lower(), word) for word in words_in(text))
    return [term for word in words for term in terms_of(word)]
