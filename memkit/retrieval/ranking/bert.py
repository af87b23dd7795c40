"""BERT's forward pass in numpy, for a model that has no ONNX file.

It is slower than onnxruntime, but it spares users a download of torch, which is many times larger
than any of these models.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import erf, softmax

Array = NDArray[Any]


class Bert:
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
