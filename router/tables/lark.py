"""Builds grammars in llguidance's Lark. None is a part that can't be written.

A sequence with such a part is left out whole, so that a model is never led into a dead end.
"""

import json
from collections.abc import Iterable

Part = str | None


def texts(choices: Iterable[str]) -> Part:
    return either(*(json.dumps(each, ensure_ascii=False) for each in choices))


def text(*choices: str) -> Part:
    return texts(choices)


def either(*parts: Part) -> Part:
    possible = dict.fromkeys(filter(None, parts))
    return f"({' | '.join(possible)})" if possible else None


def then(*parts: Part) -> Part:
    return None if None in parts else " ".join(filter(None, parts))


def up_to(times: int, *parts: Part) -> str:
    repeated = then(*parts)
    return f"({repeated})~0..{times}" if repeated else ""


def only_if(condition: object, part: Part) -> Part:
    return part if condition else None
