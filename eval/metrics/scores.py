"""The metrics of one answer, and of the passages retrieved for it."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from core.text.citations import without_marks
from core.text.terms import HAN, HAN_RUN, words
from eval.suites.format import Case
from router.contracts.response import Source

_ARTICLES = frozenset({"a", "an", "the"})
_DECIMAL_POINT = re.compile(r"(?<=\d)\.(?=\d)")  # "3.5 days" doesn't contain "5 days"
_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLE = re.compile(r"\b(?:an?|the)\b")
_UNIT = re.compile(rf"[{HAN}]|[^\s{HAN}]+")
_VERDICTS = (["yes"], ["no"], ["noanswer"])
_SPARE_WORDS = 80  # beyond the accepted answer's. A longer answer may hold it by chance


def answer_scores(
    case: Case, answer: str | None, verdicts: Mapping[str, bool] | None
) -> dict[str, float]:
    """Those that apply. `verdicts` are the judge's, by answer, if there is a judge."""
    accepted = case.accepted
    if accepted is None:
        return {}
    measures: dict[str, Callable[[str, str], float]] = {
        "accuracy": contains,
        "exact_match": exact_match,
        "f1": f1,
    }
    if accepted and case.is_summary:
        measures = {"accuracy": rouge_l, "rouge_l": rouge_l}
    if answer is None or not accepted:
        is_right = answer is None and not accepted
        names = [*measures] if verdicts is None else [*measures, "judge_accuracy"]
        scores = dict.fromkeys(names, float(is_right))
        is_graded = verdicts is not None or not (accepted and case.is_summary)
        return scores | (graded(right=False, wrong=answer is not None) if is_graded else {})
    text = without_marks(answer)
    scores = {k: max(measure(text, each) for each in accepted) for k, measure in measures.items()}
    if not case.is_summary:
        scores["accuracy"] *= _is_whole(case, text)
    if verdicts is not None:
        scores["judge_accuracy"] = float(verdicts[text])
        if case.is_summary:
            scores["accuracy"] = scores["judge_accuracy"]
        return scores | graded(right=verdicts[text], wrong=not verdicts[text])
    if case.is_summary:
        return scores
    is_right = bool(scores["accuracy"]) and any(_commits_to(text, each, case) for each in accepted)
    return scores | graded(right=is_right, wrong=not is_right)


def graded(right: bool, wrong: bool) -> dict[str, float]:
    """An abstention is neither."""
    return {"right": float(right), "wrong": float(wrong), "net": float(right) - float(wrong)}


def _is_whole(case: Case, answer: str) -> bool:
    has_parts = all(any(contains(answer, each) for each in part) for part in case.parts or ())
    return has_parts and not any(contains(answer, phrase) for phrase in case.wrong or ())


def _commits_to(answer: str, accepted: str, case: Case) -> bool:
    """Containment alone would reward an answer that says everything, or "no" in passing."""
    ours, theirs = tokens(answer), tokens(accepted)
    if theirs in _VERDICTS:
        return ours[:1] == theirs
    room = len(theirs) + _SPARE_WORDS * len(case.parts or [accepted])
    return bool(contains(answer, accepted)) and len(ours) <= room


def tokens(text: str) -> list[str]:
    """Folded words, without articles or punctuation."""
    found = words(_DECIMAL_POINT.sub("point", text))
    return [word for word in found[:-1] if word not in _ARTICLES] + found[-1:]  # "band A"


def contains(answer: str, accepted: str) -> float:
    wanted = " ".join(tokens(accepted))
    return float(bool(wanted) and f" {wanted} " in f" {' '.join(tokens(answer))} ")


def squad_tokens(text: str) -> list[str]:
    """SQuAD's normalisation. Chinese, as in CMRC, goes by characters and without its marks."""
    if HAN_RUN.search(text):
        text = "".join(c for c in text if not unicodedata.category(c).startswith("P"))
    return _UNIT.findall(_ARTICLE.sub(" ", text.lower().translate(_PUNCTUATION)))


def exact_match(answer: str, accepted: str) -> float:
    return float(squad_tokens(answer) == squad_tokens(accepted))


def f1(answer: str, accepted: str) -> float:
    ours, theirs = squad_tokens(answer), squad_tokens(accepted)
    # SQuAD 2.0 gives no part marks beside an empty answer, nor HotpotQA beside a yes or a no.
    if any(not side or side in _VERDICTS for side in (ours, theirs)):
        return float(ours == theirs)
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
    found = needs_met(case, best_first(sources)[:k])
    return sum(found.values()) / len(found) if found else None


def needs_met(case: Case, sources: Sequence[Source]) -> dict[str, bool]:
    """Each quote, or failing those each supporting document, and whether it was retrieved."""
    if case.quotes:
        return {q: any(holds_quote(source.text, q) for source in sources) for q in case.quotes}
    return {id_: any(s.document_id == id_ for s in sources) for id_ in case.supporting or ()}


def best_first(sources: Sequence[Source]) -> list[Source]:
    return sorted(sources, key=lambda source: -source.score)


def citation_precision(case: Case, sources: Sequence[Source]) -> float | None:
    cited = [source.document_id for source in sources if source.cited]
    if not (cited and case.supporting):
        return None
    return sum(document in case.supporting for document in cited) / len(cited)


def _harmonic(shared: int, ours: list[str], theirs: list[str]) -> float:
    return 2 * shared / (len(ours) + len(theirs)) if shared else 0.0
