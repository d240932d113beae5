"""From one attempt's evidence to a draft and its support, by the model or by its fallback."""

import asyncio
from asyncio import to_thread
from collections.abc import Mapping
from dataclasses import dataclass, replace

from core.errors import ModelError
from core.models.llm import Role
from router.decision import wants_summary
from router.facts.tabling import MATCHER
from router.paths.search import PathSearch
from router.recency import noting_older, superseded, with_older, without_older
from router.synthesis.draft import Assignment, Draft, Synthesizer
from router.trace import Trace
from router.verifier import Verifier

# Set, not learned: code did the arithmetic, so the only doubt is how the question was read.
_MATCHED_SUPPORT, _PLANNED_SUPPORT = 0.95, 0.7
_SHARE_BEFORE_FALLBACK = 0.5  # of the time left, so that a model that hangs leaves it some


@dataclass(frozen=True)
class Answering:
    synthesizers: Mapping[Role, Synthesizer]
    fallback: Synthesizer | None
    verifier: Verifier
    max_map_calls: int

    def synthesizer(self, trace: Trace) -> Synthesizer:
        if self.fallback and trace.has_fallen_back:
            return self.fallback
        route = trace.attempts[-1].route
        return self.synthesizers["long_context" if route == "long_context" else "answer"]

    def author(self, trace: Trace) -> str:
        return trace.tabling.planned_by if trace.evidence.computed else self.synthesizer(trace).name

    async def draft(self, search: PathSearch, trace: Trace) -> tuple[Draft | None, float]:
        evidence = trace.evidence
        if evidence.computed:
            await trace.found(evidence)
            is_matched = trace.tabling.planned_by == MATCHER
            return Draft(
                evidence.computed, "computed"
            ), _MATCHED_SUPPORT if is_matched else _PLANNED_SUPPORT
        if not evidence.found:
            return None, 0.0
        if self.fallback and not trace.has_fallen_back:
            try:
                async with asyncio.timeout(trace.seconds_left * _SHARE_BEFORE_FALLBACK):
                    return await self._write(search, trace)
            except (ModelError, TimeoutError) as error:
                name = self.synthesizer(trace).name
                cause = str(error) or f"The model {name!r} was too slow for budget.timeout_s."
                await trace.fall_back(self.fallback.name, cause, evidence)
        return await self._write(search, trace)

    async def _write(self, search: PathSearch, trace: Trace) -> tuple[Draft | None, float]:
        synthesizer, evidence = self.synthesizer(trace), trace.evidence
        is_summary = wants_summary(trace.signals.probabilities) or bool(evidence.themes)
        overruled = [] if is_summary else await to_thread(superseded, evidence, search.probe)
        current = without_older(evidence, overruled)
        task = Assignment(search.probe.question, current, is_summary, self.max_map_calls)
        task = replace(task, evidence=await to_thread(synthesizer.fit, task, trace.ledger))
        await trace.found(with_older(task.evidence, overruled))
        drafts = await synthesizer.write(
            task, trace.ledger, trace.stream if trace.listener else None
        )
        draft, support = await to_thread(self.verifier.best, drafts, task, search, trace.signals)
        return draft and noting_older(draft, trace.evidence, overruled), support
