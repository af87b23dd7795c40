"""A cross-encoder, which reads a query together with a text to judge how well it answers."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from memkit.retrieval.ranking.model_files import CROSS_ENCODER, ModelFiles, loading
from memkit.retrieval.ranking.network import Network

# The query is read again with each text, so a long one would cost many times over.
_MOST_QUERY_TOKENS = 64


class Reranker:
    def __init__(self, files: ModelFiles) -> None:
        with loading(files.name, files.folder):
            self._network = Network(files)

    def scores(self, query: str, texts: Sequence[str]) -> NDArray[np.float64]:
        """Return a logit for each text, from about -11 (unrelated) to 11 (answers the query)."""
        first = self._network.tokens(query, _MOST_QUERY_TOKENS)
        # BERT reads a pair as [CLS] query [SEP] text [SEP].
        pairs = [first + self._network.tokens(text)[1:] for text in texts]
        logits = self._network.outputs(pairs, second_at=len(first))
        return np.array([logit.item() for logit in logits], dtype=np.float64)


@cache
def default_reranker() -> Reranker:
    return Reranker(ModelFiles(CROSS_ENCODER))
