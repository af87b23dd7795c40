"""A model's tokenizer and neural network, run on this machine without torch."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import erf, softmax

from memkit.retrieval.models import CONFIG, TOKENIZER, ModelFiles, settings_in
from memkit.text.jsontext import SURROGATE

Array = NDArray[Any]
#: Takes token numbers, their mask and their segments.
_Forward = Callable[[Array, Array, Array], Array]

# These models were trained on short texts. The words of a longer one are still matched as words.
_MOST_TOKENS = 256
# Larger batches are no faster on a CPU, and more of them is padding.
_BATCH_TOKENS = 1024


class Network:
    def __init__(self, files: ModelFiles) -> None:
        from tokenizers import Tokenizer

        # We cut and pad, because the library's ways to do so differ between its versions.
        settings = settings_in(files.folder, TOKENIZER) | {"truncation": None, "padding": None}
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

    return _Bert(settings_in(files.folder, CONFIG), load_file(files.weights))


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
