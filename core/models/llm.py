"""The language model interface and its settings."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol, Self

from pydantic import Field, model_validator

from core.errors import ModelError
from core.models.endpoint import EndpointSettings

BUILTIN, BUILTIN_MODEL = "builtin", "ibm-granite/granite-3.3-2b-instruct"
LOCAL_PREFIX = "local/"
OLLAMA_PORT = ":11434"

Role = Literal["answer", "long_context", "verify", "plan", "extract", "summarize", "judge"]
TextSink = Callable[[str], Awaitable[None]]

_CHAT_OVERHEAD = 16
_QUESTIONS_OVERHEAD = 80  # a remote model is told how to answer them


class ModelSettings(EndpointSettings):
    model: str = Field(BUILTIN, min_length=1)
    """`builtin`; `local/` and a Hugging Face name or a folder; or any LiteLLM name: `openai/...`,
    `ollama_chat/...`, `deepseek/...`."""
    max_concurrency: int | None = Field(None, ge=1)
    """Calls in flight, for each remote model, such as `8`. Unset, 64 in each of a server's
    workers, or 1 for Ollama."""
    max_waiting: int = Field(4, ge=0)
    """Queries that may wait for a local model while it answers another. The next gets a 503."""
    evidence_tokens: int | None = Field(None, ge=64)
    """How much evidence the model reads for a question that isn't a summary, such as `1500`.
    Unset, 500 for a local model and 3,000 for any other."""
    input_cost_per_token: float | None = Field(None, ge=0)
    """In US dollars, such as `1e-6`. Unset, from LiteLLM's table, or else unknown."""
    output_cost_per_token: float | None = Field(None, ge=0)
    """Likewise, such as `4e-6`. Set both or neither."""
    context_tokens: int | None = Field(None, ge=512)
    """The model's window, such as `32768`. Unset, 4,096 for a local model, and for
    any other from LiteLLM's table, or else 8,192 with a warning."""
    max_output_tokens: int = Field(1024, ge=16)
    """The longest reply. It is never more than a quarter of the window."""

    @model_validator(mode="after")
    def _check_prices(self) -> Self:
        if (self.input_cost_per_token is None) != (self.output_cost_per_token is None):
            raise ValueError("set both input_cost_per_token and output_cost_per_token, or neither")
        return self

    @property
    def call_limit(self) -> int | None:
        """Ollama serves one call at a time, and its own queue would count against the timeout."""
        is_ollama = self.model.startswith("ollama") or OLLAMA_PORT in (self.api_base or "")
        return self.max_concurrency or (1 if is_ollama else None)

    @property
    def local_model(self) -> str | None:
        """Its name on the hub or its folder, if it runs in this process."""
        if self.model == BUILTIN:
            return BUILTIN_MODEL
        return (
            self.model.removeprefix(LOCAL_PREFIX) if self.model.startswith(LOCAL_PREFIX) else None
        )


class Grammar(NamedTuple):
    lark: str
    """In llguidance's dialect."""


@dataclass(frozen=True)
class Prompt:
    instructions: str
    """They may end in `<example>`s, each with a `<reply>`. A local model reads those as turns."""
    content: str
    reply_schema: dict[str, Any] | Grammar | None = None
    """A JSON Schema, for providers that can hold a reply to one, or a grammar for a local model."""
    questions: tuple[str, ...] = ()
    """Yes-or-no questions on the content. The reply is then the probability of yes for each."""
    stop: tuple[str, ...] = ()
    """Where a local model's reply ends. A small one may go on to imitate the prompt."""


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
    probabilities: tuple[float, ...] = ()
    """One for each of the prompt's `questions`."""
    token_probabilities: tuple[float, ...] = ()
    """Of each token of a local model's reply, and of its end, among those that a schema allowed."""
    saved_ms: float = 0
    """How long the call took when it was really made, if this comes from a cache."""


Bill = Callable[[Completion], None]


class Llm(Protocol):
    name: str
    price: Price | None
    context_tokens: int
    context_is_assumed: bool
    max_output_tokens: int
    evidence_tokens: int
    is_local: bool
    """It runs in this process, where reading is slow, and a repeated start of a prompt is free."""

    def count_tokens(self, text: str) -> int:
        """An estimate that errs high."""

    def reserved(self) -> AbstractAsyncContextManager[None]:
        """For calls whose prompts start alike, so that no other evicts that start from a cache."""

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


class WrappedLlm:
    """For a subclass that adds to `complete`."""

    def __init__(self, llm: Llm) -> None:
        self.wrapped = llm
        self.name, self.price, self.is_local = llm.name, llm.price, llm.is_local
        self.context_tokens, self.context_is_assumed = llm.context_tokens, llm.context_is_assumed
        self.max_output_tokens, self.evidence_tokens = llm.max_output_tokens, llm.evidence_tokens

    def count_tokens(self, text: str) -> int:
        return self.wrapped.count_tokens(text)

    def reserved(self) -> AbstractAsyncContextManager[None]:
        return self.wrapped.reserved()


def check_reply(llm: Llm, reply: Completion, max_tokens: int) -> None:
    """Raises if it is a refusal, or is empty."""
    subject = f"The model {llm.name!r}"
    if reply.refused:
        raise ModelError(f"{subject} refused to answer. Reword the question, or use another.")
    if reply.text.strip():
        return
    if reply.truncated:
        raise ModelError(
            f"{subject} spent its {max_tokens:,} output tokens before it began to answer. "
            "Raise llm.max_output_tokens or the budget, or use a model that reasons less."
        )
    # LiteLLM drops a refusal from a stream.
    raise ModelError(
        f"{subject} sent an empty reply, or refused to answer. Try again, or check its log."
    )


def reply_room(llm: Llm, needed: int) -> int:
    """For a reply of about that length. A remote model may reason first."""
    return min(needed, llm.max_output_tokens) if llm.is_local else llm.max_output_tokens


def size_of(llm: Llm, prompt: Prompt) -> int:
    """The prompt's tokens, with those that a chat template adds, also to each question."""
    text = "".join([prompt.instructions, prompt.content, *prompt.questions])
    overhead = _CHAT_OVERHEAD * (1 + len(prompt.questions))
    return llm.count_tokens(text) + overhead + _QUESTIONS_OVERHEAD * bool(prompt.questions)
