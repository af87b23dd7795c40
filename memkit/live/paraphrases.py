"""Whether two sentences seem to say the same. It is a guess, which an agent can judge."""

import re
from collections.abc import Iterable
from itertools import permutations

from memkit.text.words import labelled_value, terms_of

# Words that can be added to a sentence without changing what it says.
_FILLERS = {"a", "an", "the", "is", "are", "also", "currently", "now", "very", "that", "its"}
_LINKS = {"as", "at", "for", "in", "of", "to", "with", "and", "it", "has", "his", "her", "their"}
# These words, numbers and signs change a sentence's meaning, so a paraphrase must keep them.
_DECISIVE = re.compile(
    r"not?|never|non|cannot|t|without|except|only|if|unless|until|before|after|from|by|was|were|had"
    r"|will|should|must|may|might|former(?:ly)?|previous(?:ly)?|.*[\d\W].*"
)
# Signs stay, because "x > 5" is not "x < 5", C++ is not C# and ./build is not ../build.
_TOKEN = re.compile(
    r"(?<!\w)[-.]?\d[\d.,:]*\d|(?<!\S)\.+(?![\w.])|(?<!\w)[-.]\w+|\w+|!="
    r"|[^\w\s.,;:!'\"`“”‘’()。、-]"
)
# A paraphrase has at least this many words, and this share of those of the text that stays.
_LEAST_WORDS, _LEAST_SHARE = 3, 0.6


def gist(text: str) -> tuple[str, ...]:
    """What is left of a sentence without its case, punctuation and filler words."""
    # In "Plan A" the capital shows that the letter is no article.
    tokens = _TOKEN.findall(text)
    kept = (t for i, t in enumerate(tokens) if t.lower() not in _FILLERS or (t == "A" and i))
    return tuple(token.casefold() for token in kept)


def paraphrases(name: str, texts: Iterable[str]) -> bool:
    """Tell whether one text has nearly the words of another, but for the entity's name.

    >>> paraphrases("Pia", ["Pia prefers Helix as her editor", "Her preferred editor is Helix"])
    True
    >>> paraphrases("Pia", ["Runs the tests on push", "Never runs the tests on push"])
    False
    """
    bare = [text.removeprefix(f"{name} ") for text in texts]
    return any(_covers(*pair) for pair in permutations(bare, 2))


def _covers(text: str, other: str) -> bool:
    stems, others = _stems(text), _stems(other)
    is_most = others <= stems and len(others) >= max(_LEAST_WORDS, _LEAST_SHARE * len(stems))
    # "Ada manages Bo" is not "Bo manages Ada".
    is_swapped = sorted(gist(text)) == sorted(gist(other))
    return is_most and not is_swapped and _fixed_parts(text) == _fixed_parts(other)


def _stems(text: str) -> set[str]:
    words = [token for token in gist(text) if token.isalnum() and token not in _LINKS]
    return {stem for word in words for stem in terms_of(word) or (word,)}


def _fixed_parts(text: str) -> list[str]:
    """List what a paraphrase must have unchanged: the label, numbers, signs and negations."""
    label, _ = labelled_value(text) or ("", "")
    return [label, *filter(_DECISIVE.fullmatch, gist(text))]
