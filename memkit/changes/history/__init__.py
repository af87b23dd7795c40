"""`History`: what a memory learned and lost, and when.

`past.py` has the class. `fact_tracker.py` decides which version is credited with each fact, across
merges and renames. `entries.py` makes a row of each version, `arrival.py` dates the observations,
and `restore.py` puts lost facts back.
"""

from memkit.changes.history.past import (
    FromLog,
    History,
    arrivals,
    arrivals_by_calls,
    caveats_of,
    entries_of,
    headline,
    mask_of,
)

__all__ = [
    "FromLog",
    "History",
    "arrivals",
    "arrivals_by_calls",
    "caveats_of",
    "entries_of",
    "headline",
    "mask_of",
]
