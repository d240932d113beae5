"""Which rows a question is about: its figures, values, flags and blanks, as conditions."""

from collections.abc import Iterator
from datetime import UTC, datetime

from core.text.values import iso_day
from router.facts.figures import Period
from router.facts.lexicon import LEXICON, name_stems
from router.facts.marks import Mark
from router.facts.plan import Condition, Declined, Test
from router.facts.reading import Reading, is_date, is_flag, is_number, is_time, is_year, nearest
from router.facts.schema import Reached

_LEADING: dict[str | None, Test] = {
    "above": ">", "after": ">", "below": "<", "before": "<",
    "at_least": ">=", "since": ">=", "at_most": "<=", "until": "<=",
}  # fmt: skip
_TRAILING: dict[str | None, Test] = {"or_more": ">=", "or_less": "<=", "later": ">", "earlier": "<"}
_OPPOSITE: dict[Test, Test] = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}
_RANGE_WORDS = {"to", "and", "至", "到"}
_WAYS = {"from": ("origin", "from", "sourc", "depart"), "to": ("destin", "to", "arriv")}
_WAYS["out"] = _WAYS["from"]


def figure_conditions(reading: Reading) -> Iterator[Condition]:
    for mark in reading.marks:
        if (mark.number or mark.period) and not (
            mark.is_used or mark.values or _is_rank(reading, mark)
        ):
            yield from _about_figure(reading, mark)


def _is_rank(reading: Reading, mark: Mark) -> bool:
    """As in "the top 3", and "the 3 largest"."""
    before, after = reading.beside(mark, -1), reading.beside(mark, 1)
    superlatives = [m for m in reading.after(mark) if m.scale and m.words[0].endswith("st")]
    is_bound = before.cue in (*_LEADING, "than") or before.columns
    counts_winners = superlatives and (after is superlatives[0] or after.tables) and not is_bound
    return not mark.period and bool(before.words in (("top",), ("bottom",)) or counts_winners)


def _about_figure(reading: Reading, mark: Mark) -> Iterator[Condition]:
    mark.is_used = True
    lead, follower = reading.beside(mark, -1), reading.beside(mark, 1)
    unit = follower if follower.columns and not follower.before else None
    trail = reading.beside(unit, 1) if unit else follower
    is_linked = _RANGE_WORDS.intersection(trail.before) and (
        lead.cue == "between" or "and" not in trail.before
    )
    end = trail if (trail.number or trail.period) and (is_linked or lead.cue == "between") else None
    scaled = None
    if lead.cue == "than":
        scaled = next((m for m in reading.before(lead)[:3] if m.scale and not m.is_used), None)
    test = _LEADING.get(lead.cue) or _TRAILING.get(trail.cue)
    if scaled and scaled.scale:
        test, scaled.is_used = ">" if scaled.scale.is_up else "<", True
    lead.is_used |= lead.cue in (*_LEADING, "between", "during") or bool(scaled)
    trail.is_used |= trail.cue in _TRAILING or bool(end)
    last = end or mark
    following = reading.after(last)[:2]
    units = [m for m in (unit, *following[:1]) if m and not m.before]
    earlier = [m for m in reading.before(mark) if not m.values][: 4 if test or end else 1]
    is_period = mark.period and not (
        mark.number and (scaled or lead.cue in ("above", "below") or _names_number(reading, units))
    )
    if is_period and mark.period:
        column = reading.first_column(
            sorted([*reading.before(mark), *following], key=lambda m: m.words == ("date",)),
            is_time,
        ) or _sole_time(reading, mark)
        if not column:
            return
        low, high = (_bounds(reading, column, each) for each in (mark, last))
        first, final = low[0], high[1]
        if not (test or end) and "by" in mark.before:
            test = "<="
    else:
        if not (mark.number and last.number):
            raise Declined("its range isn't clear")
        column = (
            _named_before(reading, lead, units)
            or _by_unit(reading, units, earlier)
            or reading.first_column(earlier, is_number)
            or reading.first_column(earlier[:2], is_number, or_table=True)
            or _implied(reading, mark, scaled)
        )
        first, final = (f"{each.value:.15g}" for each in (mark.number, last.number))
    reading.touched.add(column)
    tests: list[Test] = [test] if test and not end else [">=", "<="]
    if _take_negation(reading, scaled or (lead if lead.is_used else mark)):
        if len(tests) > 1:
            raise Declined("it excludes a range")
        tests = [_OPPOSITE[tests[0]]]
    for each in tests:
        yield Condition(
            column=column.name, test=each, values=[first if each in ("<", ">=") else final]
        )


def _names_number(reading: Reading, marks: list[Mark]) -> bool:
    return any(
        is_number(e) and not is_year(e) and s == 1 for m in marks for e, s in m.columns.items()
    )


def _named_before(reading: Reading, lead: Mark, units: list[Mark]) -> Reached | None:
    """As in "price over 50 yuan", where only another column's name has that unit."""
    name = reading.beside(lead, -1)
    is_unit = all(max(mark.columns.values(), default=0) < 0.5 for mark in units)
    if not (lead.cue in _LEADING and is_unit and 1 in name.columns.values()):
        return None
    found = reading.first_column([name], is_number)
    for mark in units:
        mark.is_used |= bool(found and mark.words == ("元",))
    return found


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
        unit = mark.number.unit if mark.number else ""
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
    return reading.only(nearest(candidates), " ".join(mark.words))


def _sole_time(reading: Reading, mark: Mark) -> Reached | None:
    """None for a year that only repeats the title of a table with no dates."""
    own = nearest([each for each in reading.reached if is_time(each)])
    if mark.is_context and not any(not each.via for each in own):
        return None
    used = [each for each in own if each in reading.touched]
    nouns = {word for noun in reading.root.nouns for word in noun} | {"date", "日", "期"}
    plain = [each for each in own if nouns.issuperset(name_stems(each.column.name))]
    return reading.only(used or plain or own, " ".join(mark.words))


def _bounds(reading: Reading, column: Reached, mark: Mark) -> tuple[str, str]:
    period = mark.period
    if not period or (is_year(column) and period.month):
        raise Declined("its period isn't clear")
    if is_year(column):
        return str(period.year), str(period.year)
    others = (m.period.year for m in (*reading.after(mark), *reading.before(mark)) if m.period)
    year = period.year or next(filter(None, others), None) or _only_year(period, column)
    if not (bounds := period.bounds(year)):
        raise Declined(f"{' '.join(mark.words)!r} isn't a date")
    return iso_day(bounds[0]), iso_day(bounds[1])


def _only_year(period: Period, column: Reached) -> int:
    low, high = column.column.low or 0, column.column.high or 0
    first, last = (datetime.fromtimestamp(each, UTC).year for each in (low, high))
    spans = {year: period.bounds(year) for year in range(first, last + 1)}
    years = [year for year, span in spans.items() if span and span[0] <= high and span[1] >= low]
    if len(years) != 1 and first != last:
        raise Declined("it names a month, and the table covers several years")
    return years[0] if years else first


def value_conditions(reading: Reading) -> Iterator[Condition]:
    """Values of one column are alternatives."""
    named: dict[tuple[Reached, bool], list[str]] = {}
    previous: tuple[Reached, bool] | None = None
    for mark in (mark for mark in reading.marks if mark.values):
        column = _column_of_value(reading, mark)
        lead = reading.beside(mark, -1)
        goes_on = previous and previous[0] is column and (lead.values or lead.cue == "or")
        previous = (
            column,
            previous[1] if previous and goes_on else _take_negation(reading, mark, column),
        )
        if mark.is_loose and len(mark.values[column]) > 1 and column.column.is_unique:
            raise Declined(f"{' '.join(mark.words)!r} is part of several names")
        if previous in named:
            for link in reading.before(mark)[:3]:
                link.is_used |= link.cue == "or"
        named.setdefault(previous, []).extend(mark.values[column])
        mark.is_used = True
        reading.touched.add(column)
    for (column, is_excluded), values in named.items():
        test: Test = "is_not" if is_excluded else "is"
        yield Condition(column=column.name, test=test, values=list(dict.fromkeys(values)))


def _column_of_value(reading: Reading, mark: Mark) -> Reached:
    candidates = list(mark.values)
    for step in (-1, 1, -2):
        other = reading.beside(mark, step)
        if other.is_used or (step == 1 and other.before):
            continue
        led_to = [
            e
            for e in candidates
            if e.via
            and (
                any(t.via == e.via for t in other.tables)
                or any(c.column is e.via[-1][0] for c in other.columns)
            )
        ]
        if own := [each for each in candidates if each in other.columns]:
            # In "which city, Leeds or York" it is also the subject.
            other.is_used = not other.tables and reading.beside(other, -1).cue != "which"
            candidates = own
            break
        if len(led_to) == 1 and len(nearest(candidates)) > 1:
            return led_to[0]
    candidates = nearest(candidates)
    ways = {word for lead in mark.before for word in _WAYS.get(lead, ())}
    narrowings = (
        [each for each in candidates if ways.intersection(name_stems(each.column.name))],
        [each for each in candidates if any(each in other.columns for other in reading.marks)],
        [each for each in candidates if each in reading.touched and not ways],
    )
    return reading.only(next(filter(None, narrowings), candidates), " ".join(mark.words))


def flag_conditions(reading: Reading) -> Iterator[Condition]:
    """Columns of yes and no, and columns said to be blank."""
    for mark in reading.marks:
        if mark.is_used or not mark.columns:
            continue
        is_weak = mark.tables or mark.is_context or LEXICON.is_filler(mark.words)
        flag = reading.column(mark, is_flag)
        if flag and not (is_weak and mark.columns[flag] < 1):
            mark.is_used = True
            if flag not in reading.touched:
                reading.touched.add(flag)
                is_denied = mark.cue == "not" or _take_negation(reading, mark, flag)
                values = LEXICON.truths(flag.column)
                yield Condition(
                    column=flag.name, test="is_not" if is_denied else "is", values=values
                )
            continue
        lead, trail = reading.beside(mark, -1), reading.beside(mark, 1)
        blank = next(
            (m for m in (lead, trail) if m.cue == "empty"), lead if lead.cue == "not" else None
        )
        is_out = mark.before[-2:] == ("out", "of") and reading.column(mark, is_number)
        blank = Mark((), cue="not") if is_out else blank
        if (
            blank
            and not blank.is_used
            and not mark.tables
            and (column := reading.column(mark, lambda _: True))
        ):
            if column.names_rows or mark.columns[column] < (
                1 if LEXICON.is_filler(mark.words) else 0.5
            ):
                continue
            mark.is_used = blank.is_used = True
            reading.touched.add(column)
            if is_number(column) and column.column.low == 0 and blank.cue == "not":
                yield Condition(column=column.name, test="is", values=["0"])
            else:
                yield Condition(column=column.name, test="is_empty")


def dated_conditions(reading: Reading) -> Iterator[Condition]:
    """ "Were delivered" means that there is a date of delivery."""
    for mark in reading.marks:
        if mark.words[-1].endswith("ed") and not mark.is_used and not mark.is_context:
            column = reading.column(mark, is_date)
            if column and column not in reading.touched and not column.via:
                reading.touched.add(column)
                yield Condition(column=column.name, test="is_filled")


def _take_negation(reading: Reading, mark: Mark, column: Reached | None = None) -> bool:
    """A "not" applies across words that only introduce the condition."""
    for other in reading.before(mark)[:3]:
        if other.cue == "not" and not (other.is_used or other.columns):
            other.is_used = True
            return True
        introduces = column in other.columns if column else other.is_used and other.columns
        is_link = other.is_unknown or (
            other.columns
            and not other.is_used
            and not other.tables
            and other.words[-1].endswith(("ed", "paid"))
        )
        if not (introduces or is_link):
            break
    return False
