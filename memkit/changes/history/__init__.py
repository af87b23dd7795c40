"""`history`: what a memory learned and lost, and when.

`past.py` has the function and its result. `fact_tracker.py` decides which version is credited with
each fact, across merges and renames. `entries.py` makes a row of each version, and `restore.py`
puts lost facts back.
"""

from memkit.changes.history.past import History, entries_of, headline, history, mask_of

__all__ = ["History", "entries_of", "headline", "history", "mask_of"]
