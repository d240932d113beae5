"""What each kind of step does to a flow's state."""

from statistics import fmean

from core.errors import ModelError
from router.budget import BudgetExhausted
from router.evidence import Evidence
from router.flows import deciding, merging
from router.flows.format import (
    ClassifyStep,
    DecideStep,
    FanOutStep,
    MergeStep,
    RetrieveStep,
    RuleStep,
    Step,
    SynthesizeStep,
    VerifyStep,
)
from router.flows.library import Flow
from router.flows.state import Answer, State, variable_types, variables
from router.flows.templates import filled
from router.flows.values import Value, as_text
from router.flows.workers import Outcome, Task, dispatch, uncited
from router.request import AUTO
from router.response import MERGED
from router.rewrite.parts import parts_of
from router.steps import Steps
from router.synthesis.draft import Guidance, gist

_AUTHOR = "flow"


class Actions:
    def __init__(self, flow: Flow, state: State, steps: Steps) -> None:
        self._flow, self._state, self._steps, self._trace = flow, state, steps, steps.trace
        self.types = variable_types(flow.definition)
        self._outcomes: list[Outcome] = []
        self._unverified: tuple[str, str] | None = None
        """The step that wrote a draft, and its lead."""

    @property
    def values(self) -> dict[str, Value]:
        return variables(self._flow.definition, self._state, self._steps)

    async def perform(self, name: str, step: Step) -> None:
        if isinstance(step, ClassifyStep | FanOutStep):
            await self.verify()  # against the question and the attempt that it was written for
        match step:
            case RuleStep():
                self._state.decide(name, *deciding.by_rule(name, step, self.values, self.types))
                self._note_decision(name)
            case ClassifyStep():
                await self._classify(self._steps.request.query)
            case RetrieveStep():
                await self._retrieve(step)
            case DecideStep():
                await self._decide(name, step)
            case FanOutStep():
                await self._fan_out(step)
            case MergeStep():
                await self._merge(step)
            case SynthesizeStep():
                await self._synthesize(name, step)
            case VerifyStep():
                await self.verify()

    async def verify_if_due(self) -> None:
        """A flow with no `verify` step needs this too, since it may edit the draft."""
        if self._unverified:
            with self._trace.step(self._unverified[0], "verify"):
                await self.verify()

    async def verify(self) -> None:
        if self._unverified:
            (name, lead), self._unverified = self._unverified, None
            support, trace = await self._steps.verify(), self._trace
            if draft := trace.tried[-1].draft:
                self._state.answer = Answer(
                    step=name,
                    lead=lead,
                    body=draft.text,
                    author=draft.author,
                    support=support or 0,
                    warnings=draft.warnings,
                )

    async def _classify(self, question: str | None = None) -> None:
        """Unless that has been done for this question."""
        state = self._state
        question = question or state.question or self._steps.request.query
        if question != state.question:
            await self._steps.classify(question)
            state.question, state.routes_tried = question, 0

    def _question(self, template: str) -> str:
        """The request's own, if the values put in leave nothing to ask."""
        longest = self._steps.equipment.settings.query.max_characters
        question = filled(template, self.values)[:longest]
        return question if question.strip() else self._steps.request.query

    async def _retrieve(self, step: RetrieveStep) -> None:
        state, route = self._state, step.route
        await self._classify(step.question and self._question(step.question))
        if route == AUTO:
            routes = self._steps.decision.routes
            route = routes[min(state.routes_tried, len(routes) - 1)]
            state.routes_tried += 1
        state.top_k = step.top_k
        await self._steps.retrieve(route, step.top_k)
        self._trace.workers = [*map(uncited, self._trace.workers)]
        self._start_afresh()

    async def _decide(self, name: str, step: DecideStep) -> None:
        decided = None
        if self._trace.evidence.found:
            calibration, guidance = self._flow.calibrations.get(name), self._guidance(step)
            decided = await deciding.by_model(name, step, calibration, self._steps, guidance)
        self._state.decide(name, decided, step.options[decided.choice] if decided else "")
        self._note_decision(name)

    async def _fan_out(self, step: FanOutStep) -> None:
        steps, trace = self._steps, self._trace
        room = max(steps.equipment.settings.flows.max_workers - len(trace.workers), 0)
        if step.routes:
            await self._classify()
            tasks = [Task(None, route) for route in step.routes]
        elif step.questions:
            tasks = [Task(self._question(each.ask), each.route) for each in step.questions]
        else:
            room, llm = min(room, step.max_workers), steps.plan_llm
            with trace.step("split") as span, trace.timed("route"):
                parts = await parts_of(steps.request.query, llm, room, trace)
                span.note = f"{len(parts)} parts" if parts else "not split"
            tasks = [Task(part, AUTO) for part in parts]
        if left_out := "; ".join(task.question or task.route for task in tasks[room:]):
            message = f"Only {room} more workers may start. Left out: {left_out[:1000]}"
            trace.warn("workers_cut", message)
        self._outcomes += await dispatch(tasks[:room], step, steps) if tasks[:room] else []

    async def _merge(self, step: MergeStep) -> None:
        steps, trace, outcomes = self._steps, self._trace, self._outcomes
        await self._classify()
        trace.reasons.append(f"merged what {len(outcomes)} workers found")
        await trace.start_attempt(MERGED)
        trace.workers = [*map(uncited, trace.workers)]
        if any(outcome.worker.status == "retrieved" for outcome in outcomes):
            most, chances = steps.request.top_k or step.max_passages, trace.signals.probabilities
            trace.evidence = merging.fused(outcomes, chances, steps.search.probe, most)
        elif outcomes:
            trace.evidence, workers = merging.concluded(outcomes, steps.search.probe)
            trace.workers[-len(workers) :] = workers
        trace.used(trace.evidence)
        trace.span.note = None
        self._start_afresh()

    async def _synthesize(self, name: str, step: SynthesizeStep) -> None:
        state, trace = self._state, self._trace
        if state.answer and state.answer.step == name:
            state.notes.append(f"The sources didn't bear out this draft: {state.answer.body}")
            state.refused.append(gist(state.answer.body))
        await trace.retract("the draft is being written again")
        lead, state.answer = filled(step.lead or "", self.values), None
        self._unverified = None
        if step.text:
            body = filled(step.text, self.values)
            answer = Answer(step=name, lead=lead, body=body, author=_AUTHOR, support=1)
            state.answer = answer if answer.text else None
        elif step.style == "list":
            state.answer = _as_list(trace.evidence, name, lead)
        else:
            await self._write(name, lead, step)

    async def _write(self, name: str, lead: str, step: SynthesizeStep) -> None:
        trace = self._trace
        try:
            await self._steps.synthesize(self._guidance(step))
        except (BudgetExhausted, ModelError) as error:
            if not trace.evidence.conclusions:
                raise
            cause = str(error) or "The budget wouldn't pay for drawing them together."
            trace.warn("conclusions_listed", f"The workers' conclusions are listed. {cause}")
            await trace.retract(cause)
            self._state.answer = _as_list(trace.evidence, name, lead)
            return
        self._unverified = name, lead
        if any(branch.when for branch in step.next):  # they may ask about the draft
            await self.verify()

    def _guidance(self, step: DecideStep | SynthesizeStep) -> Guidance:
        state, facts = self._state, []
        is_report = isinstance(step, SynthesizeStep) and step.style == "report"
        if state.inputs and (is_report or isinstance(step, DecideStep)):
            facts.append("\n".join(f"{k}: {as_text(value)}" for k, value in state.inputs.items()))
        if is_report and state.decision:
            facts.append(f"The decision is: {state.decision.choice}. {state.because}".strip())
        return Guidance(
            step.instructions, tuple(facts), tuple(state.notes), frozenset(state.refused), is_report
        )

    def _start_afresh(self) -> None:
        """A draft's citations mean nothing against other evidence."""
        self._state.answer, self._unverified = None, None
        self._state.conclusions = list(self._trace.evidence.conclusions)

    def _note_decision(self, name: str) -> None:
        trace, decided = self._trace, self._state.decisions.get(name)
        trace.span.note = "nothing decided"
        if decided:
            is_ruled = decided.decided_by == deciding.RULE
            grounds = self._state.because if is_ruled else f"{decided.probability:.2f}"
            trace.span.note = f"{decided.choice} ({grounds})"


def _as_list(evidence: Evidence, step: str, lead: str) -> Answer | None:
    if not (conclusions := evidence.conclusions):
        return None
    body = "\n".join(f"- {each.worded}" for each in conclusions)
    support = fmean(each.support for each in conclusions)
    return Answer(step=step, lead=lead, body=body, author=_AUTHOR, support=support)
