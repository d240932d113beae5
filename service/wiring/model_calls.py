"""Notes when each call to a model ran, and with what, for the trace of the query that made it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from core.models.llm import Bill, Completion, Prompt, TextSink, WrappedLlm


@dataclass
class TimedCall:
    model: str
    is_local: bool
    prompt: Prompt
    max_tokens: int
    start_ns: int
    end_ns: int = 0
    completion: Completion | None = None
    """Also of a call that broke off, if it cost anything."""
    error: BaseException | None = None


_noted: ContextVar[list[TimedCall] | None] = ContextVar("model_calls", default=None)


@contextmanager
def noting_calls() -> Iterator[list[TimedCall]]:
    """Those of this task, and of the tasks that it starts."""
    calls: list[TimedCall] = []
    token = _noted.set(calls)
    try:
        yield calls
    finally:
        _noted.reset(token)


class TimedLlm(WrappedLlm):
    async def complete(
        self,
        prompt: Prompt,
        max_tokens: int,
        on_text: TextSink | None = None,
        bill: Bill | None = None,
    ) -> Completion:
        call = TimedCall(self.name, self.is_local, prompt, max_tokens, time.time_ns())

        def pay(completion: Completion) -> None:
            call.completion = completion
            if bill:
                bill(completion)

        try:
            call.completion = await self.wrapped.complete(prompt, max_tokens, on_text, pay)
            return call.completion
        except BaseException as error:
            call.error = error
            raise
        finally:
            call.end_ns = time.time_ns()
            if (calls := _noted.get()) is not None:
                calls.append(call)
