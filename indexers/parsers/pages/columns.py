"""Reading order: down the page, and column by column where a gutter parts two runs of text."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from indexers.parsers.pages import bidi
from indexers.parsers.pages.records import Span, Table
from indexers.parsers.pages.spans import OPENS_ITEM, rows_of, text_of

Item = Span | Table
_Gap = tuple[float, float]

# In type sizes.
_NARROWEST_GUTTER = 0.7
_LONGEST_BREAK = 3
_PROSE_WIDTH = 11


class _Gutter(NamedTuple):
    start: int
    stop: int
    """It runs through these bands."""
    x: float


def regions(items: Sequence[Item]) -> Iterator[Sequence[Item]]:
    """Each is read from the top down."""
    bands = _bands(items)
    size = median([item.size for item in items if isinstance(item, Span)] or [10])
    for start, stop, x in sorted(_gutters(bands, size), key=lambda each: each.start - each.stop):
        above, within, below = (
            [item for band in part for item in band]
            for part in (bands[:start], bands[start:stop], bands[stop:])
        )
        sides = [i for i in within if i.left < x], [i for i in within if i.left >= x]
        if _are_columns(*sides):
            text = text_of(item for item in within if isinstance(item, Span))
            for part in (above, *(sides[::-1] if bidi.is_right_to_left(text) else sides), below):
                yield from regions(part)
            return
    if items:
        yield items


def _bands(items: Sequence[Item]) -> list[list[Item]]:
    """They are parted by space that runs right across."""
    bands: list[list[Item]] = []
    bottom = 0.0
    for item in sorted(items, key=lambda item: item.top):
        if not bands or item.top > bottom:
            bands.append([])
            bottom = item.bottom
        bands[-1].append(item)
        bottom = max(bottom, item.bottom)
    return bands


def _gutters(bands: list[list[Item]], size: float) -> list[_Gutter]:
    gaps = [_gaps(band) for band in bands]
    breaks = {
        number
        for number, (above, band) in enumerate(pairwise(bands), start=1)
        if band[0].top - max(item.bottom for item in above) > _LONGEST_BREAK * size
    }

    def narrowed(gap: _Gap, number: int) -> _Gap | None:
        shared = ((max(gap[0], left), min(gap[1], right)) for left, right in gaps[number])
        left, right = max(shared, key=lambda each: each[1] - each[0])
        return (left, right) if right - left >= _NARROWEST_GUTTER * size else None

    found: list[_Gutter] = []
    for number, own in enumerate(gaps):
        for gap in own[1:-1]:
            is_known = any(g.stop > number and gap[0] < g.x < gap[1] for g in found)
            if is_known or not narrowed(gap, number):
                continue
            start, stop = number, number + 1
            while stop < len(bands) and stop not in breaks and (less := narrowed(gap, stop)):
                gap, stop = less, stop + 1
            while start and start not in breaks and (less := narrowed(gap, start - 1)):
                gap, start = less, start - 1
            found.append(_Gutter(start, stop, sum(gap) / 2))
    return found


def _gaps(band: list[Item]) -> list[_Gap]:
    """With the space to either side."""
    gaps, edge = [], float("-inf")
    for item in sorted(band, key=lambda item: item.left):
        if item.left > edge:
            gaps.append((edge, item.left))
        edge = max(edge, item.right)
    return [*gaps, (edge, float("inf"))]


def _are_columns(left: list[Item], right: list[Item]) -> bool:
    """A table has gutters too, but its cells are short, line up and are drawn row by row."""
    first, second = ([i for i in side if isinstance(i, Span)] for side in (left, right))
    if not first or not second:
        return True
    if _is_prose(first) and _is_prose(second):
        return True
    few, many = sorted((first, second), key=len)
    baselines = {round(span.baseline) + off for span in many for off in (-1, 0, 1)}
    line_up = sum(round(span.baseline) in baselines for span in few) > 0.6 * len(few)
    if first[0].order < 0:
        return not line_up and _is_prose(many)
    turns = sum(a != b for a, b in pairwise(s in first for s in sorted(first + second, key=_order)))
    is_drawn_apart = turns <= max(1, len(rows_of(few)) // 3) and len(rows_of(many)) > 1
    return is_drawn_apart and (not line_up or all(map(_is_wordy_or_list, (first, second))))


def _order(span: Span) -> int:
    return span.order


def _is_wordy_or_list(spans: list[Span]) -> bool:
    items = sum(bool(OPENS_ITEM.match(f"{span.text} ")) for span in spans)
    width = median((span.right - span.left) / span.size for span in spans)
    return len(spans) > 1 and (width > 0.6 * _PROSE_WIDTH or items >= 0.4 * len(spans))


def _is_prose(spans: list[Span]) -> bool:
    """Most of its lines are wide, are as wide as each other, and carry on the one before."""
    wide = [span for span in spans if span.right - span.left > _PROSE_WIDTH * span.size]
    if len(wide) < max(3, 0.5 * len(spans)):
        return False
    usual = median(span.right - span.left for span in wide)
    full = sum(0.85 < (span.right - span.left) / usual < 1.15 for span in wide)
    carried = sum(not (span.text[0].isupper() or span.text[0].isdigit()) for span in wide)
    return full >= 0.6 * len(wide) and carried > 0.5 * len(wide)
