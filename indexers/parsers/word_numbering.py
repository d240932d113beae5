"""The numbers that Word shows before paragraphs, which it doesn't store (ECMA-376, 17.9)."""

import re
from collections import defaultdict
from typing import Any

from indexers.parsers.numerals import numeral
from indexers.parsers.office import attribute

_STYLES = {
    "decimalZero": "01",
    "lowerLetter": "a",
    "upperLetter": "A",
    "lowerRoman": "i",
    "upperRoman": "I",
    "decimalEnclosedCircle": "①",
    "decimalEnclosedCircleChinese": "①",
    **dict.fromkeys(("chineseCounting", "chineseCountingThousand", "japaneseCounting"), "一"),
    **dict.fromkeys(("taiwaneseCounting", "taiwaneseCountingThousand"), "一"),
}
_LEVELS = 9


class Numbering:
    def __init__(self, numbering: Any, styles: Any) -> None:
        self._styles = {attribute(each, "styleId"): each for each in styles.iter("{*}style")}
        self._lists = {attribute(each, "numId"): each for each in numbering.iter("{*}num")}
        self._definitions = {
            attribute(each, "abstractNumId"): each for each in numbering.iter("{*}abstractNum")
        }
        self._counts: dict[Any, dict[int, int]] = defaultdict(dict)
        self._begun: set[tuple[str, int]] = set()

    def label(self, paragraph: Any) -> str:
        """Call it for each paragraph in turn. A bullet has none."""
        list_id, depth = self._place(paragraph)
        level = self._level(list_id, depth)
        if level is None:
            return ""
        counts = self._count(list_id, depth)
        if _value(level, "numFmt") == "bullet":
            return ""

        def number(placeholder: re.Match[str]) -> str:
            place = int(placeholder[1]) - 1
            own = self._level(list_id, place)
            name = "" if level.find("{*}isLgl") is not None else _value(own, "numFmt")
            count = counts.get(place, self._start(list_id, place))
            return "" if name == "none" else numeral(count, _STYLES.get(name, "1"))

        return re.sub(r"%([1-9])", number, _value(level, "lvlText")).strip()

    def _count(self, list_id: str, depth: int) -> dict[int, int]:
        """Lists with one definition share their count, unless one says where it starts."""
        counts = self._counts[self._definition(list_id)]
        restarts = _value(self._override(list_id, depth), "startOverride")
        if restarts and (list_id, depth) not in self._begun:
            counts.pop(depth, None)
        self._begun.add((list_id, depth))
        counts[depth] = counts.get(depth, self._start(list_id, depth) - 1) + 1
        for above in range(depth):
            counts.setdefault(above, self._start(list_id, above))
        for below in range(depth + 1, _LEVELS):
            if depth < int(_value(self._level(list_id, below), "lvlRestart") or _LEVELS):
                counts.pop(below, None)
        return counts

    def _place(self, paragraph: Any) -> tuple[str, int]:
        """Its list and its depth there, which it may have from its style."""
        holders, names = [paragraph], [_value(paragraph, "pPr/{*}pStyle")]
        while (style := self._styles.get(names[-1])) is not None and style not in holders:
            holders.append(style)
            names.append(_value(style, "basedOn"))
        list_id, depth = (
            next(
                filter(None, (_value(each, f"pPr/{{*}}numPr/{{*}}{name}") for each in holders)), ""
            )
            for name in ("numId", "ilvl")
        )
        if depth:
            return list_id, int(depth)
        styled = (
            n for n in range(_LEVELS) if _value(self._level(list_id, n), "pStyle") in names[:-1]
        )
        return list_id, next(styled, 0) if list_id else 0

    def _definition(self, list_id: str) -> Any:
        found = self._definitions.get(_value(self._lists.get(list_id), "abstractNumId"))
        if (style := self._styles.get(_value(found, "numStyleLink"))) is not None:
            linked = self._lists.get(_value(style, "pPr/{*}numPr/{*}numId"))
            return self._definitions.get(_value(linked, "abstractNumId"))
        return found

    def _override(self, list_id: str, depth: int) -> Any:
        return _at(self._lists.get(list_id), "lvlOverride", depth)

    def _level(self, list_id: str, depth: int) -> Any:
        own = _at(self._override(list_id, depth), "lvl", depth)
        return own if own is not None else _at(self._definition(list_id), "lvl", depth)

    def _start(self, list_id: str, depth: int) -> int:
        restart = _value(self._override(list_id, depth), "startOverride")
        return int(restart or _value(self._level(list_id, depth), "start") or 0)


def _at(parent: Any, tag: str, depth: int) -> Any:
    children = () if parent is None else parent.iterfind(f"{{*}}{tag}")
    return next((each for each in children if attribute(each, "ilvl") == str(depth)), None)


def _value(parent: Any, path: str) -> str:
    return "" if parent is None else attribute(parent.find(f"{{*}}{path}"), "val")
