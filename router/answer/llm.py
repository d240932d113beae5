"""Writes an answer: in one call, or by map-reduce past its window."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from core.models.budget import BudgetedLlm, BudgetExhausted
from core.models.llm import Completion, Llm, Prompt, TextSink, check_reply, reply_room, size_of
from core.models.prompting import instructions
from core.tasks import together
from core.text.citations import NO_ANSWER, CitationFilter, marks, without_marks
from core.text.claims import claim_spans
from core.text.language import language_of
from core.text.terms import words
from router.answer.envelopes import may_be_wrapped, unwrapped
from router.answer.weighing import weigh
from router.contracts.answer import NO_SUPPORT, Answer, AnswerRequest, NoAnswer
from router.contracts.evidence import Evidence
from router.contracts.response import ResponseWarning
from router.prompts.building import (
    build_prompt,
    guided_prompt,
    most_read_twice,
    source_blocks,
    writing_prompt,
)

_MAP, _REDUCE = (instructions(__package__, name) for name in ("map", "reduce"))
_NOTE_OVERHEAD = 8
_SHORTEST_REPLY, _OPENING_TOKENS = 32, 2
_LONGEST_NOTE = 400
_REPLY_SHARE = 4  # a tight budget keeps at most a quarter of itself for the reply
_LONGEST_LOCAL_REPLY = 256  # half a minute, on two cores
_LONGEST_PART_OF_THEMES = 2000  # given many at once, a model passes over those in the middle
_CHECKING_OVERHEAD = 150


class _Plan(NamedTuple):
    parts: list[list[str]]
    """Source blocks. With several parts, each is mapped to notes first."""
    note_tokens: int
    """The most that is kept of each note."""
    reply_tokens: int


@dataclass(frozen=True)
class LlmAnswerer:
    max_map_calls: int

    def fit(self, request: AnswerRequest, llm: BudgetedLlm) -> Evidence:
        return _Writing(llm, self.max_map_calls).fit(request)

    async def answer(
        self, request: AnswerRequest, llm: BudgetedLlm, on_text: TextSink | None
    ) -> Answer | NoAnswer:
        return await _Writing(llm, self.max_map_calls).write(request, on_text) or NO_SUPPORT

    async def opening(self, request: AnswerRequest, llm: BudgetedLlm) -> str:
        prompt = writing_prompt(source_blocks(request.evidence, request.question), request)
        return (await llm.complete(_reminded(prompt, request, llm), _OPENING_TOKENS)).text

    async def weigh(
        self, request: AnswerRequest, options: Mapping[str, str], llm: BudgetedLlm
    ) -> dict[str, float]:
        return await weigh(request, options, llm)


@dataclass(frozen=True)
class _Writing:
    llm: BudgetedLlm
    max_map_calls: int

    def fit(self, request: AnswerRequest) -> Evidence:
        evidence = request.evidence
        count = bisect_left(
            range(1, len(evidence.passages) + 1),
            True,
            key=lambda n: not self._plan(replace(request, evidence=evidence.best(n))),
        )
        if not count:
            raise BudgetExhausted
        evidence = evidence.cut_to(
            count, "the budget, the model's window and routes.long_context.max_map_calls"
        )
        if self.llm.context_is_assumed:
            return evidence.warn(
                "context_assumed",
                f"The window of {self.llm.name} is unknown, so {self.llm.context_tokens} tokens "
                "are assumed. Set llm.context_tokens.",
            )
        return evidence

    async def write(self, request: AnswerRequest, on_text: TextSink | None) -> Answer | None:
        """None if the model finds no answer in the sources."""
        question, evidence = request.question, request.evidence
        plan = self._plan(request)
        if plan is None:
            raise BudgetExhausted
        warnings: list[ResponseWarning] = []
        if len(plan.parts) == 1:
            prompt = writing_prompt(plan.parts[0], request)
        elif notes := await self._map(question, plan):
            prompt = guided_prompt(_REDUCE, (n.text.strip() for n in notes), request)
            message = (
                f"The sources were too long for one call, and were read in {len(plan.parts)} parts."
            )
            warnings.append(ResponseWarning(code="map_reduce", message=message))
            if cut := sum(note.truncated for note in notes):
                message = f"The notes on {cut} of those parts were cut off, to fit the window."
                warnings.append(ResponseWarning(code="notes_cut", message=message))
        else:
            return None

        shown = on_text and _passing_on(on_text, len(evidence.passages))
        completion = await self._call(
            _reminded(prompt, request, self.llm), plan.reply_tokens, shown
        )
        reply = CitationFilter(len(evidence.passages))
        reply.feed(unwrapped(completion.text))
        reply.finish()
        if reply.declined or not words(without_marks(reply.text)):  # such as a run of one symbol
            return None
        warnings += _warnings(reply, completion)
        *whole, _ = claim_spans(reply.text)
        text = reply.text[: whole[-1].end] if whole and completion.truncated else reply.text
        return Answer(text, self.llm.name, tuple(warnings))

    async def _map(self, question: str, plan: _Plan) -> list[Completion]:
        prompts = [build_prompt(_MAP, part, question) for part in plan.parts]
        room = self._note_room(plan.note_tokens, plan.reply_tokens)
        notes = await together(self._call(prompt, room) for prompt in prompts)
        useful = (n for n in notes if n.text.strip() and not n.text.lstrip().startswith(NO_ANSWER))
        return [self._cut(note, plan.note_tokens) for note in useful]

    def _note_room(self, kept: int, reply: int) -> int:
        return min(reply_room(self.llm, kept), reply)

    def _cut(self, note: Completion, most: int) -> Completion:
        if (size := self.llm.count_tokens(note.text)) <= most:
            return note
        return replace(note, text=note.text[: len(note.text) * most // size], truncated=True)

    async def _call(
        self, prompt: Prompt, max_tokens: int, on_text: TextSink | None = None
    ) -> Completion:
        completion = await self.llm.complete(prompt, max_tokens, on_text)
        if completion.truncated or not self.llm.is_local:  # which declines by saying nothing
            check_reply(self.llm, completion, max_tokens)
        return completion

    def _affords(self, read: int, written: int) -> bool:
        """With enough left to check the sources before, and the claims after."""
        checking = min(read, most_read_twice(self.llm)) * 3 // 2 + _CHECKING_OVERHEAD
        return self.llm.affords(read + checking, written)

    def _plan(self, request: AnswerRequest) -> _Plan | None:
        """How to read all of this evidence within the window and the budget, if there is a way."""
        question, evidence = request.question, request.evidence
        window, reply = self.llm.context_tokens, self.llm.max_output_tokens
        reply = min(reply, _LONGEST_LOCAL_REPLY) if self.llm.is_local else reply
        while reply > _SHORTEST_REPLY and not self._affords(reply * (_REPLY_SHARE - 1), reply):
            reply //= 2
        blocks = source_blocks(evidence, question)
        longest_part = _LONGEST_PART_OF_THEMES if evidence.themes else window
        whole = size_of(self.llm, _reminded(writing_prompt(blocks, request), request, self.llm))
        if whole + reply <= window and whole <= 1.5 * longest_part:
            return _Plan([blocks], 0, reply) if self._affords(whole, reply) else None

        mapping = size_of(self.llm, build_prompt(_MAP, [], question))
        reducing = size_of(
            self.llm, _reminded(guided_prompt(_REDUCE, [], request), request, self.llm)
        )
        longest_note = min(_LONGEST_NOTE, reply)
        longest_part = min(window - mapping - self._note_room(longest_note, reply), longest_part)
        parts = list(self._parts(blocks, longest_part))
        # Notes are kept short enough for one reduce call.
        note = min(longest_note, (window - reducing - reply) // len(parts) - _NOTE_OVERHEAD)
        room = self._note_room(note, reply)
        sizes = [size_of(self.llm, build_prompt(_MAP, part, question)) for part in parts]
        read = sum(sizes) + reducing + (note + _NOTE_OVERHEAD) * len(parts)
        fits = note >= _SHORTEST_REPLY and max(sizes) + room <= window
        feasible = fits and 1 < len(parts) <= self.max_map_calls
        if feasible and self._affords(read, room * len(parts) + reply):
            return _Plan(parts, note, reply)
        return None

    def _parts(self, blocks: list[str], room: int) -> Iterator[list[str]]:
        part: list[str] = []
        filled = 0
        for block in blocks:
            size = self.llm.count_tokens(block) + 1
            if part and filled + size > room:
                yield part
                part, filled = [], 0
            part.append(block)
            filled += size
        yield part


def _reminded(prompt: Prompt, request: AnswerRequest, llm: Llm) -> Prompt:
    """A small model heeds what it read last, and otherwise drifts into English."""
    if not llm.is_local:
        return prompt
    language = language_of(request.question)
    in_language = f", in {language}" if language not in (None, "English") else ""
    task = instructions(__package__, "summarize_now" if request.wants_summary else "answer_now")
    return replace(prompt, content=f"{prompt.content}\n\n{task.format(in_language=in_language)}")


def _passing_on(on_text: TextSink, sources: int) -> TextSink:
    """Nothing of a reply that may be an envelope: what it holds is known only at its end."""
    reply, held = CitationFilter(sources), ""

    async def forward(piece: str) -> None:
        nonlocal held
        held += piece
        if reply.text or not may_be_wrapped(held):
            shown, held = reply.feed(held), ""
            if shown:
                await on_text(shown)

    return forward


def _warnings(reply: CitationFilter, completion: Completion) -> Iterator[ResponseWarning]:
    if reply.dropped:
        message = f"The model cited {marks(reply.dropped[:10])}, which it wasn't given."
        yield ResponseWarning(code="citation_dropped", message=message)
    if completion.truncated:
        message = "The answer was cut off by the budget or by llm.max_output_tokens."
        yield ResponseWarning(code="answer_cut", message=message)
