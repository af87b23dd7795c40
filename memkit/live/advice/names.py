"""The stored names that a new name, or one that was not found, may mean."""

import re
from functools import lru_cache

from rapidfuzz import fuzz, process

from memkit.checks.lookalikes import misspelt_pairs, name_variants, types_agree, words_of
from memkit.editing.review import merges
from memkit.graph.graph import Graph, per_graph
from memkit.graph.records import Entity
from memkit.text.words import name_key

#: Comparing two texts takes quadratic time, so only their starts are compared.
COMPARED = 300
_CANDIDATES, _MOST_NEAREST = 5, 3
# Similarities are percentages. A name that is much less near than the best is only noise.
_LEAST_SIMILARITY, _BEHIND_THE_BEST = 75, 8
# Products go by their names with and without these: Postgres(QL), Mongo(DB), Node(.js), Go(lang).
_PRODUCT_ENDING = re.compile(r"(?:(?<=s)ql|(?<=o)db|\.?js|lang)\Z")


def lookalike(new: Entity, graph: Graph) -> str | None:
    """Find the entity that a new one probably repeats."""
    for name, _ in _by_spelling(new.name, graph)[:_CANDIDATES]:
        if _are_alike(graph.entity_records[graph.first_row[name]], new):
            return name
    return None


def nearest(unknown: str, graph: Graph) -> tuple[str, ...]:
    """List the few names that are near one which no entity has, the nearest first."""
    words = words_of(unknown[:COMPARED])
    scores = {}
    for name, similarity in _by_spelling(unknown, graph):
        others = words_of(name[:COMPARED])
        if _is_short_for(words, others) or _is_short_for(others, words):
            scores[name] = 100 + similarity
        elif similarity >= _LEAST_SIMILARITY:
            scores[name] = 2 * similarity
    least = max(scores.values(), default=0) - 2 * _BEHIND_THE_BEST
    best = sorted(scores, key=scores.__getitem__, reverse=True)[:_MOST_NEAREST]
    return tuple(name for name in best if scores[name] >= least)


def _by_spelling(name: str, graph: Graph) -> list[tuple[str, float]]:
    """Order the names by similarity, less the siblings: Phase 1 is not Phase 2."""
    numbers = _numbers(name)
    found = process.extract(_key(name), _keys(graph), scorer=fuzz.ratio, limit=100)
    return [
        (other, similarity)
        for _, similarity, other in found
        if not numbers or _numbers(other) in ([], numbers)
    ]


@per_graph
def _keys(graph: Graph) -> dict[str, str]:
    return {name: _key(name) for name in graph.first_row}


# Each write makes a new graph, with nearly the same names.
@lru_cache(maxsize=2**14)
def _key(name: str) -> str:
    return name_key(name[:COMPARED])


def _numbers(name: str) -> list[str]:
    """A lone capital or a Roman numeral at the end counts too, as in Plan B and Phase II."""
    found = re.findall(r"\d+|(?<=[ _-])(?:[A-Z]|[IVX]+)\Z", name[:COMPARED])
    return [number.lstrip("0") for number in found]


def _is_short_for(words: tuple[str, ...], others: tuple[str, ...]) -> bool:
    """Tell whether each word is, or begins, one of the others."""
    return bool(words) and all(
        any(other == word or (len(word) > 2 and other.startswith(word)) for other in others)
        for word in words
    )


def _are_alike(old: Entity, new: Entity) -> bool:
    pair, names = Graph((old, new)), [old.name, new.name]
    if name_variants(pair) or any(merges.proposals(pair)):
        return True
    short, long = sorted((name.casefold() for name in names), key=len)
    if short.isalpha() and _PRODUCT_ENDING.sub("", long) == short:
        return True
    return types_agree(old.entity_type, new.entity_type) and any(misspelt_pairs(names, names))
