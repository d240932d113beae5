"""A sheet's rows as paragraphs of `column: value`, so that each can be read on its own."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise, zip_longest

from indexers.parsers import markup

Row = Sequence[str]

_ROWS_SAMPLED = 50
_SEPARATOR, _UNBROKEN = re.compile("([:;]) "), "\\1\xa0"
_KINDS = {
    "year": re.compile(r"(19|20)\d\d"),
    "date": re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}([ T].*)?"),
    "number": re.compile(r"[-+(]?[$€£¥]?\d[\d.,' ]*[%€)]?"),
    "address": re.compile(r"\S+@\S+"),
}


def paragraphs(sheet: Sequence[Row]) -> Iterator[str]:
    for table in _tables([[markup.one_line(cell) for cell in row] for row in sheet]):
        above, header, rows = _parts(table)
        for row in above:
            yield markup.paragraph(" ".join(dict.fromkeys(filter(None, row))))
        for row in rows:
            cells = ((name, cell) for name, cell in zip_longest(header, row) if cell)
            if row != header:
                yield markup.paragraph("; ".join(_labelled(name, cell) for name, cell in cells))


def _labelled(name: str | None, cell: str) -> str:
    """A no-break space keeps a cell's own "; Note: " from reading as the next column."""
    cell = cell.replace("; ", ";\xa0") if ": " in cell else cell
    if not name:
        return cell.replace(": ", ":\xa0")
    return f"{_SEPARATOR.sub(_UNBROKEN, name.rstrip(':'))}: {cell}"


def _tables(sheet: list[list[str]]) -> Iterator[list[Row]]:
    """A new one starts where, after an empty row, words head a column of figures."""
    table: list[Row] = []
    gap = 0  # where the rows since the last empty one start
    for row, following in pairwise([*sheet, []]):
        if not any(row):
            gap = len(table)
            continue
        row = row[: _extent(row)]
        titles = table[gap : gap + 3]
        if gap > 1 and len(titles) < 3 and all(len(_values(title)) == 1 for title in titles):
            last = table[gap - 1]
            # Otherwise it is more likely a row with "unknown" in place of a figure.
            is_unlike = [*map(_kind, last)] != [*map(_kind, following[: len(row)])]
            is_repeat = row in table[:_ROWS_SAMPLED]
            is_new = (titles or is_unlike or row[0] == table[0][0]) and not is_repeat
            if is_new and _heads(row, following) and _is_figures(last):
                yield table[:gap]
                table, gap = table[gap:], 0
        table.append(row)
    if table:
        yield table


def _parts(table: list[Row]) -> tuple[Sequence[Row], Row, Sequence[Row]]:
    """The title lines, the header, and the data."""
    sample = table[:_ROWS_SAMPLED]
    widths = Counter(len(row) for row in sample if len(_values(row)) > 1)
    width = max(widths, key=lambda each: (widths[each], each), default=1)
    start = next(
        (n for n, row in enumerate(sample) if width == 1 or _may_head(row, width, sample[n + 1 :])),
        0,
    )
    header, rows = table[start], table[start + 1 :]
    if not rows or _is_data(header, rows[0]):
        return table[:start], [], table[start:]
    if len(rows) > 1 and _groups(header, rows[0]):
        pairs = zip_longest(header, rows[0], fillvalue="")
        header, rows = [" ".join(dict.fromkeys(pair)).strip() for pair in pairs], rows[1:]
    return table[:start], header, rows


def _may_head(row: Row, width: int, below: Sequence[Row]) -> bool:
    if len(_values(row)) < 2:
        return width == len(row) == 2 and not row[0]  # one column, beside row labels
    if len(row) == 2 and row[0].endswith(":") and not row[1].endswith(":"):  # "Exported by:"
        return False
    is_full = len(row) >= width and sum(map(bool, row[1:width])) >= width - 1
    return is_full or not any(_heads(a, b) and len(a) >= width for a, b in pairwise(below[:10]))


def _groups(row: Row, below: Row) -> bool:
    """Its cells were merged over the names of their columns."""
    is_merged = any(left and left == right for left, right in pairwise(row))
    is_header = below[0] in ("", row[0]) or row[0] in ("", *row[1:2])
    return is_merged and is_header and all(_kind(cell) != "number" for cell in below)


def _heads(row: Row, below: Row) -> bool:
    """It is all words or years, and one of them stands over a figure."""
    kinds = [(_kind(cell), _kind(under)) for cell, under in zip(row, below, strict=False) if cell]
    return (
        len(_values(row)) > 1
        and all(kind in ("word", "year") for kind, _ in kinds)
        and any(under not in (kind, "word") for kind, under in kinds)
    )


def _is_data(row: Row, below: Row) -> bool:
    """Its figures are of the same kinds as those under them, and don't just count the columns."""
    figures = [(c, u) for c, u in zip(row, below, strict=False) if _kind(c) != "word"]
    numbers = [int(cell) for cell, _ in figures if cell.isdecimal() and len(cell) < 5]
    counts = len(numbers) > 1 and all(b == a + 1 or 1900 < a < b for a, b in pairwise(numbers))
    alike = [_kind(cell) == _kind(under) for cell, under in figures]
    return not counts and bool(alike) and all(alike) and not _heads(row, below)


def _is_figures(row: Row) -> bool:
    return len(_values(row)) > 1 and any(_kind(cell) != "word" for cell in row)


def _kind(cell: str) -> str:
    return next((kind for kind, form in _KINDS.items() if form.fullmatch(cell)), "word")


def _values(row: Row) -> set[str]:
    return set(filter(None, row))


def _extent(row: Row) -> int:
    return max(place for place, cell in enumerate(row, start=1) if cell)
