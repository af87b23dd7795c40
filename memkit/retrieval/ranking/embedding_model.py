"""A sentence-embedding model, from the Hugging Face hub or a folder. It runs on this machine."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from memkit.errors import MemkitWarning
from memkit.retrieval.ranking.bert import Array
from memkit.retrieval.ranking.calibration import ANSWERS, rescaling
from memkit.retrieval.ranking.model_files import ENGLISH, MULTILINGUAL, ModelFiles, loading
from memkit.retrieval.ranking.model_recipe import POOLINGS, recipe_of, refusal
from memkit.retrieval.ranking.network import Network

Vectors = NDArray[np.float32]

ALIASES = {"english": ENGLISH, "multilingual": MULTILINGUAL}


class EmbeddingModel:
    def __init__(self, name: str) -> None:
        files = ModelFiles(name, check=recipe_of)
        with loading(name, files.folder):
            self._recipe = recipe_of(name, files.folder)
            self._network = Network(files)
            (sample,) = self._network.outputs([self._network.tokens("sample")])
        if sample.ndim != 2:
            raise refusal(name, "it gives no vector for each token, so it may be a classifier")
        #: How many numbers a vector has.
        self.width: int = sample.shape[1]
        status = files.weights.stat()
        #: Changes when the vectors do. A file from the hub is named after its hash.
        self.identity = f"{files.weights.resolve()} {status.st_size} {status.st_mtime_ns}"
        if self._recipe.pooling != "mean":
            self.identity += f" {self._recipe.pooling}"
        #: Takes this model's cosines to the scale for which the ranker is tuned.
        self.rescaled = np.asarray if name in ALIASES.values() else self._calibrated(name)

    def as_queries(self, texts: Iterable[str]) -> list[str]:
        return [self._recipe.query_prefix + text for text in texts]

    def as_passages(self, texts: Iterable[str]) -> list[str]:
        return [self._recipe.passage_prefix + text for text in texts]

    def embed(self, texts: Sequence[str]) -> Vectors:
        """Return a vector of length 1 for each text, as `as_queries` or `as_passages` gives it."""
        outputs = self._network.outputs([self._network.tokens(text) for text in texts])
        pooled = np.array(list(map(POOLINGS[self._recipe.pooling], outputs)), dtype=np.float32)
        return np.asarray(pooled / np.linalg.norm(pooled, axis=1, keepdims=True))

    def _calibrated(self, name: str) -> Callable[[Array], Array]:
        questions, answers = self.as_queries(ANSWERS), self.as_passages(ANSWERS.values())
        if rescaled := rescaling(self.embed(questions), self.embed(answers)):
            return rescaled
        message = (
            f"The model {name} does not match simple English questions with their answers, so "
            "its scores are not calibrated and unrelated text may be returned. Try multilingual."
        )
        warnings.warn(message, MemkitWarning, stacklevel=1)
        return np.asarray


@lru_cache(maxsize=2)
def model_named(name: str) -> EmbeddingModel:
    return EmbeddingModel(ALIASES.get(name, name))
