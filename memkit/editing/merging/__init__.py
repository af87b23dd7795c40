"""Merging versions of a memory: `combine`, and for git. `three_way.py` states the rules."""
