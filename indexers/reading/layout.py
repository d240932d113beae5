"""From lines on pages to headings and paragraphs, without running headers and footers."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from itertools import pairwise, takewhile
from typing import NamedTuple

from core.text.terms import HAN
from indexers.reading import markup

_MARGIN = 0.15  # of the page's height
_MARGIN_LINES = 4
_HEADING_SIZE = 1.15  # times the body's
_MAX_HEADING_LENGTH = 120
_PARAGRAPH_GAP = 1.25  # times the usual step from line to line
_FULL_LINE = 0.1  # it ends within this share of the page's width of the longest
_NUMBER = re.compile(r"\d{1,6}")
_ROMAN_AT_AN_END = re.compile(r"^[ivxl]+ | [ivxl]+$")
_SHORTEST_WRAPPED = 30
_PAGE_NUMBER = re.compile(r"[-–—\s]*(\d+|[ivxlc]+)[-–—\s]*")
_OPENS_ITEM = re.compile(r"[•◦▪●*–-]\s|\(?\d{1,3}[.)]\s")
_WIDE = re.compile(f"[{HAN}，。、；：（）]")
_SENTENCE_END = re.compile(r"[.!?](\s+|$)|[。！？]")


class Line(NamedTuple):
    text: str
    size: float
    top: float
    """Of the baseline, from the top of the page."""
    bottom: float
    """The same at its end, which is lower if a hyphenated word carries it on."""
    reach: float
    """Where it ends, as a share of the page's width."""
    page_height: float


Page = list[Line]


def without_running_lines(pages: Sequence[Page]) -> list[Page]:
    """Those are outermost in a margin, and stand there on nearby pages too."""
    edges = [_edges(page) for page in pages]
    seen = defaultdict(set)
    for number, (above, below) in enumerate(edges, start=1):
        for line in above + below:
            for form in _forms(line, number):
                seen[form].add(number)
    needed, body = 2 if len(pages) < 5 else 3, _body_size(pages)

    def runs(number: int, line: Line) -> bool:
        nearby = range(number - 4, number + 5)
        forms = _forms(line, number)
        # "Chapter 3" and "Invoice 3" on page 3 are headings, however well they count the pages.
        forms = forms[:1] if line.size >= _HEADING_SIZE * body else forms
        return any(sum(n in seen[form] for n in nearby) >= needed for form in forms)

    kept = []
    for number, (page, (above, below)) in enumerate(zip(pages, edges, strict=True), start=1):
        running = {x for edge in (above, below) for x in takewhile(partial(runs, number), edge)}
        kept.append([line for line in page if line not in running])
    # Where nothing would be left, the pages are just alike.
    return kept if any(kept) else list(pages)


def page_texts(pages: Sequence[Page]) -> list[str]:
    body = _body_size(pages)
    sizes = sorted({round(x.size) for page in pages for x in page if _is_heading(x, body)})[::-1]
    steps = Counter(round(b.top - a.bottom) for page in pages for a, b in pairwise(page))
    step = max((n for n in steps if n > 0), key=steps.__getitem__, default=0)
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


def _edges(page: Page) -> tuple[Page, Page]:
    """The lines in the top and in the bottom margin, outermost first."""
    downwards = sorted(page, key=lambda line: line.top)
    above = [line for line in downwards if line.top < _MARGIN * line.page_height]
    below = [line for line in downwards[::-1] if line.top > (1 - _MARGIN) * line.page_height]
    return above[:_MARGIN_LINES], below[:_MARGIN_LINES]


def _forms(line: Line, page: int) -> list[Hashable]:
    """What would be the same on other pages: the text, or all of it but a page number."""
    place = round(min(line.top, line.page_height - line.top) / 4)
    if _PAGE_NUMBER.fullmatch(line.text):
        return [place]
    counting = (
        (place, line.text[: found.start()], line.text[found.end() :], int(found[0]) - page)
        for found in _NUMBER.finditer(line.text)
        if int(found[0]) <= page and not line.text.endswith(".")
    )
    return [(place, _ROMAN_AT_AN_END.sub("", line.text)), *counting]


def _body_size(pages: Sequence[Page]) -> float:
    lengths = Counter[float]()
    for line in (line for page in pages for line in page):
        lengths[line.size] += len(line.text)
    return max(lengths, key=lengths.__getitem__, default=0)


def _is_heading(line: Line, body: float) -> bool:
    return (
        line.size >= _HEADING_SIZE * body
        and len(line.text) <= _MAX_HEADING_LENGTH
        and not line.text.endswith((".", ",", "。", "，"))
        and any(map(str.isalpha, line.text))
    )


def _blocks(page: Page, body: float, step: float) -> Iterator[Line]:
    """Each as one long line."""
    widest = max((line.reach for line in page), default=0)
    block = None
    for line in page:
        if block is None:
            block = line
            continue
        is_large = max(line.size, block.size) >= _HEADING_SIZE * body
        gap = 1.5 * line.size if is_large else _PARAGRAPH_GAP * max(step, line.size)
        if not -1 < line.top - block.bottom <= gap or (
            is_large and abs(line.size - block.size) > 1
        ):
            yield block
            block = line
            continue
        is_long = len(block.text.rpartition("\n")[2]) >= _SHORTEST_WRAPPED
        runs_on = block.reach > widest - _FULL_LINE or line.text[0].islower()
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
        re.match(f"[{HAN}，、]", start[-1]) and before[-1].reach > 0.8 and _WIDE.match(rest)
    )
    if runs_on and (end := _SENTENCE_END.search(rest)):
        before[-1] = before[-1]._replace(text=_joined(start, rest[: end.end()].rstrip()))
        after[:1] = [after[0]._replace(text=rest[end.end() :])] if rest[end.end() :] else []


def _joined(start: str, rest: str) -> str:
    return start + rest if _WIDE.match(start[-1]) and _WIDE.match(rest) else f"{start} {rest}"
