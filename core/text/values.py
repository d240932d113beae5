"""Numbers and dates as people write them in cells and questions."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from core.text.names import name_key
from core.text.terms import fold

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelling in ((name, "sep", "sept") if name == "september" else (name, name[:3]))
}
CURRENCIES = "$€£¥₹"
DAY_S = 86_400

_MAX_KEY_LENGTH = 200
_AMOUNT = re.compile(
    rf"(\()?([-−+])?\s?([{CURRENCIES}]|(?:usd|eur|gbp|cny|rmb)\s?)?\s?([-−])?"
    r"(\d+(?:[,.' ]\d+)*|\.\d+)\s?([^\d\s(),;:.+~–-][^\d(),;:]{0,11})?(?(1)\))"
)
_NOTATIONS = {
    ".": re.compile(r"(\d{1,3}([,' ]\d{2,3})*[,' ]\d{3}|\d*)(\.\d+)?"),
    ",": re.compile(r"(\d{1,3}([.' ]\d{3})+|\d+)(,\d+)?"),
}
_YEAR_FIRST = re.compile(r"(\d{4})\s?[-/.年]\s?(\d\d?)\s?[-/.月]\s?(\d\d?)[日号]?(?:[ t]\d\d?:.*)?")
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})(?: \d\d?:.*)?")
_DAY_FIRST = re.compile(r"(\d\d?)(?:st|nd|rd|th)?[ -](?:of )?([a-z]+)\.?,?[ -](\d{4})")
_MONTH_FIRST = re.compile(r"([a-z]+)\.? (\d\d?)(?:st|nd|rd|th)?,? (\d{4})")
_GRADE_SIGN = re.compile(r"(?<![\w+-])([A-Za-z]{1,2})([-+−])(?![\w+-])")


class Amount(NamedTuple):
    number: float
    unit: str


def value_key(text: str) -> str:
    """What two spellings of one value have in common."""
    return name_key(spelled_signs(text))[:_MAX_KEY_LENGTH]


def spelled_signs(text: str) -> str:
    """So that the grades A+, A and A- stay three values."""
    return _GRADE_SIGN.sub(lambda m: f"{m[1]} {'plus' if m[2] == '+' else 'minus'}", text)


def amounts(texts: Sequence[str], usual_mark: str = ".") -> list[Amount | None]:
    """Of one column, since `1.250` is read by how the other cells are written."""
    mark = decimal_mark_of(texts, usual_mark)
    return [amount(text, mark) for text in texts]


def decimal_mark_of(texts: Sequence[str], usual: str = ".") -> str:
    return max(_NOTATIONS, key=lambda m: (sum(bool(amount(t, m)) for t in texts), m == usual))


def amount(text: str, decimal_mark: str = ".") -> Amount | None:
    found = _AMOUNT.fullmatch(text.strip().lower().replace("￥", "¥").replace("％", "%"))
    if not found or len(found[5]) > 24 or not _NOTATIONS[decimal_mark].fullmatch(found[5]):
        return None
    whole, _, fraction = found[5].partition(decimal_mark)
    number = float(f"{re.sub('[^0-9]', '', whole) or 0}.{fraction or 0}")
    is_negative = found[1] or found[4] or found[2] in ("-", "−")
    unit = f"{found[3] or ''}{found[6] or ''}".strip()
    return Amount(-number if is_negative else number, unit)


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
        return start_of(int(found[3]), MONTHS.get(found[2], 0), int(found[1]))
    if found := _MONTH_FIRST.fullmatch(text):
        return start_of(int(found[3]), MONTHS.get(found[1], 0), int(found[2]))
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
