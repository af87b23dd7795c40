"""The signs that one line changes the fact that another states. They are evidence, never proof."""

import re

from memkit.changes.timeline.order import Chronology
from memkit.graph.records import ObservationFact
from memkit.graph.source import HEADING_MARK
from memkit.text.dates import without_dates
from memkit.text.words import terms_of, words_in

#: These report a change. An order such as "Remove the old files" does not.
REPORT_OF_CHANGE = re.compile(
    r"(?i)\b(?:now|no longer|instead|previously|actually|from \S+ to|removed|replace[ds]|switched"
    r"|migrated|moved|updated|upgraded|changed|correct(?:ed|ion)|reverted|deprecated|renamed"
    r"|dropped|deleted|supersede[ds]|fixed|resolved|solved|completed|implemented|done"
    r"|successfully|ahora|agora)\b|✅|\[x\]|완료|해결|변경|수정|제거|已|更正|修复|完成"
)
# A problem, a lack or a plan is what most often goes out of date.
_OPEN_MATTER = re.compile(
    r"(?i)\b(?:not|missing|todo|needs?|pending|planned|issues?|problems?|fail\w*|errors?|bugs?"
    r"|broken|next|currently|ready|still|yet|will|should)\b|n't|\[ \]|未|待"
)
# A number after one of these says which thing is meant, and is no value that can change.
_ONE_OF_A_SERIES = re.compile(
    r"(?i)(?:#|\b(?:phase|step|stage|task|part|round|wave|sprint|week|day|session|issue|pr|bug"
    r"|ticket|story|epic|milestone|chapter|level|tier|option|item|rule|adr|fase)[ _#-]*)"
    r"(\d+(?:\.\d+)*[a-z]?)"
)
_NUMBERED = re.compile(r"\s*\d+[.)]\s")
# Each sign of the wording multiplies or divides the evidence by this.
_PER_SIGN = 2.0
_IN_UNKNOWN_ORDER = 0.5


def evidence(old: ObservationFact, new: ObservationFact, chronology: Chronology) -> float:
    """Weigh the signs that `new` changes `old`, from 0 to 4.

    It takes shared words, and a report of a change or a later date. Place alone is no sign.
    """
    when = chronology.when(old, new)
    before, after = _without_shared_headings(old.text, new.text)
    if when == "earlier" or before == after or are_siblings(before, after):
        return 0
    dates = {chronology.stamp_of[fact].learned for fact in (old, new)}
    is_dated_later = when == "later" and len({date.date() for date in dates if date}) == 2
    if not (is_dated_later or REPORT_OF_CHANGE.search(after)):
        return 0
    ours, theirs = (terms_in(without_dates(body_of(text))) for text in (before, after))
    overlap: float = len(ours & theirs) / (len(ours) * len(theirs) or 1) ** 0.5
    weight = _PER_SIGN ** (_settledness(after) - _settledness(before))
    return overlap * min(weight, _PER_SIGN**2) * (1 if when == "later" else _IN_UNKNOWN_ORDER)


def are_siblings(one: str, other: str) -> bool:
    """Tell whether two lines are different items of a series, such as two steps."""
    if _NUMBERED.match(one) and _NUMBERED.match(other):
        return True
    ones, others = (set(_ONE_OF_A_SERIES.findall(text)) for text in (one, other))
    return bool(ones and others) and ones != others


def terms_in(text: str) -> set[str]:
    return {term for word in words_in(text) for term in terms_of(word)}


def body_of(text: str) -> str:
    """Remove the headings that open a line of a note."""
    return text.rpartition(HEADING_MARK)[2]


def _without_shared_headings(one: str, other: str) -> tuple[str, str]:
    ones, others = one.split(HEADING_MARK), other.split(HEADING_MARK)
    while len(ones) > 1 and len(others) > 1 and ones[0] == others[0]:
        del ones[0], others[0]
    return HEADING_MARK.join(ones), HEADING_MARK.join(others)


def _settledness(text: str) -> int:
    return bool(REPORT_OF_CHANGE.search(text)) - bool(_OPEN_MATTER.search(text))
