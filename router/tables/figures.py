"""The numbers and periods in a question."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from core.text.values import CURRENCIES, DAY_S, MONTHS, day, iso_day, start_of

_MONTH = "|".join(sorted(MONTHS, key=len, reverse=True))
_DAY, _YEAR = r"\d\d?(?!\d)", r"(?:19|20)\d\d(?!\d)"
_IN_YEAR = rf"(?:,? (?:of )?(?P<year>{_YEAR}))?"
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_MULTIPLES = {"k": 1e3, "thousand": 1e3, "million": 1e6, "万": 1e4, "千": 1e3, "亿": 1e8}
_NUMBER = re.compile(
    rf"(?<![a-z\d.])([{CURRENCIES}])?((?<![\w-])-)?(\d+(?:\.\d+)?)"
    r"(?: ?(k\b|thousand|million|[万亿]|千(?![克米])))?( ?%|[a-z][a-z\d]*)?"
    rf"|\b({'|'.join(_NUMBER_WORDS)})\b"
)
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


class Number(NamedTuple):
    value: float
    unit: str


class Period(NamedTuple):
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


def numbers(folded: str) -> Iterator[tuple[int, int, Number]]:
    for found in _NUMBER.finditer(folded):
        currency, minus, digits, multiple, unit, word = found.groups()
        value = _NUMBER_WORDS.index(word) if word else float(digits) * _MULTIPLES.get(multiple, 1)
        yield *found.span(), Number(-value if minus else value, (unit or currency or "").strip())


def periods(folded: str) -> Iterator[tuple[int, int, Period]]:
    for found in _WHOLE_DATE.finditer(folded):
        if (moment := day(found[0])) is not None:
            yield *found.span(), Period(*map(int, iso_day(moment).split("-")))
    for found in (found for pattern in _PERIODS for found in pattern.finditer(folded)):
        parts = {k: MONTHS.get(v) or int(v) for k, v in found.groupdict().items() if v}
        if quarter := parts.pop("quarter", None):
            parts |= {"month": 3 * quarter - 2, "months": 3}
        yield *found.span(), Period(parts.pop("year", None), **parts)
