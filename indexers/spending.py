"""Holds an enrichment's calls to its caps."""

import asyncio
import math

from core.errors import SpendingCapReached
from core.models.llm import Completion, Llm, Prompt, size_of
from core.stores.spending import Spend
from indexers.enrichment_records import Caps, EnrichResult


class EnrichmentPurse:
    """Unlike an eval's `Purse`, it counts in a result that outlives the process, and it waits for
    the calls under way before it refuses one."""

    def __init__(self, caps: Caps, result: EnrichResult) -> None:
        self._caps, self._result = caps, result
        self._held: list[Spend] = []

    async def call(
        self, llm: Llm, prompt: Prompt, max_tokens: int, is_window: bool = False
    ) -> Completion:
        """Its worst case is set aside while it runs, so parallel calls can't pass a cap."""
        size = size_of(llm, prompt)
        worst = Spend(size + max_tokens, llm.price.of(size, max_tokens) if llm.price else 0.0)
        while (cap := self._cap_passed_by(worst, is_window)) and self._held:
            await asyncio.sleep(0.05)  # those that are running will cost less than was set aside
        if cap:
            self._result.stopped_by = cap
            raise SpendingCapReached(cap)
        self._result.windows += is_window
        self._held.append(worst)
        try:
            return await llm.complete(prompt, max_tokens, bill=self._bill)
        finally:
            self._held.remove(worst)

    def _cap_passed_by(self, call: Spend, is_window: bool) -> str | None:
        result = self._result
        spent = Spend(result.prompt_tokens + result.completion_tokens, result.cost_usd or 0)
        spends = [spent, call, *self._held]
        needs = {
            "max_tokens": sum(each.tokens for each in spends),
            "max_cost_usd": math.fsum(each.cost_usd for each in spends),
            "max_windows": result.windows + is_window,
        }
        limits = self._caps.model_dump(exclude_none=True)
        return next((cap for cap, need in needs.items() if need > limits.get(cap, math.inf)), None)

    def _bill(self, call: Completion) -> None:
        result = self._result
        result.prompt_tokens += call.prompt_tokens
        result.completion_tokens += call.completion_tokens
        before, cost = result.cost_usd, call.cost_usd
        result.cost_usd = None if before is None or cost is None else before + cost
