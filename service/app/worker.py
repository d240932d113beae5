"""A process that does nothing but background jobs, from a catalog that servers share."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from core.errors import ConfigError, StoreUnavailable
from core.stores.folder import DataFolder
from core.stores.stores import Stores
from indexers.pipeline.indexer import FULL_PACE
from service.app.application import Application
from service.app.job_runner import JobRunner
from service.config import Config
from service.wiring.models import Models


@contextmanager
def working(config: Config) -> Iterator[JobRunner]:
    """It keeps nothing on its own disk: each server brings its embedded index up to date itself."""
    if not config.stores.catalog_url:
        raise ConfigError(
            "A worker takes its jobs from PostgreSQL. Set stores.catalog_url as the servers do. "
            "With the embedded catalog, the server runs the jobs itself."
        )
    with ExitStack() as stack:
        unused = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        settings = config.stores.model_copy(update={"min_free_bytes": 0})
        stores = stack.enter_context(closing(Stores(unused, settings)))
        with suppress(StoreUnavailable):  # a refused password, unlike this, won't pass
            stores.database.version()
        stores.syncs = [sync for sync in stores.syncs if sync.index.is_shared]
        application = Application(config, DataFolder(unused), stores, Models(config))
        stack.callback(application.tracing.close)
        application.indexer.job_pace = FULL_PACE
        application.indexer.timeout_s = settings.write_timeout_s
        stack.callback(application.job_runner.stop)
        application.job_runner.start(application.jobs)
        yield application.job_runner
