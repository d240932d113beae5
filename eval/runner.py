"""Runs suites through the engine that serves `POST /query`."""

from asyncio import to_thread
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import product
from typing import Protocol

from core.documents import DEFAULT_COLLECTION
from core.errors import InvalidInput, ModelError
from core.progress import Progress
from eval.records import Record, retrieval_record, with_answer, with_failure
from eval.suites import Case, Suite, sample
from indexers.indexer import Indexer
from router.engine import Engine
from router.request import QueryRequest

_RECALL_DEPTH = 5
_FAILURES_IN_A_ROW = 3


class Bench(Protocol):
    """An engine over an index that belongs to one suite."""

    @property
    def indexer(self) -> Indexer: ...

    @property
    def engine(self) -> Engine: ...


OpenBench = Callable[[Suite], AbstractContextManager[Bench]]


@dataclass(frozen=True)
class Plan:
    suites: Sequence[Suite]
    routes: Sequence[str]
    types: Sequence[str] = ()
    limit: int | None = None
    answers: bool = True

    def __post_init__(self) -> None:
        names = [suite.name for suite in self.suites]
        if repeated := {name for name in names if names.count(name) > 1}:
            raise InvalidInput(f"Two suites are named {min(repeated)!r}. Rename one's folder.")
        known = {case.kind for suite in self.suites for case in suite.cases}
        if missing := set(self.types) - known:
            raise InvalidInput(
                f"No question has the type {min(missing)!r}. There are: {', '.join(sorted(known))}."
            )

    def cases(self, suite: Suite) -> list[Case]:
        return sample(
            [c for c in suite.cases if not self.types or c.kind in self.types], self.limit
        )


async def run(plan: Plan, open_bench: OpenBench, progress: Progress) -> AsyncIterator[Record]:
    """One question at a time, so that latencies are those of an idle server."""
    failures = 0
    for suite in plan.suites:
        if not (work := list(product(plan.cases(suite), plan.routes))):
            continue
        with open_bench(suite) as bench:
            await to_thread(bench.indexer.mirror, DEFAULT_COLLECTION, suite.documents, progress)
            for done, (case, route) in enumerate(work):
                progress(f"Asking {suite.name}", done, len(work))
                record = await _ask(bench.engine, suite, case, route, plan.answers)
                yield record
                failures = failures + 1 if record.error else 0
                if failures == _FAILURES_IN_A_ROW:
                    raise ModelError(f"Stopped after {failures} failures in a row. {record.error}")


async def _ask(engine: Engine, suite: Suite, case: Case, route: str, answers: bool) -> Record:
    request = QueryRequest(query=case.question, route=route, filter=case.filter)
    retrieval = request.model_copy(update={"top_k": _RECALL_DEPTH, "synthesize": False})
    # The answer goes first, so that its latency gains nothing from the other call's warm caches.
    try:
        outcome = await engine.query(request) if answers else None
    except ModelError as error:
        record = retrieval_record(suite.name, case, route, await engine.query(retrieval))
        return with_failure(record, case, error)
    record = retrieval_record(suite.name, case, route, await engine.query(retrieval))
    return with_answer(record, case, outcome) if outcome else record
