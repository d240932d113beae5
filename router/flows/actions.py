"""What each kind of step does to a flow's state."""

from statistics import fmean

from core.errors import ModelError
from core.models.budget import BudgetExhausted
from router.contracts.answer import Guidance, gist
from router.contracts.evidence import Evidence
from router.contracts.response import MERGED
from router.contracts.routing import AUTO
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
from router.flows.state import Draft, State, variable_types, variables
from router.flows.templates import filled
from router.flows.values import Value, as_text
from router.flows.workers import WorkerResult, WorkerTask, dispatch, uncited
from router.pipeline.steps import Pipeline

_AUTHOR = "flow"


class Actions:
    def __init__(self, flow: Flow, state: State, pipeline: Pipeline) -> None:
        self._flow, self._state, self._pipeline, self._recorder = (
            flow,
            state,
            pipeline,
            pipeline.recorder,
        )
        self.types = variable_types(flow.definition, pipeline.resources.stages.routes)
        self._outcomes: list[WorkerResult] = []
        self._unverified: tuple[str, str] | None = None
        """The step that wrote a draft, and its lead."""

    @property
    def values(self) -> dict[str, Value]:
        return variables(self._flow.definition, self._state, self._pipeline)

    async def perform(self, name: str, step: Step) -> None:
        if isinstance(step, ClassifyStep | FanOutStep):
            await self.verify()  # against the question and the attempt that it was written for
        match step:
            case RuleStep():
                self._state.decide(name, *deciding.by_rule(name, step, self.values, self.types))
                self._note_decision(name)
            case ClassifyStep():
                await self._classify(self._pipeline.request.query)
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
            with self._recorder.step(self._unverified[0], "verify"):
                await self.verify()

    async def verify(self) -> None:
        if self._unverified:
            (name, lead), self._unverified = self._unverified, None
            support, recorder = await self._pipeline.verify(), self._recorder
            if draft := recorder.tried[-1].answer:
                self._state.answer = Draft(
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
        question = question or state.question or self._pipeline.request.query
        if question != state.question:
            await self._pipeline.classify(question)
            state.question, state.routes_tried = question, 0

    def _question(self, template: str) -> str:
        """The request's own, if the values put in leave nothing to ask."""
        longest = self._pipeline.resources.settings.query.max_characters
        question = filled(template, self.values)[:longest]
        return question if question.strip() else self._pipeline.request.query

    async def _retrieve(self, step: RetrieveStep) -> None:
        state, route = self._state, step.route
        await self._classify(step.question and self._question(step.question))
        if route == AUTO:
            routes = self._pipeline.decision.routes
            route = routes[min(state.routes_tried, len(routes) - 1)]
            state.routes_tried += 1
        state.top_k = step.top_k
        await self._pipeline.retrieve(route, step.top_k)
        self._recorder.flow.workers = [*map(uncited, self._recorder.flow.workers)]
        self._start_afresh()

    async def _decide(self, name: str, step: DecideStep) -> None:
        decided = None
        if self._recorder.evidence.passages:
            calibration, guidance = self._flow.calibrations.get(name), self._guidance(step)
            decided = await deciding.by_model(name, step, calibration, self._pipeline, guidance)
        self._state.decide(name, decided, step.options[decided.choice] if decided else "")
        self._note_decision(name)

    async def _fan_out(self, step: FanOutStep) -> None:
        pipeline, recorder = self._pipeline, self._recorder
        room = max(pipeline.resources.settings.flows.max_workers - len(recorder.flow.workers), 0)
        if step.routes:
            await self._classify()
            tasks = [WorkerTask(None, route) for route in step.routes]
        elif step.questions:
            tasks = [WorkerTask(self._question(each.ask), each.route) for each in step.questions]
        else:
            room = min(room, step.max_workers)
            tasks = [WorkerTask(part, AUTO) for part in await pipeline.split(room)]
        if left_out := "; ".join(task.question or task.route for task in tasks[room:]):
            message = f"Only {room} more workers may start. Left out: {left_out[:1000]}"
            recorder.warn("workers_cut", message)
        self._outcomes += await dispatch(tasks[:room], step, pipeline) if tasks[:room] else []

    async def _merge(self, step: MergeStep) -> None:
        pipeline, recorder, outcomes = self._pipeline, self._recorder, self._outcomes
        await self._classify()
        recorder.reasons.append(f"merged what {len(outcomes)} workers found")
        await recorder.start_attempt(MERGED)
        recorder.flow.workers = [*map(uncited, recorder.flow.workers)]
        if any(outcome.worker.status == "retrieved" for outcome in outcomes):
            most, probabilities = (
                pipeline.request.top_k or step.max_passages,
                recorder.routed.signals.probabilities,
            )
            recorder.evidence = merging.fused(outcomes, probabilities, most)
        elif outcomes:
            recorder.evidence, workers = merging.concluded(outcomes)
            recorder.flow.workers[-len(workers) :] = workers
        recorder.used(recorder.evidence)
        recorder.span.note = None
        self._start_afresh()

    async def _synthesize(self, name: str, step: SynthesizeStep) -> None:
        state, recorder = self._state, self._recorder
        if state.answer and state.answer.step == name:
            state.notes.append(f"The sources didn't bear out this draft: {state.answer.body}")
            state.refused.append(gist(state.answer.body))
        await recorder.events.retract("the draft is being written again")
        lead, state.answer = filled(step.lead or "", self.values), None
        self._unverified = None
        if step.text:
            body = filled(step.text, self.values)
            answer = Draft(step=name, lead=lead, body=body, author=_AUTHOR, support=1)
            state.answer = answer if answer.text else None
        elif step.style == "list":
            state.answer = _as_list(recorder.evidence, name, lead)
        else:
            await self._write(name, lead, step)

    async def _write(self, name: str, lead: str, step: SynthesizeStep) -> None:
        recorder = self._recorder
        try:
            await self._pipeline.synthesize(self._guidance(step))
        except (BudgetExhausted, ModelError) as error:
            if not recorder.evidence.conclusions:
                raise
            cause = str(error) or "The budget wouldn't pay for drawing them together."
            recorder.warn("conclusions_listed", f"The workers' conclusions are listed. {cause}")
            await recorder.events.retract(cause)
            self._state.answer = _as_list(recorder.evidence, name, lead)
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
        self._state.conclusions = list(self._recorder.evidence.conclusions)

    def _note_decision(self, name: str) -> None:
        recorder, decided = self._recorder, self._state.decisions.get(name)
        recorder.span.note = "nothing decided"
        if decided:
            is_ruled = decided.decided_by == deciding.RULE
            grounds = self._state.because if is_ruled else f"{decided.probability:.2f}"
            recorder.span.note = f"{decided.choice} ({grounds})"


def _as_list(evidence: Evidence, step: str, lead: str) -> Draft | None:
    if not (conclusions := evidence.conclusions):
        return None
    body = "\n".join(f"- {each.worded}" for each in conclusions)
    support = fmean(each.support for each in conclusions)
    return Draft(step=step, lead=lead, body=body, author=_AUTHOR, support=support)
