"""What the tools return. A model pays for each word of it, so it is less than the API gives."""

from collections.abc import Iterable
from typing import Self

from pydantic import BaseModel, ConfigDict

from core.records.documents import Metadata
from router.contracts.response import (
    CachedFrom,
    Decided,
    QueryResponse,
    ResponseWarning,
    Source,
    SourcePath,
    Usage,
)
from router.flows.library import FlowSummary
from router.graph.entities import Entity


class _Result(BaseModel):
    model_config = ConfigDict(from_attributes=True, use_attribute_docstrings=True)


class ToolSource(_Result):
    number: int
    document_id: str
    title: str
    headings: list[str]
    page: int | None
    text: str
    metadata: Metadata
    score: float


class Findings(_Result):
    sources: list[ToolSource]
    paths: list[SourcePath]
    """Chains of source numbers, with the names that link them."""
    route: str
    warnings: list[ResponseWarning]
    run_id: str
    cached: CachedFrom | None

    @classmethod
    def of(cls, response: QueryResponse) -> Self:
        return cls._with_only(response.sources, response)

    @classmethod
    def _with_only(cls, sources: Iterable[Source], response: QueryResponse) -> Self:
        kept = {source.number: source for source in sources}
        paths = [path for path in response.paths if kept.keys() >= {*path.sources}]
        return cls.model_validate(dict(response) | {"sources": [*kept.values()], "paths": paths})


class ToolAnswer(Findings):
    """Its sources are those that it cites."""

    status: str
    """`answered`; `abstained`, and a warning says why; or `pending_review`, by a person."""
    answer: str | None
    """`[n]` cites the source with that number."""
    resolved_query: str | None
    """A follow-up, as it was understood."""
    decision: Decided | None
    usage: Usage

    @classmethod
    def of(cls, response: QueryResponse) -> Self:
        return cls._with_only((source for source in response.sources if source.cited), response)


class Profile(Entity):
    left_out: dict[str, int]
    """How many items `limit` cut from each list."""

    @classmethod
    def of(cls, entity: Entity, limit: int) -> Self:
        lists = {name: value for name, value in entity if isinstance(value, list)}
        return cls(
            **dict(entity) | {name: items[:limit] for name, items in lists.items()},
            left_out={name: len(items) - limit for name, items in lists.items() if items[limit:]},
        )


class CollectionSize(_Result):
    name: str
    documents: int


class Collections(_Result):
    collections: list[CollectionSize]


class Flows(_Result):
    flows: list[FlowSummary]
