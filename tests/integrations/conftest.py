"""One server for all the integrations' tests, which only read its `default` collection."""

from contextlib import ExitStack
from typing import NamedTuple

import pytest

from core.records.documents import Document
from service.app.application import Application, open_application
from service.config import Config
from service.http.server import Server, listen
from service.wiring.models import Models
from tests.corpus import DOCUMENTS
from tests.integrations.pages import block
from tests.remote_model import RemoteModel

KEYS = [
    {"key": "admin", "role": "admin"},
    {"key": "reader", "role": "read"},
    {"key": "legal", "role": "read", "collections": ["legal"]},
    {"key": "product", "role": "read", "filter": {"metadata": {"team": "product"}}},
    {"key": "spent", "role": "read", "name": "spent", "daily_tokens": 0},
    *({"key": f"slow-{use}", "role": "read", "requests_per_minute": 1} for use in ("chat", "mcp")),
]
CONTRACT = Document(
    id="contracts/`lease`.md",
    title="Lease ![x](https://a.test/x.png)\n# <b>2026</b>",
    text="The notice period for the warehouse lease is 90 days.",
    metadata={"url": "https://wiki.test/lease"},
)


class Served(NamedTuple):
    url: str
    application: Application
    remote: RemoteModel


@pytest.fixture(scope="session")
def served(encoder, tmp_path_factory):
    with ExitStack() as stack:
        remote = stack.enter_context(RemoteModel())
        stack.callback(remote.shutdown)
        config = Config(
            cache={"enabled": False},  # the tests share it, and script their own replies
            llm={"model": "openai/played", "api_base": remote.url, "api_key": "sk-secret-1234"},
            server={"keys": KEYS, "cors_origins": ["https://chat.test"], "max_query_bytes": 2**20},
        )
        models = Models(config)
        models.encoder = encoder
        folder = tmp_path_factory.mktemp("integrations")
        application = stack.enter_context(open_application(config, folder, models))
        application.indexer.add("default", DOCUMENTS)
        application.indexer.add("legal", [CONTRACT])
        listener = stack.enter_context(listen("127.0.0.1", 0, config.server))
        server = stack.enter_context(Server(application, listener))
        application.warm_up()
        yield Served(server.url, application, remote)


@pytest.fixture
def remote(served):
    served.remote.script("Staff get 28 days [1].")
    return served.remote


@pytest.fixture
def run_example(served, monkeypatch):
    """Runs a page's Python against the server, and returns the names that it defined."""
    monkeypatch.setenv("TRIVIUM_API_KEY", "admin")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")

    def run_example(page, containing):
        code = block(page, "python", containing).replace("http://localhost:8000", served.url)
        exec(compile(code, page, "exec"), names := {"__name__": "example"})
        return names

    return run_example
