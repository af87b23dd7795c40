"""Search by meaning: sentence embeddings with their cache, and the cross-encoder that reranks."""

import hashlib
import math
import sqlite3
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from memkit.errors import MemkitWarning, UsageError
from memkit.large_inputs import with_progress
from memkit.paths import cache_folder
from memkit.retrieval import models
from memkit.retrieval.models import ModelFiles, loading, settings_in
from memkit.retrieval.network import Array, Network

Vectors = NDArray[np.float32]

ALIASES = {"english": models.ENGLISH, "multilingual": models.MULTILINGUAL}
#: Each takes a vector for each token of a text.
POOLINGS: dict[str, Callable[[Array], Array]] = {
    "mean": lambda tokens: tokens.mean(axis=0),
    "max": lambda tokens: tokens.max(axis=0),
    "cls": lambda tokens: tokens[0],
    "lasttoken": lambda tokens: tokens[-1],
}
_MODULES = {"Transformer", "Pooling", "Normalize"}
# So many vectors are saved at a time, so that an interrupted run is not lost.
_BATCH = 128
# The query is read again with each text, so a long one would cost many times over.
_MOST_QUERY_TOKENS = 64
#: These show what cosine a model gives to an answer, and what to the answers of other questions.
ANSWERS = {
    "Who has a dog?": "Ann: Owns a beagle",
    "Which database do we use?": "Backend: Stores orders in PostgreSQL",
    "Where does he live?": "Omar: Moved to Lisbon last spring",
    "food allergies": "Mei: Cannot eat peanuts",
    "When is the release due?": "Version 2: Ships on 14 March",
    "How do I run the tests?": "Project: Call pytest before each commit",
    "musical instruments": "Ravi: Plays the cello in an orchestra",
    "Why did the login fail?": "Incident: The session token had expired",
}
# These are the default model's mean cosines.
_UNRELATED, _RELATED = 0.02545, 0.37933


class EmbeddingModel:
    """A sentence-embedding model, from the hub or a folder. It runs on this machine."""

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
        self._latest: dict[str, bytes] = {}
        status = files.weights.stat()
        #: Changes when the vectors do. A file from the hub is named after its hash.
        self.identity = f"{files.weights.resolve()} {status.st_size} {status.st_mtime_ns}"
        if self._recipe.pooling != "mean":
            self.identity += f" {self._recipe.pooling}"
        #: Takes this model's cosines to the scale for which the ranker is tuned.
        self.rescaled = np.asarray if name in ALIASES.values() else self._calibrated(name)

    def vectors(self, passages: Sequence[str], progress: bool) -> Vectors:
        """Return a row for each passage. Only what no cache has is embedded."""
        texts = [self._recipe.passage_prefix + text for text in passages]
        # A server asks again after each write, for nearly the same texts.
        known = self._latest
        known = known | _cached_vectors([t for t in texts if t not in known], self, progress)
        self._latest = {text: known[text] for text in texts}
        joined = b"".join(known[text] for text in texts)
        return np.frombuffer(joined, dtype=np.float32).reshape(-1, self.width)

    def cosines(self, query: str, vectors: Vectors) -> Array:
        """Return each vector's cosine with the query, on the default model's scale."""
        return self.rescaled(vectors @ self.embed([self._recipe.query_prefix + query])[0])

    def embed(self, texts: Sequence[str]) -> Vectors:
        """Return a vector of length 1 for each text, which has its prefix already."""
        outputs = self._network.outputs([self._network.tokens(text) for text in texts])
        pooled = np.array(list(map(POOLINGS[self._recipe.pooling], outputs)), dtype=np.float32)
        return np.asarray(pooled / np.linalg.norm(pooled, axis=1, keepdims=True))

    def _calibrated(self, name: str) -> Callable[[Array], Array]:
        questions = [self._recipe.query_prefix + text for text in ANSWERS]
        answers = [self._recipe.passage_prefix + text for text in ANSWERS.values()]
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


class Reranker:
    """A cross-encoder, which reads a query together with a text to judge how well it answers."""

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
    return Reranker(ModelFiles(models.CROSS_ENCODER))


@dataclass(frozen=True)
class Recipe:
    """How a model turns a text into one vector, in the terms of sentence-transformers."""

    pooling: str
    query_prefix: str
    passage_prefix: str


def recipe_of(name: str, folder: Path) -> Recipe:
    """Read the recipe, or refuse a model that would give wrong vectors."""
    pooling = settings_in(folder, models.POOLING)
    if not pooling:
        # A bare encoder is a BertModel or the like. Other names have a head for another task.
        for kind in settings_in(folder, models.CONFIG).get("architectures") or []:
            if "For" in kind or "LMHead" in kind:
                raise refusal(name, f"it is a {kind}, not a sentence-embedding model")
    modules = {module["type"].rpartition(".")[2] for module in settings_in(folder, models.MODULES)}
    if unknown := sorted(modules - _MODULES):
        raise refusal(name, f"memkit cannot run its {unknown[0]} module")
    flags = [key for key, on in pooling.items() if on and key.startswith("pooling_mode_")]
    modes = "+".join(flag.split("_")[2] for flag in flags)  # as in pooling_mode_cls_token
    mode = str(pooling.get("pooling_mode") or modes or "mean")
    if mode not in POOLINGS:
        raise refusal(name, f"memkit cannot pool by {mode}")

    prompts = settings_in(folder, models.PROMPTS).get("prompts") or {}
    query = prompts.get("query") or ""
    passage = prompts.get("document") or prompts.get("passage") or prompts.get("corpus") or ""
    if (query or passage) and not pooling.get("include_prompt", True):
        raise refusal(name, "memkit cannot leave its prompt out of the pooling")
    return Recipe(mode, query, passage)


def refusal(name: str, reason: str) -> UsageError:
    return UsageError(
        f"The model {name} cannot be used to search by meaning: {reason}. Choose english, "
        "multilingual, or another sentence-embedding model."
    )


def rescaling(questions: Array, answers: Array) -> Callable[[Array], Array] | None:
    """Fit a line to a model's vectors for `ANSWERS`, unless it cannot tell the answers apart.

    Unrelated texts have a cosine near 0 in one model and over 0.7 in another.
    """
    cosines = questions @ answers.T
    own = np.eye(len(cosines), dtype=bool)
    related, unrelated = cosines[own].mean(), cosines[~own].mean()
    if related - unrelated <= cosines[~own].std():
        return None
    slope = (_RELATED - _UNRELATED) / (related - unrelated)
    return lambda raw: _UNRELATED + slope * (raw - unrelated)


def _cached_vectors(texts: list[str], model: EmbeddingModel, progress: bool) -> dict[str, bytes]:
    """Embed the texts that the user's private cache lacks, and add them to it.

    The key is a hash of the model and the text, so the file contains no text. The cache only saves
    time: search goes on if it cannot be used.
    """
    keys = {text: _key(model, text) for text in texts}
    found: dict[str, bytes] = {}
    with _database() as database:
        for text, key in keys.items():
            row = database.execute("SELECT vector FROM vectors WHERE key = ?", [key]).fetchone()
            if row and _is_intact(row[0], model):
                found[text] = row[0]
    # Texts of similar length go together, so that little of a batch is padding.
    new = sorted(keys.keys() - found.keys(), key=lambda text: (len(text), text))
    for start in with_progress(range(0, len(new), _BATCH), "Embedding", show=progress):
        batch = new[start : start + _BATCH]
        found |= {t: vector.tobytes() for t, vector in zip(batch, model.embed(batch), strict=True)}
        with _database() as database:
            rows = [(keys[text], found[text]) for text in batch]
            database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)
    return found


def _is_intact(stored: object, model: EmbeddingModel) -> bool:
    """Every vector has length 1, which serves as a checksum."""
    if not isinstance(stored, bytes) or len(stored) != model.width * np.float32().itemsize:
        return False
    return math.isclose(math.hypot(*np.frombuffer(stored, np.float32).tolist()), 1, abs_tol=1e-4)


def _key(model: EmbeddingModel, text: str) -> bytes:
    return hashlib.sha256(f"{model.identity}\0{text}".encode("utf-8", "surrogatepass")).digest()


@contextmanager
def _database() -> Iterator[sqlite3.Connection]:
    path = cache_folder() / "embeddings" / "vectors-1.sqlite"
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)
        database = _opened(str(path))
    except (OSError, sqlite3.Error) as error:
        _warn(path, error)
        database = _opened(":memory:")
    try:
        with closing(database), database:
            yield database
    except sqlite3.Error as error:
        _warn(path, error)


def _opened(path: str) -> sqlite3.Connection:
    database = sqlite3.connect(path, timeout=10)
    database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
    return database


def _warn(path: object, error: Exception) -> None:
    message = f"Embeddings are not cached: {path}: {error}. Delete it, or set MEMKIT_CACHE_DIR."
    warnings.warn(message, MemkitWarning, stacklevel=1)
