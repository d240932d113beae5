import asyncio
import os
import tempfile
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest
from hypothesis import HealthCheck, settings

from router.request import QueryRequest
from service.application import Models, open_application
from service.config import Config
from service.http.server import Server, listen
from tests.corpus import DOCUMENTS
from tests.remote_model import RemoteModel

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[*HealthCheck]
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def no_outside_config(monkeypatch):
    for name in [*os.environ]:
        if name.startswith("TRIVIUM_") and name != "TRIVIUM_MODEL_DIR":
            monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def models():
    return Models(Config())


@pytest.fixture(scope="session")
def encoder(models):
    return models.encoder


@pytest.fixture
def remote():
    with RemoteModel() as server:
        yield server
        server.shutdown()


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def open_app(models, tmp_path, cleanup):
    """Opens an application on a new data folder. Keyword arguments are config sections."""

    def open_app(documents=DOCUMENTS, **sections):
        config = Config.model_validate(sections)
        own = Models(config)
        if "embedding" not in sections:
            own.encoder = models.encoder
        if "llm" not in sections:
            own.synthesizers = models.synthesizers
        folder = Path(tempfile.mkdtemp(dir=tmp_path))
        application = cleanup.enter_context(open_application(config, folder, own))
        application.indexer.add("default", documents)
        return application

    return open_app


@pytest.fixture
def app(open_app):
    return open_app()


@pytest.fixture
def llm(remote):
    """The [llm] section that points at the played model."""
    return {"model": "openai/played", "api_base": remote.url, "api_key": "sk-secret-1234"}


@pytest.fixture
def ask():
    with asyncio.Runner() as runner:
        yield lambda app, query, **fields: runner.run(
            app.query(QueryRequest(query=query, **fields))
        )


@pytest.fixture
def serve(cleanup):
    """Serves an application on a free port, and returns a client for it."""

    def serve(application, ready=True):
        listener = cleanup.enter_context(listen("127.0.0.1", 0, application.config.server))
        server = cleanup.enter_context(Server(application, listener))
        if ready:
            application.warm_up()
        return cleanup.enter_context(httpx.Client(base_url=server.url, timeout=60, trust_env=False))

    return serve


@pytest.fixture
def http(serve, app):
    return serve(app)
