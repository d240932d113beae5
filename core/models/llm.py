"""The language model interface and its settings."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Literal, Protocol, Self

from pydantic import Field, model_validator

from core.models.endpoint import EndpointSettings

BUILTIN = "builtin"

Role = Literal["answer", "long_context", "plan", "extract", "summarize", "judge"]
TextSink = Callable[[str], Awaitable[None]]

_CHAT_OVERHEAD = 16


class ModelSettings(EndpointSettings):
    model: str = Field(BUILTIN, min_length=1)
    """`builtin`, or any LiteLLM name: `openai/...`, `ollama_chat/...`, `deepseek/...`."""
    max_concurrency: int = Field(64, ge=1)
    """Calls in flight, for each model."""
    input_cost_per_token: float | None = Field(None, ge=0)
    """In US dollars, such as `1e-6`. Unset, from LiteLLM's table, or else unknown."""
    output_cost_per_token: float | None = Field(None, ge=0)
    """Likewise, such as `4e-6`. Set both or neither."""
    context_tokens: int | None = Field(None, ge=512)
    """The model's window, such as `32768`. Unset, from LiteLLM's table, or else 8,192 with a
    warning."""
    max_output_tokens: int = Field(1024, ge=16)
    """The longest reply. It is never more than a quarter of the window."""

    @model_validator(mode="after")
    def _check_prices(self) -> Self:
        if (self.input_cost_per_token is None) != (self.output_cost_per_token is None):
            raise ValueError("set both input_cost_per_token and output_cost_per_token, or neither")
        return self


class LlmSettings(ModelSettings):
    """The model that answers. See docs/models.md."""

    roles: dict[Role, ModelSettings] = {}
    """Overrides of the keys above for one role, such as `{ long_context = {
    model = "openai/gpt-4.1" } }`. `long_context` answers on that route, and `answer` on the others.
    `plan` serves `plan_hops` and the `facts` route, `extract` and `summarize` serve `enrich`, and
    `judge` grades an eval and drafts suites. A role inherits the rest, `api_key` and `api_base`
    included, so set both for another provider."""
    fallback: ModelSettings | None = None
    """The same keys, for a model that answers when this one fails, such as `{ model = "builtin" }`.
    It inherits nothing, so no key goes to another provider."""

    def for_role(self, role: Role) -> ModelSettings:
        overrides = self.roles[role].model_dump(exclude_unset=True) if role in self.roles else {}
        return ModelSettings(**self.model_dump(exclude={"roles", "fallback"}) | overrides)


@dataclass(frozen=True)
class Prompt:
    instructions: str
    content: str
    reply_schema: dict[str, Any] | None = None
    """A JSON Schema, for providers that can hold a reply to one."""


@dataclass(frozen=True)
class Price:
    """US dollars a token."""

    prompt: float
    completion: float

    def of(self, prompt_tokens: int, completion_tokens: int) -> float:
        return prompt_tokens * self.prompt + completion_tokens * self.completion


@dataclass(frozen=True)
class Completion:
    text: str
    prompt_tokens: int
    completion_tokens: int
    cost_usd: float | None
    truncated: bool = False
    usage_estimated: bool = False
    refused: bool = False
    model: str = BUILTIN


Bill = Callable[[Completion], None]


class Llm(Protocol):
    name: str
    price: Price | None
    context_tokens: int
    context_is_assumed: bool
    max_output_tokens: int

    def count_tokens(self, text: str) -> int:
        """An estimate that errs high."""

    async def complete(
        self,
        prompt: Prompt,
        max_tokens: int,
        on_text: TextSink | None = None,
        bill: Bill | None = None,
    ) -> Completion:
        """With `on_text`, the reply is streamed to it as well as returned.

        `bill` gets what the call has cost, also if it breaks off or is cancelled.
        """


def size_of(llm: Llm, prompt: Prompt) -> int:
    """The prompt's tokens, with those that a chat template adds."""
    return llm.count_tokens(prompt.instructions + prompt.content) + _CHAT_OVERHEAD
