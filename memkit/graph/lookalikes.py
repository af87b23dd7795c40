"""Is this the same name? The one place that says so.

Names are compared by `name_key`, which ignores case and separators, and by their words. From the
strictest rule to the loosest:

- `same_things` is right often enough for `review` to propose a merge.
- `intended_entities` gives the entity that an undefined name means.
- `name_variants` and `misspelt_pairs` deserve a finding of `check`.
- `are_alike` deserves a remark to an agent, which can judge for itself.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterable, Iterator

from memkit.graph.graph import Graph
from memkit.graph.records import Entity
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
# These types say nothing about an entity.
_NO_TYPE = {"", "unknown", "placeholder"}
_FILE_PATH = re.compile(r"\S+/\S+\.[A-Za-z]\w{0,5}")
_OWN_PLACE = re.compile(
    r"(?i)(?:(?:file ?path|file|path|location|source)\s*:|(?:located|defined|lives) (?:at|in):?)"
    r"\s*`?(\S+?)`?\.?"
)
_SAYS_THEY_ARE_ONE = re.compile(r"(?i)same|alias|duplicate|renamed|known.?as|formerly")
# Products go by their names with and without these: Postgres(QL), Mongo(DB), Node(.js), Go(lang).
_PRODUCT_ENDING = re.compile(r"(?:(?<=s)ql|(?<=o)db|\.?js|lang)\Z")
# An agent adds one of these to a name when it writes an entity again instead of extending it.
_REWRITES = frozenset(
    """advanced complete comprehensive copy detailed enhanced expanded extended final improved
    revised updated""".split()  # noqa: SIM905
)
_SHORT_FORMS = {
    **{"app": "application", "auth": "authentication", "config": "configuration"},
    **{"db": "database", "dev": "development", "docs": "documentation", "env": "environment"},
    **{"impl": "implementation", "mgmt": "management", "repo": "repository", "svc": "service"},
}


def same_things(graph: Graph) -> Iterator[list[str]]:
    """Group the variants of a name, less those that the memory tells apart."""
    for variants in name_variants(graph):
        for spellings in groups(variants, _meaningful_separators):
            # One-word names must share a type, since the company Apple is not the fruit.
            is_specific = sum(len(words_in(name)) > 1 for name in spellings) > 1
            for alike in [spellings] if is_specific else _of_one_type(graph, spellings):
                if len(names := _not_told_apart(graph, alike)) > 1:
                    yield names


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


def name_variants(graph: Graph) -> list[list[str]]:
    """Group the names that differ only in case or separators, and could be one thing."""

    def key(name: str) -> Hashable:
        return (plain := name_key(name)) and (plain, _kind_of_artefact(graph.type_of(name)))

    return groups(graph.first_row, key)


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


def _rephrased_names(graph: Graph) -> Iterator[list[str]]:
    """Group `Orders DB` with `Orders Database`, and `Cache` with `Cache enhanced`."""

    def key(name: str) -> Hashable:
        words = [_SHORT_FORMS.get(word, word) for word in words_of(name)]
        if len(words) > 1 and words[-1] in _REWRITES:
            words.pop()
        # Signs tell C from C++, and a path from a title.
        return *words, re.sub(r"[\w -]", "", name)

    for names in groups(graph.first_row, key):
        if len(set(map(words_of, names))) > 1:
            yield from _of_one_type(graph, names)


def are_alike(old: Entity, new: Entity) -> bool:
    """Tell whether a new entity's name may be another way to write an old one's.

    >>> are_alike(Entity("PostgreSQL", "tool", ()), Entity("Postgres", "database", ()))
    True
    """
    pair, names = Graph((old, new)), [old.name, new.name]
    short, long = sorted((name.casefold() for name in names), key=len)
    if name_variants(pair) or (short.isalpha() and _PRODUCT_ENDING.sub("", long) == short):
        return True
    is_misspelt = types_agree(old.entity_type, new.entity_type) and any(
        misspelt_pairs(names, names)
    )
    return is_misspelt or any(_rephrased_names(pair))


def types_agree(one: str | None, other: str | None) -> bool:
    """A missing or placeholder type agrees with any."""
    return len({_type_key(one), _type_key(other)} - {""}) < 2


def words_of(text: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in words_in(text))


def groups(names: Iterable[str], key: Callable[[str], Hashable]) -> list[list[str]]:
    """Group the names that share their key with another."""
    by_key = defaultdict(list)
    for name in names:
        by_key[key(name)].append(name)
    return [group for shared, group in by_key.items() if shared and len(group) > 1]


def _kind_of_artefact(entity_type: str | None) -> str | None:
    """The directory `supabase` is not the technology `Supabase`."""
    words = words_of(entity_type or "")
    return words[-1] if words and words[-1] in _NAMED_AFTER_THINGS else None


def _type_key(entity_type: str | None) -> str:
    key = singular(name_key(entity_type or ""))
    return "" if key in _NO_TYPE else key


def _meaningful_separators(name: str) -> str:
    """Separators matter in a file's path, and at the start of a name such as `.env` or `_run`."""
    if _FILE_PATH.fullmatch(name):
        return name.casefold()
    return "none" if name[0].isalnum() else "leading"


def _of_one_type(graph: Graph, names: list[str]) -> list[list[str]]:
    """An entity without a type goes with the others, unless they have several."""
    types = {name: _type_key(graph.type_of(name)) for name in names}
    return [names] if len(set(types.values()) - {""}) < 2 else groups(names, types.__getitem__)


def _not_told_apart(graph: Graph, names: list[str]) -> list[str]:
    """Leave out the names that a relation between them, or their paths, show to be two things."""
    among, apart = set(names), set()
    # Each relation has two ends, so the name with the most relations need not be searched.
    for r in graph.relations_touching(sorted(names, key=graph.degree)[:-1]):
        ends = {r.source, r.target}
        if len(ends & among) == 2 and not _SAYS_THEY_ARE_ONE.search(r.relation_type):
            apart |= ends
    places = {name: paths for name in names if (paths := _own_paths(graph.observations_of(name)))}
    if places and not set.intersection(*places.values()):
        apart |= places.keys()
    return [name for name in names if name not in apart]


def _own_paths(observations: list[str]) -> set[str]:
    """Return the paths of the entity itself, as in "Located at: src/a.py"."""
    places = filter(None, map(_OWN_PLACE.fullmatch, observations))
    return {found[1] for found in places if re.search(r"[./\\]", found[1])}
