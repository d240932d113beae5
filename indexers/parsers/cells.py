"""A spreadsheet's value as text: with every digit that it keeps, and the unit that it shows."""

import re
from datetime import datetime, time, timedelta

from openpyxl.utils.escape import unescape

# The pieces of a number format (ECMA-376, 18.8.31).
_TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|[eE][-+]|General|.')
_DIGITS = ("0", "#", "?", "General")


def shown(value: object, style: str) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        return f"{'-' * (value < timedelta())}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if isinstance(value, int | float):
        return _plain(value) if style == "General" else _styled(value, style)
    return str(unescape(str(value)))


def _styled(value: float, style: str) -> str:
    tokens = _TOKEN.findall(style)
    if ";" in tokens:  # the style of positive numbers comes first
        tokens = tokens[: tokens.index(";")]
    places = [n for n, token in enumerate(tokens) if token in _DIGITS]
    # A comma after the last digit shows thousands, which a unit such as "k" then stands for.
    if not places or tokens[places[-1] + 1 : places[-1] + 2] == [","]:
        return _plain(value)
    text, mask = _plain(value * 100 if "%" in tokens else value), tokens[places[0] : places[-1] + 1]
    if set(mask) <= {"0", "-", "\\-", " ", "\\ "} and text.isdecimal() and len(text) <= len(places):
        digits = iter(text.zfill(len(places)))
        text = "".join(next(digits) if token == "0" else token[-1] for token in mask)
    elif "." in mask and not {"e+", "e-"} & {*map(str.lower, mask)} and "e" not in text:
        whole, _, fraction = text.partition(".")
        fraction = fraction.ljust(mask[mask.index(".") :].count("0"), "0")
        text = f"{whole}.{fraction}".removesuffix(".")
    before, after = (
        "".join(map(_literal, t)) for t in (tokens[: places[0]], tokens[places[-1] + 1 :])
    )
    return f"{before}{text}{after}".strip()


def _plain(value: float) -> str:
    return str(value) if isinstance(value, int) else f"{value:.15g}"


def _literal(token: str) -> str:
    if token.startswith("["):  # a currency, or else a colour or condition
        return token[2:-1].partition("-")[0] if token.startswith("[$") else ""
    return "" if token[0] in "_*.,+" else token.strip('"').removeprefix("\\")
