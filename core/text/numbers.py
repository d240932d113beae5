"""Numbers as people write them: alone in a cell, or within a text, in digits or in words."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from core.text.terms import fold

CURRENCIES = "$€£¥₹"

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
_UP_TO_TWELVE = _SMALL.split()[:13]
_SCALES = {"hundred": 100, "thousand": 1000, "million": 10**6, "十": 10, "百": 100, "千": 1000}
_SCALES |= {"万": 10**4}
MULTIPLES = {"k": 10**3, "thousand": 10**3, "m": 10**6, "million": 10**6, "千": 10**3}
MULTIPLES |= {"bn": 10**9, "billion": 10**9, "万": 10**4, "亿": 10**8}

_LONGEST_AMOUNT = 80
_AMOUNT = re.compile(
    rf"(\()?([-−+])?\s?([{CURRENCIES}]|(?:usd|eur|gbp|cny|rmb)\s?)?\s?([-−])?"
    r"(\d+(?:[,.' ]\d+)*|\.\d+)\s?([^\d\s(),;:.+~–-][^\d(),;:]{0,11})?(?(1)\))"
)
_EXPONENT = re.compile(r"-?\d(?:[.,]\d{1,17})?[Ee][-+]\d\d")  # as spreadsheets write it
_NARROWED = {code + 0xFEE0: code for code in range(0x21, 0x7F)} | {ord("￥"): ord("¥")}
# What people write around a figure: `~1,200 (est.)`, `12[3]`, `5*`, `1.` and `2nd`.
_ROUGHLY = re.compile(r"^(?:[~≈]|c\.|ca\.|approx\.?|about|约) ?")
_NOTE = re.compile(r"(?<=[^\s(])(?: ?(?:\(([^()]{1,40})\)|\[[^\[\]]{1,20}\]|[*†‡]| est\.?))+$")
_ORDINAL = re.compile(r"(?<=\d)(?:st|nd|rd|th|\.)$")
_SIGN_OUTSIDE = re.compile(rf"([{CURRENCIES}]?) ?\(([^()]+)\) ?(%?)")
_UNIT_NOTE = re.compile(rf"[{CURRENCIES}%]|usd|eur|gbp|cny|rmb|(?:{'|'.join(MULTIPLES)})s?")
_NOTATIONS = {
    ".": re.compile(r"(\d{1,3}([,' ]\d{2,3})*[,' ]\d{3}|\d*)(\.\d+)?"),
    ",": re.compile(r"(\d{1,3}([.' ]\d{3})+|\d+)(,\d+)?"),
}
_NUMBER = re.compile(
    rf"(?<![a-z\d.])([{CURRENCIES}])?((?<![\w-])-)?(\d+(?:\.\d+)?)"
    r"(?: ?(k\b|thousand|million|[万亿]|千(?![克米])))?( ?%|[a-z][a-z\d]*)?"
    rf"|\b({'|'.join(_UP_TO_TWELVE)})\b"
)
_WORD = "|".join(rf"\b{word}\b" if word.isascii() else word for word in (*_UNITS, *_SCALES))
_SPELLED = re.compile(rf"(?:{_WORD})(?:(?:[ -]|(?<=hundred) and |(?<=thousand) and )?(?:{_WORD}))*")
_DIGITS = re.compile(r"\d+(?:[,.'’]\d+| \d{3}(?!\d))*")


class Amount(NamedTuple):
    number: float
    unit: str


def amounts(texts: Sequence[str], usual_mark: str = ".") -> list[Amount | None]:
    """Of one column, since `1.250` is read by how the other cells are written."""
    mark = decimal_mark_of(texts, usual_mark)
    return [amount(text, mark) for text in texts]


def decimal_mark_of(texts: Sequence[str], usual: str = ".") -> str:
    return max(_NOTATIONS, key=lambda m: (sum(bool(amount(t, m)) for t in texts), m == usual))


def amount(text: str, decimal_mark: str = ".") -> Amount | None:
    if _EXPONENT.fullmatch(text):
        return Amount(float(text.replace(",", ".")), "")
    found = _AMOUNT.fullmatch(_bare(text)) if len(text) <= _LONGEST_AMOUNT else None
    if not found or len(found[5]) > 24 or not _NOTATIONS[decimal_mark].fullmatch(found[5]):
        return None
    whole, _, fraction = found[5].partition(decimal_mark)
    number = float(f"{''.join(filter(str.isdigit, whole)) or 0}.{fraction or 0}")
    is_negative = found[1] or found[4] or found[2] in ("-", "−")
    unit = f"{found[3] or ''}{found[6] or ''}".strip()
    return Amount(-number if is_negative else number, unit)


def _bare(text: str) -> str:
    text = _ROUGHLY.sub("", text.translate(_NARROWED).strip().lower())
    if negative := _SIGN_OUTSIDE.fullmatch(text):
        return f"({''.join(negative.groups())})"
    if note := _NOTE.search(text):
        unit = note[1] if note[1] and _UNIT_NOTE.fullmatch(note[1]) else ""
        text = text[: note.start()] + unit
    return _ORDINAL.sub("", text)


def amounts_in(folded: str) -> Iterator[tuple[int, int, Amount]]:
    """Each with its span. Of those in words, only the ones up to twelve are read."""
    for found in _NUMBER.finditer(folded):
        currency, minus, digits, multiple, unit, word = found.groups()
        value = _UNITS[word] if word else float(digits) * MULTIPLES.get(multiple, 1)
        yield *found.span(), Amount(-value if minus else value, (unit or currency or "").strip())


def numbers_in(text: str) -> set[float]:
    """Every reading of each: `1.500` may be one and a half, or fifteen hundred."""
    folded = fold(text)
    found = {abs(each.number) for *_, each in amounts_in(folded)}
    for written in _DIGITS.findall(folded):
        readings = (amount(written.replace("’", "'"), mark) for mark in ".,")
        found |= {reading.number for reading in readings if reading}
    return found | {_spelled(run[0]) for run in _SPELLED.finditer(folded)}


def unstated_in(claim: str, text: str) -> Iterator[str]:
    """The figures that `claim` writes in digits, and `text` doesn't give."""
    stated = numbers_in(text)
    return (each for each in _DIGITS.findall(fold(claim)) if stated.isdisjoint(numbers_in(each)))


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
