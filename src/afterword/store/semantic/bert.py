"""Run a BERT encoder from its safetensors weights, for sentence models that come without an ONNX export."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

_TYPES = {"F32": np.float32, "F16": np.float16}


class Bert:
    def __init__(self, weights: Path) -> None:
        config = json.loads(weights.with_name("config.json").read_text(encoding="utf-8"))
        if (config.get("model_type"), config.get("hidden_act")) != ("bert", "gelu"):
            raise ValueError("only a BERT model can run without an ONNX export")
        self._layers: int = config["num_hidden_layers"]
        self._heads: int = config["num_attention_heads"]
        self._epsilon: float = config["layer_norm_eps"]
        self._weights = _read_tensors(weights)

    def __call__(self, ids: NDArray[np.int64]) -> Floats:
        """The last layer's state for each token, in a batch of texts of one length."""
        state = (
            self._weights["embeddings.word_embeddings.weight"][ids]
            + self._weights["embeddings.position_embeddings.weight"][: ids.shape[1]]
            + self._weights["embeddings.token_type_embeddings.weight"][0]
        )
        state = self._normalize(state, "embeddings")
        for layer in (f"encoder.layer.{number}" for number in range(self._layers)):
            attended = self._dense(self._attend(state, layer), f"{layer}.attention.output.dense")
            state = self._normalize(state + attended, f"{layer}.attention.output")
            inner = _gelu(self._dense(state, f"{layer}.intermediate.dense"))
            state = self._normalize(state + self._dense(inner, f"{layer}.output.dense"), f"{layer}.output")
        return state

    def _attend(self, state: Floats, layer: str) -> Floats:
        by_head = (*state.shape[:2], self._heads, -1)
        query, key, value = (
            self._dense(state, f"{layer}.attention.self.{part}").reshape(by_head).swapaxes(1, 2)
            for part in ("query", "key", "value")
        )
        scores = query @ key.swapaxes(2, 3) / query.shape[-1] ** 0.5
        shares = np.exp(scores - scores.max(axis=-1, keepdims=True))
        mixed: Floats = (shares / shares.sum(axis=-1, keepdims=True)) @ value
        return mixed.swapaxes(1, 2).reshape(state.shape)

    def _dense(self, state: Floats, name: str) -> Floats:
        flat = state.reshape(-1, state.shape[-1]) @ self._weights[f"{name}.weight"].T
        return (flat + self._weights[f"{name}.bias"]).reshape(*state.shape[:-1], -1)

    def _normalize(self, state: Floats, name: str) -> Floats:
        centred = state - state.mean(axis=-1, keepdims=True)
        scaled: Floats = centred / np.sqrt(state.var(axis=-1, keepdims=True) + self._epsilon)
        return scaled * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"]


def _gelu(x: Floats) -> Floats:
    """The usual tanh approximation: numpy has no error function."""
    gate: Floats = np.tanh(0.7978845608 * (x + 0.044715 * x * x * x))
    return 0.5 * x * (1 + gate)


def _read_tensors(path: Path) -> dict[str, Floats]:
    """Map a safetensors file: the header's length, a JSON header, then the data."""
    raw = np.asarray(np.memmap(path, mode="r"))
    data_start = 8 + int.from_bytes(raw[:8].tobytes(), "little")
    header: dict[str, Any] = json.loads(raw[8:data_start].tobytes())
    return {
        name.removeprefix("bert."): np.require(
            raw[data_start:][slice(*entry["data_offsets"])].view(_TYPES[entry["dtype"]]), np.float32, "A"
        ).reshape(entry["shape"])
        for name, entry in header.items()
        if entry.get("dtype") in _TYPES
    }
