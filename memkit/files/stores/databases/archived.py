"""Telling the rows that a server has archived, deleted or replaced, and no longer serves."""

import re
from datetime import UTC, datetime

from memkit.files.reader.field_names import plain
from memkit.graph.records import Json
from memkit.text.dates import as_date

_GONE = (
    "(?:soft[ _-]?)?(?:archived|deleted|removed|superseded|invalidated|forgotten|retracted"
    "|tombstoned?|trashed|purged|erased|discarded)"
)
# A status of "retired" is as likely to be a person's.
_SET_WHEN_GONE = re.compile(
    rf"(?:is|was|marked|date)?(?:{_GONE}|retired|expired|(?:soft)?delete|deletion|del)"
    "(?:at|on|by)?(?:id|flag|date|time|timestamp|ts|ms|epoch|utc)?"
)
_SET_WHILE_LIVE = re.compile("(?:is)?(?:active|current|latest)|isvalid|islive")
_END_OF_VALIDITY = ("validto", "validuntil", "invalidat", "expiredat", "expiresat")
_FALSE = re.compile(r"0(?:\.0)?|false|f|no|n")
# A column that may not be null has a word for nothing, or the first or the last possible date.
_NOTHING = re.compile(r"|none|null|nil|-1|(?:000[01]-|1970-01-01|9999-).*")


def archiving_column(row: Json) -> str | None:
    """Name the column that marks a row as retired, if one does."""
    marks = (c for c, value in row.items() if _is_mark(plain(c), value))
    return next(marks, None)


def _is_mark(column: str, value: object) -> bool:
    if column in _END_OF_VALIDITY:
        end = as_date(value)
        return end is not None and end <= datetime.now(UTC)
    text = str(value).lower()
    if column in ("status", "state"):
        return bool(re.fullmatch(_GONE, text))
    if _FALSE.fullmatch(text):
        return bool(_SET_WHILE_LIVE.fullmatch(column))
    return bool(_SET_WHEN_GONE.fullmatch(column)) and not _NOTHING.fullmatch(text)
