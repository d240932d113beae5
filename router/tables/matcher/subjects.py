"""The things that a question asks for: a table's rows, or the values of one of its columns."""

import re
from collections.abc import Sequence

from router.tables.matcher.marks import Mark
from router.tables.matcher.reading import Reading, is_label, nearest
from router.tables.schema import Reached

_PERSON = re.compile(r"(?:[A-Z][\w'.-]+ ){1,2}[A-Z][\w'-]+|[\u3400-\u9fff]{2,3}")
_AFTER_WHICH = 4  # marks


def subject_of(
    reading: Reading, asks: Mark | None, among: Sequence[Mark] | None = None
) -> Reached | None:
    """`asks` is the question's "which" or "who"."""
    if asks and asks.cue == "who" and asks is reading.marks[0]:
        return _person(reading, asks)
    following = reading.after(asks)[:_AFTER_WHICH] if asks and asks.cue == "which" else []
    ordered = [*following, *(reading.marks if among is None else among)]
    if asks and ordered and ordered[0].values:
        beyond = reading.beside(ordered[0], 1)
        if beyond.before and not beyond.tables:  # "which dogs are…"
            return reading.rows
    return first_noun(reading, ordered)


def first_noun(reading: Reading, marks: Sequence[Mark]) -> Reached | None:
    return next((found for m in marks if not m.is_used and (found := take_noun(reading, m))), None)


def take_noun(reading: Reading, mark: Mark) -> Reached | None:
    """Uses it up. In "vet visits" the last word says what is meant."""
    while noun(reading, mark) and not mark.is_plural:
        following = reading.beside(mark, 1)
        if following.before or following.is_used or not following.tables:
            break
        mark.is_used, mark = True, following
    if found := noun(reading, mark):
        mark.is_used = True
        reading.touched.add(found)
    return found


def noun(reading: Reading, mark: Mark, even_if_used: bool = False) -> Reached | None:
    if mark.cue or (mark.is_used and not even_if_used):
        return None
    if mark.tables:
        tables = nearest(mark.tables)
        named = [e for e in tables if any(e.way_in is each.column for each in mark.columns)]
        return reading.only(named or tables, mark.text)
    if not (found := reading.column(mark, is_label)):
        return reading.rows if reading.calls_rows(mark) else None
    is_part = mark.columns[found] < 1
    if is_part and mark.is_context and len(mark.words) == 1:
        return None
    # "Owners", for the column `Owner ID`, are the rows that it leads to.
    onward = [each for each in reading.reached if each.names_rows and each.way_in is found.column]
    return onward[0] if len(onward) == 1 and is_part else found


def _person(reading: Reading, who: Mark) -> Reached:
    people = [each for each in reading.reached if is_label(each) and _holds_people(each)]
    free = [each for each in people if each not in reading.touched]
    if named := [each for each in free if reading.beside(who, 1).names(each)]:
        return reading.only(nearest(named), "who")
    if reading.rows in people:
        return reading.rows
    return reading.only(nearest(free) or [reading.rows], "who")


def _holds_people(reached: Reached) -> bool:
    values = reached.column.values.values()
    return sum(bool(_PERSON.fullmatch(value)) for value in values) > 0.8 * len(values)
