"""Dates and revisions as people give them to `history`, and the versions that they select."""

import re
from collections.abc import Sequence
from datetime import UTC, date, datetime, time

from memkit.errors import UsageError
from memkit.files.git.repository import TrackedFile
from memkit.files.git.versions import Version
from memkit.text.wording import quoted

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


def version_at(when: datetime, versions: Sequence[Version]) -> int:
    """Return the mainline's version at a time. A branch counts from when it was merged."""
    dates = {index: version.date for index, version in enumerate(versions) if version.mainline}
    if when < (first := min(dates.values())):
        raise UsageError(f"The history starts at {first:%Y-%m-%d %H:%M} UTC. Go later.")
    return max(index for index in dates if dates[index] <= when)


def versions_since(
    since: Moment | None, versions: Sequence[Version], file: TrackedFile | None
) -> set[int]:
    """Return the versions from a date on with their descendants, or those that a revision lacks."""
    if since is None:
        return set(range(len(versions)))
    if when := as_time(since, end_of_day=False):
        later: set[int] = set()
        for index, version in enumerate(versions):
            if version.date >= when or later.intersection(version.parents):
                later.add(index)
        return later
    if file and file.resolve(str(since)):
        earlier = file.reachable_from(str(since))
        return {index for index, version in enumerate(versions) if version.commit not in earlier}
    raise UsageError(
        f"since is {quoted(str(since))}. Use a date such as 2026-03-01, or a git revision."
    )
