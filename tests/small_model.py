"""A real chat model, SmolLM2-135M-Instruct, run greedily in numpy so that tests need no torch."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"


def answers_to(*requests):
    """Give the model's answer to each prompt, opening and number of tokens."""
    from support import unavailable

    try:
        from huggingface_hub import hf_hub_download

        names = ("config.json", "tokenizer.json", "model.safetensors")
        files = [hf_hub_download(NAME, name) for name in names]
    except (ImportError, OSError) as error:
        unavailable(f"{NAME} cannot be downloaded: {error}")
    # On a busy machine numpy's threads wait for each other, and only a new process can have one.
    env = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, __file__, *files]
    return json.loads(
        subprocess.check_output(command, input=json.dumps(requests).encode(), env=env)
    )


class SmallModel:
    def __init__(self, config, tokenizer, weights):
        from safetensors import deserialize
        from tokenizers import Tokenizer

        self.config = json.loads(config.read_bytes())
        tokenizer = Tokenizer.from_file(str(tokenizer))
        # From version 1 of the library, only a compiled tokenizer encodes.
        self.tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
        self.weights, tensors = {}, deserialize(weights.read_bytes())
        while tensors:
            name, tensor = tensors.pop()
            # A bfloat16 is the upper half of a float32.
            bits = np.left_shift(np.frombuffer(tensor["data"], np.uint16), 16, dtype=np.uint32)
            key = name.removeprefix("model.").removesuffix(".weight")
            self.weights[key] = bits.view(np.float32).reshape(tensor["shape"])

    def __call__(self, prompt, opening, most):
        """Answer a prompt, going on from `opening`."""
        chat = f"<|im_start|>user\n{prompt}<|im_end|>\n<|im_start|>assistant\n{opening}"
        tokens, cache, answer = list(self.tokenizer.encode(chat).ids), {}, []
        while len(answer) < most and tokens != [self.config["eos_token_id"]]:
            tokens = [self._next_token(tokens, cache)]
            answer += tokens
        return opening + self.tokenizer.decode(answer)

    def _next_token(self, tokens, cache):
        w, config = self.weights, self.config
        size = config["hidden_size"] // config["num_attention_heads"]
        start = cache[0][0].shape[-2] if cache else 0
        places = np.arange(start, start + len(tokens))
        angles = np.outer(places, config["rope_theta"] ** -(np.arange(0, size, 2) / size))
        cos, sin = np.cos(angles, dtype="f4"), np.sin(angles, dtype="f4")
        future = np.where(np.arange(places[-1] + 1) > places[:, None], -np.inf, 0).astype("f4")

        def normed(x, name):
            return x / np.sqrt((x * x).mean(-1, keepdims=True) + config["rms_norm_eps"]) * w[name]

        def heads(x):
            return x.reshape(len(x), config["num_key_value_heads"], -1, size).transpose(1, 2, 0, 3)

        def rotated(x):
            a, b = np.split(x, 2, -1)
            return np.concatenate([a * cos - b * sin, b * cos + a * sin], -1)

        x = w["embed_tokens"][tokens]
        for layer in range(config["num_hidden_layers"]):
            at = f"layers.{layer}."
            h = normed(x, at + "input_layernorm")
            q, k, v = (heads(h @ w[f"{at}self_attn.{name}_proj"].T) for name in "qkv")
            both = np.stack([rotated(k), v])
            k, v = cache[layer] = np.concatenate([cache[layer], both], -2) if start else both
            scores = rotated(q) @ k.swapaxes(-1, -2) / size**0.5 + future
            shares = np.exp(scores - scores.max(-1, keepdims=True))
            mixed = (shares @ v / shares.sum(-1, keepdims=True)).transpose(2, 0, 1, 3)
            x = x + mixed.reshape(x.shape) @ w[at + "self_attn.o_proj"].T
            h = normed(x, at + "post_attention_layernorm")
            gate, up = (h @ w[f"{at}mlp.{name}_proj"].T for name in ("gate", "up"))
            x = x + (gate * (1 + np.tanh(gate / 2)) / 2 * up) @ w[at + "mlp.down_proj"].T
        return int((w["embed_tokens"] @ normed(x[-1], "norm")).argmax())


if __name__ == "__main__":
    model = SmallModel(*map(Path, sys.argv[1:]))
    print(json.dumps([model(*request) for request in json.load(sys.stdin)]))
