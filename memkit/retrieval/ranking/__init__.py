"""Ranked search. `ranker.py` explains how it works."""
