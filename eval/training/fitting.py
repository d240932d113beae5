"""Labelled rows of numbers, and the networks fitted to them."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

from core.models.network import Matrix, Network

_ENSEMBLE = 3

Layer = tuple[Matrix, Matrix]


class TrainingRow(NamedTuple):
    features: Sequence[float]
    label: int
    weight: float = 1.0


@dataclass(frozen=True, eq=False)
class Rows:
    names: tuple[str, ...]
    table: Matrix
    """Columns: the label, the weight, then the features."""

    @classmethod
    def of(cls, names: Sequence[str], rows: Sequence[TrainingRow]) -> Self:
        table = np.array([(row.label, row.weight, *row.features) for row in rows], dtype=float)
        return cls(tuple(names), table.reshape(-1, len(names) + 2))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        if len({part.names for part in parts}) != 1:
            raise ValueError("These rows have different features. Collect them all again.")
        return cls(parts[0].names, np.concatenate([part.table for part in parts]))

    @classmethod
    def load(cls, path: Path) -> Self:
        header, *lines = path.read_text().splitlines()
        return cls(tuple(header.split(",")[2:]), np.loadtxt(lines, delimiter=",", ndmin=2))

    def leading(self, features: int) -> Self:
        return type(self)(self.names[:features], self.table[:, : features + 2])

    def save(self, path: Path) -> None:
        header = ",".join(("label", "weight", *self.names))
        np.savetxt(path, self.table.round(3), fmt="%g", delimiter=",", header=header, comments="")

    @property
    def labels(self) -> Matrix:
        return self.table[:, 0]

    @property
    def weights(self) -> Matrix:
        return np.asarray(self.table[:, 1] / self.table[:, 1].mean())

    @property
    def features(self) -> Matrix:
        return self.table[:, 2:]


def fit_logistic(rows: Rows, strength: float = 0.3) -> Network:
    scaler = StandardScaler().fit(rows.features)
    model = LogisticRegression(C=strength, max_iter=1000)
    model.fit(scaler.transform(rows.features), rows.labels, sample_weight=rows.weights)
    return Network(rows.names, (_unscaled(scaler, model.coef_.T, model.intercept_),))


def fit_network(rows: Rows, hidden: int = 16, penalty: float = 0.02, epochs: int = 30) -> Network:
    scaler = StandardScaler().fit(rows.features)
    model = MLPClassifier((hidden,), alpha=penalty, max_iter=epochs, learning_rate_init=0.002)
    scaled = scaler.transform(rows.features)
    inward, outward = fit_ensemble(model, _ENSEMBLE, scaled, rows.labels, rows.weights)
    return Network(rows.names, (_unscaled(scaler, *inward), outward))


def fit_ensemble(
    model: MLPClassifier, count: int, features: Any, labels: ArrayLike, weights: ArrayLike
) -> tuple[Layer, Layer]:
    """Several small networks from different seeds, side by side, with their logits averaged."""
    members = [clone(model).set_params(random_state=seed) for seed in range(count)]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # stopping early is intended
        for member in members:
            member.fit(features, labels, sample_weight=weights)
    inward = np.hstack([member.coefs_[0] for member in members])
    biases = np.hstack([member.intercepts_[0] for member in members])
    outward = np.vstack([member.coefs_[1] for member in members]) / count
    return (inward, biases), (outward, np.mean([each.intercepts_[1] for each in members], axis=0))


def _unscaled(scaler: StandardScaler, weights: Matrix, biases: Matrix) -> Layer:
    """Folds the scaling into the layer, so that it takes raw features."""
    raw = weights / scaler.scale_[:, None]
    return raw, biases - scaler.mean_ @ raw
