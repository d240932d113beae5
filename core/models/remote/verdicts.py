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
_CONFIDENCE = r"\W*(?:confidence\W*)?(\d{1,3}(?:\.\d+)?)?"
_AT_THE_END = re.compile(rf"\b(yes|no)\b{_CONFIDENCE}\W*$", re.IGNORECASE)
_AT_THE_START = re.compile(rf"\W*(?:check\W*)?\d+\W+(yes|no)(?= ?[^\w ]| \d){_CONFIDENCE}", re.I)
_UNSTATED, _LEAST, _SUREST = 90, 0.55, 0.99


def with_questions(content: str, questions: Sequence[str]) -> str:
    checks = (f"Check {number}:\n{question}" for number, question in enumerate(questions, 1))
    return "\n\n".join([content, *checks, _FORM.format(count=len(questions))]).strip()


def probabilities_in(reply: str) -> tuple[float, ...]:
    """Of yes, for each line that has a verdict. Some models put it before their reasoning."""
    verdicts = (
        _AT_THE_END.search(line) or _AT_THE_START.match(line) for line in reply.splitlines()
    )
    return tuple(_of_yes(*found.groups()) for found in verdicts if found)


def _of_yes(verdict: str, stated: str | None) -> float:
    confidence = float(stated or _UNSTATED)
    sure = min(max(confidence / 100 if confidence > 1 else confidence, _LEAST), _SUREST)
    return round(sure if verdict.lower() == "yes" else 1 - sure, 4)
