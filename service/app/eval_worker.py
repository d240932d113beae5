"""Works through a server's queued evals, on the engine that answers its callers.

An eval records no runs. It asks one question at a time, and lets callers' queries go first.
"""

import asyncio
import logging
from asyncio import to_thread
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version

from core.errors import ModelError, Overloaded, StoreError, TriviumError
from core.models.budget import BudgetedLlm
from core.models.llm import Llm
from core.records.spend import Spend
from core.stores.evals import NewQuestion, StoredQuestion
from core.stores.stores import Stores
from eval.drafting.questions import SHARES, Drafter, quotas
from eval.drafting.sampling import SourceSampler
from eval.harness.evaluator import CaseEvaluator
from eval.harness.records import Record
from eval.harness.runner import FailureCount, routes_for
from eval.harness.variants import Variant
from eval.suites.format import Case
from router.engine import Engine
from router.pipeline.recorder import RunRecorder
from service.app.background import turn
from service.app.eval_jobs import cap_of
from service.app.eval_records import EvalJob, EvalProgress
from service.wiring.models import Models

logger = logging.getLogger(__name__)

_REPORT_EVERY_S = 0.5
_POLL_S = 0.1
_LONGEST_PAUSE_S = 10  # so that an eval still advances on a server that is never idle


@dataclass
class EvalWorker:
    stores: Stores
    engine: Engine
    models: Models
    is_busy: Callable[[], bool]
    """A caller's query is running."""

    async def drain(self) -> None:
        """An eval that a restart or an outage interrupts stays open, and goes on from there."""
        evals = self.stores.evals
        if not await to_thread(evals.next_open):
            return
        async with turn(self.stores.database, "evals") as is_mine:
            while is_mine and (stored := await to_thread(evals.next_open)):
                await to_thread(evals.move, stored.id, "running")
                await self._see_through(_RunningEval(self, EvalJob.of(stored)))

    async def _see_through(self, running: "_RunningEval") -> None:
        job = running.job
        try:
            await self._watch(running)
        except StoreError:
            raise
        except TriviumError as error:
            job.detail = str(error)
        except Exception:
            logger.exception("Unexpected error")
            job.detail = "It failed unexpectedly. The server's log has the details."
        await running.save()
        await to_thread(self.stores.evals.move, job.id, "failed" if job.detail else "done")

    async def _watch(self, running: "_RunningEval") -> None:
        """Stops the work, even in the middle of a call, once any replica has cancelled it."""
        work = asyncio.create_task(running.run())
        try:
            while not (await asyncio.wait([work], timeout=_REPORT_EVERY_S))[0]:
                await running.save()
                now = await to_thread(self.stores.evals.find, running.job.id)
                if not now or now.status != "running":
                    return
            work.result()
        finally:
            work.cancel()
            await asyncio.wait([work])
            await running.save()


class _RunningEval:
    def __init__(self, worker: EvalWorker, job: EvalJob) -> None:
        self.job, self._worker, self._stores = job, worker, worker.stores
        self._cap = cap_of(job.options)
        self._cap.spent = Spend(job.tokens, job.cost_usd or 0)
        self._saved: dict[str, object] = {}

    async def run(self) -> None:
        if self.job.stage == "drafting":
            await self._draft()
        await self._ask_all()

    async def save(self) -> None:
        job, cap = self.job, self._cap
        is_priced = job.cost_usd is not None and all(c.cost_usd is not None for c in cap.calls)
        job.tokens, job.cost_usd = cap.spent.tokens, cap.spent.cost_usd if is_priced else None
        if (progress := job.model_dump(include={*EvalProgress.model_fields})) != self._saved:
            await to_thread(self._stores.evals.advance, job.id, progress)
            self._saved = progress

    async def _draft(self) -> None:
        """What has been drafted is kept even if a call fails, since it has been paid for."""
        job, stores, drafted = self.job, self._stores, list[Case]()
        collection = await to_thread(stores.catalog.collection, job.collection)
        sampler = await to_thread(SourceSampler, stores.catalog, stores.graph, collection)
        asked = {each.question["question"] for each in await self._questions()}

        def keep(case: Case) -> None:
            if case.question not in asked:  # as it would be after a restart
                drafted.append(case)
                job.done += 1

        drafter = Drafter(await self._judge(), sampler, keep)
        try:
            await drafter.draft(quotas([*SHARES], job.options.draft))
        finally:
            new = [NewQuestion(c.model_dump(mode="json"), c.supporting or ()) for c in drafted]
            await asyncio.shield(to_thread(stores.evals.add_questions, job.id, collection, new))
            job.questions += len(new)
        job.notes += [
            f"{job.done:,} of {job.options.draft:,} questions were drafted. They are "
            "model-labelled, so read them before you trust a figure.",
            *(f"Dropped {count:,}: {reason}." for reason, count in drafter.dropped.most_common()),
        ]
        if not job.questions:
            raise ModelError(
                "No question could be drafted. Try a stronger model, or more documents."
            )

    async def _ask_all(self) -> None:
        job, questions = self.job, await self._questions()
        cases = {each.position: Case.model_validate(each.question) for each in questions}
        routes = job.options.routes or routes_for(cases.values())
        tasks = [
            (each.position, route)
            for each in questions
            for route in routes
            if route not in {record["route"] for record in each.records}
        ]
        job.stage, job.questions, job.total = "asking", len(cases), len(cases) * len(routes)
        job.done, job.setup = job.total - len(tasks), job.setup or self._setup()
        judge, failures = await self._judge() if job.options.judge else None, FailureCount()
        for position, route in tasks:
            collection = await to_thread(self._stores.catalog.collection, job.collection)
            record, used = await self._ask(cases[position], route, judge)
            stored = job.id, position, record.model_dump(mode="json"), collection, used
            await to_thread(self._stores.evals.add_record, *stored)
            job.done += 1
            if reason := failures.reason_to_stop(record):
                raise reason

    async def _ask(self, case: Case, route: str, judge: Llm | None) -> tuple[Record, set[str]]:
        """With the documents that it read."""
        job, runs = self.job, list[RunRecorder]()
        evaluator = CaseEvaluator(
            self._worker.engine, job.collection, job.options.answers, judge, self._cap, runs.append
        )
        while True:
            await self._give_way()
            try:
                record = await evaluator.ask(case, Variant(route))
            except Overloaded as refusal:
                await asyncio.sleep(refusal.wait_s)
            else:
                return record, {id_ for run in runs for id_ in run.provenance.documents()}

    async def _give_way(self) -> None:
        for _ in range(int(_LONGEST_PAUSE_S / _POLL_S)):
            if not self._worker.is_busy():
                return
            await asyncio.sleep(_POLL_S)

    async def _questions(self) -> list[StoredQuestion]:
        return await to_thread(self._stores.evals.questions, self.job.id)

    async def _judge(self) -> Llm:
        return BudgetedLlm(await to_thread(self._worker.models.llm, "judge"), self._cap)

    def _setup(self) -> dict[str, object]:
        job, models = self.job, self._worker.models
        routing = self._worker.engine.policy.routing_for(job.collection)
        return {
            "trivium": version("trivium-rag"),
            "llm": models.llms.answer.name if job.options.answers else None,
            "encoder": models.encoder.identity,
            "collection": job.collection,
            "routing": routing.model_dump(mode="json"),
        }
