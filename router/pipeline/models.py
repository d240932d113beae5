"""The models of one query: held to its budget, and replaced by the fallback if one fails."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from core.errors import ModelError, Overloaded
from core.models.budget import BudgetedLlm
from core.models.llm import Llm
from router.contracts.stages import Llms
from router.pipeline.recorder import RunRecorder

_SHARE_BEFORE_FALLBACK = 0.5  # of the time left, so that a model that hangs leaves it some

Result = TypeVar("Result")


class QueryModels:
    def __init__(self, llms: Llms, recorder: RunRecorder) -> None:
        self._llms, self._recorder = llms, recorder
        self._stand_in: Llm | None = None

    @property
    def plan(self) -> BudgetedLlm:
        return self._budgeted(self._llms.plan)

    @property
    def answer(self) -> BudgetedLlm:
        is_long = self._recorder.route == "long_context"
        own = self._llms.long_context if is_long else self._llms.answer
        return self._budgeted(self._stand_in or own)

    @property
    def verify(self) -> BudgetedLlm:
        return self._budgeted(self._stand_in or self._llms.verify)

    async def or_fall_back(self, work: Callable[[], Awaitable[Result]]) -> Result:
        """The whole of `work` is done again, since its prompts were fitted to the first model."""
        recorder, fallback, evidence = self._recorder, self._llms.fallback, self._recorder.evidence
        if fallback and not self._stand_in:
            try:
                async with asyncio.timeout(recorder.context.seconds_left * _SHARE_BEFORE_FALLBACK):
                    return await work()
            except (ModelError, Overloaded, TimeoutError) as error:
                name = self.answer.name
                cause = str(error) or f"The model {name!r} was too slow for budget.timeout_s."
                self._stand_in, recorder.evidence = fallback, evidence
                recorder.warn(
                    "model_fallback", f"{cause} The fallback, {fallback.name}, took over."
                )
                await recorder.events.retract(cause)
        return await work()

    def _budgeted(self, llm: Llm) -> BudgetedLlm:
        return BudgetedLlm(llm, self._recorder.context.budget)
