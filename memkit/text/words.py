"""Splitting text into words, reducing them so that their forms match, and stop words."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache

import Stemmer

# These say nothing about what a text is about. Short ones such as "s" are the ends of contractions.
STOP_WORDS = frozenset(
    """a about above after again all also am an and any anyone anything are as at be because been
    before being below between both but by can could d did didn do does doesn doing don done down
    during each else ever for from had has have having he her here hers herself him himself his how
    i if in into is isn it its itself just ll m many me might more most much must my myself no nor
    not of off on once only onto or other our ours out over own per please re s same shall she
    should so some something such t tell than that the their theirs them themselves then there these
    they this those through to too under until up upon us ve very via was we were what when where
    whether which while who whom whose why will with within without would you your yours""".split()  # noqa: SIM905
)

# Chinese and Japanese put no spaces between words, and Korean joins its particles on to them.
CHINESE = "\u3400-\u9fff\U00020000-\U0002ffff"
_UNSPACED = CHINESE + "\u3005\u3040-\u30fa\u30fc-\u30ff\uac00-\ud7af\u0e00-\u0e7f"
# `\w` leaves out combining marks, with which the Indic scripts write their vowels.
MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0981-\u0dff"
_WORD = re.compile(f"[{_UNSPACED}]+|\\d+|(?:[^\\W\\d_{_UNSPACED}]++|[{MARKS}])++")
# The same for ASCII, at twice the speed.
_ASCII_WORD = re.compile("[A-Za-z]+|[0-9]+")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_HAN = re.compile(f"[{CHINESE}]")
_CASE_CHANGE = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")
# Letters that carry their accent inside, so that decomposing does not remove it.
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_SEPARATORS = re.compile(r"(?<=\d)([\s_.\-]+)(?=\d)|[\s_.\-]+")
_PLURALS = [
    (re.compile(r"(?<=\w\w\w)(?<!mov|ook|ser)ies$"), "y"),
    (re.compile(r"(?<=ss|sh|\wx)es$"), ""),
    (re.compile(r"(?<=\w\w[^\Wsu])(?<!new)s$"), ""),
]
# `terms_of` has a cache, so the stemmers need none.
_ENGLISH, _RUSSIAN = Stemmer.Stemmer("english", 0), Stemmer.Stemmer("russian", 0)


def words_in(text: str) -> list[str]:
    """Split text into words, also at separators, changes of case and digits.

    >>> words_in("parseHTTPReply_v2 of app::주문")
    ['parse', 'HTTP', 'Reply', 'v', '2', 'of', 'app', '주문']
    """
    return [part for word in whole_words(text) for part in parts_of(word)]


def parts_of(word: str) -> list[str]:
    """Split a word where its case changes, which in most words it does not."""
    return [word] if word[1:].islower() or word.isdigit() else _CASE_CHANGE.split(word)


def whole_words(text: str) -> list[str]:
    """Split text into words, leaving one such as "PostgreSQL" whole."""
    if text.isascii():
        return _ASCII_WORD.findall(text)
    return _WORD.findall(unicodedata.normalize("NFKC", text))


def labelled_value(text: str) -> tuple[str, str] | None:
    """Split text of the form "Label: value".

    >>> labelled_value("Due_Date: 5 May")
    ('due date', '5 May')
    """
    found = re.match(r"([^\W\d_][\w -]{0,40}):\s+(\S.*)", text)
    return (" ".join(words_in(found[1])).lower(), found[2]) if found else None


def name_key(text: str) -> str:
    """What is left of a name when case and separators are ignored.

    A separator between digits stays: task 1.12 is not task 11.2.

    >>> name_key("Task_List 1-2") == name_key("task list 1.2") != name_key("TaskList12")
    True
    """
    return _SEPARATORS.sub(lambda found: "." if found[1] else "", text.casefold())


def singular(word: str) -> str:
    """Remove the plural ending of a lower-case English word.

    >>> [singular(word) for word in ("bugs", "entities", "classes", "class", "status", "news")]
    ['bug', 'entity', 'class', 'class', 'status', 'news']
    """
    for ending, replacement in _PLURALS:
        if ending.search(word):
            return ending.sub(replacement, word)
    return word


def fold(word: str) -> str:
    """Remove case and accents.

    >>> fold("Ærøskøbing"), fold("İZMİR")
    ('aeroskobing', 'izmir')
    """
    if word.isascii():
        return word.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFD", word.casefold()))
    return unicodedata.normalize("NFC", bare).translate(_PLAIN_LETTERS)


def is_stop_word(word: str) -> bool:
    """An acronym such as "IT" or "US" is not one."""
    return word.lower() in STOP_WORDS and not (len(word) > 1 and word.isupper())


@lru_cache(maxsize=2**17)
def terms_of(word: str) -> tuple[str, ...]:
    """Return a word's stem, or for a script without spaces its pairs of characters.

    >>> terms_of("Cafés"), terms_of("the"), terms_of("주문은")
    (('cafe',), (), ('주문', '문은'))
    """
    if _IS_UNSPACED.match(word):
        pairs = [word[i : i + 2] for i in range(max(1, len(word) - 1))]
        # One Chinese character is often a word by itself.
        return (*pairs, *(_HAN.findall(word) if len(word) > 1 else ()))
    if is_stop_word(word):
        return ()
    if "\u0400" <= word[0] <= "\u04ff":
        return (fold(_RUSSIAN.stemWord(word.lower())),)
    return (_ENGLISH.stemWord(fold(word)),)


def spans_of_terms(text: str, query: str) -> Iterator[tuple[int, int]]:
    """Find the words of `text` that are some form of a word in the query.

    >>> list(spans_of_terms("The refundWorker refunds", "the refunded"))
    [(4, 10), (17, 24)]
    """
    words = (*whole_words(query), *words_in(query))
    wanted = {term for word in words for term in terms_of(word)}
    for found in _WORD.finditer(text):
        start = found.start()
        is_wanted = wanted.intersection(terms_of(found[0]))
        for part in [found[0]] if is_wanted else parts_of(found[0]):
            if wanted.intersection(terms_of(part)):
                yield start, start + len(part)
            start += len(part)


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
    from stop_words import get_stop_words  # `load` should not wait for it

    languages = defaultdict(list)
    for language in _LANGUAGES:
        for word in set(map(fold, get_stop_words(language))):
            if len(word) <= _LONGEST:
                languages[word].append(language)
    return dict(languages)
