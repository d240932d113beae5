"""The steps from placed words to each page's Markdown."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from indexers.parsers import markup, tables
from indexers.parsers.pages import bidi, forms
from indexers.parsers.pages.aligned_tables import lines_and_tables, overlapped
from indexers.parsers.pages.columns import regions
from indexers.parsers.pages.hyphens import Spelling
from indexers.parsers.pages.paragraphs import (
    Block,
    finish_sentence,
    is_heading,
    paragraphs,
    usual_step,
)
from indexers.parsers.pages.records import Line, Page, Row, Span, Table
from indexers.parsers.pages.ruled_tables import tables_and_rest
from indexers.parsers.pages.running_lines import parted
from indexers.parsers.pages.spans import lines_of, rows_of, spans_of

_FULL_LINE = 0.85  # of its column's width
_LOW_ON_PAGE = 0.7


class Draft(NamedTuple):
    """What can be made of one page without the others. It is far smaller than its words."""

    rows: list[Row]
    tables: list[Table]
    height: float


def page_texts(drafts: Sequence[Draft]) -> list[str]:
    body = _body_size(drafts)
    parts = parted([draft.rows for draft in drafts], [draft.height for draft in drafts], body)
    read = [[*_in_order(p.body, draft.tables)] for p, draft in zip(parts, drafts, strict=True)]
    for draft, (before, after) in zip(drafts, pairwise(read), strict=False):
        _carry_header(before, after, draft.height)
    read = [[*_settled(page)] for page in read]
    step = usual_step(read)
    read = [[*paragraphs(page, body, step)] for page in read]
    for before, after in pairwise(read):
        finish_sentence(before, after, body)
    for part, page in zip(parts, read, strict=True):
        # A heading that opens the page stays first, since it may be the document's title.
        start = sum(isinstance(block, Line) and is_heading(block, body) for block in page[:1])
        page[start:start] = paragraphs(_lines(part.header), body, step)
        page += _lines(part.footer)
    return [*_written(read, body)]


def draft_of(page: Page) -> Draft:
    slanted = [word for word in page.words if word.kind == "slanted"]
    words = forms.on_text_lines([word for word in page.words if word.kind != "slanted"])
    ruled, words = tables_and_rest(words, page)
    rows = rows_of(forms.with_labels(spans_of(words)))
    return Draft([*rows, *([word] for word in slanted)], ruled, page.height)


def _body_size(drafts: Sequence[Draft]) -> float:
    lengths = Counter[float]()
    for span in (span for draft in drafts for row in draft.rows for span in row):
        lengths[span.size] += len(span.text)
    for table in (table for draft in drafts for table in draft.tables):
        lengths[table.size] += sum(len(cell.text) for cell in table.cells)
    return max(lengths, key=lengths.__getitem__, default=0)


def _in_order(rows: list[Row], ruled: list[Table]) -> Iterator[Block]:
    spans = [span for row in rows for span in row if span.kind != "slanted"]
    for region in regions([*spans, *ruled]):
        left, right = min(item.left for item in region), max(item.right for item in region)
        downwards = sorted(region, key=lambda item: item.top)
        for _, run in groupby(downwards, type):
            items = list(run)
            yield from (item for item in items if isinstance(item, Table))
            for block in lines_and_tables(rows_of(i for i in items if isinstance(i, Span))):
                is_full = isinstance(block, Line) and block.right - left > _FULL_LINE * (
                    right - left
                )
                yield block._replace(is_full=True) if isinstance(block, Line) and is_full else block
    yield from _lines([row for row in rows if row[0].kind == "slanted"])


def _lines(rows: list[Row]) -> list[Line]:
    return [line for row in rows for line in lines_of(row)]


def _carry_header(before: list[Block], after: list[Block], height: float) -> None:
    """A table that runs on without its header gets it again."""
    last, first = before[-1] if before else None, after[0] if after else None
    if not isinstance(last, Table) or not isinstance(first, Table) or last.otherwise:
        return
    places = [overlapped(last.columns, left + 1, right - 1) for left, right in first.columns]
    if len(first.columns) == len(last.columns):  # facing pages have other margins
        places = [[number] for number in range(len(places))]
    if any(len(each) != 1 for each in places) or len({each[0] for each in places}) < len(places):
        return
    head = tables.header_rows(last.cells)
    names = [cell for cell in last.cells if cell.row in head]
    opening = [cell for cell in first.cells if not cell.row and cell.text]
    is_data = any(tables.is_figure(cell.text) for cell in opening) or (
        last.bottom > _LOW_ON_PAGE * height
        and not all(cell.is_bold for cell in opening)
        and not any(cell.text in {name.text for name in names} for cell in opening)
        and not any(tables.is_figure(cell.text) for cell in first.cells if cell.row == 1)
    )
    if is_data:
        moved = [c._replace(row=c.row + head.stop, column=places[c.column][0]) for c in first.cells]
        after[0] = first._replace(cells=names + moved, columns=last.columns, otherwise=None)


def _settled(page: list[Block]) -> Iterator[Block]:
    for block in page:
        yield from block.otherwise if isinstance(block, Table) and block.otherwise else [block]


def _written(pages: list[list[Block]], body: float) -> Iterator[str]:
    lines = [block for page in pages for block in page if isinstance(block, Line)]
    sizes = sorted({round(line.size) for line in lines if is_heading(line, body)}, reverse=True)
    spelling = Spelling(line.text for line in lines)

    def markdown(block: Block) -> str:
        if isinstance(block, Table):
            cells = [cell._replace(text=spelling.mended(cell.text)) for cell in block.cells]
            if bidi.is_right_to_left("".join(cell.text for cell in cells)):
                end = len(block.columns)
                cells = [cell._replace(column=end - cell.columns.stop) for cell in cells]
            return tables.markdown(cells)
        if is_heading(block, body):
            return markup.heading(spelling.mended(block.text), sizes.index(round(block.size)) + 1)
        return markup.paragraph(spelling.mended(block.text))

    return (markup.blocks(map(markdown, page)) for page in pages)
