"""Runs in Neo4j. They hold no question, answer or note, so a deletion has nothing to erase."""

from collections.abc import Sequence
from typing import Any

from core.stores.catalog import Collection
from core.stores.database import in_batches
from core.stores.follower import index_name
from core.stores.runs import StoredRun
from core.stores.servers import cypher
from core.stores.servers.bolt import Bolt

_RUNS_PER_TRANSACTION = 25  # each has its steps, and their links to what they used
_OF_A_STEP = ("name", "kind", "worker", "start_ms", "end_ms", "branch")


class Neo4jRuns:
    def __init__(self, bolt: Bolt) -> None:
        self._bolt = bolt

    def holds_runs(self, collection: Collection) -> bool | None:
        rows = self._bolt.read(cypher.HOLDS_RUNS, collection=index_name(collection.id))
        return bool(rows[0][0]) if rows else None

    def put(self, collection: Collection, runs: Sequence[StoredRun]) -> None:
        for statement in () if runs else cypher.CONSTRAINTS:  # an older graph lacks the runs' own
            self._bolt.write_one(statement)
        for nodes in [*in_batches(map(_run, runs), _RUNS_PER_TRANSACTION)] or [[]]:
            self._bolt.write_one(cypher.PUT_RUNS, collection=index_name(collection.id), runs=nodes)

    def remove(self, collections: Sequence[Collection], run_ids: Sequence[str]) -> None:
        names = [index_name(each.id) for each in collections]
        for ids in in_batches(run_ids, _RUNS_PER_TRANSACTION):
            self._bolt.write_one(cypher.REMOVE_RUNS, collections=names, runs=ids)


def _run(run: StoredRun) -> dict[str, Any]:
    response = run.response
    properties = response["usage"] | {
        "created_at": run.created_at,
        "status": response["status"],
        "route": response["route"],
        "flow": run.flow,
        "flow_version": (response.get("flow") or {}).get("version"),
    }
    return {"id": run.id, "properties": properties, "steps": [*map(_step, run.steps)]}


def _step(step: dict[str, Any]) -> dict[str, Any]:
    calls = step["model_calls"]
    properties = {name: step[name] for name in _OF_A_STEP} | {
        "models": [call["model"] for call in calls],
        "tokens": sum(call["prompt_tokens"] + call["completion_tokens"] for call in calls),
    }
    passages = [passage["passage_id"] for passage in step["passages"]]
    return {"properties": properties, "passages": passages, "entities": step["entities"]}
