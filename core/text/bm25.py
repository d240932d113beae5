"""BM25 in two halves: a passage's half is stored, and the corpus's half goes in the query.

Nothing stored depends on other documents, so a write never changes an older passage's vector.
"""

import math
from collections.abc import Iterable, Mapping

_K1, _B = 0.9, 0.4
_TYPICAL_LENGTH = 70  # terms; stands in for the corpus mean, which would change with every write
MAX_TERM_WEIGHT = _K1 + 1


def term_weights(counts: Mapping[str, int], only: Iterable[str] | None = None) -> dict[str, float]:
    damping = _K1 * (1 - _B + _B * sum(counts.values()) / _TYPICAL_LENGTH)
    return {
        term: count * (_K1 + 1) / (count + damping)
        for term in (counts if only is None else only)
        if (count := counts.get(term))
    }


def idf(frequency: int, passages: int) -> float:
    return math.log(1 + (max(passages - frequency, 0) + 0.5) / (frequency + 0.5))
