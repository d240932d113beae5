"""One question's result on one route."""

from typing import NamedTuple

from pydantic import BaseModel

from eval import metrics
from eval.suites import RIGHT_ROUTE, Case
from router.request import AUTO
from router.response import Attempt, QueryResponse
from router.routes import ROUTES
from router.synthesis.citations import without_marks


class Record(BaseModel):
    """A line of `records.jsonl`. A figure that doesn't apply is null."""

    suite: str
    id: str | None
    question: str
    type: str
    subtype: str | None
    route: str
    """As asked for: `auto` or a route's name."""
    first_route: str
    final_route: str
    probabilities: dict[str, float]
    attempts: list[Attempt]
    status: str
    """The response's status, or `failed` if the model did."""
    error: str | None = None
    answer: str | None
    answers: list[str] | None
    retrieved: list[str]
    """The document of each of the five best passages."""
    cited: list[str]
    warnings: list[str]
    recall_at_2: float | None
    recall_at_5: float | None
    accuracy: float | None = None
    exact_match: float | None = None
    f1: float | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    cost_usd: float | None = None
    latency_ms: float | None
    route_accuracy: float | None


class _Scores(NamedTuple):
    accuracy: float | None = None
    exact_match: float | None = None
    f1: float | None = None


def retrieval_record(suite: str, case: Case, route: str, retrieval: QueryResponse) -> Record:
    right_route = RIGHT_ROUTE.get(case.kind)
    is_routed = route == AUTO and right_route in ROUTES
    return Record(
        suite=suite,
        id=case.id,
        question=case.question,
        type=case.kind,
        subtype=case.subtype,
        route=route,
        first_route=retrieval.route,
        final_route=retrieval.route,
        probabilities=retrieval.routing.probabilities,
        attempts=retrieval.routing.attempts,
        status=retrieval.status,
        answer=None,
        answers=case.accepted,
        retrieved=[source.document_id for source in retrieval.sources],
        cited=[],
        warnings=[warning.code for warning in retrieval.warnings],
        recall_at_2=metrics.recall(case, retrieval.sources, 2),
        recall_at_5=metrics.recall(case, retrieval.sources, 5),
        latency_ms=retrieval.latency_ms.total,
        route_accuracy=float(retrieval.route == right_route) if is_routed else None,
    )


def with_answer(record: Record, case: Case, response: QueryResponse) -> Record:
    return record.model_copy(
        update={
            "final_route": response.route,
            "attempts": response.routing.attempts,
            "status": response.status,
            "answer": response.answer,
            "cited": [source.document_id for source in response.sources if source.cited],
            "warnings": [warning.code for warning in response.warnings],
            "latency_ms": response.latency_ms.total,
            **response.usage.model_dump(exclude={"llm_calls"}),
            **_score(case, response.answer)._asdict(),
        }
    )


def with_failure(record: Record, case: Case, error: Exception) -> Record:
    """A failed call counts as a wrong answer: leaving it out would flatter a flaky model."""
    wrong = {name: 0.0 for name, value in _score(case, None)._asdict().items() if value is not None}
    return record.model_copy(
        update={"status": "failed", "error": str(error), "latency_ms": None, **wrong}
    )


def _score(case: Case, answer: str | None) -> _Scores:
    accepted, text = case.accepted, without_marks(answer or "")
    if accepted is None:
        return _Scores()
    if not accepted:
        return _Scores(*[float(answer is None)] * 3)
    if case.is_summary:
        return _Scores(max(metrics.rouge_l(text, reference) for reference in accepted))
    measures = (metrics.contains, metrics.exact_match, metrics.f1)
    return _Scores(*(max(measure(text, each) for each in accepted) for measure in measures))
