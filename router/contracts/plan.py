"""A typed plan: all that the matcher may say about how to answer."""

from typing import Literal

from pydantic import Field

from core.validation import Strict, Text

MATCHER = "matcher"
"""The author of a plan that no model made."""

Operation = Literal["count", "list", "sum", "average", "min", "max"]
Test = Literal["is", "is_not", "<", "<=", ">", ">=", "is_empty", "is_filled"]


class Declined(Exception):
    """There is no sure way to compute the answer. The message says why."""


class Condition(Strict):
    column: Text
    test: Test
    values: list[Text] = Field([], max_length=300)
    """Any of these. For a comparison, one number or ISO date."""


class Plan(Strict):
    """A column of a joined table is named by the way to it, as in `Owner ID > Village`."""

    table: Text
    where: list[Condition] = Field([], max_length=20)
    operation: Operation
    column: Text | None = None
    """With `count`, its distinct values are counted. Unset, rows are counted or listed."""
    group_by: Text | None = None
    order: Literal["highest", "lowest"] | None = None
    limit: int | None = Field(None, ge=1, le=1000)
    """Of groups. Those that tie with the last are kept."""
    difference: bool = False
    """Between the figures of two groups."""
    claim: Text | None = None
    """The group that a yes-or-no question says comes first."""
