"""Searching a memory, and finding out why a search missed.

`subgraph.py` has `search` and `lookup`, which answer as the server does, and `several_calls.py`
joins their results. `explain.py` applies the rules in `reasons.py` to a query. `ranking/` is
memkit's own search.
"""
