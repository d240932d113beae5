"""Any chat model that LiteLLM reaches."""

import asyncio
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

import openai
import tenacity

from core.errors import ModelError
from core.models.gateway import litellm, provider_of, retry_policy, translated_errors
from core.models.llm import Bill, Completion, ModelSettings, Price, Prompt, TextSink
from core.models.stated import probabilities_in, with_questions
from core.models.thoughts import said_so_far, without_thoughts
from core.text.terms import estimate_tokens

ASSUMED_CONTEXT_TOKENS = 8192
_EVIDENCE_TOKENS = 3000


@dataclass
class _Reply:
    """As much of it as has come."""

    is_owed: bool = False
    """The provider has the prompt and hasn't turned it away, so it may charge for it."""
    text: str = ""
    reasoning: str = ""
    finish_reason: str | None = None
    refused: bool = False
    usage: Any = None


class RemoteLlm:
    def __init__(self, settings: ModelSettings, section: str = "llm") -> None:
        """`section` is the config's table, for messages."""
        self._settings, self._section = settings, section
        self._provider = provider_of(settings, section)
        self._slots = asyncio.Semaphore(settings.max_concurrency)
        known = _table_entry(settings.model, self._provider)
        window = settings.context_tokens or known.get("max_input_tokens")
        self.name, self.is_local = settings.model, False
        self.context_is_assumed = not window
        self.context_tokens = window or ASSUMED_CONTEXT_TOKENS
        self.max_output_tokens = min(settings.max_output_tokens, self.context_tokens // 4)
        self.evidence_tokens = settings.evidence_tokens or min(
            _EVIDENCE_TOKENS, self.context_tokens // 3
        )
        self.price = _price(dict(settings)) or _price(known)
        if self._provider.startswith("ollama") and not known:
            # Or LiteLLM asks the server about the model after each reply, and blocks meanwhile.
            entry = {"litellm_provider": self._provider, "mode": "chat"}
            litellm.model_cost[settings.model] = entry

    def count_tokens(self, text: str) -> int:
        return estimate_tokens(text)

    def reserved(self) -> AbstractAsyncContextManager[None]:
        return nullcontext()

    async def complete(
        self,
        prompt: Prompt,
        max_tokens: int,
        on_text: TextSink | None = None,
        bill: Bill | None = None,
    ) -> Completion:
        if prompt.questions:
            prompt = replace(prompt, content=with_questions(prompt.content, prompt.questions))
        arguments = self._settings.call_arguments() | {
            "messages": [
                {"role": "system", "content": prompt.instructions},
                {"role": "user", "content": prompt.content},
            ],
            "max_tokens": max_tokens,
            "temperature": 0,
        }
        if prompt.reply_schema:
            schema = {"name": "reply", "schema": prompt.reply_schema, "strict": True}
            arguments["response_format"] = {"type": "json_schema", "json_schema": schema}
        if self._provider.startswith("ollama"):
            arguments["num_ctx"] = self.context_tokens  # or Ollama cuts the prompt unannounced
        reply = _Reply()
        try:
            async with self._slots:
                with translated_errors(self._settings, self._section):
                    await (
                        self._stream(arguments, reply, on_text)
                        if on_text
                        else self._fetch(arguments, reply)
                    )
        finally:
            completion = self._completion(prompt, max_tokens, reply)
            if bill and reply.is_owed:
                bill(completion)
        return completion

    async def _call(self, arguments: dict[str, Any], reply: _Reply) -> Any:
        async def attempt() -> Any:
            reply.is_owed = True
            try:
                async with asyncio.timeout(self._settings.timeout_s):
                    return await litellm.acompletion(**arguments)
            except openai.OpenAIError as error:
                reply.is_owed = isinstance(error, openai.APITimeoutError)
                raise

        return await tenacity.AsyncRetrying(**retry_policy(self._settings))(attempt)

    async def _fetch(self, arguments: dict[str, Any], reply: _Reply) -> None:
        seen: list[str] = []
        if is_ollama := self._provider.startswith("ollama"):
            # Only the raw reply shows whether the counts are the server's, or LiteLLM's guess.
            arguments |= {"logger_fn": lambda call: seen.append(str(call.get("original_response")))}
        whole = await self._call(arguments, reply)
        if not is_ollama or any('"prompt_eval_count"' in raw for raw in seen):
            reply.usage = getattr(whole, "usage", None)
        for choice in whole.choices[:1]:
            reply.finish_reason = choice.finish_reason
            _absorb(choice.message, reply)

    async def _stream(self, arguments: dict[str, Any], reply: _Reply, on_text: TextSink) -> None:
        """Only opening the stream is retried: text already passed on can't be taken back."""
        options = {"stream": True, "stream_options": {"include_usage": True}}
        stream, usage, shown = await self._call(arguments | options, reply), None, ""
        try:
            async with asyncio.timeout(self._settings.timeout_s):
                async for chunk in stream:
                    usage = getattr(chunk, "usage", None) or usage
                    for choice in chunk.choices:
                        reply.finish_reason = choice.finish_reason or reply.finish_reason
                        _absorb(choice.delta, reply)
                    if (said := said_so_far(reply.text)) != shown and said.startswith(shown):
                        piece, shown = said[len(shown) :], said
                        await on_text(piece)
        finally:
            await stream.aclose()
        # Where the server sent no counts or no ending, LiteLLM makes up its own, which look real.
        if any(getattr(chunk, "usage", None) for chunk in stream.chunks):
            reply.usage = usage
        elif not (stream.received_finish_reason or stream.intermittent_finish_reason):
            raise ModelError(f"The model {self.name!r} broke off its reply. Try again.")

    def _completion(self, prompt: Prompt, max_tokens: int, reply: _Reply) -> Completion:
        usage = reply.usage
        if estimated := not (usage and usage.prompt_tokens):
            usage = litellm.Usage(
                prompt_tokens=estimate_tokens(prompt.instructions + prompt.content),
                completion_tokens=min(estimate_tokens(reply.reasoning + reply.text), max_tokens),
            )
        return Completion(
            text := without_thoughts(reply.text),
            usage.prompt_tokens,
            usage.completion_tokens,
            self._cost(usage),
            truncated=reply.finish_reason == "length",
            usage_estimated=estimated,
            refused=reply.refused or reply.finish_reason == "content_filter",
            model=self.name,
            probabilities=probabilities_in(text) if prompt.questions else (),
        )

    def _cost(self, usage: Any) -> float | None:
        if self.price is None:
            return None
        if self._settings.input_cost_per_token is not None or not any(vars(self.price).values()):
            return self.price.of(usage.prompt_tokens, usage.completion_tokens)
        # LiteLLM's table also knows the discounts for cached tokens.
        costs = litellm.cost_per_token(
            self.name, usage.prompt_tokens, usage.completion_tokens, usage_object=usage
        )
        return float(sum(costs))


def _absorb(message: Any, reply: _Reply) -> None:
    reply.text += message.content or ""
    reply.reasoning += getattr(message, "reasoning_content", None) or ""
    reply.refused |= bool(getattr(message, "refusal", None))


def _table_entry(model: str, provider: str) -> dict[str, Any]:
    # Not `get_model_info`, which asks some providers over the network and prices others at 0.
    if entry := litellm.model_cost.get(model):
        return dict(entry)
    entry = litellm.model_cost.get(model.removeprefix(f"{provider}/"), {})
    return dict(entry) if entry.get("litellm_provider", "").startswith(provider) else {}


def _price(fields: dict[str, Any]) -> Price | None:
    prompt, completion = fields.get("input_cost_per_token"), fields.get("output_cost_per_token")
    return None if prompt is None or completion is None else Price(prompt, completion)
