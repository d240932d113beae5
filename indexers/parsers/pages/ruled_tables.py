"""Tables that are drawn as a grid. pdfplumber finds the cells that the rules enclose."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, product
from statistics import mode
from typing import Any

from pdfplumber import table as plumber

from indexers.parsers.pages.aligned_tables import Record, cell_of, unwrapped
from indexers.parsers.pages.records import Box, Page, Row, Span, Table
from indexers.parsers.pages.spans import lines_of, rows_of, spans_of, with_marks_joined
from indexers.parsers.tables import Cell, is_figure

_NEAR = 3  # points
_FEWEST_CELLS = 0.4  # of the places in the grid; a diagram's boxes make fewer
_MOST_CROSSINGS = 4000  # more are graph paper
_Place = tuple[int, int, int, int]
"""A cell's row, column, height and width."""


def tables_and_rest(words: list[Span], page: Page) -> tuple[list[Table], list[Span]]:
    """Shading counts only where no rules enclose the words, and in more than a header's rows."""
    ruled = sorted(_grids(page.rules), key=len, reverse=True)
    shaded = [grid for grid in _grids(page.shading) if len({box.top for box in grid}) > 3]
    tables = []
    for boxes in ruled + shaded:
        xs = sorted({x for box in boxes for x in (box.left, box.right)})
        ys = sorted({y for box in boxes for y in (box.top, box.bottom)})
        held, rest = _shared_out(words, boxes, xs, ys)
        lines = {place: rows_of(spans_of(own)) for place, own in held.items()}
        if _is_regular(list(held), (len(xs) - 1) * (len(ys) - 1)) and _is_table(lines):
            cells, columns = _compact(list(_cells(lines)), xs)
            size = mode(word.size for own in held.values() for word in own)
            tables.append(Table(cells, columns, xs[0], xs[-1], ys[0], ys[-1], size))
            words = rest
    return tables, words


def _grids(rules: Sequence[Box]) -> list[list[Box]]:
    level, upright = _merged(rules)
    if not 0 < len(level) * len(upright) <= _MOST_CROSSINGS:
        return []
    level, upright = _merged([*level, *upright, *_open_sides(level, upright)])
    crossings = plumber.edges_to_intersections(_edges([*level, *upright]), _NEAR, _NEAR)
    grids = plumber.cells_to_tables(plumber.intersections_to_cells(crossings))
    return [[Box(x0, x1, top, bottom) for x0, top, x1, bottom in grid] for grid in grids]


def _edges(rules: Sequence[Box]) -> list[dict[str, Any]]:
    return [
        {"x0": left, "x1": right, "top": top, "bottom": bottom, "doctop": top}
        | {"width": right - left, "height": bottom - top}
        | {"orientation": "h" if top == bottom else "v"}
        for left, right, top, bottom in rules
    ]


def _merged(rules: Sequence[Box]) -> tuple[list[Box], list[Box]]:
    found: dict[str, list[Box]] = {"h": [], "v": []}
    for edge in plumber.merge_edges(_edges(rules), _NEAR, _NEAR, _NEAR, _NEAR):
        box = Box(*(round(edge[side], 1) for side in ("x0", "x1", "top", "bottom")))
        if max(box.right - box.left, box.bottom - box.top) > 2 * _NEAR:
            found[edge["orientation"]].append(box)
    return found["h"], found["v"]


def _open_sides(level: list[Box], upright: list[Box]) -> Iterator[Box]:
    """Many tables have no outer border, and one that is cut by the page has no top or bottom."""

    def cross(h: Box, v: Box) -> bool:
        is_within = h.left - _NEAR <= v.left <= h.right + _NEAR
        return is_within and v.top - _NEAR <= h.top <= v.bottom + _NEAR

    for v in upright:
        if met := [h for h in level if cross(h, v)]:
            longest = max(met, key=lambda h: h.right - h.left)
            yield from (v._replace(left=x, right=x) for x in (longest.left, longest.right))
    for h in level:
        if met := [v for v in upright if cross(h, v)]:
            longest = max(met, key=lambda v: v.bottom - v.top)
            yield from (h._replace(top=y, bottom=y) for y in (longest.top, longest.bottom))


def _shared_out(
    words: list[Span], boxes: list[Box], xs: list[float], ys: list[float]
) -> tuple[dict[_Place, list[Span]], list[Span]]:
    held: dict[_Place, list[Span]] = {}
    at: dict[tuple[int, int], list[Span]] = {}
    for box in boxes:
        rows = range(ys.index(box.top), ys.index(box.bottom))
        columns = range(xs.index(box.left), xs.index(box.right))
        own = held[rows.start, columns.start, len(rows), len(columns)] = []
        at |= {(row, column): own for row in rows for column in columns}
    rest: list[Span] = []
    for word in words:
        x, y = word.middle
        at.get((bisect(ys, y) - 1, bisect(xs, x) - 1), rest).append(word)
    return held, rest


def _is_regular(places: list[_Place], size: int) -> bool:
    covered = [
        (row + down, column + across)
        for row, column, height, width in places
        for down, across in product(range(height), range(width))
    ]
    return len(places) > _FEWEST_CELLS * size and len(covered) == len({*covered})


def _is_table(lines: dict[_Place, list[Row]]) -> bool:
    """A frame around a page or a form has cells too, but they hold columns of their own."""
    filled = {place: rows for place, rows in lines.items() if rows}
    if len(filled) < max(3, len(lines) / 5) or any(len({p[n] for p in filled}) < 2 for n in (0, 1)):
        return False
    gapped = (sum(len(with_marks_joined(row)) > 1 for row in rows) for rows in filled.values())
    sizes = [len(rows) for rows in filled.values()]
    is_frame = any(n > max(2, size / 2) for n, size in zip(gapped, sizes, strict=True))
    return not is_frame and max(sizes) < max(15, 0.6 * sum(sizes))


def _cells(lines: dict[_Place, list[Row]]) -> Iterator[Cell]:
    """Where figures stand one under another between two rules, each starts a row."""
    bands: dict[int, dict[_Place, list[Span]]] = defaultdict(dict)
    for place, rows in lines.items():
        bands[place[0]][place] = [_as_one(row) for row in rows]
    records = {number: _records(band) for number, band in bands.items()}
    starts = [0]
    for number in range(max(row + height for row, _, height, _ in lines)):
        starts.append(starts[-1] + (len(records.get(number, ())) or 1))
    for number, band in bands.items():
        for (row, column, height, width), spans in band.items():
            if any(column in record for record in records[number]):
                for offset, record in enumerate(records[number]):
                    yield cell_of(record.get(column, []), starts[row] + offset, column, 1, width)
            else:
                yield cell_of(spans, starts[row], column, starts[row + height] - starts[row], width)


def _records(band: dict[_Place, list[Span]]) -> list[Record]:
    cells = {place[1]: spans for place, spans in band.items() if place[2] == 1 and spans}
    several = [spans for spans in cells.values() if len(spans) > 1]
    if len(several) < 2 or not any(all(is_figure(s.text) for s in spans) for spans in several):
        return []
    column_of = {span: column for column, spans in cells.items() for span in spans}
    key = column_of.__getitem__
    # A lone line that stands between two others belongs to both.
    rows = [r for r in rows_of(column_of) if any(len(cells[column_of[s]]) > 1 for s in r)]
    return unwrapped([{n: [*own] for n, own in groupby(sorted(row, key=key), key)} for row in rows])


def _as_one(row: Row) -> Span:
    text = " ".join(line.text for line in lines_of(with_marks_joined(row)))
    return row[0]._replace(text=text, is_bold=all(span.is_bold for span in row))


def _compact(cells: list[Cell], xs: list[float]) -> tuple[list[Cell], list[tuple[float, float]]]:
    """Without the slivers that double rules leave."""
    kept = [n for n in range(len(xs) - 1) if any(c.text and c.column == n for c in cells)]
    kept += [n for n in range(len(xs) - 1) if n not in kept and xs[n + 1] - xs[n] > 5 * _NEAR]
    kept.sort()
    moved = [
        cell._replace(column=kept.index(own[0]), width=len(own))
        for cell in cells
        if (own := [n for n in cell.columns if n in kept])
    ]
    return moved, [(xs[n], xs[n + 1]) for n in kept]
