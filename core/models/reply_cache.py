"""A model's replies, kept on disk by prompt, so that an eval which is run again costs nothing."""

import time
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from core.models.llm import Bill, Completion, Llm, Prompt, TextSink, WrappedLlm
from core.records.documents import digest
from core.text.files import replace_file

_STORED = TypeAdapter(Completion)


class CachedLlm(WrappedLlm):
    """A kept reply is billed as it first was, so that the eval's figures stay the same."""

    def __init__(self, llm: Llm, folder: Path, identity: object) -> None:
        """`identity` is whatever else shapes a reply or its cost, such as the server's address."""
        super().__init__(llm)
        self._folder, self._identity = folder, identity

    async def complete(
        self,
        prompt: Prompt,
        max_tokens: int,
        on_text: TextSink | None = None,
        bill: Bill | None = None,
    ) -> Completion:
        key = digest(self._identity, asdict(prompt), max_tokens)
        file = self._folder / key[:2] / f"{key}.json"
        with suppress(FileNotFoundError, ValidationError):
            kept = _STORED.validate_json(file.read_bytes())
            if on_text:
                await on_text(kept.text)
            if bill:
                bill(kept)
            return kept
        started = time.perf_counter()
        reply = await self.wrapped.complete(prompt, max_tokens, on_text, bill)
        is_whole = len(reply.probabilities) == len(prompt.questions) and not reply.refused
        if is_whole and (reply.text.strip() or prompt.questions):  # a failure is tried again
            kept = replace(reply, saved_ms=(time.perf_counter() - started) * 1000)
            replace_file(file, _STORED.dump_json(kept))
        return reply
