"""What a column holds, judged from all of its cells."""

import re
from collections.abc import Sequence

from core.records.facts import Column, Kind
from core.text.dates import days
from core.text.numbers import MULTIPLES, amounts
from core.text.values import value_key

_MOSTLY = 0.7
_MOST_VALUES = 300
_LONGEST_VALUE = 120
_BLANK = re.compile(r"[-–—−/?.\s]*|n/?a|null|nan", re.IGNORECASE)
_DIGIT = re.compile(r"\d")


def is_blank(cell: str) -> bool:
    return bool(_BLANK.fullmatch(cell))


def describe(
    name: str, texts: Sequence[str], decimal_mark: str = "."
) -> tuple[Column, list[float | None]]:
    """With each cell's magnitude. A word among figures, such as `TBC`, just has none."""
    kind: Kind = "text"
    figures = sum(bool(_DIGIT.search(text)) for text in texts)
    magnitudes: list[float | None] = [None] * len(texts)
    units: set[str] = set()
    if figures >= len(texts) / 2:
        read, dates = amounts(texts, decimal_mark), days(texts)
        if len(texts) - dates.count(None) >= _MOSTLY * figures:
            kind, magnitudes = "date", dates
        elif len(texts) - read.count(None) >= _MOSTLY * figures:
            kind, magnitudes = "number", [each and each.number for each in read]
            units = {
                each.unit.removesuffix("s") or each.unit for each in read if each and each.unit
            }
            if units & MULTIPLES.keys() and not all(each.unit for each in read if each):
                units.add("")  # as in 1.2k and 300
    values = {value_key(text): text[:_LONGEST_VALUE] for text in reversed(texts)}
    known = [each for each in magnitudes if each is not None]
    column = Column(
        name=name,
        key=value_key(name.replace("%", " percent").replace("#", " number")) or name,
        kind=kind,
        unit=min(units, default=""),
        is_unique=len(values) == len(texts),
        is_clean=kind == "text" or (len(known) == figures and len(units) < 2),
        values=dict(sorted(values.items())[:_MOST_VALUES]),
        is_sample=len(values) > _MOST_VALUES,
        low=min(known, default=None),
        high=max(known, default=None),
    )
    return column, magnitudes
