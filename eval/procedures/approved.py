"""What distilling needs to know of an approved run."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from core.stores.runs import StoredRun
from router.contracts.response import Worker
from router.flows.format import FanOutStep
from router.flows.library import Flow
from router.runs.history import recorded_response


@dataclass(frozen=True, eq=False)
class ApprovedRun:
    id: str
    question: str
    flow: Flow
    """As it was then."""
    branches: frozenset[str]
    planner: str | None
    """The step that was to split its question at run time, if no other started workers."""
    workers: tuple[Worker, ...]

    @classmethod
    def of(cls, run: StoredRun, flow: Flow) -> Self:
        steps = {name: flow.definition.steps[name] for name in _steps_of(run.branches)}
        fanned = {name: step for name, step in steps.items() if isinstance(step, FanOutStep)}
        planners = [name for name, step in fanned.items() if not (step.routes or step.questions)]
        planner = planners[0] if len(fanned) == len(planners) == 1 else None
        workers = tuple(recorded_response(run).workers) if planner else ()
        return cls(run.id, run.question, flow, frozenset(run.branches), planner, workers)

    @property
    def steps(self) -> set[str]:
        return _steps_of(self.branches)

    @property
    def parts(self) -> list[str]:
        return [worker.question for worker in self.workers]


def _steps_of(branches: Iterable[str]) -> set[str]:
    return {branch.partition("/")[0] for branch in branches}
