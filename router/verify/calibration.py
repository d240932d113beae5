"""Platt scaling, from the built-in model's raw probability of yes to one that held in practice."""

import math
from collections.abc import Sequence

from core.models.llm import BUILTIN
from core.models.network import sigmoid

# Slope and intercept on the logit, chosen on the development halves of guidebook and RAGTruth.
_SCALING = {
    "states_answer": (0.45, 0.55),
    "states_part": (0.45, 0.0),
    "gives_rule": (0.45, 1.8),
    "admits_gap": (1.0, -1.5),
    "asks_summary": (1.0, 0.3),
    "supports": (0.37, 0.85),
    "supports_verdict": (0.37, 0.15),
}
_LEAST = 1e-6


def calibrated(model: str, checks: Sequence[str], probabilities: Sequence[float]) -> list[float]:
    """Another model's probabilities are taken as they come."""
    scaled, claims = list(probabilities), sum(check.startswith("supports") for check in checks)
    for place, (check, probability) in enumerate(zip(checks, probabilities, strict=True)):
        if model == BUILTIN and check in _SCALING:
            slope, intercept = _SCALING[check]
            logit = math.log(max(probability, _LEAST) / max(1 - probability, _LEAST))
            # The more claims an answer has, the less likely any one of them is to be its fault.
            prior = math.log(claims) / 5 if check == "supports" else 0
            scaled[place] = sigmoid(slope * logit + intercept + prior)
    return scaled
