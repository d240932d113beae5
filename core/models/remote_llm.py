"""Any chat model that LiteLLM reaches."""

import asyncio
from typing import Any

import tenacity

from core.errors import ModelError
from core.models.gateway import litellm, provider_of, retry_policy, translated_errors
from core.models.llm import Completion, ModelSettings, Price, Prompt, TextSink
from core.text.terms import estimate_tokens

ASSUMED_CONTEXT_TOKENS = 8192


class RemoteLlm:
    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self._provider = provider_of(settings, "llm")
        self._slots = asyncio.Semaphore(settings.max_concurrency)
        known = _table_entry(settings.model, self._provider)
        window = settings.context_tokens or known.get("max_input_tokens")
        self.name = settings.model
        self.context_is_assumed = not window
        self.context_tokens = window or ASSUMED_CONTEXT_TOKENS
        self.max_output_tokens = min(settings.max_output_tokens, self.context_tokens // 4)
        self.price = _price(dict(settings)) or _price(known)

    def count_tokens(self, text: str) -> int:
        return estimate_tokens(text)

    async def complete(
        self, prompt: Prompt, max_tokens: int, on_text: TextSink | None = None
    ) -> Completion:
        arguments = self._settings.call_arguments() | {
            "messages": [
                {"role": "system", "content": prompt.instructions},
                {"role": "user", "content": prompt.content},
            ],
            "max_tokens": max_tokens,
            "temperature": 0,
        }
        if self._provider.startswith("ollama"):
            arguments["num_ctx"] = self.context_tokens  # or Ollama cuts the prompt unannounced
        async with self._slots:
            with translated_errors(self._settings, "llm"):
                text, finish_reason, usage = await (
                    self._stream(arguments, on_text) if on_text else self._fetch(arguments)
                )
        if estimated := not (usage and usage.prompt_tokens):
            usage = litellm.Usage(
                prompt_tokens=estimate_tokens(prompt.instructions + prompt.content),
                completion_tokens=min(estimate_tokens(text), max_tokens),
            )
        return Completion(
            text,
            usage.prompt_tokens,
            usage.completion_tokens,
            self._cost(usage),
            truncated=finish_reason == "length",
            usage_estimated=estimated,
        )

    async def _call(self, arguments: dict[str, Any]) -> Any:
        async def attempt() -> Any:
            async with asyncio.timeout(self._settings.timeout_s):
                return await litellm.acompletion(**arguments)

        return await tenacity.AsyncRetrying(**retry_policy(self._settings))(attempt)

    async def _fetch(self, arguments: dict[str, Any]) -> tuple[str, str | None, Any]:
        reply = await self._call(arguments)
        if not reply.choices:
            raise ModelError(f"The model {self.name!r} sent an empty reply. Check llm.api_base.")
        choice = reply.choices[0]
        return choice.message.content or "", choice.finish_reason, getattr(reply, "usage", None)

    async def _stream(
        self, arguments: dict[str, Any], on_text: TextSink
    ) -> tuple[str, str | None, Any]:
        """Only opening the stream is retried: text already passed on can't be taken back."""
        stream = await self._call(
            arguments | {"stream": True, "stream_options": {"include_usage": True}}
        )
        parts, finish_reason, usage = [], None, None
        try:
            async with asyncio.timeout(self._settings.timeout_s):
                async for chunk in stream:
                    usage = getattr(chunk, "usage", None) or usage
                    for choice in chunk.choices:
                        finish_reason = choice.finish_reason or finish_reason
                        if choice.delta.content:
                            parts.append(choice.delta.content)
                            await on_text(choice.delta.content)
        finally:
            await stream.aclose()
        # Where the server sent no counts, LiteLLM ends with its own, which look like the server's.
        reported = any(getattr(chunk, "usage", None) for chunk in stream.chunks)
        return "".join(parts), finish_reason, usage if reported else None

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


def _table_entry(model: str, provider: str) -> dict[str, Any]:
    # Not `get_model_info`, which asks some providers over the network and prices others at 0.
    if entry := litellm.model_cost.get(model):
        return dict(entry)
    entry = litellm.model_cost.get(model.removeprefix(f"{provider}/"), {})
    return dict(entry) if entry.get("litellm_provider", "").startswith(provider) else {}


def _price(fields: dict[str, Any]) -> Price | None:
    prompt, completion = fields.get("input_cost_per_token"), fields.get("output_cost_per_token")
    return None if prompt is None or completion is None else Price(prompt, completion)
