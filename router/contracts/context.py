"""The limits within which one query, or one of its workers, runs."""

import time
import uuid
from dataclasses import dataclass, field

from core.models.budget import Budget
from core.records.access import AccessScope


@dataclass(frozen=True)
class QueryContext:
    access: AccessScope
    budget: Budget
    timeout_s: float
    run_id: str = field(default_factory=lambda: uuid.uuid4().hex)
    started: float = field(default_factory=time.perf_counter)

    @property
    def seconds_left(self) -> float:
        return self.timeout_s - (time.perf_counter() - self.started)
