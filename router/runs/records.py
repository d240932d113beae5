"""Runs, feedback and reviews, as the API shows them."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field, field_validator

from core.records.documents import CollectionName
from core.validation import Strict, Text
from router.contracts.request import FLOW_NAME, QueryRequest, ShortText
from router.contracts.response import (
    CachedFrom,
    Decided,
    FlowVersion,
    Latency,
    Part,
    QueryResponse,
    Source,
    Usage,
)
from router.flows.charts import Chart
from router.flows.values import Value
from router.pipeline.timeline import StepRecord

Verdict = Literal["approved", "rejected"]
SearchWords = Annotated[
    Text | None,
    Field(max_length=200, description="Words that must all be in a question or its answer."),
]


class _Opinion(Strict):
    verdict: Verdict
    answer: Text | None = Field(None, min_length=1, max_length=20_000)
    """The right answer, if the run's isn't quite it."""
    note: ShortText | None = None


class Feedback(_Opinion):
    @field_validator("answer")
    @classmethod
    def _refuse_blank(cls, answer: str | None) -> str | None:
        if answer and not answer.strip():
            raise ValueError("is empty. Write the right answer, or leave it out")
        return answer


class RecordedFeedback(_Opinion):
    created_at: datetime
    trusted: bool
    """A writer gave it, so that an approval makes a precedent."""


class RunSearch(Strict):
    collection: CollectionName | None = None
    flow: str | None = Field(None, pattern=FLOW_NAME)
    conversation_id: ShortText | None = None
    """One of your key's, in `collection`."""
    verdict: Verdict | None = None
    search: SearchWords = None


class RunSummary(Part):
    run_id: str
    created_at: datetime
    collection: str
    query: str
    status: str
    route: str
    answer: str | None
    usage: Usage
    latency_ms: Latency
    cached: CachedFrom | None = None
    flow: FlowVersion | None = None
    conversation_id: str | None = None
    feedback: RecordedFeedback | None = None


class Run(QueryResponse):
    """A response as it was sent. A source's `text` is empty if its passage is gone."""

    created_at: datetime
    collection: str
    query: str
    request: QueryRequest
    feedback: RecordedFeedback | None
    chart: Chart
    """Of the flow as it was then, or of the default pipeline."""
    branches: list[str]
    """The ids of the chart's branches that were taken, in order."""
    steps: list[StepRecord]


class Conversation(Part):
    id: str
    """The `conversation_id` that continues it."""
    collection: str
    first_question: str
    turns: int
    started_at: datetime
    updated_at: datetime


class Review(Part):
    id: str
    run_id: str
    created_at: datetime
    collection: str
    flow: FlowVersion
    step: str
    query: str
    inputs: dict[str, Value]
    draft: str | None
    support: float | None
    decision: Decided | None
    options: list[str]
    """The choices that an edit may make in the decision's place."""
    sources: list[Source]
    notes: list[str]
    """Why earlier drafts were sent back."""
    rejections_left: int
    """At 0, a rejection ends the run."""
    may_read_run: bool = True
    """False if the run is private to another key, so that only this review shows it."""
