"""Tables with no grid, whose cells only line up."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import pairwise

from indexers.parsers.pages.records import Line, Row, Span, Table
from indexers.parsers.pages.spans import lines_of, run_on, with_marks_joined
from indexers.parsers.tables import Cell, is_figure

Columns = list[tuple[float, float]]
Record = dict[int, list[Span]]
"""A table's row: the lines of each cell, by its first column."""

_LONGEST_STEP = 3.2  # type sizes, from row to row
_MOST_LONE_ROWS = 4
_ROW_STEP = 1.15  # times the step from line to line within a cell


def lines_and_tables(rows: Sequence[Row]) -> Iterator[Line | Table]:
    rows, start = [with_marks_joined(row) for row in rows], 0
    while start < len(rows):
        if _is_cells(rows[start]):
            stop = _end(rows, start)
            yield _table(rows[start:stop])
            start = stop
        else:
            yield from lines_of(rows[start])
            start += 1


def overlapped(columns: Columns, left: float, right: float) -> list[int]:
    return [n for n, (start, end) in enumerate(columns) if left < end and start < right]


def unwrapped(lines: Sequence[Record]) -> list[Record]:
    """Joins the lines over which a row's cells wrap: by their spacing, or else by their words."""
    fullest, groups = max(map(len, lines)), _closely_set(lines)
    rows: list[Record] = []
    for group in groups:
        if len(groups) > 1 and _is_one_row(group, fullest):
            rows.append(reduce(_merged, group))
            continue
        rows.append(group[0])
        for line in group[1:]:
            rows[-1:] = (
                [_merged(rows[-1], line)] if _wraps(rows[-1], line, fullest) else [rows[-1], line]
            )
    return rows


def _closely_set(lines: Sequence[Record]) -> list[list[Record]]:
    columns = {column for line in lines for column in line}
    steps = (pairwise(line[n][0].baseline for line in lines if n in line) for n in columns)
    leading = min((b - a for own in steps for a, b in own), default=0)
    groups = [[lines[0]]]
    for above, line in pairwise(lines):
        if _baseline(line) - _baseline(above) > _ROW_STEP * leading:
            groups.append([])
        groups[-1].append(line)
    return groups


def _is_one_row(lines: list[Record], fullest: int) -> bool:
    counts = Counter(column for line in lines for column in line)
    figures = [own for line in lines if (own := _figures(line))]
    if min(map(len, lines)) == fullest or len(figures) > 1:
        return False
    if figures:
        return all(counts[column] == 1 for column in figures[0])
    return 1 in counts.values() and (len(lines) < 3 or counts[min(counts)] < len(lines))


def _wraps(row: Record, line: Record, fullest: int) -> bool:
    first, figures = min(line), _figures(line)
    if any(n in line for n in _figures(row)) or any(n in row for n in figures):
        return False
    if first > min(row):
        may_go_on = len(line) == 1 or any(spans[0].text[0].islower() for spans in line.values())
        return may_go_on and not figures and line.keys() <= row.keys()
    is_rest = first in row and line[first][0].text[0].islower() and row[first][0].text[0].isupper()
    return is_rest and min(len(row), len(line)) < fullest


def _figures(line: Record) -> list[int]:
    return [column for column, spans in line.items() if is_figure(spans[-1].text)]


def _merged(row: Record, line: Record) -> Record:
    return {n: row.get(n, []) + line.get(n, []) for n in row.keys() | line.keys()}


def cell_of(lines: Sequence[Span], row: int, column: int, height: int = 1, width: int = 1) -> Cell:
    text = reduce(run_on, (span.text for span in lines), "")
    return Cell(text, row, column, height, width, bool(lines) and all(s.is_bold for s in lines))


def _is_cells(row: Row) -> bool:
    return len(row) > 1 and all(span.kind != "labelled" for span in row)


def _end(rows: Sequence[Row], start: int) -> int:
    """Where the table that starts there ends."""
    stop = start + 1
    for number in range(stop, len(rows)):
        row, above, held = rows[number], rows[number - 1], rows[start:stop]
        size = min(row[0].size, above[0].size)
        step, columns = row[0].baseline - above[0].baseline, _columns([*held[:3], *held[3:][-5:]])
        bridges = sum(len(overlapped(columns, span.left, span.right)) > 1 for span in row)
        if step > _LONGEST_STEP * size or number - stop >= _MOST_LONE_ROWS:
            break
        if _is_cells(row):
            lone = [each[0] for each in rows[stop:number]]
            has_title = any(span.is_bold or span.left < columns[0][1] for span in lone)
            if (len(held) > 1 and bridges > 1) or _heads_another(row, held, has_title, step):
                break
            stop = number + 1
        elif row[0].size > 1.1 * max(span.size for span in held[-1]) or (
            bridges and not _is_note(rows[number + 1 : number + 3], columns)
        ):
            break
        elif number == stop and step < 1.45 * size and _may_wrap(row[0], columns):
            stop += 1
    return stop


def _is_note(following: Sequence[Row], columns: Columns) -> bool:
    """A line that runs across the columns is part of the table if the figures go on under it."""
    row = next((row for row in following if _is_cells(row)), [])
    fits = all(len(overlapped(columns, span.left, span.right)) == 1 for span in row)
    return fits and len(row) > 2 and any(is_figure(span.text) for span in row)


def _may_wrap(span: Span, columns: Columns) -> bool:
    within = overlapped(columns, span.left, span.right)
    return bool(within) and (within[0] > 0 or span.text[0].islower())


def _heads_another(row: Row, held: Sequence[Row], has_title: bool, step: float) -> bool:
    """A row of words, set off from rows of figures, or from rows with other columns."""
    usual = held[-1][0].baseline - held[-2][0].baseline if len(held) > 1 else step
    if any(is_figure(span.text) for span in row) or not (has_title or step > 1.4 * usual):
        return False
    has_figures = any(is_figure(span.text) for span in held[-1])
    return has_figures or len(row) > max(map(len, held)) or (has_title and len(held) == 1)


def _columns(rows: Sequence[Row]) -> Columns:
    """The fullest rows settle them, so that a cell that spans two doesn't make them one."""
    columns: Columns = []
    fullest = sorted((row for row in rows if len(row) > 1), key=len, reverse=True)
    for span in (span for row in fullest for span in row):
        within = overlapped(columns, span.left, span.right)
        if not within:
            columns = sorted([*columns, (span.left, span.right)])
        elif len(within) == 1:
            left, right = columns[within[0]]
            columns[within[0]] = min(left, span.left), max(right, span.right)
    return columns


def _with_names_over_figures(columns: Columns, rows: Sequence[Row]) -> Columns:
    """A name may be set to the left of its column, and the figures to the right."""
    named, used = (
        {n for row in part for s in row for n in overlapped(columns, s.left, s.right)}
        for part in (rows[:1], rows[1:])
    )
    joined: Columns = []
    for number, (left, right) in enumerate(columns):
        if number - 1 in named - used and number in used - named:
            left = joined.pop()[0]
        joined.append((left, right))
    return joined


def _table(rows: Sequence[Row]) -> Table:
    columns = _with_names_over_figures(_columns(rows), rows)
    lines: list[Record] = [{} for _ in rows]
    for line, row in zip(lines, rows, strict=True):
        for span in row:
            before = sum(left < span.left for left, _ in columns[1:])
            first, *_ = overlapped(columns, span.left, span.right) or [before]
            line.setdefault(first, []).append(span)
    records = unwrapped(lines)
    cells = [
        cell_of(spans, number, column, width=_width(spans, record, columns))
        for number, record in enumerate(records)
        for column, spans in sorted(record.items())
    ]
    cells = _with_groups(cells, records)
    otherwise = None if _is_table(cells, len(columns)) else [x for r in rows for x in lines_of(r)]
    top, bottom = rows[0][0].top, rows[-1][0].bottom
    return Table(
        cells, columns, columns[0][0], columns[-1][1], top, bottom, rows[0][0].size, otherwise
    )


def _width(spans: list[Span], record: Record, columns: Columns) -> int:
    first, *rest = overlapped(columns, spans[0].left, spans[0].right) or [0]
    is_section = (
        len(record) == 1 and not first and (rest or spans[0].is_bold or spans[0].text[-1] == ":")
    )
    if is_section:
        return len(columns)
    return 1 if any(n in record for n in rest) else 1 + len(rest)


def _with_groups(cells: list[Cell], records: list[Record]) -> list[Cell]:
    """A few names in the first row, over twice or thrice as many, share those out evenly."""
    if len(records) < 3 or any(is_figure(cell.text) for cell in cells if cell.row < 2):
        return cells
    groups = [cell for cell in cells if cell.row == 0 and cell.column]
    names = [column for column in sorted(records[1]) if column]
    each, over = divmod(len(names), len(groups) or len(names) + 1)
    if each < 2 or over:
        return cells
    spread = (
        cell._replace(column=names[n * each], width=names[(n + 1) * each - 1] - names[n * each] + 1)
        for n, cell in enumerate(groups)
    )
    return [*(cell for cell in cells if cell not in groups), *spread]


def _is_table(cells: list[Cell], width: int) -> bool:
    """Two columns read as well line by line, unless the first row is plainly a header."""
    height = max(cell.row for cell in cells) + 1
    head, body = [c for c in cells if not c.row], [c for c in cells if c.row]
    if height < 2 or len(cells) < 0.35 * width * height or any(is_figure(c.text) for c in head[1:]):
        return False
    if head[0].text.endswith(":") or sum(1 < cell.width < width for cell in body) > 0.2 * len(body):
        return False
    is_bold = all(cell.is_bold for cell in head) and not all(cell.is_bold for cell in body)
    figures = sum(is_figure(cell.text) for cell in body)
    if width == 2:
        return height > 2 and (is_bold or figures == height - 1)
    return height > 2 or is_bold or (figures > 0 and len(body) == len(head))


def _baseline(line: Record) -> float:
    return next(iter(line.values()))[0].baseline
