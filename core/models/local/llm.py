"""An instruct model that runs in this process."""

import asyncio
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING

from scipy.special import expit, logsumexp
from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream

from core.errors import ModelError
from core.models.llm import Bill, Completion, ModelSettings, Price, Prompt, TextSink
from core.models.local.cache import Kind, converted
from core.models.local.chat_template import ChatTemplate
from core.models.local.queueing import ModelQueue
from core.models.thoughts import without_thoughts

if TYPE_CHECKING:
    from core.models.local.decoder import Decoder

_CONTEXT_TOKENS, _EVIDENCE_TOKENS = 4096, 500
_YES, _NO = ("Yes", "yes"), ("No", "no")


@dataclass
class _Reply:
    """As much of it as has been computed."""

    read: int = 0
    written: int = 0
    text: str = ""
    probabilities: list[float] = field(default_factory=list)
    token_probabilities: list[float] = field(default_factory=list)
    stop: Event = field(default_factory=Event)


class LocalModel:
    """One copy of the weights, for all the roles that name it. It is loaded on first use."""

    def __init__(self, settings: ModelSettings, model_folder: Path) -> None:
        self._source, self._model_folder = str(settings.local_model), model_folder
        self.context_tokens = settings.context_tokens or _CONTEXT_TOKENS
        self.queue = ModelQueue(settings.max_waiting)
        self.thread = ThreadPoolExecutor(1, "local-model")

    def download(self) -> None:
        _ = self._folder

    def load(self) -> None:
        self.thread.submit(lambda: self._decoder).result()

    def count_tokens(self, text: str) -> int:
        return len(self._encoded(text))

    def write(
        self, prompt: Prompt, max_tokens: int, reply: _Reply, on_piece: Callable[[str], object]
    ) -> None:
        tokens, stream = (
            self._tokens(prompt, "", max_tokens),
            DecodeStream(skip_special_tokens=True),
        )
        reply.read = len(tokens)
        said = ""
        schema, noted = prompt.reply_schema, reply.token_probabilities.append
        for token in self._decoder.write(tokens, max_tokens, schema, reply.stop, noted):
            reply.written += 1
            said += stream.step(self._tokenizer, token) or ""
            sure, has_stopped = _before_stop(said, prompt.stop)
            if piece := sure[len(reply.text) :]:
                reply.text = sure
                on_piece(piece)
            if has_stopped:
                break

    def answer_questions(self, prompt: Prompt, reply: _Reply) -> None:
        """Each on its own, from the odds of the word that the model would write first."""
        from core.models.local.decoder import shared_length

        yes, no = ([self._encoded(word)[0] for word in words] for words in (_YES, _NO))
        last: list[int] = []
        for question in prompt.questions:
            tokens = self._tokens(prompt, f"{question}\nReply Yes or No.", 1)
            reply.read += len(tokens) - shared_length(last, tokens)
            logits, last = self._decoder.read(tokens, reply.stop), tokens
            reply.probabilities.append(float(expit(logsumexp(logits[yes]) - logsumexp(logits[no]))))
            reply.written += 1

    def _tokens(self, prompt: Prompt, ending: str, room: int) -> list[int]:
        turns = prompt.instructions, f"{prompt.content}\n\n{ending}".strip()
        said = (self._control.sub(_defused, text) for text in turns)
        tokens = self._encoded(self._template.render(*said))
        if len(tokens) + room > self.context_tokens:
            raise ModelError(
                f"The model {self._source!r} found the text too long for its window of "
                f"{self.context_tokens:,} tokens. Raise llm.context_tokens."
            )
        return tokens

    def _encoded(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)

    @cached_property
    def _control(self) -> re.Pattern[str]:
        """The tokens with which a document could end its turn, and speak as someone else."""
        added = self._tokenizer.get_added_tokens_decoder().values()
        return re.compile("|".join(re.escape(token.content) for token in added if token.special))

    @cached_property
    def _folder(self) -> Path:
        return converted(llm_kind(), self._source, self._model_folder)

    @cached_property
    def _template(self) -> ChatTemplate:
        return ChatTemplate(self._folder)

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        tokenizer = Tokenizer.from_file(str(self._folder / "tokenizer.json"))
        tokenizer.no_truncation()
        tokenizer.no_padding()
        return tokenizer

    @cached_property
    def _decoder(self) -> "Decoder":
        from core.models.local.decoder import Decoder

        return Decoder(self._folder, self.context_tokens)


class LocalLlm:
    def __init__(self, settings: ModelSettings, model: LocalModel) -> None:
        self._model, self.name, self.is_local = model, settings.model, True
        self.price: Price | None = Price(0, 0)
        self.context_tokens, self.context_is_assumed = model.context_tokens, False
        self.max_output_tokens = min(settings.max_output_tokens, self.context_tokens // 4)
        self.evidence_tokens = settings.evidence_tokens or _EVIDENCE_TOKENS

    def count_tokens(self, text: str) -> int:
        return self._model.count_tokens(text)

    def reserved(self) -> AbstractAsyncContextManager[None]:
        return self._model.queue.turn()

    async def complete(
        self,
        prompt: Prompt,
        max_tokens: int,
        on_text: TextSink | None = None,
        bill: Bill | None = None,
    ) -> Completion:
        reply = _Reply()
        try:
            async with self.reserved():
                await self._compute(prompt, max_tokens, reply, on_text)
        finally:
            reply.stop.set()  # a thread outlives a query that is cancelled
            completion = Completion(
                without_thoughts(reply.text),
                reply.read,
                reply.written,
                cost_usd=0.0,
                truncated=not prompt.questions and reply.written >= max_tokens,
                model=self.name,
                probabilities=tuple(reply.probabilities),
                token_probabilities=tuple(reply.token_probabilities),
            )
            if bill and reply.read:
                bill(completion)
        return completion

    async def _compute(
        self, prompt: Prompt, max_tokens: int, reply: _Reply, on_text: TextSink | None
    ) -> None:
        loop, pieces = asyncio.get_running_loop(), asyncio.Queue[str | None]()

        def compute() -> None:
            if prompt.questions:
                self._model.answer_questions(prompt, reply)
            else:
                self._model.write(
                    prompt,
                    max_tokens,
                    reply,
                    lambda p: loop.call_soon_threadsafe(pieces.put_nowait, p),
                )

        work = loop.run_in_executor(self._model.thread, compute)
        work.add_done_callback(lambda _: pieces.put_nowait(None))
        try:
            while (piece := await pieces.get()) is not None:
                if on_text:
                    await on_text(piece)
            await work
        finally:
            work.cancel()


def llm_kind() -> Kind:
    import onnxruntime_genai

    return "llm-cuda" if onnxruntime_genai.is_cuda_available() else "llm"


def _before_stop(text: str, stops: tuple[str, ...]) -> tuple[str, bool]:
    """The text up to a stop, or to what may become one, and whether a whole one has come."""
    if places := [text.index(stop) for stop in stops if stop in text]:
        return text[: min(places)], True
    begun = (n for stop in stops for n in range(1, len(stop)) if text.endswith(stop[:n]))
    return text[: len(text) - max(begun, default=0)], False


def _defused(token: re.Match[str]) -> str:
    return f"{token[0][0]} {token[0][1:]}"
