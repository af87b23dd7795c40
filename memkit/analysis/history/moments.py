"""Dates as people give them to `history`."""

import re
from datetime import UTC, date, datetime, time

Moment = str | date

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ].+)?")


def as_time(moment: Moment, *, end_of_day: bool) -> datetime | None:
    """Return the time that a date stands for, or None if it is no date. With no zone, it is UTC.

    >>> as_time("2026-03-01", end_of_day=True).isoformat(timespec="minutes")
    '2026-03-01T23:59+00:00'
    """
    if isinstance(moment, str) and _ISO_DATE.fullmatch(moment):
        try:
            moment = (date if len(moment) == 10 else datetime).fromisoformat(moment)
        except ValueError:
            return None
    if isinstance(moment, datetime):
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    if isinstance(moment, date):
        return datetime.combine(moment, time.max if end_of_day else time.min, UTC)
    return None
