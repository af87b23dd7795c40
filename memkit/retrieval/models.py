"""The models behind search by meaning and reranking. They run on this machine, without torch.

`EmbeddingModel` turns texts into vectors, which a private cache keeps, and `Reranker` judges a text
together with a query. Each runs a `Network`, whose `ModelFiles` come from a folder or from the
Hugging Face hub, where they are downloaded once.
"""

from __future__ import annotations

import hashlib
import json
import math
import sqlite3
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
from numpy.typing import NDArray
from scipy.special import erf, softmax

from memkit.errors import MemkitWarning, UsageError
from memkit.files.atomic import replace_file
from memkit.paths import cache_folder
from memkit.progress import with_progress
from memkit.text.jsontext import SURROGATE

Array = NDArray[Any]
Vectors = NDArray[np.float32]
#: Takes token numbers, their mask and their segments.
_Forward = Callable[[Array, Array, Array], Array]
#: Takes a model's name and a folder with its settings, and may raise a `UsageError`.
_Check = Callable[[str, Path], object]

ENGLISH = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
CROSS_ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2"
_ALIASES = {"english": ENGLISH, "multilingual": MULTILINGUAL}
#: The built-in models, each at the commit that was measured.
REVISIONS = {
    ENGLISH: "751bff37182d3f1213fa05d7196b954e230abad9",
    MULTILINGUAL: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    CROSS_ENCODER: "233902d25c440f23af6f7d6e94d2946bac0bee0a",
}

TOKENIZER = "tokenizer.json"
CONFIG = "config.json"
MODULES = "modules.json"
POOLING = "1_Pooling/config.json"
PROMPTS = "config_sentence_transformers.json"
_ONNX = ("onnx/model.onnx", "model.onnx")
_WEIGHTS = (*_ONNX, "model.safetensors")  # the fastest first
_LIBRARIES = ("onnxruntime", "tokenizers", "huggingface_hub", "safetensors")
_HUB_TIMEOUT_SECONDS = 5

#: Each takes a vector for each token of a text.
_POOLINGS: dict[str, Callable[[Array], Array]] = {
    "mean": lambda tokens: tokens.mean(axis=0),
    "max": lambda tokens: tokens.max(axis=0),
    "cls": lambda tokens: tokens[0],
    "lasttoken": lambda tokens: tokens[-1],
}
_MODULES = {"Transformer", "Pooling", "Normalize"}
# These models were trained on short texts. The words of a longer one are still matched as words.
_MOST_TOKENS = 256
# The query is read again with each text, so a long one would cost many times over.
_MOST_QUERY_TOKENS = 64
# Larger batches are no faster on a CPU, and more of them is padding.
_BATCH_TOKENS = 1024
# So many vectors are saved at a time, so that an interrupted run is not lost.
_BATCH = 128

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


@lru_cache(maxsize=2)
def model_named(name: str) -> EmbeddingModel:
    return EmbeddingModel(_ALIASES.get(name, name))


@cache
def default_reranker() -> Reranker:
    return Reranker(ModelFiles(CROSS_ENCODER))


def require_libraries() -> None:
    if missing := [library for library in _LIBRARIES if find_spec(library) is None]:
        raise UsageError(
            f"Search with a model needs {', '.join(missing)}. In a clone of memkit, run "
            '`python -m pip install ".[meaning]"`. Search by words needs nothing more.'
        )


class EmbeddingModel:
    """A sentence-embedding model, from the hub or a folder. It runs on this machine."""

    def __init__(self, name: str) -> None:
        files = ModelFiles(name, check=recipe_of)
        with _loading(name, files.folder):
            self._recipe = recipe_of(name, files.folder)
            self._network = Network(files)
            (sample,) = self._network.outputs([self._network.tokens("sample")])
        if sample.ndim != 2:
            raise _refusal(name, "it gives no vector for each token, so it may be a classifier")
        #: How many numbers a vector has.
        self.width: int = sample.shape[1]
        self._latest: dict[str, bytes] = {}
        status = files.weights.stat()
        #: Changes when the vectors do. A file from the hub is named after its hash.
        self.identity = f"{files.weights.resolve()} {status.st_size} {status.st_mtime_ns}"
        if self._recipe.pooling != "mean":
            self.identity += f" {self._recipe.pooling}"
        #: Takes this model's cosines to the scale for which the ranker is tuned.
        self.rescaled = np.asarray if name in _ALIASES.values() else self._calibrated(name)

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
        pooled = np.array(list(map(_POOLINGS[self._recipe.pooling], outputs)), dtype=np.float32)
        return np.asarray(pooled / np.linalg.norm(pooled, axis=1, keepdims=True))

    def _calibrated(self, name: str) -> Callable[[Array], Array]:
        """Fit a line from this model's cosines for `ANSWERS` to those of the default model.

        Unrelated texts have a cosine near 0 in one model and over 0.7 in another.
        """
        questions = self.embed([self._recipe.query_prefix + text for text in ANSWERS])
        answers = self.embed([self._recipe.passage_prefix + text for text in ANSWERS.values()])
        cosines = questions @ answers.T
        own = np.eye(len(cosines), dtype=bool)
        related, unrelated = cosines[own].mean(), cosines[~own].mean()
        if related - unrelated > cosines[~own].std():
            slope = (_RELATED - _UNRELATED) / (related - unrelated)
            return lambda raw: _UNRELATED + slope * (raw - unrelated)
        message = (
            f"The model {name} does not match simple English questions with their answers, so "
            "its scores are not calibrated and unrelated text may be returned. Try multilingual."
        )
        warnings.warn(message, MemkitWarning, stacklevel=1)
        return np.asarray


class Reranker:
    """A cross-encoder, which reads a query together with a text to judge how well it answers."""

    def __init__(self, files: ModelFiles) -> None:
        with _loading(files.name, files.folder):
            self._network = Network(files)

    def scores(self, query: str, texts: Sequence[str]) -> NDArray[np.float64]:
        """Return a logit for each text, from about -11 (unrelated) to 11 (answers the query)."""
        first = self._network.tokens(query, _MOST_QUERY_TOKENS)
        # BERT reads a pair as [CLS] query [SEP] text [SEP].
        pairs = [first + self._network.tokens(text)[1:] for text in texts]
        logits = self._network.outputs(pairs, second_at=len(first))
        return np.array([logit.item() for logit in logits], dtype=np.float64)


@dataclass(frozen=True)
class _Recipe:
    """How a model turns a text into one vector, in the terms of sentence-transformers."""

    pooling: str
    query_prefix: str
    passage_prefix: str


def recipe_of(name: str, folder: Path) -> _Recipe:
    """Read the recipe, or refuse a model that would give wrong vectors."""
    pooling = _settings_in(folder, POOLING)
    if not pooling:
        # A bare encoder is a BertModel or the like. Other names have a head for another task.
        for kind in _settings_in(folder, CONFIG).get("architectures") or []:
            if "For" in kind or "LMHead" in kind:
                raise _refusal(name, f"it is a {kind}, not a sentence-embedding model")
    modules = {module["type"].rpartition(".")[2] for module in _settings_in(folder, MODULES)}
    if unknown := sorted(modules - _MODULES):
        raise _refusal(name, f"memkit cannot run its {unknown[0]} module")
    flags = [key for key, on in pooling.items() if on and key.startswith("pooling_mode_")]
    modes = "+".join(flag.split("_")[2] for flag in flags)  # as in pooling_mode_cls_token
    mode = str(pooling.get("pooling_mode") or modes or "mean")
    if mode not in _POOLINGS:
        raise _refusal(name, f"memkit cannot pool by {mode}")

    prompts = _settings_in(folder, PROMPTS).get("prompts") or {}
    query = prompts.get("query") or ""
    passage = prompts.get("document") or prompts.get("passage") or prompts.get("corpus") or ""
    if (query or passage) and not pooling.get("include_prompt", True):
        raise _refusal(name, "memkit cannot leave its prompt out of the pooling")
    return _Recipe(mode, query, passage)


def _refusal(name: str, reason: str) -> UsageError:
    return UsageError(
        f"The model {name} cannot be used to search by meaning: {reason}. Choose english, "
        "multilingual, or another sentence-embedding model."
    )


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
        _warn_of_cache(path, error)
        database = _opened(":memory:")
    try:
        with closing(database), database:
            yield database
    except sqlite3.Error as error:
        _warn_of_cache(path, error)


def _opened(path: str) -> sqlite3.Connection:
    database = sqlite3.connect(path, timeout=10)
    database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
    return database


def _warn_of_cache(path: object, error: Exception) -> None:
    message = f"Embeddings are not cached: {path}: {error}. Delete it, or set MEMKIT_CACHE_DIR."
    warnings.warn(message, MemkitWarning, stacklevel=1)


class Network:
    """A model's tokenizer and neural network."""

    def __init__(self, files: ModelFiles) -> None:
        from tokenizers import Tokenizer

        # We cut and pad, because the library's ways to do so differ between its versions.
        settings = _settings_in(files.folder, TOKENIZER) | {"truncation": None, "padding": None}
        tokenizer: Any = Tokenizer.from_str(json.dumps(settings))
        self._tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
        self._forward = _onnx(files) if files.weights.suffix == ".onnx" else _bert(files)

    def tokens(self, text: str, most: int = _MOST_TOKENS) -> list[int]:
        """Return the token numbers of a text. A cut keeps the last, which marks the end."""
        numbers = list(self._tokenizer.encode(SURROGATE.sub("\ufffd", text)).ids)
        return numbers[:-1][: most - 1] + numbers[-1:]

    def outputs(self, rows: Sequence[list[int]], second_at: int | None = None) -> list[Array]:
        """Return for each row of tokens a vector per token, or a classifier's logits.

        If each row is a pair of texts, `second_at` is the position at which the second starts.
        """
        found: dict[int, Array] = {}
        for batch in _batches(rows):
            numbers = np.zeros((len(batch), len(rows[batch[0]])), dtype=np.int64)
            mask, segments = np.zeros_like(numbers), np.zeros_like(numbers)
            for line, index in enumerate(batch):
                numbers[line, : len(rows[index])], mask[line, : len(rows[index])] = rows[index], 1
            if second_at is not None:
                segments[:, second_at:] = 1
            for index, output in zip(batch, self._forward(numbers, mask, segments), strict=True):
                found[index] = output[: len(rows[index])] if output.ndim == 2 else output
        return [found[index] for index in range(len(rows))]


def _batches(rows: Sequence[list[int]]) -> Iterator[list[int]]:
    """Group the indices of rows of similar length, the longest first."""
    left = sorted(range(len(rows)), key=lambda index: -len(rows[index]))
    while left:
        size = max(1, _BATCH_TOKENS // len(rows[left[0]]))
        yield left[:size]
        del left[:size]


def _onnx(files: ModelFiles) -> _Forward:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # Threads that spin while they wait take time from the working ones on a busy machine.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(
        files.weights, options, providers=["CPUExecutionProvider"]
    )
    wanted = [each.name for each in session.get_inputs()]

    def forward(numbers: Array, mask: Array, segments: Array) -> Array:
        inputs = {"input_ids": numbers, "attention_mask": mask, "token_type_ids": segments}
        return np.asarray(session.run(None, {name: inputs[name] for name in wanted})[0])

    return forward


def _bert(files: ModelFiles) -> _Forward:
    from safetensors.numpy import load_file

    return _Bert(_settings_in(files.folder, CONFIG), load_file(files.weights))


class _Bert:
    """BERT's forward pass in numpy, for a model that has no ONNX file.

    It is slower than onnxruntime, but it spares users a download of torch, which is many times
    larger than any of these models.
    """

    def __init__(self, config: Mapping[str, Any], weights: Mapping[str, Array]) -> None:
        if (config.get("model_type"), config.get("hidden_act")) != ("bert", "gelu"):
            raise ValueError(f"it is a {config.get('model_type')} model, not a plain BERT")
        self._config = config
        self._weights = {name.removeprefix("bert."): value for name, value in weights.items()}

    def __call__(self, numbers: Array, mask: Array, segments: Array) -> Array:
        """Return a vector for each token or, from a classifier, the logits of each text."""
        words, positions, types = (
            self._weights[f"embeddings.{kind}_embeddings.weight"]
            for kind in ("word", "position", "token_type")
        )
        x = words[numbers] + positions[: numbers.shape[1]] + types[segments]
        x = self._normalised("embeddings", x)
        for index in range(self._config["num_hidden_layers"]):
            layer = f"encoder.layer.{index}"
            x = self._added(f"{layer}.attention.output", x, self._attention(layer, x, mask))
            wide = self._linear(f"{layer}.intermediate.dense", x)
            x = self._added(f"{layer}.output", x, wide * (1 + erf(wide / 2**0.5)) / 2)
        if "classifier.weight" in self._weights:
            pooled = np.tanh(self._linear("pooler.dense", x[:, :1]))
            return self._linear("classifier", pooled)[:, 0]
        return x

    def _attention(self, layer: str, x: Array, mask: Array) -> Array:
        by_head = (*x.shape[:2], self._config["num_attention_heads"], -1)
        query, key, value = (
            self._linear(f"{layer}.attention.self.{part}", x).reshape(by_head).swapaxes(1, 2)
            for part in ("query", "key", "value")
        )
        affinity = query @ key.swapaxes(2, 3) / query.shape[3] ** 0.5
        shares = softmax(np.where(mask[:, None, None, :], affinity, -np.inf), axis=3)
        return np.asarray(shares @ value).swapaxes(1, 2).reshape(x.shape)

    def _added(self, name: str, x: Array, change: Array) -> Array:
        return self._normalised(name, x + self._linear(f"{name}.dense", change))

    def _linear(self, name: str, x: Array) -> Array:
        # One large product is several times faster than one for each text.
        flat = x.reshape(-1, x.shape[2]) @ self._weights[f"{name}.weight"].T
        return np.asarray(flat + self._weights[f"{name}.bias"]).reshape(*x.shape[:2], -1)

    def _normalised(self, name: str, x: Array) -> Array:
        spread = np.sqrt(x.var(axis=2, keepdims=True) + self._config["layer_norm_eps"])
        scale, shift = (self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return np.asarray((x - x.mean(axis=2, keepdims=True)) / spread * scale + shift)


class ModelFiles:
    """Finds the model, and downloads what is missing of it.

    `check` can refuse the model before its weights are downloaded.
    """

    def __init__(self, name: str, check: _Check | None = None) -> None:
        require_libraries()
        self.name = name
        folder = Path(name).expanduser()
        self.folder = folder if folder.is_dir() else _downloaded(name) or _download(name, check)
        self.weights = self.folder / _needed(name, _files_in(self.folder))[-1]


def _settings_in(folder: Path, file: str) -> Any:
    """Return the content of a JSON file, which is empty if the model has no such file."""
    path = folder / file
    return json.loads(path.read_bytes()) if path.is_file() else {}


@contextmanager
def _loading(name: str, folder: Path) -> Iterator[None]:
    """Report whatever goes wrong with a model's files as a `UsageError`."""
    try:
        yield
    except UsageError:
        raise
    except Exception as error:  # the libraries raise plain Exception for a damaged file
        raise UsageError(
            f"The model {name} cannot be run: {error}. Choose a model that has an ONNX file, "
            f"or replace the files in {folder} if they are damaged."
        ) from error


def _needed(name: str, files: Collection[str]) -> list[str]:
    """Choose among a model's files. The weights go last, so that they mark a whole download."""
    weights = [file for file in _WEIGHTS if file in files]
    if not weights or TOKENIZER not in files:
        raise UsageError(
            f"The model {name} has no {TOKENIZER if weights else ' or '.join(_WEIGHTS)}. "
            "Add one to its folder, or choose another model."
        )
    settings = [file for file in (CONFIG, MODULES, POOLING, PROMPTS) if file in files]
    return [TOKENIZER, *settings, weights[0]]


def _files_in(folder: Path) -> set[str]:
    known = (TOKENIZER, CONFIG, MODULES, POOLING, PROMPTS, *_WEIGHTS)
    return {file for file in known if (folder / file).is_file()}


def _downloaded(name: str) -> Path | None:
    """Find the model in the hub's cache, if asking the hub could add nothing to it."""
    pinned = _snapshot(name, REVISIONS[name]) if name in REVISIONS else None
    if pinned and _files_in(pinned).intersection(_ONNX):
        return pinned
    # Other programs fill that cache too, so only our receipt tells that no better file exists.
    with suppress(OSError, ValueError, KeyError, TypeError):
        receipt = json.loads(_receipt(name).read_bytes())
        folder = _snapshot(name, receipt["commit"])
        if folder and _files_in(folder).issuperset(receipt["files"]):
            return folder
    return None


def _download(name: str, check: _Check | None) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        revision, available = _listing(name)
        *settings, weights = _needed(name, available)
        paths = [Path(hf_hub_download(name, file, revision=revision)) for file in settings]
        folder = paths[0].parent
        if check:
            with _loading(name, folder):
                check(name, folder)
        hf_hub_download(name, weights, revision=revision)
    except UsageError:
        raise
    except Exception as error:  # the hub's client lets those of its HTTP library through
        if cached := _snapshot(name, REVISIONS.get(name, "main")) or _snapshot(name, "main"):
            return cached
        raise UsageError(
            f"Could not download the model {name} from Hugging Face ({type(error).__name__}). "
            "Check the name and the network, give a folder with the model, or search by words."
        ) from error
    with suppress(OSError):  # without a receipt, the hub is asked again
        _receipt(name).parent.mkdir(parents=True, exist_ok=True)
        receipt = {"commit": folder.name, "files": [*settings, weights]}
        replace_file(_receipt(name), json.dumps(receipt).encode())
    return folder


def _listing(name: str) -> tuple[str, list[str]]:
    """Ask the hub for a revision and its files. A download would retry for a minute if offline."""
    from huggingface_hub import model_info
    from huggingface_hub.errors import HfHubHTTPError

    revision = REVISIONS.get(name, "main")
    try:
        info = model_info(name, revision=REVISIONS.get(name), timeout=_HUB_TIMEOUT_SECONDS)
    except HfHubHTTPError as error:
        if name not in REVISIONS or error.response.status_code not in (403, 404):
            raise
        revision = "main"  # a mirror may have no other
        info = model_info(name, timeout=_HUB_TIMEOUT_SECONDS)
        message = f"The hub lacks commit {REVISIONS[name]} of {name}, so {info.sha} is used."
        warnings.warn(message, MemkitWarning, stacklevel=1)
    return revision, [file.rfilename for file in info.siblings or []]


def _snapshot(name: str, revision: str) -> Path | None:
    """Find a folder in the hub's cache with a tokenizer and weights, opening no connection."""
    from huggingface_hub import try_to_load_from_cache

    with suppress(ValueError):  # no model can have such a name
        if isinstance(path := try_to_load_from_cache(name, TOKENIZER, revision=revision), str):
            folder = Path(path).parent
            return folder if _files_in(folder).intersection(_WEIGHTS) else None
    return None


def _receipt(name: str) -> Path:
    return cache_folder() / "downloads" / f"{quote(name, safe='')}@{REVISIONS.get(name, 'main')}"
