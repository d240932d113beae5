"""The numbers and dates that a text states, however it writes them."""

import re
from collections.abc import Iterator

from core.text.terms import fold
from core.text.values import amount
from router.tables.figures import numbers, periods

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_UNITS = (
    {word: value for value, word in enumerate(_SMALL.split())}
    | {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}
    | {word: value for value, word in enumerate("零一二三四五六七八九")}
    | {"两": 2}
)
_SCALES = {"hundred": 100, "thousand": 1000, "million": 10**6, "十": 10, "百": 100, "千": 1000}
_SCALES |= {"万": 10**4}
_WORD = "|".join(rf"\b{word}\b" if word.isascii() else word for word in (*_UNITS, *_SCALES))
_SPELLED = re.compile(rf"(?:{_WORD})(?:(?:[ -]|(?<=hundred) and |(?<=thousand) and )?(?:{_WORD}))*")
_DIGITS = re.compile(r"\d+(?:[,.'’]\d+| \d{3}(?!\d))*")


def numbers_in(text: str) -> set[float]:
    """Every reading of each: `1.500` may be one and a half, or fifteen hundred."""
    folded = fold(text)
    found = {abs(number.value) for *_, number in numbers(folded)}
    for written in _DIGITS.findall(folded):
        readings = (amount(written.replace("’", "'"), mark) for mark in ".,")
        found |= {reading.number for reading in readings if reading}
    return found | {_spelled(run[0]) for run in _SPELLED.finditer(folded)}


def unstated_in(claim: str, text: str) -> Iterator[str]:
    """The figures that `claim` writes in digits, and `text` doesn't give."""
    stated = numbers_in(text)
    return (each for each in _DIGITS.findall(fold(claim)) if stated.isdisjoint(numbers_in(each)))


def dates_in(text: str) -> set[str]:
    """In ISO form. One such as 03/04/2026, which could be either of two days, isn't among them."""
    whole = (period for *_, period in periods(fold(text)) if period.year and period.day)
    return {f"{each.year:04}-{each.month:02}-{each.day:02}" for each in whole}


def _spelled(run: str) -> float:
    terms: list[int] = []
    for word in re.findall(_WORD, run):
        if word in _UNITS:
            terms.append(_UNITS[word])
            continue
        smaller = 0
        while terms and terms[-1] < _SCALES[word]:
            smaller += terms.pop()
        terms.append((smaller or 1) * _SCALES[word])
    return sum(terms)
