"""A sentence-embedding model, from the Hugging Face hub or a folder. It runs on this machine."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from memkit.retrieval.ranking.model_files import ENGLISH, MULTILINGUAL, ModelFiles
from memkit.retrieval.ranking.network import Network, loading

Vectors = NDArray[np.float32]

ALIASES = {"english": ENGLISH, "multilingual": MULTILINGUAL}


class EmbeddingModel:
    def __init__(self, files: ModelFiles) -> None:
        status = files.weights.stat()
        #: Changes when the weights do. A file from the hub is named after its hash.
        self.identity = f"{files.weights.resolve()} {status.st_size} {status.st_mtime_ns}"
        with loading(files):
            self._network = Network(files)

    def embed(self, texts: Sequence[str]) -> Vectors:
        """Return a vector of length 1 for each text: the mean over its tokens."""
        outputs = self._network.outputs([self._network.tokens(text) for text in texts])
        pooled = np.array([tokens.mean(axis=0) for tokens in outputs], dtype=np.float32)
        return np.asarray(pooled / np.linalg.norm(pooled, axis=1, keepdims=True))


@lru_cache(maxsize=2)
def model_named(name: str) -> EmbeddingModel:
    return EmbeddingModel(ModelFiles(ALIASES.get(name, name)))
