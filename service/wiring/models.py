"""The configured models. Each is loaded on first use, so a command pays only for those it needs."""

from functools import cached_property
from pathlib import Path

from core.models.budget import Budget, BudgetedLlm
from core.models.encoder import EmbeddingSettings, Encoder
from core.models.llm import Llm, ModelSettings, Role
from core.models.local.cache import model_identity
from core.models.local.cross_encoder import CrossEncoder
from core.models.local.llm import LocalLlm, LocalModel
from core.models.reply_cache import CachedLlm
from core.text.language import language_of
from router.contracts.stages import Llms
from service.config import Config, model_folder
from service.wiring.model_calls import TimedLlm

QUERY_ROLES: tuple[Role, ...] = ("answer", "long_context", "verify", "plan")

_SHAPE_A_REPLY = {"model", "api_base", "input_cost_per_token", "output_cost_per_token"}


class Models:
    def __init__(
        self, config: Config, budget: Budget | None = None, reply_cache: Path | None = None
    ) -> None:
        self._config, self._budget, self._reply_cache = config, budget, reply_cache
        self._local: dict[tuple[str, int | None], LocalModel] = {}
        self._opened: list[tuple[ModelSettings, Llm]] = []

    @cached_property
    def encoder(self) -> Encoder:
        return open_encoder(self._config.embedding, model_folder())

    @cached_property
    def cross_encoder(self) -> CrossEncoder:
        return CrossEncoder(self._config.rerank.model, model_folder())

    @cached_property
    def llms(self) -> Llms:
        """Roles with the same settings share a model, and so its limit on calls in flight."""
        fallback = self._config.llm.for_fallback()
        answer, long_context, verify, plan = (
            self.shared(self._config.llm.for_role(role), "llm", bool(fallback))
            for role in QUERY_ROLES
        )
        return Llms(
            answer,
            long_context,
            verify,
            plan,
            self.shared(fallback, "llm.fallback") if fallback else None,
        )

    def download(self) -> None:
        """Before a query, whose deadline mustn't run meanwhile."""
        _ = self.llms
        for model in self._local.values():
            model.download()

    def load(self) -> None:
        """All that a query may use."""
        _ = self.encoder, self.llms
        if self._config.rerank.enabled:
            self.cross_encoder.load()
        for model in self._local.values():
            model.load()
        if any(llm.is_local for llm in self.llms if llm):
            language_of("")

    def llm(self, role: Role) -> Llm:
        """For work that has an event loop of its own."""
        return self.open(self._config.llm.for_role(role), "llm")

    def open(self, settings: ModelSettings, section: str, has_fallback: bool = False) -> Llm:
        llm, source = self.connect(settings, section, has_fallback), settings.local_model
        if self._config.tracing.is_on:
            llm = TimedLlm(llm)
        if self._budget:
            self._budget.check_can_price(llm)
            llm = BudgetedLlm(llm, self._budget)
        if self._reply_cache:
            shaping = settings.model_dump(include=_SHAPE_A_REPLY) | settings.parameters
            # Unlike `builtin`, this changes when the model behind that name does.
            identity = shaping, model_identity(source) if source else settings.model
            return CachedLlm(llm, self._reply_cache, identity)
        return llm

    def connect(self, settings: ModelSettings, section: str, has_fallback: bool) -> Llm:
        if source := settings.local_model:
            if (key := (source, settings.context_tokens)) not in self._local:
                self._local[key] = LocalModel(settings, model_folder())
            return LocalLlm(settings, self._local[key])
        from core.models.remote.llm import RemoteLlm  # importing LiteLLM takes seconds

        return RemoteLlm(settings, section, has_fallback)

    def shared(self, settings: ModelSettings, section: str, has_fallback: bool = False) -> Llm:
        for known, llm in self._opened:
            if known == settings:
                return llm
        self._opened.append((settings, self.open(settings, section, has_fallback)))
        return self._opened[-1][1]


def open_encoder(settings: EmbeddingSettings, folder: Path) -> Encoder:
    # Imported here so that only the runtime in use is loaded.
    if settings.chosen_runtime == "litellm":
        from core.models.remote.encoder import RemoteEncoder

        return RemoteEncoder(settings)
    from core.models.local.encoder import LocalEncoder

    return LocalEncoder(settings, folder)
