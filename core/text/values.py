"""The key by which a cell's value is matched, however it is spelled."""

import re

from core.text.names import name_key

_MAX_KEY_LENGTH = 200
_GRADE_SIGN = re.compile(r"(?<![\w+-])([A-Za-z]{1,2})([-+−])(?![\w+-])")


def value_key(text: str) -> str:
    """What two spellings of one value have in common."""
    return name_key(spelled_signs(text))[:_MAX_KEY_LENGTH]


def spelled_signs(text: str) -> str:
    """So that the grades A+, A and A- stay three values."""
    return _GRADE_SIGN.sub(lambda m: f"{m[1]} {'plus' if m[2] == '+' else 'minus'}", text)
