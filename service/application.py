"""Wires the parts together over one data folder. The API, the CLI and eval all run this."""

from asyncio import to_thread
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from pathlib import Path

from core.models.encoder import Encoder, open_encoder
from core.models.llm import BUILTIN, ModelSettings, Role
from core.models.reader import Reader
from core.stores.folder import DataFolder
from core.stores.stores import Stores
from indexers.indexer import Indexer
from router.engine import Engine
from router.learned import Learned
from router.request import QueryRequest
from router.response import EventSink, QueryResponse
from router.runs import RunHistory
from router.synthesis.builtin import BuiltinSynthesizer
from router.synthesis.draft import Synthesizer
from router.synthesis.written import LlmSynthesizer
from service.config import Config, model_folder

_ANSWERING_ROLES: tuple[Role, ...] = ("answer", "long_context")


class Models:
    """Each is loaded on first use, so a command pays only for those it needs."""

    def __init__(self, config: Config) -> None:
        self._config = config

    @cached_property
    def encoder(self) -> Encoder:
        return open_encoder(self._config.embedding, model_folder())

    @cached_property
    def synthesizers(self) -> dict[Role, Synthesizer]:
        first, second = map(self._config.llm.for_role, _ANSWERING_ROLES)
        shared = _synthesizer(first)
        same = first == second or first.model == second.model == BUILTIN
        return dict(
            zip(_ANSWERING_ROLES, (shared, shared if same else _synthesizer(second)), strict=True)
        )

    def load(self) -> None:
        _ = self.synthesizers, self.encoder


class Application:
    def __init__(self, config: Config, folder: DataFolder, stores: Stores, models: Models) -> None:
        self.config, self.folder, self.stores, self.models = config, folder, stores, models
        self.runs = RunHistory(stores)
        self.is_ready = False

    @cached_property
    def indexer(self) -> Indexer:
        return Indexer(self.stores, self.models.encoder)

    @cached_property
    def engine(self) -> Engine:
        models = self.models
        return Engine(self.stores, models.encoder, Learned.load(), models.synthesizers, self.config)

    def warm_up(self) -> None:
        """Does now whatever would otherwise slow or fail the first request."""
        _ = self.engine, self.indexer
        for collection in self.stores.catalog.collections():
            self.stores.catch_up(collection.name)
        self.is_ready = True

    async def query(
        self, request: QueryRequest, listener: EventSink | None = None
    ) -> QueryResponse:
        response = await self.engine.query(request, listener)
        await to_thread(self.runs.record, request, response)
        return response


@contextmanager
def open_application(
    config: Config, path: Path, models: Models | None = None
) -> Iterator[Application]:
    with ExitStack() as stack:
        folder = DataFolder(path)
        folder.acquire()
        stack.callback(folder.release)
        stores = stack.enter_context(closing(Stores(path)))
        yield Application(config, folder, stores, models or Models(config))


def _synthesizer(settings: ModelSettings) -> Synthesizer:
    if settings.model == BUILTIN:
        return BuiltinSynthesizer(Reader(model_folder()))
    from core.models.remote_llm import RemoteLlm  # importing LiteLLM takes seconds

    return LlmSynthesizer(RemoteLlm(settings))
