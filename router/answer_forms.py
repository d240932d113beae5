"""What form of answer a question expects, and whether an answer has it."""

import re
from typing import Literal

Form = Literal["yes_no", "choice", "number", "time", "name", "explanation", "any"]

# "Who" and "when" ask at the start of a clause. Elsewhere they only describe.
_CLAUSE = r"(?:^|[.,:;?!—-]\s+|\b(?:and|so|me|know|out|check|confirm)\s+)"
_EXPECTED: dict[Form, str] = {
    "choice": r"\b(?:or|vs|versus)\b(?! (?:more|less|so|not)\b)",
    "number": r"\bhow (?:many|much|old|big|large|far|high|tall|heavy|fast|long|often|soon|quickly)"
    r"|\bwhat (?:percent|number|amount|price|size|age)",
    "time": rf"{_CLAUSE}(?:\w+ )?when\b(?! (?:the|a|i|we)\b)"
    r"|\b(?:what|which) (?:date|day|time|year|month)",
    "name": rf"{_CLAUSE}who\b|\bwhom\b|\b(?:which|what) (?:person|company|city|country|town)"
    r"|\b(?:full name|by name|name (?:of )?the person)",
    "explanation": r"\bwhy\b|\bhow (?:do|does|did|should|can|is|are|was|to)\b|\bexplain\b"
    r"|\bwhat (?:happens|happened|caused|should|must|went wrong)",
    "yes_no": r"(?:^|[.?!]\s+)(?:is|are|was|were|do|does|did|has|have|can)\b(?! (?:you|anyone)\b)",
}
_COMPARISON = re.compile(
    r"\b(?:or|vs|versus|both|same|than|common|compar\w+|differ\w*|either|between)\b"
    r"|还是|相比|比较|对比|更|一样|相同|都|区别"
)
_NUMBER = re.compile(
    r"\d|\b(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen|\w+ty|hundred"
    r"|thousand|million|half|once|twice|none|every|\w+ly|hour|day|week|month|year)\b"
)
_TIME = re.compile(
    r"\d|\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|spring|summer|autumn|winter|noon"
    r"|midnight|morning|evening|after|before|when|every)|day|week|month"
)


def expected_form(question: str) -> Form:
    lowered = question.lower()
    return next((form for form, pattern in _EXPECTED.items() if re.search(pattern, lowered)), "any")


def compares(question: str) -> bool:
    """The sides of a comparison are the only evidence that needs no link between its parts."""
    return bool(_COMPARISON.search(question.lower()))


def is_yes_or_no(answer: str) -> bool:
    return bool(re.match(r"(?:yes|no)(?:$|[.,!;—])", answer.lower()))


def form_agreement(expected: Form, answer: str) -> int:
    """1 if the answer has the expected form, -1 if it plainly hasn't, 0 if there is no telling."""
    lowered = answer.lower()
    if expected == "yes_no" or is_yes_or_no(answer):
        return 1 if expected == "yes_no" and is_yes_or_no(answer) else -1
    if expected in ("number", "time"):
        return 1 if (_NUMBER if expected == "number" else _TIME).search(lowered) else -1
    if expected == "name":
        if re.search(r"[A-Z][^\W\d]+ [A-Z]|^[A-Z][^\W\d]+$", answer):
            return 1
        return -1 if re.search(r"\d", answer) else 0
    return 0
