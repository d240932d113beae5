"""Asks the engine that serves `POST /query` one question, and scores what comes back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from core.errors import DeadlinePassed, ModelError, StoreError
from core.models.llm import Llm
from core.passages import caption
from core.text.citations import without_marks
from eval import metrics
from eval.contenders import Contender
from eval.judge import judge
from eval.records import Excerpt, Outcome, Record
from eval.suites import Case
from router.budget import usage_of
from router.engine import Engine
from router.flows.library import Flow
from router.request import AUTO, QueryRequest
from router.response import QueryResponse, Source
from router.trace import Trace

_RECALL_DEPTH = 5

Fields = dict[str, Any]


@dataclass(frozen=True)
class Examiner:
    engine: Engine
    suite: str
    answers: bool = True
    judge: Llm | None = None

    async def ask(self, case: Case, contender: Contender) -> Record:
        (route, flow), request = contender, contender.request(case)
        search = request.model_copy(update={"top_k": _RECALL_DEPTH, "synthesize": False})
        fields: Fields = {"first_route": route, "final_route": route}
        # The answer goes first, so that its latency gains nothing from the other call's caches.
        answered, answer_sources = (
            await self._answer(case, request, flow) if self.answers else ({}, [])
        )
        try:
            retrieval = await self.engine.run(search, trace := self.engine.admit(search), flow)
            fields |= _observed(retrieval, trace) | _retrieved(case, retrieval)
            sources = answer_sources or retrieval.sources
        except (ModelError, StoreError, DeadlinePassed) as error:
            nothing = metrics.recall(case, [], _RECALL_DEPTH)
            fields |= {"recall_at_2": nothing, "recall_at_5": nothing, "status": "failed"}
            answered, sources = answered | {"error": str(error)}, answer_sources
        record = Record(
            suite=self.suite,
            id=case.id,
            question=case.question,
            type=case.kind,
            subtype=case.subtype,
            route=route,
            answers=case.accepted,
            **fields | answered,
        )
        if route == AUTO and record.right_route:
            record.route_accuracy = float(record.first_route == record.right_route)
        if record.is_miss:
            record.evidence = _excerpts(sources)
            record.missing = [k for k, met in metrics.needs_met(case, sources).items() if not met]
        return record

    async def _answer(
        self, case: Case, request: QueryRequest, flow: Flow | None
    ) -> tuple[Fields, list[Source]]:
        fields: Fields = {}
        trace = self.engine.admit(request)
        try:
            response = await self.engine.run(request, trace, flow)
            fields = _observed(response, trace) | response.usage.model_dump(exclude={"llm_calls"})
            tries = [] if flow else trace.tried  # tuning replays these, and only the plain path
            drafts = [tried.draft.text for tried in tries if tried.draft]
            # A report may name the other options too, so a decision is scored by its choice.
            scored = response.decision.choice if response.decision else response.answer
            drafts += [scored] if scored else []
            verdicts, judging = await self._judge(case, drafts)
        except (ModelError, StoreError, DeadlinePassed) as error:
            # It counts as a wrong answer: leaving it out would flatter a flaky model.
            wrong = dict.fromkeys(
                metrics.answer_scores(case, None, {} if self.judge else None), 0.0
            )
            wrong |= metrics.graded(right=False, wrong=True) if "net" in wrong else {}
            spent = trace.ledger.usage.model_dump(exclude={"llm_calls"})
            failure = {"status": "failed", "error": str(error), "latency_ms": None}
            return fields | spent | wrong | failure, []
        outcomes = []
        for route, draft, support, usage, latency_ms in tries:
            text = draft.text if draft else None
            scores = metrics.answer_scores(case, text, verdicts)
            outcomes.append(
                Outcome(
                    route=route,
                    answer=text,
                    support=support,
                    accuracy=scores.get("accuracy"),
                    net=scores.get("net"),
                    usage=usage,
                    latency_ms=latency_ms,
                )
            )
        fields |= metrics.answer_scores(case, scored, verdicts) | judging
        return fields | {
            "answer": response.answer,
            "abstained": float(response.answer is None),
            "cited": [source.document_id for source in response.sources if source.cited],
            "citation_precision": metrics.citation_precision(case, response.sources),
            "outcomes": outcomes,
        }, response.sources

    async def _judge(self, case: Case, drafts: list[str]) -> tuple[dict[str, bool] | None, Fields]:
        """The verdicts by answer, and their bill."""
        if not self.judge:
            return None, {}
        answers = dict.fromkeys(map(without_marks, drafts) if case.accepted else ())
        calls = {answer: await judge(self.judge, case, answer) for answer in answers}
        usage = usage_of([call for _, call in calls.values()])
        bill = {"judge_tokens": usage.tokens, "judge_cost_usd": usage.cost_usd}
        return {answer: verdict for answer, (verdict, _) in calls.items()}, bill


def _observed(response: QueryResponse, trace: Trace) -> Fields:
    return {
        "status": response.status,
        "first_route": next((a.route for a in response.routing.attempts), response.route),
        "final_route": response.route,
        "probabilities": response.routing.probabilities,
        "attempts": response.routing.attempts,
        "warnings": [warning.code for warning in response.warnings],
        "latency_ms": response.latency_ms.total,
        "stages_ms": response.latency_ms.model_dump(exclude={"total"}),
        "signals": None if response.flow else trace.signals,
        "shipped_probabilities": trace.shipped_probabilities,
    }


def _retrieved(case: Case, retrieval: QueryResponse) -> Fields:
    return {
        "retrieved": [source.document_id for source in retrieval.sources],
        "recall_at_2": metrics.recall(case, retrieval.sources, 2),
        "recall_at_5": metrics.recall(case, retrieval.sources, 5),
    }


def _excerpts(sources: Sequence[Source]) -> list[Excerpt]:
    best = {source.number for source in metrics.best_first(sources)[:_RECALL_DEPTH]}
    return [
        Excerpt(
            number=source.number,
            document_id=source.document_id,
            caption=caption(source.title, tuple(source.headings)),
            text=source.text,
            cited=source.cited,
        )
        for source in sources
        if source.cited or source.number in best
    ]
