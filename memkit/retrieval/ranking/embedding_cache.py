"""Vectors that were computed before, kept in the user's cache folder and private to them.

The key is a hash of the model and the text, so the file contains no text. A vector still tells
something about its text. The cache only saves time: search goes on if it cannot be used.
"""

import hashlib
import math
import sqlite3
import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

import numpy as np

from memkit.errors import MemkitWarning
from memkit.large_inputs import with_progress
from memkit.paths import cache_folder
from memkit.retrieval.ranking.embedding_model import EmbeddingModel, Vectors

# So many vectors are saved at a time, so that an interrupted run is not lost.
_BATCH = 128


def vectors_for(texts: Sequence[str], model: EmbeddingModel, progress: bool) -> Vectors:
    """Embed the texts that the cache lacks, and return a row for each text."""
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
    return np.array([np.frombuffer(found[text], dtype=np.float32) for text in texts])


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
