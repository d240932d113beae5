"""From one attempt's evidence to an answer and its support."""

from asyncio import to_thread
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from core.models.llm import Llm
from router.contracts.answer import Answer, AnswerRequest, gist
from router.contracts.evidence import Evidence, ScoredPassage
from router.contracts.stages import Stages
from router.contracts.verdict import Answerability
from router.pipeline.attempts import Rejection
from router.pipeline.models import QueryModels
from router.pipeline.older_sources import noting_older, with_older, without_older
from router.pipeline.recorder import RunRecorder
from router.pipeline.review import ClaimReview, grounds
from router.search.hybrid import HybridSearch
from router.search.recency import Superseded, superseded
from router.search.table_headers import with_whole_headers

_PLAINLY_ANSWERED = 0.75
_WORTH_WRITING = 0.3  # below the default `min_support`, so that tuning can try a lower one


class Written(NamedTuple):
    """What synthesizing hands to verifying."""

    answer: Answer | None = None
    request: AnswerRequest | None = None
    """None if no model was asked."""
    answerability: Answerability = Answerability()
    overruled: Sequence[Superseded] = ()


@dataclass(frozen=True)
class Writer:
    stages: Stages
    models: QueryModels
    recorder: RunRecorder
    search: HybridSearch
    min_support: float

    async def write(
        self, request: AnswerRequest, parts: Sequence[str], select: Callable[[Llm], Evidence | None]
    ) -> Written:
        """`select` gives what a model should read, or None if it has read that in vain before."""
        if (table := request.evidence.table) and table.answer:
            await self.recorder.show(request.evidence)
            answer = Answer(table.answer, table.computation.planned_by, is_computed=True)
            return Written(answer, answerability=Answerability(table.support))
        return await self.models.or_fall_back(lambda: self._write(request, parts, select))

    async def verify(
        self, written: Written, rejections: Sequence[Rejection]
    ) -> tuple[Answer | None, float]:
        draft, request, found, overruled = written
        if not draft:
            return None, 0.0
        if request is None:
            return draft, found.whole

        async def check() -> tuple[Answer | None, float]:
            verifier, llm, asked = self.stages.verifier, self.models.verify, self.search.question
            may_admit_gap = found.lacking is not None or found.whole < _PLAINLY_ANSWERED
            claims = await verifier.check_claims(
                request.question, draft.text, grounds(request), llm, may_admit_gap
            )
            review = ClaimReview(request, found, asked.terms, corrects_citations=llm.is_local)
            answer, support = review.apply(draft, claims)
            if answer and (lower := [each for each in rejections if each.support < support]):
                support = min([support, *await self._repeated(answer, lower)])
            return answer, support

        answer, support = await self.models.or_fall_back(check)
        return answer and noting_older(answer, self.recorder.evidence, overruled), support

    async def _write(
        self, request: AnswerRequest, parts: Sequence[str], select: Callable[[Llm], Evidence | None]
    ) -> Written:
        llm, answerer, events = self.models.answer, self.stages.answerer, self.recorder.events
        if not (evidence := await to_thread(select, llm)) or not evidence.passages:
            return Written()
        evidence = await to_thread(self._with_headers, evidence)
        overruled: list[Superseded] = []
        if not (request.wants_summary or evidence.connects):
            overruled = await to_thread(superseded, [*evidence.numbers], self.search)
        evidence = without_older(evidence, overruled)
        request = replace(request, evidence=evidence, may_decline=not llm.is_local)
        request = replace(request, evidence=await to_thread(answerer.fit, request, llm))
        await self.recorder.show(with_older(request.evidence, overruled))
        async with llm.reserved():
            found = await self.stages.verifier.answerability(request, parts, self.models.verify)
            hope = found.of("", admits_gap=True)
            if hope < self.min_support and found.by_yes_or_no >= _WORTH_WRITING:
                hope = found.of(await answerer.opening(request, llm), admits_gap=True)
            if hope < _WORTH_WRITING:
                return Written(None, request, found)
            # Text that is unlikely to stand would only be taken back.
            on_text = events.text if events.shows_drafts and hope >= self.min_support else None
            answer = await answerer.answer(_told(request, found), llm, on_text)
        return Written(answer if isinstance(answer, Answer) else None, request, found, overruled)

    def _with_headers(self, evidence: Evidence) -> Evidence:
        completed = with_whole_headers([*evidence.numbers], self.search.scope)
        scores = (score for _, score in evidence.passages)
        return replace(evidence, passages=tuple(map(ScoredPassage, completed, scores)))

    async def _repeated(self, answer: Answer, rejections: Sequence[Rejection]) -> list[float]:
        """The support of each rejected answer that this one repeats, which it mustn't outdo."""
        if same := [each.support for each in rejections if gist(each.answer) == gist(answer.text)]:
            return same
        earlier = [each.answer for each in rejections]
        repeats = await self.stages.verifier.repeats(answer.text, earlier, self.models.verify)
        return [each.support for each, is_same in zip(rejections, repeats, strict=True) if is_same]


def _told(request: AnswerRequest, found: Answerability) -> AnswerRequest:
    if not found.lacking:
        return request
    note = f"The sources don't answer this: {found.lacking} Answer the rest, and then say so."
    guidance = replace(request.guidance, notes=(*request.guidance.notes, note))
    return replace(request, guidance=guidance)
