import asyncio
import gc
import os
import re
import shutil
import signal
import tempfile
import uuid
from contextlib import ExitStack, closing
from functools import cache
from pathlib import Path

import httpx
import pytest
from hypothesis import HealthCheck, settings

from core.stores.sqlite import CATALOG_FILE, Sqlite
from router.classify.wording import WordingModel
from router.contracts.request import QueryRequest
from service.app.application import open_application
from service.cli import OBJECTS_A_COLLECTION
from service.config import Config
from service.http.server import Server, listen
from service.wiring.models import Models
from tests import played
from tests.corpus import DOCUMENTS
from tests.forks import Forks
from tests.remote_model import RemoteModel
from tests.servers.programs import Neo4j, Postgres

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[*HealthCheck]
)
settings.load_profile("seeded")
# A background job ignores Ctrl-C, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
gc.set_threshold(OBJECTS_A_COLLECTION)
WordingModel.from_json = cache(WordingModel.from_json)  # every application reads the same weights

QDRANT = {
    "qdrant_url": os.environ.get("TRIVIUM_TEST_QDRANT_URL", ":memory:"),
    "qdrant_api_key": os.environ.get("TRIVIUM_TEST_QDRANT_API_KEY"),
}
NO_CACHE = {"cache": {"enabled": False}}
"""Many tests ask one question again, of a model that is scripted to reply otherwise."""
ON_SERVERS = [
    pytest.param(names, marks=pytest.mark.servers)
    for names in ("postgres", "postgres+qdrant+neo4j")
]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.get_closest_marker("servers"):
        report.outcome, report.longrepr = "failed", f"A server test was skipped: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def neo4j():
    # A server that lives for minutes never earns back the time that Java spends optimising it.
    with Neo4j("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC") as server:
        yield server


@pytest.fixture
def stores_on(request):
    """The [stores] section for names such as "postgres+neo4j", in a namespace of its own."""

    def stores_on(names, **others):
        section = {"namespace": f"test_{uuid.uuid4().hex[:12]}"}
        for name in set(names.split("+")) - {"embedded"}:
            section |= QDRANT if name == "qdrant" else request.getfixturevalue(name).settings
        if "postgres" in names:  # each TLS connection reads all of the system's certificates
            section["catalog_url"] += "?sslmode=disable"
        if "neo4j" in names:  # on busy cores, a new one can take over 10 s to plan a statement
            section["timeout_s"] = 120
        return section | others

    return stores_on


@pytest.fixture(params=["embedded", *ON_SERVERS])
def any_stores(request, stores_on):
    """Runs a test on every implementation. Neo4j alone is in tests/servers."""
    return stores_on(request.param)


@pytest.fixture(autouse=True)
def no_outside_config(monkeypatch):
    for name in [*os.environ]:
        if name.startswith("TRIVIUM_") and name != "TRIVIUM_MODEL_DIR":
            monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def usual_llm():
    """The [llm] section of a test that sets none. The built-in model would take minutes."""
    with RemoteModel() as server:
        server.script(played.reply)
        free = {"input_cost_per_token": 0, "output_cost_per_token": 0, "context_tokens": 32_000}
        yield {"model": "openai/usual", "api_base": server.url, "api_key": "x"} | free
        server.shutdown()


@pytest.fixture(scope="session")
def usual_variables(usual_llm):
    """The same, for a command."""
    return {f"TRIVIUM_LLM__{key.upper()}": str(value) for key, value in usual_llm.items()}


@pytest.fixture(scope="session")
def models(usual_llm):
    """The real encoders, each run once for a text: tests ask the same of the same few documents."""
    models = Models(Config(llm=usual_llm))
    encode = cache(models.encoder._encode)
    models.encoder._encode = lambda text: encode(text).copy()
    return models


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


@pytest.fixture(scope="session")
def empty_catalog(tmp_path_factory):
    """Copying one is far quicker than running the migrations."""
    file = tmp_path_factory.mktemp("empty") / CATALOG_FILE
    with closing(Sqlite(file)) as database, database.transaction():
        return file


@pytest.fixture
def open_app(models, usual_llm, empty_catalog, tmp_path, cleanup):
    """Opens an application on a new data folder. Keyword arguments are config sections."""

    def open_app(documents=DOCUMENTS, **sections):
        config = Config.model_validate({"llm": usual_llm} | NO_CACHE | sections)
        own = Models(config)
        if "embedding" not in sections:
            own.encoder = models.encoder
        if "rerank" not in sections:
            own.cross_encoder = models.cross_encoder
        folder = Path(tempfile.mkdtemp(dir=tmp_path))
        if not config.stores.catalog_url:
            shutil.copy(empty_catalog, folder)
        application = cleanup.enter_context(open_application(config, folder, own))
        if documents is not None:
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
        plain = {"trust_env": False, "verify": False}  # or it would read every certificate
        return cleanup.enter_context(httpx.Client(base_url=server.url, timeout=60, **plain))

    return serve


@pytest.fixture
def http(serve, app):
    return serve(app)


@pytest.fixture(scope="session")
def forks():
    return Forks()


@pytest.fixture
def trivium(tmp_path, models, forks, usual_variables):
    models.load()
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "keys.txt").write_text("The spare key is kept by Ingrid Solheim.")

    def trivium(*arguments, **environment):
        return forks.run(arguments, tmp_path, with_llm(environment, usual_variables, tmp_path))

    return trivium


def with_llm(environment, usual, folder):
    """Unless the test names a model of its own."""
    config = folder / "trivium.toml"
    is_configured = config.is_file() and re.search(rb"^model = \"\w+/", config.read_bytes(), re.M)
    return (
        environment if is_configured or "TRIVIUM_LLM__MODEL" in environment else usual | environment
    )


@pytest.fixture
def start_server(tmp_path, cleanup, forks, usual_variables):
    def start(*arguments, **environment):
        variables = with_llm(environment, usual_variables, tmp_path)
        process = forks.start([*arguments, "--port", "0"], tmp_path, variables)
        cleanup.enter_context(process)
        cleanup.callback(process.kill)
        output = ""
        for line in process.stdout:
            output += line
            if "curl" in line:
                return process, output
        pytest.fail(f"The server stopped: {output}")

    return start
