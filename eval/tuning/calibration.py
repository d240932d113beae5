"""Fits a `decide` step's calibration to labelled cases, and says how well it holds on others."""

from collections import Counter
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, Field
from scipy.optimize import minimize

from core.errors import InvalidInput
from core.models.network import Matrix, softmax
from core.records.passages import Vector
from eval.tuning.folds import stratified_folds
from router.flows.calibration import Calibration, Purpose, features

FEWEST_CASES = 4  # of each option
_FOLDS = 10
_THRESHOLDS = (0.5, 0.6, 0.7, 0.8, 0.9)
# Prior standard deviations, set by each term's scale: log probabilities span units, cosines tenths.
_SPREAD_OF_MODEL, _SPREAD_OF_LIKENESS, _SPREAD_OF_BIAS = 1.0, 10.0, 1.0


class Observation(NamedTuple):
    own: dict[str, float]
    """The model's probabilities."""
    case: Vector
    label: str


class Scores(BaseModel):
    accuracy: float
    confidence: float
    brier: float


class ReviewThreshold(BaseModel):
    confidence: float
    share: float
    """Of the cases, those that reach it."""
    accuracy: float | None


class Fit(BaseModel, serialize_by_alias=True):
    cases: int
    before: Scores
    after: Scores
    """By cross-validation."""
    thresholds: list[ReviewThreshold] = Field(serialization_alias="bars")  # as `--json` has it


def calibrated(seen: Sequence[Observation], purpose: Purpose) -> tuple[Calibration, Fit]:
    options, counts = list(seen[0].own), Counter(each.label for each in seen)
    if scarce := [option for option in options if counts[option] < FEWEST_CASES]:
        raise InvalidInput(
            f"Only {counts[scarce[0]]} cases labelled {scarce[0]!r} reach this step. "
            f"Each option needs at least {FEWEST_CASES}, and twenty is better."
        )
    folds = stratified_folds([each.label for each in seen], _FOLDS)
    held_out = np.zeros((len(seen), len(options)))
    for fold in np.unique(folds):
        fitted = _fit([*compress(seen, folds != fold)], purpose)
        for n in np.flatnonzero(folds == fold).tolist():
            held_out[n] = [*fitted.apply(seen[n].own, seen[n].case).values()]
    labels = np.array([options.index(each.label) for each in seen])
    own = np.array([[*each.own.values()] for each in seen])
    thresholds = [_threshold(confidence, held_out, labels) for confidence in _THRESHOLDS]
    fit = Fit(
        cases=len(seen),
        before=_scores(own, labels),
        after=_scores(held_out, labels),
        thresholds=thresholds,
    )
    return _fit(seen, purpose), fit


def _fit(seen: Sequence[Observation], purpose: Purpose) -> Calibration:
    """A conditional logit. Each case is compared with centroids that leave it out."""
    options = list(seen[0].own)
    is_label = np.array([[each.label == option for option in options] for each in seen], float)
    cases = np.array([each.case for each in seen])
    sums = is_label.T @ cases
    columns = np.array(
        [
            features(np.array([*each.own.values()]), each.case, sums - np.outer(row, each.case))
            for each, row in zip(seen, is_label, strict=True)
        ]
    )
    spreads = np.array([_SPREAD_OF_MODEL, _SPREAD_OF_LIKENESS, *[_SPREAD_OF_BIAS] * len(options)])

    def loss(scaled: Matrix) -> float:
        weights = scaled * spreads
        probabilities = (softmax(columns @ weights[:2] + weights[2:]) * is_label).sum(axis=1)
        return float(-np.log(probabilities + 1e-12).sum() + scaled @ scaled / 2)

    weights = (minimize(loss, np.zeros(len(spreads))).x * spreads).round(4).tolist()
    centroids = (sums / is_label.sum(axis=0)[:, None]).round(4).tolist()
    return Calibration(
        purpose=purpose,
        cases=len(seen),
        model_weight=weights[0],
        likeness_weight=weights[1],
        biases=weights[2:],
        centroids=centroids,
    )


def _scores(probabilities: Matrix, labels: Matrix) -> Scores:
    truth = np.eye(probabilities.shape[1])[labels.astype(int)]
    return Scores(
        accuracy=(probabilities.argmax(axis=1) == labels).mean(),
        confidence=probabilities.max(axis=1).mean(),
        brier=((probabilities - truth) ** 2).sum(axis=1).mean(),
    )


def _threshold(confidence: float, probabilities: Matrix, labels: Matrix) -> ReviewThreshold:
    right = (probabilities.argmax(axis=1) == labels)[probabilities.max(axis=1) >= confidence]
    accuracy = right.mean() if right.size else None
    return ReviewThreshold(confidence=confidence, share=right.size / len(labels), accuracy=accuracy)
