"""Yes-or-no questions for a remote model, which states its confidence.

Many providers give no token probabilities, and not all take a JSON schema, so this is plain text.
"""

import re
from collections.abc import Sequence

_FORM = (
    "Answer each of these {count} checks on one line, and write nothing else. Give its number, a "
    "few words of reasoning, Yes or No, and your confidence from 50 to 100, like this:\n"
    "1. The source gives 30 days, not 60. No 95"
)
_VERDICT = re.compile(
    r"\b(yes|no)\b\W*(?:confidence\W*)?(?:(\d{1,3}(?:\.\d+)?)\W*)?$", re.IGNORECASE
)
_UNSTATED, _LEAST, _SUREST = 90, 0.51, 0.99


def with_questions(content: str, questions: Sequence[str]) -> str:
    checks = (f"Check {number}:\n{question}" for number, question in enumerate(questions, 1))
    return "\n\n".join([content, *checks, _FORM.format(count=len(questions))]).strip()


def probabilities_in(reply: str) -> tuple[float, ...]:
    """Of yes, for each line that ends in a verdict."""
    return tuple(
        _of_yes(*found.groups()) for found in map(_VERDICT.search, reply.splitlines()) if found
    )


def _of_yes(verdict: str, stated: str | None) -> float:
    confidence = float(stated or _UNSTATED)
    sure = min(max(confidence / 100 if confidence > 1 else confidence, _LEAST), _SUREST)
    return round(sure if verdict.lower() == "yes" else 1 - sure, 4)
