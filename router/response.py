"""The answer to `POST /query`, and the events that stream on the way to it."""

from collections.abc import Awaitable, Callable
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict

from core.documents import Metadata
from router.facts.plan import Plan

Status = Literal["answered", "abstained", "retrieved", "failed"]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)


class Notice(_Part):
    """Something that was cut, skipped, estimated or degraded."""

    code: str
    message: str


class Attempt(_Part):
    route: str
    support: float | None
    """The estimated chance that this attempt's answer is right. Null if none was written."""


class Routing(_Part):
    probabilities: dict[str, float]
    reason: str
    attempts: list[Attempt]


class Source(_Part):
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


class Relation(_Part):
    head: str
    relation: str
    tail: str
    source: int


class SourcePath(_Part):
    sources: list[int]
    via: list[str]
    """The names that link the sources. Empty if they only answer parts of the same question."""
    relations: list[Relation] = []
    """The facts along it, where tables or `trivium enrich` have given any."""


class ComputedRow(_Part):
    cells: dict[str, str] = {}
    """A recorded run doesn't keep them."""
    sources: list[int]


class Computation(_Part):
    """How the `facts` route came by its answer."""

    plan: Plan
    planned_by: str
    """`matcher`, or a model's name."""
    language: Literal["sql", "cypher"]
    query: str
    """Compiled from the plan by code. It selects the rows, and code does the arithmetic."""
    parameters: dict[str, Any]
    rows: list[ComputedRow]
    """Up to 100 of those that the answer rests on."""
    total_rows: int
    values: list[str | int | float]
    """The answer as data: a figure, names, `yes` or `no`, or each group's name and figure."""


class Usage(_Part):
    llm_calls: int
    prompt_tokens: int
    completion_tokens: int
    cost_usd: float | None
    """Null where the model's price is unknown."""

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens


class Latency(_Part):
    total: float
    route: float
    retrieve: float
    synthesize: float


class QueryResponse(_Part):
    run_id: str
    status: Status
    """Only a recorded run can be `failed`."""
    answer: str | None
    answered_by: str | None
    route: str
    """The last route tried."""
    routing: Routing
    sources: list[Source]
    paths: list[SourcePath]
    computation: Computation | None = None
    usage: Usage
    latency_ms: Latency
    warnings: list[Notice]


class Event(NamedTuple):
    name: Literal["route", "sources", "delta", "reset", "done", "error"]
    data: dict[str, Any]


EventSink = Callable[[Event], Awaitable[None]]
