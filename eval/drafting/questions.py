"""An LLM writes each question, and code checks it against its sources before it is kept."""

import asyncio
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from pydantic import BaseModel, ValidationError

from core.models.llm import Llm, Prompt
from core.models.prompting import block, instructions
from core.text.terms import phrase
from eval.drafting.sampling import Material, SourceSampler
from eval.metrics.scores import contains, holds_quote
from eval.suites.format import Case

SHARES = {"single_hop": 9, "multi_hop": 8, "summary": 3}
_TRIES = 3  # for each question wanted
_AT_ONCE = 4
_JSON_OBJECT = re.compile(r"\{.*\}", re.DOTALL)  # models put fences and remarks around it


class _Reply(BaseModel, coerce_numbers_to_str=True):
    question: str
    answer: str
    quotes: list[str] = []


class _Unfit(Exception):
    pass


def quotas(types: Sequence[str], total: int) -> Counter[str]:
    turns = sorted((place / SHARES[kind], kind) for kind in types for place in range(total))
    return Counter(kind for _, kind in turns[:total])


class Drafter:
    def __init__(self, llm: Llm, sampler: SourceSampler, keep: Callable[[Case], None]) -> None:
        self._llm, self._sampler, self._keep = llm, sampler, keep
        self._asked: set[str] = set()
        self.kept: Counter[str] = Counter()
        self.dropped: Counter[str] = Counter()
        """By reason."""

    async def draft(self, wanted: Counter[str]) -> None:
        supplies = {
            "single_hop": self._sampler.passages(),
            "multi_hop": self._sampler.paths(),
            "summary": self._sampler.whole_documents(self._llm.context_tokens // 2),
        }
        for kind, count in wanted.items():
            await self._fill(kind, count, islice(supplies[kind], _TRIES * count))

    async def _fill(self, kind: str, count: int, supply: Iterator[Material]) -> None:
        # The supply reads the catalog, which mustn't hold up a server's event loop.
        while batch := await asyncio.to_thread(
            list[Material], islice(supply, min(count - self.kept[kind], _AT_ONCE))
        ):
            calls = (self._write(kind, material) for material in batch)
            replies = await asyncio.gather(*calls, return_exceptions=True)
            for material, reply in zip(batch, replies, strict=True):
                if isinstance(reply, str):  # paid for, so kept even if another call failed
                    self._consider(kind, material, reply)
            for failure in (reply for reply in replies if isinstance(reply, BaseException)):
                raise failure

    async def _write(self, kind: str, material: Material) -> str:
        blocks = [
            block("source", f"{passage.caption}\n\n{passage.standalone_text}", f'number="{number}"')
            for number, passage in enumerate(material.passages, start=1)
        ]
        blocks += [block("notes", material.bridge)] if material.bridge else []
        prompt = Prompt(instructions(__package__, kind), "\n\n".join(blocks))
        return (await self._llm.complete(prompt, self._llm.max_output_tokens)).text

    def _consider(self, kind: str, material: Material, reply: str) -> None:
        try:
            case = _checked(kind, material, reply)
            if phrase(case.question) in self._asked:
                raise _Unfit("it repeated a question")
        except _Unfit as reason:
            self.dropped[str(reason)] += 1
            return
        self._asked.add(phrase(case.question))
        self.kept[kind] += 1
        self._keep(case.model_copy(update={"id": f"{kind}-{self.kept[kind]}"}))


def _checked(kind: str, material: Material, text: str) -> Case:
    found, passages = _JSON_OBJECT.search(text), material.passages
    try:
        reply = _Reply.model_validate_json(found[0] if found else "")
        case = Case(
            question=reply.question,
            answers=[reply.answer],
            type=kind,
            supporting=[*dict.fromkeys(passage.document_id for passage in passages)],
            quotes=None if kind == "summary" else reply.quotes,
        )
    except ValidationError:
        raise _Unfit("the model wrote no question") from None
    if not reply.answer.strip():
        raise _Unfit("the model wrote no answer")
    if kind == "summary":
        return case
    if len(reply.quotes) != len(passages) or not all(
        quote.strip() and holds_quote(passage.text, quote)
        for passage, quote in zip(passages, reply.quotes, strict=True)
    ):
        raise _Unfit("a quote wasn't in its source")
    if not contains(passages[-1].text, reply.answer):
        raise _Unfit("the answer wasn't in its source")
    if contains(reply.question, reply.answer):
        raise _Unfit("the question gave its answer away")
    if material.bridge and (
        contains(reply.question, material.bridge) or contains(passages[0].text, reply.answer)
    ):
        raise _Unfit("one source was enough to answer it")
    return case
