"""Query filters, and the facets of a document that they are matched against.

Every store matches the same facets, so a filter means the same in each of them.
"""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import (
    Discriminator,
    Field,
    StrictBool,
    StrictFloat,
    StrictInt,
    Tag,
    model_validator,
)

from core.records.documents import DocumentId, Metadata, digest
from core.validation import Strict, Text

MAX_FILTER_VALUES = 21_000  # in all. SQLite takes 32,766 variables in a statement
MAX_FILTER_FIELDS = 100
_LAST_MOMENT_OF_DAY = 86_399.999
_MOMENT = 0.0005
_DATE_FIELD = "date"

Scalar = StrictBool | StrictInt | StrictFloat | Text | None
Bound = StrictInt | StrictFloat | Text | None


class Facet(NamedTuple):
    """One metadata value: a tag for equality, and a place on a scale if it can be ordered."""

    tag: str
    scale: str | None
    magnitude: float | None


class FacetRange(NamedTuple):
    scale: str
    low: float | None
    high: float | None

    def holds(self, facet: Facet) -> bool:
        if facet.scale != self.scale or facet.magnitude is None:
            return False
        is_above = self.low is None or facet.magnitude >= self.low
        return is_above and (self.high is None or facet.magnitude <= self.high)


class _Place(NamedTuple):
    """Where a value that can be ordered stands."""

    kind: Literal["number", "date"]
    magnitude: float


class OneOf(Strict):
    values: list[Scalar] = Field(alias="in", max_length=MAX_FILTER_VALUES)


class Between(Strict):
    """Inclusive bounds: numbers, or ISO dates (UTC unless they say otherwise)."""

    gte: Bound = None
    lte: Bound = None

    @model_validator(mode="after")
    def _check_bounds(self) -> Self:
        bounds = [bound for bound in (self.gte, self.lte) if bound is not None]
        places = [_place(bound) for bound in bounds]
        if None in places or len({place.kind for place in places if place}) != 1:
            raise ValueError("give gte, lte or both, as numbers or as ISO dates like 2026-01-31")
        return self

    def span(self, field: str) -> FacetRange:
        low, high = _place(self.gte), _place(self.lte)
        kind = next(place.kind for place in (low, high) if place)
        last = high.magnitude if high else None
        if isinstance(self.lte, str):
            last = last_moment_of(self.lte)
        return FacetRange(_label(field, kind), low.magnitude if low else None, last)


def _condition_kind(value: Any) -> str | None:
    if isinstance(value, dict):
        return "one_of" if "in" in value else "range"
    kinds: dict[type, str | None] = {OneOf: "one_of", Between: "range", list: None}
    return kinds.get(type(value), "value")


Condition = Annotated[
    Annotated[Scalar, Tag("value")]
    | Annotated[OneOf, Tag("one_of")]
    | Annotated[Between, Tag("range")],
    Discriminator(
        _condition_kind,
        custom_error_type="condition",
        custom_error_message='to match any of several values, write {"in": [...]}',
    ),
]


class Filter(Strict):
    """All conditions must hold."""

    document_ids: list[DocumentId] | None = Field(None, max_length=MAX_FILTER_VALUES)
    """An empty list matches nothing."""
    metadata: dict[Text, Condition] = Field({}, max_length=MAX_FILTER_FIELDS)
    """A value, `{"in": [...]}` or `{"gte": ..., "lte": ...}` for each field."""

    def __hash__(self) -> int:
        """So that a store can keep the queries that it builds for a filter."""
        return hash(self.model_dump_json())  # in which `true` and `1` differ, as they do in a match

    def tag_choices(self) -> list[list[str]]:
        """A document must carry one tag from each list."""
        return [
            [_tag(field, value) for value in (rule.values if isinstance(rule, OneOf) else [rule])]
            for field, rule in self.metadata.items()
            if not isinstance(rule, Between)
        ]

    def spans(self) -> list[FacetRange]:
        rules = self.metadata.items()
        return [rule.span(field) for field, rule in rules if isinstance(rule, Between)]

    def excluded_spans(self) -> list[FacetRange]:
        """A document must have no value in any of these."""
        return []

    @property
    def is_empty(self) -> bool:
        conditions = self.tag_choices() or self.spans() or self.excluded_spans()
        return self.document_ids is None and not conditions

    @property
    def matches_nothing(self) -> bool:
        return self.document_ids == [] or [] in self.tag_choices()

    def admits(self, document_id: str, metadata: Metadata) -> bool:
        facets = facets_of(metadata)
        tags = {facet.tag for facet in facets}
        return (
            (self.document_ids is None or document_id in self.document_ids)
            and all(tags.intersection(choice) for choice in self.tag_choices())
            and all(any(map(span.holds, facets)) for span in self.spans())
            and not any(any(map(span.holds, facets)) for span in self.excluded_spans())
        )


class ScopedFilter(Filter):
    """A request's filter inside a key's, and without documents dated after `until`.

    Where both name a field, both conditions must hold.
    """

    key_filter: Filter | None = None
    until: float | None = None

    @model_validator(mode="after")
    def _narrow_ids(self) -> Self:
        if self.key_filter and (allowed := self.key_filter.document_ids) is not None:
            asked = allowed if self.document_ids is None else self.document_ids
            object.__setattr__(self, "document_ids", sorted(set(asked).intersection(allowed)))
        return self

    def tag_choices(self) -> list[list[str]]:
        return super().tag_choices() + (self.key_filter.tag_choices() if self.key_filter else [])

    def spans(self) -> list[FacetRange]:
        return super().spans() + (self.key_filter.spans() if self.key_filter else [])

    def excluded_spans(self) -> list[FacetRange]:
        if self.until is None:
            return []
        return [FacetRange(_label(_DATE_FIELD, "date"), self.until + _MOMENT, None)]


def date_of(metadata: Metadata) -> float | None:
    """A document's `date`, as a timestamp."""
    place = _place(metadata.get(_DATE_FIELD))
    return place.magnitude if place and place.kind == "date" else None


def last_moment_of(text: str) -> float:
    """Of an ISO date. A time stands for itself."""
    if not ((place := _place(text)) and place.kind == "date"):
        raise ValueError("must be an ISO date or time, such as 2026-01-31")
    is_whole_day = len(text) == len("2026-01-31")
    return place.magnitude + _LAST_MOMENT_OF_DAY if is_whole_day else place.magnitude


def facets_of(metadata: Metadata) -> list[Facet]:
    return list({facet.tag: facet for facet in _walk(metadata, prefix="")}.values())


def _walk(metadata: Metadata, prefix: str) -> Iterator[Facet]:
    for name, value in metadata.items():
        field = prefix + name
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, dict):
                yield from _walk(item, prefix=f"{field}.")
            elif place := _place(item):
                yield Facet(_tag(field, item), _label(field, place.kind), place.magnitude)
            else:
                yield Facet(_tag(field, item), None, None)


def _place(value: object) -> _Place | None:
    with suppress(ValueError, OverflowError):
        if isinstance(value, int | float) and not isinstance(value, bool):
            return _Place("number", float(value))
        if isinstance(value, str) and value[4:5] == "-":
            moment = datetime.fromisoformat(value)
            return _Place("date", moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
    return None


def _tag(field: str, value: object) -> str:
    return _label(field, int(value) if isinstance(value, float) and value.is_integer() else value)


def _label(field: str, value: object) -> str:
    # Hashed so that no field name or value is ever read as a store's own syntax.
    return digest(field, value)[:24]
