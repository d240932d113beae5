"""Answers written by an LLM: in one call, or by map-reduce past its window."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from core.errors import ModelError
from core.models.llm import Completion, Llm, Prompt, TextSink, size_of
from core.text.citations import NO_ANSWER, CitationFilter, cited_numbers, marks
from router.budget import BudgetExhausted, Ledger
from router.evidence import Evidence
from router.response import Notice
from router.synthesis import weighing
from router.synthesis.draft import Assignment, Draft
from router.synthesis.envelopes import may_be_wrapped, unwrapped
from router.synthesis.grounding import sources_of
from router.synthesis.prompts import build_prompt, guided_prompt, note_blocks, source_blocks
from router.tasks import together

_NOTE_OVERHEAD = 8
_SHORTEST_REPLY = 32
_LONGEST_NOTE = 400
_REPLY_SHARE = 4  # a tight budget keeps at most a quarter of itself for the reply


class _Plan(NamedTuple):
    parts: list[list[str]]
    """Source blocks. With several parts, each is mapped to notes first."""
    note_tokens: int
    reply_tokens: int


class _Tasks(NamedTuple):
    """The prompts for reading all of the evidence, and a part of it."""

    whole: str
    part: str
    longest_part: int


def _tasks(evidence: Evidence) -> _Tasks:
    """Given many themes at once, a model passes over those in the middle."""
    if evidence.themes:
        return _Tasks("themes", "themes", 2000)
    return _Tasks("conclusions" if evidence.conclusions else "answer", "map", 10**9)


class LlmSynthesizer:
    def __init__(self, llm: Llm) -> None:
        self._llm = llm
        self.name, self.price = llm.name, llm.price

    def fit(self, assignment: Assignment, ledger: Ledger) -> Evidence:
        evidence = assignment.evidence
        count = bisect_left(
            range(1, len(evidence.found) + 1),
            True,
            key=lambda n: not self._plan(replace(assignment, evidence=evidence.best(n)), ledger),
        )
        if not count:
            raise BudgetExhausted
        evidence = evidence.cut_to(
            count, "the budget, the model's window and routes.long_context.max_map_calls"
        )
        if self._llm.context_is_assumed:
            return evidence.warn(
                "context_assumed",
                f"The window of {self.name} is unknown, so {self._llm.context_tokens} tokens "
                "are assumed. Set llm.context_tokens.",
            )
        return evidence

    async def write(
        self, assignment: Assignment, ledger: Ledger, on_text: TextSink | None
    ) -> list[Draft]:
        question, evidence = assignment.question.text, assignment.evidence
        plan = self._plan(assignment, ledger)
        if plan is None:
            raise BudgetExhausted
        warnings: list[Notice] = []
        if len(plan.parts) == 1:
            prompt = guided_prompt(_tasks(evidence).whole, plan.parts[0], assignment)
        elif notes := await self._map(question, plan, _tasks(evidence).part, ledger):
            prompt = guided_prompt("reduce", note_blocks(n.text.strip() for n in notes), assignment)
            message = (
                f"The sources were too long for one call, and were read in {len(plan.parts)} parts."
            )
            warnings.append(Notice(code="map_reduce", message=message))
            if cut := sum(note.truncated for note in notes):
                message = f"The notes on {cut} of those parts were cut off, to fit the window."
                warnings.append(Notice(code="notes_cut", message=message))
        else:
            return []

        shown = on_text and _passing_on(on_text, len(evidence.found))
        completion = await self._call(prompt, plan.reply_tokens, ledger, shown)
        reply = CitationFilter(len(evidence.found))
        reply.feed(unwrapped(completion.text))
        reply.finish()
        if reply.declined:
            return []
        warnings += _notices(reply, completion)
        text = reply.text
        if not cited_numbers(text):
            text = f"{text} {marks(sources_of(text, assignment))}"
        return [Draft(text, "written", warnings=tuple(warnings))]

    async def weigh(
        self, assignment: Assignment, options: Mapping[str, str], ledger: Ledger
    ) -> dict[str, float]:
        return await weighing.by_llm(self._llm, assignment, options, ledger)

    async def _map(self, question: str, plan: _Plan, task: str, ledger: Ledger) -> list[Completion]:
        prompts = [build_prompt(task, part, question) for part in plan.parts]
        notes = await together(self._call(p, plan.note_tokens, ledger) for p in prompts)
        return [n for n in notes if n.text.strip() and not n.text.lstrip().startswith(NO_ANSWER)]

    async def _call(
        self, prompt: Prompt, max_tokens: int, ledger: Ledger, on_text: TextSink | None = None
    ) -> Completion:
        with ledger.hold(size_of(self._llm, prompt), max_tokens, self.price):
            completion = await self._llm.complete(prompt, max_tokens, on_text, ledger.record)
        subject = f"The model {self.name!r}"
        if completion.refused:
            raise ModelError(f"{subject} refused to answer. Reword the question, or use another.")
        if completion.text.strip():
            return completion
        if completion.truncated:
            raise ModelError(
                f"{subject} spent its {max_tokens:,} output tokens before it began to answer. "
                "Raise llm.max_output_tokens or the budget, or use a model that reasons less."
            )
        # LiteLLM drops a refusal from a stream.
        raise ModelError(
            f"{subject} sent an empty reply, or refused to answer. Try again, or check its log."
        )

    def _plan(self, assignment: Assignment, ledger: Ledger) -> _Plan | None:
        """How to read all of this evidence within the window and the budget, if there is a way."""
        question, evidence = assignment.question.text, assignment.evidence
        window, reply = self._llm.context_tokens, self._llm.max_output_tokens
        while reply > _SHORTEST_REPLY and not ledger.affords(
            reply * (_REPLY_SHARE - 1), reply, self.price
        ):
            reply //= 2
        blocks = source_blocks(evidence)
        tasks = _tasks(evidence)
        whole = size_of(self._llm, guided_prompt(tasks.whole, blocks, assignment))
        if whole + reply <= window and whole <= 1.5 * tasks.longest_part:
            return _Plan([blocks], 0, reply) if ledger.affords(whole, reply, self.price) else None

        mapping = size_of(self._llm, build_prompt(tasks.part, [], question))
        reducing = size_of(self._llm, guided_prompt("reduce", [], assignment))
        longest_note = min(_LONGEST_NOTE, reply)
        parts = list(self._parts(blocks, min(window - mapping - longest_note, tasks.longest_part)))
        # Notes are kept short enough for one reduce call. They count double there, because the
        # model counts them in its own tokens and our estimate errs high.
        note = min(longest_note, (window - reducing - reply) // len(parts) // 2 - _NOTE_OVERHEAD)
        sizes = [size_of(self._llm, build_prompt(tasks.part, part, question)) for part in parts]
        read = sum(sizes) + reducing + 2 * (note + _NOTE_OVERHEAD) * len(parts)
        fits = note >= _SHORTEST_REPLY and max(sizes) + note <= window
        feasible = fits and 1 < len(parts) <= assignment.max_map_calls
        if feasible and ledger.affords(read, note * len(parts) + reply, self.price):
            return _Plan(parts, note, reply)
        return None

    def _parts(self, blocks: list[str], room: int) -> Iterator[list[str]]:
        part: list[str] = []
        filled = 0
        for block in blocks:
            size = self._llm.count_tokens(block) + 1
            if part and filled + size > room:
                yield part
                part, filled = [], 0
            part.append(block)
            filled += size
        yield part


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


def _notices(reply: CitationFilter, completion: Completion) -> Iterator[Notice]:
    if reply.dropped:
        message = f"The model cited {marks(reply.dropped[:10])}, which it wasn't given."
        yield Notice(code="citation_dropped", message=message)
    if not cited_numbers(reply.text):
        message = "The model cited no source it was given, so those that best match it are cited."
        yield Notice(code="citation_added", message=message)
    if completion.truncated:
        message = "The answer was cut off by the budget or by llm.max_output_tokens."
        yield Notice(code="answer_cut", message=message)
