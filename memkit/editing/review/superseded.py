"""Finding the older values of a label such as "Status:"."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from memkit.checks.labels import is_replaced, single_value
from memkit.editing.review.sentences import gist
from memkit.graph.records import Json

_DATE = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d)?(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)?)?"
# After "until" or "by", or as the whole value, a date does not say when the line was written.
_WRITTEN_ON = re.compile(rf"(?i)(?:[(\[]|\b(?:on|as of|since|updated:?) )({_DATE})")
_DATE_FIELDS = ("updatedAt", "createdAt", "timestamp")
_ADDS_A_VALUE = re.compile(r"(?i)\b(?:still|also|too)\b")
_SCOPE = re.compile(r"\(([^\d()]+)\)\.?$")


def older_values(observations: Iterable[tuple[str, Json]]) -> Iterator[tuple[list[str], str, str]]:
    """Yield a label's older texts, its newest, and how that is known."""
    by_label = defaultdict(list)
    for text, fields in observations:
        pair = single_value(text)
        if pair and is_replaced(pair[0]) and "\n" not in text and not _ADDS_A_VALUE.search(text):
            by_label[pair[0]].append((text, _written(*pair, fields)))
    for dated in by_label.values():
        texts = [text for text, _ in dated]
        if len(set(map(gist, texts))) < 2 or _have_their_own_scopes(texts):
            continue
        newest, why = texts[-1], "was stored after"
        times = [(time, place) for place, (_, time) in enumerate(dated) if time]
        if len(times) == len(texts) and len({time for time, _ in times}) > 1:
            newest, why = texts[max(times)[1]], "has a later date than"
        yield [text for text in dict.fromkeys(texts) if text != newest], newest, why


def _have_their_own_scopes(texts: list[str]) -> bool:
    """Both of "Version: 2 (server)" and "Version: 1 (client)" are true."""
    return len({found[1] for text in texts if (found := _SCOPE.search(text))}) == len(texts)


def _written(label: str, value: str, fields: Json) -> datetime | None:
    stamps = [str(fields[key]) for key in _DATE_FIELDS if key in fields]
    stamps += re.findall(_DATE, value) if label.startswith("last ") else _WRITTEN_ON.findall(value)
    try:
        time = datetime.fromisoformat(stamps[0].replace("Z", "+00:00"))
    except (IndexError, ValueError):
        return None
    return time.replace(tzinfo=time.tzinfo or UTC)
