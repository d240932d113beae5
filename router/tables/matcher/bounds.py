"""Conditions from a question's numbers and periods."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from core.text.dates import iso_day
from core.text.numbers import CURRENCIES
from core.text.terms import words
from router.contracts.plan import Condition, Declined, Test
from router.tables.lexicon import name_stems
from router.tables.matcher.marks import Mark
from router.tables.matcher.reading import Reading, is_number, is_time, is_year, nearest
from router.tables.schema import Reached

_LEADING: dict[str | None, Test] = {
    "above": ">", "after": ">", "below": "<", "before": "<",
    "at_least": ">=", "since": ">=", "at_most": "<=", "until": "<=",
}  # fmt: skip
_TRAILING: dict[str | None, Test] = {"or_more": ">=", "or_less": "<=", "later": ">", "earlier": "<"}
_RANGE_WORDS = {"to", "and", "至", "到"}


def figure_conditions(reading: Reading) -> Iterator[Condition]:
    for mark in reading.marks:
        if (mark.amount or mark.period) and not (mark.is_used or mark.values):
            yield from _about_figure(reading, mark)


class _Bound(NamedTuple):
    """A figure, and the marks around it."""

    mark: Mark
    lead: Mark
    end: Mark | None
    """The other figure of a range."""
    scaled: Mark | None
    """The "heavier" of "heavier than"."""
    test: Test | None
    units: list[Mark]


def _about_figure(reading: Reading, mark: Mark) -> Iterator[Condition]:
    bound = _take_bound(reading, mark)
    is_amount = (
        bound.scaled or bound.lead.cue in ("above", "below") or _names_number(reading, bound.units)
    )
    is_period = mark.period and not (mark.amount and is_amount)
    column, first, final = _of_period(reading, bound) if is_period else _of_number(reading, bound)
    reading.touched.add(column)
    test = bound.test or ("<=" if is_period and "by" in mark.before else None)
    tests: list[Test] = [test] if test and not bound.end else [">=", "<="]
    for each in tests:
        yield Condition(
            column=column.name, test=each, values=[first if each in ("<", ">=") else final]
        )


def _take_bound(reading: Reading, mark: Mark) -> _Bound:
    mark.is_used = True
    lead, follower = reading.beside(mark, -1), reading.beside(mark, 1)
    units = [follower] if follower.columns and not follower.before else []
    trail = reading.beside(follower, 1) if units else follower
    is_range = lead.cue == "between" or (
        _RANGE_WORDS.intersection(trail.before) and "and" not in trail.before
    )
    end = trail if is_range and (trail.amount or trail.period) else None
    comparing = reading.before(lead)[:3] if lead.cue == "than" else []
    scaled = next((each for each in comparing if each.scale and not each.is_used), None)
    test = _LEADING.get(lead.cue) or _TRAILING.get(trail.cue)
    if scaled and scaled.scale:
        test, scaled.is_used = ">" if scaled.scale.is_up else "<", True
    lead.is_used |= lead.cue in (*_LEADING, "between", "during") or bool(scaled)
    trail.is_used |= trail.cue in _TRAILING or bool(end)
    units += [each for each in reading.after(end or mark)[:1] if not each.before]
    return _Bound(mark, lead, end, scaled, test, units)


def _of_period(reading: Reading, bound: _Bound) -> tuple[Reached, str, str]:
    """The column, and the first and last days."""
    mark, last = bound.mark, bound.end or bound.mark
    near = sorted([*reading.before(mark), *reading.after(last)[:2]], key=lambda m: m.text == "date")
    column = reading.first_column(near, is_time) or _sole_time(reading, mark)
    return column, _bounds(reading, column, mark)[0], _bounds(reading, column, last)[1]


def _of_number(reading: Reading, bound: _Bound) -> tuple[Reached, str, str]:
    first, last = bound.mark.amount, (bound.end or bound.mark).amount
    if not (first and last):
        raise Declined("its range isn't clear")
    if not (bound.test or bound.end) and any(mark.scale for mark in reading.marks):
        raise Declined(f"{bound.mark.text!r} could be how many to rank")
    earlier = [each for each in reading.before(bound.mark) if not each.values]
    earlier = earlier[: 4 if bound.test or bound.end else 1]
    if any(mark.tables and not reading.column(mark, is_number) for mark in bound.units[:1]):
        raise Declined("it puts a condition on a count")
    column = (
        reading.first_column(bound.units, is_number)
        or reading.first_column(earlier, is_number)
        or reading.first_column(earlier[:2], is_number, or_table=True)
        or _implied(reading, bound)
    )
    own = column.column.unit
    for unit in {first.unit, last.unit} - {"", "%", own, *words(column.column.name)}:
        if own or unit not in CURRENCIES:
            raise Declined(f"{column.name!r} isn't in {unit!r}")
    return column, f"{first.number:.15g}", f"{last.number:.15g}"


def _names_number(reading: Reading, marks: list[Mark]) -> bool:
    return any(
        is_number(e) and not is_year(e) and s == 1 for m in marks for e, s in m.columns.items()
    )


def _implied(reading: Reading, bound: _Bound) -> Reached:
    """The length of "longer than 10", or the price of "under £50"."""
    if scale := bound.scaled.scale if bound.scaled else None:
        candidates = [each for each in reading.on_scale(scale) if not is_time(each)]
    else:
        unit = bound.mark.amount.unit if bound.mark.amount else ""
        numbers = filter(is_number, reading.reached)
        candidates = [e for e in numbers if unit and unit in e.column.unit + e.column.name]
    return reading.only(nearest(candidates), bound.mark.text)


def _sole_time(reading: Reading, mark: Mark) -> Reached:
    own = nearest([each for each in reading.reached if is_time(each)])
    used = [each for each in own if each in reading.touched]
    nouns = {word for noun in reading.root.nouns for word in noun} | {"date", "日", "期"}
    plain = [each for each in own if nouns.issuperset(name_stems(each.column.name))]
    return reading.only(used or plain or own, mark.text)


def _bounds(reading: Reading, column: Reached, mark: Mark) -> tuple[str, str]:
    period = mark.period
    if not period or (is_year(column) and period.month):
        raise Declined("its period isn't clear")
    if is_year(column):
        return str(period.year), str(period.year)
    others = (m.period.year for m in (*reading.after(mark), *reading.before(mark)) if m.period)
    year = period.year or next(filter(None, others), None) or _only_year(column)
    if not (bounds := period.bounds(year)):
        raise Declined(f"{mark.text!r} isn't a date")
    return iso_day(bounds[0]), iso_day(bounds[1])


def _only_year(column: Reached) -> int:
    ends = column.column.low, column.column.high
    year, *others = {datetime.fromtimestamp(each or 0, UTC).year for each in ends}
    if others:
        raise Declined("it names a month, and the table covers several years")
    return year
