"""Whether a question compares things: a feature of the path scorers."""

import re

_COMPARISON = re.compile(
    r"\b(?:or|vs|versus|both|same|than|common|compar\w+|differ\w*|either|between)\b"
    r"|还是|相比|比较|对比|更|一样|相同|都|区别"
)


def compares(question: str) -> bool:
    """The sides of a comparison are the only evidence that needs no link between its parts."""
    return bool(_COMPARISON.search(question.lower()))
