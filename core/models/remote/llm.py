"""Any chat model that LiteLLM reaches."""

import asyncio
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

import openai
import tenacity

from core.errors import ModelError
from core.models.llm import Bill, Completion, ModelSettings, Price, Prompt, TextSink
from core.models.remote.gateway import litellm, provider_of, translated_errors
from core.models.remote.quirks import Quirks
from core.models.remote.retries import retry_policy
from core.models.remote.verdicts import probabilities_in, with_questions
from core.models.thoughts import has_untagged_thoughts, said_so_far, without_thoughts
from core.text.terms import estimate_tokens

ASSUMED_CONTEXT_TOKENS = 8192
_EVIDENCE_TOKENS = 3000
_CALLS_IN_FLIGHT = 64
_NEAR_A_WINDOW, _ESTIMATE_AT_WORST = 4, 1.6
_TAKE_ANY_NAME = ("openai", "azure", "hosted_vllm")
_OLLAMA_FINGERPRINT = "fp_ollama"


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
    fingerprint: str | None = None


class RemoteLlm:
    def __init__(self, settings: ModelSettings, section: str, has_fallback: bool = False) -> None:
        """`section` is the config's table, for messages."""
        self._settings, self._section = settings, section
        self._provider = provider_of(settings, section)
        self._is_ollama = self._provider.startswith("ollama")
        self._retry_policy = retry_policy(settings.max_retries, has_fallback)
        self._quirks = Quirks(self._provider)
        self._thinks_untagged: bool | None = None
        """Unknown until its first reply, which therefore isn't streamed."""
        self._last_had_thoughts = False
        self._slots = asyncio.Semaphore(settings.call_limit or _CALLS_IN_FLIGHT)
        self._listed_as = str(settings.parameters.get("base_model") or settings.model)
        known = _table_entry(self._listed_as, self._provider)
        window = settings.context_tokens or known.get("max_input_tokens")
        self.name, self.is_local = settings.model, False
        self.context_is_assumed = not window
        self.context_tokens = window or ASSUMED_CONTEXT_TOKENS
        self.max_output_tokens = min(settings.max_output_tokens, self.context_tokens // 4)
        self.evidence_tokens = settings.evidence_tokens or min(
            _EVIDENCE_TOKENS, self.context_tokens // 3
        )
        self.price = _price(dict(settings)) or _price(known)
        if self._is_ollama and not known:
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
        arguments = self._arguments(prompt, max_tokens)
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
        self._check_read_whole(prompt, reply)
        return completion

    def _arguments(self, prompt: Prompt, max_tokens: int) -> dict[str, Any]:
        arguments = {"temperature": 0} | self._settings.call_arguments()
        arguments["messages"] = [
            {"role": "system", "content": prompt.instructions},
            {"role": "user", "content": prompt.content},
        ]
        arguments["max_tokens"] = max_tokens
        if isinstance(prompt.reply_schema, dict):
            schema = {"name": "reply", "schema": prompt.reply_schema, "strict": True}
            arguments["response_format"] = {"type": "json_schema", "json_schema": schema}
        if self._is_ollama:
            arguments["num_ctx"] = self.context_tokens  # or Ollama cuts the prompt unannounced
        elif self._provider in _TAKE_ANY_NAME:  # or LiteLLM drops what it doesn't expect of a name
            standard = self._settings.parameters.keys() & {*litellm.OPENAI_CHAT_COMPLETION_PARAMS}
            arguments["allowed_openai_params"] = sorted(standard)
        return arguments

    async def _call(self, arguments: dict[str, Any], reply: _Reply) -> Any:
        async def attempt() -> Any:
            while True:
                reply.is_owed, sent = True, self._quirks.applied(arguments)
                try:
                    async with asyncio.timeout(self._settings.timeout_s):
                        return await litellm.acompletion(**sent)
                except openai.OpenAIError as error:
                    reply.is_owed = isinstance(error, openai.APITimeoutError)
                    if not self._quirks.learn(error, sent):
                        raise

        return await tenacity.AsyncRetrying(**self._retry_policy)(attempt)

    async def _fetch(self, arguments: dict[str, Any], reply: _Reply) -> None:
        seen: list[str] = []
        if self._is_ollama:
            # Only the raw reply shows whether the counts are the server's, or LiteLLM's guess.
            arguments |= {"logger_fn": lambda call: seen.append(str(call.get("original_response")))}
        whole = await self._call(arguments, reply)
        if not self._is_ollama or any('"prompt_eval_count"' in raw for raw in seen):
            reply.usage = getattr(whole, "usage", None)
        reply.fingerprint = whole.system_fingerprint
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
                    reply.fingerprint = chunk.system_fingerprint or reply.fingerprint
                    for choice in chunk.choices:
                        reply.finish_reason = choice.finish_reason or reply.finish_reason
                        _absorb(choice.delta, reply)
                    said = said_so_far(reply.text, self._thinks_untagged is not False)
                    if said != shown and said.startswith(shown):
                        piece, shown = said[len(shown) :], said
                        await on_text(piece)
        finally:
            await stream.aclose()
        # Where the server sent no counts or no ending, LiteLLM makes up its own, which look real.
        if any(getattr(chunk, "usage", None) for chunk in stream.chunks):
            reply.usage = usage
        elif not (stream.received_finish_reason or stream.intermittent_finish_reason):
            raise ModelError(f"The model {self.name!r} broke off its reply. Try again.")
        if not shown and (said := self._said(reply)):
            await on_text(said)

    def _said(self, reply: _Reply) -> str:
        is_untagged = has_untagged_thoughts(reply.text)
        if reply.finish_reason == "length" and self._last_had_thoughts and not is_untagged:
            return ""  # it was still thinking
        if is_untagged or reply.finish_reason == "stop":
            self._last_had_thoughts = is_untagged
            self._thinks_untagged = is_untagged or bool(self._thinks_untagged)
        return without_thoughts(reply.text)

    def _check_read_whole(self, prompt: Prompt, reply: _Reply) -> None:
        """OpenAI's protocol can't set Ollama's window, and Ollama cuts a prompt to fit it."""
        if self._is_ollama or not (self._settings.api_base and reply.usage):
            return
        read = reply.usage.prompt_tokens
        is_window = any(abs(read - 2**power) <= _NEAR_A_WINDOW for power in range(10, 18))
        least = 1 if reply.fingerprint == _OLLAMA_FINGERPRINT else _ESTIMATE_AT_WORST
        if is_window and estimate_tokens(prompt.instructions + prompt.content) > least * read:
            raise ModelError(
                f"The model {self.name!r} read only {read:,} tokens of a longer prompt. For "
                f"Ollama, set {self._section}.model to ollama_chat/NAME, and drop /v1 from "
                f"api_base. For another server, set {self._section}.context_tokens to its window."
            )

    def _completion(self, prompt: Prompt, max_tokens: int, reply: _Reply) -> Completion:
        usage = reply.usage
        if estimated := not (usage and usage.prompt_tokens):
            usage = litellm.Usage(
                prompt_tokens=estimate_tokens(prompt.instructions + prompt.content),
                completion_tokens=min(estimate_tokens(reply.reasoning + reply.text), max_tokens),
            )
        return Completion(
            text := self._said(reply),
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
            self._listed_as, usage.prompt_tokens, usage.completion_tokens, usage_object=usage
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
