"""From one attempt's evidence to a draft and its support, by the model or by its fallback."""

import asyncio
from asyncio import to_thread
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

from core.errors import ModelError, Overloaded
from core.models.cross_encoder import CrossEncoder
from core.models.llm import Llm
from core.text.citations import without_marks
from router.evidence import Evidence
from router.facts.tabling import MATCHER
from router.probe import Probe
from router.recency import Superseded, noting_older, superseded, with_older, without_older
from router.synthesis import weighing
from router.synthesis.draft import Assignment, Draft, Guidance, gist
from router.synthesis.written import Writer
from router.trace import Trace
from router.verify.answerability import Answerability, answerability
from router.verify.review import reviewed
from router.verify.verifier import SUPPORTED, Check, Verifier

# Set, not learned: code did the arithmetic, so the only doubt is how the question was read.
_MATCHED_SUPPORT, _PLANNED_SUPPORT = 0.95, 0.7
_SHARE_BEFORE_FALLBACK = 0.5  # of the time left, so that a model that hangs leaves it some
_WORTH_WRITING = 0.3  # below the default `min_support`, so that tuning can try a lower one

Result = TypeVar("Result")


class Llms(NamedTuple):
    """The models that a query may call, by role."""

    answer: Llm
    long_context: Llm
    verify: Llm
    plan: Llm
    fallback: Llm | None = None


class Reading(NamedTuple):
    """What retrieving hands to synthesizing, beside the evidence."""

    probe: Probe
    is_summary: bool
    guidance: Guidance
    min_support: float
    parts: Sequence[str] = ()
    """The separate things that the question asks, if it has been reworded."""


class Writing(NamedTuple):
    """What synthesizing hands to verifying."""

    draft: Draft | None = None
    assignment: Assignment | None = None
    """None if no model was asked."""
    answerability: Answerability = Answerability()
    overruled: Sequence[Superseded] = ()


class Rejection(NamedTuple):
    answer: str
    support: float


@dataclass(frozen=True)
class Answering:
    llms: Llms
    cross_encoder: CrossEncoder | None
    max_map_calls: int

    def writer(self, trace: Trace) -> Llm:
        if self.llms.fallback and trace.has_fallen_back:
            return self.llms.fallback
        return self.llms.long_context if trace.route == "long_context" else self.llms.answer

    def verifier(self, trace: Trace) -> Verifier:
        fallback = self.llms.fallback if trace.has_fallen_back else None
        return Verifier(fallback or self.llms.verify, self.cross_encoder)

    async def write(
        self, reading: Reading, trace: Trace, select: Callable[[Llm], Evidence | None]
    ) -> Writing:
        """`select` gives what a model should read, or None if it has read that in vain before."""
        if computed := trace.evidence.computed:
            await trace.found(trace.evidence)
            writing = Writing(Draft(computed, trace.tabling.planned_by))
        else:
            writing = await self.or_fall_back(lambda: self._write(reading, trace, select), trace)
        if writing.draft and gist(writing.draft.text) in reading.guidance.refused:
            trace.warn("draft_repeated", "The model had no answer but one that was sent back.")
        return writing

    async def verify(
        self, writing: Writing, rejections: Sequence[Rejection], trace: Trace
    ) -> tuple[Draft | None, float]:
        written, task, chance, overruled = writing
        if not written:
            return None, 0.0
        if task is None:
            return written, _MATCHED_SUPPORT if written.author == MATCHER else _PLANNED_SUPPORT

        async def check() -> tuple[Draft | None, float]:
            verifier = self.verifier(trace)
            draft, support = await reviewed(verifier, written, task, chance, trace.ledger)
            if draft and (lower := [each for each in rejections if each.support < support]):
                support = min([support, *await _repeated(verifier, draft, lower, trace)])
            return draft, support

        draft, support = await self.or_fall_back(check, trace)
        return draft and noting_older(draft, trace.evidence, overruled), support

    async def weigh(
        self, probe: Probe, trace: Trace, options: Mapping[str, str], guidance: Guidance
    ) -> dict[str, float]:
        task = Assignment(probe.question, trace.evidence, False, guidance=guidance)
        return await self.or_fall_back(
            lambda: weighing.weigh(self.writer(trace), task, options, trace.ledger), trace
        )

    async def or_fall_back(self, work: Callable[[], Awaitable[Result]], trace: Trace) -> Result:
        evidence, fallback = trace.evidence, self.llms.fallback
        if fallback and not trace.has_fallen_back:
            try:
                async with asyncio.timeout(trace.seconds_left * _SHARE_BEFORE_FALLBACK):
                    return await work()
            except (ModelError, Overloaded, TimeoutError) as error:
                name = self.writer(trace).name
                cause = str(error) or f"The model {name!r} was too slow for budget.timeout_s."
                await trace.fall_back(fallback.name, cause, evidence)
        return await work()

    async def _write(
        self, reading: Reading, trace: Trace, select: Callable[[Llm], Evidence | None]
    ) -> Writing:
        llm, verifier, probe = self.writer(trace), self.verifier(trace), reading.probe
        if not (evidence := await to_thread(select, llm)) or not evidence.found:
            return Writing()
        overruled = [] if reading.is_summary else await to_thread(superseded, evidence, probe)
        task = Assignment(
            probe.question,
            without_older(evidence, overruled),
            reading.is_summary,
            self.max_map_calls,
            reading.guidance,
            may_decline=not llm.is_local,
            is_of_named_documents=probe.scope.names_documents,
        )
        writer = Writer(llm, trace.ledger)
        task = replace(task, evidence=await to_thread(writer.fit, task))
        await trace.found(with_older(task.evidence, overruled))
        async with llm.reserved():
            chance = await answerability(verifier, task, reading.parts, trace.ledger)
            hope = chance.of("", admits_gap=True)
            if hope < reading.min_support and chance.by_yes_or_no >= _WORTH_WRITING:
                hope = chance.of(await writer.opening(task), admits_gap=True)
            if hope < _WORTH_WRITING:
                return Writing(None, task, chance)
            is_likely = hope >= reading.min_support  # or the text would be taken back
            streams = trace.listener and trace.streams_drafts and is_likely
            draft = await writer.write(_told(task, chance), trace.stream if streams else None)
        return Writing(draft, task, chance, overruled)


def _told(task: Assignment, chance: Answerability) -> Assignment:
    if not chance.lacking:
        return task
    note = f"The sources don't answer this: {chance.lacking} Answer the rest, and then say so."
    return replace(task, guidance=replace(task.guidance, notes=(*task.guidance.notes, note)))


async def _repeated(
    verifier: Verifier, draft: Draft, rejections: Sequence[Rejection], trace: Trace
) -> list[float]:
    """The support of each rejected answer that this one repeats. A second try mustn't pass it."""
    if same := [each.support for each in rejections if gist(each.answer) == gist(draft.text)]:
        return same
    claim = without_marks(draft.text)
    checks = [
        Check("repeats", {"earlier": without_marks(r.answer), "claim": claim}) for r in rejections
    ]
    chances = await verifier.ask(checks, trace.ledger)
    return [r.support for r, chance in zip(rejections, chances, strict=True) if chance >= SUPPORTED]
