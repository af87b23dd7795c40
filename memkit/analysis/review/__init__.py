"""Proposing edits that clear out clutter, and carrying out the chosen ones.

`merges.py`, `wording.py` and `stale_paths.py` find the proposals. Each prefers silence to a wrong
one. A proposal's action is a line of text (`actions.py`), so that a row can be read, edited and
stored, and `applying.py` needs nothing but that line.
"""
