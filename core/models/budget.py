"""Limits on what models may cost: for a worker, a query, a key's day or a whole job."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import reduce
from typing import Literal

from core.errors import InvalidInput, SpendingCapReached
from core.models.llm import Bill, Completion, Llm, Prompt, TextSink, WrappedLlm, size_of
from core.records.spend import Spend


class BudgetExhausted(Exception):
    """Never leaves the engine, which abstains."""


@dataclass(eq=False)
class Budget:
    """Whatever is spent or set aside here also counts in `parent`."""

    max_tokens: int | None = None
    max_cost_usd: float | None = None
    parent: "Budget | None" = None
    cost_setting: str = "budget.max_cost_usd"
    """What messages call `max_cost_usd`."""
    error: Callable[[], Exception] = BudgetExhausted
    spent: Spend = field(default_factory=Spend)
    held: Spend = field(default_factory=Spend)
    """Set aside for the calls that are running."""
    calls: list[Completion] = field(default_factory=list)
    refused_by_parent: Spend | None = None
    """What was last asked of `parent` in vain, with all that is held here."""
    has_failed_call: bool = False

    def share(self, ways: int) -> "Budget":
        """One equal part of what is left, which no other part can take."""
        tokens, cost = self.spent.plus(self.held)
        return Budget(
            None if self.max_tokens is None else (self.max_tokens - tokens) // ways,
            None if self.max_cost_usd is None else (self.max_cost_usd - cost) / ways,
            self,
        )

    @property
    def tokens_left(self) -> int | None:
        return self.max_tokens and self.max_tokens - self.spent.plus(self.held).tokens

    def limit_passed_by(self, more: Spend) -> Literal["max_tokens", "max_cost_usd"] | None:
        tokens, cost = self.spent.plus(more)
        if self.max_tokens is not None and tokens > self.max_tokens:
            return "max_tokens"
        if self.max_cost_usd is not None and cost > self.max_cost_usd:
            return "max_cost_usd"
        return None

    def affords(self, call: Spend) -> bool:
        if self.limit_passed_by(self.held.plus(call)):
            return False
        if self.parent and not self.parent.affords(call):
            self.refused_by_parent = self.held.plus(call)
            return False
        return True

    def check_can_price(self, llm: Llm) -> None:
        for budget in self._with_ancestors():
            if budget.max_cost_usd is not None and llm.price is None:
                raise InvalidInput(
                    f"{budget.cost_setting} can't be enforced: the price of {llm.name} is unknown. "
                    "Set llm.input_cost_per_token and llm.output_cost_per_token."
                )

    @contextmanager
    def hold(self, worst: Spend) -> Iterator[None]:
        """Sets a call's worst case aside while it runs, so parallel calls can't overspend."""
        if not (self.affords(worst) and self.set_aside(worst)):
            raise self.error()
        try:
            yield
        except BaseException:
            for budget in self._with_ancestors():
                budget.has_failed_call = True
            raise
        finally:
            self.release(worst)

    def record(self, call: Completion) -> None:
        self.spent = self.spent.plus(spend_of([call]))
        self.calls.append(call)
        if self.parent:
            self.parent.record(call)

    def set_aside(self, more: Spend) -> bool:
        """False if another process has just taken what an ancestor had left."""
        if self.parent and not self.parent.set_aside(more):
            self.refused_by_parent = self.held.plus(more)
            return False
        self.held = self.held.plus(more)
        return True

    def release(self, less: Spend) -> None:
        self.held = self.held.minus(less)
        if self.parent:
            self.parent.release(less)

    def _with_ancestors(self) -> list["Budget"]:
        return [self, *self.parent._with_ancestors()] if self.parent else [self]


class BudgetedLlm(WrappedLlm):
    """Makes a call only if the budget would pay for its worst case."""

    def __init__(self, llm: Llm, budget: Budget) -> None:
        super().__init__(llm)
        self._budget = budget

    def affords(self, prompt_tokens: int, completion_tokens: int) -> bool:
        return self._budget.affords(worst_case(self, prompt_tokens, completion_tokens))

    async def complete(
        self,
        prompt: Prompt,
        max_tokens: int,
        on_text: TextSink | None = None,
        bill: Bill | None = None,
    ) -> Completion:
        def pay(call: Completion) -> None:
            self._budget.record(call)
            if bill:
                bill(call)

        self._budget.check_can_price(self)
        with self._budget.hold(worst_case(self, size_of(self, prompt), max_tokens)):
            return await self.wrapped.complete(prompt, max_tokens, on_text, pay)


def job_budget(max_cost_usd: float | None = None) -> Budget:
    """For a command's `--max-cost`, which stops the command and not just one query."""
    message = f"The next call to the model could pass --max-cost ${max_cost_usd or 0:g}."
    return Budget(
        max_cost_usd=max_cost_usd,
        cost_setting="--max-cost",
        error=lambda: SpendingCapReached(message),
    )


def worst_case(llm: Llm, prompt_tokens: int, completion_tokens: int) -> Spend:
    cost_usd = llm.price.of(prompt_tokens, completion_tokens) if llm.price else 0.0
    return Spend(prompt_tokens + completion_tokens, cost_usd)


def spend_of(calls: Sequence[Completion]) -> Spend:
    """A call whose price is unknown counts by its tokens alone."""
    each = (Spend(c.prompt_tokens + c.completion_tokens, c.cost_usd or 0.0) for c in calls)
    return reduce(Spend.plus, each, Spend())
