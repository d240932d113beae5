"""Fanning out. The host, not a model, bounds the workers, their budgets and what they return."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

from semantic_text_splitter import TextSplitter

from core.errors import DeadlinePassed, ModelError, StoreError, TriviumError
from core.tasks import together
from core.text.citations import cited_numbers, marks, without_marks
from core.text.terms import estimate_tokens
from router.contracts.evidence import Evidence
from router.contracts.response import Attempt, ResponseWarning, Worker
from router.flows.format import FanOutStep
from router.pipeline.default import run_default
from router.pipeline.steps import Pipeline

_SHARE_OF_TIME = 0.7  # of what is left, so that a worker that hangs leaves time for the answer
_MOST_CITED = 6


class WorkerTask(NamedTuple):
    question: str | None
    """None for a worker that takes the run's own question down one route."""
    route: str


class WorkerResult(NamedTuple):
    worker: Worker
    """Its conclusion cites its own evidence."""
    evidence: Evidence
    warnings: Sequence[ResponseWarning] = ()
    failure: TriviumError | None = None


async def dispatch(
    tasks: Sequence[WorkerTask], step: FanOutStep, pipeline: Pipeline
) -> list[WorkerResult]:
    """Raises only if every worker fails. None runs a flow, so none can dispatch more."""
    recorder = pipeline.recorder
    slots = asyncio.Semaphore(step.concurrency or len(tasks))
    timeout_s, first = (
        recorder.context.seconds_left * _SHARE_OF_TIME,
        len(recorder.flow.workers) + 1,
    )
    workers = []
    for number, task in enumerate(tasks, first):
        budget = recorder.context.budget.share(len(tasks) + 1)  # one share is kept for the answer
        own = recorder.for_worker(f"worker {number}", budget, timeout_s)
        workers.append(pipeline.for_worker(own, task.question, task.route))
    outcomes = await together(
        _supervise(worker, task, step, slots) for worker, task in zip(workers, tasks, strict=True)
    )
    recorder.add_time_of([worker.recorder for worker in workers])
    for worker, *_ in outcomes:
        recorder.flow.workers.append(uncited(worker))
        recorder.attempts.append(Attempt(route=worker.route, support=worker.support))
    if outcomes[0].failure and all(outcome.failure for outcome in outcomes):
        raise outcomes[0].failure
    for warning in (warning for outcome in outcomes for warning in outcome.warnings):
        recorder.note(warning)
    return outcomes


def uncited(worker: Worker) -> Worker:
    """A conclusion's marks mean something only while the run's evidence is what was merged."""
    conclusion = worker.conclusion and without_marks(worker.conclusion)
    return worker.model_copy(update={"conclusion": conclusion})


async def _supervise(
    pipeline: Pipeline, task: WorkerTask, step: FanOutStep, slots: asyncio.Semaphore
) -> WorkerResult:
    recorder, question = pipeline.recorder, task.question or pipeline.search.question.text
    worker = Worker(name=str(recorder.worker), question=question, route=task.route, status="failed")
    try:
        async with asyncio.timeout(recorder.context.seconds_left), slots:
            with recorder.step(worker.name, "worker"):
                work = (
                    _conclude(pipeline, worker, step)
                    if task.question
                    else _gather(pipeline, worker)
                )
                return await work
    except (ModelError, StoreError, TimeoutError) as error:
        late = DeadlinePassed("A worker ran out of time. Try again, or raise budget.timeout_s.")
        failure = late if isinstance(error, TimeoutError) else error
    warning = ResponseWarning(code="worker_failed", message=f"{_subject(worker)} failed. {failure}")
    route = recorder.route if recorder.attempts else task.route
    failed = worker.model_copy(update={"error": str(failure), "route": route})
    return WorkerResult(failed, Evidence(), [warning], failure)


async def _gather(pipeline: Pipeline, worker: Worker) -> WorkerResult:
    with pipeline.recorder.step("retrieve"):
        has_run = await pipeline.retrieve(worker.route)
    if not has_run and (outage := pipeline.search.scope.graph_outage):
        raise outage
    evidence = pipeline.recorder.evidence
    done = worker.model_copy(update={"status": "retrieved"})
    return WorkerResult(done, evidence, evidence.warnings)


async def _conclude(pipeline: Pipeline, worker: Worker, step: FanOutStep) -> WorkerResult:
    response = await run_default(pipeline)
    warnings = [
        ResponseWarning(code=each.code, message=f"{_subject(worker)}: {each.message}")
        for each in response.warnings
    ]
    answer = response.answer
    if answer and response.computation:
        answer = answer.rpartition("\n")[0]  # the last line only puts the plan in words
    conclusion = answer and _capped(answer, step.max_conclusion_tokens)
    if conclusion != answer:
        message = f"{_subject(worker)}: its conclusion was cut to fit max_conclusion_tokens."
        warnings.append(ResponseWarning(code="conclusion_cut", message=message))
    outcome = response.model_dump(include={"status", "route"}) | {"conclusion": conclusion}
    outcome["support"] = response.routing.attempts[-1].support
    return WorkerResult(worker.model_copy(update=outcome), pipeline.recorder.evidence, warnings)


def _capped(answer: str, max_tokens: int) -> str:
    cited = cited_numbers(answer)
    if estimate_tokens(without_marks(answer)) <= max_tokens and len(cited) <= _MOST_CITED:
        return answer
    kept = TextSplitter.from_callback(estimate_tokens, max_tokens).chunks(answer)[0]
    return f"{without_marks(kept)} … {marks((cited_numbers(kept) or cited)[:_MOST_CITED])}"


def _subject(worker: Worker) -> str:
    return f"{worker.name.capitalize()} ({worker.question[:80]!r})"
