"""Rows that add up other rows, or give the columns' units. Left in, they would be counted."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from core.text.numbers import Amount, amounts
from core.text.tables import SECTION
from indexers.facts.grids import Row

_WORDS = r"(?:(?:grand|sub)[ -]?)?totals?|sum|summe|gesamt|overall|average|[合总小]计|平均"
_PLAINLY = re.compile(rf"(?:{_WORDS}) ?(?:[:(].*)?", re.IGNORECASE)
_PERHAPS = re.compile(rf"\b(?:{_WORDS}|all)\b|[合总小]计", re.IGNORECASE)


def without_totals(rows: Sequence[Row], decimal_mark: str) -> Iterator[Row]:
    """A name alone doesn't tell, since "Total Care" may be a product. Its figures and gaps do."""
    names = list(dict.fromkeys(name for row in rows for name in row.cells))
    columns = {n: amounts([row.cells.get(n, "") for row in rows], decimal_mark) for n in names}
    filled = Counter(name for row in rows for name in row.cells)
    worded = [n for n in names if 2 * sum(map(bool, columns[n])) < filled[n] >= len(rows) / 2]
    whole: list[dict[str, float]] = []
    since = 0  # where the rows since the last total start
    for number, row in enumerate(rows):
        figures = {n: each.number for n in names if (each := columns[n][number])}
        labels = [*{cell: 0 for name, cell in row.cells.items() if name not in (*figures, SECTION)}]
        label, has_gaps = "".join(labels[:1]), any(name not in row.cells for name in worded)
        is_named = bool(_PERHAPS.search(label)) or (has_gaps and not labels)
        is_closing = number == len(rows) - 1 and len(whole) > 2 and has_gaps
        # As tax and carriage stand between an invoice's subtotal and its total.
        is_surcharge = 0 < since == len(whole) and len(labels) == 1 and names[0] not in row.cells
        is_of_units = number == 0 and has_gaps and not (figures or row.cells.keys() & worded)
        if (
            is_of_units
            or (number in (0, len(rows) - 1) and _is_sum_of_the_rest(number, columns.values()))
            or _PLAINLY.fullmatch(label)
            or (is_surcharge and len(figures) == 1 and len(names) > 3)
            or (is_named and has_gaps and len(labels) == 1)
            or ((is_named or is_closing) and _adds_up(figures, whole, since))
        ):
            since = len(whole)
        else:
            whole.append(figures)
            yield row


def _is_sum_of_the_rest(place: int, columns: Iterable[Sequence[Amount | None]]) -> bool:
    """As "World" is, among continents. In one column, or with few rows, that may be chance."""
    pairs = [(own.number, [*filter(None, each)]) for each in columns if (own := each[place])]
    sums = (
        math.isclose(2 * own, math.fsum(each.number for each in column), rel_tol=1e-4)
        for own, column in pairs
        if own and sum(bool(each.number) for each in column) > 3
    )
    return sum(sums) >= max(2, len(pairs) / 2)


def _adds_up(figures: dict[str, float], rows: list[dict[str, float]], since: int) -> bool:
    return any(
        figure and math.isclose(figure, math.fsum(row.get(name, 0) for row in part), rel_tol=1e-4)
        for part in (rows, rows[since:])
        for name, figure in figures.items()
    )
