"""Evaluates suites' questions, several at a time if asked."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import NamedTuple

from core.errors import InvalidInput, ModelError, SpendingCapReached, TriviumError
from core.models.llm import Llm
from core.progress import Progress
from eval.harness.evaluator import CaseEvaluator
from eval.harness.records import QuestionKey, Record
from eval.harness.variants import Variant
from eval.suites.format import RIGHT_ROUTE, Case, Suite, sample
from router.contracts.routing import AUTO, AUTO_ROUTES, LADDER
from router.engine import Engine
from router.flows.inputs import read_inputs
from router.flows.library import Flow

_FAILURES_IN_A_ROW = 3

OpenEngine = Callable[[Suite], AbstractContextManager[Engine]]
"""Over an index that holds the suite's documents and no others."""


class EvalTask(NamedTuple):
    case: Case
    variant: Variant


@dataclass(frozen=True)
class EvalPlan:
    suites: Sequence[Suite]
    routes: Sequence[str]
    types: Sequence[str] = ()
    limit: int | None = None
    answers: bool = True
    judged: bool = False
    flows: Mapping[str, Flow] = field(default_factory=dict)
    """Those among the routes, by the same names."""

    def __post_init__(self) -> None:
        if self.judged and not self.answers:
            raise InvalidInput("--judge grades answers, so it can't go with --no-answers.")
        names = [suite.name for suite in self.suites]
        if repeated := {name for name in names if names.count(name) > 1}:
            raise InvalidInput(f"Two suites are named {min(repeated)!r}. Rename one's folder.")
        known = {case.kind for suite in self.suites for case in suite.cases}
        if missing := set(self.types) - known:
            raise InvalidInput(
                f"No question has the type {min(missing)!r}. There are: {', '.join(sorted(known))}."
            )
        for suite in self.suites if self.flows else ():
            for task in self.tasks(suite):
                _check_inputs(task, suite)

    def cases(self, suite: Suite) -> list[Case]:
        return sample(
            [c for c in suite.cases if not self.types or c.kind in self.types], self.limit
        )

    def tasks(self, suite: Suite, done: Iterable[Record] = ()) -> list[EvalTask]:
        """Those that remain."""
        finished: Counter[tuple[QuestionKey, str]] = Counter(
            (record.question_key, record.route) for record in done
        )
        remaining = []
        variants = [Variant(route, self.flows.get(route)) for route in self.routes]
        for task in (EvalTask(case, each) for case in self.cases(suite) for each in variants):
            key = (suite.name, task.case.id, task.case.question), task.variant.name
            finished[key] -= 1  # counted, since a suite may hold a question twice
            if finished[key] < 0:
                remaining.append(task)
        return remaining


def _check_inputs(task: EvalTask, suite: Suite) -> None:
    """Before anything is indexed or paid for."""
    try:
        if flow := task.variant.flow:
            read_inputs(flow, task.variant.request(task.case))
    except InvalidInput as error:
        raise InvalidInput(f"{suite.name}, question {task.case.id}: {error}") from error


def usual_routes(suites: Iterable[Suite]) -> list[str]:
    return routes_for(case for suite in suites for case in suite.cases)


def routes_for(cases: Iterable[Case]) -> list[str]:
    """`global` and `facts` only where some question is of their type."""
    needed = {RIGHT_ROUTE.get(case.kind) for case in cases}
    return [AUTO, *(route for route in AUTO_ROUTES if route in LADDER or route in needed)]


class FailureCount:
    def __init__(self) -> None:
        self._in_a_row = 0

    def reason_to_stop(self, record: Record) -> ModelError | None:
        if record.error or record.tokens != 0:  # an abstention at once shows no recovery
            self._in_a_row = self._in_a_row + 1 if record.error else 0
        if record.error and self._in_a_row >= _FAILURES_IN_A_ROW:
            return ModelError(f"Stopped after {self._in_a_row} failures in a row. {record.error}")
        return None


class Runner:
    def __init__(
        self, open_engine: OpenEngine, judge: Llm | None, concurrency: int, progress: Progress
    ) -> None:
        self._open_engine, self._judge = open_engine, judge
        self._concurrency, self._progress = concurrency, progress
        self._failures = FailureCount()

    def run(
        self,
        loop: asyncio.Runner,
        plan: EvalPlan,
        done: list[Record],
        keep: Callable[[Record], None],
    ) -> None:
        """Hands each record to `keep` as it is made."""
        for suite in plan.suites:
            if tasks := plan.tasks(suite, done):
                with self._open_engine(suite) as engine:
                    evaluator = CaseEvaluator(engine, suite.name, plan.answers, self._judge)
                    loop.run(self._ask_all(evaluator, tasks, keep))

    async def _ask_all(
        self, evaluator: CaseEvaluator, tasks: list[EvalTask], keep: Callable[[Record], None]
    ) -> None:
        waiting, finished = iter(tasks), 0
        stops: list[TriviumError] = []

        async def work() -> None:
            """After a stop, questions under way are finished: they have been paid for."""
            nonlocal finished
            while not stops and (task := next(waiting, None)):
                self._progress(f"Asking {evaluator.suite}", finished, len(tasks))
                try:
                    record = await evaluator.ask(*task)
                except SpendingCapReached as error:
                    stops.append(error)
                    return
                keep(record)
                finished += 1
                if reason := self._failures.reason_to_stop(record):
                    stops.append(reason)

        await asyncio.gather(*(work() for _ in range(self._concurrency)))
        if stops:
            raise stops[0]
