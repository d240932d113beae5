"""Prompts and calibration were developed on one half of each suite. The other is reported."""

from collections.abc import Sequence
from typing import TypeVar

Item = TypeVar("Item")


def half_of(items: Sequence[Item], development: bool) -> list[Item]:
    return list(items[0 if development else 1 :: 2])
