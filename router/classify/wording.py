"""What a question's wording says about its route, with names and topics masked out."""

import json
import re
from collections.abc import Container, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
import rjieba

from core.models.network import Matrix
from core.text.terms import HAN, HAN_RUN, fold

_TOKEN = re.compile(rf"[{HAN}]+|['’]s\b|[^\W{HAN}]+")
_MASK = "_"


def tokens(question: str) -> list[str]:
    return [
        word
        for run in _TOKEN.findall(fold(question))
        for word in (rjieba.cut(run) if HAN_RUN.match(run) else [run.replace("’", "'")])
    ]


def patterns(question: str, vocabulary: Container[str]) -> set[str]:
    """Words, pairs and triples. A run of rare words is one mask, so no topic can be learned."""
    masked = ["^"]
    for token in tokens(question):
        if (word := token if token in vocabulary else _MASK) != _MASK or masked[-1] != _MASK:
            masked.append(word)
    masked.append("$")
    triples = zip(masked, masked[1:], masked[2:], strict=False)
    repeats = (f"{word} x{min(masked.count(word), 3)}" for word in masked if masked.count(word) > 1)
    return {*masked, *map(" ".join, (*pairwise(masked), *triples)), *repeats}


@dataclass(frozen=True)
class WordingModel:
    vocabulary: frozenset[str]
    weights: Mapping[str, list[float]]
    """For each pattern, a weight for each route. `^` is in every question, and holds the bias."""

    @classmethod
    def from_json(cls, text: str) -> Self:
        stored = json.loads(text)
        return cls(frozenset(stored["vocabulary"]), stored["weights"])

    def to_json(self) -> str:
        stored = {"vocabulary": sorted(self.vocabulary), "weights": self.weights}
        return json.dumps(stored, ensure_ascii=False, separators=(",", ":")) + "\n"

    def logits(self, question: str) -> Matrix:
        found = sorted(patterns(question, self.vocabulary) & self.weights.keys())
        return np.asarray(np.sum([self.weights[pattern] for pattern in found], axis=0))
