"""Platt scaling, from the built-in model's raw probability of yes to one that held in practice."""

import math

from core.models.llm import BUILTIN
from core.models.network import sigmoid

# Slope and intercept on the logit, fitted on the development half of guidebook.
_SCALING = {
    "states_answer": (0.7, 0.9),
    "states_part": (0.7, 0.0),
    "gives_rule": (0.7, 0.3),
    "supports": (0.6, -0.4),
}
_LEAST = 1e-6


def calibrated(model: str, check: str, probability: float) -> float:
    """Another model's probability is taken as it comes."""
    if model != BUILTIN or check not in _SCALING:
        return probability
    slope, intercept = _SCALING[check]
    logit = math.log(max(probability, _LEAST) / max(1 - probability, _LEAST))
    return sigmoid(slope * logit + intercept)
