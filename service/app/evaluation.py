"""Runs an eval on indexes of its own, away from the user's collections and run history."""

import asyncio
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

from core.errors import ModelError, StoreError
from core.models.budget import Budget, job_budget
from core.models.llm import Llm
from core.progress import Progress, unwatched
from core.records.documents import DEFAULT_COLLECTION, digest
from core.text.analysis import ANALYSIS_VERSION
from core.text.files import read_text, replace_file
from eval.harness.estimate import Estimate, estimate
from eval.harness.journal import Journal, RunState
from eval.harness.records import Record
from eval.harness.runner import EvalPlan, Runner
from eval.reporting.report import Report, write_report
from eval.suites.format import Suite
from indexers.pipeline.enrichment_records import Caps, EnrichEstimate, EnrichResult
from router.contracts.routing import AUTO
from router.contracts.settings import CollectionSettings
from router.engine import Engine
from service.app.application import Application, open_application
from service.config import Config, data_folder
from service.wiring.components import ROUTES
from service.wiring.engine import load_policy
from service.wiring.models import QUERY_ROLES, Models

_BILL_FILE = "enrichment.json"


@dataclass(frozen=True)
class EvalOptions:
    """How an eval is run. None of this bears on what it scores."""

    concurrency: int = 1
    resume: bool | None = None
    discard: bool = False
    budget: Budget = field(default_factory=job_budget)
    reuse_replies: bool = True


class Evaluation:
    def __init__(
        self,
        plan: EvalPlan,
        config: Config,
        out: Path,
        options: EvalOptions | None = None,
        collection: str | None = None,
        enrich: bool = False,
    ) -> None:
        """With `collection`, the suites are asked under that collection's settings."""
        self._plan, self._out, self._options = plan, out, options or EvalOptions()
        self._config, self._collection = _as_default(config, collection), collection
        self._models = Models(
            self._config,
            self._options.budget,
            reply_cache() if self._options.reuse_replies else None,
        )
        load_policy(self._config)  # a missing router should be named before any indexing
        self._judge: Llm | None = self._models.llm("judge") if plan.judged else None
        self._recipe: str | None = None
        if enrich:
            names = [self._models.llm(role).name for role in ("extract", "summarize")]
            self._recipe = digest(names, config.enrich.model_dump(exclude={"concurrency"}))[:8]
        self.indexing: dict[str, EnrichResult] = {}
        """What enriching each suite has taken, also in earlier runs."""
        self.journal = Journal(out, self._state(), self._options.resume)

    @property
    def is_paid(self) -> bool:
        is_local = all(self._config.llm.for_role(role).local_model for role in QUERY_ROLES)
        return self._plan.answers and not (is_local and (not self._judge or self._judge.is_local))

    def estimate(self, progress: Progress = unwatched) -> Estimate:
        """Of the questions that remain."""
        prices = {role: getattr(self._models.llms, role).price for role in QUERY_ROLES}
        prices |= {"judge": self._judge.price} if self._judge else {}
        total = Estimate()
        for suite in self._plan.suites if self._plan.answers else ():
            if tasks := self._plan.tasks(suite, self.journal.records):
                with self._bench(suite, progress) as bench:
                    total += asyncio.run(estimate(bench.engine, tasks, prices))
        return total

    def run(self, progress: Progress = unwatched) -> Report:
        @contextmanager
        def open_engine(suite: Suite) -> Iterator[Engine]:
            with self._bench(suite, progress) as bench:
                if self._recipe:
                    self._enrich(suite, bench, progress)
                yield bench.engine
                if self._options.discard:
                    bench.indexer.delete_collection(DEFAULT_COLLECTION)
                    (bench.folder.path / _BILL_FILE).unlink(missing_ok=True)

        if self._plan.answers:
            self._models.download()  # loading waits for a reply that hasn't been kept
        runner = Runner(open_engine, self._judge, self._options.concurrency, progress)
        with self.journal.writing() as keep, asyncio.Runner() as loop:
            runner.run(loop, self._plan, self.journal.records, keep)
        records = self._in_order(self.journal.records)
        report = write_report(records, self._setup, self._out)
        self.journal.finish(records)
        return report

    def estimate_enrichment(self, progress: Progress = unwatched) -> list[EnrichEstimate]:
        estimates = []
        for suite in self._plan.suites:
            with self._bench(suite, progress) as bench:
                estimates.append(bench.enrichment(DEFAULT_COLLECTION, Caps()).estimate())
                self.indexing[suite.name] = _enriched_so_far(bench)
        return estimates

    def _enrich(self, suite: Suite, bench: Application, progress: Progress) -> None:
        enrichment = bench.enrichment(DEFAULT_COLLECTION, Caps())
        self.indexing[suite.name] = enrichment.result = _enriched_so_far(bench)
        try:
            if asyncio.run(enrichment.run(progress)).remaining:
                raise ModelError(f"{enrichment.result.remaining:,} windows couldn't be enriched.")
        finally:
            replace_file(
                bench.folder.path / _BILL_FILE, enrichment.result.model_dump_json().encode()
            )

    def _bench(self, suite: Suite, progress: Progress) -> AbstractContextManager[Application]:
        return open_bench(self._config, self._models, suite, progress, self._recipe)

    @cached_property
    def _setup(self) -> dict[str, object]:
        config = self._config
        return {
            "trivium": version("trivium-rag"),
            "llm": config.llm.for_role("answer").model if self._plan.answers else None,
            "judge": self._judge and self._judge.name,
            "encoder": self._models.encoder.identity,
            "stores": config.stores.kinds,
            "collection": self._collection,
            "enriched": self._recipe,
            "routing": config.routing_for(DEFAULT_COLLECTION).model_dump(mode="json"),
            "concurrency": self._options.concurrency,
        }

    def _state(self) -> RunState:
        """Keys, addresses and timeouts are left out, so that correcting one doesn't end a run."""
        plan, config = self._plan, self._config
        router = config.routing_for(DEFAULT_COLLECTION).router
        of_a_model = {
            "model",
            "parameters",
            "context_tokens",
            "max_output_tokens",
            "evidence_tokens",
        }
        conditions = digest(
            self._setup | {"concurrency": None},
            router and read_text(router),
            config.model_dump(include={"budget", "routes", "rerank", "components"}),
            config.instructions_for(DEFAULT_COLLECTION),
            config.names_for(DEFAULT_COLLECTION).model_dump(),
            [config.llm.for_role(r).model_dump(include=of_a_model) for r in QUERY_ROLES],
            [suite.fingerprint for suite in plan.suites],
        )
        selection = digest(sorted(plan.routes), sorted(plan.types), plan.limit)
        flows = {name: flow.version.version for name, flow in plan.flows.items()}
        return RunState(
            conditions=conditions, selection=selection, collection=self._collection, flows=flows
        )

    def _in_order(self, records: list[Record]) -> list[Record]:
        """As one worker would have made them in one go."""
        keys = ((s.name, case.id, case.question) for s in self._plan.suites for case in s.cases)
        places = {key: place for place, key in enumerate(keys)}
        routes = list(
            dict.fromkeys([*self._plan.routes, AUTO, *ROUTES, *sorted({r.route for r in records})])
        )
        return sorted(records, key=lambda r: (places[r.question_key], routes.index(r.route)))


@contextmanager
def open_bench(
    config: Config, models: Models, suite: Suite, progress: Progress, recipe: str | None = None
) -> Iterator[Application]:
    """Over the suite's own index. `recipe` names the way in which it is enriched."""
    name = f"{suite.name}-{digest(models.encoder.identity, ANALYSIS_VERSION)[:8]}"
    name += f"-enriched-{recipe}" if recipe else ""
    namespace = f"{config.stores.namespace}_eval_{digest(name)[:12]}"
    apart = config.stores.model_copy(update={"namespace": namespace})
    own = config.model_copy(update={"stores": apart})
    with (
        open_application(own, data_folder() / "eval" / name, models) as application,
        application.stores.database.try_lock("eval") as taken,
    ):
        if not taken:
            raise StoreError(f"Another eval is using the index of {suite.name}. Let it finish.")
        application.indexer.mirror(DEFAULT_COLLECTION, suite.documents, progress)
        yield application


def reply_cache() -> Path:
    return data_folder() / "eval" / "replies"


def _enriched_so_far(bench: Application) -> EnrichResult:
    file = bench.folder.path / _BILL_FILE
    return EnrichResult.model_validate_json(read_text(file)) if file.exists() else EnrichResult()


def _as_default(config: Config, collection: str | None) -> Config:
    """A suite's index holds one collection, the default, which takes this one's settings."""
    name = collection or DEFAULT_COLLECTION
    routing = config.routing_for(name)
    rules = [rule.model_copy(update={"collection": None}) for rule in routing.rules]
    theirs = config.collections.get(name, CollectionSettings())
    own = CollectionSettings(names=theirs.names, llm=theirs.llm)
    return config.model_copy(
        update={
            "routing": routing.model_copy(update={"rules": rules}),
            "collections": {DEFAULT_COLLECTION: own},
        }
    )
