"""Finding names that are probably one name."""

from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterable, Iterator

from memkit.graph.contents import Contents
from memkit.text.misspellings import is_misspelling, pairs_one_edit_apart
from memkit.text.words import name_key, word_parts

_LONGEST_NAME, _LONGEST_WORD = 200, 30
# With no other word to bear it out, "Jon" and "John" are two people.
_SHORTEST_LONE_WORD = 5


def groups(names: Iterable[str], key: Callable[[str], Hashable]) -> list[list[str]]:
    """Group the names that share their key with another."""
    by_key = defaultdict(list)
    for name in names:
        by_key[key(name)].append(name)
    return [group for shared, group in by_key.items() if shared and len(group) > 1]


def intended_entities(contents: Contents) -> dict[str, str]:
    """Map each undefined name that plainly means an entity to that entity's name."""
    if not contents.undefined:
        return {}
    defined, intended = contents.first_row, {}
    for entity, name in misspelt_pairs([*defined, *contents.undefined], defined):
        if entity in defined and name not in defined:
            intended[name] = entity
    by_key = {name_key(name): name for name in defined}
    return intended | {n: by_key[name_key(n)] for n in contents.undefined if name_key(n) in by_key}


def misspelt_pairs(names: Iterable[str], defined: Container[str]) -> Iterator[tuple[str, str]]:
    """Yield the names, in their given order, that are the same but for one misspelt word."""
    # The key is a name's words with a gap, and the value has each word that fills it.
    by_other_words: defaultdict[tuple[str, ...], dict[str, str]] = defaultdict(dict)
    for name in names:
        words = [word.lower() for word in word_parts(name[:_LONGEST_NAME])]
        for index, word in enumerate(words):
            if word.isalpha() and 3 <= len(word) <= _LONGEST_WORD:
                by_other_words[*words[:index], "", *words[index + 1 :]].setdefault(word, name)
    for other_words, name_of in by_other_words.items():
        for a, b in pairs_one_edit_apart(name_of) if len(name_of) > 1 else ():
            both_are_used = name_of[a] in defined and name_of[b] in defined
            too_short = len(other_words) == 1 and max(len(a), len(b)) < _SHORTEST_LONE_WORD
            if is_misspelling(a, b, both_are_used=both_are_used) and not too_short:
                yield name_of[a], name_of[b]
