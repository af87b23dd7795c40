"""Telling the rows that a server has archived, deleted or replaced, and no longer serves."""

import re
from datetime import UTC, datetime

from memkit.files.reader.field_names import plain
from memkit.graph.records import Json
from memkit.text.dates import as_date

_GONE = "archived|deleted|removed|superseded|invalidated|forgotten|retracted|retired"
_SET_WHEN_GONE = re.compile(rf"(?:is)?(?:{_GONE})(?:at|on|by|byid)?")
_SET_WHILE_LIVE = re.compile("(?:is)?(?:active|current|latest)")
_END_OF_VALIDITY = ("validto", "validuntil", "invalidat", "expiredat", "expiresat")
_UNSET = (0, "", "0", "false", "f", "no")


def archiving_column(row: Json) -> str | None:
    """Name the column that marks a row as retired, if one does."""
    marks = (c for c, value in row.items() if value is not None and _is_mark(plain(c), value))
    return next(marks, None)


def _is_mark(column: str, value: object) -> bool:
    if column in _END_OF_VALIDITY:
        end = as_date(value)
        return end is not None and end <= datetime.now(UTC)
    if column in ("status", "state"):
        return bool(re.fullmatch(_GONE, str(value).lower()))
    is_set = (value.lower() if isinstance(value, str) else value) not in _UNSET
    return bool((_SET_WHEN_GONE if is_set else _SET_WHILE_LIVE).fullmatch(column))
