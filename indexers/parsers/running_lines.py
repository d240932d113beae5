"""Finds a PDF's running headers, footers and watermarks."""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import takewhile

from indexers.parsers.layout import HEADING_SIZE, Line, Page, body_size, usual_step

_MARGIN, _OUTER_MARGIN = 0.15, 0.07  # of the page's height
_MOST_LINES = 4
_NEARBY_PAGES = 4  # a header may change with each chapter, and differ on facing pages
_SET_OFF = 1.3  # times the step from line to line
_NUMBER = re.compile(r"\d{1,6}")
_ROMAN_AT_AN_END = re.compile(r"^[ivxl]+\b|\b[ivxl]+$")


def without_running_lines(pages: Sequence[Page]) -> list[Page]:
    finder = _Finder(pages)
    kept = []
    for number, page in enumerate(pages, start=1):
        running = finder.running(number, page)
        kept.append([line for line in page if line not in running])
    return kept if any(kept) else list(pages)  # if nothing is left, the pages are just alike


class _Finder:
    def __init__(self, pages: Sequence[Page]) -> None:
        self._count, self._body, self._step = len(pages), body_size(pages), usual_step(pages)
        self._seen: dict[Hashable, set[int]] = defaultdict(set)
        for number, page in enumerate(pages, start=1):
            for line in (line for line in page if line.is_slanted or _depth(line) < _MARGIN):
                for form in _forms(line, number):
                    self._seen[form].add(number)

    def running(self, number: int, page: Page) -> set[Line]:
        """They are outermost in a margin, set off from the rest, and on nearby pages too."""
        found = {line for line in page if line.is_slanted and self._recurs(line, number)}
        downwards = sorted((line for line in page if not line.is_slanted), key=lambda x: x.top)
        for inwards in (downwards, downwards[::-1]):
            outermost = inwards[:_MOST_LINES]
            edge = [
                *takewhile(lambda x: _depth(x) < _MARGIN and self._recurs(x, number), outermost)
            ]
            while 0 < len(edge) < len(inwards) and not self._is_set_off(
                edge[-1], inwards[len(edge)]
            ):
                edge.pop()
            found.update(edge)
        return found

    def _recurs(self, line: Line, number: int) -> bool:
        forms = _forms(line, number)
        if line.size >= HEADING_SIZE * self._body:  # a heading, unless it is nearly everywhere
            return len(self._seen[forms[0]]) > max(1, 0.75 * self._count)
        nearby = range(number - _NEARBY_PAGES, number + _NEARBY_PAGES + 1)
        needed = 2 if self._count <= _NEARBY_PAGES else 3
        return any(sum(page in self._seen[form] for page in nearby) >= needed for form in forms)

    def _is_set_off(self, line: Line, inner: Line) -> bool:
        step = min(max(self._step, line.size), 2 * line.size)
        return _depth(line) < _OUTER_MARGIN or abs(inner.top - line.top) > _SET_OFF * step


def _depth(line: Line) -> float:
    return min(line.top, line.page_height - line.top) / line.page_height


def _forms(line: Line, page: int) -> list[Hashable]:
    """What would be the same on other pages: the text, or all of it but a page number."""
    place, text = round(_depth(line) * 200), line.text
    counting = (
        (place, text[: found.start()], text[found.end() :], int(found[0]) - page)
        for found in _NUMBER.finditer(text)
        # A journal's pages may count from 1001, but so do invoices.
        if (int(found[0]) <= page and not text.endswith(".")) or found[0] == text
    )
    return [(place, _ROMAN_AT_AN_END.sub("", text)), *counting]
