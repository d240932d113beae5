"""Conditions from a question's numbers and periods."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from core.text.dates import CalendarPeriod, iso_day
from core.text.numbers import CURRENCIES
from core.text.terms import words
from router.contracts.plan import Condition, Declined, Test
from router.tables.lexicon import name_stems
from router.tables.matcher.conditions import take_negation
from router.tables.matcher.marks import Mark
from router.tables.matcher.reading import Reading, is_number, is_time, is_year, nearest
from router.tables.schema import Reached

_LEADING: dict[str | None, Test] = {
    "above": ">", "after": ">", "below": "<", "before": "<",
    "at_least": ">=", "since": ">=", "at_most": "<=", "until": "<=",
}  # fmt: skip
_TRAILING: dict[str | None, Test] = {"or_more": ">=", "or_less": "<=", "later": ">", "earlier": "<"}
_OPPOSITE: dict[Test, Test] = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}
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
    if not (found := _of_period(reading, bound) if is_period else _of_number(reading, bound)):
        return
    column, first, final = found
    reading.touched.add(column)
    test = bound.test or ("<=" if is_period and "by" in mark.before else None)
    tests: list[Test] = [test] if test and not bound.end else [">=", "<="]
    if take_negation(reading, bound.scaled or (bound.lead if bound.lead.is_used else mark)):
        if len(tests) > 1:
            raise Declined("it excludes a range")
        tests = [_OPPOSITE[tests[0]]]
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


def _of_period(reading: Reading, bound: _Bound) -> tuple[Reached, str, str] | None:
    """The column, and the first and last days."""
    mark, last = bound.mark, bound.end or bound.mark
    near = sorted([*reading.before(mark), *reading.after(last)[:2]], key=lambda m: m.text == "date")
    if not (column := reading.first_column(near, is_time) or _sole_time(reading, mark)):
        return None
    return column, _bounds(reading, column, mark)[0], _bounds(reading, column, last)[1]


def _of_number(reading: Reading, bound: _Bound) -> tuple[Reached, str, str]:
    first, last = bound.mark.amount, (bound.end or bound.mark).amount
    if not (first and last):
        raise Declined("its range isn't clear")
    if not (bound.test or bound.end) and any(mark.scale for mark in reading.marks):
        raise Declined(f"{bound.mark.text!r} could be how many to rank")
    earlier = [each for each in reading.before(bound.mark) if not each.values]
    earlier = earlier[: 4 if bound.test or bound.end else 1]
    column = (
        _by_unit(reading, bound.units, earlier)
        or reading.first_column(earlier, is_number)
        or reading.first_column(earlier[:2], is_number, or_table=True)
        or _implied(reading, bound.mark, bound.scaled)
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


def _by_unit(reading: Reading, units: list[Mark], earlier: list[Mark]) -> Reached | None:
    """As in "over 5 pallets". Of several columns in that unit, the one named before it."""
    if any(mark.tables and not reading.column(mark, is_number) for mark in units[:1]):
        if not any(reading.column(mark, is_number) for mark in earlier):
            raise Declined("it puts a condition on a count")
        return None
    return reading.first_column(units, is_number)


def _implied(reading: Reading, mark: Mark, scaled: Mark | None) -> Reached:
    if scaled and scaled.scale and scaled.scale.columns:
        candidates = [each for each in reading.on_scale(scaled.scale) if not is_time(each)]
    else:
        unit = mark.amount.unit if mark.amount else ""
        candidates = [
            e
            for e in reading.reached
            if is_number(e) and unit and unit in e.column.unit + e.column.name
        ]
        named = [e for e in candidates if any(e in other.columns for other in reading.marks)]
        ages = [
            e
            for e in reading.reached
            if e.column.key == "age" and reading.beside(mark, -1).cue in ("above", "below")
        ]
        candidates = named or candidates or (ages if not unit else [])
    return reading.only(nearest(candidates), mark.text)


def _sole_time(reading: Reading, mark: Mark) -> Reached | None:
    """None for a year that only repeats the title of a table with no dates."""
    own = nearest([each for each in reading.reached if is_time(each)])
    if mark.is_context and not any(not each.via for each in own):
        return None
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
    year = period.year or next(filter(None, others), None) or _only_year(period, column)
    if not (bounds := period.bounds(year)):
        raise Declined(f"{mark.text!r} isn't a date")
    return iso_day(bounds[0]), iso_day(bounds[1])


def _only_year(period: CalendarPeriod, column: Reached) -> int:
    low, high = column.column.low or 0, column.column.high or 0
    first, last = (datetime.fromtimestamp(each, UTC).year for each in (low, high))
    spans = {year: period.bounds(year) for year in range(first, last + 1)}
    years = [year for year, span in spans.items() if span and span[0] <= high and span[1] >= low]
    if len(years) != 1 and first != last:
        raise Declined("it names a month, and the table covers several years")
    return years[0] if years else first
