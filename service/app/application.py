"""Wires the parts together over one set of stores. The API, the CLI and eval all run this."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from pathlib import Path

from core.errors import NotYetSearchable, StoreUnavailable
from core.progress import Progress, unwatched
from core.records.access import AccessScope
from core.records.documents import CollectionSummary
from core.stores.folder import DataFolder
from core.stores.settings import StoreSettings
from core.stores.sqlite import CATALOG_FILE
from core.stores.stores import Stores
from core.tasks import together
from indexers.pipeline.enrichment import Enrichment
from indexers.pipeline.enrichment_records import Caps
from indexers.pipeline.indexer import Indexer
from indexers.pipeline.jobs import Jobs
from indexers.pipeline.reindexing import reindex
from router.contracts.policy import Policy
from router.contracts.request import QueryRequest
from router.contracts.response import EventSink, QueryResponse
from router.contracts.verification import Verification, VerifyRequest
from router.engine import Engine
from router.flows.library import Library
from router.flows.pausing import ReviewDecision
from router.runs.cache import AnswerCache
from router.runs.gaps import Gaps
from router.runs.history import RunHistory
from router.runs.precedents import Precedents
from router.runs.records import Feedback, Run
from router.runs.reviews import Reviews
from router.runs.statistics import RunStats, StatsRequest, run_stats
from service.app.background import repeat
from service.app.callers import OWNER, Caller
from service.app.eval_jobs import EvalJobs
from service.app.eval_worker import EvalWorker
from service.app.gap_retries import GapRetries
from service.app.hidden_folders import folders_that_hide_nothing
from service.app.job_runner import JobRunner
from service.app.maintenance import Maintenance
from service.app.metrics import Metrics
from service.app.queries import Queries
from service.app.quotas import DailyQuotas
from service.app.shared import Shared
from service.app.source_runner import SourceRunner
from service.app.sources import Sources
from service.app.tracing import Tracing
from service.config import Config
from service.wiring.components import ROUTES
from service.wiring.engine import open_engine
from service.wiring.models import Models
from service.wiring.versions import setup_version
from service.wiring.watch import ConfigWatch

logger = logging.getLogger(__name__)

_POLL_S = 0.5


class Application:
    def __init__(
        self,
        config: Config,
        folder: DataFolder,
        stores: Stores,
        models: Models,
        shared: Shared | None = None,
    ) -> None:
        self.shared = shared or Shared()
        self.config, self.folder, self.stores, self.models = config, folder, stores, models
        self.runs = RunHistory(stores, config.runs)
        self.reviews = Reviews(stores.runs, self.runs)
        self.flows = Library(config.flows.folder, ROUTES)
        self.metrics = Metrics(stores, self.shared)
        self.maintenance = Maintenance(stores, self.runs, config.cache)
        self.job_runner = JobRunner(stores)
        self.sources = Sources(stores.sources, config.sources, config.files)
        self.source_runner = SourceRunner(self.sources, stores, folder, self.job_runner.give_way)
        self.evals = EvalJobs(stores, models, config)
        self.tracing = Tracing(config.tracing)
        self._quotas = DailyQuotas(stores.spending, self.shared.ledger)
        self.config_watch: ConfigWatch | None = None

    @property
    def is_ready(self) -> bool:
        return self.shared.is_ready.value

    @cached_property
    def indexer(self) -> Indexer:
        return Indexer(self.stores, self.models.encoder)

    @cached_property
    def jobs(self) -> Jobs:
        return Jobs(self.stores, self.indexer, self.config.files, self.enrichment)

    @cached_property
    def engine(self) -> Engine:
        return open_engine(self.stores, self.models, self.config)

    @cached_property
    def gaps(self) -> Gaps:
        return Gaps(self.stores.gaps, self.models.encoder, self.config.gaps.similarity)

    @cached_property
    def gap_retries(self) -> GapRetries:
        is_local = any(llm.is_local for llm in self.models.llms if llm)
        parts = self.stores, self.engine, self.models.encoder, self.config
        waits = self._is_busy, self.sources.is_syncing
        return GapRetries(*parts, self._quotas, self.tracing, *waits, is_local)

    @cached_property
    def _precedents(self) -> Precedents:
        return Precedents(self.stores, self.models.encoder, self.config.runs.precedent_similarity)

    @cached_property
    def _queries(self) -> Queries:
        cache, config = None, self.config
        if config.cache.enabled and self.runs.is_on:
            cache = AnswerCache(self.stores.answers, config.cache, setup_version(config))
        memory = self.runs, self.reviews, self._precedents, cache
        accounts = self._quotas, self.metrics, self.tracing
        return Queries(self.engine, self.flows, self.stores, *memory, *accounts, self.shared)

    def load(self) -> None:
        """Does now whatever would otherwise slow or fail the first request."""
        _ = self._queries
        self.indexer.timeout_s = self.config.stores.write_timeout_s
        self.models.load()

    def warm_up(self, progress: Progress = unwatched) -> None:
        """Loads, brings the indexes up to date, and starts the background work."""
        self.load()
        try:
            self.stores.keep_up(progress, self.config.stores.timeout_s)
            hint = left_behind(self.config.stores, self.folder.path)
            if hint and not self.stores.catalog.every_collection():
                logger.warning("%s", hint)
            for warning in folders_that_hide_nothing(self.config.server, self.stores.catalog):
                logger.warning("%s", warning)
        except StoreUnavailable as outage:  # a refused password, unlike this, won't pass
            logger.warning("%s Serving starts without it.", outage)
        self.stores.optimize()
        self.maintenance.start()
        if self.config.server.run_jobs or not self.config.stores.catalog_url:
            self.job_runner.start(self.jobs)
        self.source_runner.start(self.indexer)
        self.shared.is_ready.value = True

    async def ask_in_background(self) -> None:
        """Runs evals and tries gaps again, from when it is ready until this is cancelled."""
        while not self.is_ready:
            await asyncio.sleep(_POLL_S)
        worker = EvalWorker(self.stores, self.engine, self.models, self._is_busy)

        async def run_evals() -> None:
            self.current_policy()
            await worker.drain()

        async def retry_gaps() -> None:
            self.current_policy()
            await self.gap_retries.round()

        every_s = self.config.gaps.check_every_s
        await together([repeat("Evals", run_evals, _POLL_S), repeat("Gaps", retry_gaps, every_s)])

    def collections(self, caller: Caller) -> list[CollectionSummary]:
        catalog = self.stores.catalog
        if not caller.access.others:
            return catalog.collections(caller.access)
        readers = (caller.acting_as("read", each.name) for each in catalog.every_collection())
        return [found for each in readers if each for found in catalog.collections(each.access)]

    def enrichment(self, name: str, caps: Caps) -> Enrichment:
        self.stores.catalog.collection(name)
        models = self.models.llm("extract"), self.models.llm("summarize")
        return Enrichment(self.stores, self.indexer, name, models, self.config.enrich, caps)

    def reindex(self, name: str, progress: Progress = unwatched) -> None:
        try:
            reindex(self.stores, self.indexer, name, progress)
        except NotYetSearchable as error:
            raise StoreUnavailable(
                f"{error.outage} Then run this again, and it resumes."
            ) from error

    def current_policy(self) -> Policy:
        """Takes up any change to the config file's routing settings."""
        if self.config_watch and (policy := self.config_watch.new_policy()):
            self.engine.policy = policy
        return self.engine.policy

    async def query(
        self, request: QueryRequest, listener: EventSink | None = None, caller: Caller = OWNER
    ) -> QueryResponse:
        self.current_policy()
        if request.synthesize and not self.is_ready:  # a command, which has had no warming up
            self.models.download()
        with self.job_runner.held_back(), self.shared.queries.counting():
            return await self._queries.ask(request, caller, listener)

    async def decide_review(
        self, review_id: str, verdict: ReviewDecision, caller: Caller = OWNER
    ) -> QueryResponse:
        with self.job_runner.held_back(), self.shared.queries.counting():
            return await self._queries.decide_review(review_id, verdict, caller)

    async def verify(self, request: VerifyRequest, caller: Caller = OWNER) -> Verification:
        with self.job_runner.held_back(), self.shared.queries.counting():
            return await self._queries.verify(request, caller)

    def give_feedback(self, run_id: str, feedback: Feedback, caller: Caller = OWNER) -> Run:
        run = self.runs.find(run_id, caller.access)
        caller.require("read", run.collection)
        self._precedents.take(run, feedback, caller.may_write)
        return self.runs.get(run_id, caller.access)

    def run_stats(self, asked: StatsRequest, access: AccessScope) -> RunStats:
        return run_stats(self.stores.runs, self.runs.chart, asked, access)

    def _is_busy(self) -> bool:
        return self.job_runner.is_held_back


@contextmanager
def open_application(
    config: Config, path: Path, models: Models | None = None
) -> Iterator[Application]:
    with ExitStack() as stack:
        folder = DataFolder(path)
        if config.stores.needs_folder:
            folder.acquire()
            stack.callback(folder.release)
        stores = stack.enter_context(closing(Stores(path, config.stores)))
        application = Application(config, folder, stores, models or Models(config))
        stack.callback(application.tracing.close)
        stack.callback(application.maintenance.stop)
        stack.callback(application.job_runner.stop)
        stack.callback(application.source_runner.stop)
        yield application


def left_behind(settings: StoreSettings, path: Path) -> str | None:
    """What to tell someone who has set `catalog_url`, and finds no collections there."""
    if settings.catalog_url and (path / CATALOG_FILE).exists():
        return f"PostgreSQL holds no collections. `trivium restore {path}` brings that folder's."
    return None
