"""Finding names that are probably one name."""

from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterable, Iterator

from memkit.changes.renames import NO_TYPE
from memkit.graph.graph import Graph
from memkit.text.misspellings import is_misspelling, pairs_one_edit_apart
from memkit.text.words import name_key, singular, words_in

_LONGEST_NAME, _LONGEST_WORD = 200, 30
# Short one-word names that differ by a letter, such as "Jon" and "John", are two people.
_SHORTEST_LONE_WORD = 5
# A folder, a class or a table is often named after something that it is not.
_NAMED_AFTER_THINGS = frozenset(
    """directory dir folder file path script module class function method variable constant struct
    table column branch""".split()  # noqa: SIM905
)


def words_of(text: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in words_in(text))


def groups(names: Iterable[str], key: Callable[[str], Hashable]) -> list[list[str]]:
    """Group the names that share their key with another."""
    by_key = defaultdict(list)
    for name in names:
        by_key[key(name)].append(name)
    return [group for shared, group in by_key.items() if shared and len(group) > 1]


def name_variants(graph: Graph) -> list[list[str]]:
    """Group the names that differ only in case or separators, and could be one thing."""

    def key(name: str) -> Hashable:
        return (plain := name_key(name)) and (plain, _kind_of_artefact(graph.type_of(name)))

    return groups(graph.first_row, key)


def _kind_of_artefact(entity_type: str | None) -> str | None:
    """The directory `supabase` is not the technology `Supabase`."""
    words = words_of(entity_type or "")
    return words[-1] if words and words[-1] in _NAMED_AFTER_THINGS else None


def type_key(entity_type: str | None) -> str:
    """Normalise a type for comparison. A missing or placeholder type gives ""."""
    key = singular(name_key(entity_type or ""))
    return "" if key in NO_TYPE else key


def types_agree(one: str | None, other: str | None) -> bool:
    return len({type_key(one), type_key(other)} - {""}) < 2


def intended_entities(graph: Graph) -> dict[str, str]:
    """Map each undefined name that plainly means an entity to that entity's name."""
    if not graph.undefined:
        return {}
    defined, intended = graph.first_row, {}
    for entity, name in misspelt_pairs([*defined, *graph.undefined], defined):
        if entity in defined and name not in defined:
            intended[name] = entity
    by_key = defaultdict(list)
    for name in defined:
        by_key[name_key(name)].append(name)
    for name in graph.undefined:
        candidates = by_key.get(name_key(name), []) if name_key(name) else []
        if len({_kind_of_artefact(graph.type_of(each)) for each in candidates}) == 1:
            intended[name] = candidates[-1]
    return intended


def misspelt_pairs(names: Iterable[str], defined: Container[str]) -> Iterator[tuple[str, str]]:
    """Yield the names, in their given order, that are the same but for one misspelt word."""
    # The key is a name's words with a gap, and the value has each word that fills it.
    by_other_words: defaultdict[tuple[str, ...], dict[str, str]] = defaultdict(dict)
    for name in names:
        words = words_of(name[:_LONGEST_NAME])
        for index, word in enumerate(words):
            if word.isalpha() and 3 <= len(word) <= _LONGEST_WORD:
                by_other_words[*words[:index], "", *words[index + 1 :]].setdefault(word, name)
    for other_words, name_of in by_other_words.items():
        for a, b in pairs_one_edit_apart(name_of) if len(name_of) > 1 else ():
            both_are_used = name_of[a] in defined and name_of[b] in defined
            too_short = len(other_words) == 1 and max(len(a), len(b)) < _SHORTEST_LONE_WORD
            if is_misspelling(a, b, both_are_used=both_are_used) and not too_short:
                yield name_of[a], name_of[b]
