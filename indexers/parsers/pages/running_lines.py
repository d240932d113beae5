"""Finds running headers, footers and watermarks."""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import takewhile
from typing import NamedTuple

from indexers.parsers import markup
from indexers.parsers.pages.paragraphs import HEADING_SIZE
from indexers.parsers.pages.records import Row
from indexers.parsers.pages.spans import text_of

_MARGIN, _OUTER_MARGIN = 0.15, 0.07  # of the page's height
_MOST_LINES = 4
_NEARBY_PAGES = 4  # a header may change with each chapter, and differ on facing pages
_SET_OFF = 1.8  # type sizes, from line to line
_NUMBER = re.compile(r"\d{1,6}")
_ROMAN_AT_AN_END = re.compile(r"^[ivxl]+\b|\b[ivxl]+$")


class Parts(NamedTuple):
    """Of one page. A running line is kept only on the first page that has it."""

    header: list[Row]
    body: list[Row]
    footer: list[Row]


def parted(pages: Sequence[list[Row]], heights: Sequence[float], body: float) -> list[Parts]:
    finder, found = _Finder(pages, heights, body), []
    for number, page in enumerate(pages, start=1):
        running = finder.running(number, page)
        kept = [row for row in running if finder.is_first(row, number)]
        header = [row for row in kept if row[0].baseline < heights[number - 1] / 2]
        rest = [row for row in page if row not in running]
        found.append(Parts(header, rest, [row for row in kept if row not in header]))
    return found


class _Finder:
    def __init__(self, pages: Sequence[list[Row]], heights: Sequence[float], body: float) -> None:
        self._heights, self._body = heights, body
        self._seen: dict[Hashable, set[int]] = defaultdict(set)
        self._kept: set[Hashable] = set()
        for number, page in enumerate(pages, start=1):
            for row in page:
                if _is_slanted(row) or self._depth(row, number) < _MARGIN:
                    for form in self._forms(row, number):
                        self._seen[form].add(number)

    def running(self, number: int, page: list[Row]) -> list[Row]:
        """They are outermost in a margin, set off from the rest, and on nearby pages too."""
        found = [row for row in page if _is_slanted(row) and self._recurs(row, number)]
        downwards = [row for row in page if not _is_slanted(row)]
        for inwards in (downwards, downwards[::-1]):
            edge = [*takewhile(lambda row: self._recurs(row, number), inwards[:_MOST_LINES])]
            while 0 < len(edge) < len(inwards) and not self._is_set_off(
                edge[-1], inwards[len(edge)], number
            ):
                edge.pop()
            found += edge
        return [row for row in page if row in found]

    def is_first(self, row: Row, number: int) -> bool:
        text, *counting = self._forms(row, number)
        forms = {text, *(form for form in counting if len(self._seen[form]) > 1)}
        is_new = self._kept.isdisjoint(forms)
        self._kept |= forms
        is_page_number = len(forms) > 1 or _ROMAN_AT_AN_END.search(text_of(row))
        return is_new and not (is_page_number and markup.is_page_number(text_of(row)))

    def _recurs(self, row: Row, number: int) -> bool:
        if not _is_slanted(row) and self._depth(row, number) >= _MARGIN:
            return False
        forms, count = self._forms(row, number), len(self._heights)
        if row[0].size >= HEADING_SIZE * self._body:  # a heading, unless it is nearly everywhere
            return len(self._seen[forms[0]]) > max(1, 0.75 * count)
        nearby = range(number - _NEARBY_PAGES, number + _NEARBY_PAGES + 1)
        needed = 2 if count <= _NEARBY_PAGES else 3
        return any(sum(page in self._seen[form] for page in nearby) >= needed for form in forms)

    def _is_set_off(self, row: Row, inner: Row, number: int) -> bool:
        if len(row) > 2 and len(inner) > 2:  # a table's header
            return False
        step = abs(inner[0].baseline - row[0].baseline)
        return self._depth(row, number) < _OUTER_MARGIN or step > _SET_OFF * row[0].size

    def _depth(self, row: Row, number: int) -> float:
        height = self._heights[number - 1]
        return min(row[0].baseline, height - row[0].baseline) / height

    def _forms(self, row: Row, page: int) -> list[Hashable]:
        """What would be the same on other pages: the text, or all of it but a page number."""
        place, text = round(self._depth(row, page) * 200), text_of(row)
        counting = (
            (place, text[: found.start()], text[found.end() :], int(found[0]) - page)
            for found in _NUMBER.finditer(text)
            # A journal's pages may count from 1001, but so do invoices.
            if (int(found[0]) <= page and not text.endswith(".")) or found[0] == text
        )
        return [(place, _ROMAN_AT_AN_END.sub("", text)), *counting]


def _is_slanted(row: Row) -> bool:
    return row[0].kind == "slanted"
