"""Walks a flow: does a step, lets code choose the branch, and goes on until it ends or pauses."""

from asyncio import sleep, to_thread

from core.models.budget import BudgetExhausted
from core.text.citations import marks
from router.contracts.answer import NO_BUDGET, NO_SUPPORT, Answer, NoAnswer
from router.contracts.response import CELLS, MERGED, NO_ROUTE, QueryResponse
from router.flows.actions import Actions
from router.flows.conditions import holds, in_words
from router.flows.deciding import RULE
from router.flows.format import ABSTAIN, END, ReviewStep, Step, SynthesizeStep, branch_id
from router.flows.library import Flow
from router.flows.pausing import Checkpoint, Pause, ReviewDecision, restore
from router.flows.state import State
from router.flows.values import Value
from router.pipeline import endings
from router.pipeline.sources import sources_of
from router.pipeline.steps import Pipeline

_AFTER_RETRIEVAL = ("decide", "synthesize", "verify", "review")


async def start(flow: Flow, inputs: dict[str, Value], pipeline: Pipeline) -> QueryResponse:
    await to_thread(
        pipeline.scope
    )  # a flow of rules alone should still refuse an unknown collection
    return await _Walk(flow, State(step=flow.definition.first, inputs=inputs), pipeline).onward()


async def resume(
    pause: Pause, verdict: ReviewDecision, reviewer: str, pipeline: Pipeline
) -> QueryResponse:
    state, recorder = await restore(pause, verdict, pipeline), pipeline.recorder
    walk = _Walk(pause.flow, state, pipeline)
    with recorder.step(state.step, "review") as span:
        span.start_ms = pause.steps[-1].start_ms
        recorder.reasons.append(f"{state.review} in review")
        walk.branch()
        if state.review == "rejected":
            await _retrieve_again(pause.flow.definition.steps.get(state.step), state, pipeline)
        note = f": {verdict.note}" if verdict.note else ""
        span.note = f"{state.review} by {reviewer}{note}"
    return await walk.onward()


async def _retrieve_again(next_step: Step | None, state: State, pipeline: Pipeline) -> None:
    """The documents may have been corrected while the run waited."""
    has_retrieved = pipeline.is_classified and pipeline.recorder.route not in (MERGED, NO_ROUTE)
    if next_step and next_step.do != "retrieve" and has_retrieved:
        await pipeline.retrieve(pipeline.recorder.route, state.top_k)


class _Walk:
    def __init__(self, flow: Flow, state: State, pipeline: Pipeline) -> None:
        self._flow, self._state, self._pipeline, self._recorder = (
            flow,
            state,
            pipeline,
            pipeline.recorder,
        )
        self._actions = Actions(flow, state, pipeline)
        self._last_branch = state.step, ""
        self._recorder.events.shows_drafts &= not any(
            map(_holds_text_back, flow.definition.steps.values())
        )

    async def onward(self) -> QueryResponse:
        try:
            return await self._walk()
        except BudgetExhausted:
            return await endings.abstained(self._recorder, NO_BUDGET)

    async def _walk(self) -> QueryResponse:
        state, recorder = self._state, self._recorder
        while state.step not in (END, ABSTAIN):
            name, step = state.step, self._flow.definition.steps[state.step]
            if step.do in _AFTER_RETRIEVAL and not self._pipeline.request.synthesize:
                break
            if isinstance(step, ReviewStep):
                return await self._pause(name)
            with recorder.step(name, step.do):
                await self._actions.perform(name, step)
                self.branch()
            await sleep(0)  # rules wait for nothing, and would hold off the deadline and the server
        return await self._finish()

    def branch(self) -> None:
        """Loading has checked that the last one is always open."""
        state, values, types = self._state, self._actions.values, self._actions.types
        for place, branch in enumerate(self._flow.definition.steps[state.step].branches):
            id_ = branch_id(state.step, place)
            is_spent = branch.max_times and state.taken[id_] >= branch.max_times
            if not is_spent and holds(branch.when, values, types):
                self._last_branch = state.step, in_words(branch.when)
                self._recorder.span.branch, state.step = id_, branch.to
                state.taken[id_] += 1
                return

    async def _pause(self, name: str) -> QueryResponse:
        state, recorder = self._state, self._recorder
        await self._actions.verify_if_due()
        state.pauses, state.review, state.workers = state.pauses + 1, "none", recorder.flow.workers
        with recorder.step(name, "review") as span:
            span.note = "waiting"
        # Each pause has its own id, so a decision that is sent twice can't settle the next one.
        recorder.flow.review_id = (
            f"{recorder.context.run_id}-{state.pauses}"
            if state.pauses > 1
            else recorder.context.run_id
        )
        computation = table.computation if (table := recorder.evidence.table) else None
        checkpoint = Checkpoint(
            state=state, access=recorder.context.access, computation=computation
        )
        recorder.flow.checkpoint = checkpoint.model_dump(
            mode="json", exclude={"computation": CELLS}
        )
        recorder.provenance.said(
            recorder.routed.question, self._outcome(), sources_of(recorder.evidence)
        )
        if state.notes:  # drafts that were sent back, and what a reviewer wrote of them
            recorder.provenance.quoted_all()
        return await endings.paused(recorder)

    def _outcome(self) -> str:
        """The draft or else the decision, which cites the best passage if a model read that."""
        answer, decided, evidence = (
            self._state.answer,
            self._state.decision,
            self._recorder.evidence,
        )
        if answer or not decided:
            return answer.text if answer else ""
        read = evidence.ranked[:1] if decided.decided_by != RULE else []
        return f"{decided.choice} {marks(evidence.numbers[passage] for passage in read)}".strip()

    async def _finish(self) -> QueryResponse:
        state, recorder = self._state, self._recorder
        if not self._pipeline.request.synthesize:
            return await endings.retrieved(recorder)
        await self._actions.verify_if_due()
        answer, recorder.flow.decision = state.answer, state.decision
        if state.step == ABSTAIN or not (answer or recorder.flow.decision):
            return await endings.abstained(recorder, self._abstention())
        if answer:
            return await endings.answered(
                recorder, Answer(answer.text, answer.author, answer.warnings)
            )
        assert recorder.flow.decision
        return await endings.answered(
            recorder, Answer(self._outcome(), recorder.flow.decision.decided_by)
        )

    def _abstention(self) -> NoAnswer:
        pipeline, recorder = self._pipeline, self._recorder
        name, when = self._last_branch
        if self._state.review == "rejected" and self._flow.definition.steps[name].do == "review":
            return NoAnswer("review_rejected", "The reviewer rejected every draft.")
        if pipeline.is_classified and not recorder.attempts and (reason := pipeline.dead_end):
            return reason
        if recorder.tried or recorder.flow.workers:
            return NO_SUPPORT
        cause = f", where {when}" if when else ""
        return NoAnswer("flow_abstained", f"The flow gave no answer after its step {name}{cause}.")


def _holds_text_back(step: Step) -> bool:
    return isinstance(step, ReviewStep) or (isinstance(step, SynthesizeStep) and bool(step.lead))
