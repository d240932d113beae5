"""The column of figures that a question adds up, averages or ranks by."""

from router.tables.matcher.marks import Mark
from router.tables.matcher.reading import Reading, Suits, is_number, nearest
from router.tables.schema import Reached


def named_measure(reading: Reading, cue: Mark, suits: Suits) -> Reached | None:
    around = [m for m in (*reading.after(cue), *reading.before(cue), cue) if m.cue != "sum"]
    plainly = [mark for mark in around if mark.share >= 0.5]
    if found := reading.first_column([*plainly, *around], suits):
        return found
    # In costs.csv, "cost" names both the table and its column.
    if found := reading.first_column([m for m in around if m.share == 1], suits, or_table=True):
        return found
    # "The average of those priced over 5" names it only in its condition.
    used = (each for mark in around if mark.is_used for each in mark.columns)
    again = next((each for each in used if each in reading.touched and suits(each)), None)
    return again if len(own_numbers(reading)) == 1 else None


def column_of_totals(reading: Reading, sums: list[Mark]) -> Reached | None:
    named = [each for mark in sums for each in mark.columns if is_number(each)]
    return reading.only(nearest(named), "total") if named else None


def own_numbers(reading: Reading) -> list[Reached]:
    return [each for each in reading.reached if is_number(each) and not each.via]
