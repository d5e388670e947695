"""Runs a BERT encoder from its publisher's weights, for a model that comes without an ONNX file."""

from pathlib import Path

import numpy as np
from safetensors import safe_open
from threadpoolctl import threadpool_limits

HEAD_SIZE = 32
WORDS = "embeddings.word_embeddings.weight"


class Bert:
    def __init__(self, path: Path) -> None:
        # On a busy computer, threads that wait for each other make these small products far slower.
        threadpool_limits(1, "blas")
        file = safe_open(path, "numpy")
        # The vocabulary is most of the file, so its rows are read as they are needed.
        self._words = file.get_slice(WORDS)
        self._weights = {name: file.get_tensor(name) for name in file.keys() if name != WORDS}  # noqa: SIM118
        self._layers = sum(name.endswith("intermediate.dense.bias") for name in self._weights)

    def __call__(self, ids: np.ndarray) -> np.ndarray:
        """A vector for each token of texts that are equally long."""
        states = np.array([[self._words[int(number)] for number in row] for row in ids])
        states += self._weights["embeddings.position_embeddings.weight"][: ids.shape[1]]
        states += self._weights["embeddings.token_type_embeddings.weight"][0]
        states = self._normalise(states, "embeddings")
        for number in range(self._layers):
            layer = f"encoder.layer.{number}"
            attended = self._project(self._attend(states, layer), f"{layer}.attention.output.dense")
            states = self._normalise(states + attended, f"{layer}.attention.output")
            wide = self._project(states, f"{layer}.intermediate.dense")
            wide *= 0.5 + 0.5 * np.tanh(0.7978846 * wide * (1 + 0.044715 * wide * wide))  # GELU
            states = self._normalise(states + self._project(wide, f"{layer}.output.dense"), f"{layer}.output")
        return states

    def _attend(self, states: np.ndarray, layer: str) -> np.ndarray:
        query, key, value = (
            self._project(states, f"{layer}.attention.self.{part}")
            .reshape(*states.shape[:2], -1, HEAD_SIZE)
            .swapaxes(1, 2)
            for part in ("query", "key", "value")
        )
        scores = query @ key.swapaxes(2, 3) / HEAD_SIZE**0.5
        weights = np.exp(scores - scores.max(-1, keepdims=True))
        return (weights / weights.sum(-1, keepdims=True) @ value).swapaxes(1, 2).reshape(states.shape)

    def _project(self, states: np.ndarray, name: str) -> np.ndarray:
        rows = states.reshape(-1, states.shape[-1]) @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]
        return rows.reshape(*states.shape[:2], -1)

    def _normalise(self, states: np.ndarray, name: str) -> np.ndarray:
        states = (states - states.mean(-1, keepdims=True)) / np.sqrt(states.var(-1, keepdims=True) + 1e-12)
        return states * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"]
