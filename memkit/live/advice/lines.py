"""The earlier observations that a new one may replace or repeat.

`Nearness` proposes them. Most near lines are neither, and a note that is often beside the point
gets ignored, so a pair must also show one of a few plain signs.
"""

import re
from collections import Counter
from collections.abc import Sequence

from memkit.changes.history import Arrival
from memkit.changes.timeline.nearness import Nearness, Neighbour
from memkit.changes.timeline.order import Chronology
from memkit.checks.labels import single_value
from memkit.editing.review.sentences import gist, paraphrases
from memkit.graph.contents import Contents
from memkit.graph.facts import ObservationFact
from memkit.live.advice.note import Remark
from memkit.text.terms import labelled_value, terms_of, words_in

_CANDIDATES = 20
# The signs are looked for in this many characters, since some take quadratic time to find.
_READ = 2000
# Below these, few lines of real memories were replaced. Another entity's line needs a sign too.
_LEAST_SCORE, _LEAST_SIMILARITY_ELSEWHERE = 0.45, 0.55
# A label on more words than this heads a paragraph, of which an entity can have many.
_WORDS_IN_A_VALUE = 4
_NUMBER = re.compile(r"\d+(?:[.,:/-]\d+)*")
# A number after one of these says which thing is meant, and is no value that can change.
_ONE_OF_A_SERIES = re.compile(
    r"(?i)(?:#|\b(?:phase|step|stage|task|part|round|wave|sprint|week|day|session|issue|pr|bug"
    r"|ticket|story|epic|milestone|chapter|level|tier|option|item|rule|adr|fase)[ _#-]*)"
    r"(\d+(?:\.\d+)*[a-z]?)"
)
# These name what a change has put an end to.
_GIVES_UP = re.compile(
    r"(?i)\b(?:(?:switch|migrat|mov|chang|modifi|upgrad|downgrad)\w* (?:\S+ ){0,3}?from|instead of"
    r"|no longer \w+|stopped \w+|replace[ds]|removed|eliminated|dropped) (.{1,60}?)"
    r"(?= (?:to|with|by|from|for|in|and|as|because|-) |[,;:(]|\.?$|\. )"
)


def remarks_on(new: Sequence[ObservationFact], after: Contents, most: int) -> list[Remark]:
    """Look at the first `most` new lines. The remark on the nearest pair comes first."""
    written = set(new)
    added = Counter(fact.entity for fact in new)
    has_past = any(len(after.observations_of(name)) > number for name, number in added.items())
    if not has_past and not any(_GIVES_UP.search(fact.text[:_READ]) for fact in new[:most]):
        return []  # as for most new entities, which so need no index
    # What was just written is the latest of all, wherever it stands in the file.
    steps = Arrival(0, None), Arrival(1, None)
    facts = (ObservationFact(e.name, text) for e in after.entities for text in e.observations)
    index = Nearness(Chronology(after, log={fact: steps[fact in written] for fact in facts}))
    found = []
    for fact in new[:most]:
        neighbours = index.earlier(fact, _CANDIDATES + min(len(new), most))
        older = [each for each in neighbours if each.fact not in written][:_CANDIDATES]
        for earlier in older:
            if kind := _kind(fact, earlier, after):
                found.append(
                    (earlier.score, Remark(kind, (earlier.fact.entity,), earlier.fact.text))
                )
                break
    return [remark for _, remark in sorted(found, key=lambda pair: -pair[0])]


def _kind(fact: ObservationFact, earlier: Neighbour, after: Contents) -> str | None:
    old, new = earlier.fact.text[:_READ], fact.text[:_READ]
    if _are_siblings(old, new):
        return None
    if earlier.fact.entity != fact.entity:
        is_near = earlier.similarity >= _LEAST_SIMILARITY_ELSEWHERE
        return "replaces" if is_near and _gives_up(new, old) else None
    if gist(old) == gist(new) or paraphrases(fact.entity, [old, new]):
        return "paraphrase"
    is_sign = (
        (earlier.score >= _LEAST_SCORE and _covers_half(new, old, fact.entity))
        or _gives_up(new, old)
        or _is_a_new_value(old, new, after.observations_of(fact.entity))
    )
    return "replaces" if is_sign else None


def _are_siblings(old: str, new: str) -> bool:
    ones, others = (set(_ONE_OF_A_SERIES.findall(text)) for text in (old, new))
    return bool(ones and others) and ones != others


def _gives_up(new: str, old: str) -> bool:
    """Tell whether the new line ends something that the old one has, as in "from Mocha to Ava"."""
    ended = (_terms(words) for words in _GIVES_UP.findall(new))
    return not _GIVES_UP.search(old) and any(terms and terms <= _terms(old) for terms in ended)


def _covers_half(new: str, old: str, name: str) -> bool:
    """Short lines can be near only because they share their entity's name."""
    terms = _terms(old) - _terms(name[:_READ])
    return 2 * len(terms & _terms(new)) >= len(terms) > 0


def _terms(text: str) -> set[str]:
    return {term for word in words_in(text) for term in terms_of(word)}


def _is_a_new_value(old: str, new: str, of_entity: list[str]) -> bool:
    """Tell whether two lines fill one form. A form that more lines have is a list."""
    if (value := single_value(new)) and (earlier := single_value(old)):
        return value[0] == earlier[0]
    form = _form(new)
    return form == _form(old) and sum(_form(text[:_READ]) == form for text in of_entity) == 2


def _form(text: str) -> str:
    """The label of a short value, or else the line without its numbers."""
    if (labelled := labelled_value(text)) and len(labelled[1].split()) <= _WORDS_IN_A_VALUE:
        return labelled[0]
    return _NUMBER.sub("0", text.casefold()).rstrip(".")
