"""The `[llm]` table: which model serves each role, and what a role inherits."""

from pydantic import Field, SecretStr

from core.models.llm import ModelSettings, Role

_OF_A_SERVER = {"api_base", "api_key", "headers", "max_concurrency"}
_OF_A_MODEL = {"input_cost_per_token", "output_cost_per_token", "context_tokens", "parameters"}
_NO_KEY = "x"


class LlmSettings(ModelSettings):
    """The model that answers. See docs/models.md."""

    instructions: str = Field("", max_length=4000)
    """Added to the instructions for every answer, to set its tone or its audience."""
    roles: dict[Role, ModelSettings] = {}
    """Overrides of the keys above for one role, such as `{ long_context = {
    model = "openai/gpt-4.1" } }`. `long_context` answers on that route, and `answer` on the others.
    `verify` checks sources and answers, and is by default the model that answers. `plan` rewrites
    follow-ups, splits questions and plans, `extract` and `summarize` serve `enrich`, and `judge`
    grades an eval and drafts suites. A role inherits the rest, but the key, address and headers
    only from the same server, and the price, window and `parameters` only from the same model."""
    fallback: ModelSettings | None = None
    """The same keys, for a model that answers when this one fails, such as `{ model = "builtin" }`.
    It inherits nothing, so no key goes to another provider."""

    def for_role(self, role: Role) -> ModelSettings:
        if role == "verify" and role not in self.roles:
            role = "answer"
        own = self.roles[role].model_dump(exclude_unset=True) if role in self.roles else {}
        inherited = self.model_dump(include={*ModelSettings.model_fields})
        named = ModelSettings(**{"model": self.model, "api_base": self.api_base} | own)
        is_same_provider = _has_provider_of(named, self)
        is_same_server = is_same_provider and _address(named) == _address(self)
        withheld = _OF_A_MODEL if named.model != self.model else set()
        if not is_same_server:
            withheld = _OF_A_MODEL | _OF_A_SERVER
        elif "api_version" in self.parameters:
            own["parameters"] = {"api_version": self.parameters["api_version"]} | named.parameters
        settings = {key: value for key, value in inherited.items() if key not in withheld} | own
        if is_same_server and named.model == self.model:
            settings["parameters"] = self.parameters | named.parameters
        return self._without_our_key(ModelSettings(**settings))

    def for_fallback(self) -> ModelSettings | None:
        return self.fallback and self._without_our_key(self.fallback)

    def _without_our_key(self, other: ModelSettings) -> ModelSettings:
        """Given no key, LiteLLM would send the provider's variable to the other's address."""
        is_elsewhere = other.api_base and _address(other) != _address(self)
        if is_elsewhere and not other.api_key and _has_provider_of(other, self):
            return other.model_copy(update={"api_key": SecretStr(_NO_KEY)})
        return other


def _address(settings: ModelSettings) -> str:
    return (settings.api_base or "").rstrip("/")


def _has_provider_of(one: ModelSettings, other: ModelSettings) -> bool:
    if one.model == other.model or one.local_model or other.local_model:
        return one.model == other.model
    return _provider(one) == _provider(other)


def _provider(settings: ModelSettings) -> str:
    provider, is_named, _ = settings.model.partition("/")
    if not is_named:
        from core.models.remote.gateway import provider_of  # importing LiteLLM takes seconds

        provider = provider_of(settings, "llm")
    return provider.removesuffix("_chat")
