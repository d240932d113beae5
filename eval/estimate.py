"""What an eval will cost, judged from what a few of its questions retrieve. No LLM is called."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from core.models.llm import Price, Role
from core.text.terms import estimate_tokens
from eval.runner import Task
from eval.suites import Case
from router.engine import Engine
from router.request import AUTO, QueryRequest
from router.routes import LADDER
from router.settings import Budget
from router.synthesis.prompts import instructions

_SAMPLED = 40
_SOURCE_OVERHEAD = 20
_ANSWER_TOKENS, _SUMMARY_TOKENS, _VERDICT_TOKENS = 40, 300, 5


@dataclass(frozen=True)
class Bill:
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
    answers: Bill = Bill()
    escalations: Bill = Bill()
    """If every question on `auto` escalates as far as it can."""
    judging: Bill = Bill()

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.answers + other.answers,
            self.escalations + other.escalations,
            self.judging + other.judging,
        )


async def estimate(
    engine: Engine, tasks: Sequence[Task], prices: Mapping[Role, Price | None]
) -> Estimate:
    """`prices` has the judge's only if there is one."""
    total = Estimate()
    for route, count in Counter(task.route for task in tasks).items():
        cases = [task.case for task in tasks if task.route == route]
        sampled = cases[:: -(-count // _SAMPLED)]
        for case in sampled:
            chosen, first = await _one_call(engine, case, route, prices)
            onward = LADDER[LADDER.index(chosen) + 1 :] if chosen in LADDER else LADDER
            later = onward if route == AUTO else ()
            rest = [(await _one_call(engine, case, name, prices))[1] for name in later]
            bills = first, sum(rest, Bill()), _judging(case, prices)
            total += Estimate(*(bill * (count / len(sampled)) for bill in bills))
    return total


async def _one_call(
    engine: Engine, case: Case, route: str, prices: Mapping[Role, Price | None]
) -> tuple[str, Bill]:
    request = QueryRequest(
        query=case.question,
        route=route,
        filter=case.filter,
        synthesize=False,
        budget=Budget(max_tokens=1),  # or a planner would be called
    )
    response = await engine.query(request)
    if response.computation:
        return response.route, Bill()
    read = estimate_tokens(instructions("answer") + case.question) + sum(
        estimate_tokens(source.text) + _SOURCE_OVERHEAD for source in response.sources
    )
    price = prices["long_context" if response.route == "long_context" else "answer"]
    return response.route, Bill.of(read, _written(case), price)


def _judging(case: Case, prices: Mapping[Role, Price | None]) -> Bill:
    if "judge" not in prices or not case.accepted:
        return Bill()
    read = estimate_tokens(" ".join([instructions("judge", "eval"), case.question, *case.accepted]))
    return Bill.of(read + _written(case), _VERDICT_TOKENS, prices["judge"])


def _written(case: Case) -> int:
    return _SUMMARY_TOKENS if case.is_summary else _ANSWER_TOKENS
