"""The small learned models that ship as JSON: logistic regressions and one-layer networks."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Matrix = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Network:
    features: tuple[str, ...]
    layers: tuple[tuple[Matrix, Matrix], ...]
    """Weights and biases, with a ReLU between one layer and the next."""

    @classmethod
    def from_json(cls, text: str, features: Sequence[str]) -> Self:
        stored = json.loads(text)
        if stored["features"] != list(features):
            raise ValueError("These weights were trained on other features. Run `make weights`.")
        layers = tuple(
            (np.array(weights), np.array(biases)) for weights, biases in stored["layers"]
        )
        return cls(tuple(features), layers)

    def to_json(self) -> str:
        layers = [[part.round(4).tolist() for part in layer] for layer in self.layers]
        return json.dumps({"features": self.features, "layers": layers}) + "\n"

    def logits(self, rows: ArrayLike) -> Matrix:
        values = np.asarray(rows, dtype=np.float64).reshape(-1, len(self.features))
        for weights, biases in self.layers[:-1]:
            values = np.maximum(values @ weights + biases, 0)
        weights, biases = self.layers[-1]
        return values @ weights + biases


def sigmoid(logit: float) -> float:
    return 0.5 * (1 + math.tanh(logit / 2))


def softmax(logits: Matrix) -> Matrix:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))
