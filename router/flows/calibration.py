"""Turns a model's own probabilities for a decision into ones that held on labelled cases."""

from collections.abc import Mapping
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, model_validator

from core.models.llm import BUILTIN, BUILTIN_MODEL
from core.models.network import Matrix, softmax
from core.records.documents import digest
from core.records.passages import Vector
from router.flows.format import DecideStep

_LEAST = 1e-4


class Purpose(BaseModel, frozen=True):
    """What a calibration was fitted for, and holds for."""

    step: str
    """A digest of the step's options and instructions."""
    model: str
    encoder: str

    @classmethod
    def of(cls, step: DecideStep, model: str, encoder: str) -> Self:
        wording = digest([*step.options.items()], step.instructions)[:16]
        model = BUILTIN_MODEL if model == BUILTIN else model  # the name may outlive the model
        return cls(step=wording, model=model, encoder=encoder)


class Calibration(BaseModel, frozen=True):
    """A logit for each option, from the model's probability and the case's likeness to others."""

    format: Literal[1] = 1
    purpose: Purpose
    cases: int
    model_weight: float
    likeness_weight: float
    biases: list[float]
    centroids: list[list[float]]
    """The mean vector of each option's labelled cases."""

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        if len(self.biases) != len(self.centroids) or len({*map(len, self.centroids)}) != 1:
            raise ValueError("needs one bias and one centroid for each option")
        return self

    def apply(self, own: Mapping[str, float], case: Vector) -> dict[str, float]:
        columns = features(np.array([*own.values()]), case, np.array(self.centroids))
        logits = columns @ [self.model_weight, self.likeness_weight] + self.biases
        return dict(zip(own, softmax(logits).tolist(), strict=True))


def features(own: Matrix, case: Vector, centroids: Matrix) -> Matrix:
    """A row for each option."""
    lengths = np.maximum(np.linalg.norm(centroids, axis=1), _LEAST)
    return np.stack([np.log(np.maximum(own, _LEAST)), centroids @ case / lengths], axis=1)
