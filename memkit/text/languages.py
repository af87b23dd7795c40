"""The stop words of languages other than English, and which of them a text is written in."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache, lru_cache

from stop_words import get_stop_words

from memkit.text.terms import STOP_WORDS, fold

_LANGUAGES = "ar de es fr he hi id it ko nl pl pt ru sv tr uk".split()  # noqa: SIM905
# Longer words on the library's lists often carry meaning, such as "estado" and "cuenta".
_LONGEST = 5
# A text is in a language if this many of its distinct words, and this share, are its stop words.
_LEAST_WORDS, _LEAST_SHARE = 2, 0.3


def languages_of(words: Iterable[str]) -> list[str]:
    """List the languages that some words seem to be in. Related languages share stop words.

    >>> "es" in languages_of("El examen es en junio".split()), languages_of(["Use", "a", "die"])
    (True, [])
    """
    distinct = set(words)
    foreign = [word for word in filter(stop_word_in, distinct) if word.lower() not in STOP_WORDS]
    least = max(_LEAST_WORDS, _LEAST_SHARE * len(distinct))
    if len(foreign) < least:
        return []
    counts = Counter(language for word in foreign for language in stop_word_in(word))
    return [language for language, count in counts.items() if count >= least]


@lru_cache(maxsize=2**17)
def stop_word_in(word: str) -> list[str]:
    """List the languages in which a word is a stop word. An acronym is one in none."""
    return [] if len(word) > 1 and word.isupper() else _languages_by_word().get(fold(word), [])


@cache
def _languages_by_word() -> dict[str, list[str]]:
    languages = defaultdict(list)
    for language in _LANGUAGES:
        for word in set(map(fold, get_stop_words(language))):
            if len(word) <= _LONGEST:
                languages[word].append(language)
    return dict(languages)
