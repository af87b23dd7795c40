"""Ranked search, which is memkit's own.

`pipeline.py` turns a query into a reply, for `rank.py` and for the server. `index.py` keeps the
`passages` in `word_index.py` and `meaning_index.py`, and `ranker.py` combines their scores with
those of `reranker.py` and with what `literal.py` finds as typed. `listing.py` recognises a request
for a whole type.

Models are fetched by `model_files.py` and run by `network.py`. `embedding_model.py` follows what a
model declares (`model_recipe.py`), and `calibration.py` puts its scores on one scale.
"""
