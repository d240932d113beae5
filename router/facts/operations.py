"""What a question wants of its rows: a count, a list, a figure, an extreme or a comparison."""

import re
from collections.abc import Sequence
from typing import Any

from router.facts.lexicon import holds, name_stems, stems
from router.facts.marks import Mark
from router.facts.plan import Condition, Declined, Operation
from router.facts.reading import Reading, is_label, is_measure, is_number, is_time, nearest
from router.facts.schema import Reached

Fields = dict[str, Any]

_ASKS_WHETHER = {"is", "are", "was", "were", "do", "does", "did", "has", "have"}
_ASKS_WHAT = {"what", "whats", "show", "find", "display", "list", "什"}
_PERSON = re.compile(r"(?:[A-Z][\w'.-]+ ){1,2}[A-Z][\w'-]+|[\u3400-\u9fff]{2,3}")
_QUANTITIES = [stems(word) for word in ("qty", "quantity", "units", "stock", "数量")]
_LESS_IS_BETTER = [
    stems(w) for w in ("rank", "position", "duration", "cost", "price", "error", "days")
]
_ADDITIVE = {
    "most",
    "more",
    "least",
    "less",
    "fewest",
    "fewer",
    "最多",
    "最少",
    "更多",
    "更少",
    "多",
    "少",
}


def operation(reading: Reading, where: Sequence[Condition]) -> Fields:
    """The plan's other fields."""
    scaled = [mark for mark in reading.marks if mark.scale and not mark.is_used]
    pairs = [each for each in where if each.test == "is" and len(each.values) == 2]
    cues = reading.cued("difference", "compare", "than", "above", "below", "before", "after")
    is_choice = scaled and any(
        m.cue == "or" or not scaled[0].words[0].endswith("st") for m in reading.marks
    )
    if len(pairs) == 1 and (cues or is_choice):
        return _comparison(reading, scaled, pairs[0])
    if scaled:
        return _extreme(reading, scaled)
    if reading.cued("count", "sum", "average", "how_much"):
        return _figure(reading, where)
    asks = reading.take("which", "who")
    subject = _subject(reading, asks) or reading.rows
    if not (asks or where) or (
        asks and reading.marks[0].before[:1] and reading.marks[0].before[0] in _ASKS_WHETHER
    ):
        raise Declined("it asks for no count, list or figure")
    if not where and any("out" in mark.before for mark in reading.marks):
        raise Declined("no column says what has run out")
    if not asks and _asks_whether(reading):
        raise Declined("it asks yes or no of something other than two figures")
    is_one_row = any(c.test == "is" and c.column == subject.name for c in where)
    if is_one_row or (
        asks and asks.words == ("what",) and not _noun(reading, reading.beside(asks, 1), True)
    ):
        subject = reading.first_column(reading.marks, lambda _: True) or subject
    if any(c.test == "is" and c.column == subject.name for c in where):
        raise Declined("it names its own answer")
    return {"operation": "list", "column": None if subject is reading.rows else subject.name}


def _figure(reading: Reading, where: Sequence[Condition]) -> Fields:
    reading.take("which")
    group = _grouping(reading)
    counts, average = reading.take("count"), reading.take("average")
    sums = reading.cued("sum", "how_much")
    if counts and not average:
        counted = next(
            (
                m
                for m in reading.after(counts)
                if not (m.cue or (m.is_context and not (m.tables or m.columns)))
            ),
            None,
        )
        while (
            counted
            and counted.is_used
            and not reading.beside(counted, 1).before
            and reading.after(counted)
        ):
            counted = reading.beside(counted, 1)
        if counted and _only_qualifies(reading, counted):
            counted.is_used, counted = True, reading.beside(counted, 1)
        measure = reading.first_column([counted] if counted else reading.before(counts), is_number)
        if not measure:
            reading.take("sum", "distinct")
            subject = counted and _noun_from(reading, counted)
            is_unclear = not subject and not any(reading.rows in m.tables for m in reading.marks)
            if is_unclear and any(_is_quantity(each) for each in reading.reached if not each.via):
                raise Declined("it could be counting rows, or adding up their quantities")
            column = subject.name if subject and subject is not reading.rows else None
            return {"operation": "count", "column": column} | group
    else:
        measure = _measure(reading, average or sums[0], is_number)
    reading.take("sum", "how_much")
    measure = measure or _unnamed_measure(reading, sums)
    if not measure:
        if (
            sums
            and sums[0].cue == "sum"
            and reading.rows in reading.beside(sums[0], 1).tables
            and not _own_numbers(reading)
        ):
            return {"operation": "count"} | group
        raise Declined("it names no column to add up or average")
    return {"operation": "average" if average else "sum", "column": measure.name} | group


def _only_qualifies(reading: Reading, mark: Mark) -> bool:
    """As "hygiene" does in "hygiene inspections", though there is a column `Hygiene score`."""
    noun, word = reading.beside(mark, 1), mark.words[-1]
    is_part = bool(mark.columns) and 1 not in mark.columns.values()
    return is_part and bool(noun.tables) and not noun.before and word.isascii() and word[-1] != "s"


def _unnamed_measure(reading: Reading, sums: list[Mark]) -> Reached | None:
    """A column called Total, or the only money when the question is "how much"."""
    if named := [each for mark in sums for each in mark.columns if is_number(each)]:
        return reading.only(nearest(named), "total")
    asks_money = any(
        mark.cue == "how_much"
        or {"value", "amount", "worth"} & {*mark.before}
        or _adds_up_rows(reading, mark)
        for mark in reading.marks
    )
    money = [
        each
        for each in _own_numbers(reading)
        if re.search("[$€£¥₹元]", each.column.unit + each.column.name)
    ]
    return money[0] if asks_money and len(money) == 1 else None


def _adds_up_rows(reading: Reading, mark: Mark) -> bool:
    """As in "the average donation" or "sum the invoices". "Total invoices" may be a count."""
    following = [each for each in reading.after(mark) if not each.values][:1]
    named = [each for each in following if reading.rows in each.tables]
    if mark.cue == "average":
        return bool(named) and not any(each.cue == "count" for each in reading.marks)
    if mark.cue != "sum" or any(each.cue == "count" for each in reading.marks):
        return False
    is_verb = any(reading.rows in m.tables and m.words[-1].endswith("ed") for m in reading.marks)
    is_plain_total = mark.words == ("total",) and not reading.beside(mark, 1).before
    return is_verb or (bool(named) and not is_plain_total)


def _extreme(reading: Reading, scaled: list[Mark]) -> Fields:
    mark = scaled[-1]
    if any(
        not each.words[0].endswith("st") and each.words[0].endswith("er") for each in scaled
    ) or mark.words[0] in ("more", "less"):
        raise Declined("it compares with something that isn't named")
    opening = reading.marks[0]
    wants_figure = reading.take("how_much") or (*opening.before, *opening.words)[0] == "how"
    rank = next((m for m in reading.marks if m.number and not m.is_used), None)
    for each in (*scaled, *filter(None, [rank])):
        each.is_used = each in (mark, rank) or each.words == ("top",)
    asks = reading.take("which", "who")
    directed = asks and (asks.cue == "who" or _noun(reading, reading.beside(asks, 1)))
    subject = _subject(reading, asks, reading.before(mark)[::-1]) if directed or not asks else None
    subject = subject or next(
        filter(
            None,
            (
                _noun_from(reading, m)
                for m in reading.before(mark)[::-1]
                if asks and not m.is_used and "of" not in m.before
            ),
        ),
        None,
    )
    if asks and asks.cue == "who" and reading.beside(mark, 1).values:  # "the oldest dog"
        subject = reading.rows
    if asks and asks.words == ("which",) and not subject and _is_stray(reading.beside(asks, 1)):
        raise Declined("no column holds the things that it asks for")
    aggregate, measure, is_up = _scale(reading, mark, subject)
    follower = next(
        (
            m
            for m in reading.after(mark)
            if m.before or not (m.is_used or (m.is_context and not m.tables)) or m.values
        ),
        None,
    )
    if follower and not follower.before and not subject:
        subject = _noun_from(reading, follower) or (reading.rows if follower.values else None)
    is_named = any(measure in m.columns and "by" not in m.before for m in reading.marks)
    if not subject and (
        not is_named
        or rank
        or (asks and asks.words[0] not in _ASKS_WHAT)
        or (measure and is_time(measure) and asks is None)
    ):
        subject = _subject(reading, None) or reading.rows
    fields: Fields = {"operation": aggregate, "column": measure and measure.name}
    if not subject or (wants_figure and subject is reading.rows):
        if aggregate not in ("min", "max"):
            raise Declined("it doesn't say what to group by")
        return fields
    if aggregate == "count" and subject is reading.rows and subject.column.is_unique:
        raise Declined("it names no column to rank by")
    limit = int(rank.number.value) if rank and rank.number else 1
    return fields | {
        "group_by": subject.name,
        "order": "highest" if is_up else "lowest",
        "limit": limit,
    }


def _is_stray(mark: Mark) -> bool:
    return bool(mark.columns) and not (mark.before or mark.is_used or mark.tables)


def _comparison(reading: Reading, scaled: list[Mark], pair: Condition) -> Fields:
    compared = next(each for each in reading.reached if each.name == pair.column)
    is_whether = (
        _asks_whether(reading)
        and not reading.cued("which", "who")
        and not any(m.cue == "or" for m in reading.marks)
    )
    difference = bool(
        reading.take("difference", "how_much")
        or (
            reading.cued("than") and any(m.words != ("number", "of") for m in reading.cued("count"))
        )
    )
    mark = (
        scaled[-1]
        if scaled
        else reading.take("above", "below", "before", "after") or reading.marks[0]
    )
    mark.is_used |= bool(scaled)
    reading.take("which", "who", "than", "compare", "between", "or", "whether")
    for each in reading.marks:
        each.is_used |= compared in each.columns or any(
            t.via == compared.via and compared.via for t in each.tables
        )
    aggregate, measure, is_up = _scale(reading, mark, compared)
    has_one_row_each = compared.column.is_unique and not compared.via
    is_additive = not has_one_row_each and not mark.words[0].endswith("st")
    if aggregate in ("min", "max") and measure and not is_time(measure) and is_additive:
        aggregate = "sum"
    if aggregate == "count" and compared.column.is_unique and not compared.via:
        raise Declined("it names no column to compare by")
    has_winner = (
        bool(scaled or mark.cue in ("above", "below", "before", "after")) and not difference
    )
    return {
        "operation": aggregate,
        "column": measure and measure.name,
        "group_by": pair.column,
        "order": ("highest" if is_up else "lowest") if has_winner else None,
        "limit": 1 if has_winner else None,
        "difference": difference,
        "claim": pair.values[0] if is_whether and has_winner else None,
    }


def _scale(
    reading: Reading, mark: Mark, subject: Reached | None
) -> tuple[Operation, Reached | None, bool]:
    """How each group's figure is made, from what column, and whether the highest is wanted."""
    scale, is_up = (
        mark.scale,
        mark.scale.is_up if mark.scale else mark.cue not in ("below", "before"),
    )
    counts, average, sums = reading.take("count"), reading.take("average"), reading.cued("sum")
    is_additive = ("".join(mark.words) in _ADDITIVE or mark.words[0] in _ADDITIVE) or bool(counts)
    is_when = (scale and scale.dates == 1) or mark.cue in ("before", "after")
    suits = is_time if is_when else is_measure if scale and scale.dates else is_number
    measure = None if scale and scale.counts else _measure(reading, mark, suits)
    measure = measure or _unnamed_measure(reading, sums)
    reading.take("sum")
    if not measure and scale and (scale.columns or scale.dates) and not counts:
        measure = reading.only(reading.on_scale(scale), " ".join(mark.words))
        is_of_rows = reading.rows in reading.beside(mark, 1).tables or not is_time(measure)
        if subject and subject.via != measure.via and not is_of_rows:
            raise Declined(f"no column says which is {' '.join(mark.words)}")
    if not measure:
        counted = next(
            (m for m in reading.after(mark) if not m.is_used and _noun(reading, m)), None
        )
        noun = _noun_from(reading, counted) if counted else None
        is_distinct = reading.take("distinct") and noun and noun is not reading.rows
        if (
            average
            or not (is_additive or not scale or scale.counts)
            or (noun not in (None, reading.rows, subject) and not is_distinct)
        ):
            raise Declined("it names no column to rank by")
        return "count", noun if is_distinct else None, is_up
    name = name_stems(measure.column.name)
    if scale and scale.is_judgement and any(holds(name, p) for p in _LESS_IS_BETTER):
        raise Declined(f"it isn't clear whether more {measure.name!r} is better")
    if scale and (
        (scale.dates < 0 and is_time(measure)) or any(holds(name, p) for p in scale.is_reversed_by)
    ):
        is_up = not is_up
    is_own_figure = subject is None or (subject.via == measure.via and subject.column.is_unique)
    if average:
        return "average", measure, is_up
    if (sums or is_additive) and not is_own_figure and not is_time(measure):
        return "sum", measure, is_up
    return "max" if is_up else "min", measure, is_up


def _measure(reading: Reading, cue: Mark, suits: Any) -> Reached | None:
    around = [*reading.after(cue), *reading.before(cue), cue]
    strong = [m for m in around if max(m.columns.values(), default=0) >= 0.5 and m.cue != "sum"]
    found = reading.first_column([*strong, *(m for m in around if m.cue != "sum")], suits)
    # "The average price of those priced over 5" names it only in its condition.
    return found or next(
        (
            e
            for m in around
            if m.is_used
            for e in m.columns
            if e in reading.touched and suits(e) and len(_own_numbers(reading)) == 1
        ),
        None,
    )


def _grouping(reading: Reading) -> Fields:
    for mark in reading.marks:
        is_each = reading.beside(mark, -1).cue == "each"
        if (is_each or mark.before[-1:] == ("by",)) and not mark.is_used:
            is_compound = (following := reading.beside(mark, 1)).tables and not following.before
            group = _noun_from(reading, mark) if is_each and is_compound else _noun(reading, mark)
            is_filter = (
                any(m.values or m.columns for m in reading.after(mark)[:2] if m.is_used)
                and not is_each
            )
            if group and not is_filter and (is_each or not reading.after(mark)):
                mark.is_used = True
                reading.take("each")
                return (
                    {}
                    if group is reading.rows and group.column.is_unique
                    else {"group_by": group.name}
                )
    return {}


def _subject(
    reading: Reading, asks: Mark | None, among: Sequence[Mark] | None = None
) -> Reached | None:
    marks = reading.marks if among is None else among
    if asks and asks.cue == "who" and asks is reading.marks[0]:
        people = [e for e in reading.reached if is_label(e) and _holds_people(e)]
        named = [
            e
            for e in people
            if any(e in m.columns or e in m.tables for m in reading.marks)
            and e not in reading.touched
        ]
        own = (
            [reading.rows]
            if reading.rows in people
            else nearest([e for e in people if e not in reading.touched])
        )
        following = reading.beside(asks, 1)
        is_next = [e for e in named if e in following.columns or e in following.tables]
        named = is_next or ([] if reading.rows in people else named)
        return reading.only(nearest(named) or own or [reading.rows], "who")
    ordered = [*(reading.after(asks)[:4] if asks and asks.cue == "which" else ()), *marks]
    for mark in ordered:
        if (
            mark.values
            and not reading.beside(mark, 1).tables
            and mark is ordered[0]
            and asks
            and reading.beside(mark, 1).before
        ):
            return reading.rows  # "which dogs are…"
        if not mark.is_used and (found := _noun_from(reading, mark)):
            return found
    return None


def _noun_from(reading: Reading, mark: Mark) -> Reached | None:
    """Uses it up. In "vet visits" the last word says what is meant."""
    while (
        _noun(reading, mark)
        and not (following := reading.beside(mark, 1)).before
        and following.tables
        and not following.is_used
        and not mark.words[-1].endswith("s")
    ):
        mark.is_used, mark = True, following
    if found := _noun(reading, mark):
        mark.is_used = True
        reading.touched.add(found)
    return found


def _noun(reading: Reading, mark: Mark, any_column: bool = False) -> Reached | None:
    if mark.cue or (mark.is_used and not any_column):
        return None
    if not mark.tables and reading.calls_rows(mark) and not reading.column(mark, is_label):
        return reading.rows
    if mark.tables:
        tables = nearest(mark.tables)
        named = [e for e in tables if e.via and any(e.via[-1][0] is c.column for c in mark.columns)]
        return reading.only(named or tables, " ".join(mark.words))
    found = reading.column(mark, is_label)
    if not found or (mark.is_context and mark.columns[found] < 1 and len(mark.words) == 1):
        return None
    onward = [e for e in reading.reached if e.names_rows and e.via and e.via[-1][0] is found.column]
    return onward[0] if len(onward) == 1 and mark.columns[found] < 1 else found


def _asks_whether(reading: Reading) -> bool:
    opening = reading.marks[0].before
    return bool(reading.cued("whether")) or (
        bool(opening) and opening[0] in _ASKS_WHETHER and "you" not in opening
    )


def _holds_people(reached: Reached) -> bool:
    values = reached.column.values.values()
    return sum(bool(_PERSON.fullmatch(value)) for value in values) > 0.8 * len(values)


def _is_quantity(reached: Reached) -> bool:
    return is_number(reached) and any(
        holds(name_stems(reached.column.name), p) for p in _QUANTITIES
    )


def _own_numbers(reading: Reading) -> list[Reached]:
    return [each for each in reading.reached if is_number(each) and not each.via]
