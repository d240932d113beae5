"""Puts any encoder's cosines on the default encoder's scale, which weights and thresholds assume.

Unrelated texts have a cosine near 0 with one encoder, and near 0.7 with another.
"""

import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from core.records.passages import Vector

# The default encoder's, on `similarity.toml`. A test measures them again.
UNRELATED, RELATED = 0.03, 0.535
_LEAST_GAP = 0.05

Cosines = TypeVar("Cosines", float, NDArray[np.float32])


@dataclass(frozen=True)
class CosineScale:
    """The mean cosines of questions with unrelated passages, and with those that answer them."""

    unrelated: float = UNRELATED
    related: float = RELATED

    @classmethod
    def measured(
        cls,
        encode_questions: Callable[[Sequence[str]], list[Vector]],
        encode_passages: Callable[[Sequence[str]], list[Vector]],
    ) -> Self:
        pairs = tomllib.loads((files(__package__) / "similarity.toml").read_text("utf-8"))
        cosines = np.inner(encode_questions([*pairs]), encode_passages([*pairs.values()]))
        unrelated = float(cosines[~np.eye(len(pairs), dtype=bool)].mean())
        return cls(unrelated, max(float(cosines.diagonal().mean()), unrelated + _LEAST_GAP))

    def of_passages(self, cosines: NDArray[np.float64]) -> NDArray[np.float64]:
        """With a question."""
        slope = (RELATED - UNRELATED) / (self.related - self.unrelated)
        return np.minimum(cosines * slope + (UNRELATED - slope * self.unrelated), 1)

    def of_like_texts(self, cosines: Cosines) -> Cosines:
        """Of two questions or two passages, where 1 means the same text."""
        slope = (1 - UNRELATED) / (1 - self.unrelated)
        return cosines * slope + (UNRELATED - slope * self.unrelated)
