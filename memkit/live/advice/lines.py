"""The earlier observations that a new one may replace or repeat.

`Nearness` ranks them, and the agent judges. No rule can tell "Lives in Rome", "Lives in Oslo" from
"Speaks Greek", "Speaks Thai", so both get a note.
"""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from memkit.changes.timeline.corrections import are_siblings, terms_in
from memkit.changes.timeline.nearness import Nearness, Neighbour
from memkit.changes.timeline.order import Chronology, Stamp
from memkit.checks.labels import single_value
from memkit.editing.review.sentences import gist, paraphrases
from memkit.graph.graph import Graph
from memkit.graph.records import ObservationFact
from memkit.live.advice.note import Remark

_CANDIDATES, _MOST_NAMED = 20, 3
# Only this many characters are read, since some patterns take quadratic time.
_READ = 2000
# A plain change such as "Lives in Oslo" has no word of change, so only its similarity is high.
_LEAST_SCORE, _LEAST_SIMILARITY = 0.12, 0.4
# These name what a change has put an end to.
_GIVES_UP = re.compile(
    r"(?i)\b(?:(?:switch|migrat|mov|chang|modifi|upgrad|downgrad)\w* (?:\S+ ){0,3}?from|instead of"
    r"|no longer \w+|stopped \w+|replace[ds]|removed|eliminated|dropped) (.{1,60}?)"
    r"(?= (?:to|with|by|from|for|in|and|as|because|-) |[,;:(]|\.?$|\. )"
)


class _JustWritten(Chronology):
    """What a call wrote is latest, wherever it stands. No date matters, so none is read."""

    def __init__(self, graph: Graph, written: set[ObservationFact]) -> None:
        entities = graph.entity_records
        self.facts = [ObservationFact(e.name, text) for e in entities for text in e.observations]
        stamps = Stamp(1, None, "none"), Stamp(2, None, "none")
        self.stamps = [stamps[fact in written] for fact in self.facts]


def remarks_on(new: Sequence[ObservationFact], after: Graph, most: int) -> list[Remark]:
    """Name the best few earlier lines for the first `most` new ones, each once."""
    added = Counter(fact.entity for fact in new)
    has_past = {name for name, number in added.items() if len(after.observations_of(name)) > number}
    examined = [f for f in new[:most] if f.entity in has_past or _GIVES_UP.search(f.text[:_READ])]
    if not examined:
        return []  # as for most new entities, which so need no index
    written = set(new)
    index = Nearness(_JustWritten(after, written))
    pairs = [
        (fact, earlier)
        for fact in examined
        for earlier in index.earlier(fact, _CANDIDATES + min(len(new), most))
        if earlier.fact not in written
    ]
    remarks: dict[ObservationFact, Remark] = {}
    for fact, earlier in sorted(pairs, key=lambda pair: -pair[1].score):
        if earlier.fact not in remarks and _is_worth_naming(fact, earlier):
            kind = "paraphrase" if _repeats(fact, earlier.fact) else "replaces"
            remarks[earlier.fact] = Remark(kind, (earlier.fact.entity,), earlier.fact.text)
            if len(remarks) == _MOST_NAMED:
                break
    return list(remarks.values())


def _is_worth_naming(fact: ObservationFact, earlier: Neighbour) -> bool:
    old, new = earlier.fact.text[:_READ], fact.text[:_READ]
    if earlier.fact.entity != fact.entity:
        # Entities of one kind are described alike, so nearness alone would speak on most of them.
        is_near = earlier.score >= _LEAST_SCORE and _gives_up(new, old)
    elif earlier.score >= _LEAST_SCORE or earlier.similarity >= _LEAST_SIMILARITY:
        # Short lines can be near only because they share their entity's name.
        is_near = bool(terms_in(old) & terms_in(new) - terms_in(fact.entity[:_READ]))
    else:
        is_near = _label(new) is not None and _label(new) == _label(old)
    return is_near and not are_siblings(old, new)


def _repeats(fact: ObservationFact, earlier: ObservationFact) -> bool:
    old, new = earlier.text[:_READ], fact.text[:_READ]
    return gist(old) == gist(new) or bool(paraphrases(fact.entity, [old, new]))


def _gives_up(new: str, old: str) -> bool:
    """Tell whether the new line ends something that the old one has, as in "from Mocha to Ava"."""
    ended = (terms_in(words) for words in _GIVES_UP.findall(new))
    return not _GIVES_UP.search(old) and any(terms and terms <= terms_in(old) for terms in ended)


@lru_cache(maxsize=256)
def _label(text: str) -> str | None:
    """A label such as "Status:" has one value, however little the two values share."""
    return value[0] if (value := single_value(text)) else None
