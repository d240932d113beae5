"""A query's bill. Every model call is paid for here before it is made."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from core.models.llm import Completion, Price
from router.response import Usage


class BudgetExhausted(Exception):
    """Never leaves the engine, which abstains."""


class Ledger:
    def __init__(self, max_tokens: int, max_cost_usd: float | None) -> None:
        self._max_tokens, self._max_cost = max_tokens, max_cost_usd
        self._calls: list[Completion] = []
        self._held_tokens, self._held_cost = 0, 0.0

    def affords(self, prompt_tokens: int, completion_tokens: int, price: Price | None) -> bool:
        usage = self.usage
        spent = usage.tokens + self._held_tokens
        if spent + prompt_tokens + completion_tokens > self._max_tokens:
            return False
        if self._max_cost is None:
            return True
        if price is None or usage.cost_usd is None:
            return False
        cost = price.of(prompt_tokens, completion_tokens)
        return usage.cost_usd + self._held_cost + cost <= self._max_cost

    @contextmanager
    def hold(
        self, prompt_tokens: int, completion_tokens: int, price: Price | None
    ) -> Iterator[None]:
        """Sets a call's worst case aside while it runs, so parallel calls can't overspend."""
        if not self.affords(prompt_tokens, completion_tokens, price):
            raise BudgetExhausted
        cost = price.of(prompt_tokens, completion_tokens) if price else 0.0
        self._held_tokens += prompt_tokens + completion_tokens
        self._held_cost += cost
        try:
            yield
        finally:
            self._held_tokens -= prompt_tokens + completion_tokens
            self._held_cost -= cost

    def record(self, call: Completion) -> None:
        self._calls.append(call)

    @property
    def is_estimated(self) -> bool:
        return any(call.usage_estimated for call in self._calls)

    @property
    def usage(self) -> Usage:
        return usage_of(self._calls)

    def usage_since(self, earlier: Usage) -> Usage:
        return usage_of(self._calls[earlier.llm_calls :])


def usage_of(calls: Sequence[Completion]) -> Usage:
    costs = [call.cost_usd for call in calls]
    return Usage(
        llm_calls=len(calls),
        prompt_tokens=sum(call.prompt_tokens for call in calls),
        completion_tokens=sum(call.completion_tokens for call in calls),
        cost_usd=None if None in costs else sum(filter(None, costs), 0.0),
    )
