"""From lines on pages to headings and paragraphs."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from core.text.terms import HAN
from indexers.parsers import markup

HEADING_SIZE = 1.15  # times the body's
_MAX_HEADING_LENGTH = 120
_PARAGRAPH_GAP = 1.25  # times the usual step from line to line
_FULL_LINE = 0.1  # it ends within this share of the page's width of the longest
_SHORTEST_WRAPPED = 30
_OPENS_ITEM = re.compile(r"[•◦▪●*–-]\s|\(?\d{1,3}[.)]\s")
_WIDE = re.compile(f"[{HAN}，。、；：（）]")
_SENTENCE_END = re.compile(r"[.!?](\s+|$)|[。！？]")


class Line(NamedTuple):
    text: str
    size: float
    """0 for what was typed onto the page."""
    top: float
    """Of the baseline, from the top of the page."""
    bottom: float
    """The same at its end, which is lower if a hyphenated word carries it on."""
    left: float
    right: float
    page_width: float
    page_height: float
    is_slanted: bool = False

    @property
    def access(self) -> float:
        return self.right / self.page_width


Page = list[Line]


def page_texts(pages: Sequence[Page]) -> list[str]:
    body = body_size(pages)
    sizes = sorted({round(x.size) for page in pages for x in page if _is_heading(x, body)})[::-1]
    step = usual_step(pages)
    blocks = [list(_blocks(page, body, step)) for page in pages]
    for before, after in pairwise(blocks):
        _finish_sentence(before, after, body)
    return [
        markup.blocks(
            markup.heading(block.text, sizes.index(round(block.size)) + 1)
            if _is_heading(block, body) and round(block.size) in sizes
            else markup.paragraph(block.text)
            for block in page
        )
        for page in blocks
    ]


def usual_step(pages: Sequence[Page]) -> int:
    """From one line to the next."""
    steps = Counter(round(b.top - a.bottom) for page in pages for a, b in pairwise(page))
    return max((step for step in steps if step > 0), key=steps.__getitem__, default=0)


def body_size(pages: Sequence[Page]) -> float:
    lengths = Counter[float]()
    for line in (line for page in pages for line in page):
        lengths[line.size] += len(line.text) if line.size else 0
    return max(lengths, key=lengths.__getitem__, default=0)


def _is_heading(line: Line, body: float) -> bool:
    return (
        line.size >= HEADING_SIZE * body > 0
        and not line.is_slanted
        and len(line.text) <= _MAX_HEADING_LENGTH
        and not line.text.endswith((".", ",", "。", "，"))
        and any(map(str.isalpha, line.text))
    )


def _blocks(page: Page, body: float, step: float) -> Iterator[Line]:
    """Each as one long line."""
    widest = max((line.access for line in page), default=0)
    block = None
    for line in page:
        if block is None:
            block = line
            continue
        is_large = max(line.size, block.size) >= HEADING_SIZE * body
        gap = 1.5 * line.size if is_large else _PARAGRAPH_GAP * max(step, line.size)
        if not -1 < line.top - block.bottom <= gap or (
            is_large and abs(line.size - block.size) > 1
        ):
            yield block
            block = line
            continue
        is_long = len(block.text.rpartition("\n")[2]) >= _SHORTEST_WRAPPED
        runs_on = block.access > widest - _FULL_LINE or line.text[0].islower()
        is_wrapped = is_large or (is_long and runs_on)
        joined = _joined(block.text, line.text)
        if not is_wrapped or _OPENS_ITEM.match(line.text):
            joined = f"{block.text}\n{line.text}"
        block = line._replace(text=joined, size=block.size)
    if block:
        yield block


def _finish_sentence(before: Page, after: Page, body: float) -> None:
    """One that runs over the end of a page is kept whole, on the page where it starts."""
    if not before or not after or _is_heading(before[-1], body) or _is_heading(after[0], body):
        return
    start, rest = before[-1].text, after[0].text
    runs_on = ((start[-1].isalpha() or start[-1] == ",") and rest[0].islower()) or (
        re.match(f"[{HAN}，、]", start[-1]) and before[-1].access > 0.8 and _WIDE.match(rest)
    )
    is_prose = len(start.rpartition("\n")[2]) >= _SHORTEST_WRAPPED
    if runs_on and is_prose and (end := _SENTENCE_END.search(rest.partition("\n")[0])):
        before[-1] = before[-1]._replace(text=_joined(start, rest[: end.end()].rstrip()))
        after[:1] = [after[0]._replace(text=rest[end.end() :])] if rest[end.end() :] else []


def _joined(start: str, rest: str) -> str:
    is_one_word = re.search(r"\w-$", start) or (_WIDE.match(start[-1]) and _WIDE.match(rest))
    return start + rest if is_one_word else f"{start} {rest}"
