"""What a question wants of its rows: a count, a list, a figure, an extreme or a comparison."""

from collections.abc import Sequence

from router.contracts.plan import Condition, Declined
from router.tables.lexicon import holds, name_stems, stems
from router.tables.matcher.marks import Mark
from router.tables.matcher.measures import column_of_totals, named_measure, own_numbers
from router.tables.matcher.rankings import DIRECTIONS, Fields, comparison, extreme
from router.tables.matcher.reading import Reading, is_number
from router.tables.matcher.subjects import noun, subject_of, take_noun
from router.tables.schema import Reached

_QUANTITIES = [stems(word) for word in ("qty", "quantity", "units", "stock", "数量")]


def operation(reading: Reading, where: Sequence[Condition]) -> Fields:
    """The plan's other fields."""
    scaled = [mark for mark in reading.marks if mark.scale and not mark.is_used]
    pairs = [each for each in where if each.test == "is" and len(each.values) == 2]
    has_or = any(mark.cue == "or" for mark in reading.marks)
    is_choice = scaled and (has_or or not scaled[0].is_superlative)
    if len(pairs) == 1 and (
        is_choice or reading.cued("difference", "compare", "than", *DIRECTIONS)
    ):
        return comparison(reading, scaled, pairs[0])
    if scaled:
        return extreme(reading, scaled)
    if not reading.cued("count", "sum", "average", "how_much"):
        return _list(reading, where)
    reading.take("which")
    group = _grouping(reading)
    counts, average = reading.take("count"), reading.take("average")
    return group | (_count(reading, counts) if counts and not average else _total(reading, average))


def _list(reading: Reading, where: Sequence[Condition]) -> Fields:
    def is_given(column: Reached) -> bool:
        return any(each.test == "is" and each.column == column.name for each in where)

    asks = reading.take("which", "who")
    subject = subject_of(reading, asks) or reading.rows
    if not (asks or where) or reading.asks_whether:
        raise Declined("it asks for no count, list or figure")
    if not where and any("out" in mark.before for mark in reading.marks):
        raise Declined("no column says what has run out")
    is_of_cells = asks and asks.text == "what" and not noun(reading, reading.beside(asks, 1), True)
    if is_given(subject) or is_of_cells:
        subject = reading.first_column(reading.marks, lambda _: True) or subject
    if is_given(subject):
        raise Declined("it names its own answer")
    return {"operation": "list", "column": None if subject is reading.rows else subject.name}


def _count(reading: Reading, cue: Mark) -> Fields:
    """Of a column of figures, "how many" is a sum."""
    counted = _counted(reading, cue)
    measure = reading.first_column([counted] if counted else reading.before(cue), is_number)
    reading.take("sum", "how_much" if measure else "distinct")
    if measure:
        return {"operation": "sum", "column": measure.name}
    subject = take_noun(reading, counted) if counted else None
    is_unclear = not subject and not any(reading.rows in mark.tables for mark in reading.marks)
    names = [name_stems(each.column.name) for each in own_numbers(reading)]
    if is_unclear and any(holds(name, word) for name in names for word in _QUANTITIES):
        raise Declined("it could be counting rows, or adding up their quantities")
    column = subject.name if subject and subject is not reading.rows else None
    return {"operation": "count", "column": column}


def _counted(reading: Reading, cue: Mark) -> Mark | None:
    """The last word of what follows "how many", as in "open tickets" or "hygiene inspections"."""
    telling = (
        m for m in reading.after(cue) if not m.cue and (m.tables or m.columns or not m.is_context)
    )
    if not (mark := next(telling, None)):
        return None
    while mark.is_used and (following := reading.beside(mark, 1)).words and not following.before:
        mark = following
    following = reading.beside(mark, 1)
    only_qualifies = 0 < mark.share < 1 and mark.text.isascii() and not mark.is_plural
    if only_qualifies and following.tables and not following.before:
        mark.is_used = True
        return following
    return mark


def _total(reading: Reading, average: Mark | None) -> Fields:
    sums = reading.cued("sum", "how_much")
    measure = named_measure(reading, average or sums[0], is_number)
    reading.take("sum", "how_much")
    if measure := measure or column_of_totals(reading, sums):
        return {"operation": "average" if average else "sum", "column": measure.name}
    raise Declined("it names no column to add up or average")


def _grouping(reading: Reading) -> Fields:
    """As in "per team", or in a closing "by team"."""
    for mark in reading.marks:
        following, is_each = reading.beside(mark, 1), reading.beside(mark, -1).cue == "each"
        if mark.is_used or not (is_each or (mark.before[-1:] == ("by",) and not following.words)):
            continue
        is_compound = following.tables and not following.before
        if group := take_noun(reading, mark) if is_compound else noun(reading, mark):
            mark.is_used = True
            reading.take("each")
            return (
                {} if group is reading.rows and group.has_one_row_each else {"group_by": group.name}
            )
    return {}
