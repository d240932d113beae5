"""Splits questions so that each is scored by a fit that didn't see it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from core.errors import InvalidInput
from core.records.documents import digest
from eval.harness.records import Record

FOLDS = 5
FEWEST_QUESTIONS = 30


def folds_of(records: Sequence[Record], kind: str) -> NDArray[np.int64]:
    """Each question's fold. Types are spread evenly, and a repeated question stays together."""
    distinct = sorted({(record.type, digest(record.question.casefold())) for record in records})
    if len(distinct) < FEWEST_QUESTIONS:
        raise InvalidInput(
            f"These records hold {len(distinct)} {kind}, and at least {FEWEST_QUESTIONS} are "
            "needed. With fewer, one question is worth over three points, so the result would "
            "follow chance. Add questions, or raise `--limit`."
        )
    fold = {question: place % FOLDS for place, (_, question) in enumerate(distinct)}
    return np.array([fold[digest(record.question.casefold())] for record in records])
