"""A sheet's rows as paragraphs of `column: value`, so that each can be read on its own."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise, zip_longest

from core.text.tables import SECTION
from indexers.parsers import markup
from indexers.parsers.sheet_tables import (
    ROWS_SAMPLED,
    Formatted,
    Row,
    heads,
    is_bold,
    kind,
    tables,
    values,
)

_MOST_HEADER_ROWS = 4
_MOST_DETAILS = 10  # such as an invoice's number and date, above its items
_SAYS_MORE = re.compile(r"\d|.{30}")
_SEPARATOR, _UNBROKEN = re.compile("([:;]) "), "\\1\xa0"


def paragraphs(sheet: Sequence[Row]) -> Iterator[str]:
    tidied = [[c if isinstance(c, Formatted) else markup.one_line(c) for c in row] for row in sheet]
    for number, (table, following) in enumerate(pairwise([*tables(tidied), []])):
        leads_in = not number and len(table) < _MOST_DETAILS and any(len(r) > 2 for r in following)
        yield from map(markup.paragraph, _lines(table, leads_in))


def _lines(table: list[Row], leads_in: bool) -> Iterator[str]:
    if _has_labels_down_the_side(table, leads_in):
        yield from _turned(table)
        return
    above, header, rows = _parts(table)
    yield from map(_loose, above)
    if end := _end_of_form(header, rows):
        yield from (_record([*zip_longest(header, row)]) for row in rows[:end])
        yield _unused(header, rows[:end])
        header, rows = [], rows[end:]
    titles, section = _titles(header, rows), ""
    yield _unused(header, [row for n, row in enumerate(rows) if n not in titles])
    for number, row in enumerate(rows):
        if number not in titles:
            cells = [*zip_longest(header, row), (SECTION, section)]
            yield _record(cells) if row != header else ""
        elif number + 1 in titles or number + 1 == len(rows):  # a note
            yield _loose(row)
        else:
            section = _loose(row).rstrip(":")


def _record(cells: Sequence[tuple[str | None, str]]) -> str:
    """Words that are merged across stand again only under another name."""
    kept = (
        _labelled(name, cell)
        for (before, _), (name, cell) in pairwise([(None, ""), *cells])
        if cell
        and not (isinstance(cell, Formatted) and cell.is_copy and name in (before, None, ""))
    )
    return "; ".join(kept)


def _labelled(name: str | None, cell: str) -> str:
    """A no-break space keeps a cell's own "; Note: " from reading as the next column."""
    cell = cell.replace("; ", ";\xa0") if ": " in cell else cell
    if not name:
        return cell.replace(": ", ":\xa0")
    return f"{_SEPARATOR.sub(_UNBROKEN, name.rstrip(':'))}: {cell}"


def _loose(row: Row) -> str:
    return " ".join(dict.fromkeys(filter(None, row)))


def _unused(header: Row, rows: Sequence[Row]) -> str:
    """What stands in the header over nothing, unless it is only the name of an empty column."""
    names = [name for n, name in enumerate(header) if not any(any(r[n : n + 1]) for r in rows)]
    is_most = 2 * len(values(names)) > len(values(header))
    return _loose([name for name in names if is_most or _SAYS_MORE.search(name)])


def _end_of_form(header: Row, rows: Sequence[Row]) -> int:
    """Labels such as `Order no.:` stand over one row of values, and not over all that follows."""
    if not header or not header[0].endswith(":"):
        return 0
    unnamed = [any(c and not name for name, c in zip_longest(header, row)) for row in rows]
    return int(sum(unnamed) > len(rows) / 2 or unnamed[1:].count(True) > 2)


def _titles(header: Row, rows: Sequence[Row]) -> set[int]:
    """The rows that hold only words that are merged across, or bold, or that open each group."""
    if len(values(header)) < 2:
        return set()
    lone = {n: row for n, row in enumerate(rows) if len(values(row)) == 1 and row[0]}
    lone = {n: row for n, row in lone.items() if kind(row[0]) in ("word", "year")}
    merged = {n for n, row in lone.items() if len(row) >= len(header) and all(row)}
    alone = {n for n, row in lone.items() if len(row) == 1}
    opens_groups = 0 in alone and 1 < len(alone) <= len(rows) / 2 and len(rows) - 1 not in alone
    return merged | {n for n in alone if opens_groups or is_bold(rows[n])}


def _has_labels_down_the_side(table: list[Row], leads_in: bool) -> bool:
    """They are bold or end in a colon, have values of all kinds, or lead in to a wider table."""
    rows = [row for row in table[:ROWS_SAMPLED] if len(values(row)) > 1]
    if len(rows) < 2 or not all(row[0] and kind(row[0]) == "word" for row in rows):
        return False
    if is_bold(rows[0]):
        return False
    if all(is_bold(row[:1]) or row[0].endswith(":") for row in rows):
        return not heads(rows[0], rows[1]) or _is_mixed(rows)
    is_details = leads_in and not all(heads(rows[0], row) for row in rows[1:])
    return all(len(values(row)) == 2 for row in rows) and (is_details or _is_mixed(rows))


def _is_mixed(rows: Sequence[Row]) -> bool:
    """A column of figures has some words too, but they are few or say the same, as "n/a" does."""
    cells = [row[-1] for row in rows[1:]]
    words = {cell.lower() for cell in cells if kind(cell) == "word"}
    kinds = {kind(cell).replace("year", "number") for cell in cells}
    is_mixed = len(kinds) > 2 or (len(kinds) > 1 and len(words) >= max(2, 0.4 * len(cells)))
    return is_mixed and len({row[0] for row in rows}) == len(rows)


def _turned(table: list[Row]) -> Iterator[str]:
    """One column of values gives a line for each label, and several a record for each column."""
    if all(len(values(row)) < 3 for row in table) or any(
        cell.endswith(":") for row in table for cell in row[1:]
    ):
        for row in table:
            cells = [cell for before, cell in pairwise(["", *row]) if cell not in ("", before)]
            for label, value in zip_longest(cells[::2], cells[1::2]):
                yield _labelled(label, value) if value else label
        return
    yield from (_loose(row) for row in table if len(row) == 1)
    labels, *columns = zip_longest(*(row for row in table if len(row) > 1), fillvalue="")
    yield from (_record([*zip(labels, column, strict=True)]) for column in columns)


def _parts(table: list[Row]) -> tuple[Sequence[Row], Row, Sequence[Row]]:
    """The title lines, the header, and the data."""
    sample = table[:ROWS_SAMPLED]
    widths = Counter(len(row) for row in sample if len(values(row)) > 1)
    width = max(widths, key=lambda each: (widths[each], each), default=1)
    start = next(
        (n for n, row in enumerate(sample) if width == 1 or _may_head(row, width, sample[n + 1 :])),
        0,
    )
    header, rows = table[start], table[start + 1 :]
    if width == 1 and any(": " in row[0] for row in rows[:ROWS_SAMPLED]) and len(rows) < 5:
        return table, [], []  # loose notes
    if not rows or (_is_data(header, rows[0]) and not (is_bold(header) and not is_bold(rows[0]))):
        return table[:start], [], table[start:]
    names = [header]
    while len(rows) > 1 and len(names) < _MOST_HEADER_ROWS and _groups(names[-1], rows[0], rows[1]):
        names, rows = [*names, rows[0]], rows[1:]
    columns = zip_longest(*(_filled(row, names[-1]) for row in names[:-1]), names[-1], fillvalue="")
    return table[:start], header if len(names) == 1 else [*map(_loose, columns)], rows


def _may_head(row: Row, width: int, below: Sequence[Row]) -> bool:
    if len(below) > 1 and len(row) > 1 and len({*row}) > 1 and _groups(row, *below[:2]):
        return True
    if len(values(row)) < 2:
        return width == len(row) == 2 and not row[0]  # one column, beside row labels
    if len(row) == 2 and row[0].endswith(":") and not row[1].endswith(":"):  # "Exported by:"
        return False
    is_full = len(row) >= width and sum(map(bool, row[1:width])) >= width - 1
    following = pairwise(each for each in below[:10] if len(values(each)) > 1)
    return is_full or not any(heads(a, b) and len(a) >= width for a, b in following)


def _groups(row: Row, below: Row, further: Row) -> bool:
    """Its cells are merged over the names of their columns, or were before it was saved as text."""
    if len(values(below)) < 2 or any(kind(cell) == "number" for cell in below):
        return False
    if any(left and left == right for left, right in pairwise(row)):
        return below[0] in ("", row[0]) or row[0] in ("", *row[1:2])
    has_gaps = any(name and not group for group, name in zip_longest(row[1:], below[1:]))
    is_named = not below[0] or (not row[0] and heads(below, further))
    return has_gaps and is_named and any(row[1 : len(below) - 1])


def _filled(row: Row, below: Row) -> Row:
    """Each group's name reaches to the next one's, unless its cells say how far it does."""
    if any(left and left == right for left, right in pairwise(row)):
        return row
    padded = [*row, *[""] * (len(below) - len(row))]
    reach = padded[1:2]
    for cell in padded[2:]:
        reach.append(cell or reach[-1])
    return [row[0], *(a if b else c for a, b, c in zip_longest(reach, below[1:], padded[1:]))]


def _is_data(row: Row, below: Row) -> bool:
    """Its figures are of the same kinds as those under them, and don't just count the columns."""
    figures = [(c, u) for c, u in zip(row, below, strict=False) if kind(c) != "word"]
    numbers = [int(cell) for cell, _ in figures if cell.isdecimal() and len(cell) < 5]
    counts = len(numbers) > 1 and all(b == a + 1 or 1900 < a < b for a, b in pairwise(numbers))
    alike = [kind(cell) == kind(under) for cell, under in figures]
    return not counts and bool(alike) and all(alike) and not heads(row, below)
