"""Which lines are about the same thing, and the signs that one of them changes another.

No rule can tell that a line is out of date, so whoever reads the two side by side does the judging.

`Nearness` lists what else was said about a line. Similarity is the TF-IDF cosine of two lines, each
read with its entity's name. The score weights it by what best marks a correction in real memories:
both lines are of one entity, and the later one has a word of change or both have a number. Most
high scores are still no corrections, so a search asks for more, and moves a line on `evidence`.
"""

import re
from functools import lru_cache
from math import sqrt
from typing import NamedTuple

import numpy as np

from memkit.changes.chronology import Chronology, When, chronology
from memkit.graph.graph import Graph, per_graph
from memkit.graph.records import ObservationFact
from memkit.graph.source import HEADING_MARK, body_of
from memkit.progress import as_one_task, with_progress
from memkit.text.dates import without_dates
from memkit.text.tfidf import tfidf
from memkit.text.words import terms_of, words_in

# The first three patterns see lower-case text, which is quicker than ignoring case.
#: These report a change. An order such as "Remove the old files" does not.
_REPORT_OF_CHANGE = re.compile(
    r"\b(?:now|no longer|instead|previously|actually|from \S+ to|removed|replace[ds]|switched"
    r"|migrated|moved|updated|upgraded|changed|correct(?:ed|ion)|reverted|deprecated|renamed"
    r"|dropped|deleted|supersede[ds]|fixed|resolved|solved|completed|implemented|done"
    r"|successfully|ahora|agora)\b|✅|\[x\]|완료|해결|변경|수정|제거|已|更正|修复|完成"
)
# These only hint at a change, which is enough to put a line nearer but not to put it first.
_HINT_OF_CHANGE = re.compile(
    r"\b(?:new|latest|final|remov\w+|replac\w+|switch\w+|migrat\w+|update|upgrad\w+|revert\w*"
    r"|reduced|increased|refactor\w*|eliminated|added|disabled|enabled|fix\w*|resol\w+|complet\w+"
    r"|finished|pass(?:ed|es|ing)|merged|closed|shipped|released)\b|→|->|완성|改"
)
# A problem, a lack or a plan is what most often goes out of date.
_OPEN_MATTER = re.compile(
    r"\b(?:not|missing|todo|needs?|pending|planned|issues?|problems?|fail\w*|errors?|bugs?"
    r"|broken|next|currently|ready|still|yet|will|should)\b|n't|\[ \]|未|待"
)
# A number after one of these says which thing is meant, and is no value that can change.
_ONE_OF_A_SERIES = re.compile(
    r"(?i)(?:#|\b(?:phase|step|stage|task|part|round|wave|sprint|week|day|session|issue|pr|bug"
    r"|ticket|story|epic|milestone|chapter|level|tier|option|item|rule|adr|fase)[ _#-]*)"
    r"(\d+(?:\.\d+)*[a-z]?)"
)
_NUMBERED = re.compile(r"\s*\d+[.)]\s")
_FINISHED_TASK = re.compile(r"(?i)\W*?(?:(?:implemented|completed|fixed|resolved|done)\b|✅|\[x\])")

# The weight of a word of the entity's name, and what is left of a score across two entities.
_IN_NAME, _IN_ANOTHER_ENTITY = 0.5, 0.5
# Without a word of change, a pair keeps this share of its score.
_WITH_NUMBERS, _WITH_NO_SIGN = 0.5, 0.25
# Each sign of the wording multiplies or divides the evidence by this.
_PER_SIGN = 1.5
# So much of it is left if the two lines may have come in either order.
_IN_UNKNOWN_ORDER = 0.5


class Neighbour(NamedTuple):
    fact: ObservationFact
    when: When
    #: From 0 to 1, as is `score`.
    similarity: float
    score: float


class Nearness:
    """An index of one version of a memory. Neighbours come best first."""

    def __init__(self, chronology: Chronology) -> None:
        self.chronology = chronology
        self._facts = list(chronology.stamp_of)
        self._rows = {fact: row for row, fact in enumerate(self._facts)}
        self._orders = np.array([stamp.order for stamp in chronology.stamp_of.values()])
        self._entities = _numbered([fact.entity for fact in self._facts])
        self._texts = _numbered([fact.text for fact in self._facts])
        studied = [_studied(fact) for fact in with_progress(self._facts, "Comparing lines")]
        self._tells_of_change = np.array([each.tells_of_change for each in studied], dtype=bool)
        self._has_number = np.array([each.has_number for each in studied], dtype=bool)
        # The root keeps one rare word that two lines do not share from hiding all that they do.
        self._vectors = tfidf([each.weights for each in studied], idf_power=0.5)
        self._by_term = self._vectors.T.tocsr()

    def later(self, fact: ObservationFact, most: int, least: float = 0) -> list[Neighbour]:
        """List the nearest lines that may have come after this one, of `least` similarity."""
        return self._neighbours(fact, True, most, least)

    def earlier(self, fact: ObservationFact, most: int, least: float = 0) -> list[Neighbour]:
        """List the nearest lines that were learned before this one, of `least` similarity."""
        return self._neighbours(fact, False, most, least)

    def _neighbours(
        self, fact: ObservationFact, is_later: bool, most: int, least: float
    ) -> list[Neighbour]:
        row = self._rows[fact]
        found = self._vectors[row : row + 1] @ self._by_term
        # A copy of a line in another entity cannot correct it.
        wanted = self._texts[found.indices] != self._texts[row]
        wanted &= found.data >= least
        if self.chronology.is_of_notes:
            others = found.indices[wanted].tolist()
            whens = (self.chronology.when(fact, self._facts[other]) for other in others)
            wanted[wanted] = [(when != "earlier") == is_later for when in whens]
        else:
            wanted &= (self._orders[found.indices] > self._orders[row]) == is_later
        rows, similarity = found.indices[wanted], found.data[wanted].clip(max=1)
        numbers = np.where(
            self._has_number[rows] & self._has_number[row], _WITH_NUMBERS, _WITH_NO_SIGN
        )
        scores = (
            similarity
            * np.where(self._entities[rows] == self._entities[row], 1, _IN_ANOTHER_ENTITY)
            * np.where(self._tells_of_change[rows if is_later else row], 1, numbers)
        )
        best = np.lexsort((-self._orders[rows], -scores.round(9)))[:most]
        neighbours = []
        for place in best:
            near = self._facts[rows[place]]
            when = self.chronology.when(fact, near)
            neighbours.append(Neighbour(near, when, float(similarity[place]), float(scores[place])))
        return neighbours


@per_graph
@as_one_task()
def nearness(graph: Graph) -> Nearness:
    return Nearness(chronology(graph))


def evidence(old: ObservationFact, new: ObservationFact, chronology: Chronology) -> float:
    """Weigh the signs that `new` changes `old`. A plain restatement with a later date has 1.

    It takes shared words, and a later date, a report of a change, or the end of an open matter.
    Place alone is no sign.
    """
    when = chronology.when(old, new)
    if when == "earlier":
        return 0
    texts = _without_shared_headings(old.text, new.text)
    before, after = map(_wording, texts)
    old_day, new_day = (chronology.stamp_of[fact].day for fact in (old, new))
    is_dated_later = when == "later" and old_day and new_day and old_day != new_day
    signs = after.settledness - before.settledness
    shared = len(before.terms & after.terms)
    # Lines about different things may well have one word in common.
    is_restated = is_dated_later and (shared > 1 or old.entity == new.entity)
    if not (is_restated or after.reports_change or signs > 0):
        return 0
    # One finished task after another is a list.
    if texts[0] == texts[1] or are_siblings(*texts) or (before.is_done and after.is_done):
        return 0
    overlap = shared / sqrt(len(before.terms) * len(after.terms) or 1)
    return overlap * _PER_SIGN**signs * (1 if when == "later" else _IN_UNKNOWN_ORDER)


def are_siblings(one: str, other: str) -> bool:
    """Tell whether two lines are different items of a series, such as two steps."""
    if _NUMBERED.match(one) and _NUMBERED.match(other):
        return True
    ones, others = (set(_ONE_OF_A_SERIES.findall(text)) for text in (one, other))
    return bool(ones and others) and ones != others


def terms_in(text: str) -> set[str]:
    return {term for word in words_in(text) for term in terms_of(word)}


def _without_shared_headings(one: str, other: str) -> tuple[str, str]:
    ones, others = one.split(HEADING_MARK), other.split(HEADING_MARK)
    while len(ones) > 1 and len(others) > 1 and ones[0] == others[0]:
        del ones[0], others[0]
    return HEADING_MARK.join(ones), HEADING_MARK.join(others)


class _Wording(NamedTuple):
    terms: set[str]
    reports_change: bool
    is_done: bool
    #: A report of a change is settled, and a problem or a plan is the opposite.
    settledness: int


@lru_cache(maxsize=2**16)
def _wording(text: str) -> _Wording:
    body, reports_change = body_of(text), bool(_REPORT_OF_CHANGE.search(text.lower()))
    settledness = reports_change - bool(_OPEN_MATTER.search(text.lower()))
    is_done = bool(_FINISHED_TASK.match(body))
    return _Wording(terms_in(without_dates(body)), reports_change, is_done, settledness)


class _Studied(NamedTuple):
    weights: dict[str, float]
    tells_of_change: bool
    has_number: bool


# A server builds the index again after each write, and nearly all lines are as they were.
@lru_cache(maxsize=2**16)
def _studied(fact: ObservationFact) -> _Studied:
    words = words_in(without_dates(fact.text))
    weights = {term: _IN_NAME for word in words_in(fact.entity) for term in terms_of(word)}
    weights |= {term: 1.0 for word in words for term in terms_of(word)}
    lowered = fact.text.lower()
    tells = _REPORT_OF_CHANGE.search(lowered) or _HINT_OF_CHANGE.search(lowered)
    return _Studied(weights, bool(tells), any(word.isdigit() for word in words))


def _numbered(texts: list[str]) -> np.ndarray:
    """Give equal texts equal numbers."""
    numbers = {text: number for number, text in enumerate(dict.fromkeys(texts))}
    return np.fromiter(map(numbers.__getitem__, texts), dtype=np.int64, count=len(texts))
