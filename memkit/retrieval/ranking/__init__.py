"""Ranked search, which is memkit's own.

`pipeline.py` turns a query into a reply, for `rank.py` and for the server. It retrieves `passages`
with `ranker.py`, which combines the scores of `word_index.py` and `meaning_index.py`.
`recall.py` measures each kind of search on a user's `questions`.
"""
