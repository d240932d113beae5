"""A worker's calls to the primary's language models, whose queues and limits so hold for all.

Each call has a connection of its own, and hanging up cancels it. So a caller who leaves and a
worker that dies both free the model. A manager's proxies can neither stream nor be cancelled.
"""

import asyncio
import logging
import pickle
import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing, suppress
from contextvars import Context, ContextVar, copy_context
from typing import Any, Literal, NamedTuple

from core.errors import ModelUnavailable, TriviumError
from core.models.llm import Bill, Completion, Llm, ModelSettings, Price, Prompt, TextSink
from core.models.local.llm import LocalModel
from core.models.local.queueing import CURRENT_RUN
from core.text.terms import estimate_tokens
from service.config import Config, model_folder
from service.http.workers.channel import Channel
from service.wiring.models import Models

logger = logging.getLogger(__name__)

_LENGTH_BYTES = 4
_BACKLOG = 1024
_WAIT_FOR_BILL_S = 5

_held_turn: ContextVar[int | None] = ContextVar("held_turn", default=None)


class _Description(NamedTuple):
    number: int
    name: str
    price: Price | None
    is_local: bool
    context_tokens: int
    context_is_assumed: bool
    max_output_tokens: int
    evidence_tokens: int


class _Call(NamedTuple):
    model: int
    run_id: str | None
    within_turn: int | None
    prompt: Prompt | None
    """None asks for the model's turn, which is held until the worker hangs up."""
    max_tokens: int
    is_streamed: bool


class _Message(NamedTuple):
    kind: Literal["text", "bill", "result", "error"]
    value: Any


class ModelHost:
    """In the primary."""

    def __init__(self, models: Models, channel: Channel) -> None:
        self._models, self._channel = models, channel
        self._llms: dict[int, Llm] = {}
        self._turns: dict[int | None, Context] = {}
        """A model's queue knows its holder by the context, so calls within a turn get a copy."""

    def describe(self, settings: ModelSettings, section: str, has_fallback: bool) -> _Description:
        llm = self._models.shared(settings, section, has_fallback)
        self._llms[id(llm)] = llm
        return _Description(id(llm), *(getattr(llm, name) for name in _Description._fields[1:]))

    async def listen(self) -> asyncio.Server:
        address = self._channel.models_address
        return await asyncio.start_unix_server(self._answer, address, backlog=_BACKLOG)

    async def _answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(EOFError, ConnectionError):
            key = self._channel.key
            if not secrets.compare_digest(await reader.readexactly(len(key)), key):
                return
            call: _Call = await _receive(reader)
            context = self._turns.get(call.within_turn, Context()).copy()
            work = asyncio.create_task(self._carry_out(call, writer), context=context)
            try:
                await reader.read()  # until either side hangs up
            finally:
                work.cancel()
                await asyncio.wait([work])

    async def _carry_out(self, call: _Call, writer: asyncio.StreamWriter) -> None:
        async def on_text(piece: str) -> None:
            _send(writer, _Message("text", piece))

        def bill(completion: Completion) -> None:
            _send(writer, _Message("bill", completion))

        CURRENT_RUN.set(call.run_id)
        llm, sink = self._llms[call.model], on_text if call.is_streamed else None
        try:
            if call.prompt is None:
                await self._hold_turn(llm, writer)
            else:
                reply = await llm.complete(call.prompt, call.max_tokens, sink, bill)
                _send(writer, _Message("result", reply))
        except TriviumError as error:
            _send(writer, _Message("error", error))
        except Exception:
            logger.exception("Unexpected error")
        finally:
            writer.close()

    async def _hold_turn(self, llm: Llm, writer: asyncio.StreamWriter) -> None:
        async with llm.reserved():
            self._turns[turn := secrets.randbits(64)] = copy_context()
            try:
                _send(writer, _Message("result", turn))
                await asyncio.Future()
            finally:
                del self._turns[turn]


class ForwardedModels(Models):
    """In a worker. It has its own encoder and reranker, and itself calls a model with no limit."""

    def __init__(self, config: Config, channel: Channel) -> None:
        super().__init__(config)
        self._channel = channel

    def connect(self, settings: ModelSettings, section: str, has_fallback: bool) -> Llm:
        if not (settings.local_model or settings.call_limit):
            return super().connect(settings, section, has_fallback)
        host: ModelHost = self._channel.proxy("models")
        described = host.describe(settings, section, has_fallback)
        if not described.is_local:
            return _ForwardedLlm(described, self._channel, estimate_tokens)
        tokenizer = LocalModel(settings, model_folder())  # which loads no weights to count
        return _ForwardedLlm(described, self._channel, tokenizer.count_tokens)


class _ForwardedLlm:
    def __init__(self, of: _Description, channel: Channel, count: Callable[[str], int]) -> None:
        self._number, self._channel, self._count = of.number, channel, count
        self.name, self.price, self.is_local = of.name, of.price, of.is_local
        self.context_tokens, self.context_is_assumed = of.context_tokens, of.context_is_assumed
        self.max_output_tokens, self.evidence_tokens = of.max_output_tokens, of.evidence_tokens

    def count_tokens(self, text: str) -> int:
        return self._count(text)

    @asynccontextmanager
    async def reserved(self) -> AsyncIterator[None]:
        if not self.is_local:
            yield
            return
        async with self._call(None) as messages:
            held = _held_turn.set(await _result(messages))
            try:
                yield
            finally:
                _held_turn.reset(held)

    async def complete(
        self,
        prompt: Prompt,
        max_tokens: int,
        on_text: TextSink | None = None,
        bill: Bill | None = None,
    ) -> Completion:
        async with self._call(prompt, max_tokens, bool(on_text), bill) as messages:
            completion: Completion = await _result(messages, on_text)
            return completion

    @asynccontextmanager
    async def _call(
        self,
        prompt: Prompt | None,
        max_tokens: int = 0,
        is_streamed: bool = False,
        bill: Bill | None = None,
    ) -> AsyncIterator[asyncio.Queue[_Message]]:
        """Leaving hangs up, and then waits for the bill of what was cut short."""
        reader, writer = await asyncio.open_unix_connection(self._channel.models_address)
        messages = asyncio.Queue[_Message]()
        reading = asyncio.create_task(self._read(reader, messages, bill))
        with closing(writer):
            try:
                writer.write(self._channel.key)
                whose = self._number, CURRENT_RUN.get(), _held_turn.get()
                _send(writer, _Call(*whose, prompt, max_tokens, is_streamed))
                yield messages
            finally:
                with suppress(OSError):  # the primary has hung up first
                    writer.write_eof()
                await asyncio.wait([reading], timeout=_WAIT_FOR_BILL_S)

    async def _read(
        self, reader: asyncio.StreamReader, messages: asyncio.Queue[_Message], bill: Bill | None
    ) -> None:
        with suppress(EOFError, ConnectionError):
            while True:
                message: _Message = await _receive(reader)
                if message.kind != "bill":
                    messages.put_nowait(message)
                elif bill:
                    bill(message.value)
        cause = f"The call to {self.name!r} broke off. The server's log has the details."
        messages.put_nowait(_Message("error", ModelUnavailable(cause)))


async def _result(messages: asyncio.Queue[_Message], on_text: TextSink | None = None) -> Any:
    while (message := await messages.get()).kind == "text":
        assert on_text
        await on_text(message.value)
    if message.kind == "error":
        raise message.value
    return message.value


def _send(writer: asyncio.StreamWriter, message: _Call | _Message) -> None:
    if not writer.is_closing():
        data = pickle.dumps(message)
        writer.write(len(data).to_bytes(_LENGTH_BYTES) + data)


async def _receive(reader: asyncio.StreamReader) -> Any:
    length = int.from_bytes(await reader.readexactly(_LENGTH_BYTES))
    return pickle.loads(await reader.readexactly(length))
