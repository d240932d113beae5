"""Conditions from the values, yes-or-no columns and blanks that a question names."""

from collections.abc import Iterator

from router.contracts.plan import Condition, Test
from router.tables.lexicon import LEXICON
from router.tables.matcher.marks import Mark
from router.tables.matcher.reading import Reading, is_flag, is_number, nearest
from router.tables.schema import Reached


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
        if own := [each for each in candidates if each in other.columns]:
            # In "which city, Leeds or York" it is also the subject.
            other.is_used = not other.tables and reading.beside(other, -1).cue != "which"
            candidates = own
            break
    candidates = nearest(candidates)
    narrowings = (
        [each for each in candidates if any(each in other.columns for other in reading.marks)],
        [each for each in candidates if each in reading.touched],
    )
    return reading.only(next(filter(None, narrowings), candidates), mark.text)


def flag_conditions(reading: Reading) -> Iterator[Condition]:
    """Columns of yes and no, and columns said to be blank."""
    for mark in reading.marks:
        if mark.is_used or not mark.columns:
            continue
        is_weak = mark.tables or mark.is_context or LEXICON.is_filler(mark.words)
        flag = reading.column(mark, is_flag)
        if not flag or (is_weak and mark.columns[flag] < 1):
            yield from _blank(reading, mark)
            continue
        mark.is_used = True
        if flag not in reading.touched:
            reading.touched.add(flag)
            test: Test = (
                "is_not" if mark.cue == "not" or _take_negation(reading, mark, flag) else "is"
            )
            yield Condition(column=flag.name, test=test, values=LEXICON.truths(flag.column))


def _blank(reading: Reading, mark: Mark) -> Iterator[Condition]:
    """As in "no score" or "missing a score". "No vacancies" may mean a zero."""
    lead, trail = reading.beside(mark, -1), reading.beside(mark, 1)
    cue = next((m for m in (lead, trail) if m.cue == "empty"), lead if lead.cue == "not" else None)
    if not cue or cue.is_used or mark.tables:
        return
    column, least = (
        reading.column(mark, lambda _: True),
        1 if LEXICON.is_filler(mark.words) else 0.5,
    )
    if column and not column.names_rows and mark.columns[column] >= least:
        mark.is_used = cue.is_used = True
        reading.touched.add(column)
        if is_number(column) and column.column.low == 0 and cue.cue == "not":
            yield Condition(column=column.name, test="is", values=["0"])
        else:
            yield Condition(column=column.name, test="is_empty")


def _take_negation(reading: Reading, mark: Mark, column: Reached) -> bool:
    """A "not" applies across words that only introduce the condition."""
    for other in reading.before(mark)[:3]:
        if other.cue == "not" and not (other.is_used or other.columns):
            other.is_used = True
            return True
        is_verb = other.words[-1].endswith(("ed", "paid"))
        is_link = is_verb and other.columns and not (other.is_used or other.tables)
        if not (column in other.columns or is_link):
            break
    return False
