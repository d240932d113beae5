"""Holds each key and person to its requests a minute, and to its spend a day."""

import os
import threading
import time
from asyncio import to_thread
from datetime import UTC, date, datetime
from functools import reduce
from typing import NamedTuple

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
    """Counts for one server, so each replica admits a key's full rate."""

    def __init__(self) -> None:
        self._limiter = MovingWindowRateLimiter(MemoryStorage())

    def hit(self, account: str, most: int) -> float | None:
        """None if the request is admitted, or else the seconds until one would be."""
        rate = RateLimitItemPerMinute(most)
        if self._limiter.hit(rate, account):
            return None
        return self._limiter.get_window_stats(rate, account).reset_time - time.time()


def count_request(rates: RateLimiter, caller: Caller) -> None:
    most = caller.quota.requests_per_minute
    if most and (wait_s := rates.hit(caller.account, most)) is not None:
        raise OverQuota(
            f"{caller.subject} has made its {most:,} requests for this minute. "
            "Wait, or have its requests_per_minute raised.",
            wait_s,
        )


class Account(NamedTuple):
    day: date
    name: str


class Ledger:
    """What each account has spent, and what each process has set aside for its running calls."""

    def __init__(self) -> None:
        self._spent: dict[Account, Spend] = {}
        self._held: dict[tuple[Account, int], Spend] = {}
        self._lock = threading.RLock()

    def open(self, account: Account, stored: Spend) -> None:
        """Takes in what other replicas, and this one before a restart, have spent."""
        with self._lock:
            if account not in self._spent:
                self._spent = {a: s for a, s in self._spent.items() if a.day >= account.day}
            own = self._spent.get(account, Spend())  # which is ahead while its queries run
            most = max(own.tokens, stored.tokens), max(own.cost_usd, stored.cost_usd)
            self._spent[account] = Spend(*most)

    def balance(self, account: Account) -> tuple[Spend, Spend]:
        """What is spent, and what is set aside."""
        with self._lock:
            held = (spend for (of, _), spend in self._held.items() if of == account)
            return self._spent.get(account, Spend()), reduce(Spend.plus, held, Spend())

    def set_aside(self, account: Account, process: int, more: Spend, limits: Budget) -> bool:
        """False if that would pass the limits."""
        with self._lock:
            if limits.limit_passed_by(reduce(Spend.plus, self.balance(account), more)):
                return False
            self._held[account, process] = self._held.get((account, process), Spend()).plus(more)
            return True

    def release(self, account: Account, process: int, less: Spend) -> None:
        with self._lock:
            left = self._held.pop((account, process), less).minus(less)
            if left.tokens:
                self._held[account, process] = left

    def release_all(self, process: int) -> None:
        with self._lock:
            self._held = {key: held for key, held in self._held.items() if key[1] != process}

    def record(self, account: Account, spend: Spend) -> None:
        with self._lock:
            self._spent[account] = self._spent.get(account, Spend()).plus(spend)


class DailyQuota(Budget):
    """One key's, on one day in UTC: the parent of a query's budget. The ledger has its figures."""

    def __init__(self, store: SpendingStore, ledger: Ledger, caller: Caller, day: date) -> None:
        limits = caller.quota.daily_tokens, caller.quota.daily_cost_usd
        super().__init__(*limits, cost_setting=f"{caller.subject}'s daily_cost_usd")
        self.day, self._store, self._ledger = day, store, ledger
        self._account, self._subject = Account(day, caller.account), caller.subject

    def open(self) -> None:
        self._ledger.open(self._account, self._store.on(*self._account))

    def affords(self, call: Spend) -> bool:
        self.spent, self.held = self._ledger.balance(self._account)
        return super().affords(call)

    def set_aside(self, more: Spend) -> bool:
        limits = Budget(self.max_tokens, self.max_cost_usd)
        return self._ledger.set_aside(self._account, os.getpid(), more, limits)

    def release(self, less: Spend) -> None:
        self._ledger.release(self._account, os.getpid(), less)

    def record(self, call: Completion) -> None:
        self._ledger.record(self._account, spend_of([call]))

    def save(self, spend: Spend) -> None:
        if any(spend):
            self._store.add(*self._account, spend)

    def refusal(self, needed: Spend) -> OverQuota:
        self.spent, self.held = self._ledger.balance(self._account)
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
    def __init__(self, store: SpendingStore, ledger: Ledger) -> None:
        self._store, self._ledger = store, ledger

    async def of(self, caller: Caller) -> DailyQuota | None:
        """None for a caller with no daily limit."""
        if not caller.quota.caps_spending:
            return None
        quota = DailyQuota(self._store, self._ledger, caller, datetime.now(UTC).date())
        await to_thread(quota.open)
        return quota
