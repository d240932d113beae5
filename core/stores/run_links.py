"""Keeps a graph server's copy of the runs, linked to what they used, in step with the catalog."""

from collections.abc import Sequence
from typing import Protocol

from core.stores.catalog import Collection
from core.stores.runs import RunStore, StoredRun

_RUNS_AT_A_TIME = 100
_BATCHES_A_ROUND = 10


class RunGraph(Protocol):
    def holds_runs(self, collection: Collection) -> bool | None:
        """None if it holds nothing of the collection yet."""

    def put(self, collection: Collection, runs: Sequence[StoredRun]) -> None: ...

    def remove(self, collections: Sequence[Collection], run_ids: Sequence[str]) -> None: ...


class RunLinks:
    def __init__(self, graph: RunGraph, runs: RunStore) -> None:
        self.graph, self._runs = graph, runs

    def advance(self, collection: Collection) -> None:
        """Safe to repeat, and for two replicas to do at once."""
        holds_runs = self.graph.holds_runs(collection)
        if holds_runs is None:
            return
        if not holds_runs:  # it is new, or was rebuilt
            self._runs.mark_unlinked(collection.name)
            self.graph.put(collection, [])
        for _ in range(_BATCHES_A_ROUND):
            if not (waiting := self._runs.unlinked(collection.name, _RUNS_AT_A_TIME)):
                return
            self.graph.put(collection, waiting)
            self._runs.mark_linked(waiting)
