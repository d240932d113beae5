"""A collection's own router: a correction to the shipped one, learned from its users' questions.

It reads only the question and the shipped probabilities, so a stored one outlives any change to
the shipped router's features.
"""

from collections.abc import Mapping
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, field_serializer, model_validator

from core.models.network import Matrix, softmax
from router.classify.ladder import CLASSES
from router.classify.wording import patterns

_LEAST_PROBABILITY = 0.01  # so that evidence can overturn the shipped router however sure it is


class OwnRouter(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    format: Literal[1] = 1
    routes: list[str]
    """Those that it had examples of. The others keep their shipped probability."""
    vocabulary: frozenset[str]
    weights: dict[str, list[float]]
    """For each pattern, what it adds to each route's logit."""

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        if not self.routes or not set(self.routes) <= set(CLASSES):
            raise ValueError(f"routes must be among {', '.join(CLASSES)}")
        if any(len(row) != len(self.routes) for row in self.weights.values()):
            raise ValueError("each pattern needs a weight for each route")
        return self

    @field_serializer("vocabulary")
    def _in_order(self, vocabulary: frozenset[str]) -> list[str]:
        return sorted(vocabulary)

    def adjust(self, question: str, shipped: Mapping[str, float]) -> dict[str, float]:
        found = sorted(patterns(question, self.vocabulary) & self.weights.keys())
        logits = prior_logits(shipped, self.routes) + np.sum([self.weights[p] for p in found], 0)
        probabilities = softmax(logits) * sum(shipped[route] for route in self.routes)
        return dict(shipped) | dict(zip(self.routes, probabilities.round(4).tolist(), strict=True))


def prior_logits(shipped: Mapping[str, float], routes: list[str]) -> Matrix:
    return np.log([max(shipped[route], _LEAST_PROBABILITY) for route in routes])
