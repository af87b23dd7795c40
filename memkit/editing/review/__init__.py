"""Proposing edits that clear out clutter, and carrying out the chosen ones.

`review.py` gathers the proposals of the other modules. Each says what it would lose, and is sure if
that is nothing. A proposal's action is a line of text (`actions.py`), so that a row can be read,
edited and stored, and `applying.py` needs nothing but that line.
"""
