"""From one attempt's evidence to a draft and its support, by the model or by its fallback."""

import asyncio
from asyncio import to_thread
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

from core.errors import ModelError
from core.models.llm import Role
from router.decision import wants_summary
from router.facts.tabling import MATCHER
from router.paths.search import PathSearch
from router.recency import Superseded, noting_older, superseded, with_older, without_older
from router.synthesis.draft import Assignment, Draft, Guidance, Synthesizer, gist
from router.trace import Trace
from router.verifier import Verifier

# Set, not learned: code did the arithmetic, so the only doubt is how the question was read.
_MATCHED_SUPPORT, _PLANNED_SUPPORT = 0.95, 0.7
_SHARE_BEFORE_FALLBACK = 0.5  # of the time left, so that a model that hangs leaves it some

Result = TypeVar("Result")


class Writing(NamedTuple):
    """What synthesizing hands to verifying."""

    drafts: Sequence[Draft] = ()
    assignment: Assignment | None = None
    """None if no model was asked."""
    overruled: Sequence[Superseded] = ()


@dataclass(frozen=True)
class Answering:
    synthesizers: Mapping[Role, Synthesizer]
    fallback: Synthesizer | None
    verifier: Verifier
    max_map_calls: int

    def synthesizer(self, trace: Trace) -> Synthesizer:
        if self.fallback and trace.has_fallen_back:
            return self.fallback
        return self.synthesizers["long_context" if trace.route == "long_context" else "answer"]

    def author(self, trace: Trace) -> str:
        return trace.tabling.planned_by if trace.evidence.computed else self.synthesizer(trace).name

    async def write(self, search: PathSearch, trace: Trace, guidance: Guidance) -> Writing:
        evidence = trace.evidence
        if evidence.computed:
            await trace.found(evidence)
            writing = Writing([Draft(evidence.computed, "computed")])
        elif evidence.found:
            writing = await self._or_fall_back(lambda: self._write(search, trace, guidance), trace)
        else:
            return Writing()
        fresh = [draft for draft in writing.drafts if gist(draft.text) not in guidance.refused]
        if writing.drafts and not fresh:
            trace.warn("draft_repeated", "The model had no answer but one that was sent back.")
        return writing._replace(drafts=fresh or writing.drafts)

    async def verify(
        self, writing: Writing, search: PathSearch, trace: Trace
    ) -> tuple[Draft | None, float]:
        drafts, task, overruled = writing
        if not drafts:
            return None, 0.0
        if task is None:
            is_matched = trace.tabling.planned_by == MATCHER
            return drafts[0], _MATCHED_SUPPORT if is_matched else _PLANNED_SUPPORT
        draft, support = await to_thread(self.verifier.best, drafts, task, search, trace.signals)
        return draft and noting_older(draft, trace.evidence, overruled), support

    async def weigh(
        self, search: PathSearch, trace: Trace, options: Mapping[str, str], guidance: Guidance
    ) -> dict[str, float]:
        task = Assignment(search.probe.question, trace.evidence, False, guidance=guidance)
        return await self._or_fall_back(
            lambda: self.synthesizer(trace).weigh(task, options, trace.ledger), trace
        )

    async def _or_fall_back(self, work: Callable[[], Awaitable[Result]], trace: Trace) -> Result:
        evidence = trace.evidence
        if self.fallback and not trace.has_fallen_back:
            try:
                async with asyncio.timeout(trace.seconds_left * _SHARE_BEFORE_FALLBACK):
                    return await work()
            except (ModelError, TimeoutError) as error:
                name = self.synthesizer(trace).name
                cause = str(error) or f"The model {name!r} was too slow for budget.timeout_s."
                await trace.fall_back(self.fallback.name, cause, evidence)
        return await work()

    async def _write(self, search: PathSearch, trace: Trace, guidance: Guidance) -> Writing:
        synthesizer, evidence = self.synthesizer(trace), trace.evidence
        is_summary = wants_summary(trace.signals.probabilities) or bool(evidence.themes)
        is_summary |= guidance.is_report or bool(evidence.conclusions)
        overruled = [] if is_summary else await to_thread(superseded, evidence, search.probe)
        current = without_older(evidence, overruled)
        task = Assignment(search.probe.question, current, is_summary, self.max_map_calls, guidance)
        task = replace(task, evidence=await to_thread(synthesizer.fit, task, trace.ledger))
        await trace.found(with_older(task.evidence, overruled))
        on_text = trace.stream if trace.listener and trace.streams_drafts else None
        return Writing(await synthesizer.write(task, trace.ledger, on_text), task, overruled)
