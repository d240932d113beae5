"""Walks a flow: does a step, lets code choose the branch, and goes on until it ends or pauses."""

from asyncio import sleep, to_thread

from core.text.citations import marks
from router.budget import BudgetExhausted
from router.escalation import NO_BUDGET, NO_SUPPORT, Abstention
from router.flows.actions import Actions
from router.flows.conditions import holds, in_words
from router.flows.deciding import RULE
from router.flows.format import ABSTAIN, END, ReviewStep, Step, SynthesizeStep, branch_id
from router.flows.library import Flow
from router.flows.pausing import Checkpoint, Pause, Ruling, restore
from router.flows.state import State
from router.flows.values import Value
from router.response import CELLS, QueryResponse
from router.routes import ROUTES
from router.steps import Steps
from router.synthesis.draft import Draft

_AFTER_RETRIEVAL = ("decide", "synthesize", "verify", "review")


async def start(flow: Flow, inputs: dict[str, Value], steps: Steps) -> QueryResponse:
    await to_thread(steps.scope)  # a flow of rules alone should still refuse an unknown collection
    return await _Walk(flow, State(step=flow.definition.first, inputs=inputs), steps).onward()


async def resume(pause: Pause, ruling: Ruling, reviewer: str, steps: Steps) -> QueryResponse:
    state, trace = await restore(pause, ruling, steps), steps.trace
    walk = _Walk(pause.flow, state, steps)
    with trace.step(state.step, "review") as span:
        span.start_ms = pause.steps[-1].start_ms
        trace.reasons.append(f"{state.review} in review")
        walk.branch()
        if state.review == "rejected":
            await _retrieve_again(pause.flow.definition.steps.get(state.step), state, steps)
        note = f": {ruling.note}" if ruling.note else ""
        span.note = f"{state.review} by {reviewer}{note}"
    return await walk.onward()


async def _retrieve_again(following: Step | None, state: State, steps: Steps) -> None:
    """The documents may have been mended while the run waited."""
    has_retrieved = steps.is_classified and steps.trace.route in ROUTES
    if following and following.do != "retrieve" and has_retrieved:
        await steps.retrieve(steps.trace.route, state.top_k)


class _Walk:
    def __init__(self, flow: Flow, state: State, steps: Steps) -> None:
        self._flow, self._state, self._steps, self._trace = flow, state, steps, steps.trace
        self._actions = Actions(flow, state, steps)
        self._last_branch = state.step, ""
        self._trace.streams_drafts = not any(map(_holds_text_back, flow.definition.steps.values()))

    async def onward(self) -> QueryResponse:
        try:
            return await self._walk()
        except BudgetExhausted:
            return await self._trace.abstained(*NO_BUDGET)

    async def _walk(self) -> QueryResponse:
        state, trace = self._state, self._trace
        while state.step not in (END, ABSTAIN):
            name, step = state.step, self._flow.definition.steps[state.step]
            if step.do in _AFTER_RETRIEVAL and not self._steps.request.synthesize:
                break
            if isinstance(step, ReviewStep):
                return await self._pause(name)
            with trace.step(name, step.do):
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
                self._trace.span.branch, state.step = id_, branch.to
                state.taken[id_] += 1
                return

    async def _pause(self, name: str) -> QueryResponse:
        state, trace = self._state, self._trace
        await self._actions.verify_if_due()
        state.pauses, state.review, state.workers = state.pauses + 1, "none", trace.workers
        with trace.step(name, "review") as span:
            span.note = "waiting"
        # Each pause has its own id, so a ruling that is sent twice can't settle the next one.
        trace.review_id = f"{trace.run_id}-{state.pauses}" if state.pauses > 1 else trace.run_id
        computation = trace.evidence.computation
        checkpoint = Checkpoint(state=state, reach=trace.reach, computation=computation)
        trace.checkpoint = checkpoint.model_dump(mode="json", exclude={"computation": CELLS})
        trace.provenance.said(trace.question, self._outcome(), trace.evidence.sources())
        if state.notes:  # drafts that were sent back, and what a reviewer wrote of them
            trace.provenance.quoted_all()
        return await trace.paused()

    def _outcome(self) -> str:
        """The draft or else the decision, which cites the best passage if a model read that."""
        answer, decided, evidence = self._state.answer, self._state.decision, self._trace.evidence
        if answer or not decided:
            return answer.text if answer else ""
        read = evidence.ranked[:1] if decided.decided_by != RULE else []
        return f"{decided.choice} {marks(evidence.numbers[match] for match in read)}".strip()

    async def _finish(self) -> QueryResponse:
        state, trace = self._state, self._trace
        if not self._steps.request.synthesize:
            await trace.found(trace.evidence)
            return trace.retrieved()
        await self._actions.verify_if_due()
        answer, trace.decision = state.answer, state.decision
        if state.step == ABSTAIN or not (answer or trace.decision):
            return await trace.abstained(*self._abstention())
        if answer:
            return await trace.answered(Draft(answer.text, answer.author, answer.warnings))
        assert trace.decision
        return await trace.answered(Draft(self._outcome(), trace.decision.decided_by))

    def _abstention(self) -> Abstention:
        steps, trace = self._steps, self._trace
        name, when = self._last_branch
        if self._state.review == "rejected" and self._flow.definition.steps[name].do == "review":
            return Abstention("review_rejected", "The reviewer rejected every draft.")
        if steps.is_classified and not trace.attempts and (reason := steps.dead_end):
            return reason
        if trace.tried or trace.workers:
            return NO_SUPPORT
        cause = f", where {when}" if when else ""
        return Abstention(
            "flow_abstained", f"The flow gave no answer after its step {name}{cause}."
        )


def _holds_text_back(step: Step) -> bool:
    return isinstance(step, ReviewStep) or (isinstance(step, SynthesizeStep) and bool(step.lead))
