"""Dates as people write them: alone in a cell, or as the days, months and years in a text."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from core.text.numbers import CURRENCIES
from core.text.terms import fold

DAY_S = 86_400

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelling in ((name, "sep", "sept") if name == "september" else (name, name[:3]))
}
_YEAR_FIRST = re.compile(r"(\d{4})\s?[-/.年]\s?(\d\d?)\s?[-/.月]\s?(\d\d?)[日号]?(?:[ t]\d\d?:.*)?")
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})(?: \d\d?:.*)?")
_DAY_FIRST = re.compile(r"(\d\d?)(?:st|nd|rd|th)?[ -](?:of )?([a-z]+)\.?,?[ -](\d{4})")
_MONTH_FIRST = re.compile(r"([a-z]+)\.? (\d\d?)(?:st|nd|rd|th)?,? (\d{4})")

_MONTH = "|".join(sorted(_MONTHS, key=len, reverse=True))
_DAY, _YEAR = r"\d\d?(?!\d)", r"(?:19|20)\d\d(?!\d)"
_IN_YEAR = rf"(?:,? (?:of )?(?P<year>{_YEAR}))?"
_WHOLE_DATE = re.compile(r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}")
_PERIODS = [
    re.compile(pattern)
    for pattern in (
        rf"\b(?P<day>{_DAY})(?:st|nd|rd|th)? (?:of )?(?P<month>{_MONTH})\b{_IN_YEAR}",
        rf"\b(?P<month>{_MONTH})\b(?: (?P<day>{_DAY})(?:st|nd|rd|th)?)?{_IN_YEAR}",
        rf"(?:(?P<year>{_YEAR})年)?(?P<month>{_DAY})月份?(?:(?P<day>{_DAY})[日号])?",
        rf"\b(?P<year>{_YEAR})-(?P<month>[01]\d)(?![-\d])",
        rf"\bq(?P<quarter>[1-4])\b{_IN_YEAR}",
        rf"(?<![\d.{CURRENCIES}])(?P<year>{_YEAR})年?",
    )
]


class CalendarPeriod(NamedTuple):
    year: int | None
    month: int | None = None
    day: int | None = None
    months: int = 1

    def bounds(self, year: int) -> tuple[float, float] | None:
        """Its first and last days."""
        month, length = self.month or 1, self.months if self.month else 12
        first = start_of(year, month, self.day or 1)
        following = start_of(year + (month + length > 12), (month + length - 1) % 12 + 1)
        if first is None or following is None:
            return None
        return first, first if self.day else following - DAY_S


def days(texts: Sequence[str]) -> list[float | None]:
    """Of one column. `03/04/2026` is read only if other cells show which is the month."""
    one, other = ([day(text, day_first) for text in texts] for day_first in (True, False))
    if one.count(None) != other.count(None):
        return min(one, other, key=lambda reading: reading.count(None))
    return [a if a == b else None for a, b in zip(one, other, strict=True)]


def day(text: str, day_first: bool | None = None) -> float | None:
    """Its start in UTC, as a timestamp."""
    text = fold(text).strip()
    if found := _YEAR_FIRST.fullmatch(text):
        return start_of(*map(int, found.groups()))
    if found := _DAY_FIRST.fullmatch(text):
        return start_of(int(found[3]), _MONTHS.get(found[2], 0), int(found[1]))
    if found := _MONTH_FIRST.fullmatch(text):
        return start_of(int(found[3]), _MONTHS.get(found[1], 0), int(found[2]))
    if found := _YEAR_LAST.fullmatch(text):
        a, b, year = map(int, found.groups())
        readings = {True: start_of(year, b, a), False: start_of(year, a, b)}
        possible = {each for each in readings.values() if each is not None}
        if day_first is not None:
            return readings[day_first]
        return possible.pop() if len(possible) == 1 else None
    return None


def start_of(year: int, month: int = 1, day_of_month: int = 1) -> float | None:
    with suppress(ValueError):
        return datetime(year, month, day_of_month, tzinfo=UTC).timestamp()
    return None


def iso_day(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).date().isoformat()


def periods_in(folded: str) -> Iterator[tuple[int, int, CalendarPeriod]]:
    for found in _WHOLE_DATE.finditer(folded):
        if (moment := day(found[0])) is not None:
            yield *found.span(), CalendarPeriod(*map(int, iso_day(moment).split("-")))
    for found in (found for pattern in _PERIODS for found in pattern.finditer(folded)):
        parts = {k: _MONTHS.get(v) or int(v) for k, v in found.groupdict().items() if v}
        if quarter := parts.pop("quarter", None):
            parts |= {"month": 3 * quarter - 2, "months": 3}
        yield *found.span(), CalendarPeriod(parts.pop("year", None), **parts)


def dates_in(text: str) -> set[str]:
    """In ISO form. One such as 03/04/2026, which could be either of two days, isn't among them."""
    whole = (period for *_, period in periods_in(fold(text)) if period.year and period.day)
    return {f"{each.year:04}-{each.month:02}-{each.day:02}" for each in whole}
