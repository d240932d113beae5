"""Holds each key to its requests a minute, and to its spend a day."""

import time
from asyncio import to_thread
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime

from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import MovingWindowRateLimiter

from core.errors import OverQuota
from core.stores.spending import Spend, SpendingStore
from core.text.values import DAY_S
from router.budget import Allowance, Ledger
from service.keys import Caller

_WAIT_FOR_OTHERS_S = 5


class RateLimiter:
    """Counts in this process, so each replica admits a key's full rate."""

    def __init__(self) -> None:
        self._limiter = MovingWindowRateLimiter(MemoryStorage())

    def count(self, caller: Caller) -> None:
        if not (most := caller.quota.requests_per_minute):
            return
        rate, name = RateLimitItemPerMinute(most), str(caller.name)
        if not self._limiter.hit(rate, name):
            raise OverQuota(
                f"Your key has made its {most:,} requests for this minute. "
                "Wait, or have its requests_per_minute raised.",
                self._limiter.get_window_stats(rate, name).reset_time - time.time(),
            )


class DailySpend(Allowance):
    """One key's, on one day in UTC. Only the event loop changes it."""

    def __init__(self, store: SpendingStore, caller: Caller, day: date) -> None:
        super().__init__(caller.quota.daily_tokens, caller.quota.daily_cost_usd)
        self.day, self._store, self._name = day, store, str(caller.name)

    async def refresh(self) -> None:
        """Takes in what other replicas, and this one before a restart, have spent."""
        stored = await to_thread(self._store.on, self.day, self._name)
        own = self.spent  # which is ahead if a query has ended meanwhile
        self.spent = Spend(max(own.tokens, stored.tokens), max(own.cost_usd, stored.cost_usd))

    @contextmanager
    def paying_for(self, ledger: Ledger) -> Iterator[None]:
        self.running += (ledger,)
        try:
            yield
        finally:
            self.spent = self.spent.plus(ledger.spent)
            self.running = tuple(each for each in self.running if each is not ledger)

    def save(self, spend: Spend) -> None:
        if any(spend):
            self._store.add(self.day, self._name, spend)

    def refusal(self, of: Ledger) -> OverQuota:
        """`of` is the ledger of a query that was turned down."""
        if of.met_rivals:
            return OverQuota(
                "What is left of your key's daily limit was set aside for its other queries. "
                "Try again when they have ended.",
                _WAIT_FOR_OTHERS_S,
            )
        used = [
            f"{self.spent.tokens:,} of {self.max_tokens or 0:,} daily_tokens"
            * (self.max_tokens is not None),
            f"${self.spent.cost_usd:.4g} of ${self.max_cost_usd or 0:g} daily_cost_usd"
            * (self.max_cost_usd is not None),
        ]
        return OverQuota(
            f"Your key has spent {' and '.join(filter(None, used))}, and the rest won't pay for "
            "this answer. The day ends at midnight UTC. `synthesize: false` still finds sources.",
            DAY_S - time.time() % DAY_S,
        )


class DailySpends:
    def __init__(self, store: SpendingStore) -> None:
        self._store = store
        self._by_key: dict[str | None, DailySpend] = {}

    async def of(self, caller: Caller) -> DailySpend | None:
        """None for a caller with no daily limit."""
        if not caller.quota.caps_spending:
            return None
        today, spend = datetime.now(UTC).date(), self._by_key.get(caller.name)
        if not spend or spend.day != today:
            spend = self._by_key[caller.name] = DailySpend(self._store, caller, today)
        await spend.refresh()
        return spend
