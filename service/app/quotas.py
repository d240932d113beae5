"""Holds each key and person to its requests a minute, and to its spend a day."""

import time
from asyncio import to_thread
from datetime import UTC, date, datetime

from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import MovingWindowRateLimiter

from core.errors import OverQuota
from core.models.budget import Budget, spend_of
from core.models.llm import Completion
from core.records.spend import Spend
from core.stores.spending import SpendingStore
from core.text.dates import DAY_S
from service.app.callers import Caller

_WAIT_FOR_OTHERS_S = 5


class RateLimiter:
    """Counts in this process, so each replica admits a key's full rate."""

    def __init__(self) -> None:
        self._limiter = MovingWindowRateLimiter(MemoryStorage())

    def count(self, caller: Caller) -> None:
        if not (most := caller.quota.requests_per_minute):
            return
        rate, name = RateLimitItemPerMinute(most), caller.account
        if not self._limiter.hit(rate, name):
            raise OverQuota(
                f"{caller.subject} has made its {most:,} requests for this minute. "
                "Wait, or have its requests_per_minute raised.",
                self._limiter.get_window_stats(rate, name).reset_time - time.time(),
            )


class DailyQuota(Budget):
    """One key's, on one day in UTC: the parent of its queries' budgets."""

    def __init__(self, store: SpendingStore, caller: Caller, day: date) -> None:
        limits = caller.quota.daily_tokens, caller.quota.daily_cost_usd
        super().__init__(*limits, cost_setting=f"{caller.subject}'s daily_cost_usd")
        self.day, self._store, self._name = day, store, caller.account
        self._subject = caller.subject

    def record(self, call: Completion) -> None:
        """Without keeping the call, of which a day has too many."""
        self.spent = self.spent.plus(spend_of([call]))

    async def refresh(self) -> None:
        """Takes in what other replicas, and this one before a restart, have spent."""
        stored = await to_thread(self._store.on, self.day, self._name)
        own = self.spent  # which is ahead while its queries run
        self.spent = Spend(max(own.tokens, stored.tokens), max(own.cost_usd, stored.cost_usd))

    def save(self, spend: Spend) -> None:
        if any(spend):
            self._store.add(self.day, self._name, spend)

    def refusal(self, needed: Spend) -> OverQuota:
        if not self.limit_passed_by(needed):
            return OverQuota(
                "What is left of your daily limit was set aside for your other queries. "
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
            f"{self._subject} has spent {' and '.join(filter(None, used))}, and the rest won't pay "
            "for this answer. The day ends at midnight UTC. You can still search without one.",
            DAY_S - time.time() % DAY_S,
        )


class DailyQuotas:
    def __init__(self, store: SpendingStore) -> None:
        self._store = store
        self._by_key: dict[str, DailyQuota] = {}

    async def of(self, caller: Caller) -> DailyQuota | None:
        """None for a caller with no daily limit."""
        if not caller.quota.caps_spending:
            return None
        today, quota = datetime.now(UTC).date(), self._by_key.get(caller.account)
        if not quota or quota.day != today:
            quota = self._by_key[caller.account] = DailyQuota(self._store, caller, today)
        # A person's limits change with their groups.
        quota.max_tokens = caller.quota.daily_tokens
        quota.max_cost_usd = caller.quota.daily_cost_usd
        await quota.refresh()
        return quota
