"""From lines to headings and paragraphs."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from core.text.outline import without_links
from core.text.terms import HAN
from indexers.parsers.pages.records import Line, Table
from indexers.parsers.pages.spans import BULLET, OPENS_ITEM, run_on

Block = Line | Table

HEADING_SIZE = 1.15  # times the body's
_MAX_HEADING_LENGTH = 120
_PARAGRAPH_GAP = 1.25  # times the usual step from line to line
_SHORTEST_WRAPPED = 30
_SENTENCE_END = re.compile(r"[.!?](\s+|$)|[。！？]")


def usual_step(pages: Sequence[Sequence[Block]]) -> int:
    """From one line to the next."""
    steps = Counter(
        round(b.baseline - a.baseline)
        for page in pages
        for a, b in pairwise(page)
        if isinstance(a, Line) and isinstance(b, Line)
    )
    return max((step for step in steps if step > 0), key=steps.__getitem__, default=0)


def is_heading(line: Line, body: float) -> bool:
    return (
        line.size >= HEADING_SIZE * body > 0
        and not line.stands_alone
        and len(without_links(line.text)) <= _MAX_HEADING_LENGTH
        and not line.text.endswith((".", ",", "。", "，"))
        and not re.match(BULLET, line.text)
        and any(map(str.isalpha, line.text))
    )


def paragraphs(page: Sequence[Block], body: float, step: float) -> Iterator[Block]:
    """Each as one long line."""
    block: Block | None = None
    for line in page:
        if isinstance(block, Line) and isinstance(line, Line):
            joined = _joined(block, line, body, step)
            if joined:
                block = line._replace(text=joined, size=block.size)
                continue
        if block:
            yield block
        block = line
    if block:
        yield block


def _joined(block: Line, line: Line, body: float, step: float) -> str | None:
    is_large = max(line.size, block.size) >= HEADING_SIZE * body
    if is_large and (abs(line.size - block.size) > 1 or OPENS_ITEM.match(line.text)):
        return None
    drop = line.baseline - block.baseline
    if drop < -line.size and _breaks_off(block, line):  # at the top of the next column
        return run_on(block.text, line.text)
    if not -1 < drop <= (1.5 * line.size if is_large else _PARAGRAPH_GAP * max(step, line.size)):
        return None
    is_long = len(block.text.rpartition("\n")[2]) >= _SHORTEST_WRAPPED
    is_wrapped = is_large or (is_long and (block.is_full or line.text[0].islower()))
    is_wrapped |= block.text.endswith("-") and line.text[0].islower()
    if not is_wrapped or block.stands_alone or line.stands_alone or OPENS_ITEM.match(line.text):
        return f"{block.text}\n{line.text}"
    return run_on(block.text, line.text)


def finish_sentence(before: list[Block], after: list[Block], body: float) -> None:
    """One that runs over the end of a page is kept whole, on the page where it starts."""
    last, first = before[-1] if before else None, after[0] if after else None
    if not isinstance(last, Line) or not isinstance(first, Line):
        return
    if is_heading(last, body) or is_heading(first, body) or not _breaks_off(last, first):
        return
    if end := _SENTENCE_END.search(first.text.partition("\n")[0]):
        before[-1] = last._replace(text=run_on(last.text, first.text[: end.end()].rstrip()))
        rest = first.text[end.end() :]
        after[:1] = [first._replace(text=rest)] if rest else []


def _breaks_off(line: Line, following: Line) -> bool:
    start, rest = line.text, following.text
    runs_on = ((start[-1].isalpha() or start[-1] in ",-") and rest[0].islower()) or (
        line.is_full and re.fullmatch(f"[{HAN}，、]{{2}}", start[-1] + rest[0])
    )
    is_prose = len(start.rpartition("\n")[2]) >= _SHORTEST_WRAPPED and not line.stands_alone
    return bool(runs_on) and is_prose
