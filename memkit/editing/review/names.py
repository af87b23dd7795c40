"""Finding names that may mean one thing, by their words alone."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from memkit.checks.lookalikes import groups, words_of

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
_SMALL_WORDS = {"of", "the", "and", "for"}
_WITH_BRACKETS = re.compile(r"([^()]+) \(([^()]+)\)")
# An undefined name must have this share of the words of the entity that it is taken to mean.
_LEAST_SHARE = 0.6


def is_a_rewrite(name: str) -> bool:
    return _without_rewrite(name) != words_of(name)


def families(names: Iterable[str]) -> Iterator[list[str]]:
    """Group `X` with `X_enhanced` and `X_final`."""
    for family in groups(names, lambda name: (_without_rewrite(name), _signs(name))):
        if len(set(map(words_of, family))) > 1:
            yield family


def abbreviations(names: list[str]) -> Iterator[list[str]]:
    """Group `NYC` with `New York City`, and `Orders DB` with `Orders Database`."""
    spelt_out = defaultdict(list)
    for name in names:
        for initials in _initials(name):
            spelt_out[initials].append(name)
    known = set(names)
    for name in names:
        if name.isupper() and len(name) > 2 and len(spelt_out.get(name, ())) == 1:
            yield [spelt_out[name][0], name]
        if found := _WITH_BRACKETS.fullmatch(name):
            short, long = sorted(found.groups(), key=len)
            if short in _initials(long):
                yield from ([name, part] for part in (short, long) if part in known)
    for alike in groups(names, lambda name: (_in_full(name), _signs(name))):
        if len(set(map(words_of, alike))) > 1:
            yield alike


def reordered(undefined: Iterable[str], defined: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Pair an undefined name with the only entity that has its words, in another order."""
    with_word = defaultdict(list)
    for entity in defined:
        words = words_of(entity)
        for word in set(words):
            with_word[word].append((entity, words))
    for name in undefined:
        own = words_of(name)
        candidates = min((with_word[word] for word in own), key=len, default=[])
        fitting = [(entity, words) for entity, words in candidates if set(own) <= set(words)]
        if len(fitting) == 1:
            entity, words = fitting[0]
            is_moved = list(dict.fromkeys(w for w in words if w in own)) != list(dict.fromkeys(own))
            same_numbers = re.findall(r"\d+", name) == re.findall(r"\d+", entity)
            if is_moved and same_numbers and len(set(own)) >= _LEAST_SHARE * len(set(words)):
                yield name, entity


def _without_rewrite(name: str) -> tuple[str, ...]:
    words = words_of(name)
    return words[:-1] if len(words) > 1 and words[-1] in _REWRITES else words


def _in_full(name: str) -> tuple[str, ...]:
    return tuple(_SHORT_FORMS.get(word, word) for word in words_of(name))


def _signs(name: str) -> str:
    """The signs that tell C from C++, and a path from a title."""
    return re.sub(r"[\w -]", "", name)


def _initials(name: str) -> set[str]:
    """A small word may count or not: DOJ has its "of", and FBI does not."""
    words = words_of(name)
    main_words = [word for word in words if word not in _SMALL_WORDS]
    return {"".join(word[0] for word in each).upper() for each in (words, main_words)}
