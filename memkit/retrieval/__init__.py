"""Searching a memory, and finding out why a search missed.

`subgraph.py` answers as the server does, and `explain.py` says why that misses. `rank.py` is
memkit's own search: it fits into a budget the passages that `ranker.py` has ordered by the scores
of `bm25.py` and `models.py`.
"""
