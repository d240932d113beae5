"""The answer to `POST /query`, and the events that stream on the way to it."""

from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime
from typing import Any, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict

from core.models.llm import Completion
from core.records.documents import Metadata
from router.contracts.plan import Plan

Status = Literal["answered", "abstained", "retrieved", "pending_review", "failed"]

MERGED, NO_ROUTE = "merged", "none"
"""What a flow's response gives as its route if it joined several, or took none."""


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)


class ResponseWarning(Part):
    """Something that was cut, skipped, estimated or degraded."""

    code: str
    message: str


class Attempt(Part):
    route: str
    support: float | None
    """The estimated probability that this attempt's answer is right. Null if none was written."""


class Routing(Part):
    probabilities: dict[str, float]
    thresholds: dict[str, float] = {}
    """The probability at which each route is chosen, and `min_support`."""
    reason: str
    attempts: list[Attempt]


class Source(Part):
    number: int
    """What `[n]` in the answer refers to."""
    passage_id: str
    document_id: str
    title: str
    headings: list[str]
    page: int | None = None
    start: int
    """Where `text` starts in the document's text, in Unicode code points."""
    end: int
    text: str
    metadata: Metadata
    score: float
    """From 0 to 1. Comparable within one response."""
    cited: bool


class Relation(Part):
    head: str
    relation: str
    tail: str
    source: int


class SourcePath(Part):
    sources: list[int]
    via: list[str]
    """The names that link the sources. Empty if they only answer parts of the same question."""
    relations: list[Relation] = []
    """The facts along it, where tables or `trivium enrich` have given any."""


class SourceHop(Part):
    query: str
    """What was searched for: the question, a part of it, or what an earlier step left."""
    answer: str | None
    """The name that drove the next search. Null for a part, and for the last step."""
    sources: list[int]


class ComputedRow(Part):
    cells: dict[str, str] = {}
    """A recorded run doesn't keep them."""
    sources: list[int]


CELLS = {"rows": {"__all__": {"cells"}}}
"""Where a computation holds its documents' text, which is left out of whatever is stored."""


class Computation(Part):
    """How the `facts` route came by its answer."""

    plan: Plan | None = None
    """The matcher's. A model writes `query` itself."""
    planned_by: str
    """`matcher`, or a model's name."""
    language: Literal["sql", "cypher", "arithmetic"]
    query: str
    """What selected the rows of a plan, or else the SQL or the expression that a model wrote."""
    parameters: dict[str, Any]
    rows: list[ComputedRow]
    """Up to 100 of those that the answer rests on."""
    total_rows: int
    values: list[str | int | float]
    """The answer as data: a figure, names, `yes` or `no`, or each group's name and figure."""


class Usage(Part):
    llm_calls: int
    prompt_tokens: int
    completion_tokens: int
    cost_usd: float | None
    """Null where the model's price is unknown."""

    @classmethod
    def of(cls, calls: Sequence[Completion]) -> Self:
        costs = [call.cost_usd for call in calls]
        return cls(
            llm_calls=len(calls),
            prompt_tokens=sum(call.prompt_tokens for call in calls),
            completion_tokens=sum(call.completion_tokens for call in calls),
            cost_usd=None if None in costs else sum(filter(None, costs), 0.0),
        )

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens


class Latency(Part):
    total: float
    route: float
    retrieve: float
    synthesize: float


class FlowVersion(Part):
    name: str
    version: str
    """A digest of the flow and its calibration."""


class Decided(Part):
    """The outcome of a flow's last `rule` or `decide` step."""

    step: str
    choice: str
    probability: float
    probabilities: dict[str, float] = {}
    """Of each option, where a model chose."""
    decided_by: str
    """`rule`, `review`, or a model's name."""
    is_calibrated: bool = False


class Worker(Part):
    name: str
    question: str
    route: str
    status: Status
    support: float | None = None
    conclusion: str | None = None
    """Its marks cite the response's sources."""
    error: str | None = None


class Precedent(Part):
    """An approved run of a similar question, whose documents haven't changed since."""

    run_id: str
    query: str
    inputs: dict[str, bool | int | float | str]
    answer: str
    document_ids: list[str]
    similarity: float


class CachedFrom(Part):
    """The run that first gave a cached answer."""

    run_id: str
    created_at: datetime


class QueryResponse(Part):
    run_id: str
    status: Status
    """Only a recorded run can be `failed`."""
    answer: str | None
    answered_by: str | None
    route: str
    """The last route tried. A flow may also give `merged` or `none`."""
    routing: Routing
    sources: list[Source]
    paths: list[SourcePath]
    hops: list[SourceHop] = []
    """Each step, if the question was split or answered hop by hop."""
    computation: Computation | None = None
    usage: Usage
    latency_ms: Latency
    cached: CachedFrom | None = None
    """Null unless this came from the cache, and so cost nothing."""
    warnings: list[ResponseWarning]
    flow: FlowVersion | None = None
    decision: Decided | None = None
    workers: list[Worker] = []
    review_id: str | None = None
    """While the status is `pending_review`."""
    conversation_id: str | None = None
    resolved_query: str | None = None
    """A follow-up as it was understood, if that differs from how it was asked."""
    precedents: list[Precedent] = []


class Event(NamedTuple):
    name: Literal["route", "sources", "delta", "reset", "done", "error"]
    data: dict[str, Any]


EventSink = Callable[[Event], Awaitable[None]]
