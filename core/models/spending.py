"""A ceiling on what a whole job, such as an eval, may spend on models."""

from core.errors import InvalidInput, SpendingCapReached
from core.models.llm import Bill, Completion, Llm, Prompt, TextSink, WrappedLlm, size_of


class Purse:
    def __init__(self, cap_usd: float | None = None) -> None:
        self.cap_usd = cap_usd
        self.spent_usd = 0.0
        self.held_usd = 0.0

    def paying_for(self, llm: Llm) -> Llm:
        if self.cap_usd is not None and llm.price is None:
            raise InvalidInput(
                f"--max-cost can't be enforced: the price of {llm.name} is unknown. "
                "Set llm.input_cost_per_token and llm.output_cost_per_token."
            )
        return _PaidLlm(llm, self)

    def hold(self, cost_usd: float) -> None:
        if self.cap_usd is not None and self.spent_usd + self.held_usd + cost_usd > self.cap_usd:
            raise SpendingCapReached(
                f"The next call to the model could pass --max-cost ${self.cap_usd:g}."
            )
        self.held_usd += cost_usd


class _PaidLlm(WrappedLlm):
    """Sets a call's worst case aside while it runs, so parallel calls can't overspend."""

    def __init__(self, llm: Llm, purse: Purse) -> None:
        super().__init__(llm)
        self._purse = purse

    async def complete(
        self,
        prompt: Prompt,
        max_tokens: int,
        on_text: TextSink | None = None,
        bill: Bill | None = None,
    ) -> Completion:
        def pay(completion: Completion) -> None:
            self._purse.spent_usd += completion.cost_usd or 0
            if bill:
                bill(completion)

        size = size_of(self, prompt)
        worst = self.price.of(size, max_tokens) if self.price else 0.0
        self._purse.hold(worst)
        try:
            return await self.wrapped.complete(prompt, max_tokens, on_text, pay)
        finally:
            self._purse.held_usd -= worst
