"""BM25 in two halves: a passage's half is stored, and the corpus's half goes in the query.

Nothing stored depends on other documents, so a write never changes an older passage's vector.
"""

import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

_K1, _B = 0.9, 0.4
_TYPICAL_LENGTH = 70  # terms; stands in for the corpus mean, which would change with every write
MAX_TERM_WEIGHT = _K1 + 1


def term_weights(counts: Mapping[str, int]) -> dict[str, float]:
    own = np.fromiter(counts.values(), dtype=float)
    return dict(zip(counts, weight(own, own.sum()).tolist(), strict=True))


def weight(counts: NDArray[np.float64], lengths: NDArray[np.float64]) -> NDArray[np.float64]:
    """Of terms that occur so often, in passages of those lengths."""
    return counts * (_K1 + 1) / (counts + _K1 * (1 - _B + _B * lengths / _TYPICAL_LENGTH))


def idf(frequency: int, passages: int) -> float:
    return math.log(1 + (max(passages - frequency, 0) + 0.5) / (frequency + 0.5))
