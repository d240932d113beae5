"""The language model interface and its settings."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from pydantic import Field, model_validator

from core.models.endpoint import EndpointSettings

BUILTIN = "builtin"

Role = Literal["answer", "long_context", "plan", "extract", "summarize", "judge"]
TextSink = Callable[[str], Awaitable[None]]

_CHAT_OVERHEAD = 16


class ModelSettings(EndpointSettings):
    model: str = Field(BUILTIN, min_length=1)
    max_concurrency: int = Field(64, ge=1)
    input_cost_per_token: float | None = Field(None, ge=0)
    output_cost_per_token: float | None = Field(None, ge=0)
    context_tokens: int | None = Field(None, ge=512)
    max_output_tokens: int = Field(1024, ge=16)

    @model_validator(mode="after")
    def _check_prices(self) -> Any:
        if (self.input_cost_per_token is None) != (self.output_cost_per_token is None):
            raise ValueError("set both input_cost_per_token and output_cost_per_token, or neither")
        return self


class LlmSettings(ModelSettings):
    roles: dict[Role, ModelSettings] = {}
    fallback: ModelSettings | None = None
    """Answers when the model fails. It inherits nothing, so no key goes to another provider."""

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
