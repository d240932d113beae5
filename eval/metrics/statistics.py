"""How far a figure can be trusted, and how well a probability can."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

_RESAMPLES = 2000
_BINS = 10


class Interval(BaseModel):
    """A mean, with the range that holds 95% of its bootstrap resamples' means."""

    mean: float
    low: float
    high: float

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0


class Bin(NamedTuple):
    predicted: float
    observed: float
    n: int


def interval(values: Sequence[float]) -> Interval:
    """Seeded. Give it each question's difference, and it is a paired interval."""
    distinct, counts = np.unique(values, return_counts=True)
    draws = np.random.default_rng(0).multinomial(len(values), counts / len(values), _RESAMPLES)
    low, high = np.percentile(draws @ distinct / len(values), (2.5, 97.5))
    return Interval(mean=rounded(np.mean(values)), low=rounded(low), high=rounded(high))


def reliability(probabilities: Sequence[float], outcomes: Sequence[float]) -> list[Bin]:
    """Ten bins of equal width, less the empty ones."""
    predicted, observed = np.asarray(probabilities), np.asarray(outcomes)
    places = np.minimum((predicted * _BINS).astype(int), _BINS - 1)
    return [
        Bin(rounded(predicted[inside].mean()), rounded(observed[inside].mean()), int(inside.sum()))
        for inside in (places == place for place in np.unique(places))
    ]


def calibration_error(bins: Sequence[Bin]) -> float | None:
    """The expected calibration error."""
    gaps = [abs(each.predicted - each.observed) for each in bins]
    return rounded(np.average(gaps, weights=[each.n for each in bins])) if bins else None


def auroc(scores: Sequence[float], labels: Sequence[bool]) -> float | None:
    """The probability that a right answer outscores a wrong one. A tie counts half."""
    values, is_right = np.asarray(scores), np.asarray(labels, dtype=bool)
    right, wrong = values[is_right], np.sort(values[~is_right])
    if not (len(right) and len(wrong)):
        return None
    beaten = np.searchsorted(wrong, right, "left") + np.searchsorted(wrong, right, "right")
    return rounded(beaten.mean() / 2 / len(wrong))


def rounded(value: float | np.floating) -> float:
    return float(f"{value:.6g}")
