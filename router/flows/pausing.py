"""A run that waits for its review, and what a reviewer's decision does to it."""

from asyncio import to_thread
from dataclasses import dataclass
from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

from core.errors import Conflict, InvalidInput
from core.models.llm import Completion
from core.records.access import AccessScope
from core.text.citations import cited_numbers, marks, renumbered
from core.validation import Strict, Text, unknown_name
from router.contracts.answer import gist
from router.contracts.evidence import Evidence, ScoredPassage, SubAnswers, TableResult
from router.contracts.request import QueryRequest, ShortText
from router.contracts.response import Computation, Decided, QueryResponse
from router.flows.library import Flow
from router.flows.state import Draft, State
from router.pipeline.sources import chain_of
from router.pipeline.steps import Pipeline
from router.pipeline.timeline import StepRecord, Timeline

REVIEWER = "review"


class ReviewDecision(Strict):
    decision: Literal["approve", "edit", "reject"]
    answer: Text | None = Field(None, min_length=1, max_length=20_000)
    """For `edit`: the text to give in place of the draft. `[n]` cites the review's source n."""
    choice: ShortText | None = None
    """For `edit`: the option to take in place of the one that was decided."""
    note: ShortText | None = None
    """For `reject`: what is wrong. An LLM is told of it when it tries again."""

    @model_validator(mode="after")
    def _check_whole(self) -> Self:
        if (self.decision == "edit") != bool((self.answer or "").strip() or self.choice):
            raise ValueError("an edit needs an answer or a choice, and only an edit takes them")
        if self.decision == "reject" and not (self.note or "").strip():
            raise ValueError("a rejection needs a note that says what is wrong")
        return self


class Checkpoint(BaseModel, validate_by_name=True, serialize_by_alias=True):
    """The rest is in the run's own record."""

    state: State
    access: AccessScope = Field(alias="reach")  # its stored name
    """The asker's, which a reviewer's doesn't widen."""
    computation: Computation | None = None
    """Its values are the draft, so the asker's response goes without it."""


@dataclass(frozen=True)
class Pause:
    id: str
    flow: Flow
    request: QueryRequest
    response: QueryResponse
    steps: list[StepRecord]
    checkpoint: Checkpoint
    waited_ms: float

    @property
    def options(self) -> dict[str, str]:
        decided = self.checkpoint.state.decision
        return self.flow.definition.choices(decided.step) if decided else {}

    def check(self, verdict: ReviewDecision) -> None:
        state = self.checkpoint.state
        if verdict.decision == "approve" and not (state.answer or state.decision):
            raise InvalidInput("There is no draft to approve. Edit to give an answer, or reject.")
        if verdict.choice and verdict.choice not in self.options:
            unknown = unknown_name("choice", verdict.choice, self.options)
            raise InvalidInput(unknown if self.options else "This run has decided nothing.")
        if verdict.answer and state.decision and not state.answer and not verdict.choice:
            raise InvalidInput(
                f"This review is of a decision, so edit its choice: {', '.join(self.options)}."
            )
        given = {source.number for source in self.response.sources}
        if stray := set(cited_numbers(verdict.answer or "")) - given:
            raise InvalidInput(f"The answer cites {marks(sorted(stray))}, which isn't a source.")


async def restore(pause: Pause, verdict: ReviewDecision, pipeline: Pipeline) -> State:
    """Puts the recorder back as it was, and returns the state as the reviewer leaves it."""
    state, recorder, response = pause.checkpoint.state, pipeline.recorder, pause.response
    pipeline.request = pipeline.request.model_copy(
        update={"query": response.resolved_query or pipeline.request.query}
    )
    if state.question:
        await pipeline.classify(state.question, is_resuming=True)
    *done, waiting = pause.steps
    recorder.timeline = Timeline(done, waiting.end_ms + pause.waited_ms)
    recorder.provenance.read(passage.document_id for step in done for passage in step.passages)
    calls = (call for step in done for call in step.model_calls)
    recorder.carry_on_from(response, [Completion("", **call.model_dump()) for call in calls])
    recorder.flow.workers = state.workers
    if state.decision and verdict.decision != "reject":  # it is now a person's
        recorder.warnings = [w for w in recorder.warnings if w.code != "decision_uncalibrated"]
    _apply(verdict, state, pause.options)
    await _restore_evidence(state, pause, pipeline)
    return state


def _apply(verdict: ReviewDecision, state: State, options: dict[str, str]) -> None:
    answer, decided = state.answer, state.decision
    state.review = {"approve": "approved", "edit": "edited", "reject": "rejected"}[verdict.decision]
    if verdict.decision == "reject":
        what = answer.body if answer else decided.choice if decided else "no answer"
        state.notes.append(f"A reviewer sent back {what!r}, with this note: {verdict.note}")
        state.refused.append(gist(what) if answer else what)
        state.answer = None
        return
    if decided:
        choice = verdict.choice or decided.choice
        confirmed = Decided(step=decided.step, choice=choice, probability=1, decided_by=REVIEWER)
        is_same = choice == decided.choice
        state.decide(decided.step, confirmed, state.because if is_same else options[choice])
        state.answer = answer if is_same else None  # it argued for another
    if verdict.answer:
        state.answer = Draft(step=state.step, body=verdict.answer, author=REVIEWER, support=1)


async def _restore_evidence(state: State, pause: Pause, pipeline: Pipeline) -> None:
    response = pause.response
    if not response.sources:
        return
    search, sources = pipeline.search, {int(s.passage_id, 16): s for s in response.sources}
    held = {passage.id: passage for passage in await to_thread(search.scope.admitted, sources)}
    passages = [held[id_] for id_ in sources if id_ in held]
    numbers = {sources[each.id].number: number for number, each in enumerate(passages, 1)}
    if state.answer:
        if lost := set(cited_numbers(state.answer.body)) - numbers.keys():
            raise Conflict(
                f"The source {marks(sorted(lost))} has changed since the draft was written. "
                "Reject it to have it written again, or edit it to do without that source."
            )
        state.answer.body = renumbered(state.answer.body, numbers)
    standing = (c for c in state.conclusions if numbers.keys() >= {*cited_numbers(c.text)})
    state.conclusions = [each._replace(text=renumbered(each.text, numbers)) for each in standing]
    is_whole = len(passages) == len(sources)
    pipeline.recorder.flow.workers = [
        worker if is_whole else worker.model_copy(update={"conclusion": None})
        for worker in state.workers
    ]
    computation = pause.checkpoint.computation if is_whole and state.review != "rejected" else None
    concluded = SubAnswers(tuple(state.conclusions)) if state.conclusions else None
    pipeline.recorder.evidence = Evidence(
        tuple(ScoredPassage(each, sources[each.id].score) for each in passages),
        tuple(chain_of(path, passages) for path in response.paths if is_whole),
        TableResult(computation) if computation else concluded,
    )
