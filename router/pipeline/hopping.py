"""When a question is taken one more hop, and what the run notes of that."""

from dataclasses import dataclass

from core.models.budget import BudgetedLlm
from router.contracts.answer import AnswerRequest
from router.contracts.evidence import Evidence
from router.contracts.request import QueryRequest
from router.contracts.stages import HopPlanner, Reranker
from router.pipeline.attempts import Attempts
from router.pipeline.recorder import RunRecorder
from router.search.hybrid import HybridSearch

_FURTHER_SEARCHES = 3
_SETTLED = 0.7  # a chain this likely needs no help


def may_hop(evidence: Evidence, plan_hops: int | None, is_answering: bool, is_local: bool) -> bool:
    """A query that is answering asks only once an answer has failed."""
    # A small model picks the wrong name, and then answers about that.
    usual = _FURTHER_SEARCHES if is_answering and not is_local else 0
    most = usual if plan_hops is None else plan_hops
    is_open = is_answering or all(chain.probability < _SETTLED for chain in evidence.chains)
    is_left = len(findings(evidence)) < most
    return is_open and is_left and bool(evidence.passages) and not evidence.connects


def findings(evidence: Evidence) -> list[str]:
    """What the model is told of the steps so far."""
    answered = (hop for hop in evidence.hops if hop.answer)
    return [f"The question refers to {hop.answer}. {hop.statement}" for hop in answered]


@dataclass(frozen=True)
class Hopping:
    planner: HopPlanner
    reranker: Reranker
    search: HybridSearch
    recorder: RunRecorder
    attempts: Attempts

    async def take(self, read: AnswerRequest, request: QueryRequest, llm: BudgetedLlm) -> bool:
        """False if the hop leads nowhere new. Otherwise the run has its evidence."""
        recorder, before = self.recorder, read.evidence
        with recorder.step("hop", "retrieve") as span, recorder.timed("retrieve"):
            found = await self.planner.hop(read, self.search, self.reranker, llm)
            for warning in found.warnings[len(before.warnings) :]:
                recorder.note(warning)
            if not self.attempts.leads_on(before, found):
                recorder.billed_again()
                return False
            span.note = f"{found.hops[-2].answer!r} led to {found.hops[-1].query!r}"
            recorder.reasons.append(span.note)
            if not request.synthesize:  # no model has found the earlier passages wanting
                found = found.followed_by(before)
            await recorder.continue_attempt(found.best(request.top_k or len(found.passages)))
            recorder.used(found)
        return True
