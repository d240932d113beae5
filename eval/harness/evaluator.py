"""Asks the engine that serves `POST /query` one question, and scores what comes back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from core.errors import DeadlinePassed, ModelError, StoreError
from core.models.budget import Budget
from core.models.llm import Llm
from core.records.passages import caption
from core.text.citations import without_marks
from eval.harness.judge import judge
from eval.harness.records import Excerpt, Outcome, Record
from eval.harness.variants import Variant
from eval.metrics import scores
from eval.suites.format import Case
from router.contracts.request import QueryRequest
from router.contracts.response import QueryResponse, Source, Usage
from router.contracts.routing import AUTO
from router.engine import Engine
from router.flows.library import Flow
from router.pipeline.recorder import RunRecorder

_RECALL_DEPTH = 5

Fields = dict[str, Any]


@dataclass(frozen=True)
class CaseEvaluator:
    engine: Engine
    suite: str
    answers: bool = True
    judge: Llm | None = None
    cap: Budget | None = None
    """For an engine whose models aren't the eval's own, and so aren't held to its cap."""
    on_run: Callable[[RunRecorder], None] = lambda _: None
    """Gets each query's recorder before the query runs."""

    async def ask(self, case: Case, variant: Variant) -> Record:
        (route, flow), request = variant, variant.request(case)
        search = request.model_copy(update={"top_k": _RECALL_DEPTH, "synthesize": False})
        fields: Fields = {"first_route": route, "final_route": route}
        # The answer goes first, so that its latency gains nothing from the other call's caches.
        answered, answer_sources = (
            await self._answer(case, request, flow) if self.answers else ({}, [])
        )
        try:
            retrieval = await self._run(search, recorder := self._admit(search), flow)
            fields |= _observed(retrieval, recorder) | _retrieved(case, retrieval)
            sources = answer_sources or retrieval.sources
        except (ModelError, StoreError, DeadlinePassed) as error:
            nothing = scores.recall(case, [], _RECALL_DEPTH)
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
            record.missing = [k for k, met in scores.needs_met(case, sources).items() if not met]
        return record

    def _admit(self, request: QueryRequest) -> RunRecorder:
        recorder = self.engine.admit(request, quota=self.cap)
        self.on_run(recorder)
        return recorder

    async def _run(
        self, request: QueryRequest, recorder: RunRecorder, flow: Flow | None
    ) -> QueryResponse:
        response = await self.engine.run(request, recorder, flow)
        if self.cap and recorder.context.budget.refused_by_parent:
            raise self.cap.error()  # or the cap would be scored as the route's own failing
        return response

    async def _answer(
        self, case: Case, request: QueryRequest, flow: Flow | None
    ) -> tuple[Fields, list[Source]]:
        fields: Fields = {}
        recorder = self._admit(request)
        try:
            response = await self._run(request, recorder, flow)
            fields = _observed(response, recorder) | response.usage.model_dump(
                exclude={"llm_calls"}
            )
            tries = [] if flow else recorder.tried  # tuning replays these, and only without a flow
            drafts = [tried.answer.conclusion for tried in tries if tried.answer]
            # A report may name the other options too, so a decision is scored by its choice.
            scored = response.decision.choice if response.decision else response.answer
            given = (tried.answer for tried in recorder.tried if tried.answer)
            scored = next((each.conclusion for each in given if each.text == scored), scored)
            drafts += [scored] if scored else []
            verdicts, judging = await self._judge(case, drafts)
        except (ModelError, StoreError, DeadlinePassed) as error:
            # It counts as a wrong answer: leaving it out would flatter a flaky model.
            wrong = dict.fromkeys(scores.answer_scores(case, None, {} if self.judge else None), 0.0)
            wrong |= scores.graded(right=False, wrong=True) if "net" in wrong else {}
            spent = Usage.of(recorder.calls).model_dump(exclude={"llm_calls"})
            failure = {"status": "failed", "error": str(error), "latency_ms": None}
            return fields | spent | wrong | failure, []
        outcomes = []
        for route, draft, support, usage, latency_ms in tries:
            text = draft.conclusion if draft else None
            graded = scores.answer_scores(case, text, verdicts)
            outcomes.append(
                Outcome(
                    route=route,
                    answer=text,
                    support=support,
                    accuracy=graded.get("accuracy"),
                    net=graded.get("net"),
                    usage=usage,
                    latency_ms=latency_ms,
                )
            )
        fields |= scores.answer_scores(case, scored, verdicts) | judging
        return fields | {
            "answer": response.answer,
            "abstained": float(response.answer is None),
            "cited": [source.document_id for source in response.sources if source.cited],
            "citation_precision": scores.citation_precision(case, response.sources),
            "outcomes": outcomes,
        }, response.sources

    async def _judge(self, case: Case, drafts: list[str]) -> tuple[dict[str, bool] | None, Fields]:
        """The verdicts by answer, and their bill."""
        if not self.judge:
            return None, {}
        answers = dict.fromkeys(map(without_marks, drafts) if case.accepted else ())
        calls = {answer: await judge(self.judge, case, answer) for answer in answers}
        usage = Usage.of([call for _, call in calls.values()])
        bill = {"judge_tokens": usage.tokens, "judge_cost_usd": usage.cost_usd}
        return {answer: verdict for answer, (verdict, _) in calls.items()}, bill


def _observed(response: QueryResponse, recorder: RunRecorder) -> Fields:
    return {
        "status": response.status,
        "first_route": next((a.route for a in response.routing.attempts), response.route),
        "final_route": response.route,
        "probabilities": response.routing.probabilities,
        "attempts": response.routing.attempts,
        "warnings": [warning.code for warning in response.warnings],
        "latency_ms": response.latency_ms.total,
        "stages_ms": response.latency_ms.model_dump(exclude={"total"}),
        "signals": None if response.flow else recorder.routed.signals,
        "shipped_probabilities": recorder.routed.shipped_probabilities,
    }


def _retrieved(case: Case, retrieval: QueryResponse) -> Fields:
    return {
        "retrieved": [source.document_id for source in retrieval.sources],
        "recall_at_2": scores.recall(case, retrieval.sources, 2),
        "recall_at_5": scores.recall(case, retrieval.sources, 5),
    }


def _excerpts(sources: Sequence[Source]) -> list[Excerpt]:
    best = {source.number for source in scores.best_first(sources)[:_RECALL_DEPTH]}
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
