"""A query's bill. Every model call is paid for here before it is made."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import reduce

from core.models.llm import Completion, Price
from core.stores.spending import Spend
from router.response import Usage


class BudgetExhausted(Exception):
    """Never leaves the engine, which abstains."""


class Allowance:
    """What several queries may spend between them, such as one key's in a day."""

    def __init__(self, max_tokens: int | None, max_cost_usd: float | None) -> None:
        self.max_tokens, self.max_cost_usd = max_tokens, max_cost_usd
        self.spent = Spend()
        """By queries that have ended."""
        self.running: tuple[Ledger, ...] = ()

    def covers(self, *more: Spend) -> bool:
        tokens, cost = reduce(Spend.plus, more, self.spent)
        return (self.max_tokens is None or tokens <= self.max_tokens) and (
            self.max_cost_usd is None or cost <= self.max_cost_usd
        )


class Ledger:
    def __init__(
        self,
        max_tokens: int,
        max_cost_usd: float | None,
        allowance: Allowance | None = None,
        parent: "Ledger | None" = None,
    ) -> None:
        self._max_tokens, self._max_cost, self._allowance = max_tokens, max_cost_usd, allowance
        self._parent = parent
        self.calls: list[Completion] = []
        self._calls_before_pause = 0
        self._held = Spend()
        self.met_allowance = False
        """A call that the query's own budget covered was turned down."""
        self.met_rivals = False
        """The last of those would have been covered, but for the allowance's other queries."""

    def share(self, ways: int) -> "Ledger":
        """For one worker. What it spends is spent here too, and no other can take its part."""
        cost_left = None if self._max_cost is None else self._max_cost - self.committed.cost_usd
        return Ledger(self.tokens_left // ways, cost_left and cost_left / ways, parent=self)

    def carry_over(self, calls: Sequence[Completion]) -> None:
        """From before a pause. They count against the budget, but have been billed already."""
        self.calls, self._calls_before_pause = list(calls), len(calls)

    def affords(self, prompt_tokens: int, completion_tokens: int, price: Price | None) -> bool:
        tokens, cost = self.committed
        call = _worst_case(prompt_tokens, completion_tokens, price)
        if tokens + call.tokens > self._max_tokens:
            return False
        if self._max_cost is not None and (price is None or cost + call.cost_usd > self._max_cost):
            return False
        shared = self._allowance
        if shared and not shared.covers(call, *(each.unbilled for each in shared.running)):
            self.met_allowance, self.met_rivals = True, shared.covers(call, self.unbilled)
            return False
        return not self._parent or self._parent.affords(prompt_tokens, completion_tokens, price)

    @property
    def tokens_left(self) -> int:
        return self._max_tokens - self.committed.tokens

    @property
    def spent(self) -> Spend:
        """Since the last pause, if there was one."""
        return _spend_of(self.calls[self._calls_before_pause :])

    @property
    def committed(self) -> Spend:
        """Spent in all, or set aside for calls that are running."""
        return _spend_of(self.calls).plus(self._held)

    @property
    def unbilled(self) -> Spend:
        return self.spent.plus(self._held)

    @contextmanager
    def hold(
        self, prompt_tokens: int, completion_tokens: int, price: Price | None
    ) -> Iterator[None]:
        """Sets a call's worst case aside while it runs, so parallel calls can't overspend."""
        if not self.affords(prompt_tokens, completion_tokens, price):
            raise BudgetExhausted
        tokens, cost = _worst_case(prompt_tokens, completion_tokens, price)
        self._set_aside(tokens, cost)
        try:
            yield
        finally:
            self._set_aside(-tokens, -cost)

    def _set_aside(self, tokens: int, cost_usd: float) -> None:
        self._held = self._held.plus(Spend(tokens, cost_usd))
        if self._parent:
            self._parent._set_aside(tokens, cost_usd)

    def record(self, call: Completion) -> None:
        self.calls.append(call)
        if self._parent:
            self._parent.record(call)

    @property
    def is_estimated(self) -> bool:
        return any(call.usage_estimated for call in self.calls)

    @property
    def usage(self) -> Usage:
        return usage_of(self.calls)

    @property
    def usage_since_pause(self) -> Usage:
        return usage_of(self.calls[self._calls_before_pause :])

    def saved_ms(self, first_call: int = 0) -> float:
        return sum(call.saved_ms for call in self.calls[first_call:])

    def usage_since(self, earlier: Usage) -> Usage:
        return usage_of(self.calls[earlier.llm_calls :])


def _worst_case(prompt_tokens: int, completion_tokens: int, price: Price | None) -> Spend:
    cost_usd = price.of(prompt_tokens, completion_tokens) if price else 0.0
    return Spend(prompt_tokens + completion_tokens, cost_usd)


def _spend_of(calls: Sequence[Completion]) -> Spend:
    """A call whose price is unknown counts by its tokens alone."""
    return Spend(usage_of(calls).tokens, sum(call.cost_usd or 0.0 for call in calls))


def usage_of(calls: Sequence[Completion]) -> Usage:
    costs = [call.cost_usd for call in calls]
    return Usage(
        llm_calls=len(calls),
        prompt_tokens=sum(call.prompt_tokens for call in calls),
        completion_tokens=sum(call.completion_tokens for call in calls),
        cost_usd=None if None in costs else sum(filter(None, costs), 0.0),
    )
