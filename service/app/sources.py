"""The sources in the config: when each is due, and how its last run went."""

import time
from collections.abc import Mapping
from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from core.errors import NotFound
from core.records.documents import digest
from core.stores.sources import SourceStore, StoredSource
from indexers.contracts import FileLimits
from indexers.pipeline.syncing import SyncOutcome
from indexers.sources.settings import Kind, SourceSettings
from service.app.callers import Caller

_RETRY_S = 300
_DISAGREEMENT_S = 60  # or replicas with different configs would take turns without a rest


class SourceRun(SyncOutcome):
    started_at: datetime
    finished_at: datetime


class SourceState(BaseModel):
    name: str
    collection: str
    kind: Kind
    location: str
    every_s: float
    status: Literal["waiting", "running", "done", "failed"]
    """`waiting` for its first run or one that was asked for. `done` and `failed` are the last's."""
    next_run_at: datetime
    last_run: SourceRun | None


class Sources:
    def __init__(
        self, store: SourceStore, declared: Mapping[str, SourceSettings], limits: FileLimits
    ) -> None:
        self._store, self.declared, self.limits = store, declared, limits
        self._ran_at: dict[str, float] = {}
        """In this process."""

    def visible_to(self, caller: Caller, collection: str | None) -> list[SourceState]:
        caller.require("write", collection)
        return [
            self._describe(name, writer)
            for name, source in self.declared.items()
            if collection in (None, source.collection)
            and (writer := caller.acting_as("write", source.collection))
            and self._admits(writer, name)
        ]

    def request(self, name: str, caller: Caller) -> SourceState:
        source = self.declared.get(name)
        caller.require("write", source.collection if source else None)
        if not source or not self._admits(caller, name):
            raise NotFound(f"There is no source {name[:80]!r}. GET /sources lists them.")
        self._store.request(name)
        return self._describe(name, caller)

    def is_syncing(self, collection: str) -> bool:
        names = (name for name, each in self.declared.items() if each.collection == collection)
        return any(self._store.find(name).running_since for name in names)

    def due(self) -> list[str]:
        """Those whose settings have changed come first, since an audience may have."""
        found = [each for each in map(self._store.find, self.declared) if self.is_due(each)]
        found.sort(key=lambda each: (not self.has_changed(each), self._due_at(each)))
        return [each.name for each in found]

    def is_due(self, stored: StoredSource) -> bool:
        return stored.running_since is not None or self._due_at(stored) <= time.time()

    def has_changed(self, stored: StoredSource) -> bool:
        return bool(stored.last_run and stored.last_run["settings"] != self._digest(stored.name))

    def record(self, name: str, started_at: float, outcome: SyncOutcome) -> None:
        self._ran_at[name] = now = time.time()
        times = {"started_at": started_at, "finished_at": now}
        self._store.finish(name, outcome.model_dump() | times | {"settings": self._digest(name)})

    def _due_at(self, stored: StoredSource) -> float:
        run, ran_at = stored.last_run, self._ran_at.get(stored.name)
        if stored.requested_at or not run:
            return stored.requested_at or 0
        every_s, finished_at = self.declared[stored.name].every_s, float(run["finished_at"])
        if self.has_changed(stored):
            return ran_at + _DISAGREEMENT_S if ran_at else 0
        if run["detail"]:  # a restart may have brought the right password
            return finished_at + min(every_s, _RETRY_S) if ran_at else 0
        return finished_at + every_s

    def _digest(self, name: str) -> str:
        source = self.declared[name]
        plain = source.model_dump(exclude={"url", "password", "options", "every_s"})
        return digest(source.location, plain, self.limits.model_dump())

    def _admits(self, caller: Caller, name: str) -> bool:
        return caller.access.narrowed().admits(f"{name}/", self.declared[name].metadata)

    def _describe(self, name: str, caller: Caller) -> SourceState:
        source, stored = self.declared[name], self._store.find(name)
        run = SourceRun.model_validate(stored.last_run) if stored.last_run else None
        if run and caller.access.filter:  # which can't be tried on a file that wasn't read
            run.errors = []
            run.detail = run.detail and "It failed. Someone with no filter can see why."
        if stored.running_since:
            status = "running"
        elif stored.requested_at or not run or self.has_changed(stored):
            status = "waiting"
        else:
            status = "failed" if run.detail else "done"
        shown = {key: getattr(source, key) for key in ("collection", "kind", "location", "every_s")}
        next_run_at = max(self._due_at(stored), time.time())
        return SourceState.model_validate(
            shown | {"name": name, "status": status, "next_run_at": next_run_at, "last_run": run}
        )
