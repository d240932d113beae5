"""A module shares one browser and one server. Its `SECTIONS`, if any, are that server's config."""

import uuid
from contextlib import ExitStack

import httpx
import pytest

from service.app.application import open_application
from service.config import Config
from service.http.server import Server, listen
from service.wiring.models import Models
from tests.console.browsing import DESKTOP, Faults, chromium, open_screen
from tests.corpus import DOCUMENTS
from tests.remote_model import RemoteModel


@pytest.fixture(scope="module")
def played():
    with RemoteModel() as server:
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def api(request, played, models, tmp_path_factory):
    llm = {"model": "openai/played", "api_base": played.url, "api_key": "unused"}
    llm |= {"input_cost_per_token": 1e-5, "output_cost_per_token": 1e-5}
    sections = {"cache": {"enabled": False}} | getattr(request.module, "SECTIONS", {})
    config = Config.model_validate({"llm": llm} | sections)
    own = Models(config)
    own.encoder, own.cross_encoder = models.encoder, models.cross_encoder
    with ExitStack() as stack:
        app = stack.enter_context(open_application(config, tmp_path_factory.mktemp("data"), own))
        app.indexer.add("default", DOCUMENTS)
        listener = stack.enter_context(listen("127.0.0.1", 0, config.server))
        server = stack.enter_context(Server(app, listener))
        app.warm_up()
        yield stack.enter_context(httpx.Client(base_url=server.url, timeout=60, trust_env=False))


@pytest.fixture(scope="module")
def window(api):
    """Opening one costs Chromium more than most tests do."""
    with chromium() as browser:
        context = browser.new_context(
            base_url=str(api.base_url),
            permissions=["clipboard-read", "clipboard-write"],
            reduced_motion="reduce",
        )
        page = context.new_page()
        page.faults = Faults(page)
        yield page


@pytest.fixture
def page(window):
    """Any error in the browser's console fails the test."""
    window.set_viewport_size(DESKTOP)
    yield window
    assert window.faults.taken() == []


@pytest.fixture
def collection(api):
    """The console keeps its screens by collection, so a new one is a clean slate with no reload."""
    name = f"test-{uuid.uuid4().hex[:8]}"
    documents = [document.model_dump() for document in DOCUMENTS]
    api.post("/documents", json={"collection": name, "documents": documents}).raise_for_status()
    return name


@pytest.fixture
def visit(page, collection):
    return lambda screen: open_screen(page, collection, screen)
