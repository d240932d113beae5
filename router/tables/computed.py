"""A result, whoever planned it, and how its figures are written."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from core.text.numbers import CURRENCIES
from router.contracts.plan import MATCHER, Plan
from router.tables.schema import Dataset

MOST_LISTED = 200
# Set, not learned: code did the arithmetic, and the matcher accounted for every word.
_MATCHED_SUPPORT = 0.95


class BasisRow(NamedTuple):
    cells: dict[str, str]
    passage_ids: Sequence[int]


class Computed(NamedTuple):
    values: list[str | float]
    text: str
    in_words: str
    """So that a reader can see how the question was taken."""
    rows: Sequence[BasisRow]
    """Those that it rests on."""
    total_rows: int
    read: Sequence[int]
    """The passages of all the rows that were read."""
    language: Literal["sql", "cypher", "arithmetic"]
    query: str
    parameters: dict[str, Any]
    datasets: Sequence[Dataset] = ()
    """The one whose rows it is about comes first."""
    left_out: int = 0
    """Rows with no figure."""
    plan: Plan | None = None
    planned_by: str = MATCHER
    support: float = _MATCHED_SUPPORT


def listed(texts: Sequence[str]) -> str:
    more = f", and {len(texts) - MOST_LISTED:,} more" if len(texts) > MOST_LISTED else ""
    return "; ".join(texts[:MOST_LISTED]) + more or "None"


def written(figure: float, unit: str = "", places: int = 2, may_be_year: bool = False) -> str:
    """A figure under 1 keeps three digits that say something."""
    if 0 < abs(figure) < 1:
        figure, places = (float(f"{figure:.3g}") if places == 2 else figure), 9
    grouping = "" if may_be_year and 1500 < figure < 2100 else ","
    digits = f"{abs(figure):{grouping}.{places}f}".rstrip("0").rstrip(".")
    sign = "-" * (figure < 0)
    if unit and unit[0] in CURRENCIES:
        pence = "0" * (digits[-2:-1] == "." and not unit[1:])
        return f"{sign}{unit[0]}{digits}{pence}{' ' * (len(unit) > 3)}{unit[1:]}"
    return f"{sign}{digits}{' ' * (unit not in ('', '%'))}{unit}"
