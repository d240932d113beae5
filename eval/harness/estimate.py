"""What an eval will cost, judged from what a few of its questions retrieve. No LLM is called."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from core.models.llm import Price, Role
from core.models.prompting import instructions
from core.text.terms import estimate_tokens
from eval.harness.runner import EvalTask
from eval.harness.variants import FLOW
from eval.suites.format import Case
from router.contracts.request import QueryRequest
from router.contracts.routing import AUTO, LADDER
from router.contracts.settings import BudgetRequest
from router.engine import Engine
from router.prompts.building import answering_instructions

_SAMPLED = 40
_SOURCE_OVERHEAD, _MOST_CHECKED = 20, 6000
_ANSWER_TOKENS, _SUMMARY_TOKENS, _VERDICT_TOKENS = 40, 300, 5


@dataclass(frozen=True)
class Cost:
    tokens: float = 0
    cost_usd: float | None = 0.0

    @classmethod
    def of(cls, read: int, written: int, price: Price | None) -> Self:
        return cls(read + written, price.of(read, written) if price else None)

    def __add__(self, other: Self) -> Self:
        ours, theirs = self.cost_usd, other.cost_usd
        cost = None if ours is None or theirs is None else ours + theirs
        return type(self)(self.tokens + other.tokens, cost)

    def __mul__(self, times: float) -> Self:
        return type(self)(self.tokens * times, self.cost_usd and self.cost_usd * times)

    def __str__(self) -> str:
        cost = "at an unknown price" if self.cost_usd is None else f"${self.cost_usd:,.4f}"
        return f"{self.tokens:,.0f} tokens, {cost}"


@dataclass(frozen=True)
class Estimate:
    answers: Cost = Cost()
    escalations: Cost = Cost()
    """If every question on `auto` escalates as far as it can."""
    judging: Cost = Cost()

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.answers + other.answers,
            self.escalations + other.escalations,
            self.judging + other.judging,
        )


async def estimate(
    engine: Engine, tasks: Sequence[EvalTask], prices: Mapping[Role, Price | None]
) -> Estimate:
    """`prices` has the judge's only if there is one."""
    known: dict[tuple[str, str], tuple[str, Cost]] = {}

    async def call(case: Case, route: str) -> tuple[str, Cost]:
        """Where `auto` could escalate to is usually evaluated by name too."""
        if (key := (case.model_dump_json(), route)) not in known:
            known[key] = await _one_call(engine, case, route, prices)
        return known[key]

    total = Estimate()
    for name, count in Counter(task.variant.name for task in tasks).items():
        cases = [task.case for task in tasks if task.variant.name == name]
        sampled = cases[:: math.ceil(count / _SAMPLED)]
        route = AUTO if name.startswith(FLOW) else name  # what a flow adds isn't known beforehand
        for case in sampled:
            chosen, first = await call(case, route)
            onward = LADDER[LADDER.index(chosen) + 1 :] if chosen in LADDER else LADDER
            later = onward if route == AUTO else ()
            rest = [(await call(case, each))[1] for each in later]
            costs = first, sum(rest, Cost()), _judging(case, prices)
            total += Estimate(*(cost * (count / len(sampled)) for cost in costs))
    return total


async def _one_call(
    engine: Engine, case: Case, route: str, prices: Mapping[Role, Price | None]
) -> tuple[str, Cost]:
    request = QueryRequest(
        query=case.question,
        route=route,
        filter=case.filter,
        synthesize=False,
        budget=BudgetRequest(max_tokens=1),  # or a planner would be called
    )
    response = await engine.query(request)
    if response.computation:
        return response.route, Cost()
    read = estimate_tokens(answering_instructions() + case.question) + sum(
        estimate_tokens(source.text) + _SOURCE_OVERHEAD for source in response.sources
    )
    price = prices["long_context" if response.route == "long_context" else "answer"]
    # The sources are read again before the answer is written, and once more after.
    checking = Cost.of(
        2 * min(read, _MOST_CHECKED) + _written(case), _written(case), prices["verify"]
    )
    return response.route, Cost.of(read, _written(case), price) + checking


def _judging(case: Case, prices: Mapping[Role, Price | None]) -> Cost:
    if "judge" not in prices or not case.accepted:
        return Cost()
    read = estimate_tokens(
        " ".join([instructions(__package__, "judge"), case.question, *case.accepted])
    )
    return Cost.of(read + _written(case), _VERDICT_TOKENS, prices["judge"])


def _written(case: Case) -> int:
    return _SUMMARY_TOKENS if case.is_summary else _ANSWER_TOKENS
