"""The metrics. Answers are compared as folded words, without articles or punctuation."""

import re
from collections import Counter
from collections.abc import Sequence

from core.text.terms import words
from eval.suites import Case
from router.response import Source

_ARTICLES = frozenset({"a", "an", "the"})
_DECIMAL_POINT = re.compile(r"(?<=\d)\.(?=\d)")  # "3.5 days" doesn't contain "5 days"


def tokens(text: str) -> list[str]:
    found = words(_DECIMAL_POINT.sub("point", text))
    return [word for word in found[:-1] if word not in _ARTICLES] + found[-1:]  # "band A"


def contains(answer: str, accepted: str) -> float:
    wanted = " ".join(tokens(accepted))
    return float(bool(wanted) and f" {wanted} " in f" {' '.join(tokens(answer))} ")


def exact_match(answer: str, accepted: str) -> float:
    return float(tokens(answer) == tokens(accepted))


def f1(answer: str, accepted: str) -> float:
    ours, theirs = tokens(answer), tokens(accepted)
    return _harmonic((Counter(ours) & Counter(theirs)).total(), ours, theirs)


def rouge_l(answer: str, reference: str) -> float:
    ours, theirs = words(answer), words(reference)
    above = [0] * (len(theirs) + 1)
    for word in ours:
        row = [0]
        for place, other in enumerate(theirs):
            row.append(above[place] + 1 if word == other else max(above[place + 1], row[-1]))
        above = row
    return _harmonic(above[-1], ours, theirs)


def holds_quote(text: str, quote: str) -> bool:
    return " ".join(quote.split()) in " ".join(text.split())


def recall(case: Case, sources: Sequence[Source], k: int) -> float | None:
    best = sorted(sources, key=lambda source: -source.score)[:k]
    if case.quotes:
        found = [any(holds_quote(source.text, quote) for source in best) for quote in case.quotes]
    else:
        found = [any(s.document_id == id_ for s in best) for id_ in set(case.supporting or ())]
    return sum(found) / len(found) if found else None


def _harmonic(shared: int, ours: list[str], theirs: list[str]) -> float:
    return 2 * shared / (len(ours) + len(theirs)) if shared else 0.0
