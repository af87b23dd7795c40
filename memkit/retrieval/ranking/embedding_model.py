"""A sentence-embedding model, from the Hugging Face hub or a folder. It runs on this machine."""

import json
from collections.abc import Callable, Sequence
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memkit.errors import UsageError
from memkit.retrieval.ranking.bert import Bert
from memkit.text.jsontext import SURROGATE

Vectors = NDArray[np.float32]
#: Takes token numbers and their mask, and gives a vector for each token.
Network = Callable[[NDArray[np.int64], NDArray[np.int64]], Any]

ALIASES = {
    "english": "Xenova/all-MiniLM-L6-v2",
    "multilingual": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}
_LIBRARIES = ("onnxruntime", "tokenizers", "huggingface_hub", "safetensors")
_WEIGHTS = ("onnx/model.onnx", "model.onnx", "model.safetensors")
# These models were trained on short texts. The words of a longer one are still matched as words.
_MOST_TOKENS = 256


class EmbeddingModel:
    def __init__(self, name: str) -> None:
        weights = _file_of(name, _WEIGHTS)
        tokenizer = _file_of(name, ["tokenizer.json"])
        status = weights.stat()
        #: Changes when the weights do. A file from the hub is named after its hash.
        self.identity = f"{weights.resolve()} {status.st_size} {status.st_mtime_ns}"
        try:
            self._tokenizer = _tokenizer(tokenizer)
            self._network = _onnx(weights) if weights.suffix == ".onnx" else _bert(name, weights)
        except Exception as error:  # these libraries raise plain Exception for a damaged file
            raise UsageError(
                f"The model {name} cannot be run: {error}. Choose a sentence-embedding model that "
                f"has an ONNX file, or delete {weights.parent} to download it again."
            ) from error

    def embed(self, texts: Sequence[str]) -> Vectors:
        """Return a vector of length 1 for each text: the mean over its tokens."""
        rows = [list(self._tokenizer.encode(SURROGATE.sub("\ufffd", text)).ids) for text in texts]
        numbers = np.zeros((len(rows), min(max(map(len, rows)), _MOST_TOKENS)), dtype=np.int64)
        mask = np.zeros_like(numbers)
        for index, row in enumerate(rows):
            kept = [*row[:-1][: _MOST_TOKENS - 1], row[-1]]  # the last token marks the end
            numbers[index, : len(kept)], mask[index, : len(kept)] = kept, 1
        sums = (self._network(numbers, mask) * mask[:, :, None]).sum(axis=1)
        return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True), dtype=np.float32)


@lru_cache(maxsize=2)
def model_named(name: str) -> EmbeddingModel:
    if missing := [library for library in _LIBRARIES if find_spec(library) is None]:
        raise UsageError(
            f"Search by meaning needs {', '.join(missing)}. In a clone of memkit, run "
            '`python -m pip install ".[meaning]"`. Search by words needs nothing more.'
        )
    return EmbeddingModel(ALIASES.get(name, name))


def _file_of(model: str, candidates: Sequence[str]) -> Path:
    """Find the first of these files that the model has. What is downloaded needs no network."""
    if (folder := Path(model).expanduser()).is_dir():
        if found := [folder / name for name in candidates if (folder / name).is_file()]:
            return found[0]
        raise UsageError(f"The model's folder {folder} has no {' or '.join(candidates)}. Add one.")
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    problem = ""
    # hf_hub_download opens a connection even with local_files_only=True.
    for fetch in (try_to_load_from_cache, hf_hub_download):
        for name in candidates:
            try:
                if isinstance(path := fetch(model, name), str):
                    return Path(path)
            except Exception as error:  # the hub's client lets those of its HTTP library through
                problem = type(error).__name__
    raise UsageError(
        f"Could not download {candidates[-1]} of the model {model} from Hugging Face ({problem}). "
        "Check the name and the network, give a folder with the model, or search by words."
    )


def _tokenizer(file: Path) -> Any:
    from tokenizers import Tokenizer

    # `embed` cuts and pads, because the library's ways to do so differ between its versions.
    settings = json.loads(file.read_bytes()) | {"truncation": None, "padding": None}
    tokenizer = Tokenizer.from_str(json.dumps(settings))
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer


def _onnx(weights: Path) -> Network:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    session = onnxruntime.InferenceSession(weights, providers=["CPUExecutionProvider"])
    wanted = [each.name for each in session.get_inputs()]

    def run(numbers: NDArray[np.int64], mask: NDArray[np.int64]) -> Any:
        inputs = {"input_ids": numbers, "attention_mask": mask, "token_type_ids": 0 * numbers}
        return session.run(None, {name: inputs[name] for name in wanted})[0]

    return run


def _bert(model: str, weights: Path) -> Network:
    from safetensors.numpy import load_file

    return Bert(json.loads(_file_of(model, ["config.json"]).read_bytes()), load_file(weights))
