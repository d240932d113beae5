"""Splits examples so that each is scored by a fit that didn't see it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from core.errors import InvalidInput
from core.records.documents import digest
from eval.harness.records import Record

FOLDS = 5
FEWEST_QUESTIONS = 30


def stratified_folds(
    classes: Sequence[str], count: int, groups: Sequence[str] | None = None
) -> NDArray[np.int64]:
    """Each example's fold. Classes are spread evenly, and a group's examples stay together."""
    keys: Sequence[str | int] = groups or range(len(classes))
    ordered = sorted(set(zip(classes, keys, strict=True)))
    fold = {key: place % count for place, (_, key) in enumerate(ordered)}
    return np.array([fold[key] for key in keys])


def folds_of(records: Sequence[Record], kind: str) -> NDArray[np.int64]:
    """Each question's fold, by its type. A repeated question stays together."""
    types = [record.type for record in records]
    questions = [digest(record.question.casefold()) for record in records]
    if (distinct := len({*zip(types, questions, strict=True)})) < FEWEST_QUESTIONS:
        raise InvalidInput(
            f"These records hold {distinct} {kind}, and at least {FEWEST_QUESTIONS} are "
            "needed. With fewer, one question is worth over three points, so the result would "
            "be mostly noise. Add questions, or raise `--limit`."
        )
    return stratified_folds(types, FOLDS, questions)
