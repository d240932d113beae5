"""An enrichment's caps, and what it has done and spent against them."""

import asyncio
import math

from pydantic import BaseModel, Field

from core.errors import SpendingCapReached
from core.models.llm import Completion, Llm, Prompt, size_of
from core.validation import Strict


class Caps(Strict):
    max_cost_usd: float | None = Field(None, ge=0)
    max_tokens: int | None = Field(None, ge=0)
    max_windows: int | None = Field(None, ge=0)
    summaries: bool = True
    """False leaves the communities' extractive summaries as they are."""


class EnrichEstimate(BaseModel):
    windows: int
    summaries: int
    tokens: int
    cost_usd: float | None


class EnrichResult(BaseModel):
    windows: int = 0
    """Sent to the model."""
    cached: int = 0
    """Whose text had been through it before."""
    facts: int = 0
    dropped: int = 0
    """Whose quote or names weren't in the text, or that were outside the schema."""
    summaries: int = 0
    failed: int = 0
    """Calls. The next run tries those again."""
    remaining: int = 0
    """Windows."""
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cost_usd: float | None = 0.0
    seconds: float = 0
    stopped_by: str | None = None
    """The cap that ended it."""


class Tab:
    def __init__(self, caps: Caps, result: EnrichResult) -> None:
        self._caps, self.result = caps, result
        self._held: list[tuple[int, float]] = []

    async def call(
        self, llm: Llm, prompt: Prompt, max_tokens: int, is_window: bool = False
    ) -> Completion:
        """Its worst case is set aside while it runs, so parallel calls can't pass a cap."""
        size = size_of(llm, prompt)
        worst = size + max_tokens, llm.price.of(size, max_tokens) if llm.price else 0.0
        while (cap := self._cap_passed_by(worst, is_window)) and self._held:
            await asyncio.sleep(0.05)  # those that are running will cost less than was set aside
        if cap:
            self.result.stopped_by = cap
            raise SpendingCapReached(cap)
        self.result.windows += is_window
        self._held.append(worst)
        try:
            return await llm.complete(prompt, max_tokens, bill=self._bill)
        finally:
            self._held.remove(worst)

    def _cap_passed_by(self, call: tuple[int, float], is_window: bool) -> str | None:
        result = self.result
        spent = result.prompt_tokens + result.completion_tokens, result.cost_usd or 0
        tokens, cost = map(math.fsum, zip(spent, call, *self._held, strict=True))
        needs = {
            "max_tokens": tokens,
            "max_cost_usd": cost,
            "max_windows": result.windows + is_window,
        }
        limits = self._caps.model_dump(exclude_none=True)
        return next((cap for cap, need in needs.items() if need > limits.get(cap, math.inf)), None)

    def _bill(self, call: Completion) -> None:
        result = self.result
        result.prompt_tokens += call.prompt_tokens
        result.completion_tokens += call.completion_tokens
        before, cost = result.cost_usd, call.cost_usd
        result.cost_usd = None if before is None or cost is None else before + cost
