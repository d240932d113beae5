"""What calls to models have cost."""

from typing import NamedTuple


class Spend(NamedTuple):
    tokens: int = 0
    cost_usd: float = 0.0

    def plus(self, other: "Spend") -> "Spend":
        return Spend(self.tokens + other.tokens, self.cost_usd + other.cost_usd)

    def minus(self, other: "Spend") -> "Spend":
        return Spend(self.tokens - other.tokens, self.cost_usd - other.cost_usd)
