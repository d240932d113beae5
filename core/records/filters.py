"""Query filters, and the facets of a document that they are matched against.

Every store matches the same facets, so a filter means the same in each of them.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import (
    AfterValidator,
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
_MAX_TESTS = 400  # in all. SQLite takes an expression that is 1,000 deep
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


class Match(NamedTuple):
    """A document matches by any one of these: its id, a folder, a tag, or a value in a span."""

    ids: Sequence[str] = ()
    folders: Sequence[str] = ()
    """Each ends in a slash."""
    tags: Sequence[str] = ()
    spans: Sequence[FacetRange] = ()
    is_wanted: bool = True
    """If not, a document must not match."""

    @property
    def size(self) -> int:
        return len(self.ids) + len(self.folders) + len(self.tags) + len(self.spans)

    def admits(self, document_id: str, facets: Sequence[Facet]) -> bool:
        return self.is_wanted == (
            document_id in self.ids
            or document_id.startswith(tuple(self.folders))
            or any(facet.tag in self.tags for facet in facets)
            or any(span.holds(facet) for span in self.spans for facet in facets)
        )


Requirement = list[list[Match]]
"""Alternatives. A document must be admitted by every match of at least one."""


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


def _as_folder(path: str) -> str:
    if not path.strip("/") or path.rstrip("/").endswith("*"):
        raise ValueError("write a folder as its documents' ids begin, with no *: hr/cases/")
    return path.rstrip("/") + "/"  # so that `hr/case` isn't the start of `hr/cases.md`


def _is_unset(value: object) -> bool:
    """Runs and jobs are stored with a digest of their filter, which unused fields mustn't alter."""
    return value is None


Folder = Annotated[Text, AfterValidator(_as_folder), Field(max_length=1024)]  # with its slash


class Conditions(Strict):
    document_ids: list[DocumentId] | None = Field(None, max_length=MAX_FILTER_VALUES)
    """An empty list matches nothing."""
    folders: list[Folder] | None = Field(None, max_length=_MAX_TESTS, exclude_if=_is_unset)
    """The id starts with one of these, such as `hr/cases/`."""
    metadata: dict[Text, Condition] = Field({}, max_length=MAX_FILTER_FIELDS)
    """A value, `{"in": [...]}` or `{"gte": ..., "lte": ...}` for each field."""

    def tag_choices(self) -> list[list[str]]:
        """For each field that is compared for equality, the tags of its values."""
        return [
            [_tag(field, value) for value in (rule.values if isinstance(rule, OneOf) else [rule])]
            for field, rule in self.metadata.items()
            if not isinstance(rule, Between)
        ]

    def matches(self) -> list[Match]:
        ranges = ((f, rule) for f, rule in self.metadata.items() if isinstance(rule, Between))
        return [
            *([] if self.document_ids is None else [Match(ids=self.document_ids)]),
            *([] if self.folders is None else [Match(folders=self.folders)]),
            *(Match(tags=tags) for tags in self.tag_choices()),
            *(Match(spans=[rule.span(field)]) for field, rule in ranges),
        ]


class Clause(Conditions):
    exclude: Conditions | None = Field(None, exclude_if=_is_unset)
    """A document that meets any one of these conditions is left out."""

    def matches(self) -> list[Match]:
        excluded = self.exclude.matches() if self.exclude else []
        return super().matches() + [m._replace(is_wanted=False) for m in excluded if m.size]


class Filter(Clause):
    """All conditions must hold."""

    any_of: list[Clause] | None = Field(None, max_length=_MAX_TESTS, exclude_if=_is_unset)
    """Filters, at least one of which must hold."""

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        matches = [match for clause in (self, *(self.any_of or ())) for match in clause.matches()]
        if sum(match.size for match in matches) > MAX_FILTER_VALUES:
            raise ValueError(f"has over {MAX_FILTER_VALUES:,} values in all. Ask for less")
        if sum(len(match.folders) or 1 for match in matches) > _MAX_TESTS:
            raise ValueError(f"has over {_MAX_TESTS} conditions and folders in all. Ask for less")
        return self

    def __hash__(self) -> int:
        """So that a store can keep the queries that it builds for a filter."""
        return hash(self.model_dump_json())  # in which `true` and `1` differ, as they do in a match

    def requirements(self) -> list[Requirement]:
        """What the stores compile. No match or alternative in it is empty, but a requirement is
        if nothing can meet it."""
        stated = [[[match]] for match in self.matches()]
        if self.any_of is not None:
            stated.append([clause.matches() for clause in self.any_of])
        return [
            [matches for matches in alternatives if all(match.size for match in matches)]
            for alternatives in stated
            if [] not in alternatives
        ]

    @property
    def is_empty(self) -> bool:
        return not self.requirements()

    @property
    def matches_nothing(self) -> bool:
        return [] in self.requirements()

    def admits(self, document_id: str, metadata: Metadata) -> bool:
        facets = facets_of(metadata)
        return all(
            any(all(m.admits(document_id, facets) for m in matches) for matches in alternatives)
            for alternatives in self.requirements()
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

    def requirements(self) -> list[Requirement]:
        found = super().requirements()
        if self.key_filter:  # whose ids are among this one's already
            found += self.key_filter.model_copy(update={"document_ids": None}).requirements()
        if self.until is not None:
            later = FacetRange(_label(_DATE_FIELD, "date"), self.until + _MOMENT, None)
            found.append([[Match(spans=[later], is_wanted=False)]])
        return found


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
