"""Ranked search, which is memkit's own.

`pipeline.py` turns a query into a reply, for `rank.py` and for the server. It retrieves `passages`
with `ranker.py`, which combines `word_index.py`, `meaning_index.py`, `reranker.py` and what
`literal.py` finds as typed. `listing.py` recognises a request for a whole type.

Models are fetched by `model_files.py` and run by `network.py`. `embedding_model.py` follows what a
model declares (`model_recipe.py`), and `calibration.py` puts its scores on one scale.

`recall.py` measures each kind of search on a user's `questions`.
"""
