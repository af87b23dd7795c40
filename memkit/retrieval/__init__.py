"""Searching a memory, and finding out why a search missed.

`subgraph.py` has `search` and `lookup`, which answer as the server does, and `several_calls.py`
joins their results. `explain.py` applies the rules in `reasons.py` to a query.

`rank.py` is memkit's own search. `ranker.py` orders passages by the scores of `bm25.py` and
`meaning.py`, and `reply.py` fits them into a budget. `models.py` fetches a model, and `network.py`
runs it.
"""
