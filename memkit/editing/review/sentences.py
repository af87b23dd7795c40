"""Whether two sentences say the same, from the strictest test to the loosest.

Only an equal `plain_sentence` makes a proposal sure. An equal `gist` or a paraphrase is a guess.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from memkit.text.words import labelled_value, terms_of

# In "git add ." and "cd .." the stop is no punctuation.
_FINAL_STOP = re.compile(r"(?<=[\w)])[.。]\Z")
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
# Comparing a text with all others that have one of its words would take quadratic time.
_MOST_COMPARED = 30


def plain_sentence(text: str) -> str:
    """Remove a sentence's final full stop.

    >>> plain_sentence("Draws 5 mW."), plain_sentence("Main.java runs cd ..")
    ('Draws 5 mW', 'Main.java runs cd ..')
    """
    return _FINAL_STOP.sub("", text.rstrip())


def gist(text: str) -> tuple[str, ...]:
    """What is left of a sentence without its case, punctuation and filler words."""
    # In "Plan A" the capital shows that the letter is no article.
    tokens = _TOKEN.findall(plain_sentence(text))
    kept = (t for i, t in enumerate(tokens) if t.lower() not in _FILLERS or (t == "A" and i))
    return tuple(token.casefold() for token in kept)


class _Reading(NamedTuple):
    text: str
    tokens: tuple[str, ...]
    stems: frozenset[str]
    #: What a paraphrase must have unchanged: the label, numbers, signs and negations.
    fixed: tuple[str, ...]

    def covers(self, other: "_Reading") -> bool:
        # "Ada manages Bo" is not "Bo manages Ada".
        is_swapped = sorted(self.tokens) == sorted(other.tokens)
        is_most = len(other.stems) >= _LEAST_SHARE * len(self.stems)
        return other.stems <= self.stems and is_most and not is_swapped


def paraphrases(name: str, texts: Iterable[str]) -> dict[str, list[str]]:
    """Map each text to the shorter ones that it covers, ignoring the entity's name at the start."""
    readings = [_read(text, name) for text in texts]
    keepers: defaultdict[tuple[str, ...], list[_Reading]] = defaultdict(list)
    found = defaultdict(list)
    for reading in sorted(readings, key=lambda each: (-len(each.stems), -len(each.text))):
        if len(reading.stems) < _LEAST_WORDS:
            break
        with_each_word = [keepers[stem, *reading.fixed] for stem in sorted(reading.stems)]
        candidates = min(with_each_word, key=len)[-_MOST_COMPARED:]
        if keeper := next((each for each in candidates if each.covers(reading)), None):
            found[keeper.text].append(reading.text)
        else:
            for others in with_each_word:
                others.append(reading)
    return found


def _read(text: str, name: str) -> _Reading:
    tokens, labelled = gist(text.removeprefix(f"{name} ")), labelled_value(text)
    words = [token for token in tokens if token.isalnum() and token not in _LINKS]
    stems = frozenset(stem for word in words for stem in terms_of(word) or (word,))
    decisive = " ".join(filter(_DECISIVE.fullmatch, tokens))
    return _Reading(text, tokens, stems, (labelled[0] if labelled else "", decisive))
